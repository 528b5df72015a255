// The graph in Graphviz's dot language.
#pragma once

#include "graph/graph.h"

// Appends a digraph of all that the roots depend on, as it stands. Each root points to a box with its label.
void dot_print(GString *out, const Graph *graph, int count, const NodeId *roots, const char *const *labels);
