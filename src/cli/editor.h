// Reading the REPL's entries, with readline.
#pragma once

#include "cli/console.h"
#include "interp/interp.h"

void editor_start(Interp *in, const Console *console);
// One entry, of as many lines as its statement needs; empty after Ctrl-C, and null at the end of the input. The caller
// frees it. A first line that `is_whole` is not shown to the parser.
char *editor_read(bool (*is_whole)(const char *line));
// Drops what was typed ahead, as the terminal does with its own share on Ctrl-C.
void editor_drop_input(void);
void editor_stop(void);
