// A way down that has no end stops where rounding does, in what looks like a minimum. The trail tells the two apart.
#pragma once

#include "optim/descent/probe.h"
#include "optim/descent/trail.h"

// The end of a search, at the model's point.
typedef struct {
    const Prober *prober;
    Model *model;
    const Trail *trail;
    const double *step;        // Newton's step that is left
    bool has_plunged;          // the value has fallen beyond all measure of its first fall
    double *direction, *image; // scratch
} Suspect;

// The finding as it is, unless the search was going into a pole or along a valley that winds away to infinity.
Finding runaway_review(const Suspect *suspect, Finding finding);

static inline Finding runaway_finding(Ground ground, const double *x, int64_t unknown) {
    return (Finding){ground, .unknown = unknown, .heading = copysign(INFINITY, x[unknown])};
}

// Whether an unknown has kept doubling until rounding, grown with it, has swamped the value.
bool runaway_is_swamped(Objective *objective, const Trail *trail, const Point *at);
