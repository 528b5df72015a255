// How the builders add a node.
#pragma once

#include "graph/graph.h"

// The node that equals `draft`, added if it is new. The draft's operands, shape and map are copied.
NodeId graph_intern(Graph *graph, Node draft);

// How many numbers the map of a VIEW or UNVIEW has: for each wide axis, its start and its step along each narrow axis.
int node_map_length(const Graph *graph, const Node *node);
