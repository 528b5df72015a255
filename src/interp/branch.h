// `if`: a real branch where the condition is one known truth value, and otherwise a choice per element.
#pragma once

#include "interp/eval.h"

typedef struct {
    NodeId node; // NO_NODE where it is known
    bool holds;
} Condition;

[[nodiscard]] bool condition_of(Interp *in, Value value, Condition *out);
// The caller clears `value` in any case.
[[nodiscard]] bool eval_condition(Interp *in, const Ast *ast, Value *value, Condition *out);

// Narrows `in->guard` to where a condition, which may be NO_NODE, holds or does not. Returns the guard to put back.
NodeId guard_enter(Interp *in, NodeId condition, bool holds);

[[nodiscard]] bool eval_if(Interp *in, const Ast *ast, Value *out);
