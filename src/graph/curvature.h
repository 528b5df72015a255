// Convexity proved by composition rules, with the ranges of values that those rules need.
#pragma once

#include "graph/graph.h"

// What holds for every element of a node, as a function of all the UNKNOWN nodes, wherever it is defined.
typedef struct {
    // CURVED where nothing is proved. CONVEX and CONCAVE include that the domain is convex; a constant is AFFINE.
    Curvature curvature;
    int degree;       // at most this, as a polynomial in the unknowns: 0 for a constant; NOT_POLYNOMIAL if not known
    double low, high; // bounds on its values
} Bend;

constexpr int NOT_POLYNOMIAL = 1000;

// The graph may be as written or lowered. An INPUT is a constant about which nothing is known. The rules do not look at
// a quadratic's matrix: where `degree` is 2, the Hessian at any one point settles the matter.
Bend graph_bend(const Graph *graph, NodeId root);
