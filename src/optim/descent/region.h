// The lowest point of a quadratic within a ball: the step of every trust-region method.
#pragma once

#include <stdint.h>

// What a quadratic model says of a step.
typedef struct {
    double length; // in the scaled unknowns; infinite where the model has no lowest point and the ball no edge
    double drop;   // the fall in value that it predicts
    bool is_full;  // it is Newton's own step, short of the edge
    bool bends;    // it follows negative curvature
} Stride;

// The quadratic is the sum of slope[k]*z[k] + curvature[k]*z[k]^2/2. Writes the best z with |z| <= radius.
Stride region_step(int64_t n, const double *curvature, const double *slope, double radius, double *z);

// The next radius, as a multiple of a step's length, where it gave `ratio` of the predicted drop.
double region_growth(double ratio, double radius, Stride stride);
