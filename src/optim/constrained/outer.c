#include "optim/constrained/outer.h"

#include "base/array.h"
#include "base/interrupt.h"
#include "optim/constrained/formulas.h"
#include "optim/constrained/restore.h"
#include "optim/constrained/units.h"
#include "optim/methods/methods.h"
#include "optim/squares.h"
#include "optim/training.h"

constexpr int64_t STEPS_OF_A_ROUND = 2000;
constexpr int ROUNDS_OF_A_BUDGET = 30;
constexpr int MOST_ROUNDS = 5000;
// After this many rounds that come no nearer to the constraints, it asks whether any point meets them.
constexpr int PATIENCE = 12;
constexpr int POWER_STEPS = 20;

struct Outer {
    Examiner *examiner;
    const RunOptions *given;
    Problem problem;
    RunOptions options;
    Run *run;
    Evaluator *excess;
    int64_t rows;
    double *y, *penalty, *c; // by row; the penalty is 0 where the projection sees to it
    double room;             // the factor by which the penalties can rise before a step of `lr` is sure to overshoot
    bool *is_covered;
    Inputs inputs;
    NodeId y_node, penalty_node;
    Pool pool;
};

void outer_free(Outer *outer) {
    if (outer) {
        run_free(outer->run);
        evaluator_free(outer->excess);
        g_free(outer->is_covered);
        inputs_clear(&outer->inputs);
        pool_clear(&outer->pool);
        g_free(outer);
    }
}

// y*c + penalty*c^2/2, where an inequality's c is held at the point from which that would rise again.
static NodeId penalty_term(Graph *graph, Op relation, NodeId c, NodeId y, NodeId penalty) {
    if (relation != OP_EQ) {
        c = graph_binary(graph, OP_MAX, c, graph_unary(graph, OP_NEG, graph_binary(graph, OP_DIV, y, penalty)));
    }
    NodeId half = graph_binary(graph, OP_DIV, graph_binary(graph, OP_MUL, penalty, c), graph_number(graph, 2));
    return inner_product(graph, c, graph_binary(graph, OP_ADD, y, half));
}

static NodeId build_problem(Outer *self, const bool *covered) {
    const Problem *user = self->examiner->problem;
    Graph *graph = user->graph;
    self->y_node = inputs_add(&self->inputs, &self->problem, VECTOR(self->rows), self->y);
    self->penalty_node = inputs_add(&self->inputs, &self->problem, VECTOR(self->rows), self->penalty);
    g_autofree NodeId *excesses = g_new(NodeId, user->constraint_count);
    NodeId added = graph_number(graph, 0);
    int64_t row = 0;
    for (int k = 0; k < user->constraint_count; k++) {
        excesses[k] = flattened(graph, constraint_excess(graph, &user->constraints[k]));
        int64_t count = graph_size(graph, excesses[k]);
        memset(self->is_covered + row, covered && covered[k], count);
        if (!covered || !covered[k]) {
            NodeId term = penalty_term(graph, user->constraints[k].relation, excesses[k],
                                       graph_slice(graph, self->y_node, 0, row, count),
                                       graph_slice(graph, self->penalty_node, 0, row, count));
            added = graph_binary(graph, OP_ADD, added, term);
        }
        row += count;
    }
    Problem *problem = &self->problem;

    problem->objective = graph_binary(graph, OP_ADD, user->objective, added);
    problem->added = user->added ? graph_binary(graph, OP_ADD, user->added, added) : added;
    problem->residuals = NO_NODE;
    problem->constraint_count = 0;
    return graph_join(graph, 0, 1, user->constraint_count, excesses);
}

// For `lm`: the penalty as a sum of squares, less a constant.
static NodeId penalty_residuals(const Outer *self, NodeId residuals, NodeId c) {
    const Problem *user = self->examiner->problem;
    Graph *graph = user->graph;
    NodeId y = self->y_node, penalty = self->penalty_node;
    NodeId shifted = graph_binary(graph, OP_ADD, c, graph_binary(graph, OP_DIV, y, penalty));
    NodeId weights = graph_unary(graph, OP_SQRT, graph_binary(graph, OP_DIV, penalty, graph_number(graph, 2)));
    NodeId all = graph_binary(graph, OP_MUL, weights, shifted);
    g_autofree NodeId *parts = g_new(NodeId, user->constraint_count + 1);
    parts[0] = residuals;
    int64_t row = 0;
    for (int k = 0; k < user->constraint_count; k++) {
        Shape shape = constraint_shape(graph, &user->constraints[k]);
        NodeId part = graph_slice(graph, all, 0, row, shape_size(&shape));
        parts[k + 1] =
            user->constraints[k].relation == OP_EQ ? part : graph_binary(graph, OP_MAX, part, graph_number(graph, 0));
        row += shape_size(&shape);
    }
    return graph_join(graph, 0, 1, user->constraint_count + 1, parts);
}

Outer *outer_new(Diag *diag, Examiner *examiner, const RunOptions *options, const bool *covered, NodeId projection) {
    const Problem *user = examiner->problem;
    int64_t rows = problem_constraint_size(user);
    Outer *self = g_new(Outer, 1);
    *self = (Outer){examiner, options, *user, *options, .rows = rows, .is_covered = g_new0(bool, rows + 1)};
    self->problem.projection = projection;
    pool_take_each(diag, &self->pool, rows, 3, (double **[]){&self->y, &self->penalty, &self->c});
    if (!self->pool.failed) {
        NodeId excess = build_problem(self, covered);
        NodeId residuals = options->optimizer.method == &lm_method && !projection ? squares_find(user) : NO_NODE;
        if (residuals) {
            self->problem.residuals = penalty_residuals(self, residuals, excess);
            self->problem.objective = inner_product(user->graph, self->problem.residuals, self->problem.residuals);
        }
        self->excess = evaluator_new(diag, user, 1, &excess);
    }
    self->run = self->excess ? run_new(diag, &self->problem, &self->options) : nullptr;
    if (!self->run) {
        g_clear_pointer(&self, outer_free);
    }
    return self;
}

// The largest eigenvalue of the Hessian, or of the penalty's.
static double stiffness(Outer *self, bool of_penalty) {
    Nlp *nlp = self->examiner->nlp;
    Polish *scratch = self->examiner->polish;
    double *v = scratch->dx, *image = scratch->rx, size = 0;
    vector_random(nlp->n, 1, image);
    for (int k = 0; k <= POWER_STEPS && (size = vector_norm(nlp->user->size, image)) > 0 && k < POWER_STEPS; k++) {
        vector_zero(nlp->n, v);
        vector_scale(nlp->user->size, 1 / size, image, v);
        if (of_penalty) {
            for (int i = 0; i < nlp->m; i++) {
                scratch->ry[i] = i < self->rows ? self->penalty[i] * sparse_dot(&nlp->jacobian, i, v) : 0;
            }
            vector_zero(nlp->n, image);
            sparse_add_transposed(&nlp->jacobian, scratch->ry, image);
        } else {
            nlp_hessian_times(nlp, v, image);
        }
    }
    return isfinite(size) ? size : 0;
}

static bool has_line_search(const Outer *self) {
    const Method *method = self->given->optimizer.method;
    return method_find(method->name) == method && !self->problem.batches;
}

// The penalty is made about as stiff as the objective, so that a rate that suits the one suits both.
static void choose_penalties(Outer *self) {
    const Nlp *nlp = self->examiner->nlp;
    double length = vector_norm(nlp->user->size, nlp->unit);
    for (int i = 0; i < self->rows; i++) {
        double slope = vector_norm(sparse_length(&nlp->jacobian, i), nlp->jacobian.value + nlp->jacobian.start[i]);
        slope = slope > 0 && isfinite(slope) ? slope : nlp->row_unit[i] / length;
        self->penalty[i] = self->is_covered[i] ? 0 : 1 / slope / slope;
        self->y[i] = 0;
    }
    double wanted = fmax(stiffness(self, false), nlp->value_unit / length / length), now = stiffness(self, true);
    double rate = run_setting(self->run, "lr", 0);
    wanted = has_line_search(self) ? 10 * wanted : fmin(wanted, 0.5 / rate);
    self->room = rate > 0 ? 0.5 / rate / wanted : 1;
    vector_scale(self->rows, now > 0 ? wanted / now : wanted, self->penalty, self->penalty);
}

typedef struct {
    double breach;     // the largest change of a multiplier over its penalty, in units
    double least;      // of those so far
    double pull;       // the norm of what that change did to the gradient
    int idle_rounds;   // since the least
    bool is_too_stiff; // a round has blown up, so the penalty must not rise again
    bool is_feasible;  // some point is known to be
    gint64 began;
} Progress;

static void correct_multipliers(Outer *self, const double *x, Progress *progress) {
    Nlp *nlp = self->examiner->nlp;
    evaluator_run(self->excess, x, &self->c);
    double before = progress->breach, pull = 0;
    progress->breach = 0;
    for (int i = 0; i < self->rows; i++) {
        double y = self->y[i] + self->penalty[i] * self->c[i];
        y = self->is_covered[i] || (nlp->form[i] != ROW_EQUAL && y < 0) ? 0 : y;
        if (y != self->y[i]) {
            double change = fabs(y - self->y[i]);
            double slope = vector_norm(sparse_length(&nlp->jacobian, i), nlp->jacobian.value + nlp->jacobian.start[i]);
            progress->breach = fmax(progress->breach, change / self->penalty[i] / nlp->row_unit[i]);
            pull = hypot(pull, change * slope);
        }
        self->y[i] = y;
    }
    progress->pull = pull;
    progress->idle_rounds = progress->breach < 0.99 * progress->least ? 0 : progress->idle_rounds + 1;
    progress->least = fmin(progress->least, progress->breach);
    bool is_stuck =
        self->given->budget.unit == BUDGET_NONE && !self->problem.batches && progress->breach > 0.9 * before;
    bool may_rise = has_line_search(self) || (!progress->is_too_stiff && (self->room >= 2 || is_stuck));
    if (may_rise && progress->breach > 0.25 * before && progress->breach > 1e-9) {
        vector_scale(self->rows, has_line_search(self) ? 5 : 2, self->penalty, self->penalty);
        self->room /= 2;
    }
}

// False once the budget or the limit is used up.
static bool plan_round(Outer *self, const Outcome *so_far, int64_t first_step, const Progress *progress) {
    const RunOptions *given = self->given;
    RunOptions *options = &self->options;
    int64_t most = steps_allowed(&self->problem, given), left = most - (so_far->steps - first_step);
    double seconds = (double)(g_get_monotonic_time() - progress->began) / G_USEC_PER_SEC;
    int64_t epoch = batches_per_epoch(self->problem.batches);
    *options = *given;
    options->until = (Until){};
    Value state = so_far->x ? so_far->state : given->resume;
    options->resume = has_line_search(self) ? NO_VALUE : state;
    options->steps_before += has_line_search(self) ? so_far->steps : 0;
    if (given->budget.unit == BUDGET_SECONDS) {
        options->budget.amount = fmin(given->budget.amount / ROUNDS_OF_A_BUDGET, given->budget.amount - seconds);
        return options->budget.amount > 0;
    }
    if (given->budget.unit != BUDGET_NONE || self->problem.batches) {
        int64_t steps = (CLAMP(most / ROUNDS_OF_A_BUDGET, 10, 200) + epoch - 1) / epoch * epoch;
        options->budget = (Budget){BUDGET_STEPS, (double)MIN(steps, left)};
    } else {
        options->step_limit = MIN(STEPS_OF_A_ROUND, left);
        options->until =
            (Until){.given = progress->pull > 0 && !has_line_search(self), .gradient = 0.1 * progress->pull};
    }
    return left > 0;
}

// A round that resumes counts the steps before it too.
static void add_round(Outer *self, Outcome *outcome, Outcome *round) {
    int64_t before = outcome->steps;
    if (!has_line_search(self) && outcome->x && outcome->state.kind == VALUE_RECORD) {
        outcome->steps = 0;
    }
    outcome_continue(outcome, round);
    outcome->steps = MAX(outcome->steps, before);
}

static bool test_feasibility(Diag *diag, Outer *self, const double *x, Progress *progress, Status *status,
                             GString *words) {
    Examiner *examiner = self->examiner;
    Iterate *at = &examiner->polish->at;
    examiner_place(examiner, x, at);
    if (!restore(diag, examiner->kkt, at, 1e-10, 0, &progress->is_feasible)) {
        return false;
    }
    progress->is_feasible = restore_worst(examiner->nlp, at, nullptr) <= 1e-9;
    if (!progress->is_feasible && !interrupt_pending()) {
        examiner_say_infeasible(examiner, at, words);
        *status = STATUS_INFEASIBLE;
    }
    return true;
}

static bool meets_until(Outer *self, const Outcome *outcome, double last_value, double move, const Progress *progress) {
    const Until *until = &self->given->until;
    double value = outcome->value;
    return progress->breach <= 1e-6 &&
           (hypot(outcome->gradient, progress->pull) < until->gradient || fabs(value - last_value) < until->change ||
            move < until->move || (until->has_below && value < until->below) ||
            (until->has_above && value > until->above));
}

static bool review_round(Diag *diag, Outer *self, const double *start, const Outcome *outcome, Progress *progress,
                         Status *status, GString *words) {
    bool is_judged = self->given->budget.unit == BUDGET_NONE && !self->given->until.given;
    if (is_judged && progress->breach <= 1e-6) {
        self->examiner->hints = self->problem.projection || self->examiner->nlp->lifted.start ? nullptr : self->y;
        bool ok = examiner_judge(diag, self->examiner, start, outcome->x, status, words);
        self->examiner->hints = nullptr;
        if (!ok) {
            return false;
        }
    }
    if (*status != STATUS_RUNNING || progress->idle_rounds < PATIENCE || self->given->budget.unit != BUDGET_NONE) {
        return true;
    }
    if (!progress->is_feasible) {
        return test_feasibility(diag, self, outcome->x, progress, status, words);
    }
    if (self->problem.batches) {
        *status = STATUS_EARLY_STOP;
        g_string_assign(words, "with no `for`, it stopped once it came no nearer to the constraints; the steps are "
                               "noisy, so this is near an optimum at best");
    } else if (progress->idle_rounds >= 5 * PATIENCE) {
        *status = STATUS_STALLED;
        g_string_assign(words, "the rounds have ceased to improve the point, but it is not an optimum; try `auto`");
    }
    return true;
}

static bool has_blown_up(const Outcome *round) {
    return round->status == STATUS_DIVERGED || round->status == STATUS_UNBOUNDED;
}

static bool meets_constraints(Outer *self, const double *x) {
    Nlp *nlp = self->examiner->nlp;
    evaluator_run(self->excess, x, &self->c);
    for (int i = 0; i < self->rows; i++) {
        if (!(fabs(nlp_breach(nlp, self->c, i)) <= 1e-4 * nlp->row_unit[i])) {
            return false;
        }
    }
    return true;
}

// The multipliers and the penalties go into the state, so that `from r` goes on with them.
static bool save_rows(Diag *diag, const Outer *self, Value state) {
    for (int k = 0; k < 2 && state.kind == VALUE_RECORD; k++) {
        Array *rows = array_of(diag, VECTOR(self->rows), k ? self->penalty : self->y);
        if (!rows) {
            return false;
        }
        record_set(state.record, k ? "penalties" : "multipliers", value_array(rows));
    }
    return true;
}

static void resume_rows(Outer *self, Value state) {
    for (int k = 0; k < 2 && state.kind == VALUE_RECORD; k++) {
        Value saved = record_get(state.record, k ? "penalties" : "multipliers");
        for (int i = 0; saved.kind == VALUE_ARRAY && saved.array->size == self->rows && i < self->rows; i++) {
            double number = saved.array->data[i];
            if (!self->is_covered[i] && isfinite(number) && (k == 0 || number > 0)) {
                self->room *= k && i == 0 ? self->penalty[0] / number : 1;
                (k ? self->penalty : self->y)[i] = number;
            }
        }
    }
}

// Noisy steps never settle on the constraints, so the last point is moved onto them.
static bool end_on_constraints(Diag *diag, Outer *self, Outcome *outcome, GString *words) {
    Examiner *examiner = self->examiner;
    Iterate *at = &examiner->polish->at;
    if (!self->problem.batches) {
        if (!meets_constraints(self, outcome->x)) {
            g_string_assign(words, "the constraints are not met yet; allow more steps");
        }
        return true;
    }
    examiner_place(examiner, outcome->x, at);
    if (!restore_nearby(diag, examiner->kkt, at)) {
        return false;
    }
    vector_copy(examiner->problem->size, at->x, outcome->x);
    outcome->value = objective_value(examiner->objective, outcome->x);
    if (!meets_constraints(self, outcome->x)) {
        g_string_assign(words, "no point near the last one meets the constraints");
    }
    return true;
}

bool outer_solve(Diag *diag, Outer *outer, const double *start, Outcome *outcome) {
    Examiner *examiner = outer->examiner;
    int64_t size = examiner->problem->size, first_step = outcome->x ? 0 : -1;
    if (!examiner_begin(diag, examiner, outcome->x ? outcome->x : start)) {
        return false;
    }
    choose_penalties(outer);
    resume_rows(outer, outer->given->resume);
    outer->run->diag = diag;
    Progress progress = {.breach = INFINITY, .least = INFINITY, .began = g_get_monotonic_time()};
    g_autoptr(GString) words = g_string_new(nullptr);
    Status status = STATUS_RUNNING;
    for (int rounds = 0, failures = 0; status == STATUS_RUNNING; rounds++) {
        if ((!plan_round(outer, outcome, MAX(first_step, 0), &progress) || rounds == MOST_ROUNDS) && outcome->x) {
            status = outer->given->budget.unit == BUDGET_NONE ? STATUS_LIMIT : STATUS_DONE;
            g_string_assign(words, status == STATUS_DONE ? "" : "it had not settled; try `auto`, or another rate");
            break;
        }
        g_auto(Outcome) round = {};
        if (!run_solve(outer->run, outcome->x ? outcome->x : start, &round)) {
            return false;
        }
        if (has_blown_up(&round) && ++failures <= 8) {
            // Either the penalty is too weak to hold the objective, or too stiff for the rate.
            bool is_weak = round.status == STATUS_UNBOUNDED;
            progress.is_too_stiff |= !is_weak;
            vector_scale(outer->rows, is_weak ? 10 : 0.25, outer->penalty, outer->penalty);
            continue;
        }
        if (first_step < 0) {
            Value resume = outer->options.resume;
            Value steps = resume.kind == VALUE_RECORD ? record_get(resume.record, "steps") : NO_VALUE;
            first_step = steps.kind == VALUE_NUMBER ? (int64_t)fmin(fmax(steps.number, 0), (double)round.steps) : 0;
        }
        double last_value = outcome->x ? outcome->value : NAN;
        double move = vector_distance(size, round.x, outcome->x ? outcome->x : start);
        add_round(outer, outcome, &round);
        outcome->value = objective_value(examiner->objective, outcome->x);
        if (outcome->status == STATUS_UNBOUNDED && !meets_constraints(outer, outcome->x)) {
            outcome->status = STATUS_STALLED;
            g_strlcpy(outcome->message,
                      "outside the constraints, the value improves faster than any penalty can hold; try `auto`",
                      sizeof outcome->message);
            return true;
        }
        if (has_blown_up(outcome) || outcome->status == STATUS_INTERRUPTED) {
            return true;
        }
        correct_multipliers(outer, outcome->x, &progress);
        if (meets_until(outer, outcome, last_value, move, &progress)) {
            status = STATUS_CONVERGED;
            g_string_assign(words, "`until` and the constraints are met");
        } else if (!review_round(diag, outer, start, outcome, &progress, &status, words)) {
            return false;
        }
    }
    if ((status == STATUS_DONE || status == STATUS_EARLY_STOP) && !end_on_constraints(diag, outer, outcome, words)) {
        return false;
    }
    outcome->status = status;
    g_strlcpy(outcome->message, words->str, sizeof outcome->message);
    return save_rows(diag, outer, outcome->state);
}
