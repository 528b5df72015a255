// Leibniz's quotients, such as d/dx, ∂²/∂x² and dy/dx, found among tokens.
#pragma once

#include "syntax/token.h"

typedef struct {
    Span span;
    const Token *last;
    bool is_partial;
    Name function; // the y of dy/dx; null for d/dx
    Name variable;
    double order, lower_order; // above and below the line
} Leibniz;

// Whether such a quotient starts at `token`. With a plain d, it must hold no space.
bool leibniz_match(const Script *script, const Token *token, Leibniz *out);
// Refuses one that is neither a derivative nor a plain division.
[[nodiscard]] bool leibniz_check(Diag *diag, const Leibniz *quotient, bool has_operand);
