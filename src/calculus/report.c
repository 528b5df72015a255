#include "calculus/report.h"

#include "calculus/subject.h"
#include "diff/lower.h"
#include "print/formula.h"
#include "print/show.h"
#include "simplify/simplify.h"

#include <string.h>

constexpr int LONGEST_SPAN = 200;
constexpr int MOST_FIXED = 8;

Value report_new(const RecordKind *kind, const Subject *subject) {
    Value report = value_record();
    report.record->kind = kind;
    report_set(report.record, "_fixed", value_copy(subject->fixed));
    return report;
}

Value *report_field(Record *record, const char *name) {
    Field *field = record_set(record, name, NO_VALUE);
    field->visibility = *name == '_' ? FIELD_PRIVATE : FIELD_SHOWN;
    return &field->value;
}

void report_set(Record *record, const char *name, Value value) {
    *report_field(record, name) = value;
}

const char *report_text(const Record *record, const char *name) {
    Value value = record_get(record, name);
    return value.kind == VALUE_TEXT ? value.text->chars : "";
}

static void append_formula(GString *out, Graph *graph, NodeId id, bool simplified) {
    Diag ignored = {};
    if (simplified && lower_for_reading(&ignored, graph, 1, &id)) {
        id = simplify(graph, id);
    }
    if (formula_size(graph, id) > LONGEST_QUOTED) {
        g_string_append(out, "(a long formula)");
    } else {
        formula_print_as_written(out, graph, id, NOTATION_PLAIN);
    }
}

void say(GString *out, Graph *graph, const char *text, const Holes *holes) {
    for (const char *c = text; *c; c++) {
        if (*c == '{') {
            append_formula(out, graph, holes->HOLE(g_ascii_tolower(c[1])), g_ascii_isupper(c[1]));
            c += 2;
        } else {
            g_string_append_c(out, *c);
        }
    }
}

Value text_as_written(Graph *graph, NodeId id) {
    g_autoptr(GString) text = g_string_new("");
    formula_print_as_written(text, graph, id, NOTATION_PLAIN);
    return value_text(text->str);
}

Value text_of_span(Span span) {
    g_autofree char *written = g_strndup(span.source->text + span.start, span.end - span.start);
    if (strchr(written, '\n') || g_utf8_strlen(written, -1) > LONGEST_SPAN) {
        return value_text("the expression");
    }
    g_autoptr(GString) text = g_string_new("");
    show_text(text, written);
    return value_text(text->str);
}

void describe_verdict(GString *out, bool ok, const Style *style) {
    show_coloured(out, style, ok ? COLOUR_GREEN : COLOUR_RED, ok ? "✓ " : "✗ ");
}

void describe_field(GString *out, const Record *record, const char *name, const Style *style) {
    show_value_inline(out, record_get(record, name), style);
}

void describe_point(GString *out, Value point, const Style *style) {
    for (int k = 0; point.kind == VALUE_RECORD && k < point.record->count; k++) {
        g_string_append(out, k ? ", " : "");
        show_text(out, point.record->field[k].name);
        g_string_append(out, " = ");
        show_value_inline(out, point.record->field[k].value, style);
    }
}

void describe_exact_point(GString *out, Value point, const Style *style) {
    Style exact = *style;
    int64_t count = value_count_numbers(point);
    g_autofree double *numbers = g_new(double, count + 1);
    value_flatten(point, numbers);
    for (int64_t k = 0; k < count; k++) {
        exact.digits = MAX(exact.digits, digits_of(numbers[k]));
    }
    describe_point(out, point, &exact);
}

void describe_fixed(GString *out, const Record *record, const Style *style) {
    Value fixed = record_get(record, "_fixed");
    if (fixed.kind == VALUE_RECORD && fixed.record->count) {
        Record first = *fixed.record;
        first.count = MIN(first.count, MOST_FIXED);
        g_string_append(out, "\n  held fixed: ");
        describe_point(out, (Value){.kind = VALUE_RECORD, .record = &first}, style);
        g_string_append(out, fixed.record->count > MOST_FIXED ? ", ..." : "");
    }
}

static void free_cell(void *cell) {
    g_string_free(cell, true);
}

Columns columns_new(const char *alignment) {
    return (Columns){alignment, g_ptr_array_new_with_free_func(free_cell)};
}

GString *columns_cell(Columns *columns, const char *text) {
    GString *cell = g_string_new(text);
    g_ptr_array_add(columns->cells, cell);
    return cell;
}

void columns_finish(Columns *columns, GString *out) {
    size_t count = strlen(columns->alignment);
    g_autofree int *widths = g_new0(int, count);
    GString **cells = (GString **)columns->cells->pdata;
    for (guint k = 0; k < columns->cells->len; k++) {
        widths[k % count] = MAX(widths[k % count], show_width(cells[k]->str));
    }
    for (guint k = 0; k < columns->cells->len; k++) {
        int padding = widths[k % count] - show_width(cells[k]->str);
        bool right = columns->alignment[k % count] == 'r';
        g_string_append_printf(out, "%s%*s%s%*s", k % count ? "   " : "\n  ", right ? padding : 0, "", cells[k]->str,
                               right ? 0 : padding, "");
        while (k % count == count - 1 && out->str[out->len - 1] == ' ') {
            g_string_truncate(out, out->len - 1);
        }
    }
    g_clear_pointer(&columns->cells, g_ptr_array_unref);
}
