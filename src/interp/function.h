// Functions: written in nabla, built in, or made by C code at run time.
#pragma once

#include "interp/state.h"

constexpr int MAX_CALL_DEPTH = 10'000;

typedef struct Callable Callable;

// One call's arguments, in the order of the parameters; an optional one that was left out is NO_VALUE.
// They are borrowed, and may hold nodes.
typedef struct {
    const Callable *callee;
    int count;
    const Value *value;
} Arguments;

typedef bool Native(Interp *in, Arguments arguments, Value *out);

// A row of a table of built-in functions. A table ends with an empty row.
typedef struct {
    const char *name;
    // "x, axis?, keep?": a question mark makes a parameter optional. "sizes..." gathers arguments into one list, and
    // parameters after it are given by name.
    const char *parameters;
    Native *call;
    const char *help;
    const char *example;
    int variant;       // for a Native that serves several rows
    bool is_op;        // on as many numbers as the operation `variant` takes, it is that operation
    bool is_optimizer; // a method that `with` can name; `call` is not used
} Builtin;

struct Callable {
    Function head;
    const Ast *definition;  // an AST_FUNCTION or AST_OPTIMIZER, or null
    const Builtin *builtin; // where there is no definition
    Value captured;         // a definition's record of the locals that it uses; for a builtin, whatever it needs
    bool is_local;          // defined in a block, so that it finds itself by no global name
    bool settled;           // what it captured holds no nodes
    int parameter_count;
    struct Parameter {
        Name name;
        bool optional, gathers;
        bool is_variable; // the body differentiates with respect to it
    } *parameter;
};

static inline const Callable *callable_of(Value function) {
    return (const Callable *)function.function;
}

static inline bool callable_is_optimizer(const Callable *callable) {
    return callable->builtin ? callable->builtin->is_optimizer
                             : callable->definition && callable->definition->kind == AST_OPTIMIZER;
}

// A function made from a definition, with the locals that it uses now.
Value function_define(Interp *in, const Ast *definition);
// A function that C code computes. Takes `captured`.
Value function_native(const Builtin *builtin, Value captured);

// "huber(p, y, delta = 1)"
void function_append_signature(GString *out, const Callable *callable);
// Has the parameters of `like`.
Value function_native_like(const Builtin *builtin, Value captured, const Callable *like);
// The body of a function as a formula in its parameters. Fails where it has none, as where they must be arrays.
[[nodiscard]] bool function_formula(Interp *in, Value function, Value *out);

[[nodiscard]] bool function_call(Interp *in, Value function, int count, const Value *arguments, Value *out);

// Evaluates the arguments of `ast` (an AST_CALL, or a bare AST_NAME for none) and matches them to the parameters of
// `function`, without calling it. Gives a record by parameter name, with the defaults of a definition filled in.
[[nodiscard]] bool function_bind(Interp *in, Value function, const Ast *ast, Value *out);

// An AST_CALL.
[[nodiscard]] bool eval_call(Interp *in, const Ast *ast, Value *out);

// The library's own function or optimizer of this name, borrowed; NO_VALUE where there is none.
Value library_get(Interp *in, Name name);

// The tables of built-in functions, which the library lists.
extern const Builtin core_builtins[], scalar_builtins[], reduce_builtins[], make_builtins[], shape_builtins[],
    algebra_builtins[], derivative_builtins[], formula_builtins[], data_builtins[], training_builtins[],
    method_builtins[];
