#include "calculus/survey.h"

#include "calculus/landmarks.h"
#include "ops/dense.h"

#include <math.h>
#include <string.h>

constexpr int64_t MOST_PRECISE_EIGENVALUES = 24;
constexpr int MOST_NEWTON_STEPS = 300;
constexpr double NEWTON_WORK = 5e6;
// What is far smaller at a point than it is this little way off, is 0 there but for the rounding of the point.
constexpr double NUDGE = 1e-9;
constexpr int FAR_SMALLER_BITS = 14;
constexpr int NOISE_BITS = 100;

const char *const POINT_KINDS[] = {"none", "minimum", "maximum", "saddle"};

bool survey_start(Survey *survey, const Subject *subject, NodeId function) {
    *survey = (Survey){subject, .function = function};
    if (subject->size > MOST_ANALYZED) {
        return FAIL(subject->diag, subject->span,
                    "this has %" G_GINT64_FORMAT " unknown numbers, and `analyze` takes at most %" G_GINT64_FORMAT,
                    subject->size, MOST_ANALYZED) ||
               MEND(subject->diag, "`minimize` finds a minimum at any size");
    }
    NodeId roots[] = {function, subject_slopes(subject, function)};
    survey->hessian = subject_slopes(subject, roots[1]);
    survey->first = subject_oracle(subject, PRECISE_BITS, 2, roots);
    survey->value = roots[0];
    survey->gradient = roots[1];
    survey->second = survey->first ? subject_oracle(subject, PRECISE_BITS, 1, &survey->hessian) : nullptr;
    if (survey->second && subject->size <= MOST_PRECISE_EIGENVALUES) {
        survey->eigenvalues = graph_matrix_op(subject->graph, OP_EIGVALS, survey->hessian);
        survey->spectrum = oracle_new(subject->diag, subject->graph, PRECISE_BITS, 1, &survey->eigenvalues);
        return survey->spectrum;
    }
    return survey->second;
}

void survey_clear(Survey *survey) {
    g_clear_pointer(&survey->first, oracle_free);
    g_clear_pointer(&survey->second, oracle_free);
    g_clear_pointer(&survey->spectrum, oracle_free);
}

bool survey_eigen(Survey *survey, const double *point, double *values, double *vectors) {
    const Subject *subject = survey->subject;
    int64_t n = subject->size;
    Oracle *oracle = survey->spectrum ? survey->spectrum : survey->second;
    g_autofree double *matrix = g_new(double, n *n);
    if (!subject_run(subject, oracle, point)) {
        return false;
    }
    oracle_read(oracle, survey->hessian, matrix);
    bool finite = true;
    for (int64_t i = 0; i < n * n; i++) {
        finite = finite && isfinite(matrix[i]);
        values[i / n] = NAN;
    }
    if (finite && (vectors || !survey->spectrum) && !dense_eigen(subject->diag, n, matrix, values, vectors)) {
        return false;
    }
    if (finite && survey->spectrum) {
        oracle_read(oracle, survey->eigenvalues, values);
    }
    if (vectors) {
        memcpy(vectors, matrix, n * n * sizeof *matrix);
    }
    double noise = fmax(-values[0], values[n - 1]) * (survey->spectrum ? 1e-45 : 1e-15 * (double)n);
    for (int64_t i = 0; i < n; i++) {
        values[i] = fabs(values[i]) <= noise ? 0 : values[i];
    }
    return true;
}

static bool is_settled(double place, double step) {
    return fabs(step) <= 2e-16 * fabs(place) || fabs(place) < 1e-40;
}

// Newton's steps converge on 0 without reaching it, and on a multiple root they stall a few units short.
static void tidy_point(int64_t n, double *point, const double *step) {
    double largest = 0;
    for (int64_t j = 0; j < n; j++) {
        largest = fmax(largest, fabs(point[j]));
    }
    for (int64_t j = 0; j < n; j++) {
        double size = fabs(point[j]), plain = rounded_to(point[j], 12);
        bool vanishing = size < 1e-25 * largest || (size < 1e-9 && fabs(step[j]) > 1e-3 * size);
        point[j] = fabs(plain - point[j]) <= 4e-15 * size ? plain : point[j];
        point[j] = vanishing ? 0 : point[j] + 0.0;
    }
}

bool survey_polish(Survey *survey, double *point) {
    const Subject *subject = survey->subject;
    Graph *graph = subject->graph;
    int64_t n = subject->size;
    NodeId column = graph_reshape(graph, survey->gradient, MATRIX(n, 1));
    g_autofree double *step = g_new0(double, n);
    bool moving = true;
    // Where the Hessian is singular, the shortest step that does its best.
    for (Op op = OP_SOLVE; moving && op <= (survey->spectrum ? OP_LSTSQ : OP_SOLVE); op++) {
        NodeId newton = graph_solve(graph, op, survey->hessian, column);
        g_autoptr(Oracle) oracle = oracle_new(subject->diag, graph, PRECISE_BITS, 1, &newton);
        if (!oracle) {
            return false;
        }
        int most = (int)CLAMP(NEWTON_WORK / oracle_work(oracle), 3, MOST_NEWTON_STEPS);
        for (int k = 0; moving && k < most; k++) {
            if (!subject_run(subject, oracle, point)) {
                return false;
            }
            if (!oracle_is_finite(oracle, newton)) {
                break;
            }
            oracle_read(oracle, newton, step);
            moving = false;
            for (int64_t j = 0; j < n; j++) {
                point[j] -= step[j];
                moving = moving || (!is_settled(point[j], step[j]) && k + 1 < most);
            }
        }
    }
    tidy_point(n, point, step);
    return true;
}

static void nudge(const Subject *subject, const double *point, double amount, double *out) {
    for (int64_t j = 0; j < subject->size; j++) {
        out[j] = point[j] + amount * (point[j] == 0 ? 1 : fabs(point[j])) * (j ? 1.1 + scattered(1, j) : 1);
    }
}

static bool find_stationary(Survey *survey, const double *point, bool *stationary) {
    const Subject *subject = survey->subject;
    int64_t n = subject->size;
    g_autofree double *near = g_new(double, n), *beside = g_new(double, n);
    double largest = -INFINITY;
    for (int side = -1; side <= 1; side += 2) {
        nudge(subject, point, side * NUDGE, near);
        if (!subject_run(subject, survey->first, near)) {
            return false;
        }
        for (int64_t i = 0; i < n; i++) {
            double size = oracle_size(survey->first, survey->gradient, i);
            beside[i] = side < 0 ? size : fmin(beside[i], size);
            largest = side < 0 ? largest : fmax(largest, beside[i]);
        }
    }
    if (!subject_run(subject, survey->first, point)) {
        return false;
    }
    *stationary = true;
    for (int64_t i = 0; i < n; i++) {
        double size = oracle_size(survey->first, survey->gradient, i);
        *stationary =
            *stationary && (size <= beside[i] - FAR_SMALLER_BITS || size <= largest - NOISE_BITS || size == -INFINITY);
    }
    return true;
}

static bool find_corner(const Survey *survey, const double *point, bool *corner) {
    const Subject *subject = survey->subject;
    g_autoptr(GArray) marks = landmark_nodes(subject->graph, 1, &survey->function, true);
    *corner = false;
    if (!marks->len) {
        return true;
    }
    NodeId signs =
        graph_unary(subject->graph, OP_SIGN, joined_flat(subject->graph, (int)marks->len, (NodeId *)marks->data));
    g_autoptr(Oracle) oracle = subject_oracle(subject, PRECISE_BITS, 1, &signs);
    int64_t count = graph_size(subject->graph, signs);
    g_autofree double *near = g_new(double, subject->size), *seen = g_new0(double, count);
    for (int side = -1; side <= 1; side++) {
        nudge(subject, point, side * 1e-13, near);
        if (!oracle || !subject_run(subject, oracle, near)) {
            return false;
        }
        for (int64_t i = 0; i < count; i++) {
            double sign = oracle_number(oracle, signs, i);
            *corner = *corner || sign == 0 || sign == -seen[i];
            seen[i] = sign;
        }
    }
    return true;
}

static PointKind kind_of(Relief slopes) {
    if (slopes.falls) {
        return slopes.rises ? KIND_SADDLE : KIND_MAXIMUM;
    }
    return KIND_MINIMUM;
}

// Moves the directions without curvature to the front, and returns how many there are.
static int64_t gather_flat(int64_t n, double *values, const double *beside, double *vectors) {
    int64_t flat = 0;
    for (int64_t i = 0; i < n; i++) {
        if (values[i] != 0 && fabs(values[i] - beside[i]) < 0.5 * fabs(values[i])) {
            continue;
        }
        for (int64_t j = 0; j < n; j++) {
            double kept = vectors[flat * n + j];
            vectors[flat * n + j] = vectors[i * n + j];
            vectors[i * n + j] = kept;
        }
        values[i] = values[flat];
        values[flat++] = 0;
    }
    return flat;
}

bool survey_classify(Survey *survey, const double *point, Nature *out) {
    const Subject *subject = survey->subject;
    int64_t n = subject->size;
    bool stationary, corner;
    *out = (Nature){};
    if (!find_corner(survey, point, &corner) || !find_stationary(survey, point, &stationary)) {
        return false;
    }
    corner = corner || !oracle_is_finite(survey->first, survey->gradient);
    if (!oracle_is_finite(survey->first, survey->value) || (!stationary && !corner)) {
        return true;
    }
    g_autofree double *values = g_new(double, 3 * n + n * n);
    double *beside = values + n, *near = beside + n, *vectors = near + n;
    // Unless the point is exact, a curvature that a nudge changes much may well be 0 at the true one.
    bool exact = true;
    for (int64_t i = 0; i < n; i++) {
        exact = exact && oracle_size(survey->first, survey->gradient, i) == -INFINITY;
    }
    nudge(subject, point, exact ? 0 : NUDGE, near);
    if (!survey_eigen(survey, point, values, vectors) || !survey_eigen(survey, near, beside, nullptr)) {
        return false;
    }
    corner = corner || isnan(values[0]);
    for (int64_t i = 0; corner && i < n * n; i++) {
        vectors[i] = i / n == i % n;
    }
    int64_t flat = corner ? n : gather_flat(n, values, beside, vectors);
    Relief slopes = {};
    for (int64_t i = flat; i < n; i++) {
        *(values[i] > 0 ? &slopes.rises : &slopes.falls) = true;
    }
    out->evidence = BY_HESSIAN;
    if (flat && kind_of(slopes) != KIND_SADDLE) {
        if (!survey_neighbours(survey, point, flat, vectors, values, &slopes)) {
            return false;
        }
        out->evidence = corner ? AT_CORNER : BY_NEIGHBOURS;
        out->evidence = slopes.rises || slopes.falls ? out->evidence : ON_PLATEAU;
    }
    out->kind = kind_of(slopes) == KIND_SADDLE && !stationary ? KIND_NONE : kind_of(slopes);
    out->has_equals = slopes.level || (flat && out->evidence == BY_HESSIAN);
    return true;
}
