// The questions that the filter asks of what is open and of the tokens ahead. None of them changes anything.
#pragma once

#include "syntax/filter.h"

#define KIND(name) TOKEN_SET(TOKEN_##name)

// The depth of the innermost context of this kind within the bracket at hand, or 0.
int context_depth(const Filter *f, ContextKind kind);
// The depth of the open command that would get this clause, or 0. A point belongs to the outermost command, so that
// `jacobian grad f at p` differentiates before it evaluates; but it may stand on the left side of a `check`.
int clause_owner(const Filter *f, ClauseKind clause);
Holds holds_at_top(const Filter *f);
bool is_word(const Token *token, const char *word);
bool is_label(const Token *token);
bool looks_like_sign(const Token *token);
// Whether a clause word is followed by what a clause needs, rather than being used as a name.
bool looks_like_clause(const Filter *f, const Token *word, ClauseKind clause);
bool operand_follows(const Filter *f, const Token *token);
// The depth of the command whose clause a `for` starts, or 0 where it starts a loop or a comprehension.
int for_owner(const Filter *f);
// Whether a comma goes on with the innermost command or point, rather than with what is around it.
bool comma_continues(const Filter *f);
// A clause word with one slip in it would otherwise pass as an unknown factor.
ClauseKind misspelt_clause(const Filter *f);
// The words that start a statement of their own; TOKEN_NAME for any other.
int statement_word(const Filter *f);
// A clause on a line of its own, after its command has ended.
bool is_stray_clause(const Filter *f);
// Of a bracket that has just closed: fs[1](x) and grad(f)(x) are calls, but exp(x)(x + 1) is a product.
bool may_give_function(const Filter *f, const Context *closed);
