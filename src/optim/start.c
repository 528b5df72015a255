// Starts that nabla picks: one inside the domain where the user gives none, and more for `restarts`.
#include "base/interrupt.h"
#include "optim/descent/point.h"
#include "optim/method.h"

#include <inttypes.h>

constexpr int RANDOM_STARTS = 2000;
// How much arithmetic the search for a start may take.
constexpr double SEARCH_WORK = 2e9;

// The k-th point to try: plain numbers first, then random ones of ever more varied sizes and signs.
static void candidate(int64_t n, uint64_t seed, int k, double *x) {
    static const double plain[] = {1, 0, 0.5, 2, 0.1, -1, 10, -0.5, 0.01, -10, 100, 1000};
    int count = G_N_ELEMENTS(plain);
    double size = 0;
    vector_random(n, seed * RANDOM_STARTS + k, x);
    vector_random(1, ~(seed * RANDOM_STARTS + k), &size);
    double decades = fmin((double)(k - count) / 20, 12);
    for (int64_t i = 0; i < n; i++) {
        if (k < count) {
            x[i] = plain[k];
        } else {
            x[i] = pow(10, decades * size) * (k % 2 == 0 ? fabs(x[i]) : x[i]);
        }
    }
}

bool start_pick(Diag *diag, const Problem *problem, uint64_t seed, double *x) {
    g_autoptr(Objective) objective = objective_new(problem);
    g_auto(Pool) pool = {};
    Point point = {x, pool_take(diag, &pool, problem->size), NAN};
    double most = fmin(RANDOM_STARTS, 30 + SEARCH_WORK / objective_traits(objective)->work);
    int flat = -1; // the first that was inside the domain, but stationary: no use to a method that follows the slope
    for (int k = 0; k < (flat < 0 ? most : flat + 4); k++) {
        if (pool.failed || !objective_check(diag, objective) || !interrupt_check(diag)) {
            return false;
        }
        candidate(problem->size, seed, k, x);
        if (point_evaluate(objective, &point)) {
            if (vector_largest(problem->size, point.gradient, nullptr) > 0) {
                return true;
            }
            flat = flat < 0 ? k : flat;
        }
    }
    candidate(problem->size, seed, MAX(flat, 0), x);
    // Constraints may lead into a domain that no guess has hit.
    if (flat >= 0 || problem->constraint_count > 0) {
        return true;
    }
    Diag blame = {};
    bool knows = problem_blame(&blame, problem, problem->objective, x);
    return FAIL(diag, blame.span, "the objective is not finite at any start that was tried%s%s", knows ? ": " : "",
                blame.cause) ||
           MEND(diag, "give `from` a point inside the domain");
}

// In boxes around the start, up to ten times its size; and every third time in a small one around the best point so
// far, as low minima tend to lie together.
static void scatter(const Problem *problem, const double *best, uint64_t seed, int64_t k, double *x) {
    static const double widths[] = {2, 5, 0.5, 1.5, 10, 0.25, 3, 2, 1};
    vector_random(problem->size, (seed << 32) + k, x);
    for (int64_t i = 0; i < problem->size; i++) {
        double start = problem->start[i];
        x[i] =
            (k % 3 == 2 ? best[i] : start) + x[i] * widths[k % G_N_ELEMENTS(widths)] * (start != 0 ? fabs(start) : 1);
    }
}

// Brings a point into the domain by halving its way from the start.
static void pull_inside(Objective *objective, double *x) {
    const Problem *problem = objective_problem(objective);
    for (int k = 0; k < 30 && !isfinite(objective_value(objective, x)); k++) {
        vector_along(problem->size, x, 1, problem->start, x);
        vector_scale(problem->size, 0.5, x, x);
    }
}

// Whether its value stands for the problem's: it ended well, or else at a point that meets the constraints.
static bool is_usable(const Outcome *outcome) {
    return status_is_success(outcome->status) || (outcome->status != STATUS_INFEASIBLE && !(outcome->violation > 1e-6));
}

static bool is_as_good(const Outcome *outcome, const Outcome *best, double spread) {
    return fabs(outcome->value - best->value) <= 1e-9 * fmax(fabs(best->value), 1e-6 * spread);
}

static bool is_better(const Outcome *outcome, const Outcome *best, double spread) {
    bool succeeded = status_is_success(outcome->status), had_success = status_is_success(best->status);
    if (succeeded != had_success) {
        return succeeded;
    }
    return is_usable(outcome) &&
           (!is_usable(best) || (outcome->value < best->value && !is_as_good(outcome, best, spread)));
}

bool restarts_solve(Diag *diag, const Problem *problem, const RunOptions *options, Outcome *outcome) {
    RunOptions once = *options;
    once.restarts = 0;
    if (!optimize(diag, problem, &once, outcome)) {
        return false;
    }
    once.resume = NO_VALUE;
    once.trace_every = 0;
    g_autoptr(Objective) objective = objective_new(problem);
    g_auto(Pool) pool = {};
    double *start = pool_take(diag, &pool, problem->size);
    Problem moved = *problem;
    moved.start = start;
    double spread = fabs(objective_value(objective, problem->start) - outcome->value);
    double lowest_endless = INFINITY;
    int64_t starts = 1, hits = 1, evaluations = outcome->evaluations;
    for (; start && starts <= options->restarts && !interrupt_pending(); starts++) {
        scatter(problem, status_is_success(outcome->status) ? outcome->x : problem->start, options->seed, starts - 1,
                start);
        pull_inside(objective, start);
        g_auto(Outcome) other = {};
        // The first run has shown that the problem is sound, so a failure here is a start outside the domain.
        if (!optimize(&(Diag){}, &moved, &once, &other)) {
            continue;
        }
        evaluations += other.evaluations;
        bool is_best = is_better(&other, outcome, spread);
        hits = is_best ? 1 : hits + (is_usable(&other) && is_as_good(&other, outcome, spread));
        if (is_best) {
            Outcome worse = *outcome;
            *outcome = other;
            other = worse;
        }
        lowest_endless = other.status == STATUS_UNBOUNDED ? fmin(lowest_endless, other.value) : lowest_endless;
    }
    outcome->evaluations = evaluations;
    outcome->status = interrupt_pending() ? STATUS_INTERRUPTED : outcome->status;
    bool is_beaten = status_is_success(outcome->status) && lowest_endless < outcome->value;
    g_autofree char *message = g_strdup_printf("%s%sthe best of %" PRId64 " starts, of which %" PRId64 " got there%s",
                                               outcome->message, outcome->message[0] ? "; " : "", starts, hits,
                                               is_beaten ? ", though another improved without end" : "");
    g_strlcpy(outcome->message, message, sizeof outcome->message);
    return start != nullptr;
}
