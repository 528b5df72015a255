// Newton's method in a trust region, carried on until rounding stops it and the kind of point is known.
#pragma once

#include "optim/descent/probe.h"
#include "optim/descent/trail.h"

typedef struct Newton Newton;

// Whether the Hessian is small and cheap enough to be kept as a matrix.
bool newton_is_dense(Objective *objective);

[[nodiscard]] Newton *newton_new(Diag *diag, Objective *objective);
void newton_free(Newton *newton);

// Forgets its earlier steps, and goes on from a copy of the whole search's trail.
void newton_begin(Newton *newton, const Trail *trail);
// The point or the objective has changed since the last step.
void newton_disturb(Newton *newton);
// Never gives MOVE_ENDLESS: after MOVE_NONE, the finding says why.
Move newton_step(Diag *diag, Newton *newton, Point *at);
Finding newton_finding(const Newton *newton);
// How far the value has fallen since it began, by the slopes where rounding hides that.
double newton_fall(const Newton *newton);

// How far a point is from being stationary, whatever its kind.
typedef struct {
    double distance; // the largest part of its size that Newton's step moves an unknown
    double drop;
} Remainder;

[[nodiscard]] bool newton_remainder(Diag *diag, Newton *newton, const Point *at, Remainder *remainder);

// At the point where it ended: for each unknown, the size against which an error in it counts.
void newton_yardstick(Newton *newton, double *sizes);
// At its point, with few unknowns: the Hessian's least and greatest eigenvalues.
bool newton_curvatures(Newton *newton, double *least, double *greatest);
