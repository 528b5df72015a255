#include "optim/loop/feed.h"

#include "ops/scalar.h"

#include <stdlib.h>
#include <string.h>

static int64_t row_width(const Batches *batches, int column) {
    return batches->columns[column]->size / batches->rows;
}

bool feed_init(Diag *diag, Feed *feed, const Batches *batches) {
    *feed = (Feed){.batches = batches, .buffers = g_new0(double *, batches->column_count)};
    for (int k = 0; k < batches->column_count; k++) {
        feed->buffers[k] = doubles_new(diag, batches->size * row_width(batches, k));
        if (!feed->buffers[k]) {
            return false;
        }
    }
    feed->order = batches->shuffle ? g_new(int64_t, batches->rows) : nullptr;
    return true;
}

void feed_clear(Feed *feed) {
    for (int k = 0; feed->buffers && k < feed->batches->column_count; k++) {
        free(feed->buffers[k]);
    }
    g_free((void *)feed->buffers);
    g_free(feed->order);
}

void feed_begin(Feed *feed, uint64_t seed, Value state) {
    const Batches *batches = feed->batches;
    feed->seed = seed;
    feed->ordered = 0;
    feed->epoch = MAX(state_count(state, "epoch", 1), 1);
    feed->position = state_count(state, "position", 0);
    bool same_data = state_count(state, "rows", 0) == batches->rows && state_count(state, "batch", 0) == batches->size;
    if (feed->position > 0 && (!same_data || feed->position >= batches_per_epoch(batches))) {
        feed->position = 0;
        feed->epoch++;
    }
}

void feed_save(const Feed *feed, Record *state) {
    record_set(state, "epoch", value_number((double)feed->epoch));
    record_set(state, "position", value_number((double)feed->position));
    record_set(state, "rows", value_number((double)feed->batches->rows));
    record_set(state, "batch", value_number((double)feed->batches->size));
}

int feed_form(const Feed *feed) {
    return (feed->position + 1) * feed->batches->size > feed->batches->rows;
}

// Fisher and Yates's shuffle, inside out. Negative draw numbers keep it apart from the objective's own draws.
static void shuffle_rows(Feed *feed) {
    for (int64_t i = 0; i < feed->batches->rows; i++) {
        double draw = op_uniform((double)feed->seed, -(double)feed->epoch, (double)i);
        int64_t j = MIN((int64_t)(draw * (double)(i + 1)), i);
        feed->order[i] = j < i ? feed->order[j] : i;
        feed->order[j] = i;
    }
    feed->ordered = feed->epoch;
}

void feed_load(Feed *feed, const double **columns) {
    const Batches *batches = feed->batches;
    int64_t first = feed->position * batches->size;
    int64_t count = MIN(batches->size, batches->rows - first);
    if (feed->order && feed->ordered != feed->epoch) {
        shuffle_rows(feed);
    }
    for (int k = 0; k < batches->column_count; k++) {
        int64_t width = row_width(batches, k);
        const double *all = batches->columns[k]->data;
        const double *rows = feed->buffers[k];
        if (feed->order) {
            for (int64_t i = 0; i < count; i++) {
                memcpy(feed->buffers[k] + i * width, all + feed->order[first + i] * width, width * sizeof *all);
            }
        } else if (columns) {
            rows = all + first * width;
        } else {
            memcpy(feed->buffers[k], all + first * width, count * width * sizeof *all);
        }
        if (columns) {
            columns[k] = rows;
        }
    }
}

void feed_advance(Feed *feed) {
    if (++feed->position == batches_per_epoch(feed->batches)) {
        feed->position = 0;
        feed->epoch++;
    }
}
