// What is known of each operation.
#pragma once

#include "ops/table.h"

#include <stdint.h>

constexpr int MAX_ELEMENT_ARITY = 3;

#define OP_ID(id, ...) OP_##id,
typedef enum : uint8_t { ELEMENT_OPS(OP_ID) ARRAY_OPS(OP_ID) OP_COUNT } Op;
#undef OP_ID

typedef enum : uint8_t { CURVED, AFFINE, CONVEX, CONCAVE } Curvature;
typedef enum : uint8_t { WAVERING, RISING, FALLING } Trend;

typedef struct {
    const char *name;
    int arity;              // of an operation on elements
    const char *c_text;     // its value
    const char *precise;    // MPFR's function, where it has one
    const char *partial[2]; // as a textbook writes it; null where the operand has no effect on the slope
    const char *adjoint[2]; // a partial applied to the result's adjoint
    const char *stable[2];  // the form to compute with, where the textbook's loses digits or fails at an edge
    const char *rule;       // the derivative's rule, in a student's words
    const char *help;       // set where the operation is a library function as it stands
    const char *parameters; // that function's, unless they are "x" or "x, y"
    Curvature curvature;    // on its domain
    Trend trend;            // in each operand
    bool truth;             // gives truth values
    bool tame;              // finite on finite operands, overflow of sums and products aside
    bool steep;             // its slope is infinite somewhere
} OpInfo;

extern const OpInfo op_info[OP_COUNT];

static inline bool op_is_elementwise(Op op) {
    return op < OP_NUMBER;
}

static inline bool op_is_reduction(Op op) {
    return op >= OP_SUM && op <= OP_LOGSUMEXP;
}

static inline bool op_is_comparison(Op op) {
    return op >= OP_LT && op <= OP_NE;
}

// The value of an operation on elements. Operands past its arity are ignored.
double op_apply(Op op, double a, double b, double c);
