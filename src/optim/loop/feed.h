// Hands a run its batches, in an order that follows from the seed and the epoch alone, so that a run can be resumed.
#pragma once

#include "optim/training.h"

typedef struct {
    const Batches *batches;
    uint64_t seed;
    int64_t epoch;    // from 1
    int64_t position; // batches of this epoch that are done
    int64_t *order;   // of the rows, in the epoch `ordered`
    int64_t ordered;
    double **buffers; // for each column, in `memory`
    double *memory;
    int64_t size;
} Feed;

[[nodiscard]] bool feed_init(Diag *diag, Feed *feed, const Batches *batches);
void feed_clear(Feed *feed);

// Goes to the start, or to where a saved state left off. On other data, that is the start of its next epoch.
void feed_begin(Feed *feed, uint64_t seed, Value state);
void feed_save(const Feed *feed, Record *state);

// Which of the batches' forms the batch at hand has.
int feed_form(const Feed *feed);
// Gathers the batch at hand into the buffers. Where `columns` is not null, rows that lie together already are not
// copied, and it gets their addresses.
void feed_load(Feed *feed, const double **columns);
void feed_advance(Feed *feed);
