// How a fit is solved: where it starts when the user does not say, and what `auto` does when a start leads nowhere.
#pragma once

#include "optim/fit/covariance.h"
#include "optim/fit/structure.h"
#include "optim/run.h"

// Start from {.model = ..., .residuals = ...}.
typedef struct {
    Model model;
    NodeId residuals; // the model's, as a vector over the problem's x; also where the objective is another loss

    // At the last point that fit_measure was given. The covariance is for residuals of variance 1.
    double *measured_at;
    Covariance covariance;
    double sum;
} Fit;

void fit_clear(Fit *fit);

// In place of `optimize`, on the model's problem.
[[nodiscard]] bool fit_solve(Diag *diag, Fit *fit, const RunOptions *options, Outcome *outcome);
[[nodiscard]] bool fit_measure(Diag *diag, Fit *fit, const double *x);
