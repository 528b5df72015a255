// A script's text as an array of tokens, so that the filter can look ahead as far as it needs.
#pragma once

#include "syntax/parse.h"

constexpr int MAX_BRACKETS = 1000;
constexpr size_t MAX_SCRIPT_BYTES = 100'000'000;

typedef struct Token {
    int16_t kind;         // of grammar/parser.y
    bool spaced : 1;      // a space or a line break stands before it
    bool starts_line : 1; // a line break that could end a statement stands before it
    bool raised : 1;      // a part of an exponent like ⁻¹
    bool is_keyword : 1;  // the filter took it for a word of the language
    union {
        Operator oper;
        Command command;
        ClauseKind clause;
        Unit unit;
    };
    uint32_t start, end;
    uint32_t reach; // of an opening bracket: how many tokens on its partner stands, or 0 where it has none
    union {
        Name name;
        const char *text;
    };
    double number;
} Token;

// A set of kinds of token.
typedef uint64_t TokenSet;
#define TOKEN_SET(kind) ((TokenSet)1 << (kind))

typedef struct {
    Diag *diag;
    Script *script;
    Token *token; // ends with TOKEN_YYEOF
    size_t count, capacity;
    uint32_t start, end;                          // of the text that the scanner has just matched
    bool spaced, starts_line;                     // for the next token
    enum { PLAIN, BACKSLASH, CONTINUED } joining; // after a \, and after its line break
    bool failed;
    int depth;
    uint32_t *open; // the brackets that are open, by index
} Tokens;

// Fills `tokens`, which starts from its `diag` and `script`.
[[nodiscard]] bool tokens_scan(Tokens *tokens);
void tokens_clear(Tokens *tokens);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tokens, tokens_clear)

static inline Span token_span(const Script *script, const Token *token) {
    return (Span){&script->source, token->start, token->end};
}

// For grammar/scanner.l, which calls them on the text that it has just matched.

void scanner_run(Tokens *tokens);
Token *tokens_add(Tokens *tokens, int kind);
void tokens_add_number(Tokens *tokens);
void tokens_add_name(Tokens *tokens);
void tokens_add_text(Tokens *tokens);
void tokens_add_exponent(Tokens *tokens);
void tokens_open(Tokens *tokens, int kind);
void tokens_close(Tokens *tokens, int kind, int opening_kind);
void tokens_break_line(Tokens *tokens);
// Refuses the text as no part of the language.
void tokens_refuse(Tokens *tokens, const char *mend);
void tokens_refuse_open_text(Tokens *tokens);
