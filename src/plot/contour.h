// Level curves of a grid.
#pragma once

#include "plot/figure.h"

// Appends Xy spots, in fractions of the axes. With `closed`, they are the outlines of where the grid is below the
// level; without, only the parts of those that are level curves, not the rim of the grid or of the domain, nor a pole.
void contour_trace(const Grid *grid, double level, bool closed, GArray *spots);

// About `most` round levels in rising order, between the grid's extremes.
Ticks contour_levels(const Grid *grid, int most);

// The heights that are worth showing: all, but for those next to a pole.
Axis grid_range(const Grid *grid);
