// Lengths of plain vectors.
#pragma once

#include <stdint.h>

// Euclidean, without overflow or underflow. nan spreads.
double vector_norm(int64_t size, const double *a);
double vector_distance(int64_t size, const double *a, const double *b);
