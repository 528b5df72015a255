#include "value/json_write.h"

#include "base/number.h"

#include <math.h>

void json_write_text(GString *out, const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_string_append_c(out, '"');
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (character == '"' || character == '\\') {
            g_string_append_c(out, '\\');
        }
        if (character == '\n') {
            g_string_append(out, "\\n");
        } else if (g_unichar_iscntrl(character)) {
            g_string_append_printf(out, "\\u%04x", character);
        } else {
            g_string_append_len(out, at, g_utf8_next_char(at) - at);
        }
    }
    g_string_append_c(out, '"');
}

static void write_number(GString *out, double number, bool truth) {
    if (truth) {
        g_string_append(out, number != 0 ? "true" : "false");
    } else if (!isfinite(number)) {
        json_write_text(out, number_exact(number).text);
    } else if (number == 0 && signbit(number)) {
        g_string_append(out, "-0.0"); // readers take -0 for the integer 0
    } else {
        NumberText written = number_exact(number);
        g_string_append_len(out, written.text, -1);
    }
}

// Writes the part along `axis` that starts at `numbers`, and returns its end.
static const double *write_axis(GString *out, const Array *array, int axis, const double *numbers) {
    g_string_append_c(out, '[');
    for (int64_t i = 0; i < array->shape.dim[axis]; i++) {
        if (i > 0) {
            g_string_append_len(out, ", ", 2);
        }
        if (axis + 1 < array->shape.rank) {
            numbers = write_axis(out, array, axis + 1, numbers);
        } else {
            write_number(out, *numbers++, array->truth);
        }
    }
    g_string_append_c(out, ']');
    return numbers;
}

static void write_list(GString *out, const List *list, Visibility most) {
    g_string_append_c(out, '[');
    for (int64_t i = 0; i < list->count; i++) {
        g_string_append(out, i > 0 ? ", " : "");
        json_write(out, list->item[i], most);
    }
    g_string_append_c(out, ']');
}

static void write_record(GString *out, const Record *record, Visibility most) {
    const char *separator = "";
    g_string_append_c(out, '{');
    for (int i = 0; i < record->count; i++) {
        if (record->field[i].visibility <= most) {
            g_string_append(out, separator);
            json_write_text(out, record->field[i].name);
            g_string_append(out, ": ");
            json_write(out, record->field[i].value, most);
            separator = ", ";
        }
    }
    g_string_append_c(out, '}');
}

void json_write(GString *out, Value value, Visibility most) {
    switch (value.kind) {
    case VALUE_NUMBER: write_number(out, value.number, value.truth); break;
    case VALUE_ARRAY: write_axis(out, value.array, 0, value.array->data); break;
    case VALUE_TEXT: json_write_text(out, value.text->chars); break;
    case VALUE_LIST: write_list(out, value.list, most); break;
    case VALUE_RECORD: write_record(out, value.record, most); break;
    default: g_string_append(out, "null");
    }
}
