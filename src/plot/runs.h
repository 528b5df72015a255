// Results of `minimize` and `maximize` as marks: the path, and what happened at each step.
#pragma once

#include "plot/points.h"
#include "plot/sample.h"

// A result's history. It borrows from the result.
typedef struct {
    Value result;
    const char *label;
    int64_t rows;
    int64_t tame_rows; // those before it blew up, or all
    Column step, value, validation;
    int size; // of its point, where that is 1 or 2 and the history has it; else 0
    Column at[2];
    const char *name[2];
} Trail;

// A field of a record; NO_VALUE for anything else. A result that was loaded from a file may lack any.
static inline Value field_in(Value record, const char *name) {
    return record.kind == VALUE_RECORD ? record_get(record.record, name) : NO_VALUE;
}

// False where the value is no result with a history.
bool trail_read(Figure *figure, Value result, Trail *out);

// The size that all their points have, with the same names; else 0.
int trails_size(int count, const Trail *trails);
// Widens the axes of a panel to their paths.
void trails_reach(Panel *panel, int count, const Trail *trails);

typedef enum : uint8_t { LOSS_AS_SUITS, LOSS_LINEAR, LOSS_LOG } LossScale;

// Draws the paths on the first panel, whose ranges are fixed, and adds the others. `plane` gives the coordinates.
// With a size of 0, the first panel gets the loss.
[[nodiscard]] bool trails_add(Figure *figure, const Plotted *plane, int count, const Trail *trails, LossScale scale);
