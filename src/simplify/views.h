// What a view does, in a reader's terms.
#pragma once

#include "graph/graph.h"

// A view in which each axis of the wide array is held at one place, or runs along an axis of its own.
typedef struct {
    int64_t start[MAX_RANK];
    int axis[MAX_RANK]; // the narrow array's, or -1 where it is held
} Slicing;

[[nodiscard]] bool view_as_slicing(const Shape *wide, const Shape *narrow, const ViewMap *map, Slicing *out);
bool view_is_diagonal(const Shape *wide, const Shape *narrow, const ViewMap *map);
