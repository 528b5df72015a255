#include "optim/constrained/units.h"

// A start this far below what the derivatives suggest is a 0 in all but name.
constexpr double NEGLIGIBLE_START = 1e-7;
constexpr int PASSES = 3;

static double finite_size(double value) {
    return isfinite(value) ? fabs(value) : 0;
}

static double positive_or(double value, double otherwise) {
    return value > 0 ? value : otherwise;
}

static double largest_effect(const Sparse *matrix, int row, const double *unit) {
    double most = 0;
    FOR_ENTRIES(e, matrix, row) {
        double effect = fabs(matrix->value[e]) * unit[matrix->column[e]];
        most = effect > most && effect < INFINITY ? effect : most;
    }
    return most;
}

double units_of_gradient(const Nlp *nlp) {
    double most = 0;
    for (int j = 0; j < nlp->n; j++) {
        most = fmax(most, nlp_is_fixed(nlp, j) ? 0 : finite_size(nlp->gradient[j]) * nlp->unit[j]);
    }
    return most;
}

static double curvature_effect(const Nlp *nlp) {
    double most = 0;
    for (int j = 0; j < nlp->n; j++) {
        most = fmax(most, nlp_is_fixed(nlp, j) ? 0 : 0.1 * largest_effect(&nlp->hessian, j, nlp->unit) * nlp->unit[j]);
    }
    return most;
}

double units_of_multipliers(const Nlp *nlp, const double *y) {
    double most = 0;
    for (int i = 0; i < nlp->m; i++) {
        most = fmax(most, fabs(y[i]) * nlp->row_unit[i]);
    }
    return most / nlp->value_unit;
}

static void suggest(double *size, double candidate) {
    *size = candidate > 0 && candidate < *size ? candidate : *size;
}

// How far each unknown can go before it matters as much as those that have units.
static void suggest_sizes(const Nlp *nlp, const Iterate *at, double *sizes) {
    double effect = fmax(units_of_gradient(nlp), curvature_effect(nlp));
    for (int j = 0; j < nlp->n; j++) {
        double slope = fabs(nlp->gradient[j]), curvature = 0;
        FOR_ENTRIES(e, &nlp->hessian, j) {
            curvature += nlp->hessian.column[e] == j ? fabs(nlp->hessian.value[e]) : 0;
        }
        sizes[j] = INFINITY;
        suggest(&sizes[j], effect > 0 ? sqrt(effect / curvature) : slope / curvature);
        suggest(&sizes[j], effect / fmax(slope, largest_effect(&nlp->hessian, j, nlp->unit)));
        suggest(&sizes[j], nlp->upper[j].at - nlp->lower[j].at);
    }
    for (int i = 0; i < nlp->m; i++) {
        double reach = fmax(finite_size(at->c[i]), largest_effect(&nlp->jacobian, i, nlp->unit));
        for (int e = nlp->jacobian.start[i]; nlp->role[i] <= ROW_BELOW && e < nlp->jacobian.start[i + 1]; e++) {
            suggest(&sizes[nlp->jacobian.column[e]], reach / fabs(nlp->jacobian.value[e]));
        }
    }
}

// The elements of one kink share a unit, as some of them are near 0 by chance.
static void share_among_kinks(Nlp *nlp) {
    double *unit = nlp->unit + nlp->user->size;
    for (guint k = 0; k < nlp->lifted.kinks->len; k++) {
        int64_t count = graph_size(nlp->user->graph, g_array_index(nlp->lifted.kinks, Kink, k).node);
        double mean = 0;
        for (int64_t e = 0; e < count; e++) {
            mean += unit[e] / (double)count;
        }
        for (int64_t e = 0; e < count; e++, unit++) {
            *unit = fmax(*unit, mean);
        }
    }
}

void units_guess(Nlp *nlp, Iterate *start) {
    int n = nlp->n;
    double *unit = nlp->unit, *sizes = nlp->v;
    for (int j = 0; j < n; j++) {
        unit[j] = 1;
    }
    vector_zero(nlp->m, start->y);
    nlp_evaluate(nlp, start);
    nlp_differentiate(nlp, start->x);
    nlp_curve(nlp, start->x, 1, start->y);
    vector_zero(n, unit);
    vector_reach(n, start->x, unit);
    share_among_kinks(nlp);
    for (int pass = 0; pass < PASSES; pass++) {
        suggest_sizes(nlp, start, sizes);
        for (int j = 0; j < n; j++) {
            // A slope may be 0 but for rounding, so a suggestion counts only against a start that is tiny in itself.
            unit[j] = isfinite(sizes[j]) && unit[j] < NEGLIGIBLE_START * fmin(sizes[j], 1e-3) ? sizes[j] : unit[j];
        }
    }
    for (int j = 0; j < n; j++) {
        double bound = fmax(finite_size(nlp->lower[j].at), finite_size(nlp->upper[j].at));
        unit[j] = positive_or(unit[j], positive_or(bound, 1));
    }
    vector_zero(nlp->m, nlp->row_unit);
    nlp->value_unit = 0;
}

void units_update(Nlp *nlp, const Iterate *at, double fall) {
    vector_reach(nlp->n, at->x, nlp->unit);
    for (int i = 0; i < nlp->m; i++) {
        double effect = largest_effect(&nlp->jacobian, i, nlp->unit);
        effect = fmax(effect, nlp->role[i] == ROW_BOUND ? 0 : 0.01 * finite_size(at->c[i]));
        effect = fmax(effect, fall * nlp->row_unit[i]);
        nlp->row_unit[i] = effect > 0 ? effect : 1;
    }
    // Once there are multipliers, the Hessian has the constraints in it too, and may be of any size.
    double bend = fmin(curvature_effect(nlp), fall > 0 ? nlp->value_unit : INFINITY);
    double effect = fmax(fmax(units_of_gradient(nlp), bend), fall * nlp->value_unit);
    nlp->value_unit = positive_or(effect, positive_or(finite_size(at->f), 1));
}
