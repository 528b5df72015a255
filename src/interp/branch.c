#include "interp/branch.h"

#include "base/interrupt.h"
#include "graph/walk.h"
#include "interp/names.h"
#include "interp/operate.h"

#include <math.h>

bool condition_of(Interp *in, Value value, Condition *out) {
    if (value.kind != VALUE_NUMBER) {
        NodeId id;
        if (!as_node(in, value, &id)) {
            return false;
        }
        if (graph_node(in->graph, id)->open || graph_shape(in->graph, id)->rank > 0) {
            *out = (Condition){.node = id};
            return true;
        }
        value = value_node(id);
        if (!settle(in, &value)) {
            return false;
        }
    }
    if (isnan(value.number)) {
        return REFUSE(in, "this condition is nan, which is neither true nor false") ||
               MEND(in->diag, "test for it first with `isnan`");
    }
    *out = (Condition){.holds = value.number != 0};
    return true;
}

bool eval_condition(Interp *in, const Ast *ast, Value *value, Condition *out) {
    if (!eval(in, ast, value)) {
        return false;
    }
    interp_at(in, ast->span);
    return condition_of(in, *value, out);
}

NodeId guard_enter(Interp *in, NodeId condition, bool holds) {
    NodeId outer = in->guard;
    if (condition) {
        // Under a choice between elements, some element may take either side.
        const Shape *shape = graph_shape(in->graph, condition);
        NodeId taken = holds ? condition : graph_unary(in->graph, OP_NOT, condition);
        if (shape->rank > 0) {
            taken = graph_reduce_all(in->graph, OP_SUM, graph_unary(in->graph, OP_ABS, taken));
        }
        in->guard = outer ? graph_binary(in->graph, OP_AND, outer, taken) : taken;
    }
    return outer;
}

// A name that a side of the choice assigns to.
typedef struct {
    Name name;
    bool whole; // not only to its elements
    NodeId outer_guard;
    Value before, after;
} Assigned;

static void clear_assigned(void *item) {
    value_clear(&((Assigned *)item)->before);
    value_clear(&((Assigned *)item)->after);
}

static void note_assigned(GArray *names, Name name, bool whole) {
    for (guint k = 0; k < names->len; k++) {
        if (g_array_index(names, Assigned, k).name == name) {
            g_array_index(names, Assigned, k).whole |= whole;
            return;
        }
    }
    g_array_append_vals(names, &(Assigned){.name = name, .whole = whole}, 1);
}

static void find_assigned(const Ast *ast, GArray *names) {
    if (ast->kind == AST_ASSIGN) {
        const Ast *target = ast->child[0];
        bool whole = target->kind != AST_INDEX || target->child[0]->kind != AST_NAME;
        while (target->kind != AST_NAME) {
            target = target->child[0];
        }
        note_assigned(names, target->name, whole);
    } else if (ast->kind == AST_DEFINE) {
        note_assigned(names, ast->name, true);
    } else if (ast->kind == AST_BODY || ast->kind == AST_IF || ast->kind == AST_FOR || ast->kind == AST_WHILE) {
        for (int k = 0; k < ast->count; k++) {
            find_assigned(ast->child[k], names);
        }
    }
}

// Notes what each name holds before the choice. An array whose elements alone are written stays in place, and takes
// those writes under a guard: copying it for every `if` would make a loop over its elements quadratic.
static bool remember(Interp *in, NodeId condition, GArray *names) {
    for (guint k = 0; k < names->len; k++) {
        Assigned *assigned = &g_array_index(names, Assigned, k);
        const Local *local = assigned_local(in, assigned->name);
        assigned->whole |= !local || !is_numeric(local->value) || graph_shape(in->graph, condition)->rank > 0;
        assigned->outer_guard = local ? local->guard : NO_NODE;
        if (assigned->whole && !name_save(in, assigned->name, &assigned->before)) {
            return false;
        }
    }
    return true;
}

static void set_guards(Interp *in, const GArray *names, NodeId taken) {
    for (guint k = 0; k < names->len; k++) {
        const Assigned *assigned = &g_array_index(names, Assigned, k);
        NodeId outer = assigned->outer_guard;
        if (!assigned->whole) {
            assigned_local(in, assigned->name)->guard =
                outer && taken ? graph_binary(in->graph, OP_AND, outer, taken) : MAX(outer, taken);
        }
    }
}

static bool run_side(Interp *in, const Ast *ast, NodeId condition, bool holds, const GArray *names, Value *out) {
    int side = holds ? 1 : 2;
    NodeId outer = guard_enter(in, condition, holds);
    if (names->len > 0) {
        set_guards(in, names, holds ? condition : graph_unary(in->graph, OP_NOT, condition));
    }
    bool ok = side == ast->count || execute(in, ast->child[side], out);
    set_guards(in, names, NO_NODE);
    in->guard = outer;
    return ok;
}

// Swaps in what the name held before the choice. One that is new to this block may still have a value outside it.
static bool rewind_name(Interp *in, Assigned *assigned, Value *held) {
    if (!name_save(in, assigned->name, held)) {
        return false;
    }
    name_restore(in, assigned->name, value_copy(assigned->before));
    if (held->kind == VALUE_NONE && !name_find(in, assigned->name, held)) {
        return false;
    }
    if (held->kind == VALUE_FUNCTION && held->function->name == assigned->name && !assigned->before.kind) {
        value_clear(held);
    }
    return true;
}

static bool merge_name(Interp *in, NodeId condition, Assigned *assigned) {
    g_auto(Value) otherwise = NO_VALUE;
    if (!rewind_name(in, assigned, &otherwise)) {
        return false;
    }
    Value merged;
    if (otherwise.kind == VALUE_NONE || assigned->after.kind == VALUE_NONE) {
        // A name that only one side sets is that side's own.
        return true;
    }
    return choose(in, condition, assigned->after, otherwise, &merged) && name_assign(in, assigned->name, merged);
}

static bool eval_choice(Interp *in, const Ast *ast, NodeId condition, Value *out) {
    g_autoptr(GArray) names = g_array_new(false, false, sizeof(Assigned));
    g_array_set_clear_func(names, clear_assigned);
    find_assigned(ast, names);
    g_auto(Value) then = NO_VALUE, otherwise = NO_VALUE;
    if (!remember(in, condition, names)) {
        return false;
    }
    bool ok = run_side(in, ast, condition, true, names, &then);
    for (guint k = 0; ok && k < names->len; k++) {
        Assigned *assigned = &g_array_index(names, Assigned, k);
        ok = !assigned->whole || rewind_name(in, assigned, &assigned->after);
    }
    ok = ok && run_side(in, ast, condition, false, names, &otherwise);
    interp_at(in, ast->span);
    for (guint k = 0; k < names->len; k++) {
        Assigned *assigned = &g_array_index(names, Assigned, k);
        ok = ok && (!assigned->whole || merge_name(in, condition, assigned));
        if (!ok && assigned->whole) {
            name_restore(in, assigned->name, value_take(&assigned->before));
        }
    }
    if (ok && (then.kind == VALUE_NONE || otherwise.kind == VALUE_NONE)) {
        *out = NO_VALUE;
        return true;
    }
    return ok && choose(in, condition, then, otherwise, out);
}

// Whether a derivative's variable sits exactly where the branch changes.
static bool is_at_seam(const Interp *in, Value condition) {
    const Node *node = condition.kind == VALUE_NODE ? graph_node(in->graph, condition.node) : nullptr;
    return node && node->varies && node->has_value && node->op >= OP_LT && node->op <= OP_GE &&
           graph_node(in->graph, node->operand[0])->value == graph_node(in->graph, node->operand[1])->value;
}

bool eval_if(Interp *in, const Ast *ast, Value *out) {
    g_auto(Value) test = NO_VALUE;
    Condition condition;
    if (!eval_condition(in, ast->child[0], &test, &condition)) {
        return false;
    }
    if (condition.node) {
        return eval_choice(in, ast, condition.node, out);
    }
    // With both sides in the graph, the slopes on both sides of the seam can be told.
    if (ast->child[1]->kind != AST_BODY && is_at_seam(in, test) && eval_choice(in, ast, test.node, out)) {
        return true;
    }
    if (!condition.holds && ast->count < 3) {
        *out = NO_VALUE;
        return true;
    }
    return execute(in, ast->child[condition.holds ? 1 : 2], out);
}
