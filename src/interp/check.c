#include "interp/commands.h"
#include "interp/study.h"

static void add_variable(GPtrArray *names, Name name) {
    bool is_constant = name == NAME("pi") || name == NAME("e");
    if (!is_constant && !g_ptr_array_find(names, name, nullptr)) {
        g_ptr_array_add(names, (void *)name);
    }
}

static bool is_derived_function(const Ast *ast) {
    return ast->kind == AST_PRIME || (ast->kind == AST_CALL && ast->child[0]->kind == AST_NAME &&
                                      (ast->child[0]->name == NAME("grad") || ast->child[0]->name == NAME("jacobian") ||
                                       ast->child[0]->name == NAME("hessian")));
}

// The x of d/dx, of f'(x) and of `wrt x` is an unknown on both sides, even where it has a value.
static void find_variables(const Ast *ast, GPtrArray *names) {
    if (ast->kind == AST_DERIVATIVE) {
        add_variable(names, ast->name);
    }
    const Clause *wrt = ast->kind == AST_COMMAND ? ast->clauses[CLAUSE_WRT] : nullptr;
    for (int k = 0; wrt && k < wrt->count; k++) {
        add_variable(names, wrt->item[k]->name);
    }
    bool is_call = ast->kind == AST_CALL;
    bool is_diff = is_call && ast->child[0]->kind == AST_NAME && ast->child[0]->name == NAME("diff");
    for (int k = 1; is_call && k < ast->count; k++) {
        if (ast->child[k]->kind == AST_NAME && (is_derived_function(ast->child[0]) || (is_diff && k == 2))) {
            add_variable(names, ast->child[k]->name);
        }
    }
    // Names inside these may be their own.
    bool binds =
        ast->kind == AST_FUNCTION || ast->kind == AST_COMPREHENSION || ast->kind == AST_BLOCK || ast->kind == AST_AT;
    for (int k = 0; !binds && k < ast->count; k++) {
        find_variables(ast->child[k], names);
    }
}

static bool check_sides(Interp *in, const Ast *command, Value *out) {
    const Ast *equation = command->child[0];
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    find_variables(equation, names);
    TraceRequest request = {2, equation->child, .variable_count = (int)names->len,
                            .variables = (const Name *)names->pdata};
    g_auto(Study) study = {};
    if (!study_start(in, command, request, &study)) {
        return false;
    }
    const Value *sides = study.trace.values.list->item;
    return check_equation(&study.subject, (Side){sides[0], equation->child[0]->span},
                          (Side){sides[1], equation->child[1]->span}, out);
}

bool command_check(Interp *in, const Ast *ast, Value *out) {
    if (!(ast->child[0]->kind == AST_EQUATION ? check_sides(in, ast, out)
                                              : study_function(in, ast, check_secants, check_secants, out))) {
        return false;
    }
    in->had_failure = in->had_failure || record_get(out->record, "ok").number == 0;
    return true;
}
