// Keeps the softmax in one piece through a derivative, so that it prints by its name.
#pragma once

#include "graph/graph.h"

// Before differentiating: writes the library's `softmax`, `log_softmax` and `cross_entropy` with `logsumexp`.
NodeId softmax_opened(Graph *graph, NodeId root);

// Afterwards: exp(a - logsumexp(a)) along the last axis is softmax(a).
NodeId softmax_named(Graph *graph, NodeId root);
