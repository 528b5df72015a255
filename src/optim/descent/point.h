// What the methods that go downhill have in common: a point, and what a step from it can come to.
#pragma once

#include "optim/objective.h"
#include "optim/vector.h"

typedef struct {
    double *x, *gradient;
    double value;
} Point;

typedef enum : uint8_t {
    MOVE_MADE,
    MOVE_NONE,    // the point is as it was
    MOVE_ENDLESS, // the same, because the objective has no minimum in the direction that was tried
    MOVE_FAILED,  // the Diag is filled
} Move;

static inline Point point_take(Diag *diag, Pool *pool, int64_t n) {
    return (Point){pool_take(diag, pool, n), pool_take(diag, pool, n), NAN};
}

static inline void point_copy(int64_t n, const Point *from, Point *to) {
    vector_copy(n, from->x, to->x);
    vector_copy(n, from->gradient, to->gradient);
    to->value = from->value;
}

// Evaluates at to->x. False outside the domain.
static inline bool point_evaluate(Objective *objective, Point *to) {
    to->value = objective_gradient(objective, to->x, to->gradient);
    return isfinite(to->value) && isfinite(vector_norm(objective_problem(objective)->size, to->gradient));
}

// Evaluates at x + t*direction. False outside the domain.
static inline bool point_along(Objective *objective, const double *x, double t, const double *direction, Point *to) {
    vector_along(objective_problem(objective)->size, x, t, direction, to->x);
    return point_evaluate(objective, to);
}

// The least that rounding does to a value.
static inline double value_grain(double value) {
    return 4 * DBL_EPSILON * fabs(value);
}

// How far rounding may move the difference of two values near the point.
static inline double point_noise(Objective *objective, const Point *at) {
    return fmax(value_grain(at->value), 2 * objective_noise(objective, at->x));
}

// The part of an unknown's size below which a step is not worth a pass over much data; 0 where passes are cheap.
static inline double least_step(Objective *objective) {
    return objective_traits(objective)->work > 5e6 && objective_problem(objective)->size <= 1000 ? 1e-10 : 0;
}

// An unknown this large, reached by going downhill all the way, is taken to have no limit.
constexpr double ENDLESS = 1e100;
