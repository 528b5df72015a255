// Reads the optimizers after `with`.
#include "interp/job/body.h"

#include "base/number.h"
#include "interp/eval.h"
#include "optim/methods/methods.h"

#include <math.h>
#include <string.h>

static bool is_optimizer(Value value) {
    return value.kind == VALUE_FUNCTION && callable_is_optimizer(callable_of(value));
}

static bool refuse_name(Interp *in, const Ast *name) {
    Suggestion suggestion = {.typed = name->name};
    const GArray *entries = interp_library_help(in);
    for (guint k = 0; k < entries->len; k++) {
        const HelpEntry *entry = &g_array_index(entries, HelpEntry, k);
        if (entry->is_optimizer) {
            suggestion_offer(&suggestion, entry->name);
        }
    }
    g_auto(Value) globals = interp_globals(in);
    for (int k = 0; k < globals.record->count; k++) {
        if (is_optimizer(globals.record->field[k].value)) {
            suggestion_offer(&suggestion, globals.record->field[k].name);
        }
    }
    diag_set(in->diag, name->span, "`%s` is not an optimizer", name->name);
    return suggestion.best
               ? MEND(in->diag, "did you mean `%s`?", suggestion.best)
               : MEND(in->diag, "try `gd(0.1)`, `adam(0.01)` or `lbfgs`, or leave `with` out; `help` lists them all");
}

// A number called `momentum` does not hide the optimizer of that name.
static bool find_optimizer(Interp *in, const Ast *name, Value *out) {
    if (name->kind != AST_NAME) {
        return eval(in, name, out) && (is_optimizer(*out) || FAIL(in->diag, name->span, "this is not an optimizer"));
    }
    Setting *setting = g_steal_pointer(&in->setting);
    bool found = eval(in, name, out) && is_optimizer(*out);
    in->setting = setting;
    if (!found) {
        value_clear(out);
        *in->diag = (Diag){};
        *out = value_copy(library_get(in, name->name));
    }
    return is_optimizer(*out) || refuse_name(in, name);
}

// The call as written, with the values of its numbers: `gd(rate)` in a loop is `gd(0.1)`.
static void write_label(Entrant *entrant, const Ast *item) {
    const Callable *callable = callable_of(entrant->function);
    g_autoptr(GString) label = g_string_new(entrant->name);
    int count = item->kind == AST_CALL ? item->count - 1 : 0;
    for (int k = 0; k < count; k++) {
        const Ast *argument = item->child[k + 1];
        bool is_named = argument->kind == AST_NAMED;
        Value value = field_of(entrant->settings, is_named ? argument->name : callable->parameter[k].name);
        g_string_append(label, k == 0 ? "(" : ", ");
        if (is_named) {
            g_string_append_printf(label, "%s = ", argument->name);
            argument = argument->child[0];
        }
        g_autofree char *text = g_strdup_printf("%.*s", SPAN_TEXT(argument->span));
        bool is_plain = value.kind == VALUE_NUMBER && !value.truth;
        g_string_append(label, is_plain ? number_rounded(value.number, 7).text : g_strdelimit(text, "\t\r\n", ' '));
    }
    g_string_append(label, count > 0 ? ")" : "");
    if (label->len >= sizeof entrant->label) {
        g_string_printf(label, "%s(...)", entrant->name);
    }
    g_autofree char *cut = g_strndup(label->str, sizeof entrant->label - 1);
    const char *end = nullptr;
    g_utf8_validate(cut, -1, &end);
    g_strlcpy(entrant->label, cut, end - cut + 1);
}

// What the library's hyperparameters may be. A rate is checked in users' optimizers too.
static const struct Range {
    const char *name;
    double below;
    const char *words;
} ranges[] = {
    {"lr", INFINITY, "a positive number"},     {"beta", 1 + 0x1p-52, "between 0 and 1"},
    {"beta1", 1, "at least 0 and below 1"},    {"beta2", 1, "at least 0 and below 1"},
    {"alpha", 1 + 0x1p-52, "between 0 and 1"}, {"rho", 1 + 0x1p-52, "between 0 and 1"},
    {"eps", INFINITY, "positive or 0"},        {"weight_decay", INFINITY, "positive or 0"},
    {"lr_decay", INFINITY, "positive or 0"},   {"momentum_decay", INFINITY, "positive or 0"},
};

static bool check_range(const Entrant *entrant, const Field *setting, const struct Range *range) {
    Interp *in = entrant->in;
    g_auto(Value) value = NO_VALUE;
    bool is_schedule = setting->value.kind == VALUE_FUNCTION;
    if (!is_schedule) {
        value = value_copy(setting->value);
    } else if (!function_call(in, setting->value, 1, (Value[]){value_number(1)}, &value) ||
               !settle_known(in, &value, "a schedule")) {
        return false;
    }
    if (!value_is_numbers(value)) {
        return REFUSE(in, "`%s` must be a number or a schedule, not %s", setting->name, value_describe(value).text);
    }
    for (int64_t i = 0; i < value_count_numbers(value); i++) {
        double number = value_data(&value)[i];
        if (!(number >= 0 && number < range->below)) {
            diag_set(in->diag, in->span, "`%s` must be %s, but is %s%s", setting->name, range->words,
                     number_rounded(number, 7).text, is_schedule ? " at step 1" : "");
            return range == ranges && number < 0 &&
                   MEND(in->diag, "an optimizer goes downhill by itself; to go uphill, write `maximize`");
        }
    }
    return true;
}

static bool check_settings(const Entrant *entrant) {
    const Ast *definition = callable_of(entrant->function)->definition;
    size_t checked = definition && definition->span.source->is_library ? G_N_ELEMENTS(ranges) : 1;
    const Record *settings = entrant->settings.record;
    for (const Field *setting = settings->field; setting < settings->field + settings->count; setting++) {
        if (!definition && setting->value.kind != VALUE_NUMBER && setting->value.kind != VALUE_NONE) {
            return REFUSE(entrant->in, "`%s` of `%s` must be a number", setting->name, entrant->name);
        }
        for (size_t k = 0; definition && k < checked; k++) {
            if (strcmp(ranges[k].name, setting->name) == 0 && !check_range(entrant, setting, &ranges[k])) {
                return false;
            }
        }
    }
    return true;
}

static bool entrant_read(Interp *in, const Ast *item, Entrant *entrant) {
    *entrant = (Entrant){.in = in, .span = item->span};
    if (!find_optimizer(in, item->kind == AST_CALL ? item->child[0] : item, &entrant->function)) {
        return false;
    }
    entrant->name = entrant->function.function->name;
    in->span = item->span;
    if (!function_bind(in, entrant->function, item, &entrant->settings) ||
        !settle_known(in, &entrant->settings, "a hyperparameter")) {
        return false;
    }
    write_label(entrant, item);
    in->span = item->span;
    return check_settings(entrant);
}

void entrant_clear(Entrant *entrant) {
    value_clear(&entrant->function);
    value_clear(&entrant->settings);
}

static void clear_item(void *entrant) {
    entrant_clear(entrant);
}

GArray *entrants_read(Interp *in, const Ast *ast) {
    const Clause *clause = clause_of(ast, CLAUSE_WITH);
    g_autoptr(GArray) entrants = g_array_new(false, true, sizeof(Entrant));
    g_array_set_clear_func(entrants, clear_item);
    g_array_set_size(entrants, clause ? clause->count : 1);
    Entrant *entrant = (Entrant *)entrants->data;
    if (!clause) {
        *entrant = (Entrant){.in = in, .name = NAME("auto"), .label = "auto", .span = ast->mark};
        entrant->function = value_copy(library_get(in, entrant->name));
    }
    for (int k = 0; clause && k < clause->count; k++) {
        if (!entrant_read(in, clause->item[k], &entrant[k])) {
            return nullptr;
        }
    }
    in->span = ast->span;
    return g_steal_pointer(&entrants);
}

void entrant_for_noise(Entrant *entrant, int64_t last_step) {
    entrant_clear(entrant);
    entrant->function = value_copy(library_get(entrant->in, NAME("_prodigy")));
    entrant->settings = value_record();
    record_set(entrant->settings.record, "last", value_number((double)last_step));
    g_strlcpy(entrant->label, "auto (prodigy)", sizeof entrant->label);
}

bool entrant_fit(Entrant *entrant, const Problem *problem, const RunOptions *options) {
    const Callable *callable = callable_of(entrant->function);
    entrant->seed = options->seed;
    entrant->optimizer = (Optimizer){.name = entrant->name, .label = entrant->label, .settings = entrant->settings};
    if (callable->definition) {
        return body_fit(entrant, problem, options);
    }
    entrant->optimizer.method = method_find(entrant->name);
    if (options->clip > 0) {
        Diag warning = {};
        diag_set(&warning, entrant->span, "`clip` has no effect on `%s`, which chooses the length of its own steps",
                 entrant->name);
        entrant->in->output->warn(entrant->in->output, &warning);
    }
    return true;
}
