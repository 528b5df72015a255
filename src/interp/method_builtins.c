// The optimizers written in C, as names that `with` and `help` know.
#include "interp/function.h"
#include "optim/methods/methods.h"

#define METHOD_ROW(id, settings, text, sample) \
    {.name = #id, .parameters = (settings), .help = (text), .example = (sample), .is_optimizer = true},

const Builtin method_builtins[] = {METHODS(METHOD_ROW){}};
