// The first rows of a text table, from which its separator and its header are told.
#pragma once

#include "base/arena.h"
#include "data/cell.h"
#include "data/rows.h"

typedef struct {
    Slice source;
    const Cell *cell;
    const CellKind *kind;
    int count, width; // as a RowReader's
    int filled, numbers;
    bool after_gap; // an empty row stands above it
} SampleRow;

// Empty rows and comments are left out.
typedef struct {
    Separator separator;
    int count;
    SampleRow *row;
    int usual;     // the most common count of cells
    Slice comment; // the last one above the first row
} Sample;

// With `hash_rows`, a line such as `#ff0000,3` below the first row is a row.
Sample sample_read(Arena *arena, Slice text, Separator separator, bool hash_rows);
// The sample under the separator that makes the most sense of the text.
Sample sample_find_separator(Arena *arena, Slice text, char decimal);

static inline bool sample_fits(const Sample *sample, const SampleRow *row) {
    return row->width <= sample->usual && sample->usual <= row->count;
}

static inline CellKind sample_kind(const SampleRow *row, int column) {
    return column < row->count ? row->kind[column] : CELL_EMPTY;
}

// Whether the first line of `text` is a comment.
bool line_is_comment(Slice text, bool hash_rows);
