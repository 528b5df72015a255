#include "optim/descent/newton.h"

#include "base/interrupt.h"
#include "optim/descent/corner.h"
#include "optim/descent/inspect.h"
#include "optim/descent/runaway.h"

// The matrix is used up to this many unknowns, and up to the next where conjugate gradients fail.
constexpr int64_t DENSE_UNKNOWNS = 150;
constexpr int64_t MOST_DENSE_UNKNOWNS = 1500;
constexpr int MOST_ATTEMPTS = 120;
constexpr int MOST_ESCAPES = 100;
constexpr int MOST_HIDDEN_ESCAPES = 3;
constexpr int MOST_IDLE_STEPS = 100;
// So many short steps in a row, each cut off by the region, are a search that is caught on a kink.
constexpr int MOST_CRAMPED_STEPS = 20;
// A crawl along a flat, winding valley is reviewed after each stretch of this many steps.
constexpr int STRETCH_STEPS = 500;
// After so many steps, an unknown that still doubles for next to no gain is taken to have no limit.
constexpr int LONG_CRAWL = 10'000;
// Parts of an unknown's size: after a step of NEAR the Hessian is as good as it was, and one of LAST ends the search.
constexpr double NEAR = 1e-7;
constexpr double LAST = 1e-13;

struct Newton {
    Objective *objective;
    int64_t n;
    Model *model;
    Prober prober;
    Point next;
    Trail trail;
    double *reach; // the trail's
    double *step, *last_step, *scratch[2];
    Pool pool;
    struct Course {
        bool has_model;
        bool is_near;     // the model's Hessian serves for the next point
        bool was_near;    // it has done so once already
        bool is_polished; // the last step was the last that is worth making
        bool met_edge;    // a trial from this point was outside the domain
        double growth;    // the radius as a multiple of the last step; 0 where there was none
        double boldness;  // for the next model
        double noise;     // of the value at this point; nan until it is needed
        double fall, first_fall, fall_before_stretch;
        int64_t steps;
        int escapes, hidden_escapes, idle_steps, cramped_steps;
        Finding finding;
        Finding foreseen; // for the point that the last step went to
    } course;
};

bool newton_is_dense(Objective *objective) {
    int64_t n = objective_problem(objective)->size;
    return n <= 20 || (n <= DENSE_UNKNOWNS && (double)n * objective_traits(objective)->work < 1e9);
}

Newton *newton_new(Diag *diag, Objective *objective) {
    int64_t n = objective_problem(objective)->size;
    Newton *self = g_new(Newton, 1);
    *self = (Newton){.objective = objective, .n = n};
    double **vectors[] = {&self->step, &self->last_step, &self->scratch[0], &self->scratch[1]};
    pool_take_each(diag, &self->pool, n, G_N_ELEMENTS(vectors), vectors);
    self->trail = trail_take(diag, &self->pool, n);
    self->reach = self->trail.reach;
    self->next = point_take(diag, &self->pool, n);
    self->prober = (Prober){objective, n, self->reach, point_take(diag, &self->pool, n),
                            pool_take(diag, &self->pool, n <= MOST_DENSE_UNKNOWNS ? 2 * n : 0)};
    if (!self->pool.failed) {
        self->model = (newton_is_dense(objective) ? spectrum_new : krylov_new)(diag, objective, self->reach);
    }
    if (!self->model) {
        g_clear_pointer(&self, newton_free);
    }
    return self;
}

void newton_free(Newton *newton) {
    if (newton) {
        model_free(newton->model);
        pool_clear(&newton->pool);
        g_free(newton);
    }
}

void newton_begin(Newton *newton, const Trail *trail) {
    trail_copy(trail, &newton->trail);
    newton_disturb(newton);
}

void newton_disturb(Newton *newton) {
    newton->course = (struct Course){};
}

Finding newton_finding(const Newton *newton) {
    return newton->course.finding;
}

double newton_fall(const Newton *newton) {
    return newton->course.fall;
}

static bool prepare(Diag *diag, Newton *self, const Point *at) {
    struct Course *course = &self->course;
    Model *model = self->model;
    if (model->is_unsolved && self->n <= MOST_DENSE_UNKNOWNS) {
        model = spectrum_new(diag, self->objective, self->reach);
        if (!model) {
            return false;
        }
        model_free(self->model);
        self->model = model;
        course->has_model = course->is_near = false;
    }
    model->at = at;
    if (course->has_model) {
        return true;
    }
    trail_note(&self->trail, at->x, at->value);
    course->has_model = true;
    course->met_edge = false;
    course->noise = NAN;
    course->was_near = course->is_near;
    model->boldness = course->boldness;
    course->boldness = 0;
    return model->update(diag, model, course->is_near);
}

static double noise_at(Newton *self, const Point *at) {
    if (isnan(self->course.noise)) {
        self->course.noise = point_noise(self->objective, at);
    }
    return self->course.noise;
}

// The length of a step as large as the unknowns themselves.
static double own_size(const Newton *self) {
    double size = vector_weighted_norm(self->n, self->reach, self->model->scale);
    return size > 0 ? size : vector_norm(self->n, self->model->scale);
}

// Newton's own step, or a long one where it has no end.
static Stride wide_step(Newton *self) {
    Stride stride = self->model->step(self->model, INFINITY, false, self->step);
    return isfinite(stride.length) ? stride : self->model->step(self->model, own_size(self), false, self->step);
}

// How much of each unknown's gradient comes from the others, or could by rounding, as a size of that unknown.
static void find_coupling(Newton *self, const double *x, double *coupling) {
    Model *model = self->model;
    int64_t n = self->n;
    double *mixture = self->prober.trial.x, *image = self->prober.trial.gradient;
    vector_zero(n, coupling);
    for (int draw = 0; draw < 2; draw++) {
        vector_random(n, draw, mixture);
        for (int64_t i = 0; i < n; i++) {
            mixture[i] *= x[i];
        }
        model->multiply(model, mixture, image);
        vector_reach(n, image, coupling);
    }
    double most = vector_largest(n, self->reach, nullptr), least = 1e-5 * model_extent(model);
    for (int64_t i = 0; i < n; i++) {
        coupling[i] = fmin(fmax(coupling[i] / model->scale[i], least) / model->scale[i], most);
    }
}

bool newton_remainder(Diag *diag, Newton *newton, const Point *at, Remainder *remainder) {
    if (!prepare(diag, newton, at)) {
        return false;
    }
    double *sizes = newton->scratch[0];
    remainder->drop = wide_step(newton).drop;
    find_coupling(newton, at->x, sizes);
    vector_reach(newton->n, newton->reach, sizes);
    remainder->distance = vector_largest(newton->n, newton->step, sizes);
    return true;
}

void newton_yardstick(Newton *newton, double *sizes) {
    const double *x = newton->model->at->x;
    find_coupling(newton, x, sizes);
    for (int64_t i = 0; i < newton->n; i++) {
        sizes[i] = x[i] == 0 ? fmax(newton->reach[i], sizes[i]) : fmax(fabs(x[i]), 1e-3 * sizes[i]);
    }
}

bool newton_curvatures(Newton *newton, double *least, double *greatest) {
    constexpr int64_t FEW = 16;
    int64_t n = newton->n;
    double hessian[FEW * FEW], values[FEW];
    for (int64_t i = 0; i < n && n <= FEW; i++) {
        vector_zero(n, values);
        values[i] = 1;
        newton->model->multiply(newton->model, values, hessian + i * n);
    }
    if (n == 0 || n > FEW || !dense_eigen(&(Diag){}, n, hessian, values, false)) {
        return false;
    }
    *least = values[0];
    *greatest = values[n - 1];
    return true;
}

static Move end_at(Newton *self, Finding finding) {
    self->course.finding = finding;
    return MOVE_NONE;
}

// Goes to `next`, having gained `fall`.
static Move advance(Newton *self, Point *at, double fall) {
    struct Course *course = &self->course;
    course->idle_steps = fall <= course->noise && fall <= 1e-9 * course->fall ? course->idle_steps + 1 : 0;
    course->fall += fall;
    course->first_fall = course->first_fall > 0 ? course->first_fall : fall;
    course->has_model = false;
    vector_along(self->n, self->next.x, -1, at->x, self->last_step);
    point_copy(self->n, &self->next, at);
    return MOVE_MADE;
}

// Goes to `next` or, where the slope there is still steep, beyond it.
static Move advance_far(Newton *self, Point *at, double fall) {
    int64_t n = self->n;
    vector_along(n, self->next.x, -1, at->x, self->step);
    double slope = dense_dot(n, self->next.gradient, self->step);
    if (slope < 0.2 * dense_dot(n, at->gradient, self->step)) {
        Ground ground = GROUND_UNKNOWN;
        double value = self->next.value;
        double t = probe_extend(&self->prober, at, self->step, &self->next, &ground);
        if (ground != GROUND_UNKNOWN) {
            // The point that is kept should be plainly far along the way, but not at the end of the numbers.
            double far =
                1e6 * fmax(vector_largest(n, self->reach, nullptr), 1) / vector_largest(n, self->step, nullptr);
            Point *trial = &self->prober.trial;
            if (far > 1 && far < t && point_along(self->objective, at->x, far, self->step, trial) &&
                trial->value <= value) {
                point_copy(n, trial, &self->next);
            }
            vector_scale(n, t, self->step, self->step);
            self->course.foreseen = probe_blame(&self->prober, ground, at->x, self->step);
        }
        fall += fmax(value - self->next.value, 0);
        self->course.is_near &= t == 1;
    }
    return advance(self, at, fall);
}

// Sets to 0 the unknowns that have shrunk below `part` of `sizes`, where the point is then at least as good.
static bool zeros_are_better(Newton *self, const Point *at, const double *sizes, double part) {
    int64_t n = self->n;
    double *move = self->scratch[1];
    for (int64_t i = 0; i < n; i++) {
        move[i] = fabs(at->x[i]) <= part * sizes[i] ? -at->x[i] : 0;
    }
    if (vector_largest(n, move, nullptr) == 0) {
        return false;
    }
    if (!point_along(self->objective, at->x, 1, move, &self->next)) {
        // The tip of sqrt(x^2 + y^2) has a value but no slope. The probes will judge it by values.
        for (int64_t i = 0; i < n; i++) {
            self->next.gradient[i] = isfinite(self->next.gradient[i]) ? self->next.gradient[i] : 0;
        }
        return self->next.value < at->value;
    }
    double rise = self->next.value - at->value, slope = dense_dot(n, self->next.gradient, move);
    if (rise > 0 && rise > noise_at(self, at)) {
        return false;
    }
    return slope <= 0 || slope <= objective_slope_noise(self->objective, self->next.x, move);
}

static Move go_to_zeros(Newton *self, Point *at) {
    if (self->next.value == -INFINITY) {
        return end_at(self, probe_blame(&self->prober, GROUND_FALLS, at->x, self->scratch[1]));
    }
    // A size that only rounding gave an unknown says nothing of its scale.
    double extent = model_extent(self->model);
    for (int64_t i = 0; i < self->n; i++) {
        self->reach[i] =
            self->next.x[i] == 0 && self->reach[i] * self->model->scale[i] < LAST * extent ? 0 : self->reach[i];
    }
    self->course.is_near = self->course.is_polished = false;
    self->course.growth = 0;
    return advance(self, at, fmax(at->value - self->next.value, 0));
}

static Finding mind_runaways(const Newton *self, Finding finding) {
    bool has_plunged = self->course.fall > 1e50 * self->course.first_fall;
    Suspect suspect = {&self->prober, self->model,      &self->trail,    self->step,
                       has_plunged,   self->scratch[0], self->scratch[1]};
    return runaway_review(&suspect, finding);
}

// Goes on from the lower point that a probe has found.
static Move escape(Newton *self, Point *at, Finding finding) {
    struct Course *course = &self->course;
    const Point *lower = &self->prober.trial;
    if (lower->value == -INFINITY || course->escapes++ >= 2 * MOST_ESCAPES) {
        finding.ground = lower->value == -INFINITY ? GROUND_FALLS : GROUND_ROUGH;
        return end_at(self, finding);
    }
    course->hidden_escapes += at->value - lower->value <= noise_at(self, at);
    course->is_near = course->is_polished = false;
    course->idle_steps = 0;
    course->growth = 2;
    point_copy(self->n, lower, &self->next);
    vector_along(self->n, lower->x, -1, at->x, self->step);
    return advance_far(self, at,
                       fmax(at->value - lower->value, fabs(dense_dot(self->n, lower->gradient, self->step)) / 2));
}

// The point is stationary to rounding, and `step` is what is left of Newton's step.
static Move settle(Newton *self, Point *at) {
    struct Course *course = &self->course;
    double *sizes = self->scratch[0];
    if (course->escapes < MOST_ESCAPES) {
        find_coupling(self, at->x, sizes);
        vector_reach(self->n, self->reach, sizes);
        if (zeros_are_better(self, at, sizes, 1e-8) || zeros_are_better(self, at, sizes, 1e-13)) {
            course->escapes += MOST_ESCAPES / 10;
            return go_to_zeros(self, at);
        }
    }
    bool by_slope = course->hidden_escapes < MOST_HIDDEN_ESCAPES;
    Inspection inspection = {&self->prober, self->model, self->step,      self->trail.start,
                             by_slope,      sizes,       self->scratch[1]};
    Finding finding = inspect_point(&inspection);
    return finding.ground == GROUND_UNKNOWN ? escape(self, at, finding) : end_at(self, mind_runaways(self, finding));
}

// No step makes progress.
static Move give_up(Newton *self, Point *at) {
    const struct Course *course = &self->course;
    Stride stride = wide_step(self);
    if (stride.drop <= 10 * noise_at(self, at) &&
        (stride.drop <= 1e-9 * course->fall || !objective_traits(self->objective)->is_piecewise) && !course->met_edge) {
        return settle(self, at);
    }
    if (zeros_are_better(self, at, self->reach, 1e-8)) {
        return go_to_zeros(self, at);
    }
    Ground ground = course->met_edge ? GROUND_EDGE : GROUND_ROUGH;
    vector_scale(self->n, 1e-9 / vector_largest(self->n, self->step, self->reach), self->step, self->step);
    Finding finding = mind_runaways(self, probe_blame(&self->prober, ground, at->x, self->step));
    if (finding.ground == GROUND_ROUGH) {
        finding.ground = corner_judge(&self->prober, at, noise_at(self, at));
        finding.is_corner = true;
        self->course.escapes += 3;
    }
    return finding.ground == GROUND_UNKNOWN ? escape(self, at, finding) : end_at(self, finding);
}

// Whether the slope along the step is no more than noise. Parts that rounding would swallow must not speak for the
// rest.
static bool is_lost_in_noise(Newton *self, const Point *at) {
    double *part = self->scratch[0];
    for (int64_t i = 0; i < self->n; i++) {
        part[i] = fabs(self->step[i]) > LAST * fabs(at->x[i]) ? self->step[i] : 0;
    }
    double slope = dense_dot(self->n, at->gradient, part);
    return slope == 0 || fabs(slope) <= objective_slope_noise(self->objective, at->x, part);
}

// The fall on the way to `next` by the trapezoid rule, which rounding in the value does not touch.
static double fall_by_slopes(Newton *self, const Point *at) {
    double *made = self->scratch[0];
    vector_along(self->n, self->next.x, -1, at->x, made);
    return -(dense_dot(self->n, at->gradient, made) + dense_dot(self->n, self->next.gradient, made)) / 2;
}

// Makes a last tiny step where it helps.
static Move polish(Newton *self, Point *at) {
    double least = fmax(least_step(self->objective), DBL_EPSILON / 4);
    if (self->course.is_polished || vector_largest(self->n, self->step, at->x) <= least ||
        !point_along(self->objective, at->x, 1, self->step, &self->next) || !(fall_by_slopes(self, at) > 0) ||
        self->next.value > at->value + 1e-12 * fabs(at->value)) {
        return settle(self, at);
    }
    self->course.is_polished = self->course.is_near = true;
    return advance(self, at, fall_by_slopes(self, at));
}

static double first_radius(Newton *self) {
    if (self->course.growth > 0) {
        return self->course.growth * vector_weighted_norm(self->n, self->last_step, self->model->scale);
    }
    return self->model->lowest >= 0 && isfinite(self->model->lowest) ? wide_step(self).length * 1.01 : own_size(self);
}

static Move search(Newton *self, Point *at) {
    struct Course *course = &self->course;
    int64_t n = self->n;
    double radius = first_radius(self);
    radius = radius > 0 ? radius : own_size(self);
    bool is_blind = false; // rounding hides the change in value
    for (int attempt = 0; attempt < MOST_ATTEMPTS && !interrupt_pending(); attempt++) {
        Stride stride = self->model->step(self->model, radius, !is_blind, self->step);
        double part = vector_largest(n, self->step, at->x);
        if (stride.is_full && part <= fmax(LAST, least_step(self->objective))) {
            return polish(self, at);
        }
        if (part <= DBL_EPSILON && (is_blind || stride.drop > 10 * noise_at(self, at))) {
            break;
        }
        bool is_inside = point_along(self->objective, at->x, 1, self->step, &self->next);
        if (self->next.value == -INFINITY) {
            return end_at(self, probe_blame(&self->prober, GROUND_FALLS, at->x, self->step));
        }
        course->met_edge |= !is_inside && self->next.value != INFINITY;
        double fall = is_inside ? at->value - self->next.value : -INFINITY;
        bool is_clear = fall > 0.1 * stride.drop && fall > 100 * value_grain(at->value);
        // A tiny full step after which the slope has all but gone needs no measuring of noise.
        bool is_closing = stride.is_full && part <= NEAR && fall >= -1e-12 * fabs(at->value) &&
                          fabs(dense_dot(n, self->next.gradient, self->step)) <= 1e-3 * stride.drop;
        if (!is_clear && !is_closing && !is_blind && stride.drop <= 10 * noise_at(self, at)) {
            if (runaway_is_swamped(self->objective, &self->trail, at)) {
                return end_at(self, mind_runaways(self, (Finding){}));
            }
            is_blind = true;
            radius = wide_step(self).length * 1.01;
            if (is_lost_in_noise(self, at)) {
                return settle(self, at);
            }
            continue;
        }
        if (!is_clear &&
            (is_closing || (is_blind && fabs(fall) <= 10 * noise_at(self, at) && stride.drop <= 10 * course->noise))) {
            fall = fall_by_slopes(self, at);
        }
        if (fall > 0.1 * stride.drop) {
            course->boldness = stride.bends ? stride.length : 0;
            course->growth = region_growth(fall / stride.drop, radius, stride);
            course->is_near =
                stride.is_full && part <= NEAR && !course->was_near && self->model->lowest > SOFT_CURVATURE;
            course->is_polished = false;
            bool is_cramped = !stride.is_full && objective_traits(self->objective)->is_piecewise &&
                              vector_largest(n, self->step, self->reach) < 1e-2 &&
                              fall < 1e-4 * (self->trail.first_value - at->value);
            course->cramped_steps = is_cramped ? course->cramped_steps + 1 : 0;
            return advance_far(self, at, fall);
        }
        radius = fmin(stride.length / (is_inside ? 4 : 8), course->growth > 0 ? INFINITY : own_size(self));
    }
    return interrupt_pending() ? MOVE_NONE : give_up(self, at);
}

// Whether a whole stretch of steps has gained no more than rounding, or than the last digits of x would where the value
// is 0.
static bool has_its_value(Newton *self, const Point *at) {
    struct Course *course = &self->course;
    if (++course->steps % STRETCH_STEPS != 0) {
        return false;
    }
    double gain = course->fall - course->fall_before_stretch;
    double nothing = pow(1e-9 * own_size(self), 2);
    course->fall_before_stretch = course->fall;
    return gain <= 1e-12 * (self->trail.first_value - at->value) &&
           (gain <= 100 * noise_at(self, at) || fmax(gain, fabs(at->value)) <= nothing) &&
           trail_runaway(&self->trail, at->x, at->value, false) < 0;
}

Move newton_step(Diag *diag, Newton *newton, Point *at) {
    struct Course *course = &newton->course;
    course->finding = course->foreseen;
    if (course->finding.ground != GROUND_UNKNOWN) {
        return MOVE_NONE;
    }
    // Steps towards 0 would go on until they underflow.
    bool is_vanishing = course->growth > 0 && vector_largest(newton->n, newton->last_step, newton->reach) <= NEAR;
    if (!prepare(diag, newton, at)) {
        return MOVE_FAILED;
    }
    Move move = MOVE_NONE;
    int64_t runaway = course->steps % STRETCH_STEPS == 0 ? trail_runaway(&newton->trail, at->x, at->value, true) : -1;
    if (is_vanishing && zeros_are_better(newton, at, newton->reach, 1e-8)) {
        move = go_to_zeros(newton, at);
    } else if (course->steps >= LONG_CRAWL && runaway >= 0) {
        end_at(newton, runaway_finding(GROUND_FADES, at->x, runaway));
    } else if (has_its_value(newton, at)) {
        end_at(newton, mind_runaways(newton, (Finding){GROUND_MINIMUM, .is_soft = true, .is_flat = true}));
    } else {
        bool has_hope = course->idle_steps < MOST_IDLE_STEPS && course->cramped_steps < MOST_CRAMPED_STEPS;
        move = has_hope ? search(newton, at) : give_up(newton, at);
    }
    if (interrupt_pending()) {
        course->finding = (Finding){};
    }
    return objective_check(diag, newton->objective) ? move : MOVE_FAILED;
}
