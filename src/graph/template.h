// Formulas and patterns given as nabla text, which is parsed on first use. The text must be a string that lasts.
//
// Single letters are holes; `pi` and `e` are the constants, and functions are named as in the table of operations.
#pragma once

#include "graph/graph.h"

typedef struct {
    NodeId hole['z' - 'a' + 1];
} Holes;

#define HOLE(letter) hole[(letter) - 'a']

// Builds operations on elements; graph_elementwise itself, or one that folds as it goes.
typedef NodeId ElementBuilder(Graph *graph, Op op, NodeId a, NodeId b, NodeId c);

NodeId template_build(Graph *graph, const char *text, const Holes *holes, ElementBuilder *build);

// Whether `id` has the pattern's form, trying both orders of + and *. Fills the holes that are still NO_NODE.
// A reduction in the pattern matches over any axes.
bool template_match(const Graph *graph, const char *pattern, NodeId id, Holes *holes);
