// The wording of the errors that the filter and the parser find.
#include "syntax/filter.h"

static bool expects(const Filter *f, int kind) {
    return f->builder.expected & TOKEN_SET(kind);
}

static bool is_opening(const Token *token) {
    return token->kind == TOKEN_ROUND || token->kind == TOKEN_SQUARE || token->kind == TOKEN_CURLY;
}

// What was typed without spaces from this token on: the `2x` of `sin 2x + 1`.
static Span term_from(const Filter *f, const Token *first) {
    const Token *last = first + first->reach;
    while (!last[1].spaced &&
           (last[1].kind == TOKEN_NAME || last[1].kind == TOKEN_NUMBER || is_opening(last + 1) ||
            last->kind == TOKEN_MINUS || last->kind == TOKEN_PLUS) &&
           last[1].kind != TOKEN_YYEOF) {
        last += 1 + last[1].reach;
    }
    return span_join(filter_span(f, first), filter_span(f, last));
}

// The same, back from this token.
static Span term_to(const Filter *f, const Token *last) {
    const Token *first = last;
    for (int open = 0; first > f->statement; first--) {
        open += (first->kind == TOKEN_ROUND_END || first->kind == TOKEN_SQUARE_END) - is_opening(first);
        if (open <= 0 && (first->spaced || is_opening(first - 1) || first[-1].kind == TOKEN_COMMA)) {
            break;
        }
    }
    return span_join(filter_span(f, first), filter_span(f, last));
}

bool complain_of_open_bracket(const Filter *f, const Token *opener) {
    Span span = filter_span(f, opener);
    const char *pair = strchr("()[]{}", span.source->text[span.start]);
    return FAIL(f->builder.diag, span, "this `%c` is never closed", pair[0]) ||
           MEND(f->builder.diag, "add the `%c` that belongs to it", pair[1]);
}

bool complain_of_gap(const Filter *f, const Token *after) {
    Diag *diag = f->builder.diag;
    Span left = term_to(f, after - 1);
    Span right = term_from(f, after);
    diag_set(diag, span_join(left, right), "a comma may be missing here");
    if (after->kind == TOKEN_MINUS || after->kind == TOKEN_PLUS) {
        Span sign = filter_span(f, after);
        Span rest = {right.source, after->end, right.end};
        return MEND(diag, "write `%.*s, %.*s` for two items, or `%.*s %.*s %.*s` for one", SPAN_TEXT(left),
                    SPAN_TEXT(right), SPAN_TEXT(left), SPAN_TEXT(sign), SPAN_TEXT(rest));
    }
    return MEND(diag, "write `%.*s, %.*s` for two items, or `%.*s*%.*s` for their product", SPAN_TEXT(left),
                SPAN_TEXT(right), SPAN_TEXT(left), SPAN_TEXT(right));
}

// Where a statement starts with a word that is nearly a command, that is the likely cause of any trouble in it.
static bool mend_command(const Filter *f) {
    const Token *word = f->statement;
    if (word->kind == TOKEN_NAME && word[1].kind == TOKEN_EQUALS) {
        word += 2;
    }
    if (word >= f->token || word->kind != TOKEN_NAME || !word[1].spaced || strlen(word->name) < 3 ||
        command_named(word->name) != COMMAND_COUNT) {
        return false;
    }
    Suggestion suggestion = {.typed = word->name};
    for (Command command = 0; command < COMMAND_COUNT; command++) {
        suggestion_offer(&suggestion, command_word(command));
    }
    if (suggestion.best) {
        diag_set(f->builder.diag, filter_span(f, word), "`%s` is no command", word->name);
        diag_mend(f->builder.diag, "did you mean `%s`?", suggestion.best);
    }
    return suggestion.best;
}

bool complain_of_neighbour(const Filter *f) {
    Diag *diag = f->builder.diag;
    const Token *token = f->token;
    ContextKind bracket = filter_top(f)->kind;
    if (bracket == IN_LIST || bracket == IN_INDEX) {
        return complain_of_gap(f, token);
    }
    Span left = term_to(f, f->previous);
    Span right = term_from(f, token);
    Span both = span_join(left, right);
    if (token->kind == TOKEN_SQUARE) {
        return FAIL(diag, both, "a space before `[` can be read in two ways") ||
               MEND(diag, "write `%.*s%.*s` for an index, `%.*s*%.*s` for a product, or put a comma between them",
                    SPAN_TEXT(left), SPAN_TEXT(right), SPAN_TEXT(left), SPAN_TEXT(right));
    }
    diag_set(diag, both, "nothing joins `%.*s` and `%.*s`", SPAN_TEXT(left), SPAN_TEXT(right));
    bool has_text = token->kind == TOKEN_TEXT || f->previous->kind == TOKEN_TEXT;
    if (f->previous->kind == TOKEN_NAME && f->previous->name == NAME("sqrt")) {
        return MEND(diag, "put brackets around all that is under the root: `%.*s(%.*s)`", SPAN_TEXT(left),
                    SPAN_TEXT(right));
    }
    if (f->previous->kind == TOKEN_NAME && token->spaced) {
        Span name = filter_span(f, f->previous);
        return has_text ? MEND(diag, "write `%.*s(%.*s)` for a call", SPAN_TEXT(name), SPAN_TEXT(right))
                        : MEND(diag, "write `%.*s(%.*s)` for a call, or `%.*s*%.*s` for a product", SPAN_TEXT(name),
                               SPAN_TEXT(right), SPAN_TEXT(left), SPAN_TEXT(right));
    }
    if (has_text) {
        return MEND(diag, "put a comma between them; a quote inside a text is written `\\\"`");
    }
    if (!token->spaced) {
        return MEND(diag, "a number has one decimal point, a range has two dots, and an element is `v[1]`");
    }
    return MEND(diag, "write `%.*s*%.*s` for a product, `%.*s, %.*s` for two items, or leave out the space",
                SPAN_TEXT(left), SPAN_TEXT(right), SPAN_TEXT(left), SPAN_TEXT(right));
}

static bool mend_continuation(const Filter *f) {
    Span sign = filter_span(f, f->token);
    return MEND(f->builder.diag, "to go on with the line above, end that line with `%.*s` or `\\`%s", SPAN_TEXT(sign),
                f->token->kind == TOKEN_MINUS ? "; for a negative value, leave out the space" : "");
}

bool complain_of_sign(const Filter *f) {
    Span sign = filter_span(f, f->token);
    return FAIL(f->builder.diag, sign, "a line cannot start with `%.*s`%s", SPAN_TEXT(sign),
                f->token->kind == TOKEN_MINUS ? " and a space" : "") ||
           mend_continuation(f);
}

static const Context *open_command(const Filter *f) {
    for (const Context *context = filter_top(f); context > filter_bracket(f); context--) {
        if (context->kind == IN_COMMAND) {
            return context;
        }
    }
    return nullptr;
}

static void append_choice(GString *list, const char *word, bool is_last) {
    const char *separator = is_last ? " or " : ", ";
    g_string_append_printf(list, "%s`%s`", list->len ? separator : "", word);
}

bool complain_of_clause(const Filter *f, ClauseKind clause) {
    Diag *diag = f->builder.diag;
    Span span = filter_span(f, f->token);
    const char *word = clause_words[clause].about.word;
    const Context *context = open_command(f);
    g_autoptr(GString) list = g_string_new(nullptr);
    if (!context) {
        if (mend_command(f)) {
            return false;
        }
        Command command = 0;
        while (!(command_words[command].clauses & CLAUSE_BIT(clause))) {
            command++;
        }
        diag_set(diag, span, "`%s` belongs to a command, and none is open here", word);
        if (f->token == f->statement) {
            return MEND(diag, "put it on its command's line, or end that line with `\\`");
        }
        return MEND(diag, "write the command first, as in `%s E %s`", command_word(command),
                    clause_words[clause].about.usage);
    }
    const char *command = command_word(context->command);
    unsigned clauses = command_words[context->command].clauses;
    if (context->given & CLAUSE_BIT(clause)) {
        return FAIL(diag, span, "`%s` is given twice", word) || MEND(diag, "keep one, with commas between its items");
    }
    if (clause == CLAUSE_FOR && (clauses & CLAUSE_BIT(clause))) {
        return FAIL(diag, span, "`%s` takes a count after `for`, not a range", command) ||
               MEND(diag, "write `for 100 steps`, or `subject to 0 <= x <= 1` for bounds");
    }
    if (clauses & CLAUSE_BIT(clause)) {
        return FAIL(diag, span, "`%.*s` is no clause of `%s`", SPAN_TEXT(span), command) ||
               MEND(diag, "did you mean `%s`? If it is a factor, write `*` before it", word);
    }
    for (ClauseKind other = 0; other < CLAUSE_COUNT; other++) {
        if (clauses & CLAUSE_BIT(other)) {
            append_choice(list, clause_words[other].about.word, clauses >> other == 1);
        }
    }
    return FAIL(diag, span, "`%s` takes no `%s`", command, word) || MEND(diag, "it takes %s", list->str);
}

// What a newcomer most likely meant by a token that cannot stand where it does; null where nothing is known.
static const char *likely_mend(const Filter *f) {
    const Token *token = f->token;
    ContextKind bracket = filter_bracket(f)->kind;
    static const char *const definers[] = {"def", "function", "lambda", "fn", nullptr};
    if (f->statement->kind == TOKEN_NAME && g_strv_contains(definers, f->statement->name)) {
        return "define a function as `f(x) = E`, or write `x -> E`";
    }
    if (filter_bracket(f)->is_comprehension && f->pushed == TOKEN_COMMA) {
        return "a comprehension stands alone in its brackets: `f([E for i in 1..5], b)`";
    }
    switch (token->kind) {
    case TOKEN_EQUALS:
        if (expects(f, TOKEN_IN)) {
            return "write a range as `for i in 1..5`";
        }
        return bracket == IN_LIST ? "write `==` to compare, or `(a = 1, b = 2)` for a record"
                                  : "write `==` to compare; each assignment is a statement of its own";
    case TOKEN_COLON:
        if (filter_top(f)->kind == IN_HEADER && (token[1].kind != TOKEN_NUMBER || expects(f, TOKEN_THEN))) {
            return "put the statements in braces: `{ ... }`";
        }
        return "write a range as `1..5` or `2..end`; `:` alone is a whole axis, as in `A[:, 1]`";
    case TOKEN_SEMICOLON:
        return bracket == IN_STATEMENTS ? nullptr
                                        : "put commas between items, and write a matrix as `[[1, 2], [3, 4]]`";
    case TOKEN_COMMA:
        if (filter_bracket(f)->is_comprehension || expects(f, TOKEN_NUMBER) || bracket != IN_STATEMENTS) {
            return nullptr;
        }
        return "write `[a, b]` for a vector, `;` between statements, `or` between conditions, and `1.5` for a decimal";
    case TOKEN_PRIME: return "text goes in double quotes: \"...\"";
    case TOKEN_TILDE: return "`~` belongs to `fit y ~ MODEL` and `plot y ~ x`; `not` negates";
    case TOKEN_IF: return "write `if C then A else B`";
    case TOKEN_ELSE:
        return token == f->statement ? "put `else` right after the `}` of its `if`, on the same line"
                                     : "write `if C then A else B`, or `if C { ... } else { ... }`";
    case TOKEN_FOR: return "put a comprehension in brackets of its own: `[E for i in 1..5]`";
    case TOKEN_DOTS: return "a range has two ends, `1..5`; for other steps, write `linspace(a, b, n)`";
    case TOKEN_PARTIAL: return "write a partial derivative as `∂/∂x E`";
    case TOKEN_ARROW: return "write a function as `x -> E` or `(x, y) -> E`";
    case TOKEN_POWER:
        return f->previous && f->previous->kind == TOKEN_NABLA ? "write `hessian f`, or `tr(hessian f)`" : nullptr;
    default: return nullptr;
    }
}

// What the parser waits for, and a mend to go with it.
static const struct Wanted {
    int kind;
    const char *what, *mend;
} wanted[] = {
    {TOKEN_NUMBER, "a value", "add a number, a name or a bracket there"},
    {TOKEN_ELSE, "`else`", "write `if C then A else B`, or `if C { ... }` for statements"},
    {TOKEN_THEN, "`then` or `{`", "write `if C then A else B`, or `if C { ... }` for statements"},
    {TOKEN_IN, "`in`", "write a range as `for i in 1..5`"},
    {TOKEN_NAME, "a name", "write a range as `for i in 1..5`"},
    {TOKEN_CURLY, "`{`", "put the statements in braces: `{ ... }`"},
    {TOKEN_ROUND_END, "`)`", "close the bracket first"},
    {TOKEN_SQUARE_END, "`]`", "close the bracket first"},
    {TOKEN_END, "a clause or the end of the command", "see `help` for the clauses of each command"},
    {TOKEN_SEMICOLON, "the end of the statement", "start a new line, or put `;` between statements"},
};

bool complain_of_syntax(const Filter *f) {
    Diag *diag = f->builder.diag;
    const Token *token = f->token;
    Span span = filter_span(f, token);
    const struct Wanted *want = wanted;
    while (want + 1 < wanted + G_N_ELEMENTS(wanted) && !expects(f, want->kind)) {
        want++;
    }
    bool is_first = token == f->statement;
    if (token->kind == TOKEN_YYEOF || (token->starts_line && !is_first && want->kind != TOKEN_NUMBER)) {
        Span last = filter_span(f, f->previous);
        return FAIL(diag, last, "%s is missing after `%.*s`", want->what, SPAN_TEXT(last)) ||
               MEND(diag, "%s", want->mend);
    }
    if (mend_command(f)) {
        return false;
    }
    bool is_reserved = g_ascii_isalpha(span.source->text[span.start]) && token->kind != TOKEN_NAME;
    if (is_reserved && token[1].kind == TOKEN_EQUALS) {
        return FAIL(diag, span, "`%.*s` is a reserved word", SPAN_TEXT(span)) || MEND(diag, "choose another name");
    }
    const char *mend = likely_mend(f);
    if (is_first) {
        diag_set(diag, span, "a statement cannot start with `%.*s`", SPAN_TEXT(span));
        return mend ? MEND(diag, "%s", mend) : mend_continuation(f);
    }
    return FAIL(diag, span, "expected %s, not `%.*s`", want->what, SPAN_TEXT(span)) ||
           MEND(diag, "%s", mend ? mend : want->mend);
}
