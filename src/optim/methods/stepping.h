// Between the run loop and the methods of descent.
#pragma once

#include "optim/descent/point.h"
#include "optim/method.h"

static inline Point run_point(const Run *run) {
    return (Point){run->x, run->gradient, run->value};
}

// Hands the point's value back to the run. MOVE_ENDLESS must have been dealt with.
StepResult stepping_result(Run *run, const Point *at, Move move);

// A method's memory as the state that is saved; a huge one is left out, so that the method starts afresh.
[[nodiscard]] bool stepping_save(Run *run, const double *memory, int64_t count, Value *state);
void stepping_resume(Value state, double *memory, int64_t count);
