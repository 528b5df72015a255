// The graph's matrix operations, and their faults.
#include "base/interrupt.h"
#include "ops/dense/internal.h"
#include "ops/dense/lapack.h"

#include <assert.h>
#include <float.h>
#include <glib.h>
#include <math.h>
#include <string.h>

// Mirror elements may differ by the rounding of a long computation: this share of their own scale, or of the matrix's.
constexpr double ASYMMETRY = 1e-8;
constexpr double ASYMMETRY_OF_LARGEST = 64 * DBL_EPSILON;

MatrixOp matrix_op_of(Op op, const Shape *a, const Shape *b) {
    Shape leading = shape_part(a, 0, a->rank - 2);
    return (MatrixOp){op, shape_size(&leading), a->dim[a->rank - 2], a->dim[a->rank - 1], b ? b->dim[b->rank - 1] : 0};
}

int64_t matrix_op_workspace(const MatrixOp *op) {
    int64_t n = op->n, width = n + op->k;
    switch (op->op) {
    case OP_LSTSQ: return (op->m + MIN(op->m, width)) * width + n * n + 3 * n;
    case OP_CHOLESKY: return n;
    case OP_EIGVALS:
    case OP_EIGVECS: return n * n + n;
    default: return balanced_workspace(n);
    }
}

static int64_t result_size(const MatrixOp *op) {
    switch (op->op) {
    case OP_SOLVE:
    case OP_LSTSQ: return op->n * op->k;
    case OP_DET:
    case OP_LOGDET: return 1;
    case OP_EIGVALS: return op->n;
    default: return op->n * op->n;
    }
}

static void scale_rows(int64_t n, int64_t k, const double *scale, const double *from, double *to) {
    for (int64_t i = 0; i < n; i++) {
        for (int64_t j = 0; j < k; j++) {
            to[i * k + j] = scale[i] * from[i * k + j] + 0.0; // adding 0 turns -0 into 0
        }
    }
}

static MatrixFault solve(int64_t n, const double *a, int64_t k, const double *b, double *x, double *workspace) {
    Balanced matrix = balanced_of(n, a, workspace);
    if (!balanced_factor(&matrix)) {
        return MATRIX_SINGULAR;
    }
    scale_rows(n, k, matrix.row_scale, b, x);
    dense_lu_solve(n, matrix.lu, matrix.pivots, false, k, x);
    scale_rows(n, k, matrix.column_scale, x, x);
    return MATRIX_FINE;
}

// With its columns scaled alike, [A B] = Q [R C], and R X = C.
static MatrixFault least_squares(const MatrixOp *op, const double *a, const double *b, double *x, double *workspace) {
    int64_t m = op->m, n = op->n, k = op->k, width = n + k;
    if (m < n) {
        return MATRIX_DEPENDENT_COLUMNS;
    }
    double *joined = workspace, *wide = joined + m * width, *r = wide + MIN(m, width) * width, *scale = r + n * n;
    int *pivots = (int *)(scale + n);
    for (int j = 0; j < n; j++) {
        scale[j] = balancing_scale(dense_largest(m, a + j, n));
        pivots[j] = j;
    }
    for (int64_t i = 0; i < m; i++) {
        for (int64_t j = 0; j < width; j++) {
            joined[i * width + j] = j < n ? a[i * n + j] * scale[j] : b[i * k + j - n];
        }
    }
    Diag diag;
    if (!dense_qr(&diag, m, width, joined, wide, nullptr, 0, nullptr)) {
        return MATRIX_NO_RESOURCES;
    }
    dense_copy(n, n, DENSE_ROWS(wide, width), r);
    double condition = dense_largest(n * n, r, 1) * lu_inverse_norm(n, r, pivots, scale + 2 * n);
    if (!(condition * DBL_EPSILON * (16 + sqrt(m)) < 1)) {
        return MATRIX_DEPENDENT_COLUMNS;
    }
    dense_copy(n, k, DENSE_ROWS(wide + n, width), x);
    dense_triangular_solve(n, DENSE_ROWS(r, n), TRIANGLE_UPPER, k, x);
    scale_rows(n, k, scale, x, x);
    return MATRIX_FINE;
}

static MatrixFault determinant(const MatrixOp *op, const double *a, double *result, double *workspace) {
    Balanced matrix = balanced_of(op->n, a, workspace);
    bool regular = balanced_factor(&matrix);
    Wide det = balanced_determinant(&matrix);
    double value = ldexp(det.fraction, det.exponent);
    if (op->op == OP_DET) {
        // What elimination leaves of a singular matrix is rounding error.
        *result = regular ? value : 0;
        return MATRIX_FINE;
    }
    if (!regular) {
        return MATRIX_SINGULAR;
    }
    *result = isnormal(value) ? log(value) : log(det.fraction) + det.exponent * M_LN2;
    return det.fraction < 0 ? MATRIX_NEGATIVE_DETERMINANT : MATRIX_FINE;
}

// The mean of a and its transpose, unless they differ by more than rounding.
static bool symmetrise(int64_t n, const double *a, double *mean) {
    double noise = ASYMMETRY_OF_LARGEST * dense_largest(n * n, a, 1);
    for (int64_t i = 0; i < n; i++) {
        for (int64_t j = 0; j <= i; j++) {
            double below = a[i * n + j], gap = a[j * n + i] - below;
            if (fabs(gap) > noise &&
                fabs(gap) > ASYMMETRY * fmax(fabs(below), sqrt(fabs(a[i * n + i])) * sqrt(fabs(a[j * n + j])))) {
                return false;
            }
            mean[i * n + j] = mean[j * n + i] = below + gap / 2;
        }
    }
    return true;
}

static MatrixFault cholesky(int64_t n, const double *a, double *lower, double *workspace) {
    if (!symmetrise(n, a, lower)) {
        return MATRIX_NOT_SYMMETRIC;
    }
    bool definite = dense_cholesky(n, lower) && cholesky_is_regular(n, a, lower, workspace);
    return definite ? MATRIX_FINE : MATRIX_NOT_POSITIVE_DEFINITE;
}

static MatrixFault eigen(int64_t n, const double *a, bool vectors, double *result, double *workspace) {
    if (!symmetrise(n, a, workspace)) {
        return MATRIX_NOT_SYMMETRIC;
    }
    Diag diag;
    if (!dense_eigen(&diag, n, workspace, vectors ? workspace + n * n : result, vectors)) {
        return MATRIX_NO_RESOURCES;
    }
    // Of a vector's two signs, take the one that makes its first large element positive.
    for (int64_t j = 0; vectors && j < n; j++) {
        const double *vector = workspace + j * n, *first = vector;
        double large = dense_largest(n, vector, 1) * M_2_PI;
        while (fabs(*first) < large) {
            first++;
        }
        for (int64_t i = 0; i < n; i++) {
            result[i * n + j] = copysign(1, *first) * vector[i] + 0.0;
        }
    }
    return MATRIX_FINE;
}

static MatrixFault run_one(const MatrixOp *op, const double *a, const double *b, double *result, double *workspace) {
    int64_t n = op->n;
    switch (op->op) {
    case OP_SOLVE: return solve(n, a, op->k, b, result, workspace);
    case OP_LSTSQ: return least_squares(op, a, b, result, workspace);
    case OP_INV: dense_identity(n, result); return solve(n, a, n, result, result, workspace);
    case OP_DET:
    case OP_LOGDET: return determinant(op, a, result, workspace);
    case OP_CHOLESKY: return cholesky(n, a, result, workspace);
    case OP_EIGVALS:
    case OP_EIGVECS: return eigen(n, a, op->op == OP_EIGVECS, result, workspace);
    default:
        assert(op->op == OP_COFACTORS);
        Balanced matrix = balanced_of(n, a, workspace);
        balanced_cofactors(&matrix, result);
        return MATRIX_FINE;
    }
}

MatrixFault matrix_op_run(const MatrixOp *op, const double *a, const double *b, double *result, double *workspace) {
    MatrixFault first = MATRIX_FINE;
    int64_t a_size = op->m * op->n, b_size = op->m * op->k, size = result_size(op);
    for (int64_t index = 0; size && index < op->batch; index++) {
        const double *left = a + index * a_size, *right = b ? b + index * b_size : nullptr;
        double *out = result + index * size;
        bool finite = dense_all_finite(a_size, left) && (op->op != OP_LSTSQ || dense_all_finite(b_size, right));
        MatrixFault fault = finite ? run_one(op, left, right, out, workspace) : MATRIX_FINE;
        for (int64_t i = 0; (fault || !finite) && i < size; i++) {
            out[i] = NAN;
        }
        first = first ? first : fault;
    }
    return first;
}

bool matrix_fault_check(Diag *diag, Span span, Op op, MatrixFault fault) {
    const char *name = op_info[op].name;
    // A product that gave up at Ctrl-C leaves any matrix looking faulty.
    if (fault && !interrupt_check(diag)) {
        return false;
    }
    switch (fault) {
    case MATRIX_FINE: return true;
    case MATRIX_SINGULAR:
        return FAIL(diag, span, "the matrix in `%s` is singular: to working precision, a row depends on the others",
                    name) ||
               MEND(diag, "drop repeated or dependent rows and columns, or add a small ridge: A + 1e-8*eye(n)");
    case MATRIX_DEPENDENT_COLUMNS:
        return FAIL(diag, span, "the system in `%s` is singular: its columns are dependent, so many solutions fit",
                    name) ||
               MEND(diag,
                    "drop a dependent column, add rows, or add a small ridge: solve(A' @ A + 1e-8*eye(n), A' @ b)");
    case MATRIX_NOT_SYMMETRIC:
        return FAIL(diag, span, "`%s` needs a symmetric matrix, and this one is not symmetric", name) ||
               MEND(diag, "for its symmetric part, write (A + A')/2");
    case MATRIX_NOT_POSITIVE_DEFINITE:
        return FAIL(diag, span, "the matrix in `%s` is not positive definite", name) ||
               MEND(diag, "look at eigvals(A); if the least is only rounding error, use A + 1e-8*eye(n)");
    case MATRIX_NEGATIVE_DETERMINANT:
        return FAIL(diag, span, "the matrix in `%s` has a negative determinant, which has no logarithm", name) ||
               MEND(diag, "for the logarithm of its size, write log(abs(det(A)))");
    case MATRIX_NO_RESOURCES: break;
    }
    if (lapack_load(diag)) {
        diag_set(diag, span, "`%s` ran out of memory, or its factorisation did not converge", name);
        diag_mend(diag, "use a smaller matrix, or `clear` names that are no longer needed");
    }
    diag->span = span;
    return false;
}
