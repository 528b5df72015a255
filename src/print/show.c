#include "print/show_parts.h"

#include "base/number.h"
#include "print/formula.h"

#include <inttypes.h>

// How many numbers, or items of a list, are shown whole on one line and on several.
constexpr int64_t MOST_INLINE = 12;
constexpr int64_t MOST_WRAPPED = 100;
constexpr int64_t MOST_ITEMS = 20;
// Lists can share their items, so that a small value stands for a huge text. These bound it.
constexpr int MAX_DEPTH = 12;
constexpr size_t MAX_LENGTH = 1 << 16;

void show_number(GString *out, double number, bool truth, const Style *style) {
    if (truth) {
        g_string_append(out, number != 0 ? "true" : "false");
    } else {
        g_string_append(out, number_rounded(number == 0 ? 0 : number, style->digits).text);
    }
}

void show_formula(GString *out, const Formula *formula) {
    Diag diag;
    if (!formula_print(&diag, out, formula->graph, formula->root, NOTATION_PLAIN)) {
        formula_print_as_written(out, formula->graph, formula->root, NOTATION_PLAIN);
    }
}

static void append_name(GString *out, Name name) {
    show_text_inline(out, name, !*name || field_plain_name(name) != name);
}

static const double *append_numbers(GString *out, const Array *array, int axis, const double *numbers,
                                    const Style *style) {
    g_string_append_c(out, '[');
    for (int64_t i = 0; i < array->shape.dim[axis]; i++) {
        g_string_append(out, i > 0 ? ", " : "");
        if (axis + 1 < array->shape.rank) {
            numbers = append_numbers(out, array, axis + 1, numbers, style);
        } else {
            show_number(out, *numbers++, array->truth, style);
        }
    }
    g_string_append_c(out, ']');
    return numbers;
}

// A value on one line. `is_whole` is lowered where anything is left out, and `limit` is the length at which to give up.
typedef struct {
    GString *out;
    const Style *style;
    size_t limit;
    bool is_whole;
} Line;

static void line_value(Line *line, Value value, int depth);

static void line_summary(Line *line, Value value) {
    line->is_whole = false;
    g_string_append_printf(line->out, "<%s", value_describe(value).text);
    if (value.kind != VALUE_ARRAY && value_rows(value) >= 0) {
        g_string_append_printf(line->out, " of %" PRId64 "%s", value_rows(value),
                               value.kind == VALUE_LIST ? "" : " rows");
    }
    g_string_append_c(line->out, '>');
}

static void line_list(Line *line, const List *list, int depth) {
    g_string_append_c(line->out, '[');
    for (int64_t i = 0; i < list->count; i++) {
        g_string_append(line->out, i > 0 ? ", " : "");
        line_value(line, list->item[i], depth + 1);
    }
    g_string_append_c(line->out, ']');
}

static void line_record(Line *line, const Record *record, int depth) {
    const char *separator = "";
    g_string_append_c(line->out, '(');
    for (int i = 0; i < record->count; i++) {
        if (record->field[i].visibility == FIELD_SHOWN) {
            g_string_append(line->out, separator);
            append_name(line->out, record->field[i].name);
            g_string_append(line->out, " = ");
            line_value(line, record->field[i].value, depth + 1);
            separator = ", ";
        }
    }
    g_string_append_c(line->out, ')');
    line->is_whole &= !record->kind || !record->kind->describe;
}

static void line_value(Line *line, Value value, int depth) {
    GString *out = line->out;
    if (depth > MAX_DEPTH || out->len > line->limit) {
        line->is_whole = false;
        g_string_append(out, "…");
        return;
    }
    switch (value.kind) {
    case VALUE_NUMBER: show_number(out, value.number, value.truth, line->style); break;
    case VALUE_TEXT: show_text_inline(out, value.text->chars, true); break;
    case VALUE_FORMULA: show_formula(out, value.formula); break;
    case VALUE_RECORD: line_record(line, value.record, depth); break;
    case VALUE_FUNCTION:
        g_string_append_printf(out, value.function->name ? "<function %s>" : "<a function>", value.function->name);
        break;
    case VALUE_ARRAY:
        if (value.array->size > MOST_INLINE || (value.array->size == 0 && value.array->shape.rank > 1)) {
            line_summary(line, value);
        } else {
            append_numbers(out, value.array, 0, value.array->data, line->style);
        }
        break;
    case VALUE_LIST:
        if (value.list->count > MOST_INLINE) {
            line_summary(line, value);
        } else {
            line_list(line, value.list, depth);
        }
        break;
    default: g_string_append(out, value_describe(value).text);
    }
}

void show_value_inline(GString *out, Value value, const Style *style) {
    if (value.kind == VALUE_TEXT) {
        show_text(out, value.text->chars);
    } else {
        line_value(&(Line){.out = out, .style = style, .limit = out->len + MAX_LENGTH}, value, 0);
    }
}

// Appends `item` after a comma, on a new line where the one at hand is full.
static void append_wrapped(GString *out, const char *item, bool is_first, int *column, const Style *style) {
    int width = show_width(item);
    if (!is_first) {
        bool fits = *column + width + 3 <= show_room(style);
        g_string_append(out, fits ? ", " : ",\n ");
        *column = fits ? *column + 2 : 1;
    }
    g_string_append(out, item);
    *column += width;
}

// A vector, or a list of texts.
static void show_sequence(GString *out, Value value, const Style *style) {
    Cut cut = cut_to(value_rows(value), MOST_WRAPPED, 5, 2);
    g_autoptr(GString) item = g_string_new(nullptr);
    int column = 1;
    g_string_append_c(out, '[');
    for (int64_t place = 0; place < cut_places(cut); place++) {
        int64_t i = cut_item(cut, place);
        g_string_assign(item, i == GAP ? "…" : "");
        if (i != GAP && value.kind == VALUE_ARRAY) {
            show_number(item, value.array->data[i], value.array->truth, style);
        } else if (i != GAP) {
            show_text_inline(item, value.list->item[i].text->chars, true);
        }
        append_wrapped(out, item->str, place == 0, &column, style);
    }
    g_string_append_c(out, ']');
    if (cut_has_gap(cut)) {
        g_string_printf(item, "\n(%" PRId64 " %s)", cut.count, value.kind == VALUE_ARRAY ? "elements" : "items");
        show_coloured(out, style, COLOUR_FAINT, item->str);
    }
}

static bool is_list_of_texts(const List *list) {
    for (int64_t i = 0; i < list->count; i++) {
        if (list->item[i].kind != VALUE_TEXT) {
            return false;
        }
    }
    return true;
}

static void show_nested(GString *out, Value value, const Style *style, int depth, size_t *budget);

// A value after a label, with all its lines lined up under the first. A record of several lines starts on its own.
static void append_labelled(GString *out, const char *label, Value value, const Style *style, int depth,
                            size_t *budget) {
    int indent = value.kind == VALUE_RECORD && g_str_has_suffix(label, "= ") ? 2 : show_width(label);
    Style narrower = *style;
    narrower.width = MAX(show_room(style) - show_width(label), 30);
    g_autoptr(GString) text = g_string_new(nullptr);
    show_nested(text, value, &narrower, depth + 1, budget);
    *budget -= MIN(*budget, text->len);
    g_string_append(out, label);
    if (indent < show_width(label) && strchr(text->str, '\n')) {
        g_string_truncate(out, out->len - 1);
        g_string_prepend_c(text, '\n');
    }
    for (const char *at = text->str; *at; at++) {
        g_string_append_c(out, *at);
        show_spaces(out, *at == '\n' && at[1] != '\n' ? indent : 0);
    }
}

static void show_items(GString *out, const List *list, const Style *style, int depth, size_t *budget) {
    Cut cut = cut_to(list->count, MOST_ITEMS, 5, 2);
    for (int64_t place = 0; place < cut_places(cut); place++) {
        int64_t i = cut_item(cut, place);
        g_string_append(out, place > 0 ? "\n" : "");
        if (i == GAP) {
            g_string_append(out, " ⋮");
        } else {
            g_autofree char *label = g_strdup_printf("[%" PRId64 "] ", i + 1);
            append_labelled(out, label, list->item[i], style, depth, budget);
        }
    }
}

static void show_fields(GString *out, const Record *record, const Style *style, int depth, size_t *budget) {
    const char *separator = "";
    for (int i = 0; i < record->count; i++) {
        if (record->field[i].visibility == FIELD_SHOWN) {
            g_autoptr(GString) label = g_string_new(nullptr);
            append_name(label, record->field[i].name);
            g_string_append(label, " = ");
            g_string_append(out, separator);
            append_labelled(out, label->str, record->field[i].value, style, depth, budget);
            separator = "\n";
        }
    }
}

// Appends the value on one line if all of it fits there, or if there is no budget for more.
static bool show_on_one_line(GString *out, Value value, const Style *style, bool must) {
    size_t start = out->len;
    Line line = {.out = out, .style = style, .limit = start + 4 * (size_t)show_room(style), .is_whole = true};
    line_value(&line, value, 0);
    bool fits = line.is_whole && show_width(out->str + start) <= show_room(style) && !strchr(out->str + start, '\n');
    if (!fits && !must) {
        g_string_truncate(out, start);
    }
    return fits || must;
}

// A record of pairs, such as intervals or a point, reads better on a line than as a table of two rows.
static bool holds_pairs(const Record *record) {
    for (int i = 0; i < record->count; i++) {
        if (record->field[i].value.kind != VALUE_ARRAY || record->field[i].value.array->size != 2) {
            return false;
        }
    }
    return true;
}

static void show_record(GString *out, Value value, const Style *style, int depth, size_t *budget) {
    const Record *record = value.record;
    if (record->kind && record->kind->describe) {
        record->kind->describe(out, record, style);
    } else if ((holds_pairs(record) || !show_table(out, value, style)) && !show_on_one_line(out, value, style, false)) {
        show_fields(out, record, style, depth, budget);
    }
}

static void show_nested(GString *out, Value value, const Style *style, int depth, size_t *budget) {
    bool is_tree = value.kind == VALUE_LIST || value.kind == VALUE_RECORD;
    bool is_spent = depth > MAX_DEPTH || *budget == 0;
    if (is_spent || (!is_tree && value.kind != VALUE_ARRAY)) {
        show_on_one_line(out, value, style, true);
    } else if (value.kind == VALUE_ARRAY && value.array->shape.rank > 1) {
        show_matrix(out, value.array, style);
    } else if (value.kind == VALUE_ARRAY || (value.kind == VALUE_LIST && is_list_of_texts(value.list))) {
        show_sequence(out, value, style);
    } else if (value.kind == VALUE_LIST) {
        if (!show_on_one_line(out, value, style, false)) {
            show_items(out, value.list, style, depth, budget);
        }
    } else {
        show_record(out, value, style, depth, budget);
    }
}

void show_value(GString *out, Value value, const Style *style) {
    size_t budget = MAX_LENGTH;
    if (value.kind == VALUE_TEXT) {
        show_text(out, value.text->chars);
    } else {
        show_nested(out, value, style, 0, &budget);
    }
}
