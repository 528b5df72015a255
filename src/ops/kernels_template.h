// The tile kernels. Each file that includes this one names them with KERNELS, and is compiled for its own kind of CPU.
#pragma once

#include "ops/kernels.h"
#include "ops/lanes.h"

#include <math.h>

#define UNROLLED _Pragma("GCC unroll 2")

// Runs the statement for each register's worth of `count` elements: `width` of them, from `i` on.
#define FOR_LANES(count, statement)                         \
    {                                                       \
        int64_t i = 0;                                      \
        UNROLLED for (; i + LANES <= (count); i += LANES) { \
            constexpr int64_t width = LANES;                \
            statement;                                      \
        }                                                   \
        if (i < (count)) {                                  \
            int64_t width = (count) - i;                    \
            statement;                                      \
        }                                                   \
    }

#define OPERAND(from, used) ((used) ? lanes_load((from) + i, 1, width) : lanes_of(0))
#define DEFINE_KERNEL(id, arity, value)                                                                        \
    static void apply_##id(int64_t n, const double *a, const double *b, const double *c, double *y) {          \
        FOR_LANES(n, lanes_store(y + i, 1, width,                                                              \
                                 lanes_##id(OPERAND(a, 1), OPERAND(b, (arity) > 1), OPERAND(c, (arity) > 2)))) \
    }

MASK_OPS(DEFINE_KERNEL)
LANE_OPS(DEFINE_KERNEL)

#if __has_builtin(__builtin_assoc_barrier)
#define ROUNDED __builtin_assoc_barrier
#else
#define ROUNDED
#endif

#define DEFINE_TWO(id, value)                                   \
    LANE_FUNCTION Lanes lanes_##id(Lanes a, Lanes b, Lanes c) { \
        return value;                                           \
    }                                                           \
    DEFINE_KERNEL(id, 3, value)
#define DEFINE_TWOS(id)                                    \
    DEFINE_TWO(id##_ADD, ROUNDED(lanes_##id(a, b, b)) + c) \
    DEFINE_TWO(id##_SUB, ROUNDED(lanes_##id(a, b, b)) - c) \
    DEFINE_TWO(id##_MUL, ROUNDED(lanes_##id(a, b, b)) * c) \
    DEFINE_TWO(id##_SUB_FROM, c - ROUNDED(lanes_##id(a, b, b)))
#define TWOS_ROW(id) [OP_##id] = {apply_##id##_ADD, apply_##id##_SUB, apply_##id##_MUL, apply_##id##_SUB_FROM}

DEFINE_TWOS(ADD)
DEFINE_TWOS(SUB)
DEFINE_TWOS(MUL)

static void load_tile(const Tile *tile, const double *from, double *values) {
    Tile t = *tile;
    for (int64_t row = 0; row < t.rows; row++, from += t.row_stride, values += t.columns) {
        if (t.column_stride == 0) {
            Lanes same = lanes_of(*from);
            FOR_LANES(t.columns, lanes_store(values + i, 1, width, same))
        } else if (t.column_stride == 1) {
            FOR_LANES(t.columns, lanes_store(values + i, 1, width, lanes_load(from + i, 1, width)))
        } else {
            for (int64_t i = 0; i < t.columns; i++) {
                values[i] = from[i * t.column_stride];
            }
        }
    }
}

static void replace_row(int64_t n, const double *values, double *to, int64_t stride) {
    if (stride == 1) {
        FOR_LANES(n, lanes_store(to + i, 1, width, lanes_load(values + i, 1, width)))
        return;
    }
    for (int64_t i = 0; i < n; i++) {
        to[i * stride] = values[i];
    }
}

#define DEFINE_COMBINE(id, neutral)                                                                             \
    LANE_FUNCTION Lanes along_row_##id(int64_t n, const double *values) {                                       \
        Lanes all = lanes_of(neutral);                                                                          \
        FOR_LANES(n, all = lanes_##id(all, lanes_first(lanes_load(values + i, 1, width), width, neutral), all)) \
        return all;                                                                                             \
    }                                                                                                           \
    LANE_FUNCTION Lanes along_columns_##id(Tile t, const double *values, int64_t width) {                       \
        Lanes all = lanes_of(neutral);                                                                          \
        for (int64_t row = 0; row < t.rows; row++) {                                                            \
            all = lanes_##id(all, lanes_load(values + row * t.columns, 1, width), all);                         \
        }                                                                                                       \
        return all;                                                                                             \
    }                                                                                                           \
    static void combine_##id(Tile t, const double *values, double *to) {                                        \
        if (t.rows > 1 && t.row_stride == 0) {                                                                  \
            FOR_LANES(t.columns, lanes_into_##id(to + i * t.column_stride, t.column_stride, width,              \
                                                 along_columns_##id(t, values + i, width)))                     \
            return;                                                                                             \
        }                                                                                                       \
        int64_t row = 0;                                                                                        \
        for (; t.column_stride == 0 && row + LANES <= t.rows; row += LANES) {                                   \
            Lanes each[LANES];                                                                                  \
            for (int l = 0; l < LANES; l++) {                                                                   \
                each[l] = along_row_##id(t.columns, values + (row + l) * t.columns);                            \
            }                                                                                                   \
            lanes_into_##id(to + row * t.row_stride, t.row_stride, LANES, fold_each_##id(each));                \
        }                                                                                                       \
        for (; row < t.rows; row++) {                                                                           \
            const double *from = values + row * t.columns;                                                      \
            double *start = to + row * t.row_stride;                                                            \
            if (t.column_stride == 0) {                                                                         \
                fold_into_##id(start, along_row_##id(t.columns, from));                                         \
            } else if (t.column_stride == 1) {                                                                  \
                FOR_LANES(t.columns, lanes_into_##id(start + i, 1, width, lanes_load(from + i, 1, width)))      \
            } else {                                                                                            \
                FOR_LANES(t.columns, lanes_into_##id(start + i * t.column_stride, t.column_stride, width,       \
                                                     lanes_load(from + i, 1, width)))                           \
            }                                                                                                   \
        }                                                                                                       \
    }

DEFINE_COMBINE(ADD, 0)
DEFINE_COMBINE(MAX, -INFINITY)
DEFINE_COMBINE(MIN, INFINITY)

static void store_tile(const Tile *tile, Op combine, const double *values, double *to) {
    Tile t = *tile;
    if (t.row_stride == t.columns * t.column_stride) {
        t = (Tile){1, t.rows * t.columns, 0, t.column_stride};
    }
    switch (combine) {
    case OP_ADD: combine_ADD(t, values, to); break;
    case OP_MAX: combine_MAX(t, values, to); break;
    case OP_MIN: combine_MIN(t, values, to); break;
    default:
        for (int64_t row = 0; row < t.rows; row++) {
            replace_row(t.columns, values + row * t.columns, to + row * t.row_stride, t.column_stride);
        }
    }
}

static void count_tile(const Tile *tile, double first, double *values) {
    Tile t = *tile;
    for (int64_t row = 0; row < t.rows; row++, values += t.columns) {
        double start = first + (double)(row * t.row_stride);
        FOR_LANES(t.columns,
                  lanes_store(values + i, 1, width, start + (LANE_NUMBERS + (double)i) * (double)t.column_stride))
    }
}

static void dot_tile(const Tile *matrix_shape, const double *matrix, const double *vector, double *values) {
    Tile t = *matrix_shape;
    FOR_LANES(t.rows, lanes_store(values + i, 1, width,
                                  lanes_dot(matrix + i * t.row_stride, t.row_stride, width, vector, t.columns)))
}

static void spread_tile(const Tile *matrix_shape, const double *matrix, const double *values, double *vector) {
    Tile t = *matrix_shape;
    FOR_LANES(t.rows, lanes_spread(matrix + i * t.row_stride, t.row_stride, width, vector, t.columns,
                                   lanes_load(values + i, 1, width)))
}

#define KERNEL_ROW(id, arity, value) [OP_##id] = apply_##id,

const Kernels KERNELS = {
    .apply = {MASK_OPS(KERNEL_ROW) LANE_OPS(KERNEL_ROW)},
    .apply_two = {TWOS_ROW(ADD), TWOS_ROW(SUB), TWOS_ROW(MUL)},
    .load = load_tile,
    .store = store_tile,
    .count = count_tile,
    .dot = dot_tile,
    .spread = spread_tile,
};
