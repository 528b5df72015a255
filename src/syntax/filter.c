#include "syntax/filter.h"

#include "syntax/leibniz.h"
#include "syntax/lookahead.h"

// Commands and branches nest without brackets too.
constexpr int MAX_CONTEXTS = 3 * MAX_BRACKETS;

constexpr TokenSet ENDS_OPERAND = KIND(NUMBER) | KIND(TEXT) | KIND(NAME) | KIND(FIELD) | KIND(PRIME) | KIND(UNIT) |
                                  KIND(ROUND_END) | KIND(SQUARE_END) | KIND(CURLY_END) | KIND(END);
constexpr TokenSet KEYWORDS = KIND(COMMAND) | KIND(CLAUSE) | KIND(BARE_CLAUSE) | KIND(UNIT) | KIND(AT) |
                              KIND(DERIVATIVE) | KIND(AND) | KIND(OR) | KIND(NOT) | KIND(IF) | KIND(FILTER) |
                              KIND(THEN) | KIND(ELSE) | KIND(OTHERWISE) | KIND(FOR) | KIND(IN) | KIND(WHILE) |
                              KIND(IMPORT) | KIND(OPTIMIZER) | KIND(STATE);
constexpr TokenSet STARTS_ITEM = KIND(ROUND) | KIND(CALL) | KIND(COMMA) | KIND(CLAUSE) | KIND(AT) | KIND(STATE);

static bool after(const Filter *f, TokenSet kinds) {
    return kinds & TOKEN_SET(f->pushed);
}

static bool at_statement_start(const Filter *f) {
    return after(f, KIND(SEMICOLON) | KIND(CURLY));
}

// Whether what stands before is whole, so that a clause or the statement's end may follow.
static bool may_end(const Filter *f) {
    return after(f, ENDS_OPERAND | KIND(BARE_CLAUSE));
}

// Talking to the parser.

static bool push_at(Filter *f, int kind, const Token *token, Span span) {
    GRAMMAR_STYPE value = {.TOKEN_NAME = token};
    int status = grammar_push_parse(f->parser, kind, &value, &span, &f->builder);
    if (status != YYPUSH_MORE && status != 0) {
        return f->builder.expected && complain_of_syntax(f);
    }
    f->pushed = kind;
    f->after_callable = after(f, KIND(NAME) | KIND(FIELD) | KIND(PRIME) | KIND(SQUARE_END)) && !token->raised;
    return true;
}

static bool push(Filter *f, int kind) {
    f->token->is_keyword = KEYWORDS & TOKEN_SET(kind);
    return push_at(f, kind, f->token, filter_span(f, f->token));
}

// A token that was not typed.
static bool insert(Filter *f, int kind) {
    uint32_t place = f->previous ? f->previous->end : 0;
    return push_at(f, kind, f->token, (Span){&f->builder.script->source, place, place});
}

// What is open.

static bool enter(Filter *f, ContextKind kind) {
    if (f->depth + 1 == MAX_CONTEXTS) {
        return FAIL(f->builder.diag, filter_span(f, f->token), "this expression is nested too deeply") ||
               MEND(f->builder.diag, "give its parts names of their own");
    }
    if (f->depth + 1 == f->capacity) {
        f->capacity *= 2;
        f->context = g_renew(Context, f->context, f->capacity);
    }
    const Context *outer = filter_top(f);
    f->depth++;
    *filter_top(f) = (Context){
        .kind = kind,
        .command = kind == IN_COMMAND ? f->token->command : COMMAND_COUNT,
        .clause = kind == IN_POINT ? CLAUSE_AT : CLAUSE_COUNT,
        .in_optimizer = outer->in_optimizer,
        .bracket = kind <= IN_INDEX ? f->depth : outer->bracket,
        .opener = f->token,
    };
    return true;
}

static bool leave(Filter *f) {
    ContextKind kind = f->context[f->depth--].kind;
    return kind < IN_COMMAND || kind > IN_STATE || insert(f, TOKEN_END);
}

static bool leave_down_to(Filter *f, int depth) {
    while (f->depth > depth) {
        if (!leave(f)) {
            return false;
        }
    }
    return true;
}

static bool leave_to_bracket(Filter *f) {
    return leave_down_to(f, filter_top(f)->bracket);
}

// A derivative and a point reach as far as a comparison.
static bool leave_derivatives(Filter *f) {
    while (filter_top(f)->kind == IN_POINT ||
           (filter_top(f)->kind == IN_COMMAND && command_words[filter_top(f)->command].is_derivative)) {
        if (!leave(f)) {
            return false;
        }
    }
    return true;
}

static bool takes_label(const Filter *f) {
    ContextKind kind = filter_top(f)->kind;
    Holds holds = holds_at_top(f);
    return after(f, STARTS_ITEM) &&
           (kind == IN_GROUP || kind == IN_CALL || kind == IN_STATE || holds == HOLDS_POINT || holds == HOLDS_SETTINGS);
}

// One function for each sort of token.

static bool end_statement(Filter *f) {
    return at_statement_start(f) || (leave_to_bracket(f) && insert(f, TOKEN_SEMICOLON));
}

static void note_gap(const Filter *f) {
    Context *top = filter_top(f);
    if (!top->gap) {
        top->gap = f->token;
    }
}

// Before a token that starts an operand: where one has just ended, the two are factors side by side.
static bool begin_operand(Filter *f) {
    if (!after(f, ENDS_OPERAND)) {
        return true;
    }
    const Token *token = f->token;
    bool starts_with_dot = f->builder.script->source.text[token->start] == '.';
    bool is_stray_number =
        token->kind == TOKEN_NUMBER && (starts_with_dot || !after(f, KIND(ROUND_END) | KIND(SQUARE_END)));
    bool is_stray_list = token->kind == TOKEN_SQUARE && token->spaced;
    if (after(f, KIND(UNIT) | KIND(CURLY_END))) {
        return push(f, token->kind); // which the parser refuses
    }
    if (is_stray_number || is_stray_list || token->kind == TOKEN_TEXT || after(f, KIND(TEXT))) {
        return complain_of_neighbour(f);
    }
    if (token->spaced && (filter_top(f)->kind == IN_LIST || filter_top(f)->kind == IN_INDEX)) {
        note_gap(f);
    }
    return insert(f, TOKEN_BESIDE);
}

// Joins the token at hand with those up to `last`.
static void merge(Filter *f, Token *last) {
    last->start = f->token->start;
    f->token = last;
}

static bool on_clause(Filter *f, ClauseKind clause, int owner) {
    if (!leave_down_to(f, owner)) {
        return false;
    }
    if (clause == CLAUSE_SUBJECT_TO) {
        merge(f, f->token + 1);
    }
    filter_top(f)->clause = f->token->clause = clause;
    filter_top(f)->given |= CLAUSE_BIT(clause);
    return push(f, clause_words[clause].holds == HOLDS_ONE_OR_NONE ? TOKEN_BARE_CLAUSE : TOKEN_CLAUSE);
}

static bool on_command(Filter *f, Command command) {
    f->token->command = command;
    filter_bracket(f)->may_be_function = true;
    return enter(f, IN_COMMAND) && push(f, TOKEN_COMMAND);
}

// A name, a text or a ∂ where an operand starts.
static bool on_operand(Filter *f) {
    Token *token = f->token;
    if (takes_label(f) && is_label(token)) {
        token->name = token->kind == TOKEN_TEXT ? name_of(token->text) : token->name;
        bool pushed = push(f, TOKEN_LABEL);
        f->token++;
        return pushed;
    }
    Leibniz quotient;
    if (leibniz_match(f->builder.script, token, &quotient)) {
        bool has_operand = operand_follows(f, quotient.last);
        if (!leibniz_check(f->builder.diag, &quotient, has_operand)) {
            return false;
        }
        if (has_operand && !quotient.function) {
            if (!begin_operand(f)) {
                return false;
            }
            merge(f, (Token *)quotient.last);
            f->token->name = quotient.variable;
            f->token->number = quotient.order;
            filter_bracket(f)->may_be_function = true;
            return push(f, TOKEN_DERIVATIVE);
        }
    }
    return begin_operand(f) && push(f, token->kind);
}

static bool on_name_after_operand(Filter *f) {
    Token *token = f->token;
    if (holds_at_top(f) == HOLDS_COUNT && unit_named(token->name)) {
        token->unit = unit_named(token->name);
        return push(f, TOKEN_UNIT);
    }
    ClauseKind clause = clause_named(token->name);
    if (clause == CLAUSE_COUNT) {
        clause = misspelt_clause(f);
        return clause == CLAUSE_COUNT ? on_operand(f) : complain_of_clause(f, clause);
    }
    int owner = clause_owner(f, clause);
    if (owner && (clause != CLAUSE_SUBJECT_TO || is_word(token + 1, "to"))) {
        return on_clause(f, clause, owner);
    }
    bool is_start = clause == CLAUSE_AT && clause_owner(f, CLAUSE_FROM) && !is_label(token + 1);
    if (is_start) {
        return complain_of_clause(f, clause);
    }
    if (clause == CLAUSE_AT) {
        int floor = MAX(context_depth(f, IN_HEADER), MAX(context_depth(f, IN_THEN), filter_top(f)->bracket));
        return leave_down_to(f, floor) && push(f, TOKEN_AT) && enter(f, IN_POINT);
    }
    bool is_meant = token->spaced && (owner || looks_like_clause(f, token, clause)) &&
                    (token[1].spaced || context_depth(f, IN_COMMAND)) &&
                    (clause != CLAUSE_TRACE || context_depth(f, IN_COMMAND));
    return is_meant ? complain_of_clause(f, clause) : on_operand(f);
}

static bool on_name(Filter *f) {
    Token *token = f->token;
    if (may_end(f)) {
        return on_name_after_operand(f);
    }
    switch (at_statement_start(f) ? statement_word(f) : TOKEN_NAME) {
    case TOKEN_IMPORT: return push(f, TOKEN_IMPORT);
    case TOKEN_STATE: return push(f, TOKEN_STATE) && enter(f, IN_STATE);
    case TOKEN_OPTIMIZER: return push(f, TOKEN_OPTIMIZER) && enter(f, IN_HEADER);
    default: break;
    }
    if (at_statement_start(f) && is_stray_clause(f)) {
        return complain_of_clause(f, clause_named(token->name));
    }
    Command command = after(f, KIND(OPTIMIZER)) ? COMMAND_COUNT : command_named(token->name);
    if (command == COMMAND_COUNT || !operand_follows(f, token)) {
        return on_operand(f);
    }
    bool is_call = command_words[command].is_derivative && token[1].kind == TOKEN_ROUND && !token[1].spaced;
    return is_call ? on_operand(f) : on_command(f, command);
}

// ∇f(1, 2) is grad(f)(1, 2); any other ∇ is the command.
static bool on_nabla(Filter *f) {
    Token *token = f->token;
    if (!begin_operand(f)) {
        return false;
    }
    if (token[1].kind != TOKEN_NAME || token[1].spaced || token[2].kind != TOKEN_ROUND || token[2].spaced) {
        return on_command(f, COMMAND_GRAD);
    }
    token->name = NAME("grad");
    bool pushed = push(f, TOKEN_NAME) && push(f, TOKEN_CALL);
    f->token++;
    pushed = pushed && push(f, TOKEN_NAME) && push(f, TOKEN_ROUND_END);
    f->after_callable = true;
    return pushed;
}

static bool on_round(Filter *f) {
    if (f->after_callable && (after(f, KIND(NAME) | KIND(FIELD)) || !f->token->spaced)) {
        return push(f, TOKEN_CALL) && enter(f, IN_CALL);
    }
    return begin_operand(f) && push(f, TOKEN_ROUND) && enter(f, IN_GROUP);
}

static bool on_square(Filter *f) {
    if (after(f, ENDS_OPERAND & ~KIND(NUMBER)) && !f->token->spaced) {
        return push(f, TOKEN_INDEX) && enter(f, IN_INDEX);
    }
    return begin_operand(f) && push(f, TOKEN_SQUARE) && enter(f, IN_LIST);
}

static bool on_curly(Filter *f) {
    int header = may_end(f) ? context_depth(f, IN_HEADER) : 0;
    bool is_optimizer = header && f->context[header].opener->kind == TOKEN_NAME;
    if ((header && !leave_down_to(f, header - 1)) || !push(f, TOKEN_CURLY) || !enter(f, IN_STATEMENTS)) {
        return false;
    }
    filter_top(f)->in_optimizer |= is_optimizer;
    return true;
}

static bool on_closing(Filter *f) {
    bool ends_with_prime = after(f, KIND(PRIME));
    if (!(f->token->kind == TOKEN_CURLY_END ? end_statement(f) : leave_to_bracket(f))) {
        return false;
    }
    Context closed = *filter_top(f);
    if (closed.gap && !closed.is_comprehension) {
        return complain_of_gap(f, closed.gap);
    }
    if (!push(f, f->token->kind)) {
        return false;
    }
    f->depth--;
    f->after_callable =
        closed.kind == IN_GROUP ? closed.may_be_function || ends_with_prime : may_give_function(f, &closed);
    return true;
}

static bool on_sign(Filter *f) {
    const Token *token = f->token;
    if (at_statement_start(f) && token->starts_line && (token->kind == TOKEN_PLUS || token[1].spaced)) {
        return complain_of_sign(f);
    }
    if (after(f, ENDS_OPERAND) && filter_top(f)->kind == IN_LIST && looks_like_sign(token)) {
        note_gap(f);
    }
    if (after(f, KIND(POWER) | KIND(EXPONENT_MINUS))) {
        return token->kind == TOKEN_PLUS || push(f, TOKEN_EXPONENT_MINUS);
    }
    return push(f, token->kind);
}

static bool on_comma(Filter *f) {
    while (f->depth > filter_top(f)->bracket && !comma_continues(f)) {
        if (!leave(f)) {
            return false;
        }
    }
    return push(f, TOKEN_COMMA);
}

static bool on_relation(Filter *f) {
    if (!leave_derivatives(f)) {
        return false;
    }
    Token *token = f->token;
    Context *top = filter_top(f);
    top->has_equation = true;
    if (token->kind == TOKEN_EQUALS && top->clause == CLAUSE_SUBJECT_TO) {
        token->oper = OPER_EQUAL;
        return push(f, TOKEN_RELATION);
    }
    return push(f, token->kind);
}

static bool on_for(Filter *f) {
    if (at_statement_start(f)) {
        return push(f, TOKEN_FOR) && enter(f, IN_HEADER);
    }
    int owner = for_owner(f);
    if (owner) {
        return on_clause(f, CLAUSE_FOR, owner);
    }
    if (context_depth(f, IN_COMMAND) && filter_bracket(f)->kind == IN_STATEMENTS) {
        return complain_of_clause(f, CLAUSE_FOR);
    }
    filter_bracket(f)->is_comprehension = true;
    return leave_to_bracket(f) && push(f, TOKEN_FOR);
}

static bool on_if(Filter *f) {
    if (may_end(f)) {
        return leave_to_bracket(f) && push(f, TOKEN_FILTER);
    }
    filter_bracket(f)->may_be_function = true;
    return push(f, TOKEN_IF) && enter(f, IN_HEADER);
}

static bool on_then(Filter *f) {
    int header = context_depth(f, IN_HEADER);
    return (!header || leave_down_to(f, header - 1)) && push(f, TOKEN_THEN) && enter(f, IN_THEN);
}

static bool on_else(Filter *f) {
    int then = context_depth(f, IN_THEN);
    return then ? leave_down_to(f, then - 1) && push(f, TOKEN_ELSE) : push(f, TOKEN_OTHERWISE);
}

static bool on_token(Filter *f) {
    int kind = f->token->kind;
    switch (kind) {
    case TOKEN_NAME: return f->token->raised ? push(f, kind) : on_name(f);
    case TOKEN_NUMBER: return begin_operand(f) && push(f, kind);
    case TOKEN_TEXT:
    case TOKEN_PARTIAL: return on_operand(f);
    case TOKEN_NABLA: return on_nabla(f);
    case TOKEN_ROUND: return on_round(f);
    case TOKEN_SQUARE: return on_square(f);
    case TOKEN_CURLY: return on_curly(f);
    case TOKEN_ROUND_END:
    case TOKEN_SQUARE_END:
    case TOKEN_CURLY_END: return on_closing(f);
    case TOKEN_PLUS:
    case TOKEN_MINUS: return on_sign(f);
    case TOKEN_COMMA: return on_comma(f);
    case TOKEN_RELATION:
    case TOKEN_EQUALS:
    case TOKEN_TILDE:
    case TOKEN_AND:
    case TOKEN_OR: return on_relation(f);
    case TOKEN_SEMICOLON: return end_statement(f);
    case TOKEN_FOR: return on_for(f);
    case TOKEN_WHILE: return push(f, kind) && enter(f, IN_HEADER);
    case TOKEN_IF: return on_if(f);
    case TOKEN_THEN: return on_then(f);
    case TOKEN_ELSE: return on_else(f);
    case TOKEN_ARROW: filter_bracket(f)->may_be_function = true; return push(f, kind);
    default: return push(f, kind);
    }
}

Filter filter_new(Diag *diag, Script *script) {
    Filter f = {
        .builder = {.diag = diag, .script = script},
        .tokens = {.diag = diag, .script = script},
        .parser = grammar_pstate_new(),
        .pushed = TOKEN_SEMICOLON,
        .capacity = 16,
    };
    if (!f.parser) {
        g_error("out of memory");
    }
    f.context = g_new(Context, f.capacity);
    f.context[0] = (Context){.kind = IN_STATEMENTS, .command = COMMAND_COUNT, .clause = CLAUSE_COUNT};
    return f;
}

void filter_clear(Filter *f) {
    tokens_clear(&f->tokens);
    grammar_pstate_delete(f->parser);
    g_free(f->context);
}

bool filter_run(Filter *f, size_t end) {
    if (!tokens_scan(&f->tokens)) {
        return false;
    }
    for (f->token = f->tokens.token; f->token->kind != TOKEN_YYEOF && f->token->start < end; f->previous = f->token++) {
        if (f->token->starts_line && may_end(f) && !filter_line_continues(f) && !end_statement(f)) {
            return false;
        }
        if (at_statement_start(f)) {
            f->statement = f->token;
        }
        if (!on_token(f)) {
            return false;
        }
    }
    return true;
}

bool filter_finish(Filter *f) {
    if (filter_bracket(f)->opener) {
        return complain_of_open_bracket(f, filter_bracket(f)->opener);
    }
    return end_statement(f) && push(f, TOKEN_YYEOF);
}

Outlook filter_outlook(const Filter *f) {
    TokenSet expected = grammar_expected(f->parser);
    const Context *top = filter_top(f);
    Outlook outlook = {
        .starts_statement = at_statement_start(f),
        .takes_value = expected & KIND(NUMBER),
        .takes_label = takes_label(f),
        .takes_unit = (expected & KIND(UNIT)) && holds_at_top(f) == HOLDS_COUNT,
        .clause = top->clause,
        .command = top->command,
        .callee = top->kind == IN_CALL && top->opener[-1].kind == TOKEN_NAME ? top->opener[-1].name : nullptr,
    };
    for (ClauseKind clause = 0; may_end(f) && !outlook.takes_unit && clause < CLAUSE_COUNT; clause++) {
        if (clause_owner(f, clause) || (clause == CLAUSE_AT && !context_depth(f, IN_COMMAND))) {
            outlook.clauses |= CLAUSE_BIT(clause);
        }
    }
    for (const Context *context = top; context > f->context; context--) {
        outlook.open_brackets += context->kind <= IN_INDEX;
        outlook.takes_columns |=
            context->kind == IN_COMMAND && (command_words[context->command].clauses & CLAUSE_BIT(CLAUSE_OVER));
    }
    return outlook;
}
