#include "cli/editor.h"

#include "base/interrupt.h"
#include "cli/complete.h"
#include "cli/highlight.h"
#include "cli/history.h"
#include "print/show.h"

#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

// Keeps readline from declaring its obsolete type `Function`, which is also a type of ours.
#define _FUNCTION_DEF // NOLINT(bugprone-reserved-identifier)
#include <readline/readline.h>

constexpr int PROMPT_WIDTH = 2;
constexpr int CANCEL_KEY = CTRL('c');
// A signal may reach another thread, and then does not end the wait for a key.
constexpr int SIGNAL_CHECK_MILLISECONDS = 100;

// Readline's callbacks take no argument.
static struct {
    Interp *in;
    const Console *console;
    bool is_terminal;
    GString *entry; // the lines before the one that is being edited
    bool is_cancelled;
    struct sigaction on_interrupt;
    char ahead[1 << 14]; // typed or pasted, and not yet seen by readline
    size_t taken, filled;
    GPtrArray *offers;
} editor;

// The entry up to a place in the line that is being edited. The caller frees it.
static char *entry_up_to(int end) {
    return g_strdup_printf("%s%s%.*s", editor.entry->str, editor.entry->len ? "\n" : "", end, rl_line_buffer);
}

// Readline draws the line plain. While it waits for a key, the same characters are drawn over it in colour.
static void colour_line(void) {
    bool is_plain_display = RL_ISSTATE(RL_STATE_READCMD) && rl_display_prompt == rl_prompt && !rl_mark_active_p() &&
                            g_str_equal(rl_variable_value("horizontal-scroll-mode"), "off") &&
                            g_str_equal(rl_variable_value("show-mode-in-prompt"), "off") &&
                            g_str_equal(rl_variable_value("mark-modified-lines"), "off");
    if (!editor.console->message_style.colour || !is_plain_display || rl_end == 0) {
        return;
    }
    Layout layout = {.prompt_width = PROMPT_WIDTH, .cursor = rl_point};
    rl_get_screen_size(&layout.rows, &layout.columns);
    g_autofree char *entry = entry_up_to(rl_end);
    g_autoptr(GString) codes = g_string_new(nullptr);
    highlight(codes, entry, strlen(entry) - rl_end, layout);
    (void)fputs(codes->str, rl_outstream);
}

// Keys.

static bool wait_for_input(int milliseconds) {
    return poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, milliseconds) > 0;
}

static int has_input(void) {
    return editor.taken < editor.filled || wait_for_input(rl_set_keyboard_input_timeout(-1) / 1000);
}

void editor_drop_input(void) {
    editor.taken = editor.filled = 0;
}

static int next_key(FILE *) {
    if (editor.taken == editor.filled) {
        colour_line();
    }
    while (true) {
        // Readline only notes a signal, such as a new window size or Ctrl-Z, and acts on it here.
        bool is_suspended = rl_pending_signal() == SIGTSTP;
        rl_check_signals();
        if (is_suspended) {
            rl_forced_update_display();
        }
        if (atomic_exchange(&interrupt_raised, false)) {
            editor_drop_input();
            return CANCEL_KEY;
        }
        if (editor.taken < editor.filled) {
            return (unsigned char)editor.ahead[editor.taken++];
        }
        if (wait_for_input(SIGNAL_CHECK_MILLISECONDS)) {
            ssize_t got = read(STDIN_FILENO, editor.ahead, sizeof editor.ahead);
            if (got == 0 || (got < 0 && errno != EINTR && errno != EAGAIN)) {
                return RL_ISSTATE(RL_STATE_READCMD) ? READERR : EOF;
            }
            editor.taken = 0;
            editor.filled = MAX(got, 0);
        }
    }
}

// Readline's own handler would take the program to be ending, and move the cursor.
static int take_back_interrupts(void) {
    return sigaction(SIGINT, &editor.on_interrupt, nullptr);
}

static int on_cancel(int count, int key) {
    editor.is_cancelled = true;
    rl_point = rl_end;
    rl_insert_text("^C");
    rl_redisplay();
    return rl_newline(count, key);
}

// Tab indents at the start of a further line, which also lets indented text be pasted.
static int on_tab(int count, int key) {
    int start = rl_point;
    while (start > 0 && rl_line_buffer[start - 1] == ' ') {
        start--;
    }
    bool is_indenting =
        start > 0 ? rl_line_buffer[start - 1] == '\n' : editor.entry->len > 0 || editor.taken < editor.filled;
    if (is_indenting) {
        rl_insert_text("  ");
        return 0;
    }
    return rl_complete(count, key);
}

static int on_line_break(int, int) {
    rl_insert_text("\n");
    return 0;
}

// Completion.

// Readline frees each.
static char *next_offer(const char *, int) {
    return editor.offers->len ? g_ptr_array_steal_index(editor.offers, 0) : nullptr;
}

static char **on_complete(const char *word, int start, int end) {
    g_autofree char *before = entry_up_to(start);
    Completion completion = complete(editor.in, before, word, rl_line_buffer + end);
    g_autoptr(GPtrArray) offers = editor.offers = completion.words;
    // Unless this is set, readline falls back on the names of files.
    rl_attempted_completion_over = !completion.wants_path;
    rl_completion_append_character = '\0';
    return rl_completion_matches(word, next_offer);
}

// Entries.

static char *read_line(const char *symbol) {
    if (!editor.is_terminal) {
        g_autofree char *line = nullptr;
        ssize_t length = getline(&line, &(size_t){0}, stdin);
        return length < 0 ? nullptr : g_strndup(line, strcspn(line, "\n"));
    }
    // Readline takes what stands between \1 and \2 to have no width.
    bool colour = editor.console->message_style.colour;
    g_autofree char *prompt = g_strdup_printf(colour ? "\1\033[" COLOUR_GREEN "m\2%s\1\033[0m\2 " : "%s ", symbol);
    rl_reset_screen_size();
    return readline(prompt);
}

// A terminal that does not mark a paste sends it as typing. Its lines arrive together, so the next one can be seen.
static bool next_line_continues(void) {
    const char *next = editor.ahead + editor.taken;
    g_autofree char *line = g_strndup(next, editor.filled - editor.taken);
    line[strcspn(line, "\r\n")] = '\0';
    return *line && parse_continues(editor.entry->str, line);
}

static bool needs_more(const char *last_line) {
    g_autofree char *text = g_strchomp(g_strdup(editor.entry->str));
    Outlook outlook = parse_outlook(text);
    bool gives_up = last_line[strspn(last_line, " \t")] == '\0' && outlook.open_brackets == 0;
    return (outlook.is_unfinished && !gives_up) || next_line_continues();
}

char *editor_read(bool (*is_whole)(const char *line)) {
    g_string_truncate(editor.entry, 0);
    editor.is_cancelled = false;
    while (true) {
        g_autofree char *line = read_line(editor.entry->len ? "…" : "∇");
        if (!line && editor.entry->len == 0) {
            return nullptr;
        }
        if (!line || editor.is_cancelled) {
            return g_strdup(editor.is_cancelled ? "" : editor.entry->str);
        }
        bool is_first = editor.entry->len == 0;
        g_string_append_printf(editor.entry, "%s%s", is_first ? "" : "\n", line);
        if ((is_first && is_whole(line)) || !needs_more(line)) {
            break;
        }
    }
    char *entry = g_strchomp(g_strdup(editor.entry->str));
    if (editor.is_terminal && *entry) {
        history_keep(entry);
    }
    return entry;
}

// Scripts are UTF-8 whatever the locale says, and so is what is typed. Readline reads the environment itself.
static void use_utf8(void) {
    if (!setlocale(LC_CTYPE, "") || !g_get_charset(nullptr)) {
        g_setenv("LC_ALL", "C.UTF-8", true);
    }
}

static void bind_keys(void) {
    rl_bind_key('\t', on_tab);
    rl_bind_keyseq("\033\r", on_line_break);
    rl_bind_keyseq("\033[A", rl_history_search_backward);
    rl_bind_keyseq("\033OA", rl_history_search_backward);
    rl_bind_keyseq("\033[B", rl_history_search_forward);
    rl_bind_keyseq("\033OB", rl_history_search_forward);
    rl_bind_key_in_map(CANCEL_KEY, on_cancel, emacs_standard_keymap);
    rl_bind_key_in_map(CANCEL_KEY, on_cancel, vi_insertion_keymap);
    rl_bind_key_in_map(CANCEL_KEY, on_cancel, vi_movement_keymap);
}

void editor_start(Interp *in, const Console *console) {
    editor.in = in;
    editor.console = console;
    editor.entry = g_string_new(nullptr);
    editor.is_terminal = isatty(STDIN_FILENO);
    if (!editor.is_terminal) {
        return;
    }
    use_utf8();
    rl_readline_name = "nabla";
    rl_outstream = stderr; // stdout holds values alone
    rl_change_environment = 0;
    sigaction(SIGINT, nullptr, &editor.on_interrupt);
    rl_startup_hook = take_back_interrupts;
    rl_getc_function = next_key;
    rl_input_available_hook = has_input;
    rl_attempted_completion_function = on_complete;
    rl_completer_word_break_characters = " \t\n\"'+-*/^@<>=!~?,;:.()[]{}";
    rl_completer_quote_characters = "\"";
    // These come before readline reads ~/.inputrc, which so has the last word.
    rl_variable_bind("show-all-if-ambiguous", "on");
    rl_variable_bind("revert-all-at-newline", "on");
    bind_keys();
    rl_initialize();
    history_load();
}

void editor_stop(void) {
    g_string_free(editor.entry, true);
    rl_clear_history();
}
