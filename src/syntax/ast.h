// The tree that a program's text is parsed into. Each kind lists its children in order.
#pragma once

#include "base/diag.h"
#include "base/name.h"

typedef enum : uint8_t {
    AST_NUMBER, // `number`
    AST_TEXT,   // `text`, with its escapes resolved
    AST_NAME,   // `name`; also `end`, `pi`, `true`; π arrives as `pi`
    AST_ALL,    // `:` in an index

    AST_UNARY,   // `oper` (NEGATE, NOT): operand
    AST_BINARY,  // `oper`: left, right
    AST_COMPARE, // two or more operands; `relations` has the comparison between each pair
    AST_RANGE,   // first, last
    AST_PRIME,   // operand': a derivative or a transpose
    // function, then the arguments: expressions, AST_NAMED, or one AST_COMPREHENSION. `oper` is OPER_SIDE_BY_SIDE where
    // it is a product unless the first child is a function, as in f(x)(x + 1)
    AST_CALL,
    AST_INDEX, // value, then the indices
    AST_FIELD, // value, with the field in `name`

    AST_LIST,          // the items of [a, b] or (a, b)
    AST_RECORD,        // AST_NAMED fields
    AST_NAMED,         // `name` = value: a field, a named argument, a parameter with a default, a part of a point
    AST_COMPREHENSION, // body, then AST_IN ranges and filters (any other kind) as written; [E for ...] is this node
                       // itself
    AST_IN,            // `name` in range
    AST_FUNCTION,      // parameters (AST_NAME or AST_NAMED), then the body; `name` unless it is written with ->
    AST_IF,            // condition, then-side, and perhaps an else-side; in statement form the sides are AST_BODY
    AST_BLOCK,         // statements in { } that have local names; the last gives the value
    AST_BODY,          // statements in { } after for, while, if or else, which update the enclosing names

    AST_DERIVATIVE, // d/dx operand: the variable in `name`, the order in `number`
    AST_AT,         // expression, then the items of the point (expressions or AST_NAMED)
    AST_COMMAND,  // `command`: the subjects, with `clauses`; ∇f is the command `grad f`, and ∇f(1, 2) is grad(f)(1, 2)
    AST_EQUATION, // left = right (or ==), as a subject of check or plot
    AST_MODEL,    // left ~ right, as a subject of fit or plot

    AST_ASSIGN,    // target (AST_NAME, or AST_INDEX and AST_FIELD around one), value; `oper` is set for += -= *= /=
    AST_DEFINE,    // an AST_FUNCTION, whose `name` is repeated here
    AST_FOR,       // AST_IN, AST_BODY
    AST_WHILE,     // condition, AST_BODY
    AST_OPTIMIZER, // `name`: parameters as a function's, then an AST_BODY
    AST_STATE,     // AST_NAMED items, as a statement of an optimizer's body
    AST_IMPORT,    // the path
} AstKind;

typedef enum : uint8_t {
    OPER_NONE,
    OPER_ADD,
    OPER_SUBTRACT,
    OPER_MULTIPLY,
    OPER_SIDE_BY_SIDE,
    OPER_DIVIDE,
    OPER_POWER,
    OPER_MATMUL,
    OPER_AND,
    OPER_OR,
    OPER_NEGATE,
    OPER_NOT,
    OPER_LESS,
    OPER_AT_MOST,
    OPER_GREATER,
    OPER_AT_LEAST,
    OPER_EQUAL, // also a single = in `subject to`
    OPER_UNEQUAL,
} Operator;

typedef enum : uint8_t {
    COMMAND_MINIMIZE,
    COMMAND_MAXIMIZE,
    COMMAND_FIT,
    COMMAND_DIFF,
    COMMAND_GRAD,
    COMMAND_JACOBIAN,
    COMMAND_HESSIAN,
    COMMAND_CHECK,
    COMMAND_EXPLAIN,
    COMMAND_ANALYZE,
    COMMAND_PLOT,
    COMMAND_EXPORT,
    COMMAND_COUNT,
} Command;

typedef enum : uint8_t {
    CLAUSE_WITH,       // optimizers, each a name or a call
    CLAUSE_FROM,       // the items of a point
    CLAUSE_AT,         // the items of a point; a command that takes `at` gets this clause, and no AST_AT around it
    CLAUSE_WRT,        // AST_NAME items
    CLAUSE_SUBJECT_TO, // AST_COMPARE items
    CLAUSE_FOR,        // a count with its `unit`; for plot, AST_IN items
    CLAUSE_UNTIL,      // one expression
    CLAUSE_OVER,       // expressions
    CLAUSE_USING,      // AST_NAMED items
    CLAUSE_TRACE,      // nothing, or one expression
    CLAUSE_TO,         // one expression
    CLAUSE_COUNT,
} ClauseKind;

typedef enum : uint8_t { UNIT_NONE, UNIT_STEPS, UNIT_EPOCHS, UNIT_SECONDS } Unit;

typedef struct Ast Ast;

typedef struct {
    Span span;
    Unit unit;
    int count;
    const Ast **item;
} Clause;

struct Ast {
    AstKind kind;
    Operator oper;
    Command command;
    bool bracketed; // written inside its own ( )
    uint8_t misses; // the interpreter's count of how often its shortcut for plain numbers has given up here
    int count;
    const Ast **child;
    Name name;
    union {
        double number;
        const char *text;
        const Operator *relations;
        const Clause **clauses; // CLAUSE_COUNT of them, null where a clause is not given
    };
    Span span; // with its own brackets
    Span
        mark; // the operator, the field's name or the command's word, where there is one; else the span within brackets
};

static inline const Ast *ast_last(const Ast *ast) {
    return ast->child[ast->count - 1];
}
