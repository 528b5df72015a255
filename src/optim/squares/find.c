// Finds the residuals in a sum of squares, however it is spelt.
#include "optim/squares.h"

#include "optim/vector.h"

constexpr guint MOST_TERMS = 100'000;

// Stands for sum(weight*node). The weight does not depend on x, and broadcasts to the node's shape.
typedef struct {
    NodeId node, weight;
} Term;

typedef struct {
    const Problem *problem;
    Graph *graph;
    Walk walk;
    bool *moves;
    GArray *pending;   // of Term
    GArray *residuals; // of NodeId
    GArray *weights;   // of NodeId: the least of each
} Finder;

static bool moves(const Finder *finder, NodeId id) {
    return finder->moves[walk_position(&finder->walk, id)];
}

static bool is_number(const Graph *graph, NodeId id) {
    return graph_shape(graph, id)->rank == 0;
}

// The term for an operand that broadcasts to `shape`.
static void follow(Finder *finder, NodeId operand, NodeId weight, const Shape *shape) {
    Graph *graph = finder->graph;
    if (!shape_equal(graph_shape(graph, operand), shape)) {
        weight = graph_sum_to(graph, graph_broadcast(graph, weight, *shape), *graph_shape(graph, operand));
    }
    if (moves(finder, operand)) {
        g_array_append_vals(finder->pending, &(Term){operand, weight}, 1);
    }
}

static void follow_alike(Finder *finder, NodeId operand, NodeId weight) {
    follow(finder, operand, weight, graph_shape(finder->graph, operand));
}

static bool add_square(Finder *finder, NodeId base, NodeId weight) {
    Graph *graph = finder->graph;
    NodeId residual = base;
    if (!graph_is_literal(graph, weight, 1)) {
        NodeId zero = graph_number(graph, 0);
        residual = graph_binary(graph, OP_MUL, graph_unary(graph, OP_SQRT, weight), base);
        // What a weight of 0 leaves out may be nan.
        residual = is_number(graph, weight) ? residual
                                            : graph_if(graph, graph_binary(graph, OP_GT, weight, zero), residual, zero);
        NodeId least = is_number(graph, weight) ? weight : graph_reduce_all(graph, OP_SMALLEST, weight);
        g_array_append_val(finder->weights, least);
    }
    if (graph_shape(graph, residual)->rank > 1) {
        residual = graph_reshape(graph, residual, VECTOR(graph_size(graph, residual)));
    }
    g_array_append_val(finder->residuals, residual);
    return true;
}

static NodeId times(Graph *graph, NodeId weight, NodeId factor) {
    return graph_is_literal(graph, weight, 1) ? factor : graph_binary(graph, OP_MUL, weight, factor);
}

static bool split_power(Finder *finder, const Node *node, NodeId weight) {
    Graph *graph = finder->graph;
    const Node *power = graph_node(graph, node->operand[1]);
    if (power->op != OP_NUMBER || !(power->value > 0) || fmod(power->value, 2) != 0) {
        return false;
    }
    NodeId base = node->operand[0];
    if (power->value != 2) {
        return add_square(finder, graph_binary(graph, OP_POW, base, graph_number(graph, power->value / 2)), weight);
    }
    // The square of a norm or a size is that of its elements, which have no kink at 0.
    NodeId inner = base;
    while (graph_node(graph, inner)->op == OP_CALL) {
        inner = graph_node(graph, inner)->operand[0];
    }
    Op op = graph_node(graph, inner)->op;
    bool unwraps = op == OP_ABS || (op == OP_NORM && is_number(graph, inner));
    return add_square(finder, unwraps ? graph_node(graph, inner)->operand[0] : base, weight);
}

static bool split_product(Finder *finder, const Node *node, NodeId weight) {
    Graph *graph = finder->graph;
    NodeId a = node->operand[0], b = node->operand[1];
    if (a == b) {
        return add_square(finder, a, weight);
    }
    if (!moves(finder, a) || !moves(finder, b)) {
        follow(finder, moves(finder, a) ? a : b, times(graph, weight, moves(finder, a) ? b : a), node->shape);
        return true;
    }
    // c*x*x is read as (c*x)*x.
    const Node *left = graph_node(graph, a);
    return left->op == OP_MUL && left->operand[1] == b && !moves(finder, left->operand[0]) &&
           add_square(finder, b, times(graph, weight, left->operand[0]));
}

static void split_sum(Finder *finder, const Node *node, NodeId weight) {
    Graph *graph = finder->graph;
    const Shape *whole = graph_shape(graph, node->operand[0]);
    if (!is_number(graph, weight)) {
        weight =
            graph_reshape(graph, graph_broadcast(graph, weight, *node->shape), shape_reduce(whole, node->axes, true));
    }
    follow_alike(finder, node->operand[0], weight);
}

static bool split(Finder *finder, Term term) {
    Graph *graph = finder->graph;
    const Node *node = graph_node(graph, term.node);
    const NodeId *operand = node->operand;
    NodeId weight = term.weight, zero = graph_number(graph, 0);
    switch (node->op) {
    case OP_CALL: follow_alike(finder, operand[0], weight); return true;
    case OP_NEG: follow_alike(finder, operand[0], graph_unary(graph, OP_NEG, weight)); return true;
    case OP_ADD:
    case OP_SUB:
        follow(finder, operand[1], node->op == OP_SUB ? graph_unary(graph, OP_NEG, weight) : weight, node->shape);
        follow(finder, operand[0], weight, node->shape);
        return true;
    case OP_DIV:
        follow(finder, operand[0], graph_binary(graph, OP_DIV, weight, operand[1]), node->shape);
        return !moves(finder, operand[1]);
    case OP_IF:
        follow(finder, operand[1], graph_if(graph, operand[0], weight, zero), node->shape);
        follow(finder, operand[2], graph_if(graph, operand[0], zero, weight), node->shape);
        return !moves(finder, operand[0]);
    case OP_MUL: return split_product(finder, node, weight);
    case OP_POW: return split_power(finder, node, weight);
    case OP_SUM: split_sum(finder, node, weight); return true;
    case OP_MATMUL:
        return node->shape->rank == 0 &&
               split_product(finder, &(Node){.operand = operand, .shape = graph_shape(graph, operand[0])}, weight);
    case OP_VIEW: {
        ViewMap map = node_map(graph, node);
        NodeId spread = graph_broadcast(graph, weight, *node->shape);
        follow_alike(finder, operand[0], graph_unview(graph, spread, *graph_shape(graph, operand[0]), &map));
        return true;
    }
    case OP_RESHAPE:
    case OP_JOIN:
        for (int k = 0; k < node->arity && is_number(graph, weight); k++) {
            follow_alike(finder, operand[k], weight);
        }
        return is_number(graph, weight);
    default: return false;
    }
}

static NodeId join_all(Graph *graph, const GArray *parts) {
    NodeId first = g_array_index(parts, NodeId, 0);
    return parts->len == 1 && !is_number(graph, first)
               ? first
               : graph_join(graph, 0, 1, (int)parts->len, &g_array_index(parts, NodeId, 0));
}

// A weight that depends on an input may change between solves, so it cannot be relied on.
static bool has_positive_weights(Graph *graph, const GArray *weights) {
    if (weights->len == 0) {
        return true;
    }
    NodeId least = graph_reduce_all(graph, OP_SMALLEST, join_all(graph, weights));
    g_autoptr(Array) value = nullptr;
    return !graph_node(graph, least)->open && oracle_evaluate(&(Diag){}, graph, (Bindings){}, 1, &least, &value) &&
           value->data[0] >= 0;
}

NodeId squares_find(const Problem *problem) {
    if (problem->residuals) {
        return problem->residuals;
    }
    Graph *graph = problem->graph;
    g_auto(Walk) walk = graph_walk(graph, 1, &problem->objective);
    g_autofree bool *moving = walk_mark_dependent(graph, &walk, 1, &problem->x);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(Term));
    g_autoptr(GArray) residuals = g_array_new(false, false, sizeof(NodeId));
    g_autoptr(GArray) weights = g_array_new(false, false, sizeof(NodeId));
    Finder finder = {problem, graph, walk, moving, pending, residuals, weights};
    follow_alike(&finder, problem->objective, graph_number(graph, 1));
    for (guint count = 0; pending->len > 0; count++) {
        Term term = g_array_index(pending, Term, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
        if (count > MOST_TERMS || (graph_size(graph, term.node) > 0 && !split(&finder, term))) {
            return NO_NODE;
        }
    }
    return residuals->len > 0 && has_positive_weights(graph, weights) ? join_all(graph, residuals) : NO_NODE;
}
