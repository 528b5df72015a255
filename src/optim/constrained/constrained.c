// Chooses how constraints are met: by the interior method, by projection, or by an outer loop.
#include "optim/constrained/constrained.h"

#include "optim/constrained/outer.h"
#include "optim/constrained/projection.h"
#include "optim/methods/methods.h"

// With more unknowns than this, and so much arithmetic for each, a Hessian is likely to be full and dear.
constexpr double FEW_UNKNOWNS = 100;
constexpr double COUPLED_WORK = 80;

const Method *constrained_method(const Problem *problem, const Method *method) {
    if (method != &auto_method || problem->batches || problem->projection) {
        return method;
    }
    bool in_network = false;
    g_autoptr(GArray) kinks = kinks_find(problem, &in_network);
    if (problem->constraint_count == 0 && (kinks->len == 0 || in_network)) {
        return method;
    }
    double n = (double)problem->size, work = n > FEW_UNKNOWNS ? traits_of(problem).work : 0;
    return work > COUPLED_WORK * n ? &auto_proximal_method : &auto_interior_method;
}

struct Keeper {
    Examiner examiner;
    const RunOptions *given;
    Problem projected;
    RunOptions options;
    bool *covered;
    Projection projection;
    Run *run;       // where projection alone will do
    Outer *outer;   // made on first use
    Evaluator *map; // the projection, for the end of an outer loop that went without
};

// A line search or a model that knows nothing of a projection can be stopped short by it for good. So those go without,
// unless the user counts steps, and would see each of them within the limits.
static bool suits_projection(const Problem *problem, const RunOptions *options) {
    const Method *method = options->optimizer.method;
    return method_find(method->name) != method || method == &admm_method || problem->batches ||
           options->budget.unit != BUDGET_NONE;
}

static bool runs_to_a_verdict(const Keeper *self) {
    return !self->projected.batches && self->given->budget.unit == BUDGET_NONE && !self->given->until.given;
}

Keeper *keeper_new(Diag *diag, const Problem *problem, const RunOptions *options) {
    g_autoptr(Keeper) self = g_new(Keeper, 1);
    *self = (Keeper){
        {.problem = problem}, options, *problem, *options, .covered = g_new0(bool, problem->constraint_count + 1)};
    if (!projection_find(diag, problem, self->covered, &self->projection)) {
        return nullptr;
    }
    if (self->projection.is_whole && suits_projection(problem, options)) {
        self->projected.projection = self->projection.map;
        if (self->projection.has_ball && runs_to_a_verdict(self)) {
            self->options.step_limit = steps_allowed(problem, options) / 4;
        }
        self->options.judge = options->judge.call ? options->judge : (Judge){examiner_judge_run, &self->examiner};
        self->run = run_new(diag, &self->projected, &self->options);
        return self->run ? g_steal_pointer(&self) : nullptr;
    }
    return g_steal_pointer(&self);
}

void keeper_free(Keeper *keeper) {
    if (keeper) {
        run_free(keeper->run);
        outer_free(keeper->outer);
        evaluator_free(keeper->map);
        examiner_clear(&keeper->examiner);
        g_free(keeper->covered);
        g_free(keeper);
    }
}

static bool solve_in_rounds(Diag *diag, Keeper *self, const double *start, Outcome *outcome) {
    const Problem *problem = self->examiner.problem;
    NodeId map = self->projection.map;
    bool projects = map && !self->run && suits_projection(problem, self->given);
    if (map && !self->map) {
        self->map = evaluator_new(diag, problem, 1, &map);
    }
    if (!self->outer) {
        self->outer =
            outer_new(diag, &self->examiner, self->given, projects ? self->covered : nullptr, projects ? map : NO_NODE);
    }
    g_auto(Pool) pool = {};
    double *inside = pool_take(diag, &pool, problem->size);
    if (!self->outer || !inside || (map && !self->map)) {
        return false;
    }
    if (map) {
        evaluator_run(self->map, start, &inside);
    }
    if (!outer_solve(diag, self->outer, map ? inside : start, outcome)) {
        return false;
    }
    if (map) {
        evaluator_run(self->map, outcome->x, &inside);
        vector_copy(problem->size, inside, outcome->x);
        outcome->value = objective_value(self->examiner.objective, outcome->x);
    }
    return true;
}

bool keeper_solve(Diag *diag, Keeper *keeper, const double *start, Outcome *outcome) {
    Examiner *examiner = &keeper->examiner;
    examiner->has_begun = examiner->has_verdict = false;
    outcome_clear(outcome);
    if (keeper->run) {
        keeper->run->diag = diag;
        if (!run_solve(keeper->run, start, outcome)) {
            return false;
        }
    }
    // A step that is scaled by unknown, as Adam's is, can come to rest at the wrong place on a ball.
    bool needs_rounds =
        !keeper->run ||
        (runs_to_a_verdict(keeper) &&
         (outcome->status == STATUS_STALLED || (outcome->status == STATUS_LIMIT && keeper->projection.has_ball)));
    if ((needs_rounds && !solve_in_rounds(diag, keeper, start, outcome)) ||
        !examiner_finish(diag, examiner, start, outcome)) {
        return false;
    }
    if (examiner->crossed >= 0) {
        g_autoptr(GString) words = g_string_new(nullptr);
        examiner_say_infeasible(examiner, &examiner->polish->at, words);
        outcome->status = STATUS_INFEASIBLE;
        g_strlcpy(outcome->message, words->str, sizeof outcome->message);
    }
    return true;
}

bool constrained_solve(Diag *diag, const Problem *problem, const RunOptions *options, Outcome *outcome) {
    g_autoptr(Keeper) keeper = keeper_new(diag, problem, options);
    return keeper && keeper_solve(diag, keeper, problem->start, outcome);
}
