// The commands, each in a file of its own. `ast` is an AST_COMMAND; `out` gets NO_VALUE where nothing is shown.
#pragma once

#include "interp/state.h"

typedef bool CommandRunner(Interp *in, const Ast *ast, Value *out);

[[nodiscard]] CommandRunner command_minimize; // and maximize
[[nodiscard]] CommandRunner command_fit;
[[nodiscard]] CommandRunner command_derivative; // diff, grad, jacobian and hessian
[[nodiscard]] CommandRunner command_check;
[[nodiscard]] CommandRunner command_explain;
[[nodiscard]] CommandRunner command_analyze;
[[nodiscard]] CommandRunner command_plot;
[[nodiscard]] CommandRunner command_export;
