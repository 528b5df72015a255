// Dense linear algebra. Matrices are row-major. Results never depend on the number of threads.
#pragma once

#include "base/shape.h"
#include "ops/ops.h"

// Products. They are nabla's own kernels: they load nothing, take no memory and cannot fail.

// Element (i, j) is data[i*row_stride + j*column_stride].
typedef struct {
    const double *data;
    int64_t row_stride, column_stride;
} Strided;

#define DENSE_ROWS(data, columns) ((Strided){data, columns, 1})
// The transpose of a row-major matrix that has this many columns.
#define DENSE_TRANSPOSED(data, columns) ((Strided){data, 1, columns})

// c (m×n) = a (m×k) @ b (k×n). With m or n of 1 it is a matrix-vector product, and takes a path made for that.
typedef struct {
    int64_t m, n, k;
    Strided a, b;
    double *c;                      // overlaps neither operand
    int64_t c_stride;               // between rows; 0 means n
    bool accumulate;                // add to what c holds
    bool negate;                    // use -(a @ b)
    int64_t batch;                  // how many such products; 0 means one
    int64_t a_step, b_step, c_step; // from one to the next; a step of 0 broadcasts an operand, but c_step is never 0
} Product;

// On this thread alone, so a chunk of threads_run may call it.
void dense_product(const Product *product);
// Shares large products among threads, and gives up early after Ctrl-C. Not for use inside a chunk.
void dense_product_threaded(const Product *product);
double dense_dot(int64_t n, const double *x, const double *y);

// Factorisations, in place. These need no library, take no memory, and may use threads when large.

// P a = L U with partial pivoting; row i was swapped with row pivots[i]. False where a pivot is 0 or nan.
[[nodiscard]] bool dense_lu(int64_t n, double *a, int *pivots);
// b (n×k) becomes the solution of a x = b, or of a' x = b.
void dense_lu_solve(int64_t n, const double *lu, const int *pivots, bool transposed, int64_t k, double *b);
// a = L L', from the lower triangle; the upper becomes 0. False where a is not positive definite.
[[nodiscard]] bool dense_cholesky(int64_t n, double *a);
void dense_cholesky_solve(int64_t n, const double *lower, int64_t k, double *b);

typedef enum : uint8_t { TRIANGLE_LOWER, TRIANGLE_UPPER, TRIANGLE_UNIT_LOWER, TRIANGLE_UNIT_UPPER } Triangle;

// b (n×k) becomes the solution of t x = b. For R' x = b, pass DENSE_TRANSPOSED(r, n) as TRIANGLE_LOWER.
void dense_triangular_solve(int64_t n, Strided t, Triangle triangle, int64_t k, double *b);

// These load LAPACK, but for the eigenvalues of a small matrix. They fail where it or memory is missing, or an element
// is not finite.

typedef struct {
    int64_t positive, negative, zero;
} Inertia;

// Bunch and Kaufman's factors of a symmetric matrix, from its lower triangle. Only exact zeros count as zero.
[[nodiscard]] bool dense_ldl(Diag *diag, int64_t n, double *a, int *pivots, Inertia *inertia);
// The vector b becomes the solution of a x = b.
void dense_ldl_solve(int64_t n, const double *factors, const int *pivots, double *b);
// Eigenvalues ascending, from the lower triangle. With `vectors`, row i of a becomes the i-th eigenvector; a is lost
// either way.
[[nodiscard]] bool dense_eigen(Diag *diag, int64_t n, double *a, double *values, bool vectors);
// a P = Q R for a (m×n), which is kept. With p = min(m, n), r is p×n, and q is m×q_columns: null with 0 columns, thin
// with p, full with m. With null `order` there is no pivoting; else column j of a P is column order[j] of a.
// For least squares without Q, append b to a as a last column.
[[nodiscard]] bool dense_qr(Diag *diag, int64_t m, int64_t n, const double *a, double *r, double *q, int64_t q_columns,
                            int *order);
// a = U diag(s) Vt for a (m×n), which is lost. With p = min(m, n), s has p values, descending, u is m×p and vt is p×n.
// Both u and vt may be null together.
[[nodiscard]] bool dense_svd(Diag *diag, int64_t m, int64_t n, double *a, double *s, double *u, double *vt);

// The graph's matrix operations: SOLVE, LSTSQ, INV, DET, COFACTORS, LOGDET, CHOLESKY, EIGVALS and EIGVECS.

typedef enum : uint8_t {
    MATRIX_FINE, // also where an operand holds nan, which is passed on
    MATRIX_SINGULAR,
    MATRIX_DEPENDENT_COLUMNS,
    MATRIX_NOT_SYMMETRIC,
    MATRIX_NOT_POSITIVE_DEFINITE,
    MATRIX_NEGATIVE_DETERMINANT,
    MATRIX_NO_RESOURCES,
} MatrixFault;

typedef struct {
    Op op;
    int64_t batch, m, n; // a is (batch, m, n)
    int64_t k;           // b is (batch, m, k)
} MatrixOp;

// `b` is null unless op is SOLVE or LSTSQ.
MatrixOp matrix_op_of(Op op, const Shape *a, const Shape *b);
// How many doubles of workspace a run needs. Only what goes through LAPACK takes more.
int64_t matrix_op_workspace(const MatrixOp *op);
// A matrix with a fault gives nan, and the others their results. Returns the first fault.
MatrixFault matrix_op_run(const MatrixOp *op, const double *a, const double *b, double *result, double *workspace);
// Fails with the cause and mend of a fault, unless it is MATRIX_FINE.
[[nodiscard]] bool matrix_fault_check(Diag *diag, Span span, Op op, MatrixFault fault);
