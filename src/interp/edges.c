// What is said of a derivative that is shown at a kink, or that is nan.
#include "interp/derivative.h"

#include "base/number.h"
#include "exec/oracle.h"
#include "exec/program.h"
#include "graph/walk.h"
#include "print/show.h"

#include <math.h>

constexpr double NUDGE = 1e-9;
constexpr double NOTICEABLE = 1e-4;
constexpr int MOST_DIRECTIONS = 32;
constexpr int MOST_DERIVATIVES = 16;
// The plain evaluator, which finds what to blame, keeps every node's value.
constexpr int64_t LARGEST_BLAMED = 100'000;

// How many of the node's elements sit at a kink; NO_NODE where the operation has none.
static NodeId count_kinks(Graph *graph, NodeId id) {
    const Node *node = graph_node(graph, id);
    NodeId zero = graph_number(graph, 0), at;
    if (node->op == OP_MAX || node->op == OP_MIN || (node->op >= OP_LT && node->op <= OP_GE)) {
        at = graph_binary(graph, OP_EQ, node->operand[0], node->operand[1]);
    } else if (node->op == OP_ABS || node->op == OP_NORM || node->op == OP_HYPOT) {
        at = graph_binary(graph, OP_EQ, id, zero);
    } else if (node->op == OP_LARGEST || node->op == OP_SMALLEST) {
        NodeId a = node->operand[0],
               extreme = graph_reshape(graph, id, shape_reduce(graph_shape(graph, a), node->axes, true));
        NodeId ties = graph_reduce(graph, OP_SUM, graph_binary(graph, OP_EQ, a, extreme), node->axes);
        at = graph_binary(graph, OP_GT, ties, graph_number(graph, 1));
    } else {
        return NO_NODE;
    }
    return graph_reduce_all(graph, OP_SUM, at);
}

static const Node *find_kink(Graph *graph, const Node *derivative) {
    g_auto(Walk) walk = graph_walk_from(graph, derivative->operand[1], 1, derivative->operand);
    g_autofree bool *depends = walk_mark_dependent(graph, &walk, 1, &derivative->operand[1]);
    g_autofree NodeId *counts = g_new(NodeId, 2 * (size_t)walk.count + 1);
    NodeId *kinks = counts + walk.count;
    int found = 0;
    for (int i = 0; i < walk.count; i++) {
        counts[found] = depends[i] ? count_kinks(graph, walk.id[i]) : NO_NODE;
        if (counts[found]) {
            kinks[found++] = walk.id[i];
        }
    }
    Diag ignored;
    g_autoptr(Array) result = nullptr;
    NodeId all = found ? graph_join(graph, 0, 1, found, counts) : NO_NODE;
    for (int k = 0; found && (result || graph_evaluate(&ignored, graph, 1, &all, &result)) && k < found; k++) {
        if (result->data[k] > 0) {
            return graph_node(graph, kinks[k]);
        }
    }
    return nullptr;
}

// The derivative with one element of its variable moved a little to each side.
static bool sides_of(Graph *graph, NodeId id, int64_t element, Array *sides[2]) {
    NodeId variable = graph_node(graph, id)->operand[1], roots[2] = {id, id};
    const Node *node = graph_node(graph, variable);
    NodeId at = node->operand[0], size = graph_unary(graph, OP_ABS, at);
    NodeId places = graph_reshape(graph, graph_range(graph, 0, shape_size(node->shape)), *node->shape);
    NodeId moved = graph_binary(graph, OP_EQ, places, graph_number(graph, (double)element));
    NodeId step = graph_binary(graph, OP_MUL, moved, graph_if(graph, size, size, graph_number(graph, NUDGE)));
    for (int side = 0; side < 2; side++) {
        NodeId nudge = graph_binary(graph, OP_MUL, step, graph_number(graph, side ? NUDGE : -NUDGE));
        NodeId there = graph_binary(graph, OP_ADD, at, nudge);
        graph_substitute(graph, 1, &roots[side], 1, &variable, &there);
    }
    Diag ignored;
    return graph_evaluate(&ignored, graph, 2, roots, sides);
}

static bool announce_kink(Interp *in, NodeId id) {
    const Node *derivative = graph_node(in->graph, id), *variable = graph_node(in->graph, derivative->operand[1]);
    const Node *kink = variable->op == OP_VARIABLE && !derivative->open ? find_kink(in->graph, derivative) : nullptr;
    int64_t size = shape_size(variable->shape);
    for (int64_t element = 0; kink && element < MIN(size, MOST_DIRECTIONS); element++) {
        Array *sides[2];
        if (!sides_of(in->graph, id, element, sides)) {
            return false;
        }
        g_autoptr(Array) left = sides[0], right = sides[1];
        for (int64_t i = element; i < left->size; i += size) {
            double a = left->data[i], b = right->data[i];
            if (fabs(a - b) <= NOTICEABLE * fmax(fmax(fabs(a), fabs(b)), NOTICEABLE) || isnan(a - b)) {
                continue;
            }
            g_autofree char *along = size > 1 ? g_strdup_printf("element %d of `%s`", (int)element + 1, variable->name)
                                              : g_strdup_printf("`%s`", variable->name);
            bool is_branch = op_is_comparison(kink->op);
            Diag warning;
            diag_set(&warning, kink->span,
                     "`%s` has a corner here: along %s, the slope is %s on the left and %s on the right",
                     is_branch ? "if" : op_info[kink->op].name, along, number_rounded(round(a / NUDGE) * NUDGE, 6).text,
                     number_rounded(round(b / NUDGE) * NUDGE, 6).text);
            diag_mend(&warning, "there is no derivative at this point; the value shown is %s",
                      is_branch ? "the slope of the branch taken" : "one that lies between the two");
            in->output->warn(in->output, &warning);
            return true;
        }
    }
    return false;
}

// `d/dx t^2` is 0, and likely a slip.
static void announce_absent_variable(Interp *in, const Node *derivative) {
    NodeId y = derivative->operand[0], variable = derivative->operand[1];
    if (graph_node(in->graph, y)->open && !graph_depends_on(in->graph, y, variable)) {
        Diag warning;
        diag_set(&warning, derivative->span, "`%s` does not appear in this formula",
                 graph_node(in->graph, variable)->name);
        diag_mend(&warning, "its other unknowns are held constant; names differ by their letter case too");
        in->output->warn(in->output, &warning);
    }
}

static bool announce_leaf(void *context, Value leaf, const char *, Value *) {
    Interp *in = context;
    const Node *root = leaf.kind == VALUE_NODE ? graph_node(in->graph, leaf.node) : nullptr;
    if (root && root->op == OP_DERIVATIVE && root->open) {
        announce_absent_variable(in, root);
    }
    if (!root || !root->has_derivative || root->open) {
        return true;
    }
    g_auto(Walk) walk = graph_walk(in->graph, 1, &leaf.node);
    for (int i = walk.count - 1, tried = 0; i >= 0 && tried < MOST_DERIVATIVES; i--) {
        if (graph_node(in->graph, walk.id[i])->op == OP_DERIVATIVE && ++tried && announce_kink(in, walk.id[i])) {
            return false;
        }
    }
    return true;
}

bool settle_shown(Interp *in, Value *value) {
    [[maybe_unused]] bool smooth = value_map_leaves(*value, nullptr, announce_leaf, in, nullptr);
    NodeId node =
        value->kind == VALUE_NODE && graph_node(in->graph, value->node)->has_derivative ? value->node : NO_NODE;
    if (!settle(in, value)) {
        return false;
    }
    bool has_nan = false;
    for (int64_t i = 0; node && value_is_numbers(*value) && i < MIN(graph_size(in->graph, node), LARGEST_BLAMED); i++) {
        has_nan |= isnan(value_data(value)[i]);
    }
    const Node *root = graph_node(in->graph, node);
    // Where the function itself is nan, that is what to explain.
    NodeId function = root->op == OP_IF && graph_node(in->graph, root->operand[0])->op == OP_ISNAN
                          ? graph_node(in->graph, root->operand[0])->operand[0]
                          : NO_NODE;
    Diag blame;
    Value undefined =
        has_nan && function ? value_node(graph_reduce_all(in->graph, OP_SUM, root->operand[0])) : value_number(0);
    if (has_nan && settle(in, &undefined) &&
        oracle_blame(&blame, in->graph, (Bindings){}, undefined.number > 0 ? function : node)) {
        diag_set(&blame, blame.span, "this derivative is nan: %s", blame.cause);
        in->output->warn(in->output, &blame);
    }
    return true;
}
