// Whole files, in and out.
#pragma once

#include "base/diag.h"

#include <glib.h>

// A run of characters that lies in someone else's memory.
typedef struct {
    const char *start, *end;
} Slice;

static inline size_t slice_length(Slice slice) {
    return slice.end - slice.start;
}

static inline Slice slice_of_bytes(GBytes *bytes) {
    size_t size = 0;
    const char *start = g_bytes_get_data(bytes, &size);
    return size ? (Slice){start, start + size} : (Slice){"", ""};
}

// Pipes too.
[[nodiscard]] GBytes *file_read(Diag *diag, const char *path);
// All that is left of an open file, which stays open. `path` is how errors call it.
[[nodiscard]] GBytes *file_read_stream(Diag *diag, const char *path, int descriptor);
// Converted from `encoding` unless that is null, and without a byte order mark. What is taken from it still needs
// file_check_text, so that a table of numbers is not read twice.
[[nodiscard]] GBytes *file_read_text(Diag *diag, const char *path, const char *encoding);
// Refuses a part of `whole` that is not UTF-8, and says where.
[[nodiscard]] bool file_check_text(Diag *diag, const char *path, Slice whole, Slice part);

// Replaces the file whole or not at all, keeping its permissions and any link to it.
[[nodiscard]] bool file_write(Diag *diag, const char *path, const char *bytes, size_t size);

// Lines end with LF, CRLF or CR.
int64_t slice_count_line_ends(Slice slice);
// The line, from 1, that holds `at`.
int64_t slice_line_at(Slice whole, const char *at);
// Takes the first line off `rest`, and returns it without its end.
Slice slice_take_line(Slice *rest);
