// Arithmetic on values, with the checks that keep a slip from giving numbers.
#pragma once

#include "interp/eval.h"

#include <math.h>

// An operation on elements. Records and lists are worked on leaf by leaf.
[[nodiscard]] bool operate(Interp *in, Op op, Value a, Value b, Value *out);
[[nodiscard]] bool operate_matmul(Interp *in, Value a, Value b, Value *out);
// The per-element choice between two values of one form.
[[nodiscard]] bool choose(Interp *in, NodeId condition, Value then, Value otherwise, Value *out);

// AST_UNARY, AST_BINARY and AST_COMPARE.
[[nodiscard]] bool eval_operator(Interp *in, const Ast *ast, Value *out);

// The product of the two children of `ast`, which stand side by side.
[[nodiscard]] bool operate_side_by_side(Interp *in, const Ast *ast, Value a, Value b, Value *out);

// Whether a result stays a node, so that what is done to it next can take a stable form: an exponential that is far
// enough from 1 for a sum to swallow digits, or a power that overflows, as in 1/(1 + 10^400).
static inline bool needs_stable_form(Op op, double a, double result) {
    if (op == OP_EXP || op == OP_SIGMOID || op == OP_COSH) {
        return !(fabs(a) < 4);
    }
    return op == OP_POW && a > 0 && isinf(result);
}

// Numbers, an array, a node or a formula.
static inline bool is_numeric(Value value) {
    return value_is_numbers(value) || value.kind == VALUE_NODE || value.kind == VALUE_FORMULA;
}

// Of a numeric value.
Shape shape_of(const Interp *in, Value value);
// As value_describe, nodes included.
ShapeText describe(const Interp *in, Value value);
// As value_rows, nodes included.
int64_t rows_of(const Interp *in, Value value);
// Refuses a result with too many axes or elements.
[[nodiscard]] bool check_rank(Interp *in, int rank);
[[nodiscard]] bool node_result(Interp *in, NodeId node, Value *out);

// Takes the list: an array where its items are numbers of one shape, and otherwise the list itself.
[[nodiscard]] bool pack_list(Interp *in, Value list, Value *out);
