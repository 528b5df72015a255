// Newton's equations for the optimality conditions, with the derivatives that the problem holds:
//
//     (W + shift) dx + J' dy = rx
//               J dx - D dy = ry
#pragma once

#include "optim/constrained/ldl.h"
#include "optim/constrained/nlp.h"

typedef struct {
    Nlp *nlp;
    // Set these before each factorisation.
    double *give;    // D, by row; infinite for a row that is left out, and never 0 for a bound
    bool *is_pinned; // by unknown: its dx is 0
    bool is_flat;    // leave W out
    bool is_rough;   // where more digits are dear, a few will do

    // The rest is private.
    int *place;    // of each row in the matrix; -1 for a bound, which goes onto the diagonal
    Sparse matrix; // scaled
    int *source;   // of each entry: its place in the Hessian, or the complement of its place in the Jacobian
    Ldl *ldl;
    double *scale, *b, *z, *r, *w, *p, *q, *v, *hv;
    double *directions; // of the refinement, then their images, then its residual
    Pool pool;
} Kkt;

[[nodiscard]] Kkt *kkt_new(Diag *diag, Nlp *nlp);
void kkt_free(Kkt *kkt);

// Leaves out every row, and pins just the fixed unknowns.
void kkt_reset(Kkt *kkt);

// The shift is in the problem's units. `is_convex` says whether the step will be a minimum of its model.
[[nodiscard]] bool kkt_factor(Diag *diag, Kkt *kkt, double shift, bool *is_convex);
// Rows that contradict each other are met as nearly as they can be. False where the solution is not finite, or where
// products show that the model is not convex after all.
bool kkt_solve(Kkt *kkt, const double *rx, const double *ry, double *dx, double *dy);

// Factors and solves with about the least shift that makes the model convex, which it leaves in `shift`: infinite where
// there is none. `shift` comes in as the last one that was needed, or 0.
[[nodiscard]] bool kkt_descend(Diag *diag, Kkt *kkt, double *shift, const double *rx, const double *ry, double *dx,
                               double *dy);
