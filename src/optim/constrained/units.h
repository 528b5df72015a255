// The units of a problem, taken from its start and its derivatives, so that no answer depends on the user's.
#pragma once

#include "optim/constrained/nlp.h"

// From the start, which must be within the bounds. It is evaluated and differentiated.
void units_guess(Nlp *nlp, Iterate *start);
// Raises the unknowns' units to x, and takes the others from the derivatives at hand. They fall by at most `fall`.
void units_update(Nlp *nlp, const Iterate *at, double fall);
// The largest multiplier, where 1 balances the objective's slope.
double units_of_multipliers(const Nlp *nlp, const double *y);
// Whether they are so large that they may be infinite in truth, as where curved constraints touch.
static inline bool units_are_irregular(const Nlp *nlp, const double *y) {
    return !nlp->is_linear && units_of_multipliers(nlp, y) > 1e5;
}

// The most that the objective's slope makes of a unit of any unknown.
double units_of_gradient(const Nlp *nlp);
// The largest part of a unit that a step moves any unknown.
static inline double units_of_step(const Nlp *nlp, const double *step) {
    return vector_largest(nlp->n, step, nlp->unit);
}
