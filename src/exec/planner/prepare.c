// Rewrites that only the planner cares about: thin products become sums that fuse with their neighbours, and every
// GATHER and SCATTER gets a single index.
#include "exec/planner/planner.h"
#include "graph/walk.h"

static int rank_of(const Graph *graph, NodeId id) {
    return graph_shape(graph, id)->rank;
}

// The extent of the axis that is `from_end` before the last, or 1 where there is none.
static int64_t extent_of(const Graph *graph, NodeId id, int from_end) {
    const Shape *shape = graph_shape(graph, id);
    return from_end < shape->rank ? shape->dim[shape->rank - 1 - from_end] : 1;
}

static NodeId product_as_sum(Graph *graph, NodeId a, NodeId b) {
    int rank_a = rank_of(graph, a), rank_b = rank_of(graph, b);
    if (rank_b > 1) {
        a = graph_insert_axis(graph, a, rank_a);
        b = rank_a > 1 ? graph_insert_axis(graph, b, rank_b - 2) : b;
    }
    NodeId terms = graph_binary(graph, OP_MUL, a, b);
    return graph_reduce(graph, OP_SUM, terms, 1U << (rank_of(graph, terms) - 1 - (rank_b > 1)));
}

static NodeId prepare_product(Graph *graph, const PlanRequest *request, NodeId a, NodeId b) {
    int rank_a = rank_of(graph, a), rank_b = rank_of(graph, b);
    int64_t m = extent_of(graph, a, 1), k = extent_of(graph, a, 0), n = rank_b > 1 ? extent_of(graph, b, 0) : 1;
    bool thin = k <= 1 || (m > SHORT_AXIS) + (k > SHORT_AXIS) + (n > SHORT_AXIS) <= 1;
    if ((thin || request->portable) && MAX(rank_a, rank_b) < MAX_RANK) {
        return product_as_sum(graph, a, b);
    }
    if (rank_a == 2 && rank_b == 2 && n == 1) {
        return graph_insert_axis(graph, graph_matmul(graph, a, graph_pick(graph, b, 1, 0)), 1);
    }
    if (rank_a == 2 && rank_b == 2 && m == 1) {
        return graph_insert_axis(graph, graph_matmul(graph, graph_pick(graph, a, 0, 0), b), 0);
    }
    return graph_matmul(graph, a, b);
}

// The row of `whole`, seen as a table of rows, that the indices pick; 0 where one of them is out of range.
static NodeId single_index(Graph *graph, const Shape *whole, int count, const NodeId *indices) {
    NodeId row = indices[0], one = graph_number(graph, 1), valid = NO_NODE;
    for (int k = 0; count > 1 && k < count; k++) {
        NodeId index = indices[k], extent = graph_number(graph, (double)whole->dim[k]);
        if (k > 0) {
            NodeId before = graph_binary(graph, OP_MUL, graph_binary(graph, OP_SUB, row, one), extent);
            row = graph_binary(graph, OP_ADD, before, index);
        }
        NodeId nearest = graph_binary(graph, OP_MIN, graph_unary(graph, OP_FLOOR, index), extent);
        NodeId inside = graph_binary(graph, OP_EQ, graph_binary(graph, OP_MAX, nearest, one), index);
        valid = valid ? graph_binary(graph, OP_AND, valid, inside) : inside;
    }
    return valid ? graph_if(graph, valid, row, graph_number(graph, 0)) : row;
}

static NodeId prepare_indexing(Graph *graph, const Node *node, const NodeId *operands) {
    bool gathers = node->op == OP_GATHER;
    const Shape *operand = graph_shape(graph, operands[0]);
    const Shape *whole = gathers ? operand : node->shape, *picked = gathers ? node->shape : operand;
    int count = node->arity - 1;
    Shape indexed = shape_part(whole, 0, count), rest = shape_part(whole, count, whole->rank);
    Shape table = shape_insert(&rest, 0, shape_size(&indexed));
    NodeId row = single_index(graph, whole, count, operands + 1);
    row = graph_broadcast(graph, row, shape_part(picked, 0, picked->rank - rest.rank));
    if (gathers) {
        return graph_gather(graph, graph_reshape(graph, operands[0], table), 1, &row);
    }
    return graph_reshape(graph, graph_scatter(graph, operands[0], table, 1, &row), *whole);
}

// A number that follows from the step count and the like. Its reciprocal is ready long before the gradient is.
static bool is_schedule(const Node *node) {
    return node->shape->rank == 0 && node->open && !node->varies && op_is_elementwise(node->op);
}

static NodeId prepare_node(Graph *graph, NodeId id, const NodeId *operands, void *context) {
    const PlanRequest *request = context;
    const Node *node = graph_node(graph, id);
    if (node->op == OP_MATMUL) {
        return prepare_product(graph, request, operands[0], operands[1]);
    }
    if (node->op == OP_GATHER || node->op == OP_SCATTER) {
        return prepare_indexing(graph, node, operands);
    }
    if (node->op == OP_DIV && request->is_step && graph_node(graph, operands[0])->varies &&
        is_schedule(graph_node(graph, operands[1]))) {
        NodeId reciprocal = graph_binary(graph, OP_DIV, graph_number(graph, 1), operands[1]);
        return graph_binary(graph, OP_MUL, operands[0], reciprocal);
    }
    return graph_keep(graph, id, operands, nullptr);
}

void prepare_roots(Graph *graph, const PlanRequest *request, NodeId *roots) {
    graph_rewrite(graph, request->output_count, roots, prepare_node, (void *)request);
    if (request->is_step) {
        shorten_chains(graph, request->output_count, roots);
    }
}
