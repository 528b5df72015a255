// The line search: a step along a direction that meets the strong Wolfe conditions.
#pragma once

#include "optim/descent/point.h"

typedef struct {
    const Point *from;
    const double *direction;
    double slope;    // along the direction, at `from`; negative
    double first;    // the multiple of the direction to try first
    double flatness; // the slope must shrink to this part of its size
    bool must_fit;   // ends only on an interpolated step, so that it is exact on a quadratic
} Line;

// Leaves the new point in `to` and its multiple of the direction in `length`. It steps back from outside the domain,
// and goes by the slopes alone where rounding hides the change in value.
Move line_search(Objective *objective, const Line *line, Point *to, double *length);
