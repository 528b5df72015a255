// The functions that the table's values call besides C's own.
#pragma once

#include <math.h>

static inline double op_mod(double a, double b) {
    double rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest + 0.0;
}

// `small` is exp(-|a|), which cannot overflow.
static inline double op_sigmoid(double a, double small) {
    return (a >= 0 ? 1.0 : small) / (1 + small);
}

// `small` is exp(-2|a|). Unlike 1 - tanh(a)^2, this keeps its digits in the tails.
static inline double op_tanh_slope(double small) {
    return 4 * small / ((1 + small) * (1 + small));
}

double op_lgamma(double a);
double op_polygamma(double order, double a);
// A pure function of three whole numbers, so draws are the same on any number of threads and after a resume.
double op_uniform(double stream, double draw, double position);
