// analyze E, with and without a point.
#include "calculus/report.h"
#include "calculus/survey.h"
#include "print/show.h"

#include <math.h>
#include <string.h>

// A coordinate with this many digits was computed, or copied from an answer, and is good to about ROUGH of itself.
constexpr int ROUGH_DIGITS = 7;
constexpr double ROUGH = 1e-6;

static void describe_analysis_at(GString *out, const Record *record, const Style *style) {
    bool one = record_get(record, "gradient").kind == VALUE_NUMBER;
    describe_point(g_string_append(out, "at "), record_get(record, "at"), style);
    g_string_append_printf(out, ": %s", report_text(record, "_verdict"));
    Columns columns = columns_new("ll");
    columns_cell(&columns, "value");
    describe_field(columns_cell(&columns, ""), record, "value", style);
    columns_cell(&columns, one ? "slope" : "gradient");
    describe_field(columns_cell(&columns, ""), record, "gradient", style);
    Value eigenvalues = record_get(record, "eigenvalues");
    columns_cell(&columns, one ? "second derivative" : "Hessian's eigenvalues");
    show_value_inline(columns_cell(&columns, ""), one ? value_number(*value_data(&eigenvalues)) : eigenvalues, style);
    columns_finish(&columns, out);
    g_string_append_printf(out, "\n  %s", report_text(record, "_why"));
    describe_fixed(out, record, style);
}

static const RecordKind POINT_ANALYSIS_KIND = {.name = "analysis", .describe = describe_analysis_at};

static const char *verdict_words(Nature nature, bool one) {
    switch (nature.kind) {
    case KIND_MINIMUM: return nature.has_equals ? "a local minimum, but not a strict one" : "a local minimum";
    case KIND_MAXIMUM: return nature.has_equals ? "a local maximum, but not a strict one" : "a local maximum";
    case KIND_SADDLE: return one ? "a saddle: stationary, but no minimum or maximum" : "a saddle";
    default: return "not a stationary point";
    }
}

static void append_reason(GString *out, Nature nature, bool one) {
    static const char *const signs[][2] = {{},
                                           {"all the eigenvalues are positive", "the second derivative is positive"},
                                           {"all the eigenvalues are negative", "the second derivative is negative"},
                                           {"the eigenvalues have both signs"}};
    static const char *const nearby[] = {"are both higher and lower", "are no lower", "are no higher",
                                         "are both higher and lower"};
    switch (nature.evidence) {
    case BY_GRADIENT: g_string_append_printf(out, "the %s is not 0", one ? "slope" : "gradient"); break;
    case BY_HESSIAN:
        g_string_append_printf(out, "the %s is 0, and %s", one ? "slope" : "gradient", signs[nature.kind][one]);
        break;
    case BY_NEIGHBOURS:
        g_string_append_printf(out, "the second-derivative test says nothing here; the values close by %s",
                               nearby[nature.kind]);
        break;
    case AT_CORNER:
        g_string_append_printf(out, "pieces of the formula meet here; the values close by %s", nearby[nature.kind]);
        break;
    default: g_string_append(out, "the function is constant here");
    }
}

// `analyze cos(x) at pi` asks about pi, not about its first digits.
static bool classify_as_meant(Survey *survey, Nature *nature) {
    const Subject *subject = survey->subject;
    bool rough = subject->start_is_result;
    double scale = rough;
    for (int64_t j = 0; j < subject->size; j++) {
        rough = rough || digits_of(subject->point[j]) >= ROUGH_DIGITS;
        scale = fmax(scale, fabs(subject->point[j]));
    }
    g_autofree double *meant = g_memdup2(subject->point, subject->size * sizeof *meant);
    if (rough && !survey_polish(survey, meant)) {
        return false;
    }
    for (int64_t j = 0; j < subject->size; j++) {
        rough = rough && fabs(meant[j] - subject->point[j]) <= ROUGH * scale;
    }
    *nature = (Nature){};
    return (!rough || survey_classify(survey, meant, nature)) &&
           (nature->kind != KIND_NONE || survey_classify(survey, subject->point, nature));
}

bool analyze_point(const Subject *subject, NodeId function, Value *out) {
    g_auto(Survey) survey = {};
    if (!subject_needs_number(subject, function, "`analyze`") || !survey_start(&survey, subject, function) ||
        !subject_run(subject, survey.first, subject->point)) {
        return false;
    }
    if (!oracle_is_finite(survey.first, survey.value)) {
        return subject_refuse_undefined(subject, subject->point, function);
    }
    g_auto(Value) report = report_new(&POINT_ANALYSIS_KIND, subject);
    Record *record = report.record;
    g_autofree double *numbers = g_new(double, subject->size);
    report_set(record, "at", value_copy(subject->start));
    report_set(record, "value", value_number(oracle_number(survey.first, survey.value, 0)));
    oracle_read(survey.first, survey.gradient, numbers);
    Nature nature;
    if (!subject_gradient_value(subject, numbers, report_field(record, "gradient")) ||
        !survey_eigen(&survey, subject->point, numbers, nullptr) ||
        !value_of_numbers(subject->diag, VECTOR(subject->size), numbers, report_field(record, "eigenvalues")) ||
        !classify_as_meant(&survey, &nature)) {
        return false;
    }
    g_autoptr(GString) reason = g_string_new("");
    append_reason(reason, nature, subject->size == 1);
    report_set(record, "kind", value_text(POINT_KINDS[nature.kind]));
    report_set(record, "_verdict", value_text(verdict_words(nature, subject->size == 1)));
    report_set(record, "_why", value_text(reason->str));
    *out = value_take(&report);
    return true;
}

static void describe_convexity(GString *out, const Record *record, const Style *style) {
    Value convex = record_get(record, "convex"), witness = record_get(record, "witness");
    bool concave = record_get(record, "_concave").number != 0;
    if (convex.kind == VALUE_TEXT) {
        g_string_append(out, "convexity unknown: no rule proves it, and no chord that was tried refutes it");
    } else if (convex.number != 0) {
        g_string_append_printf(out, "convex: %s", report_text(record, "_why"));
    } else {

        g_string_append(out, concave ? "concave, not convex" : "not convex");
        describe_exact_point(g_string_append(out, ": the chord from "), record_get(witness.record, "a"), style);
        describe_exact_point(g_string_append(out, " to "), record_get(witness.record, "b"), style);
        describe_field(g_string_append(out, " passes below the graph\n  halfway, the chord is at "), witness.record,
                       "chord", style);
        describe_field(g_string_append(out, " and the function at "), witness.record, "value", style);
    }
}

static void describe_analysis(GString *out, const Record *record, const Style *style) {
    const List *points = record_get(record, "points").list;
    if (points->count) {
        bool complete = record_get(record, "_complete").number != 0;
        g_string_append_printf(out, "%" G_GINT64_FORMAT " critical point%s %s", points->count,
                               points->count > 1 ? "s" : "", complete ? "found" : "listed; there are more");
    } else {
        g_string_append(out, "no critical point found");
    }
    Columns columns = columns_new("llll");
    for (int64_t k = 0; k < points->count; k++) {
        const Record *point = points->item[k].record;
        describe_point(columns_cell(&columns, ""), record_get(point, "at"), style);
        describe_field(columns_cell(&columns, "value = "), point, "value", style);
        columns_cell(&columns, report_text(point, "kind"));
        columns_cell(&columns, report_text(point, "_remark"));
    }
    columns_finish(&columns, out);
    describe_convexity(g_string_append_c(out, '\n'), record, style);
    describe_fixed(out, record, style);
}

static const RecordKind ANALYSIS_KIND = {.name = "analysis", .describe = describe_analysis};

bool analyze_function(const Subject *subject, NodeId function, Value *out) {
    g_auto(Survey) survey = {};
    g_auto(Value) report = report_new(&ANALYSIS_KIND, subject);
    Value points = value_list();
    report_set(report.record, "points", points);
    if (!subject_needs_number(subject, function, "`analyze`") || !survey_start(&survey, subject, function) ||
        !survey_convexity(&survey, report.record)) {
        return false;
    }
    bool complete;
    if (!survey_critical_points(&survey, *report_text(report.record, "_why"), points.list, &complete)) {
        return false;
    }
    report_set(report.record, "_complete", value_truth(complete));
    *out = value_take(&report);
    return true;
}
