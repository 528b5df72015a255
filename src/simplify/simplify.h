// The rewrites for reading, graph to graph. None changes the shape, or the value anywhere that the original is defined.
// A DERIVATIVE node is kept, with its operand rewritten. Time is linear in the graph.
#pragma once

#include "graph/graph.h"

// The shortest form found within a counted budget, in conventional order.
NodeId simplify(Graph *graph, NodeId root);

// For the steps of a derivation: drops `*1`, `+ 0` and `^1`, does arithmetic on plain numbers and moves signs and
// coefficients to the front. Nothing is collected, cancelled or factored.
NodeId simplify_lightly(Graph *graph, NodeId root);

// Multiplies out products and whole powers of sums, and collects like terms.
NodeId simplify_expanded(Graph *graph, NodeId root);

// How many names and numbers the formula has when written out in full. It saturates at INT32_MAX.
int64_t formula_size(const Graph *graph, NodeId root);
