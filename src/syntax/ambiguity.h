// Trees that people read in two ways. Each is refused, with both spellings.
#pragma once

#include "syntax/token.h"

static inline bool is_bare(const Ast *ast, AstKind kind) {
    return ast->kind == kind && !ast->bracketed;
}

static inline const Ast *without_signs(const Ast *ast) {
    while (is_bare(ast, AST_UNARY) && ast->oper == OPER_NEGATE) {
        ast = ast->child[0];
    }
    return ast;
}

// 1/2x, e^2x, sin^2(x) and 2*d/dx A + B.
[[nodiscard]] bool check_one_reading(Diag *diag, const Ast *binary);
// d/dx(A) + B and d/dx A + d/dx B. `prefix` is the d/dx or the command's word.
[[nodiscard]] bool check_derivative_reach(Diag *diag, const Ast *derivative, const Token *prefix);
