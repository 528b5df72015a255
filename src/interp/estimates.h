// Standard errors and intervals in a result, for `fit` and for likelihoods.
#pragma once

#include "interp/job.h"

// Adds `stderr`, `interval` and `covariance`, and warns of parameters that the data does not settle. The matrix is for
// errors of variance 1; the intervals reach `quantile` standard errors each way.
[[nodiscard]] bool estimates_add(Interp *in, const Job *job, const Outcome *outcome, const Array *unit_covariance,
                                 double variance, double quantile, Record *result);
// The table of those fields, ending with a newline.
void estimates_describe(GString *out, const Record *result, const Style *style);
