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

// Copies what it needs of `source`, without a byte order mark and with \n for every kind of line end.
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

// What could follow a text that is still being typed.
typedef struct {
    bool is_unfinished;    // it is right so far, but needs another line
    bool starts_statement; // a new statement comes next
    bool takes_value;      // an expression could start here
    bool takes_label;      // so could `name =`
    bool takes_unit;       // steps, epochs or seconds
    bool takes_columns;    // a command that takes `over` is open
    ClauseKind clause;     // the clause that is open, or CLAUSE_COUNT
    Command command;       // the innermost open command, or COMMAND_COUNT
    unsigned clauses;      // those that could start here, bit k for ClauseKind k
    Name callee;           // the function whose arguments are open, or null
    int open_brackets;
} Outlook;

// A text that ends with a space is taken to go on with a word, so that the `fit` of "fit " is the command.
Outlook parse_outlook(const char *text);
// Whether `line` goes on with the last statement of `text`, as one that starts with `else` or a clause does.
bool parse_continues(const char *text, const char *line);

typedef enum : uint8_t { ROLE_PLAIN, ROLE_KEYWORD, ROLE_LITERAL, ROLE_COMMENT } Role;

// The role of each byte of a text, for colouring it; plain where it cannot be told. The caller frees it.
Role *parse_roles(const char *text);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Script, script_unref)
