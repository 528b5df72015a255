// Special functions for statistics. Those that the table of operations calls are declared in scalar.h.
#pragma once

#include "base/diag.h"

// The t below which Student's distribution with these degrees of freedom has this probability.
[[nodiscard]] bool special_student_quantile(Diag *diag, double probability, double freedom, double *quantile);
