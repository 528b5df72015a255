#include "diff/stabilise.h"

#include "diff/shift.h"
#include "diff/tidy.h"
#include "graph/tame.h"

#include <math.h>

static const struct {
    Op op;
    const char *pattern, *replacement;
} exponential_forms[] = {
    {OP_POW, "e^a", "exp(a)"},
    {OP_POW, "(1 + exp(a))^b", "exp(b*softplus(a))"},
    {OP_SUB, "1 - sigmoid(a)", "sigmoid(-a)"},
    {OP_DIV, "exp(a)/(1 + exp(a))", "sigmoid(a)"},
    {OP_DIV, "b*exp(a)/(1 + exp(a))", "b*sigmoid(a)"},
    {OP_DIV, "b/(1 + exp(a))", "b*sigmoid(-a)"},
    {OP_DIV, "exp(b)/exp(a)", "exp(b - a)"},
    {OP_DIV, "b/exp(a)", "b*exp(-a)"},
    {OP_LOG1P, "log1p(exp(a))", "softplus(a)"},
    {OP_LOG1P, "log1p(-sigmoid(a))", "-softplus(a)"},
    {OP_LOG, "log(1 + exp(a))", "softplus(a)"},
    {OP_LOG, "log(sigmoid(a))", "-softplus(-a)"},
    {OP_LOG, "log(b*sigmoid(a))", "log(b) - softplus(-a)"},
    {OP_LOG, "log(exp(a))", "a"},
    {OP_LOG, "log(exp(a)/b)", "a - log(b)"},
};

static NodeId stable_element(Graph *graph, Op op, NodeId a, NodeId b, NodeId c) {
    return stabilise(graph, tidy(graph, op, a, b, c));
}

// The log of some elements of a softmax or a sigmoid is as stable as the log of all of them.
static NodeId log_before_index(Graph *graph, NodeId id) {
    const Node *index = graph_node(graph, graph_node(graph, id)->operand[0]);
    if (index->op != OP_VIEW && index->op != OP_GATHER) {
        return id;
    }
    NodeId operands[MAX_RANK + 1] = {}, naive = graph_unary(graph, OP_LOG, index->operand[0]);
    operands[0] = stabilise(graph, naive);
    for (int k = 1; k < index->arity; k++) {
        operands[k] = index->operand[k];
    }
    return operands[0] == naive ? id : graph_rebuild(graph, index, operands);
}

static NodeId stabilise_exponentials(Graph *graph, NodeId id) {
    const Node *node = graph_node(graph, id);
    // A numerator with exponentials of its own would overflow beside the sigmoid, and is shifted instead.
    bool shifts = node->op == OP_DIV && shift_of(graph, node->operand[0]);
    for (size_t k = 0; k < G_N_ELEMENTS(exponential_forms); k++) {
        Holes holes = {};
        if (node->op == exponential_forms[k].op && template_match(graph, exponential_forms[k].pattern, id, &holes) &&
            !(shifts && holes.HOLE('b') == node->operand[0])) {
            return template_build(graph, exponential_forms[k].replacement, &holes, stable_element);
        }
    }
    if (node->op != OP_LOG && node->op != OP_DIV) {
        return id;
    }
    NodeId sum = node->operand[node->arity - 1], m = shift_of(graph, sum);
    if (!m) {
        return node->op == OP_LOG ? log_before_index(graph, id) : id;
    }
    sum = shifted(graph, sum, m);
    return node->op == OP_LOG ? graph_binary(graph, OP_ADD, m, graph_unary(graph, OP_LOG, sum))
                              : graph_binary(graph, OP_DIV, shifted(graph, node->operand[0], m), sum);
}

// The square of a length is smooth where the length has a kink.
static NodeId square_of_length(Graph *graph, const Node *length) {
    if (length->op != OP_ABS && length->op != OP_NORM && length->op != OP_HYPOT) {
        return NO_NODE;
    }
    Holes holes = {.HOLE('a') = length->operand[0], .HOLE('b') = length->operand[length->arity - 1]};
    NodeId square = template_build(graph, length->op == OP_HYPOT ? "a^2 + b^2" : "a^2", &holes, graph_elementwise);
    return length->op == OP_NORM ? graph_reduce(graph, OP_SUM, square, length->axes) : square;
}

static NodeId stabilise_power(Graph *graph, NodeId id, NodeId base, double exponent) {
    NodeId square = fmod(exponent, 2) == 0 ? square_of_length(graph, graph_node(graph, base)) : NO_NODE;
    return square ? tidy(graph, OP_POW, square, graph_number(graph, exponent / 2), NO_NODE) : id;
}

// c/x^n as c*x^-n, so that the value and its slopes share one division.
static NodeId stabilise_quotient(Graph *graph, NodeId id) {
    Holes holes = {};
    if (graph_size(graph, id) == 1 || !template_match(graph, "c/x^n", id, &holes)) {
        return id;
    }
    const Node *n = graph_node(graph, holes.HOLE('n'));
    bool pays = graph_node(graph, holes.HOLE('x'))->varies && graph_node(graph, holes.HOLE('c'))->op == OP_NUMBER &&
                n->op == OP_NUMBER && n->value >= 1 && n->value == floor(n->value);
    return pays ? template_build(graph, "c*x^(-n)", &holes, tidy) : id;
}

// A product as a tree of pairs has the right derivatives of every order, zeros or not.
static NodeId product_of_pairs(Graph *graph, const Node *node) {
    NodeId a = node->operand[0];
    if (graph_size(graph, a) == 0) {
        return graph_fill(graph, 1, *node->shape);
    }
    int rank = graph_shape(graph, a)->rank;
    for (int axis = 0; axis < rank; axis++) {
        for (int64_t n = graph_shape(graph, a)->dim[axis]; node->axes >> axis & 1 && n > 1; n = (n + 1) / 2) {
            NodeId parts[] = {
                graph_binary(graph, OP_MUL, graph_slice(graph, a, axis, 0, n / 2),
                             graph_slice(graph, a, axis, n / 2, n / 2)),
                graph_slice(graph, a, axis, n - 1, n % 2),
            };
            a = graph_join(graph, axis, rank, 2, parts);
        }
    }
    return graph_reshape(graph, a, *node->shape);
}

NodeId stabilise(Graph *graph, NodeId id) {
    const Node *node = graph_node(graph, id);
    NodeId a = node->arity > 0 ? node->operand[0] : NO_NODE, b = node->arity > 1 ? node->operand[1] : NO_NODE;
    NodeId stable = node->has_exp && op_is_elementwise(node->op) ? stabilise_exponentials(graph, id) : id;
    if (stable != id) {
        return stable;
    }
    switch (node->op) {
    case OP_CALL: return a;
    case OP_PRODUCT: return product_of_pairs(graph, node);
    case OP_LOGSUMEXP:
        a = graph_reduce(graph, OP_SUM, graph_unary(graph, OP_EXP, a), node->axes);
        return stabilise(graph, graph_unary(graph, OP_LOG, a));
    case OP_MUL: return a == b ? stabilise_power(graph, id, a, 2) : id;
    case OP_POW:
        return node_is_fixed(graph_node(graph, b)) ? stabilise_power(graph, id, a, graph_node(graph, b)->value) : id;
    case OP_DIV: return stabilise_quotient(graph, id);
    default: return id;
    }
}
