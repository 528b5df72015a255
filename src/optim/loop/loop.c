// The loop itself: look at the point, review it, step.
#include "optim/loop/loop.h"

#include "base/clock.h"
#include "base/cluster.h"
#include "base/interrupt.h"
#include "exec/program.h"
#include "optim/vector.h"

#include <math.h>
#include <string.h>

// A burst grows until it takes about this long, so that Ctrl-C and the clock are seen in time.
constexpr double BURST_SECONDS = 0.005;

// Waiting for the C compiler does not use up a budget of seconds.
static double own_seconds(void) {
    return clock_seconds() - program_compile_seconds();
}

// Under a projection, only the part of the gradient that could be followed counts.
double loop_gradient_norm(Loop *loop) {
    Run *run = &loop->run;
    int64_t size = loop->whole->size;
    if (!loop->projection) {
        return vector_norm(size, run->gradient);
    }
    for (int64_t i = 0; i < size; i++) {
        loop->aim[i] = run->x[i] - run->gradient[i];
    }
    evaluator_run(loop->projection, loop->aim, &loop->before);
    return vector_distance(size, run->x, loop->before);
}

bool loop_evaluate(Loop *loop) {
    Run *run = &loop->run;
    Objective *objective = run_objective(run);
    run->value = objective_gradient(objective, run->x, run->gradient);
    run->gradient_norm = loop_gradient_norm(loop);
    return objective_check(run->diag, objective);
}

bool loop_evaluate_whole(Loop *loop) {
    Run *run = &loop->run;
    run->problem = loop->whole;
    if (!loop_is_noisy(loop)) {
        return loop_evaluate(loop);
    }
    bool ok = loop_measure(loop, &run->value, run->gradient);
    run->gradient_norm = ok ? loop_gradient_norm(loop) : NAN;
    return ok;
}

// Each size of batch has its own copy of a method without `look`, so what it has learnt is handed over.
static bool hand_over(Loop *loop, const Stage *from) {
    const Method *method = loop->method;
    Run *run = &loop->run;
    g_auto(Value) state = NO_VALUE;
    if ((method->save && !method->save(from->self, run, &state)) || !method->begin(loop->stage->self, run)) {
        return false;
    }
    if (method->resume) {
        method->resume(loop->stage->self, run, state);
    }
    return true;
}

static void load_batch(Loop *loop) {
    Stage *stage = loop->stage = &loop->stages[feed_form(&loop->feed)];
    const double **columns = stage->numbers + loop->whole->inputs.count + 1;
    feed_load(&loop->feed, loop->method->look ? columns : nullptr);
    loop->step_number = (double)(loop->run.steps + 1);
    loop->run.epoch = loop->feed.epoch;
    loop->run.problem = stage->problem;
}

// Makes the value and the gradient's norm those of the point and the batch at hand.
static bool look(Loop *loop) {
    Run *run = &loop->run;
    const Stage *before = loop->stage;
    if (loop_is_noisy(loop)) {
        load_batch(loop);
        run->disturbed = true;
    } else {
        run->epoch = run->steps + 1;
    }
    if (loop->method->look) {
        return loop->method->look(loop_self(loop), run);
    }
    bool is_wanted = run->options->until.gradient > 0 || run->steps >= report_next_step(loop);
    if (run->disturbed || (loop->method->ignores_gradient && is_wanted)) {
        return loop_evaluate(loop) && (loop->stage == before || hand_over(loop, before));
    }
    if (isnan(run->gradient_norm)) {
        run->gradient_norm = loop_gradient_norm(loop);
    }
    return true;
}

static StepResult step_and_land(Loop *loop) {
    Run *run = &loop->run;
    int64_t size = loop->whole->size;
    double norm = run->gradient_norm;
    memcpy(loop->before, run->x, size * sizeof(double));
    run->gradient_norm = NAN;
    StepResult result = loop->method->step(loop_self(loop), run);
    run->disturbed = false;
    if (loop_is_noisy(loop) && (result == STEP_STUCK || result == STEP_FINISHED) && !interrupt_pending()) {
        // Nothing is left to gain on this batch, but another one follows.
        result = STEP_MOVED;
        run->status = STATUS_RUNNING;
        run->outcome->message[0] = '\0';
    }
    if (result > STEP_CLOSE) {
        run->gradient_norm = isnan(run->gradient_norm) ? norm : run->gradient_norm;
        return result;
    }
    if (loop->stage->landing) {
        memcpy(loop->aim, run->x, size * sizeof(double));
        evaluator_run(loop->stage->landing, loop->before, &run->x);
        run->disturbed = memcmp(loop->aim, run->x, size * sizeof(double)) != 0;
    }
    run->move = vector_distance(size, run->x, loop->before);
    return result;
}

// With a budget alone, nothing needs to see the steps between two rows of the history. The lengths of bursts
// follow the clock, on which the processes of a job would differ.
static void burst(Loop *loop) {
    Run *run = &loop->run;
    Course *course = &loop->course;
    if (!loop->method->burst || run->options->budget.unit == BUDGET_NONE || run->options->until.given ||
        loop_is_noisy(loop) || loop->validation || cluster_size() > 1) {
        return;
    }
    int64_t count = MIN(MIN(report_next_step(loop), course->last_step) - run->steps, course->burst);
    if (count > 0) {
        double began = clock_seconds();
        run->steps += loop->method->burst(loop_self(loop), run, count);
        if (count == course->burst && clock_seconds() - began < BURST_SECONDS) {
            course->burst *= 2;
        }
    }
}

static bool step(Loop *loop, Status *status) {
    Run *run = &loop->run;
    Course *course = &loop->course;
    StepResult result = loop->method->look ? loop->method->step(loop_self(loop), run) : step_and_land(loop);
    course->is_close = result == STEP_CLOSE;
    course->is_stuck = result == STEP_STUCK;
    if (result == STEP_FINISHED) {
        *status = run->status;
    } else if (result <= STEP_CLOSE) {
        run->steps++;
        course->still_steps = run->move == 0 ? course->still_steps + 1 : 0;
        if (loop_is_noisy(loop)) {
            feed_advance(&loop->feed);
        }
        burst(loop);
    }
    return result != STEP_FAILED;
}

static bool mind_the_clock(Loop *loop) {
    Course *course = &loop->course;
    const RunOptions *options = loop->run.options;
    bool shows = options->output && options->output->progress;
    bool saves = loop->watch && loop->watch->checkpoint;
    if (saves || options->budget.unit == BUDGET_SECONDS) {
        course->seconds = cluster_first(own_seconds() - course->began);
    } else if (shows) {
        course->seconds = own_seconds() - course->began;
    }
    if (shows) {
        report_progress(loop);
    }
    if (saves && course->seconds - course->saved_at >= loop->watch->checkpoint_seconds) {
        course->saved_at = course->seconds;
        return ending_checkpoint(loop);
    }
    return true;
}

static void reset(Loop *loop, const double *start, Outcome *outcome) {
    Run *run = &loop->run;
    const RunOptions *options = run->options;
    const Optimizer *optimizer = &options->optimizer;
    int64_t size = loop->whole->size;
    run->x = loop->point;
    if (loop->projection) {
        evaluator_run(loop->projection, start, &run->x);
    } else {
        memcpy(run->x, start, size * sizeof *start);
    }
    memcpy(loop->start, run->x, size * sizeof *start);
    run->steps = state_count(options->resume, "steps", 0);
    run->epoch = run->steps + 1;
    run->most_steps = steps_allowed(loop->whole, options);
    run->evaluations = 0;
    run->move = NAN;
    run->disturbed = false;
    run->status = STATUS_RUNNING;
    run->outcome = outcome;
    run->problem = loop->whole;
    loop->stage = loop->stages;
    loop->best.score = loop->validated.score = INFINITY;
    loop->course = (Course){
        .first_step = run->steps,
        .last_step = run->steps + run->most_steps,
        .counted_before = loop_evaluations(loop),
        .checked_at = -1,
        .next_row = run->steps,
        .burst = 1,
        .began = own_seconds(),
        .validation = NAN,
    };
    outcome->history = (History){
        .tracked = loop->tracked ? loop->watch->tracked_count : 0,
        .unknowns = size <= HISTORY_MOST_UNKNOWNS ? (int)size : 0,
        .has_validation = loop->validation,
    };
    const char *name = optimizer->name ? optimizer->name : loop->method->name;
    g_strlcpy(outcome->optimizer, optimizer->label ? optimizer->label : name, sizeof outcome->optimizer);
    if (loop_is_noisy(loop)) {
        feed_begin(&loop->feed, options->seed, options->resume);
        load_batch(loop);
    }
}

static bool check_start(Loop *loop) {
    const Run *run = &loop->run;
    bool is_finite = isfinite(run->value) && (isfinite(run->gradient_norm) || loop->method->ignores_gradient);
    return is_finite || interrupt_pending() || loop->method->takes_constraints || ending_refuse_start(loop);
}

static bool begin(Loop *loop) {
    Run *run = &loop->run;
    const Method *method = loop->method;
    if (!method->look) {
        if (!loop_evaluate(loop) || !check_start(loop)) {
            return false;
        }
        run->gradient_norm = NAN;
    }
    if (!method->begin(loop_self(loop), run)) {
        return false;
    }
    Value state = run->options->resume;
    if (method->resume && state.kind == VALUE_RECORD && record_get(state.record, "method").kind == VALUE_RECORD) {
        method->resume(loop_self(loop), run, record_get(state.record, "method"));
    }
    if (!look(loop) || !check_start(loop)) {
        return false;
    }
    loop->course.first_value = loop->course.highest = run->value;
    loop->course.last_value = NAN;
    return referee_begin(loop->referee, run);
}

static bool iterate(Loop *loop, Status *status) {
    while (mind_the_clock(loop) && review_point(loop, status)) {
        if (*status != STATUS_RUNNING) {
            return true;
        }
        report_step(loop, false);
        if (!step(loop, status)) {
            return false;
        }
        if (*status != STATUS_RUNNING) {
            return true;
        }
        if (!look(loop)) {
            return false;
        }
    }
    return false;
}

// Ctrl-C cuts large products and inner commands short, so the last point is looked at again without it.
static bool end(Loop *loop, Status status) {
    if (!atomic_exchange(&interrupt_raised, false)) {
        return ending_make(loop, status);
    }
    loop->run.disturbed = !loop->method->takes_constraints;
    bool ok = look(loop) && ending_make(loop, STATUS_INTERRUPTED);
    atomic_store(&interrupt_raised, true);
    return ok;
}

bool run_solve(Run *run, const double *start, Outcome *outcome) {
    Loop *loop = (Loop *)run;
    // The start and the state to resume may be the old outcome's.
    Outcome fresh = {};
    reset(loop, start, &fresh);
    Status status = STATUS_RUNNING;
    bool ok = begin(loop) && iterate(loop, &status) && end(loop, status);
    report_end(loop);
    run->outcome = nullptr;
    outcome_clear(ok ? outcome : &fresh);
    if (ok) {
        *outcome = fresh;
    }
    return ok;
}
