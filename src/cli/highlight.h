// Colour for the line that is being typed.
#pragma once

#include <glib.h>

typedef struct {
    int rows, columns; // of the terminal
    int prompt_width;
    int cursor; // a byte offset in the line
} Layout;

// Appends the codes that draw the line, which is `entry` from `start` on, over itself in colour, and that put the
// cursor back. Appends nothing where it is not certain how the line lies on the screen.
void highlight(GString *out, const char *entry, size_t start, Layout layout);
