// A small array written out element by element.
#pragma once

#include "graph/graph.h"

// Lists the elements of a small formula that reads or places single elements and slices; else gives NO_NODE.
NodeId written_by_elements(Graph *graph, NodeId root);
