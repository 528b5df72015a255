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

static inline NodeId graph_sum_of_squares(Graph *graph, NodeId a) {
    return graph_reduce_all(graph, OP_SUM, graph_binary(graph, OP_POW, a, graph_number(graph, 2)));
}

// Marks a set of leaves in which the residuals are jointly affine, and to which no other can be added. The residuals
// must hold no derivative nodes. The caller frees the result.
bool *model_find_linear(const Model *model);

// The first node under the roots that makes a row depend on its neighbours or its place, as cumsum(y) and y[2..end]
// do; NO_NODE where there is none. Sums over all rows do not count. Any leaf of `rows` rows is taken for a column.
NodeId graph_couples_rows(const Graph *graph, int count, const NodeId *roots, int64_t rows);

// The indices of `count` of the rows, one at random from each of equal stretches, so that a periodic signal is not
// sampled in step. NO_NODE on failure.
[[nodiscard]] NodeId graph_some_rows(Diag *diag, Graph *graph, int64_t count, int64_t rows);
