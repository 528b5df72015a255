#include "cli/history.h"

#include "data/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include <readline/history.h>

constexpr int MOST_ENTRIES = 2000;

static char *history_path(void) {
    return g_build_filename(g_get_user_state_dir(), "nabla", "history", nullptr);
}

// A history that cannot be read or written is no reason to stop: the entries are then kept for this session alone.

void history_load(void) {
    stifle_history(MOST_ENTRIES);
    g_autofree char *path = history_path();
    g_autofree char *text = nullptr;
    if (!g_file_get_contents(path, &text, nullptr, nullptr)) {
        return;
    }
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    int count = (int)g_strv_length(lines);
    char **kept = lines + MAX(count - 1 - MOST_ENTRIES, 0);
    for (char **line = kept; *line; line++) {
        g_autofree char *entry = g_strcompress(*line);
        if (*entry) {
            add_history(entry);
        }
    }
    if (count > 2 * MOST_ENTRIES) {
        Diag diag;
        g_autofree char *shorter = g_strjoinv("\n", kept);
        [[maybe_unused]] bool written = file_write(&diag, path, shorter, strlen(shorter));
    }
}

// Only backslashes and line breaks are escaped, so that the file can be read and searched.
static GString *line_of(const char *entry) {
    GString *line = g_string_new(entry);
    g_string_replace(line, "\\", "\\\\", 0);
    g_string_replace(line, "\n", "\\n", 0);
    return g_string_append_c(line, '\n');
}

void history_keep(const char *entry) {
    const HIST_ENTRY *last = history_get(history_base + history_length - 1);
    if (last && g_str_equal(last->line, entry)) {
        return;
    }
    add_history(entry);
    g_autofree char *path = history_path();
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0700);
    int descriptor = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (descriptor >= 0) {
        g_autoptr(GString) line = line_of(entry);
        [[maybe_unused]] ssize_t written = write(descriptor, line->str, line->len);
        close(descriptor);
    }
}
