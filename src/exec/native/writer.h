// Writes loops as C. Buffer k is the array `bk`, instruction k's value is `vk`, and the axes count with i, j, k, ...
// Nothing but numbers and the table of operations goes into the text.
#pragma once

#include "exec/native/native.h"

typedef struct {
    GString *out;
    int depth;
    const char **names; // of the buffers, where they have better ones
    bool *used;         // with `names`: the buffers that were written about
    Arena arena;        // holds the pieces of text
} Writer;

// One line at the present depth, which follows the braces at its ends.
[[gnu::format(printf, 2, 3)]] void write_line(Writer *writer, const char *format, ...);
const char *text_of_number(Writer *writer, double value);
const char *text_of_buffer(Writer *writer, int buffer);
// The name of an axis's counter.
char text_of_axis(int axis);
// Where an access is in its buffer, by the counters of the first `rank` axes.
const char *text_of_offset(Writer *writer, const Access *access, int rank);

// Plain nested loops, in C99.
void write_plain_loop(Writer *writer, const Loop *loop);
// The body of a NativeIteration, for a plan of tapes whose carried inputs are small enough to be local.
constexpr int64_t MAX_LOCAL_BUFFER = 64;
void write_iteration(Writer *writer, const Plan *plan, Iteration iteration);
// The body of a NativeLoop, on ops/lanes.h.
void write_lanes_loop(Writer *writer, const Loop *loop);
