// Seeded random graphs over smooth operations, with views, masks, gathers, joins and products, for property tests.
#pragma once

#include "graph/graph.h"

constexpr int RANDOM_UNKNOWNS = 3;

typedef struct {
    Graph *graph;
    GRand *random;
    int64_t most;  // elements in a node
    GArray *nodes; // NodeId: all that were made
    NodeId unknown[RANDOM_UNKNOWNS];
    double *point[RANDOM_UNKNOWNS];
    NodeId loss; // a number that depends on most of the nodes
} RandomGraph;

// Extents are drawn from `extents`, which ends with 0.
RandomGraph random_graph_new(uint32_t seed, const int64_t *extents, int64_t most, int operations);
void random_graph_clear(RandomGraph *made);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RandomGraph, random_graph_clear)

// One of the nodes, most often a late one.
NodeId random_graph_pick(RandomGraph *made);
// DATA with elements between -1 and 1.
NodeId random_graph_data(RandomGraph *made, Shape shape);
