// What the parts of the verdict share.
#pragma once

#include "optim/verdict.h"
#include "optim/verdict/words.h"

// What Newton's method found when it went on from the run's point.
typedef struct {
    Remainder remainder;                        // at the run's point
    double least_curvature, greatest_curvature; // there too; nan with many unknowns
    Finding finding;                            // GROUND_UNKNOWN where it did not go, or not to the end
    double fall;
} Outlook;

struct Referee {
    int64_t first_step, next_look;
    double last_value;
    Trail trail;
    Pace pace;
    // A verdict that found nothing is not asked for again until either of these is passed.
    int64_t retry_step;
    double retry_gradient;
    // Now and then, the way from the anchor is followed to see whether it has an end.
    double *anchor;
    int64_t next_ray;
    bool is_ray_due;
    // Made for the first verdict.
    Newton *newton;
    Prober prober;
    Point ahead;
    double *yardstick;
    Outlook outlook; // where its finding is a minimum, that is at `ahead`
    Pool pool;
};

// Where the way from `from` through the run's point has no end, says so.
[[nodiscard]] bool referee_follow_ray(Referee *referee, Run *run, const double *from, Status *status);
// The run's largest error in an unknown, as a part of its size at the minimum ahead; infinite where none is known.
double referee_error(const Referee *referee, const Run *run);
