// check E: the gradient against the slopes of secants, which owe nothing to the rules of differentiation.
#include "base/number.h"
#include "calculus/report.h"
#include "calculus/sample.h"

#include <math.h>
#include <string.h>

constexpr int SECANT_BITS = 768;
constexpr int FEWEST_ROWS = 7;
constexpr int MOST_ROWS = 13;
constexpr int MOST_SHOWN = 6;
// In operations on numbers, for each of which some twenty secants are taken.
constexpr double WORK_BUDGET = 2e5;
constexpr int MOST_COORDINATES = 256;

static void describe_table(GString *out, const Record *record, const Style *style) {
    Value table = record_get(record, "secants"), names = record_get(record, "_names");
    Value steps = record_get(table.record, "h"), slopes = record_get(table.record, "slope");
    Value tangents = record_get(record, "_tangents");
    int64_t count = names.list->count, shown = MIN(count, MOST_SHOWN), rows = value_rows(steps);
    g_autofree char *alignment = g_strnfill(shown + 1, 'l');
    Columns columns = columns_new(alignment);
    columns_cell(&columns, "h");
    for (int64_t j = 0; j < shown; j++) {
        g_string_append(columns_cell(&columns, count > 1 ? "along " : "slope of the secant"),
                        count > 1 ? names.list->item[j].text->chars : "");
    }
    for (int64_t row = 0; row <= rows; row++) {
        columns_cell(&columns, row < rows ? number_rounded(value_data(&steps)[row], style->digits).text : "tangent");
        for (int64_t j = 0; j < shown; j++) {
            double slope = row < rows ? value_data(&slopes)[row * count + j] : value_data(&tangents)[j];
            columns_cell(&columns, number_rounded(slope, style->digits).text);
        }
    }
    columns_finish(&columns, out);
}

static void describe_secants(GString *out, const Record *record, const Style *style) {
    bool ok = record_get(record, "ok").number != 0;
    describe_verdict(out, ok, style);
    describe_point(g_string_append(out, "at "), record_get(record, "at"), style);
    bool several = record_get(record, "gradient").kind != VALUE_NUMBER;
    g_string_append_printf(out, " the secants %s in on the %s ", ok ? "close" : "do not close",
                           several ? "gradient" : "slope");
    describe_field(out, record, "gradient", style);
    g_string_append(out, report_text(record, "_notes"));
    describe_table(out, record, style);
    describe_fixed(out, record, style);
}

static const RecordKind SECANTS_KIND = {.name = "check", .describe = describe_secants};

typedef struct {
    const Subject *subject;
    Oracle *oracle;
    NodeId inputs[2]; // the direction and the step
    NodeId slope;
    double *direction;
    double scale; // of the steps
} Secants;

static bool secant(Secants *secants, double step, double *slope) {
    const double *numbers[] = {secants->direction, &step};
    Diag *diag = secants->subject->diag;
    if (!oracle_bind(diag, secants->oracle, (Bindings){2, secants->inputs, numbers}) ||
        !oracle_run(diag, secants->oracle)) {
        return false;
    }
    *slope = oracle_number(secants->oracle, secants->slope, 0);
    return true;
}

// Adds a note where the secants on either side of the point do not end at `tangent`.
static bool judge_direction(Secants *secants, double tangent, const char *name, GString *notes) {
    double limits[2];
    bool closes[2];
    for (int side = 0; side < 2; side++) {
        bool rough = secants->oracle->arithmetic->fell_back;
        double step = (side ? 1 : -1) * secants->scale * (rough ? 1e-3 : 1e-30), earlier;
        if (!secant(secants, step, &earlier) || !secant(secants, step * (rough ? 1e-4 : 1e-50), &limits[side])) {
            return false;
        }
        double miss = fabs(limits[side] - tangent);
        closes[side] =
            isfinite(miss) && miss <= fmax((rough ? 1e-5 : 1e-12) * fabs(tangent), 1e-2 * fabs(earlier - tangent));
    }
    // At the edge of the domain, one side is all there is.
    if (notes->len ||
        ((closes[0] || closes[1]) && (closes[0] || isnan(limits[0])) && (closes[1] || isnan(limits[1])))) {
        return true;
    }
    NumberText left = number_rounded(limits[0], 7), right = number_rounded(limits[1], 7);
    g_string_append_printf(notes, "\n  along %s ", name);
    if (fmax(fabs(limits[0]), fabs(limits[1])) > 1e20 * (1 + fabs(tangent)) || !isfinite(tangent)) {
        g_string_append(notes, isfinite(tangent) ? "they grow without bound: there is a jump or a cusp"
                                                 : "the derivative has no finite value");
    } else if (strcmp(left.text, right.text) != 0) {
        g_string_append_printf(notes, "there is a corner: the slope is %s on the left and %s on the right", left.text,
                               right.text);
    } else {
        g_string_append_printf(notes, "they close in on %s", right.text);
    }
    return true;
}

static double step_scale(const Subject *subject, const double *point) {
    double smallest = INFINITY;
    for (int64_t j = 0; j < subject->size; j++) {
        smallest = point[j] == 0 ? smallest : fmin(smallest, fabs(point[j]));
    }
    return isinf(smallest) || (smallest >= 0.01 && smallest < 1e3) ? 1 : rounded_to(pow(10, floor(log10(smallest))), 1);
}

// Along `count` coordinates, spread evenly. The rows go on until the slopes have settled.
static bool add_table(Secants *secants, Record *record, const double *gradient, int64_t count, GString *notes) {
    const Subject *subject = secants->subject;
    g_autofree double *slopes = g_new(double, MOST_ROWS *count), *tangents = g_new(double, count);
    double steps[MOST_ROWS];
    g_auto(Value) names = value_list();
    int rows = 0;
    for (bool settled = false; rows < FEWEST_ROWS || (!settled && !notes->len && rows < MOST_ROWS); rows++) {
        steps[rows] = rounded_to(secants->scale * pow(10, -rows), 1);
        settled = true;
        for (int64_t k = 0; k < count; k++) {
            int64_t j = k * subject->size / count;
            secants->direction[j] = 1;
            tangents[k] = gradient[j];
            if (!secant(secants, steps[rows], &slopes[rows * count + k])) {
                return false;
            }
            if (rows == 0) {
                g_autofree char *name = subject_coordinate_name(subject, j);
                list_add(names.list, value_text(name));
                if (!judge_direction(secants, gradient[j], name, notes)) {
                    return false;
                }
            }
            secants->direction[j] = 0;
            settled = settled && !(fabs(slopes[rows * count + k] - gradient[j]) > 1e-5 * fmax(fabs(gradient[j]), 1));
        }
    }
    Value table = record_set(record, "secants", value_record())->value;
    Shape shape = subject->size == 1 ? VECTOR(rows) : MATRIX(rows, count);
    report_set(record, "_names", value_take(&names));
    return value_of_numbers(subject->diag, VECTOR(rows), steps, report_field(table.record, "h")) &&
           value_of_numbers(subject->diag, shape, slopes, report_field(table.record, "slope")) &&
           value_of_numbers(subject->diag, VECTOR(count), tangents, report_field(record, "_tangents"));
}

// The subject's point, or else the first sample where the function and its gradient are finite.
static bool choose_point(const Subject *subject, NodeId function, double *point, double *gradient, double *work) {
    NodeId roots[] = {function, subject_slopes(subject, function)};
    g_autoptr(Oracle) oracle = subject_oracle(subject, PRECISE_BITS, 2, roots);
    if (!oracle) {
        return false;
    }
    *work = oracle_work(oracle);
    g_auto(Samples) samples = samples_new(subject, *work);
    if (subject->has_start) {
        samples_add_start(&samples, true);
    } else if (!samples_add_everywhere(&samples, 1, &function)) {
        return false;
    }
    for (guint k = 0; k < samples.points->len; k++) {
        if (!subject_run(subject, oracle, samples.points->pdata[k])) {
            return false;
        }
        if (oracle_is_finite(oracle, roots[0]) && (subject->has_start || oracle_is_finite(oracle, roots[1]))) {
            memcpy(point, samples.points->pdata[k], subject->size * sizeof *point);
            oracle_read(oracle, roots[1], gradient);
            return true;
        }
    }
    return subject_refuse_undefined(subject, samples.points->pdata[0], function);
}

bool check_secants(const Subject *subject, NodeId function, Value *out) {
    Graph *graph = subject->graph;
    g_autofree double *point = g_new0(double, 3 * subject->size);
    double *gradient = point + subject->size, *direction = gradient + subject->size, work;
    if (!subject_needs_number(subject, function, "`check` without `=`") ||
        !choose_point(subject, function, point, gradient, &work)) {
        return false;
    }
    NodeId along = graph_input(graph, nullptr, VECTOR(subject->size)), step = graph_input(graph, NAME("h"), SCALAR);
    Holes holes = {.HOLE('f') = function, .HOLE('h') = step};
    holes.HOLE('g') = subject_shifted(subject, function, graph_binary(graph, OP_MUL, step, along));
    NodeId slope = template_build(graph, "(g - f)/h", &holes, graph_elementwise);
    g_autoptr(Oracle) oracle = subject_oracle(subject, SECANT_BITS, 1, &slope);
    Secants secants = {subject, oracle, {along, step}, slope, direction, step_scale(subject, point)};
    g_autoptr(GString) notes = g_string_new("");
    g_auto(Value) report = report_new(&SECANTS_KIND, subject);
    Record *record = report.record;
    record_set(record, "ok", value_truth(false));
    int64_t count = MIN(subject->size, (int64_t)CLAMP(WORK_BUDGET / work, 1, MOST_COORDINATES));
    if (!oracle || !subject_bind(subject, oracle, point) ||
        !subject_point_value(subject, point, report_field(record, "at")) ||
        !subject_gradient_value(subject, gradient, report_field(record, "gradient")) ||
        !add_table(&secants, record, gradient, count, notes)) {
        return false;
    }
    // A slanted direction takes in every coordinate at once, and sees a corner that lies between the axes.
    double tangent = 0;
    for (int64_t j = 0; j < subject->size; j++) {
        direction[j] = rounded_to(1.5 + scattered(0, j), 2) * (gradient[j] < 0 ? -1 : 1);
        tangent += direction[j] * gradient[j];
    }
    if (subject->size > 1 && !judge_direction(&secants, tangent, "a slanted line", notes)) {
        return false;
    }
    record_set(record, "ok", value_truth(notes->len == 0));
    report_set(record, "_notes", value_text(notes->str));
    *out = value_take(&report);
    return true;
}
