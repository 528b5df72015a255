// The interpreter as the command line sees it.
#pragma once

#include "syntax/parse.h"
#include "value/output.h"

typedef struct Interp Interp;

typedef struct {
    uint64_t seed;
    int argument_count;
    const char *const *arguments; // what arg(1), arg(2), ... give
} Settings;

Interp *interp_new(Settings settings, Output *output);
void interp_free(Interp *in);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Interp, interp_free)

// Runs a parsed script's statements, showing their values, until one fails or Ctrl-C is pending. The error's span is
// good until the next run.
[[nodiscard]] bool interp_run(Interp *in, Script *script);
const Diag *interp_error(const Interp *in);
// Whether a check has failed or a run has ended badly.
bool interp_had_failure(const Interp *in);

// A record of the user's names.
Value interp_globals(const Interp *in);
// Forgets one name, or with null all of them. False where the name has no value.
bool interp_forget(Interp *in, Name name);

// What `help` says of a function, a constant or an optimizer.
typedef struct {
    Name name;
    const char *topic;     // the library file or the table of built-in functions that it is in
    const char *signature; // "huber(p, y, delta = 1)"
    const char *help;
    const char *example; // nabla statements
    const char *source;  // null where it is written in C
    bool is_optimizer;
} HelpEntry;

// An array of HelpEntry for the whole library, by topic. It lasts as long as the interpreter.
const GArray *interp_library_help(Interp *in);
// The definition of a function as the user wrote it, or its signature where it has no text. The caller frees it.
char *interp_function_text(Value function);
