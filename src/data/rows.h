// Splits text into rows of cells.
#pragma once

#include "data/file.h"

#include <csv.h>

typedef struct {
    char mark; // ' ' stands for tabs too; 0 where there is one column
    bool runs; // several marks in a row are one
} Separator;

typedef struct {
    Slice text;
    bool quoted;
} Cell;

// Start from {.rest = ..., .separator = ...}.
typedef struct {
    Slice rest;
    Separator separator;

    // The row at hand, good until the next is read.
    Slice source;
    Cell *cell;
    int count;
    int width;     // the count without the empty cells at its end
    bool unclosed; // it has a quote that does not end as one should

    int capacity;
    bool row_ended;
    GStringChunk *unquoted;
    struct csv_parser parser;
} RowReader;

// False at the end of the text. Without `across_lines`, a row is one line, whatever its quotes say.
bool rows_next(RowReader *reader, bool across_lines);
void rows_clear(RowReader *reader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RowReader, rows_clear)

static inline bool cell_is_blank(const Cell *cell) {
    return !cell->quoted && cell->text.start == cell->text.end;
}
