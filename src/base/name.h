// Interned names: equal text gives equal pointers, so names compare with ==.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef const char *Name;

Name name_of(const char *text);
Name name_of_length(const char *text, size_t length);

// Names are numbered from 0 in the order they first appear, so a table of names can be an array.
static inline uint32_t name_number(Name name) {
    return ((const uint32_t *)name)[-1];
}

Name name_numbered(uint32_t number);

static inline Name name_cached(Name *cache, const char *text) {
    if (!*cache) {
        *cache = name_of(text);
    }
    return *cache;
}

// The name of a string literal, looked up once.
#define NAME(literal)                       \
    __extension__({                         \
        static Name cached_name;            \
        name_cached(&cached_name, literal); \
    })

// Orders as people do: a, b, x2, x10.
int name_compare(const char *a, const char *b);

// How many letters must be added, dropped, changed or swapped to turn a into b.
int name_distance(const char *a, const char *b);

// Finds a did-you-mean: start from {.typed = ...}, offer every candidate, read `best` (null if none is close).
typedef struct {
    const char *typed;
    const char *best;
    int distance;
} Suggestion;

void suggestion_offer(Suggestion *suggestion, const char *candidate);
