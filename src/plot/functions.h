// Functions as marks: curves, tangents, contours, level curves and gradients.
#pragma once

#include "plot/sample.h"

// These widen an axis that is not fixed to where the function does something.
[[nodiscard]] bool curve_find_range(const Plotted *f, Axis *x);
[[nodiscard]] bool level_find_range(const Plotted *f, Axis *x, Axis *y);

// The rest need the x axis fixed, and for a function of two numbers the y axis too.

// Has gaps at poles, at jumps and outside the domain.
[[nodiscard]] bool curve_add(Panel *panel, const Plotted *f, Mark like);
// The tangent of the curve that was added last. A lone curve also gets secants that close in on it.
[[nodiscard]] bool tangent_add(Figure *figure, Panel *panel, const Plotted *f, double at, bool is_alone);

// The panel's contours or surface. Further functions get lines of one colour.
[[nodiscard]] bool landscape_add(Figure *figure, Panel *panel, const Plotted *f);
// The curve where the function is 0.
[[nodiscard]] bool level_add(Figure *figure, Panel *panel, const Plotted *f);
// The same as a dashed line, and left out where it is not in view.
[[nodiscard]] bool boundary_add(Figure *figure, Panel *panel, const Plotted *f);
// The gradient's arrow and the downhill one; on a surface, also the slice along each axis.
[[nodiscard]] bool gradient_add(Figure *figure, Panel *panel, const Plotted *f, Xy at);
