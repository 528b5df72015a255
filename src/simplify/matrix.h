// Matrix algebra for reading.
#pragma once

#include "graph/graph.h"

// Moves numbers out of linear operations, and turns broadcasts and transposes into products, `outer` and `diag`.
NodeId matrix_form(Graph *graph, NodeId root);
