#include "optim/constrained/constrained.h"
#include "optim/loop/loop.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

const char *const status_names[STATUS_COUNT] = {
    [STATUS_RUNNING] = "running",       [STATUS_CONVERGED] = "converged",     [STATUS_DONE] = "done",
    [STATUS_EARLY_STOP] = "early_stop", [STATUS_SADDLE] = "saddle",           [STATUS_DIVERGED] = "diverged",
    [STATUS_UNBOUNDED] = "unbounded",   [STATUS_INFEASIBLE] = "infeasible",   [STATUS_STALLED] = "stalled",
    [STATUS_LIMIT] = "limit",           [STATUS_INTERRUPTED] = "interrupted",
};

void outcome_clear(Outcome *outcome) {
    free(outcome->x);
    free(outcome->start);
    free(outcome->multipliers);
    history_clear(&outcome->history);
    value_clear(&outcome->state);
    *outcome = (Outcome){};
}

void outcome_continue(Outcome *outcome, Outcome *later) {
    history_append(&outcome->history, &later->history, outcome->steps);
    History history = outcome->history;
    outcome->history = later->history;
    later->history = history;
    later->steps += outcome->steps;
    later->evaluations += outcome->evaluations;
    if (!later->start) {
        later->start = g_steal_pointer(&outcome->start);
    }
    outcome_clear(outcome);
    *outcome = *later;
    *later = (Outcome){};
}

void run_say(Run *run, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    // The old message may be one of the arguments.
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_strlcpy(run->outcome->message, message, sizeof run->outcome->message);
}

double run_setting(const Run *run, const char *name, double otherwise) {
    Value settings = run->options->optimizer.settings;
    Value setting = settings.kind == VALUE_RECORD ? record_get(settings.record, name) : NO_VALUE;
    return setting.kind == VALUE_NUMBER ? setting.number : otherwise;
}

int64_t state_count(Value state, const char *name, int64_t otherwise) {
    Value count = state.kind == VALUE_RECORD ? record_get(state.record, name) : NO_VALUE;
    return count.kind == VALUE_NUMBER && count.number >= 0 && count.number <= 0x1p53 ? (int64_t)count.number
                                                                                     : otherwise;
}

int64_t steps_allowed(const Problem *problem, const RunOptions *options) {
    constexpr double ENDLESS = 0x1p61;
    double amount = options->budget.amount;
    switch (options->budget.unit) {
    case BUDGET_STEPS: return (int64_t)fmin(amount, ENDLESS);
    case BUDGET_EPOCHS: return (int64_t)fmin(ceil(amount * (double)batches_per_epoch(problem->batches)), ENDLESS);
    case BUDGET_SECONDS: return (int64_t)ENDLESS;
    default: return options->step_limit > 0 ? options->step_limit : DEFAULT_STEP_LIMIT;
    }
}

bool run_loop(Diag *diag, const Problem *problem, const RunOptions *options, Outcome *outcome) {
    g_autoptr(Run) run = run_new(diag, problem, options);
    return run && run_solve(run, problem->start, outcome);
}

static bool optimize_from_picked_start(Diag *diag, const Problem *problem, const RunOptions *options,
                                       Outcome *outcome) {
    double *start = doubles_new(diag, problem->size);
    Problem started = *problem;
    started.start = start;
    if (!start || !start_pick(diag, problem, options->seed, start) || !optimize(diag, &started, options, outcome)) {
        free(start);
        return false;
    }
    free(outcome->start);
    outcome->start = start;
    return true;
}

bool optimize(Diag *diag, const Problem *problem, const RunOptions *options, Outcome *outcome) {
    if (!problem->start) {
        return optimize_from_picked_start(diag, problem, options, outcome);
    }
    if (options->restarts > 0) {
        return restarts_solve(diag, problem, options, outcome);
    }
    RunOptions chosen = *options;
    const Method *method = chosen.optimizer.method = constrained_method(problem, options->optimizer.method);
    if (problem->constraint_count > 0 && !problem->projection && !method->takes_constraints) {
        return constrained_solve(diag, problem, options, outcome);
    }
    return (method->solve ? method->solve : run_loop)(diag, problem, &chosen, outcome);
}
