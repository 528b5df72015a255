// `interior`: barrier steps towards the optimum, restoration where they are blocked, and a polish that ends the run.
#include "base/interrupt.h"
#include "optim/constrained/barrier.h"
#include "optim/constrained/constrained.h"
#include "optim/constrained/examiner.h"
#include "optim/constrained/formulas.h"
#include "optim/constrained/restore.h"
#include "optim/constrained/units.h"
#include "optim/methods/methods.h"

// Values of mu, in units: where polishing begins, where a point may pass unpolished, and the last.
constexpr double POLISH_LEVEL = 1e-6;
constexpr double TEST_LEVEL = 1e-11;
constexpr double LAST_LEVEL = 1e-16;
constexpr int MOST_LEVELS = 60;
// An unknown that grows by this factor has no limit.
constexpr double RUNAWAY = 1e25;
// The same, where rounding has then stopped every attempt.
constexpr double FAR_OUT = 1e18;
constexpr double RAY_TOLERANCE = 1e-10;
constexpr double FEASIBLE = 1e-9;
constexpr int MOST_RESTORATIONS = 25;
constexpr int MOST_ESCAPES = 30;
constexpr int64_t STEPS_OF_AN_ATTEMPT = 3000;

// How each attempt begins: its distance from the limits and its mu, in units.
static const struct {
    double margin, level;
    bool is_restored; // it meets the constraints first
} attempts[] = {{0.01, 0.01, false}, {1e-3, 1e-3, true}, {0.1, 1, true}, {1e-4, 1e-8, false}};
constexpr int CAUTIOUS_ATTEMPT = 3;

typedef struct {
    Examiner examiner;
    Nlp *nlp;
    Barrier *barrier;
    Polish *polish;
    double *origin, *first_unit, *scaled_unit;
    int attempt, launches, levels, restorations, escapes;
    int64_t steps, counted;
    double polished_at; // the last mu
    bool has_been_feasible;
    Iterate kept;       // a minimum on a plateau, while a more cautious attempt looks for a better one
    Status kept_status; // RUNNING until there is one
    Iterate best;       // of those that met the constraints; its value is infinite until there is one
    Status status;
    GString *words, *kept_words;
    Pool pool;
} Interior;

static void release(void *interior) {
    Interior *self = interior;
    barrier_free(self->barrier);
    examiner_clear(&self->examiner);
    g_string_free(self->words, true);
    g_string_free(self->kept_words, true);
    pool_clear(&self->pool);
    g_free(self);
}

static void *create(Run *run) {
    Interior *self = g_new(Interior, 1);
    *self = (Interior){
        .examiner = {.problem = run->problem}, .words = g_string_new(nullptr), .kept_words = g_string_new(nullptr)};
    if (examiner_prepare(run->diag, &self->examiner)) {
        self->nlp = self->examiner.nlp;
        self->polish = self->examiner.polish;
        self->kept = iterate_take(run->diag, &self->pool, self->nlp);
        self->best = iterate_take(run->diag, &self->pool, self->nlp);
        self->barrier = barrier_new(run->diag, self->examiner.kkt);
        pool_take_each(run->diag, &self->pool, self->nlp->n, 3,
                       (double **[]){&self->origin, &self->first_unit, &self->scaled_unit});
    }
    if (!self->barrier || self->pool.failed) {
        g_clear_pointer(&self, release);
    }
    return self;
}

static void show(Interior *self, Run *run) {
    Nlp *nlp = self->nlp;
    const Iterate *at = &self->barrier->at;
    vector_copy(run->problem->size, at->x, run->x);
    run->value =
        nlp->lifted.start || self->status != STATUS_RUNNING ? objective_value(run_objective(run), run->x) : at->f;
    // Until the end, the constraints and their multipliers count too, or `until gradient` would stop short of them.
    double unsettled = 0;
    for (int i = 0; i < nlp->m && self->status == STATUS_RUNNING; i++) {
        double breach = nlp_breach(nlp, at->c, i),
               idle = nlp_is_inequality(nlp, i) ? fmin(at->y[i], fabs(at->c[i])) : 0;
        unsettled += breach * breach + idle * idle;
    }
    nlp_imbalance(nlp, at->y, self->polish->rx);
    for (int j = 0; j < nlp->n; j++) {
        self->polish->rx[j] = nlp_is_fixed(nlp, j) ? 0 : self->polish->rx[j];
    }
    run->gradient_norm = hypot(vector_norm(nlp->n, self->polish->rx), sqrt(unsettled));
    run->evaluations += nlp_evaluations(nlp) - self->counted;
    self->counted = nlp_evaluations(nlp);
}

static bool refuse_domain(Interior *self, Run *run) {
    const Problem *problem = run->problem;
    Diag blame = {};
    const double *x = self->barrier->at.x;
    bool knows = problem_blame(&blame, problem, worst_breach(problem), x) ||
                 problem_blame(&blame, problem, problem->objective, x) ||
                 problem_blame(&blame, problem, problem_gradient(problem, problem->objective), x);
    return FAIL(run->diag, blame.span, "the objective%s not finite at the start, or at any point tried around it%s%s",
                problem->constraint_count > 0 ? " or a constraint is" : " is", knows ? ": " : "", blame.cause) ||
           MEND(run->diag, "give `from` a point inside the domain");
}

static bool launch(Diag *diag, Interior *self, double margin, double level) {
    Nlp *nlp = self->nlp;
    Iterate *at = &self->barrier->at;
    vector_zero(nlp->m, at->y);
    nlp_curve(nlp, at->x, 1, at->y);
    units_update(nlp, at, 0);
    vector_copy(nlp->n, nlp->unit, self->scaled_unit);
    self->levels = 0;
    self->launches++;
    self->polish->spot = SPOT_UNSETTLED;
    self->polished_at = INFINITY;
    return barrier_begin(diag, self->barrier, margin, level);
}

static bool step_inside(Interior *self, double margin) {
    Iterate *at = &self->barrier->at;
    nlp_clip(self->nlp, margin, at->x);
    return nlp_evaluate(self->nlp, at) && nlp_differentiate(self->nlp, at->x);
}

// Ends the run where the constraints cannot be met.
static bool restore_and_launch(Interior *self, Run *run, double goal, double margin, double level) {
    Iterate *at = &self->barrier->at;
    bool is_restored = false;
    self->barrier->is_predicting = false;
    if (!restore(run->diag, self->examiner.kkt, at, goal, margin, &is_restored)) {
        return false;
    }
    double worst = restore_worst(self->nlp, at, nullptr);
    self->has_been_feasible |= worst <= FEASIBLE;
    if (is_restored) {
        step_inside(self, margin);
        return launch(run->diag, self, margin, level);
    }
    if (interrupt_pending()) {
        self->status = STATUS_INTERRUPTED;
    } else if (isinf(worst) || worst <= fmax(goal, FEASIBLE)) {
        return refuse_domain(self, run);
    } else {
        self->status = self->has_been_feasible ? STATUS_STALLED : STATUS_INFEASIBLE;
        vector_zero(self->nlp->m, at->y);
        examiner_say_infeasible(&self->examiner, at, self->words);
    }
    return true;
}

// The unknowns that stand for kinks start well clear of them.
static void clear_kinks(Interior *self, double *x) {
    const Nlp *nlp = self->nlp;
    int64_t j = nlp->user->size;
    nlp_set_kinks(self->nlp, x);
    for (guint k = 0; k < nlp->lifted.kinks->len; k++) {
        const Kink *kink = &g_array_index(nlp->lifted.kinks, Kink, k);
        for (int64_t end = j + graph_size(nlp->user->graph, kink->node); j < end; j++) {
            x[j] += (kink->is_concave ? -0.5 : 0.5) * nlp->unit[j];
        }
    }
}

static bool begin_attempt(Interior *self, Run *run) {
    Nlp *nlp = self->nlp;
    Iterate *at = &self->barrier->at;
    bool is_predicting = self->barrier->is_predicting = nlp->is_quadratic && self->attempt == 0;
    double margin = is_predicting ? 0.1 : attempts[self->attempt].margin;
    double level = is_predicting ? 0.1 : attempts[self->attempt].level;
    self->steps = self->restorations = 0;
    self->status = STATUS_RUNNING;
    vector_copy(nlp->n, self->first_unit, nlp->unit);
    vector_copy(nlp->n, self->origin, at->x);
    nlp_clip(nlp, margin, at->x);
    clear_kinks(self, at->x);
    bool is_defined = step_inside(self, margin);
    units_update(nlp, at, 0);
    self->has_been_feasible |= restore_worst(nlp, at, nullptr) == 0;
    return is_defined && !attempts[self->attempt].is_restored ? launch(run->diag, self, margin, level)
                                                              : restore_and_launch(self, run, 1e-10, margin, level);
}

static bool begin(void *interior, Run *run) {
    Interior *self = interior;
    Nlp *nlp = self->nlp;
    if (!examiner_begin(run->diag, &self->examiner, run->x)) {
        return false;
    }
    vector_copy(nlp->n, self->polish->at.x, self->origin);
    vector_copy(nlp->n, nlp->unit, self->first_unit);
    self->attempt = self->escapes = 0;
    self->polish->spot = SPOT_UNSETTLED;
    self->best.f = INFINITY;
    self->has_been_feasible = false;
    self->kept_status = STATUS_RUNNING;
    if (self->examiner.crossed >= 0) {
        self->status = STATUS_INFEASIBLE;
        iterate_copy(nlp, &self->polish->at, &self->barrier->at);
        examiner_say_infeasible(&self->examiner, &self->barrier->at, self->words);
    } else if (!begin_attempt(self, run)) {
        return false;
    }
    show(self, run);
    return nlp_check(run->diag, nlp);
}

static bool give_up_attempt(Interior *self, Run *run) {
    if (self->attempt + 1 < (int)G_N_ELEMENTS(attempts)) {
        self->attempt++;
        return begin_attempt(self, run);
    }
    if (isfinite(self->best.f) && vector_largest(run->problem->size, self->best.x, self->first_unit) > FAR_OUT) {
        iterate_copy(self->nlp, &self->best, &self->barrier->at);
        self->status = STATUS_UNBOUNDED;
        examiner_say_endless(&self->examiner, self->origin, self->best.x, self->words);
        return true;
    }
    self->status = STATUS_STALLED;
    g_string_assign(self->words, "no step improves the point, but it cannot be shown to be an optimum; look for a jump "
                                 "or a kink there, or try another start");
    return true;
}

static bool act_on_spot(Interior *self, Run *run) {
    Nlp *nlp = self->nlp;
    Polish *polish = self->polish;
    Iterate *at = &self->barrier->at;
    if (polish->spot == SPOT_ENDLESS) {
        self->status = STATUS_UNBOUNDED;
        examiner_say_endless(&self->examiner, at->x, polish->at.x, self->words);
    } else if (polish->spot == SPOT_SADDLE && self->escapes++ < MOST_ESCAPES) {
        double level = CLAMP(0.01 * (polish->at.f - polish->lower.f) / nlp->value_unit, 1e-12, 1e-4);
        iterate_copy(nlp, &polish->lower, at);
        self->barrier->is_predicting = false;
        return step_inside(self, level) ? launch(run->diag, self, level, level) : give_up_attempt(self, run);
    } else {
        self->status = examiner_say_spot(&self->examiner, self->words);
    }
    iterate_copy(nlp, &polish->at, at);
    if (self->status == STATUS_CONVERGED) {
        examiner_tidy(&self->examiner, at->x);
    }
    return true;
}

// A trip far out and back leaves units so large that any point would pass in them.
static void shrink_units(Interior *self) {
    Nlp *nlp = self->nlp;
    Barrier *barrier = self->barrier;
    bool has_shrunk = false;
    for (int j = 0; j < nlp->n; j++) {
        double size = fmax(self->first_unit[j], fabs(barrier->at.x[j]));
        if (nlp->unit[j] > 1e3 * size) {
            nlp->unit[j] = self->scaled_unit[j] = size;
            has_shrunk = true;
        }
    }
    if (has_shrunk) {
        units_update(nlp, &barrier->at, DBL_MIN);
        barrier_forget(barrier);
    }
}

// Off the central path, the rows that count as active are just those at their limits.
static bool try_to_finish(Interior *self, Run *run, double level, bool is_central) {
    Nlp *nlp = self->nlp;
    Polish *polish = self->polish;
    self->polished_at = self->barrier->mu;
    shrink_units(self);
    for (int as_it_stands = 0; as_it_stands <= (level <= TEST_LEVEL); as_it_stands++) {
        iterate_copy(nlp, &self->barrier->at, &polish->at);
        for (int i = 0; i < nlp->m; i++) {
            polish->is_active[i] =
                is_central ? barrier_is_active(self->barrier, i) : polish->at.c[i] > -1e-6 * nlp->row_unit[i];
        }
        int changes = nlp->m < 200 ? 12 : 1 + 2 * (level <= 1e-10);
        if (!(as_it_stands ? polish_test(run->diag, polish) : polish_run(run->diag, polish, changes))) {
            return false;
        }
        // A wrong guess at the active rows can lead to some other, worse, stationary point.
        bool has_strayed = is_central && polish->at.f > barrier_ceiling(self->barrier);
        polish->spot = has_strayed ? SPOT_UNSETTLED : polish->spot;
        if (polish->spot != SPOT_UNSETTLED) {
            return act_on_spot(self, run);
        }
    }
    nlp_differentiate(nlp, self->barrier->at.x);
    nlp_curve(nlp, self->barrier->at.x, 1, self->barrier->at.y);
    return true;
}

// The value has a pole on a bound that the point is pressed against.
static bool ends_at_pole(Interior *self) {
    Nlp *nlp = self->nlp;
    Iterate *edge = &self->polish->trial;
    iterate_copy(nlp, &self->barrier->at, edge);
    int pressed = -1;
    for (int j = 0; j < nlp->user->size; j++) {
        double low = nlp->lower[j].at, high = nlp->upper[j].at, near = 1e-13 * self->first_unit[j];
        edge->x[j] = nlp_snap(nlp, j, edge->x[j], near);
        pressed = (edge->x[j] == low || edge->x[j] == high) && !nlp_is_fixed(nlp, j) &&
                          (pressed < 0 || fabs(nlp->gradient[j]) > fabs(nlp->gradient[pressed]))
                      ? j
                      : pressed;
    }
    if (pressed < 0 || nlp_evaluate(nlp, edge) || edge->f != -INFINITY ||
        restore_worst(nlp, edge, nullptr) > FEASIBLE) {
        return false;
    }
    self->status = STATUS_UNBOUNDED;
    g_string_printf(self->words, "the value %s without limit as %s nears its bound; check the signs, or move the bound",
                    nlp->user->maximize ? "rises" : "falls", problem_name(nlp->user, pressed).text);
    return true;
}

// In a linear or quadratic programme, a ray that no row limits and along which the value falls straight is proof.
static bool is_on_endless_ray(Interior *self) {
    Nlp *nlp = self->nlp;
    double *ray = self->polish->dx, *bend = self->polish->rx, slope = 0, slope_terms = 0;
    vector_along(nlp->n, self->barrier->at.x, -1, self->origin, ray);
    double length = vector_largest(nlp->n, ray, self->first_unit), plain_length = vector_largest(nlp->n, ray, nullptr);
    for (int j = 0; j < nlp->n; j++) {
        ray[j] = fabs(ray[j]) < RAY_TOLERANCE * fmin(length * self->first_unit[j], plain_length) ? 0 : ray[j];
    }
    for (int i = 0; i < nlp->m; i++) {
        double rise = sparse_dot(&nlp->jacobian, i, ray);
        double allowed = 100 * RAY_TOLERANCE * sparse_dot_sizes(&nlp->jacobian, i, ray);
        if (nlp->role[i] != ROW_IDLE && (nlp->role[i] == ROW_EQUAL ? fabs(rise) : rise) > allowed) {
            return false;
        }
    }
    nlp_hessian_times(nlp, ray, bend);
    for (int j = 0; j < nlp->n; j++) {
        slope += nlp->gradient[j] * ray[j];
        slope_terms += fabs(nlp->gradient[j] * ray[j]);
    }
    return slope < -1e-6 * slope_terms && dense_dot(nlp->n, ray, bend) <= -1e-3 * RAY_TOLERANCE * slope;
}

static bool after_move(Interior *self, Run *run) {
    Nlp *nlp = self->nlp;
    Barrier *barrier = self->barrier;
    Iterate *at = &barrier->at;
    double growth = vector_largest(nlp->n, at->x, self->first_unit), worst = restore_worst(nlp, at, nullptr);
    self->has_been_feasible |= worst <= FEASIBLE && growth < 1e3;
    // Far out, the rows' units have grown too, and would hide a breach.
    if (worst <= FEASIBLE && at->f < self->best.f &&
        (growth < 1e3 || nlp_violation(nlp, at->x) <= 1e-6 * nlp->first_row_unit)) {
        iterate_copy(nlp, at, &self->best);
    }
    bool has_ray = nlp->is_quadratic && growth > 1 / RAY_TOLERANCE && is_on_endless_ray(self);
    if (has_ray || growth > RUNAWAY || at->f < -1e250) {
        if (!self->has_been_feasible || (!has_ray && (worst > 1e-6 || !(at->f < self->examiner.first_value)))) {
            return give_up_attempt(self, run);
        }
        self->status = STATUS_UNBOUNDED;
        examiner_say_endless(&self->examiner, self->origin, at->x, self->words);
        return true;
    }
    if (!nlp->is_quadratic && ends_at_pole(self)) {
        return true;
    }
    vector_reach(nlp->n, at->x, nlp->unit);
    if (vector_largest(nlp->n, nlp->unit, self->scaled_unit) > 30) {
        double level = barrier->mu / nlp->value_unit;
        vector_copy(nlp->n, nlp->unit, self->scaled_unit);
        units_update(nlp, at, 1e-2);
        if (!barrier->is_predicting) {
            barrier->mu = fmax(barrier->mu, 0.1 * level * nlp->value_unit);
            barrier_forget(barrier);
        }
    }
    if (++self->steps > STEPS_OF_AN_ATTEMPT + 10 * (int64_t)nlp->n) {
        return give_up_attempt(self, run);
    }
    // Where the constraints leave no interior, there is no centre to reach.
    if (barrier->steps_at_mu % 25 == 24 && worst <= FEASIBLE && !barrier->is_predicting &&
        units_are_irregular(nlp, at->y)) {
        return try_to_finish(self, run, 1, false);
    }
    double level = barrier->mu / nlp->value_unit;
    if (!barrier->is_predicting || level > POLISH_LEVEL / MAX(nlp->m, 100) || barrier->mu > 0.03 * self->polished_at) {
        return true;
    }
    barrier->is_predicting = level > LAST_LEVEL;
    return try_to_finish(self, run, level, true);
}

static bool after_centring(Interior *self, Run *run) {
    double level = self->barrier->mu / self->nlp->value_unit;
    int launches = self->launches;
    if ((level <= POLISH_LEVEL || self->levels >= 8) && !try_to_finish(self, run, level, true)) {
        return false;
    }
    if (self->status != STATUS_RUNNING || launches != self->launches) {
        return true;
    }
    if (++self->levels > MOST_LEVELS || level < LAST_LEVEL) {
        return give_up_attempt(self, run);
    }
    barrier_tighten(self->barrier);
    return true;
}

static bool after_block(Interior *self, Run *run) {
    if (++self->restorations > MOST_RESTORATIONS) {
        return give_up_attempt(self, run);
    }
    double worst = restore_worst(self->nlp, &self->barrier->at, nullptr);
    double level = CLAMP(self->barrier->mu / self->nlp->value_unit, 1e-8, 1e-2);
    int launches = self->launches;
    if (worst < 1e-6 && !try_to_finish(self, run, level, false)) {
        return false;
    }
    if (self->status != STATUS_RUNNING || launches != self->launches) {
        return true;
    }
    double goal = self->restorations > 1 ? 1e-10 : fmin(0.01 * worst, 1e-2);
    return restore_and_launch(self, run, goal, level, level) &&
           (self->status != STATUS_STALLED || give_up_attempt(self, run));
}

// The barrier may have pushed the point out onto a plateau, past a minimum.
static bool reconsider(Interior *self, Run *run) {
    Nlp *nlp = self->nlp;
    Iterate *at = &self->barrier->at;
    if (self->kept_status != STATUS_RUNNING && (self->status != STATUS_CONVERGED || !(at->f < self->kept.f))) {
        iterate_copy(nlp, &self->kept, at);
        nlp_differentiate(nlp, at->x);
        g_string_assign(self->words, self->kept_words->str);
        self->status = self->kept_status;
    }
    if (self->polish->spot != SPOT_MINIMUM || self->attempt == CAUTIOUS_ATTEMPT || !self->polish->is_flat ||
        !objective_traits(run_objective(run))->saturates) {
        return true;
    }
    iterate_copy(nlp, at, &self->kept);
    g_string_assign(self->kept_words, self->words->str);
    self->kept_status = self->status;
    self->attempt = CAUTIOUS_ATTEMPT;
    return begin_attempt(self, run) && (self->status == STATUS_RUNNING || reconsider(self, run));
}

static StepResult step(void *interior, Run *run) {
    Interior *self = interior;
    if (self->status != STATUS_RUNNING) {
        return STEP_STUCK;
    }
    static bool (*const after[])(Interior *, Run *) = {
        [STRIDE_MADE] = after_move, [STRIDE_CENTRED] = after_centring, [STRIDE_BLOCKED] = after_block};
    Stride stride = STRIDE_CENTRED;
    while (stride == STRIDE_CENTRED && self->status == STATUS_RUNNING && !interrupt_pending()) {
        stride = barrier_step(run->diag, self->barrier);
        if (stride == STRIDE_FAILED || !nlp_check(run->diag, self->nlp)) {
            return STEP_FAILED;
        }
        if (!interrupt_pending() && !after[stride](self, run)) {
            return STEP_FAILED;
        }
    }
    if (self->status != STATUS_RUNNING && !reconsider(self, run)) {
        return STEP_FAILED;
    }
    // A test that Ctrl-C has cut short proves nothing.
    self->status = interrupt_pending() ? STATUS_RUNNING : self->status;
    show(self, run);
    return self->status == STATUS_RUNNING ? STEP_MOVED : STEP_CLOSE;
}

static bool judge(void *interior, Run *run, bool, Status *status) {
    const Interior *self = interior;
    *status = self->status;
    run_say(run, "%s", self->words->str);
    return true;
}

static bool finish(void *interior, Run *run) {
    Interior *self = interior;
    if (run->options->optimizer.method == &auto_interior_method) {
        g_strlcpy(run->outcome->optimizer, "auto (interior)", sizeof run->outcome->optimizer);
    }
    Iterate *at = &self->barrier->at;
    bool is_cut_short = self->status == STATUS_RUNNING && run->options->budget.unit == BUDGET_NONE &&
                        (interrupt_pending() || !run->options->until.given);
    if ((is_cut_short || (self->status == STATUS_STALLED && self->kept_status == STATUS_RUNNING)) &&
        isfinite(self->best.f)) {
        iterate_copy(self->nlp, &self->best, at);
        nlp_differentiate(self->nlp, at->x);
        show(self, run);
    }
    if (self->status == STATUS_UNBOUNDED) {
        vector_zero(self->nlp->m, at->y);
    }
    return examiner_report(run->diag, &self->examiner, run->x, self->barrier->at.y, run->outcome);
}

#define INTERIOR(name)                                                          \
    {name,         .takes_constraints = true, .create = create, .begin = begin, \
     .step = step, .free = release,           .judge = judge,   .finish = finish}

const Method interior_method = INTERIOR("interior");
const Method auto_interior_method = INTERIOR("auto");
