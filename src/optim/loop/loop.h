// The run loop's own state, shared by its files: stages.c sets it up, loop.c steps, review.c decides when to stop,
// ending.c makes the outcome, and report.c keeps the history and tells the user.
#pragma once

#include "optim/loop/feed.h"
#include "optim/objective.h"
#include "optim/verdict.h"

// One problem that steps see: the whole, or a size of batch.
typedef struct {
    const Problem *problem;
    Problem of_batch;
    NodeId *nodes; // the inputs of `of_batch`
    const double **numbers;
    Objective *objective;
    void *self;         // the method's; one with `look` has it in the first stage alone
    Evaluator *landing; // problem_landing, for a method without `look`
} Stage;

// A point that the run may return to.
typedef struct {
    double *x;
    double score, value, gradient_norm;
    int64_t steps;
} Kept;

// What is known of the solve at hand.
typedef struct {
    int64_t first_step, last_step; // of this solve: where it began, and where its budget or limit ends
    int64_t counted_before;        // evaluations of earlier solves
    bool is_close, is_stuck;       // what the method said of its last step
    int64_t still_steps;           // in a row that did not move
    double first_value, last_value, highest;
    int64_t highs; // how often the value has passed all earlier ones
    // A noisy run's values on all the data.
    int64_t checked_at, idle_checks;
    double first_check, last_check;
    double total_since_check; // of the steps' own values
    int64_t averaged;         // how many points the best one is the mean of
    // When things were or are due, in steps and in seconds.
    int64_t next_row, next_trace, traced, burst;
    double began, seconds, shown_at, saved_at;
    bool is_showing, has_heading;
    double validation;
} Course;

typedef struct {
    Run run;
    const Problem *whole;
    const Method *method;
    const Watch *watch;
    Objective *objective; // of the whole
    Referee *referee;
    Stage stages[2], *stage;
    Feed feed;
    double step_number; // the batches' `step`
    double *point, *before, *aim, *start;
    Evaluator *projection, *validation, *tracked;
    Evaluator *whole_value, *whole_gradient; // of a noisy run, made on first use
    double *tracked_values, **tracked_places;
    bool tracks_each_step;
    Kept best, validated;
    Course course;
} Loop;

// Whether steps see something else than the objective that the result is judged by.
static inline bool loop_is_noisy(const Loop *loop) {
    return loop->whole->batches;
}

static inline void *loop_self(const Loop *loop) {
    return loop->method->look ? loop->stages[0].self : loop->stage->self;
}

static inline bool loop_ends_epoch(const Loop *loop) {
    return !loop_is_noisy(loop) || loop->feed.position == 0;
}

// Sets the run's value, gradient and its norm, on run->problem.
[[nodiscard]] bool loop_evaluate(Loop *loop);
// The same on all the data, which run->problem then is.
[[nodiscard]] bool loop_evaluate_whole(Loop *loop);
// A noisy run's value on all the data, and unless `gradient` is null, its gradient.
[[nodiscard]] bool loop_measure(Loop *loop, double *value, double *gradient);
double loop_gradient_norm(Loop *loop);
int64_t loop_evaluations(const Loop *loop);

// Says whether the run ends at the point at hand, whose value is known.
[[nodiscard]] bool review_point(Loop *loop, Status *status);
// Asks the judge that applies.
[[nodiscard]] bool review_verdict(Loop *loop, bool last, Status *status);

// Fills run->outcome, with the point that goes with the status.
[[nodiscard]] bool ending_make(Loop *loop, Status status);
// Hands the outcome so far to the watch.
[[nodiscard]] bool ending_checkpoint(Loop *loop);
// Fails with the reason why the value or the gradient at the start is not finite.
[[nodiscard]] bool ending_refuse_start(Loop *loop);

// Adds the point at hand to the history and the trace where it is due, or with `last` in any case.
void report_step(Loop *loop, bool last);
// The next step that report_step must see.
int64_t report_next_step(const Loop *loop);
void report_progress(Loop *loop);
void report_end(Loop *loop);
