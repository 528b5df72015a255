// Follows, from the objective and the constraints down, whether each node is wanted low or high.
#include "graph/curvature.h"
#include "graph/walk.h"
#include "optim/constrained/formulas.h"
#include "optim/kinks/kinks.h"

enum : uint8_t {
    WANTED_LOW = 1,
    WANTED_HIGH = 2,
    WANTED_EXACT = WANTED_LOW | WANTED_HIGH,
    READ = 4,       // by something other than a max or min around it
    IN_NETWORK = 8, // it feeds a product of unknown matrices
};

typedef uint8_t Use;

typedef struct {
    const Graph *graph;
    Walk walk;
    bool *moves;    // with x
    bool *has_kink; // at or under it
    Use *uses;
} Search;

static const Node *bare(const Graph *graph, NodeId id) {
    return graph_node(graph, graph_unmarked(graph, id));
}

static bool moves(const Search *search, NodeId id) {
    return search->moves[walk_position(&search->walk, id)];
}

static bool is_sum_of_squares(const Graph *graph, NodeId id, int depth) {
    const Node *node = bare(graph, id);
    switch (depth > 0 ? node->op : OP_COUNT) {
    case OP_POW: return graph_is_literal(graph, node->operand[1], 2);
    case OP_SUM: return is_sum_of_squares(graph, node->operand[0], depth - 1);
    case OP_ADD:
        return is_sum_of_squares(graph, node->operand[0], depth - 1) &&
               is_sum_of_squares(graph, node->operand[1], depth - 1);
    case OP_DIV:
        return bare(graph, node->operand[1])->op == OP_NUMBER && is_sum_of_squares(graph, node->operand[0], depth - 1);
    default: return false;
    }
}

static bool is_norm(const Graph *graph, const Node *node) {
    return node->op == OP_NORM || node->op == OP_HYPOT ||
           (node->op == OP_SQRT && is_sum_of_squares(graph, node->operand[0], 8));
}

// How the node must be wanted for its kink to matter; 0 where it has none.
static Use kink_side(const Graph *graph, const Node *node) {
    if (node->op == OP_ABS || node->op == OP_MAX || node->op == OP_LARGEST || is_norm(graph, node)) {
        return WANTED_LOW;
    }
    return node->op == OP_MIN || node->op == OP_SMALLEST ? WANTED_HIGH : 0;
}

static Use flipped(Use want) {
    return want == WANTED_EXACT ? want : want ^ WANTED_EXACT;
}

static Use through_factor(const Search *search, Use want, NodeId factor) {
    if (search->has_kink[walk_position(&search->walk, factor)]) {
        return WANTED_EXACT;
    }
    Bend bend = graph_bend(search->graph, factor);
    if (bend.low >= 0) {
        return want;
    }
    return bend.high <= 0 ? flipped(want) : WANTED_EXACT;
}

// A power above 1 smooths a kink at 0 away, as in max(0, r)^2.
static Use through_power(const Graph *graph, Use want, const Node *power) {
    const Node *base = bare(graph, power->operand[0]), *exponent = bare(graph, power->operand[1]);
    if (want != WANTED_LOW || exponent->op != OP_NUMBER || exponent->value <= 0) {
        return WANTED_EXACT;
    }
    bool is_hinge = base->op == OP_MAX &&
                    (graph_is_literal(graph, base->operand[0], 0) || graph_is_literal(graph, base->operand[1], 0));
    bool is_smooth = exponent->value > 1 && (is_hinge || base->op == OP_ABS || is_norm(graph, base));
    return !is_smooth && graph_bend(graph, power->operand[0]).low >= 0 ? want : WANTED_EXACT;
}

static Use want_of_operand(const Search *search, const Node *node, int k, Use want) {
    switch (node->op) {
    case OP_ADD: return want;
    case OP_SUB: return k == 0 ? want : flipped(want);
    case OP_MUL:
    case OP_MATMUL: return through_factor(search, want, node->operand[1 - k]);
    case OP_DIV: return k == 0 ? through_factor(search, want, node->operand[1]) : WANTED_EXACT;
    case OP_POW: return k == 0 ? through_power(search->graph, want, node) : WANTED_EXACT;
    case OP_GATHER:
    case OP_SCATTER: return k == 0 ? want : WANTED_EXACT;
    default: break;
    }
    Trend trend = op_info[node->op].trend;
    bool is_step = op_is_elementwise(node->op) && !op_info[node->op].partial[0];
    if (trend == WAVERING || is_step) {
        return WANTED_EXACT;
    }
    return trend == RISING ? want : flipped(want);
}

static void pass_down(Search *search, const Node *node, Use use) {
    bool is_marker = node->op == OP_CALL || node->op == OP_VARIABLE;
    bool is_extreme = op_info[node->op].trend == RISING && node->op != OP_SQRT &&
                      kink_side(search->graph, node) == (use & WANTED_EXACT);
    bool is_layer = node->op == OP_MATMUL && moves(search, node->operand[0]) && moves(search, node->operand[1]);
    Use flags = (is_extreme ? 0 : READ) | (is_layer ? IN_NETWORK : use & IN_NETWORK);
    for (int k = 0; k < (is_marker ? 1 : node->arity); k++) {
        int position = walk_position(&search->walk, node->operand[k]);
        if (!search->has_kink[position]) {
            continue;
        }
        search->uses[position] |= is_marker ? use : want_of_operand(search, node, k, use & WANTED_EXACT) | flags;
    }
}

static void want(Search *search, NodeId root, Use use) {
    search->uses[walk_position(&search->walk, root)] |= use | READ;
}

static void mark_kinks(Search *search) {
    for (int i = 0; i < search->walk.count; i++) {
        const Node *node = graph_node(search->graph, search->walk.id[i]);
        search->has_kink[i] = search->moves[i] && kink_side(search->graph, node);
        for (int k = 0; k < node->arity; k++) {
            search->has_kink[i] |= search->has_kink[walk_position(&search->walk, node->operand[k])];
        }
    }
}

GArray *kinks_find(const Problem *problem, bool *in_network) {
    const Graph *graph = problem->graph;
    g_autoptr(GArray) roots = g_array_new(false, false, sizeof(NodeId));
    g_array_append_val(roots, problem->objective);
    for (int k = 0; k < problem->constraint_count; k++) {
        g_array_append_vals(roots, (NodeId[]){problem->constraints[k].left, problem->constraints[k].right}, 2);
    }
    g_auto(Walk) walk = graph_walk(graph, (int)roots->len, (NodeId *)roots->data);
    g_autofree bool *moving = walk_mark_dependent(graph, &walk, 1, &problem->x), *has_kink = g_new0(bool, walk.count);
    g_autofree Use *uses = g_new0(Use, walk.count);
    Search search = {graph, walk, moving, has_kink, uses};
    mark_kinks(&search);
    want(&search, problem->objective, WANTED_LOW);
    for (int k = 0; k < problem->constraint_count; k++) {
        const Constraint *constraint = &problem->constraints[k];
        want(&search, constraint_small(constraint), constraint->relation == OP_EQ ? WANTED_EXACT : WANTED_LOW);
        want(&search, constraint_large(constraint), constraint->relation == OP_EQ ? WANTED_EXACT : WANTED_HIGH);
    }
    for (int i = walk.count - 1; i >= 0; i--) {
        if (uses[i] && has_kink[i]) {
            pass_down(&search, graph_node(graph, walk.id[i]), uses[i]);
        }
    }
    GArray *kinks = g_array_new(false, false, sizeof(Kink));
    for (int i = 0; i < walk.count; i++) {
        const Node *node = graph_node(graph, walk.id[i]);
        Use side = moving[i] && shape_size(node->shape) > 0 ? kink_side(graph, node) : 0;
        if (side && side == (uses[i] & WANTED_EXACT)) {
            bool is_round = is_norm(graph, node);
            Kink kink = {walk.id[i], side == WANTED_HIGH, is_round,
                         !(uses[i] & READ) && op_is_elementwise(node->op) && !is_round};
            g_array_append_val(kinks, kink);
        } else if (side && in_network && uses[i] & IN_NETWORK) {
            *in_network = true;
        }
    }
    return kinks;
}
