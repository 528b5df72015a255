// Small pieces of graph that the work on constraints and kinks shares.
#pragma once

#include "optim/problem.h"

// The side that must not be the larger. Of an equation, the left.
static inline NodeId constraint_small(const Constraint *constraint) {
    return constraint->relation == OP_GE ? constraint->right : constraint->left;
}

static inline NodeId constraint_large(const Constraint *constraint) {
    return constraint->relation == OP_GE ? constraint->left : constraint->right;
}

// With this sign, the Lagrangian's multipliers are the ones that a result shows.
static inline NodeId constraint_excess(Graph *graph, const Constraint *constraint) {
    return graph_binary(graph, OP_SUB, constraint_small(constraint), constraint_large(constraint));
}

static inline NodeId flattened(Graph *graph, NodeId node) {
    return graph_reshape(graph, node, VECTOR(graph_size(graph, node)));
}

static inline NodeId inner_product(Graph *graph, NodeId a, NodeId b) {
    return graph_reduce_all(graph, OP_SUM, graph_binary(graph, OP_MUL, a, b));
}

// Moves each element towards 0 by `amount`, and stops there.
static inline NodeId soft_threshold(Graph *graph, NodeId v, NodeId amount) {
    NodeId floored = graph_binary(graph, OP_MAX, v, graph_unary(graph, OP_NEG, amount));
    return graph_binary(graph, OP_SUB, v, graph_binary(graph, OP_MIN, floored, amount));
}

static inline NodeId worst_breach(const Problem *problem) {
    Graph *graph = problem->graph;
    NodeId worst = graph_number(graph, 0);
    for (int k = 0; k < problem->constraint_count; k++) {
        NodeId excess = constraint_excess(graph, &problem->constraints[k]);
        excess = problem->constraints[k].relation == OP_EQ ? graph_unary(graph, OP_ABS, excess) : excess;
        if (graph_size(graph, excess) > 0) {
            worst = graph_binary(graph, OP_MAX, graph_reduce_all(graph, OP_LARGEST, excess), worst);
        }
    }
    return worst;
}
