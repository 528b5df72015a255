#include "plot/fits.h"

#include "plot/runs.h"

constexpr int64_t CURVE_SAMPLES = 500;

bool fit_has_data(Value result) {
    return field_in(result, "predict").kind == VALUE_FUNCTION && field_in(result, "observed").kind == VALUE_ARRAY &&
           field_in(result, "inputs").kind == VALUE_RECORD && field_in(result, "model").kind == VALUE_TEXT &&
           field_in(result, "response").kind == VALUE_TEXT;
}

const char *fit_input_name(Value fit) {
    const Record *inputs = field_in(fit, "inputs").record;
    int64_t size = field_in(fit, "observed").array->size;
    bool is_single = inputs->count == 1 && inputs->field->value.kind == VALUE_ARRAY &&
                     inputs->field->value.array->shape.rank == 1 && inputs->field->value.array->size == size;
    return is_single ? inputs->field->name : nullptr;
}

static Column numbers_of(const Value *value, int64_t size) {
    bool fits = value->kind == VALUE_NUMBER || (value->kind == VALUE_ARRAY && value->array->size == size);
    return fits ? (Column){value_data(value), value->kind == VALUE_ARRAY} : (Column){};
}

static int compare_x(const void *a, const void *b) {
    double first = ((const Datum *)a)->x, second = ((const Datum *)b)->x;
    return (first > second) - (first < second);
}

// The model between the data. One that ties rows together, as `cumsum` does, has values only at its own rows: it shows
// by giving those other values once more rows follow.
static bool add_model(Panel *panel, const Predictor *predictor, Value fit, const Cloud *fitted, Mark like) {
    int64_t rows = fitted->rows;
    Array *xs = array_new(predictor->diag, VECTOR(CURVE_SAMPLES + rows));
    if (!xs) {
        return false;
    }
    for (int64_t k = 0; k < xs->size; k++) {
        xs->data[k] = k < CURVE_SAMPLES ? axis_value(&panel->x, (double)k / (CURVE_SAMPLES - 1))
                                        : column_at(fitted->x, k - CURVE_SAMPLES);
    }
    g_auto(Value) table = value_record(), curve = NO_VALUE;
    record_set(table.record, fit_input_name(fit), value_array(xs));
    bool is_rowwise = predictor->call(predictor->context, field_in(fit, "predict"), table, &curve);
    Column ys = numbers_of(&curve, xs->size);
    for (int64_t row = 0; is_rowwise && row < rows; row++) {
        double y = column_at(fitted->y, row);
        is_rowwise = ys.first && fabs(column_at(ys, CURVE_SAMPLES + row) - y) <=
                                     1e-6 * (fabs(y) + fabs(panel->y.high - panel->y.low));
    }
    Mark *mark = panel_add(panel, like);
    for (int64_t k = 0; is_rowwise && k < CURVE_SAMPLES; k++) {
        mark_add(mark, xs->data[k], column_at(ys, k), 0);
    }
    for (int64_t row = 0; !is_rowwise && row < rows; row += rows / (4 * CURVE_SAMPLES) + 1) {
        mark_add(mark, column_at(fitted->x, row), column_at(fitted->y, row), 0);
    }
    g_array_sort(mark->data, compare_x);
    return true;
}

// What is drawn of one fit. The values keep its columns alive.
typedef struct {
    Value fit, sigma, predicted;
    Cloud data, fitted;
    Mark like;
} Shown;

static bool same_data(const Cloud *a, const Cloud *b) {
    for (int64_t row = 0; a->rows == b->rows && row < a->rows; row++) {
        if (column_at(a->x, row) != column_at(b->x, row) || column_at(a->y, row) != column_at(b->y, row)) {
            return false;
        }
    }
    return a->rows == b->rows;
}

static bool read_fit(const Predictor *predictor, const char *input, Shown *shown) {
    const Array *observed = field_in(shown->fit, "observed").array;
    Value inputs = field_in(shown->fit, "inputs");
    if (!predictor->call(predictor->context, field_in(shown->fit, "predict"), inputs, &shown->predicted)) {
        return false;
    }
    shown->sigma = field_in(shown->fit, "sigma");
    Column predicted = numbers_of(&shown->predicted, observed->size);
    if (!predicted.first) {
        return FAIL(predictor->diag, NO_SPAN, "this fit's model does not give one number for each that was observed") ||
               MEND(predictor->diag, "plot its columns yourself, as in `plot y ~ x over d`");
    }
    Column x = input ? column_of(&inputs.record->field->value) : predicted;
    shown->data = (Cloud){observed->size, x, {observed->data, 1}, numbers_of(&shown->sigma, observed->size)};
    shown->fitted = (Cloud){observed->size, x, predicted, {}};
    return true;
}

static bool add_residuals(Diag *diag, Panel *panel, const Shown *shown, Mark like) {
    g_autoptr(Array) residuals = array_new(diag, VECTOR(shown->data.rows));
    if (!residuals) {
        return false;
    }
    for (int64_t row = 0; row < residuals->size; row++) {
        residuals->data[row] = column_at(shown->data.y, row) - column_at(shown->fitted.y, row);
    }
    Cloud cloud = shown->data;
    cloud.y = (Column){residuals->data, 1};
    like.kind = MARK_POINTS;
    like.label = nullptr;
    points_add(panel, &cloud, like);
    axis_include(&panel->y, -panel->y.low);
    axis_include(&panel->y, -panel->y.high);
    return true;
}

static bool add_all(Figure *figure, const Predictor *predictor, int count, Shown *shown) {
    Panel *panel = &figure->panel[0];
    const char *input = fit_input_name(shown->fit);
    for (int k = 1; k < count; k++) {
        input = fit_input_name(shown[k].fit) ? input : nullptr;
    }
    bool share_data = input != nullptr;
    for (int k = 0; k < count; k++) {
        if (!read_fit(predictor, input, &shown[k])) {
            return false;
        }
        share_data = share_data && (k == 0 || same_data(&shown[0].data, &shown[k].data));
    }
    Mark dots = {MARK_POINTS, .pen = {.colour = MUTED}};
    if (share_data) {
        dots = count == 1 ? figure_next_series(figure, MARK_POINTS, nullptr) : dots;
        dots.label = "data";
        points_add(panel, &shown->data, dots);
    }
    for (int k = 0; k < count; k++) {
        Value loss = field_in(shown[k].fit, "loss");
        shown[k].like = figure_next_series(figure, MARK_LINE,
                                           figure_text(figure, "%s%s%s", field_in(shown[k].fit, "model").text->chars,
                                                       loss.kind == VALUE_TEXT ? ", by " : "",
                                                       loss.kind == VALUE_TEXT ? loss.text->chars : ""));
        if (!share_data) {
            points_add(panel, &shown[k].data,
                       (Mark){MARK_POINTS, shown[k].like.pen, shown[k].like.symbol,
                              .label = input ? nullptr : shown[k].like.label});
        }
        for (int64_t row = 0; row < shown[k].fitted.rows; row++) {
            axis_include(&panel->y, column_at(shown[k].fitted.y, row));
        }
    }
    bool is_extended = panel->x.is_fixed;
    axis_settle(&panel->x, 0.04);
    for (int k = 0; input && k < count; k++) {
        if (!add_model(panel, predictor, shown[k].fit, &shown[k].fitted, shown[k].like)) {
            return false;
        }
        const GArray *curve = ((Mark *)panel->marks->pdata[panel->marks->len - 1])->data;
        // Between the data a model may swing far, but a range that the user gave is there to be seen.
        for (guint i = 0; is_extended && i < curve->len; i++) {
            axis_include(&panel->y, g_array_index(curve, Datum, i).y);
        }
    }
    if (!input) {
        Mark *diagonal = panel_add(panel, (Mark){MARK_LINE, {INK, 1.3, 0, DASH_LONG}, .label = "observed = fitted"});
        for (int k = 0; k <= CURVE_SAMPLES; k++) {
            double x = axis_value(&panel->x, (double)k / CURVE_SAMPLES);
            mark_add(diagonal, x, x, 0);
        }
    }
    Panel *residuals = figure_add_panel(figure);
    figure->is_stacked = true;
    residuals->x = panel->x;
    residuals->x.label = input ? figure_text(figure, "%s", input) : "fitted";
    residuals->y.label = "residual";
    panel->y.label = figure_text(figure, "%s", field_in(shown->fit, "response").text->chars);
    for (int k = 0; k < count; k++) {
        if (!add_residuals(predictor->diag, residuals, &shown[k], count == 1 && input ? dots : shown[k].like)) {
            return false;
        }
    }
    return true;
}

bool fits_add(Figure *figure, const Predictor *predictor, const List *fits) {
    int count = (int)fits->count;
    g_autofree Shown *shown = g_new0(Shown, count);
    for (int k = 0; k < count; k++) {
        shown[k].fit = fits->item[k];
    }
    bool fine = add_all(figure, predictor, count, shown);
    for (int k = 0; k < count; k++) {
        value_clear(&shown[k].predicted);
    }
    return fine;
}
