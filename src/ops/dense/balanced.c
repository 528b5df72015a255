// Square matrices whatever their units: whether one is singular, its determinant and its cofactors.
#include "ops/dense/internal.h"

#include <float.h>
#include <glib.h>
#include <math.h>
#include <string.h>

// An estimate of the inverse's norm below this is too far from singular to need a closer look.
constexpr double PLAINLY_REGULAR = 1e9;
// Past this condition number, rounding the elements could make the matrix singular.
constexpr double WORST_CONDITION = 0.25 / DBL_EPSILON;
constexpr int POWER_STEPS = 50;
// Up to this order, a determinant is its textbook formula, which is exact on small whole numbers.
constexpr int64_t FORMULA_ORDER = 3;

double balancing_scale(double size) {
    int exponent;
    frexp(size, &exponent);
    return ldexp(1, -MAX(exponent, DBL_MIN_EXP));
}

Balanced balanced_of(int64_t n, const double *a, double *workspace) {
    double *vectors = workspace + 2 * n * n;
    Balanced matrix = {
        .n = n,
        .scaled = workspace,
        .lu = workspace + n * n,
        .row_scale = vectors,
        .column_scale = vectors + n,
        .pivots = (int *)(vectors + 2 * n),
        .spare = vectors + 3 * n,
    };
    memset(matrix.column_scale, 0, n * sizeof(double));
    for (int64_t i = 0; i < n; i++) {
        double scale = matrix.row_scale[i] = balancing_scale(dense_largest(n, a + i * n, 1));
        for (int64_t j = 0; j < n; j++) {
            matrix.column_scale[j] = MAX(matrix.column_scale[j], fabs(a[i * n + j] * scale));
        }
    }
    for (int64_t j = 0; j < n; j++) {
        matrix.column_scale[j] = balancing_scale(matrix.column_scale[j]);
    }
    for (int64_t i = 0; i < n; i++) {
        for (int64_t j = 0; j < n; j++) {
            matrix.scaled[i * n + j] = a[i * n + j] * matrix.row_scale[i] * matrix.column_scale[j];
        }
    }
    return matrix;
}

// Scales x so that its largest element has size 1, and gives the size that it had.
static double normalise(int64_t n, double *x) {
    double size = dense_all_finite(n, x) ? dense_largest(n, x, 1) : INFINITY;
    for (int64_t i = 0; i < n; i++) {
        x[i] /= size;
    }
    return size;
}

// For inverse iteration: a vector with no pattern that a matrix is likely to share.
static void fill_start(int64_t n, double *x) {
    for (int64_t i = 0; i < n; i++) {
        x[i] = (i % 2 ? -1 : 1) / sqrt(1 + (i + 1) * M_1_PI / n);
    }
}

bool cholesky_is_regular(int64_t n, const double *a, const double *lower, double *x) {
    fill_start(n, x);
    double growth = 0;
    for (int step = 0; step < 2; step++) {
        for (int64_t i = 0; i < n; i++) {
            x[i] *= sqrt(a[i * n + i]);
        }
        dense_cholesky_solve(n, lower, 1, x);
        for (int64_t i = 0; i < n; i++) {
            x[i] *= sqrt(a[i * n + i]);
        }
        growth = fmax(growth, normalise(n, x));
    }
    return growth < WORST_CONDITION;
}

double lu_inverse_norm(int64_t n, const double *lu, const int *pivots, double *x) {
    fill_start(n, x);
    dense_lu_solve(n, lu, pivots, false, 1, x);
    double first = normalise(n, x);
    dense_lu_solve(n, lu, pivots, true, 1, x);
    return fmax(first, normalise(n, x));
}

static double dot_sizes(int64_t count, const double *a, const double *x) {
    double sum = 0;
    for (int64_t j = 0; j < count; j++) {
        sum += fabs(a[j]) * x[j];
    }
    return sum;
}

// y = P' |L| |U| x. It stands for |A| x, and counts also the rounding errors that elimination leaves in A's zeros.
static void multiply_factor_sizes(const Balanced *matrix, const double *x, double *y) {
    int64_t n = matrix->n;
    for (int64_t i = 0; i < n; i++) {
        y[i] = dot_sizes(n - i, matrix->lu + i * n + i, x + i);
    }
    for (int64_t i = n - 1; i >= 0; i--) {
        y[i] += dot_sizes(i, matrix->lu + i * n, y);
        dense_swap(1, y + i, y + matrix->pivots[i], 1);
    }
}

// The best condition number that any scaling of rows and columns can give is the spectral radius of |inv(A)| |A|
// (Bauer, 1963). Each step of the power method bounds it from above (Collatz, 1942).
static bool has_good_scaling(const Balanced *matrix) {
    int64_t n = matrix->n;
    double *inverse = matrix->spare, *x = inverse + n * n, *y = x + n;
    dense_identity(n, inverse);
    dense_lu_solve(n, matrix->lu, matrix->pivots, false, n, inverse);
    for (int64_t i = 0; i < n; i++) {
        x[i] = 1;
    }
    for (int step = 0; step < POWER_STEPS; step++) {
        multiply_factor_sizes(matrix, x, y);
        bool bounded = true;
        for (int64_t i = 0; i < n; i++) {
            double next = dot_sizes(n, inverse + i * n, y);
            bounded &= next < WORST_CONDITION * x[i];
            x[i] = next;
        }
        if (bounded) {
            return true;
        }
        normalise(n, x);
    }
    return false;
}

bool balanced_factor(const Balanced *matrix) {
    int64_t n = matrix->n;
    memcpy(matrix->lu, matrix->scaled, n * n * sizeof(double));
    return dense_lu(n, matrix->lu, matrix->pivots) &&
           (lu_inverse_norm(n, matrix->lu, matrix->pivots, matrix->spare) < PLAINLY_REGULAR ||
            has_good_scaling(matrix));
}

static Wide wide_times(Wide wide, double factor) {
    int exponent;
    wide.fraction = frexp(wide.fraction * factor, &exponent);
    wide.exponent += exponent;
    return wide;
}

// What scaling has added to the determinant's exponent.
static int scaling_exponent(const Balanced *matrix) {
    int exponent = 0;
    for (int64_t i = 0; i < matrix->n; i++) {
        exponent += ilogb(matrix->row_scale[i]) + ilogb(matrix->column_scale[i]);
    }
    return exponent;
}

// The determinant of the rows and columns in two sets of bits, expanded along the first row.
static double expand_minor(const Balanced *matrix, unsigned rows, unsigned columns) {
    if (!rows) {
        return 1;
    }
    const double *row = matrix->scaled + __builtin_ctz(rows) * matrix->n;
    double sum = 0, sign = 1;
    for (unsigned rest = columns; rest; rest &= rest - 1) {
        int j = __builtin_ctz(rest);
        sum += sign * row[j] * expand_minor(matrix, rows & (rows - 1), columns & ~(1U << j));
        sign = -sign;
    }
    return sum;
}

Wide balanced_determinant(const Balanced *matrix) {
    int64_t n = matrix->n;
    Wide product = {1, -scaling_exponent(matrix)};
    for (int64_t i = 0; i < n; i++) {
        double pivot = matrix->lu[i * n + i];
        product = wide_times(product, matrix->pivots[i] == i ? pivot : -pivot);
    }
    if (n <= FORMULA_ORDER) {
        // The formula cancels badly near rank 1, so it may only polish what elimination found.
        int exponent = -scaling_exponent(matrix);
        double formula = expand_minor(matrix, (1U << n) - 1, (1U << n) - 1);
        double found = ldexp(product.fraction, product.exponent - exponent);
        if (fabs(formula - found) <= 64 * DBL_EPSILON * fabs(found)) {
            return (Wide){formula, exponent};
        }
    }
    return product;
}

// P A Q = L D U with complete pivoting, in lu, with the swaps in `rows` and `columns`. Unlike partial pivoting, it
// leaves zeros of D only where the rest of the matrix is zero. Gives det(P) det(Q).
static double factor_completely(int64_t n, double *lu, int *rows, int *columns) {
    double sign = 1;
    for (int64_t p = 0; p < n; p++) {
        int64_t best = p * n + p;
        for (int64_t i = p; i < n; i++) {
            for (int64_t at = i * n + p; at < (i + 1) * n; at++) {
                best = fabs(lu[at]) > fabs(lu[best]) ? at : best;
            }
        }
        rows[p] = best / n;
        columns[p] = best % n;
        sign *= (rows[p] == p) == (columns[p] == p) ? 1 : -1;
        dense_swap(n, lu + p * n, lu + rows[p] * n, 1);
        dense_swap(n, lu + p, lu + columns[p], n);
        double *pivot = lu + p * n + p;
        int64_t rest = *pivot == 0 ? 0 : n - p - 1;
        for (int64_t i = 1; i <= rest; i++) {
            pivot[i * n] /= *pivot;
        }
        if (rest) {
            dense_product(&(Product){rest, rest, 1, DENSE_ROWS(pivot + n, n), DENSE_ROWS(pivot + 1, n), pivot + n + 1,
                                     n, .accumulate = true, .negate = true});
        }
        for (int64_t j = 1; j <= rest; j++) {
            pivot[j] /= *pivot;
        }
    }
    return sign;
}

// The cofactors of L D U are inv(L)' adj(D) inv(U)' (Stewart, 1998), which divides by no pivot. They are left short
// of a power of two, whose exponent is returned.
static int cofactors_by_elimination(const Balanced *matrix, double *cofactors) {
    int64_t n = matrix->n;
    double *lu = matrix->lu;
    int *rows = matrix->pivots, *columns = rows + n;
    memcpy(lu, matrix->scaled, n * n * sizeof *lu);
    Wide leading = {factor_completely(n, lu, rows, columns), 0};
    for (int64_t i = 0; i + 1 < n; i++) {
        leading = wide_times(leading, lu[i * n + i]);
    }
    dense_identity(n, cofactors);
    dense_triangular_solve(n, DENSE_TRANSPOSED(lu, n), TRIANGLE_UNIT_LOWER, n, cofactors);
    double last = lu[n * n - 1];
    for (int64_t i = 0; i < n; i++) {
        double share = last == 0 ? 0 : last / lu[i * n + i];
        for (int64_t j = 0; j < n; j++) {
            cofactors[i * n + j] *= leading.fraction * (i == n - 1 ? 1 : share);
        }
    }
    dense_triangular_solve(n, DENSE_TRANSPOSED(lu, n), TRIANGLE_UNIT_UPPER, n, cofactors);
    for (int64_t p = n - 1; p >= 0; p--) {
        dense_swap(n, cofactors + p * n, cofactors + rows[p] * n, 1);
        dense_swap(n, cofactors + p, cofactors + columns[p], n);
    }
    return leading.exponent;
}

void balanced_cofactors(const Balanced *matrix, double *cofactors) {
    int64_t n = matrix->n;
    bool by_formula = n <= FORMULA_ORDER;
    int exponent = (by_formula ? 0 : cofactors_by_elimination(matrix, cofactors)) - scaling_exponent(matrix);
    for (int64_t i = 0; i < n; i++) {
        for (int64_t j = 0; j < n; j++) {
            double *cofactor = cofactors + i * n + j;
            if (by_formula) {
                unsigned all = (1U << n) - 1;
                *cofactor = ((i + j) % 2 ? -1 : 1) * expand_minor(matrix, all & ~(1U << i), all & ~(1U << j));
            }
            // Adding 0 turns -0 into 0.
            *cofactor = ldexp(*cofactor, exponent + ilogb(matrix->row_scale[i]) + ilogb(matrix->column_scale[j])) + 0.0;
        }
    }
}
