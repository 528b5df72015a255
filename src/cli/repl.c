#include "cli/repl.h"

#include "base/interrupt.h"
#include "cli/editor.h"
#include "cli/help.h"
#include "print/show.h"

#include <unistd.h>

typedef struct {
    Interp *in;
    Console *console;
    bool is_over;
} Repl;

// What help and vars write is no value, so with --json it keeps off stdout, as a picture does.
static void write_page(Repl *repl, const char *page) {
    repl->console->output.draw(&repl->console->output, page);
}

static void do_help(Repl *repl, const char *topic) {
    g_autoptr(GString) page = g_string_new(nullptr);
    const Style *style = &repl->console->output.style;
    Diag diag;
    if (!*topic) {
        help_overview(page, repl->in, style);
    } else if (!help_on(&diag, page, repl->in, topic, style)) {
        console_error(repl->console, &diag);
        return;
    }
    write_page(repl, page->str);
}

static int compare_fields(const void *a, const void *b) {
    return name_compare(((const Field *)a)->name, ((const Field *)b)->name);
}

// One line that says what a name holds.
static void append_held(GString *out, Value value, const Style *style, int room) {
    g_autoptr(GString) text = g_string_new(nullptr);
    if (value.kind == VALUE_FUNCTION) {
        g_autofree char *definition = interp_function_text(value);
        show_text(text, definition);
    } else if (value.kind == VALUE_RECORD && value.record->kind) {
        const RecordKind *kind = value.record->kind;
        g_string_printf(text, "%s ", kind->name);
        show_value_inline(text, kind->short_for ? record_get(value.record, kind->short_for) : value, style);
    } else if (value.kind == VALUE_RECORD && value_rows(value) > 1) {
        g_string_printf(text, "a table of %" G_GINT64_FORMAT " rows:", value_rows(value));
        for (int i = 0; i < value.record->count; i++) {
            show_text(g_string_append(text, i > 0 ? ", " : " "), value.record->field[i].name);
        }
    } else {
        show_value_inline(text, value, style);
    }
    size_t length = strcspn(text->str, "\n");
    if (g_utf8_strlen(text->str, (gssize)length) >= room) {
        length = g_utf8_offset_to_pointer(text->str, room - 2) - text->str;
    }
    g_string_append_printf(out, "%.*s%s", (int)length, text->str, length < text->len ? " …" : "");
}

static void do_vars(Repl *repl, const char *) {
    const Style *style = &repl->console->output.style;
    g_auto(Value) globals = interp_globals(repl->in);
    int count = globals.record->count;
    if (count == 0) {
        write_page(repl, "No name has a value yet.");
        return;
    }
    g_autofree Field *fields = g_memdup2(globals.record->field, count * sizeof *fields);
    qsort(fields, count, sizeof *fields, compare_fields);
    int width = 0;
    for (int i = 0; i < count; i++) {
        width = MAX(width, show_width(fields[i].name) + 2);
    }
    g_autoptr(GString) page = g_string_new(nullptr);
    for (int i = 0; i < count; i++) {
        show_coloured(page, style, COLOUR_BOLD, fields[i].name);
        g_string_append_printf(page, "%*s", width - show_width(fields[i].name), "");
        append_held(page, fields[i].value, style, MAX((style->width ? style->width : 100) - width, 20));
        g_string_append_c(page, '\n');
    }
    write_page(repl, page->str);
}

static void do_clear(Repl *repl, const char *names) {
    if (!*names) {
        // People who type it to wipe the screen should learn what it did.
        interp_forget(repl->in, nullptr);
        repl->console->output.note(&repl->console->output, "All names are forgotten. Ctrl-L clears the screen.");
    }
    g_auto(GStrv) words = g_strsplit_set(names, " ,", -1);
    for (char **word = words; *word; word++) {
        if (**word && !interp_forget(repl->in, name_of(*word))) {
            Diag diag;
            diag_set(&diag, NO_SPAN, "`%s` has no value", *word);
            diag_mend(&diag, "`vars` lists the names that have one");
            console_error(repl->console, &diag);
        }
    }
}

static void do_quit(Repl *repl, const char *) {
    repl->is_over = true;
}

// Each pattern's first group is the word, and its second the argument. None of them takes an assignment.
static const struct ReplCommand {
    const char *pattern;
    void (*run)(Repl *repl, const char *argument);
} commands[] = {
    {"^ *(help|\\?)(?|\\( *\"?([^()\"]*?)\"? *\\)| +(?![-+*/]?=)\"?(.*?)\"?|(?<=\\?)(.*?)|) *$", do_help},
    {"^ *(vars) *$", do_vars},
    {"^ *(clear)(?: +([\\w, ]*))?$", do_clear},
    {"^ *(quit|exit)(?:\\(\\))? *$", do_quit},
};

// The command that a line is, or null. The caller frees `word` and `argument`, which are set where they are not null.
static const struct ReplCommand *command_in(const char *line, char **word, char **argument) {
    for (size_t k = 0; k < G_N_ELEMENTS(commands) && g_utf8_validate(line, -1, nullptr); k++) {
        g_autoptr(GRegex) regex = g_regex_new(commands[k].pattern, 0, 0, nullptr);
        g_autoptr(GMatchInfo) match = nullptr;
        if (g_regex_match(regex, line, 0, &match)) {
            *word = g_match_info_fetch(match, 1);
            *argument = g_match_info_fetch(match, 2);
            return &commands[k];
        }
    }
    return nullptr;
}

static bool is_command(const char *line) {
    g_autofree char *word = nullptr;
    g_autofree char *argument = nullptr;
    return command_in(line, &word, &argument);
}

// The user's own `vars` or `clear` is shown, not obeyed.
static bool obey(Repl *repl, const char *entry) {
    g_autofree char *word = nullptr;
    g_autofree char *argument = nullptr;
    const struct ReplCommand *command = command_in(entry, &word, &argument);
    if (!command) {
        return false;
    }
    g_auto(Value) globals = interp_globals(repl->in);
    if (record_find(globals.record, name_of(word)) && (!argument || !*argument || strchr(entry, '('))) {
        return false;
    }
    command->run(repl, argument ? argument : "");
    return true;
}

// A transcript that is pasted with its prompts and answers gives its entries alone. One line that starts with ∇ is a
// gradient, unless what follows is a command or an assignment.
static char *without_prompts(const char *entry) {
    if (!g_regex_match_simple(
            "^∇ (.*\\n|(\\w+|\\w+\\(.*\\)) *=[^=]|(minimize|maximize|fit|check|explain|analyze|plot|export) |d/d)",
            entry, 0, 0)) {
        return g_strdup(entry);
    }
    GString *typed = g_string_new(nullptr);
    g_auto(GStrv) lines = g_strsplit(entry, "\n", -1);
    for (char **line = lines; *line; line++) {
        if (g_str_has_prefix(*line, "∇ ") || g_str_has_prefix(*line, "… ")) {
            g_string_append_printf(typed, "%s\n", strchr(*line, ' ') + 1);
        }
    }
    return g_string_free(typed, false);
}

static void run_entry(Repl *repl, const char *entry) {
    g_autofree char *text = g_utf8_validate(entry, -1, nullptr) ? without_prompts(entry) : g_strdup(entry);
    interrupt_raised = false;
    console_measure(repl->console);
    if (!obey(repl, text)) {
        run_source(repl->in, repl->console,
                   (Source){.name = "input", .text = text, .length = strlen(text), .first_line = 1});
    }
    if (atomic_exchange(&interrupt_raised, false)) {
        editor_drop_input();
    }
}

ExitCode repl_run(Interp *in, Console *console, bool greets) {
    Repl repl = {.in = in, .console = console};
    bool is_terminal = isatty(STDIN_FILENO);
    if (greets && is_terminal) {
        console->output.note(&console->output,
                             "nabla " NABLA_VERSION ". Type `help` to begin, and `quit` or Ctrl-D to leave.");
    }
    interrupt_raised = false;
    editor_start(in, console);
    while (!repl.is_over && !console->write_error) {
        g_autofree char *entry = editor_read(is_command);
        if (!entry) {
            break;
        }
        run_entry(&repl, entry);
    }
    editor_stop();
    return EXIT_OK;
}
