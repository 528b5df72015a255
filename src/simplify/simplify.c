#include "simplify/simplify.h"

#include "graph/walk.h"
#include "simplify/collect.h"
#include "simplify/elements.h"
#include "simplify/matrix.h"

// In terms made. A textbook exercise takes a few thousand.
constexpr int64_t BUDGET = 400'000;
constexpr int MATRIX_ROUNDS = 4;
// A plain list of elements is easier to read than slices put in place, up to this many times their size.
constexpr int LIST_ALLOWANCE = 4;
constexpr int MAX_CONDITIONS = 3;
constexpr int MAX_BRANCHED_NODES = 500;
// Past this size a formula is printed with named parts, so its nodes are what counts.
constexpr int64_t LARGE_FORMULA = 400;

int64_t formula_size(const Graph *graph, NodeId root) {
    g_auto(Walk) walk = graph_walk(graph, 1, &root);
    g_autofree int64_t *size = g_new0(int64_t, walk.count);
    for (int i = 0; i < walk.count; i++) {
        const Node *node = graph_node(graph, walk.id[i]);
        bool is_symbol = node->op <= OP_NE || node->op == OP_MATMUL || node->op == OP_VARIABLE || node->op == OP_JOIN ||
                         graph_is_transpose(graph, walk.id[i]);
        size[i] = !is_symbol;
        for (int k = node->op == OP_CALL; k < node->arity; k++) {
            size[i] = MIN(size[i] + size[walk_position(&walk, node->operand[k])], INT32_MAX);
        }
    }
    return size[walk.count - 1];
}

static int node_count(const Graph *graph, NodeId root) {
    g_auto(Walk) walk = graph_walk(graph, 1, &root);
    return walk.count;
}

// `best` where they are about level.
static NodeId shorter(const Graph *graph, NodeId best, NodeId other) {
    int64_t size = formula_size(graph, best), other_size = formula_size(graph, other);
    if (size > LARGE_FORMULA) {
        return other_size <= LARGE_FORMULA || node_count(graph, other) < node_count(graph, best) ? other : best;
    }
    return other_size + 1 < size ? other : best;
}

// The first condition of an `if` that holds for the whole formula, not per element.
static NodeId first_condition(const Graph *graph, NodeId root) {
    g_auto(Walk) walk = graph_walk(graph, 1, &root);
    for (int i = walk.count - 1; i >= 0 && walk.count <= MAX_BRANCHED_NODES; i--) {
        const Node *node = graph_node(graph, walk.id[i]);
        const Node *condition = node->op == OP_IF ? graph_node(graph, node->operand[0]) : nullptr;
        if (condition && condition->truth && condition->shape->rank == 0 && condition->op != OP_NUMBER) {
            return node->operand[0];
        }
    }
    return NO_NODE;
}

// The chain rule scatters a branch's condition all over the derivative; deciding it once gathers the pieces.
static NodeId simplify_branches(Graph *graph, NodeId root, int conditions) {
    root = collect_terms(graph, root, FORM_SHORTEST, BUDGET >> (MAX_CONDITIONS - conditions));
    NodeId condition = conditions && !graph_node(graph, root)->has_derivative ? first_condition(graph, root) : NO_NODE;
    if (!condition) {
        return root;
    }
    NodeId branch[] = {root, root};
    for (int holds = 0; holds < 2; holds++) {
        NodeId truth = graph_truth(graph, holds);
        graph_substitute(graph, 1, &branch[holds], 1, &condition, &truth);
        branch[holds] = simplify_branches(graph, branch[holds], conditions - 1);
    }
    return branch[0] == branch[1] ? branch[0] : shorter(graph, graph_if(graph, condition, branch[1], branch[0]), root);
}

static bool has_arrays(const Graph *graph, NodeId root) {
    g_auto(Walk) walk = graph_walk(graph, 1, &root);
    for (int i = 0; i < walk.count; i++) {
        const Node *node = graph_node(graph, walk.id[i]);
        if (node->shape->rank && node->op != OP_JOIN) {
            return true;
        }
    }
    return false;
}

NodeId simplify(Graph *graph, NodeId root) {
    if (!has_arrays(graph, root)) {
        return shorter(graph, simplify_branches(graph, root, MAX_CONDITIONS), simplify_lightly(graph, root));
    }
    // Each of the two passes uncovers work for the other.
    NodeId before = NO_NODE;
    for (int round = 0; round < MATRIX_ROUNDS && root != before; round++) {
        before = root;
        root = simplify_branches(graph, matrix_form(graph, root), MAX_CONDITIONS);
    }
    NodeId list = written_by_elements(graph, root);
    list = list ? simplify_branches(graph, list, MAX_CONDITIONS) : NO_NODE;
    return list && formula_size(graph, list) <= LIST_ALLOWANCE * formula_size(graph, root) ? list : root;
}

NodeId simplify_expanded(Graph *graph, NodeId root) {
    return collect_terms(graph, root, FORM_EXPANDED, BUDGET);
}
