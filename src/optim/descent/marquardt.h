// Levenberg-Marquardt as a trust region on the Gauss-Newton model, with the unknowns scaled as Moré does.
#pragma once

#include "optim/descent/point.h"

// Past this many unknowns, its dense matrices are refused.
constexpr int64_t MARQUARDT_MOST_UNKNOWNS = 3000;

typedef struct Marquardt Marquardt;

// `residuals` is what squares_find gave.
[[nodiscard]] Marquardt *marquardt_new(Diag *diag, Objective *objective, NodeId residuals);
void marquardt_free(Marquardt *marquardt);

// Forgets all earlier steps.
void marquardt_begin(Marquardt *marquardt);
// The point or the residuals have changed since the last step.
void marquardt_disturb(Marquardt *marquardt);
// Adds its own evaluations to `evaluations`.
Move marquardt_step(Diag *diag, Marquardt *marquardt, Point *at, int64_t *evaluations);
// Whether it has arrived or is crawling, so that Newton's method would do better from here.
bool marquardt_is_spent(const Marquardt *marquardt);
// All that it remembers, to be saved or replaced. Any numbers are harmless there.
double *marquardt_memory(Marquardt *marquardt, int64_t *count);
