#include "cli/run.h"

#include "base/interrupt.h"

ExitCode run_source(Interp *in, Console *console, Source source) {
    g_autoptr(Script) script = script_new(source);
    Diag diag;
    if (!script_parse(&diag, script)) {
        console_error(console, &diag);
        return EXIT_ERROR;
    }
    bool ran = interp_run(in, script);
    if (!ran && !console->write_error) {
        console_error(console, interp_error(in));
    }
    if (interrupt_pending()) {
        return EXIT_INTERRUPTED;
    }
    if (!ran) {
        return EXIT_ERROR;
    }
    return interp_had_failure(in) ? EXIT_BAD_RESULT : EXIT_OK;
}
