// The kinks that a minimum can rest on: an abs, max or norm that the objective rises with, or a min that it falls with.
// The sides of an inequality count in the same way.
#pragma once

#include "optim/problem.h"

typedef struct {
    NodeId node;
    bool is_concave; // a min
    bool is_norm;    // or a hypot, or the root of a sum of squares
    bool is_nested;  // nothing but another max (or min) uses it, as in max(abs(r))
} Kink;

// Operands before their users. `in_network`, if given, says whether other kinks feed a product of unknown matrices.
GArray *kinks_find(const Problem *problem, bool *in_network);

// A smooth problem with the same optimum. Its x is the original's, then a new unknown for each element of each kink;
// its constraints are the original's, then those that hold the new unknowns above their kinks.
typedef struct {
    Problem problem;
    NodeId start;        // over the original x: the values of the new unknowns; NO_NODE where there are none
    GArray *constraints; // what the problem borrows
    GArray *kinks;       // those with unknowns, in their order
} Lifted;

Lifted kinks_lift(const Problem *problem);
void lifted_clear(Lifted *lifted);
