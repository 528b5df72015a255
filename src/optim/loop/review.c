// When a run ends, and with which status.
#include "optim/loop/loop.h"

#include "base/interrupt.h"
#include "base/number.h"
#include "optim/vector.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

// Steps blow up when the value has set this many records and the point has grown this many times.
constexpr int64_t HIGHS_OF_A_BLOW_UP = 8;
constexpr double GROWTH_OF_A_BLOW_UP = 1e8;
// Momentum or a schedule may pause, so one step that does not move is not the end.
constexpr int64_t STILL_STEPS = 16;
// A noisy run with no budget stops after this many looks at all the data that gain less than this share of all its
// gains.
constexpr int64_t IDLE_CHECKS = 10;
constexpr double IDLE_GAIN = 1e-4;
constexpr int64_t STEPS_BETWEEN_CHECKS = 20;
constexpr int64_t STEPS_IN_A_MEAN = 100;
constexpr int64_t STEPS_BETWEEN_COPIES = 64;

static void keep_if_better(Loop *loop, Kept *kept, double score) {
    const Run *run = &loop->run;
    if (score < kept->score && !interrupt_pending()) {
        *kept = (Kept){kept->x, score, run->value, run->gradient_norm, run->steps};
        memcpy(kept->x, run->x, loop->whole->size * sizeof(double));
    }
}

static bool is_climbing(const Loop *loop) {
    return loop->course.highs >= HIGHS_OF_A_BLOW_UP && loop->run.value >= loop->course.highest;
}

static bool has_blown_up(Loop *loop) {
    const Run *run = &loop->run;
    Course *course = &loop->course;
    if (loop->method->takes_constraints) {
        return false;
    }
    if (!isfinite(run->value) || (!isfinite(run->gradient_norm) && !loop->method->ignores_gradient)) {
        return true;
    }
    if (run->value <= course->highest) {
        return false;
    }
    course->highest = run->value;
    course->highs++;
    int64_t size = loop->whole->size;
    return is_climbing(loop) && vector_norm(size, run->x) > GROWTH_OF_A_BLOW_UP * (1 + vector_norm(size, run->start));
}

static bool say_met(Run *run, const char *what, const char *side, double limit) {
    run_say(run, "the %s %s %s", what, side, number_rounded(limit, 7).text);
    return true;
}

static bool until_is_met(Run *run, double change, double move) {
    const Until *until = &run->options->until;
    bool flipped = run->problem->maximize;
    double sign = flipped ? -1 : 1;
    return (run->gradient_norm < until->gradient && say_met(run, "gradient", "is below", until->gradient)) ||
           (fabs(change) < until->change && say_met(run, "value", "changed by less than", until->change)) ||
           (move < until->move && say_met(run, "last step", "was shorter than", until->move)) ||
           (until->has_below && run->value < until->below &&
            say_met(run, "value", flipped ? "is above" : "is below", sign * until->below)) ||
           (until->has_above && run->value > until->above &&
            say_met(run, "value", flipped ? "is below" : "is above", sign * until->above));
}

bool review_verdict(Loop *loop, bool last, Status *status) {
    Run *run = &loop->run;
    Judge judge = run->options->judge;
    if (!judge.call && loop->method->judge) {
        judge = (Judge){loop->method->judge, loop_self(loop)};
    }
    if (!judge.call) {
        judge = (Judge){verdict_judge, loop->referee};
    } else if (loop->method->look) {
        // Such a method keeps the gradient to itself.
        objective_gradient(run_objective(run), run->x, run->gradient);
    }
    if (!judge.call(judge.context, run, last, status)) {
        return false;
    }
    if (*status == STATUS_RUNNING) {
        run->outcome->message[0] = '\0';
    }
    if (last && *status == STATUS_RUNNING) {
        *status = STATUS_STALLED;
        run_say(run, "the steps no longer move the point, but it is not an optimum");
    }
    return true;
}

// The method can go no further.
static bool review_standstill(Loop *loop, Status *status) {
    Run *run = &loop->run;
    const RunOptions *options = run->options;
    if (until_is_met(run, 0, 0)) {
        *status = STATUS_CONVERGED;
        return true;
    }
    if (!review_verdict(loop, true, status)) {
        return false;
    }
    if (options->budget.unit != BUDGET_NONE) {
        *status = *status == STATUS_CONVERGED ? STATUS_DONE : *status;
        run_say(run, "%s%s", *status == STATUS_DONE ? "no further step was possible at " : "", run->outcome->message);
    } else if (options->until.given && *status == STATUS_CONVERGED) {
        *status = STATUS_STALLED;
        run_say(run, "`until` cannot be met, as this is already %s", run->outcome->message);
    }
    return true;
}

static bool review_exact(Loop *loop, Status *status) {
    Run *run = &loop->run;
    Course *course = &loop->course;
    const RunOptions *options = run->options;
    bool has_budget = options->budget.unit != BUDGET_NONE;
    if (!loop->method->takes_constraints) {
        keep_if_better(loop, &loop->best, run->value);
    }
    if (course->is_stuck || (course->still_steps >= STILL_STEPS && !has_budget && !loop->method->takes_constraints)) {
        return review_standstill(loop, status);
    }
    double change = run->value - course->last_value;
    course->last_value = run->value;
    if (options->until.given) {
        *status = until_is_met(run, change, run->move) ? STATUS_CONVERGED : STATUS_RUNNING;
        return true;
    }
    if (has_budget) {
        return true;
    }
    bool is_due = run->steps >= referee_next_look(loop->referee) && referee_look(loop->referee, run);
    bool starts_flat = run->steps == course->first_step && run->gradient_norm == 0;
    return !(is_due || course->is_close || starts_flat) || review_verdict(loop, false, status);
}

static bool is_gain(const Loop *loop, double value) {
    double best = loop->best.score;
    return !(value >= best - IDLE_GAIN * (loop->course.first_check - best));
}

// With no budget, a noisy run goes on while it gains on all the data.
static bool review_gain(Loop *loop, Status *status) {
    Run *run = &loop->run;
    Course *course = &loop->course;
    course->idle_checks = is_gain(loop, run->value) ? 0 : course->idle_checks + 1;
    keep_if_better(loop, &loop->best, run->value);
    if (course->idle_checks < IDLE_CHECKS) {
        return true;
    }
    bool gained = loop->best.steps > course->first_step;
    *status = gained || course->first_step > 0 ? STATUS_EARLY_STOP : STATUS_STALLED;
    if (*status == STATUS_STALLED) {
        run_say(run, "the value on all the data never fell below the start's; try a smaller rate or a larger batch");
    } else {
        run_say(run,
                "with no `for`, it stopped once the value on all the data had ceased to improve, and kept step %" PRId64
                "; the steps are noisy, so this is near an optimum at best",
                loop->best.steps);
    }
    return true;
}

// Steps that draw at random minimise an expectation, which no one evaluation shows. So such a run goes on while the
// mean of their values falls, and returns the mean of its points since it last did.
static Status review_random(Loop *loop) {
    Run *run = &loop->run;
    Course *course = &loop->course;
    Kept *best = &loop->best;
    double weight = 1 / (double)++course->averaged;
    for (int64_t i = 0; i < loop->whole->size; i++) {
        best->x[i] = course->averaged == 1 ? run->x[i] : best->x[i] + weight * (run->x[i] - best->x[i]);
    }
    course->total_since_check += run->value;
    int64_t count = run->steps - MAX(course->checked_at, course->first_step - 1);
    if (count < STEPS_IN_A_MEAN || !loop_ends_epoch(loop)) {
        return STATUS_RUNNING;
    }
    double mean = course->total_since_check / (double)count;
    course->first_check = course->checked_at < 0 ? mean : course->first_check;
    course->total_since_check = 0;
    course->checked_at = run->steps;
    course->idle_checks++;
    if (is_gain(loop, mean)) {
        course->idle_checks = course->averaged = 0;
    }
    best->score = fmin(best->score, mean);
    if (course->idle_checks < IDLE_CHECKS) {
        return STATUS_RUNNING;
    }
    run_say(
        run,
        "with no `for`, it stopped once its steps' values had ceased to improve, and kept the mean of the last %" PRId64
        " points; the steps are noisy, so this is near an optimum at best",
        course->averaged);
    return STATUS_EARLY_STOP;
}

// A batch's value says little, so the tests see all the data, at the end of an epoch.
static bool review_noisy(Loop *loop, Status *status) {
    Run *run = &loop->run;
    Course *course = &loop->course;
    const RunOptions *options = run->options;
    bool is_first = course->checked_at < 0;
    bool stops_itself = options->budget.unit == BUDGET_NONE && !(loop->validation && loop->watch->patience > 0);
    if (stops_itself && !options->until.given && loop->whole->batches->is_random) {
        *status = review_random(loop);
        return true;
    }
    bool is_due =
        options->until.given || (stops_itself && (is_first || run->steps - course->checked_at >= STEPS_BETWEEN_CHECKS));
    // In case the steps blow up later, a recent point that was no worse than the start is kept.
    if (!options->until.given && !stops_itself && run->steps % STEPS_BETWEEN_COPIES == 0 &&
        run->value <= course->first_value) {
        keep_if_better(loop, &loop->best, -(double)run->steps);
    }
    if (!is_due || !(is_first || loop_ends_epoch(loop))) {
        return true;
    }
    double value = run->value;
    double gradient_norm = run->gradient_norm;
    double *gradient = run->gradient;
    run->problem = loop->whole;
    // The method still needs the batch's gradient. `aim` is free once the norm is taken.
    run->gradient = loop->aim;
    bool ok = options->until.gradient > 0 ? loop_evaluate_whole(loop) : loop_measure(loop, &run->value, nullptr);
    run->gradient = gradient;
    double change = is_first ? NAN : run->value - course->last_check;
    course->first_check = is_first ? run->value : course->first_check;
    course->last_check = run->value;
    course->checked_at = run->steps;
    if (ok && options->until.given) {
        *status = until_is_met(run, change, run->move) ? STATUS_CONVERGED : STATUS_RUNNING;
        keep_if_better(loop, &loop->best, run->value);
    } else if (ok) {
        ok = review_gain(loop, status);
    }
    run->problem = loop->stage->problem;
    run->value = value;
    run->gradient_norm = gradient_norm;
    return ok;
}

static Status review_validation(Loop *loop) {
    Run *run = &loop->run;
    Course *course = &loop->course;
    bool is_last = run->steps >= course->last_step;
    if (!loop->validation || !(loop_ends_epoch(loop) || run->steps == course->first_step || is_last)) {
        return STATUS_RUNNING;
    }
    evaluator_run(loop->validation, run->x, (double *[]){&course->validation});
    keep_if_better(loop, &loop->validated, course->validation);
    int64_t patience = loop->watch->patience;
    int64_t idle_epochs = (run->steps - loop->validated.steps) / batches_per_epoch(loop->whole->batches);
    if (patience == 0 || idle_epochs < patience || !isfinite(loop->validated.score)) {
        return STATUS_RUNNING;
    }
    run_say(run, "validation did not improve for %" PRId64 " epoch%s, so it kept step %" PRId64, patience,
            patience == 1 ? "" : "s", loop->validated.steps + run->options->steps_before);
    return STATUS_EARLY_STOP;
}

static Status review_budget(Loop *loop) {
    Run *run = &loop->run;
    Budget budget = run->options->budget;
    bool is_late = budget.unit == BUDGET_SECONDS && loop->course.seconds >= budget.amount;
    if (run->steps < loop->course.last_step && !is_late) {
        return STATUS_RUNNING;
    }
    if (budget.unit == BUDGET_NONE) {
        return is_climbing(loop) ? STATUS_DIVERGED : STATUS_LIMIT;
    }
    if (loop->course.highs > 1 && run->value >= loop->course.highest && !loop_is_noisy(loop)) {
        run_say(run, "the value is getting worse, so the steps may be too long");
    }
    return STATUS_DONE;
}

bool review_point(Loop *loop, Status *status) {
    if (interrupt_pending() || has_blown_up(loop)) {
        *status = interrupt_pending() ? STATUS_INTERRUPTED : STATUS_DIVERGED;
        return true;
    }
    *status = review_validation(loop);
    if (*status == STATUS_RUNNING && !(loop_is_noisy(loop) ? review_noisy : review_exact)(loop, status)) {
        return false;
    }
    if (interrupt_pending()) {
        *status = STATUS_INTERRUPTED;
    } else if (*status == STATUS_RUNNING) {
        *status = review_budget(loop);
    }
    return true;
}
