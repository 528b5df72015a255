#include "data/sample.h"

constexpr int MOST_ROWS = 400;

// Long rows say more, so fewer of them will do.
static bool is_enough(int rows, size_t bytes) {
    return rows == MOST_ROWS || (rows >= 40 && bytes >= 1 << 15) || (rows >= 6 && bytes >= 1 << 20);
}

bool line_is_comment(Slice text, bool hash_rows) {
    while (text.start < text.end && *text.start == ' ') {
        text.start++;
    }
    if (text.start == text.end || (*text.start != '#' && *text.start != '`')) {
        return false;
    }
    static const char *const spreadsheet_errors[] = {"#N/A",  "#DIV/0!", "#VALUE!", "#REF!",
                                                     "#NUM!", "#NAME?",  "#NULL!"};
    char start[9] = "";
    memcpy(start, text.start, MIN(slice_length(text), sizeof start - 1));
    for (size_t k = 0; k < G_N_ELEMENTS(spreadsheet_errors); k++) {
        if (g_str_has_prefix(start, spreadsheet_errors[k])) {
            return false;
        }
    }
    return start[0] == '`' ? g_str_has_prefix(start, "```") : !hash_rows || !g_ascii_isalnum(start[1]);
}

static SampleRow keep_row(Arena *arena, const RowReader *reader) {
    Cell *cell = arena_copy(arena, reader->cell, reader->count, sizeof *cell);
    CellKind *kind = ARENA_NEW(arena, CellKind, reader->count);
    SampleRow row = {
        .source = reader->source, .cell = cell, .kind = kind, .count = reader->count, .width = reader->width};
    for (int k = 0; k < row.count; k++) {
        size_t length = slice_length(cell[k].text);
        const char *copy = arena_copy(arena, cell[k].text.start, length, 1);
        cell[k].text = (Slice){copy, copy + length};
        kind[k] = cell_kind(cell[k].text);
        row.filled += !cell_is_blank(&cell[k]);
        row.numbers += (kind[k] & CELL_NUMBER) != 0;
    }
    return row;
}

// Titles stand at the top and seldom hold numbers, so rows with numbers and later rows count for more.
static int usual_count(const Sample *sample) {
    int usual = 0;
    double most = 0;
    for (int i = 0; i < sample->count; i++) {
        if (sample->row[i].count == usual) {
            continue;
        }
        double votes = 0;
        for (int j = i; j < sample->count; j++) {
            double weight = (sample->row[j].numbers ? 2 : 1) * (1 + (double)j / sample->count);
            votes += sample->row[j].count == sample->row[i].count ? weight : 0;
        }
        if (votes > most) {
            most = votes;
            usual = sample->row[i].count;
        }
    }
    return usual;
}

Sample sample_read(Arena *arena, Slice text, Separator separator, bool hash_rows) {
    Sample sample = {.separator = separator, .row = ARENA_NEW(arena, SampleRow, MOST_ROWS)};
    g_auto(RowReader) reader = {.rest = text, .separator = separator};
    bool gap = false;
    while (!is_enough(sample.count, reader.rest.start - text.start)) {
        if (line_is_comment(reader.rest, hash_rows && sample.count)) {
            Slice comment = slice_take_line(&reader.rest);
            sample.comment = sample.count ? sample.comment : comment;
            continue;
        }
        if (!rows_next(&reader, true)) {
            break;
        }
        if (reader.width) {
            sample.row[sample.count] = keep_row(arena, &reader);
            sample.row[sample.count++].after_gap = gap;
        }
        gap = !reader.width;
    }
    sample.usual = usual_count(&sample);
    return sample;
}

static bool holds_a_separator(const Cell *cell) {
    for (const char *at = cell->text.start; !cell->quoted && at < cell->text.end; at++) {
        if (*at && strchr(",;\t|\"", *at)) {
            return true;
        }
    }
    return false;
}

typedef struct {
    double even;    // the share of rows that have the usual count
    double numbers; // the share of their text that reads as numbers
    double torn;    // the share of them with a word that holds another separator, as `5;2` in 1,5;2,5
} Merit;

static Merit merit_of(const Sample *sample) {
    double rows = 0, even = 0, torn = 0, letters = 0, digits = 0;
    for (int i = 0; i < sample->count; i++) {
        const SampleRow *row = &sample->row[i];
        bool fits = sample_fits(sample, row);
        rows += rows || row->count > 1;
        even += fits;
        bool is_torn = false;
        for (int k = 0; fits && k < row->width; k++) {
            letters += slice_length(row->cell[k].text);
            digits += row->kind[k] & CELL_NUMBER ? slice_length(row->cell[k].text) : 0;
            is_torn |= row->kind[k] == CELL_WORD && holds_a_separator(&row->cell[k]);
        }
        torn += is_torn;
    }
    return (Merit){even / rows, digits / MAX(letters, 1), torn / even};
}

Sample sample_find_separator(Arena *arena, Slice text, char decimal) {
    // In order of preference.
    static const Separator candidates[] = {{'\t', false}, {'\t', true}, {';', false},
                                           {'|', false},  {',', false}, {' ', true}};
    Sample best = sample_read(arena, text, (Separator){}, false);
    if (best.count == 0) {
        return best;
    }
    Slice seen = {text.start, best.row[best.count - 1].source.end};
    bool is_one_number = best.row[best.count - 1].numbers && !best.row[best.count - 1].cell[0].quoted;
    double best_score = -1, best_even = 0;
    for (size_t k = 0; k < G_N_ELEMENTS(candidates); k++) {
        char mark = candidates[k].mark;
        bool occurs = memchr(seen.start, mark, slice_length(seen)) || (mark == ' ' && best.separator.mark == '\t');
        if (!occurs || (mark == decimal && is_one_number)) {
            continue;
        }
        Sample sample = sample_read(arena, text, candidates[k], false);
        if (sample.usual < 2) {
            continue;
        }
        Merit merit = merit_of(&sample);
        // Spaces inside the cells of an even table are just spaces.
        if (mark == ' ' && best.separator.mark && best.separator.mark != ',' && best_even >= merit.even) {
            continue;
        }
        double score = merit.even + 0.3 * merit.numbers - 0.4 * merit.torn;
        if (score > best_score + 1e-9) {
            best = sample;
            best_score = score;
            best_even = merit.even;
        }
    }
    return best;
}
