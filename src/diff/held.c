#include "diff/held.h"

#include "diff/tidy.h"
#include "graph/tame.h"

typedef struct {
    Graph *graph;
    const Walk *walk;
    const bool *active;
    const NodeId *held;
} Pass;

static NodeId held_of(const Pass *pass, NodeId id) {
    int position = walk_position(pass->walk, id);
    if (position >= 0 && pass->active[position]) {
        return pass->held[position];
    }
    return node_is_steady(graph_node(pass->graph, id)) ? graph_truth(pass->graph, true) : NO_NODE;
}

static NodeId held_at_zero(const Pass *pass, NodeId id) {
    Graph *graph = pass->graph;
    NodeId held = held_of(pass, id);
    if (!held || (!graph_node(graph, id)->varies && !may_hold_zero(graph, id))) {
        return NO_NODE;
    }
    return mask_both(graph, held, mask_not(graph, mask_of(graph, id)));
}

static NodeId held_at_infinity(const Pass *pass, NodeId id) {
    NodeId held = graph_is_tame(pass->graph, id) ? NO_NODE : held_of(pass, id);
    return held ? mask_both(pass->graph, held, mask_of_infinite(pass->graph, id)) : NO_NODE;
}

// Where the operand settles a product, quotient or power, whatever the other operand is.
static NodeId absorbing(const Pass *pass, NodeId id) {
    return mask_either(pass->graph, held_at_zero(pass, id), held_at_infinity(pass, id));
}

// Of all the operand's elements, with false for none.
static NodeId held_in_full(const Pass *pass, NodeId id) {
    NodeId held = held_of(pass, id);
    return graph_broadcast(pass->graph, held ? held : graph_truth(pass->graph, false), *graph_shape(pass->graph, id));
}

static NodeId of_elements(const Pass *pass, const Node *node) {
    Graph *graph = pass->graph;
    const NodeId *operand = node->operand;
    if (node->op == OP_IF) {
        return held_of(pass, operand[1]) || held_of(pass, operand[2])
                   ? tidy(graph, OP_IF, operand[0], held_in_full(pass, operand[1]), held_in_full(pass, operand[2]))
                   : NO_NODE;
    }
    NodeId held = held_of(pass, operand[0]);
    if (node->arity > 1) {
        NodeId second = held_of(pass, operand[1]);
        held = held && second ? mask_both(graph, held, second) : NO_NODE;
    }
    if (node->op == OP_MUL || node->op == OP_DIV || node->op == OP_POW) {
        held = mask_either(graph, held, absorbing(pass, operand[0]));
    }
    return node->op == OP_MUL || node->op == OP_DIV ? mask_either(graph, held, absorbing(pass, operand[1])) : held;
}

static NodeId of_join(const Pass *pass, const Node *node) {
    g_autofree NodeId *parts = g_new(NodeId, node->arity);
    bool any = false;
    for (int k = 0; k < node->arity; k++) {
        any |= held_of(pass, node->operand[k]) != NO_NODE;
        parts[k] = held_in_full(pass, node->operand[k]);
    }
    return any ? graph_rebuild(pass->graph, node, parts) : NO_NODE;
}

// A row of zeros in the first factor, or a column in the second, holds its part of the product.
static NodeId of_factor(const Pass *pass, const Node *node, int k) {
    Graph *graph = pass->graph;
    NodeId data = node->operand[k], zero = graph_node(graph, data)->varies ? NO_NODE : held_at_zero(pass, data);
    const Shape *shape = graph_shape(graph, data);
    if (!zero || shape_size(shape) == 0) {
        return NO_NODE;
    }
    int axis = CLAMP(shape->rank - 1 - k, 0, MAX_RANK - 1);
    NodeId lines = graph_reduce(graph, OP_SMALLEST, graph_broadcast(graph, zero, *shape), 1U << axis);
    bool keeps_axis = shape->rank > 1 && graph_shape(graph, node->operand[!k])->rank > 1;
    return mask_of(graph, keeps_axis ? graph_insert_axis(graph, lines, axis) : lines);
}

static NodeId of_node(const Pass *pass, const Node *node) {
    Graph *graph = pass->graph;
    if (op_is_elementwise(node->op)) {
        return of_elements(pass, node);
    }
    if (node->op == OP_JOIN || node->op == OP_MATMUL) {
        return node->op == OP_JOIN ? of_join(pass, node)
                                   : mask_either(graph, of_factor(pass, node, 0), of_factor(pass, node, 1));
    }
    if (!held_of(pass, node->operand[0])) {
        return NO_NODE;
    }
    NodeId operands[MAX_RANK + 1] = {held_in_full(pass, node->operand[0])};
    if (op_is_reduction(node->op)) {
        return mask_of(graph, graph_reduce(graph, OP_SMALLEST, operands[0], node->axes));
    }
    switch (node->op) {
    case OP_VARIABLE: return operands[0];
    case OP_CUMSUM:
        operands[0] = graph_broadcast(graph, mask_not(graph, operands[0]), *node->shape);
        return mask_not(graph, graph_rebuild(graph, node, operands));
    case OP_GATHER:
    case OP_VIEW:
    case OP_RESHAPE:
        for (int k = 1; k < node->arity; k++) {
            operands[k] = node->operand[k];
        }
        return graph_rebuild(graph, node, operands);
    default: return NO_NODE;
    }
}

NodeId *held_elements(Graph *graph, const Walk *walk, const bool *active, const bool *is_source) {
    NodeId *held = g_new0(NodeId, walk->count + 1);
    Pass pass = {graph, walk, active, held};
    for (int i = 0; i < walk->count; i++) {
        if (active[i] && !is_source[i]) {
            held[i] = of_node(&pass, graph_node(graph, walk->id[i]));
        }
    }
    return held;
}
