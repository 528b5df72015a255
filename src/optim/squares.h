// Sums of squares: the residuals in an objective, and their Jacobian reduced to a triangle.
#pragma once

#include "optim/problem.h"

// The problem's own `residuals`, or else those that its objective is made of: a vector r such that the objective is
// sum(r^2) plus a constant. NO_NODE where it is no such sum.
NodeId squares_find(const Problem *problem);

// With J the exact Jacobian of the residuals r at a point, J = Q R.
typedef struct {
    double *r;       // R: size×size, upper triangular, without pivoting; singular where J is
    double *qtr;     // the first `size` elements of Q'r, so that the gradient of sum(r^2) is 2 R' qtr
    double sum;      // sum(r^2)
    double leftover; // the sum of squares after a full Gauss-Newton step
    bool finite;     // false outside the domain; then the rest means nothing
} Triangular;

typedef struct Squares Squares;

// `residuals` is a vector over the problem's x and inputs. The problem must outlive the result.
[[nodiscard]] Squares *squares_new(Diag *diag, const Problem *problem, NodeId residuals);
void squares_free(Squares *squares);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Squares, squares_free)

// Accurate to what Householder's QR reaches, or to ten digits where many rows are well enough conditioned to go through
// J'J in one pass. The result is borrowed until the next call. Null on failure.
[[nodiscard]] const Triangular *squares_factor(Diag *diag, Squares *squares, const double *x);
