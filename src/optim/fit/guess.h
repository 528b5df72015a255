// Random parameters on the scales that the data suggests, for any model.
//
// Two facts hold of a formula in whatever units: what goes into exp, sin or an exponent is of modest size, and terms
// that are added or compared are of like size. So at each such place a plausible value is drawn at a random row, and
// traced back to the parameters that give it. Rescaling a parameter rescales its guesses.
#pragma once

#include "optim/fit/tape.h"

typedef struct {
    Tape *tape;
    uint64_t seed, draws;
} Guesser;

// In (0, 1).
double guess_uniform(Guesser *guesser);
// Sets the elements of x that are nan, to suit those that are not.
void guess_fill(Guesser *guesser, double *x);
// Whether a wave in the model is too fast for the rows to show, so that a slower one would fit them just as well.
bool guess_is_aliased(Tape *tape, const double *x);
