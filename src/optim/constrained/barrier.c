#include "optim/constrained/barrier.h"

#include "base/interrupt.h"
#include "optim/constrained/units.h"

// A point is centred once its errors are within this many times mu.
constexpr double NEAR_CENTRE = 10;
// A pull towards each linear limit, so that the barrier does not push an unknown away for ever.
constexpr double DAMPING = 0.03;
constexpr double FILTER_MARGIN = 1e-5;
constexpr double ARMIJO = 1e-8;
constexpr double SHORTEST_STEP = 1e-10;
constexpr int CORRECTIONS = 4;
constexpr int MOST_PREDICTIONS = 150;

typedef struct {
    double breach, value;
} Score;

Barrier *barrier_new(Diag *diag, Kkt *kkt) {
    Nlp *nlp = kkt->nlp;
    Barrier *self = g_new(Barrier, 1);
    *self = (Barrier){.nlp = nlp, .kkt = kkt, .filter = g_array_new(false, false, sizeof(Score))};
    self->at = iterate_take(diag, &self->pool, nlp);
    self->trial = iterate_take(diag, &self->pool, nlp);
    pool_take_each(diag, &self->pool, nlp->n, 3, (double **[]){&self->rx, &self->dx, &self->second_dx});
    pool_take_each(diag, &self->pool, nlp->m, 13,
                   (double **[]){&self->slack, &self->trial_slack, &self->damping, &self->target, &self->ry, &self->dy,
                                 &self->ds, &self->second_dy, &self->second_ds, &self->earlier_slack[0],
                                 &self->earlier_slack[1], &self->earlier_y[0], &self->earlier_y[1]});
    if (self->pool.failed) {
        g_clear_pointer(&self, barrier_free);
    }
    return self;
}

void barrier_free(Barrier *barrier) {
    if (barrier) {
        g_array_unref(barrier->filter);
        pool_clear(&barrier->pool);
        g_free(barrier);
    }
}

// How far the rows are from c + s = 0, rounding aside, and the barrier function.
static Score score_of(const Barrier *self, const Iterate *at, const double *slack) {
    const Nlp *nlp = self->nlp;
    double breach = 0, barrier = 0;
    for (int i = 0; i < nlp->m; i++) {
        if (nlp->role[i] <= ROW_BELOW) {
            breach += fmax(fabs(at->c[i] + slack[i]) - 4 * DBL_EPSILON * at->sizes[i], 0) / nlp->row_unit[i];
        }
        if (nlp_is_inequality(nlp, i)) {
            barrier += self->damping[i] * slack[i] - log(slack[i] / nlp->row_unit[i]);
        }
    }
    return (Score){breach, (at->f + self->mu * barrier) / nlp->value_unit};
}

void barrier_forget(Barrier *barrier) {
    g_array_set_size(barrier->filter, 0);
    barrier->steps_at_mu = barrier->idle_steps = barrier->short_steps = 0;
}

static void remember(Barrier *self) {
    int m = self->nlp->m;
    vector_copy(m, self->earlier_slack[0], self->earlier_slack[1]);
    vector_copy(m, self->earlier_y[0], self->earlier_y[1]);
    vector_copy(m, self->slack, self->earlier_slack[0]);
    vector_copy(m, self->at.y, self->earlier_y[0]);
    self->earlier_mu = self->mu;
}

double barrier_ceiling(const Barrier *barrier) {
    const Iterate *at = &barrier->at;
    double doubt = barrier->mu + 1e-12 * fabs(at->f);
    for (int i = 0; i < barrier->nlp->m; i++) {
        doubt += barrier->mu + fabs(at->y[i] * (at->c[i] + barrier->slack[i]));
    }
    return at->f + NEAR_CENTRE * doubt;
}

bool barrier_is_active(const Barrier *barrier, int row) {
    int k = barrier->is_predicting && barrier->mu > 0.2 * barrier->earlier_mu;
    return barrier->slack[row] < 0.01 * barrier->nlp->row_unit[row] &&
           barrier->slack[row] * barrier->earlier_y[k][row] < barrier->at.y[row] * barrier->earlier_slack[k][row];
}

// Those of the equations that best balance the gradient, unless they are absurd.
static bool guess_multipliers(Diag *diag, Barrier *self) {
    const Nlp *nlp = self->nlp;
    Kkt *kkt = self->kkt;
    kkt_reset(kkt);
    kkt->is_flat = true;
    for (int i = 0; i < nlp->m; i++) {
        double unit = nlp->row_unit[i];
        kkt->give[i] = nlp->role[i] == ROW_EQUAL ? 1e-10 * unit * unit / nlp->value_unit : INFINITY;
    }
    nlp_imbalance(nlp, self->at.y, self->rx);
    vector_zero(nlp->m, self->ry);
    bool is_sound = false;
    if (!kkt_factor(diag, kkt, 1, &is_sound)) {
        return false;
    }
    is_sound = kkt_solve(kkt, self->rx, self->ry, self->dx, self->dy);
    for (int i = 0; i < nlp->m; i++) {
        is_sound &= fabs(self->dy[i]) * nlp->row_unit[i] < 1e3 * nlp->value_unit;
    }
    if (is_sound) {
        vector_along(nlp->m, self->at.y, -1, self->dy, self->at.y);
    }
    return true;
}

bool barrier_begin(Diag *diag, Barrier *barrier, double margin, double level) {
    const Nlp *nlp = barrier->nlp;
    Iterate *at = &barrier->at;
    barrier->mu = level * nlp->value_unit;
    barrier->shift = 0;
    bool has_curved_equations = false;
    for (int i = 0; i < nlp->m; i++) {
        double least = (nlp->role[i] == ROW_BOUND ? 1e-30 : margin) * nlp->row_unit[i];
        // Mehrotra's steps do best from far inside.
        double slack = barrier->is_predicting ? fabs(at->c[i]) : -at->c[i];
        barrier->slack[i] = nlp_is_inequality(nlp, i) ? fmax(slack, least) : 0;
        at->y[i] = nlp_is_inequality(nlp, i) ? barrier->mu / barrier->slack[i] : 0;
        barrier->damping[i] =
            nlp_is_inequality(nlp, i) && nlp->is_straight[i] ? DAMPING / fmax(nlp->row_unit[i], barrier->slack[i]) : 0;
        has_curved_equations |= nlp->role[i] == ROW_EQUAL && !nlp->is_straight[i];
    }
    barrier->most_breach = 1e4 * fmax(1, score_of(barrier, at, barrier->slack).breach);
    barrier_forget(barrier);
    remember(barrier);
    remember(barrier);
    return !has_curved_equations || guess_multipliers(diag, barrier);
}

void barrier_tighten(Barrier *barrier) {
    remember(barrier);
    units_update(barrier->nlp, &barrier->at, 1e-2);
    barrier->mu *= CLAMP(sqrt(barrier->mu / barrier->nlp->value_unit), 0.01, 0.2);
    barrier_forget(barrier);
}

// Leaves minus the gradient of the barrier problem's Lagrangian in rx.
static void take_imbalance(Barrier *self, double damped_mu) {
    const Nlp *nlp = self->nlp;
    vector_along(nlp->m, self->at.y, -damped_mu, self->damping, self->ry);
    nlp_imbalance(nlp, self->ry, self->rx);
    for (int j = 0; j < nlp->n; j++) {
        self->rx[j] = nlp_is_fixed(nlp, j) ? 0 : -self->rx[j];
    }
    self->imbalance = vector_norm(nlp->n, self->rx);
}

static bool is_centred(const Barrier *self) {
    const Nlp *nlp = self->nlp;
    double error = 0;
    for (int j = 0; j < nlp->n; j++) {
        error = fmax(error, fabs(self->rx[j]) * nlp->unit[j]);
    }
    for (int i = 0; i < nlp->m; i++) {
        error = fmax(error, fabs(self->at.c[i] + self->slack[i]) / nlp->row_unit[i] * nlp->value_unit);
        error = fmax(error, nlp_is_inequality(nlp, i) ? fabs(self->slack[i] * self->at.y[i] - self->mu) : 0);
    }
    return error <= NEAR_CENTRE * self->mu;
}

// The right side for a step that aims each s*y at its target.
static void aim(Barrier *self) {
    const Nlp *nlp = self->nlp;
    for (int i = 0; i < nlp->m; i++) {
        double c = nlp->role[i] == ROW_BOUND ? -self->slack[i] : self->at.c[i];
        self->ry[i] = -c - (nlp_is_inequality(nlp, i) ? self->target[i] / self->at.y[i] : 0);
    }
}

// `ry` must be the right side that gave dx.
static void follow_with_slacks(const Barrier *self, const double *dx, double *ds) {
    const Nlp *nlp = self->nlp;
    for (int i = 0; i < nlp->m; i++) {
        double breach = nlp->role[i] == ROW_BOUND ? 0 : -self->ry[i] - self->target[i] / self->at.y[i] + self->slack[i];
        ds[i] = nlp_is_inequality(nlp, i) ? -breach - sparse_dot(&nlp->jacobian, i, dx) : 0;
    }
}

// The longest part of a step, up to all of it, that keeps a share `keep` of each inequality's number.
static double reach(const Nlp *nlp, const double *values, const double *step, double keep) {
    double length = 1;
    for (int i = 0; i < nlp->m; i++) {
        if (nlp_is_inequality(nlp, i) && values[i] + length * step[i] < keep * values[i]) {
            length = (keep - 1) * values[i] / step[i];
        }
    }
    return length;
}

static double share_to_keep(const Barrier *self) {
    return CLAMP(self->mu / self->nlp->value_unit, 1e-6, 0.01);
}

static bool find_direction(Diag *diag, Barrier *self, double mu, double *shift) {
    Nlp *nlp = self->nlp;
    Kkt *kkt = self->kkt;
    kkt_reset(kkt);
    kkt->is_rough = true;
    for (int i = 0; i < nlp->m; i++) {
        self->target[i] = mu;
        if (nlp->role[i] != ROW_IDLE) {
            kkt->give[i] = nlp->role[i] == ROW_EQUAL ? 0 : self->slack[i] / self->at.y[i];
        }
    }
    aim(self);
    nlp_curve(nlp, self->at.x, 1, self->at.y);
    *shift = self->shift;
    if (!kkt_descend(diag, kkt, shift, self->rx, self->ry, self->dx, self->dy)) {
        return false;
    }
    self->shift = *shift > 0 && isfinite(*shift) ? *shift : self->shift;
    follow_with_slacks(self, self->dx, self->ds);
    return true;
}

static bool try_step(Barrier *self, double length, const double *dx, const double *ds) {
    Nlp *nlp = self->nlp;
    vector_along(nlp->n, self->at.x, length, dx, self->trial.x);
    vector_along(nlp->m, self->slack, length, ds, self->trial_slack);
    nlp_clip(nlp, 0, self->trial.x);
    if (!nlp_evaluate(nlp, &self->trial)) {
        return false;
    }
    for (int i = 0; i < nlp->m; i++) {
        if (nlp->role[i] == ROW_BELOW && !nlp->is_straight[i]) {
            self->trial_slack[i] = fmax(self->trial_slack[i], -self->trial.c[i]);
        }
    }
    return true;
}

// False where the trial point has no derivatives.
static bool accept(Barrier *self, double length, double dual_length, const double *dy) {
    Nlp *nlp = self->nlp;
    if (!nlp_differentiate(nlp, self->trial.x)) {
        nlp_differentiate(nlp, self->at.x);
        return false;
    }
    for (int i = 0; i < nlp->m; i++) {
        double y = self->at.y[i] + (nlp_is_inequality(nlp, i) ? dual_length : length) * dy[i];
        double central = self->mu / self->trial_slack[i];
        self->trial.y[i] = nlp_is_inequality(nlp, i) ? CLAMP(y, 1e-10 * central, 1e10 * central) : y;
    }
    iterate_copy(nlp, &self->trial, &self->at);
    vector_copy(nlp->m, self->trial_slack, self->slack);
    self->steps_at_mu++;
    return true;
}

static double mean_product(const Barrier *self, double length, double dual_length) {
    const Nlp *nlp = self->nlp;
    double sum = 0, count = 0;
    for (int i = 0; i < nlp->m; i++) {
        if (nlp_is_inequality(nlp, i)) {
            sum += (self->slack[i] + length * self->ds[i]) * (self->at.y[i] + dual_length * self->dy[i]);
            count++;
        }
    }
    return sum / count;
}

// Makes no step, and stops predicting, where the problem turns out not to suit.
static bool predict_and_correct(Diag *diag, Barrier *self) {
    const Nlp *nlp = self->nlp;
    double shift = 0;
    if (self->mu < 0.2 * self->earlier_mu) {
        remember(self);
    }
    take_imbalance(self, 0);
    if (!find_direction(diag, self, 0, &shift)) {
        return false;
    }
    double mu = mean_product(self, 0, 0);
    double gain = mean_product(self, reach(nlp, self->slack, self->ds, 0), reach(nlp, self->at.y, self->dy, 0)) / mu;
    double target = mu * CLAMP(gain * gain * gain, 1e-4, 1);
    for (int i = 0; i < nlp->m; i++) {
        self->target[i] = target - self->ds[i] * self->dy[i];
    }
    take_imbalance(self, target);
    aim(self);
    self->is_predicting = shift <= 1e-4 && mu > 0 && self->steps_at_mu < MOST_PREDICTIONS && self->short_steps < 8 &&
                          kkt_solve(self->kkt, self->rx, self->ry, self->dx, self->dy);
    if (!self->is_predicting) {
        return true;
    }
    follow_with_slacks(self, self->dx, self->ds);
    double keep = fmax(share_to_keep(self), 1e-3);
    double length = reach(nlp, self->slack, self->ds, keep), dual_length = reach(nlp, self->at.y, self->dy, keep);
    if (sparse_entries(&nlp->hessian) > 0 &&
        vector_largest(sparse_entries(&nlp->hessian), nlp->hessian.value, nullptr) > 0) {
        length = dual_length = fmin(length, dual_length);
    }
    self->short_steps = fmin(length, dual_length) < 1e-3 ? self->short_steps + 1 : 0;
    self->is_predicting =
        try_step(self, length, self->dx, self->ds) && accept(self, dual_length, dual_length, self->dy);
    self->mu = mean_product(self, 0, 0);
    return true;
}

typedef struct {
    Score now;
    double slope, grain; // of the barrier function: along the whole step, and its rounding
} Line;

static bool counts_on_descent(const Line *line, double length) {
    return line->slope < 0 && line->now.breach <= 1e-4 && length * pow(-line->slope, 2.3) > pow(line->now.breach, 1.1);
}

static bool passes(Barrier *self, const Line *line, double length, Score score) {
    if (!(score.breach <= self->most_breach) || !isfinite(score.value)) {
        return false;
    }
    score.value -= line->grain;
    for (guint k = 0; k < self->filter->len; k++) {
        Score entry = g_array_index(self->filter, Score, k);
        if (score.breach >= entry.breach && score.value >= entry.value) {
            return false;
        }
    }
    Score now = line->now;
    if (counts_on_descent(line, length)) {
        return score.value <= now.value + ARMIJO * length * line->slope;
    }
    return score.breach < (1 - FILTER_MARGIN) * now.breach || score.value <= now.value - 1e-8 * now.breach;
}

// Bends a step that the curvature of the constraints has spoilt. The trial point is that step's.
static bool correct(Barrier *self, const Line *line, double first_length, Score score) {
    const Nlp *nlp = self->nlp;
    double length = first_length, keep = share_to_keep(self), last = INFINITY;
    aim(self);
    for (int k = 0; k < CORRECTIONS && score.breach < 0.99 * last; k++) {
        last = score.breach;
        for (int i = 0; i < nlp->m; i++) {
            if (nlp->role[i] <= ROW_BELOW) {
                double rest = nlp->role[i] == ROW_BELOW ? self->slack[i] - self->target[i] / self->at.y[i] : 0;
                self->ry[i] = rest + length * (self->ry[i] - rest) - (self->trial.c[i] + self->trial_slack[i]);
            }
        }
        if (!kkt_solve(self->kkt, self->rx, self->ry, self->second_dx, self->second_dy)) {
            return false;
        }
        follow_with_slacks(self, self->second_dx, self->second_ds);
        length = reach(nlp, self->slack, self->second_ds, keep);
        if (!try_step(self, length, self->second_dx, self->second_ds)) {
            return false;
        }
        score = score_of(self, &self->trial, self->trial_slack);
        if (passes(self, line, first_length, score)) {
            return accept(self, length, reach(nlp, self->at.y, self->second_dy, keep), self->second_dy);
        }
    }
    return false;
}

static Line line_of(const Barrier *self) {
    const Nlp *nlp = self->nlp;
    double slope = dense_dot(nlp->n, nlp->gradient, self->dx);
    for (int i = 0; i < nlp->m; i++) {
        slope += nlp_is_inequality(nlp, i) ? self->mu * (self->damping[i] - 1 / self->slack[i]) * self->ds[i] : 0;
    }
    Score now = score_of(self, &self->at, self->slack);
    return (Line){now, slope / nlp->value_unit, 10 * DBL_EPSILON * fabs(now.value)};
}

static Stride search(Barrier *self) {
    const Nlp *nlp = self->nlp;
    Line line = line_of(self);
    double keep = share_to_keep(self), longest = reach(nlp, self->slack, self->ds, keep);
    double dual_length = reach(nlp, self->at.y, self->dy, keep), size = units_of_step(nlp, self->dx);
    bool is_met = line.now.breach <= 1e-12 * nlp->m;
    bool is_idle = is_met && (fabs(line.slope) <= line.grain || longest * size < 1e-14);
    self->idle_steps = is_idle ? self->idle_steps + 1 : 0;
    double shortest = (is_met ? SHORTEST_STEP : 1e-6) / fmax(size, 1);
    for (int halvings = 0; (halvings == 0 || ldexp(longest, -halvings) > shortest) && !interrupt_pending();
         halvings++) {
        double length = ldexp(longest, -halvings);
        if (!try_step(self, length, self->dx, self->ds)) {
            continue;
        }
        Score score = score_of(self, &self->trial, self->trial_slack);
        bool is_taken = passes(self, &line, length, score) || (is_idle && size < 1e-8)
                            ? accept(self, length, dual_length, self->dy)
                            : halvings == 0 && !nlp->is_linear && score.breach >= line.now.breach &&
                                  correct(self, &line, length, score);
        if (is_taken) {
            if (!counts_on_descent(&line, length) && !is_met) {
                Score entry = {(1 - FILTER_MARGIN) * line.now.breach, line.now.value - 1e-8 * line.now.breach};
                g_array_append_val(self->filter, entry);
            }
            // Multipliers that blow up mean that the linearised constraints contradict each other.
            bool is_jammed = length < 1e-3 || units_of_multipliers(nlp, self->at.y) > 1e8;
            self->short_steps = is_jammed && line.now.breach > 1e-6 ? self->short_steps + 1 : 0;
            return STRIDE_MADE;
        }
    }
    return line.now.breach <= 1e-9 * nlp->m ? STRIDE_CENTRED : STRIDE_BLOCKED;
}

Stride barrier_step(Diag *diag, Barrier *barrier) {
    if (barrier->is_predicting) {
        if (!predict_and_correct(diag, barrier)) {
            return STRIDE_FAILED;
        }
        if (barrier->is_predicting) {
            return STRIDE_MADE;
        }
        barrier_forget(barrier);
    }
    take_imbalance(barrier, barrier->mu);
    if (barrier->idle_steps >= 3 || (barrier->steps_at_mu > 0 && is_centred(barrier))) {
        return STRIDE_CENTRED;
    }
    double shift = 0;
    if (!find_direction(diag, barrier, barrier->mu, &shift)) {
        return STRIDE_FAILED;
    }
    return isinf(shift) || barrier->short_steps >= 10 ? STRIDE_BLOCKED : search(barrier);
}
