#include "optim/constrained/kkt.h"

#include "base/array.h"
#include "base/interrupt.h"

#include <stdlib.h>

constexpr int BALANCING_PASSES = 2;
constexpr int MOST_REFINEMENTS = 12;
constexpr int MOST_PRODUCTS = 1000;
// A residual above this share of the right side means that the equations have no solution.
constexpr double CONTRADICTION = 1e-7;

static void add_entry(Kkt *self, int *count, int column, int source) {
    self->matrix.column[*count] = column;
    self->source[(*count)++] = source;
}

static bool lay_out(Diag *diag, Kkt *self) {
    const Nlp *nlp = self->nlp;
    int order = nlp->n, count = 0;
    for (int i = 0; i < nlp->m; i++) {
        self->place[i] = nlp->form[i] == ROW_BOUND ? -1 : order++;
    }
    int64_t most = order + sparse_entries(&nlp->hessian) + 2 * (int64_t)sparse_entries(&nlp->jacobian);
    if (!sparse_init(diag, &self->matrix, order, most)) {
        return false;
    }
    self->source = g_new(int, most + 1);
    const Sparse *columns = &nlp->jacobian_colours.transpose;
    for (int j = 0; j < nlp->n; j++) {
        int diagonal = count;
        add_entry(self, &count, j, INT_MAX);
        FOR_ENTRIES(e, &nlp->hessian, j) {
            if (nlp->hessian.column[e] == j) {
                self->source[diagonal] = e;
            } else {
                add_entry(self, &count, nlp->hessian.column[e], e);
            }
        }
        for (int e = nlp->m > 0 ? columns->start[j] : 0; nlp->m > 0 && e < columns->start[j + 1]; e++) {
            if (self->place[columns->column[e]] >= 0) {
                add_entry(self, &count, self->place[columns->column[e]], ~(int)columns->value[e]);
            }
        }
        self->matrix.start[j + 1] = count;
    }
    for (int i = 0; i < nlp->m; i++) {
        if (self->place[i] >= 0) {
            add_entry(self, &count, self->place[i], INT_MAX);
            FOR_ENTRIES(e, &nlp->jacobian, i) {
                add_entry(self, &count, nlp->jacobian.column[e], ~e);
            }
            self->matrix.start[self->place[i] + 1] = count;
        }
    }
    return true;
}

Kkt *kkt_new(Diag *diag, Nlp *nlp) {
    Kkt *self = g_new(Kkt, 1);
    *self = (Kkt){.nlp = nlp, .is_pinned = g_new0(bool, nlp->n + 1), .place = g_new0(int, nlp->m + 1)};
    self->ldl = lay_out(diag, self) ? ldl_new(diag, &self->matrix) : nullptr;
    if (self->ldl) {
        int64_t order = self->matrix.rows;
        self->give = pool_take(diag, &self->pool, nlp->m);
        pool_take_each(diag, &self->pool, order, 9,
                       (double **[]){&self->scale, &self->b, &self->z, &self->r, &self->w, &self->p, &self->q, &self->v,
                                     &self->hv});
        // Pages that no refinement reaches cost nothing.
        self->directions = doubles_new(diag, 2 * order * MOST_REFINEMENTS + order + 1);
    }
    if (!self->directions || self->pool.failed) {
        g_clear_pointer(&self, kkt_free);
    }
    return self;
}

void kkt_free(Kkt *kkt) {
    if (kkt) {
        ldl_free(kkt->ldl);
        sparse_clear(&kkt->matrix);
        pool_clear(&kkt->pool);
        free(kkt->directions);
        g_free(kkt->is_pinned);
        g_free(kkt->place);
        g_free(kkt->source);
        g_free(kkt);
    }
}

void kkt_reset(Kkt *kkt) {
    const Nlp *nlp = kkt->nlp;
    kkt->is_flat = kkt->is_rough = false;
    for (int i = 0; i < nlp->m; i++) {
        kkt->give[i] = INFINITY;
    }
    for (int j = 0; j < nlp->n; j++) {
        kkt->is_pinned[j] = nlp_is_fixed(nlp, j);
    }
}

// A scale of 0 cuts a row and its column off.
static void assemble(Kkt *self, double shift) {
    const Nlp *nlp = self->nlp;
    Sparse *matrix = &self->matrix;
    double root = sqrt(nlp->value_unit), *diagonal = self->w, *scale = self->scale;
    for (int j = 0; j < nlp->n; j++) {
        int source = self->source[matrix->start[j]];
        scale[j] = self->is_pinned[j] ? 0 : nlp->unit[j] / root;
        diagonal[j] = source == INT_MAX || self->is_flat ? 0 : nlp->hessian.value[source];
        diagonal[j] += shift * (root / nlp->unit[j]) * (root / nlp->unit[j]);
    }
    for (int i = 0; i < nlp->m; i++) {
        if (self->place[i] >= 0) {
            scale[self->place[i]] = isinf(self->give[i]) ? 0 : root / nlp->row_unit[i];
            diagonal[self->place[i]] = -self->give[i];
        } else if (isfinite(self->give[i])) {
            diagonal[nlp_bounded(nlp, i)] += nlp_coefficient(nlp, i) * nlp_coefficient(nlp, i) / self->give[i];
        }
    }
    const double *curvatures = nlp->hessian.value, *slopes = nlp->jacobian.value;
    for (int k = 0; k < matrix->rows; k++) {
        int first = matrix->start[k];
        double cut_off = k < nlp->n ? 1 : -1;
        matrix->value[first] = scale[k] > 0 ? diagonal[k] * scale[k] * scale[k] : cut_off;
        for (int e = first + 1; e < matrix->start[k + 1]; e++) {
            int source = self->source[e];
            double factor = scale[k] * scale[matrix->column[e]];
            double entry = source < 0 ? slopes[~source] : curvatures[source];
            matrix->value[e] = factor == 0 || (source >= 0 && self->is_flat) ? 0 : factor * entry;
        }
    }
}

// Ruiz's scaling brings the largest entry of each row near 1.
static void balance(Kkt *self) {
    Sparse *matrix = &self->matrix;
    double *factors = self->w;
    for (int pass = 0; pass < BALANCING_PASSES; pass++) {
        for (int k = 0; k < matrix->rows; k++) {
            double most = 0;
            FOR_ENTRIES(e, matrix, k) {
                most = MAX(most, fabs(matrix->value[e]));
            }
            factors[k] = isnormal(most) ? 1 / sqrt(most) : 1;
            self->scale[k] *= factors[k];
        }
        for (int k = 0; k < matrix->rows; k++) {
            FOR_ENTRIES(e, matrix, k) {
                matrix->value[e] *= factors[k] * factors[matrix->column[e]];
            }
        }
    }
}

bool kkt_factor(Diag *diag, Kkt *kkt, double shift, bool *is_convex) {
    assemble(kkt, shift);
    balance(kkt);
    return ldl_factor(diag, kkt->ldl, kkt->nlp->n, is_convex);
}

// The factors are of a nudged matrix, so they serve as the preconditioner of a search for the least residual (GCR).
// Returns that residual, which stays at the end of `directions`.
static double *refine(Kkt *self, const double *b, double *z) {
    int64_t order = self->matrix.rows;
    double *images = self->directions + order * MOST_REFINEMENTS, *residual = images + order * MOST_REFINEMENTS;
    vector_copy(order, b, z);
    ldl_solve(self->ldl, z);
    sparse_times(&self->matrix, z, residual);
    vector_along(order, b, -1, residual, residual);
    double size = vector_norm(order, residual),
           enough = (self->is_rough && order > 1000 ? 0.5 * CONTRADICTION : 1e-13) * vector_norm(order, b);
    for (int k = 0; k < MOST_REFINEMENTS && size > enough; k++) {
        double *direction = self->directions + k * order, *image = images + k * order;
        vector_scale(order, 1 / size, residual, direction);
        ldl_solve(self->ldl, direction);
        sparse_times(&self->matrix, direction, image);
        for (int earlier = 0; earlier < k; earlier++) {
            double overlap = dense_dot(order, image, images + earlier * order);
            vector_along(order, image, -overlap, images + earlier * order, image);
            vector_along(order, direction, -overlap, self->directions + earlier * order, direction);
        }
        double length = vector_norm(order, image), gain = dense_dot(order, image, residual) / length;
        // An image that is mostly rounding belongs to a direction that the matrix does not see.
        if (!(length > 1e-14 * vector_norm(order, direction)) || !(fabs(gain) > 0.05 * size)) {
            break;
        }
        vector_scale(order, 1 / length, image, image);
        vector_scale(order, 1 / length, direction, direction);
        vector_along(order, z, gain, direction, z);
        vector_along(order, residual, -gain, image, residual);
        size = vector_norm(order, residual);
    }
    return residual;
}

// Where rows contradict each other, the multipliers blow up but dx is sound. So it asks again for what dx attains.
static void solve_factored(Kkt *self) {
    int n = self->nlp->n, rows = self->matrix.rows - n;
    const double *residual = refine(self, self->b, self->z);
    if (vector_norm(rows, residual + n) > CONTRADICTION * vector_norm(n + rows, self->b)) {
        for (int k = n; k < n + rows; k++) {
            self->b[k] = sparse_dot(&self->matrix, k, self->z);
        }
        refine(self, self->b, self->z);
    }
}

// The matrix with the true Hessian in place of the guess on its diagonal.
static void times_true_matrix(Kkt *self, const double *p, double *q) {
    Nlp *nlp = self->nlp;
    for (int j = 0; j < nlp->n; j++) {
        self->v[j] = self->scale[j] * p[j];
    }
    nlp_hessian_times(nlp, self->v, self->hv);
    sparse_times(&self->matrix, p, q);
    for (int j = 0; j < nlp->n; j++) {
        q[j] += self->is_pinned[j] ? 0 : self->scale[j] * (self->hv[j] - nlp->hessian.value[j] * self->v[j]);
    }
}

// The preconditioner has the rows just as they are, so conjugate gradients stay where the rows are met (Gould, Hribar
// and Nocedal, 2001).
static bool solve_by_products(Kkt *self) {
    int n = self->nlp->n, order = self->matrix.rows;
    double *z = self->z, *r = self->r, *w = self->w, *p = self->p, *q = self->q;
    times_true_matrix(self, z, q);
    vector_along(n, self->b, -1, q, r);
    vector_zero(order - n, r + n);
    vector_zero(order, p);
    double first = 0, last = INFINITY;
    for (int k = 0; k < MOST_PRODUCTS && !interrupt_pending(); k++) {
        refine(self, r, w);
        double rho = dense_dot(n, r, w);
        first = k == 0 ? rho : first;
        if (!(rho > (self->is_rough ? 1e-6 : 1e-16) * first) || !(rho > 0)) {
            vector_along(order - n, z + n, 1, w + n, z + n);
            break;
        }
        vector_along(order, w, rho / last, p, p);
        times_true_matrix(self, p, q);
        double curvature = dense_dot(n, p, q);
        if (!(curvature > 0)) {
            return false;
        }
        vector_along(order, z, rho / curvature, p, z);
        vector_along(n, r, -rho / curvature, q, r);
        last = rho;
    }
    return true;
}

bool kkt_solve(Kkt *kkt, const double *rx, const double *ry, double *dx, double *dy) {
    const Nlp *nlp = kkt->nlp;
    double *b = kkt->b;
    vector_copy(nlp->n, rx, b);
    for (int i = 0; i < nlp->m; i++) {
        if (kkt->place[i] >= 0) {
            b[kkt->place[i]] = ry[i];
        } else if (isfinite(kkt->give[i])) {
            b[nlp_bounded(nlp, i)] += nlp_coefficient(nlp, i) * ry[i] / kkt->give[i];
        }
    }
    for (int k = 0; k < kkt->matrix.rows; k++) {
        b[k] = kkt->scale[k] > 0 ? b[k] * kkt->scale[k] : 0;
    }
    solve_factored(kkt);
    bool is_convex = !nlp->is_matrix_free || kkt->is_flat || solve_by_products(kkt);
    for (int j = 0; j < nlp->n; j++) {
        dx[j] = kkt->z[j] * kkt->scale[j];
    }
    for (int i = 0; i < nlp->m; i++) {
        int k = kkt->place[i];
        dy[i] = k >= 0 ? kkt->z[k] * kkt->scale[k] : 0;
        if (k < 0 && isfinite(kkt->give[i])) {
            dy[i] = (nlp_coefficient(nlp, i) * dx[nlp_bounded(nlp, i)] - ry[i]) / kkt->give[i];
        }
    }
    return is_convex && vector_is_finite(nlp->n, dx) && vector_is_finite(nlp->m, dy);
}

bool kkt_descend(Diag *diag, Kkt *kkt, double *shift, const double *rx, const double *ry, double *dx, double *dy) {
    double first = *shift > 0 ? fmax(*shift / 3, 1e-20) : 1e-5, growth = *shift > 0 ? 8 : 30;
    for (*shift = 0; *shift < 1e40 && !interrupt_pending();) {
        bool is_convex = false;
        if (!kkt_factor(diag, kkt, *shift, &is_convex)) {
            return false;
        }
        if (is_convex && kkt_solve(kkt, rx, ry, dx, dy)) {
            return true;
        }
        *shift = *shift > 0 ? *shift * growth : first;
    }
    *shift = INFINITY;
    return true;
}
