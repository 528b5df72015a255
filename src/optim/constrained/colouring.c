#include "optim/constrained/colouring.h"

#include "base/interrupt.h"

// What it costs to compile the product that a Jacobian's colours need, in products.
constexpr int COST_OF_COLOURS = 8;

// The length past which a row is better read alone. A row of k entries needs at least k colours.
static int longest_shared(const Sparse *matrix, int columns, bool symmetric) {
    g_autofree int *counts = g_new0(int, columns + 1);
    for (int i = 0; i < matrix->rows; i++) {
        counts[sparse_length(matrix, i)]++;
    }
    int longer = matrix->rows - counts[0], best = 0, least = longer;
    for (int length = 1; length <= columns; length++) {
        longer -= counts[length];
        int cost = longer + length + (symmetric ? 0 : COST_OF_COLOURS);
        if (cost < least) {
            least = cost;
            best = length;
        }
    }
    return best;
}

static bool needs_colour(const Colouring *self, int column) {
    FOR_ENTRIES(e, &self->transpose, column) {
        if (!self->is_long[self->transpose.column[e]]) {
            return !self->symmetric || !self->is_long[column];
        }
    }
    return false;
}

// Greedy, 64 colours at a time, with a bit for each in every row.
static void paint(Colouring *self, int rows, int count, int *waiting, int *colours) {
    g_autofree uint64_t *taken = g_new(uint64_t, rows + 1);
    for (int base = 0; count > 0; base += 64) {
        memset(taken, 0, rows * sizeof *taken);
        int left = 0;
        for (int k = 0; k < count; k++) {
            int column = waiting[k];
            uint64_t free = UINT64_MAX;
            for (int e = self->transpose.start[column]; free && e < self->transpose.start[column + 1]; e++) {
                int row = self->transpose.column[e];
                free &= self->is_long[row] ? UINT64_MAX : ~taken[row];
            }
            if (!free) {
                waiting[left++] = column;
                continue;
            }
            colours[column] = base + __builtin_ctzll(free);
            self->count = MAX(self->count, colours[column] + 1);
            FOR_ENTRIES(e, &self->transpose, column) {
                taken[self->transpose.column[e]] |= free & -free;
            }
        }
        count = left;
    }
}

bool colouring_init(Diag *diag, Colouring *colouring, const Sparse *matrix, int columns, bool symmetric) {
    *colouring = (Colouring){.is_long = g_new0(bool, matrix->rows + 1), .symmetric = symmetric};
    int longest = longest_shared(matrix, columns, symmetric);
    for (int i = 0; i < matrix->rows; i++) {
        colouring->is_long[i] = sparse_length(matrix, i) > longest;
        colouring->long_count += colouring->is_long[i];
    }
    g_auto(Sparse) chosen = {};
    if (!sparse_transpose(diag, matrix, columns, &colouring->transpose) ||
        !sparse_init(diag, &chosen, columns, columns)) {
        return false;
    }
    g_autofree int *waiting = g_new0(int, columns + 1), *colours = g_new0(int, columns + 1);
    int count = 0;
    for (int j = 0; j < columns; j++) {
        waiting[count] = j;
        count += needs_colour(colouring, j);
        chosen.start[j + 1] = count;
    }
    paint(colouring, matrix->rows, count, waiting, colours);
    for (int j = 0; j < columns; j++) {
        chosen.column[chosen.start[j]] = colours[j];
    }
    return sparse_transpose(diag, &chosen, colouring->count, &colouring->columns);
}

void colouring_clear(Colouring *colouring) {
    g_free(colouring->is_long);
    sparse_clear(&colouring->columns);
    sparse_clear(&colouring->transpose);
    *colouring = (Colouring){};
}

static void read_column(const Colouring *self, int column, const double *product, Sparse *matrix) {
    const Sparse *transpose = &self->transpose;
    FOR_ENTRIES(e, transpose, column) {
        if (!self->is_long[transpose->column[e]]) {
            matrix->value[(int)transpose->value[e]] = product[transpose->column[e]];
        }
    }
}

void colouring_read(const Colouring *colouring, Sparse *matrix, Multiply *multiply, void *context, double *seed,
                    double *product) {
    const Sparse *columns = &colouring->columns;
    vector_zero(MAX(matrix->rows, colouring->transpose.rows), seed);
    for (int colour = 0; colour < colouring->count && !interrupt_pending(); colour++) {
        FOR_ENTRIES(e, columns, colour) {
            seed[columns->column[e]] = 1;
        }
        multiply(context, false, seed, product);
        FOR_ENTRIES(e, columns, colour) {
            seed[columns->column[e]] = 0;
            read_column(colouring, columns->column[e], product, matrix);
        }
    }
    for (int i = 0; i < matrix->rows && colouring->long_count > 0 && !interrupt_pending(); i++) {
        if (!colouring->is_long[i]) {
            continue;
        }
        seed[i] = 1;
        multiply(context, true, seed, product);
        seed[i] = 0;
        FOR_ENTRIES(e, matrix, i) {
            matrix->value[e] = product[matrix->column[e]];
        }
        if (colouring->symmetric) {
            read_column(colouring, i, product, matrix);
        }
    }
}
