#include "syntax/leibniz.h"

#include "grammar/parser.h"

#include <math.h>

// One letter, perhaps with an index: the x of dx, but not the ist of dist.
static bool is_symbol(const char *name) {
    const char *rest = g_utf8_next_char(name);
    return g_unichar_isalpha(g_utf8_get_char(name)) && strspn(rest, "0123456789") == strlen(rest);
}

static double read_order(const Token **token) {
    if ((*token)->kind != TOKEN_POWER || (*token)[1].kind != TOKEN_NUMBER) {
        return 1;
    }
    *token += 2;
    return (*token)[-1].number;
}

// Reads a ∂ or a name that starts with d, and gives what follows the d in that name.
static const char *read_d(const Token **token, bool is_partial) {
    const Token *d = (*token)++;
    if (is_partial) {
        return d->kind == TOKEN_PARTIAL ? "" : nullptr;
    }
    return d->kind == TOKEN_NAME && d->name[0] == 'd' ? d->name + 1 : nullptr;
}

bool leibniz_match(const Script *script, const Token *token, Leibniz *out) {
    const Token *next = token;
    bool is_partial = token->kind == TOKEN_PARTIAL;
    const char *function = read_d(&next, is_partial);
    if (!function) {
        return false;
    }
    double order = read_order(&next);
    if (!*function && next->kind == TOKEN_NAME) {
        function = next++->name;
    }
    if (next->kind != TOKEN_TIMES || next->oper != OPER_DIVIDE) {
        return false;
    }
    next++;
    const char *variable = read_d(&next, is_partial);
    if (variable && is_partial && next->kind == TOKEN_NAME) {
        variable = next++->name;
    }
    if (!variable || !*variable || g_ascii_isdigit(*variable)) {
        return false;
    }
    double lower_order = read_order(&next);
    for (const Token *part = token + 1; part < next; part++) {
        if (part->spaced && !is_partial) {
            return false;
        }
    }
    if (*function && !is_partial && !(is_symbol(function) && is_symbol(variable) && order == lower_order)) {
        return false;
    }
    *out = (Leibniz){
        .span = span_join(token_span(script, token), token_span(script, next - 1)),
        .last = next - 1,
        .is_partial = is_partial,
        .function = *function ? name_of(function) : nullptr,
        .variable = name_of(variable),
        .order = order,
        .lower_order = lower_order,
    };
    return true;
}

bool leibniz_check(Diag *diag, const Leibniz *quotient, bool has_operand) {
    Span span = quotient->span;
    Name y = quotient->function;
    Name x = quotient->variable;
    double order = quotient->order;
    if (y && order != 1) {
        return FAIL(diag, span, "the function goes after the derivative, not above the line") ||
               MEND(diag, "write `d^%g/d%s^%g %s`", order, x, order, y);
    }
    if (y && quotient->is_partial) {
        return FAIL(diag, span, "the function goes after the derivative, not above the line") ||
               MEND(diag, "write `∂/∂%s %s`", x, y);
    }
    if (y) {
        return FAIL(diag, span, "`%.*s` can be read in two ways", SPAN_TEXT(span)) ||
               MEND(diag, "write `d/d%s %s` for the derivative, or `d%s / d%s` to divide two values", x, y, y, x);
    }
    if (has_operand && (order != quotient->lower_order || order < 1 || order != floor(order))) {
        return FAIL(diag, span, "the order of a derivative is one whole number, the same above and below the line") ||
               MEND(diag, "write `d^2/dx^2 E`, or `d/dx d/dy E` for a mixed one");
    }
    const Token *next = quotient->last + 1;
    if (!has_operand && next->kind == TOKEN_SQUARE && (quotient->is_partial || is_symbol(x))) {
        return FAIL(diag, span, "a `[` that touches `%.*s` can be read in two ways", SPAN_TEXT(span)) ||
               MEND(diag, "write `%.*s (...)` for a derivative, or `d / d%s[...]` to divide", SPAN_TEXT(span), x);
    }
    if (!has_operand && quotient->is_partial) {
        return FAIL(diag, span, "`%.*s` has nothing to differentiate", SPAN_TEXT(span)) ||
               MEND(diag, "write the formula after it, as in `%.*s %s^2`", SPAN_TEXT(span), x);
    }
    return true;
}
