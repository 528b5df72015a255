// Operators as they are written, and the spellings that could mean two things.
#include "graph/operators.h"

#include "interp/branch.h"
#include "interp/names.h"
#include "interp/operate.h"

constexpr uint32_t LONGEST_QUOTE = 40;

// The expression's text for a mend, or a letter in its place where it is long.
static const char *quote(Arena *arena, const Ast *ast, const char *instead) {
    return ast->span.end - ast->span.start > LONGEST_QUOTE ? instead
                                                           : arena_printf(arena, "%.*s", SPAN_TEXT(ast->span));
}

static bool is_minus_one(const Ast *ast) {
    bool negated = ast->kind == AST_UNARY && ast->oper == OPER_NEGATE;
    const Ast *number = negated ? ast->child[0] : ast;
    return number->kind == AST_NUMBER && number->number == (negated ? 1 : -1);
}

static bool is_transposed(const Ast *ast) {
    return ast->kind == AST_PRIME && !ast->bracketed;
}

static bool is_square(const Shape *shape) {
    return shape_is_square(shape) && shape->dim[0] > 1;
}

static bool check_spelling(Interp *in, const Ast *ast, Value left, Value right) {
    Shape a = shape_of(in, left), b = shape_of(in, right);
    bool calls = ast->oper == OPER_SIDE_BY_SIDE && left.kind == VALUE_FUNCTION;
    if (a.rank == 0 && !calls) {
        return true;
    }
    g_auto(Arena) arena = {};
    const char *x = quote(&arena, ast->child[0], "A"), *y = quote(&arena, ast->child[1], "B");
    Name name = calls ? left.function->name : nullptr;
    if (name == NAME("min") || name == NAME("max")) {
        return FAIL(in->diag, ast->span, "`%s` is a function of arrays, and needs brackets", name) ||
               MEND(in->diag, "write `%s(%s)`, or to optimise `%simize %s`", name, y, name, y);
    }
    if (calls) {
        return FAIL(in->diag, ast->span, "a function needs brackets around its argument") ||
               MEND(in->diag, "write `%s(%s)`", x, y);
    }
    if (ast->oper == OPER_POWER && is_square(&a) && is_minus_one(ast->child[1])) {
        return REFUSE(in, "`^-1` of a matrix could be its inverse, or the reciprocal of each element") ||
               MEND(in->diag, "write `inv(%s)` for the inverse, or `1/%s` per element", x, x);
    }
    if (ast->oper == OPER_MATMUL && a.rank == 1 && b.rank == 1 && is_transposed(ast->child[1])) {
        y = quote(&arena, ast->child[1]->child[0], "v");
        return REFUSE(in, "`'` leaves a vector as it is, so this is not the outer product that it looks like") ||
               MEND(in->diag, "write `outer(%s, %s)` for the matrix, or `%s @ %s` for the number", x, y, x, y);
    }
    bool times = ast->oper == OPER_MULTIPLY;
    if (times && ((is_square(&a) && b.rank == 1) || (a.rank == 1 && is_square(&b)))) {
        const char *vector = a.rank == 1 ? x : y;
        return REFUSE(in, "`*` between a square matrix and a vector is ambiguous") ||
               MEND(in->diag,
                    "write `%s @ %s` for the matrix product; per element, `row(%s)` scales columns and "
                    "`col(%s)` rows",
                    x, y, vector, vector);
    }
    if (b.rank > 0 && (ast->oper == OPER_SIDE_BY_SIDE || (times && is_transposed(ast->child[0])))) {
        // A vector is its own transpose, and `(A') * B` is plainly per element.
        bool is_vector = a.rank == 1 && ast->child[0]->kind == AST_PRIME;
        const char *factor = is_vector ? quote(&arena, ast->child[0]->child[0], "u")
                                       : arena_printf(&arena, is_transposed(ast->child[0]) ? "(%s)" : "%s", x);
        return REFUSE(in, "this product of two arrays could be the matrix product, or the product per element") ||
               MEND(in->diag, "write `%s @ %s` for the first, or `%s * %s` for the second", x, y, factor, y);
    }
    return true;
}

// The right side of `and` and `or` counts only where the left leaves the matter open.
static bool eval_logic(Interp *in, const Ast *ast, Value left, Value *out) {
    Condition condition;
    if (!condition_of(in, left, &condition)) {
        return false;
    }
    bool is_and = ast->oper == OPER_AND;
    if (!condition.node && condition.holds != is_and) {
        *out = value_truth(condition.holds);
        return true;
    }
    g_auto(Value) right = NO_VALUE;
    NodeId outer = guard_enter(in, condition.node, is_and);
    bool ok = eval(in, ast->child[1], &right);
    in->guard = outer;
    interp_at(in, ast->mark);
    return ok && operate(in, operator_op(ast->oper), left, right, out);
}

static bool eval_chain(Interp *in, const Ast *ast, Value first, Value *out) {
    g_auto(Value) left = value_copy(first), all = NO_VALUE;
    for (int k = 1; k < ast->count; k++) {
        g_auto(Value) right = NO_VALUE, holds = NO_VALUE, before = value_take(&all);
        if (!eval(in, ast->child[k], &right)) {
            return false;
        }
        interp_at(in, ast->span);
        if (!operate(in, operator_op(ast->relations[k - 1]), left, right, k == 1 ? &all : &holds) ||
            (k > 1 && !operate(in, OP_AND, before, holds, &all))) {
            return false;
        }
        value_clear(&left);
        left = value_take(&right);
    }
    *out = value_take(&all);
    return true;
}

static bool apply_binary(Interp *in, const Ast *ast, Op op, Value left, Value right, Value *out) {
    interp_at(in, ast->mark);
    if (ast->kind != AST_COMPARE && !in->frame.in_library && !check_spelling(in, ast, left, right)) {
        return false;
    }
    return op == OP_MATMUL ? operate_matmul(in, left, right, out) : operate(in, op, left, right, out);
}

bool operate_side_by_side(Interp *in, const Ast *ast, Value a, Value b, Value *out) {
    return apply_binary(in, ast, OP_MUL, a, b, out);
}

bool eval_operator(Interp *in, const Ast *ast, Value *out) {
    g_auto(Value) left = NO_VALUE, right = NO_VALUE;
    // As the base of a power, e is surely the constant, and no command need say that it held it fixed.
    bool is_exponential =
        ast->oper == OPER_POWER && ast->child[0]->kind == AST_NAME && ast->child[0]->name == NAME("e");
    if (!(is_exponential ? name_find(in, NAME("e"), &left) : eval(in, ast->child[0], &left))) {
        return false;
    }
    if (ast->count > 2) {
        return eval_chain(in, ast, left, out);
    }
    Op op = operator_op(ast->kind == AST_COMPARE ? ast->relations[0] : ast->oper);
    if (op == OP_AND || op == OP_OR || ast->kind == AST_UNARY) {
        interp_at(in, ast->mark);
        return ast->kind == AST_UNARY ? operate(in, op, left, NO_VALUE, out) : eval_logic(in, ast, left, out);
    }
    bool is_misspelt_call = left.kind == VALUE_FUNCTION && ast->oper == OPER_SIDE_BY_SIDE;
    if (!is_misspelt_call && !eval(in, ast->child[1], &right)) {
        return false;
    }
    return apply_binary(in, ast, op, left, right, out);
}
