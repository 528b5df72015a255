// The nearest point that meets simple constraints: bounds, and balls in the 1-, 2- and maximum norms.
#pragma once

#include "optim/problem.h"

typedef struct {
    NodeId map;    // over x; NO_NODE where no constraint is simple
    bool is_whole; // it sees to every constraint
    bool has_ball; // in the 1- or 2-norm
} Projection;

// Sets `covered`, by comparison, for those that the map sees to. A ball counts only where it shares no unknown with a
// bound or another ball.
[[nodiscard]] bool projection_find(Diag *diag, const Problem *problem, bool *covered, Projection *out);
