#include "optim/method.h"

bool constrained_solve(Diag *diag, const Problem *, const RunOptions *, Outcome *) {
    return FAIL(diag, NO_SPAN, "constraints are not built yet");
}

bool proximal_split(Diag *diag, const Problem *, Proximal *) {
    return FAIL(diag, NO_SPAN, "`prox` is not built yet");
}
