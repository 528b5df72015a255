// Arithmetic on vectors of n numbers, and the memory for them.
#pragma once

#include "ops/dense.h"

#include <float.h>
#include <glib.h>
#include <math.h>
#include <string.h>

// Buffers that are freed together. Start from {}.
typedef struct {
    GPtrArray *blocks;
    bool failed; // some buffer did not fit
} Pool;

// Zeros. Null where they, or any taken before, do not fit, so one look at `failed` serves many calls.
double *pool_take(Diag *diag, Pool *pool, int64_t count);
// As many buffers of one size, each stored through its place.
void pool_take_each(Diag *diag, Pool *pool, int64_t count, size_t buffers, double **const *places);
void pool_clear(Pool *pool);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pool, pool_clear)

static inline void vector_copy(int64_t n, const double *from, double *to) {
    memcpy(to, from, n * sizeof *to);
}

static inline void vector_zero(int64_t n, double *v) {
    memset(v, 0, n * sizeof *v);
}

// out = x + t*v. `out` may be either operand.
void vector_along(int64_t n, const double *x, double t, const double *v, double *out);
// x += t*v, then the dot product of x and w, in one pass.
double vector_add_dot(int64_t n, double *x, double t, const double *v, const double *w);
// out = t*v. `out` may be v.
void vector_scale(int64_t n, double t, const double *v, double *out);
// Euclidean, without overflow or underflow. nan spreads.
double vector_norm(int64_t size, const double *a);
double vector_distance(int64_t size, const double *a, const double *b);
// The norm of v with each element times its weight.
double vector_weighted_norm(int64_t n, const double *v, const double *weights);
bool vector_is_finite(int64_t n, const double *v);
// The largest |v[i]/sizes[i]|, where 0/0 counts as 0. With null sizes, the largest |v[i]|.
double vector_largest(int64_t n, const double *v, const double *sizes);
// Raises each element of `reach` to at least |x[i]|.
void vector_reach(int64_t n, const double *x, double *reach);
// Numbers between -1 and 1 that follow from `draw` alone.
void vector_random(int64_t n, uint64_t draw, double *v);
