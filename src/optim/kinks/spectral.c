// `auto` for many coupled unknowns under bounds and l1 terms. Proximal gradient steps of Barzilai and Borwein's length
// (Wright, Nowak and Figueiredo, 2009) find which unknowns are free, and the polish solves for those by Hessian
// products. Where that does not apply or does not settle, the interior method takes over.
#include "optim/constrained/constrained.h"
#include "optim/constrained/examiner.h"
#include "optim/constrained/projection.h"

constexpr int MEMORY = 10; // a step must improve on the worst of so many values
constexpr int64_t MOST_STEPS = 5000;
constexpr int MOST_POLISHES = 5;

typedef struct {
    Evaluator *slopes, *map;
    Examiner examiner;
    double *gradient, *next, *next_gradient, *aim, *steps;
    double rate, next_look, recent[MEMORY];
    int polishes;
    bool is_found;
    Pool pool;
} Spectral;

static void release(void *spectral) {
    Spectral *self = spectral;
    evaluator_free(self->slopes);
    evaluator_free(self->map);
    examiner_clear(&self->examiner);
    pool_clear(&self->pool);
    g_free(self);
}

static void *create(Run *run) {
    const Problem *problem = run->problem;
    const Proximal *split = run->options->optimizer.context;
    Spectral *self = g_new(Spectral, 1);
    *self = (Spectral){.examiner = {.problem = problem, .wants_products = true}};
    pool_take_each(run->diag, &self->pool, problem->size, 5,
                   (double **[]){&self->gradient, &self->next, &self->next_gradient, &self->aim, &self->steps});
    NodeId slopes[] = {problem->objective, problem_gradient(problem, split->smooth)};
    self->slopes = self->pool.failed ? nullptr : evaluator_new(run->diag, problem, 2, slopes);
    self->map = self->slopes ? evaluator_with_input(run->diag, problem, split->map, split->step, self->steps) : nullptr;
    if (!self->map) {
        g_clear_pointer(&self, release);
    }
    return self;
}

// Returns the value where a step of this rate ends, or nan outside the domain.
static double try_rate(Spectral *self, Run *run, double rate) {
    int64_t n = run->problem->size;
    for (int64_t j = 0; j < n; j++) {
        self->steps[j] = rate;
    }
    vector_along(n, run->x, -rate, self->gradient, self->aim);
    evaluator_run(self->map, self->aim, &self->next);
    double value = NAN;
    evaluator_run(self->slopes, self->next, (double *[]){&value, self->next_gradient});
    run->evaluations++;
    return vector_is_finite(n, self->next_gradient) ? value : NAN;
}

static void accept(Spectral *self, Run *run, double value) {
    vector_copy(run->problem->size, self->next, run->x);
    vector_copy(run->problem->size, self->next_gradient, self->gradient);
    run->value = self->recent[run->steps % MEMORY] = value;
}

static bool begin(void *spectral, Run *run) {
    Spectral *self = spectral;
    int64_t n = run->problem->size;
    accept(self, run, try_rate(self, run, 0));
    for (int k = 0; k < MEMORY; k++) {
        self->recent[k] = run->value;
    }
    double slope = vector_norm(n, self->gradient), rate = fabs(run->value) / slope / slope;
    self->rate = isnormal(rate) ? rate : 1;
    self->next_look = 1e-6;
    return true;
}

static StepResult settle(Spectral *self, Run *run, bool is_last) {
    if (!examiner_settle(run->diag, &self->examiner, run->start, run->x, &self->is_found)) {
        return STEP_FAILED;
    }
    if (self->is_found) {
        run->value = objective_value(run_objective(run), run->x);
        run->gradient_norm = self->examiner.polish->imbalance;
        return STEP_CLOSE;
    }
    self->next_look /= 30;
    return is_last || ++self->polishes == MOST_POLISHES ? STEP_STUCK : STEP_MOVED;
}

static StepResult step(void *spectral, Run *run) {
    Spectral *self = spectral;
    int64_t n = run->problem->size;
    double worst = -INFINITY, rate = self->rate, value = NAN, move = 0;
    for (int k = 0; k < MEMORY; k++) {
        worst = fmax(worst, self->recent[k]);
    }
    if (!isfinite(run->value)) {
        return STEP_STUCK;
    }
    for (int tries = 0; tries == 0 || !(value <= worst - 1e-4 * move * move / rate); tries++) {
        if (tries == 40) {
            return settle(self, run, true);
        }
        rate /= tries > 0 ? 4 : 1;
        value = try_rate(self, run, rate);
        move = vector_distance(n, run->x, self->next);
    }
    vector_along(n, self->next, -1, run->x, self->aim);
    double bend = dense_dot(n, self->aim, self->next_gradient) - dense_dot(n, self->aim, self->gradient);
    self->rate = bend > 0 ? move * move / bend : 4 * rate;
    accept(self, run, value);
    run->gradient_norm = move / rate;
    return move <= self->next_look * vector_norm(n, run->x) ? settle(self, run, move == 0) : STEP_MOVED;
}

static bool judge(void *spectral, Run *run, bool, Status *status) {
    const Spectral *self = spectral;
    g_autoptr(GString) words = g_string_new(nullptr);
    *status = self->is_found ? examiner_say_spot(&self->examiner, words) : STATUS_RUNNING;
    run_say(run, "%s", words->str);
    return true;
}

static bool finish(void *spectral, Run *run) {
    Spectral *self = spectral;
    g_strlcpy(run->outcome->optimizer, "auto (proximal)", sizeof run->outcome->optimizer);
    return !self->is_found ||
           examiner_report(run->diag, &self->examiner, run->x, self->examiner.polish->at.y, run->outcome);
}

static const Method spectral_method = {"auto",       .takes_constraints = true, .create = create, .begin = begin,
                                       .step = step, .free = release,           .judge = judge,   .finish = finish};

// Leaves the map NO_NODE where some kink or constraint has none.
static bool find_map(Diag *diag, const Problem *problem, Proximal *split) {
    g_autofree bool *covered = g_new0(bool, problem->constraint_count + 1);
    Projection projection = {};
    if (!projection_find(diag, problem, covered, &projection)) {
        return false;
    }
    if (!projection.is_whole || !proximal_split(&(Diag){}, problem, split)) {
        split->map = NO_NODE;
        return true;
    }
    Problem rest = *problem;
    rest.objective = split->smooth;
    rest.constraint_count = 0;
    g_autoptr(GArray) kinks = kinks_find(&rest, nullptr);
    NodeId map = projection.map ? problem_at(problem, projection.map, split->map) : split->map;
    split->map = kinks->len > 0 ? NO_NODE : map;
    return true;
}

static bool solve(Diag *diag, const Problem *problem, const RunOptions *options, Outcome *outcome) {
    Proximal split = {};
    bool is_plain = options->budget.unit == BUDGET_NONE && !options->until.given;
    if (is_plain && !find_map(diag, problem, &split)) {
        return false;
    }
    RunOptions stage = *options;
    stage.optimizer = (Optimizer){&spectral_method, .context = &split};
    stage.step_limit = MOST_STEPS;
    if (split.map && !run_loop(diag, problem, &stage, outcome)) {
        return false;
    }
    if (split.map && (status_is_success(outcome->status) || outcome->status == STATUS_INTERRUPTED)) {
        return true;
    }
    stage = *options;
    stage.optimizer.method = &auto_interior_method;
    stage.steps_before += split.map ? outcome->steps : 0;
    stage.resume = split.map ? NO_VALUE : options->resume;
    g_auto(Outcome) later = {};
    if (!run_loop(diag, problem, &stage, split.map ? &later : outcome)) {
        return false;
    }
    if (split.map) {
        outcome_continue(outcome, &later);
    }
    return true;
}

const Method auto_proximal_method = {"auto", .takes_constraints = true, .solve = solve};
