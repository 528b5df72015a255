#include "syntax/build.h"

#include "syntax/ambiguity.h"

Ast *build(Builder *b, AstKind kind, Span span) {
    return build_as(ARENA_NEW(&b->script->arena, Ast, 1), kind, span);
}

Ast *build_as(Ast *ast, AstKind kind, Span span) {
    ast->kind = kind;
    ast->span = ast->mark = span;
    return ast;
}

// Makes room for one more item. The capacity is not stored: it is the count rounded up to a power of two.
static void *grown(Builder *b, const void *items, int count, size_t size) {
    bool is_full = count != 1 && (count & (count - 1)) == 0;
    if (!is_full) {
        return (void *)items;
    }
    void *larger = arena_array(&b->script->arena, MAX(2 * count, 2), size);
    return count ? memcpy(larger, items, count * size) : larger;
}

Ast *build_add(Builder *b, Ast *parent, const Ast *child) {
    parent->child = grown(b, parent->child, parent->count, sizeof *parent->child);
    parent->child[parent->count++] = child;
    parent->span.end = MAX(parent->span.end, child->span.end);
    return parent;
}

static Ast *add_all(Builder *b, Ast *parent, const Ast *items) {
    for (int k = 0; items && k < items->count; k++) {
        build_add(b, parent, items->child[k]);
    }
    return parent;
}

Ast *build_over(Builder *b, AstKind kind, Span span, Span mark, const Ast *child) {
    Ast *ast = build_add(b, build(b, kind, span), child);
    ast->mark = mark;
    return ast;
}

Ast *build_pair(Builder *b, AstKind kind, Span span, Span mark, const Ast *first, const Ast *second) {
    return build_add(b, build_over(b, kind, span, mark, first), second);
}

Ast *build_name(Builder *b, const Token *name) {
    Ast *ast = build(b, AST_NAME, token_span(b->script, name));
    ast->name = name->name;
    return ast;
}

Ast *build_named(Builder *b, AstKind kind, const Token *name, const Ast *value) {
    Ast *ast = build_name(b, name);
    ast->kind = kind;
    return build_add(b, ast, value);
}

Ast *build_unary(Builder *b, Operator oper, Span mark, const Ast *operand) {
    Ast *ast = build_over(b, AST_UNARY, mark, mark, operand);
    ast->oper = oper;
    return ast;
}

Ast *build_comparison(Builder *b, Ast *left, Operator relation, Span mark, const Ast *right) {
    Ast *chain = is_bare(left, AST_COMPARE) ? left : build_over(b, AST_COMPARE, left->span, mark, left);
    Operator *relations = grown(b, chain->relations, chain->count - 1, sizeof *relations);
    relations[chain->count - 1] = relation;
    chain->relations = relations;
    return build_add(b, chain, right);
}

// Where f(x)(y) binds tighter than a product would, it can only be a call.
static Ast *only_call(Ast *ast) {
    Ast *inner = (Ast *)without_signs(ast);
    if (is_bare(inner, AST_CALL)) {
        inner->oper = OPER_NONE;
    }
    return ast;
}

Ast *build_postfix(Builder *b, AstKind kind, Span span, Span mark, Ast *operand, const Ast *items) {
    bool binds_tighter = kind != AST_AT && kind != AST_CALL;
    return add_all(b, build_over(b, kind, span, mark, binds_tighter ? only_call(operand) : operand), items);
}

Ast *build_field(Builder *b, Span span, Ast *operand, const Token *field) {
    Ast *ast = build_postfix(b, AST_FIELD, span, (Span){span.source, field->start + 1, field->end}, operand, nullptr);
    ast->name = field->name;
    return ast;
}

bool check_names_differ(Diag *diag, const Ast *items, bool bare_too) {
    g_autoptr(GHashTable) seen = nullptr;
    for (int k = 0; items->count > 1 && k < items->count; k++) {
        const Ast *item = items->child[k];
        if (item->kind != AST_NAMED && !(bare_too && item->kind == AST_NAME)) {
            continue;
        }
        seen = seen ? seen : g_hash_table_new(nullptr, nullptr);
        if (!g_hash_table_add(seen, (void *)item->name)) {
            return FAIL(diag, item->mark, "`%s` is given twice", item->name) || MEND(diag, "remove or rename one");
        }
    }
    return true;
}

static bool check_record(Diag *diag, const Ast *items) {
    for (int k = 1; k < items->count; k++) {
        if ((items->child[k]->kind == AST_NAMED) != (items->child[0]->kind == AST_NAMED)) {
            return FAIL(diag, items->child[k]->span, "only some of the items in these brackets have names") ||
                   MEND(diag, "name all for a record, `(a = 1, b = 2)`, or none for a vector, `(1, 2)`");
        }
    }
    return check_names_differ(diag, items, false);
}

Ast *build_group(Builder *b, Span span, Ast *items) {
    if (!check_record(b->diag, items)) {
        return nullptr;
    }
    if (items->count == 0 || items->child[0]->kind == AST_NAMED) {
        return build_as(items, AST_RECORD, span);
    }
    Ast *first = (Ast *)items->child[0];
    bool has_comma = items->span.end > first->span.end;
    if (has_comma) {
        return build_as(items, AST_LIST, span);
    }
    first->bracketed = true;
    first->span = span;
    return first;
}

Ast *build_call(Builder *b, Span span, Ast *callee, const Ast *arguments) {
    if (!check_names_differ(b->diag, arguments, false)) {
        return nullptr;
    }
    Ast *call = build_postfix(b, AST_CALL, span, span, callee, arguments);
    bool follows_bracket = callee->bracketed || callee->kind == AST_CALL || callee->kind == AST_INDEX;
    if (follows_bracket && arguments->count == 1 && arguments->child[0]->kind != AST_NAMED) {
        call->oper = OPER_SIDE_BY_SIDE;
    }
    return call;
}

Ast *build_prime(Builder *b, Span span, Span mark, Ast *operand) {
    if (is_bare(operand, AST_NUMBER)) {
        diag_set(b->diag, mark, "this `'` belongs to the number alone");
        diag_mend(b->diag, "put the whole formula in brackets, as in `(x^2)'`");
        return nullptr;
    }
    return build_postfix(b, AST_PRIME, span, mark, operand, nullptr);
}

Ast *build_binary(Builder *b, Ast *left, Operator oper, Span mark, Ast *right) {
    if (oper == OPER_POWER) {
        only_call(left);
    }
    if (oper == OPER_POWER || oper == OPER_DIVIDE) {
        only_call(right);
    }
    Ast *ast = build_pair(b, AST_BINARY, left->span, mark, left, right);
    ast->oper = oper;
    return check_one_reading(b->diag, ast) ? ast : nullptr;
}

Ast *build_derivative(Builder *b, const Token *prefix, const Ast *operand) {
    Ast *ast = build_named(b, AST_DERIVATIVE, prefix, operand);
    ast->number = prefix->number;
    return check_derivative_reach(b->diag, ast, prefix) ? ast : nullptr;
}

static bool check_parameters(Diag *diag, const Ast *parameters) {
    for (int k = 0; k < parameters->count; k++) {
        const Ast *parameter = parameters->child[k];
        if (parameter->kind != AST_NAME && parameter->kind != AST_NAMED) {
            return FAIL(diag, parameter->span, "a parameter must be a name") ||
                   MEND(diag, "define cases with `if`, as in `f(n) = if n == 0 then 1 else n*f(n - 1)`; `==` compares");
        }
    }
    return check_names_differ(diag, parameters, true);
}

Ast *build_function(Builder *b, AstKind kind, Span span, Name name, const Ast *parameters, const Ast *body) {
    if (parameters && !check_parameters(b->diag, parameters)) {
        return nullptr;
    }
    Ast *function = build_add(b, add_all(b, build(b, kind, span), parameters), body);
    function->name = name;
    return function;
}

static Ast *build_definition(Builder *b, const Ast *head, const Ast *body) {
    Ast parameters = {.count = head->count - 1, .child = head->child + 1};
    Span span = span_join(head->span, body->span);
    Ast *function = build_function(b, AST_FUNCTION, span, head->child[0]->name, &parameters, body);
    if (!function) {
        return nullptr;
    }
    Ast *definition = build_over(b, AST_DEFINE, span, head->child[0]->span, function);
    definition->name = function->name;
    return definition;
}

static bool check_target(Diag *diag, const Ast *target, const Ast *value) {
    const Ast *root = target;
    while (root->kind == AST_INDEX || root->kind == AST_FIELD) {
        root = root->child[0];
    }
    if (root->kind == AST_NAME) {
        return true;
    }
    diag_set(diag, target->span, "only a name, an element or a field can be given a value");
    if (target->kind == AST_LIST) {
        return MEND(diag, "assign one name at a time: `a = v[1]; b = v[2]`");
    }
    return MEND(diag,
                "write `check %.*s = %.*s` to test that both sides agree, or `==` to compare values; to solve an "
                "equation A = B, write `minimize (A - B)^2`",
                SPAN_TEXT(target->span), SPAN_TEXT(value->span));
}

Ast *build_assignment(Builder *b, const Ast *target, Operator oper, Span mark, const Ast *value) {
    if (oper == OPER_NONE && target->kind == AST_CALL && target->child[0]->kind == AST_NAME) {
        return build_definition(b, target, value);
    }
    if (!check_target(b->diag, target, value)) {
        return nullptr;
    }
    Ast *assignment = build_pair(b, AST_ASSIGN, target->span, mark, target, value);
    assignment->oper = oper;
    return assignment;
}

Ast *build_state(Builder *b, Span span, Ast *items) {
    for (int k = 0; k < items->count; k++) {
        if (items->child[k]->kind != AST_NAMED) {
            diag_set(b->diag, items->child[k]->span, "each name after `state` needs its first value");
            diag_mend(b->diag, "write `state m = 0, v = 0`");
            return nullptr;
        }
    }
    return check_names_differ(b->diag, items, false) ? build_as(items, AST_STATE, span) : nullptr;
}
