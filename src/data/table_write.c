#include "base/interrupt.h"
#include "base/number.h"
#include "data/cell.h"
#include "data/formats.h"

#include <csv.h>

// Anything but a plain word is quoted, so that no reader can take a part of it for a separator or a comment.
static void write_text(GString *out, Slice text, bool guard) {
    guard |= cell_needs_guard(text);
    bool plain = !guard && text.start < text.end;
    for (const char *at = text.start; plain && at < text.end; at++) {
        plain = g_ascii_isalnum(*at) || strchr("_-.", *at);
    }
    if (plain) {
        g_string_append_len(out, text.start, slice_length(text));
        return;
    }
    g_autofree char *cell = g_strdup_printf("%s%.*s", guard ? "'" : "", (int)slice_length(text), text.start);
    size_t start = out->len, length = strlen(cell), room = 2 * length + 2;
    g_string_set_size(out, start + room);
    g_string_truncate(out, start + csv_write(out->str + start, room, cell, length));
}

static bool is_column(Value value) {
    bool fits = value.kind == VALUE_LIST || (value.kind == VALUE_ARRAY && value.array->shape.rank == 1);
    for (int64_t i = 0; value.kind == VALUE_LIST && i < value.list->count; i++) {
        fits &= value.list->item[i].kind == VALUE_TEXT || value.list->item[i].kind == VALUE_NUMBER;
    }
    return fits;
}

static void write_header(GString *out, const Record *table, char separator) {
    // Names such as 10 and 20 could be taken for a row of data.
    bool any_word = false;
    for (int k = 0; k < table->count; k++) {
        Name name = table->field[k].name;
        any_word |=
            table->field[k].value.kind == VALUE_ARRAY && cell_kind((Slice){name, name + strlen(name)}) == CELL_WORD;
    }
    for (int k = 0; k < table->count; k++) {
        Slice name = {table->field[k].name, table->field[k].name + strlen(table->field[k].name)};
        write_text(out, name, !any_word && cell_kind(name) & ~CELL_WORD);
        g_string_append_c(out, k + 1 < table->count ? separator : '\n');
    }
}

static bool write_table(Diag *diag, Value table, char separator, GString *out) {
    const Record *record = table.record;
    g_autofree bool *like_numbers = g_new0(bool, record->count);
    for (int k = 0; k < record->count; k++) {
        Value column = record->field[k].value;
        if (!is_column(column)) {
            return FAIL(diag, NO_SPAN, "`%s` is %s, which cannot be one column of a table", record->field[k].name,
                        value_describe(column).text) ||
                   MEND(diag, "save it as .json, which holds any data");
        }
        like_numbers[k] = column.kind == VALUE_LIST && column_first_word(column.list) < 0;
    }
    int64_t rows = value_rows(table);
    if (rows < 0) {
        return FAIL(diag, NO_SPAN, "this record is not a table: its fields differ in length") ||
               MEND(diag, "save it as .json, which holds any data");
    }
    write_header(out, record, separator);
    for (int64_t row = 0; row < rows && !interrupt_pending(); row++) {
        for (int k = 0; k < record->count; k++) {
            Value column = record->field[k].value;
            Value cell = column.kind == VALUE_LIST ? column.list->item[row] : value_number(column.array->data[row]);
            if (cell.kind == VALUE_TEXT) {
                Slice text = cell_of_text(cell.text);
                write_text(out, text, like_numbers[k] && cell_kind(text) != CELL_EMPTY);
            } else {
                g_string_append(out, number_exact(cell.number).text);
            }
            g_string_append_c(out, k + 1 < record->count ? separator : '\n');
        }
    }
    return interrupt_check(diag);
}

bool table_write(Diag *diag, Value value, char separator, GString *out) {
    if (value.kind == VALUE_RECORD) {
        return write_table(diag, value, separator, out);
    }
    Shape shape = value_is_numbers(value) ? value_shape(value) : SCALAR;
    if (!value_is_numbers(value) || shape.rank > 2) {
        return FAIL(diag, NO_SPAN, "such a file holds a table, a vector or a matrix, but this is %s",
                    value_describe(value).text) ||
               MEND(diag, "save it as .json, which holds any data");
    }
    int64_t columns = shape.rank == 2 ? shape.dim[1] : 1, size = shape_size(&shape);
    for (int64_t i = 0; i < size && !interrupt_pending(); i++) {
        g_string_append(out, number_exact(value_data(&value)[i]).text);
        g_string_append_c(out, (i + 1) % columns ? separator : '\n');
    }
    return interrupt_check(diag);
}
