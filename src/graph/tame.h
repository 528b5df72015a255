// Which nodes can be trusted to stay finite, so that a derivative needs no guard around them.
#pragma once

#include "graph/graph.h"

// Whether the node and its slopes are finite wherever the unknowns are, overflow of sums and products aside.
bool graph_is_tame(Graph *graph, NodeId id);

// The same of the node's own operation, whatever its operands are.
bool node_is_tame(const Graph *graph, const Node *node);

// A number that depends on no unknown, and whose value is at hand.
static inline bool node_is_fixed(const Node *node) {
    return node->has_value && !node->varies;
}
