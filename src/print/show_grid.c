// Matrices and tables: columns lined up at their decimal points, cut to the terminal.
#include "print/show_parts.h"

#include <inttypes.h>

constexpr int MOST_ROWS = 32;
constexpr int HEAD_ROWS = 8;
constexpr int TAIL_ROWS = 4;
constexpr int MOST_SLICES = 6;
constexpr int WIDEST_TEXT = 48;

// The cells of a column that are shown. Each is split at the place where it lines up with the others.
typedef struct {
    int count;
    char *cell[MOST_ROWS];
    int lead[MOST_ROWS]; // the width before that place
    int before, after;   // the widest of both parts
} Column;

static void column_clear(Column *column) {
    for (int k = 0; k < column->count; k++) {
        g_free(column->cell[k]);
    }
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Column, column_clear)

static int column_width(const Column *column) {
    return column->before + column->after;
}

// Takes the text.
static void column_add(Column *column, GString *text, int lead) {
    column->lead[column->count] = lead;
    column->before = MAX(column->before, lead);
    column->after = MAX(column->after, show_width(text->str) - lead);
    column->cell[column->count++] = g_string_free(text, false);
}

static void column_add_number(Column *column, double number, bool truth, const Style *style) {
    GString *text = g_string_new(nullptr);
    show_number(text, number, truth, style);
    column_add(column, text, (int)(truth ? text->len : strcspn(text->str, ".e")));
}

static void column_add_gap(Column *column) {
    column_add(column, g_string_new("⋮"), column->before > 0);
}

// Appends a cell and its `end`, and returns the spaces that are still owed to fill the column.
static int append_cell(GString *out, const Column *column, int row, const char *end) {
    show_spaces(out, column->before - column->lead[row]);
    g_string_append(out, column->cell[row]);
    g_string_append(out, end);
    return column->after - (show_width(column->cell[row]) - column->lead[row]);
}

static Cut cut_rows(int64_t rows) {
    return cut_to(rows, MOST_ROWS, HEAD_ROWS, TAIL_ROWS);
}

// Matrices.

typedef struct {
    const double *numbers;
    bool truth;
    Cut rows;
    int64_t columns;
    const Style *style;
} Sheet;

static Column sheet_column(const Sheet *sheet, int64_t j) {
    Column column = {};
    for (int64_t place = 0; place < cut_places(sheet->rows); place++) {
        int64_t i = cut_item(sheet->rows, place);
        if (i == GAP) {
            column_add_gap(&column);
        } else if (j == GAP) {
            column_add(&column, g_string_new("…"), 0);
        } else {
            column_add_number(&column, sheet->numbers[i * sheet->columns + j], sheet->truth, sheet->style);
        }
    }
    return column;
}

// As many columns as fit, the last one among them.
static Cut cut_columns(const Sheet *sheet) {
    g_auto(Column) last = sheet_column(sheet, sheet->columns - 1);
    int room = show_room(sheet->style) - (int)strlen("[[]]") - column_width(&last);
    int64_t head = 0;
    for (int64_t j = 0; j + 1 < sheet->columns; j++) {
        g_auto(Column) column = sheet_column(sheet, j);
        room -= column_width(&column) + 2;
        if (room < 0 && sheet->columns > 3) {
            return (Cut){sheet->columns, MAX(head, 1), 1};
        }
        head += room >= (int)strlen("., ");
    }
    return (Cut){sheet->columns, sheet->columns, 0};
}

// Returns whether all of it is shown.
static bool append_sheet(GString *out, const Sheet *sheet) {
    Cut across = cut_columns(sheet);
    int count = (int)cut_places(across);
    g_autofree Column *columns = g_new(Column, count);
    for (int k = 0; k < count; k++) {
        columns[k] = sheet_column(sheet, cut_item(across, k));
    }
    for (int row = 0; row < cut_places(sheet->rows); row++) {
        bool is_gap = cut_item(sheet->rows, row) == GAP;
        g_string_append(out, row == 0 ? "[" : "\n ");
        g_string_append(out, is_gap ? " " : "[");
        int owed = 0;
        for (int k = 0; k < count; k++) {
            show_spaces(out, owed);
            owed = append_cell(out, &columns[k], row, is_gap || k + 1 == count ? "" : ",") + 1 + is_gap;
        }
        if (!is_gap) {
            show_spaces(out, owed - 1);
            g_string_append(out, row + 1 == cut_places(sheet->rows) ? "]]" : "],");
        }
    }
    for (int k = 0; k < count; k++) {
        column_clear(&columns[k]);
    }
    return !cut_has_gap(across) && !cut_has_gap(sheet->rows);
}

// "[2, 1, :, :]" for a slice of the last two axes.
static void append_slice_label(GString *out, const Shape *shape, int64_t slice, const Style *style) {
    g_autoptr(GString) label = g_string_new(":, :]\n");
    for (int axis = shape->rank - 3; axis >= 0; axis--) {
        g_autofree char *index = g_strdup_printf("%" PRId64 ", ", slice % shape->dim[axis] + 1);
        g_string_prepend(label, index);
        slice /= shape->dim[axis];
    }
    show_coloured(out, style, COLOUR_FAINT, g_string_prepend_c(label, '[')->str);
}

void show_matrix(GString *out, const Array *array, const Style *style) {
    const Shape *shape = &array->shape;
    if (array->size == 0) {
        g_string_append_printf(out, "[] (%s)", shape_describe(shape).text);
        return;
    }
    Sheet sheet = {.truth = array->truth,
                   .rows = cut_rows(shape->dim[shape->rank - 2]),
                   .columns = shape->dim[shape->rank - 1],
                   .style = style};
    int64_t area = sheet.rows.count * sheet.columns;
    Cut slices = cut_to(array->size / area, MOST_SLICES, 2, 1);
    bool is_whole = shape->rank == 2;
    for (int64_t place = 0; place < cut_places(slices); place++) {
        int64_t slice = cut_item(slices, place);
        g_string_append(out, place > 0 ? "\n" : "");
        if (slice == GAP) {
            g_string_append(out, " ⋮");
            continue;
        }
        if (shape->rank > 2) {
            append_slice_label(out, shape, slice, style);
        }
        sheet.numbers = array->data + slice * area;
        is_whole &= append_sheet(out, &sheet);
    }
    if (!is_whole) {
        g_autofree char *note = g_strdup_printf("\n(%s)", shape_describe(shape).text);
        show_coloured(out, style, COLOUR_FAINT, note);
    }
}

// Tables.

// Gathers the columns of a table and of the tables within it. False where one of them is no plain column.
static bool gather_columns(const Record *record, const char *prefix, GPtrArray *titles, GArray *values) {
    for (int i = 0; i < record->count; i++) {
        const Field *field = &record->field[i];
        Value value = field->value;
        if (field->visibility != FIELD_SHOWN) {
            continue;
        }
        g_autoptr(GString) title = g_string_new(prefix);
        show_text_inline(title, field->name, false);
        if (value.kind == VALUE_RECORD) {
            if (strlen(prefix) > WIDEST_TEXT ||
                !gather_columns(value.record, g_string_append_c(title, '.')->str, titles, values)) {
                return false;
            }
            continue;
        }
        bool is_vector = value.kind == VALUE_ARRAY && (value.array->shape.rank == 1 || *prefix);
        bool is_list = value.kind == VALUE_LIST && (value.list->count == 0 || value.list->item[0].kind != VALUE_RECORD);
        if (!is_vector && !is_list) {
            return false;
        }
        g_ptr_array_add(titles, g_strdup(title->str));
        g_array_append_val(values, value);
    }
    return true;
}

static void column_add_item(Column *column, Value values, int64_t row, const Style *style) {
    Diag diag;
    g_auto(Value) item = NO_VALUE;
    if (values.kind == VALUE_LIST) {
        item = value_copy(values.list->item[row]);
    } else {
        Shape shape = shape_part(&values.array->shape, 1, values.array->shape.rank);
        if (value_of_numbers(&diag, shape, values.array->data + row * shape_size(&shape), &item)) {
            item.truth = values.array->truth;
        }
    }
    if (item.kind == VALUE_NUMBER) {
        column_add_number(column, item.number, item.truth, style);
        return;
    }
    GString *text = g_string_new(nullptr);
    if (item.kind == VALUE_TEXT) {
        show_text_inline(text, item.text->chars, false);
    } else if (item.kind == VALUE_ARRAY && item.array->size > 4) {
        g_string_printf(text, "<%s>", shape_extents(&item.array->shape).text);
    } else {
        show_value_inline(text, item, style);
    }
    if (g_utf8_strlen(text->str, -1) > WIDEST_TEXT) {
        g_string_append(g_string_truncate(text, g_utf8_offset_to_pointer(text->str, WIDEST_TEXT - 1) - text->str), "…");
    }
    column_add(column, text, 0);
}

// Widens the column for its title, which stands right above numbers and left above text.
static Column table_column(Value values, Cut rows, const char *title, const Style *style) {
    Column column = {};
    for (int64_t place = 0; place < cut_places(rows); place++) {
        int64_t row = cut_item(rows, place);
        if (row == GAP) {
            column_add_gap(&column);
        } else if (values.kind == VALUE_NONE) {
            column_add_number(&column, (double)row + 1, false, style);
        } else {
            column_add_item(&column, values, row, style);
        }
    }
    *(column.before ? &column.before : &column.after) += MAX(show_width(title) - column_width(&column), 0);
    return column;
}

static void append_table_note(GString *out, Cut rows, const GPtrArray *titles, guint shown, const Style *style) {
    g_autoptr(GString) note = g_string_new(nullptr);
    g_string_printf(note, "\n(%" PRId64 " row%s", rows.count, rows.count == 1 ? "" : "s");
    if (shown < titles->len) {
        g_string_append_printf(note, "; %u more column%s: ", titles->len - shown, titles->len - shown == 1 ? "" : "s");
    }
    for (guint k = shown; k < titles->len; k++) {
        g_string_append(note, k > shown ? ", " : "");
        if (show_width(note->str) + show_width(titles->pdata[k]) + 4 > show_room(style)) {
            g_string_append(note, "…");
            break;
        }
        g_string_append(note, titles->pdata[k]);
    }
    show_coloured(out, style, COLOUR_FAINT, g_string_append_c(note, ')')->str);
}

// Adds a column to every line; the first line holds the titles.
static void extend_lines(GString **lines, const Column *column, const char *title, const Style *style) {
    int spare = column_width(column) - show_width(title);
    show_spaces(lines[0], column->before ? spare : 0);
    show_coloured(lines[0], style, COLOUR_BOLD, title);
    show_spaces(lines[0], (column->before ? 0 : spare) + 2);
    for (int row = 0; row < column->count; row++) {
        bool is_faint = style->colour && lines[row + 1]->len == 0;
        g_string_append(lines[row + 1], is_faint ? "\033[" COLOUR_FAINT "m" : "");
        show_spaces(lines[row + 1], append_cell(lines[row + 1], column, row, is_faint ? "\033[0m" : "") + 2);
    }
}

bool show_table(GString *out, Value record, const Style *style) {
    g_autoptr(GPtrArray) titles = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(Value));
    if (value_rows(record) < 0 || !gather_columns(record.record, "", titles, values) || titles->len < 2) {
        return false;
    }
    Cut rows = cut_rows(value_rows(record));
    int line_count = (int)cut_places(rows) + 1;
    GString *lines[MOST_ROWS + 1] = {};
    for (int k = 0; k < line_count; k++) {
        lines[k] = g_string_new(nullptr);
    }
    g_auto(Column) numbers = table_column(NO_VALUE, rows, "", style);
    extend_lines(lines, &numbers, "", style);
    guint shown = 0;
    for (; shown < titles->len; shown++) {
        g_auto(Column) column = table_column(g_array_index(values, Value, shown), rows, titles->pdata[shown], style);
        if (shown > 0 && show_width(lines[0]->str) + column_width(&column) > show_room(style)) {
            break;
        }
        extend_lines(lines, &column, titles->pdata[shown], style);
    }
    for (int k = 0; k < line_count; k++) {
        g_autofree char *line = g_string_free(lines[k], false);
        g_string_append(out, k > 0 ? "\n" : "");
        g_string_append(out, g_strchomp(line));
    }
    if (cut_has_gap(rows) || shown < titles->len || rows.count == 0) {
        append_table_note(out, rows, titles, shown, style);
    }
    return true;
}
