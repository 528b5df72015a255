// Recognises arrays whose elements are an affine function of their position, as ranges and most indices are.
#pragma once

#include "graph/graph.h"

// element[j] = start + the sum over d of step[d]*j[d]
typedef struct {
    double start;
    double step[MAX_RANK];
} Affine;

// The node as it is broadcast to `shape`. False where it is not seen to be affine.
[[nodiscard]] bool graph_affine(const Graph *graph, NodeId id, const Shape *shape, Affine *out);

typedef struct {
    double low, high;
    bool whole; // every element is a whole number
} Extremes;

// Of an array that is not empty.
Extremes affine_extremes(const Affine *affine, const Shape *shape);
