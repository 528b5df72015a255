// The search for critical points: along the whole line for one unknown, and by Newton's method from many starts for
// more.
#include "base/interrupt.h"
#include "calculus/landmarks.h"
#include "calculus/report.h"
#include "calculus/survey.h"
#include "exec/program.h"
#include "graph/curvature.h"
#include "ops/dense.h"
#include "optim/methods/methods.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

constexpr int MOST_LISTED = 20;
constexpr int MOST_MARKS = 50;
constexpr int MOST_STARTS = 240;
constexpr int NEWTON_STEPS = 100;
constexpr int CORNER_STEPS = 2000;
constexpr double SEARCH_WORK = 2e7;

typedef struct {
    double *point;
    double value;
    Nature nature;
} Critical;

typedef struct {
    Survey *survey;
    int64_t n;
    GArray *found;    // Critical
    GPtrArray *tried; // points that have been looked at
    bool affine;
} Search;

static double length_of(int64_t n, const double *vector) {
    return sqrt(dense_dot(n, vector, vector));
}

static bool is_near(int64_t n, const double *a, const double *b, double tolerance) {
    bool near = true;
    for (int64_t j = 0; near && j < n; j++) {
        near = fabs(a[j] - b[j]) <= tolerance * (n == 1 ? fabs(a[j]) : fmax(fabs(a[j]), 1e-3));
    }
    return near;
}

static bool is_new(Search *search, const double *point, double tolerance) {
    for (guint k = 0; k < search->tried->len; k++) {
        if (is_near(search->n, search->tried->pdata[k], point, tolerance)) {
            return false;
        }
    }
    return true;
}

// After a run at the point. A value that is no more than the effect of rounding the point is 0.
static double value_meant(const Survey *survey, const double *point) {
    double value = oracle_number(survey->first, survey->value, 0), effect = 0;
    for (int64_t j = 0; j < survey->subject->size; j++) {
        effect += fabs(oracle_number(survey->first, survey->gradient, j) * point[j]) * DBL_EPSILON;
    }
    return fabs(value) <= effect && isfinite(effect) ? 0 : value;
}

// Lists the point if it is critical. Of a whole curve of them, one stands for all.
static bool consider(Search *search, const double *point, bool *critical) {
    Survey *survey = search->survey;
    *critical = false;
    if (!is_new(search, point, 1e-11)) {
        return true;
    }
    Critical found = {.point = g_memdup2(point, search->n * sizeof *point)};
    g_ptr_array_add(search->tried, found.point);
    if (!survey_classify(survey, point, &found.nature) || !subject_run(survey->subject, survey->first, point)) {
        return false;
    }
    found.value = value_meant(survey, point);
    // A plateau is where float64 runs out, or a constant piece; neither is what is looked for.
    *critical = found.nature.kind != KIND_NONE && (found.nature.evidence != ON_PLATEAU || search->affine);
    bool repeats = false;
    for (guint k = 0; search->n > 1 && found.nature.has_equals && k < search->found->len; k++) {
        const Critical *other = &g_array_index(search->found, Critical, k);
        repeats = repeats || (other->nature.has_equals && other->nature.kind == found.nature.kind &&
                              fabs(other->value - found.value) <= 1e-12 * fmax(fabs(found.value), 1e-9));
    }
    if (*critical && !repeats) {
        g_array_append_val(search->found, found);
    }
    return true;
}

static bool consider_polished(Search *search, const double *rough) {
    g_autofree double *point = g_memdup2(rough, search->n * sizeof *point);
    bool critical;
    if (!survey_polish(search->survey, point)) {
        return false;
    }
    double moved = 0;
    for (int64_t j = 0; j < search->n; j++) {
        moved = fmax(moved, fabs(point[j] - rough[j]) / fmax(fabs(rough[j]), 1));
    }
    return !(moved < 0.1) || consider(search, point, &critical);
}

static int compare_distances(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return fabs(x) != fabs(y) ? (fabs(x) > fabs(y)) - (fabs(x) < fabs(y)) : (x > y) - (x < y);
}

static bool search_line(Search *search) {
    const Survey *survey = search->survey;
    const Subject *subject = survey->subject;
    g_autoptr(GArray) marks = landmark_nodes(subject->graph, 1, &survey->function, false);
    g_array_set_size(marks, MIN(marks->len, MOST_MARKS));
    g_array_append_val(marks, survey->gradient);
    g_auto(Line) line = line_new(subject, subject->point, 0, oracle_work(survey->first) < 1000 ? 12 : 2);
    for (guint k = 0; k < marks->len; k++) {
        if (!line_find_zeros(&line, g_array_index(marks, NodeId, k), 2 * MOST_LISTED)) {
            return false;
        }
    }
    g_array_sort(line.zeros, compare_distances);
    for (guint k = 0; k < line.zeros->len && search->found->len <= MOST_LISTED; k++) {
        const double *place = &g_array_index(line.zeros, double, k);
        bool critical;
        // Newton's method would leave a corner, so the place itself is tried too.
        if (!consider_polished(search, place) || !consider(search, place, &critical)) {
            return false;
        }
    }
    return true;
}

typedef struct {
    const Subject *subject;
    Program *program;
    const double **inputs;
    double *gradient, *hessian, *curvatures, *step, *tried;
} Newton;

static double gradient_length(Newton *newton, const double *point) {
    const Subject *subject = newton->subject;
    for (int k = 0; k < subject->leaf_count; k++) {
        newton->inputs[k] = point;
        point += graph_size(subject->graph, subject->leaves[k]);
    }
    program_run(newton->program, newton->inputs, (double *[]){newton->gradient, newton->hessian});
    return length_of(subject->size, newton->gradient);
}

// Damped Newton steps towards a zero of the gradient. True where the steps have become small.
static bool approach(Newton *newton, double *point) {
    int64_t n = newton->subject->size;
    double length = gradient_length(newton, point);
    for (int k = 0; k < NEWTON_STEPS && length > 0; k++) {
        Diag not_finite;
        if (!dense_eigen(&not_finite, n, newton->hessian, newton->curvatures, true)) {
            return false;
        }
        double least = 1e-14 * fmax(-newton->curvatures[0], newton->curvatures[n - 1]);
        memset(newton->step, 0, n * sizeof *point);
        for (int64_t i = 0; i < n; i++) {
            const double *direction = newton->hessian + i * n;
            double along = fabs(newton->curvatures[i]) > least
                               ? dense_dot(n, direction, newton->gradient) / newton->curvatures[i]
                               : 0;
            for (int64_t j = 0; j < n; j++) {
                newton->step[j] += along * direction[j];
            }
        }
        double stride = length_of(n, newton->step) / fmax(length_of(n, point), 1e-3), before = length;
        for (int halving = 0; halving < 12 && !(length < before); halving++) {
            for (int64_t j = 0; j < n; j++) {
                newton->tried[j] = point[j] - ldexp(newton->step[j], -halving);
            }
            length = gradient_length(newton, newton->tried);
        }
        if (!(length < before) || stride < 1e-10) {
            return stride < 1e-3;
        }
        memcpy(point, newton->tried, n * sizeof *point);
        if (k + 1 == NEWTON_STEPS) {
            return stride < 1e-3;
        }
    }
    return length == 0;
}

static bool search_space(Search *search, bool convex) {
    static const double scales[] = {2, 5, 1, 3, 12, 0.2, 100, 4};
    const Survey *survey = search->survey;
    const Subject *subject = survey->subject;
    int64_t n = search->n;
    NodeId gradient = subject_slopes(subject, survey->function),
           outputs[] = {gradient, subject_slopes(subject, gradient)};
    ProgramSpec spec = {subject->leaf_count, subject->leaves, 2, .outputs = outputs};
    g_autoptr(Program) program = program_new(subject->diag, subject->graph, &spec);
    if (!program) {
        return false;
    }
    g_autofree const double **inputs = g_new(const double *, subject->leaf_count);
    g_autofree double *point = g_new0(double, 5 * n + n * n);
    Newton newton = {subject, program, inputs, point + n, point + 5 * n, point + 2 * n, point + 3 * n, point + 4 * n};
    int starts = (int)CLAMP(SEARCH_WORK / (20 * (program_work(program) + 10 * (double)(n * n * n))), 3, MOST_STARTS);
    bool critical;
    if (!consider(search, point, &critical)) {
        return false;
    }
    for (int k = 0; k < starts && search->found->len <= (convex ? 0 : MOST_LISTED); k++) {
        for (int64_t j = 0; j < n; j++) {
            point[j] = k ? scales[k % G_N_ELEMENTS(scales)] * scattered(k, j) : 0;
        }
        if (!interrupt_check(subject->diag) ||
            (approach(&newton, point) && is_new(search, point, 1e-6) && !consider_polished(search, point))) {
            return false;
        }
    }
    return true;
}

// Newton's method misses a minimum at a corner. A convex function has no other, so the optimizer's answer is all.
static bool search_corner(Search *search) {
    Survey *survey = search->survey;
    const Subject *subject = survey->subject;
    Graph *graph = subject->graph;
    g_autoptr(GArray) kinks = landmark_nodes(graph, 1, &survey->function, true);
    if (!kinks->len) {
        return true;
    }
    Problem problem = {.graph = graph, .x = problem_new_unknowns(graph, search->n), .size = search->n};
    problem.objective = subject_at(subject, survey->function, problem.x);
    RunOptions options = {.optimizer = {.method = method_find("auto")}, .step_limit = CORNER_STEPS};
    g_auto(Outcome) outcome = {};
    Diag no_start;
    if (optimize(&no_start, &problem, &options, &outcome) && outcome.status == STATUS_CONVERGED) {
        Critical found = {g_new(double, search->n), .nature = {KIND_MINIMUM, AT_CORNER, false}};
        g_ptr_array_add(search->tried, found.point);
        double least = 1e-13 * length_of(search->n, outcome.x);
        for (int64_t j = 0; j < search->n; j++) {
            found.point[j] = fabs(outcome.x[j]) <= least ? 0 : rounded_to(outcome.x[j], 13);
        }
        if (!subject_run(subject, survey->first, found.point)) {
            return false;
        }
        found.value = oracle_number(survey->first, survey->value, 0);
        g_array_append_val(search->found, found);
    }
    return interrupt_check(subject->diag);
}

static int compare_points(const void *a, const void *b, void *size) {
    const double *x = ((const Critical *)a)->point, *y = ((const Critical *)b)->point;
    int64_t j = 0;
    while (j + 1 < *(int64_t *)size && fabs(x[j] - y[j]) <= 1e-13 * fabs(x[j])) {
        j++;
    }
    return (x[j] > y[j]) - (x[j] < y[j]);
}

bool survey_critical_points(Survey *survey, bool convex, List *points, bool *complete) {
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(Critical));
    g_autoptr(GPtrArray) tried = g_ptr_array_new_with_free_func(g_free);
    Search search = {survey, survey->subject->size, found, tried,
                     graph_bend(survey->subject->graph, survey->function).curvature == AFFINE};
    if (!(search.n == 1 && !search.affine ? search_line(&search) : search_space(&search, convex)) ||
        (convex && search.n > 1 && !found->len && !search_corner(&search))) {
        return false;
    }
    *complete = found->len <= MOST_LISTED;
    g_array_set_size(found, MIN(found->len, MOST_LISTED));
    g_array_sort_with_data(found, compare_points, &search.n);
    for (guint k = 0; k < found->len; k++) {
        const Critical *critical = &g_array_index(found, Critical, k);
        Value entry = value_record();
        list_add(points, entry);
        if (!subject_point_value(survey->subject, critical->point, report_field(entry.record, "at"))) {
            return false;
        }
        report_set(entry.record, "value", value_number(critical->value));
        report_set(entry.record, "kind", value_text(POINT_KINDS[critical->nature.kind]));
        const char *remark = critical->nature.evidence == AT_CORNER ? "where pieces of the formula meet" : "";
        bool shared = critical->nature.has_equals && critical->nature.evidence != BY_HESSIAN;
        report_set(entry.record, "_remark", value_text(shared ? "points next to it have the same value" : remark));
    }
    return true;
}
