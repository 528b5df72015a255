// The model for few unknowns: the eigenvectors of the scaled Hessian.
#include "optim/descent/model.h"

typedef struct {
    Model model;
    double *hessian;
    double *axes; // each row is an eigenvector, in the unknowns as they are
    double *curvature, *slope;
    int64_t first_soft, soft_count;
    double *unbent, *z, *image;
    double *block, *turned; // for the soft axes
} Spectrum;

static void find_scales(Spectrum *self) {
    Model *model = &self->model;
    int64_t n = model->n;
    double *scale = model->scale;
    for (int64_t i = 0; i < n; i++) {
        self->z[i] =
            fmax(sqrt(fabs(self->hessian[i * n + i])), model_least_scale(model->at->gradient[i], model->reach[i]));
        self->z[i] = fmax(self->z[i], model_least_bold_scale(model, i));
    }
    // An unknown with no curvature of its own takes its scale from those that it is tied to.
    for (int64_t i = 0; i < n; i++) {
        scale[i] = self->z[i];
        for (int64_t j = 0; j < n && self->z[i] == 0; j++) {
            double tie = fabs(self->hessian[i * n + j]);
            scale[i] = fmax(scale[i], self->z[j] > 0 ? tie / self->z[j] : sqrt(tie));
        }
        scale[i] = scale[i] > 0 ? scale[i] : sqrt(fabs(model->at->gradient[i]));
        scale[i] = scale[i] > 0 ? scale[i] : 1;
    }
    // Where the Hessian is not definite, an element may still exceed its diagonal's.
    for (int64_t i = 0; i < n; i++) {
        self->z[i] = 1;
        for (int64_t j = 0; j < n; j++) {
            self->z[i] = fmax(self->z[i], fabs(self->hessian[i * n + j]) / scale[i] / scale[j]);
        }
    }
    for (int64_t i = 0; i < n; i++) {
        scale[i] *= sqrt(self->z[i]);
    }
}

// What has overflowed, or is about to underflow, says nothing.
static void clear_extremes(int64_t count, double *numbers) {
    for (int64_t i = 0; i < count; i++) {
        numbers[i] = isfinite(numbers[i]) && fabs(numbers[i]) > 1e-290 ? numbers[i] : 0;
    }
}

// The Hessian's elements blur curvature below rounding, but its products along the soft axes do not, just as QR keeps
// the digits that the normal equations lose.
static bool refine_soft_axes(Diag *diag, Spectrum *self) {
    Model *model = &self->model;
    int64_t n = model->n, count = self->soft_count;
    double *soft = self->axes + self->first_soft * n;
    for (int64_t j = 0; j < count; j++) {
        double *axis = soft + j * n;
        objective_hessian_product(model->objective, model->at->x, axis, self->image);
        clear_extremes(n, self->image);
        for (int64_t k = 0; k < n; k++) {
            if (fabs(self->curvature[k]) > SOFT_CURVATURE) {
                double leak = dense_dot(n, self->axes + k * n, self->image) / self->curvature[k];
                vector_along(n, axis, -leak, self->axes + k * n, axis);
            }
        }
        for (int64_t k = 0; k <= j; k++) {
            self->block[j * count + k] = self->block[k * count + j] = dense_dot(n, soft + k * n, self->image);
        }
    }
    clear_extremes(count * count, self->block);
    if (!dense_eigen(diag, count, self->block, self->curvature + self->first_soft, true)) {
        return false;
    }
    dense_product(&(Product){.m = count,
                             .n = n,
                             .k = count,
                             .a = DENSE_ROWS(self->block, count),
                             .b = DENSE_ROWS(soft, n),
                             .c = self->turned});
    vector_copy(count * n, self->turned, soft);
    return true;
}

static bool decompose(Diag *diag, Spectrum *self) {
    Model *model = &self->model;
    int64_t n = model->n;
    objective_hessian(model->objective, model->at->x, self->hessian);
    clear_extremes(n * n, self->hessian);
    find_scales(self);
    for (int64_t i = 0; i < n * n; i++) {
        self->axes[i] = self->hessian[i] / model->scale[i / n] / model->scale[i % n];
    }
    clear_extremes(n * n, self->axes);
    if (!objective_check(diag, model->objective) || !dense_eigen(diag, n, self->axes, self->curvature, true)) {
        return false;
    }
    self->first_soft = self->soft_count = 0;
    for (int64_t k = 0; k < n; k++) {
        self->first_soft += self->curvature[k] < -SOFT_CURVATURE;
        self->soft_count += fabs(self->curvature[k]) <= SOFT_CURVATURE;
        for (int64_t i = 0; i < n; i++) {
            self->axes[k * n + i] /= model->scale[i];
        }
    }
    bool ok = self->soft_count == 0 || refine_soft_axes(diag, self);
    model->lowest = self->curvature[0];
    return ok;
}

static bool is_soft(const Spectrum *self, int64_t k) {
    return k >= self->first_soft && k < self->first_soft + self->soft_count;
}

static bool update(Diag *diag, Model *model, bool is_near) {
    Spectrum *self = (Spectrum *)model;
    int64_t n = model->n;
    if (!is_near && !decompose(diag, self)) {
        return false;
    }
    for (int64_t k = 0; k < n; k++) {
        const double *axis = self->axes + k * n;
        double slope = dense_dot(n, axis, model->at->gradient);
        if (is_soft(self, k) && slope != 0) {
            // Noise over next to no curvature would be a long step for nothing. The axis itself is rounded too.
            double leak = 0;
            for (int64_t i = 0; i < n; i++) {
                leak += 4 * DBL_EPSILON * fabs(axis[i] * model->at->gradient[i]);
            }
            bool is_noise =
                fabs(slope) <= leak || fabs(slope) <= objective_slope_noise(model->objective, model->at->x, axis);
            slope = is_noise ? 0 : slope;
        }
        self->slope[k] = slope;
    }
    return objective_check(diag, model->objective);
}

static Stride step(Model *model, double radius, bool bend, double *step) {
    Spectrum *self = (Spectrum *)model;
    int64_t n = model->n;
    for (int64_t k = 0; k < n; k++) {
        self->unbent[k] = bend && !is_soft(self, k) ? self->curvature[k] : fabs(self->curvature[k]);
    }
    Stride stride = region_step(n, self->unbent, self->slope, radius, self->z);
    vector_zero(n, step);
    for (int64_t k = 0; k < n; k++) {
        vector_along(n, step, self->z[k], self->axes + k * n, step);
    }
    return stride;
}

static void multiply(Model *model, const double *v, double *product) {
    for (int64_t i = 0; i < model->n; i++) {
        product[i] = dense_dot(model->n, ((Spectrum *)model)->hessian + i * model->n, v);
    }
}

static bool doubt(Model *model, int64_t k, double *direction) {
    Spectrum *self = (Spectrum *)model;
    if (k >= model->n || self->curvature[k] > DOUBTFUL_CURVATURE) {
        return false;
    }
    vector_copy(model->n, self->axes + k * model->n, direction);
    return true;
}

static void correct(Model *model, const double *gradient, double *step) {
    Spectrum *self = (Spectrum *)model;
    int64_t n = model->n;
    vector_zero(n, step);
    for (int64_t k = 0; k < n; k++) {
        if (self->curvature[k] > DOUBTFUL_CURVATURE) {
            const double *axis = self->axes + k * n;
            vector_along(n, step, -dense_dot(n, axis, gradient) / self->curvature[k], axis, step);
        }
    }
}

Model *spectrum_new(Diag *diag, Objective *objective, const double *reach) {
    int64_t n = objective_problem(objective)->size;
    Spectrum *self = g_new0(Spectrum, 1);
    Model *model = &self->model;
    *model = (Model){
        objective,         n, .reach = reach, .update = update, .step = step, .multiply = multiply, .doubt = doubt,
        .correct = correct};
    double **vectors[] = {&model->scale, &self->curvature, &self->slope, &self->unbent, &self->z, &self->image};
    double **matrices[] = {&self->hessian, &self->axes, &self->block, &self->turned};
    pool_take_each(diag, &model->pool, n, G_N_ELEMENTS(vectors), vectors);
    pool_take_each(diag, &model->pool, n * n, G_N_ELEMENTS(matrices), matrices);
    if (model->pool.failed) {
        g_clear_pointer(&model, model_free);
    }
    return model;
}
