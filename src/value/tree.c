// Records and lists as trees around their leaves.
#include "value/value.h"

#include <string.h>

static bool map_under(Value tree, GString *path, LeafMap *map, void *context, Value *out) {
    bool is_list = tree.kind == VALUE_LIST;
    if (!is_list && tree.kind != VALUE_RECORD) {
        return map(context, tree, path ? path->str : nullptr, out);
    }
    g_auto(Value) mapped = NO_VALUE;
    if (out) {
        mapped = is_list ? value_list() : value_record();
    }
    size_t length = path ? path->len : 0;
    for (int64_t i = 0; i < (is_list ? tree.list->count : tree.record->count); i++) {
        if (path && is_list) {
            g_string_append_printf(path, "[%" G_GINT64_FORMAT "]", i + 1);
        } else if (path) {
            g_string_append_printf(path, "%s%s", length ? "." : "", tree.record->field[i].name);
        }
        Value part = NO_VALUE;
        if (!map_under(is_list ? tree.list->item[i] : tree.record->field[i].value, path, map, context,
                       out ? &part : nullptr)) {
            return false;
        }
        if (path) {
            g_string_truncate(path, length);
        }
        if (out && is_list) {
            list_add(mapped.list, part);
        } else if (out) {
            record_add(mapped.record, tree.record->field[i].name, part)->visibility = tree.record->field[i].visibility;
            mapped.record->kind = tree.record->kind;
        }
    }
    if (out) {
        *out = value_take(&mapped);
    }
    return true;
}

bool value_map_leaves(Value tree, const char *path, LeafMap *map, void *context, Value *out) {
    g_autoptr(GString) growing = path ? g_string_new(path) : nullptr;
    return map_under(tree, growing, map, context, out);
}

static int64_t leaf_size(Value leaf) {
    return leaf.kind == VALUE_ARRAY ? leaf.array->size : leaf.kind == VALUE_NUMBER;
}

static bool count_leaf(void *count, Value leaf, const char *, Value *) {
    *(int64_t *)count += leaf_size(leaf);
    return true;
}

int64_t value_count_numbers(Value tree) {
    int64_t count = 0;
    return value_map_leaves(tree, nullptr, count_leaf, &count, nullptr) ? count : 0;
}

static bool write_leaf(void *context, Value leaf, const char *, Value *) {
    double **next = context;
    if (leaf_size(leaf) > 0) {
        *next = mempcpy(*next, value_data(&leaf), leaf_size(leaf) * sizeof **next);
    }
    return true;
}

double *value_flatten(Value tree, double *numbers) {
    return value_map_leaves(tree, nullptr, write_leaf, &numbers, nullptr) ? numbers : nullptr;
}

typedef struct {
    Diag *diag;
    const double *next;
} Reading;

static bool read_leaf(void *context, Value leaf, const char *, Value *out) {
    Reading *reading = context;
    g_assert(out);
    if (!value_is_numbers(leaf)) {
        *out = value_copy(leaf);
        return true;
    }
    const double *numbers = reading->next;
    reading->next += leaf_size(leaf);
    return value_of_numbers(reading->diag, value_shape(leaf), numbers, out);
}

bool value_unflatten(Diag *diag, Value like, const double *numbers, Value *out) {
    return value_map_leaves(like, nullptr, read_leaf, &(Reading){diag, numbers}, out);
}
