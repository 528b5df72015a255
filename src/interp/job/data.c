// The tables after `over` and `validate`.
#include "interp/job/parts.h"

#include "base/cluster.h"
#include "data/cell.h"
#include "interp/data_builtins.h"
#include "interp/eval.h"

#include <inttypes.h>

static bool check_rows(Interp *in, Span span, const Record *table) {
    for (const Field *column = table->field; column < table->field + table->count; column++) {
        int64_t rows = value_rows(column->value);
        if (rows < 0) {
            return FAIL(in->diag, span, "`%s` is %s, which has no rows", column->name,
                        value_describe(column->value).text) ||
                   MEND(in->diag, "data is a table, a file's name, or arrays with one row for each example");
        }
        int64_t first_rows = value_rows(table->field->value);
        if (rows != first_rows) {
            return FAIL(in->diag, span, "`%s` has %" PRId64 " rows, but `%s` has %" PRId64, table->field->name,
                        first_rows, column->name, rows);
        }
    }
    return (table->count > 0 && value_rows(table->field->value) > 0) || FAIL(in->diag, span, "the data has no rows");
}

// An array, or where the expression gives a file's name, what the file holds.
static bool eval_data(Interp *in, const Ast *ast, Value *out) {
    g_auto(Value) value = NO_VALUE;
    if (!eval_known(in, ast, "the data", &value)) {
        return false;
    }
    if (value.kind != VALUE_TEXT) {
        *out = value_take(&value);
        return true;
    }
    Span outer = in->span;
    in->span = ast->span;
    bool ok = load_path(in, value.text->chars, (LoadOptions){}, out);
    in->span = outer;
    return ok;
}

static bool add_column(Interp *in, Span span, Record *table, Name name, Value column) {
    if (record_find(table, name)) {
        return FAIL(in->diag, span, "the data has two columns called `%s`", name);
    }
    record_set(table, name, value_copy(column));
    return true;
}

static bool add_item(Interp *in, const Ast *item, Record *table) {
    g_auto(Value) value = NO_VALUE;
    if (!eval_data(in, item, &value)) {
        return false;
    }
    if (value.kind != VALUE_RECORD) {
        if (item->kind == AST_NAME || item->kind == AST_FIELD) {
            return add_column(in, item->span, table, item->name, value);
        }
        return FAIL(in->diag, item->span, "these rows have no name") ||
               MEND(in->diag, "write `over (name = %.*s)`", SPAN_TEXT(item->span));
    }
    for (int k = 0; k < value.record->count; k++) {
        if (!add_column(in, item->span, table, value.record->field[k].name, value.record->field[k].value)) {
            return false;
        }
    }
    return true;
}

bool over_eval(Interp *in, const Clause *clause, Value *out) {
    g_auto(Value) table = value_record();
    for (int k = 0; k < clause->count; k++) {
        if (!add_item(in, clause->item[k], table.record)) {
            return false;
        }
    }
    if (!check_rows(in, clause->span, table.record)) {
        return false;
    }
    *out = value_take(&table);
    return true;
}

bool data_validation(Task *task, const Ast *ast, Value *out) {
    Interp *in = task->in;
    if (!eval_data(in, ast, out)) {
        return false;
    }
    if (out->kind != VALUE_RECORD) {
        return FAIL(in->diag, ast->span, "`validate` takes a table, not %s", value_describe(*out).text) ||
               MEND(in->diag, "name its columns as the objective does: `validate = (X = X_test, y = y_test)`");
    }
    Value used = task->job.trace.used;
    for (int k = 0; used.kind == VALUE_RECORD && k < used.record->count; k++) {
        Name name = used.record->field[k].name;
        if (record_get(out->record, name).kind == VALUE_NONE) {
            return FAIL(in->diag, ast->span, "the validation data has no column `%s`", name) ||
                   MEND(in->diag, "it needs the same columns as the data after `over`");
        }
    }
    int64_t left_out = 0;
    return check_rows(in, ast->span, out->record) && data_drop_missing(task, ast->span, out, &(Share){}, &left_out);
}

// Quickly, as nearly all data is whole.
static bool may_miss_cells(Value column) {
    if (column.kind != VALUE_ARRAY) {
        return column.kind == VALUE_LIST;
    }
    const double *numbers = column.array->data;
    double zero = 0;
#pragma omp simd reduction(+ : zero)
    for (int64_t i = 0; i < column.array->size; i++) {
        zero += numbers[i] * 0;
    }
    return zero != 0;
}

// Marks the rows that miss a cell in the column; `misses` stays null until one does. Gives the first, from 1, or 0.
static int64_t mark_missing(Value column, bool **misses) {
    int64_t rows = may_miss_cells(column) ? value_rows(column) : 0;
    int64_t first = 0;
    for (int64_t row = rows - 1; row >= 0; row--) {
        if (column_misses_row(column, row)) {
            *misses = *misses ? *misses : g_new0(bool, rows);
            (*misses)[row] = true;
            first = row + 1;
        }
    }
    return first;
}

// The first such row of any process, counted over all the rows.
static int64_t first_in_job(const Share *share, int64_t row) {
    if (share->rows == 0) {
        return row;
    }
    bool is_first = share_of_count(row > 0).first == 0 && row > 0;
    double whole = is_first ? (double)(share->first + row) : 0;
    cluster_sum(1, &whole);
    return (int64_t)whole;
}

static bool drop_rows(Diag *diag, Value *table, const bool *misses) {
    int64_t rows = value_rows(*table);
    g_autofree int64_t *kept = g_new(int64_t, rows);
    int64_t count = 0;
    for (int64_t row = 0; row < rows; row++) {
        kept[count] = row;
        count += !misses[row];
    }
    Value whole = NO_VALUE;
    if (!value_pick_rows(diag, *table, count, kept, &whole)) {
        return false;
    }
    value_clear(table);
    *table = whole;
    return true;
}

bool data_drop_missing(Task *task, Span span, Value *table, Share *share, int64_t *left_out) {
    Diag *diag = task->in->diag;
    Value used = task->job.trace.used;
    g_autofree bool *misses = nullptr;
    for (int k = 0; used.kind == VALUE_RECORD && k < used.record->count; k++) {
        Name name = used.record->field[k].name;
        int64_t row = first_in_job(share, mark_missing(record_get(table->record, name), &misses));
        if (row > 0 && !task->goal->leaves_out_missing) {
            return FAIL(diag, span, "row %" PRId64 " has no value in column `%s`", row, name) ||
                   MEND(diag, "fill the cell in, or leave such rows out with `dropna`");
        }
    }
    int64_t before = share->rows > 0 ? share->rows : value_rows(*table);
    if (misses && !drop_rows(diag, table, misses)) {
        return false;
    }
    int64_t after = value_rows(*table);
    if (share->rows > 0) {
        *share = share_of_count(after);
        after = share->rows;
    }
    *left_out = before - after;
    return after > 0 || FAIL(diag, span, "every row misses a cell in a column that is used");
}
