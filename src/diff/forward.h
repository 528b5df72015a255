// Forward mode for formulas of plain numbers.
#pragma once

#include "diff/rules.h"

// The derivative of y, or NO_NODE where an array lies between the variable and y. Repeated reverse sweeps double the
// graph at each order, whereas here each node keeps one slope, which later orders find again.
NodeId forward_sweep(Graph *graph, Rules rules, NodeId y, NodeId variable);
