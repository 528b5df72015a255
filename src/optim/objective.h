// A problem's objective with its exact derivatives, each compiled on first use.
//
// An evaluation cannot fail. Where its program cannot be made, the results are nan, as they are outside the domain, and
// objective_check reports why.
#pragma once

#include "optim/traits.h"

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

// How far rounding may move the value at x, and the slope along v. Each rounded result counts by its effect,
// so the bounds follow any scale or offset, and cancellation too.
double objective_noise(Objective *objective, const double *x);
double objective_slope_noise(Objective *objective, const double *x, const double *v);

// Whether some exp, tanh or the like is so far out at x that its slope has underflowed.
bool objective_is_saturated(Objective *objective, const double *x);

const Traits *objective_traits(Objective *objective);

// As evaluator_new, for nodes that also depend on one more INPUT, which may be NO_NODE. Its numbers stay where they
// are.
[[nodiscard]] Evaluator *evaluator_new_with(Diag *diag, const Problem *problem, NodeId input, const double *numbers,
                                            int count, const NodeId *nodes);
