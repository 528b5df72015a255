// Commands and their clauses, held to the forms that words.c gives them.
#include "syntax/ambiguity.h"
#include "syntax/build.h"
#include "syntax/words.h"

static bool check_subject(Diag *diag, Command command, Ast *subject) {
    bool takes_equation = command == COMMAND_CHECK || command == COMMAND_PLOT;
    if (takes_equation && is_bare(subject, AST_COMPARE) && subject->count == 2 && subject->relations[0] == OPER_EQUAL) {
        subject->kind = AST_EQUATION;
    }
    if (command == COMMAND_FIT && subject->kind != AST_MODEL) {
        diag_set(diag, subject->kind == AST_EQUATION ? subject->mark : subject->span,
                 "`fit` needs `~` between the data and the model");
        return subject->kind == AST_EQUATION ? MEND(diag, "write `fit %.*s ~ %.*s`", SPAN_TEXT(subject->child[0]->span),
                                                    SPAN_TEXT(subject->child[1]->span))
                                             : MEND(diag, "write it as `fit y ~ a*x + b over \"data.csv\"`");
    }
    if (subject->kind == AST_EQUATION && !takes_equation) {
        return FAIL(diag, subject->mark, "`%s` takes an expression, not an equation", command_word(command)) ||
               MEND(diag, "write `%s %.*s`", command_word(command), SPAN_TEXT(subject->child[1]->span));
    }
    if (subject->kind == AST_MODEL && command != COMMAND_FIT && command != COMMAND_PLOT) {
        return FAIL(diag, subject->mark, "`~` belongs to `fit` and `plot`") ||
               MEND(diag, "write `fit %.*s`", SPAN_TEXT(subject->span));
    }
    return true;
}

Ast *build_command(Builder *b, const Token *word, Ast *subjects) {
    for (int k = 0; k < subjects->count; k++) {
        if (!check_subject(b->diag, word->command, (Ast *)subjects->child[k])) {
            return nullptr;
        }
    }
    Ast *command = build_as(subjects, AST_COMMAND, span_join(token_span(b->script, word), subjects->span));
    command->mark = token_span(b->script, word);
    command->command = word->command;
    command->clauses = ARENA_NEW(&b->script->arena, const Clause *, CLAUSE_COUNT);
    bool is_clear = !command_words[word->command].is_derivative || check_derivative_reach(b->diag, command, word);
    return is_clear ? command : nullptr;
}

static bool is_constraint(const Ast *item) {
    bool fits = item->kind == AST_COMPARE;
    for (int k = 0; fits && k + 1 < item->count; k++) {
        fits = item->relations[k] != OPER_UNEQUAL;
    }
    return fits;
}

// Null where the item fits, and otherwise what it should have been.
static const char *misfit(Holds holds, const Ast *item) {
    bool is_value = item->kind != AST_NAMED && item->kind != AST_IN;
    switch (holds) {
    case HOLDS_OPTIMIZERS: return item->kind == AST_NAME || item->kind == AST_CALL ? nullptr : "an optimizer";
    case HOLDS_POINT: return item->kind != AST_IN ? nullptr : "a point";
    case HOLDS_NAMES: return item->kind == AST_NAME ? nullptr : "the names of unknowns";
    case HOLDS_SETTINGS: return item->kind == AST_NAMED ? nullptr : "settings of the form `name = value`";
    case HOLDS_COMPARISONS: return is_constraint(item) ? nullptr : "comparisons with `<=`, `>=` or `==`";
    case HOLDS_RANGES: return item->kind == AST_IN ? nullptr : "ranges of the form `x in -3..3`";
    default: return is_value ? nullptr : "a value";
    }
}

// Constraints may be joined by `and` as well as by commas.
static void add_constraints(Builder *b, Ast *list, const Ast *item) {
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    g_ptr_array_add(pending, (void *)item);
    while (pending->len) {
        const Ast *next = g_ptr_array_steal_index(pending, pending->len - 1);
        if (next->kind == AST_BINARY && next->oper == OPER_AND) {
            g_ptr_array_add(pending, (void *)next->child[1]);
            g_ptr_array_add(pending, (void *)next->child[0]);
        } else {
            build_add(b, list, next);
        }
    }
}

bool check_point(Diag *diag, const Ast *items) {
    for (int k = 1; k < items->count; k++) {
        if (without_signs(items->child[k])->kind == AST_NUMBER) {
            Span all = span_join(items->child[0]->span, ast_last(items)->span);
            return FAIL(diag, all, "a point of several numbers needs brackets, or a name for each") ||
                   MEND(diag, "write it as `(1, 2)` or `x = 1, y = 2`");
        }
    }
    return check_names_differ(diag, items, false);
}

static bool check_clause(Diag *diag, Command command, const Token *word, const Clause *clause, const Ast *items) {
    const Word *about = &clause_of(command, word->clause)->about;
    Holds holds = clause_of(command, word->clause)->holds;
    for (int k = 0; k < items->count; k++) {
        const char *wanted = misfit(holds, items->child[k]);
        if (wanted) {
            const char *last_line = strrchr(about->example, '\n');
            return FAIL(diag, items->child[k]->span, "`%s` takes %s", about->word, wanted) ||
                   MEND(diag, "as in `%s`", last_line ? last_line + 1 : about->example);
        }
    }
    if (holds == HOLDS_COUNT && clause->unit == UNIT_NONE) {
        return FAIL(diag, clause->span, "this count has no unit") ||
               MEND(diag, "write it as `for 100 steps`, `for 10 epochs` or `for 5 seconds`");
    }
    return holds == HOLDS_POINT ? check_point(diag, items) : check_names_differ(diag, items, holds == HOLDS_NAMES);
}

Ast *build_clause(Builder *b, Ast *command, const Token *word, const Ast *items, const Token *unit) {
    Span span = token_span(b->script, word);
    Ast *list = build(b, AST_LIST, span);
    for (int k = 0; items && k < items->count; k++) {
        if (word->clause == CLAUSE_SUBJECT_TO) {
            add_constraints(b, list, items->child[k]);
        } else {
            build_add(b, list, items->child[k]);
        }
    }
    span.end = items ? items->span.end : span.end;
    span.end = command->span.end = unit ? unit->end : span.end;
    Clause *clause = ARENA_NEW(&b->script->arena, Clause, 1);
    *clause = (Clause){.span = span, .unit = unit ? unit->unit : UNIT_NONE, .count = list->count, .item = list->child};
    command->clauses[word->clause] = clause;
    return check_clause(b->diag, command->command, word, clause, list) ? command : nullptr;
}

Ast *build_command_end(Builder *b, Ast *command) {
    if (command->command == COMMAND_EXPORT && !command->clauses[CLAUSE_TO]) {
        diag_set(b->diag, command->span, "`export` needs a file to write");
        diag_mend(b->diag, "write `%.*s to \"f.c\"`", SPAN_TEXT(command->span));
        return nullptr;
    }
    return command;
}
