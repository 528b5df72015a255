// Numbers at hand as marks.
#pragma once

#include "plot/figure.h"

// A column; with a stride of 0, one number for every row.
typedef struct {
    const double *first;
    int64_t stride;
} Column;

static inline double column_at(Column column, int64_t row) {
    return column.first ? column.first[row * column.stride] : 0;
}

// Of a number, or an array with one number in each row; an empty column for anything else.
Column column_of(const Value *value);

typedef struct {
    int64_t rows;
    Column x, y, error;
} Cloud;

// Returns how many rows the axes can show. These widen the axes.
int64_t points_add(Panel *panel, const Cloud *cloud, Mark like);
// One series for each class of `colour`, a column of text or numbers, or for each band of its numbers.
int64_t points_add_coloured(Figure *figure, Panel *panel, const Cloud *cloud, Value colour, const char *name);
// A line through the numbers, against their position from 1.
int64_t sequence_add(Panel *panel, int64_t rows, Column y, Mark like);
