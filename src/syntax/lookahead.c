#include "syntax/lookahead.h"

int context_depth(const Filter *f, ContextKind kind) {
    for (int depth = f->depth; depth > filter_top(f)->bracket; depth--) {
        if (f->context[depth].kind == kind) {
            return depth;
        }
    }
    return 0;
}

int clause_owner(const Filter *f, ClauseKind clause) {
    int owner = 0;
    for (int depth = f->depth; depth > filter_top(f)->bracket; depth--) {
        const Context *context = &f->context[depth];
        if (context->kind != IN_COMMAND ||
            !(command_words[context->command].clauses & ~context->given & CLAUSE_BIT(clause))) {
            continue;
        }
        if (!owner || (clause == CLAUSE_AT && (context->command != COMMAND_CHECK || context->has_equation))) {
            owner = depth;
        }
    }
    return owner;
}

Holds holds_at_top(const Filter *f) {
    const Context *top = filter_top(f);
    return top->clause == CLAUSE_COUNT ? HOLDS_ONE : clause_of(top->command, top->clause)->holds;
}

bool is_word(const Token *token, const char *word) {
    return token->kind == TOKEN_NAME && g_str_equal(token->name, word);
}

bool is_label(const Token *token) {
    return (token->kind == TOKEN_NAME || token->kind == TOKEN_TEXT) && token[1].kind == TOKEN_EQUALS;
}

static bool is_range(const Token *token) {
    return token->kind == TOKEN_NAME && token[1].kind == TOKEN_IN;
}

bool looks_like_sign(const Token *token) {
    return token->spaced && token[1].kind != TOKEN_YYEOF && !token[1].spaced;
}

static bool starts_operand(const Filter *f, const Token *token) {
    if (token->starts_line) {
        return false;
    }
    switch (token->kind) {
    case TOKEN_NUMBER:
    case TOKEN_TEXT:
    case TOKEN_NAME:
    case TOKEN_ROUND:
    case TOKEN_PARTIAL:
    case TOKEN_NABLA:
    case TOKEN_NOT: return true;
    case TOKEN_YYEOF: return f->awaits_word;
    case TOKEN_SQUARE: return token->spaced;
    case TOKEN_MINUS: return looks_like_sign(token);
    case TOKEN_IF: return !filter_bracket(f)->is_comprehension;
    case TOKEN_CURLY: return !context_depth(f, IN_HEADER);
    default: return false;
    }
}

bool looks_like_clause(const Filter *f, const Token *word, ClauseKind clause) {
    const Token *next = word + 1;
    if (clause == CLAUSE_SUBJECT_TO) {
        return is_word(next, "to");
    }
    if (next->kind == TOKEN_ROUND && !next->spaced && next[next->reach + 1].kind == TOKEN_EQUALS) {
        return false;
    }
    constexpr TokenSet ENDS = KIND(YYEOF) | KIND(SEMICOLON) | KIND(ROUND_END) | KIND(CURLY_END) | KIND(FOR);
    return starts_operand(f, next) ||
           (clause_words[clause].holds == HOLDS_ONE_OR_NONE && (next->starts_line || (ENDS & TOKEN_SET(next->kind))));
}

static bool starts_clause(const Filter *f, const Token *token) {
    ClauseKind clause = token->kind == TOKEN_NAME ? clause_named(token->name) : CLAUSE_COUNT;
    return clause != CLAUSE_COUNT && clause_owner(f, clause) && looks_like_clause(f, token, clause);
}

bool operand_follows(const Filter *f, const Token *token) {
    const Token *next = token + 1;
    if (next->kind == TOKEN_NAME) {
        bool is_point = is_word(next, "at") && looks_like_clause(f, next, CLAUSE_AT);
        if (is_point || starts_clause(f, next) || (holds_at_top(f) == HOLDS_COUNT && unit_named(next->name))) {
            return false;
        }
    }
    return starts_operand(f, next);
}

static bool body_follows(const Token *token) {
    do {
        token += token->reach + 1;
    } while (token->kind != TOKEN_CURLY && token->kind != TOKEN_YYEOF && token->kind != TOKEN_SEMICOLON &&
             !token->starts_line);
    return token->kind == TOKEN_CURLY;
}

int for_owner(const Filter *f) {
    int owner = clause_owner(f, CLAUSE_FOR);
    if (!owner || !is_range(f->token + 1)) {
        return owner;
    }
    return f->context[owner].command == COMMAND_PLOT && !(f->token->starts_line && body_follows(f->token)) ? owner : 0;
}

bool filter_line_continues(const Filter *f) {
    switch (f->token->kind) {
    case TOKEN_THEN:
    case TOKEN_ELSE: return true;
    case TOKEN_CURLY: return context_depth(f, IN_HEADER);
    case TOKEN_FOR: return for_owner(f);
    default: return starts_clause(f, f->token);
    }
}

bool comma_continues(const Filter *f) {
    const Context *top = filter_top(f);
    const Token *next = f->token + 1;
    bool is_outermost = f->depth == top->bracket + 1 && filter_bracket(f)->kind == IN_STATEMENTS;
    if (top->clause == CLAUSE_COUNT) {
        return top->kind == IN_STATE || top->command == COMMAND_PLOT;
    }
    switch (holds_at_top(f)) {
    case HOLDS_ONE:
    case HOLDS_ONE_OR_NONE:
    case HOLDS_COUNT: return false;
    case HOLDS_POINT:
    case HOLDS_SETTINGS: return is_outermost || is_label(next);
    case HOLDS_NAMES:
        return is_outermost || (next->kind == TOKEN_NAME && !operand_follows(f, next) && next[1].kind != TOKEN_PRIME);
    default: return true;
    }
}

ClauseKind misspelt_clause(const Filter *f) {
    Name name = f->token->name;
    if (!f->token->spaced || !f->token[1].spaced || !starts_operand(f, f->token + 1) || strlen(name) < 3) {
        return CLAUSE_COUNT;
    }
    for (ClauseKind clause = 0; clause < CLAUSE_COUNT; clause++) {
        const char *word = clause == CLAUSE_SUBJECT_TO ? "subject" : clause_words[clause].about.word;
        bool is_near = strlen(name) <= strlen(word) || clause == CLAUSE_UNTIL;
        if (is_near && strlen(word) > 3 && clause_owner(f, clause) && name_distance(name, word) == 1) {
            return clause;
        }
    }
    return CLAUSE_COUNT;
}

int statement_word(const Filter *f) {
    const Token *token = f->token;
    const Token *next = token + 1;
    if (is_word(token, "import") && next->kind != TOKEN_EQUALS && starts_operand(f, next)) {
        return TOKEN_IMPORT;
    }
    if (next->kind != TOKEN_NAME || next->starts_line) {
        return TOKEN_NAME;
    }
    if (is_word(token, "optimizer")) {
        return TOKEN_OPTIMIZER;
    }
    return is_word(token, "state") && filter_top(f)->in_optimizer ? TOKEN_STATE : TOKEN_NAME;
}

bool is_stray_clause(const Filter *f) {
    const Token *next = f->token + 1;
    return (TOKEN_SET(next->kind) & (KIND(NAME) | KIND(NUMBER) | KIND(TEXT))) && !next->starts_line &&
           !is_word(next, "at") && clause_named(f->token->name) != CLAUSE_COUNT;
}

bool may_give_function(const Filter *f, const Context *closed) {
    if (closed->kind != IN_CALL || f->token[1].kind != TOKEN_ROUND) {
        return closed->kind == IN_INDEX;
    }
    const Token *callee = closed->opener - 1;
    return callee->kind != TOKEN_NAME || !is_textbook_function(callee->name);
}
