// Gets back to the constraints, whatever the objective: Levenberg-Marquardt on their breaches, within the bounds.
#pragma once

#include "optim/constrained/kkt.h"

// The largest breach of a row, in its unit and rounding aside. `row`, if given, says which.
double restore_worst(const Nlp *nlp, const Iterate *at, int *row);

// Moves `at` to the constraints nearby, as near as it gets. It must be evaluated.
[[nodiscard]] bool restore_nearby(Diag *diag, Kkt *kkt, Iterate *at);

// Moves `at` until its worst breach is at most `goal`, and the objective has derivatives at `margin` units inside the
// bounds. Where the breaches have a minimum above that, it tries from other points. Sets `is_restored`; without it,
// `at` is the nearest to the constraints that it came.
[[nodiscard]] bool restore(Diag *diag, Kkt *kkt, Iterate *at, double goal, double margin, bool *is_restored);
