// A function of a plot's coordinates, evaluated at many places at once.
#pragma once

#include "plot/figure.h"

typedef struct {
    Diag *diag;
    Graph *graph;
    NodeId root;      // one number
    NodeId across[2]; // the INPUT nodes that stand for x and y
    const char *label;
} Plotted;

// `ys` may be null for a function of x alone.
[[nodiscard]] bool plotted_sample(const Plotted *f, int64_t count, const double *xs, const double *ys, double *out);
// The value, then the slope along each of the first `count` axes.
[[nodiscard]] bool plotted_touch(const Plotted *f, Xy at, int count, double *out);
// How many samples take about a second, at most `wanted`.
int plotted_afford(const Plotted *f, int wanted);
// Over the ranges of two axes.
[[nodiscard]] bool plotted_grid(const Plotted *f, const Axis *x, const Axis *y, int side, Arena *arena, Grid *out);
bool plotted_uses(const Plotted *f, int axis);

// What an unknown of one or two numbers stands for: the coordinates from `first` on.
NodeId plotted_coordinates(const Plotted *f, int first, Shape shape);
