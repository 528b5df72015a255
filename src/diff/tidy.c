#include "diff/tidy.h"

#include "graph/tame.h"

#include <math.h>

constexpr double LARGEST_EXACT = 0x1p53;

static bool is_small_whole(double value) {
    return value == floor(value) && fabs(value) < LARGEST_EXACT;
}

static NodeId fold_numbers(Graph *graph, Op op, const NodeId *operands) {
    double value[MAX_ELEMENT_ARITY] = {};
    bool whole_literals = true;
    for (int k = 0; k < MIN(op_info[op].arity, MAX_ELEMENT_ARITY); k++) {
        const Node *operand = graph_node(graph, operands[k]);
        if (!node_is_fixed(operand)) {
            return NO_NODE;
        }
        value[k] = operand->value;
        whole_literals &= operand->op == OP_NUMBER && !operand->name && is_small_whole(operand->value);
    }
    double result = op_apply(op, value[0], value[1], value[2]);
    if (op_info[op].truth) {
        return graph_truth(graph, result != 0);
    }
    bool exact = op <= OP_NEG && whole_literals && is_small_whole(result);
    return exact ? graph_number(graph, result + 0.0) : NO_NODE;
}

static NodeId negated(const Graph *graph, NodeId id) {
    const Node *node = graph_node(graph, id);
    return node->op == OP_NEG ? node->operand[0] : NO_NODE;
}

static NodeId fold_product(Graph *graph, NodeId a, NodeId b) {
    if (graph_is_literal(graph, a, 1)) {
        return b;
    }
    return graph_is_literal(graph, a, -1) ? tidy(graph, OP_NEG, b, NO_NODE, NO_NODE) : NO_NODE;
}

static NodeId fold_logic(Graph *graph, Op op, NodeId a, NodeId b) {
    const Node *known = graph_node(graph, a);
    if (node_is_fixed(known) && (known->value != 0) == (op == OP_OR)) {
        return graph_truth(graph, op == OP_OR);
    }
    return (node_is_fixed(known) || a == b) && graph_node(graph, b)->truth ? b : NO_NODE;
}

static NodeId fold_identity(Graph *graph, Op op, NodeId a, NodeId b, NodeId c) {
    const Node *first = graph_node(graph, a);
    NodeId folded = NO_NODE;
    switch (op) {
    case OP_ADD:
    case OP_SUB:
        if (graph_is_literal(graph, a, 0)) {
            return op == OP_ADD ? b : NO_NODE;
        }
        if (negated(graph, b)) {
            return tidy(graph, op == OP_ADD ? OP_SUB : OP_ADD, a, negated(graph, b), NO_NODE);
        }
        return graph_is_literal(graph, b, 0) ? a : NO_NODE;
    case OP_MUL: folded = fold_product(graph, a, b); return folded ? folded : fold_product(graph, b, a);
    case OP_AND:
    case OP_OR: folded = fold_logic(graph, op, a, b); return folded ? folded : fold_logic(graph, op, b, a);
    case OP_POW: folded = graph_is_literal(graph, b, 0) ? graph_number(graph, 1) : NO_NODE; [[fallthrough]];
    case OP_DIV: return graph_is_literal(graph, b, 1) ? a : folded;
    case OP_NEG: return negated(graph, a);
    case OP_NOT:
        return first->op == OP_NOT && graph_node(graph, first->operand[0])->truth ? first->operand[0] : NO_NODE;
    case OP_IF:
        if (node_is_fixed(first) || b == c) {
            return first->value != 0 ? b : c;
        }
        return NO_NODE;
    default: return NO_NODE;
    }
}

// g*(1/b) as g/b, which rounds once, unless that would divide more often.
static NodeId fold_reciprocal(Graph *graph, NodeId g, NodeId factor) {
    const Node *node = graph_node(graph, factor);
    bool reciprocal = node->op == OP_DIV && graph_is_literal(graph, node->operand[0], 1);
    return reciprocal && graph_size(graph, g) <= graph_size(graph, factor)
               ? tidy(graph, OP_DIV, g, node->operand[1], NO_NODE)
               : NO_NODE;
}

static NodeId fold_slope(Graph *graph, Op op, NodeId a, NodeId b) {
    if ((op == OP_MUL || op == OP_DIV) && graph_is_literal(graph, a, 0)) {
        return a;
    }
    if (op != OP_MUL) {
        return NO_NODE;
    }
    return graph_is_literal(graph, b, 0) ? b : fold_reciprocal(graph, a, b);
}

// Works on the operands before they are broadcast, so that what is the same along an axis is computed once.
static NodeId build(Graph *graph, Op op, NodeId operands[MAX_ELEMENT_ARITY], bool in_slope) {
    Shape shape = {};
    for (int k = 0; k < MIN(op_info[op].arity, MAX_ELEMENT_ARITY); k++) {
        const Shape *own = graph_shape(graph, operands[k]);
        if (own->rank > 0 && shape_broadcast(&shape, own, &shape)) {
            operands[k] = graph_unbroadcast(graph, operands[k]);
        }
    }
    NodeId a = operands[0], b = operands[1], c = operands[2];
    NodeId id = fold_numbers(graph, op, operands);
    id = id || !in_slope ? id : fold_slope(graph, op, a, b);
    id = id ? id : fold_identity(graph, op, a, b, c);
    id = id ? id : graph_elementwise(graph, op, a, b, c);
    return shape.rank > 0 ? graph_broadcast(graph, id, shape) : id;
}

NodeId tidy(Graph *graph, Op op, NodeId a, NodeId b, NodeId c) {
    return build(graph, op, (NodeId[]){a, b, c}, false);
}

NodeId tidy_slope(Graph *graph, Op op, NodeId a, NodeId b, NodeId c) {
    return build(graph, op, (NodeId[]){a, b, c}, true);
}

static NodeId mask_op(Graph *graph, Op op, NodeId a, NodeId b) {
    return graph_unbroadcast(graph, tidy(graph, op, a, b, NO_NODE));
}

NodeId mask_not(Graph *graph, NodeId mask) {
    return mask_op(graph, OP_NOT, mask, NO_NODE);
}

NodeId mask_both(Graph *graph, NodeId a, NodeId b) {
    return a && b ? mask_op(graph, OP_AND, a, b) : MAX(a, b);
}

NodeId mask_either(Graph *graph, NodeId a, NodeId b) {
    return a && b ? mask_op(graph, OP_OR, a, b) : MAX(a, b);
}

NodeId mask_of(Graph *graph, NodeId id) {
    return graph_node(graph, id)->truth ? graph_unbroadcast(graph, id)
                                        : mask_op(graph, OP_NE, id, graph_number(graph, 0));
}

NodeId mask_of_infinite(Graph *graph, NodeId id) {
    return mask_op(graph, OP_EQ, tidy(graph, OP_ABS, id, NO_NODE, NO_NODE), graph_number(graph, INFINITY));
}

bool may_hold_zero(const Graph *graph, NodeId id) {
    const Node *node = graph_node(graph, id);
    int64_t size = shape_size(node->shape);
    while (!node->has_value && (node->op == OP_NEG || node->op == OP_VIEW || node->op == OP_RESHAPE)) {
        node = graph_node(graph, node->operand[0]);
    }
    if (node->has_value) {
        return node->value == 0;
    }
    if (node->op == OP_RANGE) {
        return node->value <= 0;
    }
    // Looking through a whole array for each small part of it would be quadratic.
    if (node->op != OP_DATA || node->array->size > 2 * size) {
        return true;
    }
    for (int64_t i = 0; i < node->array->size; i++) {
        if (node->array->data[i] == 0) {
            return true;
        }
    }
    return false;
}
