#include "optim/constrained/sets.h"

#include <stdlib.h>

constexpr guint MOST_MEMBERS = 200'000'000;

typedef struct {
    int first, size; // in `members`
    int64_t seen;    // by which union
} Entry;

struct Sets {
    int unknowns;
    GArray *members, *entries;
    GHashTable *by_hash;
    int64_t unions;
    int64_t *seen; // by unknown
    int *found;
    Set last_a, last_b, last_union;
};

static Entry *entry_of(const Sets *sets, Set set) {
    return &g_array_index(sets->entries, Entry, set);
}

static Set all_unknowns(const Sets *sets) {
    return sets->unknowns + 1;
}

Sets *sets_new(int unknowns) {
    Sets *sets = g_new(Sets, 1);
    *sets = (Sets){
        .unknowns = unknowns,
        .members = g_array_new(false, false, sizeof(int)),
        .entries = g_array_new(false, true, sizeof(Entry)),
        .by_hash = g_hash_table_new(nullptr, nullptr),
        .seen = g_new0(int64_t, unknowns + 1),
        .found = g_new(int, unknowns + 1),
    };
    g_array_set_size(sets->members, unknowns + 1);
    g_array_set_size(sets->entries, unknowns + 2);
    for (int j = 0; j < unknowns; j++) {
        g_array_index(sets->members, int, j) = j;
        *entry_of(sets, j + 1) = (Entry){.first = j, .size = 1};
    }
    entry_of(sets, all_unknowns(sets))->size = unknowns;
    return sets;
}

void sets_free(Sets *sets) {
    g_array_unref(sets->members);
    g_array_unref(sets->entries);
    g_hash_table_unref(sets->by_hash);
    g_free(sets->seen);
    g_free(sets->found);
    g_free(sets);
}

int sets_size(const Sets *sets, Set set) {
    return entry_of(sets, set)->size;
}

const int *sets_members(const Sets *sets, Set set) {
    return &g_array_index(sets->members, int, entry_of(sets, set)->first);
}

static int compare_ints(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

static void sort_found(Sets *sets, int size) {
    bool is_sorted = true;
    for (int k = 1; k < size && is_sorted; k++) {
        is_sorted = sets->found[k - 1] < sets->found[k];
    }
    if (is_sorted) {
        return;
    }
    if (size < sets->unknowns / 32) {
        qsort(sets->found, size, sizeof(int), compare_ints);
        return;
    }
    for (int j = 0, k = 0; k < size; j++) {
        sets->found[k] = j;
        k += sets->seen[j] == sets->unions;
    }
}

static Set store_found(Sets *sets, int size) {
    if (size == sets->unknowns || sets->members->len > MOST_MEMBERS) {
        return all_unknowns(sets);
    }
    sort_found(sets, size);
    gsize hash = size;
    for (int k = 0; k < size; k++) {
        hash = (hash ^ (gsize)sets->found[k]) * 0x100000001b3;
    }
    Set set = GPOINTER_TO_INT(g_hash_table_lookup(sets->by_hash, GSIZE_TO_POINTER(hash)));
    if (sets_size(sets, set) == size && memcmp(sets_members(sets, set), sets->found, size * sizeof(int)) == 0) {
        return set;
    }
    Entry entry = {.first = (int)sets->members->len, .size = size};
    set = (Set)sets->entries->len;
    g_array_append_vals(sets->members, sets->found, size);
    g_array_append_val(sets->entries, entry);
    g_hash_table_insert(sets->by_hash, GSIZE_TO_POINTER(hash), GINT_TO_POINTER(set));
    return set;
}

Set sets_union(Sets *sets, int64_t count, const Set *parts) {
    if (count == 1) {
        return parts[0];
    }
    int64_t stamp = ++sets->unions;
    int size = 0;
    Set largest = 0;
    for (int64_t k = 0; k < count && size < sets->unknowns; k++) {
        Entry *entry = entry_of(sets, parts[k]);
        if (entry->seen == stamp) {
            continue;
        }
        entry->seen = stamp;
        largest = entry->size > sets_size(sets, largest) ? parts[k] : largest;
        const int *members = sets_members(sets, parts[k]);
        for (int e = 0; e < entry->size; e++) {
            sets->found[size] = members[e];
            size += sets->seen[members[e]] != stamp;
            sets->seen[members[e]] = stamp;
        }
    }
    return size == sets_size(sets, largest) ? largest : store_found(sets, size);
}

Set sets_either(Sets *sets, Set a, Set b) {
    if (a == b || a == 0 || b == 0) {
        return MAX(a, b);
    }
    if (a != sets->last_a || b != sets->last_b) {
        sets->last_a = a;
        sets->last_b = b;
        sets->last_union = sets_union(sets, 2, (Set[]){a, b});
    }
    return sets->last_union;
}

void sets_collect(Sets *sets, int64_t count, const Set *parts, const int *targets, int64_t size, Set *result) {
    g_autofree int64_t *ends = g_new0(int64_t, size + 2);
    g_autofree Set *sorted = g_new0(Set, count + 1);
    for (int64_t k = 0; k < count; k++) {
        ends[MAX(targets[k], -1) + 2] += targets[k] >= 0;
    }
    for (int64_t k = 2; k <= size; k++) {
        ends[k] += ends[k - 1];
    }
    for (int64_t k = 0; k < count; k++) {
        if (targets[k] >= 0) {
            sorted[ends[targets[k] + 1]++] = parts[k];
        }
    }
    for (int64_t k = 0; k < size; k++) {
        result[k] = sets_union(sets, ends[k + 1] - ends[k], sorted + ends[k]);
    }
}

bool sets_to_matrix(Diag *diag, const Sets *sets, int rows, const Set *columns, Sparse *out) {
    int64_t entries = 0;
    for (int i = 0; i < rows; i++) {
        entries += sets_size(sets, columns[i]);
    }
    if (!sparse_init(diag, out, rows, entries)) {
        return false;
    }
    for (int i = 0; i < rows; i++) {
        int size = sets_size(sets, columns[i]);
        memcpy(out->column + out->start[i], sets_members(sets, columns[i]), size * sizeof(int));
        out->start[i + 1] = out->start[i] + size;
    }
    return true;
}
