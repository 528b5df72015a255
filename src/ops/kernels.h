// SIMD kernels on tiles: short runs of elements that stay in the nearest cache.
#pragma once

#include "ops/ops.h"

// y may be one of the operands. Those past the arity are not read.
typedef void ElementKernel(int64_t n, const double *a, const double *b, const double *c, double *y);

// Where a tile's elements lie in an array. In the tile itself they are row-major, with no gaps.
typedef struct {
    int64_t rows, columns;
    int64_t row_stride, column_stride;
} Tile;

constexpr int SUB_FROM = OP_MUL + 1;

typedef struct {
    ElementKernel *apply[OP_NUMBER]; // null where an operation has no SIMD form
                                     // (a op b) op c in one pass, rounded twice as usual, by OP_ADD, OP_SUB and OP_MUL.
                                     // A second SUB_FROM is c - (a op b).
    ElementKernel *apply_two[SUB_FROM][SUB_FROM + 1];
    void (*load)(const Tile *tile, const double *from, double *values);
    // `combine` is OP_ADD, OP_MAX or OP_MIN, or OP_STOP to replace what is there. A stride of 0 makes it a reduction.
    void (*store)(const Tile *tile, Op combine, const double *values, double *to);
    // Each element's place as a number, from `first`.
    void (*count)(const Tile *tile, double first, double *values);
    // values = matrix @ vector, and vector += values @ matrix, for a matrix whose rows have no gaps.
    void (*dot)(const Tile *matrix_shape, const double *matrix, const double *vector, double *values);
    void (*spread)(const Tile *matrix_shape, const double *matrix, const double *values, double *vector);
} Kernels;

// The widest that this CPU can run.
const Kernels *kernels_for_cpu(void);

// Element by element with C's own functions, which are exact wherever the result can be.
extern ElementKernel *const plain_kernels[OP_NUMBER];

extern const Kernels kernels_baseline, kernels_avx2, kernels_avx512;
