#include "optim/fit/solve.h"

#include "base/interrupt.h"
#include "diff/lower.h"
#include "optim/fit/search.h"
#include "optim/methods/methods.h"
#include "optim/squares/rows.h"

#include <math.h>

// A search among more parameters than this finds nothing in reasonable time.
constexpr int64_t MOST_SEARCHED = 100;

void fit_clear(Fit *fit) {
    g_clear_pointer(&fit->measured_at, g_free);
    covariance_clear(&fit->covariance);
}

bool fit_measure(Diag *diag, Fit *fit, const double *x) {
    const Problem *problem = fit->model.problem;
    if (fit->measured_at && memcmp(fit->measured_at, x, problem->size * sizeof *x) == 0) {
        return true;
    }
    fit_clear(fit);
    if (!covariance_of_squares(diag, problem, fit->residuals, x, &fit->covariance, &fit->sum)) {
        return false;
    }
    fit->measured_at = g_memdup2(x, problem->size * sizeof *x);
    return true;
}

static bool is_left_to_auto(const RunOptions *options) {
    return options->optimizer.method == &auto_method && !options->budget.unit && !options->until.given;
}

// With many rows, `auto` walks most of the way on a sample of them, and only its last steps and its verdict see all.
static bool optimize_by_stages(Diag *diag, const Problem *problem, const RunOptions *options, Outcome *outcome) {
    constexpr int64_t MANY_ROWS = 100'000;
    constexpr int64_t THINNING = 40;
    Graph *graph = problem->graph;
    int64_t rows = problem->residuals ? graph_size(graph, problem->residuals) : 0, count = rows / THINNING;
    bool is_plain = is_left_to_auto(options) && !options->trace_every && !options->watch && !options->restarts &&
                    problem->start && problem->constraint_count == 0;
    NodeId indices = is_plain && rows >= MANY_ROWS ? graph_some_rows(diag, graph, count, rows) : NO_NODE;
    NodeId picked = indices ? rows_pick(problem, problem->residuals, indices) : NO_NODE;
    if (!picked) {
        return optimize(diag, problem, options, outcome);
    }
    // Scaled, so that the history's values estimate the whole sum.
    Problem sample = *problem, whole = *problem;
    sample.residuals = graph_binary(graph, OP_MUL, graph_number(graph, sqrt((double)rows / (double)count)), picked);
    sample.objective = graph_sum_of_squares(graph, sample.residuals);
    RunOptions first = *options, last = *options;
    first.step_limit = 100;
    Diag unused;
    if (!optimize(&unused, &sample, &first, outcome) || outcome->status != STATUS_CONVERGED) {
        outcome_clear(outcome);
        return optimize(diag, problem, options, outcome);
    }
    whole.start = outcome->x;
    last.steps_before += outcome->steps;
    g_auto(Outcome) exact = {};
    // The sample's optimum may lie outside the domain of another row.
    if (!optimize(&unused, &whole, &last, &exact)) {
        outcome_clear(outcome);
        return optimize(diag, problem, options, outcome);
    }
    outcome_continue(outcome, &exact);
    return true;
}

// Judges the search's finds by the real problem: on all the rows, under its own loss and its constraints.
typedef struct {
    Model model; // lowered
    const RunOptions *options;
    Evaluator *objective, *violation;
    int64_t evaluations;
} Scout;

static void scout_clear(Scout *scout) {
    evaluator_free(scout->objective);
    evaluator_free(scout->violation);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scout, scout_clear)

static bool scout_init(Diag *diag, const Fit *fit, const RunOptions *options, Scout *scout) {
    const Problem *problem = fit->model.problem;
    Graph *graph = problem->graph;
    *scout = (Scout){.model = fit->model, .options = options};
    // No guess meets an equality, so those are left to the optimizer.
    NodeId worst = graph_number(graph, 0);
    for (const Constraint *at = problem->constraints; at < problem->constraints + problem->constraint_count; at++) {
        if (at->relation != OP_EQ) {
            NodeId gap = at->relation == OP_LE ? graph_binary(graph, OP_SUB, at->left, at->right)
                                               : graph_binary(graph, OP_SUB, at->right, at->left);
            worst = graph_binary(graph, OP_MAX, worst, graph_reduce_all(graph, OP_LARGEST, gap));
        }
    }
    scout->objective = evaluator_new(diag, problem, 1, &problem->objective);
    scout->violation = scout->objective ? evaluator_new(diag, problem, 1, &worst) : nullptr;
    return scout->violation && lower_derivatives(diag, graph, 1, &scout->model.residuals);
}

static double evaluate(Evaluator *evaluator, const double *x) {
    double value = NAN;
    evaluator_run(evaluator, x, (double *[]){&value});
    return isnan(value) ? INFINITY : value;
}

static bool is_feasible(void *scout, const double *x) {
    return evaluate(((Scout *)scout)->violation, x) <= 0;
}

typedef struct {
    double *x; // null where none was found
    double value;
} Start;

static void start_clear(Start *start) {
    g_clear_pointer(&start->x, free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Start, start_clear)

// Replaces `best` where the search finds a plainly better start.
static bool scout_search(Diag *diag, Scout *scout, SearchOptions how, Start *best) {
    int64_t size = scout->model.problem->size;
    how.seed = scout->options->seed;
    how.context = scout;
    g_auto(Finds) finds = {};
    if (!search_starts(diag, &scout->model, &how, &finds)) {
        return false;
    }
    scout->evaluations += finds.evaluations;
    for (int k = 0; k < finds.count; k++) {
        double value = evaluate(scout->objective, &finds.x[k * size]);
        if (best->x ? value < best->value - 1e-6 * fabs(best->value) : isfinite(value)) {
            best->x = best->x ? best->x : doubles_new(diag, size);
            if (!best->x) {
                return false;
            }
            memcpy(best->x, &finds.x[k * size], size * sizeof *best->x);
            best->value = value;
        }
    }
    return true;
}

// The outcome takes the start, to say where it began.
static bool solve_from(Diag *diag, const Scout *scout, Start *start, Outcome *outcome) {
    Problem problem = *scout->model.problem;
    problem.start = start->x;
    // Ctrl-C during the search keeps the best point that it had found.
    if (start->x && interrupt_pending()) {
        *outcome = (Outcome){.status = STATUS_INTERRUPTED,
                             .optimizer = "the search for a start",
                             .value = start->value,
                             .gradient = NAN,
                             .violation = NAN,
                             .x = g_steal_pointer(&start->x)};
        return true;
    }
    if (!optimize_by_stages(diag, &problem, scout->options, outcome)) {
        return false;
    }
    if (start->x) {
        free(outcome->start);
        outcome->start = g_steal_pointer(&start->x);
    }
    return true;
}

static bool is_better(const Outcome *a, const Outcome *b) {
    if (a->status == STATUS_INFEASIBLE || b->status == STATUS_INFEASIBLE) {
        return a->status != STATUS_INFEASIBLE;
    }
    double margin = 1e-7 * fabs(b->value);
    return !(a->value >= b->value - margin) ||
           (status_is_success(a->status) && !status_is_success(b->status) && a->value <= b->value + margin);
}

// Solves from the best start. Where that breaks the constraints, the best one that keeps them is tried too.
static bool solve_from_search(Diag *diag, Scout *scout, Start *start, Outcome *outcome) {
    g_auto(Start) inside = {};
    if (!scout_search(diag, scout, (SearchOptions){}, start) ||
        (start->x && !is_feasible(scout, start->x) &&
         !scout_search(diag, scout, (SearchOptions){.allows = is_feasible}, &inside))) {
        return false;
    }
    if (!inside.x) {
        return solve_from(diag, scout, start, outcome);
    }
    if (!solve_from(diag, scout, &inside, outcome)) {
        return false;
    }
    g_auto(Outcome) other = {};
    Diag unused;
    if (scout->options->optimizer.method == &auto_method && !interrupt_pending() &&
        solve_from(&unused, scout, start, &other) && is_better(&other, outcome)) {
        outcome_clear(outcome);
        *outcome = other;
        other = (Outcome){};
    }
    return true;
}

static bool is_linear(Diag *diag, Model model, bool *all) {
    if (!lower_derivatives(diag, model.problem->graph, 1, &model.residuals)) {
        return false;
    }
    g_autofree bool *linear = model_find_linear(&model);
    *all = !memchr(linear, false, model.leaf_count);
    return true;
}

// On a plateau the slopes are as good as 0, which shows as errors that dwarf the parameters.
static bool looks_like_a_plateau(const Fit *fit, const double *x) {
    int64_t size = fit->model.problem->size;
    double variance = fit->sum / (double)graph_size(fit->model.problem->graph, fit->residuals);
    bool flat = false;
    for (int64_t i = 0; i < size; i++) {
        double spread = fit->covariance.matrix->data[i * size + i];
        flat |= !isfinite(spread) || (x[i] != 0 && sqrt(spread * variance) > 1e4 * fabs(x[i]));
    }
    return flat;
}

// The user's start has led nowhere. What lies downhill of it with the linear parameters solved for comes first, because
// it keeps the roles that the user gave to like terms.
static bool rescue(Diag *diag, Fit *fit, const RunOptions *options, Outcome *outcome) {
    RunOptions later = *options;
    later.steps_before += outcome->steps;
    later.resume = NO_VALUE;
    g_auto(Scout) scout = {};
    g_auto(Start) start = {};
    g_auto(Outcome) second = {};
    Diag unused;
    if (!scout_init(diag, fit, &later, &scout) ||
        !scout_search(diag, &scout, (SearchOptions){.only_from = fit->model.problem->start}, &start)) {
        return false;
    }
    // Whatever goes wrong from here, the first outcome stands.
    if (solve_from_search(&unused, &scout, &start, &second) && isfinite(second.value) && is_better(&second, outcome)) {
        g_autofree char *message =
            g_strdup_printf("%s%sthe start that was given led nowhere, so a better one was found", second.message,
                            second.message[0] ? "; " : "");
        double *found = g_steal_pointer(&second.start);
        outcome_continue(outcome, &second);
        g_strlcpy(outcome->message, message, sizeof outcome->message);
        free(outcome->start);
        outcome->start = found;
    }
    outcome->evaluations += scout.evaluations;
    return true;
}

bool fit_solve(Diag *diag, Fit *fit, const RunOptions *options, Outcome *outcome) {
    Problem problem = *fit->model.problem;
    bool linear = false, is_auto = options->optimizer.method == &auto_method;
    if (problem.size > MOST_SEARCHED) {
        return optimize(diag, &problem, options, outcome);
    }
    if (!is_linear(diag, fit->model, &linear)) {
        return false;
    }
    if (!problem.start && linear && problem.residuals) {
        double zeros[MOST_SEARCHED] = {};
        problem.start = is_auto ? zeros : nullptr;
        return optimize(diag, &problem, options, outcome);
    }
    if (!problem.start) {
        g_auto(Scout) scout = {};
        g_auto(Start) start = {};
        if (!scout_init(diag, fit, options, &scout) || !solve_from_search(diag, &scout, &start, outcome)) {
            return false;
        }
        outcome->evaluations += scout.evaluations;
        return true;
    }
    if (!(linear ? optimize : optimize_by_stages)(diag, &problem, options, outcome)) {
        return false;
    }
    if (linear || !is_left_to_auto(options) || interrupt_pending() || outcome->status == STATUS_EARLY_STOP) {
        return true;
    }
    if (outcome->status == STATUS_CONVERGED && !fit_measure(diag, fit, outcome->x)) {
        return false;
    }
    return (outcome->status == STATUS_CONVERGED && !looks_like_a_plateau(fit, outcome->x)) ||
           rescue(diag, fit, options, outcome);
}
