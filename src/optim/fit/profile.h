// Least squares with the linear parameters solved for directly at every point (Golub and Pereyra's variable projection,
// with Kaufman's step). What is left has fewer unknowns, wider basins and no need of a start for amplitudes.
#pragma once

#include "optim/fit/structure.h"

typedef struct Profile Profile;

// `linear` is by leaf.
[[nodiscard]] Profile *profile_new(Diag *diag, const Model *model, const bool *linear);
void profile_free(Profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

// Sets the linear elements of x to their best values, and gives the sum of squares; infinity outside the domain.
double profile_solve(Profile *profile, double *x);
// Goes downhill from x until a step gains less than this share of the sum, which it gives.
double profile_descend(Profile *profile, double *x, int most_steps, double tolerance);
int64_t profile_evaluations(const Profile *profile);
// A rough count of their arithmetic.
double profile_work(const Profile *profile);
