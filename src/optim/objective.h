// A problem's objective with its exact derivatives, each compiled on first use.
//
// An evaluation cannot fail. Where its program cannot be made, the results are nan, as they are outside the domain, and
// objective_check reports why.
#pragma once

#include "optim/problem.h"

typedef struct Objective Objective;

// Compiles nothing yet. The problem must outlive it.
[[gnu::returns_nonnull]] Objective *objective_new(const Problem *problem);
void objective_free(Objective *objective);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Objective, objective_free)

const Problem *objective_problem(const Objective *objective);
[[nodiscard]] bool objective_check(Diag *diag, const Objective *objective);
// Of all kinds, since it was made.
int64_t objective_evaluations(const Objective *objective);

double objective_value(Objective *objective, const double *x);
// Gives the value too.
double objective_gradient(Objective *objective, const double *x, double *gradient);
// The whole symmetric matrix. Where the objective holds a command, this and the next are differences of gradients.
void objective_hessian(Objective *objective, const double *x, double *hessian);
void objective_hessian_product(Objective *objective, const double *x, const double *v, double *product);

// How far rounding may move the value at x, and the slope along v. Each rounded sum counts by its effect on the result,
// so the bounds follow any scale or offset, and cancellation too.
double objective_noise(Objective *objective, const double *x);
double objective_slope_noise(Objective *objective, const double *x, const double *v);

// What the graph shows, without running it.
typedef struct {
    double work;       // a rough count of the value's arithmetic
    bool is_piecewise; // the unknowns go through abs, max, if or the like
    bool saturates;    // they go through exp, tanh or the like, whose slopes can fade to nothing
    bool has_command;  // they go through an inner command, so only the first derivative is exact
} Traits;

const Traits *objective_traits(Objective *objective);
