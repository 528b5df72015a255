#include "base/array.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

constexpr size_t CACHE_LINE = 64;
constexpr size_t HUGE_PAGE = 2 << 20;

double *doubles_new(Diag *diag, int64_t count) {
    double wanted = (double)count * sizeof(double);
    bool large = wanted >= 2 * HUGE_PAGE;
    void *memory = nullptr;
    if (!memory_check(diag, wanted) ||
        posix_memalign(&memory, large ? HUGE_PAGE : CACHE_LINE, MAX(count, 1) * sizeof(double)) != 0) {
        diag_set(diag, NO_SPAN, "not enough memory for %" G_GINT64_FORMAT " numbers (%.3g GB)", count, wanted / 1e9);
        diag_mend(diag, "use smaller arrays, or `clear` names that are no longer needed");
        return nullptr;
    }
    if (large) {
        // First touching small pages costs more than most arithmetic on them.
        madvise(memory, (size_t)wanted & ~(HUGE_PAGE - 1), MADV_HUGEPAGE);
    }
    return memory;
}

Array *array_new(Diag *diag, Shape shape) {
    double *data = shape_check_size(diag, &shape) ? doubles_new(diag, shape_size(&shape)) : nullptr;
    if (!data) {
        return nullptr;
    }
    Array *array = g_new(Array, 1);
    *array = (Array){.refs = 1, .shape = shape, .size = shape_size(&shape), .data = data};
    return array;
}

Array *array_of(Diag *diag, Shape shape, const double *data) {
    Array *array = array_new(diag, shape);
    if (array && array->size) {
        memcpy(array->data, data, array->size * sizeof *data);
    }
    return array;
}

void array_unref(Array *array) {
    if (array && --array->refs == 0) {
        free(array->data);
        g_free(array);
    }
}
