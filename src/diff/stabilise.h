// The rewrites for running. They keep value and domain, and go before differentiation, which then is right at the
// edges too.
#pragma once

#include "graph/graph.h"

// A stable form of a node whose operands are stable.
NodeId stabilise(Graph *graph, NodeId id);
