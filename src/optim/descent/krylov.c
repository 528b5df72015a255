// The model for many unknowns: conjugate gradients on products of the Hessian, cut off at the region's edge (Steihaug).
#include "optim/descent/model.h"

#include "base/interrupt.h"

// Estimated scales within this factor of the typical one count as equal, since their noise would only slow a solve.
constexpr double ALIKE = 30;
constexpr int SCALING_ROUNDS = 6;
constexpr int SCALING_PROBES = 2;
// How much arithmetic a solve may take before it is cut short, and a search for negative curvature.
constexpr double SOLVE_WORK = 4e9;
constexpr double SEARCH_WORK = 2e8;

typedef struct {
    Model model;
    double *scratch;      // the residual, the direction and its image
    double last_residual; // of the gradient, scaled, at the last point
    double forcing;       // how far a solve reduces its residual
} Krylov;

// One round of equilibration, which brings each row of the scaled Hessian nearer to norm 1. Writes what it finds over
// `scale`, and returns the typical value.
static double refine_scales(Objective *objective, const Point *at, int round, double *scale, double *scratch) {
    int64_t n = objective_problem(objective)->size;
    double *probe = scratch, *image = scratch + n, *row = scratch + 2 * n;
    vector_zero(n, row);
    for (int k = 0; k < SCALING_PROBES; k++) {
        vector_random(n, round * SCALING_PROBES + k, probe);
        for (int64_t i = 0; i < n; i++) {
            probe[i] = (probe[i] + copysign(1, probe[i])) / scale[i];
        }
        objective_hessian_product(objective, at->x, probe, image);
        vector_reach(n, image, row);
    }
    double logs = 0, known = 0;
    for (int64_t i = 0; i < n; i++) {
        double size = row[i] / scale[i] / 1.5;
        scale[i] = isfinite(size) ? scale[i] * sqrt(size) : 0;
        logs += scale[i] > 0 ? logb(scale[i]) : 0;
        known += scale[i] > 0;
    }
    return known > 0 ? exp2(logs / known + 0.5) : 1;
}

bool krylov_find_scales(Objective *objective, const Point *at, const double *reach, double *scale, double *scratch) {
    int64_t n = objective_problem(objective)->size;
    for (int64_t i = 0; i < n; i++) {
        scale[i] = 1;
    }
    bool differ = true;
    for (int round = 0; round < SCALING_ROUNDS && differ; round++) {
        double typical = refine_scales(objective, at, round, scale, scratch);
        differ = false;
        for (int64_t i = 0; i < n; i++) {
            bool is_alike = scale[i] == 0 || (scale[i] < ALIKE * typical && scale[i] > typical / ALIKE);
            if (!is_alike) {
                scale[i] = fmax(scale[i], fmin(typical, model_least_scale(at->gradient[i], reach[i])));
            }
            scale[i] = is_alike ? typical : scale[i];
            differ |= !is_alike;
        }
    }
    return differ;
}

static bool update(Diag *diag, Model *model, bool is_near) {
    Krylov *self = (Krylov *)model;
    if (!is_near) {
        krylov_find_scales(model->objective, model->at, model->reach, model->scale, self->scratch);
    }
    for (int64_t i = 0; i < model->n; i++) {
        model->scale[i] = fmax(model->scale[i], model_least_bold_scale(model, i));
        self->scratch[i] = model->at->gradient[i] / model->scale[i];
    }
    // Solve only as well as the last step's progress deserves (Eisenstat and Walker), and well at the first.
    double residual = vector_norm(model->n, self->scratch);
    double progress = residual / self->last_residual;
    self->forcing = self->last_residual > 0 ? fmax(fmin(progress * progress, 1e-2), 1e-6) : 1e-6;
    self->last_residual = residual;
    model->lowest = INFINITY;
    return objective_check(diag, model->objective);
}

static void multiply(Model *model, const double *v, double *product) {
    objective_hessian_product(model->objective, model->at->x, v, product);
}

// Conjugate gradients, which keep the residual scaled and the direction and the solution as they are.
typedef struct {
    Model *model;
    double *residual, *direction, *image;
    double squares;   // of the residual
    double curvature; // along the direction
    double length;    // of the direction, scaled
} Conjugate;

static Conjugate conjugate_begin(Krylov *self) {
    int64_t n = self->model.n;
    Conjugate cg = {&self->model, self->scratch, self->scratch + n, self->scratch + 2 * n, .squares = INFINITY};
    vector_zero(n, cg.direction);
    return cg;
}

// Finds the next direction, unless the residual is down to `goal`.
static bool conjugate_aim(Conjugate *cg, double goal) {
    Model *model = cg->model;
    int64_t n = model->n;
    double squares = dense_dot(n, cg->residual, cg->residual);
    if (squares <= goal * goal) {
        return false;
    }
    double beta = squares / cg->squares;
#pragma omp simd
    for (int64_t i = 0; i < n; i++) {
        cg->direction[i] = cg->residual[i] / model->scale[i] + beta * cg->direction[i];
    }
    multiply(model, cg->direction, cg->image);
    cg->squares = squares;
    cg->curvature = dense_dot(n, cg->direction, cg->image);
    cg->curvature = isfinite(cg->curvature) ? cg->curvature : 0;
    cg->length = vector_weighted_norm(n, cg->direction, model->scale);
    model->lowest = fmin(model->lowest, cg->curvature / cg->length / cg->length);
    return true;
}

static void conjugate_advance(Conjugate *cg, double t, double *solution) {
    const Model *model = cg->model;
    vector_along(model->n, solution, t, cg->direction, solution);
#pragma omp simd
    for (int64_t i = 0; i < model->n; i++) {
        cg->residual[i] -= t * cg->image[i] / model->scale[i];
    }
}

static int64_t iterations_for(Model *model, double work, double least) {
    return (int64_t)fmin(fmax(work / objective_traits(model->objective)->work, least), 4 * (double)model->n + 20);
}

static Stride step(Model *model, double radius, bool bend, double *step) {
    Krylov *self = (Krylov *)model;
    int64_t n = model->n;
    double unit = self->last_residual; // it solves for a gradient of length 1, so that nothing underflows
    Stride stride = {.is_full = unit == 0};
    Conjugate cg = conjugate_begin(self);
    vector_zero(n, step);
    for (int64_t i = 0; i < n && unit > 0; i++) {
        cg.residual[i] = -model->at->gradient[i] / model->scale[i] / unit;
    }
    double edge = radius / unit;
    double squares = 0, overlap = 0; // of the scaled step with itself, and with the direction
    int64_t left = unit > 0 ? iterations_for(model, SOLVE_WORK, 200) : 0;
    for (bool is_first = true; left > 0 && !interrupt_pending(); left--, is_first = false) {
        double before = cg.squares;
        stride.is_full = !conjugate_aim(&cg, self->forcing);
        if (stride.is_full || (cg.curvature <= 0 && !bend && !is_first)) {
            break;
        }
        overlap *= cg.squares / before;
        double curvature = bend ? cg.curvature : fabs(cg.curvature);
        double span = cg.length * cg.length;
        double to_edge = (sqrt(overlap * overlap + span * (edge * edge - squares)) - overlap) / span;
        double t = curvature > 0 ? fmin(cg.squares / curvature, to_edge) : to_edge;
        conjugate_advance(&cg, t, step);
        stride.drop += t * (cg.squares - t * curvature / 2);
        stride.bends = curvature < 0;
        squares += t * (2 * overlap + t * span);
        overlap += t * span;
        if (t == to_edge || cg.curvature <= 0) {
            break;
        }
    }
    model->is_unsolved = left == 0 && unit > 0;
    vector_scale(n, unit, step, step);
    stride.length = isnan(squares) ? INFINITY : sqrt(squares) * unit;
    stride.drop *= unit * unit;
    return stride;
}

// Solves for a random right side. That ends at any direction that bends down, and else magnifies the flattest ones.
static bool doubt(Model *model, int64_t k, double *direction) {
    if (k > 0) {
        return false;
    }
    Conjugate cg = conjugate_begin((Krylov *)model);
    vector_random(model->n, SCALING_ROUNDS * SCALING_PROBES, cg.residual);
    vector_zero(model->n, direction);
    // Each eigenvector's part of the right side is about 1, so a much smaller residual has met them all.
    for (int64_t left = iterations_for(model, SEARCH_WORK, 60); left > 0 && !interrupt_pending(); left--) {
        if (!conjugate_aim(&cg, 1e-3)) {
            return model->lowest <= DOUBTFUL_CURVATURE;
        }
        if (cg.curvature <= SOFT_CURVATURE * cg.length * cg.length) {
            vector_copy(model->n, cg.direction, direction);
            break;
        }
        conjugate_advance(&cg, cg.squares / cg.curvature, direction);
    }
    return true;
}

Model *krylov_new(Diag *diag, Objective *objective, const double *reach) {
    int64_t n = objective_problem(objective)->size;
    Krylov *self = g_new0(Krylov, 1);
    Model *model = &self->model;
    *model =
        (Model){objective, n, .reach = reach, .update = update, .step = step, .multiply = multiply, .doubt = doubt};
    model->scale = pool_take(diag, &model->pool, n);
    self->scratch = pool_take(diag, &model->pool, 3 * n);
    if (model->pool.failed) {
        g_clear_pointer(&model, model_free);
    }
    return model;
}
