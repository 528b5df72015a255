// Arguments that name axes and sizes.
#pragma once

#include "interp/eval.h"

// `axis` is a number from 1 or a vector of them; left out, or empty, it means all the axes.
[[nodiscard]] bool as_axes(Interp *in, Value axis, const Shape *shape, Axes *out);
// One axis, from 0.
[[nodiscard]] bool as_axis(Interp *in, Value axis, const Shape *shape, int *out);
// The numbers of a gathered list, in which a vector stands for its elements.
[[nodiscard]] bool as_numbers(Interp *in, Value list, const char *what, int *count, double numbers[MAX_RANK]);
// Sizes, gathered likewise.
[[nodiscard]] bool as_shape(Interp *in, Value list, Shape *out);
