// The form of a graph that is not open: all about it but the values of its known numbers and arrays.
#pragma once

#include "exec/machine.h"
#include "graph/walk.h"

// A known number or array, or a part of one that has no gaps. So x[i] has the same form for every i.
typedef struct {
    NodeId id;
    const double *numbers;
    Array *array; // that holds them; null for a number
} Known;

typedef struct {
    Graph *graph;
    int count;
    const NodeId *roots;
    Walk walk;
    int64_t *word;
    size_t length;
    uint64_t hash;
    int known_count;
    Known *known;
    bool can_be_kept; // it is not too long, and has no CALLBACK
    Arena arena;
} Form;

Form form_of(Graph *graph, int count, const NodeId *roots);
void form_clear(Form *form);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Form, form_clear)

// A request for the roots with inputs in place of the knowns: of all, or of those that are marked. It lives as long as
// the form.
PlanRequest form_request(Form *form, const bool *marked);

// What a cache keeps for one form.
typedef struct {
    int64_t *word;
    size_t length;
    uint64_t hash, last_use;
    Machine machine;
    void *notes;
} Kept;

constexpr int CACHE_WAYS = 4;

typedef struct {
    int sets;
    Kept (*kept)[CACHE_WAYS];
    void (*free_notes)(void *notes);
    uint64_t uses;
} FormCache;

// The entry of this form, or else an emptied one that is now its.
Kept *form_cache_find(FormCache *cache, const Form *form);
