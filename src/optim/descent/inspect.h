// What kind of point it is, once Newton's step has nothing more to give.
#pragma once

#include "optim/descent/probe.h"

typedef struct {
    Prober *prober;
    Model *model;
    const double *step;        // Newton's step that is left
    const double *start;       // where the search began
    bool by_slope;             // as for probe_both_sides
    double *direction, *image; // scratch
} Inspection;

// GROUND_UNKNOWN where there is a lower point, which is then the prober's trial.
Finding inspect_point(const Inspection *inspection);
