// One verdict for all methods on a problem without constraints, whatever the scale and offset of the objective and its
// unknowns. It reads run->x and run->start, and evaluates through run_objective; it changes neither x nor the gradient.
#pragma once

#include "optim/method.h"

// Follows one solve.
typedef struct Referee Referee;

// Takes no memory to speak of until it is used.
[[gnu::returns_nonnull]] Referee *referee_new(void);
void referee_free(Referee *referee);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Referee, referee_free)

// Forgets any earlier solve. Call it with the start in run->x.
[[nodiscard]] bool referee_begin(Referee *referee, Run *run);

// The step count (as run->steps) at which it next wants to look. The gaps grow, so steps can be made in bulk between.
int64_t referee_next_look(const Referee *referee);
// The cheap test, for every method: one pass over run->x, and no evaluation. Call it once run->steps has reached
// referee_next_look. True where the moves are dying out or running away, so that a verdict is worth its cost.
bool referee_look(Referee *referee, const Run *run);

// The usual judge; `referee` is a Referee. Gives RUNNING, CONVERGED, SADDLE, UNBOUNDED or STALLED. Call it after a look
// that gave true and after STEP_CLOSE, and with `last` after STEP_STUCK.
[[nodiscard]] bool verdict_judge(void *referee, Run *run, bool last, Status *status);

// Gives the words, with what to try next, to a run that the loop ended as DIVERGED or at its LIMIT, with the point that
// it returns in run->x. A rate that would be stable is named where the optimizer has the setting `lr`. The status may
// change: to UNBOUNDED where there is no optimum, and from LIMIT to any verdict.
[[nodiscard]] bool verdict_explain(Referee *referee, Run *run, Status *status);
