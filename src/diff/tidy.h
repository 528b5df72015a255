// Builders that leave out needless work as they go: x*1, if true, 3 - 1. They never round a number.
#pragma once

#include "graph/template.h"

// Keeps the value of every element, nan included.
ElementBuilder tidy;
// Also takes 0*x for 0: in a derivative, a zero that depends on no unknown beats an infinity.
ElementBuilder tidy_slope;

static inline NodeId tidy_binary(Graph *graph, Op op, NodeId a, NodeId b) {
    return tidy_slope(graph, op, a, b, NO_NODE);
}

// Masks are nodes of truth values that broadcast to what they mask.
NodeId mask_not(Graph *graph, NodeId mask);
// Either may be NO_NODE, which leaves the other.
NodeId mask_both(Graph *graph, NodeId a, NodeId b);
NodeId mask_either(Graph *graph, NodeId a, NodeId b);
// Where a node is not zero.
NodeId mask_of(Graph *graph, NodeId id);

NodeId mask_of_infinite(Graph *graph, NodeId id);

// No small change in the unknowns moves it: it is data, or a comparison.
static inline bool node_is_steady(const Node *node) {
    return !node->varies || node->truth;
}

// False where the node, which depends on no unknown, is seen to hold no zero.
bool may_hold_zero(const Graph *graph, NodeId id);
