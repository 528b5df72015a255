// Running the body of an `optimizer` block: traced once where that can be done, and else anew at each step.
#pragma once

#include "interp/job/parts.h"

// Sets the entrant's method: rule_method, or interpreted_method.
[[nodiscard]] bool body_fit(Entrant *entrant, const Problem *problem, const RunOptions *options);

// Its context is the Entrant.
extern const Method interpreted_method;

// One run of the body.
typedef struct Pass Pass;
struct Pass {
    const Entrant *entrant;
    const RuleView *view;
    bool is_traced;
    Value x, g, value, t, epoch; // borrowed
    // Gives the value of state number `index` as the step begins. `first` is the expression for its first value.
    bool (*state)(Pass *self, int index, Name name, const Ast *first, Value *out);
    // Takes the value that the state has as the step ends.
    bool (*keep)(Pass *self, int index, Value value);
    // Gives the new x, a node of its shape, while the problem's graph is still the interpreter's.
    bool (*end)(Pass *self, NodeId x);
    // Where it is not null, computes `f` and `prox` on known numbers. `step` is null for `f`.
    void (*compute)(Pass *self, const double *x, const double *step, double *result);
};

[[nodiscard]] bool body_run(Pass *pass);
