// What a function does around one point: whether it is stationary there, and of which kind.
#pragma once

#include "calculus/subject.h"

// `analyze` works with the whole Hessian.
constexpr int64_t MOST_ANALYZED = 1000;

typedef struct {
    const Subject *subject;
    NodeId function;                 // as written
    NodeId value, gradient, hessian; // lowered
    Oracle *first, *second;          // for the value and the gradient; for the Hessian
    Oracle *spectrum;                // for its eigenvalues, where they are few
    NodeId eigenvalues;
} Survey;

[[nodiscard]] bool survey_start(Survey *survey, const Subject *subject, NodeId function);
void survey_clear(Survey *survey);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Survey, survey_clear)

// The Hessian's eigenvalues, ascending; all nan where it is not finite. `vectors`, unless null, gets one in each row.
// What is no more than rounding becomes 0.
[[nodiscard]] bool survey_eigen(Survey *survey, const double *point, double *values, double *vectors);

// Moves the point by Newton's method to the last digit of the stationary point that it is close to, if any.
[[nodiscard]] bool survey_polish(Survey *survey, double *point);

typedef enum : uint8_t { KIND_NONE, KIND_MINIMUM, KIND_MAXIMUM, KIND_SADDLE } PointKind;
extern const char *const POINT_KINDS[];

typedef enum : uint8_t {
    BY_GRADIENT,   // it is not 0
    BY_HESSIAN,    // the second-derivative test
    BY_NEIGHBOURS, // that test says nothing, so values nearby were compared
    AT_CORNER,     // likewise, since the function is not smooth
    ON_PLATEAU,    // all values nearby are the same
} Evidence;

typedef struct {
    PointKind kind;
    Evidence evidence;
    bool has_equals; // the value is the same at some points nearby
} Nature;

// KIND_NONE also where the function has no finite value.
[[nodiscard]] bool survey_classify(Survey *survey, const double *point, Nature *out);

// Which way the function goes from a point where derivatives do not settle it. It is tried along the `flat` first of
// the orthonormal `directions`; along the others, whose curvatures are given, it follows the bottom of the valley.
typedef struct {
    bool rises, falls, level;
} Relief;

[[nodiscard]] bool survey_neighbours(const Survey *survey, const double *point, int64_t flat, const double *directions,
                                     const double *curvatures, Relief *out);

// Appends to `points` a record of `at`, `value` and `kind` for each critical point found, ascending. `complete` is
// false where the search stopped at its limit.
[[nodiscard]] bool survey_critical_points(Survey *survey, bool convex, List *points, bool *complete);

// Sets `convex`, `witness` where there is one, and the reason in `_why`.
[[nodiscard]] bool survey_convexity(Survey *survey, Record *report);
