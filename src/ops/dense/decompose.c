// LDL, eigenvalues, QR and the SVD. LAPACK sees a row-major matrix as its transpose, so our lower triangle is its "U".
#include "base/array.h"
#include "ops/dense/internal.h"
#include "ops/dense/lapack.h"

#include <float.h>
#include <limits.h>
#include <math.h>
#include <string.h>

// Up to this order, Jacobi's method takes far less time than loading LAPACK.
constexpr int64_t JACOBI_ORDER = 12;
constexpr int JACOBI_SWEEPS = 60;
// Enough workspace per column for LAPACK's blocked routines.
constexpr int64_t LAPACK_BLOCK = 64;

static bool check_finite(Diag *diag, int64_t count, const double *a) {
    return dense_all_finite(count, a) || FAIL(diag, NO_SPAN, "the matrix holds nan or inf");
}

static bool check_lower_finite(Diag *diag, int64_t n, const double *a) {
    for (int64_t i = 0; i < n; i++) {
        if (!check_finite(diag, i + 1, a + i * n)) {
            return false;
        }
    }
    return true;
}

// LAPACK counts in ints.
static bool check_count(Diag *diag, int64_t count) {
    return count <= INT_MAX || FAIL(diag, NO_SPAN, "the matrix is too large to factorise");
}

static double *workspace_new(Diag *diag, int64_t count) {
    return check_count(diag, count) ? doubles_new(diag, count) : nullptr;
}

static bool check_converged(Diag *diag, int info) {
    return info == 0 || FAIL(diag, NO_SPAN, "the factorisation of the matrix did not converge");
}

bool dense_ldl(Diag *diag, int64_t n, double *a, int *pivots, Inertia *inertia) {
    const Lapack *lapack = check_lower_finite(diag, n, a) ? lapack_load(diag) : nullptr;
    int order = n, stride = MAX(n, 1), size = stride * LAPACK_BLOCK, info;
    g_autofree double *work = lapack ? workspace_new(diag, size) : nullptr;
    if (!work) {
        return false;
    }
    lapack->dsytrf("U", &order, a, &stride, pivots, work, &size, &info, 1);
    *inertia = (Inertia){};
    for (int64_t i = 0; i < n; i++) {
        double pivot = a[i * n + i];
        // A 2×2 pivot is only ever chosen with a negative determinant.
        bool is_pair = pivots[i] < 0;
        inertia->positive += is_pair || pivot > 0;
        inertia->negative += is_pair || pivot < 0;
        i += is_pair;
    }
    inertia->zero = n - inertia->positive - inertia->negative;
    return true;
}

void dense_ldl_solve(int64_t n, const double *factors, const int *pivots, double *b) {
    Diag unused; // dense_ldl has loaded it
    int order = n, stride = MAX(n, 1), columns = 1, info;
    lapack_load(&unused)->dsytrs("U", &order, &columns, factors, &stride, pivots, b, &stride, &info, 1);
}

static void rotate(int64_t n, double *x, double *y, int64_t stride, double cosine, double sine) {
    for (int64_t i = 0; i < n * stride; i += stride) {
        double first = x[i], second = y[i];
        x[i] = cosine * first - sine * second;
        y[i] = sine * first + cosine * second;
    }
}

// Rotates element (p, q) to zero; false where it is negligible already.
static bool jacobi_rotate(int64_t n, double *a, double *vectors, int64_t p, int64_t q) {
    double off = a[p * n + q], first = a[p * n + p], second = a[q * n + q];
    if (fabs(off) <= DBL_EPSILON / 4 * sqrt(fabs(first)) * sqrt(fabs(second))) {
        return false;
    }
    double cotangent = (second / 2 - first / 2) / off;
    double tangent = copysign(1, cotangent) / (fabs(cotangent) + hypot(cotangent, 1));
    double cosine = 1 / sqrt(1 + tangent * tangent), sine = tangent * cosine;
    rotate(n, a + p * n, a + q * n, 1, cosine, sine);
    rotate(n, a + p, a + q, n, cosine, sine);
    a[p * n + p] = first - tangent * off;
    a[q * n + q] = second + tangent * off;
    a[p * n + q] = a[q * n + p] = 0;
    if (vectors) {
        rotate(n, vectors + p * n, vectors + q * n, 1, cosine, sine);
    }
    return true;
}

static bool jacobi_eigen(Diag *diag, int64_t n, double *a, double *values, bool vectors) {
    double full[JACOBI_ORDER * JACOBI_ORDER];
    for (int64_t i = 0; i < n; i++) {
        for (int64_t j = 0; j <= i; j++) {
            full[i * n + j] = full[j * n + i] = a[i * n + j];
        }
    }
    dense_identity(n, a);
    bool moved = true;
    for (int sweep = 0; moved && sweep < JACOBI_SWEEPS; sweep++) {
        moved = false;
        for (int64_t p = 0; p < n; p++) {
            for (int64_t q = p + 1; q < n; q++) {
                moved |= jacobi_rotate(n, full, vectors ? a : nullptr, p, q);
            }
        }
    }
    for (int64_t i = 0; i < n; i++) {
        values[i] = full[i * n + i];
        for (int64_t j = i; j > 0 && values[j] < values[j - 1]; j--) {
            dense_swap(1, values + j, values + j - 1, 1);
            dense_swap(n, a + j * n, a + (j - 1) * n, 1);
        }
    }
    return check_converged(diag, moved);
}

bool dense_eigen(Diag *diag, int64_t n, double *a, double *values, bool vectors) {
    if (!check_lower_finite(diag, n, a)) {
        return false;
    }
    if (n <= JACOBI_ORDER) {
        return n == 0 || jacobi_eigen(diag, n, a, values, vectors);
    }
    const Lapack *lapack = lapack_load(diag);
    int64_t size = (LAPACK_BLOCK + (vectors ? 2 * n : 0)) * n;
    g_autofree double *work = lapack ? workspace_new(diag, size) : nullptr;
    if (!work) {
        return false;
    }
    int order = n, work_size = size, int_size = 3 + 5 * order, info;
    g_autofree int *ints = g_new(int, int_size);
    lapack->dsyevd(vectors ? "V" : "N", "U", &order, a, &order, values, work, &work_size, ints, &int_size, &info, 1, 1);
    return check_converged(diag, info);
}

bool dense_qr(Diag *diag, int64_t m, int64_t n, const double *a, double *r, double *q, int64_t q_columns, int *order) {
    const Lapack *lapack = check_count(diag, m) && check_finite(diag, m * n, a) ? lapack_load(diag) : nullptr;
    int64_t widest = MAX(n, q_columns), size = (widest + 1) * LAPACK_BLOCK;
    g_autofree double *work = lapack ? workspace_new(diag, size + widest) : nullptr;
    g_autofree double *columns = work ? doubles_new(diag, m * widest) : nullptr;
    if (!columns) {
        return false;
    }
    int height = m, width = n, stride = MAX(m, 1), reflectors = MIN(m, n), work_size = size, info;
    double *tau = work + size;
    dense_copy(n, m, DENSE_TRANSPOSED(a, n), columns);
    if (order) {
        memset(order, 0, n * sizeof *order);
        lapack->dgeqp3(&height, &width, columns, &stride, order, tau, work, &work_size, &info);
        for (int j = 0; j < width; j++) {
            order[j] = m ? order[j] - 1 : j;
        }
    } else {
        lapack->dgeqrf(&height, &width, columns, &stride, tau, work, &work_size, &info);
    }
    for (int64_t i = 0; i < reflectors; i++) {
        for (int64_t j = 0; j < n; j++) {
            r[i * n + j] = j < i ? 0 : columns[j * m + i];
        }
    }
    if (q && q_columns) {
        width = q_columns;
        lapack->dorgqr(&height, &width, &reflectors, columns, &stride, tau, work, &work_size, &info);
        dense_copy(m, q_columns, DENSE_TRANSPOSED(columns, m), q);
    }
    return true;
}

// The transpose is V diag(s) U', and its factors in column-major order are ours in row-major order.
// Turns two rows of w until they are orthogonal, and those of vt with them. False where they already are.
static bool make_orthogonal(int64_t n, double *w, double *vt, int64_t p, int64_t q) {
    double *first = w + p * n, *second = w + q * n;
    double a = dense_dot(n, first, first), b = dense_dot(n, second, second), off = dense_dot(n, first, second);
    if (fabs(off) <= 2 * DBL_EPSILON * sqrt(a) * sqrt(b)) {
        return false;
    }
    double cotangent = (b - a) / (2 * off), tangent = copysign(1, cotangent) / (fabs(cotangent) + hypot(cotangent, 1));
    double cosine = 1 / sqrt(1 + tangent * tangent);
    rotate(n, first, second, 1, cosine, tangent * cosine);
    rotate(n, vt + p * n, vt + q * n, 1, cosine, tangent * cosine);
    return true;
}

// Hestenes' method, which spares a small fit the loading of LAPACK. False where the matrix is singular or its squares
// are out of range; `a` is kept for that.
static bool jacobi_svd(int64_t n, const double *a, double *s, double *u, double *vt) {
    double w[JACOBI_ORDER * JACOBI_ORDER] = {};
    for (int64_t i = 0; i < n * n; i++) {
        w[i] = a[i % n * n + i / n];
    }
    dense_identity(n, vt);
    bool moved = true;
    for (int sweep = 0; moved && sweep < JACOBI_SWEEPS; sweep++) {
        moved = false;
        for (int64_t p = 0; p < n; p++) {
            for (int64_t q = p + 1; q < n; q++) {
                moved |= make_orthogonal(n, w, vt, p, q);
            }
        }
    }
    for (int64_t i = 0; i < n; i++) {
        s[i] = sqrt(dense_dot(n, w + i * n, w + i * n));
        for (int64_t j = i; j > 0 && s[j] > s[j - 1]; j--) {
            dense_swap(1, s + j, s + j - 1, 1);
            dense_swap(n, w + j * n, w + (j - 1) * n, 1);
            dense_swap(n, vt + j * n, vt + (j - 1) * n, 1);
        }
    }
    for (int64_t i = 0; i < n * n; i++) {
        u[i] = w[i % n * n + i / n] / s[i % n];
    }
    return !moved && s[0] < 1e100 && s[n - 1] > 1e-100;
}

bool dense_svd(Diag *diag, int64_t m, int64_t n, double *a, double *s, double *u, double *vt) {
    if (m == 0 || n == 0 || (m == n && n <= JACOBI_ORDER && u && jacobi_svd(n, a, s, u, vt))) {
        return true;
    }
    const Lapack *lapack = check_count(diag, MAX(m, n)) && check_finite(diag, m * n, a) ? lapack_load(diag) : nullptr;
    if (!lapack) {
        return false;
    }
    int height = n, width = m, count = MIN(m, n), size = -1, info;
    const char *job = u ? "S" : "N";
    g_autofree int *ints = g_new(int, 8 * (int64_t)count);
    double wanted;
    lapack->dgesdd(job, &height, &width, a, &height, s, vt, &height, u, &count, &wanted, &size, ints, &info, 1);
    g_autofree double *work = workspace_new(diag, wanted > 0 ? (int64_t)wanted : INT64_MAX);
    if (!work) {
        return false;
    }
    size = (int)wanted;
    lapack->dgesdd(job, &height, &width, a, &height, s, vt, &height, u, &count, work, &size, ints, &info, 1);
    return check_converged(diag, info);
}
