// The test of optimality, which also takes a point to the limit of rounding: Newton's method with the active
// constraints as equations, then a look along the direction of least curvature.
#pragma once

#include "optim/constrained/kkt.h"

typedef enum : uint8_t {
    SPOT_UNSETTLED, // no stationary point was found nearby
    SPOT_MINIMUM,
    SPOT_SADDLE,  // stationary, but `lower` is better
    SPOT_ENDLESS, // the steps march on, and the value falls all the way
} Stationary;

typedef struct {
    Nlp *nlp;
    Kkt *kkt;
    Iterate at;
    bool *is_active; // by row; equations always are
    Stationary spot;
    Iterate lower;
    bool is_soft;     // a minimum that curvature does not pin down
    bool is_flat;     // one where points nearby are as good
    bool is_inset;    // some unknown is held just off its bound
    double imbalance; // the norm of the Lagrangian's gradient
    double grain;     // a change in the value that means nothing here

    // For polish.c and curvature.c.
    double *rx, *ry, *dx, *dy, *terms, *widths, *direction, *last_step;
    double effect; // the most that a unit of any unknown does to any term of the Lagrangian
    Iterate trial;
    Pool pool;
} Polish;

[[nodiscard]] Polish *polish_new(Diag *diag, Kkt *kkt);
void polish_free(Polish *polish);

// From `at` and `is_active`, which it may correct up to `changes` times. Sets `spot`.
[[nodiscard]] bool polish_run(Diag *diag, Polish *polish, int changes);
// The same test of `at` as it stands, with its multipliers and a looser tolerance: for where Newton's method fails.
[[nodiscard]] bool polish_test(Diag *diag, Polish *polish);
// Leaves x as it is, and finds the multipliers that best balance the gradient there.
[[nodiscard]] bool polish_estimate(Diag *diag, Polish *polish);

// Makes the active rows the equations of the next factorisation.
void polish_hold_active(Polish *polish);
// At a stationary point: whether it is a minimum or a saddle.
[[nodiscard]] bool curvature_examine(Diag *diag, Polish *polish);
