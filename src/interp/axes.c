#include "interp/axes.h"

#include "base/number.h"
#include "interp/operate.h"

#include <math.h>

static bool append_numbers(Interp *in, Value value, const char *what, int *count, double numbers[MAX_RANK]) {
    g_auto(Value) known = value_copy(value);
    if (!settle_steps(in, &known, what)) {
        return false;
    }
    if (!value_is_numbers(known) || value_shape(known).rank > 1) {
        return REFUSE(in, "%s must be a number, not %s", what, describe(in, known).text) ||
               (known.kind == VALUE_TEXT && MEND(in->diag, "read a number from text with `number(text)`"));
    }
    int64_t size = known.kind == VALUE_ARRAY ? known.array->size : 1;
    if (!check_rank(in, (int)MIN(*count + size, INT_MAX))) {
        return false;
    }
    for (int64_t i = 0; i < size; i++) {
        numbers[(*count)++] = value_data(&known)[i];
    }
    return true;
}

bool as_numbers(Interp *in, Value list, const char *what, int *count, double numbers[MAX_RANK]) {
    *count = 0;
    for (int64_t i = 0; i < list.list->count; i++) {
        if (!append_numbers(in, list.list->item[i], what, count, numbers)) {
            return false;
        }
    }
    return true;
}

bool as_shape(Interp *in, Value list, Shape *out) {
    double sizes[MAX_RANK];
    *out = SCALAR;
    if (!as_numbers(in, list, "a size", &out->rank, sizes)) {
        return false;
    }
    for (int k = 0; k < out->rank; k++) {
        if (!as_count(in, value_number(sizes[k]), "a size", &out->dim[k])) {
            return false;
        }
    }
    return shape_check_size(in->diag, out);
}

static bool check_axis(Interp *in, double axis, const Shape *shape) {
    return (axis >= 1 && axis <= shape->rank && axis == floor(axis)) ||
           REFUSE(in, "%s has no axis %s", shape_describe(shape).text, number_exact(axis).text) ||
           (shape->rank == 0 &&
            MEND(in->diag,
                 "the second argument is the axis; put several numbers in brackets, as in `sum([1, 2, 3])`")) ||
           (shape->rank > 0 &&
            MEND(in->diag,
                 "axes count from 1: of a matrix, `axis = 1` runs down the columns and `axis = 2` along the rows"));
}

bool as_axes(Interp *in, Value axis, const Shape *shape, Axes *out) {
    double numbers[MAX_RANK];
    int count = 0;
    if (axis.kind != VALUE_NONE && !append_numbers(in, axis, "the axis", &count, numbers)) {
        return false;
    }
    *out = count == 0 ? shape_all_axes(shape) : 0;
    for (int k = 0; k < count; k++) {
        if (!check_axis(in, numbers[k], shape)) {
            return false;
        }
        *out |= 1U << ((int)numbers[k] - 1);
    }
    return true;
}

bool as_axis(Interp *in, Value axis, const Shape *shape, int *out) {
    double number;
    if (!as_number(in, axis, "the axis", &number) || !check_axis(in, number, shape)) {
        return false;
    }
    *out = (int)number - 1;
    return true;
}
