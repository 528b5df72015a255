// Textbook linear algebra in any precision. It shares nothing with LAPACK, so each can test the other.
#include "exec/oracle_parts.h"

#include "base/interrupt.h"

#include <math.h>

constexpr int MAX_SWEEPS = 60;
// Entries across the diagonal may differ by this many bits less than the largest entry.
constexpr double SYMMETRY_BITS = 26;

typedef struct {
    Reals cell;
    int64_t rows, columns;
} Matrix;

// A strided run of numbers: a row or a column.
typedef struct {
    Reals cell;
    int64_t count;
} Line;

enum : uint8_t { TERM, FACTOR, TOTAL, COSINE, SINE, SAVED };

static Real *spare(const Oracle *oracle, int k) {
    return real_at(oracle->scratch, k);
}

static Real *at(Matrix m, int64_t i, int64_t j) {
    return real_at(m.cell, i * m.columns + j);
}

static Line row(Matrix m, int64_t i) {
    return (Line){reals_from(m.cell, i * m.columns), m.columns};
}

static Line column(Matrix m, int64_t j) {
    return (Line){{(char *)at(m, 0, j), m.cell.size * m.columns}, m.rows};
}

static Line first_of(Line line, int64_t count) {
    return (Line){line.cell, count};
}

static double size_of(const Oracle *oracle, const Real *number) {
    return oracle->arithmetic->log2_size(number);
}

static double sign_of(const Oracle *oracle, const Real *number) {
    real_unary(oracle->arithmetic, OP_SIGN, spare(oracle, TERM), number);
    return oracle->arithmetic->get(spare(oracle, TERM));
}

static double largest_size(const Oracle *oracle, Matrix m) {
    double largest = -INFINITY;
    for (int64_t i = 0; i < m.rows * m.columns; i++) {
        largest = op_apply(OP_MAX, largest, size_of(oracle, real_at(m.cell, i)), 0);
    }
    return largest;
}

static void dot(Oracle *oracle, Real *out, Line a, Line b) {
    oracle->arithmetic->set(out, 0);
    for (int64_t k = 0; k < a.count; k++) {
        real_binary(oracle->arithmetic, OP_MUL, spare(oracle, TERM), real_at(a.cell, k), real_at(b.cell, k));
        real_binary(oracle->arithmetic, OP_ADD, out, out, spare(oracle, TERM));
    }
}

static void subtract_multiple(Oracle *oracle, Line target, const Real *factor, Line source) {
    for (int64_t k = 0; k < target.count; k++) {
        real_binary(oracle->arithmetic, OP_MUL, spare(oracle, TERM), factor, real_at(source.cell, k));
        real_binary(oracle->arithmetic, OP_SUB, real_at(target.cell, k), real_at(target.cell, k), spare(oracle, TERM));
    }
}

// line = line `op` by.
static void update(Oracle *oracle, Line line, Op op, const Real *by) {
    for (int64_t k = 0; k < line.count; k++) {
        real_binary(oracle->arithmetic, op, real_at(line.cell, k), real_at(line.cell, k), by);
    }
}

static void swap_numbers(Oracle *oracle, Real *a, Real *b) {
    real_copy(oracle->arithmetic, spare(oracle, TERM), a);
    real_copy(oracle->arithmetic, a, b);
    real_copy(oracle->arithmetic, b, spare(oracle, TERM));
}

static void swap_lines(Oracle *oracle, Line a, Line b) {
    for (int64_t k = 0; k < a.count; k++) {
        swap_numbers(oracle, real_at(a.cell, k), real_at(b.cell, k));
    }
}

static void copy_matrix(Oracle *oracle, Matrix to, Matrix from) {
    for (int64_t i = 0; i < from.rows * from.columns; i++) {
        real_copy(oracle->arithmetic, real_at(to.cell, i), real_at(from.cell, i));
    }
}

static void fill(const Oracle *oracle, Matrix m, double value) {
    reals_fill(oracle->arithmetic, m.cell, m.rows * m.columns, value);
}

static void set_identity(const Oracle *oracle, Matrix m) {
    fill(oracle, m, 0);
    for (int64_t i = 0; i < m.rows; i++) {
        oracle->arithmetic->set(at(m, i, i), 1);
    }
}

// Gaussian elimination with row exchanges, which overwrites `a` and turns `b` into the solution. Leaves the determinant
// as the product of the diagonal and *sign. False where a pivot is no more than the rounding of what cancelled into it.
static bool eliminate(Oracle *oracle, Matrix a, Matrix b, double *sign) {
    bool regular = true;
    *sign = 1;
    for (int64_t k = 0; k < a.rows && !interrupt_pending(); k++) {
        int64_t pivot = k;
        for (int64_t i = k + 1; i < a.rows; i++) {
            pivot = size_of(oracle, at(a, i, k)) > size_of(oracle, at(a, pivot, k)) ? i : pivot;
        }
        if (pivot != k) {
            swap_lines(oracle, row(a, k), row(a, pivot));
            swap_lines(oracle, row(b, k), row(b, pivot));
            *sign = -*sign;
        }
        double size = size_of(oracle, at(a, k, k)), cancelled = -INFINITY;
        for (int64_t j = 0; j < k; j++) {
            cancelled = fmax(cancelled, size_of(oracle, at(a, k, j)) + size_of(oracle, at(a, j, k)));
        }
        regular = regular && size > cancelled + log2((double)a.rows) + 1 - oracle->arithmetic->bits;
        for (int64_t i = k + 1; size != -INFINITY && i < a.rows; i++) {
            real_binary(oracle->arithmetic, OP_DIV, at(a, i, k), at(a, i, k), at(a, k, k));
            int64_t rest = a.columns - k - 1;
            subtract_multiple(oracle, (Line){reals_from(row(a, i).cell, k + 1), rest}, at(a, i, k),
                              (Line){reals_from(row(a, k).cell, k + 1), rest});
            subtract_multiple(oracle, row(b, i), at(a, i, k), row(b, k));
        }
    }
    for (int64_t k = a.rows - 1; regular && k >= 0 && !interrupt_pending(); k--) {
        update(oracle, row(b, k), OP_DIV, at(a, k, k));
        for (int64_t i = 0; i < k; i++) {
            subtract_multiple(oracle, row(b, i), at(a, i, k), row(b, k));
        }
    }
    return regular;
}

static void diagonal_product(Oracle *oracle, Real *out, Matrix a, double sign) {
    oracle->arithmetic->set(out, sign);
    for (int64_t k = 0; k < a.rows; k++) {
        real_binary(oracle->arithmetic, OP_MUL, out, out, at(a, k, k));
    }
}

static void determinant(Oracle *oracle, Real *out, Matrix a) {
    double sign;
    eliminate(oracle, a, (Matrix){a.cell, a.rows, 0}, &sign);
    diagonal_product(oracle, out, a, sign);
}

static bool log_determinant(Oracle *oracle, Real *out, Matrix a) {
    double sign;
    bool regular = eliminate(oracle, a, (Matrix){a.cell, a.rows, 0}, &sign);
    oracle->arithmetic->set(out, 0);
    for (int64_t k = 0; k < a.rows; k++) {
        sign *= sign_of(oracle, at(a, k, k));
        real_unary(oracle->arithmetic, OP_ABS, spare(oracle, TERM), at(a, k, k));
        real_unary(oracle->arithmetic, OP_LOG, spare(oracle, TERM), spare(oracle, TERM));
        real_binary(oracle->arithmetic, OP_ADD, out, out, spare(oracle, TERM));
    }
    return regular && sign > 0;
}

// `work` is a copy of `a`.
static void cofactors(Oracle *oracle, Matrix out, Matrix a, Matrix work) {
    int64_t n = a.rows;
    double sign;
    set_identity(oracle, out);
    if (eliminate(oracle, work, out, &sign)) {
        diagonal_product(oracle, spare(oracle, TOTAL), work, sign);
        for (int64_t i = 0; i < n; i++) {
            for (int64_t j = i + 1; j < n; j++) {
                swap_numbers(oracle, at(out, i, j), at(out, j, i));
            }
            update(oracle, row(out, i), OP_MUL, spare(oracle, TOTAL));
        }
        return;
    }
    // A cofactor is the determinant with its row replaced by a unit vector.
    for (int64_t k = 0; k < n * n && !interrupt_pending(); k++) {
        copy_matrix(oracle, work, a);
        reals_fill(oracle->arithmetic, row(work, k / n).cell, n, 0);
        oracle->arithmetic->set(real_at(work.cell, k), 1);
        determinant(oracle, real_at(out.cell, k), work);
    }
}

static bool is_symmetric(Oracle *oracle, Matrix a) {
    double largest = largest_size(oracle, a);
    bool symmetric = largest < INFINITY;
    for (int64_t i = 0; i < a.rows; i++) {
        for (int64_t j = 0; symmetric && j < i; j++) {
            real_binary(oracle->arithmetic, OP_SUB, spare(oracle, TERM), at(a, i, j), at(a, j, i));
            symmetric = size_of(oracle, spare(oracle, TERM)) <= largest - SYMMETRY_BITS;
        }
    }
    return symmetric;
}

static bool cholesky(Oracle *oracle, Matrix out, Matrix a) {
    Real *rest = spare(oracle, TOTAL);
    fill(oracle, out, 0);
    for (int64_t i = 0; i < a.rows && !interrupt_pending(); i++) {
        for (int64_t j = 0; j <= i; j++) {
            dot(oracle, rest, first_of(row(out, i), j), row(out, j));
            real_binary(oracle->arithmetic, OP_SUB, rest, at(a, i, j), rest);
            if (j < i) {
                real_binary(oracle->arithmetic, OP_DIV, at(out, i, j), rest, at(out, j, j));
            } else if (sign_of(oracle, rest) > 0) {
                real_unary(oracle->arithmetic, OP_SQRT, at(out, i, i), rest);
            } else {
                return false;
            }
        }
    }
    return true;
}

// The cosine and sine of the smaller rotation that makes [[p, off], [off, q]] diagonal. `off` is not 0.
static void choose_rotation(Oracle *oracle, const Real *p, const Real *q, const Real *off) {
    Arithmetic *arithmetic = oracle->arithmetic;
    Real *angle = spare(oracle, SINE), *half = spare(oracle, TERM);
    real_binary(arithmetic, OP_SUB, angle, q, p);
    arithmetic->set(half, 0.5);
    real_binary(arithmetic, OP_MUL, angle, angle, half);
    real_binary(arithmetic, OP_DIV, angle, off, angle);
    real_unary(arithmetic, OP_ATAN, angle, angle);
    real_binary(arithmetic, OP_MUL, angle, angle, half);
    real_unary(arithmetic, OP_COS, spare(oracle, COSINE), angle);
    real_unary(arithmetic, OP_SIN, spare(oracle, SINE), angle);
}

static void rotate(Oracle *oracle, Line p, Line q) {
    Arithmetic *arithmetic = oracle->arithmetic;
    for (int64_t k = 0; k < p.count; k++) {
        Real *x = real_at(p.cell, k), *y = real_at(q.cell, k);
        real_binary(arithmetic, OP_MUL, spare(oracle, SAVED), spare(oracle, SINE), x);
        real_binary(arithmetic, OP_MUL, spare(oracle, TERM), spare(oracle, SINE), y);
        real_binary(arithmetic, OP_MUL, x, x, spare(oracle, COSINE));
        real_binary(arithmetic, OP_MUL, y, y, spare(oracle, COSINE));
        real_binary(arithmetic, OP_SUB, x, x, spare(oracle, TERM));
        real_binary(arithmetic, OP_ADD, y, y, spare(oracle, SAVED));
    }
}

// Jacobi's method: leaves the eigenvalues on the diagonal of `a`, ascending, and their vectors as columns.
static void diagonalise(Oracle *oracle, Matrix a, Matrix vectors) {
    double negligible = largest_size(oracle, a) - 2 * oracle->arithmetic->bits;
    set_identity(oracle, vectors);
    bool moved = true;
    for (int sweep = 0; moved && sweep < MAX_SWEEPS; sweep++) {
        moved = false;
        for (int64_t p = 0; p < a.rows && !interrupt_pending(); p++) {
            for (int64_t q = p + 1; q < a.rows; q++) {
                if (size_of(oracle, at(a, q, p)) > negligible) {
                    choose_rotation(oracle, at(a, p, p), at(a, q, q), at(a, q, p));
                    rotate(oracle, row(a, p), row(a, q));
                    rotate(oracle, column(a, p), column(a, q));
                    rotate(oracle, column(vectors, p), column(vectors, q));
                    oracle->arithmetic->set(at(a, p, q), 0);
                    oracle->arithmetic->set(at(a, q, p), 0);
                    moved = true;
                }
            }
        }
    }
    for (int64_t p = 0; p < a.rows; p++) {
        for (int64_t q = p + 1; q < a.rows; q++) {
            if (oracle->arithmetic->holds(OP_LT, at(a, q, q), at(a, p, p))) {
                swap_numbers(oracle, at(a, p, p), at(a, q, q));
                swap_lines(oracle, column(vectors, p), column(vectors, q));
            }
        }
    }
}

// Rotates the columns of `a` until they are orthogonal, and those of `turn` with them: a one-sided Jacobi SVD.
static void orthogonalise(Oracle *oracle, Matrix a, Matrix turn, double negligible) {
    Real *pp = spare(oracle, FACTOR), *qq = spare(oracle, TOTAL), *pq = spare(oracle, SAVED);
    set_identity(oracle, turn);
    bool moved = true;
    for (int sweep = 0; moved && sweep < MAX_SWEEPS; sweep++) {
        moved = false;
        for (int64_t p = 0; p < a.columns && !interrupt_pending(); p++) {
            for (int64_t q = p + 1; q < a.columns; q++) {
                dot(oracle, pp, column(a, p), column(a, p));
                dot(oracle, qq, column(a, q), column(a, q));
                dot(oracle, pq, column(a, p), column(a, q));
                double first = size_of(oracle, pp) / 2, second = size_of(oracle, qq) / 2;
                if (fmin(first, second) > negligible &&
                    size_of(oracle, pq) > first + second + 2 - oracle->arithmetic->bits) {
                    choose_rotation(oracle, pp, qq, pq);
                    rotate(oracle, column(a, p), column(a, q));
                    rotate(oracle, column(turn, p), column(turn, q));
                    moved = true;
                }
            }
        }
    }
}

// Of all least-squares solutions, the shortest.
static void least_squares(Oracle *oracle, Matrix out, Matrix a, Matrix b, Matrix turn) {
    double negligible = largest_size(oracle, a) + log2((double)MAX(a.rows, a.columns)) + 2 - oracle->arithmetic->bits;
    orthogonalise(oracle, a, turn, negligible);
    Real *square = spare(oracle, TOTAL), *weight = spare(oracle, FACTOR);
    fill(oracle, out, 0);
    for (int64_t p = 0; p < a.columns; p++) {
        dot(oracle, square, column(a, p), column(a, p));
        for (int64_t j = 0; size_of(oracle, square) / 2 > negligible && j < b.columns; j++) {
            dot(oracle, weight, column(a, p), column(b, j));
            real_binary(oracle->arithmetic, OP_DIV, weight, weight, square);
            real_unary(oracle->arithmetic, OP_NEG, weight, weight);
            subtract_multiple(oracle, column(out, j), weight, column(turn, p));
        }
    }
}

// False where the result has no value. `work` has room for `a`, and `square` is as wide as `a`.
static bool factorise(Oracle *oracle, Op op, Matrix out, Matrix a, Matrix b, Matrix work, Matrix square) {
    double sign;
    copy_matrix(oracle, work, a);
    if (isnan(largest_size(oracle, a)) ||
        ((op == OP_CHOLESKY || op == OP_EIGVALS || op == OP_EIGVECS) && !is_symmetric(oracle, a))) {
        return false;
    }
    switch (op) {
    case OP_SOLVE: copy_matrix(oracle, out, b); return eliminate(oracle, work, out, &sign);
    case OP_INV: set_identity(oracle, out); return eliminate(oracle, work, out, &sign);
    case OP_LSTSQ: least_squares(oracle, out, work, b, square); return largest_size(oracle, a) < INFINITY;
    case OP_DET: determinant(oracle, at(out, 0, 0), work); return true;
    case OP_LOGDET: return log_determinant(oracle, at(out, 0, 0), work);
    case OP_COFACTORS: cofactors(oracle, out, a, work); return true;
    case OP_CHOLESKY: return cholesky(oracle, out, a);
    case OP_EIGVECS: diagonalise(oracle, work, out); return true;
    default:
        diagonalise(oracle, work, square);
        for (int64_t k = 0; k < a.rows; k++) {
            real_copy(oracle->arithmetic, real_at(out.cell, k), at(work, k, k));
        }
        return true;
    }
}

// Matrix number `k` of a stack of them.
static Matrix layer(Matrix stack, int64_t k) {
    return (Matrix){reals_from(stack.cell, k * stack.rows * stack.columns), stack.rows, stack.columns};
}

// An operand's matrices, and in `lead` the axes they are stacked along. A vector is a row on the left, else a column.
static Matrix operand_stack(const Oracle *oracle, const Node *node, int k, Shape *lead) {
    const Shape *shape = graph_shape(oracle->graph, node->operand[k]);
    Shape full = shape->rank == 1 ? shape_insert(shape, k, 1) : *shape;
    *lead = shape_part(&full, 0, full.rank - 2);
    return (Matrix){oracle_values(oracle, node->operand[k]), full.dim[full.rank - 2], full.dim[full.rank - 1]};
}

bool oracle_linear_algebra(Diag *diag, Oracle *oracle, const Node *node, Reals out) {
    Shape a_lead, b_lead, lead;
    Matrix a = operand_stack(oracle, node, 0, &a_lead), b = operand_stack(oracle, node, node->arity - 1, &b_lead);
    if (!shape_broadcast(&a_lead, &b_lead, &lead)) {
        g_assert_not_reached();
    }
    int64_t count = shape_size(&lead);
    if (node->op == OP_MATMUL) {
        for (int64_t k = 0, to = 0; k < count; k++) {
            Matrix left = layer(a, broadcast_source(&a_lead, &lead, k));
            Matrix right = layer(b, broadcast_source(&b_lead, &lead, k));
            for (int64_t i = 0; i < a.rows * b.columns && !interrupt_pending(); i++) {
                dot(oracle, real_at(out, to++), row(left, i / b.columns), column(right, i % b.columns));
            }
        }
        return true;
    }
    bool one_number = node->op == OP_DET || node->op == OP_LOGDET;
    Matrix result = {out, one_number || node->op == OP_EIGVALS ? 1 : a.columns, one_number ? 1 : b.columns};
    g_auto(Reals) room = {};
    if (!reals_new(diag, oracle->arithmetic, (a.rows + a.columns) * a.columns, &room)) {
        return false;
    }
    Matrix work = {room, a.rows, a.columns}, square = {reals_from(room, a.rows * a.columns), a.columns, a.columns};
    for (int64_t k = 0; k < count; k++) {
        if (!factorise(oracle, node->op, layer(result, k), layer(a, k), layer(b, k), work, square)) {
            fill(oracle, layer(result, k), NAN);
        }
    }
    return true;
}
