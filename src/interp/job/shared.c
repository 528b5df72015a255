// `over "file"` under `mpiexec`: each process reads its own share of the rows.
#include "interp/job/parts.h"

#include "base/cluster.h"
#include "interp/data_builtins.h"
#include "interp/eval.h"
#include "optim/fit/structure.h"

// The name of a text table, where that is all that the clause gives; else NO_VALUE.
static Value file_to_share(Interp *in, const Clause *over) {
    g_auto(Value) name = NO_VALUE;
    uint64_t draws = in->draws;
    bool is_text = over->count == 1 && eval(in, over->item[0], &name) && name.kind == VALUE_TEXT;
    in->draws = draws;
    if (!is_text) {
        return NO_VALUE;
    }
    g_autofree char *path = resolve_path(in, name.text->chars);
    g_autofree char *lower = g_ascii_strdown(path, -1);
    bool is_table = !g_str_has_suffix(lower, ".json") && !g_str_has_suffix(lower, ".npy");
    return is_table && g_file_test(path, G_FILE_TEST_IS_REGULAR) ? value_take(&name) : NO_VALUE;
}

// A column that is text in any share becomes the same stand-in in all, so that all trace alike.
static void agree_on_columns(Record *table, int64_t rows) {
    for (Field *column = table->field; column < table->field + table->count; column++) {
        if (cluster_any(column->value.kind != VALUE_ARRAY)) {
            value_clear(&column->value);
            column->value = value_list();
            g_auto(Value) blank = value_text("");
            for (int64_t row = 0; row < rows; row++) {
                list_add(column->value.list, value_copy(blank));
            }
        }
    }
}

bool shared_load(Task *task, const Clause *over) {
    Interp *in = task->in;
    if (cluster_size() == 1) {
        return false;
    }
    g_auto(Value) name = file_to_share(in, over);
    g_auto(Value) table = NO_VALUE;
    in->span = over->span;
    bool is_read =
        name.kind == VALUE_TEXT &&
        load_path(in, name.text->chars, (LoadOptions){.part = cluster_rank(), .parts = cluster_size()}, &table);
    int columns = is_read && table.kind == VALUE_RECORD && value_rows(table) > 0 ? table.record->count : 0;
    *in->diag = (Diag){};
    if (cluster_any(cluster_first(columns) != columns || columns == 0)) {
        return false;
    }
    agree_on_columns(table.record, value_rows(table));
    task->share = share_of_count(value_rows(table));
    task->job.data = value_take(&table);
    return true;
}

Value shared_columns(const Task *task) {
    if (task->share.rows == 0) {
        return value_copy(task->job.data);
    }
    Value columns = value_record();
    const Record *table = task->job.data.record;
    for (const Field *column = table->field; column < table->field + table->count; column++) {
        Value value = value_list();
        if (column->value.kind == VALUE_ARRAY) {
            value_clear(&value);
            value = value_node(shares_column(task->in->graph, column->value.array, task->share));
        } else {
            list_add(value.list, value_text(""));
        }
        record_set(columns.record, column->name, value);
    }
    return columns;
}

bool shared_uses_text(const Task *task) {
    const Record *used = task->job.trace.used.record;
    bool uses_text = false;
    for (int k = 0; k < used->count; k++) {
        uses_text |= record_get(task->job.data.record, used->field[k].name).kind != VALUE_ARRAY;
    }
    return uses_text;
}

bool shared_check_rows(const Task *task) {
    Interp *in = task->in;
    const List *values = task->job.trace.values.list;
    g_autoptr(GArray) roots = g_array_new(false, false, sizeof(NodeId));
    for (int64_t k = 0; k < values->count; k++) {
        if (values->item[k].kind == VALUE_NODE) {
            g_array_append_val(roots, values->item[k].node);
        }
    }
    NodeId coupling = graph_couples_rows(in->graph, (int)roots->len, (const NodeId *)roots->data, task->share.rows);
    if (!coupling) {
        return true;
    }
    Span span = graph_node(in->graph, coupling)->span;
    return FAIL(in->diag, span.source && !span.source->is_library ? span : task->job.ast->mark,
                "this ties each row to other rows, but under `mpiexec` the rows are in different processes") ||
           MEND(in->diag, "make it a column of the file, or write `over load(...)` to give every process all the rows");
}
