// A shortcut for expressions on plain numbers outside any trace, which is most of what scalar loops evaluate.
#pragma once

#include "interp/state.h"

// Gives the number that `eval` would. It has no effects and reports no errors: at anything but plain numbers, it gives
// up.
bool eval_plain(const Interp *in, const Ast *ast, Value *out);
// The same for an assignment that replaces a number, or an element of an array that has one owner.
bool assign_plain(Interp *in, const Ast *ast);
