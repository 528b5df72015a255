#include "ops/ops.h"

#include "ops/scalar.h"

#define ELEMENT_ROW(id, text, count, value, ...) {.name = (text), .arity = (count), .c_text = #value, __VA_ARGS__},
#define ARRAY_ROW(id, text, ...) {.name = (text), __VA_ARGS__},
const OpInfo op_info[OP_COUNT] = {ELEMENT_OPS(ELEMENT_ROW) ARRAY_OPS(ARRAY_ROW)};

#define ELEMENT_CASE(id, text, count, value, ...) \
    case OP_##id: return (value);

double op_apply(Op op, double a, double b, double c) {
    switch (op) {
        ELEMENT_OPS(ELEMENT_CASE) // NOLINT(bugprone-branch-clone): two rows may have one value
    default: return NAN;
    }
}
