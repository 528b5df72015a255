#include "optim/descent/marquardt.h"

#include "base/interrupt.h"
#include "optim/descent/region.h"
#include "optim/squares.h"

// A singular value this far below the largest is the rounding error of a zero.
constexpr double RANK_TOLERANCE = 1e-14;
// A drop this far below the sum is judged by the slopes, since rounding may hide it.
constexpr double HIDDEN_DROP = 1e-10;
constexpr int MOST_ATTEMPTS = 100;

// The memory starts with these; the scale of each unknown follows.
enum { RADIUS, LEAST_DROP, IDLE_STEPS, HEADER };

struct Marquardt {
    Objective *objective;
    Squares *squares;
    int64_t n;
    double *memory, *scale;
    double *reach;
    // The model at the point: its curvature and slope along each row of `axes`, in the scaled unknowns.
    bool has_model;
    double sum, *gradient, *curvature, *slope, *axes;
    double *scaled, *left, *z, *step;
    Point trial;
    int slow_steps;
    bool has_arrived;
    Pool pool;
};

Marquardt *marquardt_new(Diag *diag, Objective *objective, NodeId residuals) {
    int64_t n = objective_problem(objective)->size;
    Marquardt *self = g_new(Marquardt, 1);
    *self = (Marquardt){.objective = objective, .n = n};
    self->memory = pool_take(diag, &self->pool, HEADER + n);
    double **vectors[] = {&self->reach, &self->gradient, &self->curvature, &self->slope, &self->z, &self->step};
    pool_take_each(diag, &self->pool, n, G_N_ELEMENTS(vectors), vectors);
    self->axes = pool_take(diag, &self->pool, n * n);
    self->scaled = pool_take(diag, &self->pool, n * n);
    self->left = pool_take(diag, &self->pool, n * n);
    self->trial = point_take(diag, &self->pool, n);
    self->squares = self->pool.failed ? nullptr : squares_new(diag, objective_problem(objective), residuals);
    if (!self->squares) {
        marquardt_free(self);
        return nullptr;
    }
    self->scale = self->memory + HEADER;
    return self;
}

void marquardt_free(Marquardt *marquardt) {
    if (marquardt) {
        squares_free(marquardt->squares);
        pool_clear(&marquardt->pool);
        g_free(marquardt);
    }
}

void marquardt_begin(Marquardt *marquardt) {
    vector_zero(HEADER + marquardt->n, marquardt->memory);
    vector_zero(marquardt->n, marquardt->reach);
    marquardt->slow_steps = 0;
    marquardt_disturb(marquardt);
}

void marquardt_disturb(Marquardt *marquardt) {
    marquardt->has_model = marquardt->has_arrived = false;
    marquardt->memory[LEAST_DROP] = INFINITY;
    marquardt->memory[IDLE_STEPS] = 0;
}

bool marquardt_is_spent(const Marquardt *marquardt) {
    return marquardt->has_arrived || marquardt->slow_steps >= 10;
}

double *marquardt_memory(Marquardt *marquardt, int64_t *count) {
    *count = HEADER + marquardt->n;
    return marquardt->memory;
}

static void find_gradient(int64_t n, const Triangular *factor, double *gradient) {
    vector_zero(n, gradient);
    for (int64_t i = 0; i < n; i++) {
        vector_along(n, gradient, 2 * factor->qtr[i], factor->r + i * n, gradient);
    }
}

static bool build_model(Diag *diag, Marquardt *self, const Triangular *factor) {
    int64_t n = self->n;
    for (int64_t j = 0; j < n; j++) {
        for (int64_t i = 0; i < n; i++) {
            self->z[i] = factor->r[i * n + j];
        }
        // The largest norm so far keeps an unknown from leaping where it has lost its effect.
        double norm = vector_norm(n, self->z);
        self->scale[j] = norm > 0 ? fmin(fmax(self->scale[j], norm), 1e8 * norm) : fabs(self->scale[j]);
        for (int64_t i = 0; i < n; i++) {
            self->scaled[i * n + j] = norm > 0 ? self->z[i] / self->scale[j] : 0;
        }
    }
    if (!dense_svd(diag, n, n, self->scaled, self->curvature, self->left, self->axes)) {
        return false;
    }
    double least = RANK_TOLERANCE * self->curvature[0];
    for (int64_t k = 0; k < n; k++) {
        double singular = self->curvature[k] > least ? self->curvature[k] : 0;
        self->curvature[k] = 2 * singular * singular;
        self->slope[k] = 0;
        for (int64_t i = 0; i < n; i++) {
            self->slope[k] += 2 * singular * self->left[i * n + k] * factor->qtr[i];
        }
    }
    find_gradient(n, factor, self->gradient);
    self->sum = factor->sum;
    self->has_model = true;
    return true;
}

static Stride propose(Marquardt *self, double radius) {
    int64_t n = self->n;
    Stride stride = region_step(n, self->curvature, self->slope, radius, self->z);
    vector_zero(n, self->step);
    for (int64_t k = 0; k < n; k++) {
        vector_along(n, self->step, self->z[k], self->axes + k * n, self->step);
    }
    for (int64_t i = 0; i < n; i++) {
        self->step[i] = self->scale[i] > 0 ? self->step[i] / self->scale[i] : 0;
    }
    return stride;
}

// The part of the predicted drop that the trial point gives.
static double success(Marquardt *self, const Triangular *factor, Stride stride) {
    int64_t n = self->n;
    if (!factor->finite) {
        return -1;
    }
    find_gradient(n, factor, self->trial.gradient);
    double drop = self->sum - factor->sum;
    if (fmax(stride.drop, -drop) <= HIDDEN_DROP * self->sum) {
        drop = -(dense_dot(n, self->gradient, self->step) + dense_dot(n, self->trial.gradient, self->step)) / 2;
    }
    return drop / stride.drop;
}

// Once values no longer show progress, the full step's predicted drop must keep falling.
static bool is_idle(Marquardt *self, double full_drop) {
    double *memory = self->memory;
    bool is_falling = full_drop > HIDDEN_DROP * self->sum || full_drop < memory[LEAST_DROP];
    memory[IDLE_STEPS] = is_falling ? 0 : memory[IDLE_STEPS] + 1;
    memory[LEAST_DROP] = fmin(memory[LEAST_DROP], full_drop);
    return memory[IDLE_STEPS] > 20;
}

static Move accept(Diag *diag, Marquardt *self, Point *at, const Triangular *factor) {
    const Problem *problem = objective_problem(self->objective);
    self->trial.value = problem->residuals ? factor->sum : objective_value(self->objective, self->trial.x);

    point_copy(self->n, &self->trial, at);
    if (!build_model(diag, self, factor)) {
        return MOVE_FAILED;
    }
    Stride next = propose(self, INFINITY);
    self->has_arrived = vector_largest(self->n, self->step, self->reach) <= 1e-10 || next.drop <= 1e-20 * self->sum;
    return MOVE_MADE;
}

Move marquardt_step(Diag *diag, Marquardt *marquardt, Point *at, int64_t *evaluations) {
    Marquardt *self = marquardt;
    int64_t n = self->n;
    if (!self->has_model) {
        ++*evaluations;
        const Triangular *factor = squares_factor(diag, self->squares, at->x);
        if (!factor || (factor->finite && !build_model(diag, self, factor))) {
            return MOVE_FAILED;
        }
    }
    vector_reach(n, at->x, self->reach);
    if (!self->has_model || is_idle(self, propose(self, INFINITY).drop)) {
        return MOVE_NONE;
    }
    // The first try is the full step, which solves a linear model, but it is kept only where the model holds well.
    bool is_first = !(self->memory[RADIUS] > 0);
    double radius = is_first ? INFINITY : self->memory[RADIUS];
    for (int attempt = 0; attempt < MOST_ATTEMPTS && !interrupt_pending(); attempt++) {
        Stride stride = propose(self, radius);
        if (!(stride.drop > 0) || vector_largest(n, self->step, at->x) <= (attempt == 0 ? DBL_EPSILON : 1e-13)) {
            break;
        }
        vector_along(n, at->x, 1, self->step, self->trial.x);
        ++*evaluations;
        const Triangular *factor = squares_factor(diag, self->squares, self->trial.x);
        if (!factor) {
            return MOVE_FAILED;
        }
        double ratio = success(self, factor, stride);
        double size = vector_weighted_norm(n, at->x, self->scale);
        bool is_leap = is_first && attempt == 0 && size > 0 && stride.length > size;
        if (ratio > (is_leap ? 0.9 : 1e-4)) {
            self->memory[RADIUS] = stride.length * region_growth(ratio, radius, stride);
            // A small gain is no crawl while the region is still widening.
            bool is_widening = ratio > 0.75 && !stride.is_full;
            self->slow_steps = factor->sum > 0.999 * self->sum ? self->slow_steps + !is_widening : 0;
            return accept(diag, self, at, factor);
        }
        radius = stride.length * (ratio > -1 ? 0.5 : 0.25);
        radius = is_leap ? fmin(radius, size) : radius;
    }
    return MOVE_NONE;
}
