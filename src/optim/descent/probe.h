// Looks along a line, far beyond where a quadratic model holds.
#pragma once

#include "optim/descent/model.h"

typedef enum : uint8_t {
    GROUND_UNKNOWN, // the search has not ended
    GROUND_MINIMUM,
    GROUND_FALLS,   // the value goes down without limit
    GROUND_FADES,   // it goes down for ever, towards a level that it never reaches
    GROUND_PLATEAU, // an unknown has no effect here, because an exponential has underflowed
    GROUND_EDGE,    // the way down leaves the domain
    GROUND_ROUGH,   // the slope points down, but the value does not follow, as at a kink or a jump
} Ground;

// What a search ended at.
typedef struct {
    Ground ground;
    bool is_soft;    // a minimum whose curvature does not pin the point down to rounding
    bool is_flat;    // one where points nearby are as good
    bool is_corner;  // one at a kink
    bool is_edge;    // one where the domain ends
    int64_t unknown; // the one that is most to do with it
    double heading;  // where that one goes as the value falls for ever: 0, or an infinity; nan where it is neither
} Finding;

typedef struct {
    Objective *objective;
    int64_t n;
    const double *reach; // how large each unknown has been
    Point trial;         // scratch, and where a probe leaves what it finds
    double *spare;       // two vectors, for following a valley, which needs a model that can `correct`
} Prober;

// For a value that has no minimum from x along `direction`.
Finding probe_blame(const Prober *prober, Ground ground, const double *x, const double *direction);

// With `to` at from + step, moves it on to ever larger multiples of the step while the slope stays downhill, and
// returns the multiple. Sets `ground` where that has no end; the multiple may then be one where the value is -inf.
double probe_extend(Prober *prober, const Point *from, const double *step, Point *to, Ground *ground);

// GROUND_FALLS or GROUND_FADES where the value goes down along the whole ray, judged by values alone; else UNKNOWN.
Ground probe_ray(Prober *prober, const Point *from, const double *direction);

typedef enum : uint8_t {
    SIGHT_RISES, // on both sides
    SIGHT_LEVEL, // on some side, as far as the eye can see
    SIGHT_EDGE,  // the domain ends at the point
    SIGHT_LOWER, // at prober->trial
    SIGHT_FADES, // it has come down from one side, smoothly, and is level for ever on the other
} Sight;

// What the value does first on each side of the model's point, in `direction`: along the floor of the valley that runs
// there, with `is_valley`. Rescales the direction, and turns it to the side that it speaks of. With `by_slope`, a fall
// that rounding hides counts too.
Sight probe_both_sides(Prober *prober, Model *model, double *direction, bool by_slope, bool is_valley);
