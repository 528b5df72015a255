// What a search remembers of its way: how large each unknown has been, and whether one is running away.
#pragma once

#include "optim/descent/point.h"

typedef struct {
    int64_t n;
    double first_value;
    double *start, *reach;
    // For each unknown: how often a step has doubled its reach, the value when one last did, and how far that was below
    // the time before. Null with very many unknowns.
    double *doublings, *doubled_at, *doubling_fall;
} Trail;

Trail trail_take(Diag *diag, Pool *pool, int64_t n);
void trail_begin(Trail *trail, const double *x, double value);
void trail_copy(const Trail *from, Trail *to);
void trail_note(Trail *trail, const double *x, double value);

// An unknown that is at its largest, after growing far beyond the start in many steps; or -1.
// With `is_spent`, its last doubling must have gained next to nothing.
int64_t trail_runaway(const Trail *trail, const double *x, double value, bool is_spent);
