// Results as a person reads them. A result may have come from a file, so any field may be missing.
#include "interp/job/parts.h"

#include "base/number.h"
#include "print/show.h"

#include <inttypes.h>
#include <string.h>

constexpr int PAGE_WIDTH = 100;
constexpr int MOST_LISTED = 12;

static const char *text_field(const Record *record, const char *name) {
    Value value = record_get(record, name);
    return value.kind == VALUE_TEXT ? value.text->chars : "";
}

static int page_width(const Style *style) {
    return style->width > 0 ? style->width : PAGE_WIDTH;
}

static int line_width(const char *text) {
    const char *newline = strrchr(text, '\n');
    return show_width(newline ? newline + 1 : text);
}

static bool list_shape(void *shapes, Value leaf, const char *path, Value *) {
    Shape shape = value_is_numbers(leaf) ? value_shape(leaf) : SCALAR;
    g_ptr_array_add(shapes,
                    g_strdup_printf("%s %s", path + (*path == '.'), shape.rank > 0 ? shape_extents(&shape).text : "1"));
    return true;
}

// "<810 numbers in 4 arrays: [1].W 64×10, [1].b 10, ...>", with as many shapes as fit on a line.
static void append_shapes(GString *out, Value tree, const Style *style) {
    g_autoptr(GPtrArray) shapes = g_ptr_array_new_with_free_func(g_free);
    if (!value_map_leaves(tree, "", list_shape, shapes, nullptr)) {
        return;
    }
    g_string_append_printf(out, "<%" PRId64 " numbers in %u arrays", value_count_numbers(tree), shapes->len);
    for (guint k = 0; k < shapes->len; k++) {
        g_string_append(out, k == 0 ? ": " : ", ");
        if (line_width(out->str) + show_width(shapes->pdata[k]) + (int)strlen(", ...>") >= page_width(style)) {
            g_string_append(out, "...");
            break;
        }
        show_text(out, shapes->pdata[k]);
    }
    g_string_append_c(out, '>');
}

static void append_binding(GString *out, const char *name, Value value, const Style *style) {
    show_text(out, name);
    g_string_append(out, " = ");
    size_t start = out->len;
    show_value_inline(out, value, style);
    bool is_tree = value.kind == VALUE_RECORD || value.kind == VALUE_LIST;
    if (is_tree && line_width(out->str) > page_width(style) && value_count_numbers(value) > MOST_LISTED) {
        g_string_truncate(out, start);
        append_shapes(out, value, style);
    }
}

// Starts a new line where the item would not fit after the separator.
static void append_wrapped(GString *out, const char *separator, const GString *item, const Style *style) {
    bool fits = line_width(out->str) + (int)strlen(separator) + line_width(item->str) < page_width(style);
    g_string_append(out, fits ? separator : "\n");
    g_string_append(out, item->str);
}

static void append_point(GString *out, Value point, const char *separator, const Style *style) {
    int count = point.kind == VALUE_RECORD ? point.record->count : 0;
    g_autoptr(GString) item = g_string_new(nullptr);
    for (int k = 0; k < count && k <= MOST_LISTED; k++) {
        g_string_truncate(item, 0);
        if (k == MOST_LISTED && count > MOST_LISTED + 1) {
            g_string_printf(item, "and %d more", count - k);
        } else {
            append_binding(item, point.record->field[k].name, point.record->field[k].value, style);
        }
        if (k == 0) {
            g_string_append(out, item->str);
        } else {
            append_wrapped(out, separator, item, style);
        }
    }
}

void result_describe_status(GString *out, const Record *result) {
    const char *status = text_field(result, "status");
    Value steps = record_get(result, "steps");
    static const struct {
        const char *status, *words;
    } wordings[] = {
        {"converged", "converged in"},         {"done", "done after"},
        {"early_stop", "stopped early after"}, {"saddle", "ended on a saddle after"},
        {"limit", "reached the limit of"},
    };
    const char *words = nullptr;
    for (size_t k = 0; k < G_N_ELEMENTS(wordings); k++) {
        words = strcmp(status, wordings[k].status) == 0 ? wordings[k].words : words;
    }
    show_text(out, words ? words : status);
    g_string_append_printf(out, "%s %s step%s of ", words ? "" : " after",
                           steps.kind == VALUE_NUMBER ? number_rounded(steps.number, 15).text : "some",
                           steps.kind == VALUE_NUMBER && steps.number == 1 ? "" : "s");
    show_text(out, text_field(result, "optimizer"));
}

static void append_note(GString *out, const Record *result, const char *field, const char *words, const Style *style) {
    Value point = record_get(result, field);
    if (point.kind == VALUE_RECORD) {
        g_string_append_printf(out, "\n%s ", words);
        append_point(out, point, ", ", style);
    }
}

static void append_constraints(GString *out, const Record *result, const Style *style) {
    Value violation = record_get(result, "violation");
    Value multipliers = record_get(result, "multipliers");
    if (violation.kind != VALUE_NUMBER) {
        return;
    }
    g_string_append_printf(out, "\nviolation = %s", number_rounded(violation.number, 2).text);
    if (multipliers.kind != VALUE_NONE) {
        g_string_append(out, "    ");
        append_binding(out, "multipliers", multipliers, style);
    }
}

void result_describe_ending(GString *out, const Record *result, const Style *style) {
    result_describe_status(out, result);
    const char *message = text_field(result, "message");
    if (*message) {
        g_string_append(out, ": ");
        show_text(out, message);
    }
    append_constraints(out, result, style);
    append_note(out, result, "picked_start", "started from", style);
    append_note(out, result, "held_fixed", "held fixed:", style);
}

static void describe_result(GString *out, const Record *result, const Style *style) {
    append_point(out, record_get(result, "at"), "    ", style);
    g_autoptr(GString) item = g_string_new(nullptr);
    append_binding(item, "value", record_get(result, "value"), style);
    append_wrapped(out, "    ", item, style);
    if (record_find(result, NAME("validation"))) {
        g_string_truncate(item, 0);
        append_binding(item, "validation", record_get(result, "validation"), style);
        append_wrapped(out, "    ", item, style);
    }
    append_note(out, result, "stderr", "standard errors:", style);
    if (record_find(result, NAME("status"))) {
        g_string_append_c(out, '\n');
        result_describe_ending(out, result, style);
    }
}

const RecordKind result_kind = {"result", describe_result, "at"};

static void append_cell(GString *out, const Record *run, const char *field, const Style *style) {
    Value value = record_get(run, field);
    Style plain = *style;
    plain.width = 10 * PAGE_WIDTH;
    plain.digits = strcmp(field, "gradient") == 0 ? MIN(style->digits, 3) : style->digits;
    if (value.kind == VALUE_TEXT) {
        show_text(out, value.text->chars);
    } else if (value.kind == VALUE_RECORD) {
        append_point(out, value, ", ", &plain);
    } else {
        show_value_inline(out, value, &plain);
    }
}

// A row for each run. The point is left out where it is long.
static void describe_race(GString *out, const Record *race, const Style *style) {
    static const char *const fields[] = {"optimizer", "status", "steps", "value", "gradient", "at"};
    constexpr int COLUMNS = G_N_ELEMENTS(fields);
    constexpr int WIDEST_POINT = 50;
    Value runs = record_get(race, "runs");
    int64_t count = runs.kind == VALUE_LIST ? runs.list->count : 0;
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    int width[COLUMNS] = {};
    for (int64_t row = -1; row < count; row++) {
        for (int k = 0; k < COLUMNS; k++) {
            GString *cell = g_string_new(row < 0 ? fields[k] : "");
            if (row >= 0 && runs.list->item[row].kind == VALUE_RECORD) {
                append_cell(cell, runs.list->item[row].record, fields[k], style);
            }
            width[k] = MAX(width[k], line_width(cell->str));
            g_ptr_array_add(cells, g_string_free(cell, false));
        }
    }
    int shown = width[COLUMNS - 1] > WIDEST_POINT ? COLUMNS - 1 : COLUMNS;
    for (int64_t row = 0; row <= count; row++) {
        g_string_append(out, row > 0 ? "\n" : "");
        for (int k = 0; k < shown; k++) {
            const char *cell = cells->pdata[row * COLUMNS + k];
            g_string_append_printf(out, "%s%*s", cell, k + 1 < shown ? width[k] - line_width(cell) + 3 : 0, "");
        }
    }
}

const RecordKind race_kind = {"race", describe_race, nullptr};
