// Which derivatives can be other than 0, read off the graph. A pattern may hold too many entries, never too few.
#pragma once

#include "graph/graph.h"
#include "optim/constrained/sparse.h"

// Of a node's elements, in row-major order, with respect to the vector x.
[[nodiscard]] bool pattern_of_jacobian(Diag *diag, Graph *graph, NodeId x, NodeId node, Sparse *out);
// Of any weighted sum of a node's elements, both triangles. Leaves `out` empty where it would pass `most` entries.
[[nodiscard]] bool pattern_of_hessian(Diag *diag, Graph *graph, NodeId x, NodeId node, int64_t most, Sparse *out);
