// The token filter, between the scanner and the parser. It knows what is open and where spaces stand, and from that
// decides what a word, a bracket or a line break means. Nothing flows back to it from the parser.
#pragma once

#include "grammar/parser.h"
#include "syntax/words.h"

typedef enum : uint8_t {
    // Brackets.
    IN_STATEMENTS, // the script, or { }
    IN_GROUP,
    IN_CALL,
    IN_LIST,
    IN_INDEX,
    // What ends with TOKEN_END.
    IN_COMMAND,
    IN_POINT, // after an `at` that belongs to no command
    IN_STATE,
    // What ends with a word or a brace.
    IN_HEADER, // after `if`, `for`, `while` or `optimizer`
    IN_THEN,
} ContextKind;

typedef struct {
    ContextKind kind;
    Command command;
    ClauseKind clause;     // the one at hand, or CLAUSE_COUNT before the first
    bool has_equation;     // of a command
    bool is_comprehension; // of a bracket
    bool may_be_function;  // of a group
    bool in_optimizer;
    uint16_t given; // a command's clauses so far
    int bracket;    // the innermost context that is a bracket
    const Token *opener;
    const Token *gap; // in a list: the first token that looks as if a comma were missing before it
} Context;

typedef struct {
    Builder builder;
    Tokens tokens;
    grammar_pstate *parser;
    Token *token;           // at hand
    const Token *previous;  // as typed; null at the start
    const Token *statement; // the first token of the statement at hand
    int pushed;             // the kind that the parser got last
    bool after_callable;    // a ( here would be a call
    bool awaits_word;       // the text is being typed, and a word will follow its end
    int depth;              // the index of the innermost context
    int capacity;
    Context *context;
} Filter;

static inline Context *filter_top(const Filter *f) {
    return &f->context[f->depth];
}

static inline Context *filter_bracket(const Filter *f) {
    return &f->context[filter_top(f)->bracket];
}

static inline Span filter_span(const Filter *f, const Token *token) {
    return token_span(f->builder.script, token);
}

Filter filter_new(Diag *diag, Script *script);
void filter_clear(Filter *f);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Filter, filter_clear)

// Scans the script, and gives the parser the tokens that start before the offset `end`, but not the one that ends the
// text.
[[nodiscard]] bool filter_run(Filter *f, size_t end);
[[nodiscard]] bool filter_finish(Filter *f);
// Whether the token at hand, which starts a line, goes on with the statement before it.
bool filter_line_continues(const Filter *f);
// What the tokens so far leave open; `is_unfinished` is not set.
Outlook filter_outlook(const Filter *f);

// The errors, in complain.c. Each is about the token at hand, and returns false.

bool complain_of_syntax(const Filter *f);
bool complain_of_open_bracket(const Filter *f, const Token *opener);
bool complain_of_gap(const Filter *f, const Token *after);
bool complain_of_neighbour(const Filter *f);
bool complain_of_sign(const Filter *f);
bool complain_of_clause(const Filter *f, ClauseKind clause);
