#include "diff/stabilise.h"

#include "diff/shift.h"
#include "diff/tidy.h"
#include "graph/tame.h"
#include "graph/walk.h"

#include <math.h>

constexpr int DEEPEST_FACTOR = 3;

static const struct {
    Op op;
    const char *pattern, *replacement;
} exponential_forms[] = {
    {OP_POW, "e^a", "exp(a)"},
    {OP_POW, "(1 + exp(a))^b", "exp(b*softplus(a))"},
    {OP_SQRT, "sqrt(1 + exp(a))", "exp(softplus(a)/2)"},
    {OP_SUB, "1 - sigmoid(a)", "sigmoid(-a)"},
    {OP_ADD, "-sigmoid(a) + 1", "sigmoid(-a)"},
    {OP_DIV, "b/cosh(a)^2", "b*tanh_slope(a)"},
    {OP_DIV, "b/cosh(a)", "2*b/(exp(a) + exp(-a))"},
    {OP_LOG, "log(cosh(a))", "a + softplus(-2*a) - log(2)"},
    {OP_DIV, "exp(a)/(1 + exp(a))", "sigmoid(a)"},
    {OP_DIV, "b*exp(a)/(1 + exp(a))", "b*sigmoid(a)"},
    {OP_DIV, "b/(1 + exp(a))", "b*sigmoid(-a)"},
    {OP_DIV, "exp(b)/exp(a)", "exp(b - a)"},
    {OP_DIV, "b/exp(a)", "b*exp(-a)"},
    {OP_LOG1P, "log1p(exp(a))", "softplus(a)"},
    {OP_LOG1P, "log1p(-sigmoid(a))", "-softplus(a)"},
    {OP_LOG, "log(1 + exp(a))", "softplus(a)"},
    {OP_LOG, "log(sigmoid(a))", "-softplus(-a)"},

    {OP_LOG, "log(exp(a))", "a"},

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

// Whether the node is positive by its form alone.
static bool is_positive(const Graph *graph, NodeId id, int depth) {
    const Node *node = graph_node(graph, id);
    if (node_is_fixed(node) && !node->has_exp) {
        return node->value > 0 && isfinite(node->value);
    }
    bool of_two = node->op == OP_MUL || node->op == OP_DIV;
    if (depth == 0 || !(of_two || node->op == OP_POW)) {
        return node->op == OP_EXP || node->op == OP_SIGMOID;
    }
    return is_positive(graph, node->operand[0], depth - 1) &&
           (!of_two || is_positive(graph, node->operand[1], depth - 1));
}

static bool is_exponential_factor(const Graph *graph, NodeId id) {
    return graph_node(graph, id)->has_exp && is_positive(graph, id, DEEPEST_FACTOR);
}

// The log of a product, a quotient or a power, taken apart where an exponential factor would overflow or vanish.
static NodeId log_of_factors(Graph *graph, const Node *node) {
    if (node->op != OP_MUL && node->op != OP_DIV && node->op != OP_POW) {
        return NO_NODE;
    }
    Holes holes = {.HOLE('a') = node->operand[0], .HOLE('b') = node->operand[1]};
    if (!is_exponential_factor(graph, node->operand[0]) &&
        (node->op == OP_POW || !is_exponential_factor(graph, node->operand[1]))) {
        return NO_NODE;
    }
    const char *of_two = node->op == OP_MUL ? "log(a) + log(b)" : "log(a) - log(b)";
    return template_build(graph, node->op == OP_POW ? "b*log(a)" : of_two, &holes, stable_element);
}

// A positive number c plus an exponential term u is c*(1 + exp(log(u) - log(c))), whose forms keep their tails.
static NodeId of_two_terms(Graph *graph, const Node *node) {
    const Node *sum = graph_node(graph, node->operand[node->arity - 1]);
    for (int k = 0; k < 2 && sum->op == OP_ADD; k++) {
        Holes holes = {.HOLE('b') = node->operand[0], .HOLE('c') = sum->operand[k], .HOLE('u') = sum->operand[!k]};
        const Node *term = graph_node(graph, holes.HOLE('u'));
        if (!graph_node(graph, holes.HOLE('c'))->has_exp && is_positive(graph, holes.HOLE('c'), 0) &&
            is_exponential_factor(graph, holes.HOLE('u')) && shift_of(graph, holes.HOLE('u'))) {
            if (node->op == OP_LOG) {
                return template_build(graph, "log(c) + softplus(log(u) - log(c))", &holes, stable_element);
            }
            if (!graph_node(graph, holes.HOLE('b'))->has_exp) {
                return template_build(graph, "b/c*sigmoid(log(c) - log(u))", &holes, stable_element);
            }
            if (term->op == OP_EXP && template_match(graph, "k*u", holes.HOLE('b'), &holes)) {
                return template_build(graph, "k*sigmoid(log(u) - log(c))", &holes, stable_element);
            }
        }
    }
    return NO_NODE;
}

// In a sum under a log or a fraction bar, 10^x as exp(x*log(10)), and a weighted sum written with @ as a plain one.
static NodeId spell_exponentials(Graph *graph, NodeId id) {
    const Node *node = graph_node(graph, id);
    if (node->op == OP_MATMUL && node->shape->rank == 0 && node->has_exp) {
        return graph_reduce_all(graph, OP_SUM, graph_binary(graph, OP_MUL, node->operand[0], node->operand[1]));
    }
    NodeId terms[2] = {};
    for (int k = 0; k < 2 && node->op == OP_ADD; k++) {
        Holes holes = {};
        terms[k] = node->operand[k];
        if (graph_node(graph, terms[k])->varies && template_match(graph, "c^a", terms[k], &holes) &&
            is_positive(graph, holes.HOLE('c'), 0) && !graph_node(graph, holes.HOLE('c'))->has_exp) {
            terms[k] = template_build(graph, "exp(a*log(c))", &holes, tidy);
        }
    }
    return terms[0] ? graph_keep(graph, id, terms, nullptr) : id;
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
    if (node->op == OP_LOG2 || node->op == OP_LOG10) {
        NodeId naive = graph_unary(graph, OP_LOG, node->operand[0]);
        Holes holes = {.HOLE('a') = stabilise(graph, naive),
                       .HOLE('b') = graph_number(graph, node->op == OP_LOG2 ? 2 : 10)};
        return holes.HOLE('a') == naive ? id : template_build(graph, "a/log(b)", &holes, tidy);
    }
    if (node->op != OP_LOG && node->op != OP_DIV) {
        return id;
    }
    NodeId sum = node->operand[node->arity - 1];
    NodeId stable = node->op == OP_LOG ? log_of_factors(graph, graph_node(graph, sum)) : NO_NODE;
    stable = stable ? stable : of_two_terms(graph, node);
    if (stable) {
        return stable;
    }
    NodeId m = shift_of(graph, sum);
    if (!m) {
        return node->op == OP_LOG ? log_before_index(graph, id) : id;
    }
    sum = shifted(graph, sum, m);
    return node->op == OP_LOG ? graph_binary(graph, OP_ADD, m, graph_unary(graph, OP_LOG, sum))
                              : graph_binary(graph, OP_DIV, shifted(graph, node->operand[0], m), sum);
}

// The square of a length is smooth where the length has a kink.
static NodeId square_of_length(Graph *graph, const Node *length, int depth) {
    if (depth > 0 && (length->op == OP_MUL || length->op == OP_DIV || length->op == OP_NEG || length->op == OP_VIEW)) {
        NodeId squares[2] = {};
        bool any = false;
        for (int k = 0; k < MIN(length->arity, 2); k++) {
            squares[k] = square_of_length(graph, graph_node(graph, length->operand[k]), depth - 1);
            any |= squares[k] != NO_NODE;
            squares[k] =
                squares[k] ? squares[k] : graph_binary(graph, OP_POW, length->operand[k], graph_number(graph, 2));
        }
        if (!any) {
            return NO_NODE;
        }
        return length->op == OP_NEG ? squares[0] : graph_rebuild(graph, length, squares);
    }
    if (length->op != OP_ABS && length->op != OP_NORM && length->op != OP_HYPOT) {
        return NO_NODE;
    }
    Holes holes = {.HOLE('a') = length->operand[0], .HOLE('b') = length->operand[length->arity - 1]};
    NodeId square = template_build(graph, length->op == OP_HYPOT ? "a^2 + b^2" : "a^2", &holes, graph_elementwise);
    return length->op == OP_NORM ? graph_reduce(graph, OP_SUM, square, length->axes) : square;
}

static NodeId stabilise_power(Graph *graph, NodeId id, NodeId base, double exponent) {
    NodeId square = fmod(exponent, 2) == 0 ? square_of_length(graph, graph_node(graph, base), DEEPEST_FACTOR) : NO_NODE;
    return square ? tidy(graph, OP_POW, square, graph_number(graph, exponent / 2), NO_NODE) : id;
}

// Data that is zero switches a term off, as y does in y*log(p) and y/p, even where the other factor is infinite.
static NodeId switched_by_data(Graph *graph, NodeId id) {
    const Node *node = graph_node(graph, id);
    for (int k = 0; k < (node->op == OP_MUL ? 2 : 1); k++) {
        const Node *data = graph_node(graph, node->operand[k]), *other = graph_node(graph, node->operand[!k]);
        bool has_pole = node->op == OP_DIV || (op_info[other->op].steep && !node_is_tame(graph, other));
        // A single number that is infinite spoils the other elements anyway.
        bool is_per_element = shape_size(other->shape) == shape_size(node->shape);
        if (data->varies || !other->varies || !has_pole || !is_per_element || !may_hold_zero(graph, node->operand[k])) {
            continue;
        }
        Holes holes = {.HOLE('c') = node->operand[k],
                       .HOLE('u') = node->operand[!k],
                       .HOLE('y') = id,
                       .HOLE('p') = graph_number(graph, node->op == OP_DIV ? 0 : INFINITY)};
        return template_build(graph, "if c == 0 and abs(u) == p then 0 else y", &holes, tidy);
    }
    return id;
}

static NodeId stabilise_product(Graph *graph, NodeId id) {
    Holes holes = {};
    if (!template_match(graph, "a*a", id, &holes) && !template_match(graph, "c*a*a", id, &holes)) {
        return switched_by_data(graph, id);
    }
    NodeId square = stabilise_power(graph, NO_NODE, holes.HOLE('a'), 2);
    if (!square) {
        return id;
    }
    return holes.HOLE('c') ? graph_binary(graph, OP_MUL, holes.HOLE('c'), square) : square;
}

// A root of squares at a point, as a length, which cannot overflow.
static NodeId as_length(Graph *graph, NodeId id) {
    Holes holes = {};

    if (template_match(graph, "sqrt(a^2 + b^2)", id, &holes)) {
        return template_build(graph, "hypot(a, b)", &holes, tidy);
    }
    bool is_length = template_match(graph, "sqrt(a^2 + c)", id, &holes) && is_positive(graph, holes.HOLE('c'), 0);
    return is_length ? template_build(graph, "hypot(a, sqrt(c))", &holes, tidy) : id;
}

// Only where the plain form has overflowed or vanished, so that ordinary values keep their bits.
static bool is_lost(const Node *root) {
    return root->varies && root->has_value && (isinf(root->value) || root->value < 1e-150);
}

// An `abs` that changes nothing would leave a kink where there is none.
static NodeId without_abs(Graph *graph, NodeId id) {
    const Node *node = graph_node(graph, id), *inner = graph_node(graph, node->operand[0]);
    if (node->op != OP_ABS) {
        return inner->op == OP_ABS ? graph_unary(graph, node->op, inner->operand[0]) : id;
    }
    const Node *exponent = inner->op == OP_POW ? graph_node(graph, inner->operand[1]) : nullptr;
    return exponent && node_is_fixed(exponent) && fmod(exponent->value, 2) == 0 ? node->operand[0] : id;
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
    if (node->op == OP_DIV || (node->op >= OP_LOG && node->op <= OP_LOG10)) {
        NodeId operands[] = {node->operand[0], node->operand[node->arity - 1]};
        operands[node->arity - 1] = spell_exponentials(graph, operands[1]);
        id = graph_keep(graph, id, operands, nullptr);
        node = graph_node(graph, id);
    }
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
    case OP_MUL: return node->varies ? stabilise_product(graph, id) : id;
    case OP_ABS:
    case OP_COS:
    case OP_COSH: return without_abs(graph, id);
    case OP_POW:
        return node_is_fixed(graph_node(graph, b)) ? stabilise_power(graph, id, a, graph_node(graph, b)->value) : id;
    case OP_SQRT: return is_lost(node) ? as_length(graph, id) : id;
    case OP_DIV: stable = stabilise_quotient(graph, id); return stable == id ? switched_by_data(graph, id) : stable;
    default: return id;
    }
}
