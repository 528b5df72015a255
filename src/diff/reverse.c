#include "diff/reverse.h"

#include "diff/held.h"
#include "diff/tidy.h"
#include "graph/tame.h"

typedef struct {
    Graph *graph;
    Rules rules;
    Walk walk;
    bool *active, *is_source;
    bool any_steep;
    NodeId *held;
    Adjoint *adjoint;
    GArray **reads; // of Read, for nodes that are viewed
} Sweep;

static void sweep_clear(Sweep *sweep) {
    for (int i = 0; sweep->reads && i < sweep->walk.count; i++) {
        g_clear_pointer(&sweep->reads[i], g_array_unref);
    }
    walk_clear(&sweep->walk);
    g_free(sweep->active);
    g_free(sweep->is_source);
    g_free(sweep->held);
    g_free(sweep->adjoint);
    g_free(sweep->reads);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sweep, sweep_clear)

// The position of operand k where a derivative flows to it, or -1.
static int active_operand(const Sweep *sweep, const Node *node, int k) {
    int position = rule_exists(node, k) ? walk_position(&sweep->walk, node->operand[k]) : -1;
    return position >= 0 && sweep->active[position] ? position : -1;
}

static bool is_steep(const Graph *graph, const Node *node, int k) {
    return op_info[node->op].steep && !node_is_tame(graph, node) && (node->op != OP_DIV || k == 1);
}

static void mark_active(Sweep *sweep) {
    for (int i = 0; i < sweep->walk.count; i++) {
        const Node *node = graph_node(sweep->graph, sweep->walk.id[i]);
        sweep->active[i] = sweep->is_source[i];
        for (int k = 0; k < node->arity; k++) {
            if (active_operand(sweep, node, k) >= 0) {
                sweep->active[i] = true;
                sweep->any_steep |= is_steep(sweep->graph, node, k);
            }
        }
    }
}

static Adjoint apply_rule(const Sweep *sweep, NodeId id, int k, int64_t offset, Adjoint adjoint) {
    Graph *graph = sweep->graph;
    const Node *node = graph_node(graph, id);
    if (op_is_elementwise(node->op) || op_is_reduction(node->op)) {
        bool guarded = sweep->held && is_steep(graph, node, k);
        NodeId held =
            guarded ? sweep->held[walk_position(&sweep->walk, k == 1 && node->op == OP_POW ? id : node->operand[k])]
                    : NO_NODE;
        return rule_partial(graph, sweep->rules, id, k,
                            held ? adjoint_where(graph, adjoint, mask_not(graph, held)) : adjoint);
    }
    if (node->op == OP_VARIABLE || node->op == OP_CALL) {
        return adjoint;
    }
    if (node->op == OP_MATMUL) {
        return rule_matmul(graph, sweep->rules, id, k, adjoint);
    }
    return node->op > OP_MATMUL ? rule_matrix(graph, sweep->rules, id, k, adjoint)
                                : rule_linear(graph, id, k, offset, adjoint);
}

static void add_read(Sweep *sweep, int position, Read read) {
    if (!sweep->reads[position]) {
        sweep->reads[position] = g_array_new(false, false, sizeof read);
    }
    g_array_append_val(sweep->reads[position], read);
}

static bool pass_back(Diag *diag, Sweep *sweep, NodeId id, Adjoint adjoint) {
    Graph *graph = sweep->graph;
    const Node *node = graph_node(graph, id);
    int64_t offset = 0;
    for (int k = 0; k < node->arity; k++) {
        int position = active_operand(sweep, node, k);
        if (position >= 0 && node->op == OP_CALLBACK) {
            return FAIL(diag, node->span,
                        "of a command inside a loss, only its `value` has a derivative, and only a first one") ||
                   MEND(diag, "use `.value`, or hold the other field fixed with `stop_gradient(...)`");
        }
        const Shape *shape = graph_shape(graph, node->operand[k]);
        if (position >= 0 && node->op == OP_VIEW && shape_size(node->shape) < shape_size(shape)) {
            add_read(sweep, position, (Read){id, adjoint});
        } else if (position >= 0) {
            sweep->adjoint[position] =
                adjoint_add(graph, sweep->adjoint[position], apply_rule(sweep, id, k, offset, adjoint));
        }
        if (node->op == OP_JOIN) {
            offset += shape->rank == node->shape->rank ? shape->dim[node->axis] : 1;
        }
    }
    return true;
}

static bool visit(Diag *diag, Sweep *sweep, int position) {
    Graph *graph = sweep->graph;
    NodeId id = sweep->walk.id[position];
    Adjoint *adjoint = &sweep->adjoint[position];
    graph->span = graph_node(graph, id)->span;
    const GArray *reads = sweep->reads[position];
    if (reads) {
        Adjoint read;
        if (!rule_reads(diag, graph, id, (int)reads->len, (const Read *)reads->data, &read)) {
            return false;
        }
        *adjoint = adjoint_add(graph, *adjoint, read);
    }
    if (adjoint->mask && !adjoint->loose && graph_is_tame(graph, id)) {
        adjoint->mask = NO_NODE;
    }
    adjoint->firm &= adjoint->mask != NO_NODE;
    bool is_zero = !adjoint->value || graph_is_literal(graph, graph_unbroadcast(graph, adjoint->value), 0);
    return is_zero || (graph_check_limit(diag, graph) && pass_back(diag, sweep, id, *adjoint));
}

bool reverse_sweep(Diag *diag, Graph *graph, Rules rules, NodeId y, Adjoint seed, int count, const NodeId *variables,
                   NodeId *gradients) {
    g_auto(Sweep) sweep = {graph, rules, .walk = graph_walk_from(graph, graph_lowest(count, variables), 1, &y)};
    int nodes = sweep.walk.count;
    sweep.active = g_new0(bool, nodes + 1);
    sweep.is_source = g_new0(bool, nodes + 1);
    sweep.adjoint = g_new0(Adjoint, nodes + 1);
    sweep.reads = g_new0(GArray *, nodes + 1);
    for (int k = 0; k < count; k++) {
        int position = walk_position(&sweep.walk, variables[k]);
        sweep.is_source[position < 0 ? nodes : position] = true;
    }
    mark_active(&sweep);
    if (rules == RULES_GUARDED && sweep.any_steep) {
        sweep.held = held_elements(graph, &sweep.walk, sweep.active, sweep.is_source);
    }
    Span span = graph->span;
    bool ok = true;
    if (nodes > 0) {
        sweep.adjoint[nodes - 1] = seed;
    }
    for (int i = nodes - 1; ok && i >= 0; i--) {
        ok = !sweep.active[i] || visit(diag, &sweep, i);
    }
    graph->span = span;
    for (int k = 0; ok && k < count; k++) {
        int position = walk_position(&sweep.walk, variables[k]);
        Adjoint adjoint = sweep.adjoint[position < 0 ? nodes : position];
        gradients[k] =
            adjoint.value ? adjoint_applied(graph, adjoint) : graph_fill(graph, 0, *graph_shape(graph, variables[k]));
    }
    return ok;
}
