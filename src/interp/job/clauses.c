// Reads `for`, `until`, `trace` and `using`.
#include "interp/job/parts.h"

#include "interp/eval.h"

#include <math.h>
#include <string.h>

constexpr double CHECKPOINT_SECONDS = 60;

const Ast *job_option(const Ast *ast, const char *name) {
    const Clause *clause = clause_of(ast, CLAUSE_USING);
    for (int k = 0; clause && k < clause->count; k++) {
        if (strcmp(clause->item[k]->name, name) == 0) {
            return clause->item[k]->child[0];
        }
    }
    return nullptr;
}

static bool read_positive(Interp *in, const Ast *ast, const char *what, double *out) {
    return eval_number(in, ast, what, out) && (*out > 0 || FAIL(in->diag, ast->span, "%s must be positive", what));
}

static bool read_positive_count(Interp *in, const Ast *ast, const char *what, int64_t *out) {
    return eval_count(in, ast, what, out) && (*out > 0 || FAIL(in->diag, ast->span, "%s must be at least 1", what));
}

static bool read_truth(Interp *in, const Ast *ast, const char *what, bool *out) {
    double number = 0;
    if (!eval_number(in, ast, what, &number)) {
        return false;
    }
    *out = number != 0;
    return number == 0 || number == 1 || FAIL(in->diag, ast->span, "%s must be true or false", what);
}

static bool read_text(Interp *in, const Ast *ast, const char *what, Value *out) {
    const char *text = nullptr;
    in->span = ast->span;
    return eval_known(in, ast, what, out) && as_text(in, *out, what, &text);
}

static bool read_budget(Interp *in, const Clause *clause, Budget *budget) {
    const Ast *amount = clause->item[0];
    if (clause->unit == UNIT_STEPS) {
        int64_t steps = 0;
        bool ok = eval_count(in, amount, "the number of steps", &steps);
        *budget = (Budget){BUDGET_STEPS, (double)steps};
        return ok;
    }
    bool is_time = clause->unit == UNIT_SECONDS;
    const char *what = is_time ? "the number of seconds" : "the number of epochs";
    budget->unit = is_time ? BUDGET_SECONDS : BUDGET_EPOCHS;
    return eval_number(in, amount, what, &budget->amount) &&
           (budget->amount >= 0 || FAIL(in->diag, amount->span, "%s cannot be negative", what));
}

static bool refuse_until(Interp *in, const Ast *ast) {
    return FAIL(in->diag, ast->span,
                "`until` takes tests of `gradient`, `change`, `move` and `value`, joined by `or`") ||
           MEND(in->diag, "write it like `until gradient < 1e-6 or value < 0.01`");
}

static bool read_until_value(Interp *in, const Ast *limit, bool is_below, bool maximize, Until *until) {
    double number = 0;
    if (!eval_number(in, limit, "the limit", &number)) {
        return false;
    }
    number = maximize ? -number : number;
    if (is_below != maximize) {
        until->below = until->has_below ? fmax(until->below, number) : number;
        until->has_below = true;
    } else {
        until->above = until->has_above ? fmin(until->above, number) : number;
        until->has_above = true;
    }
    return true;
}

static bool read_until_test(Interp *in, const Ast *ast, bool maximize, Until *until) {
    if (ast->kind != AST_COMPARE || ast->count != 2 || ast->child[0]->kind != AST_NAME ||
        ast->relations[0] > OPER_AT_LEAST) {
        return refuse_until(in, ast);
    }
    Name name = ast->child[0]->name;
    bool is_below = ast->relations[0] <= OPER_AT_MOST;
    if (name == NAME("value")) {
        return read_until_value(in, ast->child[1], is_below, maximize, until);
    }
    double *limit = name == NAME("gradient") ? &until->gradient : nullptr;
    limit = name == NAME("change") ? &until->change : limit;
    limit = name == NAME("move") ? &until->move : limit;
    double number = 0;
    if (!limit || !is_below) {
        return refuse_until(in, ast);
    }
    if (!read_positive(in, ast->child[1], "the limit", &number)) {
        return false;
    }
    *limit = fmax(*limit, number);
    return true;
}

static bool read_until(Interp *in, const Ast *ast, bool maximize, Until *until) {
    until->given = true;
    for (; ast->kind == AST_BINARY && ast->oper == OPER_OR; ast = ast->child[0]) {
        if (!read_until(in, ast->child[1], maximize, until)) {
            return false;
        }
    }
    return read_until_test(in, ast, maximize, until);
}

static bool read_batch(Interp *in, const Ast *ast, Clauses *out) {
    return read_positive_count(in, ast, "`batch`", &out->batch);
}

static bool read_shuffle(Interp *in, const Ast *ast, Clauses *out) {
    return read_truth(in, ast, "`shuffle`", &out->shuffle);
}

static bool read_patience(Interp *in, const Ast *ast, Clauses *out) {
    return read_positive_count(in, ast, "`patience`", &out->patience);
}

static bool read_clip(Interp *in, const Ast *ast, Clauses *out) {
    bool ok = read_positive(in, ast, "`clip`", &out->options.clip);
    out->options.clip = isinf(out->options.clip) ? 0 : out->options.clip;
    return ok;
}

static bool read_restarts(Interp *in, const Ast *ast, Clauses *out) {
    return eval_count(in, ast, "`restarts`", &out->options.restarts);
}

static bool read_seed(Interp *in, const Ast *ast, Clauses *out) {
    int64_t seed = 0;
    out->has_seed = eval_count(in, ast, "`seed`", &seed);
    out->options.seed = seed;
    return out->has_seed;
}

static bool read_checkpoint(Interp *in, const Ast *ast, Clauses *out) {
    g_auto(Value) path = NO_VALUE;
    if (!read_text(in, ast, "`checkpoint`", &path)) {
        return false;
    }
    out->checkpoint = resolve_path(in, path.text->chars);
    return g_str_has_suffix(out->checkpoint, ".json") || FAIL(in->diag, ast->span, "a checkpoint is a JSON file") ||
           MEND(in->diag, "end its name with .json");
}

static bool read_checkpoint_every(Interp *in, const Ast *ast, Clauses *out) {
    return read_positive(in, ast, "`checkpoint_every`", &out->checkpoint_seconds);
}

static bool read_track(Interp *in, const Ast *ast, Clauses *out) {
    if (ast->kind != AST_RECORD) {
        return FAIL(in->diag, ast->span, "`track` takes names for the history's new columns") ||
               MEND(in->diag, "write `track = (name = %.*s)`", SPAN_TEXT(ast->span));
    }
    static const char *const taken[] = {"step", "value", "gradient", "move", "validation", "at", nullptr};
    for (int k = 0; k < ast->count; k++) {
        if (g_strv_contains(taken, ast->child[k]->name)) {
            return FAIL(in->diag, ast->child[k]->span, "the history has a column `%s` already", ast->child[k]->name) ||
                   MEND(in->diag, "choose another name");
        }
    }
    out->track = ast;
    return true;
}

static bool read_expect(Interp *in, const Ast *ast, Clauses *out) {
    g_auto(Value) name = NO_VALUE;
    if (!read_text(in, ast, "`expect`", &name)) {
        return false;
    }
    g_autoptr(GString) all = g_string_new(nullptr);
    for (Status status = STATUS_CONVERGED; status < STATUS_COUNT; status++) {
        if (strcmp(name.text->chars, status_names[status]) == 0) {
            out->expected = status;
            return true;
        }
        g_string_append_printf(all, "%s\"%s\"", all->len ? ", " : "", status_names[status]);
    }
    return FAIL(in->diag, ast->span, "no run ends with this status") || MEND(in->diag, "write one of %s", all->str);
}

static bool read_likelihood(Interp *in, const Ast *ast, Clauses *out) {
    return read_truth(in, ast, "`likelihood`", &out->likelihood);
}

static const struct Option {
    const char *name;
    bool (*read)(Interp *in, const Ast *ast, Clauses *out); // null where it is read later
    const char *needs;                                      // another option
} options[] = {
    {"batch", read_batch, nullptr},
    {"shuffle", read_shuffle, nullptr},
    {"validate", nullptr, nullptr},
    {"patience", read_patience, "validate"},
    {"clip", read_clip, nullptr},
    {"restarts", read_restarts, nullptr},
    {"seed", read_seed, nullptr},
    {"checkpoint", read_checkpoint, nullptr},
    {"checkpoint_every", read_checkpoint_every, "checkpoint"},
    {"track", read_track, nullptr},
    {"expect", read_expect, nullptr},
    {"likelihood", read_likelihood, nullptr},
};

static bool refuse_option(Interp *in, const Ast *item, const Goal *goal) {
    Suggestion suggestion = {.typed = item->name};
    g_autoptr(GString) all = g_string_new(nullptr);
    for (size_t k = 0; k < G_N_ELEMENTS(options); k++) {
        suggestion_offer(&suggestion, options[k].name);
        g_string_append_printf(all, "%s%s", k ? ", " : "", options[k].name);
    }
    for (const char *const *name = goal->options; name && *name; name++) {
        suggestion_offer(&suggestion, *name);
        g_string_append_printf(all, ", %s", *name);
    }
    diag_set(in->diag, item->span, "`using` has no option `%s` here", item->name);
    return suggestion.best ? MEND(in->diag, "did you mean `%s`?", suggestion.best)
                           : MEND(in->diag, "the options are %s", all->str);
}

static bool read_option(Interp *in, const Ast *command, const Ast *item, const Goal *goal, Clauses *out) {
    for (const struct Option *option = options; option < options + G_N_ELEMENTS(options); option++) {
        if (strcmp(option->name, item->name) != 0) {
            continue;
        }
        if (option->needs && !job_option(command, option->needs)) {
            return FAIL(in->diag, item->span, "`%s` does nothing without `%s`", option->name, option->needs) ||
                   MEND(in->diag, "add `%s = ...` after `using`", option->needs);
        }
        return !option->read || option->read(in, item->child[0], out);
    }
    return (goal->options && g_strv_contains(goal->options, item->name)) || refuse_option(in, item, goal);
}

bool clauses_read(Interp *in, const Ast *ast, const Goal *goal, Clauses *out) {
    *out = (Clauses){.options = {.seed = in->seed, .output = in->output, .keeps_history = true},
                     .shuffle = true,
                     .checkpoint_seconds = CHECKPOINT_SECONDS};
    const Clause *budget = clause_of(ast, CLAUSE_FOR);
    const Clause *until = clause_of(ast, CLAUSE_UNTIL);
    const Clause *trace = clause_of(ast, CLAUSE_TRACE);
    const Clause *using = clause_of(ast, CLAUSE_USING);
    RunOptions *run = &out->options;
    run->trace_every = trace ? 1 : 0;
    if ((budget && !read_budget(in, budget, &run->budget)) ||
        (until && !read_until(in, until->item[0], ast->command == COMMAND_MAXIMIZE, &run->until)) ||
        (trace && trace->count > 0 &&
         !read_positive_count(in, trace->item[0], "the number after `trace`", &run->trace_every))) {
        return false;
    }
    for (int k = 0; using && k < using->count; k++) {
        if (!read_option(in, ast, using->item[k], goal, out)) {
            return false;
        }
    }
    if (out->batch > 0 && !clause_of(ast, CLAUSE_OVER)) {
        return FAIL(in->diag, job_option(ast, "batch")->span, "`batch` needs to know which arrays hold the rows") ||
               MEND(in->diag, "name them, as in `over X, y`");
    }
    return true;
}
