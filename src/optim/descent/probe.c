#include "optim/descent/probe.h"

#include "base/interrupt.h"

constexpr int CORRECTIONS = 4;
constexpr int BISECTIONS = 13;

Finding probe_blame(const Prober *prober, Ground ground, const double *x, const double *direction) {
    Finding finding = {.ground = ground};
    double most = 0;
    for (int64_t i = 0; i < prober->n; i++) {
        double part = fabs(direction[i]) / (prober->reach[i] > 0 ? prober->reach[i] : 1);
        if (part > most) {
            most = part;
            finding.unknown = i;
        }
    }
    double from = x[finding.unknown], move = direction[finding.unknown];
    finding.heading = copysign(INFINITY, move);
    if (most < 1e-6) {
        finding.heading = fabs(from) < 1e-6 * prober->reach[finding.unknown] ? 0 : NAN;
    } else if (ground == GROUND_FALLS && fabs(from + move) <= 1e-9 * fabs(from)) {
        finding.heading = 0;
    }
    return finding;
}

// A run of falls whose last is a tiny part of their sum is closing in on a level.
static Ground kind_of_descent(double first_value, double value, double last_fall) {
    return last_fall <= fmax(1e-9 * (first_value - value), 100 * value_grain(value)) ? GROUND_FADES : GROUND_FALLS;
}

// Where the mean slope between two points is not between their own slopes, the line hides a dip or a bump.
static bool is_plain_between(double fall, double width, double slope, double next_slope, double grain) {
    double steepest = -fmin(slope, next_slope) * width, gentlest = -fmax(slope, next_slope) * width;
    return fall <= 1.01 * steepest + grain && fall >= 0.99 * gentlest - grain;
}

double probe_extend(Prober *prober, const Point *from, const double *step, Point *to, Ground *ground) {
    int64_t n = prober->n;
    Point *trial = &prober->trial;
    double t = 1, slope = dense_dot(n, to->gradient, step);
    for (int round = 0; slope < 0 && !interrupt_pending(); round++) {
        double next = t * (round < 12 ? 2 : 16);
        bool is_inside = point_along(prober->objective, from->x, next, step, trial);
        double next_slope = dense_dot(n, trial->gradient, step), fall = to->value - trial->value;
        if (trial->value == -INFINITY) {
            *ground = GROUND_FALLS;
            return next;
        }
        double grain = 100 * value_grain(to->value);
        bool is_better = fall > grain || (fall >= -grain && next_slope <= -slope);
        if (!is_inside || !is_better || !is_plain_between(fall, next - t, slope, next_slope, grain)) {
            break;
        }
        point_copy(n, trial, to);
        t = next;
        slope = next_slope;
        if (t > 1e30 && vector_largest(n, to->x, nullptr) > ENDLESS) {
            *ground = kind_of_descent(from->value, to->value, fall);
            break;
        }
    }
    // A smooth function is not level on a whole stretch unless its slope has underflowed.
    if (t >= 64 && vector_largest(n, to->gradient, nullptr) == 0 &&
        !objective_traits(prober->objective)->is_piecewise &&
        point_along(prober->objective, from->x, 2 * t, step, trial) && trial->value <= to->value) {
        *ground = GROUND_FADES;
    }
    return t;
}

Ground probe_ray(Prober *prober, const Point *from, const double *direction) {
    int64_t n = prober->n;
    Point *trial = &prober->trial;
    double value = from->value, fall = 0, t = 1;
    int falls = 0;
    for (int round = 0; isfinite(t) && !interrupt_pending(); round++) {
        vector_along(n, from->x, t, direction, trial->x);
        double next = objective_value(prober->objective, trial->x);
        if (next == -INFINITY) {
            return GROUND_FALLS;
        }
        if (!(next <= value + value_grain(value))) {
            return GROUND_UNKNOWN;
        }
        fall = value - next;
        falls += fall > value_grain(value);
        value = next;
        if (t > 1e30 && vector_largest(n, trial->x, nullptr) > ENDLESS) {
            // A piecewise objective may reach its floor, and stay there.
            const Traits *traits = objective_traits(prober->objective);
            bool is_endless = fall > 0 || (falls > 2 && !traits->is_piecewise);
            return is_endless ? kind_of_descent(from->value, value, fall) : GROUND_UNKNOWN;
        }
        t *= round < 20 ? 2 : 1000;
    }
    return GROUND_UNKNOWN;
}

typedef struct {
    Prober *prober;
    Model *model;
    const double *direction;
    bool by_slope, is_valley;
    double noise; // at the model's point
} Walker;

// Moves the trial point towards the floor of the valley. The curvature across it may have changed on the way, so a
// secant sets the length.
static void correct(const Walker *walker) {
    Prober *prober = walker->prober;
    Point *trial = &prober->trial;
    int64_t n = prober->n;
    double *from = prober->spare, *step = prober->spare + n;
    double value = trial->value;
    vector_copy(n, trial->x, from);
    walker->model->correct(walker->model, trial->gradient, step);
    double slope = dense_dot(n, trial->gradient, step);
    bool is_inside = point_along(prober->objective, from, 1, step, trial);
    double t = slope / (slope - dense_dot(n, trial->gradient, step));
    if (is_inside && t > 0 && fabs(t - 1) > 0.01) {
        is_inside = point_along(prober->objective, from, t, step, trial);
    }
    if (!is_inside || trial->value > value) {
        point_along(prober->objective, from, 0, walker->direction, trial);
    }
}

// How far the trial point is above the model's: 0 where rounding hides that.
static double trial_rise(const Walker *walker) {
    const Point *trial = &walker->prober->trial;
    double rise = trial->value - walker->model->at->value;
    return fabs(rise) <= walker->noise || fabs(rise) <= 4 * objective_noise(walker->prober->objective, trial->x) ? 0
                                                                                                                 : rise;
}

// The same at t along the line; nan outside the domain. A gradient that is not finite becomes 0.
static double rise_at(const Walker *walker, double t) {
    Point *trial = &walker->prober->trial;
    bool is_inside = point_along(walker->prober->objective, walker->model->at->x, t, walker->direction, trial);
    if (!is_inside) {
        vector_zero(walker->prober->n, trial->gradient);
    }
    return isfinite(trial->value) ? trial_rise(walker) : trial->value;
}

// The same on the floor of the valley, where the line has left it.
static double rise_of_floor(const Walker *walker, double rise) {
    double before = INFINITY;
    for (int k = 0; k < CORRECTIONS && walker->model->correct && rise > walker->noise && rise < before / 2; k++) {
        before = rise;
        correct(walker);
        rise = walker->prober->trial.value - walker->model->at->value;
    }
    return trial_rise(walker);
}

// The slope along the direction at the trial point, or 0 where it is only noise.
static double clear_slope(const Walker *walker) {
    const Point *trial = &walker->prober->trial;
    double slope = dense_dot(walker->prober->n, trial->gradient, walker->direction);
    bool is_noise =
        slope == 0 || fabs(slope) <= 10 * objective_slope_noise(walker->prober->objective, trial->x, walker->direction);
    return is_noise ? 0 : slope;
}

// Whether the way down has grown clearly steeper than it was at the model's point.
static bool is_steepening(const Walker *walker, double t) {
    int64_t n = walker->prober->n;
    double before = fabs(dense_dot(n, walker->model->at->gradient, walker->direction)), side = copysign(1, t);
    return side * dense_dot(n, walker->prober->trial.gradient, walker->direction) < -2 * before &&
           clear_slope(walker) != 0;
}

// Walks outwards from `first` to `end`. Sets `risen` to where the line itself first rose, or to 0.
static Sight walk(const Walker *walker, double first, double end, double *risen) {
    *risen = 0;
    for (double t = first; fabs(t) < end && !interrupt_pending();) {
        double rise = rise_at(walker, t);
        if (rise == 0 && walker->by_slope && is_steepening(walker, t)) {
            return SIGHT_LOWER;
        }
        *risen = *risen == 0 && rise != 0 ? t : *risen;
        rise = rise > 0 && walker->is_valley ? rise_of_floor(walker, rise) : rise;
        if (rise < 0) {
            return SIGHT_LOWER;
        }
        if (rise != 0) {
            return isnan(rise) && t == first ? SIGHT_EDGE : SIGHT_RISES;
        }
        t *= 4;
    }
    return SIGHT_LEVEL;
}

// Whether the rise that was met at t grows out of the level as an exponential's tail does, not from a corner or a jump.
static bool rises_smoothly(const Walker *walker, double t) {
    const Traits *traits = objective_traits(walker->prober->objective);
    double first = rise_at(walker, t);
    double level = t / 4, risen = t;
    bool has_slope = false, has_tail = false;
    for (int k = 0; k < BISECTIONS && first > 0; k++) {
        double middle = k == 0 ? t : (level + risen) / 2, rise = rise_at(walker, middle);
        double slope = clear_slope(walker) * middle;
        has_slope |=
            rise >= 0 && slope > 0 && slope >= rise / 100 && (rise == 0 || rise > 1e-3 * first || traits->saturates);
        has_tail |= (slope > 0 && rise >= 0 && rise < 1e-100) || (has_slope && rise > 0 && rise < 10 * walker->noise);
        *(rise == 0 ? &level : &risen) = middle;
    }
    // Right beside a corner, the foot of a parabola is as faint as a tail.
    return traits->is_piecewise ? traits->saturates && has_tail && fabs(t) > 1e-2 : has_slope;
}

Sight probe_both_sides(Prober *prober, Model *model, double *direction, bool by_slope, bool is_valley) {
    int64_t n = prober->n;
    double most = 0;
    bool has_scale = true;
    for (int64_t i = 0; i < n; i++) {
        most = fmax(most, fabs(direction[i]) / (prober->reach[i] > 0 ? prober->reach[i] : 1));
        has_scale &= prober->reach[i] > 0 || direction[i] == 0;
    }
    if (!(most > 0 && isfinite(most))) {
        return SIGHT_RISES;
    }
    // Downhill first; on a tie, the side where the leading unknown grows.
    double slope = dense_dot(n, model->at->gradient, direction);
    double side = slope != 0 ? -slope : direction[probe_blame(prober, GROUND_UNKNOWN, model->at->x, direction).unknown];
    vector_scale(n, copysign(1 / most, side), direction, direction);
    double noise = 2 * point_noise(prober->objective, model->at);
    Walker walker = {prober, model, direction, by_slope, is_valley, noise};
    // No multiple of 4 of this lands on the origin, where much is singular.
    double near = ldexp(0.7, has_scale ? -32 : -80), far = has_scale ? 1e5 : 1e20;
    double risen[2];
    Sight sights[2];
    for (int k = 0; k < 2; k++) {
        sights[k] = walk(&walker, k == 0 ? near : -near, far, &risen[k]);
        if (sights[k] == SIGHT_LOWER) {
            vector_scale(n, k == 0 ? 1 : -1, direction, direction);
            return SIGHT_LOWER;
        }
    }
    if ((risen[0] == 0) != (risen[1] == 0) && rises_smoothly(&walker, risen[0] + risen[1])) {
        vector_scale(n, risen[0] == 0 ? 1 : -1, direction, direction);
        return SIGHT_FADES;
    }
    return MAX(sights[0], sights[1]);
}
