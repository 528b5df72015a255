// LU, Cholesky and triangular solves. Each halves its matrix until it is small, so products do nearly all the work.
#include "ops/dense/internal.h"

#include <glib.h>
#include <math.h>
#include <string.h>

constexpr int64_t LEAF = 8;
constexpr int64_t STRIP_ROWS = 96;

void dense_copy(int64_t m, int64_t n, Strided from, double *to) {
    constexpr int64_t block = 32;
    for (int64_t top = 0; top < m; top += block) {
        for (int64_t left = 0; left < n; left += block) {
            for (int64_t i = top; i < MIN(m, top + block); i++) {
                for (int64_t j = left; j < MIN(n, left + block); j++) {
                    to[i * n + j] = *strided_at(from, i, j).data;
                }
            }
        }
    }
}

void dense_identity(int64_t n, double *a) {
    memset(a, 0, n * n * sizeof *a);
    for (int64_t i = 0; i < n; i++) {
        a[i * n + i] = 1;
    }
}

void dense_swap(int64_t count, double *x, double *y, int64_t stride) {
    for (int64_t i = 0; x != y && i < count; i++) {
        double kept = x[i * stride];
        x[i * stride] = y[i * stride];
        y[i * stride] = kept;
    }
}

bool dense_all_finite(int64_t count, const double *x) {
    double zero = 0;
#pragma omp simd reduction(+ : zero)
    for (int64_t i = 0; i < count; i++) {
        zero += x[i] * 0;
    }
    return zero == 0;
}

double dense_largest(int64_t count, const double *x, int64_t stride) {
    double largest = 0;
    for (int64_t i = 0; i < count; i++) {
        largest = MAX(largest, fabs(x[i * stride]));
    }
    return largest;
}

static int64_t first_half(int64_t n) {
    return (n / 2 + LEAF - 1) / LEAF * LEAF;
}

static void subtract_product(int64_t m, int64_t n, int64_t k, Strided a, Strided b, double *c, int64_t c_stride) {
    dense_product_threaded(&(Product){
        .m = m, .n = n, .k = k, .a = a, .b = b, .c = c, .c_stride = c_stride, .accumulate = true, .negate = true});
}

static inline void subtract_multiple(int64_t n, double factor, const double *x, double *y) {
#pragma omp simd
    for (int64_t j = 0; j < n; j++) {
        y[j] -= factor * x[j];
    }
}

static inline void divide(int64_t n, double *x, double divisor) {
#pragma omp simd
    for (int64_t j = 0; j < n; j++) {
        x[j] /= divisor;
    }
}

static void substitute(int64_t n, Strided t, Triangle triangle, int64_t k, double *b, int64_t stride) {
    bool lower = triangle == TRIANGLE_LOWER || triangle == TRIANGLE_UNIT_LOWER;
    if (n > LEAF) {
        int64_t half = first_half(n);
        int64_t first = lower ? 0 : half, second = lower ? half : 0, count = lower ? half : n - half;
        substitute(count, strided_at(t, first, first), triangle, k, b + first * stride, stride);
        subtract_product(n - count, k, count, strided_at(t, second, first), DENSE_ROWS(b + first * stride, stride),
                         b + second * stride, stride);
        substitute(n - count, strided_at(t, second, second), triangle, k, b + second * stride, stride);
        return;
    }
    for (int64_t step = 0; step < n; step++) {
        int64_t i = lower ? step : n - 1 - step;
        for (int64_t j = lower ? 0 : i + 1; j < (lower ? i : n); j++) {
            subtract_multiple(k, *strided_at(t, i, j).data, b + j * stride, b + i * stride);
        }
        if (triangle == TRIANGLE_LOWER || triangle == TRIANGLE_UPPER) {
            divide(k, b + i * stride, *strided_at(t, i, i).data);
        }
    }
}

void dense_triangular_solve(int64_t n, Strided t, Triangle triangle, int64_t k, double *b) {
    substitute(n, t, triangle, k, b, k);
}

// Eliminates below the diagonal in `count` columns from `first`. Swaps take whole rows along.
static bool eliminate(int64_t n, double *a, int *pivots, int64_t first, int64_t count) {
    if (count > LEAF) {
        int64_t half = first_half(count), middle = first + half;
        bool regular = eliminate(n, a, pivots, first, half);
        double *right = a + first * n + middle;
        substitute(half, DENSE_ROWS(a + first * n + first, n), TRIANGLE_UNIT_LOWER, count - half, right, n);
        subtract_product(n - middle, count - half, half, DENSE_ROWS(a + middle * n + first, n), DENSE_ROWS(right, n),
                         a + middle * n + middle, n);
        return eliminate(n, a, pivots, middle, count - half) && regular;
    }
    bool regular = true;
    for (int64_t j = first; j < first + count; j++) {
        int64_t best = j;
        for (int64_t i = j + 1; i < n; i++) {
            best = fabs(a[i * n + j]) > fabs(a[best * n + j]) ? i : best;
        }
        pivots[j] = (int)best;
        dense_swap(n, a + j * n, a + best * n, 1);
        const double *pivot = a + j * n + j;
        regular &= fabs(*pivot) > 0;
        for (int64_t i = j + 1; *pivot != 0 && i < n; i++) {
            double *row = a + i * n + j;
            *row /= *pivot;
            subtract_multiple(first + count - j - 1, *row, pivot + 1, row + 1);
        }
    }
    return regular;
}

bool dense_lu(int64_t n, double *a, int *pivots) {
    return eliminate(n, a, pivots, 0, n);
}

void dense_lu_solve(int64_t n, const double *lu, const int *pivots, bool transposed, int64_t k, double *b) {
    if (transposed) {
        dense_triangular_solve(n, DENSE_TRANSPOSED(lu, n), TRIANGLE_LOWER, k, b);
        dense_triangular_solve(n, DENSE_TRANSPOSED(lu, n), TRIANGLE_UNIT_UPPER, k, b);
    }
    for (int64_t step = 0; step < n; step++) {
        int64_t i = transposed ? n - 1 - step : step;
        dense_swap(k, b + i * k, b + pivots[i] * k, 1);
    }
    if (!transposed) {
        dense_triangular_solve(n, DENSE_ROWS(lu, n), TRIANGLE_UNIT_LOWER, k, b);
        dense_triangular_solve(n, DENSE_ROWS(lu, n), TRIANGLE_UPPER, k, b);
    }
}

// a = U' U, in the upper triangle: that way round, the inner loops run along rows.
static bool upper_cholesky(int64_t n, double *a, int64_t stride) {
    if (n > LEAF) {
        int64_t half = first_half(n), rest = n - half;
        if (!upper_cholesky(half, a, stride)) {
            return false;
        }
        double *right = a + half, *corner = right + half * stride;
        substitute(half, DENSE_TRANSPOSED(a, stride), TRIANGLE_LOWER, rest, right, stride);
        for (int64_t i = 0; i < rest; i += STRIP_ROWS) {
            subtract_product(MIN(STRIP_ROWS, rest - i), rest - i, half, DENSE_TRANSPOSED(right + i, stride),
                             DENSE_ROWS(right + i, stride), corner + i * stride + i, stride);
        }
        return upper_cholesky(rest, corner, stride);
    }
    for (int64_t j = 0; j < n; j++) {
        double *row = a + j * stride;
        if (!(row[j] > 0 && isfinite(row[j]))) {
            return false;
        }
        row[j] = sqrt(row[j]);
        divide(n - j - 1, row + j + 1, row[j]);
        for (int64_t i = j + 1; i < n; i++) {
            subtract_multiple(n - i, row[i], row + i, a + i * stride + i);
        }
    }
    return true;
}

bool dense_cholesky(int64_t n, double *a) {
    for (int64_t i = 0; i < n; i++) {
        for (int64_t j = 0; j < i; j++) {
            a[j * n + i] = a[i * n + j];
        }
    }
    bool definite = upper_cholesky(n, a, n);
    for (int64_t i = 0; i < n; i++) {
        for (int64_t j = 0; j < i; j++) {
            a[i * n + j] = a[j * n + i];
            a[j * n + i] = 0;
        }
    }
    return definite;
}

void dense_cholesky_solve(int64_t n, const double *lower, int64_t k, double *b) {
    dense_triangular_solve(n, DENSE_ROWS(lower, n), TRIANGLE_LOWER, k, b);
    dense_triangular_solve(n, DENSE_TRANSPOSED(lower, n), TRIANGLE_UPPER, k, b);
}
