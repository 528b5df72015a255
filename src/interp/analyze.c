#include "interp/commands.h"
#include "interp/study.h"

bool command_analyze(Interp *in, const Ast *ast, Value *out) {
    return study_function(in, ast, analyze_function, analyze_point, out);
}
