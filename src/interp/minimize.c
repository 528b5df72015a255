// `minimize` and `maximize`.
#include "interp/commands.h"

#include "interp/eval.h"
#include "interp/job.h"

static bool build(Interp *in, void *context, const Value *values, Problem *problem) {
    const Ast *ast = context;
    Span span = ast->child[0]->span;
    if (values->kind != VALUE_NODE) {
        return FAIL(in->diag, span, "the objective must be a number, but this is %s", value_describe(*values).text);
    }
    const Node *node = graph_node(in->graph, values->node);
    if (shape_size(node->shape) != 1) {
        return FAIL(in->diag, span, "the objective must be one number, but this is %s",
                    shape_describe(node->shape).text) ||
               MEND(in->diag, "add up its elements with `sum(...)` or `mean(...)`");
    }
    if (node->truth) {
        return FAIL(in->diag, span, "the objective must be a number, but this is a comparison") ||
               MEND(in->diag, "a constraint goes after `subject to`");
    }
    NodeId objective = graph_reshape(in->graph, values->node, SCALAR);
    problem->maximize = ast->command == COMMAND_MAXIMIZE;
    problem->objective = problem->maximize ? graph_unary(in->graph, OP_NEG, objective) : objective;
    return true;
}

bool command_minimize(Interp *in, const Ast *ast, Value *out) {
    if (ast->count != 1) {
        return FAIL(in->diag, ast->child[1]->span, "a run has one objective") ||
               MEND(in->diag, "add the terms up, or put `subject to` before a constraint");
    }
    Goal goal = {.count = 1, .expressions = ast->child, .context = (void *)ast, .build = build};
    return job_run(in, ast, &goal, out);
}
