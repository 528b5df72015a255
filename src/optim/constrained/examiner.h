// The verdict under constraints and at kinks, for every method, and what a result says of the constraints.
#pragma once

#include "optim/constrained/polish.h"
#include "optim/method.h"

// Start from {.problem = ...}; it compiles on first use.
typedef struct {
    const Problem *problem;
    bool wants_products;  // in place of a large Hessian
    Objective *objective; // as the user wrote it
    Nlp *nlp;
    Kkt *kkt;
    Polish *polish;
    int crossed;         // an unknown whose bounds contradict each other, or -1
    double first_value;  // of the objective
    const double *hints; // multipliers to start from, or null
    bool has_begun;
    bool has_verdict; // `polish` holds the multipliers of the point that was last judged
} Examiner;

void examiner_clear(Examiner *examiner);
[[nodiscard]] bool examiner_prepare(Diag *diag, Examiner *examiner);
// Reads the bounds and the units. Leaves the start, moved to within the bounds, in the polish's point.
[[nodiscard]] bool examiner_begin(Diag *diag, Examiner *examiner, const double *start);

// The user's x as an evaluated point within the bounds.
void examiner_place(Examiner *examiner, const double *x, Iterate *at);

// Sets the status to CONVERGED, SADDLE or UNBOUNDED with its words, or else to RUNNING.
[[nodiscard]] bool examiner_judge(Diag *diag, Examiner *examiner, const double *start, const double *x, Status *status,
                                  GString *words);
// The same as a Judge, whose context is an Examiner.
[[nodiscard]] bool examiner_judge_run(void *examiner, Run *run, bool last, Status *status);

// Polishes x. Where that ends at a minimum, x becomes it and `is_found` is set.
[[nodiscard]] bool examiner_settle(Diag *diag, Examiner *examiner, const double *start, double *x, bool *is_found);
// Rounding leaves crumbs where an answer is 0, and the polish may have held an unknown just off its bound.
void examiner_tidy(Examiner *examiner, double *x);

// Sets the outcome's violation and multipliers at x. `y` has a multiplier for each row.
[[nodiscard]] bool examiner_report(Diag *diag, Examiner *examiner, const double *x, const double *y, Outcome *outcome);
// The same at the outcome's point, with the multipliers of the verdict, or else with estimates; and its gradient.
[[nodiscard]] bool examiner_finish(Diag *diag, Examiner *examiner, const double *start, Outcome *outcome);

// Words for the polish's spot, and for a point that is as near to the constraints as any.
Status examiner_say_spot(const Examiner *examiner, GString *words);
void examiner_say_endless(const Examiner *examiner, const double *from, const double *to, GString *words);
void examiner_say_infeasible(const Examiner *examiner, const Iterate *nearest, GString *words);
