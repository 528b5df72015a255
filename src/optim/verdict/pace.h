// The rate of convergence that a run shows in the lengths of its steps.
#pragma once

#include "optim/method.h"

constexpr int PACE_SAMPLES = 128;

// Start from {}.
typedef struct {
    int64_t count;
    struct PaceSample {
        int64_t step;
        double log_move;
    } sample[PACE_SAMPLES]; // the latest, in a ring
} Pace;

// Notes the length of a step, unless rounding has had its say in it. `size` is the norm of the point.
void pace_note(Pace *pace, int64_t step, double move, double size);
// Appends words such as ", reached linearly (ratio 0.8)", where there are enough steps to tell.
void pace_describe(const Pace *pace, GString *out);
