#include "optim/history.h"

#include <math.h>
#include <string.h>

// Every step is kept up to DENSE_STEPS; after that, each doubling of the steps adds ROWS_PER_DOUBLING.
constexpr int64_t DENSE_STEPS = 2048;
constexpr int64_t ROWS_PER_DOUBLING = 256;

int64_t history_rows(const History *history) {
    return history->numbers ? history->numbers->len / history_width(history) : 0;
}

double *history_row(const History *history, int64_t row) {
    return &g_array_index(history->numbers, double, row *history_width(history));
}

int64_t history_next_step(int64_t step) {
    if (step < DENSE_STEPS) {
        return step + 1;
    }
    int64_t stride = ((int64_t)1 << (g_bit_storage(step) - 1)) / ROWS_PER_DOUBLING;
    return (step / stride + 1) * stride;
}

double *history_add(History *history, int64_t step) {
    int64_t rows = history_rows(history);
    if (rows > 0 && history_row(history, rows - 1)[HISTORY_STEP] == (double)step) {
        return history_row(history, rows - 1);
    }
    int width = history_width(history);
    if (!history->numbers) {
        history->numbers = g_array_sized_new(false, false, sizeof(double), 32 * width);
    }
    g_array_set_size(history->numbers, (rows + 1) * width);
    double *row = history_row(history, rows);
    for (int k = 0; k < width; k++) {
        row[k] = NAN;
    }
    row[HISTORY_STEP] = (double)step;
    return row;
}

void history_append(History *history, const History *later, int64_t steps_before) {
    if (history_rows(history) == 0) {
        history->tracked = MAX(history->tracked, later->tracked);
        history->unknowns = history->unknowns ? history->unknowns : later->unknowns;
    }
    history->has_validation |= later->has_validation;
    int64_t rows = history_rows(later);
    for (int64_t k = 0; k < rows; k++) {
        const double *from = history_row(later, k);
        int64_t step = (int64_t)from[HISTORY_STEP] + steps_before;
        int64_t kept = history_rows(history);
        int64_t last = kept > 0 ? (int64_t)history_row(history, kept - 1)[HISTORY_STEP] : -1;
        // The step where two stages meet has the earlier one's row, which knows the move that led there.
        if (step <= last || (step < history_next_step(last) && k < rows - 1)) {
            continue;
        }
        double *row = history_add(history, step);
        memcpy(row + 1, from + 1, (HISTORY_TRACKED - 1 + MIN(history->tracked, later->tracked)) * sizeof *row);
        memcpy(row + HISTORY_TRACKED + history->tracked, from + HISTORY_TRACKED + later->tracked,
               MIN(history->unknowns, later->unknowns) * sizeof *row);
    }
}

void history_clear(History *history) {
    g_clear_pointer(&history->numbers, g_array_unref);
}
