// Reference-counted arrays of float64. An array with more than one owner never changes.
#pragma once

#include "base/shape.h"

#include <glib.h>

typedef struct {
    int refs;
    bool truth; // the elements are truth values, held as 1 and 0
    Shape shape;
    int64_t size;
    double *data; // aligned to 64 bytes
} Array;

// The elements are not set. Fails where they would not fit in memory.
[[nodiscard]] Array *array_new(Diag *diag, Shape shape);
[[nodiscard]] Array *array_of(Diag *diag, Shape shape, const double *data);
void array_unref(Array *array);

static inline Array *array_ref(Array *array) {
    array->refs++;
    return array;
}

// Room for `count` doubles, aligned as an array's and given back with free(). Fails where they would not fit.
[[nodiscard]] double *doubles_new(Diag *diag, int64_t count);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Array, array_unref)
