// Text on a terminal: how wide it is, and how it is kept from sending commands.
#include "print/show_parts.h"

static bool is_harmful(gunichar character) {
    bool reorders = (character >= 0x202A && character <= 0x202E) || (character >= 0x2066 && character <= 0x2069);
    return g_unichar_iscntrl(character) || reorders;
}

// Those of `\n`, `\t`, `"` and `\` that are in `escaped` are written as nabla's escapes.
static void append_safely(GString *out, const char *text, const char *escaped) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (strchr(escaped, *at)) {
            const char letter[] = {*at, '\0'};
            g_autofree char *escape = g_strescape(letter, nullptr);
            g_string_append(out, escape);
        } else if (is_harmful(character) && character != '\n' && character != '\t') {
            g_string_append_printf(out, character < 0x100 ? "\\x%02x" : "\\u%04x", character);
        } else {
            g_string_append_len(out, at, g_utf8_next_char(at) - at);
        }
    }
}

void show_text(GString *out, const char *text) {
    append_safely(out, text, "");
}

void show_text_inline(GString *out, const char *text, bool quoted) {
    g_string_append(out, quoted ? "\"" : "");
    append_safely(out, text, quoted ? "\n\t\"\\" : "\n\t");
    g_string_append(out, quoted ? "\"" : "");
}

void show_coloured(GString *out, const Style *style, const char *colour, const char *text) {
    if (style->colour) {
        g_string_append_printf(out, "\033[%sm", colour);
    }
    show_text(out, text);
    g_string_append(out, style->colour ? "\033[0m" : "");
}

int show_width(const char *text) {
    int width = 0;
    bool in_code = false;
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        if (in_code || character == '\033') {
            in_code = character != 'm';
        } else if (!g_unichar_iszerowidth(character)) {
            width += 1 + g_unichar_iswide(character);
        }
    }
    return width;
}

void show_spaces(GString *out, int count) {
    for (int k = 0; k < count; k++) {
        g_string_append_c(out, ' ');
    }
}
