#include "optim/squares/rows.h"

// Whether a view leaves the first axis alone.
static bool view_keeps_rows(const Graph *graph, const Node *node) {
    const Shape *from = graph_shape(graph, node->operand[0]);
    ViewMap map = node_map(graph, node);
    bool keeps = from->rank > 0 && from->dim[0] == node->shape->dim[0] && map.start[0] == 0 && map.step[0][0] == 1;
    for (int k = 1; k < MAX_RANK; k++) {
        keeps &= (k >= node->shape->rank || map.step[0][k] == 0) && (k >= from->rank || map.step[k][0] == 0);
    }
    return keeps;
}

// Whether each row of the node comes from the same row of operand k and no other.
static bool passes_rows(const Graph *graph, const Node *node, int k) {
    const Shape *shape = graph_shape(graph, node->operand[k]);
    bool is_aligned = shape->rank == node->shape->rank && shape->dim[0] == node->shape->dim[0];
    if (op_is_elementwise(node->op)) {
        return is_aligned;
    }
    if (op_is_reduction(node->op)) {
        return (node->axes & 1) == 0;
    }
    switch (node->op) {
    case OP_CALL: return k == 0;
    case OP_VIEW: return view_keeps_rows(graph, node);
    case OP_MATMUL: return k == 0 && shape->rank >= 2 && graph_shape(graph, node->operand[1])->rank <= 2;
    case OP_JOIN: return node->axis > 0;
    case OP_GATHER: return k == 1 && node->arity == 2 && shape->rank > 0;
    default: return false;
    }
}

static bool passes_any_rows(const Graph *graph, const Node *node) {
    bool passes = false;
    for (int k = 0; k < node->arity; k++) {
        passes |= passes_rows(graph, node, k);
    }
    return passes;
}

static NodeId rebuild_on_rows(Graph *graph, const Node *node, const NodeId *operands, int64_t rows) {
    if (op_is_elementwise(node->op)) {
        return graph_elementwise(graph, node->op, operands[0], node->arity > 1 ? operands[1] : NO_NODE,
                                 node->arity > 2 ? operands[2] : NO_NODE);
    }
    switch (node->op) {
    case OP_CALL: return operands[0];
    case OP_MATMUL: return graph_matmul(graph, operands[0], operands[1]);
    case OP_JOIN: return graph_join(graph, node->axis, node->shape->rank, node->arity, operands);
    case OP_GATHER: return graph_gather(graph, operands[0], 1, &operands[1]);
    case OP_VIEW: {
        ViewMap map = node_map(graph, node);
        Shape shape = *node->shape;
        shape.dim[0] = rows;
        return graph_view(graph, operands[0], shape, &map);
    }
    default: return graph_reduce(graph, node->op, operands[0], node->axes);
    }
}

NodeId rows_pick(const Problem *problem, NodeId node, NodeId indices) {
    Graph *graph = problem->graph;
    g_auto(Walk) walk = graph_walk(graph, 1, &node);
    g_autofree bool *moves = walk_mark_dependent(graph, &walk, 1, &problem->x);
    g_autofree bool *is_picked = g_new0(bool, walk.count);
    g_autofree bool *is_whole = g_new0(bool, walk.count);
    is_picked[walk_position(&walk, node)] = true;
    for (int i = walk.count - 1; i >= 0; i--) {
        const Node *user = graph_node(graph, walk.id[i]);
        is_whole[i] |= is_picked[i] && !passes_any_rows(graph, user);
        if (is_whole[i] && moves[i] && graph_size(graph, walk.id[i]) >= graph_shape(graph, node)->dim[0]) {
            return NO_NODE;
        }
        for (int k = 0; k < (user->op == OP_CALL ? 1 : user->arity); k++) {
            int operand = walk_position(&walk, user->operand[k]);
            bool passes = is_picked[i] && passes_rows(graph, user, k);
            is_picked[operand] |= passes;
            is_whole[operand] |= is_whole[i] || (is_picked[i] && !passes);
        }
    }
    g_autofree NodeId *images = g_new0(NodeId, walk.count);
    for (int i = 0; i < walk.count; i++) {
        const Node *user = graph_node(graph, walk.id[i]);
        if (is_picked[i] && passes_any_rows(graph, user)) {
            g_autofree NodeId *operands = g_new0(NodeId, user->arity);
            for (int k = 0; k < user->arity; k++) {
                operands[k] =
                    passes_rows(graph, user, k) ? images[walk_position(&walk, user->operand[k])] : user->operand[k];
            }
            images[i] = rebuild_on_rows(graph, user, operands, graph_size(graph, indices));
        } else if (is_picked[i]) {
            images[i] = graph_gather(graph, walk.id[i], 1, &indices);
        }
    }
    return images[walk_position(&walk, node)];
}
