// Operations that move elements about. Exported C quotes the functions that it needs, so each stands alone in a
// paragraph and uses nothing but C99.
#pragma once

#include <math.h>

// Whether `index` is a whole number from 1 to `extent`.
static inline int is_index(double index, long extent) {
    return index >= 1 && index <= (double)extent && index == (double)(long)index;
}

// Copies the rows that `indices` pick. Returns the place of a bad index, whose row is nan, or else -1.
static inline long gather_rows(long count, long extent, long width, const double *restrict rows, const double *indices,
                               double *restrict result) {
    long bad = -1;
    for (long i = 0; i < count; i++, result += width) {
        if (!is_index(indices[i], extent)) {
            bad = bad < 0 ? i : bad;
            for (long k = 0; k < width; k++) {
                result[k] = NAN;
            }
        } else if (width == 1) {
            *result = rows[(long)indices[i] - 1];
        } else {
            const double *row = rows + ((long)indices[i] - 1) * width;
            for (long k = 0; k < width; k++) {
                result[k] = row[k];
            }
        }
    }
    return bad;
}

// Adds each row to the one that its index picks in a table of zeros.
static inline void scatter_rows(long count, long extent, long width, const double *restrict rows, const double *indices,
                                double *restrict result) {
    for (long k = 0; k < extent * width; k++) {
        result[k] = 0;
    }
    for (long i = 0; i < count; i++, rows += width) {
        if (is_index(indices[i], extent)) {
            double *row = result + ((long)indices[i] - 1) * width;
            for (long k = 0; k < width; k++) {
                row[k] += rows[k];
            }
        }
    }
}

// Running sums along the middle one of three axes.
static inline void running_sums(long outer, long extent, long inner, int reversed, const double *restrict a,
                                double *restrict result) {
    long step = reversed ? -inner : inner;
    for (long block = 0; block < outer; block++) {
        long at = (block * extent + (reversed ? extent - 1 : 0)) * inner;
        double sum = 0;
        for (long i = 0; i < extent; i++, at += step) {
            if (inner == 1) {
                result[at] = sum += a[at];
                continue;
            }
            for (long k = at; k < at + inner; k++) {
                result[k] = i > 0 ? result[k - step] + a[k] : a[k];
            }
        }
    }
}

// Merges the sorted runs first..middle and middle..end of pairs (value, index). Ties keep their order; nan goes last.
static inline void merge_pairs(const double *from, long first, long middle, long end, double *to) {
    for (long i = first, j = middle, k = first; k < end; k++) {
        int second = i == middle || (j < end && !(from[2 * i] <= from[2 * j]) && !isnan(from[2 * j]));
        long taken = second ? j : i;
        j += second;
        i += !second;
        to[2 * k] = from[2 * taken];
        to[2 * k + 1] = from[2 * taken + 1];
    }
}

// The indices that sort each row. `work` has room for four rows.
static inline void sort_rows(long rows, long n, const double *a, double *result, double *work) {
    for (long row = 0; row < rows; row++, a += n, result += n) {
        double *from = work, *to = work + 2 * n;
        for (long i = 0; i < n; i++) {
            from[2 * i] = a[i];
            from[2 * i + 1] = (double)(i + 1);
        }
        for (long run = 1; run < n; run *= 2) {
            for (long first = 0; first < n; first += 2 * run) {
                merge_pairs(from, first, first + run < n ? first + run : n, first + 2 * run < n ? first + 2 * run : n,
                            to);
            }
            double *merged = to;
            to = from;
            from = merged;
        }
        for (long i = 0; i < n; i++) {
            result[i] = from[2 * i + 1];
        }
    }
}
