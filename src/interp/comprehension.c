// A comprehension as one graph: its body is traced with an INPUT for each index, and then lifted over their ranges.
// Ranges that depend on earlier indices are widened to a rectangle, with a mask for the terms that are really there.
#include "interp/ranges.h"

#include "diff/lower.h"
#include "graph/batch.h"
#include "graph/walk.h"
#include "interp/branch.h"
#include "interp/index.h"
#include "interp/names.h"
#include "interp/operate.h"

#include <math.h>

// So few terms are cheaper one by one, and read better in a formula.
constexpr int64_t FEW_TERMS = 6;

typedef struct {
    int rank;
    NodeId index[MAX_RANK], range[MAX_RANK];
    NodeId mask;
    bool is_empty;
} Space;

static bool decline(Interp *in) {
    return REFUSE(in, "this comprehension is taken term by term");
}

// Replaces each node by its values at all the indices, along new first axes.
static bool lift(Interp *in, const Space *space, int count, NodeId *roots) {
    bool has_derivative = false;
    for (int k = 0; k < count; k++) {
        has_derivative |= graph_node(in->graph, roots[k])->has_derivative;
    }
    if (has_derivative && !lower_derivatives(in->diag, in->graph, count, roots)) {
        return false;
    }
    for (int axis = space->rank - 1; axis >= 0; axis--) {
        Batch batch = {graph_size(in->graph, space->range[axis]), 1, &space->index[axis], &space->range[axis], true};
        if (!graph_batch(in->diag, in->graph, batch, count, roots)) {
            return false;
        }
    }
    return true;
}

// The largest value that a number takes in the space so far.
static bool largest(Interp *in, const Space *space, NodeId number, double *out) {
    if (space->mask) {
        number = graph_if(in->graph, space->mask, number, graph_number(in->graph, -INFINITY));
    }
    if (!lift(in, space, 1, &number)) {
        return false;
    }
    Value value = value_node(graph_reduce_all(in->graph, OP_LARGEST, number));
    return settle_steps(in, &value, "this range") && as_number(in, value, "this range", out);
}

static bool add_axis(Interp *in, Space *space, Name name, double first, double count, NodeId *index) {
    if (space->rank == MAX_RANK || !(count < 0x1p53)) {
        return decline(in);
    }
    Graph *graph = in->graph;
    space->is_empty = count < 1;
    *index = space->index[space->rank] = graph_input(graph, name, SCALAR);
    space->range[space->rank++] = graph_range(graph, first, (int64_t)fmax(count, 0));
    NodeId position = graph_binary(graph, OP_SUB, *index, graph_number(graph, first));
    NodeId outer =
        in->draw_position ? graph_binary(graph, OP_MUL, in->draw_position, graph_number(graph, count)) : NO_NODE;
    in->draw_position = outer ? graph_binary(graph, OP_ADD, outer, position) : position;
    return true;
}

static void add_filter(Interp *in, Space *space, NodeId condition) {
    space->mask = space->mask ? graph_binary(in->graph, OP_AND, space->mask, condition) : condition;
    guard_enter(in, condition, true);
}

// A range whose ends move: either all the values that it ever takes, or offsets from its start, whichever are fewer.
static bool add_moving_range(Interp *in, Space *space, Name name, NodeId low, NodeId high, NodeId *index) {
    Graph *graph = in->graph;
    double lowest, highest, longest, fraction;
    if (graph_shape(graph, low)->rank > 0 || graph_shape(graph, high)->rank > 0) {
        return decline(in);
    }
    if (!largest(in, space, graph_unary(graph, OP_NEG, low), &lowest) || !largest(in, space, high, &highest) ||
        !largest(in, space, graph_binary(graph, OP_SUB, high, low), &longest) ||
        !largest(in, space, graph_binary(graph, OP_SUB, low, graph_unary(graph, OP_FLOOR, low)), &fraction)) {
        return false;
    }
    lowest = -lowest;
    bool by_offset = floor(longest) < floor(highest - lowest);
    if (fraction > 0 ||
        !add_axis(in, space, name, by_offset ? 0 : lowest, floor(fmin(longest, highest - lowest)) + 1, index)) {
        return decline(in);
    }
    if (by_offset) {
        *index = graph_binary(graph, OP_ADD, low, *index);
    } else if (graph_node(graph, low)->open) {
        add_filter(in, space, graph_binary(graph, OP_GE, *index, low));
    }
    if (by_offset || graph_node(graph, high)->open) {
        add_filter(in, space, graph_binary(graph, OP_LE, *index, high));
    }
    return true;
}

static bool add_range(Interp *in, Space *space, const Ast *part, bool alone, Value *index) {
    const Ast *range = part->child[0];
    g_auto(Sequence) sequence = {};
    *index = value_node(NO_NODE);
    if (range->kind == AST_RANGE) {
        g_auto(Value) first = NO_VALUE, last = NO_VALUE;
        NodeId low, high;
        if (!eval(in, range->child[0], &first) || !eval(in, range->child[1], &last) || !as_node(in, first, &low) ||
            !as_node(in, last, &high)) {
            return false;
        }
        if (graph_node(in->graph, low)->open || graph_node(in->graph, high)->open) {
            return add_moving_range(in, space, part->name, low, high, &index->node);
        }
        if (!sequence_between(in, first, last, &sequence)) {
            return false;
        }
    } else if (!sequence_eval(in, range, &sequence)) {
        return false;
    }
    bool of_rows = sequence.rows.kind != VALUE_NONE;
    if ((alone && sequence.count <= FEW_TERMS) || sequence.rows.kind == VALUE_LIST) {
        return decline(in);
    }
    if (!add_axis(in, space, part->name, of_rows ? 1 : sequence.first, (double)sequence.count, &index->node)) {
        return false;
    }
    Value position = *index;
    return !of_rows || space->is_empty || index_value(in, sequence.rows, 1, &position, index);
}

static bool build_space(Interp *in, const Ast *ast, Space *space) {
    int ranges = 0;
    for (int k = 1; k < ast->count; k++) {
        ranges += ast->child[k]->kind == AST_IN;
    }
    for (int k = 1; k < ast->count && !space->is_empty; k++) {
        const Ast *part = ast->child[k];
        g_auto(Value) value = NO_VALUE;
        Condition condition = {.holds = true};
        if (part->kind == AST_IN ? !add_range(in, space, part, ranges == 1, &value)
                                 : !eval(in, part, &value) || !condition_of(in, value, &condition)) {
            return false;
        }
        if (part->kind == AST_IN) {
            local_add(in, part->name, value_take(&value));
        } else if (!condition.node) {
            space->is_empty = !condition.holds;
        } else if (graph_shape(in->graph, condition.node)->rank == 0) {
            add_filter(in, space, condition.node);
        } else {
            return decline(in);
        }
    }
    return true;
}

void comprehension_forbid(Interp *in, NodeId wrong) {
    if (in->batching) {
        wrong = graph_reduce_all(in->graph, OP_SUM, wrong);
        wrong = in->guard ? graph_binary(in->graph, OP_AND, in->guard, wrong) : wrong;
        g_array_append_val(in->range_checks, wrong);
    }
}

// Where a check fails, the terms are taken one by one, which finds the one to blame.
static bool run_checks(Interp *in, const Space *space, guint first) {
    g_autoptr(GArray) checks = g_array_new(false, false, sizeof(NodeId));
    for (guint k = first; k < in->range_checks->len; k++) {
        g_array_append_val(checks, g_array_index(in->range_checks, NodeId, k));
    }
    g_array_set_size(in->range_checks, first);
    if (checks->len == 0 || !lift(in, space, (int)checks->len, (NodeId *)checks->data)) {
        return checks->len == 0;
    }
    NodeId any = NO_NODE;
    for (guint k = 0; k < checks->len; k++) {
        NodeId wrong =
            graph_reduce_all(in->graph, OP_SUM, graph_unbroadcast(in->graph, g_array_index(checks, NodeId, k)));
        if (graph_node(in->graph, wrong)->open) {
            g_array_append_val(in->range_checks, wrong);
        } else {
            any = any ? graph_binary(in->graph, OP_ADD, any, wrong) : wrong;
        }
    }
    Value count = any ? value_node(any) : value_number(0);
    return settle(in, &count) && (count.number == 0 || decline(in));
}

static bool gather_terms(Interp *in, const Space *space, NodeId term, bool for_sum, Value *out) {
    Graph *graph = in->graph;
    Shape shape = *graph_shape(graph, term);
    if (for_sum && space->mask) {
        term = graph_if(graph, space->mask, term, graph_number(graph, 0));
    }
    NodeId roots[] = {term, space->mask};
    if (!lift(in, space, !for_sum && space->mask ? 2 : 1, roots) ||
        !shape_check_size(in->diag, graph_shape(graph, roots[0]))) {
        return false;
    }
    if (for_sum) {
        return node_result(in, roots[0], out);
    }
    if (space->mask) {
        Value mask = value_node(graph_binary(graph, OP_NE, roots[1], graph_number(graph, 0)));
        return index_value(in, value_node(roots[0]), 1, &mask, out);
    }
    Shape indices = shape_part(graph_shape(graph, roots[0]), 0, space->rank);
    return node_result(in, graph_reshape(graph, roots[0], shape_insert(&shape, 0, shape_size(&indices))), out);
}

bool comprehend_at_once(Interp *in, const Ast *ast, bool for_sum, bool *is_hopeless, Value *out) {
    Scope outer = scope_enter(in);
    NodeId guard = in->guard, draw_position = in->draw_position, term = NO_NODE;
    guint checks = in->range_checks->len;
    in->tracing++;
    in->batching++;
    Space space = {};
    g_auto(Value) body = NO_VALUE;
    bool ok = build_space(in, ast, &space) &&
              (space.is_empty || (eval(in, ast->child[0], &body) && as_node(in, body, &term)));
    in->tracing--;
    in->batching--;
    in->guard = guard;
    in->draw_position = draw_position;
    scope_leave(in, outer);
    interp_at(in, ast->span);
    Shape indices = {.rank = space.rank};
    for (int k = 0; k < space.rank; k++) {
        indices.dim[k] = graph_size(in->graph, space.range[k]);
    }
    *is_hopeless = !space.mask && !shape_check_size(in->diag, &indices);
    ok &= !*is_hopeless;
    if (ok && space.is_empty) {
        ok = node_result(in, graph_fill(in->graph, 0, VECTOR(0)), out);
    } else {
        ok = ok && run_checks(in, &space, checks) && gather_terms(in, &space, term, for_sum, out);
    }
    if (!ok || space.is_empty || !in->batching) {
        g_array_set_size(in->range_checks, checks);
    }
    return ok;
}
