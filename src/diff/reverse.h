// Reverse mode, from graph to graph.
#pragma once

#include "diff/rules.h"

// One sweep from y, whose adjoint is `seed`, back to the variables. Each gradient has its variable's shape.
[[nodiscard]] bool reverse_sweep(Diag *diag, Graph *graph, Rules rules, NodeId y, Adjoint seed, int count,
                                 const NodeId *variables, NodeId *gradients);
