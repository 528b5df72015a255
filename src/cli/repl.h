// The REPL.
#pragma once

#include "cli/run.h"

ExitCode repl_run(Interp *in, Console *console, bool greets);
