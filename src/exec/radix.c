// One pass sorts by the highest bits in which the keys differ, and each bucket is then sorted by the next bits. So only
// the first pass leaves the cache.
#include "exec/radix.h"

#include <glib.h>
#include <math.h>
#include <string.h>

constexpr int MAX_DIGIT_BITS = 11;
constexpr int64_t INSERTION_UP_TO = 24;

typedef struct {
    uint64_t key;
    double index;
} Pair;

// Whole numbers in the order of the doubles, with both zeros equal.
static uint64_t key_of(double value) {
    uint64_t bits = 0;
    value += 0.0;
    memcpy(&bits, &value, sizeof bits);
    return isnan(value) ? UINT64_MAX : bits ^ (-(bits >> 63) | 1ULL << 63);
}

static void insertion_sort(int64_t n, Pair *pairs) {
    for (int64_t i = 1; i < n; i++) {
        Pair next = pairs[i];
        int64_t j = i;
        for (; j > 0 && pairs[j - 1].key > next.key; j--) {
            pairs[j] = pairs[j - 1];
        }
        pairs[j] = next;
    }
}

// Each level uses up at least five bits, which bounds the depth.
static void sort_pairs(int64_t n, Pair *pairs, Pair *spare) {
    uint64_t low = UINT64_MAX, high = 0;
    for (int64_t i = 0; i < n; i++) {
        low = MIN(low, pairs[i].key);
        high = MAX(high, pairs[i].key);
    }
    if (low >= high) {
        return;
    }
    int bits = MIN((int)g_bit_storage(n), MAX_DIGIT_BITS), shift = MAX((int)g_bit_storage(high - low) - bits, 0);
    int64_t next[(1 << MAX_DIGIT_BITS) + 1], buckets = (int64_t)((high - low) >> shift) + 1;
    memset(next, 0, (buckets + 1) * sizeof *next);
    for (int64_t i = 0; i < n; i++) {
        next[((pairs[i].key - low) >> shift) + 1]++;
    }
    for (int64_t k = 0; k < buckets; k++) {
        next[k + 1] += next[k];
    }
    for (int64_t i = 0; i < n; i++) {
        spare[next[(pairs[i].key - low) >> shift]++] = pairs[i];
    }
    for (int64_t k = 0, first = 0; k < buckets; first = next[k++]) {
        if (next[k] - first > INSERTION_UP_TO) {
            sort_pairs(next[k] - first, spare + first, pairs + first);
        } else {
            insertion_sort(next[k] - first, spare + first);
        }
    }
    memcpy(pairs, spare, n * sizeof *pairs);
}

void radix_argsort(int64_t n, const double *row, double *indices, void *work) {
    Pair *pairs = work;
    for (int64_t i = 0; i < n; i++) {
        pairs[i] = (Pair){key_of(row[i]), (double)(i + 1)};
    }
    sort_pairs(n, pairs, pairs + n);
    for (int64_t i = 0; i < n; i++) {
        indices[i] = pairs[i].index;
    }
}
