// Assignment to a name, or to a part of what it holds.
#include "interp/index.h"

#include "graph/operators.h"
#include "interp/names.h"
#include "interp/operate.h"
#include "interp/patch.h"
#include "interp/plain.h"
#include "interp/setting.h"

#include <string.h>

constexpr int LONGEST_PATH = 16;

// One `.name` or `[...]` of the target.
typedef struct {
    const Ast *ast;
    Name field;
    Indices indices;
} Step;

typedef struct {
    int count;
    Step step[LONGEST_PATH];
    Operator oper;
    Value value;
} Write;

static bool combine(Interp *in, const Write *write, Value old, Value *out) {
    if (write->oper == OPER_NONE) {
        *out = value_copy(write->value);
        return true;
    }
    return operate(in, operator_op(write->oper), old, write->value, out);
}

// The value as a node of the shape that it is written to.
static bool fit_part(Interp *in, Value value, const Shape *shape, NodeId *out) {
    Shape both;
    if (!as_node(in, value, out)) {
        return false;
    }
    const Shape *own = graph_shape(in->graph, *out);
    if (!shape_broadcast(own, shape, &both) || !shape_equal(&both, shape)) {
        return REFUSE(in, "%s does not fit in the place of %s", shape_describe(own).text, shape_describe(shape).text) ||
               MEND(in->diag, "give a value of that shape, or one number for all its elements");
    }
    *out = graph_broadcast(in->graph, *out, *shape);
    return true;
}

static bool is_truth(Value known) {
    return known.kind == VALUE_ARRAY ? known.array->truth : known.truth;
}

// Writes in place, to a block of the array or else to a list of positions.
static bool write_known(Interp *in, Value *slot, Shape shape, int64_t block, const Value *positions, Value part) {
    g_auto(Value) known = value_copy(part);
    if (part.kind != VALUE_NUMBER) {
        GraphMark mark = graph_mark(in->graph);
        NodeId fitted;
        if (!fit_part(in, part, &shape, &fitted)) {
            return false;
        }
        value_clear(&known);
        known = value_node(fitted);
        if (!settle(in, &known)) {
            return false;
        }
        graph_release(in->graph, mark);
    }
    if (!value_unshare(in->diag, slot)) {
        return false;
    }
    const double *numbers = value_data(&known), *at = positions ? value_data(positions) : nullptr;
    int64_t size = shape_size(&shape), stride = known.kind == VALUE_ARRAY;
    for (int64_t i = 0; i < size; i++) {
        slot->array->data[at ? (int64_t)at[i] : block * size + i] = numbers[i * stride];
    }
    slot->array->truth &= is_truth(known);
    return true;
}

static bool replace_slot(Value *slot, Value value) {
    value_clear(slot);
    *slot = value;
    return true;
}

static bool write_elements(Interp *in, Value *slot, const Indices *indices, Value part) {
    Graph *graph = in->graph;
    Shape shape = shape_of(in, *slot);
    bool in_place = slot->kind == VALUE_ARRAY && !in->tracing && (value_is_numbers(part) || !is_open(in, part));
    int64_t block;
    if (!index_block(in, &shape, indices->count, indices->at, &block)) {
        return false;
    }
    if (in_place && block >= 0) {
        return write_known(in, slot, shape_part(&shape, indices->count, shape.rank), block, nullptr, part);
    }
    // Indexing the array's own positions tells where any kind of index writes.
    g_auto(Value) positions = NO_VALUE;
    NodeId all = graph_reshape(graph, graph_range(graph, 0, shape_size(&shape)), shape), base, rows;
    if (!index_value(in, value_node(all), indices->count, indices->at, &positions) ||
        !settle_steps(in, &positions, "the place that is written to")) {
        return false;
    }
    Shape written = value_shape(positions);
    if (in_place) {
        return write_known(in, slot, written, 0, &positions, part);
    }
    g_autoptr(Array) list = array_of(in->diag, VECTOR(shape_size(&written)), value_data(&positions));
    if (!list || !as_node(in, *slot, &base) || !fit_part(in, part, &written, &rows) ||
        !replace_rows(in, graph_reshape(graph, base, VECTOR(shape_size(&shape))), list,
                      graph_reshape(graph, rows, list->shape), &base)) {
        return false;
    }
    return replace_slot(slot, value_node(graph_reshape(graph, base, shape)));
}

// A mask that depends on unknowns cannot pick elements, but it can choose between the new ones and the old.
static bool is_open_mask(const Interp *in, Value array, const Indices *indices) {
    const Node *mask = indices->at[0].kind == VALUE_NODE ? graph_node(in->graph, indices->at[0].node) : nullptr;
    Shape shape = shape_of(in, array);
    return indices->count == 1 && mask && mask->open && mask->truth && shape_equal(mask->shape, &shape);
}

static bool write_into(Interp *in, Value *slot, const Write *write, int depth);

static bool write_field(Interp *in, Value *slot, const Write *write, int depth) {
    Name name = write->step[depth].field;
    Field *field;
    if (!value_unshare(in->diag, slot)) {
        return false;
    }
    bool may_add = slot->kind == VALUE_RECORD && depth + 1 == write->count && write->oper == OPER_NONE;
    if (may_add && (slot->record->kind ? !record_find(slot->record, name) : !record_lookup(slot->record, name))) {
        // A result that has been changed is a plain record.
        slot->record->kind = nullptr;
        record_add(slot->record, name, value_copy(write->value));
        return true;
    }
    if (slot->kind == VALUE_RECORD) {
        slot->record->kind = nullptr;
    }
    return field_find(in, *slot, name, &field) && write_into(in, &field->value, write, depth + 1);
}

static bool write_array(Interp *in, Value *slot, const Write *write, int depth) {
    const Indices *indices = &write->step[depth].indices;
    bool is_last = depth + 1 == write->count;
    g_auto(Value) part = NO_VALUE;
    if (is_last && is_open_mask(in, *slot, indices) && shape_of(in, write->value).rank == 0) {
        Value chosen;
        return combine(in, write, *slot, &part) && choose(in, indices->at[0].node, part, *slot, &chosen) &&
               replace_slot(slot, chosen);
    }
    GraphMark mark = graph_mark(in->graph);
    bool reads = !is_last || write->oper != OPER_NONE;
    if ((reads && !index_value(in, *slot, indices->count, indices->at, &part)) ||
        !write_into(in, &part, write, depth + 1)) {
        return false;
    }
    if (!in->tracing && in->graph->count > mark.count) {
        // The nodes that read the array hold on to it, and would force a copy.
        if (!settle(in, &part)) {
            return false;
        }
        graph_release(in->graph, mark);
    }
    return write_elements(in, slot, indices, part);
}

static bool write_into(Interp *in, Value *slot, const Write *write, int depth) {
    if (depth == write->count) {
        g_auto(Value) value = NO_VALUE;
        return combine(in, write, *slot, &value) && (in->tracing || settle(in, &value)) &&
               replace_slot(slot, value_take(&value));
    }
    const Step *step = &write->step[depth];
    interp_at(in, step->ast->span);
    if (step->field) {
        return write_field(in, slot, write, depth);
    }
    if (slot->kind == VALUE_LIST && step->indices.count == 1) {
        int64_t position;
        return index_position(in, step->indices.at[0], slot->list->count, &position) && value_unshare(in->diag, slot) &&
               write_into(in, &slot->list->item[position], write, depth + 1);
    }
    if (!is_numeric(*slot)) {
        return REFUSE(in, "this part of %s cannot be assigned to", describe(in, *slot).text) ||
               MEND(in->diag, "assign to one column or item at a time, as in `d.x[3] = 0`");
    }
    return write_array(in, slot, write, depth) && (in->tracing || settle(in, slot));
}

// Evaluates the target's indices, from the name outwards, before anything changes.
static bool eval_steps(Interp *in, Value root, Write *write, int *ready) {
    g_auto(Value) at_hand = value_copy(root);
    for (int k = 0; k < write->count; k++) {
        Step *step = &write->step[(*ready)++];
        step->field = step->ast->kind == AST_FIELD ? step->ast->name : nullptr;
        step->indices.count = 0;
        if (!step->field && !indices_eval(in, step->ast, at_hand, &step->indices)) {
            return false;
        }
        for (int d = 0; !in->tracing && d < step->indices.count; d++) {
            if (step->indices.at[d].kind == VALUE_NODE && !settle(in, &step->indices.at[d])) {
                return false;
            }
        }
        if (step->indices.count == 1 && step->indices.at[0].kind == VALUE_TEXT) {
            step->field = name_of(step->indices.at[0].text->chars);
        }
        if (k + 1 == write->count) {
            break;
        }
        g_auto(Value) outer = value_take(&at_hand);
        Field *field = nullptr;
        if (step->field ? !field_find(in, outer, step->field, &field)
                        : !index_value(in, outer, step->indices.count, step->indices.at, &at_hand)) {
            return false;
        }
        at_hand = field ? value_copy(field->value) : at_hand;
    }
    return true;
}

// In a trace, one block of a local array is written without touching the rest.
static bool write_patch(Interp *in, Local *local, const Write *write, int64_t block) {
    const Indices *indices = &write->step[0].indices;
    Shape shape = shape_of(in, local->value), rest = shape_part(&shape, indices->count, shape.rank);
    g_auto(Value) old = NO_VALUE, value = NO_VALUE;
    NodeId part, before;
    bool reads = write->oper != OPER_NONE || local->guard;
    if ((reads && !patch_read(in, local, indices->count, indices->at, &old)) || !combine(in, write, old, &value) ||
        !fit_part(in, value, &rest, &part) || (local->guard && !as_node(in, old, &before))) {
        return false;
    }
    return patch_write(in, local, indices->count, block,
                       local->guard ? graph_if(in->graph, local->guard, part, before) : part);
}

static bool write_name(Interp *in, Name name, const Write *write) {
    Local *local = assigned_local(in, name);
    if (!local) {
        return write_into(in, table_slot(in->globals, name), write, 0);
    }
    int64_t block = -1;
    if (in->tracing && write->count == 1 && !write->step[0].field && is_numeric(local->value)) {
        Shape shape = shape_of(in, local->value);
        if (!index_block(in, &shape, write->step[0].indices.count, write->step[0].indices.at, &block)) {
            return false;
        }
    }
    local->is_variable = false;
    if (block >= 0) {
        return write_patch(in, local, write, block);
    }
    if (!patch_join(in, local)) {
        return false;
    }
    g_auto(Value) before = local->guard ? value_copy(local->value) : NO_VALUE;
    Value chosen;
    return write_into(in, &local->value, write, 0) &&
           (!local->guard ||
            (choose(in, local->guard, local->value, before, &chosen) && replace_slot(&local->value, chosen)));
}

// Gives the target's name a value of its own where it is assigned: a block copies a name from outside it.
static bool own_name(Interp *in, const Ast *name, Value *borrowed) {
    const Local *local = in->frame.block < 0 ? nullptr : local_find(in, name->name, in->frame.block);
    Value global = in->frame.block < 0 ? table_get(in->globals, name->name) : NO_VALUE;
    *borrowed = local ? local->value : global;
    if (borrowed->kind != VALUE_NONE && (in->tracing || !local || !local->unsettled)) {
        return true;
    }
    g_auto(Value) value = NO_VALUE;
    if (!eval(in, name, &value) || (!in->tracing && !settle(in, &value))) {
        return false;
    }
    *borrowed = value;
    name_restore(in, name->name, value_take(&value));
    Local *own = assigned_local(in, name->name);
    if (own) {
        own->unsettled = in->tracing;
    }
    return true;
}

static bool assign_part(Interp *in, const Ast *ast) {
    Write write;
    write.count = 0;
    write.oper = ast->oper;
    const Ast *name = ast->child[0];
    for (; name->kind != AST_NAME; name = name->child[0]) {
        write.count++;
    }
    if (write.count > LONGEST_PATH) {
        return FAIL(in->diag, ast->child[0]->span, "an assignment reaches at most 16 fields and indices deep") ||
               MEND(in->diag, "give an inner part a name, change that, and assign it back");
    }
    const Ast *target = ast->child[0];
    for (int k = write.count - 1; k >= 0; k--, target = target->child[0]) {
        write.step[k].ast = target;
    }
    GraphMark mark = graph_mark(in->graph);
    g_auto(Value) value = NO_VALUE;
    Value root;
    int ready = 0;
    bool ok = eval(in, ast->child[1], &value) && (in->tracing || settle(in, &value)) && own_name(in, name, &root) &&
              eval_steps(in, root, &write, &ready);
    if (ok && !in->tracing && in->graph->count > mark.count) {
        graph_release(in->graph, mark);
    }
    write.value = value;
    ok = ok && write_name(in, name->name, &write);
    for (int k = 0; k < ready; k++) {
        indices_clear(&write.step[k].indices);
    }
    return ok;
}

// `y = x^2`, where x has no value, was likely meant to define a function.
static bool suggest_definition(Interp *in, const Ast *ast) {
    Span name = in->diag->span, formula = ast->child[1]->span;
    bool is_within = name.source == formula.source && name.start >= formula.start && name.end <= formula.end;
    if (is_within && ast->oper == OPER_NONE && g_str_has_prefix(in->diag->mend, NO_VALUE_MEND)) {
        diag_mend(in->diag, NO_VALUE_MEND ", or define a function: `%s(%.*s) = %.*s`", ast->child[0]->name,
                  SPAN_TEXT(name), SPAN_TEXT(formula));
    }
    return false;
}

bool execute_assign(Interp *in, const Ast *ast) {
    const Ast *target = ast->child[0];
    if (!in->tracing && assign_plain(in, ast)) {
        return true;
    }
    if (target->kind != AST_NAME) {
        return assign_part(in, ast);
    }
    GraphMark mark = graph_mark(in->graph);
    g_auto(Value) value = NO_VALUE, old = NO_VALUE;
    if ((ast->oper != OPER_NONE && !eval(in, target, &old)) || !eval(in, ast->child[1], &value)) {
        return suggest_definition(in, ast);
    }
    interp_at(in, ast->child[1]->span);
    if (value.kind == VALUE_NONE) {
        return REFUSE(in, "this gives no value to assign") ||
               MEND(in->diag, "a block gives its last statement's value, so end it with an expression");
    }
    Value combined = NO_VALUE;
    if (ast->oper != OPER_NONE && !operate(in, operator_op(ast->oper), old, value, &combined)) {
        return false;
    }
    if (!name_assign(in, target->name, combined.kind ? combined : value_take(&value))) {
        return false;
    }
    if (in->frame.block < 0 && in->graph->count > mark.count) {
        graph_release(in->graph, mark);
    }
    return true;
}
