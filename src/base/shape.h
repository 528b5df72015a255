// The extents of an array. Elements lie in row-major order; axes count from 0 in C and from 1 in nabla.
#pragma once

#include "base/diag.h"

constexpr int MAX_RANK = 8;

typedef struct {
    int rank;
    int64_t dim[MAX_RANK];
} Shape;

#define SCALAR ((Shape){})
#define VECTOR(n) ((Shape){1, {n}})
#define MATRIX(rows, columns) ((Shape){2, {rows, columns}})

// A set of axes, bit k for axis k.
typedef uint32_t Axes;

static inline Axes shape_all_axes(const Shape *shape) {
    return (1U << shape->rank) - 1;
}

static inline int64_t shape_size(const Shape *shape) {
    int64_t size = 1;
    for (int k = 0; k < shape->rank; k++) {
        size *= shape->dim[k];
    }
    return size;
}

static inline bool shape_equal(const Shape *a, const Shape *b) {
    bool equal = a->rank == b->rank;
    for (int k = 0; equal && k < a->rank; k++) {
        equal = a->dim[k] == b->dim[k];
    }
    return equal;
}

static inline bool shape_is_square(const Shape *shape) {
    return shape->rank == 2 && shape->dim[0] == shape->dim[1];
}

// NumPy's broadcasting; false where the shapes do not fit. `out` may be either operand.
[[nodiscard]] bool shape_broadcast(const Shape *a, const Shape *b, Shape *out);
// Axes first..end-1.
Shape shape_part(const Shape *shape, int first, int end);
// The axes of a, then those of b. The ranks must add up to at most MAX_RANK.
Shape shape_concat(const Shape *a, const Shape *b);
Shape shape_insert(const Shape *shape, int axis, int64_t extent);
// Drops the axes, or with `keep` leaves them with extent 1.
Shape shape_reduce(const Shape *shape, Axes axes, bool keep);
void shape_strides(const Shape *shape, int64_t stride[MAX_RANK]);
// Steps `index` to the next element in row-major order; false after the last.
bool shape_next_index(const Shape *shape, int64_t index[MAX_RANK]);
// Refuses a shape whose element count overflows.
[[nodiscard]] bool shape_check_size(Diag *diag, const Shape *shape);

typedef struct {
    char text[200];
} ShapeText;

// "a number", "a vector of 3", "a 2×3 matrix", "a 2×3×4 array".
ShapeText shape_describe(const Shape *shape);
// "3", "2×3".
ShapeText shape_extents(const Shape *shape);
