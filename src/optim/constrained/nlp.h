// A problem in the standard form of nonlinear programming: minimise f(x) where each row c(x) is 0, or at most 0. Its
// kinks are lifted, so the user's unknowns and constraints come first. The Lagrangian is f + y'c.
#pragma once

#include "optim/constrained/colouring.h"
#include "optim/constrained/inputs.h"
#include "optim/kinks/kinks.h"
#include "optim/objective.h"

typedef enum : uint8_t {
    ROW_EQUAL,
    ROW_BELOW,
    ROW_BOUND, // a linear inequality in one unknown, which no step ever breaks
    ROW_IDLE,  // it cannot matter: an infinite limit, the weaker of two bounds, or a bound of a fixed unknown
} Role;

typedef struct {
    double *x, *y;
    double f;
    double *c, *sizes; // the rows, and the sizes of their two sides
} Iterate;

typedef struct {
    double at; // infinite where there is none
    int row;
} Bound;

typedef struct {
    const Problem *user;
    Lifted lifted;
    int n, m;
    bool is_linear;    // the constraints are
    bool is_quadratic; // and the objective is at most quadratic
    Role *form;        // of each row as it is written
    Role *role;        // in this solve
    bool *is_straight; // by row
    Bound *lower, *upper;

    // Where they were last taken.
    double *gradient;
    Sparse jacobian, hessian;
    bool is_matrix_free; // the Hessian is known by products, and `hessian` holds a guess at the size of each row

    // What counts as a large change in each unknown, each row and the objective. All tolerances are in these units.
    double *unit, *row_unit, value_unit;
    double first_row_unit; // the largest at the start

    // The rest is private.
    Problem plain, weighted;
    Inputs inputs;
    NodeId rows, y_node, v_node;
    double weight, *y, *v, *curved_at, *seed, *product;
    Objective *objective, *lagrangian;
    Evaluator *values, *start, *violation, *forward, *backward;
    Colouring jacobian_colours, hessian_colours;
    bool has_jacobian, has_hessian;
    int64_t evaluations;
    Pool pool;
} Nlp;

// The problem must outlive it. With `wants_products`, it never forms the Hessian.
[[nodiscard]] Nlp *nlp_new(Diag *diag, const Problem *problem, bool wants_products);
void nlp_free(Nlp *nlp);

Iterate iterate_take(Diag *diag, Pool *pool, const Nlp *nlp);
void iterate_copy(const Nlp *nlp, const Iterate *from, Iterate *to);

// Reads the bounds, with the inputs as they are now. Returns an unknown whose bounds cross, or -1.
int nlp_begin(Nlp *nlp, Iterate *scratch);
// Gives the unknowns that stand for kinks their values at the user's part of x.
void nlp_set_kinks(Nlp *nlp, double *x);
// Moves x to within the bounds, and further in by `margin` units.
void nlp_clip(const Nlp *nlp, double margin, double *x);

// Sets f, c and the sizes. False where any is not finite.
bool nlp_evaluate(Nlp *nlp, Iterate *at);
// Takes the gradient and the Jacobian. False where they are not finite.
bool nlp_differentiate(Nlp *nlp, const double *x);
// Takes the Hessian of weight*f + y'c.
bool nlp_curve(Nlp *nlp, const double *x, double weight, const double *y);
void nlp_hessian_times(Nlp *nlp, const double *v, double *product);
// The Lagrangian's gradient.
void nlp_imbalance(const Nlp *nlp, const double *y, double *out);

// By how much a row is broken, with its sign.
static inline double nlp_breach(const Nlp *nlp, const double *c, int row) {
    return nlp->form[row] == ROW_EQUAL || c[row] > 0 ? c[row] : 0;
}

static inline bool nlp_is_inequality(const Nlp *nlp, int row) {
    return nlp->role[row] == ROW_BELOW || nlp->role[row] == ROW_BOUND;
}

static inline bool nlp_is_fixed(const Nlp *nlp, int unknown) {
    return nlp->lower[unknown].at == nlp->upper[unknown].at;
}

// The bound of the unknown that is within `near` of x, or else x.
static inline double nlp_snap(const Nlp *nlp, int unknown, double x, double near) {
    if (x - nlp->lower[unknown].at < near) {
        return nlp->lower[unknown].at;
    }
    return nlp->upper[unknown].at - x < near ? nlp->upper[unknown].at : x;
}

// The unknown that a bound's row is about, and its coefficient there.
static inline int nlp_bounded(const Nlp *nlp, int row) {
    return nlp->jacobian.column[nlp->jacobian.start[row]];
}

static inline double nlp_coefficient(const Nlp *nlp, int row) {
    return nlp->jacobian.value[nlp->jacobian.start[row]];
}

// The largest breach of the constraints as the user wrote them, at the user's x.
double nlp_violation(Nlp *nlp, const double *x);
// How far rounding may move f.
double nlp_noise(Nlp *nlp, const double *x);
// Reports a program that could not be made.
[[nodiscard]] bool nlp_check(Diag *diag, const Nlp *nlp);
int64_t nlp_evaluations(const Nlp *nlp);
