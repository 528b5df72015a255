#include "optim/descent/inspect.h"

// Curvature below this, once refined, is the rounding error of a zero.
constexpr double NO_CURVATURE = 1e-22;
// Below this much arithmetic for a value, many directions can be probed.
constexpr double CHEAP = 2e4;

// Nudges the point, and keeps in `direction` the unknowns whose gradient does not answer as the Hessian says. With
// none, the Hessian holds over a far longer distance than Newton's step, so a positive one proves a minimum
// (Kantorovich).
static bool is_quadratic(const Inspection *look, double size) {
    const Model *model = look->model;
    const Point *at = model->at;
    Point *trial = &look->prober->trial;
    int64_t n = model->n;
    double *nudge = look->direction;

    double extent = model_extent(model), largest = vector_largest(n, model->reach, nullptr);
    vector_random(n, 0, nudge);
    for (int64_t i = 0; i < n; i++) {
        // An unknown that is next to 0 takes its size from the others, or rounding would drown its answer.
        double unit = fmax(fabs(at->x[i]), fmin(1e-4 * extent / model->scale[i], largest));
        unit = unit > 0 ? unit : model->reach[i];
        nudge[i] = size * (nudge[i] + copysign(1, nudge[i])) * (unit != 0 ? unit : 1);
    }
    model->multiply(look->model, nudge, look->image);
    point_along(model->objective, at->x, 1, nudge, trial);
    bool holds = true;
    for (int64_t i = 0; i < n; i++) {
        double expected = fabs(look->image[i]) + fabs(model->scale[i] * nudge[i]) * model->scale[i];
        bool answers = fabs(trial->gradient[i] - at->gradient[i] - look->image[i]) <= expected / 10;
        nudge[i] = answers ? 0 : nudge[i];
        holds &= answers;
    }
    return holds;
}

// Whether the gradient jumps at the point: a tenth of the way out, it has already changed as much.
static bool has_corner(const Inspection *look) {
    const Model *model = look->model;
    Point *trial = &look->prober->trial;
    double changes[2];
    vector_random(model->n, 0, look->direction);
    for (int64_t i = 0; i < model->n; i++) {
        look->direction[i] *= model->reach[i] > 0 ? model->reach[i] : 1;
    }
    for (int k = 0; k < 2; k++) {
        point_along(model->objective, model->at->x, k == 0 ? 1e-9 : 1e-8, look->direction, trial);
        vector_along(model->n, trial->gradient, -1, model->at->gradient, look->image);
        changes[k] = dense_dot(model->n, look->image, look->direction);
    }
    return changes[0] > changes[1] / 2 && changes[0] < 1.5 * changes[1];
}

// Far out on a level line, all that happens may be too near to the start for the probes to hit.
static Sight sight_towards_start(const Inspection *look) {
    const Point *at = look->model->at;
    Point *trial = &look->prober->trial;
    Objective *objective = look->model->objective;
    int64_t lead = probe_blame(look->prober, GROUND_UNKNOWN, at->x, look->direction).unknown;
    double start = fabs(look->start[lead]), far = at->x[lead];
    if (start == 0 || fabs(far) < 1e4 * start) {
        return SIGHT_LEVEL;
    }
    vector_scale(look->model->n, far / look->direction[lead], look->direction, look->direction);
    double noise = 50 * point_noise(objective, at);
    // A rise must set in gently, or this is a valley that only bends.
    for (double part = 0.5;
         part > fmax(start / fabs(far), 1e-15) && point_along(objective, at->x, part - 1, look->direction, trial);) {
        double rise = trial->value - at->value;
        if (rise < -noise) {
            return SIGHT_LOWER;
        }
        if (rise > noise) {
            return part < 0.5 && !objective_traits(objective)->is_piecewise ? SIGHT_FADES : SIGHT_LEVEL;
        }
        part /= 4;
    }
    return SIGHT_LEVEL;
}

// Probes `direction`. False where that ends the inspection.
static bool probe(const Inspection *look, bool is_valley, Finding *finding) {
    Sight sight = probe_both_sides(look->prober, look->model, look->direction, look->by_slope, is_valley);
    sight = sight == SIGHT_LEVEL && is_valley ? sight_towards_start(look) : sight;
    finding->is_flat |= sight == SIGHT_LEVEL;
    finding->is_edge |= sight == SIGHT_EDGE;
    bool is_blocked = sight == SIGHT_EDGE && vector_largest(look->model->n, look->model->at->gradient, nullptr) > 0;
    if (sight == SIGHT_LOWER || sight == SIGHT_FADES || is_blocked) {
        Ground ground = sight == SIGHT_FADES ? GROUND_FADES : GROUND_UNKNOWN;
        ground = is_blocked ? GROUND_EDGE : ground;
        *finding = probe_blame(look->prober, ground, look->model->at->x, look->direction);
    }
    return finding->ground == GROUND_MINIMUM;
}

static bool probe_doubts(const Inspection *look, Finding *finding) {
    Model *model = look->model;
    int64_t n = model->n;
    bool is_cheap = objective_traits(model->objective)->work < CHEAP;
    int64_t count = 0;
    for (; count < (is_cheap ? 12 : 2) && model->doubt(model, count, look->direction); count++) {
        finding->is_soft = true;
        if (!probe(look, true, finding)) {
            return false;
        }
    }
    // A term such as x*y*z shows along no axis.
    for (int mixture = 0; count > 1 && mixture < (is_cheap ? 6 : 1); mixture++) {
        vector_zero(n, look->direction);
        for (int64_t k = 0; model->doubt(model, k, look->image); k++) {
            double weight = 0;
            vector_random(1, mixture * n + k, &weight);
            int64_t lead = probe_blame(look->prober, GROUND_UNKNOWN, model->at->x, look->image).unknown;
            weight *= (model->reach[lead] > 0 ? model->reach[lead] : 1) / look->image[lead];
            vector_along(n, look->direction, weight, look->image, look->direction);
        }
        if (!probe(look, true, finding)) {
            return false;
        }
    }
    return true;
}

// The point may lie on the border of two pieces, of which the derivatives see only one.
static bool probe_pieces(const Inspection *look, Finding *finding) {
    const Model *model = look->model;
    int64_t n = model->n, axes = objective_traits(model->objective)->work < CHEAP && n > 1 && n <= 12 ? n : 0;
    for (int64_t k = 0; k <= axes; k++) {
        vector_random(n, 1, look->direction);
        for (int64_t i = 0; i < n; i++) {
            look->direction[i] *= (k == axes || k == i) * (model->reach[i] > 0 ? model->reach[i] : 1);
        }
        if (!probe(look, false, finding)) {
            return false;
        }
    }
    return true;
}

// The ways along which a value that fades away would do so: the step that is left, the way here, and outwards.
static bool probe_ways_out(const Inspection *look, Finding *finding) {
    const Model *model = look->model;
    int64_t n = model->n;
    const double *x = model->at->x;
    for (int64_t i = 0; i < n; i++) {
        look->direction[i] = x[i] != 0 && fabs(look->step[i]) > 1e-7 * model->reach[i] ? look->step[i] : 0;
        finding->is_soft |= look->direction[i] != 0;
        finding->is_flat |=
            fabs(look->direction[i]) > 1e-5 * model->reach[i] && !objective_traits(model->objective)->is_piecewise;
    }
    if (!finding->is_soft) {
        return true;
    }
    if (!probe(look, false, finding)) {
        return false;
    }
    vector_along(n, x, -1, look->start, look->direction);
    if (!probe(look, false, finding)) {
        return false;
    }
    vector_copy(n, x, look->direction);
    return probe(look, false, finding);
}

// An unknown that was flung far off may be pulled back too weakly for any derivative to show, so it is brought back.
static bool probe_way_back(const Inspection *look, Finding *finding) {
    const Model *model = look->model;
    const Point *at = model->at;
    Point *trial = &look->prober->trial;
    double noise = 2 * point_noise(model->objective, at);
    double near = 10 * vector_largest(model->n, look->start, nullptr);
    for (double bound = vector_largest(model->n, at->x, nullptr) / 4; near > 0 && bound > near;) {
        for (int64_t i = 0; i < model->n; i++) {
            trial->x[i] = fabs(at->x[i]) > bound ? copysign(bound, at->x[i]) : at->x[i];
        }
        if (!point_evaluate(model->objective, trial) || trial->value > at->value + noise) {
            break;
        }
        if (trial->value < at->value - noise) {
            *finding = (Finding){};
            return false;
        }
        bound = fmin(bound / 4, fmax(bound / 1e4, 1e8 * near));
    }
    return true;
}

// An unknown that has neither slope nor curvature, or -1.
static int64_t find_idle_unknown(const Inspection *look) {
    Model *model = look->model;
    vector_random(model->n, 0, look->direction);
    model->multiply(model, look->direction, look->image);
    for (int64_t i = 0; i < model->n; i++) {
        if (fabs(look->image[i]) < 1e-200 && fabs(model->at->gradient[i]) < 1e-200) {
            return i;
        }
    }
    return -1;
}

Finding inspect_point(const Inspection *inspection) {
    Model *model = inspection->model;
    Finding finding = {.ground = GROUND_MINIMUM};
    if (!probe_doubts(inspection, &finding) ||
        (objective_traits(model->objective)->is_piecewise && !probe_pieces(inspection, &finding))) {
        return finding;
    }
    bool holds = is_quadratic(inspection, objective_traits(model->objective)->has_command ? 1e-4 : 1e-6);
    if (!holds) {
        finding.is_soft = true;
        if (!probe(inspection, false, &finding)) {
            return finding;
        }
    }
    if ((finding.is_soft && !probe_way_back(inspection, &finding)) || !probe_ways_out(inspection, &finding)) {
        return finding;
    }
    finding.is_corner = finding.is_edge || (!holds && has_corner(inspection));
    finding.is_flat |= !finding.is_corner && (model->lowest < (model->correct ? NO_CURVATURE : SOFT_CURVATURE) ||
                                              (!holds && !is_quadratic(inspection, 1e-11)));
    int64_t idle = finding.is_flat ? find_idle_unknown(inspection) : -1;
    if (idle >= 0 && objective_is_saturated(model->objective, model->at->x)) {
        return (Finding){.ground = GROUND_PLATEAU, .unknown = idle};
    }
    return finding;
}
