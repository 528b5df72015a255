// The outer loop of the augmented Lagrangian: any optimizer minimises the objective plus a penalty, in rounds, and the
// multipliers are corrected between them.
#pragma once

#include "optim/constrained/examiner.h"

typedef struct Outer Outer;

// It sees to the comparisons that `covered` does not mark; `projection` sees to the rest. With none, both are null.
[[nodiscard]] Outer *outer_new(Diag *diag, Examiner *examiner, const RunOptions *options, const bool *covered,
                               NodeId projection);
void outer_free(Outer *outer);

// Goes on from the outcome where it has a point, and else from the start.
[[nodiscard]] bool outer_solve(Diag *diag, Outer *outer, const double *start, Outcome *outcome);
