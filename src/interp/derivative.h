// Derivatives as they are written, and `at`.
#pragma once

#include "interp/eval.h"

// A copy of a tree of numbers, whose leaves are new variables.
[[nodiscard]] bool make_variable(Interp *in, Name name, Value tree, Value *out);

typedef enum : uint8_t { DERIVE_PLAIN, DERIVE_GRADIENT, DERIVE_JACOBIAN, DERIVE_HESSIAN } Derivation;

// The derivative of y with respect to a record of variables, in the form that the language gives it.
[[nodiscard]] bool derive(Interp *in, Derivation derivation, Value y, const Record *variables, Value *out);
// f', grad(f), jacobian(f) or hessian(f).
[[nodiscard]] bool derive_function(Interp *in, Derivation derivation, Value function, Value *out);
// Whether the function is diff, grad, jacobian or hessian, whose `variant` is its Derivation.
bool is_derivation(Value function);
// Outside all traces, makes a derivative nan where its function is: the formula for log's slope goes on below 0.
void derivative_keep_domain(Interp *in, Value *value);

[[nodiscard]] bool eval_prime(Interp *in, const Ast *ast, Value *out);
[[nodiscard]] bool eval_derivative(Interp *in, const Ast *ast, Value *out);
// diff(...), grad(...), jacobian(...) or hessian(...), whose first argument may be a formula.
[[nodiscard]] bool eval_derivative_call(Interp *in, const Ast *ast, Derivation derivation, Value *out);
[[nodiscard]] bool eval_at(Interp *in, const Ast *ast, Value *out);

// Settles a value that is about to be shown, with a warning where it holds a derivative at a kink, or one that is nan.
[[nodiscard]] bool settle_shown(Interp *in, Value *value);
