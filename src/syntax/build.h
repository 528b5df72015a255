// What the grammar's actions call. A builder that returns null has refused what was written, and filled `diag`.
// Lists of items travel as AST_LIST nodes until a builder gives them their place.
#pragma once

#include "syntax/token.h"

typedef struct {
    Diag *diag;
    Script *script;
    TokenSet expected; // after a syntax error, what could have come instead; else 0
} Builder;

Ast *build(Builder *b, AstKind kind, Span span);
// Adds a child, and stretches the span over it.
Ast *build_add(Builder *b, Ast *parent, const Ast *child);
Ast *build_as(Ast *ast, AstKind kind, Span span);
Ast *build_over(Builder *b, AstKind kind, Span span, Span mark, const Ast *child);
Ast *build_pair(Builder *b, AstKind kind, Span span, Span mark, const Ast *first, const Ast *second);

Ast *build_name(Builder *b, const Token *name);
Ast *build_named(Builder *b, AstKind kind, const Token *name, const Ast *value);
Ast *build_unary(Builder *b, Operator oper, Span mark, const Ast *operand);
Ast *build_comparison(Builder *b, Ast *left, Operator relation, Span mark, const Ast *right);
// `items` may be null.
Ast *build_postfix(Builder *b, AstKind kind, Span span, Span mark, Ast *operand, const Ast *items);
Ast *build_field(Builder *b, Span span, Ast *operand, const Token *field);

[[nodiscard]] Ast *build_group(Builder *b, Span span, Ast *items);
[[nodiscard]] Ast *build_call(Builder *b, Span span, Ast *callee, const Ast *arguments);
[[nodiscard]] Ast *build_prime(Builder *b, Span span, Span mark, Ast *operand);
[[nodiscard]] Ast *build_binary(Builder *b, Ast *left, Operator oper, Span mark, Ast *right);
[[nodiscard]] Ast *build_derivative(Builder *b, const Token *prefix, const Ast *operand);
// `name` and `parameters` may be null.
[[nodiscard]] Ast *build_function(Builder *b, AstKind kind, Span span, Name name, const Ast *parameters,
                                  const Ast *body);
[[nodiscard]] Ast *build_assignment(Builder *b, const Ast *target, Operator oper, Span mark, const Ast *value);
[[nodiscard]] Ast *build_state(Builder *b, Span span, Ast *items);

[[nodiscard]] Ast *build_command(Builder *b, const Token *word, Ast *subjects);
// `items` and `unit` may be null.
[[nodiscard]] Ast *build_clause(Builder *b, Ast *command, const Token *word, const Ast *items, const Token *unit);
[[nodiscard]] Ast *build_command_end(Builder *b, Ast *command);

// Refuses `1, 2` where `(1, 2)` is meant.
[[nodiscard]] bool check_point(Diag *diag, const Ast *items);
// Refuses a name that stands twice among the AST_NAMED items, or with `bare_too` also among the AST_NAME ones.
[[nodiscard]] bool check_names_differ(Diag *diag, const Ast *items, bool bare_too);
