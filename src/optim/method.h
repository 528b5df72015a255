// What the run loop asks of a method, which only makes a step, and what a method sees of the run.
#pragma once

#include "optim/run.h"

typedef struct Objective Objective;

struct Run {
    Diag *diag;
    const Problem *problem; // in a step on a batch, the batch's
    const RunOptions *options;
    const double *start;

    // The point at hand. A step leaves the new point here with its value and gradient; the addresses never change.
    double *x, *gradient;
    double value;
    // What `until gradient` and the history see. It is nan when a step begins, and the loop takes the norm of
    // `gradient` unless the step sets it, as it should under constraints.
    double gradient_norm;
    // The loop has changed the point (a projection) or the objective (a new batch) since the last step. The value and
    // the gradient are up to date, but whatever else the method remembers of them is not.
    bool disturbed;

    double move;         // the length of the last step; nan before the first
    int64_t most_steps;  // that the budget or the limit allows one solve
    int64_t epoch;       // of the next step, from 1
    int64_t steps;       // made so far
    int64_t evaluations; // a method adds those that do not go through run_objective
    Status status;       // for STEP_FINISHED
    Outcome *outcome;    // being filled: a method may write its `optimizer`, `violation` and `multipliers`
};

// The compiled objective of run->problem, made on first use and kept across solves. Null on failure.
[[nodiscard]] Objective *run_objective(Run *run);
// Sets the outcome's message.
[[gnu::format(printf, 2, 3)]] void run_say(Run *run, const char *format, ...);
// A hyperparameter, or `otherwise` where it was not given.
double run_setting(const Run *run, const char *name, double otherwise);

typedef enum : uint8_t {
    STEP_MOVED,
    STEP_CLOSE,    // moved, and this may be the answer: the loop asks for a verdict, and goes on if there is none
    STEP_STUCK,    // did not move and cannot: no step is counted, and the verdict is the last
    STEP_FINISHED, // did not move, and knows why: it has set run->status and called run_say
    STEP_FAILED,   // run->diag is filled
} StepResult;

struct Method {
    const char *name;
    bool takes_constraints; // and fills the outcome's violation and multipliers
    bool ignores_gradient;  // its steps leave `gradient` alone; the loop computes it where it is shown or tested

    // For one that picks another method or solves a changed problem, as `auto` does; then the rest is not used.
    Solver *solve;

    // Compiles and allocates, once for many solves. The point is not set yet. Null on failure.
    void *(*create)(Run *run);
    // Forgets all earlier steps. The start is in run->x with its finite value and its gradient (under
    // `takes_constraints` they may not be finite). It may move the point as a step does.
    bool (*begin)(void *self, Run *run);
    StepResult (*step)(void *self, Run *run);
    void (*free)(void *self);

    // The rest are optional.

    // A record of numbers and arrays, from which `resume`, called after `begin`, goes on to the same bits. That may
    // come from a file: where it does not fit, `resume` leaves the method as it began.
    bool (*save)(void *self, Run *run, Value *state);
    void (*resume)(void *self, Run *run, Value state);
    // In place of the usual verdict; `context` is `self`. The options' judge goes before it.
    bool (*judge)(void *context, Run *run, bool last, Status *status);
    // Called last, with the point that is returned in run->x.
    bool (*finish)(void *self, Run *run);

    // For a method whose step is compiled together with the gradient. `look` comes before each step, and sets the value
    // and gradient_norm of the point at hand, on any of the run's problems. `step` then only sets x, whose address it
    // may change, and `move`; it sees to the projection and the carries itself.
    bool (*look)(void *self, Run *run);
    // Makes up to `count` steps unwatched, and returns how many. It stops early at a value that is not finite.
    int64_t (*burst)(void *self, Run *run, int64_t count);
};

// What the loop hands over to.

// Fills x with a point inside the domain.
[[nodiscard]] bool start_pick(Diag *diag, const Problem *problem, uint64_t seed, double *x);
[[nodiscard]] Solver restarts_solve;
// Any method under constraints: by setting the problem's projection and a judge, or by an outer loop.
[[nodiscard]] Solver constrained_solve;

// An objective as a smooth part plus its l1 and abs terms, for a step that calls `prox`.
typedef struct {
    NodeId smooth; // over x
    NodeId map;    // over x and `step`: the proximal map of the terms; x itself where there are none
    NodeId step;   // an INPUT of x's shape
} Proximal;

// Splits problem->objective. Fails where a term has no simple proximal map.
[[nodiscard]] bool proximal_split(Diag *diag, const Problem *problem, Proximal *out);
