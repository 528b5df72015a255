// Runs a traced command with each of its optimizers.
#include "interp/job/parts.h"

#include "base/interrupt.h"
#include "exec/program.h"
#include "interp/data_builtins.h"
#include "optim/methods/methods.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// With no budget, `auto` follows its mini-batches with exact steps on all the data, up to this many unknowns.
constexpr int64_t MOST_POLISHED_UNKNOWNS = 200;

static void task_clear(Task *task) {
    value_clear(&task->job.data);
    trace_clear(&task->job.trace);
    g_free(task->clauses.checkpoint);
    point_clear(&task->point);
    value_clear(&task->open_point);
    value_clear(&task->validation);
    value_clear(&task->earlier);
    free(task->start);
    arena_clear(&task->arena);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Task, task_clear)

static bool describe_leaf(void *context, Value leaf, const char *path, Value *) {
    Shape shape = value_is_numbers(leaf) ? value_shape(leaf) : VECTOR(-1);
    g_string_append_printf(context, "%s:%s;", path, shape_extents(&shape).text);
    return true;
}

static bool have_same_form(Value a, Value b) {
    g_autoptr(GString) first = g_string_new(nullptr);
    g_autoptr(GString) second = g_string_new(nullptr);
    return value_map_leaves(a, "", describe_leaf, first, nullptr) &&
           value_map_leaves(b, "", describe_leaf, second, nullptr) && g_string_equal(first, second);
}

// Whether the result after `from` is of the same optimizer on the same unknowns.
static bool resumes(const Task *task, const Entrant *entrant) {
    Value name = field_of(field_of(task->earlier, "state"), "optimizer");
    return name.kind == VALUE_TEXT && strcmp(name.text->chars, entrant->name) == 0 &&
           task->clauses.options.restarts == 0 && have_same_form(field_of(task->earlier, "at"), task->job.trace.start);
}

// Puts the earlier result's history before this one, whose steps are numbered `shift` too low.
static void add_earlier_history(const Task *task, Outcome *outcome, int64_t shift) {
    History history = result_read_history(task, task->earlier, &outcome->history);
    history_append(&history, &outcome->history, shift);
    history_clear(&outcome->history);
    outcome->history = history;
    outcome->steps += shift;
}

typedef struct {
    Task *task;
    bool is_resumed;
} Checkpointing;

static bool save_checkpoint(void *context, Outcome *outcome) {
    const Checkpointing *checkpointing = context;
    const Task *task = checkpointing->task;
    if (checkpointing->is_resumed) {
        add_earlier_history(task, outcome, 0);
    }
    g_auto(Value) result = NO_VALUE;
    return result_make(task, outcome, &result) && save_value(task->in, task->clauses.checkpoint, result);
}

static bool solve_problem(const Task *task, const Problem *problem, const RunOptions *options, Outcome *outcome) {
    const Goal *goal = task->goal;
    return goal->solve && !problem->batches
               ? goal->solve(task->in, goal->context, &task->job, problem, options, outcome)
               : optimize(task->in->diag, problem, options, outcome);
}

static bool polish(Task *task, const RunOptions *noisy, Outcome *outcome) {
    Problem problem = task->job.problem;
    problem.batches = nullptr;
    problem.start = outcome->x;
    RunOptions options = *noisy;
    options.optimizer = (Optimizer){.method = &auto_method};
    options.resume = NO_VALUE;
    options.steps_before = outcome->steps;
    g_auto(Outcome) exact = {};
    if (!solve_problem(task, &problem, &options, &exact)) {
        return false;
    }
    g_strlcpy(exact.optimizer, "auto (prodigy, then all rows at once)", sizeof exact.optimizer);
    value_clear(&exact.state);
    outcome_continue(outcome, &exact);
    return true;
}

static bool solve(Task *task, Entrant *entrant, Outcome *outcome) {
    const Problem *problem = &task->job.problem;
    RunOptions options = task->clauses.options;
    Value state = resumes(task, entrant) ? field_of(task->earlier, "state") : NO_VALUE;
    int64_t steps_before = state_count(state, "steps", 0);
    bool picks_for_noise =
        problem->batches && entrant->name == NAME("auto") && !callable_of(entrant->function)->definition;
    if (picks_for_noise) {
        bool is_counted = options.budget.unit == BUDGET_STEPS || options.budget.unit == BUDGET_EPOCHS;
        entrant_for_noise(entrant, is_counted ? steps_before + steps_allowed(problem, &options) : 0);
    }
    if (!entrant_fit(entrant, problem, &options)) {
        return false;
    }
    options.optimizer = entrant->optimizer;
    // A method that runs others keeps no state of its own, and only the count goes on.
    bool has_stages = options.optimizer.method->solve;
    options.resume = has_stages ? NO_VALUE : state;
    options.steps_before = has_stages ? steps_before : 0;
    Checkpointing checkpointing = {task, options.resume.kind != VALUE_NONE};
    Watch watch = task->watch;
    watch.checkpoint = task->clauses.checkpoint ? save_checkpoint : nullptr;
    watch.checkpoint_seconds = task->clauses.checkpoint_seconds;
    watch.context = &checkpointing;
    options.watch = watch.validation || watch.tracked_count > 0 || watch.checkpoint ? &watch : nullptr;
    if (!solve_problem(task, problem, &options, outcome)) {
        return false;
    }
    bool can_polish = picks_for_noise && options.budget.unit == BUDGET_NONE && !task->batches.is_random &&
                      watch.patience == 0 && problem->size <= MOST_POLISHED_UNKNOWNS;
    if (can_polish && outcome->status != STATUS_CONVERGED && outcome->status != STATUS_INTERRUPTED &&
        !polish(task, &options, outcome)) {
        return false;
    }
    if (state.kind != VALUE_NONE) {
        add_earlier_history(task, outcome, has_stages ? steps_before : 0);
    }
    if (has_stages) {
        value_clear(&outcome->state);
        outcome->state = value_record();
        record_set(outcome->state.record, "optimizer", value_text(entrant->name));
        record_set(outcome->state.record, "steps", value_number((double)outcome->steps));
    }
    return true;
}

static void warn_of_ending(const Task *task, const Entrant *entrant, const Outcome *outcome, const Record *result) {
    Interp *in = task->in;
    if (status_is_success(outcome->status) || outcome->status == task->clauses.expected) {
        return;
    }
    g_autoptr(GString) ending = g_string_new(nullptr);
    result_describe_status(ending, result);
    Diag warning = {};
    // A terminal is about to show the message in the result, unless that is a row of a race.
    const Clause *with = clause_of(task->job.ast, CLAUSE_WITH);
    bool is_shown = in->statement == task->job.ast && in->output->style.width > 0 && !in->output->json &&
                    !(with && with->count > 1);
    const char *message = is_shown ? "" : outcome->message;
    diag_set(&warning, entrant->span, "%s%s%s", ending->str, *message ? ": " : "", message);
    in->output->warn(in->output, &warning);
    in->had_failure = true;
}

static bool finish(Task *task, const Outcome *outcome, Value *out) {
    Interp *in = task->in;
    const Goal *goal = task->goal;
    return result_make(task, outcome, out) &&
           (!goal->finish || goal->finish(in, goal->context, &task->job, outcome, out->record)) &&
           (!task->clauses.likelihood || likelihood_finish(in, &task->job, outcome, out->record)) &&
           (!task->clauses.checkpoint || save_value(in, task->clauses.checkpoint, *out));
}

static bool run_entrant(Task *task, Entrant *entrant, Value *out) {
    g_auto(Outcome) outcome = {};
    g_auto(Value) result = NO_VALUE;
    if (!solve(task, entrant, &outcome)) {
        return false;
    }
    // What Ctrl-C has cut short is still made into a result.
    bool was_interrupted = atomic_exchange(&interrupt_raised, false);
    bool ok = finish(task, &outcome, &result);
    if (was_interrupted) {
        atomic_store(&interrupt_raised, true);
    }
    if (ok) {
        warn_of_ending(task, entrant, &outcome, result.record);
        *out = value_take(&result);
    }
    return ok;
}

static bool run_race(Task *task, GArray *entrants, Value *out) {
    Output *output = task->in->output;
    g_auto(Value) runs = value_list();
    double setting_up = clock_seconds() - task->began;
    for (guint k = 0; k < entrants->len && (k == 0 || !interrupt_pending()); k++) {
        Entrant *entrant = &g_array_index(entrants, Entrant, k);
        if (task->clauses.options.trace_every > 0) {
            output->note(output, entrant->label);
        }
        task->began = clock_seconds() - setting_up;
        task->compile_seconds_before = program_compile_seconds();
        Value result = NO_VALUE;
        if (!run_entrant(task, entrant, &result)) {
            return false;
        }
        list_add(runs.list, result);
    }
    *out = value_record();
    out->record->kind = &race_kind;
    record_set(out->record, "runs", value_take(&runs));
    return true;
}

// Finds out before a long run, not after it, that the checkpoint cannot be written.
static bool check_checkpoint(const Task *task, const GArray *entrants) {
    const Ast *option = job_option(task->job.ast, "checkpoint");
    if (!option) {
        return true;
    }
    if (entrants->len > 1) {
        return FAIL(task->in->diag, option->span, "the runs of a race cannot share one checkpoint") ||
               MEND(task->in->diag, "run each optimizer by itself");
    }
    g_autofree char *folder = g_path_get_dirname(task->clauses.checkpoint);
    return access(folder, W_OK | X_OK) == 0 ||
           FAIL(task->in->diag, option->span, "cannot write into `%s`: %s", folder, g_strerror(errno));
}

static bool read_task(Task *task) {
    Interp *in = task->in;
    const Ast *ast = task->job.ast;
    const Clause *over = clause_of(ast, CLAUSE_OVER);
    if (!clauses_read(in, ast, task->goal, &task->clauses) ||
        (over && !shared_load(task, over) && !over_eval(in, over, &task->job.data)) ||
        !point_eval(in, clause_of(ast, CLAUSE_FROM), &task->point, &task->earlier) || !nested_take_point(task)) {
        return false;
    }
    if (!task->clauses.has_seed) {
        uint64_t *seed = &task->clauses.options.seed;
        *seed = state_count(field_of(task->earlier, "state"), "seed", (int64_t)*seed);
    }
    return true;
}

bool job_run(Interp *in, const Ast *ast, const Goal *goal, Value *out) {
    g_auto(Task) task = {.job = {.ast = ast},
                         .in = in,
                         .goal = goal,
                         .began = clock_seconds(),
                         .compile_seconds_before = program_compile_seconds()};
    g_autoptr(GArray) entrants = read_task(&task) ? entrants_read(in, ast) : nullptr;
    if (!entrants || !check_checkpoint(&task, entrants) || !task_build(&task)) {
        return false;
    }
    in->span = ast->span;
    g_autoptr(GArray) operands = nested_operands(&task);
    if (!operands || operands->len > 0) {
        return operands && nested_result(&task, operands, entrants, out);
    }
    return entrants->len > 1 ? run_race(&task, entrants, out) : run_entrant(&task, (Entrant *)entrants->data, out);
}
