// What a graph shows about an objective: its cost, its kind, and where rounding enters.
#pragma once

#include "optim/problem.h"

typedef struct {
    double work;       // a rough count of the value's arithmetic
    bool is_piecewise; // the unknowns go through abs, max, if or the like
    bool saturates;    // they go through exp, tanh or the like, whose slopes can fade to nothing
    bool has_command;  // they go through an inner command, so only the first derivative is exact
} Traits;

Traits traits_of(const Problem *problem);

// A truth value: some exp, tanh or the like is so far out that its slope has underflowed.
NodeId traits_saturation(const Problem *problem);

// A bound on how far rounding moves the number y: the size of each rounded result, times its effect on y. NO_NODE on
// failure.
[[nodiscard]] NodeId traits_noise(Diag *diag, const Problem *problem, NodeId y);
