// The one run loop: stopping, history, batches, Ctrl-C, progress and the verdict. It is re-entrant, so a method may
// solve sub-problems with it.
#pragma once

#include "optim/history.h"
#include "optim/problem.h"
#include "value/output.h"

typedef enum : uint8_t {
    STATUS_RUNNING, // no verdict yet; never an outcome's
    STATUS_CONVERGED,
    STATUS_DONE,
    STATUS_EARLY_STOP,
    STATUS_SADDLE,
    STATUS_DIVERGED,
    STATUS_UNBOUNDED,
    STATUS_INFEASIBLE,
    STATUS_STALLED,
    STATUS_LIMIT,
    STATUS_INTERRUPTED,
    STATUS_COUNT,
} Status;

extern const char *const status_names[STATUS_COUNT];

static inline bool status_is_success(Status status) {
    return status >= STATUS_CONVERGED && status <= STATUS_EARLY_STOP;
}

constexpr int64_t DEFAULT_STEP_LIMIT = 100'000;

typedef struct Method Method;
typedef struct Run Run;

// A method with its hyperparameters, all borrowed.
typedef struct {
    const Method *method;
    const char *name;  // "adam"; null for the method's own
    const char *label; // as written: "adam(0.01)"; null for the name
    Value settings;    // a record by parameter name, or NO_VALUE; a C method gets numbers only
    void *context;     // the method's own
} Optimizer;

// `for`: run exactly this long, with no verdict on the way.
typedef struct {
    enum : uint8_t { BUDGET_NONE, BUDGET_STEPS, BUDGET_EPOCHS, BUDGET_SECONDS } unit;
    double amount;
} Budget;

// `until`: any test that is met gives `converged`, and there is no verdict on the way. A limit of 0 is never met.
typedef struct {
    bool given;
    double gradient, change, move;
    bool has_below, has_above;
    double below, above; // of the objective that is minimised
} Until;

// Says what the run's point is. STATUS_RUNNING means that the run should go on; any other status ends it, with the
// words that the judge gave to run_say. With `last`, the method cannot go on, and RUNNING becomes `stalled`.
typedef struct {
    bool (*call)(void *context, Run *run, bool last, Status *status);
    void *context;
} Judge;

typedef struct Watch Watch;

// Start from {.optimizer = ...}: the rest then has its default, and the run is silent.
typedef struct {
    Optimizer optimizer;
    Budget budget;
    Until until;
    int64_t step_limit; // where there is no budget; 0 for DEFAULT_STEP_LIMIT
    double clip;        // the longest gradient that a step sees; 0 for no limit
    int64_t restarts;
    uint64_t seed;
    Judge judge;  // in place of the usual verdict
    Value resume; // an earlier outcome's `state`, borrowed, or NO_VALUE

    Output *output;       // for the progress line and the trace, or null
    int64_t trace_every;  // 0 for no trace
    int64_t steps_before; // of earlier stages: added to the step numbers that are shown
    bool keeps_history;
    const Watch *watch; // validation, tracked values and checkpoints, all over the user's own x; or null
} RunOptions;

// The steps that the budget or the limit allows.
int64_t steps_allowed(const Problem *problem, const RunOptions *options);

// Start from {}. It owns all that it points to.
typedef struct {
    Status status;
    // Follows "converged in 97 steps of gd(0.1): ", so it is in lower case with no full stop. It may be empty.
    char message[480];
    char optimizer[80]; // what was used: "gd(0.1)", "auto (trust)"
    double *x;          // from doubles_new
    double value;       // of the objective, over all the data
    double gradient;    // its norm; under constraints or at a kink, of the part that is not balanced
    double validation;  // there, where it is watched
    int64_t steps, evaluations;
    double *start; // where the problem had none, the one that was picked; else null
    // Under constraints. The multipliers are problem_constraint_size numbers: the rate at which the objective falls as
    // each element is loosened (for ==, as its right side rises).
    double violation;
    double *multipliers;
    History history;
    Value state; // what a later run resumes from: a record of numbers, arrays, text and records; or NO_VALUE
} Outcome;

// A count in a saved state, or `otherwise` where it has none that makes sense.
int64_t state_count(Value state, const char *name, int64_t otherwise);

void outcome_clear(Outcome *outcome);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Outcome, outcome_clear)
// Makes `later`, which it takes, the outcome so far, with the steps, evaluations and history of both.
void outcome_continue(Outcome *outcome, Outcome *later);

// These fail only where there is no result at all: a start outside the domain, a bad setting, no memory. Ctrl-C gives
// an outcome, and leaves the flag up.
typedef bool Solver(Diag *diag, const Problem *problem, const RunOptions *options, Outcome *outcome);

// The whole job. In turn: picks a start where there is none; hands over to restarts_solve where restarts are asked
// for, to constrained_solve where the method does not take the constraints, to the method's `solve` where it has one;
// and otherwise runs the loop. Each of those calls it again with what it has dealt with taken away.
[[nodiscard]] Solver optimize;
// The loop alone, from the problem's start.
[[nodiscard]] Solver run_loop;

// The loop again and again, compiled once. The problem and the options must outlive the run.
[[nodiscard]] Run *run_new(Diag *diag, const Problem *problem, const RunOptions *options);
// Starts afresh from `start`, with the inputs' numbers and the options' limits as they are now.
[[nodiscard]] bool run_solve(Run *run, const double *start, Outcome *outcome);
void run_free(Run *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Run, run_free)
