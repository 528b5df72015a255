#include "optim/descent/runaway.h"

bool runaway_is_swamped(Objective *objective, const Trail *trail, const Point *at) {
    return trail_runaway(trail, at->x, at->value, false) >= 0 &&
           point_noise(objective, at) > fmax(1e-3 * (trail->first_value - at->value), 100 * value_grain(at->value));
}

// Whether rounding in the slope leaves the point open along its flattest direction, by a fair part of unknown i.
static bool is_undetermined(const Suspect *suspect, const Point *at, int64_t i) {
    double *axis = suspect->direction, *image = suspect->image;
    for (int64_t k = 0; k < 3 && suspect->model->doubt(suspect->model, k, axis); k++) {
        objective_hessian_product(suspect->model->objective, at->x, axis, image);
        double slope = fmax(objective_slope_noise(suspect->model->objective, at->x, axis),
                            fabs(dense_dot(suspect->model->n, axis, at->gradient)));
        if (fabs(axis[i]) * slope > 1e-3 * fabs(at->x[i]) * dense_dot(suspect->model->n, axis, image)) {
            return true;
        }
    }
    return false;
}

// At a flat point, an unknown that has leapt so far from its start that it no longer matters; or -1.
static int64_t find_castaway(const Suspect *suspect, const Point *at) {
    double little = 1e-6 * fmin(suspect->trail->first_value - at->value, fabs(at->value));
    double *alone = suspect->direction, *image = suspect->image;
    int suspects = 0;
    for (int64_t i = 0; i < suspect->model->n && suspects < 10; i++) {
        double growth = suspect->trail->start[i] != 0 ? fabs(at->x[i] / suspect->trail->start[i]) : 0;
        if (growth > 1e4) {
            suspects++;
            vector_zero(suspect->model->n, alone);
            alone[i] = at->x[i];
            suspect->model->multiply(suspect->model, alone, image);
            bool is_adrift = growth > 1e15 && fabs(at->value) > 1e6 * point_noise(suspect->model->objective, at);
            if (fabs(image[i] * at->x[i]) <= little || (is_adrift && is_undetermined(suspect, at, i))) {
                return i;
            }
        }
    }
    return -1;
}

// The value has plunged, ever more steeply, until overflow or the rounding of x stopped it.
static bool is_at_pole(const Suspect *suspect, const Point *at) {
    double first = suspect->trail->first_value;
    if (at->value < -ENDLESS && suspect->has_plunged) {
        return true;
    }
    // A logarithm still gains as much from each halving when its argument is about to underflow.
    for (int64_t i = 0; i < suspect->model->n; i++) {
        if (fabs(at->x[i]) * ENDLESS < suspect->model->reach[i] &&
            at->gradient[i] * at->x[i] > 1e-6 * (first - at->value)) {
            return true;
        }
    }
    return suspect->model->lowest < 0 && at->value < -fabs(first) &&
           point_noise(suspect->model->objective, at) > 1e-5 * (first - 2 * at->value);
}

Finding runaway_review(const Suspect *suspect, Finding finding) {
    const Point *at = suspect->model->at;
    if (is_at_pole(suspect, at)) {
        vector_scale(suspect->model->n, 1e-9 / vector_largest(suspect->model->n, at->gradient, suspect->model->reach),
                     at->gradient, suspect->direction);
        return probe_blame(suspect->prober, GROUND_FALLS, at->x, suspect->direction);
    }
    // A loss that has gone down to 0 by underflow is on no plateau: it has run out of digits.
    if (finding.ground == GROUND_PLATEAU && fabs(at->value) < 1e-15 * (suspect->trail->first_value - at->value)) {
        vector_along(suspect->model->n, at->x, -1, suspect->trail->start, suspect->direction);
        return probe_blame(suspect->prober, GROUND_FADES, at->x, suspect->direction);
    }
    Ground ground = GROUND_FADES;
    int64_t farthest = trail_runaway(suspect->trail, at->x, at->value, false);
    bool is_stuck = finding.ground == GROUND_ROUGH || finding.ground == GROUND_EDGE;
    if (is_stuck && farthest >= 0 && fabs(at->x[farthest]) > 1e20 * fmax(fabs(suspect->trail->start[farthest]), 1)) {
        return runaway_finding(at->value < -1e10 * fabs(suspect->trail->first_value) ? GROUND_FALLS : ground, at->x,
                               farthest);
    }
    int64_t runaway = trail_runaway(suspect->trail, at->x, at->value, true);
    if (runaway < 0 ||
        !(fabs(suspect->step[runaway]) > 1e-6 * fabs(at->x[runaway]) || is_undetermined(suspect, at, runaway))) {
        runaway = finding.is_flat ? find_castaway(suspect, at) : -1;
    }
    if (runaway < 0 && farthest >= 0 && finding.is_flat) {
        // It has grown until rounding took the value's own digits, though the value is not 0.
        double blur = point_noise(suspect->model->objective, at) / fabs(at->value);
        runaway = blur > 1e-6 && blur < 1 && fabs(at->x[farthest]) > 1e8 * fabs(suspect->trail->start[farthest]) &&
                          suspect->trail->start[farthest] != 0
                      ? farthest
                      : -1;
    }
    if (runaway < 0 && runaway_is_swamped(suspect->model->objective, suspect->trail, at)) {
        runaway = trail_runaway(suspect->trail, at->x, at->value, false);
        ground = GROUND_FALLS;
    }
    return runaway < 0 ? finding : runaway_finding(ground, at->x, runaway);
}
