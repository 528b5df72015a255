#include "optim/loop/feed.h"

#include "base/cluster.h"
#include "ops/scalar.h"

#include <stdlib.h>
#include <string.h>

static int64_t row_width(const Batches *batches, int column) {
    return batches->columns[column]->size / batches->columns[column]->shape.dim[0];
}

bool feed_init(Diag *diag, Feed *feed, const Batches *batches) {
    // Each buffer starts on a cache line.
    constexpr int64_t LINE = 8;
    *feed = (Feed){.batches = batches, .buffers = g_new0(double *, batches->column_count)};
    g_autofree int64_t *offsets = g_new(int64_t, batches->column_count);
    for (int k = 0; k < batches->column_count; k++) {
        offsets[k] = feed->size;
        feed->size += (batches->size * row_width(batches, k) + LINE - 1) / LINE * LINE;
    }
    feed->memory = doubles_new(diag, feed->size);
    for (int k = 0; feed->memory && k < batches->column_count; k++) {
        feed->buffers[k] = feed->memory + offsets[k];
    }
    feed->order = batches->shuffle ? g_new(int64_t, batches->rows) : nullptr;
    return feed->memory;
}

void feed_clear(Feed *feed) {
    free(feed->memory);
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

// Copies those rows of the batch that this process has.
static void gather_rows(const Feed *feed, int column, int64_t first, int64_t count) {
    const Array *own = feed->batches->columns[column];
    int64_t width = row_width(feed->batches, column);
    for (int64_t i = 0; i < count; i++) {
        int64_t row = (feed->order ? feed->order[first + i] : first + i) - feed->batches->first_row;
        if (row >= 0 && row < own->shape.dim[0]) {
            memcpy(feed->buffers[column] + i * width, own->data + row * width, width * sizeof(double));
        }
    }
}

void feed_load(Feed *feed, const double **columns) {
    const Batches *batches = feed->batches;
    int64_t first = feed->position * batches->size;
    bool is_shared = batches->column_count > 0 && batches->columns[0]->shape.dim[0] < batches->rows;
    if (feed->order && feed->ordered != feed->epoch) {
        shuffle_rows(feed);
    }
    if (is_shared) {
        memset(feed->memory, 0, feed->size * sizeof(double));
    }
    for (int k = 0; k < batches->column_count; k++) {
        if (columns && !feed->order && !is_shared) {
            columns[k] = batches->columns[k]->data + first * row_width(batches, k);
        } else {
            gather_rows(feed, k, first, MIN(batches->size, batches->rows - first));
        }
    }
    if (is_shared) {
        cluster_sum(feed->size, feed->memory);
    }
}

void feed_advance(Feed *feed) {
    if (++feed->position == batches_per_epoch(feed->batches)) {
        feed->position = 0;
        feed->epoch++;
    }
}
