#include "simplify/softmax.h"

#include "graph/walk.h"

static NodeId along_last(Graph *graph, Op op, NodeId a) {
    return graph_reduce(graph, op, a, 1U << (graph_shape(graph, a)->rank - 1));
}

// The logsumexp of each row of `a`, in a shape that broadcasts to a's.
static NodeId normaliser(Graph *graph, NodeId a) {
    int last = graph_shape(graph, a)->rank - 1;
    NodeId total = along_last(graph, OP_LOGSUMEXP, a);
    return last ? graph_insert_axis(graph, total, last) : total;
}

static NodeId log_softmax(Graph *graph, NodeId a) {
    return graph_binary(graph, OP_SUB, a, normaliser(graph, a));
}

static NodeId onehot(Graph *graph, NodeId classes, int64_t count) {
    NodeId column = graph_insert_axis(graph, classes, graph_shape(graph, classes)->rank);
    NodeId hot = graph_binary(graph, OP_EQ, column, graph_range(graph, 1, count));
    return graph_call(graph, NAME("onehot"), graph_binary(graph, OP_MUL, graph_number(graph, 1), hot), 2,
                      (NodeId[]){classes, graph_number(graph, (double)count)});
}

// `y` holds classes, or probabilities in the shape of the logits.
static NodeId cross_entropy(Graph *graph, NodeId logits, NodeId y) {
    const Shape *shape = graph_shape(graph, logits);
    int last = shape->rank - 1;
    NodeId losses;
    if (shape_equal(shape, graph_shape(graph, y))) {
        NodeId terms = graph_binary(graph, OP_MUL, y, log_softmax(graph, logits));
        losses = graph_unary(graph, OP_NEG, along_last(graph, OP_SUM, terms));
    } else {
        NodeId chosen = graph_binary(graph, OP_MUL, onehot(graph, y, shape->dim[last]), logits);
        losses =
            graph_binary(graph, OP_SUB, along_last(graph, OP_LOGSUMEXP, logits), along_last(graph, OP_SUM, chosen));
    }
    NodeId rows = graph_number(graph, (double)graph_size(graph, losses));
    return last ? graph_binary(graph, OP_DIV, graph_reduce_all(graph, OP_SUM, losses), rows) : losses;
}

static NodeId open_call(Graph *graph, NodeId id, const NodeId *operands, void *) {
    const Node *node = graph_node(graph, id);
    bool takes_array = node->op == OP_CALL && node->arity > 1 && graph_shape(graph, operands[1])->rank > 0;
    Name name = takes_array ? node->name : nullptr;
    if (name == NAME("softmax")) {
        return graph_unary(graph, OP_EXP, log_softmax(graph, operands[1]));
    }
    if (name == NAME("log_softmax")) {
        return log_softmax(graph, operands[1]);
    }
    if (name == NAME("cross_entropy")) {
        return cross_entropy(graph, operands[1], operands[2]);
    }
    return graph_keep(graph, id, operands, nullptr);
}

NodeId softmax_opened(Graph *graph, NodeId root) {
    graph_rewrite(graph, 1, &root, open_call, nullptr);
    return root;
}

static NodeId name_call(Graph *graph, NodeId id, const NodeId *operands, void *) {
    id = graph_keep(graph, id, operands, nullptr);
    const Node *node = graph_node(graph, id);
    const Node *exponent = node->op == OP_EXP && node->shape->rank ? graph_node(graph, node->operand[0]) : nullptr;
    if (!exponent || exponent->op != OP_SUB || !shape_equal(graph_shape(graph, exponent->operand[0]), node->shape)) {
        return id;
    }
    NodeId a = exponent->operand[0];
    bool is_softmax = graph_broadcast(graph, exponent->operand[1], *node->shape) ==
                      graph_broadcast(graph, normaliser(graph, a), *node->shape);
    return is_softmax ? graph_call(graph, NAME("softmax"), id, 1, &a) : id;
}

NodeId softmax_named(Graph *graph, NodeId root) {
    graph_rewrite(graph, 1, &root, name_call, nullptr);
    return root;
}
