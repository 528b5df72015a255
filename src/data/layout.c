#include "data/layout.h"

#include "data/sample.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
    Diag *diag;
    Arena *arena;
    const LoadOptions *options;
    Layout *layout;
    Sample sample;
    bool *numeric; // by column, up to sample.usual: mostly numbers
    int numeric_count;
    int first_row; // of data
} Search;

static int64_t line_of(const Search *search, int row) {
    return slice_line_at(search->layout->text, search->sample.row[row].source.start);
}

static bool is_blank_separated(const Search *search) {
    return search->sample.separator.mark == ' ';
}

static void find_numeric_columns(Search *search) {
    const Sample *sample = &search->sample;
    search->numeric = ARENA_NEW(search->arena, bool, sample->usual + 1);
    search->numeric_count = 0;
    for (int k = 0; k < sample->usual; k++) {
        int lead = 0; // of numbers over words, from the first number on
        bool started = false;
        for (int i = 0; i < sample->count; i++) {
            const SampleRow *row = &sample->row[i];
            if (sample_fits(sample, row)) {
                started |= (row->kind[k] & CELL_NUMBER) != 0;
                lead += started ? ((row->kind[k] & CELL_NUMBER) != 0) - (row->kind[k] == CELL_WORD) : 0;
            }
        }
        search->numeric[k] = started && lead >= 0;
        search->numeric_count += search->numeric[k];
    }
}

// What a row holds in the columns of numbers.
typedef struct {
    int words, numbers;
} Tally;

static Tally tally(const Search *search, const SampleRow *row) {
    Tally tally = {};
    for (int k = 0; k < MIN(row->count, search->sample.usual); k++) {
        tally.words += search->numeric[k] && row->kind[k] == CELL_WORD;
        tally.numbers += search->numeric[k] && (row->kind[k] & CELL_NUMBER);
    }
    return tally;
}

// Over columns that spaces separate, a header may not split as the rows do. This tries the ways in which it would.
static void regroup_names(const Search *search, SampleRow *row) {
    static const char *const gaps_between_names[] = {
        "(?<=\\S)[ \\t]++(?![([/])", // `time (s)` is one name
        "(?<=\\S)( [ \\t]+|\\t+)",   // and so is `sample size`, where wider gaps part the names
        "^(?=\")|(?<=\") (?=\")",    // R leaves out the name of its first column
    };
    int usual = search->sample.usual;
    for (size_t k = 0;
         is_blank_separated(search) && !row->numbers && row->count != usual && k < G_N_ELEMENTS(gaps_between_names);
         k++) {
        g_autoptr(GRegex) gaps = g_regex_new(gaps_between_names[k], G_REGEX_RAW, 0, nullptr);
        Slice line = cell_trim(row->source);
        g_autofree char *text = g_regex_replace_literal(gaps, line.start, slice_length(line), 0, "\t", 0, nullptr);
        Slice tabbed = {text, text ? text + strlen(text) : text};
        Sample names = sample_read(search->arena, tabbed, (Separator){'\t', false}, false);
        if (names.count == 1 && names.row->count == usual) {
            names.row->source = row->source;
            names.row->after_gap = row->after_gap;
            *row = *names.row;
        }
    }
}

static int widest_data_row(const Search *search, int first) {
    int widest = 0;
    for (int i = first; i < search->sample.count; i++) {
        const SampleRow *row = &search->sample.row[i];
        widest = row->count == search->sample.usual ? MAX(widest, row->width) : widest;
    }
    return widest;
}

static bool could_be_names(const Search *search, int index) {
    const SampleRow *row = &search->sample.row[index];
    int widest = widest_data_row(search, index + 1);
    // MATLAB's comments.
    bool is_remark = slice_length(row->cell[0].text) == 1 && *row->source.start == '%';
    if (is_blank_separated(search) ? row->count != search->sample.usual || is_remark : row->count < widest) {
        return false;
    }
    if (search->numeric_count == 0) {
        return row->filled >= MIN(widest, 2) && 2 * row->filled >= widest;
    }
    Tally found = tally(search, row);
    // A title fills only the first cell, and pandas leaves that one empty over its index.
    bool is_title = row->width == 1 && widest > 1;
    return !is_title && found.words > found.numbers && 2 * found.words >= search->numeric_count;
}

static bool ends_with_colon(const SampleRow *row) {
    Slice first = row->cell[0].text;
    return first.start < first.end && first.end[-1] == ':';
}

static bool could_be_data(const Search *search, int index) {
    const SampleRow *row = &search->sample.row[index];
    Tally found = tally(search, row);
    bool is_title = row->width == 1 && row->kind[0] == CELL_WORD;
    return (row->numbers && row->numbers == row->filled) ||
           (sample_fits(&search->sample, row) && search->numeric_count && found.words <= found.numbers && !is_title);
}

// Instruments list their settings, as in `Samples,100`, above the table. Gives the header below those, or `index`.
static int skip_settings(const Search *search, int index) {
    const Sample *sample = &search->sample;
    bool is_wide = widest_data_row(search, index) > 2, labelled = false;
    for (int i = index; search->numeric_count && (is_wide || search->numeric[0]) && i < sample->count; i++) {
        const SampleRow *row = &sample->row[i];
        if (i > index && could_be_names(search, i) &&
            (is_wide || row->after_gap || (labelled && !ends_with_colon(row)))) {
            return i;
        }
        if (row->width > 2 || row->kind[0] != CELL_WORD) {
            break;
        }
        labelled = ends_with_colon(row);
    }
    return index;
}

// The numbers of a row, where they are in order.
typedef struct {
    bool monotone, consecutive, years;
    double first;
} Series;

static Series series_of(const SampleRow *row) {
    Series series = {.consecutive = row->numbers >= 2, .years = row->numbers >= 1, .first = NAN};
    bool rising = true, falling = true;
    double last = NAN;
    for (int k = 0; k < row->count; k++) {
        double number = 0;
        if (cell_read(row->cell[k].text, row->kind[k] == CELL_COMMA ? ',' : '.', &number) & CELL_NUMBER) {
            series.first = isnan(last) ? number : series.first;
            series.consecutive &= isnan(last) || number == last + 1;
            series.years &= row->kind[k] == CELL_WHOLE && number >= 1800 && number <= 2200;
            rising &= !(number <= last);
            falling &= !(number >= last);
            last = number;
        }
    }
    series.monotone = row->numbers >= 2 && (rising || falling);
    return series;
}

static bool numbers_the_columns(const Search *search, int index) {
    Series series = series_of(&search->sample.row[index]);
    return series.consecutive && (series.first == 0 || series.first == 1) && index + 1 < search->sample.count &&
           search->sample.row[index].count >= search->sample.usual && could_be_names(search, index + 1);
}

static bool is_unit(Slice cell) {
    g_autofree char *text = g_strndup(cell.start, slice_length(cell));
    return g_regex_match_simple(
        "^([(\\[].*[)\\]]|units?|%|°.?|deg ?[CF]?|a\\.?u\\.?|min|sec|hr?|days?|years?|pp[mb]|rpm|"
        "rad|dB|bar|psi|counts?|USD|EUR|[$€£]|"
        "[pnuµμmckMG]?(m|g|s|l|L|A|V|W|J|N|K|M|Hz|Pa|mol|eV|Ω|ohm|Wh)([²³]|\\^?-?[123]|[/·].+)?|1/.+)$",
        text, 0, 0);
}

static bool is_units_row(const Search *search, const SampleRow *row) {
    int units = 0;
    for (int k = 0; k < MIN(row->count, search->sample.usual); k++) {
        if (row->kind[k] > CELL_MISSING && (row->kind[k] != CELL_WORD || !is_unit(row->cell[k].text))) {
            return false;
        }
        units += search->numeric[k] && row->kind[k] == CELL_WORD;
    }
    return units > 0;
}

// A line drawn under the header, as in Markdown.
static bool is_rule(const SampleRow *row) {
    size_t dashes = 0;
    for (const char *at = row->source.start; at < row->source.end; at++) {
        if (!strchr("-=:+|,; \t", *at)) {
            return false;
        }
        dashes += *at == '-' || *at == '=';
    }
    return dashes >= 2 * (size_t)row->filled;
}

// Of two rows that could both be names: whether the upper one is plainly a title, a setting or a row of group names.
static bool gives_way(const Search *search, const SampleRow *upper, const SampleRow *lower) {
    Slice first = upper->cell[0].text;
    bool marked =
        first.start < first.end && !upper->cell[0].quoted && (strchr("%/;!", *first.start) || ends_with_colon(upper));
    int usual = search->sample.usual;
    return marked || upper->filled < lower->filled - 1 || (upper->width > usual && lower->width <= usual) ||
           (search->numeric_count && (lower->after_gap || upper->filled < lower->filled));
}

static void take_names(Search *search, const SampleRow *row) {
    Layout *layout = search->layout;
    layout->header = row->source;
    layout->columns = MAX(search->sample.usual, row->count);
    layout->name = ARENA_NEW(search->arena, const char *, layout->columns);
    for (int k = 0; k < row->count; k++) {
        Slice text = cell_trim(row->cell[k].text);
        text.start += cell_is_guarded(text);
        g_autofree char *name = g_utf8_normalize(text.start, slice_length(text), G_NORMALIZE_NFC);
        layout->name[k] = arena_printf(search->arena, "%s", name ? name : "");
    }
}

static bool take_header(Search *search, int index) {
    const Sample *sample = &search->sample;
    const LoadOptions *options = search->options;
    int next = index + 1;
    while (!options->has_skip && next < sample->count && could_be_names(search, next) &&
           gives_way(search, &sample->row[index], &sample->row[next])) {
        index = next++;
    }
    take_names(search, &sample->row[index]);
    if (options->has_header && options->header > 1) {
        search->first_row = (int)MIN(index + options->header, sample->count);
        return true;
    }
    if (next < sample->count && (is_rule(&sample->row[next]) || is_units_row(search, &sample->row[next]))) {
        next++;
    } else if (next < sample->count && !options->has_header && !options->has_skip && could_be_names(search, next) &&
               !sample->row[next].numbers && !sample->row[next].cell[0].quoted &&
               search->numeric_count >= MIN(2, sample->usual)) {
        return FAIL(search->diag, NO_SPAN, "in %s, both line %" PRId64 " and line %" PRId64 " could be the header",
                    search->layout->path, line_of(search, index), line_of(search, next)) ||
               MEND(search->diag,
                    "give `load` skip = %" PRId64 " if the names are in the second, header = 2 if that holds "
                    "units or remarks, or header = true if it is data",
                    line_of(search, next) - 1);
    }
    search->first_row = next;
    return true;
}

// NumPy and gnuplot write the header as a comment: `# x y`.
static bool take_commented_header(Search *search) {
    Slice text = cell_trim(search->sample.comment);
    if (text.start == text.end || *text.start != '#') {
        return false;
    }
    text.start++;
    Sample names = sample_read(search->arena, text, search->sample.separator, false);
    if (names.count) {
        regroup_names(search, names.row);
    }
    if (names.count == 0 || names.row->numbers || names.row->count != search->sample.usual) {
        return false;
    }
    // Any sentence has spaces between its words, so it takes more than their count to tell names from one.
    bool unlike_prose = search->options->has_header || (!is_blank_separated(search) && search->sample.usual > 1);
    for (int k = 0; is_blank_separated(search) && k < names.row->count; k++) {
        Slice name = names.row->cell[k].text;
        size_t length = slice_length(name);
        unlike_prose |= (length == 1 && g_ascii_isalpha(*name.start) && !strchr("aAI", *name.start)) ||
                        memchr(name.start, '_', length) || memchr(name.start, '[', length);
    }
    if (unlike_prose) {
        take_names(search, names.row);
    }
    return unlike_prose;
}

static bool has_years_below(const Search *search, int index) {
    for (int i = index + 1; i < search->sample.count; i++) {
        if (series_of(&search->sample.row[i]).years) {
            return true;
        }
    }
    return index + 1 == search->sample.count;
}

static bool every_row_is_a_number(const Search *search, int first) {
    for (int i = first; i < search->sample.count; i++) {
        if (cell_kind(search->sample.row[i].source) == CELL_WORD) {
            return false;
        }
    }
    return true;
}

// Rows of data start at `index` with no names over them. What stands there instead must not be a header that is lost.
static bool check_title(const Search *search, int index) {
    const Sample *sample = &search->sample;
    if (index == 0 || sample->row[index].after_gap || search->options->has_header) {
        return true;
    }
    const SampleRow *above = &sample->row[index - 1];
    const char *path = search->layout->path;
    int64_t line = line_of(search, index - 1);
    if (above->count == 1 && sample->usual > 1 && every_row_is_a_number(search, index)) {
        return FAIL(search->diag, NO_SPAN, "in %s, `%.*s` on line %" PRId64 " could be one number or %d", path,
                    (int)slice_length(sample->row[index].source), sample->row[index].source.start, line + 1,
                    sample->row[index].count) ||
               MEND(search->diag,
                    "give `load` sep = \";\" and the decimal mark (decimal = \",\") for one column, or "
                    "skip = %" PRId64 " for several with no header",
                    line);
    }
    return above->filled < 2 || above->numbers || is_blank_separated(search) ||
           FAIL(search->diag, NO_SPAN, "in %s, line %" PRId64 " has %d names, but the rows below it have %d cells",
                path, line, above->filled, sample->usual) ||
           MEND(search->diag,
                "name every column, or give `load` skip = %" PRId64 " if that line is a title; numbers with "
                "a decimal comma need quotes or another `sep`",
                line);
}

// The first full row holds numbers. Mostly it is data, but columns can be named by years or doses.
static bool settle_numbered_row(Search *search, int index) {
    const SampleRow *row = &search->sample.row[index];
    Series series = series_of(row);
    Tally found = tally(search, row);
    bool from_zero = series.consecutive && series.first == 0 && index + 1 < search->sample.count;
    bool years = series.years && (series.monotone || found.words) && !has_years_below(search, index);
    // Salaries or weights can be near 2000 too, but then so are those below them.
    bool may_be_amounts = years && !found.words && !series.consecutive && series_of(&row[1]).first > 900 &&
                          series_of(&row[1]).first < 4500;
    if ((years && !may_be_amounts) || (found.words && row->kind[0] == CELL_WORD && series.monotone) ||
        (from_zero && row->kind[0] == CELL_EMPTY && row[1].kind[0] == CELL_WHOLE)) {
        return take_header(search, index);
    }
    bool like_pandas = from_zero && row->numbers == row->count && row->count > 2;
    for (int k = 0; like_pandas && k < row->count; k++) {
        like_pandas = row->kind[k] == CELL_WHOLE && sample_kind(&row[1], k) != CELL_WHOLE;
    }
    if (found.words || like_pandas || may_be_amounts) {
        return FAIL(search->diag, NO_SPAN, "in %s, line %" PRId64 " could be the header or a row of data: %.*s",
                    search->layout->path, line_of(search, index), (int)MIN(slice_length(row->source), 80),
                    row->source.start) ||
               MEND(search->diag, "give `load` header = true or header = false");
    }
    // A row above with too few or too many cells is refused later, not taken for a title.
    while (index > 0 && !is_blank_separated(search) && !row->after_gap && row[-1].numbers) {
        index--;
        row--;
    }
    search->first_row = index;
    return (index == 0 && take_commented_header(search)) || check_title(search, index);
}

static bool find_header(Search *search) {
    const LoadOptions *options = search->options;
    bool refused = options->has_header && options->header == 0, wanted = options->has_header && !refused;
    if (options->has_skip && options->has_header) {
        return refused || take_header(search, 0);
    }
    for (int i = 0; i < search->sample.count; i++) {
        i = skip_settings(search, i);
        if (could_be_names(search, i)) {
            search->first_row = i;
            return refused || take_header(search, i);
        }
        if (could_be_data(search, i) && (refused || !numbers_the_columns(search, i))) {
            search->first_row = i;
            if (wanted) {
                return (i == 0 && take_commented_header(search)) || take_header(search, i);
            }
            return refused || settle_numbered_row(search, i);
        }
    }
    search->first_row = 0;
    return refused || take_header(search, 0);
}

[[gnu::format(printf, 2, 3)]] static void warn(const Search *search, const char *format, ...) {
    if (search->options->warning) {
        va_list arguments;
        va_start(arguments, format);
        g_autofree char *text = g_strdup_vprintf(format, arguments);
        va_end(arguments);
        diag_set(search->options->warning, NO_SPAN, "in %s, %s", search->layout->path, text);
    }
}

// What is passed over may be a table of its own.
static void mention_numbers_above(const Search *search) {
    const Sample *sample = &search->sample;
    Slice header = search->layout->header;
    for (int i = 0; i < search->first_row && (!header.start || sample->row[i].source.start < header.start); i++) {
        if (2 * sample->row[i].numbers >= MAX(sample->row[i].filled, header.start ? 4 : 1) &&
            !numbers_the_columns(search, i)) {
            warn(search,
                 "line %" PRId64
                 " holds numbers but stands above the table, and is left out; `skip` says where a table starts",
                 line_of(search, i));
            return;
        }
    }
}

static Slice last_line(Slice text) {
    while (text.end > text.start && g_ascii_isspace(text.end[-1])) {
        text.end--;
    }
    const char *start = text.end;
    while (start > text.start && start[-1] != '\n' && start[-1] != '\r') {
        start--;
    }
    return (Slice){start, text.end};
}

// Leaves out notes such as `Source: ...` under the table, and points out a row of totals. Both are warned of.
static void trim_footer(Search *search) {
    Layout *layout = search->layout;
    Slice rest = layout->body;
    for (int lines = 0; layout->columns > 1 && lines < 20; lines++) {
        Slice line = last_line(rest);
        g_auto(RowReader) reader = {.rest = line, .separator = layout->separator};
        if (line.start == layout->body.start || !rows_next(&reader, false)) {
            return;
        }
        rest.end = line.start;
        if (reader.width == 0 || line_is_comment(line, layout->hash_rows)) {
            continue;
        }
        Slice first = reader.cell[0].text;
        if (cell_kind(first) != CELL_WORD || memchr(line.start, '"', slice_length(line))) {
            return;
        }
        bool is_note = reader.count < layout->needed
                           ? reader.width == 1 || search->numeric[0]
                           : search->numeric[0] && (reader.width == 1 || reader.width > layout->columns);
        if (is_note && (reader.width == 1 || cell_kind(reader.cell[1].text) == CELL_WORD)) {
            layout->body.end = line.start;
            warn(search, "the note under the table is left out, from line %" PRId64 ": %.*s",
                 slice_line_at(layout->text, line.start), (int)MIN(slice_length(line), 60), line.start);
            continue;
        }
        g_autofree char *label = g_ascii_strdown(first.start, slice_length(first));
        if (g_strv_contains(
                (const char *[]){"total", "totals", "total:", "sum", "grand total", "mean", "average", nullptr},
                label)) {
            warn(search, "the last row is called `%.*s`, and is read as data; d[1..end - 1] leaves it out",
                 (int)slice_length(first), first.start);
        }
        return;
    }
}

static void take_sample(Search *search, Slice text) {
    char mark = search->options->separator;
    // Excel's way to name the separator.
    Slice rest = text, line = slice_take_line(&rest);
    if (slice_length(line) == 5 && g_ascii_strncasecmp(line.start, "sep=", 4) == 0) {
        mark = mark ? mark : line.start[4];
        text = rest;
    }
    Sample *sample = &search->sample;
    *sample = mark ? sample_read(search->arena, text, (Separator){mark, mark == ' '}, false)
                   : sample_find_separator(search->arena, text, search->options->decimal);
    find_numeric_columns(search);
    // One name over cells such as `Anna Lee` or `31 Jan 2024`.
    if (!mark && is_blank_separated(search) && search->numeric_count < sample->usual && sample->row[0].count == 1 &&
        !(search->numeric_count && could_be_names(search, 1))) {
        *sample = sample_read(search->arena, text, (Separator){}, false);
        find_numeric_columns(search);
    }
    search->layout->hash_rows = !search->numeric[0];
    if (search->layout->hash_rows) {
        *sample = sample_read(search->arena, text, sample->separator, true);
        find_numeric_columns(search);
    }
    for (int i = 0; i < sample->count && !(sample->row[i].numbers && sample_fits(sample, &sample->row[i])); i++) {
        regroup_names(search, &sample->row[i]);
    }
}

bool layout_find(Diag *diag, Arena *arena, const char *path, Slice text, const LoadOptions *options, Layout *out) {
    *out = (Layout){.path = path, .text = text};
    Search search = {.diag = diag, .arena = arena, .options = options, .layout = out};
    for (int64_t line = 0; line < options->skip && text.start < text.end; line++) {
        slice_take_line(&text);
    }
    take_sample(&search, text);
    const Sample *sample = &search.sample;
    if (sample->count == 0) {
        return FAIL(diag, NO_SPAN, "%s holds no table: it is empty%s", path,
                    out->text.start == out->text.end ? "" : " but for blank, skipped or comment lines");
    }
    if (!file_check_text(diag, path, out->text, (Slice){text.start, sample->row[sample->count - 1].source.end}) ||
        !find_header(&search)) {
        return false;
    }
    out->separator = sample->separator;
    out->body = (Slice){search.first_row < sample->count ? sample->row[search.first_row].source.start
                                                         : sample->row[sample->count - 1].source.end,
                        text.end};
    if (!out->name) {
        out->columns = sample->usual;
        out->name = ARENA_NEW(arena, const char *, out->columns);
    }
    for (int k = 0; k < out->columns; k++) {
        out->name[k] = out->name[k] ? out->name[k] : "";
        if (sample->separator.runs || (k < sample->usual && search.numeric[k])) {
            out->needed = k + 1;
        }
    }
    mention_numbers_above(&search);
    trim_footer(&search);
    return true;
}
