// Reads the rows of a text table into columns, a chunk of the file to a thread.
//
// A column's type and decimal mark follow from all of its cells. The first rows give a guess; the file is read under
// it, and read again in the rare case that a later cell overturns it.
#include "base/interrupt.h"
#include "base/number.h"
#include "base/threads.h"
#include "data/formats.h"
#include "data/layout.h"
#include "data/sample.h"

#include <inttypes.h>
#include <math.h>

constexpr size_t CHUNK_BYTES = 1 << 19;
constexpr size_t GUESS_BYTES = 1 << 15;
constexpr int RECENT_TEXTS = 1024;

typedef struct {
    bool is_text;
    char decimal;
    bool settled; // no further number can show that the decimal mark is the other one
    Value value;
    double *numbers;
} Column;

// What one thread has seen of a column.
typedef struct {
    unsigned kinds;
    const char *two_way_row; // the first with a cell such as 1,250
} Evidence;

typedef enum : uint8_t { FAULT_NONE, FAULT_QUOTE, FAULT_WIDTH, FAULT_BYTES } Fault;

typedef struct {
    Slice text;
    int64_t first, count; // its rows in the columns
    Fault fault;
    Slice faulty_row;
} Chunk;

typedef struct {
    const Layout *layout;
    const LoadOptions *options;
    Column *column;
    Evidence *evidence; // by thread, then column
    bool all_settled;   // every column holds numbers, with the same settled decimal mark
    Chunk *chunk;
    int64_t chunk_count, rows;
} Reading;

// The common line, of plain numbers only, needs no splitting. Returns the next line, or null where this is no such
// line.
static const char *read_plain_line(const Reading *reading, const char *at, const char *end, int64_t row) {
    const Column *column = reading->column;
    Separator separator = reading->layout->separator;
    char decimal = column->decimal;
    for (int k = 0, last = reading->layout->columns - 1;; k++) {
        while (at < end && *at == ' ') {
            at++;
        }
        at = number_read(at, end, decimal, &column[k].numbers[row]);
        if (!at || at == end) {
            return nullptr;
        }
        if (k == last) {
            break;
        }
        if (*at++ != separator.mark) {
            return nullptr;
        }
    }
    at += *at == '\r' && at + 1 < end;
    return *at == '\n' ? at + 1 : nullptr;
}

// Labels repeat, so equal cells of a chunk mostly share one text.
static bool read_text_cell(const Cell *cell, Value recent[RECENT_TEXTS], Value *out) {
    Slice text = cell->text;
    text.start += cell_is_guarded(text);
    size_t length = slice_length(text);
    unsigned hash = 0;
    bool plain = true;
    for (size_t i = 0; i < length; i++) {
        hash = 31 * hash + (unsigned char)text.start[i];
        plain &= (signed char)text.start[i] > 0;
    }
    Value *slot = &recent[hash % RECENT_TEXTS];
    if (slot->kind == VALUE_TEXT && slot->text->length == length &&
        memcmp(slot->text->chars, text.start, length) == 0) {
        *out = value_copy(*slot);
        return true;
    }
    if (!plain && !g_utf8_validate_len(text.start, length, nullptr)) {
        return false;
    }
    // macOS writes é as e and an accent, which would not equal the é that a user types.
    g_autofree char *composed = plain || cell->quoted ? nullptr : g_utf8_normalize(text.start, length, G_NORMALIZE_NFC);
    *out = *slot = composed ? value_text(composed) : value_text_of_length(text.start, length);
    return true;
}

static Fault read_cells(const Reading *reading, const RowReader *reader, int64_t row, Evidence *evidence,
                        Value *recent) {
    const Layout *layout = reading->layout;
    if (reader->unclosed) {
        return FAULT_QUOTE;
    }
    bool is_long = reader->width > layout->columns;
    Cell extra = is_long ? reader->cell[layout->columns] : (Cell){};
    bool is_comment = is_long && !extra.quoted && slice_length(extra.text) == 1 && *extra.text.start == '#';
    if (reader->count < layout->needed || (is_long && !is_comment)) {
        return FAULT_WIDTH;
    }
    for (int k = 0; k < layout->columns; k++) {
        const Column *column = &reading->column[k];
        const Cell *cell =
            k < reader->count ? &reader->cell[k] : &(Cell){{reader->source.end, reader->source.end}, false};
        if (column->is_text) {
            if (!read_text_cell(cell, recent, &column->value.list->item[row])) {
                return FAULT_BYTES;
            }
        } else if (!column->settled || number_read(cell->text.start, cell->text.end, column->decimal,
                                                   &column->numbers[row]) != cell->text.end) {
            CellKind kind = cell_read(cell->text, column->decimal, &column->numbers[row]);
            evidence[k].kinds |= kind;
            if (kind >= CELL_POINT_OR_MORE &&
                (!evidence[k].two_way_row || reader->source.start < evidence[k].two_way_row)) {
                evidence[k].two_way_row = reader->source.start;
            }
        }
    }
    return FAULT_NONE;
}

// Files that were joined end to end repeat their header.
static bool repeats_header(const Layout *layout, Slice row) {
    size_t length = slice_length(row);
    return layout->needed && length == slice_length(layout->header) &&
           memcmp(row.start, layout->header.start, length) == 0 &&
           cell_kind((Slice){row.start, row.start + 1}) != CELL_WHOLE;
}

static void read_chunk(void *context, int64_t index, int thread) {
    const Reading *reading = context;
    const Layout *layout = reading->layout;
    Chunk *chunk = &reading->chunk[index];
    g_auto(RowReader) reader = {.rest = chunk->text, .separator = layout->separator};
    Value recent[RECENT_TEXTS] = {};
    int64_t row = chunk->first;
    while (reader.rest.start < reader.rest.end && !chunk->fault && !interrupt_pending()) {
        const char *next =
            reading->all_settled ? read_plain_line(reading, reader.rest.start, reader.rest.end, row) : nullptr;
        if (next) {
            reader.rest.start = next;
            row++;
        } else if (line_is_comment(reader.rest, layout->hash_rows)) {
            slice_take_line(&reader.rest);
        } else {
            bool has_hash = *reader.rest.start == '#';
            rows_next(&reader, true);
            if (reader.width && !repeats_header(layout, reader.source) &&
                !(has_hash && reader.count < layout->needed)) {
                chunk->fault =
                    read_cells(reading, &reader, row++, &reading->evidence[thread * layout->columns], recent);
                chunk->faulty_row = reader.source;
            }
        }
    }
    chunk->count = row - chunk->first;
}

static void count_lines(void *context, int64_t index, int /*thread*/) {
    Chunk *chunk = &((Reading *)context)->chunk[index];
    chunk->count = slice_count_line_ends(chunk->text) + (chunk->text.end[-1] != '\n' && chunk->text.end[-1] != '\r');
}

// The start of the first line that begins after `offset`.
static const char *line_after(Slice text, size_t offset) {
    text.start += MIN(offset, slice_length(text));
    slice_take_line(&text);
    return text.start;
}

static bool make_columns(Diag *diag, Reading *reading, int64_t rows) {
    reading->all_settled = true;
    for (int k = 0; k < reading->layout->columns; k++) {
        Column *column = &reading->column[k];
        reading->all_settled &= !column->is_text && column->settled && column->decimal == reading->column->decimal &&
                                column->decimal != reading->layout->separator.mark;
        value_clear(&column->value);
        if (column->is_text) {
            column->value = value_list();
            *column->value.list = (List){.refs = 1, .count = rows, .capacity = rows, .item = g_new0(Value, rows)};
            continue;
        }
        Array *array = array_new(diag, VECTOR(rows));
        if (!array) {
            return false;
        }
        column->numbers = array->data;
        column->value = value_array(array);
    }
    return true;
}

// Each chunk was given room for all of its lines, but not every line is a row.
static void close_gaps(Reading *reading) {
    for (int k = 0; k < reading->layout->columns; k++) {
        Column *column = &reading->column[k];
        char *items = column->is_text ? (char *)column->value.list->item : (char *)column->numbers;
        size_t size = column->is_text ? sizeof(Value) : sizeof(double);
        int64_t rows = 0;
        for (const Chunk *chunk = reading->chunk; chunk < reading->chunk + reading->chunk_count; chunk++) {
            if (chunk->first != rows) {
                memmove(items + rows * size, items + chunk->first * size, chunk->count * size);
            }
            rows += chunk->count;
        }
        if (column->is_text) {
            column->value.list->count = rows;
        } else {
            column->value.array->size = column->value.array->shape.dim[0] = rows;
        }
        reading->rows = rows;
    }
}

// Fails only for want of memory and on Ctrl-C: a fault in the file stays in its chunk.
static bool read_rows(Diag *diag, Reading *reading, Slice text, size_t chunk_bytes) {
    reading->chunk = g_renew(Chunk, reading->chunk, slice_length(text) / chunk_bytes + 1);
    for (reading->chunk_count = 0; text.start < text.end; reading->chunk_count++) {
        const char *end = line_after(text, chunk_bytes);
        reading->chunk[reading->chunk_count] = (Chunk){.text = {text.start, end}};
        text.start = end;
    }
    threads_run(reading->chunk_count, count_lines, reading);
    int64_t lines = 0;
    for (int64_t k = 0; k < reading->chunk_count; k++) {
        reading->chunk[k].first = lines;
        lines += reading->chunk[k].count;
    }
    if (!make_columns(diag, reading, lines)) {
        return false;
    }
    threads_run(reading->chunk_count, read_chunk, reading);
    close_gaps(reading);
    return interrupt_check(diag);
}

static const Chunk *first_fault(const Reading *reading) {
    for (int64_t k = 0; k < reading->chunk_count; k++) {
        if (reading->chunk[k].fault) {
            return &reading->chunk[k];
        }
    }
    return nullptr;
}

static bool refuse_row(Diag *diag, const Layout *layout, const Chunk *chunk) {
    Slice row = chunk->faulty_row;
    if (!file_check_text(diag, layout->path, layout->text, row)) {
        return false;
    }
    int64_t line = slice_line_at(layout->text, row.start);
    int shown = (int)MIN(slice_length(row), 80);
    if (chunk->fault == FAULT_QUOTE) {
        return FAIL(diag, NO_SPAN, "in %s, a quote on line %" PRId64 " is never closed: %.*s", layout->path, line,
                    shown, row.start) ||
               MEND(diag, "close it; a quote inside a quoted cell is written twice");
    }
    g_auto(RowReader) reader = {.rest = row, .separator = layout->separator};
    rows_next(&reader, true);
    bool is_long = reader.width > layout->columns;
    int count = is_long ? reader.width : reader.count;
    diag_set(diag, NO_SPAN, "in %s, line %" PRId64 " has %d cell%s, but the table has %d column%s: %.*s", layout->path,
             line, count, count == 1 ? "" : "s", layout->columns, layout->columns == 1 ? "" : "s", shown, row.start);
    return MEND(diag, "%s; if the table is split wrongly or starts further down, give `load` sep or skip",
                is_long ? "put quotes around a cell that holds the separator, such as a decimal comma"
                        : "write NA for a missing cell, or start a comment with #");
}

static Evidence evidence_for(const Reading *reading, int k) {
    Evidence all = {};
    for (int thread = 0; thread < threads_count(); thread++) {
        const Evidence *seen = &reading->evidence[thread * reading->layout->columns + k];
        all.kinds |= seen->kinds;
        if (seen->two_way_row && (!all.two_way_row || seen->two_way_row < all.two_way_row)) {
            all.two_way_row = seen->two_way_row;
        }
    }
    return all;
}

constexpr unsigned MARKS = CELL_POINT | CELL_COMMA;

static bool is_text(const Reading *reading, unsigned kinds) {
    char given = reading->options->decimal;
    return (kinds & CELL_WORD) || (kinds & MARKS) == MARKS ||
           (given && (kinds & (given == '.' ? CELL_COMMA : CELL_POINT)));
}

// Chooses each column's type and decimal mark from the evidence so far. Returns whether a cell now reads otherwise.
// `open` gets a column whose numbers can still be read in two ways, or -1.
static bool revise(Reading *reading, int *open) {
    const Layout *layout = reading->layout;
    unsigned in_file = 0;
    for (int k = 0; k < layout->columns; k++) {
        unsigned kinds = evidence_for(reading, k).kinds;
        in_file |= is_text(reading, kinds) ? 0 : kinds & MARKS;
    }
    if (reading->options->decimal) {
        in_file = reading->options->decimal == '.' ? CELL_POINT : CELL_COMMA;
    }
    bool changed = false;
    *open = -1;
    for (int k = layout->columns - 1; k >= 0; k--) {
        Column *column = &reading->column[k];
        unsigned kinds = evidence_for(reading, k).kinds, marks = kinds & MARKS ? kinds & MARKS : in_file;
        bool known = marks == CELL_POINT || marks == CELL_COMMA;
        // 1.250 means what it says, except in the kind of file that comes from where the comma is the decimal mark.
        bool doubtful = layout->separator.mark == ';' || marks == MARKS;
        char decimal = marks == CELL_COMMA ? ',' : '.';
        bool has_marks = kinds & CELL_NUMBER & ~CELL_WHOLE;
        changed |= column->is_text != is_text(reading, kinds) ||
                   (!column->is_text && column->decimal != decimal && (has_marks || column->settled));
        column->is_text = is_text(reading, kinds);
        column->decimal = decimal;
        column->settled = (kinds & CELL_NUMBER) && (known || !doubtful);
        if (!column->is_text && !known &&
            (kinds & (doubtful ? CELL_POINT_OR_MORE | CELL_COMMA_OR_MORE : CELL_COMMA_OR_MORE))) {
            *open = k;
        }
    }
    return changed;
}

static bool refuse_two_way_number(Diag *diag, const Reading *reading, int k) {
    const Layout *layout = reading->layout;
    const char *row = evidence_for(reading, k).two_way_row;
    g_auto(RowReader) reader = {.rest = {row, layout->body.end}, .separator = layout->separator};
    rows_next(&reader, true);
    Slice cell = reader.cell[k].text;
    double by_point = 0, by_comma = 0;
    cell_read(cell, '.', &by_point);
    cell_read(cell, ',', &by_comma);
    return FAIL(diag, NO_SPAN,
                "in %s, `%.*s` on line %" PRId64 " could be %s or %s: nothing shows which is the decimal mark",
                layout->path, (int)slice_length(cell), cell.start, slice_line_at(layout->text, row),
                number_exact(by_point).text, number_exact(by_comma).text) ||
           MEND(diag, "give `load` decimal = \".\" for the first, or decimal = \",\" for the second");
}

static Slice share_of(Slice body, const LoadOptions *options) {
    if (options->parts <= 1) {
        return body;
    }
    size_t each = slice_length(body) / options->parts + 1;
    return (Slice){options->part ? line_after(body, each * options->part) : body.start,
                   line_after(body, each * (options->part + 1))};
}

static bool read_body(Diag *diag, Reading *reading) {
    const Layout *layout = reading->layout;
    Slice text = share_of(layout->body, reading->options);
    int open = -1;
    revise(reading, &open);
    if (!read_rows(diag, reading, (Slice){layout->body.start, line_after(layout->body, GUESS_BYTES)}, CHUNK_BYTES)) {
        return false;
    }
    revise(reading, &open);
    size_t chunk_bytes = CHUNK_BYTES;
    // Cells that were read under a wrong guess leave evidence against it, so the guesses only move one way.
    for (bool again = true; again;) {
        size_t size = sizeof(Evidence) * threads_count() * layout->columns;
        g_autofree Evidence *before = g_memdup2(reading->evidence, size);
        if (!read_rows(diag, reading, text, chunk_bytes)) {
            return false;
        }
        const Chunk *faulty = first_fault(reading);
        if (faulty && faulty->fault == FAULT_QUOTE && reading->chunk_count > 1) {
            // A chunk may have ended at a line break inside a cell, and the next have made nonsense of the rest.
            memcpy(reading->evidence, before, size);
            chunk_bytes = slice_length(text);
        } else if (faulty) {
            return refuse_row(diag, layout, faulty);
        } else {
            again = revise(reading, &open);
        }
    }
    return open < 0 || refuse_two_way_number(diag, reading, open);
}

static bool is_empty(const Reading *reading, int k) {
    const Column *column = &reading->column[k];
    bool empty = !reading->layout->name[k][0] && !column->is_text && !evidence_for(reading, k).kinds;
    for (int64_t row = 0; empty && row < reading->rows; row++) {
        empty = isnan(column->numbers[row]);
    }
    return empty;
}

static Value gather_columns(const Reading *reading) {
    const Layout *layout = reading->layout;
    g_autoptr(GHashTable) written = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) uses = g_hash_table_new(nullptr, nullptr);
    for (int k = 0; k < layout->columns; k++) {
        g_hash_table_add(written, (void *)layout->name[k]);
    }
    Value table = value_record();
    for (int k = 0; k < layout->columns; k++) {
        if (is_empty(reading, k)) {
            continue;
        }
        g_autofree char *numbered = g_strdup_printf("c%d", table.record->count + 1);
        Name stem = name_of(layout->name[k][0] ? layout->name[k] : numbered), name = stem;
        int use = GPOINTER_TO_INT(g_hash_table_lookup(uses, stem));
        // A name that is made up must not be one that the file gives to another column.
        for (use++; use > 1 || !layout->name[k][0]; use++) {
            g_autofree char *made = use > 1 ? g_strdup_printf("%s_%d", stem, use) : g_strdup(stem);
            name = name_of(made);
            if (!g_hash_table_contains(written, name)) {
                break;
            }
        }
        g_hash_table_insert(uses, (void *)stem, GINT_TO_POINTER(use));
        record_add(table.record, name, value_take(&reading->column[k].value));
    }
    return table;
}

bool table_read(Diag *diag, const char *path, Slice text, const LoadOptions *options, Value *out) {
    g_auto(Arena) arena = {};
    Layout layout;
    if (!layout_find(diag, &arena, path, text, options, &layout)) {
        return false;
    }
    Reading reading = {
        .layout = &layout,
        .options = options,
        .column = ARENA_NEW(&arena, Column, layout.columns),
        .evidence = ARENA_NEW(&arena, Evidence, (size_t)threads_count() * layout.columns),
    };
    bool fine = read_body(diag, &reading);
    if (fine) {
        *out = gather_columns(&reading);
    }
    for (int k = 0; k < layout.columns; k++) {
        value_clear(&reading.column[k].value);
    }
    g_free(reading.chunk);
    return fine;
}
