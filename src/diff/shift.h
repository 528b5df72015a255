// Keeps sums of exponentials in range, as log-sum-exp does: u is exp(m) times a u' in which no exponent is above 0.
#pragma once

#include "graph/graph.h"

// The m for `id`, which has no derivative; NO_NODE where `id` is not built on exponentials.
NodeId shift_of(Graph *graph, NodeId id);
// id*exp(-m), with the factor taken into the exponents.
NodeId shifted(Graph *graph, NodeId id, NodeId m);
