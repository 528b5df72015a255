// Evaluating expressions, and getting at the results. On failure `in->diag` is filled and `out` is left alone.
#pragma once

#include "interp/state.h"

// The result may hold nodes, at any depth.
[[nodiscard]] bool eval(Interp *in, const Ast *ast, Value *out);
// Runs a statement, or an AST_BODY of them. `out` gets the value of an expression, and otherwise NO_VALUE.
[[nodiscard]] bool execute(Interp *in, const Ast *ast, Value *out);

// The statements of a block or a body, in the scope at hand.
[[nodiscard]] bool execute_all(Interp *in, const Ast *ast, Value *out);
// Gives an error that has no place in the user's text this one. Returns false.
bool place_error(Interp *in, const Ast *ast);
// What has effects cannot be done for all the terms of a comprehension at once: this fails, and they are taken in turn.
[[nodiscard]] bool check_one_at_a_time(Interp *in);

// Evaluates every node in the value, in place. Open nodes become formulas, so the value outlives the graph.
[[nodiscard]] bool settle(Interp *in, Value *value);
// As settle, but fails where the value is open. `what` is how the error calls it: "the number of steps".
[[nodiscard]] bool settle_known(Interp *in, Value *value, const char *what);
// The same for a count, an index or a condition. These change only in steps, so no derivative is lost with the node.
[[nodiscard]] bool settle_steps(Interp *in, Value *value, const char *what);
// Whether the value holds an open node at any depth.
bool is_open(const Interp *in, Value value);

// The node of a number, an array, a node or a formula.
[[nodiscard]] bool as_node(Interp *in, Value value, NodeId *out);
[[nodiscard]] bool as_number(Interp *in, Value value, const char *what, double *out);
// A whole number that is not negative.
[[nodiscard]] bool as_count(Interp *in, Value value, const char *what, int64_t *out);
// Borrowed from the value.
[[nodiscard]] bool as_text(Interp *in, Value value, const char *what, const char **out);

// eval, then settle_known, as_number or as_count, with errors placed at `ast`.
[[nodiscard]] bool eval_known(Interp *in, const Ast *ast, const char *what, Value *out);
[[nodiscard]] bool eval_number(Interp *in, const Ast *ast, const char *what, double *out);
[[nodiscard]] bool eval_count(Interp *in, const Ast *ast, const char *what, int64_t *out);

// A path that the expression at hand names: relative to its script, unless the text came from arg(). The caller frees
// it.
char *resolve_path(const Interp *in, const char *path);

// A frame of its own, for running a body with names that C code gives it. It sees the globals that `owner` would.
Frame frame_enter(Interp *in, const Ast *owner);
void frame_leave(Interp *in, Frame outer);
// Takes the value.
void local_add(Interp *in, Name name, Value value);
// The value that a local of the frame has now; NO_VALUE where there is none.
Value local_get(Interp *in, Name name);
