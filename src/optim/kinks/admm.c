// The alternating direction method of multipliers (Boyd and others, 2011), in its scaled form:
//
//     v = argmin smooth(v) + rho/2*|v - x + u|^2,   x = prox(v + u, 1/rho),   u = u + v - x
#include "optim/constrained/examiner.h"
#include "optim/constrained/formulas.h"
#include "optim/methods/methods.h"

// Unless it is given, rho is doubled or halved while one residual is this many times the other.
constexpr double IMBALANCE = 10;
constexpr int64_t LAST_ADAPTATION = 500;

typedef struct {
    Problem inner;
    RunOptions options;
    Inputs inputs;
    Run *run;
    Outcome solution;
    Evaluator *prox;
    Examiner examiner;
    double rho, next_look;
    double *v, *u, *anchor, *steps, *next;
    Pool pool;
} Admm;

static void release(void *admm) {
    Admm *self = admm;
    run_free(self->run);
    outcome_clear(&self->solution);
    evaluator_free(self->prox);
    examiner_clear(&self->examiner);
    inputs_clear(&self->inputs);
    pool_clear(&self->pool);
    g_free(self);
}

static bool compile(Diag *diag, Admm *self, const Problem *problem) {
    Graph *graph = problem->graph;
    Proximal proximal = {};
    if (!proximal_split(diag, problem, &proximal)) {
        return false;
    }
    self->inner =
        (Problem){graph, problem->x, problem->size, problem->part_count, problem->parts, .inputs = problem->inputs};
    NodeId anchor = inputs_add(&self->inputs, &self->inner, VECTOR(problem->size), self->anchor);
    NodeId rho = inputs_add(&self->inputs, &self->inner, SCALAR, &self->rho);
    NodeId gap = graph_binary(graph, OP_POW, graph_binary(graph, OP_SUB, problem->x, anchor), graph_number(graph, 2));
    NodeId pull = inner_product(graph, graph_binary(graph, OP_DIV, rho, graph_number(graph, 2)), gap);
    self->inner.objective = graph_binary(graph, OP_ADD, proximal.smooth, pull);
    self->options = (RunOptions){.optimizer = {&auto_method}, .step_limit = 1000};
    NodeId map = problem->projection ? problem_at(problem, problem->projection, proximal.map) : proximal.map;
    return (self->prox = evaluator_new_with(diag, problem, proximal.step, self->steps, 1, &map)) &&
           (self->run = run_new(diag, &self->inner, &self->options));
}

static void *create(Run *run) {
    Admm *self = g_new(Admm, 1);
    *self = (Admm){.examiner = {.problem = run->problem}};
    pool_take_each(run->diag, &self->pool, run->problem->size, 5,
                   (double **[]){&self->v, &self->u, &self->anchor, &self->steps, &self->next});
    if (self->pool.failed || !compile(run->diag, self, run->problem)) {
        g_clear_pointer(&self, release);
    }
    return self;
}

// The curvature along the gradient, which has the units of rho.
static double guess_rho(Admm *self, Run *run) {
    int64_t n = run->problem->size;
    objective_hessian_product(run_objective(run), run->x, run->gradient, self->next);
    double rho = vector_norm(n, self->next) / vector_norm(n, run->gradient);
    return isnormal(rho) ? rho : 1;
}

static bool begin(void *admm, Run *run) {
    Admm *self = admm;
    double given = run_setting(run, "rho", NAN);
    self->rho = isnan(given) ? guess_rho(self, run) : given;
    self->next_look = 1e-7;
    self->examiner.has_begun = false;
    vector_copy(run->problem->size, run->x, self->v);
    vector_zero(run->problem->size, self->u);
    return (self->rho > 0 && isfinite(self->rho)) || FAIL(run->diag, NO_SPAN, "`rho` must be a positive number");
}

static StepResult step(void *admm, Run *run) {
    Admm *self = admm;
    int64_t n = run->problem->size;
    vector_along(n, run->x, -1, self->u, self->anchor);
    self->run->diag = run->diag;
    if (!run_solve(self->run, self->v, &self->solution)) {
        return STEP_FAILED;
    }
    run->evaluations += self->solution.evaluations;
    if (self->solution.status == STATUS_UNBOUNDED) {
        run->status = STATUS_DIVERGED;
        run_say(run, "the smooth part falls faster than `rho` can hold it; try a larger `rho`, or `auto`");
        return STEP_FINISHED;
    }
    vector_copy(n, self->solution.x, self->v);
    vector_along(n, self->u, 1, self->v, self->u);
    for (int64_t j = 0; j < n; j++) {
        self->steps[j] = 1 / self->rho;
    }
    evaluator_run(self->prox, self->u, &self->next);
    vector_along(n, self->u, -1, self->next, self->u);
    double gap = vector_distance(n, self->v, self->next), move = vector_distance(n, run->x, self->next);
    vector_copy(n, self->next, run->x);
    run->value = objective_gradient(run_objective(run), run->x, run->gradient);
    run->gradient_norm = self->rho * hypot(gap, move);
    double size = fmax(vector_norm(n, self->v), vector_norm(n, run->x)), dual_size = vector_norm(n, self->u);
    if (isnan(run_setting(run, "rho", NAN)) && run->steps < LAST_ADAPTATION && dual_size > 0) {
        double ratio = gap / size / (move / dual_size),
               factor = ldexp(1, (ratio > IMBALANCE) - (ratio < 1 / IMBALANCE));
        self->rho *= factor;
        vector_scale(n, 1 / factor, self->u, self->u);
    }
    bool is_close = hypot(gap, move) <= self->next_look * fmax(size, dual_size);
    self->next_look /= is_close ? 3 : 1;
    return is_close ? STEP_CLOSE : STEP_MOVED;
}

static bool judge(void *admm, Run *run, bool last, Status *status) {
    return examiner_judge_run(&((Admm *)admm)->examiner, run, last, status);
}

const Method admm_method = {"admm", .create = create, .begin = begin, .step = step, .free = release, .judge = judge};
