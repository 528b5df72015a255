// Evaluating nodes that are not open, for the executor's own use.
#pragma once

#include "exec/machine.h"

// The roots are already lowered for running. A fault is no failure here: it is nan in the results.
[[nodiscard]] bool evaluate_lowered(Diag *diag, Graph *graph, int count, const NodeId *roots, Array **results,
                                    Fault *fault);

// Lowers a program's outputs, evaluates its constants and plans it. The plan's inputs are the request's, and then the
// arrays that are added to `data`, each with a reference.
[[nodiscard]] Plan *plan_with_data(Diag *diag, Graph *graph, PlanRequest request, GPtrArray *data);
