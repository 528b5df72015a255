// The Output of the command line: stdout and stderr, for people or as JSON.
#pragma once

#include "value/output.h"

typedef struct {
    Output output;
    Style message_style; // of stderr
    bool shows_progress; // a progress line stands on the screen
    int write_error;     // the errno of a failed write to stdout, or 0
} Console;

void console_init(Console *console, int digits, bool json);
// Follows a terminal that was resized.
void console_measure(Console *console);
// Writes the text and a line end to stdout. A failure stops the script as Ctrl-C does, and sets `write_error`.
void console_write(Console *console, const char *text);
void console_error(Console *console, const Diag *error);
