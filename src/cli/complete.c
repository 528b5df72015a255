#include "cli/complete.h"

#include "cli/help.h"
#include "cli/symbols.h"
#include "cli/topics.h"

typedef struct {
    Interp *in;
    Value globals;
    const char *lead;  // what readline counts to the word, but is no part of a name: the 2 of 2the, the ∇ of ∇f
    const char *typed; // the rest
    GPtrArray *words;
} Search;

// `ending` follows the word: a space, a bracket or " = ".
static void offer(Search *search, const char *word, const char *ending) {
    if (g_str_has_prefix(word, search->typed)) {
        g_ptr_array_add(search->words, g_strconcat(search->lead, word, ending, nullptr));
    }
}

static void offer_fields(Search *search, Value value, bool as_typed) {
    for (int i = 0; value.kind == VALUE_RECORD && i < value.record->count; i++) {
        const Field *field = &value.record->field[i];
        if (field->visibility != FIELD_PRIVATE || field->value.kind == VALUE_FUNCTION) {
            offer(search, as_typed ? field->name : field_plain_name(field->name), "");
        }
    }
    if (value.kind == VALUE_RECORD && value.record->kind && value.record->kind->short_for) {
        offer_fields(search, record_get(value.record, value.record->kind->short_for), as_typed);
    }
}

// The value of a path such as r.runs[2].at that ends `text`; borrowed, or NO_VALUE. Nothing is run to find it.
static Value value_at_end(const Search *search, const char *text, size_t length) {
    g_autoptr(GRegex) path = g_regex_new("(?<![.\\pL_])[\\pL_]\\w*(\\.\\w+|\\[\\d+\\])*$", 0, 0, nullptr);
    g_autoptr(GMatchInfo) match = nullptr;
    if (!g_regex_match_full(path, text, (gssize)length, 0, 0, &match, nullptr)) {
        return NO_VALUE;
    }
    g_autofree char *found = g_match_info_fetch(match, 0);
    g_auto(GStrv) steps = g_strsplit_set(found, ".[", -1);
    Value value = search->globals;
    for (char **step = steps; *step; step++) {
        int64_t index = g_ascii_strtoll(*step, nullptr, 10);
        if (value.kind == VALUE_LIST && index >= 1 && index <= value.list->count) {
            value = value.list->item[index - 1];
        } else {
            value = value.kind == VALUE_RECORD ? record_get(value.record, *step) : NO_VALUE;
        }
    }
    return value;
}

// A whole name gives its symbol, though it may also start another; so does the start of only one.
static void offer_symbols(Search *search) {
    const Symbol *last = nullptr;
    for (const Symbol *symbol = symbols; symbol->name; symbol++) {
        if (g_str_equal(symbol->name, search->typed + 1)) {
            g_ptr_array_set_size(search->words, 0);
        }
        if (g_str_has_prefix(symbol->name, search->typed + 1)) {
            g_ptr_array_add(search->words, g_strconcat(search->lead, "\\", symbol->name, " ", symbol->symbol, nullptr));
            last = symbol;
        }
        if (g_str_equal(symbol->name, search->typed + 1)) {
            break;
        }
    }
    if (last && search->words->len == 1) {
        g_ptr_array_set_size(search->words, 0);
        g_ptr_array_add(search->words, g_strconcat(search->lead, last->symbol, nullptr));
    }
}

// The names that a clause's help sets in backquotes: the settings of `using`, the measures of `until`.
static void offer_quoted(Search *search, const char *help, const char *ending) {
    g_auto(GStrv) parts = g_strsplit(help, "`", -1);
    for (char **part = parts; part[0] && part[1]; part += 2) {
        if (field_plain_name(part[1]) == name_of(part[1])) {
            offer(search, part[1], ending);
        }
    }
}

// The optional parameters in a signature such as "adam(lr = 0.001, beta1 = 0.9)".
static void offer_parameters(Search *search, const char *signature) {
    g_autoptr(GRegex) parameter = g_regex_new("(?<=[(,] |\\()\\w+(?= =|\\?)", 0, 0, nullptr);
    g_autoptr(GMatchInfo) match = nullptr;
    for (g_regex_match(parameter, signature, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, nullptr)) {
        g_autofree char *name = g_match_info_fetch(match, 0);
        offer(search, name, " = ");
    }
}

static void offer_labels(Search *search, Name callee) {
    const Field *own = record_find(search->globals.record, callee);
    if (own && own->value.kind == VALUE_FUNCTION) {
        g_autofree char *text = interp_function_text(own->value);
        g_autofree char *signature = g_strndup(text, strcspn(text, ")"));
        offer_parameters(search, signature);
        return;
    }
    int count;
    const HelpEntry *entry = help_library(search->in, &count);
    for (int k = 0; k < count; k++) {
        if (entry[k].name == callee) {
            offer_parameters(search, entry[k].signature);
        }
    }
}

static bool is_optimizer(Value value) {
    g_autofree char *text = value.kind == VALUE_FUNCTION ? interp_function_text(value) : nullptr;
    return text && g_str_has_prefix(text, "optimizer ");
}

static void offer_names(Search *search, bool optimizers) {
    const Record *globals = search->globals.record;
    for (int i = 0; i < globals->count; i++) {
        if (is_optimizer(globals->field[i].value) == optimizers) {
            offer(search, globals->field[i].name, "");
        }
    }
    int count;
    const HelpEntry *entry = help_library(search->in, &count);
    for (int k = 0; k < count; k++) {
        if (entry[k].is_optimizer == optimizers) {
            offer(search, entry[k].name, "");
        }
    }
}

// Columns become names under `over`, which is mostly typed last; until then, any table may be meant.
static void offer_columns(Search *search, const char *before, const char *after) {
    g_autofree char *line = g_strconcat(before, " ", after, nullptr);
    const char *over = strstr(line, " over ");
    if (over) {
        over += strlen(" over ");
        offer_fields(search, value_at_end(search, over, strcspn(over, " ,\n")), false);
        return;
    }
    const Record *globals = search->globals.record;
    for (int i = 0; i < globals->count; i++) {
        if (value_rows(globals->field[i].value) >= 0) {
            offer_fields(search, globals->field[i].value, false);
        }
    }
}

static void offer_values(Search *search, const Outlook *outlook, const char *before, const char *after) {
    offer_names(search, false);
    for (Command command = 0; command < COMMAND_COUNT; command++) {
        if (*search->typed || outlook->starts_statement) {
            offer(search, command_word(command), command_words[command].is_derivative ? "" : " ");
        }
    }
    if (outlook->callee && outlook->takes_label) {
        offer_labels(search, outlook->callee);
    }
    if (outlook->takes_columns) {
        offer_columns(search, before, after);
    }
}

static void offer_statement_words(Search *search, const char *before) {
    static const char *const words[] = {"for", "if", "import", "optimizer", "while"};
    for (size_t k = 0; k < G_N_ELEMENTS(words); k++) {
        offer(search, words[k], " ");
    }
    for (const Word *command = repl_commands; !*before && command->word; command++) {
        offer(search, command->word, "");
    }
}

static void offer_what_fits(Search *search, const char *before, const char *after) {
    Outlook outlook = parse_outlook(before);
    for (ClauseKind clause = 0; clause < CLAUSE_COUNT; clause++) {
        if ((outlook.clauses & CLAUSE_BIT(clause)) && !*search->lead) {
            offer(search, clause_words[clause].about.word, " ");
        }
    }
    for (Unit unit = UNIT_STEPS; outlook.takes_unit && unit <= UNIT_SECONDS; unit++) {
        offer(search, unit_words[unit], " ");
    }
    if (outlook.takes_value && outlook.clause == CLAUSE_WITH) {
        offer_names(search, true);
    } else if (outlook.takes_label && outlook.clause == CLAUSE_USING) {
        offer_quoted(search, clause_of(outlook.command, CLAUSE_USING)->about.help, " = ");
    } else if (outlook.takes_value && outlook.clause == CLAUSE_UNTIL) {
        offer_quoted(search, clause_words[CLAUSE_UNTIL].about.help, " ");
    }
    // Factors stand side by side, so a name could follow nearly anything; but a clause is the likelier.
    if (search->words->len == 0 && (outlook.takes_value || *search->typed)) {
        offer_values(search, &outlook, before, after);
    }
    if (outlook.starts_statement) {
        offer_statement_words(search, before);
    }
}

// Where the name that ends `word` starts.
static const char *name_start(const char *word) {
    const char *backslash = strrchr(word, '\\');
    if (backslash) {
        return backslash;
    }
    const char *start = word;
    for (const char *at = word; *at; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);
        if (letter != '_' && !(at == start ? g_unichar_isalpha(letter) : g_unichar_isalnum(letter))) {
            start = g_utf8_next_char(at);
        }
    }
    return start;
}

static bool ends_in_text(const char *before) {
    bool inside = false;
    for (const char *at = before; *at; at += inside && *at == '\\' && at[1] ? 2 : 1) {
        inside = *at != '\n' && inside != (*at == '"');
    }
    return inside;
}

Completion complete(Interp *in, const char *before, const char *word, const char *after) {
    g_auto(Value) globals = interp_globals(in);
    Search search = {
        .in = in, .globals = globals, .lead = "", .typed = word, .words = g_ptr_array_new_with_free_func(g_free)};
    if (!g_utf8_validate(before, -1, nullptr) || !g_utf8_validate(word, -1, nullptr)) {
        return (Completion){.words = search.words};
    }
    if (ends_in_text(before)) {
        Value indexed = g_str_has_suffix(before, "[\"") ? value_at_end(&search, before, strlen(before) - 2) : NO_VALUE;
        offer_fields(&search, indexed, true);
        return (Completion){.words = search.words, .wants_path = indexed.kind != VALUE_RECORD};
    }
    search.typed = name_start(word);
    g_autofree char *lead = g_strndup(word, search.typed - word);
    g_autofree char *context = g_strconcat(before, lead, nullptr);
    search.lead = lead;
    if (*search.typed == '\\') {
        offer_symbols(&search);
    } else if (g_str_has_suffix(context, ".") && !g_str_has_suffix(context, "..")) {
        offer_fields(&search, value_at_end(&search, context, strlen(context) - 1), false);
    } else if (g_str_equal(context, "help ") || g_str_equal(context, "?")) {
        g_autoptr(GPtrArray) words = help_words(in);
        for (guint k = 0; k < words->len; k++) {
            offer(&search, words->pdata[k], "");
        }
    } else if (g_str_has_prefix(context, "clear ")) {
        offer_fields(&search, globals, true);
    } else {
        offer_what_fits(&search, context, after);
    }
    return (Completion){.words = search.words};
}
