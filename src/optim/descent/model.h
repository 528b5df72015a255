// The objective's quadratic model at a point, in unknowns that are scaled to equal curvature.
#pragma once

#include "optim/descent/point.h"
#include "optim/descent/region.h"

// Scaled curvature below this is too small to tell from 0 in the Hessian's own elements.
constexpr double SOFT_CURVATURE = 1e-10;
// Below this, higher terms may decide what kind of point it is.
constexpr double DOUBTFUL_CURVATURE = 1e-6;

typedef struct Model Model;
struct Model {
    Objective *objective;
    int64_t n;
    const Point *at;
    const double *reach; // how large each unknown has been
    double *scale;       // the square root of each unknown's curvature, or near it
    double boldness;     // the length of the last step, where the objective was not convex there; else 0
    double lowest;       // the least scaled curvature that it has seen at this point
    bool is_unsolved;    // its last step is short of the model's lowest point only for want of iterations
    Pool pool;

    // Moves to `at`. With `is_near`, the last Hessian may serve again.
    bool (*update)(Diag *diag, Model *self, bool is_near);
    // Without `bend`, negative curvature counts as positive.
    Stride (*step)(Model *self, double radius, bool bend, double *step);
    void (*multiply)(Model *self, const double *v, double *product);
    // The k-th direction whose curvature is doubtful, lowest first; false where there are no more.
    bool (*doubt)(Model *self, int64_t k, double *direction);
    // Newton's step for another point's gradient, in the directions that are not in doubt. May be null.
    void (*correct)(Model *self, const double *gradient, double *step);
};

// The Hessian as a matrix, with all its eigenvectors.
[[nodiscard]] Model *spectrum_new(Diag *diag, Objective *objective, const double *reach);
// The Hessian by its products alone, and steps by conjugate gradients.
[[nodiscard]] Model *krylov_new(Diag *diag, Objective *objective, const double *reach);

static inline void model_free(Model *model) {
    if (model) {
        pool_clear(&model->pool);
        g_free(model);
    }
}

// Along negative curvature a step goes to the region's edge, so an unknown with next to no effect would be flung far
// off.
static inline double model_least_bold_scale(const Model *model, int64_t i) {
    return model->reach[i] > 0 ? model->boldness / (3 * model->reach[i]) : 0;
}

// The largest of the unknowns, each times its scale.
static inline double model_extent(const Model *model) {
    double extent = 0;
    for (int64_t i = 0; i < model->n; i++) {
        extent = fmax(extent, fabs(model->at->x[i]) * model->scale[i]);
    }
    return extent;
}

// The least scale for an unknown with this slope: with less, a step could be far larger than the unknown has ever been.
static inline double model_least_scale(double slope, double reach) {
    return reach > 0 ? sqrt(fabs(slope) / 10) / sqrt(reach) : 0;
}

// Scales from a few products of the Hessian at `at`. `scratch` holds 3 vectors. False where all came out alike.
bool krylov_find_scales(Objective *objective, const Point *at, const double *reach, double *scale, double *scratch);
