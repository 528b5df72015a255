// Sparse matrices, by rows.
#pragma once

#include "optim/vector.h"

// Start from {}. Row i has the entries from start[i] up to start[i + 1].
typedef struct {
    int rows;
    int *start, *column;
    double *value;
} Sparse;

// NOLINTNEXTLINE(bugprone-macro-parentheses): `e` is being declared.
#define FOR_ENTRIES(e, matrix, row) for (int e = (matrix)->start[row]; (e) < (matrix)->start[(row) + 1]; (e)++)

// Room for so many entries, all 0, with `start` still to be filled.
[[nodiscard]] bool sparse_init(Diag *diag, Sparse *matrix, int rows, int64_t entries);
void sparse_clear(Sparse *matrix);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sparse, sparse_clear)

// Every entry of a square matrix, or its diagonal alone.
[[nodiscard]] bool sparse_init_square(Diag *diag, Sparse *matrix, int n, bool full);
// The pattern of the transpose. The values are the entries' places in `matrix`.
[[nodiscard]] bool sparse_transpose(Diag *diag, const Sparse *matrix, int columns, Sparse *out);

static inline int sparse_entries(const Sparse *matrix) {
    return matrix->start[matrix->rows];
}

static inline int sparse_length(const Sparse *matrix, int row) {
    return matrix->start[row + 1] - matrix->start[row];
}

double sparse_dot_long(const Sparse *matrix, int row, const double *v);

static inline double sparse_dot(const Sparse *matrix, int row, const double *v) {
    if (sparse_length(matrix, row) >= 16) {
        return sparse_dot_long(matrix, row, v);
    }
    double sum = 0;
    FOR_ENTRIES(e, matrix, row) {
        sum += matrix->value[e] * v[matrix->column[e]];
    }
    return sum;
}

// The same with the size of each term.
double sparse_dot_sizes(const Sparse *matrix, int row, const double *v);
// out = A v
void sparse_times(const Sparse *matrix, const double *v, double *out);
// out += A' v
void sparse_add_transposed(const Sparse *matrix, const double *v, double *out);
