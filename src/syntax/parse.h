// Text to tree.
#pragma once

#include "base/arena.h"
#include "syntax/ast.h"

// A text and its tree. `source` comes first, so that a span leads back to its script.
typedef struct {
    Source source;
    int refs;
    Arena arena;
    const Ast *root; // an AST_BODY of the statements
} Script;

// Copies what it needs of `source`.
Script *script_new(Source source);
void script_unref(Script *script);

static inline Script *script_ref(Script *script) {
    script->refs++;
    return script;
}

static inline Script *script_of(const Ast *ast) {
    return (Script *)ast->span.source;
}

// Sets `root`. An error's span points into the script.
[[nodiscard]] bool script_parse(Diag *diag, Script *script);

const char *command_word(Command command);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Script, script_unref)
