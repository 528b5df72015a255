#include "optim/constrained/restore.h"

#include "base/interrupt.h"
#include "optim/constrained/units.h"

constexpr int MOST_STEPS = 500;
constexpr int MOST_TRIES = 40;
// Fewer points are tried in a large problem: about this many entries of the matrix, all told.
constexpr double TRIED_ENTRIES = 2e5;

typedef struct {
    Kkt *kkt;
    Nlp *nlp;
    Iterate *at, trial, best;
    double *rx, *ry, *dx, *dy, *origin;
    double inset; // how far inside its limit each inequality is wanted, in units
} Restorer;

double restore_worst(const Nlp *nlp, const Iterate *at, int *row) {
    double worst = 0;
    for (int i = 0; i < nlp->m; i++) {
        double breach = fabs(nlp_breach(nlp, at->c, i));
        breach = isfinite(at->c[i]) ? (breach - 4 * DBL_EPSILON * at->sizes[i]) / nlp->row_unit[i] : INFINITY;
        if (nlp->role[i] <= ROW_BELOW && breach > worst) {
            worst = breach;
            *(row ? row : &(int){}) = i;
        }
    }
    return worst;
}

static double shortfall(const Restorer *self, const double *c, int row) {
    const Nlp *nlp = self->nlp;
    double gap = c[row] / nlp->row_unit[row];
    if (nlp->role[row] == ROW_BELOW) {
        return fmax(gap + self->inset, 0);
    }
    return nlp->role[row] == ROW_EQUAL ? gap : 0;
}

static double misfit(const Restorer *self, const double *c) {
    double sum = 0;
    for (int i = 0; i < self->nlp->m; i++) {
        sum += shortfall(self, c, i) * shortfall(self, c, i);
    }
    return vector_is_finite(self->nlp->m, c) ? sum : INFINITY;
}

// The model of value_unit/2 times the misfit. Its gradient's weights are left in at->y.
static void linearise(Restorer *self, bool is_curved) {
    Nlp *nlp = self->nlp;
    Kkt *kkt = self->kkt;
    Iterate *at = self->at;
    kkt_reset(kkt);
    for (int i = 0; i < nlp->m; i++) {
        double gap = shortfall(self, at->c, i), unit = nlp->row_unit[i];
        at->y[i] = gap * nlp->value_unit / unit;
        kkt->give[i] = nlp->form[i] != ROW_BOUND && (gap != 0 || nlp->role[i] == ROW_EQUAL)
                           ? unit * unit / nlp->value_unit
                           : INFINITY;
        self->ry[i] = -gap * unit;
    }
    nlp_differentiate(nlp, at->x);
    vector_zero(nlp->n, self->rx);
    sparse_add_transposed(&nlp->jacobian, at->y, self->rx);
    for (int j = 0; j < nlp->n; j++) {
        double room = self->rx[j] > 0 ? at->x[j] - nlp->lower[j].at : nlp->upper[j].at - at->x[j];
        kkt->is_pinned[j] |= room <= 1e-12 * nlp->unit[j];
    }
    vector_zero(nlp->n, self->rx);
    kkt->is_flat = !is_curved || nlp->is_linear || !nlp_curve(nlp, at->x, 0, at->y);
}

// Raises the damping until a step lowers the misfit. Leaves it infinite where none does.
static bool step_down(Diag *diag, Restorer *self, double *damping) {
    Nlp *nlp = self->nlp;
    double before = misfit(self, self->at->c);
    while (*damping < 1e12 && !interrupt_pending()) {
        bool is_convex = false;
        if (!kkt_factor(diag, self->kkt, *damping * fmin(sqrt(before), 1), &is_convex)) {
            return false;
        }
        is_convex = is_convex && kkt_solve(self->kkt, self->rx, self->ry, self->dx, self->dy);
        for (int halvings = 0; is_convex && halvings < 4; halvings++) {
            vector_along(nlp->n, self->at->x, ldexp(1, -halvings), self->dx, self->trial.x);
            nlp_clip(nlp, 0, self->trial.x);
            nlp_evaluate(nlp, &self->trial);
            if (misfit(self, self->trial.c) < before) {
                iterate_copy(nlp, &self->trial, self->at);
                *damping = fmax(*damping * (halvings == 0 ? 0.1 : 2), 1e-30);
                return true;
            }
        }
        *damping = fmax(*damping * 30, 1e-8);
    }
    *damping = INFINITY;
    return true;
}

static bool descend(Diag *diag, Restorer *self, double goal) {
    double damping = 1e-2, gain = 1;
    for (int k = 0, slow = 0; k < MOST_STEPS && slow < 20 && isfinite(damping); k++) {
        double before = misfit(self, self->at->c);
        if (!isfinite(before) || (self->inset > 0 ? before < 0.1 * self->inset * self->inset
                                                  : restore_worst(self->nlp, self->at, nullptr) <= goal)) {
            break;
        }
        // Gauss-Newton is the faster while the breaches are vanishing (Fletcher and Xu, 1987).
        linearise(self, gain < 0.2);
        if (!step_down(diag, self, &damping)) {
            return false;
        }
        gain = 1 - misfit(self, self->at->c) / before;
        slow = gain < 1e-7 ? slow + 1 : 0;
        vector_reach(self->nlp->n, self->at->x, self->nlp->unit);
    }
    return true;
}

// Ever further from where it began: first a nudge, to leave a flat spot.
static void jump(Restorer *self, int attempt) {
    Nlp *nlp = self->nlp;
    static const double widths[] = {0.1, 1, 3, 1, 10, 2, 100, 1};
    double *x = self->at->x;
    vector_random(nlp->n, attempt, x);
    for (int j = 0; j < nlp->n; j++) {
        double width = widths[(attempt - 1) % G_N_ELEMENTS(widths)] * nlp->unit[j];
        double low = fmax(self->origin[j] - width, nlp->lower[j].at),
               high = fmin(self->origin[j] + width, nlp->upper[j].at);
        // Most functions that have a domain are defined for positive numbers.
        low = attempt % 4 == 3 && high > 0 ? fmax(low, 0) : low;
        x[j] = low + (high - low) * (x[j] + 1) / 2;
    }
}

static bool is_usable(Restorer *self, double margin) {
    Nlp *nlp = self->nlp;
    iterate_copy(nlp, self->at, &self->trial);
    nlp_clip(nlp, margin, self->trial.x);
    return nlp_evaluate(nlp, &self->trial) && nlp_differentiate(nlp, self->trial.x);
}

static bool try_from_here(Diag *diag, Restorer *self, double goal, double margin, bool *is_restored) {
    nlp_evaluate(self->nlp, self->at);
    for (int strict = 0; strict < 2 && !*is_restored; strict++) {
        self->inset = strict ? 0.01 : 0;
        if (!descend(diag, self, goal)) {
            return false;
        }
        if (restore_worst(self->nlp, self->at, nullptr) > fmax(goal, 1e-9)) {
            break;
        }
        *is_restored = is_usable(self, margin);
    }
    return true;
}

static Restorer restorer_take(Diag *diag, Pool *pool, Kkt *kkt, Iterate *at) {
    Nlp *nlp = kkt->nlp;
    Restorer self = {kkt, nlp, at, .trial = iterate_take(diag, pool, nlp), .best = iterate_take(diag, pool, nlp)};
    pool_take_each(diag, pool, nlp->n, 3, (double **[]){&self.rx, &self.dx, &self.origin});
    pool_take_each(diag, pool, nlp->m, 2, (double **[]){&self.ry, &self.dy});
    return self;
}

bool restore_nearby(Diag *diag, Kkt *kkt, Iterate *at) {
    g_auto(Pool) pool = {};
    Restorer self = restorer_take(diag, &pool, kkt, at);
    return !pool.failed && descend(diag, &self, 1e-15);
}

bool restore(Diag *diag, Kkt *kkt, Iterate *at, double goal, double margin, bool *is_restored) {
    Nlp *nlp = kkt->nlp;
    g_auto(Pool) pool = {};
    Restorer self = restorer_take(diag, &pool, kkt, at);
    double *units = pool_take(diag, &pool, nlp->n);
    if (pool.failed) {
        return false;
    }
    vector_copy(nlp->n, at->x, self.origin);
    vector_copy(nlp->n, nlp->unit, units);
    int tries = (int)CLAMP(TRIED_ENTRIES / sparse_entries(&kkt->matrix), 3, MOST_TRIES);
    double least = INFINITY;
    *is_restored = false;
    for (int attempt = 0; attempt < tries && !*is_restored && !interrupt_pending(); attempt++) {
        if (attempt > 0) {
            jump(&self, attempt);
        }
        if (!try_from_here(diag, &self, goal, margin, is_restored)) {
            return false;
        }
        vector_copy(nlp->n, units, nlp->unit);
        double worst = restore_worst(nlp, at, nullptr);
        if (attempt == 0 || worst < 0.999 * least || *is_restored) {
            least = worst;
            iterate_copy(nlp, at, &self.best);
        }
        // Linear constraints have but one least breach.
        tries = nlp->is_linear && worst > fmax(goal, 1e-9) ? 0 : tries;
    }
    iterate_copy(nlp, &self.best, at);
    return true;
}
