// Convexity: proved by composition rules and constant Hessians, or refuted by a chord that passes below the graph.
#include "calculus/compare.h"
#include "calculus/report.h"
#include "calculus/sample.h"
#include "calculus/survey.h"
#include "graph/curvature.h"

#include <math.h>

constexpr int MOST_TERMS = 200;
constexpr int MOST_DOUBTFUL = 20;

// A sum's terms, in two parts.
typedef struct {
    Graph *graph;
    NodeId quadratic, rest;
    int terms;
} Parts;

static void split_terms(Parts *parts, NodeId id, bool negated) {
    Graph *graph = parts->graph;
    const Node *node = graph_node(graph, id);
    bool quadratic = graph_bend(graph, id).degree <= 2;
    if (!quadratic && (node->op == OP_ADD || node->op == OP_SUB) && parts->terms++ < MOST_TERMS) {
        split_terms(parts, node->operand[0], negated);
        split_terms(parts, node->operand[1], negated != (node->op == OP_SUB));
    } else {
        NodeId *part = quadratic ? &parts->quadratic : &parts->rest;
        *part = graph_binary(graph, negated ? OP_SUB : OP_ADD, *part, id);
    }
}

// Gives the reason, or null where there is no proof.
static bool prove(const Subject *subject, NodeId function, const char **reason) {
    Graph *graph = subject->graph;
    Curvature curvature = graph_bend(graph, function).curvature;
    if (curvature == AFFINE || curvature == CONVEX) {
        *reason = curvature == AFFINE ? "it is affine, so it is concave too" : "proved by the composition rules";
        return true;
    }
    NodeId zero = graph_number(graph, 0);
    Parts parts = {graph, zero, zero, 0};
    split_terms(&parts, function, false);
    curvature = graph_bend(graph, parts.rest).curvature;
    *reason = nullptr;
    if (curvature != AFFINE && curvature != CONVEX) {
        return true;
    }
    g_auto(Survey) survey = {};
    g_autofree double *values = g_new(double, subject->size);
    if (!survey_start(&survey, subject, parts.quadratic) || !survey_eigen(&survey, subject->point, values, nullptr)) {
        return false;
    }
    if (values[0] >= (has_rounded_numbers(graph, parts.quadratic) ? -1e-14 * values[subject->size - 1] : 0)) {
        *reason = parts.rest == zero ? "its Hessian is constant, and has no negative eigenvalue"
                                     : "its quadratic terms have a Hessian with no negative eigenvalue, and the "
                                       "composition rules prove the rest";
    }
    return true;
}

typedef struct {
    Survey *survey;
    Oracle *oracle;
    NodeId reach;                 // an input: from the middle of the chord to one end
    NodeId middle, chord, excess; // lowered
    int doubtful;                 // chords that a closer look did not bear out
    Value witness;
} Chords;

static NodeId chord_height(const Survey *survey, NodeId reach) {
    Graph *graph = survey->subject->graph;
    Holes holes = {.HOLE('a') = subject_shifted(survey->subject, survey->function, graph_unary(graph, OP_NEG, reach)),
                   .HOLE('b') = subject_shifted(survey->subject, survey->function, reach)};
    return template_build(graph, "(a + b)/2", &holes, graph_elementwise);
}

static bool set_witness(Chords *chords, const double *middle, const double *reach) {
    const Subject *subject = chords->survey->subject;
    chords->witness = value_record();
    Record *record = chords->witness.record;
    g_autofree double *end = g_new(double, subject->size);
    for (int side = -1; side <= 1; side += 2) {
        for (int64_t j = 0; j < subject->size; j++) {
            end[j] = rounded_to(middle[j] + side * reach[j], 14);
        }
        if (!subject_point_value(subject, end, report_field(record, side < 0 ? "a" : "b"))) {
            return false;
        }
    }
    report_set(record, "value", value_number(oracle_number(chords->oracle, chords->middle, 0)));
    report_set(record, "chord", value_number(oracle_number(chords->oracle, chords->chord, 0)));
    return true;
}

static bool try_chord(Chords *chords, const double *middle, const double *reach) {
    const Subject *subject = chords->survey->subject;
    Oracle *oracle = chords->oracle;
    if (!oracle_bind(subject->diag, oracle, (Bindings){1, &chords->reach, &reach}) ||
        !oracle_run(subject->diag, oracle)) {
        return false;
    }
    double excess = oracle_number(oracle, chords->excess, 0);
    if (!(excess > 1e-40 * fabs(oracle_number(oracle, chords->middle, 0))) || isinf(excess)) {
        return true;
    }
    g_autoptr(Array) numbers = array_of(subject->diag, VECTOR(subject->size), reach);
    g_auto(Comparer) comparer = {};
    Finding finding;
    if (!numbers ||
        !comparer_start(&comparer, subject, chords->survey->function,
                        chord_height(chords->survey, graph_data(subject->graph, nullptr, numbers)), middle, true) ||
        !compare_at(&comparer, middle, &finding)) {
        return false;
    }
    bool below = finding.agreement == SIDES_DIFFER && oracle_number(finding.oracle, comparer.node[DIFFERENCE], 0) > 0;
    chords->doubtful += !below;
    return !below || set_witness(chords, middle, reach);
}

static bool is_open(const Chords *chords) {
    return chords->witness.kind == VALUE_NONE && chords->doubtful < MOST_DOUBTFUL;
}

// Along the direction of least curvature and along some other, at several lengths.
static bool try_chords_at(Chords *chords, const double *middle, int64_t draw) {
    static const struct {
        double length;
        int digits;
    } tries[] = {{0.5, 1}, {2.3, 2}, {0.1, 3}, {1e-3, 8}, {0.7, 14}};
    const Subject *subject = chords->survey->subject;
    int64_t n = subject->size;
    g_autofree double *values = g_new(double, n), *vectors = g_new(double, n *n), *reach = g_new(double, n);
    if (!survey_eigen(chords->survey, middle, values, vectors) || !subject_bind(subject, chords->oracle, middle)) {
        return false;
    }
    double scale = 0;
    for (int64_t j = 0; j < n; j++) {
        scale = fmax(scale, fabs(middle[j]));
    }
    for (int slanted = !(values[0] < 0); slanted < 2; slanted++) {
        for (size_t k = 0; k < G_N_ELEMENTS(tries) && is_open(chords); k++) {
            for (int64_t j = 0; j < n; j++) {
                double direction = slanted ? scattered(draw, j) : vectors[j];
                reach[j] =
                    rounded_to((scale > 0 ? scale : 1) * tries[k].length * (n == 1 ? 1 : direction), tries[k].digits);
            }
            if (!try_chord(chords, middle, reach)) {
                return false;
            }
        }
    }
    return true;
}

static bool find_chord(Survey *survey, Value *witness) {
    const Subject *subject = survey->subject;
    Graph *graph = subject->graph;
    NodeId reach = graph_input(graph, nullptr, VECTOR(subject->size)), chord = chord_height(survey, reach);
    NodeId roots[] = {survey->function, chord, graph_binary(graph, OP_SUB, survey->function, chord)};
    g_autoptr(Oracle) oracle = subject_oracle(subject, PRECISE_BITS, 3, roots);
    if (!oracle) {
        return false;
    }
    g_auto(Samples) samples = samples_new(
        subject, 3 * oracle_work(oracle) + oracle_work(survey->spectrum ? survey->spectrum : survey->second));
    Chords chords = {survey, oracle, reach, roots[0], roots[1], .excess = roots[2]};
    NodeId marked[] = {survey->function, graph_unary(graph, OP_ABS, survey->hessian)};
    bool ok = samples_add_everywhere(&samples, subject->size == 1 ? 2 : 1, marked);
    for (guint k = 0; ok && k < samples.points->len && is_open(&chords); k++) {
        ok = try_chords_at(&chords, samples.points->pdata[k], k);
    }
    *witness = chords.witness;
    return ok;
}

bool survey_convexity(Survey *survey, Record *report) {
    const Subject *subject = survey->subject;
    const char *reason, *concave = nullptr;
    g_auto(Value) witness = NO_VALUE;
    if (!prove(subject, survey->function, &reason) ||
        (!reason && (!find_chord(survey, &witness) ||
                     !prove(subject, graph_unary(subject->graph, OP_NEG, survey->function), &concave)))) {
        return false;
    }
    report_set(report, "convex", reason || witness.kind != VALUE_NONE ? value_truth(reason) : value_text("unknown"));
    if (witness.kind != VALUE_NONE) {
        report_set(report, "witness", value_take(&witness));
    }
    report_set(report, "_why", value_text(reason ? reason : ""));
    report_set(report, "_concave", value_truth(concave));
    return true;
}
