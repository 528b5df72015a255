// The second-order conditions. Inertia says whether the Lagrangian curves up along the active constraints. Where it
// curves down or hardly at all, a walk along them settles the matter by values.
#include "optim/constrained/polish.h"

#include "base/interrupt.h"
#include "optim/constrained/restore.h"
#include "optim/constrained/units.h"

constexpr int INVERSE_ITERATIONS = 12;
constexpr int MOST_ROUNDS = 8;
constexpr int CORRECTIONS = 12;
// A curvature below this share of the terms around it may be none.
constexpr double SOFT = 1e-7;

constexpr int KICKS = 8;
constexpr int BLENDS = 3;
constexpr int FEW_UNKNOWNS = 2000;

static bool is_at_limit(const Polish *self, int row) {
    const Nlp *nlp = self->nlp;
    return nlp_is_inequality(nlp, row) && !self->is_active[row] && self->at.c[row] > -1e-9 * nlp->row_unit[row];
}

static void draw_direction(Polish *self, int draw) {
    vector_random(self->nlp->n, draw, self->direction);
    for (int j = 0; j < self->nlp->n; j++) {
        self->direction[j] *= self->nlp->unit[j];
    }
}

static void aim_along_direction(Polish *self) {
    const Nlp *nlp = self->nlp;
    vector_zero(nlp->m, self->ry);
    for (int j = 0; j < nlp->n; j++) {
        self->rx[j] = self->direction[j] / nlp->unit[j] * (nlp->value_unit / nlp->unit[j]);
    }
}

// With the factors at hand. Leaves the direction one unit long, or 0 where the active rows leave no freedom.
static void iterate_inversely(Polish *self, int iterations) {
    const Nlp *nlp = self->nlp;
    double *v = self->direction;
    for (int k = 0; k < iterations; k++) {
        aim_along_direction(self);
        kkt_solve(self->kkt, self->rx, self->ry, v, self->dy);
        double size = units_of_step(nlp, v);
        if (!(size > 1e-12) || !vector_is_finite(nlp->n, v)) {
            vector_zero(nlp->n, v);
            return;
        }
        vector_scale(nlp->n, 1 / size, v, v);
    }
}

static bool find_softest(Diag *diag, Polish *self, int draw, bool *is_convex) {
    const Nlp *nlp = self->nlp;
    double shift = 0;
    polish_hold_active(self);
    self->kkt->is_rough = nlp->is_matrix_free;
    draw_direction(self, draw);
    aim_along_direction(self);
    if (!kkt_descend(diag, self->kkt, &shift, self->rx, self->ry, self->direction, self->dy)) {
        return false;
    }
    *is_convex = shift == 0;
    double size = units_of_step(nlp, self->direction);
    vector_scale(nlp->n, size > 1e-12 ? 1 / size : 0, self->direction, self->direction);
    iterate_inversely(self, *is_convex && (nlp->is_matrix_free || nlp->is_quadratic) ? 1 : INVERSE_ITERATIONS);
    return true;
}

static bool is_soft(Polish *self) {
    Nlp *nlp = self->nlp;
    if (units_of_step(nlp, self->direction) == 0) {
        return false;
    }
    nlp_hessian_times(nlp, self->direction, self->dx);
    double most = self->effect;
    for (int j = 0; j < nlp->n && !self->is_inset; j++) {
        most = fmax(most, fabs(self->direction[j]) * sparse_dot_sizes(&nlp->hessian, j, self->direction));
    }
    // Where all terms vanish together, as for x^3 at 0, only what the walk has seen can tell.
    return !(dense_dot(nlp->n, self->direction, self->dx) > SOFT * fmax(most, nlp->is_quadratic ? 0 : nlp->value_unit));
}

// Brings the trial point back onto the active rows. False where it does not get there, or breaks another row.
static bool return_to_rows(Polish *self) {
    Nlp *nlp = self->nlp;
    Iterate *trial = &self->trial;
    vector_zero(nlp->n, self->rx);
    for (int k = 0; k < CORRECTIONS; k++) {
        nlp_clip(nlp, 0, trial->x);
        if (!nlp_evaluate(nlp, trial)) {
            return false;
        }
        bool is_on = true, is_within = true;
        for (int i = 0; i < nlp->m; i++) {
            double slack = 1e-13 * nlp->row_unit[i] + 8 * DBL_EPSILON * trial->sizes[i];
            self->ry[i] = self->is_active[i] ? self->at.c[i] - trial->c[i] : 0;
            is_on &= fabs(self->ry[i]) <= slack;
            is_within &= self->is_active[i] || trial->c[i] <= fmax(self->at.c[i], 0) + slack;
        }
        if (is_on) {
            return is_within;
        }
        if (!kkt_solve(self->kkt, self->rx, self->ry, self->dx, self->dy)) {
            return false;
        }
        vector_along(nlp->n, trial->x, 1, self->dx, trial->x);
    }
    return false;
}

// Sets the spot to a saddle where the value falls before it rises. Returns whether it stays level for a way.
static bool walk(Polish *self, double side, bool is_convex) {
    Nlp *nlp = self->nlp;
    double lowest = -self->grain;
    bool is_level = false;
    // Where it curves down there is a fall to find, however wrong the units are.
    int first = -44, last = 44;
    if (is_convex) {
        first = nlp->is_quadratic ? -12 : -24;
        last = nlp->is_quadratic ? -12 : 0;
    }
    for (int k = first; k <= last && !interrupt_pending(); k += 2) {
        vector_along(nlp->n, self->at.x, ldexp(side, k), self->direction, self->trial.x);
        if (!return_to_rows(self)) {
            break;
        }
        double change = self->trial.f - self->at.f;
        for (int i = 0; i < nlp->m; i++) {
            change += self->is_active[i] ? self->at.y[i] * (self->trial.c[i] - self->at.c[i]) : 0;
        }
        if (change < lowest && self->trial.f < self->at.f) {
            lowest = change;
            self->spot = SPOT_SADDLE;
            iterate_copy(nlp, &self->trial, &self->lower);
        } else if (change > self->grain || self->spot == SPOT_SADDLE) {
            break;
        }
        last = k >= 0 && change < -1e-3 * nlp->value_unit ? k : last;
        vector_along(nlp->n, self->trial.x, -1, self->at.x, self->dx);
        is_level |= k >= -12 && vector_largest(nlp->user->size, self->dx, nlp->unit) > ldexp(1e-3, k);
    }
    return is_level;
}

static bool walk_both_ways(Polish *self, bool is_convex) {
    if (isnan(self->grain)) {
        double noise = nlp_noise(self->nlp, self->at.x);
        self->grain = 4 * (isfinite(noise) ? noise : DBL_EPSILON * fabs(self->at.f)) + 1e-12 * self->effect;
    }
    bool is_level = false;
    for (int side = 1; side >= -1 && self->spot == SPOT_MINIMUM; side -= 2) {
        is_level |= walk(self, side, is_convex);
    }
    return is_level;
}

// Turns the direction away from the bounds that it stands on.
static bool turn_inwards(Polish *self) {
    const Nlp *nlp = self->nlp;
    bool has_turned = false;
    for (int i = 0; i < nlp->m; i++) {
        if (nlp->role[i] == ROW_BOUND && is_at_limit(self, i)) {
            double *element = &self->direction[nlp_bounded(nlp, i)];
            *element = copysign(*element, -nlp_coefficient(nlp, i));
            has_turned = true;
        }
    }
    return has_turned;
}

// Makes active the rows at their limits that are in the way of the direction, on the side where they are least so.
static bool hold_blocking_rows(Polish *self) {
    const Nlp *nlp = self->nlp;
    double lean = 0;
    for (int i = 0; i < nlp->m; i++) {
        self->ry[i] = is_at_limit(self, i) ? sparse_dot(&nlp->jacobian, i, self->direction) / nlp->row_unit[i] : NAN;
        lean += isnan(self->ry[i]) ? 0 : self->ry[i];
    }
    bool has_changed = false;
    for (int i = 0; i < nlp->m; i++) {
        if ((lean > 0 ? -self->ry[i] : self->ry[i]) > -1e-9) {
            has_changed = self->is_active[i] = true;
        }
    }
    return has_changed;
}

// Where the constraints' gradients are dependent, as for x*y == 0 at the origin, huge multipliers can balance any slope
// and prove nothing. So it steps downhill, returns to the constraints, and compares values.
static bool kick(Diag *diag, Polish *self) {
    Nlp *nlp = self->nlp;
    Iterate *trial = &self->lower;
    double effect = units_of_gradient(nlp), *downhill = self->direction;
    for (int j = 0; j < nlp->n; j++) {
        downhill[j] = -nlp->gradient[j] * nlp->unit[j] / effect;
    }
    for (int k = 0; k < KICKS && effect > 0 && self->spot == SPOT_MINIMUM; k++) {
        double length = k % 2 == 0 ? 1e-3 : 0.03;
        vector_random(nlp->n, k, trial->x);
        for (int j = 0; j < nlp->n; j++) {
            trial->x[j] = self->at.x[j] + length * nlp->unit[j] * (downhill[j] + trial->x[j] / 2);
        }
        nlp_clip(nlp, 0, trial->x);
        nlp_evaluate(nlp, trial);
        if (!restore_nearby(diag, self->kkt, trial)) {
            return false;
        }
        if (restore_worst(nlp, trial, nullptr) <= 1e-15 && trial->f < self->at.f - 0.1 * length * effect) {
            self->spot = SPOT_SADDLE;
        }
    }
    nlp_differentiate(nlp, self->at.x);
    return true;
}

// Along a random blend of the directions whose curvature is below `shift` units. Some falls need several to move at
// once, as that of -x*y*z at the origin does.
static bool walk_blend(Diag *diag, Polish *self, double shift, int iterations) {
    bool is_convex = false;
    polish_hold_active(self);
    if (!kkt_factor(diag, self->kkt, shift, &is_convex)) {
        return false;
    }
    for (int draw = 0; draw < BLENDS && self->spot == SPOT_MINIMUM; draw++) {
        draw_direction(self, MOST_ROUNDS + draw);
        iterate_inversely(self, iterations);
        walk_both_ways(self, true);
        if (self->spot == SPOT_MINIMUM && turn_inwards(self)) {
            walk(self, 1, true);
        }
    }
    return true;
}

// Sets `is_done` unless rows at their limits were in the way, and have been made active for another round.
static bool examine_softest(Diag *diag, Polish *self, int round, bool *is_done) {
    Nlp *nlp = self->nlp;
    bool is_convex = false, is_small = nlp->n <= FEW_UNKNOWNS && !nlp->is_matrix_free;
    *is_done = true;
    if (!find_softest(diag, self, round, &is_convex)) {
        return false;
    }
    if (is_convex && !is_soft(self)) {
        // Near an inflection the curvature is as large as the error in x, so a walk is taken anyway where it is cheap.
        if (is_small && !nlp->is_quadratic && units_of_step(nlp, self->direction) > 0) {
            walk_both_ways(self, true);
        }
        return true;
    }
    self->is_soft |= vector_largest(nlp->user->size, self->direction, nlp->unit) > 1e-3;
    self->is_flat |= walk_both_ways(self, is_convex);
    if (self->spot == SPOT_SADDLE || (is_convex && nlp->is_quadratic)) {
        return true;
    }
    vector_copy(nlp->n, self->direction, self->last_step);
    if (turn_inwards(self)) {
        walk(self, 1, is_convex);
    }
    if (round == 0 && is_small && !walk_blend(diag, self, 100 * SOFT, 4)) {
        return false;
    }
    vector_copy(nlp->n, self->last_step, self->direction);
    *is_done = !hold_blocking_rows(self);
    return true;
}

bool curvature_examine(Diag *diag, Polish *polish) {
    Nlp *nlp = polish->nlp;
    polish->spot = SPOT_MINIMUM;
    polish->is_soft = polish->is_flat = false;
    polish->grain = NAN;
    // A kink that was not lifted, such as that of -abs(x), falls away whatever the derivatives on it say.
    if (!nlp->is_quadratic && !nlp->is_matrix_free && objective_traits(nlp->lagrangian)->is_piecewise &&
        !walk_blend(diag, polish, 1, 1)) {
        return false;
    }
    bool is_done = false;
    for (int round = 0; round < MOST_ROUNDS && polish->spot == SPOT_MINIMUM && !is_done; round++) {
        if (!examine_softest(diag, polish, round, &is_done)) {
            return false;
        }
    }
    return !units_are_irregular(nlp, polish->at.y) || kick(diag, polish);
}
