#include "optim/traits.h"

#include "diff/lower.h"
#include "exec/shares/shares.h"

#include <float.h>
#include <math.h>

// By position in the walk: whether the node has a slope in x that reaches the root. The caller frees the result.
static bool *mark_moving(const Problem *problem, const Walk *walk) {
    bool *moves = g_new0(bool, walk->count);
    for (int i = 0; i < walk->count; i++) {
        const Node *node = graph_node(problem->graph, walk->id[i]);
        moves[i] = walk->id[i] == problem->x;
        for (int k = 0; k < node->arity && node->op != OP_STOP; k++) {
            moves[i] |= moves[walk_position(walk, node->operand[k])];
        }
    }
    g_autofree bool *matters = g_new0(bool, walk->count);
    for (int i = walk->count - 1; i >= 0; i--) {
        const Node *node = graph_node(problem->graph, walk->id[i]);
        moves[i] &= matters[i] || i == walk->count - 1;
        for (int k = 0; k < node->arity && moves[i]; k++) {
            matters[walk_position(walk, node->operand[k])] = true;
        }
    }
    return moves;
}

// A test for equality only guards a point, and makes no pieces.
static bool is_piecewise(Op op) {
    return (op >= OP_LT && op <= OP_GE) || (op >= OP_MAX && op <= OP_MOD) || op == OP_LARGEST || op == OP_SMALLEST ||
           op == OP_ARGSORT;
}

// How far out the operand must be for the slope to underflow; 0 where it never does.
static double saturation_point(Op op) {
    switch (op) {
    case OP_EXP:
    case OP_EXPM1:
    case OP_SIGMOID:
    case OP_SOFTPLUS:
    case OP_LOGSUMEXP: return 300;
    case OP_TANH: return 150;
    case OP_ERF:
    case OP_ERFC: return 17;
    default: return 0;
    }
}

static double node_work(const Graph *graph, const Node *node) {
    double size = (double)shape_size(node->shape);
    if (node->arity == 0 || node->op == OP_VIEW || node->op == OP_CALL || node->op == OP_VARIABLE) {
        return 1;
    }
    const Shape *first = graph_shape(graph, node->operand[0]);
    if (node->op >= OP_MATMUL && node->op <= OP_EIGVECS) {
        return (node->op == OP_MATMUL ? size : (double)shape_size(first)) * (double)first->dim[first->rank - 1];
    }
    return node->op == OP_CALLBACK ? 1e5 : fmax(size, (double)shape_size(first)) + 10;
}

Traits traits_of(const Problem *problem) {
    g_auto(Walk) walk = graph_walk(problem->graph, 1, &problem->objective);
    g_autofree bool *moves = mark_moving(problem, &walk);
    Traits traits = {.work = (double)problem->size};
    for (int i = 0; i < walk.count; i++) {
        const Node *node = graph_node(problem->graph, walk.id[i]);
        traits.has_command |= node->op == OP_CALLBACK && !shares_is_column(node);
        traits.work += node_work(problem->graph, node);
        if (moves[i]) {
            bool has_moving_power = node->op == OP_POW && moves[walk_position(&walk, node->operand[1])];
            traits.is_piecewise |= is_piecewise(node->op);
            traits.saturates |= saturation_point(node->op) > 0 || has_moving_power;
        }
    }
    return traits;
}

static NodeId sum_of_terms(Graph *graph, const GArray *terms) {
    if (terms->len == 0) {
        return graph_number(graph, 0);
    }
    return graph_reduce_all(graph, OP_SUM, graph_join(graph, 0, 1, (int)terms->len, &g_array_index(terms, NodeId, 0)));
}

NodeId traits_saturation(const Problem *problem) {
    Graph *graph = problem->graph;
    g_auto(Walk) walk = graph_walk(graph, 1, &problem->objective);
    g_autofree bool *moves = mark_moving(problem, &walk);
    g_autoptr(GArray) counts = g_array_new(false, false, sizeof(NodeId));
    for (int i = 0; i < walk.count; i++) {
        const Node *node = graph_node(graph, walk.id[i]);
        if (moves[i] && saturation_point(node->op) > 0) {
            NodeId size = graph_unary(graph, OP_ABS, node->operand[0]);
            NodeId is_far = graph_binary(graph, OP_GT, size, graph_number(graph, saturation_point(node->op)));
            NodeId count = graph_reduce_all(graph, OP_SUM, is_far);
            g_array_append_val(counts, count);
        }
    }
    return graph_binary(graph, OP_GT, sum_of_terms(graph, counts), graph_number(graph, 0));
}

typedef struct {
    const Problem *problem;
    const Walk *walk;
    const bool *moves;
    GArray *marks; // a VARIABLE around each rounded result
} Marking;

static bool rounds(Op op) {
    bool is_exact = op == OP_NEG || op == OP_IF || op == OP_STOP || op_info[op].truth || is_piecewise(op);
    return op_is_elementwise(op) ? !is_exact : op == OP_SUM || op == OP_CUMSUM || (op >= OP_MATMUL && op <= OP_EIGVALS);
}

static NodeId mark_rounded(Graph *graph, NodeId id, const NodeId *operands, void *context) {
    Marking *marking = context;
    const Node *node = graph_node(graph, id);
    NodeId result = node->arity > 0 ? graph_rebuild(graph, node, operands) : id;
    if (id == marking->problem->x || (marking->moves[walk_position(marking->walk, id)] && rounds(node->op))) {
        result = graph_variable(graph, nullptr, result);
        g_array_append_val(marking->marks, result);
    }
    return result;
}

// The size that a result's rounding error follows. A product's terms may cancel, and then it is theirs.
static NodeId rounded_size(Graph *graph, NodeId id) {
    const Node *node = graph_node(graph, id);
    if (node->op != OP_MATMUL) {
        return id;
    }
    return graph_matmul(graph, graph_unary(graph, OP_ABS, node->operand[0]),
                        graph_unary(graph, OP_ABS, node->operand[1]));
}

NodeId traits_noise(Diag *diag, const Problem *problem, NodeId y) {
    Graph *graph = problem->graph;
    if (!lower_derivatives(diag, graph, 1, &y)) {
        return NO_NODE;
    }
    g_auto(Walk) walk = graph_walk(graph, 1, &y);
    g_autofree bool *moves = mark_moving(problem, &walk);
    g_autoptr(GArray) terms = g_array_new(false, false, sizeof(NodeId));
    graph_rewrite(graph, 1, &y, mark_rounded, &(Marking){problem, &walk, moves, terms});
    for (guint k = 0; k < terms->len; k++) {
        NodeId *term = &g_array_index(terms, NodeId, k);
        NodeId size = rounded_size(graph, graph_node(graph, *term)->operand[0]);
        NodeId effect =
            graph_unary(graph, OP_ABS, graph_binary(graph, OP_MUL, graph_derivative(graph, y, *term), size));
        // A branch that is not taken may hold nan.
        NodeId is_finite = graph_binary(graph, OP_LT, effect, graph_number(graph, INFINITY));
        *term = graph_reduce_all(graph, OP_SUM, graph_if(graph, is_finite, effect, graph_number(graph, 0)));
    }
    return graph_binary(graph, OP_MUL, sum_of_terms(graph, terms), graph_number(graph, DBL_EPSILON));
}
