#include "cli/highlight.h"

#include "print/show.h"
#include "syntax/parse.h"

static const char *const colours[] = {
    [ROLE_PLAIN] = "0",
    [ROLE_KEYWORD] = COLOUR_MAGENTA,
    [ROLE_LITERAL] = COLOUR_CYAN,
    [ROLE_COMMENT] = COLOUR_FAINT,
};

// The row of the cursor, from the prompt's; -1 where the line is too long, or holds a character of unusual width.
static int cursor_row(const char *line, Layout layout) {
    int row = 0, column = layout.prompt_width, found = 0;
    for (const char *at = line; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        bool is_narrow =
            g_unichar_isprint(character) && !g_unichar_iswide(character) && !g_unichar_iszerowidth(character);
        // Terminals and readline disagree on a line break after a full row.
        if (character == '\n' ? column == 0 && at[-1] != '\n' : !is_narrow) {
            return -1;
        }
        if (character == '\n' || ++column == layout.columns) {
            row++;
            column = 0;
        }
        found = at - line < layout.cursor ? row : found;
    }
    return row < layout.rows ? found : -1;
}

void highlight(GString *out, const char *entry, size_t start, Layout layout) {
    int row = g_utf8_validate(entry, -1, nullptr) ? cursor_row(entry + start, layout) : -1;
    if (row < 0) {
        return;
    }
    g_string_append(out, "\0337\r");
    if (row > 0) {
        g_string_append_printf(out, "\033[%dA", row);
    }
    g_string_append_printf(out, "\033[%dC", layout.prompt_width);
    g_autofree Role *roles = parse_roles(entry);
    Role role = ROLE_PLAIN;
    for (size_t at = start; entry[at]; at++) {
        if (roles[at] != role) {
            role = roles[at];
            g_string_append_printf(out, "\033[0m\033[%sm", colours[role]);
        }
        g_string_append_c(out, entry[at]);
    }
    g_string_append(out, "\033[0m\0338");
}
