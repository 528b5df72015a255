#include "interp/names.h"

#include "interp/function.h"
#include "interp/patch.h"
#include "interp/setting.h"
#include "syntax/words.h"

#include <string.h>

static void clear_slot(void *slot) {
    value_clear(slot);
}

GArray *table_new(void) {
    GArray *table = g_array_new(false, true, sizeof(Value));
    g_array_set_clear_func(table, clear_slot);
    return table;
}

void table_set(GArray *table, Name name, Value value) {
    if (name_number(name) >= table->len) {
        g_array_set_size(table, name_number(name) + 1);
    }
    Value *slot = &g_array_index(table, Value, name_number(name));
    value_clear(slot);
    *slot = value;
}

void local_add(Interp *in, Name name, Value value) {
    if (in->local_count == in->local_capacity) {
        in->local_capacity = 2 * in->local_capacity + 32;
        in->locals = g_renew(Local, in->locals, in->local_capacity);
    }
    in->locals[in->local_count++] = (Local){.name = name, .value = value, .unsettled = true};
}

static void local_replace(Local *local, Value value) {
    value_clear(&local->value);
    if (local->patch) {
        patch_free(local->patch);
    }
    *local = (Local){.name = local->name, .value = value, .unsettled = true};
}

void locals_drop(Interp *in, int count) {
    while (in->local_count > count) {
        local_replace(&in->locals[--in->local_count], NO_VALUE);
    }
}

Value local_get(Interp *in, Name name) {
    Local *local = local_find(in, name, in->frame.base);
    return local && patch_join(in, local) ? local->value : NO_VALUE;
}

Frame frame_enter(Interp *in, const Ast *owner) {
    Frame outer = in->frame;
    in->frame = (Frame){in->local_count, in->local_count, owner->span.source->is_library, .end = -1};
    return outer;
}

void frame_leave(Interp *in, Frame outer) {
    locals_drop(in, in->frame.base);
    in->frame = outer;
}

Scope scope_enter(Interp *in) {
    Scope outer = {in->frame.block, in->local_count};
    in->frame.block = in->local_count;
    return outer;
}

void scope_leave(Interp *in, Scope outer) {
    locals_drop(in, outer.count);
    in->frame.block = outer.block;
}

// While tracing, a global's numbers enter the graph under its name.
static bool global_value(Interp *in, Name name, Value value, Value *out) {
    if (in->tracing && value.kind == VALUE_NUMBER) {
        setting_note_fixed(in, name, value);
        *out = value_node(graph_named_number(in->graph, name, value.number, value.truth));
    } else if (in->tracing && value.kind == VALUE_ARRAY) {
        *out = value_node(graph_data(in->graph, name, value.array));
    } else {
        *out = value_copy(value);
    }
    return true;
}

static Value library_value(Interp *in, Name name) {
    if (name == NAME("training")) {
        in->steps.consulted = true;
        return value_truth(in->steps.training);
    }
    Value value = library_get(in, name);
    if (name == NAME("e") || (name == NAME("pi") && in->tracing)) {
        return value_node(graph_constant(in->graph, name));
    }
    return name[0] == '_' && !in->frame.in_library ? NO_VALUE : value_copy(value);
}

bool name_find(Interp *in, Name name, Value *out) {
    Local *local = local_find(in, name, in->frame.base);
    if (local && !local->defers) {
        if (local->patch && !patch_join(in, local)) {
            return false;
        }
        *out = value_copy(local->value);
        return true;
    }
    if (in->frame.end >= 0 && name == NAME("end")) {
        *out = value_number((double)in->frame.end);
        return true;
    }
    if (!in->frame.in_library) {
        if (in->setting && setting_find(in, name, out)) {
            return true;
        }
        Value global = table_get(in->globals, name);
        if (global.kind != VALUE_NONE) {
            return global_value(in, name, global, out);
        }
    }
    *out = library_value(in, name);
    return true;
}

bool eval_name(Interp *in, const Ast *ast, Value *out) {
    Value value;
    if (!name_find(in, ast->name, &value)) {
        return false;
    }
    if (value.kind == VALUE_NONE) {
        return in->setting && !in->frame.in_library ? setting_add_unknown(in, ast->name, ast->mark, out)
                                                    : refuse_name(in, ast);
    }
    if (value.kind == VALUE_FORMULA && in->setting) {
        g_auto(Value) formula = value;
        *out = value_node(NO_NODE);
        return as_node(in, formula, &out->node);
    }
    if (in->setting && value.kind == VALUE_NODE && ast->name == NAME("e") && !in->frame.in_library &&
        graph_node(in->graph, value.node)->op == OP_CONSTANT) {
        setting_note_fixed(in, ast->name, value_number(G_E));
    }
    *out = value;
    return true;
}

// Whether `name` is two names that have values, written without a * between them.
static size_t split_point(Interp *in, Name name) {
    for (const char *rest = g_utf8_next_char(name); *rest; rest = g_utf8_next_char(rest)) {
        Name parts[] = {name_of_length(name, rest - name), name_of(rest)};
        int known = 0;
        for (int k = 0; k < 2; k++) {
            Value value = local_get(in, parts[k]);
            value = value.kind ? value : table_get(in->globals, parts[k]);
            known += value_is_numbers(value) || value.kind == VALUE_NODE;
        }
        if (known == 2) {
            return rest - name;
        }
    }
    return 0;
}

bool refuse_name(Interp *in, const Ast *ast) {
    Name name = ast->name;
    Suggestion suggestion = {.typed = name};
    for (int i = in->frame.base; i < in->local_count; i++) {
        suggestion_offer(&suggestion, in->locals[i].name);
    }
    g_auto(Value) globals = interp_globals(in);
    for (int i = 0; i < globals.record->count; i++) {
        suggestion_offer(&suggestion, globals.record->field[i].name);
    }
    const GArray *library = interp_library_help(in);
    for (guint i = 0; i < library->len; i++) {
        suggestion_offer(&suggestion, g_array_index(library, HelpEntry, i).name);
    }
    for (int command = 0; command < COMMAND_COUNT; command++) {
        suggestion_offer(&suggestion, command_word(command));
    }
    diag_set(in->diag, ast->mark, "`%s` has no value", name);
    int split = (int)split_point(in, name);
    if (split) {
        return MEND(in->diag, "for a product, write `%.*s*%s`", split, name, name + split);
    }
    if (name == NAME("help") || name == NAME("vars") || name == NAME("clear") || name == NAME("quit")) {
        return MEND(in->diag, "it is a command of the REPL; outside it, `nabla --help NAME` gives help");
    }
    if (command_named(name) != COMMAND_COUNT) {
        return MEND(in->diag, "it is a command: `%s`", command_words[command_named(name)].about.usage);
    }
    return suggestion.best ? MEND(in->diag, "did you mean `%s`?", suggestion.best)
                           : MEND(in->diag, NO_VALUE_MEND " (`%s = ...`), or add `at %s = ...`", name, name);
}

Local *assigned_local(Interp *in, Name name) {
    if (in->frame.block < 0) {
        return nullptr;
    }
    for (int i = in->local_count - 1; i >= in->frame.block; i--) {
        if (in->locals[i].name == name) {
            return &in->locals[i];
        }
    }
    local_add(in, name, NO_VALUE);
    return &in->locals[in->local_count - 1];
}

bool name_assign(Interp *in, Name name, Value value) {
    Value *slot = value.kind == VALUE_NUMBER ? assigned_slot(in, name) : nullptr;
    if (slot && slot->kind == VALUE_NUMBER) {
        *slot = value;
        return true;
    }
    if (in->frame.block < 0 && value.kind != VALUE_NUMBER && !settle(in, &value)) {
        value_clear(&value);
        return false;
    }
    name_restore(in, name, value);
    return true;
}

bool name_save(Interp *in, Name name, Value *out) {
    Local *local = assigned_local(in, name);
    if (local && !patch_join(in, local)) {
        return false;
    }
    *out = value_copy(local ? local->value : table_get(in->globals, name));
    return true;
}

void name_restore(Interp *in, Name name, Value saved) {
    Local *local = assigned_local(in, name);
    if (local) {
        local_replace(local, saved);
    } else {
        table_set(in->globals, name, saved);
    }
}

bool settle_locals(Interp *in) {
    for (int i = in->frame.base; i < in->local_count; i++) {
        Local *local = &in->locals[i];
        if (local->unsettled && local->value.kind != VALUE_NUMBER &&
            !(patch_join(in, local) && settle(in, &local->value))) {
            return false;
        }
        local->unsettled = false;
    }
    return true;
}

Value interp_globals(const Interp *in) {
    Value globals = value_record();
    for (uint32_t number = 0; number < in->globals->len; number++) {
        Value value = g_array_index(in->globals, Value, number);
        if (value.kind != VALUE_NONE) {
            record_add(globals.record, name_numbered(number), value_copy(value));
        }
    }
    return globals;
}

bool interp_forget(Interp *in, Name name) {
    if (!name) {
        g_array_set_size(in->globals, 0);
        return true;
    }
    bool had_value = table_get(in->globals, name).kind != VALUE_NONE;
    table_set(in->globals, name, NO_VALUE);
    return had_value;
}
