// What makes a run a training run: the batches that its steps see, and what it keeps an eye on.
#pragma once

#include "exec/shares/shares.h"
#include "optim/run.h"

// The problem as a step sees it, on one size of batch.
typedef struct {
    NodeId objective, residuals;
    const NodeId *columns; // an INPUT for each column
    int carry_count;
    const Carry *carries;
} BatchForm;

struct Batches {
    int64_t rows, size; // both 1 where every step sees all the data
    bool shuffle;
    bool is_random; // steps differ from the objective in more than their rows, as under dropout
    int column_count;
    const Array *const *columns; // under `mpiexec`, perhaps only the rows from `first_row` on
    int64_t first_row;
    NodeId step;       // an INPUT: the step's number, from 1
    BatchForm form[2]; // for a whole batch, and for a short last one
};

static inline int64_t batches_per_epoch(const Batches *batches) {
    return batches ? (batches->rows + batches->size - 1) / batches->size : 1;
}

struct Watch {
    NodeId x;          // a run over other unknowns ignores the watch
    NodeId validation; // the objective on other data, or NO_NODE
    Blocks validation_data;
    int64_t patience; // in epochs; 0 for no early stop
    int tracked_count;
    const NodeId *tracked; // numbers
    // Saves the outcome so far; null for never.
    bool (*checkpoint)(void *context, Outcome *outcome);
    void *context;
    double checkpoint_seconds;
};
