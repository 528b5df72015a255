// The light rewrite, which keeps the order and the brackets of what is written.
#include "graph/walk.h"
#include "simplify/ratio.h"
#include "simplify/simplify.h"

// A node as a coefficient times the rest; `rest` is NO_NODE for a plain number.
typedef struct {
    Ratio coefficient;
    NodeId rest;
} Scaled;

// How far down the left of a product its coefficient is looked for.
constexpr int MAX_FACTORS = 12;

static Ratio literal(const Graph *graph, NodeId id) {
    const Node *node = graph_node(graph, id);
    return node->op == OP_NUMBER && !node->name && !node->truth ? ratio_of_double(node->value) : (Ratio){};
}

static NodeId times(Graph *graph, NodeId a, NodeId b) {
    return a && b ? graph_binary(graph, OP_MUL, a, b) : a + b;
}

static Scaled take_apart(Graph *graph, NodeId id, int depth) {
    const Node *node = graph_node(graph, id);
    Ratio number = literal(graph, id);
    if (number.bottom) {
        return (Scaled){number, NO_NODE};
    }
    Ratio divisor = node->op == OP_DIV ? literal(graph, node->operand[1]) : (Ratio){};
    if (depth == MAX_FACTORS || (node->op != OP_NEG && node->op != OP_MUL && node->op != OP_DIV)) {
        return (Scaled){WHOLE(1), id};
    }
    Scaled inner = take_apart(graph, node->operand[0], depth + 1);
    if (node->op == OP_NEG) {
        inner.coefficient = ratio_neg(inner.coefficient);
    } else if (node->op == OP_MUL) {
        inner.rest = times(graph, inner.rest, node->operand[1]);
    } else if (divisor.top) {
        inner.coefficient = ratio_div(inner.coefficient, divisor);
    } else {
        inner.rest = graph_binary(graph, OP_DIV, inner.rest ? inner.rest : graph_number(graph, 1), node->operand[1]);
    }
    return inner.coefficient.bottom ? inner : (Scaled){WHOLE(1), id};
}

// factor*id, or -id where there is no factor, with the new part at the far left.
static NodeId prefixed(Graph *graph, NodeId factor, NodeId id, int depth) {
    const Node *node = graph_node(graph, id);
    if (depth < MAX_FACTORS && (node->op == OP_MUL || node->op == OP_DIV)) {
        return graph_binary(graph, node->op, prefixed(graph, factor, node->operand[0], depth + 1), node->operand[1]);
    }
    if (!factor) {
        return graph_unary(graph, OP_NEG, id);
    }
    return graph_is_literal(graph, id, 1) ? factor : times(graph, factor, id);
}

static NodeId put_together(Graph *graph, Scaled s) {
    Ratio size = ratio_abs(s.coefficient);
    bool is_one_number = ratio_is_whole(size) || (size.is_decimal && ratio_terminates(size));
    double top = is_one_number ? ratio_value(size) : (double)size.top;
    NodeId id = s.rest;
    if (!id || top == 0) {
        id = graph_number(graph, top);
    } else if (top != 1) {
        id = prefixed(graph, graph_number(graph, top), id, 0);
    }
    id = is_one_number ? id : graph_binary(graph, OP_DIV, id, graph_number(graph, (double)size.bottom));
    return s.coefficient.top < 0 ? prefixed(graph, NO_NODE, id, 0) : id;
}

static NodeId tidy_sum(Graph *graph, Op op, NodeId a, NodeId b) {
    Scaled p = take_apart(graph, a, 0), q = take_apart(graph, b, 0);
    q.coefficient = op == OP_SUB ? ratio_neg(q.coefficient) : q.coefficient;
    Ratio total = ratio_add(p.coefficient, q.coefficient);
    if (!p.rest && !q.rest && total.bottom) {
        return put_together(graph, (Scaled){total, NO_NODE});
    }
    if (!p.coefficient.top || !q.coefficient.top) {
        return p.coefficient.top ? a : put_together(graph, q);
    }
    op = q.coefficient.top < 0 ? OP_SUB : OP_ADD;
    q.coefficient = ratio_abs(q.coefficient);
    return graph_binary(graph, op, a, put_together(graph, q));
}

static NodeId tidy_product(Graph *graph, NodeId a, NodeId b) {
    Scaled p = take_apart(graph, a, 0), q = take_apart(graph, b, 0);
    Scaled product = {ratio_mul(p.coefficient, q.coefficient), p.rest + q.rest};
    if (p.rest && q.rest) {
        const Node *left = graph_node(graph, p.rest);
        bool is_reciprocal = left->op == OP_DIV && graph_is_literal(graph, left->operand[0], 1);
        product.rest =
            is_reciprocal ? graph_binary(graph, OP_DIV, q.rest, left->operand[1]) : prefixed(graph, p.rest, q.rest, 0);
    }
    return product.coefficient.bottom ? put_together(graph, product) : NO_NODE;
}

static NodeId tidy_power(Graph *graph, NodeId a, NodeId b) {
    Scaled base = take_apart(graph, a, 0);
    Ratio power = literal(graph, b), value = ratio_pow(base.coefficient, power.top);
    if (ratio_is(power, 1) || ratio_is(power, 0)) {
        return power.top ? a : graph_number(graph, 1);
    }
    return !base.rest && ratio_is_whole(power) && value.bottom ? put_together(graph, (Scaled){value, NO_NODE})
                                                               : NO_NODE;
}

static NodeId tidy_node(Graph *graph, NodeId id, const NodeId *operands, void *) {
    NodeId kept = graph_keep(graph, id, operands, nullptr), result = NO_NODE;
    const Node *node = graph_node(graph, id);
    switch (node->op) {
    case OP_ADD:
    case OP_SUB: result = tidy_sum(graph, node->op, operands[0], operands[1]); break;
    case OP_MUL: result = tidy_product(graph, operands[0], operands[1]); break;
    case OP_NUMBER:
    case OP_NEG:
    case OP_DIV: result = put_together(graph, take_apart(graph, kept, 0)); break;
    case OP_POW: result = tidy_power(graph, operands[0], operands[1]); break;
    default: break;
    }
    return result ? graph_broadcast(graph, result, *node->shape) : kept;
}

NodeId simplify_lightly(Graph *graph, NodeId root) {
    graph_rewrite(graph, 1, &root, tidy_node, nullptr);
    return root;
}
