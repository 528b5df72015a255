// The forward mask: elements that data holds constant, as x/k is on a row where x is 0.
#pragma once

#include "graph/walk.h"

// For each active position of the walk, a mask of the elements that no unknown can move; NO_NODE where there are none.
// `is_source` marks the variables. The caller frees the result.
NodeId *held_elements(Graph *graph, const Walk *walk, const bool *active, const bool *is_source);
