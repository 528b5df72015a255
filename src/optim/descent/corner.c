#include "optim/descent/corner.h"

#include "base/interrupt.h"

constexpr int64_t MOST_UNKNOWNS = 100;
// The gradients must cancel to this part of their size.
constexpr double BALANCE = 1e-6;

// Wolfe's search for the shortest vector in the convex hull of some others.
typedef struct {
    int64_t n, count;
    double *vectors, *weights;
    double *shortest;
    double *gram, *affine;
} Hull;

// The weights of the shortest vector in the affine hull. False where the vectors are not independent.
static bool solve_affine(Hull *hull) {
    int64_t n = hull->n, count = hull->count;
    for (int64_t j = 0; j < count; j++) {
        hull->affine[j] = 1;
        for (int64_t k = 0; k <= j; k++) {
            hull->gram[j * count + k] =
                dense_dot(n, hull->vectors + j * n, hull->vectors + k * n) + 1 + (j == k) * 1e-13;
        }
    }
    if (!dense_cholesky(count, hull->gram)) {
        return false;
    }
    dense_cholesky_solve(count, hull->gram, 1, hull->affine);
    double total = 0;
    for (int64_t j = 0; j < count; j++) {
        total += hull->affine[j];
    }
    vector_scale(count, 1 / total, hull->affine, hull->affine);
    return true;
}

// Takes in the vector that was written after the last, and drops those that are no longer needed.
static bool hull_grow(Hull *hull) {
    int64_t n = hull->n;
    hull->weights[hull->count++] = 0;
    for (int64_t dropped = 0; dropped >= 0;) {
        if (!solve_affine(hull)) {
            return false;
        }
        double part = 1;
        dropped = -1;
        for (int64_t j = 0; j < hull->count; j++) {
            double to_zero = hull->weights[j] / (hull->weights[j] - hull->affine[j]);
            if (hull->affine[j] < 0 && to_zero <= part) {
                part = to_zero;
                dropped = j;
            }
        }
        vector_scale(hull->count, 1 - part, hull->weights, hull->weights);
        vector_along(hull->count, hull->weights, part, hull->affine, hull->weights);
        if (dropped >= 0 && dropped < --hull->count) {
            hull->weights[dropped] = hull->weights[hull->count];
            vector_copy(n, hull->vectors + hull->count * n, hull->vectors + dropped * n);
        }
    }
    vector_zero(n, hull->shortest);
    for (int64_t j = 0; j < hull->count; j++) {
        vector_along(n, hull->shortest, hull->weights[j], hull->vectors + j * n, hull->shortest);
    }
    return hull->count <= n + 1;
}

// Evaluates a point at the edge of the box `sizes` along `way`, which it rescales. False outside the domain.
static bool sample(Prober *prober, const Point *at, const double *sizes, double *way) {
    return point_along(prober->objective, at->x, 1 / vector_largest(prober->n, way, sizes), way, &prober->trial);
}

// What is left of the slope may still lead a long way down along the kink.
static Ground follow_ridge(Prober *prober, const Point *at, double noise, double *rest, const double *slopes,
                           const double *sizes) {
    for (int64_t i = 0; i < prober->n; i++) {
        rest[i] = slopes[i] > 0 ? -rest[i] / slopes[i] : 0;
    }
    double unit = 1 / vector_largest(prober->n, rest, sizes);
    for (int k = 0; k < 10 && isfinite(unit); k++) {
        if (point_along(prober->objective, at->x, ldexp(unit, 24 - 2 * k), rest, &prober->trial) &&
            prober->trial.value < at->value - 4 * noise) {
            return GROUND_UNKNOWN;
        }
    }
    return GROUND_MINIMUM;
}

// The box's half-width is `radius` times each unknown, or times `least` of its reach.
static Ground judge_in_box(Prober *prober, const Point *at, double noise, double radius, double least) {
    int64_t n = prober->n;
    double sizes[MOST_UNKNOWNS], slopes[MOST_UNKNOWNS] = {}, way[MOST_UNKNOWNS], shortest[MOST_UNKNOWNS];
    double weights[MOST_UNKNOWNS + 2], affine[MOST_UNKNOWNS + 2];
    g_autofree double *vectors = g_new(double, (n + 2) * n);
    g_autofree double *gram = g_new(double, (n + 2) * (n + 2));
    Hull hull = {n, 0, vectors, weights, shortest, gram, affine};
    const Point *trial = &prober->trial;
    for (int64_t i = 0; i < n; i++) {
        sizes[i] = radius * (prober->reach[i] > 0 ? fmax(fabs(at->x[i]), least * prober->reach[i]) : 1);
    }
    // Random samples give each unknown its scale, and see a corner that points up.
    int64_t random_samples = 2 * n + 8;
    for (int64_t k = 0; k < random_samples + 10 * n + 20 && !interrupt_pending(); k++) {
        vector_random(n, k, way);
        for (int64_t i = 0; i < n; i++) {
            double aimed = hull.count > 0 && slopes[i] > 0 ? -shortest[i] / slopes[i] * (1 + 1e-6 * way[i]) : 0;
            way[i] = hull.count > 0 ? aimed : way[i] * sizes[i];
        }
        if (!sample(prober, at, sizes, way)) {
            return GROUND_ROUGH;
        }
        bool is_downhill = dense_dot(n, trial->gradient, way) < 0;
        if (trial->value < at->value - noise && (hull.count > 0 || is_downhill)) {
            return GROUND_UNKNOWN;
        }
        if (k < random_samples) {
            vector_reach(n, trial->gradient, slopes);
            continue;
        }
        for (int64_t i = 0; i < n; i++) {
            slopes[i] = slopes[i] > 0 ? slopes[i] : fabs(trial->gradient[i]);
            vectors[hull.count * n + i] = slopes[i] > 0 ? trial->gradient[i] / slopes[i] : 0;
        }
        if (!hull_grow(&hull)) {
            break;
        }
        if (vector_largest(n, shortest, nullptr) <= BALANCE) {
            return follow_ridge(prober, at, noise, shortest, slopes, sizes);
        }
    }
    return GROUND_ROUGH;
}

Ground corner_judge(Prober *prober, const Point *at, double noise) {
    if (prober->n > MOST_UNKNOWNS) {
        return GROUND_ROUGH;
    }
    // Along a kink the value is smooth, so it tells points apart to only half its digits.
    Ground ground = judge_in_box(prober, at, noise, 2e-8, 1e-3);
    return ground == GROUND_ROUGH ? judge_in_box(prober, at, noise, 5e-7, 0.1) : ground;
}
