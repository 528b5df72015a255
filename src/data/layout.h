// Where the table lies in a text file, and what its columns are called.
#pragma once

#include "base/arena.h"
#include "data/data.h"
#include "data/rows.h"

typedef struct {
    const char *path;
    Slice text; // the whole file
    Slice body; // its rows of data
    Separator separator;
    bool hash_rows; // a line such as `#ff0000,3` is a row, not a comment
    Slice header;   // as written; empty where there is none
    int columns;
    int needed;        // a row has at least this many cells: only notes and unnamed columns may be left off its end
    const char **name; // "" where a column has none
} Layout;

[[nodiscard]] bool layout_find(Diag *diag, Arena *arena, const char *path, Slice text, const LoadOptions *options,
                               Layout *out);
