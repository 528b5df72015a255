// The walk over a tree's expressions.
#include "interp/eval.h"

#include "base/number.h"
#include "interp/branch.h"
#include "interp/commands.h"
#include "interp/derivative.h"
#include "interp/function.h"
#include "interp/index.h"
#include "interp/names.h"
#include "interp/operate.h"
#include "interp/plain.h"
#include "interp/ranges.h"

static bool eval_list(Interp *in, const Ast *ast, Value *out) {
    g_auto(Value) list = value_list();
    for (int k = 0; k < ast->count; k++) {
        Value item;
        if (!eval(in, ast->child[k], &item)) {
            return false;
        }
        list_add(list.list, item);
    }
    interp_at(in, ast->span);
    return pack_list(in, value_take(&list), out);
}

static bool eval_record(Interp *in, const Ast *ast, Value *out) {
    g_auto(Value) record = value_record();
    for (int k = 0; k < ast->count; k++) {
        const Ast *field = ast->child[k];
        Value value;
        if (record_find(record.record, field->name)) {
            return FAIL(in->diag, field->span, "the field `%s` is given twice", field->name) ||
                   MEND(in->diag, "remove or rename one of them");
        }
        if (!eval(in, field->child[0], &value)) {
            return false;
        }
        record_add(record.record, field->name, value);
    }
    *out = value_take(&record);
    return true;
}

static bool eval_block(Interp *in, const Ast *ast, Value *out) {
    Scope outer = scope_enter(in);
    bool ok = execute_all(in, ast, out);
    scope_leave(in, outer);
    return ok;
}

static bool eval_command(Interp *in, const Ast *ast, Value *out) {
    static CommandRunner *const runners[COMMAND_COUNT] = {
        [COMMAND_MINIMIZE] = command_minimize,
        [COMMAND_MAXIMIZE] = command_minimize,
        [COMMAND_FIT] = command_fit,
        [COMMAND_DIFF] = command_derivative,
        [COMMAND_GRAD] = command_derivative,
        [COMMAND_JACOBIAN] = command_derivative,
        [COMMAND_HESSIAN] = command_derivative,
        [COMMAND_CHECK] = command_check,
        [COMMAND_EXPLAIN] = command_explain,
        [COMMAND_ANALYZE] = command_analyze,
        [COMMAND_PLOT] = command_plot,
        [COMMAND_EXPORT] = command_export,
    };
    interp_at(in, ast->span);
    CommandRunner *run = runners[ast->command];
    return (run == command_derivative || check_one_at_a_time(in)) && run(in, ast, out);
}

static bool eval_compound(Interp *in, const Ast *ast, Value *out) {
    switch (ast->kind) {
    case AST_UNARY:
    case AST_BINARY:
    case AST_COMPARE: return eval_operator(in, ast, out);
    case AST_NAME: return eval_name(in, ast, out);
    case AST_CALL: return eval_call(in, ast, out);
    case AST_INDEX: return eval_index(in, ast, out);
    case AST_FIELD: return eval_field(in, ast, out);
    case AST_IF: return eval_if(in, ast, out);
    case AST_TEXT: *out = value_text(ast->text); return true;
    case AST_RANGE: return eval_range(in, ast, out);
    case AST_LIST: return eval_list(in, ast, out);
    case AST_RECORD: return eval_record(in, ast, out);
    case AST_COMPREHENSION: return eval_comprehension(in, ast, false, out);
    case AST_FUNCTION: *out = function_define(in, ast); return true;
    case AST_BLOCK: return eval_block(in, ast, out);
    case AST_PRIME: return eval_prime(in, ast, out);
    case AST_DERIVATIVE: return eval_derivative(in, ast, out);
    case AST_AT: return eval_at(in, ast, out);
    case AST_COMMAND: return eval_command(in, ast, out);
    default:
        return FAIL(in->diag, ast->span, "this has no value here") ||
               MEND(in->diag, "%s",
                    ast->kind == AST_ALL ? "`:` stands only in an index, as in `A[:, 2]`"
                                         : "write an expression; to compare, use `==`");
    }
}

bool eval(Interp *in, const Ast *ast, Value *out) {
    if (ast->kind == AST_NUMBER) {
        *out = value_number(ast->number);
        return true;
    }
    if (!in->tracing && eval_plain(in, ast, out)) {
        return true;
    }
    if ((uintptr_t)__builtin_frame_address(0) < in->stack_floor) {
        return REFUSE(in, "calls and expressions are nested too deeply here for the stack") ||
               MEND(in->diag, "use a loop, or give parts of the expression names");
    }
    return eval_compound(in, ast, out) || place_error(in, ast);
}

bool place_error(Interp *in, const Ast *ast) {
    if (!in->frame.in_library && (!in->diag->span.source || in->diag->span.source->is_library)) {
        in->diag->span = ast->span;
    }
    return false;
}

bool check_one_at_a_time(Interp *in) {
    return !in->batching || REFUSE(in, "this must be done for one term of a comprehension at a time");
}
