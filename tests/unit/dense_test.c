// Factorisations and the graph's matrix operations, held to the identities that define them.
#include "ops/dense/internal.h"
#include "ops/scalar.h"
#include "support/suite.h"

#include <glib.h>
#include <string.h>

constexpr int64_t MOST = 130;
static const int64_t orders[] = {1, 2, 3, 4, 7, 12, 13, 33, MOST};

static double a[MOST * MOST], b[MOST * MOST], x[MOST * MOST], y[MOST * MOST], z[MOST * MOST];
static double values[MOST];
static int pivots[MOST];
static Diag diag;

static void randomise(int64_t count, double *numbers) {
    static int draw;
    draw++;
    for (int64_t i = 0; i < count; i++) {
        numbers[i] = 2 * op_uniform(1, draw, i) - 1;
    }
}

static void multiply(int64_t m, int64_t n, int64_t k, Strided left, Strided right, double *product) {
    dense_product(&(Product){m, n, k, left, right, .c = product});
}

static void assert_near(int64_t count, const double *found, const double *expected, double tolerance) {
    int64_t i = 0;
    while (i < count && fabs(found[i] - expected[i]) <= tolerance) {
        i++;
    }
    ck_assert_msg(i == count, "element %ld of %ld is %.17g, not %.17g", i, count, found[i], expected[i]);
}

static void assert_product(int64_t m, int64_t n, int64_t k, Strided left, Strided right, const double *expected) {
    static double product[MOST * MOST];
    multiply(m, n, k, left, right, product);
    assert_near(m * n, product, expected, 1e-9);
}

// In `a`, with eigenvalues 1, 2, ..., of which the first `negative` change sign.
static void make_symmetric(int64_t n, int64_t negative) {
    randomise(n * n, x);
    ck_assert(dense_qr(&diag, n, n, x, y, z, n, nullptr));
    for (int64_t i = 0; i < n; i++) {
        for (int64_t j = 0; j < n; j++) {
            x[i * n + j] = z[i * n + j] * (j < negative ? -1 - j : 1 + j);
        }
    }
    multiply(n, n, n, DENSE_ROWS(x, n), DENSE_TRANSPOSED(z, n), a);
}

static void copy_lower(int64_t n, double *to) {
    for (int64_t i = 0; i < n * n; i++) {
        to[i] = i % n > i / n ? NAN : a[i];
    }
}

static MatrixFault run(Op op, int64_t m, int64_t n, const double *left, int64_t k, const double *right, double *out) {
    MatrixOp job = matrix_op_of(op, &MATRIX(m, n), right ? &MATRIX(m, k) : nullptr);
    g_autofree double *workspace = g_new(double, MAX(matrix_op_workspace(&job), 1));
    return matrix_op_run(&job, left, right, out, workspace);
}

static MatrixFault run_square(Op op, int64_t n, const double *matrix, double *out) {
    return run(op, n, n, matrix, 0, nullptr, out);
}

START_TEST(lu_solves_both_ways) {
    for (size_t trial = 0; trial < G_N_ELEMENTS(orders); trial++) {
        int64_t n = orders[trial];
        randomise(n * n, a);
        randomise(n * n, b);
        memcpy(y, a, sizeof a);
        ck_assert(dense_lu(n, y, pivots));
        for (int transposed = 0; transposed < 2; transposed++) {
            memcpy(x, b, sizeof b);
            dense_lu_solve(n, y, pivots, transposed, n, x);
            assert_product(n, n, n, transposed ? DENSE_TRANSPOSED(a, n) : DENSE_ROWS(a, n), DENSE_ROWS(x, n), b);
        }
    }
    ck_assert(!dense_lu(2, (double[]){1, 2, 2, 4}, pivots));
}
END_TEST

START_TEST(symmetric_factors_read_the_lower_triangle) {
    for (size_t trial = 0; trial < G_N_ELEMENTS(orders); trial++) {
        int64_t n = orders[trial];
        make_symmetric(n, 0);
        copy_lower(n, y);
        ck_assert(dense_cholesky(n, y));
        assert_product(n, n, n, DENSE_ROWS(y, n), DENSE_TRANSPOSED(y, n), a);
        randomise(n, b);
        memcpy(x, b, sizeof b);
        dense_cholesky_solve(n, y, 1, x);
        assert_product(n, 1, n, DENSE_ROWS(a, n), DENSE_ROWS(x, 1), b);

        int64_t negative = (n + 1) / 2;
        make_symmetric(n, negative);
        copy_lower(n, y);
        ck_assert(!dense_cholesky(n, y));
        copy_lower(n, y);
        Inertia inertia;
        ck_assert(dense_ldl(&diag, n, y, pivots, &inertia));
        ck_assert(inertia.negative == negative && inertia.positive == n - negative && inertia.zero == 0);
        memcpy(x, b, sizeof b);
        dense_ldl_solve(n, y, pivots, x);
        assert_product(n, 1, n, DENSE_ROWS(a, n), DENSE_ROWS(x, 1), b);

        copy_lower(n, y);
        ck_assert(dense_eigen(&diag, n, y, values, true));
        for (int64_t i = 0; i < n; i++) {
            ck_assert_double_eq_tol(values[i], i < negative ? i - negative : i + 1, 1e-10);
            ck_assert_double_eq_tol(dense_dot(n, y + i * n, y + i * n), 1, 1e-12);
            multiply(n, 1, 1, DENSE_ROWS(y + i * n, 1), DENSE_ROWS(values + i, 1), x);
            assert_product(n, 1, n, DENSE_ROWS(a, n), DENSE_ROWS(y + i * n, 1), x);
        }
    }
    ck_assert(!dense_eigen(&diag, 1, (double[]){NAN}, values, false));
}
END_TEST

START_TEST(qr_and_svd_rebuild_the_matrix) {
    constexpr int64_t m = 9;
    for (size_t trial = 0; trial < G_N_ELEMENTS(orders); trial++) {
        int64_t n = orders[trial];
        int64_t p = MIN(m, n);
        randomise(m * n, a);
        ck_assert(dense_qr(&diag, m, n, a, x, y, m, pivots));
        for (int64_t i = 0; i < m * n; i++) {
            b[i] = a[i - i % n + pivots[i % n]];
        }
        assert_product(m, n, p, DENSE_ROWS(y, m), DENSE_ROWS(x, n), b);
        dense_identity(m, z);
        assert_product(m, m, m, DENSE_TRANSPOSED(y, m), DENSE_ROWS(y, m), z);

        memcpy(b, a, sizeof a);
        ck_assert(dense_svd(&diag, m, n, b, values, x, y));
        for (int64_t i = 0; i < m * p; i++) {
            x[i] *= values[i % p];
        }
        assert_product(m, n, p, DENSE_ROWS(x, p), DENSE_ROWS(y, n), a);
        ck_assert(dense_svd(&diag, m, n, a, z, nullptr, nullptr));
        assert_near(p, z, values, 1e-12);
    }
}
END_TEST

START_TEST(singular_whatever_the_units) {
    for (int trial = 0; trial < 600; trial++) {
        int64_t n = 2 + trial % 15, rank = n - trial % 2;
        randomise(n * n, x);
        randomise(n * n, y);
        multiply(n, n, rank, DENSE_ROWS(x, n), DENSE_ROWS(y, n), a);
        randomise(2 * n, values);
        double decades = trial % 4 < 2 ? 0 : 40;
        for (int64_t i = 0; i < n * n; i++) {
            b[i] = a[i] * pow(10, decades * values[i / n]) * pow(10, decades * values[n + i % n]);
        }
        ck_assert_msg(run_square(OP_INV, n, b, x) == (rank < n ? MATRIX_SINGULAR : MATRIX_FINE), "trial %d", trial);
        if (rank < n) {
            ck_assert_double_nan(x[0]);
            continue;
        }
        for (int64_t i = 0; i < n * n; i++) {
            x[i] *= pow(10, decades * values[n + i / n]) * pow(10, decades * values[i % n]);
        }
        ck_assert(run_square(OP_INV, n, a, y) == MATRIX_FINE);
        assert_near(n * n, x, y, 1e-7 * dense_largest(n * n, y, 1));
    }
    ck_assert(run_square(OP_INV, 3, (double[]){1, 1e30, 0, 0, 1, 1e30, 0, 0, 1}, x) == MATRIX_FINE);
    ck_assert_double_eq_tol(x[2], 1e60, 1e46);
    for (int i = 0; i < 100; i++) {
        int hilbert = 1 + i / 10 + i % 10;
        a[i] = 1.0 / hilbert;
    }
    ck_assert(run_square(OP_INV, 10, a, x) == MATRIX_FINE);
}
END_TEST

START_TEST(rounding_does_not_hide_a_missing_rank) {
    constexpr int64_t n = 10;
    for (int trial = 0; trial < 3000; trial++) {
        randomise(2 * n * n, x);
        for (int64_t i = 0; i < 2 * n * n; i++) {
            x[i] = x[i] < 0.4 ? 0 : x[i];
        }
        multiply(n, n, n - 1, DENSE_ROWS(x, n), DENSE_ROWS(x + n * n, n), a);
        ck_assert(run_square(OP_INV, n, a, y) == MATRIX_SINGULAR);
        multiply(n, n, n - 1, DENSE_ROWS(x, n), DENSE_TRANSPOSED(x, n), a);
        ck_assert(run_square(OP_CHOLESKY, n, a, y) == MATRIX_NOT_POSITIVE_DEFINITE);
    }
    ck_assert(!run_square(OP_CHOLESKY, 2, (double[]){4e-200, 2, 2, 2e200}, y));
    ck_assert_double_eq_tol(y[3], 1e100, 1e86);
}
END_TEST

START_TEST(determinants_and_cofactors) {
    ck_assert(!run_square(OP_DET, 2, (double[]){1, 2, 3, 4}, x) && x[0] == -2);
    ck_assert(!run_square(OP_DET, 3, (double[]){1, 2, 3, 4, 5, 6, 7, 8, 9}, x) && x[0] == 0);
    ck_assert(!run_square(OP_DET, 0, a, x) && x[0] == 1);
    ck_assert(!run_square(OP_LOGDET, 2, (double[]){1e300, 0, 0, 1e300}, x));
    ck_assert_double_eq_tol(x[0], 600 * M_LN10, 1e-10);
    // The determinant is affine in each element, so a step of 1 gives its cofactor, at any rank.
    for (int trial = 0; trial < 18; trial++) {
        int64_t n = 2 + trial / 3, rank = n - trial % 3;
        randomise(n * n, x);
        randomise(n * n, y);
        x[0] = 0;
        multiply(n, n, rank, DENSE_ROWS(x, n), DENSE_ROWS(y, n), a);
        memset(a, 0, (trial % 2 ? n : 0) * sizeof *a);
        double before, after;
        ck_assert(!run_square(OP_COFACTORS, n, a, x) && !run_square(OP_DET, n, a, &before));
        for (int64_t i = 0; i < n * n; i++) {
            memcpy(b, a, n * n * sizeof *a);
            b[i] += 1;
            ck_assert(!run_square(OP_DET, n, b, &after));
            ck_assert_double_eq_tol(x[i], after - before, 1e-11);
        }
    }
}
END_TEST

START_TEST(least_squares_fit_a_line) {
    ck_assert(!run(OP_LSTSQ, 3, 2, (double[]){1, 0, 1, 1e-30, 1, 2e-30}, 1, (double[]){1, 2, 4}, x));
    ck_assert_double_eq_tol(x[0], 5.0 / 6, 1e-14);
    ck_assert_double_eq_tol(x[1], 1.5e30, 1e16);
    ck_assert(run(OP_LSTSQ, 3, 2, (double[]){1, 0.1, 2, 0.2, 3, 0.3}, 1, b, x) == MATRIX_DEPENDENT_COLUMNS);
    ck_assert(run(OP_LSTSQ, 1, 2, (double[]){1, 2}, 1, b, x) == MATRIX_DEPENDENT_COLUMNS);
}
END_TEST

START_TEST(faults_name_their_cause) {
    static const struct {
        Op op;
        double matrix[4];
        const char *cause;
    } cases[] = {
        {OP_INV, {1, 2, 2, 4}, "singular"},
        {OP_LOGDET, {1, 2, 3, 4}, "negative determinant"},
        {OP_EIGVALS, {1, 2, 3, 4}, "not symmetric"},
        {OP_CHOLESKY, {4, 0, 1, 4}, "not symmetric"},
        {OP_CHOLESKY, {1, 2, 2, 1}, "not positive definite"},
        {OP_CHOLESKY, {2, 2, 2, 2}, "not positive definite"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        ck_assert(!matrix_fault_check(&diag, NO_SPAN, cases[i].op, run_square(cases[i].op, 2, cases[i].matrix, x)));
        ck_assert(isnan(x[0]) && strstr(diag.cause, cases[i].cause) && diag.mend[0]);
    }
    MatrixOp batch = matrix_op_of(OP_EIGVECS, &(Shape){3, {3, 2, 2}}, nullptr);
    const double three[] = {NAN, 0, 0, 1, 1, 2, 3, 4, 2, 1, 1, 2};
    ck_assert(matrix_op_run(&batch, three, nullptr, x, y) == MATRIX_NOT_SYMMETRIC);
    ck_assert(isnan(x[3]) && isnan(x[4]));
    assert_near(4, x + 8, (double[]){M_SQRT1_2, M_SQRT1_2, -M_SQRT1_2, M_SQRT1_2}, 1e-15);
}
END_TEST

TEST_MAIN(lu_solves_both_ways, symmetric_factors_read_the_lower_triangle, qr_and_svd_rebuild_the_matrix,
          singular_whatever_the_units, rounding_does_not_hide_a_missing_rank, determinants_and_cofactors,
          least_squares_fit_a_line, faults_name_their_cause)
