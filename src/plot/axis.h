// An axis: its range, its scale and its ticks.
#pragma once

#include "base/number.h"

#include <math.h>
#include <stdint.h>

typedef struct {
    double low, high; // low > high until it has a number
    bool is_fixed;    // the range no longer grows
    bool is_log;
    bool is_whole; // it counts, so ticks are whole numbers
    const char *label;
} Axis;

#define EMPTY_AXIS ((Axis){.low = INFINITY, .high = -INFINITY})

static inline bool axis_is_empty(const Axis *axis) {
    return axis->low > axis->high;
}

static inline bool axis_can_show(const Axis *axis, double value) {
    return isfinite(value) && (!axis->is_log || value > 0);
}

void axis_include(Axis *axis, double value);
void axis_fix(Axis *axis, double low, double high);
// Fixes the range, with this part of its length to spare at each end.
void axis_settle(Axis *axis, double margin);

// 0 at the low end and 1 at the high one; finite unless the value is nan or has no logarithm.
double axis_fraction(const Axis *axis, double value);
double axis_value(const Axis *axis, double fraction);

constexpr int MOST_TICKS = 24;

typedef struct {
    int count;
    double value[MOST_TICKS];
    NumberText label[MOST_TICKS];
} Ticks;

// At most about `most` round numbers.
Ticks axis_ticks(const Axis *axis, int most);
// The smallest of 1, 2 and 5 times a power of ten that is at least `least`.
double round_step(double least);
// A multiple of `step`, with no more digits than that needs.
NumberText tick_label(double value, double step);

// Moves the finite numbers to the front in rising order, and returns how many there are.
int64_t sort_finite(int64_t count, double *numbers);

static inline double quantile(int64_t count, const double *sorted, double part) {
    return sorted[(int64_t)(part * (double)(count - 1) + 0.5 - 1e-9)];
}
