#include "base/diag.h"

#include <glib.h>

[[gnu::format(printf, 3, 0)]] static void write_cut(char *text, size_t size, const char *format, va_list arguments) {
    // Through a copy, because the arguments may quote the text that is replaced.
    g_autofree char *whole = g_strdup_vprintf(format, arguments);
    g_autofree char *valid = g_utf8_make_valid(whole, -1);
    if (g_strlcpy(text, valid, size) >= size) {
        g_strlcpy(g_utf8_find_prev_char(text, text + size - sizeof "..."), "...", sizeof "...");
    }
}

void diag_set(Diag *diag, Span span, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_cut(diag->cause, sizeof diag->cause, format, arguments);
    va_end(arguments);
    diag->span = span;
    diag->mend[0] = '\0';
}

void diag_mend(Diag *diag, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_cut(diag->mend, sizeof diag->mend, format, arguments);
    va_end(arguments);
}

Place span_place(Span span) {
    const char *text = span.source->text;
    Place place = {.line = MAX(span.source->first_line, 1), .column = 1, .line_start = text};
    for (uint32_t i = 0; i < span.start; i++) {
        if (text[i] == '\n') {
            place = (Place){.line = place.line + 1, .column = 1, .line_start = text + i + 1};
        } else {
            bool continues_a_character = (text[i] & 0xC0) == 0x80;
            place.column += !continues_a_character;
        }
    }
    return place;
}
