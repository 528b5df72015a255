#include "optim/constrained/sparse.h"

#include "base/array.h"

#include <stdlib.h>

constexpr int64_t MOST_ENTRIES = 400'000'000;

bool sparse_init(Diag *diag, Sparse *matrix, int rows, int64_t entries) {
    if (entries > MOST_ENTRIES) {
        return FAIL(diag, NO_SPAN, "the constraints and kinks have more than 400 million derivatives that are not 0") ||
               MEND(diag, "use fewer rows or unknowns, or a first-order optimizer such as `adam`");
    }
    *matrix = (Sparse){.rows = rows, .value = doubles_new(diag, entries + 1)};
    if (!matrix->value) {
        return false;
    }
    vector_zero(entries, matrix->value);
    matrix->start = g_new0(int, rows + 2);
    matrix->column = g_new0(int, entries + 1);
    return true;
}

void sparse_clear(Sparse *matrix) {
    g_free(matrix->start);
    g_free(matrix->column);
    free(matrix->value);
    *matrix = (Sparse){};
}

bool sparse_init_square(Diag *diag, Sparse *matrix, int n, bool full) {
    int length = full ? n : 1;
    if (!sparse_init(diag, matrix, n, (int64_t)n * length)) {
        return false;
    }
    for (int i = 0; i < n; i++) {
        matrix->start[i + 1] = (i + 1) * length;
        for (int k = 0; k < length; k++) {
            matrix->column[i * length + k] = full ? k : i;
        }
    }
    return true;
}

bool sparse_transpose(Diag *diag, const Sparse *matrix, int columns, Sparse *out) {
    if (!sparse_init(diag, out, columns, sparse_entries(matrix))) {
        return false;
    }
    // Counted one place late, so that filling moves each start to where it belongs.
    for (int e = 0; e < sparse_entries(matrix); e++) {
        out->start[matrix->column[e] + 2]++;
    }
    for (int j = 2; j <= columns; j++) {
        out->start[j] += out->start[j - 1];
    }
    for (int i = 0; i < matrix->rows; i++) {
        FOR_ENTRIES(e, matrix, i) {
            int place = out->start[matrix->column[e] + 1]++;
            out->column[place] = i;
            out->value[place] = e;
        }
    }
    return true;
}

double sparse_dot_long(const Sparse *matrix, int row, const double *v) {
    const int *columns = matrix->column + matrix->start[row];
    const double *values = matrix->value + matrix->start[row];
    int length = sparse_length(matrix, row), e = 0;
    double sums[4] = {};
    for (; e + 4 <= length; e += 4) {
#pragma GCC unroll 4
        for (int k = 0; k < 4; k++) {
            sums[k] += values[e + k] * v[columns[e + k]];
        }
    }
    for (; e < length; e++) {
        sums[0] += values[e] * v[columns[e]];
    }
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

double sparse_dot_sizes(const Sparse *matrix, int row, const double *v) {
    double sum = 0;
    int end = matrix->start[row + 1];
    for (int e = matrix->start[row]; e < end; e++) {
        sum += fabs(matrix->value[e] * v[matrix->column[e]]);
    }
    return sum;
}

void sparse_times(const Sparse *matrix, const double *v, double *out) {
    for (int i = 0; i < matrix->rows; i++) {
        out[i] = sparse_dot(matrix, i, v);
    }
}

void sparse_add_transposed(const Sparse *matrix, const double *v, double *out) {
    for (int i = 0; i < matrix->rows; i++) {
        double weight = v[i];
        if (weight != 0) {
            FOR_ENTRIES(e, matrix, i) {
                out[matrix->column[e]] += matrix->value[e] * weight;
            }
        }
    }
}
