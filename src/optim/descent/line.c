#include "optim/descent/line.h"

#include "base/interrupt.h"

constexpr double SUFFICIENT_DECREASE = 1e-4;
constexpr int MOST_TRIALS = 150;
// After this many trials the search is in trouble, and it is worth measuring the rounding error.
constexpr int EASY_TRIALS = 4;

typedef struct {
    double t, value, slope; // the last two are nan outside the domain
} Sample;

// Where the cubic through two samples is lowest, or nan. With values that rounding blurs, where the slope's secant is
// 0.
static double lowest_between(Sample a, Sample b, double noise) {
    double width = b.t - a.t;
    double rise = b.value - a.value;
    double secant = a.t - a.slope * width / (b.slope - a.slope);
    if (fabs(rise - width * (a.slope + b.slope) / 2) <= 100 * noise) {
        return (b.slope - a.slope) / width > 0 ? secant : NAN;
    }
    double theta = a.slope + b.slope - 3 * rise / width;
    double size = fmax(fabs(theta), fmax(fabs(a.slope), fabs(b.slope)));
    double gamma = copysign(size * sqrt((theta / size) * (theta / size) - (a.slope / size) * (b.slope / size)), width);
    return a.t + width * (gamma - a.slope + theta) / (2 * gamma - a.slope + b.slope);
}

static double next_inside(Sample low, Sample high, double noise) {
    double width = high.t - low.t;
    if (isnan(high.value)) {
        return low.t + width / (low.t > 0 ? 2 : 10);
    }
    double cubic = lowest_between(low, high, noise);
    if (high.value <= low.value + 100 * noise) {
        return cubic;
    }
    // Against a steep wall the cubic stays too far out, and the parabola comes too far in (Moré and Thuente).
    double parabola = low.t - low.slope * width / (2 * ((high.value - low.value) / width - low.slope));
    return cubic < parabola ? cubic : (cubic + parabola) / 2;
}

typedef struct {
    Sample low;  // acceptable in value, and still going down
    Sample high; // beyond a minimum; its t is infinite until there is one
    Sample last; // the latest that was acceptable in value
    double growth;
    bool is_fitted; // the next trial comes from interpolation alone
} Bracket;

static double next_trial(Bracket *bracket, Sample sample, bool is_too_high, int trial, double noise) {
    double t = is_too_high ? NAN : lowest_between(bracket->last, sample, noise);
    bracket->last = is_too_high ? bracket->last : sample;
    *(is_too_high || sample.slope > 0 ? &bracket->high : &bracket->low) = sample;
    double low = bracket->low.t, high = bracket->high.t;
    if (isinf(high)) {
        double most = low * bracket->growth;
        bracket->growth = fmin(2 * bracket->growth, 1e4);
        bracket->is_fitted = t > low && t <= 25 * most && (trial < EASY_TRIALS || t > 1.5 * low);
        return bracket->is_fitted ? t : most;
    }
    if (!(t > low && t < high)) {
        t = next_inside(bracket->low, bracket->high, noise);
    }
    bracket->is_fitted = t > low && t < high && (trial < 2 * EASY_TRIALS || trial % 3 != 0);
    if (bracket->is_fitted) {
        bracket->is_fitted = !isnan(bracket->high.value);
        return t;
    }
    return low > 0 && high > 100 * low ? sqrt(low) * sqrt(high) : (low + high) / 2;
}

Move line_search(Objective *objective, const Line *line, Point *to, double *length) {
    int64_t n = objective_problem(objective)->size;
    const Point *from = line->from;
    Sample start = {0, from->value, line->slope};
    Bracket bracket = {.low = start, .high = {INFINITY, NAN, NAN}, .last = start, .growth = 4};
    Sample best = start;
    double noise = value_grain(from->value);
    double least_width = 0;
    double t = line->first;
    for (int trial = 0; trial < MOST_TRIALS && !interrupt_pending(); trial++) {
        vector_along(n, from->x, t, line->direction, to->x);
        to->value = objective_gradient(objective, to->x, to->gradient);
        Sample sample = {t, to->value, dense_dot(n, to->gradient, line->direction)};
        if (sample.value == -INFINITY) {
            return MOVE_ENDLESS;
        }
        if (!isfinite(sample.value) || !isfinite(sample.slope)) {
            sample.value = sample.slope = NAN;
        }
        double ceiling = fmin(start.value + SUFFICIENT_DECREASE * t * start.slope, bracket.low.value);
        if (trial == EASY_TRIALS && isfinite(bracket.high.t)) {
            least_width = DBL_EPSILON / 2 / vector_largest(n, line->direction, from->x);
            noise = fmax(noise, objective_noise(objective, from->x));
            if (bracket.high.slope < 0 && bracket.high.value <= ceiling + noise) {
                bracket.high = (Sample){INFINITY, NAN, NAN}; // only rounding made it look high
            }
        }
        bool is_too_high = !(sample.value <= ceiling + noise);
        double flatness = line->must_fit && !bracket.is_fitted ? fmin(1e-10, line->flatness) : line->flatness;
        // Across a kink the slope is never small, and a step that lands on one jams the next (Lewis and Overton).
        bool has_crossed =
            !line->must_fit && sample.slope > 0 && objective_traits(objective)->is_piecewise && trial > 1;
        if (!is_too_high && (fabs(sample.slope) <= flatness * -start.slope || has_crossed)) {
            *length = t;
            return MOVE_MADE;
        }
        bool is_flatter = !is_too_high && fabs(sample.slope) < fmin(fabs(best.slope), -start.slope / 2);
        best = sample.value < best.value - noise || (is_flatter && sample.value <= best.value + noise) ? sample : best;
        t = next_trial(&bracket, sample, is_too_high, trial, noise);
        if (isinf(bracket.high.t) && t > 1e20 * line->first && vector_largest(n, to->x, nullptr) > ENDLESS) {
            return MOVE_ENDLESS;
        }
        if (bracket.high.t - bracket.low.t <= fmax(least_width, 1e-14 * bracket.low.t)) {
            break;
        }
    }
    *length = best.t;
    return best.t > 0 && point_along(objective, from->x, best.t, line->direction, to) ? MOVE_MADE : MOVE_NONE;
}
