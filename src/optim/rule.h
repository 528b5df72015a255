// The method of every optimizer that is written in nabla: its step is traced into one graph with the gradient.
#pragma once

#include "optim/method.h"

// What the body of an optimizer sees. `g` is clipped, and leaves out the terms that `proximal` holds.
typedef struct {
    const Problem *problem;
    NodeId g, t, epoch;
    Proximal proximal; // where the rule does not use `prox`, only `smooth` is set: to the objective
} RuleView;

typedef struct {
    Name name;
    NodeId input;       // an INPUT
    NodeId first, next; // before the first step, and after this one; both broadcast to the input's shape
} RuleState;

// An Optimizer's context.
typedef struct Rule Rule;
struct Rule {
    bool uses_prox;
    // Gives the next x. `states` holds RuleState items: it is empty at first, and traces for other sizes of batch keep
    // its inputs.
    bool (*trace)(Rule *self, const RuleView *view, GArray *states, NodeId *next);
};

extern const Method rule_method;

// `t` and `epoch` become new inputs unless they are set.
[[nodiscard]] bool rule_view(Diag *diag, const Rule *rule, const Problem *problem, double clip, RuleView *view);
