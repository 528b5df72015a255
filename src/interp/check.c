#include "interp/commands.h"
#include "interp/function.h"
#include "interp/names.h"
#include "interp/study.h"

#include <string.h>

static void add_variable(GPtrArray *names, Name name) {
    bool is_constant = name == NAME("pi") || name == NAME("e");
    if (!is_constant && !g_ptr_array_find(names, name, nullptr)) {
        g_ptr_array_add(names, (void *)name);
    }
}

static bool is_call_of(const Ast *ast, const char *name) {
    return ast->kind == AST_CALL && ast->child[0]->kind == AST_NAME && strcmp(ast->child[0]->name, name) == 0;
}

// grad(f), jacobian(f) or hessian(f).
static bool is_derived_function(const Ast *ast) {
    return is_call_of(ast, "grad") || is_call_of(ast, "jacobian") || is_call_of(ast, "hessian");
}

// A derivative's variable is an unknown on both sides, even where it has a value. That of d/dx, f'(x) and diff(E, x) is
// a number; that of `wrt x` and grad(f)(x) may be an array.
static void find_variables(const Ast *ast, bool arrays, GPtrArray *names) {
    if (ast->kind == AST_DERIVATIVE && !arrays) {
        add_variable(names, ast->name);
    }
    const Clause *wrt = ast->kind == AST_COMMAND && arrays ? ast->clauses[CLAUSE_WRT] : nullptr;
    for (int k = 0; wrt && k < wrt->count; k++) {
        add_variable(names, wrt->item[k]->name);
    }
    for (int k = 1; ast->kind == AST_CALL && k < ast->count; k++) {
        bool is_number = ast->child[0]->kind == AST_PRIME || (is_call_of(ast, "diff") && k == 2);
        if (ast->child[k]->kind == AST_NAME && (arrays ? is_derived_function(ast->child[0]) : is_number)) {
            add_variable(names, ast->child[k]->name);
        }
    }
    // Names inside these may be their own.
    bool binds =
        ast->kind == AST_FUNCTION || ast->kind == AST_COMPREHENSION || ast->kind == AST_BLOCK || ast->kind == AST_AT;
    for (int k = 0; !binds && k < ast->count; k++) {
        find_variables(ast->child[k], arrays, names);
    }
}

// The definition of the function that a side gives whole, or differentiates: that of f for f, f' and `grad f`.
static const Ast *whole_function(const Interp *in, const Ast *ast) {
    while (ast->kind == AST_PRIME || ast->kind == AST_COMMAND || (is_derived_function(ast) && ast->count == 2)) {
        ast = ast_last(ast);
    }
    Value global = ast->kind == AST_NAME ? table_get(in->globals, ast->name) : NO_VALUE;
    const Ast *definition = global.kind == VALUE_FUNCTION ? callable_of(global)->definition : ast;
    return definition && definition->kind == AST_FUNCTION ? definition : nullptr;
}

// Two functions are compared at the same arguments, whatever each calls its parameters.
static const Ast *called_like(const Interp *in, Arena *arena, const Ast *right, const Ast *left) {
    const Ast *model = whole_function(in, left), *own = whole_function(in, right);
    if (!model || !own || model->count != own->count || right->kind == AST_COMMAND) {
        return right;
    }
    Ast *call = ARENA_NEW(arena, Ast, model->count);
    *call = (Ast){.kind = AST_CALL,
                  .count = 1,
                  .child = ARENA_NEW(arena, const Ast *, model->count),
                  .span = right->span,
                  .mark = right->span};
    call->child[0] = right;
    for (int k = 0; k + 1 < model->count && model->child[k]->kind == AST_NAME; k++) {
        call[k + 1] = (Ast){.kind = AST_NAME, .name = model->child[k]->name, .span = right->span, .mark = right->span};
        call->child[call->count++] = &call[k + 1];
    }
    return call;
}

static bool check_sides(Interp *in, const Ast *command, Value *out) {
    const Ast *equation = command->child[0];
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    find_variables(equation, true, names);
    int shaped = (int)names->len;
    find_variables(equation, false, names);
    g_auto(Arena) arena = {};
    const Ast *written[] = {equation->child[0], called_like(in, &arena, equation->child[1], equation->child[0])};
    TraceRequest request = {2, written, .variable_count = (int)names->len, .variables = (const Name *)names->pdata};
    g_auto(Study) study = {};
    if (!study_start(in, command, request, shaped, &study)) {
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
