#include "optim/descent/region.h"

#include "optim/vector.h"

static double shifted_step(int64_t n, const double *curvature, const double *slope, double lowest, double shift,
                           double *z) {
    for (int64_t k = 0; k < n; k++) {
        z[k] = slope[k] == 0 ? 0 : -slope[k] / (curvature[k] - lowest + shift);
    }
    return vector_norm(n, z);
}

Stride region_step(int64_t n, const double *curvature, const double *slope, double radius, double *z) {
    double lowest = 0;
    int64_t bend = -1;
    for (int64_t k = 0; k < n; k++) {
        if (curvature[k] < lowest) {
            lowest = curvature[k];
            bend = k;
        }
    }
    double shift = 0;
    for (int64_t k = 0; k < n; k++) {
        shift = fmax(shift, fabs(slope[k]) / radius - (curvature[k] - lowest));
    }
    Stride stride = {.length = shifted_step(n, curvature, slope, lowest, shift, z), .bends = bend >= 0};
    // Newton's method on 1/length rises to the shift that reaches the edge without passing it (Moré and Sorensen).
    for (int round = 0; round < 50 && stride.length > 1.001 * radius; round++) {
        double rate = 0;
        for (int64_t k = 0; k < n; k++) {
            double part = z[k] / stride.length;
            rate += part == 0 ? 0 : part * part / (curvature[k] - lowest + shift);
        }
        shift += (stride.length / radius - 1) / rate;
        stride.length = shifted_step(n, curvature, slope, lowest, shift, z);
    }
    if (stride.bends && stride.length < 0.999 * radius) {
        // The gradient has no part along the lowest curvature, which still leads down to the edge.
        double part = stride.length / radius;
        z[bend] += copysign(radius * sqrt(1 - part * part), z[bend]);
        stride.length = radius;
    }
    stride.is_full = shift == 0 && !stride.bends && isfinite(stride.length);
    for (int64_t k = 0; k < n; k++) {
        stride.drop -= (slope[k] + curvature[k] * z[k] / 2) * z[k];
    }
    return stride;
}

double region_growth(double ratio, double radius, Stride stride) {
    if (ratio < 0.25) {
        return 0.5;
    }
    double room = fmin(radius / stride.length, 10);
    return fmax(room, ratio > 0.75 ? 2 : 1);
}
