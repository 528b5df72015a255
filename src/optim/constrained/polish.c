#include "optim/constrained/polish.h"

#include "base/interrupt.h"
#include "optim/constrained/units.h"

// An equation holds when what is left of it is this share of its terms.
constexpr double ROUNDING = 1e-15;
constexpr double TOLERANCE = 1e-10;
constexpr double LOOSE_TOLERANCE = 1e-7;
// Where there are no derivatives on a bound, as for sqrt(x) at 0, the unknown is held this many units inside.
constexpr double INSET = 1e-12;
constexpr double MOST_EFFECT = 100; // in units
constexpr int MOST_STEPS = 250;
constexpr int STEPS_OF_A_MARCH = 80;

Polish *polish_new(Diag *diag, Kkt *kkt) {
    Nlp *nlp = kkt->nlp;
    Polish *self = g_new(Polish, 1);
    *self = (Polish){.nlp = nlp, .kkt = kkt, .is_active = g_new0(bool, nlp->m + 1)};
    self->at = iterate_take(diag, &self->pool, nlp);
    self->lower = iterate_take(diag, &self->pool, nlp);
    self->trial = iterate_take(diag, &self->pool, nlp);
    pool_take_each(
        diag, &self->pool, nlp->n, 6,
        (double **[]){&self->rx, &self->dx, &self->terms, &self->widths, &self->direction, &self->last_step});
    pool_take_each(diag, &self->pool, nlp->m, 2, (double **[]){&self->ry, &self->dy});
    if (self->pool.failed) {
        g_clear_pointer(&self, polish_free);
    }
    return self;
}

void polish_free(Polish *polish) {
    if (polish) {
        g_free(polish->is_active);
        pool_clear(&polish->pool);
        g_free(polish);
    }
}

static bool is_held_bound(const Polish *self, int row) {
    return self->is_active[row] && self->nlp->role[row] == ROW_BOUND;
}

void polish_hold_active(Polish *polish) {
    const Nlp *nlp = polish->nlp;
    kkt_reset(polish->kkt);
    for (int i = 0; i < nlp->m; i++) {
        if (is_held_bound(polish, i)) {
            polish->kkt->is_pinned[nlp_bounded(nlp, i)] = true;
        } else if (polish->is_active[i] && nlp->form[i] != ROW_BOUND) {
            polish->kkt->give[i] = 0;
        }
    }
}

static void tidy_active(Polish *self) {
    const Nlp *nlp = self->nlp;
    for (int i = 0; i < nlp->m; i++) {
        self->is_active[i] = nlp->role[i] == ROW_EQUAL || (self->is_active[i] && nlp->role[i] != ROW_IDLE);
    }
    for (int j = 0; j < nlp->n; j++) {
        Bound lower = nlp->lower[j], upper = nlp->upper[j];
        if (lower.row >= 0 && upper.row >= 0 && self->is_active[lower.row] && self->is_active[upper.row]) {
            self->is_active[self->at.x[j] - lower.at < upper.at - self->at.x[j] ? upper.row : lower.row] = false;
        }
    }
}

// Puts the unknowns on their active bounds, and takes the derivatives there.
static bool land(Polish *self) {
    Nlp *nlp = self->nlp;
    Iterate *at = &self->at;
    tidy_active(self);
    for (int inset = 0; inset < 2; inset++) {
        for (int i = 0; i < nlp->m; i++) {
            at->y[i] = self->is_active[i] && nlp->form[i] != ROW_BOUND ? at->y[i] : 0;
            if (is_held_bound(self, i)) {
                int j = nlp_bounded(nlp, i);
                double gap = inset * INSET * nlp->unit[j];
                at->x[j] = nlp_coefficient(nlp, i) > 0 ? nlp->upper[j].at - gap : nlp->lower[j].at + gap;
            }
        }
        if (nlp_evaluate(nlp, at) && nlp_differentiate(nlp, at->x) && (nlp_curve(nlp, at->x, 1, at->y) || inset)) {
            self->is_inset = inset;
            return true;
        }
    }
    return false;
}

// Each bound that holds an unknown takes up what is left of its gradient. Leaves the rest, negated, in rx.
static void balance_bounds(Polish *self) {
    const Nlp *nlp = self->nlp;
    nlp_imbalance(nlp, self->at.y, self->rx);
    for (int j = 0; j < nlp->n; j++) {
        int lower = nlp->lower[j].row, upper = nlp->upper[j].row;
        bool is_fixed = nlp_is_fixed(nlp, j),
             is_low = is_fixed ? self->rx[j] > 0 : lower >= 0 && self->is_active[lower];
        int row = is_low ? lower : upper;
        row = is_fixed || (row >= 0 && self->is_active[row]) ? row : -1;
        if (row >= 0) {
            self->at.y[row] -= self->rx[j] / nlp_coefficient(nlp, row);
        }
        self->rx[j] = row >= 0 ? 0 : -self->rx[j];
    }
    self->imbalance = vector_norm(nlp->n, self->rx);
}

// The sizes of the terms in each unknown's equation, with what rounding in x does to them.
static void size_terms(Polish *self) {
    const Nlp *nlp = self->nlp;
    for (int j = 0; j < nlp->n; j++) {
        self->widths[j] = fabs(self->at.x[j]) + 1e-3 * nlp->unit[j];
    }
    self->effect = 0;
    for (int j = 0; j < nlp->n; j++) {
        self->terms[j] = fabs(nlp->gradient[j]) + sparse_dot_sizes(&nlp->hessian, j, self->widths);
    }
    for (int i = 0; i < nlp->m; i++) {
        double weight = fabs(self->at.y[i]);
        for (int e = nlp->jacobian.start[i]; weight > 0 && e < nlp->jacobian.start[i + 1]; e++) {
            self->terms[nlp->jacobian.column[e]] += weight * fabs(nlp->jacobian.value[e]);
        }
    }
    for (int j = 0; j < nlp->n; j++) {
        self->effect = fmax(self->effect, self->terms[j] * self->widths[j]);
    }
    // At the tip of a norm, or with huge multipliers, the Hessian has no limit and says nothing of the rest.
    self->effect = fmin(self->effect, MOST_EFFECT * nlp->value_unit);
}

static double row_terms(const Polish *self, int row) {
    return sparse_dot_sizes(&self->nlp->jacobian, row, self->widths) + self->at.sizes[row];
}

// An equation whose own terms all vanish, as at a degenerate minimum, is held to a small share of the others'.
static double padded_terms(const Polish *self, int unknown) {
    return self->terms[unknown] + 1e-4 * self->effect / self->widths[unknown];
}

static double share(double part, double whole) {
    double ratio = part == 0 ? 0 : fabs(part) / whole;
    return isnan(ratio) ? INFINITY : ratio;
}

typedef struct {
    double strict, padded;
} Error;

static Error measure(Polish *self) {
    const Nlp *nlp = self->nlp;
    double rows = 0;
    for (int i = 0; i < nlp->m; i++) {
        self->ry[i] = self->is_active[i] && nlp->role[i] != ROW_BOUND ? -self->at.c[i] : 0;
        rows = fmax(rows, self->ry[i] == 0 ? 0 : share(self->ry[i], row_terms(self, i)));
    }
    Error error = {rows, rows};
    for (int j = 0; j < nlp->n; j++) {
        error.strict = fmax(error.strict, share(self->rx[j], self->terms[j]));
        error.padded = fmax(error.padded, share(self->rx[j], padded_terms(self, j)));
    }
    return error;
}

static Error review(Polish *self) {
    if (units_of_gradient(self->nlp) == 0) {
        vector_zero(self->nlp->m, self->at.y);
    }
    balance_bounds(self);
    size_terms(self);
    return measure(self);
}

// The largest share that a row's multiplier has in any unknown's equation.
static double pull_of(const Polish *self, int row) {
    const Sparse *jacobian = &self->nlp->jacobian;
    double most = 0;
    FOR_ENTRIES(e, jacobian, row) {
        int j = jacobian->column[e];
        double terms = fmin(padded_terms(self, j), MOST_EFFECT * self->nlp->value_unit / self->nlp->unit[j]);
        most = fmax(most, share(self->at.y[row] * jacobian->value[e], terms));
    }
    return most;
}

static double tolerance_of(const Polish *self) {
    return objective_traits(self->nlp->objective)->has_command ? LOOSE_TOLERANCE : TOLERANCE;
}

// Takes in the rows that are broken; where there are none, lets go of those that pull the wrong way.
static bool correct_active(Polish *self) {
    const Nlp *nlp = self->nlp;
    bool has_changed = false;
    for (int i = 0; i < nlp->m; i++) {
        if (!self->is_active[i] && nlp->role[i] == ROW_BELOW &&
            self->at.c[i] > ROUNDING * (10 * row_terms(self, i) + nlp->row_unit[i])) {
            has_changed = self->is_active[i] = true;
        }
    }
    bool is_met = !has_changed;
    for (int i = 0; i < nlp->m && is_met; i++) {
        if (self->is_active[i] && nlp_is_inequality(nlp, i) && self->at.y[i] < 0 &&
            pull_of(self, i) > tolerance_of(self)) {
            self->is_active[i] = false;
            has_changed = true;
        }
    }
    return has_changed;
}

// How much of the step can be taken before it meets an inactive row, which then becomes active. A short step is taken
// whole, and the rows that it breaks come in together.
static double shorten(Polish *self, bool *has_changed) {
    const Nlp *nlp = self->nlp;
    bool is_short = units_of_step(nlp, self->dx) < 0.1;
    double length = 1;
    int first = -1;
    for (int i = 0; i < nlp->m; i++) {
        if (self->is_active[i] || !nlp_is_inequality(nlp, i)) {
            continue;
        }
        double rise = sparse_dot(&nlp->jacobian, i, self->dx), room = fmax(-self->at.c[i], 0);
        if (is_short && nlp->role[i] == ROW_BOUND && rise > room) {
            *has_changed = self->is_active[i] = true;
        } else if (!is_short && rise * length > room + ROUNDING * row_terms(self, i)) {
            length = room / rise;
            first = i;
        }
    }
    if (first >= 0) {
        *has_changed = self->is_active[first] = true;
    }
    return length;
}

typedef struct {
    int changes;      // of the active set, still allowed
    int slow, march;  // steps in a row that were no shorter than the last, and that also kept its heading
    double last_size; // in units
    bool has_factors;
} Course;

static bool newton_step(Diag *diag, Polish *self, Course *course, bool *is_solved) {
    bool is_convex = false;
    if (!course->has_factors || !self->nlp->is_quadratic) {
        polish_hold_active(self);
        if (!kkt_factor(diag, self->kkt, 0, &is_convex)) {
            return false;
        }
    }
    course->has_factors = true;
    *is_solved = kkt_solve(self->kkt, self->rx, self->ry, self->dx, self->dy) ||
                 (self->nlp->is_matrix_free && vector_is_finite(self->nlp->n, self->dx));
    return true;
}

// Whether the step lowers the value, with the rows met and no limit ahead.
static bool is_clear_ahead(const Polish *self) {
    const Nlp *nlp = self->nlp;
    for (int i = 0; i < nlp->m; i++) {
        if (self->is_active[i]
                ? fabs(self->at.c[i]) > 0.1 * row_terms(self, i)
                : nlp_is_inequality(nlp, i) && sparse_dot(&nlp->jacobian, i, self->dx) > 1e-9 * row_terms(self, i)) {
            return false;
        }
    }
    return dense_dot(nlp->n, nlp->gradient, self->dx) < 0;
}

static void note_step(Polish *self, Course *course, double size) {
    const Nlp *nlp = self->nlp;
    double along = 0, length = 0, last_length = 0;
    for (int j = 0; j < nlp->n; j++) {
        double now = self->dx[j] / nlp->unit[j], before = self->last_step[j] / nlp->unit[j];
        along += now * before;
        length += now * now;
        last_length += before * before;
    }
    bool is_slow = size > 0.95 * course->last_size;
    bool marches = is_slow && size > 1e-6 && along > 0.99 * sqrt(length) * sqrt(last_length) && is_clear_ahead(self);
    course->march = marches ? course->march + 1 : 0;
    course->slow += is_slow && !marches;
    course->last_size = size;
    vector_copy(nlp->n, self->dx, self->last_step);
}

static void restart(Course *course) {
    *course = (Course){.changes = course->changes - 1, .last_size = INFINITY};
}

// Leaves the spot a minimum where the first-order conditions hold.
static bool settle(Diag *diag, Polish *self, int changes) {
    Nlp *nlp = self->nlp;
    Course course = {.changes = changes, .last_size = INFINITY};
    for (int k = 0; k < MOST_STEPS && course.changes >= 0 && !interrupt_pending() && land(self); k++) {
        Error error = review(self);
        bool is_solved = true, is_good = error.padded <= tolerance_of(self);
        // By products, each step is dear, and the sizes of the terms are only guessed.
        bool is_done = error.strict <= (nlp->is_matrix_free ? 0.1 * TOLERANCE : ROUNDING) && k > 0;
        if (!is_done && !newton_step(diag, self, &course, &is_solved)) {
            return false;
        }
        double size = is_done ? 0 : units_of_step(nlp, self->dx);
        if (!is_done && is_solved) {
            note_step(self, &course, size);
        }
        if (course.march >= STEPS_OF_A_MARCH) {
            self->spot = SPOT_ENDLESS;
            return true;
        }
        bool is_spent =
            !is_solved || course.slow > (is_good || size < 1e-13 ? 0 : 3) || (is_good && k > 0 && size < 1e-20);
        if (is_done || (is_spent && course.march == 0) || (k == MOST_STEPS - 1 && is_good)) {
            if (!correct_active(self)) {
                self->spot = is_good ? SPOT_MINIMUM : SPOT_UNSETTLED;
                return true;
            }
            restart(&course);
            continue;
        }
        bool has_changed = false;
        double length = shorten(self, &has_changed);
        if (length * size > 10 && course.march == 0 && (k > 0 || length * size > 1e6)) {
            return true;
        }
        vector_along(nlp->n, self->at.x, length, self->dx, self->at.x);
        vector_along(nlp->m, self->at.y, length, self->dy, self->at.y);
        nlp_clip(nlp, 0, self->at.x);
        if (has_changed) {
            restart(&course);
        }
    }
    return true;
}

// A multiplier that rounding alone has left is 0, and its row is not what holds the point.
static void release_weak_rows(Polish *self, double tolerance) {
    const Nlp *nlp = self->nlp;
    for (int i = 0; i < nlp->m; i++) {
        double pull = self->at.y[i] == 0 ? 0 : pull_of(self, i);
        if (pull <= 10 * ROUNDING || (nlp_is_inequality(nlp, i) && self->at.y[i] < 0)) {
            self->at.y[i] = 0;
        }
        self->is_active[i] &= !nlp_is_inequality(nlp, i) || pull > 10 * tolerance;
    }
}

// At the tip of a norm a lifted row has terms of any size, so the constraints as they were written have the last word.
static bool meets_written_rows(Polish *self) {
    Nlp *nlp = self->nlp;
    return !nlp->lifted.start || nlp_violation(nlp, self->at.x) <= 1e-6 * nlp->first_row_unit;
}

bool polish_run(Diag *diag, Polish *polish, int changes) {
    polish->spot = SPOT_UNSETTLED;
    if (!settle(diag, polish, changes)) {
        return false;
    }
    if (polish->spot == SPOT_MINIMUM && !meets_written_rows(polish)) {
        polish->spot = SPOT_UNSETTLED;
    }
    if (polish->spot != SPOT_MINIMUM) {
        return true;
    }
    if (!units_are_irregular(polish->nlp, polish->at.y)) {
        release_weak_rows(polish, tolerance_of(polish));
    }
    return curvature_examine(diag, polish);
}

bool polish_test(Diag *diag, Polish *polish) {
    Nlp *nlp = polish->nlp;
    Iterate *at = &polish->at;
    polish->spot = SPOT_UNSETTLED;
    tidy_active(polish);
    if (!nlp_evaluate(nlp, at) || !nlp_differentiate(nlp, at->x) || !nlp_curve(nlp, at->x, 1, at->y)) {
        return true;
    }
    bool holds = review(polish).padded <= LOOSE_TOLERANCE && meets_written_rows(polish);
    for (int i = 0; i < nlp->m && holds; i++) {
        holds = nlp_breach(nlp, at->c, i) <= TOLERANCE * row_terms(polish, i) &&
                fabs(at->y[i] * at->c[i]) <= TOLERANCE * polish->effect &&
                (at->y[i] >= 0 || !nlp_is_inequality(nlp, i));
    }
    if (!holds) {
        return true;
    }
    for (int i = 0; i < nlp->m; i++) {
        at->y[i] = polish->is_active[i] || nlp->role[i] == ROW_IDLE ? at->y[i] : 0;
    }
    return curvature_examine(diag, polish);
}

bool polish_estimate(Diag *diag, Polish *polish) {
    Nlp *nlp = polish->nlp;
    Iterate *at = &polish->at;
    tidy_active(polish);
    vector_zero(nlp->m, at->y);
    polish->imbalance = NAN;
    if (!nlp_evaluate(nlp, at) || !nlp_differentiate(nlp, at->x)) {
        return true;
    }
    polish_hold_active(polish);
    polish->kkt->is_flat = true;
    vector_scale(nlp->n, -1, nlp->gradient, polish->rx);
    vector_zero(nlp->m, polish->ry);
    bool is_convex = false;
    if (!kkt_factor(diag, polish->kkt, 1, &is_convex)) {
        return false;
    }
    if (kkt_solve(polish->kkt, polish->rx, polish->ry, polish->dx, polish->dy)) {
        vector_copy(nlp->m, polish->dy, at->y);
    }
    balance_bounds(polish);
    for (int i = 0; i < nlp->m; i++) {
        at->y[i] = nlp_is_inequality(nlp, i) ? fmax(at->y[i], 0) : at->y[i];
    }
    nlp_imbalance(nlp, at->y, polish->rx);
    polish->imbalance = vector_norm(nlp->n, polish->rx);
    return true;
}
