#include "base/shape.h"

#include <assert.h>
#include <glib.h>
#include <inttypes.h>
#include <stdckdint.h>

// Whole numbers above this are not all doubles, so no index could reach such an element.
constexpr int64_t MAX_ELEMENTS = INT64_C(1) << 53;

bool shape_broadcast(const Shape *a, const Shape *b, Shape *out) {
    Shape both = {.rank = MAX(a->rank, b->rank)};
    for (int back = 1; back <= both.rank; back++) {
        int64_t m = back <= a->rank ? a->dim[a->rank - back] : 1;
        int64_t n = back <= b->rank ? b->dim[b->rank - back] : 1;
        if (m != n && m != 1 && n != 1) {
            return false;
        }
        both.dim[both.rank - back] = m == 1 ? n : m;
    }
    *out = both;
    return true;
}

Shape shape_part(const Shape *shape, int first, int end) {
    Shape part = {};
    for (int k = first; k < end; k++) {
        part.dim[part.rank++] = shape->dim[k];
    }
    return part;
}

Shape shape_concat(const Shape *a, const Shape *b) {
    assert(a->rank + b->rank <= MAX_RANK);
    Shape both = *a;
    for (int k = 0; k < b->rank; k++) {
        both.dim[both.rank++] = b->dim[k];
    }
    return both;
}

Shape shape_insert(const Shape *shape, int axis, int64_t extent) {
    assert(shape->rank < MAX_RANK);
    Shape before = shape_part(shape, 0, axis), after = shape_part(shape, axis, shape->rank);
    before.dim[before.rank++] = extent;
    return shape_concat(&before, &after);
}

Shape shape_reduce(const Shape *shape, Axes axes, bool keep) {
    Shape reduced = {};
    for (int k = 0; k < shape->rank; k++) {
        if (!(axes >> k & 1)) {
            reduced.dim[reduced.rank++] = shape->dim[k];
        } else if (keep) {
            reduced.dim[reduced.rank++] = 1;
        }
    }
    return reduced;
}

void shape_strides(const Shape *shape, int64_t stride[MAX_RANK]) {
    int64_t step = 1;
    for (int k = shape->rank - 1; k >= 0; k--) {
        stride[k] = step;
        step *= shape->dim[k];
    }
}

bool shape_next_index(const Shape *shape, int64_t index[MAX_RANK]) {
    for (int k = shape->rank - 1; k >= 0; k--) {
        if (++index[k] < shape->dim[k]) {
            return true;
        }
        index[k] = 0;
    }
    return false;
}

bool shape_check_size(Diag *diag, const Shape *shape) {
    int64_t size = 1;
    for (int k = 0; k < shape->rank; k++) {
        if (ckd_mul(&size, size, MAX(shape->dim[k], 1)) || size > MAX_ELEMENTS) {
            return FAIL(diag, NO_SPAN, "%s is too large for any machine's memory", shape_describe(shape).text) ||
                   MEND(diag, "use smaller sizes");
        }
    }
    return true;
}

ShapeText shape_extents(const Shape *shape) {
    ShapeText extents = {};
    int used = 0;
    for (int k = 0; k < shape->rank; k++) {
        used += g_snprintf(extents.text + used, sizeof extents.text - used, "%s%" PRId64, k ? "×" : "", shape->dim[k]);
    }
    return extents;
}

ShapeText shape_describe(const Shape *shape) {
    static const char *const around[][2] = {
        {"a number", ""}, {"a vector of ", ""}, {"a ", " matrix"}, {"a ", " array"}};
    const char *const *words = around[MIN(shape->rank, 3)];
    ShapeText description;
    g_snprintf(description.text, sizeof description.text, "%s%s%s", words[0], shape_extents(shape).text, words[1]);
    return description;
}
