#include "interp/predict.h"

#include "interp/eval.h"
#include "interp/function.h"

static void keeper_free(Function *self) {
    script_unref(script_of(((Callable *)self)->definition));
    g_free(self);
}

// A value that keeps the model's tree alive. It is never called.
static Value keep(const Ast *model) {
    Callable *keeper = g_new(Callable, 1);
    *keeper = (Callable){.head = {.refs = 1, .free = keeper_free}, .definition = model};
    script_ref(script_of(model));
    return (Value){.kind = VALUE_FUNCTION, .function = &keeper->head};
}

typedef struct {
    Interp *in;
    const Job *job;
    Value globals;
    int64_t rows;
    Record *locals, *names, *inputs;
} Capture;

static void capture_tree(Capture *capture, const Ast *ast, bool sees_locals);

static void capture_name(Capture *capture, Name name, bool sees_locals) {
    Value value = sees_locals ? local_get(capture->in, name) : NO_VALUE;
    Record *home = value.kind ? capture->locals : capture->names;
    if (record_find(home, name) || (!value.kind && record_find(capture->inputs, name))) {
        return;
    }
    Value data = capture->job->data;
    const Field *column = data.kind == VALUE_RECORD ? record_lookup(data.record, name) : nullptr;
    const Field *global = record_find(capture->globals.record, name);
    if (!value.kind && column) {
        // A parameter of a function that the model calls may only share its name with a column.
        if (record_lookup(capture->job->trace.used.record, column->name) ||
            record_find(capture->job->trace.used.record, name)) {
            record_add(capture->inputs, name, value_copy(column->value));
        }
        return;
    }
    value = value_copy(!value.kind && global ? global->value : value);
    if (!value.kind || is_open(capture->in, value) || !settle(capture->in, &value)) {
        value_clear(&value);
        return;
    }
    bool is_input = !data.kind && value.kind == VALUE_ARRAY && value_rows(value) == capture->rows;
    record_add(is_input ? capture->inputs : home, name, value);
    const Ast *definition = value.kind == VALUE_FUNCTION ? callable_of(value)->definition : nullptr;
    if (definition && !definition->span.source->is_library) {
        capture_tree(capture, definition, false);
    }
}

static bool has_parameter(const Ast *function, Name name) {
    for (int k = 0; k < function->count - 1; k++) {
        if (function->child[k]->name == name) {
            return true;
        }
    }
    return false;
}

static void capture_tree(Capture *capture, const Ast *ast, bool sees_locals) {
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    g_ptr_array_add(waiting, (void *)ast);
    while (waiting->len) {
        const Ast *next = g_ptr_array_steal_index_fast(waiting, waiting->len - 1);
        if (next->kind == AST_NAME && !(ast->kind == AST_FUNCTION && has_parameter(ast, next->name))) {
            capture_name(capture, next->name, sees_locals);
        }
        for (int k = next->count - 1; k >= 0; k--) {
            g_ptr_array_add(waiting, (void *)next->child[k]);
        }
    }
}

// Adds the model's columns from the table. A model of one column also takes its numbers as they are.
static bool take_inputs(Interp *in, const List *inputs, Value table, Record *names) {
    if (table.kind != VALUE_RECORD && inputs->count > 1) {
        return REFUSE(in, "`predict` takes a table of the model's %d columns, but this is %s", (int)inputs->count,
                      value_describe(table).text) ||
               MEND(in->diag, "write predict((%s = ..., %s = ...))", inputs->item[0].text->chars,
                    inputs->item[1].text->chars);
    }
    for (int64_t k = 0; k < inputs->count; k++) {
        const char *name = inputs->item[k].text->chars;
        Value column = table.kind == VALUE_RECORD ? record_get(table.record, name) : table;
        if (!column.kind) {
            return REFUSE(in, "the model needs a column `%s`, which this table lacks", name) ||
                   MEND(in->diag, "write predict((%s = ...))", name);
        }
        record_set(names, name, value_copy(column));
    }
    return true;
}

static bool call_predict(Interp *in, Arguments arguments, Value *out) {
    const Record *captured = arguments.callee->captured.record, *locals = record_get(captured, "locals").record;
    const Ast *model = callable_of(record_get(captured, "model"))->definition;
    g_auto(Value) names = value_copy(record_get(captured, "names"));
    if (!value_unshare(in->diag, &names) ||
        !take_inputs(in, record_get(captured, "inputs").list, arguments.value[0], names.record)) {
        return false;
    }
    Frame outer = frame_enter(in, model);
    for (int k = 0; k < locals->count; k++) {
        local_add(in, locals->field[k].name, value_copy(locals->field[k].value));
    }
    TraceRequest request = {.count = 1, .expressions = &model, .columns = names};
    g_auto(Trace) trace = {};
    NodeId node = NO_NODE;
    bool fine = trace_command(in, &request, &trace) && trace_node(in, &request, &trace, 0, &node);
    frame_leave(in, outer);
    if (fine && trace.leaf_count) {
        return REFUSE(in, "the model reads `%s`, which has no value any more", trace.unknowns.record->field[0].name);
    }
    Value table = arguments.value[0];
    if (fine && graph_shape(in->graph, node)->rank == 0 && value_rows(table) >= 0) {
        node = graph_broadcast(in->graph, node, VECTOR(value_rows(table)));
    }
    *out = fine ? value_node(node) : NO_VALUE;
    return fine;
}

Value predictor_new(Interp *in, const Job *job, const Ast *model, Value at, int64_t rows, Value *inputs) {
    static const Builtin predict = {.name = "predict",
                                    .parameters = "table",
                                    .call = call_predict,
                                    .help = "The fitted model on the rows of a table."};
    g_auto(Value) globals = interp_globals(in);
    Value captured = value_record(), names = value_record(), locals = value_record(), columns = value_list();
    *inputs = value_record();
    for (int k = 0; k < at.record->count; k++) {
        record_add(names.record, at.record->field[k].name, value_copy(at.record->field[k].value));
    }
    capture_tree(&(Capture){in, job, globals, rows, locals.record, names.record, inputs->record}, model, true);
    for (int k = 0; k < inputs->record->count; k++) {
        list_add(columns.list, value_text(inputs->record->field[k].name));
    }
    record_set(captured.record, "model", keep(model));
    record_set(captured.record, "names", names);
    record_set(captured.record, "locals", locals);
    record_set(captured.record, "inputs", columns);
    return function_native(&predict, captured);
}
