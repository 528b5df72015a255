#include "interp/commands.h"
#include "interp/study.h"

bool command_explain(Interp *in, const Ast *ast, Value *out) {
    return study_function(in, ast, explain_derivation, explain_backpropagation, out);
}
