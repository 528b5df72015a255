#include "data/rows.h"

#include "data/cell.h"

static void add_cell(RowReader *reader, Slice text, bool quoted) {
    Cell cell = {quoted ? text : cell_trim(text), quoted};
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

static void split_at_marks(RowReader *reader, Slice line) {
    char mark = reader->separator.mark ? reader->separator.mark : '\n', other = mark == ' ' ? '\t' : mark;
    reader->count = reader->width = 0;
    const char *start = line.start;
    for (const char *at = start; at < line.end; at++) {
        if (*at == mark || *at == other) {
            add_cell(reader, (Slice){start, at}, false);
            start = at + 1;
        }
    }
    add_cell(reader, (Slice){start, line.end}, false);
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

// Feeds libcsv a line with its end, which the text's last line may lack.
static bool feed(RowReader *reader, Slice line) {
    Slice end = line.end < reader->rest.start ? (Slice){line.end, reader->rest.start} : (Slice){"\n", &"\n"[1]};
    return csv_parse(&reader->parser, line.start, slice_length(line), on_cell, on_row_end, reader) ==
               slice_length(line) &&
           csv_parse(&reader->parser, end.start, slice_length(end), on_cell, on_row_end, reader) == slice_length(end);
}

static void split_quoted(RowReader *reader, Slice line, bool across_lines) {
    begin_quoted(reader, line, CSV_STRICT);
    bool fine = feed(reader, line);
    if (!fine) {
        // People type 5" nails and "Big" Jim. Such a row never reaches into the next line, so no row is swallowed.
        begin_quoted(reader, line, 0);
        if (!feed(reader, line) || !reader->row_ended) {
            split_at_marks(reader, line);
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
        split_at_marks(reader, line);
    }
}

bool rows_next(RowReader *reader, bool across_lines) {
    if (reader->rest.start == reader->rest.end) {
        return false;
    }
    Slice line = reader->source = slice_take_line(&reader->rest);
    reader->unclosed = false;
    if (memchr(line.start, '"', slice_length(line))) {
        split_quoted(reader, line, across_lines);
    } else {
        split_at_marks(reader, line);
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
