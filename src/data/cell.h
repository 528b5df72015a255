// What the text of one cell means.
#pragma once

#include "data/file.h"
#include "value/value.h"

// A set of these describes a column.
typedef enum : uint8_t {
    CELL_EMPTY = 0,
    CELL_MISSING = 1, // NA, null, or bare marks
    CELL_WORD = 2,
    CELL_WHOLE = 4,          // a number whatever the decimal mark is: 12, 1 234, 1e5
    CELL_POINT = 8,          // a number only with a decimal point: 1.5, 1,234,567
    CELL_COMMA = 16,         // a number only with a decimal comma
    CELL_POINT_OR_MORE = 32, // 1.250, which is 1250 where the decimal mark is a comma
    CELL_COMMA_OR_MORE = 64, // 1,250
} CellKind;

constexpr unsigned CELL_NUMBER = CELL_WHOLE | CELL_POINT | CELL_COMMA | CELL_POINT_OR_MORE | CELL_COMMA_OR_MORE;

// Without the spaces around it, no-break spaces included.
Slice cell_trim(Slice cell);
// `number` gets its value under this decimal mark, or nan where it has none.
CellKind cell_read(Slice cell, char decimal, double *number);
CellKind cell_kind(Slice cell);

static inline Slice cell_of_text(const Text *text) {
    return (Slice){text->chars, text->chars + text->length};
}

// A spreadsheet runs a cell that starts with = + - or @, and reads 007 as 7. An apostrophe in front keeps it text.
// Whether the cell needs one: it would be run, or it starts with apostrophes that a reader would take for one.
bool cell_needs_guard(Slice cell);
bool cell_is_guarded(Slice cell);

// Whether this row of a column (an array of any rank, or a list) is or holds nan, or text such as "" and "NA".
bool column_misses_row(Value column, int64_t row);
// The first row, from 0, that keeps a column of text from being numbers; -1 where there is none.
int64_t column_first_word(const List *column);
