#include "calculus/sample.h"

#include "calculus/landmarks.h"

#include <math.h>
#include <string.h>

// In operations on numbers: about a quarter of a second.
constexpr double WORK_BUDGET = 2e6;
constexpr int FEWEST_POINTS = 3;
constexpr int MOST_POINTS = 2000;
constexpr int ORDINARY_POINTS = 4;
constexpr int RANDOM_POINTS = 40;
constexpr int MOST_LINES = 6;
constexpr int MOST_MARKS = 200;
constexpr int ZEROS_PER_MARK = 6;

Samples samples_new(const Subject *subject, double work) {
    double most = WORK_BUDGET / (work + (double)subject->size);
    return (Samples){subject, g_ptr_array_new_with_free_func(g_free), (guint)CLAMP(most, FEWEST_POINTS, MOST_POINTS)};
}

void samples_clear(Samples *samples) {
    g_clear_pointer(&samples->points, g_ptr_array_unref);
}

static bool is_full(const Samples *samples) {
    return samples->points->len >= samples->most;
}

static void add(Samples *samples, const double *point) {
    if (!is_full(samples)) {
        // Even a point of no numbers has an address.
        double *copy = g_new(double, samples->subject->size + 1);
        g_ptr_array_add(samples->points, memcpy(copy, point, samples->subject->size * sizeof *point));
    }
}

// Makes each matrix symmetric that is so in the subject's point, since `cholesky` and `eigvals` take no others.
static void keep_symmetry(const Subject *subject, double *point) {
    const double *start = subject->point;
    for (int k = 0; k < subject->leaf_count; k++) {
        const Shape *shape = graph_shape(subject->graph, subject->leaves[k]);
        int64_t n = shape->dim[0], size = shape_size(shape);
        bool symmetric = shape_is_square(shape);
        for (int64_t i = 0; symmetric && i < size; i++) {
            symmetric = start[i] == start[i % n * n + i / n];
        }
        for (int64_t i = 0; symmetric && i < size; i++) {
            point[i] = point[MIN(i, i % n * n + i / n)];
        }
        start += size;
        point += size;
    }
}

void samples_add_start(Samples *samples, bool alone) {
    static const struct {
        double reach;
        int digits;
    } rings[] = {{0.1, 3},  {0.1, 3},  {0.1, 3},  {0.1, 3},  {0.1, 17},
                 {0.1, 17}, {1e-2, 5}, {1e-2, 5}, {1e-4, 7}, {1e-8, 12}};
    const Subject *subject = samples->subject;
    add(samples, subject->point);
    g_autofree double *point = g_new0(double, subject->size);
    for (size_t k = 0; !alone && k < 2 * G_N_ELEMENTS(rings) && !is_full(samples); k++) {
        for (int64_t j = 0; j < subject->size; j++) {
            double start = subject->point[j], step = rings[k / 2].reach * (start == 0 ? 1 : start);
            point[j] = rounded_to(start + (k % 2 ? -step : step) * scattered((int64_t)k / 2, j), rings[k / 2].digits);
        }
        if (k / 2 % 2) {
            keep_symmetry(subject, point);
        }
        add(samples, point);
    }
}

void sample_ordinary(const Subject *subject, int which, double *point) {
    static const double plain[] = {1.3, 0.7, 2.1, 0.35, 1.7, 0.55, 0.9};
    constexpr int COUNT = G_N_ELEMENTS(plain);
    for (int64_t j = 0; j < subject->size; j++) {
        point[j] = j < COUNT ? plain[(which + j) % COUNT] : rounded_to(1.1 + scattered(which, j), 2);
    }
}

static void add_scattered(Samples *samples, double *point) {
    static const double scales[] = {2, 1, 4, 0.3};
    static const double far[] = {4.3,    0.083, 13,      0.0071, 170,    2.3e-5,    3100,
                                 1.9e-9, 7.3e5, 3.7e-20, 1.1e10, 1.7e20, 0.7853159, 2.9304187};
    const Subject *subject = samples->subject;
    for (int k = 0; k < 2 * ORDINARY_POINTS && !is_full(samples); k++) {
        sample_ordinary(subject, k % ORDINARY_POINTS, point);
        for (int64_t j = 0; k >= ORDINARY_POINTS && j < subject->size; j++) {
            point[j] *= subject->size == 1 || k == ORDINARY_POINTS || (j + k) % 2 ? -1 : 1;
        }
        add(samples, point);
    }
    for (int k = 0; subject->size > 1 && k < RANDOM_POINTS && !is_full(samples); k++) {
        for (int64_t j = 0; j < subject->size; j++) {
            point[j] = rounded_to(scales[k % G_N_ELEMENTS(scales)] * scattered(k, j), k < RANDOM_POINTS / 2 ? 2 : 9);
        }
        add(samples, point);
    }
    for (size_t k = 0; k < 2 * G_N_ELEMENTS(far) && !is_full(samples); k++) {
        for (int64_t j = 0; j < subject->size; j++) {
            point[j] = (k % 2 ? -1 : 1) * far[k / 2] * (j ? rounded_to(2 * scattered((int64_t)k, j), 2) : 1);
        }
        add(samples, point);
    }
}

// The shortest decimal near the share `part` of the way from a to b. It has two digits or more, since a whole number
// is too often a lucky one.
static double between(double a, double b, double part) {
    double place = a + part * (b - a);
    for (int digits = 2; digits < 17; digits++) {
        double tried = rounded_to(place, digits);
        if (fabs(tried - place) < 0.1 * (b - a) && digits_of(tried) > 1) {
            return tried;
        }
    }
    return place;
}

static void add_constants(Line *line, int count, const NodeId *roots) {
    const Graph *graph = line->subject->graph;
    g_auto(Walk) walk = graph_walk(graph, count, roots);
    line_add_zero(line, 0);
    for (int at = 0; at < walk.count && line->zeros->len < MOST_MARKS; at++) {
        const Node *node = graph_node(graph, walk.id[at]);
        if (node->op == OP_NUMBER && isfinite(node->value)) {
            line_add_zero(line, node->value);
            line_add_zero(line, -node->value);
        }
    }
}

// Between two landmarks both sides are smooth, so places in each gap come first; then those beside and at a landmark.
static GArray *places_on(const Line *line) {
    GArray *places = g_array_new(false, false, sizeof(double));
    const double *zero = &g_array_index(line->zeros, double, 0);
    guint count = line->zeros->len;
    for (guint k = 0; k <= count; k++) {
        double a = k ? zero[k - 1] : zero[0] + fmin(zero[0], -1);
        double b = k < count ? zero[k] : a + fmax(a, 1);
        g_array_append_vals(places, (double[]){between(a, b, 0.3), between(a, b, 0.7)}, 2);
    }
    for (guint k = 0; k < count; k++) {
        double step = zero[k] == 0 ? 1e-40 : 1e-11 * zero[k];
        g_array_append_vals(places, (double[]){zero[k], zero[k] + step, zero[k] - step}, 3);
    }
    return places;
}

static bool add_lines(Samples *samples, double *point, int count, const NodeId *roots) {
    const Subject *subject = samples->subject;
    g_autoptr(GArray) marks = landmark_nodes(subject->graph, count, roots, false);
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (int64_t j = 0; j < MIN(subject->size, MOST_LINES) && !is_full(samples); j++) {
        sample_ordinary(subject, 0, point);
        g_auto(Line) line = line_new(subject, point, j, 1);
        add_constants(&line, count, roots);
        // A mark costs about as much as fifty trials, so only so many can be afforded.
        for (guint k = 0; k < MIN(marks->len, samples->most / 10); k++) {
            if (!line_find_zeros(&line, g_array_index(marks, NodeId, k), ZEROS_PER_MARK)) {
                return false;
            }
        }
        GArray *places = places_on(&line);
        g_ptr_array_add(lines, places);
        for (guint k = 0; k < places->len; k++) {
            point[j] = g_array_index(places, double, k);
            add(samples, point);
        }
    }
    // Regions such as `x > 5 and y < -5` lie on no one line.
    for (int k = 0; lines->len > 1 && k < 2 * RANDOM_POINTS; k++) {
        for (guint j = 0; j < lines->len; j++) {
            const GArray *places = lines->pdata[j];
            guint in_gaps = (places->len + 3) * 2 / 5;
            guint pick = (guint)((1 + scattered(k, j)) / 2 * in_gaps);
            point[j] =
                g_array_index(places, double, k < RANDOM_POINTS / 2 ? (2 * pick < in_gaps ? 0 : in_gaps - 1) : pick);
        }
        add(samples, point);
    }
    return true;
}

bool samples_add_everywhere(Samples *samples, int count, const NodeId *roots) {
    g_autofree double *point = g_new0(double, samples->subject->size);
    add_scattered(samples, point);
    return add_lines(samples, point, count, roots);
}
