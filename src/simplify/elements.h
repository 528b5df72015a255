// A small array written out element by element.
#pragma once

#include "graph/graph.h"

// Lists the elements of a small formula that reads or places single elements and slices; else gives NO_NODE.
NodeId written_by_elements(Graph *graph, NodeId root);

// Works out what is done to short lists of formulas, as a person would before differentiating: prod([x, x + 1]) becomes
// x*(x + 1), and det([[x, 1], [2, x]]) becomes x*x - 1*2.
NodeId lists_opened(Graph *graph, NodeId root);
