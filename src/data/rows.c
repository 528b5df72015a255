#include "data/rows.h"

#include "data/cell.h"

static void add_cell(RowReader *reader, Slice text, bool quoted) {
    bool is_bare = text.start < text.end && (signed char)*text.start > ' ' && (signed char)text.end[-1] > ' ';
    Cell cell = {quoted || is_bare ? text : cell_trim(text), quoted};
    if (cell_is_blank(&cell) && reader->separator.runs) {
        return;
    }
    if (reader->count == reader->capacity) {
        reader->capacity = MAX(2 * reader->capacity, 16);
        reader->cell = g_renew(Cell, reader->cell, reader->capacity);
    }
    reader->cell[reader->count++] = cell;
    reader->width = cell_is_blank(&cell) ? reader->width : reader->count;
}

// Splits the common line where it lies: one whose quotes, if any, are just around whole cells. False for any other,
// unless quotes are to be taken as they stand.
static bool split_in_place(RowReader *reader, Slice line, bool sees_quotes) {
    char mark = reader->separator.mark ? reader->separator.mark : '\n', other = mark == ' ' ? '\t' : mark;
    reader->count = reader->width = 0;
    for (const char *start = line.start;;) {
        bool quoted = sees_quotes && start < line.end && *start == '"';
        const char *closing = quoted ? memchr(start + 1, '"', line.end - start - 1) : nullptr;
        const char *at = closing ? closing + 1 : start;
        for (; at < line.end && *at != mark && *at != other; at++) {
            if (sees_quotes && (closing || *at == '"')) {
                return false;
            }
        }
        add_cell(reader, closing ? (Slice){start + 1, closing} : (Slice){start, at}, closing);
        if (at == line.end) {
            return true;
        }
        start = at + 1;
    }
}

static void on_cell(void *text, size_t length, void *context) {
    RowReader *reader = context;
    const char *copy = g_string_chunk_insert_len(reader->unquoted, length ? text : "", length);
    add_cell(reader, (Slice){copy, copy + length}, reader->parser.quoted);
}

static void on_row_end(int /*terminator*/, void *context) {
    ((RowReader *)context)->row_ended = true;
}

static void begin_quoted(RowReader *reader, Slice line, unsigned char options) {
    if (!reader->unquoted) {
        reader->unquoted = g_string_chunk_new(1024);
        csv_init(&reader->parser, 0);
        csv_set_blk_size(&reader->parser, 1 << 16);
    }
    csv_set_opts(&reader->parser, options);
    csv_fini(&reader->parser, nullptr, nullptr, nullptr);
    char mark = reader->separator.mark;
    bool has_tabs = mark == ' ' && memchr(line.start, '\t', slice_length(line));
    csv_set_delim(&reader->parser, has_tabs ? '\t' : mark);
    g_string_chunk_clear(reader->unquoted);
    reader->count = reader->width = 0;
    reader->row_ended = false;
}

static bool feed_part(RowReader *reader, Slice part) {
    return csv_parse(&reader->parser, part.start, slice_length(part), on_cell, on_row_end, reader) ==
           slice_length(part);
}

// Feeds libcsv a line with its end, which the text's last line may lack. Its `quoted` is only up to date between calls,
// so whatever can end a cell starts a call.
static bool feed(RowReader *reader, Slice line) {
    for (const char *start = line.start; start < line.end;) {
        const char *mark = memchr(start + 1, csv_get_delim(&reader->parser), line.end - start - 1);
        if (!feed_part(reader, (Slice){start, mark ? mark : line.end})) {
            return false;
        }
        start = mark ? mark : line.end;
    }
    static const char newline[] = "\n";
    return feed_part(reader, line.end < reader->rest.start ? (Slice){line.end, reader->rest.start}
                                                           : (Slice){newline, newline + 1});
}

static void split_quoted(RowReader *reader, Slice line, bool across_lines) {
    begin_quoted(reader, line, CSV_STRICT);
    bool fine = feed(reader, line);
    if (!fine) {
        // People type 5" nails and "Big" Jim. Such a row never reaches into the next line, so no row is swallowed.
        begin_quoted(reader, line, 0);
        if (!feed(reader, line) || !reader->row_ended) {
            split_in_place(reader, line, false);
        }
        return;
    }
    Slice after_first = reader->rest;
    while (across_lines && fine && !reader->row_ended && reader->rest.start < reader->rest.end) {
        Slice next = slice_take_line(&reader->rest);
        reader->source.end = next.end;
        fine = feed(reader, next);
    }
    reader->unclosed = !fine || !reader->row_ended;
    if (reader->unclosed) {
        reader->rest = after_first;
        reader->source = line;
        split_in_place(reader, line, false);
    }
}

bool rows_next(RowReader *reader, bool across_lines) {
    if (reader->rest.start == reader->rest.end) {
        return false;
    }
    Slice line = reader->source = slice_take_line(&reader->rest);
    reader->unclosed = false;
    if (!split_in_place(reader, line, true)) {
        split_quoted(reader, line, across_lines);
    }
    return true;
}

void rows_clear(RowReader *reader) {
    if (reader->unquoted) {
        g_string_chunk_free(reader->unquoted);
        csv_free(&reader->parser);
    }
    g_free(reader->cell);
}
