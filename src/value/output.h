// Where values and messages go. The command line supplies it; nothing else writes to the terminal.
#pragma once

#include "value/value.h"

typedef struct Output Output;
struct Output {
    Style style;
    bool json;
    // A shown value, on stdout. It holds no nodes; a function whose formula is known arrives as that formula.
    void (*show)(Output *self, Value value);
    // A line from `print`, on stdout.
    void (*print)(Output *self, const char *text);
    // A picture for the terminal, which may hold colour codes: on stdout, or on stderr with --json.
    void (*draw)(Output *self, const char *picture);
    // On stderr, with its place where the span has one.
    void (*warn)(Output *self, const Diag *warning);
    // A plain line on stderr, such as a step of `trace`.
    void (*note)(Output *self, const char *text);
    // Replaces the progress line, or with null removes it. Null itself where stderr is not a terminal.
    void (*progress)(Output *self, const char *text);
};
