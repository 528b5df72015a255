// The primal-dual barrier iteration. Each inequality c <= 0 becomes c + s = 0 with s > 0, and Newton's method aims at
// s*y = mu. Steps pass a filter (Wächter and Biegler, 2006); a convex quadratic programme takes Mehrotra's instead.
#pragma once

#include "optim/constrained/kkt.h"

typedef enum : uint8_t {
    STRIDE_MADE,
    STRIDE_CENTRED, // no step: there is no more to gain at this mu
    STRIDE_BLOCKED, // no step: none gets nearer to the constraints or lowers the objective
    STRIDE_FAILED,  // the Diag is filled
} Stride;

typedef struct {
    Nlp *nlp;
    Kkt *kkt;
    Iterate at;
    double *slack;
    double mu;
    bool is_predicting; // by Mehrotra's rule, which sets mu itself
    double imbalance;   // the norm of the Lagrangian's gradient

    // The rest is private.
    Iterate trial;
    double *trial_slack, *damping, *target, *rx, *ry, *dx, *dy, *ds, *second_dx, *second_dy, *second_ds;
    double *earlier_slack[2], *earlier_y[2]; // at the last two values of mu
    double earlier_mu, shift, most_breach;
    GArray *filter;
    int steps_at_mu, idle_steps, short_steps;
    Pool pool;
} Barrier;

[[nodiscard]] Barrier *barrier_new(Diag *diag, Kkt *kkt);
void barrier_free(Barrier *barrier);

// From `at`, which is evaluated, differentiated and strictly within the bounds. Slacks start at least `margin` units
// from 0, and mu at `level` units.
[[nodiscard]] bool barrier_begin(Diag *diag, Barrier *barrier, double margin, double level);
Stride barrier_step(Diag *diag, Barrier *barrier);
// Goes on to the next mu.
void barrier_tighten(Barrier *barrier);
// Forgets what was measured in earlier units.
void barrier_forget(Barrier *barrier);

// A value that the optimum near a central point cannot be above.
double barrier_ceiling(const Barrier *barrier);
// Whether an inequality is heading for its limit: its slack is small, and falls faster than its multiplier.
bool barrier_is_active(const Barrier *barrier, int row);
