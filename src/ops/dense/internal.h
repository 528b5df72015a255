// What the files of this folder share.
#pragma once

#include "ops/dense.h"

typedef enum : uint8_t { VECTORS_BASELINE, VECTORS_AVX2, VECTORS_AVX512 } VectorSet;

// The widest that this CPU has.
VectorSet dense_best_vectors(void);
// Products use the best unless told otherwise; tests go through them all.
void dense_use_vectors(VectorSet set);

// The part of a matrix from an element on.
static inline Strided strided_at(Strided matrix, int64_t row, int64_t column) {
    matrix.data += row * matrix.row_stride + column * matrix.column_stride;
    return matrix;
}

static inline Strided strided_transposed(Strided matrix) {
    return (Strided){matrix.data, matrix.column_stride, matrix.row_stride};
}

// `to` becomes the row-major m×n matrix that `from` views.
void dense_copy(int64_t m, int64_t n, Strided from, double *to);
void dense_identity(int64_t n, double *a);
void dense_swap(int64_t count, double *x, double *y, int64_t stride);
bool dense_all_finite(int64_t count, const double *x);
double dense_largest(int64_t count, const double *x, int64_t stride);

// A square matrix with its rows and columns scaled by powers of two, so that the largest element of each is near 1.
typedef struct {
    int64_t n;
    double *scaled; // row_scale[i] * a[i][j] * column_scale[j]
    double *row_scale, *column_scale;
    double *lu;
    int *pivots;   // with room for 2n
    double *spare; // n×n and 2n more
} Balanced;

static inline int64_t balanced_workspace(int64_t n) {
    return 3 * n * n + 5 * n;
}

// The power of two that brings a size into [1/2, 1).
double balancing_scale(double size);
Balanced balanced_of(int64_t n, const double *a, double *workspace);
// Sets lu and pivots. False where the matrix is singular to working precision under every scaling.
[[nodiscard]] bool balanced_factor(const Balanced *matrix);
// A lower bound on the norm of the inverse, nearly always close. `x` is room for n numbers.
double lu_inverse_norm(int64_t n, const double *lu, const int *pivots, double *x);
// Whether a, scaled to a unit diagonal, is further from singular than rounding. `x` is room for n numbers.
bool cholesky_is_regular(int64_t n, const double *a, const double *lower, double *x);

// fraction × 2^exponent, since a determinant's factors overflow long before its logarithm does.
typedef struct {
    double fraction;
    int exponent;
} Wide;

// Of the matrix before scaling, after balanced_factor.
Wide balanced_determinant(const Balanced *matrix);
// Of the matrix before scaling; needs no balanced_factor.
void balanced_cofactors(const Balanced *matrix, double *cofactors);
