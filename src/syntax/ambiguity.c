#include "syntax/ambiguity.h"

#include "grammar/parser.h"
#include "syntax/words.h"

static bool is_bare_binary(const Ast *ast, Operator oper) {
    return is_bare(ast, AST_BINARY) && ast->oper == oper;
}

// The text from `start` to `end`, without spaces before it.
static Span part(const Ast *ast, uint32_t start, uint32_t end) {
    while (start < end && g_ascii_isspace(ast->span.source->text[start])) {
        start++;
    }
    return (Span){ast->span.source, start, end};
}

static Span inside_brackets(const Ast *ast) {
    return ast->bracketed ? part(ast, ast->span.start + 1, ast->span.end - 1) : ast->span;
}

static bool two_ways(Diag *diag, Span span) {
    return FAIL(diag, span, "`%.*s` can be read in two ways", SPAN_TEXT(span));
}

static bool check_divisor(Diag *diag, const Ast *quotient) {
    const Ast *divisor = quotient->child[1];
    const Ast *first = without_signs(divisor);
    if (!is_bare_binary(first, OPER_SIDE_BY_SIDE)) {
        return true;
    }
    while (is_bare_binary(first, OPER_SIDE_BY_SIDE)) {
        first = first->child[0];
    }
    Span fraction = span_join(quotient->span, first->span);
    Span rest = part(quotient, first->span.end, quotient->span.end);
    return two_ways(diag, quotient->span) ||
           MEND(diag, "write `%.*s/(%.*s)` or `(%.*s)*%.*s`", SPAN_TEXT(quotient->child[0]->span),
                SPAN_TEXT(divisor->span), SPAN_TEXT(fraction), SPAN_TEXT(rest));
}

static bool refuse_power_of_function(Diag *diag, const Ast *power, const Ast *factor) {
    Name name = power->child[0]->name;
    const Ast *exponent = power->child[1];
    Span argument = inside_brackets(factor);
    Span raised = part(power, power->mark.start, power->span.end);
    two_ways(diag, span_join(power->span, factor->span));
    if (without_signs(exponent) != exponent) {
        return MEND(diag, "write `%s(%.*s)%.*s` for the power, or name the inverse function, such as `asin(%.*s)`",
                    name, SPAN_TEXT(argument), SPAN_TEXT(raised), SPAN_TEXT(argument));
    }
    return MEND(diag, "write `%s(%.*s)%.*s` for the power, or `%s(%s(%.*s))` to apply it again", name,
                SPAN_TEXT(argument), SPAN_TEXT(raised), name, name, SPAN_TEXT(argument));
}

static bool check_factor_after_power(Diag *diag, const Ast *product) {
    const Ast *power = product->child[0];
    const Ast *factor = product->child[1];
    if (is_bare_binary(power, OPER_SIDE_BY_SIDE)) {
        power = power->child[1];
    }
    if (!is_bare_binary(power, OPER_POWER)) {
        return true;
    }
    const Ast *base = power->child[0];
    const Ast *exponent = power->child[1];
    if (is_bare(base, AST_NAME) && is_textbook_function(base->name)) {
        return refuse_power_of_function(diag, power, factor);
    }
    bool is_constant = is_bare(base, AST_NUMBER) || (is_bare(base, AST_NAME) && base->name == NAME("e"));
    // Brackets or raised characters show where the exponent ends.
    bool is_delimited = without_signs(exponent)->bracketed || power->mark.end == power->span.end;
    if (!is_constant || is_delimited) {
        return true;
    }
    Span all = span_join(exponent->span, factor->span);
    return two_ways(diag, span_join(power->span, factor->span)) ||
           MEND(diag, "write `%.*s^(%.*s)` or `%.*s*%.*s`", SPAN_TEXT(base->span), SPAN_TEXT(all),
                SPAN_TEXT(power->span), SPAN_TEXT(factor->span));
}

static bool is_bare_derivative(const Ast *ast) {
    return is_bare(ast, AST_DERIVATIVE) || (is_bare(ast, AST_COMMAND) && command_words[ast->command].is_derivative);
}

// The derivative may stop at `cut`, or take the whole of its operand.
static bool refuse_reach(Diag *diag, const Ast *derivative, uint32_t cut) {
    const Ast *operand = derivative->child[0];
    Span near = part(derivative, derivative->span.start, cut);
    Span rest = {operand->span.source, cut, operand->span.end};
    return two_ways(diag, span_join(derivative->span, operand->span)) ||
           MEND(diag, "write `(%.*s)%.*s` or `%.*s (%.*s)`", SPAN_TEXT(near), SPAN_TEXT(rest),
                SPAN_TEXT(derivative->mark), SPAN_TEXT(operand->span));
}

static bool is_bare_sum(const Ast *ast) {
    return is_bare_binary(ast, OPER_ADD) || is_bare_binary(ast, OPER_SUBTRACT);
}

bool check_one_reading(Diag *diag, const Ast *binary) {
    if (binary->oper == OPER_AND || binary->oper == OPER_OR) {
        return true;
    }
    const Ast *right = without_signs(binary->child[1]);
    if (is_bare_derivative(right) && is_bare_sum(right->child[0])) {
        const Ast *first = right->child[0];
        while (is_bare_sum(first)) {
            first = first->child[0];
        }
        return refuse_reach(diag, right, first->span.end);
    }
    return (binary->oper != OPER_DIVIDE || check_divisor(diag, binary)) &&
           (binary->oper != OPER_SIDE_BY_SIDE || check_factor_after_power(diag, binary));
}

bool check_derivative_reach(Diag *diag, const Ast *derivative, const Token *prefix) {
    const Ast *operand = derivative->child[0];
    const Token *next = prefix + 1;
    if (next->kind == TOKEN_ROUND && !next->spaced && next[next->reach].end < operand->span.end) {
        return refuse_reach(diag, derivative, next[next->reach].end);
    }
    for (const Ast *last = without_signs(operand); is_bare(last, AST_BINARY);) {
        last = without_signs(last->child[1]);
        if (is_bare_derivative(last)) {
            const Ast *before = without_signs(operand)->child[0];
            Span first = span_join(derivative->span, before->span);
            Span between = {first.source, before->span.end, last->span.start};
            return two_ways(diag, span_join(derivative->span, operand->span)) ||
                   MEND(diag, "write `(%.*s)%.*s(%.*s)` or `%.*s (%.*s%.*s(%.*s))`", SPAN_TEXT(first),
                        SPAN_TEXT(between), SPAN_TEXT(last->span), SPAN_TEXT(derivative->mark),
                        SPAN_TEXT(span_join(operand->span, before->span)), SPAN_TEXT(between), SPAN_TEXT(last->span));
        }
    }
    return true;
}
