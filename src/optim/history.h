// The steps of a run, thinned so that memory stays flat: every step at first, then ever fewer.
#pragma once

#include "base/diag.h"

#include <glib.h>

// The point is kept for at most this many unknowns.
constexpr int64_t HISTORY_MOST_UNKNOWNS = 16;

// After these come the tracked values, then the point.
enum { HISTORY_STEP, HISTORY_VALUE, HISTORY_GRADIENT, HISTORY_MOVE, HISTORY_VALIDATION, HISTORY_TRACKED };

// Start from {}, or from the counts alone.
typedef struct {
    int tracked;  // how many columns follow the fixed ones
    int unknowns; // how many follow those: the first elements of x
    bool has_validation;
    GArray *numbers; // row after row; null until there is one
} History;

static inline int history_width(const History *history) {
    return HISTORY_TRACKED + history->tracked + history->unknowns;
}

int64_t history_rows(const History *history);
double *history_row(const History *history, int64_t row);
// The first step after `step` that is worth a row.
int64_t history_next_step(int64_t step);
// A new last row of nan for this step, or the last row itself where it is that step's already.
double *history_add(History *history, int64_t step);
// Adds the rows of a later stage, which numbered its steps from `steps_before` lower. Columns it lacks are nan.
void history_append(History *history, const History *later, int64_t steps_before);
void history_clear(History *history);
