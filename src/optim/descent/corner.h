// Judges a point at a kink of any kind, by the gradients around it (Burke, Lewis and Overton's gradient sampling).
#pragma once

#include "optim/descent/probe.h"

// GROUND_MINIMUM where the gradients within about 7 digits of the point balance; GROUND_UNKNOWN where they show the way
// to a lower point, which is then the prober's trial; else GROUND_ROUGH. `noise` is that of the value.
Ground corner_judge(Prober *prober, const Point *at, double noise);
