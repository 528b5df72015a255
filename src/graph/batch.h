// Lifts a graph over a new first axis: for comprehensions, Jacobians, plots and many points at once.
#pragma once

#include "graph/graph.h"

// Each of `many` has a first axis of extent `extent`, then the shape of the node in `one` that it stands for. Each root
// is replaced by its values for all of them, along a new first axis. Derivatives must have been expanded.
// With `stretch` false, a root that does not depend on `one` is left as it is.
typedef struct {
    int64_t extent;
    int count;
    const NodeId *one, *many;
    bool stretch;
} Batch;

// Fails where an array would pass MAX_RANK.
[[nodiscard]] bool graph_batch(Diag *diag, Graph *graph, Batch batch, int count, NodeId *roots);
