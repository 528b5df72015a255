// The covariance of estimates, and which of them the data does not settle.
#pragma once

#include "optim/problem.h"

// Start from {}. Row and column of a parameter that is not settled are nan, with infinity on the diagonal.
typedef struct {
    Array *matrix;
    int64_t rank; // how many combinations of the parameters the data settles
} Covariance;

static inline void covariance_clear(Covariance *covariance) {
    g_clear_pointer(&covariance->matrix, array_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Covariance, covariance_clear)

// The inverse of J'J for the Jacobian of `residuals` at x, within the problem's equality constraints. `sum` gets the
// sum of squares.
[[nodiscard]] bool covariance_of_squares(Diag *diag, const Problem *problem, NodeId residuals, const double *x,
                                         Covariance *out, double *sum);
// The inverse of the objective's Hessian at x, likewise.
[[nodiscard]] bool covariance_of_likelihood(Diag *diag, const Problem *problem, const double *x, Covariance *out);
