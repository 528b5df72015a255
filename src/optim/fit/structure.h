// What the graph of a fit shows without being run.
#pragma once

#include "optim/problem.h"

// A least-squares problem over the user's own unknowns, before they are laid out as one vector.
typedef struct {
    const Problem *problem; // its x holds the leaves one after another
    int leaf_count;
    const NodeId *leaves;
    NodeId residuals; // over the leaves, of any shape
} Model;

// Marks a set of leaves in which the residuals are jointly affine, and to which no other can be added. The residuals
// must hold no derivative nodes. The caller frees the result.
bool *model_find_linear(const Model *model);

// The first node under the roots that makes a row depend on its neighbours or its place, as cumsum(y) and y[2..end]
// do; NO_NODE where there is none. Sums over all rows do not count. Any leaf of `rows` rows is taken for a column.
NodeId graph_couples_rows(const Graph *graph, int count, const NodeId *roots, int64_t rows);
