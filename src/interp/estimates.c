#include "interp/estimates.h"

#include "base/number.h"
#include "optim/fit/covariance.h"
#include "print/show.h"

#include <inttypes.h>
#include <math.h>

constexpr double NORMAL_QUANTILE = 1.959963984540054; // at 97.5%

typedef struct {
    Diag *diag;
    const double *x, *error;
    double quantile;
} Intervals;

// Each element gets [low, high] along a new last axis.
static bool make_interval(void *context, Value leaf, const char * /*path*/, Value *out) {
    Intervals *next = context;
    Shape shape = value_shape(leaf);
    int64_t size = shape_size(&shape);
    Array *array = array_new(next->diag, shape.rank < MAX_RANK ? shape_insert(&shape, shape.rank, 2) : MATRIX(size, 2));
    for (int64_t i = 0; array && i < size; i++, next->x++, next->error++) {
        array->data[2 * i] = *next->x - next->quantile * *next->error;
        array->data[2 * i + 1] = *next->x + next->quantile * *next->error;
    }
    *out = array ? value_array(array) : NO_VALUE;
    return array;
}

static void warn_unsettled(Interp *in, const Job *job, const Array *covariance) {
    constexpr int MOST_NAMED = 8;
    int64_t size = job->problem.size, count = 0, named = 0;
    for (int64_t i = 0; i < size; i++) {
        count += isinf(covariance->data[i * size + i]) != 0;
    }
    g_autoptr(GString) names = g_string_new(nullptr);
    for (int64_t i = 0; i < size && named < MOST_NAMED; i++) {
        if (isinf(covariance->data[i * size + i])) {
            const char *joint = ++named == count ? " and " : ", ";
            g_string_append_printf(names, "%s`%s`", named > 1 ? joint : "", problem_name(&job->problem, i).text);
        }
    }
    if (named < count) {
        g_string_append_printf(names, " and %" PRId64 " more", count - named);
    }
    Diag warning;
    if (count == 1) {
        diag_set(&warning, job->ast->mark, "the data does not settle %s: other values fit just as well", names->str);
        diag_mend(&warning, "give it a value, take it out of the model, or add data on which it has an effect");
    } else {
        diag_set(&warning, job->ast->mark, "the data cannot tell %s apart: other values fit just as well", names->str);
        diag_mend(&warning, "give one of them a value, merge them into one parameter, or add data that separates them");
    }
    if (count) {
        in->output->warn(in->output, &warning);
    }
}

bool estimates_add(Interp *in, const Job *job, const Outcome *outcome, const Array *unit_covariance, double variance,
                   double quantile, Record *result) {
    int64_t size = job->problem.size;
    g_autoptr(Array) covariance = array_new(in->diag, MATRIX(size, size));
    if (!covariance) {
        return false;
    }
    for (int64_t i = 0; i < size * size; i++) {
        double unit = unit_covariance ? unit_covariance->data[i] : NAN;
        covariance->data[i] = isinf(unit) ? unit : unit * variance;
    }
    g_autofree double *error = g_new(double, size);
    for (int64_t i = 0; i < size; i++) {
        error[i] = sqrt(covariance->data[i * size + i]);
    }
    g_auto(Value) errors = NO_VALUE, intervals = NO_VALUE;
    if (!value_unflatten(in->diag, job->trace.start, error, &errors) ||
        !value_map_leaves(job->trace.start, nullptr, make_interval, &(Intervals){in->diag, outcome->x, error, quantile},
                          &intervals)) {
        return false;
    }
    if (unit_covariance && status_is_success(outcome->status)) {
        warn_unsettled(in, job, unit_covariance);
    }
    record_set(result, "stderr", value_take(&errors));
    record_set(result, "interval", value_take(&intervals));
    record_set(result, "covariance", value_array(g_steal_pointer(&covariance)));
    return true;
}

constexpr int MOST_LINES = 40;
constexpr int COLUMNS = 5;

typedef struct {
    GPtrArray *cells; // row by row
    const double *error, *interval;
    int64_t seen;
    const Style *style;
} Sheet;

// To the place of the error's third digit, so that the ends of a narrow interval differ.
static NumberText interval_end(double end, double error) {
    double digits = floor(log10(fabs(end))) - floor(log10(error)) + 3;
    return number_rounded(end, isnan(digits) ? 3 : (int)CLAMP(digits, 2, 15));
}

static bool add_lines(void *context, Value leaf, const char *path, Value * /*out*/) {
    Sheet *sheet = context;
    Shape shape = value_shape(leaf);
    int64_t index[MAX_RANK] = {};
    for (int64_t i = 0; i < shape_size(&shape); i++, sheet->seen++, shape_next_index(&shape, index)) {
        if (sheet->seen >= MOST_LINES) {
            continue;
        }
        GString *name = g_string_new(nullptr);
        show_text(name, path);
        for (int k = 0; k < shape.rank; k++) {
            g_string_append_printf(name, "%s%" PRId64 "%s", k ? ", " : "[", index[k] + 1,
                                   k + 1 == shape.rank ? "]" : "");
        }
        double error = sheet->error[sheet->seen];
        const double *ends = &sheet->interval[2 * sheet->seen];
        bool known = isfinite(ends[0]);
        g_ptr_array_add(sheet->cells, g_string_free(name, false));
        g_ptr_array_add(sheet->cells, g_strdup(number_rounded(value_data(&leaf)[i], sheet->style->digits).text));
        g_ptr_array_add(
            sheet->cells,
            g_strdup(isfinite(error) ? number_rounded(error, MIN(4, sheet->style->digits)).text : "unknown"));
        g_ptr_array_add(sheet->cells, g_strdup(known ? interval_end(ends[0], error).text : ""));
        g_ptr_array_add(sheet->cells, g_strdup(known ? interval_end(ends[1], error).text : ""));
    }
    return true;
}

static void append_lines(GString *out, const GPtrArray *cells, const Style *style) {
    int width[COLUMNS] = {0, sizeof "estimate" - 1, sizeof "std. error" - 1};
    for (guint i = 0; i < cells->len; i++) {
        width[i % COLUMNS] = MAX(width[i % COLUMNS], show_width(cells->pdata[i]));
    }
    g_autofree char *heading =
        g_strdup_printf("%*s   %*s   %*s   95%% interval", width[0], "", width[1], "estimate", width[2], "std. error");
    show_coloured(out, style, COLOUR_FAINT, heading);
    for (guint i = 0; i < cells->len; i += COLUMNS) {
        const char *const *cell = (const char *const *)&cells->pdata[i];
        g_string_append_printf(out, "\n%s%*s   %*s   %*s", cell[0], width[0] - show_width(cell[0]), "", width[1],
                               cell[1], width[2], cell[2]);
        if (*cell[3]) {
            g_string_append_printf(out, "   %*s to %s", width[3], cell[3], cell[4]);
        }
    }
    g_string_append_c(out, '\n');
}

static double *numbers_of(const Record *result, const char *field, int64_t count) {
    Value tree = record_get(result, field);
    double *numbers =
        tree.kind == VALUE_RECORD && value_count_numbers(tree) == count ? g_new(double, count + 1) : nullptr;
    if (numbers) {
        value_flatten(tree, numbers);
    }
    return numbers;
}

void estimates_describe(GString *out, const Record *result, const Style *style) {
    Value at = record_get(result, "at");
    int64_t count = value_count_numbers(at);
    g_autofree double *error = numbers_of(result, "stderr", count),
                      *interval = numbers_of(result, "interval", 2 * count);
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    // The user may have assigned to a field since.
    if (!error || !interval ||
        !value_map_leaves(at, "", add_lines, &(Sheet){cells, error, interval, 0, style}, nullptr)) {
        show_value(out, at, style);
        g_string_append_c(out, '\n');
        return;
    }
    append_lines(out, cells, style);
    if (count > MOST_LINES) {
        g_string_append_printf(out, "and %" PRId64 " more, in .at and .stderr\n", count - MOST_LINES);
    }
}

static void describe_likelihood(GString *out, const Record *result, const Style *style) {
    estimates_describe(out, result, style);
    g_string_append(out, "value = ");
    show_value_inline(out, record_get(result, "value"), style);
    g_string_append_c(out, '\n');
    result_describe_ending(out, result, style);
}

bool likelihood_finish(Interp *in, const Job *job, const Outcome *outcome, Record *result) {
    static const RecordKind likelihood_kind = {.name = "result", .describe = describe_likelihood, .short_for = "at"};
    g_auto(Covariance) covariance = {};
    result->kind = &likelihood_kind;
    return (outcome->status == STATUS_INTERRUPTED ||
            covariance_of_likelihood(in->diag, &job->problem, outcome->x, &covariance)) &&
           estimates_add(in, job, outcome, covariance.matrix, 1, NORMAL_QUANTILE, result);
}
