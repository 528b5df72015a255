// The points at which formulas are tried. The easiest to read come first, so that they serve as witnesses.
#pragma once

#include "calculus/subject.h"

typedef struct {
    const Subject *subject;
    GPtrArray *points; // each of subject->size numbers
    guint most;
} Samples;

// `work` is that of one trial; the costlier it is, the fewer points there will be.
Samples samples_new(const Subject *subject, double work);
void samples_clear(Samples *samples);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Samples, samples_clear)

// The first points of samples_add_everywhere: positive numbers near 1.
void sample_ordinary(const Subject *subject, int which, double *point);

// The subject's own point, and unless `alone`, others around it.
void samples_add_start(Samples *samples, bool alone);
// Both signs and many scales; at, beside and between the landmarks and constants of the roots.
[[nodiscard]] bool samples_add_everywhere(Samples *samples, int count, const NodeId *roots);
