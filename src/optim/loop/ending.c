// From the end of a run to its outcome.
#include "optim/loop/loop.h"

#include "graph/walk.h"
#include "optim/vector.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static bool blame_point(Loop *loop, Diag *blame) {
    const Run *run = &loop->run;
    const Problem *problem = run->problem;
    NodeId node = isfinite(run->value) ? problem_gradient(problem, problem->objective) : problem->objective;
    return problem_blame(blame, problem, node, run->x);
}

static bool data_holds_nan(const Problem *problem) {
    g_auto(Walk) walk = graph_walk(problem->graph, 1, &problem->objective);
    bool holds = false;
    for (int i = 0; i < walk.count && !holds; i++) {
        const Node *node = graph_node(problem->graph, walk.id[i]);
        holds = node->op == OP_DATA && isnan(vector_norm(node->array->size, node->array->data));
    }
    return holds;
}

bool ending_refuse_start(Loop *loop) {
    Run *run = &loop->run;
    Diag blame = {};
    const char *what = isfinite(run->value) ? "gradient" : "objective";
    if (!blame_point(loop, &blame)) {
        diag_set(run->diag, NO_SPAN, "the %s is too large or not a number at the start", what);
    } else {
        diag_set(run->diag, blame.span, "the %s is not finite at the start: %s", what, blame.cause);
    }
    return data_holds_nan(run->problem)
               ? MEND(run->diag, "the data has missing cells; leave their rows out with `dropna`")
               : MEND(run->diag, "give `from` a point inside the domain");
}

// What went wrong at the last point, where it is more than that the numbers grew. The caller frees it.
static char *describe_failure(Loop *loop) {
    const Run *run = &loop->run;
    int64_t step = run->steps + run->options->steps_before;
    double size = vector_norm(loop->whole->size, run->x);
    if (!isfinite(size)) {
        return g_strdup_printf("step %" PRId64
                               " is not finite: the optimizer's rule divided by zero, overflowed or met a "
                               "singular matrix",
                               step);
    }
    Diag blame = {};
    bool is_finite = isfinite(run->value) && isfinite(run->gradient_norm);
    if (is_finite || size > 1e30 || !blame_point(loop, &blame)) {
        return nullptr;
    }
    const Source *source = blame.span.source;
    g_autofree char *place = source && !source->is_library
                                 ? g_strdup_printf(" (%s, line %d)", source->name, span_place(blame.span).line)
                                 : g_strdup("");
    return g_strdup_printf("after step %" PRId64 ", %s%s%s", step, isfinite(run->value) ? "in the gradient, " : "",
                           blame.cause, place);
}

static bool save_state(Loop *loop, Value *out) {
    Run *run = &loop->run;
    const char *name = run->options->optimizer.name;
    *out = value_record();
    record_set(out->record, "optimizer", value_text(name ? name : loop->method->name));
    record_set(out->record, "steps", value_number((double)run->steps));
    if (loop_is_noisy(loop)) {
        record_set(out->record, "seed", value_number((double)run->options->seed));
        feed_save(&loop->feed, out->record);
    }
    Value own = NO_VALUE;
    if (loop->method->save && !loop->method->save(loop_self(loop), run, &own)) {
        return false;
    }
    if (own.kind != VALUE_NONE) {
        record_set(out->record, "method", own);
    }
    return true;
}

static bool fill_outcome(Loop *loop, Status status, Outcome *outcome) {
    const Run *run = &loop->run;
    outcome->status = status;
    outcome->value = run->value;
    outcome->gradient = run->gradient_norm;
    if (loop->validation) {
        evaluator_run(loop->validation, run->x, (double *[]){&outcome->validation});
    }
    outcome->steps = run->steps;
    outcome->evaluations = run->evaluations + loop_evaluations(loop) - loop->course.counted_before;
    outcome->x = doubles_new(run->diag, loop->whole->size);
    if (outcome->x) {
        memcpy(outcome->x, run->x, loop->whole->size * sizeof(double));
    }
    return outcome->x;
}

bool ending_checkpoint(Loop *loop) {
    Run *run = &loop->run;
    g_auto(Outcome) outcome = {.message = "saved while it was running"};
    g_strlcpy(outcome.optimizer, run->outcome->optimizer, sizeof outcome.optimizer);
    if (!fill_outcome(loop, STATUS_INTERRUPTED, &outcome) || !save_state(loop, &outcome.state)) {
        return false;
    }
    if (loop_is_noisy(loop)) {
        if (!loop_measure(loop, &outcome.value, loop->aim)) {
            return false;
        }
        outcome.gradient = vector_norm(loop->whole->size, loop->aim);
    }
    history_append(&outcome.history, &run->outcome->history, 0);
    return loop->watch->checkpoint(loop->watch->context, &outcome);
}

// The earlier point that the run returns in place of its last, or null.
static const Kept *point_to_return(const Loop *loop, Status status) {
    bool has_best = isfinite(loop->best.score);
    if (status == STATUS_EARLY_STOP) {
        return loop->validation && loop->watch->patience > 0 ? &loop->validated : &loop->best;
    }
    if (status == STATUS_INTERRUPTED && loop_is_noisy(loop)) {
        return nullptr; // so that it can be resumed
    }
    if (loop_is_noisy(loop) && isfinite(loop->validated.score) && !status_is_success(status)) {
        return &loop->validated;
    }
    bool wants_best = status == STATUS_DIVERGED || status >= STATUS_STALLED;
    bool is_worse = loop_is_noisy(loop) || !(loop->run.value <= loop->best.value) || status == STATUS_DIVERGED;
    return wants_best && has_best && is_worse ? &loop->best : nullptr;
}

static bool return_to_point(Loop *loop, Status status) {
    Run *run = &loop->run;
    const Kept *kept = point_to_return(loop, status);
    size_t bytes = loop->whole->size * sizeof(double);
    if (kept) {
        memcpy(run->x, kept->x, bytes);
        run->value = kept->value;
        run->gradient_norm = kept->gradient_norm;
    } else if (status == STATUS_DIVERGED && loop_is_noisy(loop)) {
        memcpy(run->x, run->start, bytes);
    }
    bool is_stale = loop_is_noisy(loop) || loop->method->ignores_gradient || (kept && !loop->method->look);
    return !is_stale || loop_evaluate_whole(loop);
}

// Gives words to a run that blew up or used up its steps.
static bool explain(Loop *loop, Status *status, const char *failure) {
    Run *run = &loop->run;
    Status before = *status;
    bool has_own_judge = run->options->judge.call || loop->method->judge || loop->whole->constraint_count > 0;
    if (run->options->until.given && before == STATUS_LIMIT) {
        run_say(run, "`until` was not met; allow more steps with `for`, or loosen the test");
    } else if (!has_own_judge && !loop_is_noisy(loop)) {
        if (!verdict_explain(loop->referee, run, status)) {
            return false;
        }
    } else if (before == STATUS_DIVERGED) {
        run_say(run, "the steps blew up; try a smaller rate, or `using clip = 1`");
    } else {
        if (!loop_is_noisy(loop) && !review_verdict(loop, false, status)) {
            return false;
        }
        if (*status == STATUS_RUNNING || loop_is_noisy(loop)) {
            *status = STATUS_LIMIT;
            run_say(run, "it had not settled; go on with `from` this result, or allow more steps with `for`");
        }
    }
    if (failure && *status == STATUS_DIVERGED) {
        run_say(run, "%s; %s", failure, run->outcome->message);
    }
    return true;
}

bool ending_make(Loop *loop, Status status) {
    Run *run = &loop->run;
    g_autofree char *failure = status == STATUS_DIVERGED ? describe_failure(loop) : nullptr;
    bool keeps_last = status != STATUS_DIVERGED && !point_to_return(loop, status);
    if (!keeps_last) {
        report_step(loop, true);
    }
    // A method's state may belong to its last point, or to its last batch.
    if ((status != STATUS_DIVERGED && !save_state(loop, &run->outcome->state)) || !return_to_point(loop, status)) {
        return false;
    }
    if (keeps_last) {
        report_step(loop, true);
    }
    bool needs_words = (status == STATUS_DIVERGED || status == STATUS_LIMIT) && run->status == STATUS_RUNNING;
    if (needs_words && !explain(loop, &status, failure)) {
        return false;
    }
    if (status == STATUS_INTERRUPTED) {
        run_say(run, "go on with `from` this result");
    }
    return (!loop->method->finish || loop->method->finish(loop_self(loop), run)) &&
           fill_outcome(loop, status, run->outcome);
}
