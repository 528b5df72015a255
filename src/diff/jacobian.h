// Whole derivatives, by whichever of reverse and forward mode is cheaper.
#pragma once

#include "diff/rules.h"

// What DERIVATIVE(y, variable) stands for, for each of the variables. y holds no derivative nodes.
[[nodiscard]] bool jacobians(Diag *diag, Graph *graph, Rules rules, NodeId y, int count, const NodeId *variables,
                             NodeId *results);
