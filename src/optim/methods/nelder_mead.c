// `nelder_mead`, with the usual coefficients for one or two unknowns and Gao and Han's for more.
#include "base/interrupt.h"
#include "optim/methods/methods.h"
#include "optim/methods/stepping.h"

typedef struct {
    Objective *objective;
    int64_t n;
    double *memory; // each corner, then its value
    int64_t memory_size;
    double *centre, *reflected, *other;
    Pool pool;
} Simplex;

static double *corner(const Simplex *self, int64_t k) {
    return self->memory + k * (self->n + 1);
}

static double value_of(const Simplex *self, int64_t k) {
    return corner(self, k)[self->n];
}

// Outside the domain is worse than anywhere in it.
static double evaluate(const Simplex *self, double *point) {
    double value = objective_value(self->objective, point);
    point[self->n] = isfinite(value) ? value : INFINITY;
    return point[self->n];
}

static void release(void *simplex) {
    Simplex *self = simplex;
    pool_clear(&self->pool);
    g_free(self);
}

static void *create(Run *run) {
    int64_t n = run->problem->size;
    Simplex *self = g_new(Simplex, 1);
    *self = (Simplex){.objective = run_objective(run), .n = n, .memory_size = (n + 1) * (n + 1) + 1};
    self->memory = pool_take(run->diag, &self->pool, self->memory_size);
    pool_take_each(run->diag, &self->pool, n + 1, 3, (double **[]){&self->centre, &self->reflected, &self->other});
    if (self->pool.failed) {
        diag_mend(run->diag, "`nelder_mead` is for a few unknowns: use `lbfgs` or `auto`");
        g_clear_pointer(&self, release);
    }
    return self;
}

// The value at which the simplex was last built.
static double *built_at(const Simplex *self) {
    return self->memory + self->memory_size - 1;
}

static bool begin(void *simplex, Run *run) {
    Simplex *self = simplex;
    int64_t n = self->n;
    for (int64_t k = 0; k <= n; k++) {
        double *point = corner(self, k);
        vector_copy(n, run->x, point);
        if (k > 0) {
            point[k - 1] = point[k - 1] != 0 ? 1.05 * point[k - 1] : 0.00025;
        }
        evaluate(self, point);
    }
    *built_at(self) = value_of(self, 0);
    return objective_check(run->diag, self->objective);
}

typedef struct {
    int64_t best, second_worst, worst;
} Ranks;

static Ranks rank(const Simplex *self) {
    Ranks ranks = {};
    for (int64_t k = 1; k <= self->n; k++) {
        ranks.best = value_of(self, k) < value_of(self, ranks.best) ? k : ranks.best;
        ranks.worst = value_of(self, k) >= value_of(self, ranks.worst) ? k : ranks.worst;
    }
    ranks.second_worst = ranks.best;
    for (int64_t k = 0; k <= self->n; k++) {
        bool is_worse = k != ranks.worst && value_of(self, k) > value_of(self, ranks.second_worst);
        ranks.second_worst = is_worse ? k : ranks.second_worst;
    }
    return ranks;
}

// The point from + t*(through - from), with its value.
static double try_between(const Simplex *self, const double *from, double t, const double *through, double *point) {
    for (int64_t i = 0; i < self->n; i++) {
        point[i] = from[i] + t * (through[i] - from[i]);
    }
    return evaluate(self, point);
}

static void reshape(Simplex *self, Ranks ranks) {
    int64_t n = self->n;
    double spread = 1 / (double)MAX(n, 2);
    double *worst = corner(self, ranks.worst);
    vector_zero(n, self->centre);
    for (int64_t k = 0; k <= n; k++) {
        vector_along(n, self->centre, k == ranks.worst ? 0 : 1 / (double)n, corner(self, k), self->centre);
    }
    double reflected = try_between(self, self->centre, -1, worst, self->reflected);
    const double *winner = self->reflected;
    if (reflected < value_of(self, ranks.best)) {
        winner =
            try_between(self, self->centre, -1 - 2 * spread, worst, self->other) < reflected ? self->other : winner;
    } else if (reflected >= value_of(self, ranks.second_worst)) {
        double contraction = (0.75 - spread / 2) * (reflected < worst[n] ? -1 : 1);
        double contracted = try_between(self, self->centre, contraction, worst, self->other);
        winner = contracted <= reflected && contracted < worst[n] ? self->other : nullptr;
    }
    if (winner) {
        vector_copy(n + 1, winner, worst);
        return;
    }
    for (int64_t k = 0; k <= n; k++) {
        if (k != ranks.best) {
            try_between(self, corner(self, ranks.best), 1 - spread, corner(self, k), corner(self, k));
        }
    }
}

static bool has_collapsed(Simplex *self, Ranks ranks) {
    const double *best = corner(self, ranks.best);
    vector_along(self->n, corner(self, ranks.worst), -1, best, self->other);
    double size = vector_largest(self->n, self->other, best);
    return size <= 1e-14 || (size <= 1e-10 && value_of(self, ranks.worst) == best[self->n]);
}

// A step lasts until the best corner changes. A simplex can collapse short of a minimum, so it is then built anew.
static StepResult step(void *simplex, Run *run) {
    Simplex *self = simplex;
    int64_t n = self->n;
    if (run->disturbed && !begin(self, run)) {
        return STEP_FAILED;
    }
    Ranks ranks = rank(self);
    for (int64_t round = 0; !(value_of(self, ranks.best) < run->value) && !interrupt_pending(); round++) {
        if (has_collapsed(self, ranks) || round > 200 * (n + 1)) {
            if (!(run->value < *built_at(self)) || !begin(self, run)) {
                break;
            }
            round = 0;
        } else {
            reshape(self, ranks);
        }
        ranks = rank(self);
    }
    Point at = run_point(run);
    bool has_moved = value_of(self, ranks.best) < run->value;
    if (has_moved) {
        vector_copy(n, corner(self, ranks.best), at.x);
        at.value = value_of(self, ranks.best);
    }
    return stepping_result(run, &at, has_moved ? MOVE_MADE : MOVE_NONE);
}

static bool save(void *simplex, Run *run, Value *state) {
    const Simplex *self = simplex;
    return stepping_save(run, self->memory, self->memory_size, state);
}

static void resume(void *simplex, Run *, Value state) {
    Simplex *self = simplex;
    stepping_resume(state, self->memory, self->memory_size);
    // The objective may not be the one that the corners were saved for.
    for (int64_t k = 0; k <= self->n; k++) {
        evaluate(self, corner(self, k));
    }
}

const Method nelder_mead_method = {"nelder_mead", .ignores_gradient = true, .create = create, .begin = begin,
                                   .step = step,  .free = release,          .save = save,     .resume = resume};
