// What the rest of nabla needs to know of constraints and kinks.
#pragma once

#include "optim/method.h"

extern const Method auto_interior_method, auto_proximal_method;

// The method that stands for this one: `auto` is the interior method under constraints, and for kinks that can be
// turned into constraints.
const Method *constrained_method(const Problem *problem, const Method *method);

// Keeps a method that does not take constraints to them, again and again, compiled once. The problem and the options
// must outlive it.
typedef struct Keeper Keeper;

[[nodiscard]] Keeper *keeper_new(Diag *diag, const Problem *problem, const RunOptions *options);
// With the inputs' numbers as they are now.
[[nodiscard]] bool keeper_solve(Diag *diag, Keeper *keeper, const double *start, Outcome *outcome);
void keeper_free(Keeper *keeper);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Keeper, keeper_free)
