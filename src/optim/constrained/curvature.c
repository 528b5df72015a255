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

static bool is_at_limit(const Polish *self, int row) {
    const Nlp *nlp = self->nlp;
    return nlp_is_inequality(nlp, row) && !self->is_active[row] && self->at.c[row] > -1e-9 * nlp->row_unit[row];
}

// Leaves it one unit long, or 0 where the active rows leave no freedom.
static bool find_softest(Diag *diag, Polish *self, int draw, bool *is_convex) {
    const Nlp *nlp = self->nlp;
    double *v = self->direction, shift = 0;
    polish_hold_active(self);
    self->kkt->is_rough = nlp->is_matrix_free;
    vector_zero(nlp->m, self->ry);
    vector_random(nlp->n, draw, v);
    for (int k = 0; k < (nlp->is_matrix_free ? 2 : nlp->is_quadratic && shift == 0 ? 3 : INVERSE_ITERATIONS); k++) {
        for (int j = 0; j < nlp->n; j++) {
            self->rx[j] = v[j] * nlp->value_unit / nlp->unit[j] / (k == 0 ? 1 : nlp->unit[j]);
        }
        if (k > 0) {
            kkt_solve(self->kkt, self->rx, self->ry, v, self->dy);
        } else if (!kkt_descend(diag, self->kkt, &shift, self->rx, self->ry, v, self->dy)) {
            return false;
        }
        *is_convex = shift == 0;
        double size = units_of_step(nlp, v);
        if (!(size > 1e-12) || !isfinite(size) || isinf(shift)) {
            vector_zero(nlp->n, v);
            break;
        }
        vector_scale(nlp->n, 1 / size, v, v);
    }
    return true;
}

static bool is_soft(Polish *self) {
    Nlp *nlp = self->nlp;
    if (units_of_step(nlp, self->direction) == 0) {
        return false;
    }
    nlp_hessian_times(nlp, self->direction, self->dx);
    double most = self->effect;
    for (int j = 0; j < nlp->n; j++) {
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
    int first = !is_convex ? -44 : nlp->is_quadratic ? -12 : -24, last = !is_convex ? 44 : nlp->is_quadratic ? -12 : 0;
    for (int k = first; k <= last && !interrupt_pending(); k += 2) {
        vector_along(nlp->n, self->at.x, ldexp(side, k), self->direction, self->trial.x);
        if (!return_to_rows(self)) {
            break;
        }
        double change = self->trial.f - self->at.f;
        for (int i = 0; i < nlp->m; i++) {
            change += self->is_active[i] ? self->at.y[i] * (self->trial.c[i] - self->at.c[i]) : 0;
        }
        if (change < lowest) {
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

bool curvature_examine(Diag *diag, Polish *polish) {
    Nlp *nlp = polish->nlp;
    polish->spot = SPOT_MINIMUM;
    polish->is_flat = false;
    polish->grain = 0;
    for (int round = 0; round < MOST_ROUNDS && polish->spot == SPOT_MINIMUM; round++) {
        bool is_convex = false;
        if (!find_softest(diag, polish, round, &is_convex)) {
            return false;
        }
        if (is_convex && !is_soft(polish)) {
            break;
        }
        if (round == 0) {
            double noise = nlp_noise(nlp, polish->at.x);
            polish->grain = 4 * (isfinite(noise) ? noise : DBL_EPSILON * fabs(polish->at.f)) + 1e-12 * polish->effect;
        }
        for (int side = 1; side >= -1 && polish->spot == SPOT_MINIMUM; side -= 2) {
            polish->is_flat |= walk(polish, side, is_convex);
        }
        if (is_convex && nlp->is_quadratic) {
            break;
        }
        vector_copy(nlp->n, polish->direction, polish->last_step);
        if (polish->spot == SPOT_MINIMUM && turn_inwards(polish)) {
            walk(polish, 1, is_convex);
        }
        vector_copy(nlp->n, polish->last_step, polish->direction);
        if (!hold_blocking_rows(polish)) {
            break;
        }
    }
    return !units_are_irregular(nlp, polish->at.y) || kick(diag, polish);
}
