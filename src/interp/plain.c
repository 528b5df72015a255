#include "interp/plain.h"

#include "base/interrupt.h"
#include "graph/operators.h"
#include "interp/function.h"
#include "interp/names.h"
#include "interp/operate.h"

#include <math.h>

constexpr int MOST_PARAMETERS = 6;
// An expression that has given up this often is not tried again.
constexpr uint8_t MOST_MISSES = 8;
constexpr uint32_t LONG_TEXT = 500;

typedef enum : uint8_t { GAVE_UP, NUMBER, TRUTH } Kind;

// Small enough to come back in registers.
typedef struct {
    double number;
    Kind kind;
} Plain;

// The call at hand: a function that this shortcut entered, or with no callee the interpreter's own frame.
typedef struct {
    const Interp *in;
    const Callable *callee;
    bool in_library;
    int depth;
    Value argument[MOST_PARAMETERS];
} Context;

static Plain walk(const Context *context, const Ast *ast);

// Borrowed; null where the interpreter must find the name.
static inline const Value *find(const Context *context, Name name) {
    const Interp *in = context->in;
    const Callable *callee = context->callee;
    for (int k = 0; callee && k < callee->parameter_count; k++) {
        if (callee->parameter[k].name == name) {
            return &context->argument[k];
        }
    }
    const Local *local = callee ? nullptr : local_find(in, name, in->frame.base);
    if (local) {
        return local->patch ? nullptr : &local->value;
    }
    if (name == NAME("end") || name == NAME("training")) {
        return nullptr;
    }
    const Value *global = context->in_library ? nullptr : table_slot(in->globals, name);
    if (global && global->kind != VALUE_NONE) {
        return global;
    }
    return name[0] != '_' && name != NAME("e") ? table_slot(in->library, name) : nullptr;
}

static inline Plain operand(const Context *context, const Ast *ast) {
    if (ast->kind == AST_NUMBER) {
        return (Plain){ast->number, NUMBER};
    }
    if (ast->kind != AST_NAME) {
        return walk(context, ast);
    }
    const Value *value = find(context, ast->name);
    return value && value->kind == VALUE_NUMBER ? (Plain){value->number, NUMBER + value->truth} : (Plain){};
}

static inline Plain apply(Op op, double a, double b) {
    switch (op) {
    case OP_ADD: return (Plain){a + b, NUMBER};
    case OP_SUB: return (Plain){a - b, NUMBER};
    case OP_MUL: return (Plain){a * b, NUMBER};
    case OP_DIV: return (Plain){a / b, NUMBER};
    case OP_LT: return (Plain){a < b, TRUTH};
    case OP_MATMUL: return (Plain){};
    default: break;
    }
    double result = op == OP_POW && b == 2 ? a * a : op_apply(op, a, b, 0);
    return needs_stable_form(op, a, result) ? (Plain){} : (Plain){result, NUMBER + op_info[op].truth};
}

static Plain walk_operator(const Context *context, const Ast *ast) {
    Op op = operator_op(ast->kind == AST_COMPARE ? ast->relations[0] : ast->oper);
    Plain a = ast->count > 2 ? (Plain){} : operand(context, ast->child[0]);
    if (!a.kind && ast->span.end - ast->span.start > LONG_TEXT) {
        // Trying again at each operator of a long sum would be quadratic.
        ((Ast *)ast)->misses = MOST_MISSES;
    }
    if (!a.kind || ast->count == 1) {
        return a.kind ? apply(op, a.number, 0) : a;
    }
    if ((op == OP_AND || op == OP_OR) && (isnan(a.number) || (a.number != 0) == (op == OP_OR))) {
        return (Plain){op == OP_OR, isnan(a.number) ? GAVE_UP : TRUTH};
    }
    Plain b = operand(context, ast->child[1]);
    return b.kind ? apply(op, a.number, b.number) : b;
}

// The element that an AST_INDEX picks from the value, or null.
static inline double *element(const Context *context, const Ast *ast, const Value *value) {
    if (!value || value->kind != VALUE_ARRAY || value->array->shape.rank != ast->count - 1) {
        return nullptr;
    }
    const Array *array = value->array;
    int64_t position = 0;
    for (int k = 0; k < array->shape.rank; k++) {
        Plain index = operand(context, ast->child[k + 1]);
        bool in_range = index.kind == NUMBER && index.number >= 1 && index.number <= (double)array->shape.dim[k];
        if (!in_range || index.number != (double)(int64_t)index.number) {
            return nullptr;
        }
        position = position * array->shape.dim[k] + (int64_t)index.number - 1;
    }
    return &array->data[position];
}

static Plain walk_element(const Context *context, const Ast *ast) {
    const Value *value = ast->child[0]->kind == AST_NAME ? find(context, ast->child[0]->name) : nullptr;
    const double *number = element(context, ast, value);
    return value && number ? (Plain){*number, NUMBER + value->array->truth} : (Plain){};
}

static Plain walk_call(const Context *context, const Ast *ast) {
    const Value *function = ast->child[0]->kind == AST_NAME ? find(context, ast->child[0]->name) : nullptr;
    int count = ast->count - 1;
    if (!function || function->kind != VALUE_FUNCTION || count > MOST_PARAMETERS) {
        return (Plain){};
    }
    Context inner;
    inner.argument[0] = inner.argument[1] = NO_VALUE;
    for (int k = 0; k < count; k++) {
        Plain argument = operand(context, ast->child[k + 1]);
        if (!argument.kind) {
            return argument;
        }
        inner.argument[k] = (Value){VALUE_NUMBER, argument.kind == TRUTH, {argument.number}};
    }
    const Callable *callee = callable_of(*function);
    if (callee->builtin) {
        Op op = (Op)callee->builtin->variant;
        bool is_op = callee->builtin->is_op && count == op_info[op].arity;
        return is_op ? apply(op, inner.argument[0].number, inner.argument[1].number) : (Plain){};
    }
    if (count != callee->parameter_count || callee->captured.kind || callee->is_local ||
        context->depth >= MAX_CALL_DEPTH || interrupt_pending()) {
        return (Plain){};
    }
    inner.in = context->in;
    inner.callee = callee;
    inner.in_library = callee->definition->span.source->is_library;
    inner.depth = context->depth + 1;
    return operand(&inner, ast_last(callee->definition));
}

static Plain walk(const Context *context, const Ast *ast) {
    if ((uintptr_t)__builtin_frame_address(0) < context->in->stack_floor) {
        return (Plain){};
    }
    switch (ast->kind) {
    case AST_UNARY:
    case AST_BINARY:
    case AST_COMPARE: return walk_operator(context, ast);
    case AST_INDEX: return walk_element(context, ast);
    case AST_CALL: return walk_call(context, ast);
    case AST_IF: {
        Plain test = ast->child[1]->kind == AST_BODY ? (Plain){} : operand(context, ast->child[0]);
        return test.kind && !isnan(test.number) ? operand(context, ast->child[test.number != 0 ? 1 : 2]) : (Plain){};
    }
    default: return (Plain){};
    }
}

static inline void enter_frame(Context *context, const Interp *in) {
    context->in = in;
    context->callee = nullptr;
    context->in_library = in->frame.in_library;
    context->depth = in->call_depth;
}

static bool give_up(const Ast *ast) {
    ((Ast *)ast)->misses = MIN(ast->misses + 1, MOST_MISSES);
    return false;
}

bool eval_plain(const Interp *in, const Ast *ast, Value *out) {
    if (ast->misses >= MOST_MISSES) {
        return false;
    }
    Context context;
    enter_frame(&context, in);
    Plain plain = operand(&context, ast);
    if (!plain.kind) {
        return give_up(ast);
    }
    ((Ast *)ast)->misses = 0;
    *out = (Value){VALUE_NUMBER, plain.kind == TRUTH, {plain.number}};
    return true;
}

bool assign_plain(Interp *in, const Ast *ast) {
    const Ast *target = ast->child[0], *name = target->kind == AST_INDEX ? target->child[0] : target;
    Value *slot = name->kind == AST_NAME && ast->misses < MOST_MISSES ? assigned_slot(in, name->name) : nullptr;
    if (!slot) {
        return false;
    }
    Context context;
    enter_frame(&context, in);
    double *number = slot->kind == VALUE_NUMBER && target == name ? &slot->number : nullptr;
    if (target != name && slot->kind == VALUE_ARRAY && slot->array->refs == 1 && !slot->array->truth) {
        number = element(&context, target, slot);
    }
    Plain plain = number ? operand(&context, ast->child[1]) : (Plain){};
    if (plain.kind && ast->oper != OPER_NONE) {
        plain = apply(operator_op(ast->oper), *number, plain.number);
    }
    if (!plain.kind) {
        return give_up(ast);
    }
    ((Ast *)ast)->misses = 0;
    *number = plain.number;
    slot->truth = target == name && plain.kind == TRUTH;
    return true;
}
