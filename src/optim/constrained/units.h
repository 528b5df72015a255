// The units of a problem, taken from its start and its derivatives, so that no answer depends on the user's.
#pragma once

#include "optim/constrained/nlp.h"

// From the start, which must be within the bounds. It is evaluated and differentiated.
void units_guess(Nlp *nlp, Iterate *start);
// Raises the unknowns' units to x, and takes the others from the derivatives at hand. They fall by at most `fall`.
void units_update(Nlp *nlp, const Iterate *at, double fall);
// The largest part of a unit that a step moves any unknown.
static inline double units_of_step(const Nlp *nlp, const double *step) {
    return vector_largest(nlp->n, step, nlp->unit);
}
