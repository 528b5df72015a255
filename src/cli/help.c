#include "cli/help.h"

#include "cli/topics.h"
#include "print/show.h"

constexpr int WIDEST_PROSE = 100;
constexpr int LABEL_WIDTH = 14;

const HelpEntry *help_library(Interp *in, int *count) {
    const GArray *entries = interp_library_help(in);
    *count = (int)entries->len;
    return (const HelpEntry *)entries->data;
}

static void add_words(GArray *all, const Word *table) {
    for (; table->word; table++) {
        g_array_append_val(all, *table);
    }
}

// The commands, the clauses, the language's topics and the REPL's commands, as an array of Word.
static GArray *language_words(void) {
    GArray *all = g_array_new(false, false, sizeof(Word));
    for (Command command = 0; command < COMMAND_COUNT; command++) {
        g_array_append_val(all, command_words[command].about);
    }
    for (ClauseKind clause = 0; clause < CLAUSE_COUNT; clause++) {
        g_array_append_val(all, clause_words[clause].about);
    }
    add_words(all, language_topics);
    add_words(all, repl_commands);
    return all;
}

// Optimizers form one topic, wherever they are defined.
static const char *topic_of(const HelpEntry *entry) {
    return entry->is_optimizer ? "optimizers" : entry->topic;
}

static GPtrArray *library_topics(Interp *in) {
    GPtrArray *topics = g_ptr_array_new();
    int count;
    const HelpEntry *entry = help_library(in, &count);
    for (int k = 0; k < count; k++) {
        if (!g_ptr_array_find_with_equal_func(topics, topic_of(&entry[k]), g_str_equal, nullptr)) {
            g_ptr_array_add(topics, (char *)topic_of(&entry[k]));
        }
    }
    return topics;
}

GPtrArray *help_words(Interp *in) {
    GPtrArray *words = library_topics(in);
    g_autoptr(GArray) language = language_words();
    for (guint k = 0; k < language->len; k++) {
        g_ptr_array_add(words, (char *)g_array_index(language, Word, k).word);
    }
    int count;
    const HelpEntry *entry = help_library(in, &count);
    for (int k = 0; k < count; k++) {
        g_ptr_array_add(words, (char *)entry[k].name);
    }
    return words;
}

// Pages for the terminal.

static int column_of(const GString *out) {
    const char *line = strrchr(out->str, '\n');
    return show_width(line ? line + 1 : out->str);
}

// Starts a line, unless the page is empty.
static void new_line(GString *out, int indent) {
    g_string_append_printf(out, "%s%*s", out->len ? "\n" : "", indent, "");
}

// Fills lines from where the last one stands; further ones start under that place. `Code` is coloured.
static void append_prose(GString *out, const char *text, const Style *style) {
    int indent = column_of(out);
    int room = style->width ? MIN(style->width - 1, WIDEST_PROSE) : WIDEST_PROSE;
    g_auto(GStrv) words = g_strsplit_set(text, " \n", -1);
    bool in_code = false;
    for (char **word = words; *word; word++) {
        if (**word && column_of(out) > indent) {
            if (column_of(out) + 1 + show_width(*word) > room) {
                new_line(out, indent);
            } else {
                g_string_append_c(out, ' ');
            }
        }
        for (const char *at = *word; *at; at++) {
            if (*at == '`' && style->colour) {
                in_code = !in_code;
                g_string_append(out, in_code ? "\033[" COLOUR_CYAN "m" : "\033[0m");
            } else {
                g_string_append_c(out, *at);
            }
        }
    }
    g_string_append(out, in_code ? "\033[0m" : "");
}

// A label, with its text in a column beside it, or under it where the label is too long.
static void append_row(GString *out, const char *label, int width, const char *text, const Style *style) {
    new_line(out, 2);
    show_coloured(out, style, COLOUR_BOLD, label);
    if (show_width(label) + 2 > width) {
        new_line(out, 2 + width);
    } else {
        g_string_append_printf(out, "%*s", width - show_width(label), "");
    }
    append_prose(out, text, style);
}

static void append_code(GString *out, const char *title, const char *code, const Style *style) {
    if (!code || !*code) {
        return;
    }
    g_string_append(out, "\n\n  ");
    show_coloured(out, style, COLOUR_FAINT, title);
    g_autofree char *trimmed = g_strchomp(g_strdup(code));
    g_auto(GStrv) lines = g_strsplit(trimmed, "\n", -1);
    for (char **line = lines; *line; line++) {
        new_line(out, 4);
        show_coloured(out, style, COLOUR_CYAN, *line);
    }
}

static void append_heading(GString *out, const char *usage, const char *help, const Style *style) {
    g_string_append(out, out->len ? "\n\n" : "");
    show_coloured(out, style, COLOUR_BOLD, usage);
    if (help && *help) {
        new_line(out, 2);
        append_prose(out, help, style);
    }
}

static void append_clauses(GString *out, Command command, const Style *style) {
    int width = 0;
    for (ClauseKind clause = 0; clause < CLAUSE_COUNT; clause++) {
        if (command_words[command].clauses & CLAUSE_BIT(clause)) {
            width = MAX(width, show_width(clause_words[clause].about.usage) + 2);
        }
    }
    g_string_append_c(out, '\n');
    for (ClauseKind clause = 0; clause < CLAUSE_COUNT; clause++) {
        if (command_words[command].clauses & CLAUSE_BIT(clause)) {
            const Word *about = &clause_of(command, clause)->about;
            append_row(out, about->usage, width, about->help, style);
        }
    }
}

static void append_language_entries(GString *out, const char *word, const Style *style) {
    g_autoptr(GArray) language = language_words();
    for (guint k = 0; k < language->len; k++) {
        const Word *about = &g_array_index(language, Word, k);
        if (g_str_equal(about->word, word)) {
            append_heading(out, about->usage, about->help, style);
            if (k < COMMAND_COUNT) {
                append_clauses(out, (Command)k, style);
            }
            append_code(out, "Example", about->example, style);
        }
    }
}

static void append_summary(GString *out, const char *usage, const char *help, const Style *style) {
    const char *end = help ? strstr(help, ". ") : nullptr;
    g_autofree char *sentence = end ? g_strndup(help, end + 1 - help) : g_strdup(help ? help : "");
    append_row(out, usage, 2 * LABEL_WIDTH, sentence, style);
}

static void append_library_entries(GString *out, Interp *in, const char *word, const Style *style) {
    int count;
    const HelpEntry *entry = help_library(in, &count);
    for (int k = 0; k < count; k++) {
        if (g_str_equal(entry[k].name, word)) {
            append_heading(out, entry[k].signature, entry[k].help, style);
            append_code(out, "Example", entry[k].example, style);
            append_code(out, "Source", entry[k].source, style);
        }
    }
    bool has_heading = false;
    for (int k = 0; k < count; k++) {
        if (g_str_equal(topic_of(&entry[k]), word)) {
            if (!has_heading) {
                append_heading(out, word, nullptr, style);
            }
            has_heading = true;
            append_summary(out, entry[k].signature, entry[k].help, style);
        }
    }
}

static void append_own_entry(GString *out, Interp *in, const char *word, const Style *style) {
    g_auto(Value) globals = interp_globals(in);
    const Field *field = record_find(globals.record, name_of(word));
    if (field && field->value.kind == VALUE_FUNCTION) {
        g_autofree char *text = interp_function_text(field->value);
        append_heading(out, text, "Your own function.", style);
    } else if (field) {
        g_autofree char *text = g_strdup_printf("Your own name. It holds %s.", value_describe(field->value).text);
        append_heading(out, word, text, style);
    }
}

static bool mentions(const char *text, const char *word) {
    return text && g_str_match_string(word, text, true);
}

static void append_mentions(GString *out, Interp *in, const char *word, const Style *style) {
    g_autoptr(GArray) language = language_words();
    for (guint k = 0; k < language->len; k++) {
        const Word *about = &g_array_index(language, Word, k);
        if (mentions(about->word, word) || mentions(about->help, word)) {
            append_summary(out, about->word, about->help, style);
        }
    }
    int count;
    const HelpEntry *entry = help_library(in, &count);
    for (int k = 0; k < count; k++) {
        if (mentions(entry[k].name, word) || mentions(entry[k].help, word)) {
            append_summary(out, entry[k].signature, entry[k].help, style);
        }
    }
}

bool help_on(Diag *diag, GString *out, Interp *in, const char *word, const Style *style) {
    g_autoptr(GString) page = g_string_new(nullptr);
    g_autofree char *valid = g_utf8_make_valid(word, -1);
    append_own_entry(page, in, valid, style);
    append_language_entries(page, valid, style);
    append_library_entries(page, in, valid, style);
    if (page->len == 0) {
        append_mentions(page, in, valid, style);
    }
    if (page->len > 0) {
        g_string_append(out, page->str);
        return true;
    }
    Suggestion suggestion = {.typed = valid};
    g_autoptr(GPtrArray) words = help_words(in);
    for (guint k = 0; k < words->len; k++) {
        suggestion_offer(&suggestion, words->pdata[k]);
    }
    diag_set(diag, NO_SPAN, "there is no help on `%s`", valid);
    return suggestion.best ? MEND(diag, "did you mean `%s`?", suggestion.best) : MEND(diag, "`help` lists the topics");
}

static void append_word_row(GString *out, const char *label, const Word *table, const Style *style) {
    g_autoptr(GString) words = g_string_new(nullptr);
    for (; table->word; table++) {
        g_string_append_printf(words, "%s ", table->word);
    }
    append_row(out, label, LABEL_WIDTH, words->str, style);
}

void help_overview(GString *out, Interp *in, const Style *style) {
    append_heading(out, "Type mathematics as on paper.", nullptr, style);
    append_code(out, "Try",
                "f(x) = x^2 + 2x\n"
                "f'\n"
                "check d/dx sin(x^2) = 2x cos(x^2)\n"
                "minimize f with gd(0.1) from 10\n"
                "plot ans",
                style);
    append_heading(out, "help NAME tells more of any of these, and of each function:", nullptr, style);
    g_autoptr(GString) words = g_string_new(nullptr);
    for (Command command = 0; command < COMMAND_COUNT; command++) {
        g_string_append_printf(words, "%s ", command_word(command));
    }
    append_row(out, "Commands", LABEL_WIDTH, words->str, style);
    append_word_row(out, "Language", language_topics, style);
    g_autoptr(GPtrArray) topics = library_topics(in);
    g_ptr_array_add(topics, nullptr);
    g_autofree char *library = g_strjoinv(" ", (char **)topics->pdata);
    append_row(out, "Library", LABEL_WIDTH, library, style);
    append_word_row(out, "REPL", repl_commands, style);
    g_string_append_c(out, '\n');
    new_line(out, 0);
    append_prose(
        out,
        "Tab completes, and turns `\\theta` into θ. Up and Ctrl-R find earlier entries. Ctrl-C stops a run and "
        "keeps its best point.",
        style);
}

// The reference.

static void append_section(GString *out, const char *name, const char *usage, const char *help, const char *example) {
    g_string_append_printf(out, "\n\n### %s\n\n`%s`\n\n%s", name, usage, help ? help : "");
    if (example && *example) {
        g_autofree char *trimmed = g_strchomp(g_strdup(example));
        g_string_append_printf(out, "\n\n```\n%s\n```", trimmed);
    }
}

static void append_word_section(GString *out, const Word *about) {
    append_section(out, about->word, about->usage, about->help, about->example);
}

static void append_contents(GString *out, Interp *in, const GPtrArray *topics) {
    int count;
    const HelpEntry *entry = help_library(in, &count);
    g_string_append(out, "\n\n| topic | names |\n|---|---|\n| [language](#language) |");
    for (const Word *topic = language_topics; topic->word; topic++) {
        g_string_append_printf(out, " `%s`", topic->word);
    }
    g_string_append(out, " |\n| [commands](#commands) |");
    for (Command command = 0; command < COMMAND_COUNT; command++) {
        g_string_append_printf(out, " `%s`", command_word(command));
    }
    g_string_append(out, " |\n| [clauses](#clauses) |");
    for (ClauseKind clause = 0; clause < CLAUSE_COUNT; clause++) {
        g_string_append_printf(out, " `%s`", clause_words[clause].about.word);
    }
    for (guint t = 0; t < topics->len; t++) {
        const char *topic = topics->pdata[t];
        g_string_append_printf(out, " |\n| [%s](#%s) |", topic, topic);
        for (int k = 0; k < count; k++) {
            if (g_str_equal(topic_of(&entry[k]), topic)) {
                g_string_append_printf(out, " `%s`", entry[k].name);
            }
        }
    }
    g_string_append(out, " |");
}

void help_reference(GString *out, Interp *in) {
    g_string_append(out, "# The library\n\nEvery command, clause, function and optimizer, as `help` describes it. "
                         "`nabla --reference` writes this page.");
    g_autoptr(GPtrArray) topics = library_topics(in);
    append_contents(out, in, topics);
    g_string_append(out, "\n\n## language");
    for (const Word *topic = language_topics; topic->word; topic++) {
        append_word_section(out, topic);
    }
    g_string_append(out, "\n\n## commands");
    for (Command command = 0; command < COMMAND_COUNT; command++) {
        append_word_section(out, &command_words[command].about);
    }
    g_string_append(out, "\n\n## clauses");
    for (ClauseKind clause = 0; clause < CLAUSE_COUNT; clause++) {
        append_word_section(out, &clause_words[clause].about);
        if (&clause_of(COMMAND_PLOT, clause)->about != &clause_words[clause].about) {
            append_word_section(out, &clause_of(COMMAND_PLOT, clause)->about);
        }
    }
    int count;
    const HelpEntry *entry = help_library(in, &count);
    for (guint t = 0; t < topics->len; t++) {
        g_string_append_printf(out, "\n\n## %s", (const char *)topics->pdata[t]);
        for (int k = 0; k < count; k++) {
            if (g_str_equal(topic_of(&entry[k]), topics->pdata[t])) {
                append_section(out, entry[k].name, entry[k].signature, entry[k].help, entry[k].example);
            }
        }
    }
}
