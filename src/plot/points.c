#include "plot/points.h"

constexpr int MOST_CLASSES = 14;
constexpr int MOST_NUMBERED_CLASSES = 10;

Column column_of(const Value *value) {
    if (value->kind == VALUE_NUMBER || (value->kind == VALUE_ARRAY && value->array->size == value_rows(*value))) {
        return (Column){value_data(value), value->kind == VALUE_ARRAY};
    }
    return (Column){};
}

static bool add_row(Panel *panel, Mark *mark, const Cloud *cloud, int64_t row) {
    double x = column_at(cloud->x, row), y = column_at(cloud->y, row), error = fabs(column_at(cloud->error, row));
    if (!axis_can_show(&panel->x, x) || !axis_can_show(&panel->y, y)) {
        return false;
    }
    mark_add(mark, x, y, error);
    axis_include(&panel->x, x);
    if (!panel->x.is_fixed || (x >= panel->x.low && x <= panel->x.high)) {
        axis_include(&panel->y, y);
        axis_include(&panel->y, y - error);
        axis_include(&panel->y, y + error);
    }
    return true;
}

int64_t points_add(Panel *panel, const Cloud *cloud, Mark like) {
    Mark *mark = panel_add(panel, like);
    for (int64_t row = 0; row < cloud->rows; row++) {
        add_row(panel, mark, cloud, row);
    }
    return mark->data->len;
}

// The series of a colour column. Numbers belong to the last class whose floor they reach.
typedef struct {
    int count;
    double floor[MOST_CLASSES];
    const char *text[MOST_CLASSES];
    Mark *mark[MOST_CLASSES], *other;
} Classes;

static void classify_numbers(Figure *figure, Panel *panel, const Array *numbers, const char *name, Classes *classes) {
    Axis range = EMPTY_AXIS;
    for (int64_t row = 0; row < numbers->size; row++) {
        double number = numbers->data[row];
        int k = 0;
        while (k < classes->count && classes->floor[k] != number) {
            k++;
        }
        if (k == classes->count && k <= MOST_NUMBERED_CLASSES && isfinite(number)) {
            classes->floor[classes->count++] = number;
        }
        axis_include(&range, number);
    }
    sort_finite(classes->count, classes->floor);
    if (classes->count <= MOST_NUMBERED_CLASSES) {
        for (int k = 0; k < classes->count; k++) {
            const char *truth = classes->floor[k] ? "true" : "false";
            const char *label = numbers->truth
                                    ? figure_text(figure, "%s: %s", name, truth)
                                    : figure_text(figure, "%s = %s", name, number_rounded(classes->floor[k], 6).text);
            classes->mark[k] = panel_add(panel, figure_next_series(figure, MARK_POINTS, label));
        }
        return;
    }
    double step = round_step((range.high / 2 - range.low / 2) / 3.5), first = floor(range.low / step);
    classes->count = (int)CLAMP(ceil(range.high / step) - first, 2, MOST_CLASSES);
    for (int k = 0; k < classes->count; k++) {
        classes->floor[k] = k == 0 ? range.low : (first + k) * step;
        const char *label =
            figure_text(figure, "%s%s%s to %s", k ? "" : name, k ? "" : ": ", tick_label((first + k) * step, step).text,
                        tick_label((first + k + 1) * step, step).text);
        Pen pen = {.colour = colour_ramp(0.92 * k / (classes->count - 1))};
        classes->mark[k] = panel_add(panel, (Mark){MARK_POINTS, pen, k % SYMBOL_RING, .label = label});
    }
}

static Mark *class_of(Figure *figure, Panel *panel, Classes *classes, Value colour, int64_t row) {
    if (colour.kind == VALUE_ARRAY) {
        for (int k = classes->count - 1; k >= 0; k--) {
            if (colour.array->data[row] >= classes->floor[k] && isfinite(colour.array->data[row])) {
                return classes->mark[k];
            }
        }
    } else if (colour.list->item[row].kind == VALUE_TEXT && colour.list->item[row].text->length > 0) {
        const char *text = colour.list->item[row].text->chars;
        for (int k = 0; k < classes->count; k++) {
            if (strcmp(classes->text[k], text) == 0) {
                return classes->mark[k];
            }
        }
        if (classes->count < MOST_CLASSES) {
            classes->text[classes->count] = text;
            return classes->mark[classes->count++] =
                       panel_add(panel, figure_next_series(figure, MARK_POINTS, figure_text(figure, "%s", text)));
        }
    }
    if (!classes->other) {
        classes->other = panel_add(panel, (Mark){MARK_POINTS, {.colour = MUTED}, SYMBOL_CROSS, .label = "(other)"});
    }
    return classes->other;
}

int64_t points_add_coloured(Figure *figure, Panel *panel, const Cloud *cloud, Value colour, const char *name) {
    Classes classes = {};
    if (colour.kind == VALUE_ARRAY) {
        classify_numbers(figure, panel, colour.array, name, &classes);
    }
    int64_t shown = 0;
    for (int64_t row = 0; row < cloud->rows; row++) {
        shown += add_row(panel, class_of(figure, panel, &classes, colour, row), cloud, row);
    }
    return shown;
}

int64_t sequence_add(Panel *panel, int64_t rows, Column y, Mark like) {
    // Of each stretch of rows, the lowest and the highest are all that can be seen.
    constexpr int64_t STRETCHES = 1500;
    Mark *mark = panel_add(panel, like);
    int64_t stretch = rows / STRETCHES + 1, shown = 0;
    for (int64_t first = 0; first < rows; first += stretch) {
        int64_t low = -1, high = -1;
        for (int64_t row = first; row < MIN(first + stretch, rows); row++) {
            if (axis_can_show(&panel->y, column_at(y, row))) {
                low = low < 0 || column_at(y, row) < column_at(y, low) ? row : low;
                high = high < 0 || column_at(y, row) > column_at(y, high) ? row : high;
                shown++;
            }
        }
        for (int k = 0; k <= (low != high); k++) {
            int64_t row = k == 0 ? MIN(low, high) : MAX(low, high);
            mark_add(mark, (double)row + 1, row < 0 ? NAN : column_at(y, row), 0);
            axis_include(&panel->y, row < 0 ? NAN : column_at(y, row));
        }
    }
    if (shown == 1) {
        mark->kind = MARK_POINTS;
    }
    axis_include(&panel->x, 1);
    axis_include(&panel->x, (double)rows);
    panel->x.is_whole = true;
    return shown;
}
