// Making functions.
#include "interp/function.h"

#include "interp/names.h"

#include <string.h>

static void callable_free(Function *function) {
    Callable *callable = (Callable *)function;
    value_clear(&callable->captured);
    if (callable->definition) {
        script_unref(script_of(callable->definition));
    }
    g_free(callable);
}

static Callable *callable_new(Name name, int parameters) {
    Callable *callable = g_malloc0(sizeof *callable + parameters * sizeof *callable->parameter);
    callable->head = (Function){.refs = 1, .name = name, .free = callable_free};
    callable->parameter_count = parameters;
    callable->parameter = (struct Parameter *)(callable + 1);
    return callable;
}

static Value value_of(Callable *callable) {
    return (Value){.kind = VALUE_FUNCTION, .function = &callable->head};
}

static void mark_variable(Callable *callable, Name name) {
    for (int k = 0; k < callable->parameter_count; k++) {
        callable->parameter[k].is_variable |= callable->parameter[k].name == name;
    }
}

static void capture(Interp *in, Callable *callable, Name name) {
    Value value;
    if (local_find(in, name, in->frame.base) &&
        !(callable->captured.kind && record_find(callable->captured.record, name)) && name_find(in, name, &value)) {
        callable->captured = callable->captured.kind ? callable->captured : value_record();
        record_add(callable->captured.record, name, value);
    }
}

// Finds the locals that a definition uses, and the parameters that it differentiates with respect to.
static void survey(Interp *in, Callable *callable) {
    g_autoptr(GPtrArray) pending = g_ptr_array_sized_new(32);
    g_ptr_array_add(pending, (void *)callable->definition);
    while (pending->len > 0) {
        const Ast *ast = g_ptr_array_steal_index_fast(pending, pending->len - 1);
        if (ast->kind == AST_NAME) {
            capture(in, callable, ast->name);
        } else if (ast->kind == AST_DERIVATIVE) {
            mark_variable(callable, ast->name);
        } else if (ast->kind == AST_CALL && ast->count > 2 && ast->child[0]->name == NAME("diff")) {
            mark_variable(callable, ast->child[2]->name);
        }
        for (int k = 0; k < ast->count; k++) {
            g_ptr_array_add(pending, (void *)ast->child[k]);
        }
        for (int kind = 0; ast->kind == AST_COMMAND && kind < CLAUSE_COUNT; kind++) {
            for (int k = 0; ast->clauses[kind] && k < ast->clauses[kind]->count; k++) {
                g_ptr_array_add(pending, (void *)ast->clauses[kind]->item[k]);
                if (kind == CLAUSE_WRT) {
                    mark_variable(callable, ast->clauses[kind]->item[k]->name);
                }
            }
        }
    }
}

Value function_define(Interp *in, const Ast *definition) {
    Callable *callable = callable_new(definition->name, definition->count - 1);
    callable->definition = definition;
    callable->is_local = definition->name && in->frame.block >= 0;
    script_ref(script_of(definition));
    for (int k = 0; k < callable->parameter_count; k++) {
        const Ast *parameter = definition->child[k];
        callable->parameter[k] = (struct Parameter){.name = parameter->name, .optional = parameter->kind == AST_NAMED};
    }
    survey(in, callable);
    return value_of(callable);
}

Value function_native(const Builtin *builtin, Value captured) {
    const char *text = builtin->parameters ? builtin->parameters : "";
    int count = *text != '\0';
    for (const char *comma = strchr(text, ','); comma; comma = strchr(comma + 1, ',')) {
        count++;
    }
    Callable *callable = callable_new(name_of(builtin->name), count);
    callable->builtin = builtin;
    callable->captured = captured;
    for (int k = 0; k < count; k++) {
        text += strspn(text, ", ");
        size_t length = strcspn(text, ",?.");
        callable->parameter[k] = (struct Parameter){
            .name = name_of_length(text, length),
            .optional = text[length] == '?' || text[length] == '.',
            .gathers = text[length] == '.',
        };
        text += strcspn(text, ",");
    }
    return value_of(callable);
}

Value function_native_like(const Builtin *builtin, Value captured, const Callable *like) {
    // Of a function that takes any number of arguments, the first is the one that counts.
    bool gathers = like->parameter_count > 0 && like->parameter[0].gathers;
    Callable *callable = callable_new(nullptr, gathers ? 1 : like->parameter_count);
    callable->builtin = builtin;
    callable->captured = captured;
    for (int k = 0; k < callable->parameter_count; k++) {
        callable->parameter[k] = (struct Parameter){.name = gathers ? NAME("x") : like->parameter[k].name,
                                                    .optional = !gathers && like->parameter[k].optional};
    }
    return value_of(callable);
}

void function_append_signature(GString *out, const Callable *callable) {
    g_string_append_printf(out, "%s(", callable->head.name ? callable->head.name : "");
    for (int k = 0; k < callable->parameter_count; k++) {
        const struct Parameter *parameter = &callable->parameter[k];
        g_string_append(out, k ? ", " : "");
        if (callable->definition) {
            g_string_append_printf(out, "%.*s", SPAN_TEXT(callable->definition->child[k]->span));
        } else {
            const char *ending = parameter->optional ? " = ..." : "";
            g_string_append_printf(out, "%s%s", parameter->name, parameter->gathers ? "..." : ending);
        }
    }
    g_string_append_c(out, ')');
}

char *interp_function_text(Value function) {
    const Callable *callable = callable_of(function);
    if (callable->definition) {
        return g_strdup_printf("%.*s", SPAN_TEXT(callable->definition->span));
    }
    GString *text = g_string_new(callable->head.name ? nullptr : "function");
    function_append_signature(text, callable);
    return g_string_free(text, false);
}
