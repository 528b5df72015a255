// The algebra as a pass over a graph.
#pragma once

#include "graph/graph.h"

typedef enum : uint8_t { FORM_SHORTEST, FORM_EXPANDED } Form;

// Rewrites each run of operations on elements. `budget` bounds the search, in terms made.
NodeId collect_terms(Graph *graph, NodeId root, Form form, int64_t budget);
