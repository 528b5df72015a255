#include "diff/shift.h"

#include "diff/tidy.h"
#include "graph/tame.h"
#include "graph/template.h"

#include <math.h>

constexpr int DEEPEST = 6;

// Whether the exponent has been shifted before: it is -m or a - m, for an m without a derivative.
static bool is_shifted(const Graph *graph, NodeId exponent) {
    const Node *node = graph_node(graph, exponent);
    if (node->op != OP_SUB && node->op != OP_NEG) {
        return false;
    }
    for (int depth = 0; depth <= DEEPEST; depth++) {
        node = graph_node(graph, node->operand[depth == 0 || node->op == OP_STOP ? node->arity - 1 : 0]);
        if (node->op != OP_VIEW && node->op != OP_DIV && node->op != OP_SUB) {
            break;
        }
    }
    return node->op == OP_STOP;
}

static bool is_reshape(Graph *graph, NodeId id) {
    const Node *node = graph_node(graph, id);
    return (node->op == OP_VIEW || node->op == OP_RESHAPE) &&
           graph_size(graph, node->operand[0]) == shape_size(node->shape) &&
           graph_reshape(graph, node->operand[0], *node->shape) == id;
}

static bool is_positive_power(const Graph *graph, const Node *node) {
    const Node *exponent = node->op == OP_POW ? graph_node(graph, node->operand[1]) : nullptr;
    return exponent && node_is_fixed(exponent) && exponent->value > 0;
}

// A term whose weight is a zero in the data neither sets the shift nor overflows under it.
static NodeId where_weighted(Graph *graph, NodeId weight, NodeId exponent, double elsewhere) {
    if (!node_is_steady(graph_node(graph, weight)) || !may_hold_zero(graph, weight)) {
        return exponent;
    }
    return graph_unary(graph, OP_STOP, graph_if(graph, weight, exponent, graph_number(graph, elsewhere)));
}

// The largest exponent.
static NodeId peak(Graph *graph, NodeId id, int depth) {
    const Node *node = graph_node(graph, id);
    if (!node->has_exp || depth == DEEPEST) {
        return NO_NODE;
    }
    if (node->op == OP_EXP) {
        return is_shifted(graph, node->operand[0]) ? NO_NODE : node->operand[0];
    }
    bool is_sum = node->op == OP_ADD || node->op == OP_SUB;
    if (!is_sum && node->op != OP_MUL && node->op != OP_DIV && node->op != OP_NEG && node->op != OP_SUM &&
        !is_positive_power(graph, node) && !is_reshape(graph, id)) {
        return NO_NODE;
    }
    NodeId a = peak(graph, node->operand[0], depth + 1);
    NodeId b = is_sum || node->op == OP_MUL ? peak(graph, node->operand[1], depth + 1) : NO_NODE;
    if (!a && !b) {
        return NO_NODE;
    }
    const Shape *source = graph_shape(graph, node->operand[0]);
    switch (node->op) {
    case OP_ADD:
    case OP_SUB: return graph_binary(graph, OP_MAX, a ? a : graph_number(graph, 0), b ? b : graph_number(graph, 0));
    case OP_MUL:
        return a && b ? graph_binary(graph, OP_ADD, a, b)
                      : where_weighted(graph, node->operand[a != NO_NODE], MAX(a, b), -INFINITY);
    case OP_POW: return graph_binary(graph, OP_MUL, a, node->operand[1]);
    case OP_SUM:
        return shape_size(source) ? graph_reduce(graph, OP_LARGEST, graph_broadcast(graph, a, *source), node->axes)
                                  : NO_NODE;
    case OP_VIEW:
    case OP_RESHAPE: return graph_reshape(graph, graph_broadcast(graph, a, *source), *node->shape);
    default: return a;
    }
}

static NodeId finite_shift(Graph *graph, NodeId largest) {
    Holes holes = {.HOLE('m') = largest, .HOLE('i') = graph_number(graph, INFINITY)};
    return template_build(graph, "stop_gradient(if abs(m) < i then m else 0)", &holes, graph_elementwise);
}

NodeId shift_of(Graph *graph, NodeId id) {
    NodeId largest = peak(graph, id, 0);
    return largest ? finite_shift(graph, largest) : NO_NODE;
}

static NodeId push(Graph *graph, NodeId id, NodeId m, int depth);

static NodeId push_into_product(Graph *graph, const Node *node, NodeId m, int depth) {
    NodeId a = node->operand[0], b = node->operand[1];
    NodeId first = peak(graph, a, depth), second = node->op == OP_MUL ? peak(graph, b, depth) : NO_NODE;
    if (first && second) {
        first = finite_shift(graph, first);
        a = push(graph, a, first, depth);
        m = graph_binary(graph, OP_SUB, m, first);
    } else if (node->op == OP_MUL) {
        m = where_weighted(graph, second ? a : b, m, INFINITY);
    }
    return second ? graph_binary(graph, node->op, a, push(graph, b, m, depth))
                  : graph_binary(graph, node->op, push(graph, a, m, depth), b);
}

static NodeId push(Graph *graph, NodeId id, NodeId m, int depth) {
    const Node *node = graph_node(graph, id);
    Shape both;
    bool fits = shape_broadcast(node->shape, graph_shape(graph, m), &both) && shape_equal(&both, node->shape);
    if (!peak(graph, id, depth++) || !(fits || op_is_elementwise(node->op))) {
        return template_build(graph, "a*exp(-m)", &(Holes){.HOLE('a') = id, .HOLE('m') = m}, graph_elementwise);
    }
    NodeId a = node->operand[0], b = node->operand[node->arity - 1];
    switch (node->op) {
    case OP_EXP: return graph_unary(graph, OP_EXP, graph_binary(graph, OP_SUB, a, m));
    case OP_NEG: return graph_unary(graph, OP_NEG, push(graph, a, m, depth));
    case OP_ADD:
    case OP_SUB: return graph_binary(graph, node->op, push(graph, a, m, depth), push(graph, b, m, depth));
    case OP_MUL:
    case OP_DIV: return push_into_product(graph, node, m, depth);
    case OP_POW: return graph_binary(graph, OP_POW, push(graph, a, graph_binary(graph, OP_DIV, m, b), depth), b);
    default: break;
    }
    const Shape *source = graph_shape(graph, a);
    m = graph_broadcast(graph, m, *node->shape);
    m = graph_reshape(graph, m, node->op == OP_SUM ? shape_reduce(source, node->axes, true) : *source);
    a = push(graph, a, m, depth);
    return graph_rebuild(graph, node, &a);
}

NodeId shifted(Graph *graph, NodeId id, NodeId m) {
    return push(graph, id, m, 0);
}
