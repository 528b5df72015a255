// Running one text, for a script and for each entry of the REPL.
#pragma once

#include "cli/console.h"
#include "interp/interp.h"

typedef enum : uint8_t {
    EXIT_OK = 0,
    EXIT_ERROR = 1,
    EXIT_USAGE = 2,
    EXIT_BAD_RESULT = 3,
    EXIT_INTERRUPTED = 130,
    EXIT_CLOSED_PIPE = 141,
} ExitCode;

// Reports any error itself.
ExitCode run_source(Interp *in, Console *console, Source source);
