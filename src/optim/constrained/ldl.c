#include "optim/constrained/ldl.h"

#include "base/library.h"

#include <suitesparse/amd.h>
#include <suitesparse/ldl.h>

constexpr int SMALL_ORDER = 120;
constexpr int SHORTEST_TAIL = 5;
constexpr double MOST_COUPLING = 1e8; // entries
constexpr int BLOCK_ROWS = 256;
// A head has no pivoting, so it needs the larger nudge.
constexpr double DENSE_NUDGE = 1e-13;
constexpr double SPARSE_NUDGE = 1e-10;
// Rounding cannot outweigh this one, even after division by it.
constexpr double SAFE_NUDGE = 2e-7;

static Library amd_library = {.file = "libamd.so.2", .package = "libamd2"};
static Library ldl_library = {.file = "libldl.so.2", .package = "libldl2"};

#define LOAD(diag, library, symbol) ((typeof(symbol) *)library_symbol(diag, &(library), #symbol))

struct Ldl {
    const Sparse *matrix;
    int order, head, tail;
    int *row_at, *place_of;
    Sparse upper; // the head's triangle, in its order
    int *origin;  // of each entry of that
    Sparse lower; // the head's L, by columns
    int *parent, *counts, *flags, *pattern, *pivots;
    double nudge;
    double *diagonal, *work, *coupled;
    double *coupling; // head×tail: the inverse of L times the block between the two
    double *schur, *block, *weighted;
    typeof(&ldl_numeric) numeric;
    Pool pool;
};

// The trailing columns of L that are nearly full.
static int dense_tail(const Ldl *self) {
    int tail = 0;
    while (tail < self->order && self->counts[self->order - 1 - tail] >= 0.9 * tail) {
        tail++;
    }
    return tail >= SHORTEST_TAIL && (double)tail * (self->order - tail) <= MOST_COUPLING ? tail : 0;
}

static bool plan_head(Diag *diag, Ldl *self) {
    const Sparse *matrix = self->matrix;
    auto order = LOAD(diag, amd_library, amd_order);
    auto symbolic = LOAD(diag, ldl_library, ldl_symbolic);
    self->numeric = LOAD(diag, ldl_library, ldl_numeric);
    if (!order || !symbolic || !self->numeric) {
        return false;
    }
    double info[AMD_INFO];
    if (order(self->order, matrix->start, matrix->column, self->row_at, nullptr, info) < AMD_OK ||
        info[AMD_LNZ] > INT_MAX / 2.0) {
        return FAIL(diag, NO_SPAN, "the constraints couple too many unknowns to factorise their matrix");
    }
    g_autofree int *starts = g_new0(int, self->order + 1);
    symbolic(self->order, matrix->start, matrix->column, starts, self->parent, self->counts, self->flags, self->row_at,
             self->place_of);
    self->tail = dense_tail(self);
    self->head = self->order - self->tail;
    int64_t most = 0;
    for (int k = 0; k < self->head; k++) {
        most += sparse_length(matrix, self->row_at[k]);
    }
    if (!sparse_init(diag, &self->upper, self->head, most)) {
        return false;
    }
    self->origin = g_new(int, most + 1);
    for (int k = 0, count = 0; k < self->head; k++) {
        FOR_ENTRIES(e, matrix, self->row_at[k]) {
            self->upper.column[count] = self->place_of[matrix->column[e]];
            self->origin[count] = e;
            count += self->upper.column[count] <= k;
        }
        self->upper.start[k + 1] = count;
    }
    symbolic(self->head, self->upper.start, self->upper.column, starts, self->parent, self->counts, self->flags,
             nullptr, nullptr);
    if (!sparse_init(diag, &self->lower, self->head, starts[self->head])) {
        return false;
    }
    memcpy(self->lower.start, starts, (self->head + 1) * sizeof *starts);
    return true;
}

Ldl *ldl_new(Diag *diag, const Sparse *matrix) {
    int order = matrix->rows;
    Ldl *self = g_new(Ldl, 1);
    *self = (Ldl){.matrix = matrix, .order = order, .tail = order, .row_at = g_new0(int, 7 * (size_t)order + 1)};
    int **lists[] = {&self->place_of, &self->parent, &self->counts, &self->flags, &self->pattern, &self->pivots};
    for (size_t k = 0; k < G_N_ELEMENTS(lists); k++) {
        *lists[k] = self->row_at + (k + 1) * order;
    }
    for (int k = 0; k < order; k++) {
        self->row_at[k] = self->place_of[k] = k;
    }
    bool is_dense = order <= SMALL_ORDER || sparse_entries(matrix) > 0.7 * order * order;
    bool ok = is_dense || plan_head(diag, self);
    if (ok) {
        int64_t tail = self->tail;
        pool_take_each(diag, &self->pool, order, 3, (double **[]){&self->diagonal, &self->work, &self->coupled});
        pool_take_each(diag, &self->pool, MIN(self->head, BLOCK_ROWS) * tail, 2,
                       (double **[]){&self->block, &self->weighted});
        self->coupling = pool_take(diag, &self->pool, self->head * tail);
        self->schur = pool_take(diag, &self->pool, tail * tail);
    }
    if (!ok || self->pool.failed) {
        g_clear_pointer(&self, ldl_free);
    }
    return self;
}

void ldl_free(Ldl *ldl) {
    if (ldl) {
        g_free(ldl->row_at);
        g_free(ldl->origin);
        sparse_clear(&ldl->upper);
        sparse_clear(&ldl->lower);
        pool_clear(&ldl->pool);
        g_free(ldl);
    }
}

static bool factor_head(Ldl *self, int positive) {
    Sparse *upper = &self->upper;
    for (int e = 0; e < sparse_entries(upper); e++) {
        upper->value[e] = self->matrix->value[self->origin[e]];
    }
    for (int k = 0; k < self->head; k++) {
        upper->value[upper->start[k]] += self->row_at[k] < positive ? self->nudge : -self->nudge;
    }
    return self->numeric(self->head, upper->start, upper->column, upper->value, self->lower.start, self->parent,
                         self->counts, self->lower.column, self->lower.value, self->diagonal, self->work, self->pattern,
                         self->flags, nullptr, nullptr) == self->head &&
           vector_is_finite(self->head, self->diagonal);
}

static void spread_tail(Ldl *self, int positive) {
    const Sparse *matrix = self->matrix;
    int64_t tail = self->tail;
    vector_zero(self->head * tail, self->coupling);
    vector_zero(tail * tail, self->schur);
    for (int k = 0; k < self->order; k++) {
        double *row = k < self->head ? self->coupling + k * tail : self->schur + (k - self->head) * tail;
        FOR_ENTRIES(e, matrix, self->row_at[k]) {
            int column = self->place_of[matrix->column[e]] - self->head;
            if (column >= 0) {
                row[column] = matrix->value[e];
            }
        }
        if (k >= self->head) {
            row[k - self->head] += self->row_at[k] < positive ? self->nudge : -self->nudge;
        }
    }
}

static void subtract_block(Ldl *self, int rows) {
    int64_t tail = self->tail;
    dense_product_threaded(&(Product){tail, tail, rows, DENSE_TRANSPOSED(self->block, tail),
                                      DENSE_ROWS(self->weighted, tail), self->schur, .accumulate = true,
                                      .negate = true});
}

// Takes the head's share out of the tail: full rows as a product of blocks, and the others entry by entry.
static void eliminate_head(Ldl *self) {
    int64_t tail = self->tail;
    int waiting = 0;
    for (int k = 0; k < self->head; k++) {
        const double *row = self->coupling + k * tail;
        int count = 0;
        for (int j = 0; j < tail; j++) {
            self->pivots[count] = j;
            count += row[j] != 0;
        }
        for (int e = self->lower.start[k]; count > 0 && e < self->lower.start[k + 1]; e++) {
            double *later = self->coupling + self->lower.column[e] * tail;
            vector_along(tail, later, -self->lower.value[e], row, later);
        }
        if (count > tail / 4) {
            vector_copy(tail, row, self->block + waiting * tail);
            vector_scale(tail, 1 / self->diagonal[k], row, self->weighted + waiting++ * tail);
            count = 0;
        }
        for (int a = 0; a < count; a++) {
            double factor = row[self->pivots[a]] / self->diagonal[k];
            for (int b = 0; b <= a; b++) {
                self->schur[self->pivots[a] * tail + self->pivots[b]] -= factor * row[self->pivots[b]];
            }
        }
        if (waiting == BLOCK_ROWS || (waiting > 0 && k == self->head - 1)) {
            subtract_block(self, waiting);
            waiting = 0;
        }
    }
}

static bool factor_nudged(Diag *diag, Ldl *ldl, int positive, bool *is_expected) {
    *is_expected = false;
    Inertia inertia = {};
    if (ldl->head > 0 && !factor_head(ldl, positive)) {
        vector_zero(ldl->head, ldl->diagonal); // so that a solve gives nan
        return true;
    }
    if (ldl->tail > 0) {
        spread_tail(ldl, positive);
        eliminate_head(ldl);
        if (!vector_is_finite((int64_t)ldl->tail * ldl->tail, ldl->schur)) {
            vector_zero((int64_t)ldl->tail * ldl->tail, ldl->schur);
        }
        if (!dense_ldl(diag, ldl->tail, ldl->schur, ldl->pivots, &inertia)) {
            return false;
        }
    }
    for (int k = 0; k < ldl->head; k++) {
        inertia.positive += ldl->diagonal[k] > 0;
    }
    *is_expected = inertia.positive == positive && inertia.zero == 0;
    return true;
}

bool ldl_factor(Diag *diag, Ldl *ldl, int positive, bool *is_expected) {
    ldl->nudge = ldl->head > 0 ? SPARSE_NUDGE : DENSE_NUDGE;
    if (!factor_nudged(diag, ldl, positive, is_expected)) {
        return false;
    }
    ldl->nudge = SAFE_NUDGE;
    return *is_expected || ldl->head == 0 || factor_nudged(diag, ldl, positive, is_expected);
}

void ldl_solve(Ldl *ldl, double *b) {
    int64_t head = ldl->head, tail = ldl->tail;
    double *v = ldl->work;
    if (head > 0 && ldl->diagonal[0] == 0) {
        vector_scale(ldl->order, NAN, b, b);
        return;
    }
    for (int k = 0; k < ldl->order; k++) {
        v[k] = b[ldl->row_at[k]];
    }
    for (int k = 0; k < head; k++) {
        FOR_ENTRIES(e, &ldl->lower, k) {
            v[ldl->lower.column[e]] -= ldl->lower.value[e] * v[k];
        }
        v[k] /= ldl->diagonal[k];
    }
    double *coupled = ldl->coupled;
    if (tail > 0 && head > 0) {
        dense_product(&(Product){1, tail, head, DENSE_ROWS(v, head), DENSE_ROWS(ldl->coupling, tail), v + head,
                                 .accumulate = true, .negate = true});
    }
    if (tail > 0) {
        dense_ldl_solve(tail, ldl->schur, ldl->pivots, v + head);
    }
    if (tail > 0 && head > 0) {
        dense_product(
            &(Product){head, 1, tail, DENSE_ROWS(ldl->coupling, tail), DENSE_ROWS(v + head, 1), .c = coupled});
    }
    for (int k = (int)head - 1; k >= 0; k--) {
        v[k] -= coupled[k] / ldl->diagonal[k] + sparse_dot(&ldl->lower, k, v);
    }
    for (int k = 0; k < ldl->order; k++) {
        b[ldl->row_at[k]] = v[k];
    }
}
