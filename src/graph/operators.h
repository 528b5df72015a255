// The operation that each operator of the language stands for.
#pragma once

#include "ops/ops.h"
#include "syntax/ast.h"

static inline Op operator_op(Operator oper) {
    static const Op ops[] = {
        [OPER_ADD] = OP_ADD,    [OPER_SUBTRACT] = OP_SUB, [OPER_MULTIPLY] = OP_MUL,  [OPER_SIDE_BY_SIDE] = OP_MUL,
        [OPER_DIVIDE] = OP_DIV, [OPER_POWER] = OP_POW,    [OPER_MATMUL] = OP_MATMUL, [OPER_AND] = OP_AND,
        [OPER_OR] = OP_OR,      [OPER_NEGATE] = OP_NEG,   [OPER_NOT] = OP_NOT,       [OPER_LESS] = OP_LT,
        [OPER_AT_MOST] = OP_LE, [OPER_GREATER] = OP_GT,   [OPER_AT_LEAST] = OP_GE,   [OPER_EQUAL] = OP_EQ,
        [OPER_UNEQUAL] = OP_NE,
    };
    return ops[oper];
}
