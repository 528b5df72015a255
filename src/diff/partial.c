// Adjoints from the partial derivatives in the table of operations.
#include "diff/rules.h"

#include "diff/tidy.h"
#include "graph/affine.h"
#include "graph/tame.h"

bool rule_exists(const Node *node, int k) {
    if (op_is_elementwise(node->op)) {
        return node->op == OP_IF ? k > 0 : k < 2 && op_info[node->op].partial[k];
    }
    bool only_first = node->op == OP_CALL || node->op == OP_GATHER || node->op == OP_SCATTER;
    return node->op != OP_ARGSORT && (k == 0 || !only_first);
}

static NodeId times_partial(Graph *graph, Rules rules, Op op, int k, const Holes *holes) {
    const OpInfo *info = &op_info[op];
    bool guarded = rules == RULES_GUARDED;
    if (guarded && info->adjoint[k]) {
        return template_build(graph, info->adjoint[k], holes, tidy_slope);
    }
    const char *text = guarded && info->stable[k] ? info->stable[k] : info->partial[k];
    if (guarded && (op == OP_NORM || op == OP_HYPOT) && !graph_node(graph, holes->HOLE('y'))->open) {
        // The slope 0 at the kink has no slope itself. A method may take that for 0, but a number shown must not.
        text = k == 0 ? "if y == 0 then sqrt(a*a) else a/y" : "if y == 0 then sqrt(b*b) else b/y";
    }
    return tidy_binary(graph, OP_MUL, holes->HOLE('g'), template_build(graph, text, holes, tidy_slope));
}

static bool slope_is_finite(Graph *graph, NodeId id, int k) {
    const Node *node = graph_node(graph, id);
    return op_info[node->op].curvature == AFFINE || graph_is_tame(graph, node->op == OP_MUL ? node->operand[!k] : id);
}

// Data that is zero switches the other factor off, however steep that is.
static NodeId mask_of_data(Graph *graph, const Node *product, int k) {
    const Node *other = graph_node(graph, product->operand[!k]);
    bool matters = node_is_steady(other) && !graph_is_tame(graph, product->operand[k]);
    return matters && may_hold_zero(graph, product->operand[!k]) ? mask_of(graph, product->operand[!k]) : NO_NODE;
}

// Data that makes a factor infinite, as x = 0 does in (k/x)^n, holds the result whatever the other factor is.
static NodeId mask_of_infinite_factor(Graph *graph, const Node *node, int k) {
    bool scales = node->op == OP_MUL || (node->op == OP_DIV && k == 0);
    NodeId other = scales ? node->operand[!k] : NO_NODE;
    if (!other || graph_node(graph, other)->varies || graph_size(graph, other) == 1) {
        return NO_NODE;
    }
    if (node->op == OP_DIV) {
        return may_hold_zero(graph, other) ? mask_not(graph, mask_of(graph, other)) : NO_NODE;
    }
    return graph_is_tame(graph, other) ? NO_NODE : mask_of_infinite(graph, other);
}

// A comparison of row numbers with column numbers, as in `tril` and causal attention. It holds on the diagonal, so it
// would switch nothing off in a product.
static bool is_triangle(const Graph *graph, NodeId id) {
    const Node *node = graph_node(graph, id);
    if ((node->op != OP_GE && node->op != OP_LE) || !shape_is_square(node->shape)) {
        return false;
    }
    Affine a, b;
    return graph_affine(graph, node->operand[0], node->shape, &a) &&
           graph_affine(graph, node->operand[1], node->shape, &b) && a.start == b.start &&
           a.step[0] + a.step[1] == b.step[0] + b.step[1];
}

static Adjoint of_elements(Graph *graph, Rules rules, NodeId id, int k, Adjoint adjoint) {
    const Node *node = graph_node(graph, id);
    NodeId a = node->operand[0], b = node->arity > 1 ? node->operand[1] : NO_NODE;
    if (node->op == OP_IF) {
        NodeId condition = mask_of(graph, a);
        adjoint.firm |= k == 2 || !is_triangle(graph, a);
        return adjoint_where(graph, adjoint, k == 1 ? condition : mask_not(graph, condition));
    }
    Holes holes = {.HOLE('a') = a, .HOLE('b') = b, .HOLE('y') = id, .HOLE('g') = adjoint.value};
    adjoint.value = times_partial(graph, rules, node->op, k, &holes);
    adjoint.loose |= adjoint.mask && !slope_is_finite(graph, id, k);
    NodeId flat = rules == RULES_GUARDED ? mask_of_infinite_factor(graph, node, k) : NO_NODE;
    if (flat) {
        adjoint = adjoint_where(graph, adjoint, mask_not(graph, flat));
    }
    if (rules == RULES_GUARDED && node->op == OP_MUL) {
        adjoint.mask = mask_both(graph, adjoint.mask, mask_of_data(graph, node, k));
    } else if (rules == RULES_GUARDED && (node->op == OP_MAX || node->op == OP_MIN)) {
        Op chosen = (node->op == OP_MAX) == (k == 0) ? OP_GE : OP_LE;
        adjoint = adjoint_where(graph, adjoint, mask_of(graph, tidy_binary(graph, chosen, a, b)));
    }
    return adjoint;
}

static Adjoint of_reduction(Graph *graph, Rules rules, NodeId id, Adjoint adjoint) {
    const Node *node = graph_node(graph, id);
    NodeId a = node->operand[0];
    Shape kept = shape_reduce(graph_shape(graph, a), node->axes, true);
    NodeId y = graph_unbroadcast(graph, graph_reshape(graph, id, kept));
    if (adjoint.mask) {
        adjoint.mask = graph_unbroadcast(graph, graph_reshape(graph, adjoint_mask_numbers(graph, adjoint), kept));
    }
    NodeId g = graph_reshape(graph, adjoint.value, kept);
    if (node->op == OP_LARGEST || node->op == OP_SMALLEST) {
        // Ties share equally.
        NodeId chosen = tidy_binary(graph, OP_EQ, a, y);
        g = tidy_binary(graph, OP_DIV, g, graph_sum_to(graph, chosen, kept));
        adjoint = adjoint_where(graph, adjoint, chosen);
    } else {
        g = times_partial(graph, rules, node->op, 0, &(Holes){.HOLE('a') = a, .HOLE('y') = y, .HOLE('g') = g});
        adjoint.loose |= adjoint.mask && !slope_is_finite(graph, id, 0);
    }
    adjoint.value = graph_broadcast(graph, g, *graph_shape(graph, a));
    return adjoint;
}

Adjoint rule_partial(Graph *graph, Rules rules, NodeId id, int k, Adjoint adjoint) {
    const Node *node = graph_node(graph, id);
    if (op_is_reduction(node->op)) {
        return of_reduction(graph, rules, id, adjoint);
    }
    return adjoint_unbroadcast(graph, of_elements(graph, rules, id, k, adjoint), node->operand[k]);
}
