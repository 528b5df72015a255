#include "diff/tune.h"

#include "diff/tidy.h"

#include <math.h>

// Each product rounds once, so longer chains would lose more than pow does.
constexpr double LARGEST_CHAINED_POWER = 32;

static NodeId whole_power(Graph *graph, NodeId base, int exponent) {
    if (exponent <= 1) {
        return exponent == 1 ? base : graph_fill(graph, 1, *graph_shape(graph, base));
    }
    NodeId part = whole_power(graph, base, exponent % 2 ? exponent - 1 : exponent / 2);
    return tidy(graph, OP_MUL, part, exponent % 2 ? base : part, NO_NODE);
}

static NodeId chained_power(Graph *graph, NodeId base, double exponent) {
    if (exponent < 0 && exponent != floor(exponent)) {
        return tidy(graph, OP_DIV, graph_number(graph, 1), chained_power(graph, base, -exponent), NO_NODE);
    }
    base = exponent < 0 ? tidy(graph, OP_DIV, graph_number(graph, 1), base, NO_NODE) : base;
    NodeId power = whole_power(graph, base, (int)fabs(exponent));
    NodeId root = exponent == floor(exponent) ? NO_NODE : tidy(graph, OP_SQRT, base, NO_NODE, NO_NODE);
    return root ? tidy(graph, OP_MUL, power, root, NO_NODE) : power;
}

static NodeId tune_elements(Graph *graph, const Node *node, const NodeId *operands) {
    NodeId id[MAX_ELEMENT_ARITY] = {};
    double value[MAX_ELEMENT_ARITY] = {};
    bool is_number[MAX_ELEMENT_ARITY] = {true, true, true};
    for (int k = 0; k < MIN(node->arity, MAX_ELEMENT_ARITY); k++) {
        id[k] = graph_unbroadcast(graph, operands[k]);
        is_number[k] = graph_node(graph, id[k])->op == OP_NUMBER;
        value[k] = graph_node(graph, id[k])->value;
    }
    if (is_number[0] && is_number[1] && is_number[2]) {
        return graph_named_number(graph, nullptr, op_apply(node->op, value[0], value[1], value[2]), node->truth);
    }
    if (node->op == OP_POW && is_number[1] && fabs(value[1]) <= LARGEST_CHAINED_POWER && fmod(value[1], 0.5) == 0) {
        return chained_power(graph, id[0], value[1]);
    }
    int exponent;
    if (node->op == OP_DIV && is_number[1] && frexp(value[1], &exponent) == 0.5 && isnormal(1 / value[1])) {
        return tidy(graph, OP_MUL, id[0], graph_number(graph, 1 / value[1]), NO_NODE);
    }
    return tidy(graph, node->op, id[0], id[1], id[2]);
}

// Scales by a power of two, which is exact, where squares would overflow or vanish.
static NodeId scaled_norm(Graph *graph, const Node *node, NodeId a) {
    if (graph_size(graph, a) == 0) {
        return graph_fill(graph, 0, *node->shape);
    }
    Holes holes = {
        .HOLE('m') = graph_reduce(graph, OP_LARGEST, graph_unary(graph, OP_ABS, a), node->axes),
        .HOLE('d') = graph_number(graph, 0x1p-600),
        .HOLE('u') = graph_number(graph, 0x1p600),
    };
    holes.HOLE('s') = template_build(graph, "if m > 1e140 then d else if m < 1e-140 then u else 1", &holes, tidy);
    a = graph_binary(graph, OP_MUL, a,
                     graph_reshape(graph, holes.HOLE('s'), shape_reduce(graph_shape(graph, a), node->axes, true)));
    holes.HOLE('q') = graph_reduce(graph, OP_SUM, graph_binary(graph, OP_MUL, a, a), node->axes);
    return template_build(graph, "sqrt(q)/s", &holes, tidy);
}

NodeId tune(Graph *graph, NodeId id, const NodeId *operands, void *) {
    const Node *node = graph_node(graph, id);
    switch (node->op) {
    case OP_NUMBER:
    case OP_CONSTANT: return graph_named_number(graph, nullptr, node->value, node->truth);
    case OP_VARIABLE:
    case OP_HELD:
    case OP_STOP: return operands[0];
    case OP_NORM: return scaled_norm(graph, node, operands[0]);
    case OP_VIEW: {
        NodeId view = graph_keep(graph, id, operands, nullptr);
        const Node *element = graph_node(graph, view);
        return element->has_value ? graph_named_number(graph, nullptr, element->value, element->truth) : view;
    }
    default: break;
    }
    return op_is_elementwise(node->op) ? graph_broadcast(graph, tune_elements(graph, node, operands), *node->shape)
                                       : graph_keep(graph, id, operands, nullptr);
}
