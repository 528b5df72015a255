#include "data/cell.h"

#include "base/number.h"

#include <math.h>

static bool skip(Slice *text, const char *prefix) {
    size_t length = strlen(prefix);
    bool found = slice_length(*text) >= length && memcmp(text->start, prefix, length) == 0;
    text->start += found ? length : 0;
    return found;
}

static bool skip_space(Slice *text) {
    return skip(text, " ") || skip(text, "\u00A0") || skip(text, "\u202F") || skip(text, "\u2009");
}

Slice cell_trim(Slice cell) {
    while (cell.start < cell.end && !g_ascii_isgraph(*cell.start) && (skip_space(&cell) || skip(&cell, "\t"))) {
    }
    while (cell.start < cell.end) {
        if (cell.end[-1] == ' ' || cell.end[-1] == '\t') {
            cell.end--;
        } else if (slice_length(cell) >= 2 && memcmp(cell.end - 2, "\u00A0", 2) == 0) {
            cell.end -= 2;
        } else {
            break;
        }
    }
    return cell;
}

static bool is_missing(Slice cell) {
    static const char *const words[] = {"na", "n/a", "#n/a", "<na>", "n.a.", "nan", "-nan", "null"};
    size_t length = slice_length(cell);
    for (size_t k = 0; length <= 4 && k < G_N_ELEMENTS(words); k++) {
        if (strlen(words[k]) == length && g_ascii_strncasecmp(cell.start, words[k], length) == 0) {
            return true;
        }
    }
    while (skip(&cell, "-") || skip(&cell, "?") || skip(&cell, "*") || skip(&cell, ".") || skip(&cell, "–") ||
           skip(&cell, "—") || skip(&cell, "−") || skip(&cell, "…")) {
    }
    return cell.start == cell.end;
}

static int take_digits(Slice *text, char **out) {
    int count = 0;
    for (; text->start < text->end && g_ascii_isdigit(*text->start); count++) {
        *(*out)++ = *text->start++;
    }
    return count;
}

static bool skip_thousands_mark(Slice *text, char decimal) {
    return skip(text, decimal == '.' ? "," : ".") || skip_space(text) || skip(text, "'") || skip(text, "’");
}

// Reads the spellings that number_read does not: thousands marks, a plus or a typographic minus, Fortran's 1.5D3.
static bool read_spelled(Slice text, char decimal, double *number) {
    char plain[80], *out = plain;
    if (slice_length(text) >= sizeof plain) {
        return false;
    }
    if (skip(&text, "-") || skip(&text, "−") || skip(&text, "–")) {
        *out++ = '-';
    } else {
        skip(&text, "+");
    }
    const char *first = out;
    int leading = take_digits(&text, &out), group = 3;
    while (leading >= 1 && leading <= 3 && *first != '0' && skip_thousands_mark(&text, decimal)) {
        group = take_digits(&text, &out);
        // India groups by twos above the thousands: 12,34,567.
        if (group != 3 && (group != 2 || leading > 2 || text.start == text.end || *text.start != ',')) {
            return false;
        }
    }
    if (group != 3 || (out == first && (skip(&text, "-") || skip(&text, "−")))) {
        return false;
    }
    bool has_mark = memchr(text.start, decimal, slice_length(text));
    while (text.start < text.end) {
        char letter = skip(&text, "−") ? '-' : *text.start++;
        *out++ = has_mark && (letter == 'D' || letter == 'd') ? 'e' : letter;
    }
    return number_read(plain, out, decimal, number) == out && !isnan(*number);
}

static bool read_number(Slice text, char decimal, double *number) {
    return (number_read(text.start, text.end, decimal, number) == text.end && !isnan(*number)) ||
           read_spelled(text, decimal, number);
}

CellKind cell_read(Slice cell, char decimal, double *number) {
    cell = cell_trim(cell);
    *number = NAN;
    if (cell.start == cell.end) {
        return CELL_EMPTY;
    }
    if (g_ascii_isalpha(*cell.start) && g_ascii_tolower(*cell.start) != 'i') {
        return is_missing(cell) ? CELL_MISSING : CELL_WORD;
    }
    double by_point = NAN, by_comma = NAN;
    bool point = read_number(cell, '.', &by_point), comma = read_number(cell, ',', &by_comma);
    if (decimal == ',' ? comma : point) {
        *number = decimal == ',' ? by_comma : by_point;
    }
    if (point && comma && by_point != by_comma) {
        return fabs(by_point) < fabs(by_comma) ? CELL_POINT_OR_MORE : CELL_COMMA_OR_MORE;
    }
    if (point) {
        return comma ? CELL_WHOLE : CELL_POINT;
    }
    if (comma) {
        return CELL_COMMA;
    }
    return is_missing(cell) ? CELL_MISSING : CELL_WORD;
}

CellKind cell_kind(Slice cell) {
    double number = 0;
    return cell_read(cell, '.', &number);
}

bool cell_needs_guard(Slice cell) {
    bool had_apostrophe = false;
    while (skip(&cell, "'")) {
        had_apostrophe = true;
    }
    while (skip(&cell, " ")) {
    }
    return cell.start < cell.end &&
           (strchr("=+-@\t\r", *cell.start) || (had_apostrophe && cell_kind(cell) != CELL_WORD));
}

bool cell_is_guarded(Slice cell) {
    return cell.start < cell.end && *cell.start == '\'' && cell_needs_guard(cell);
}

bool column_misses_row(Value column, int64_t row) {
    if (column.kind == VALUE_LIST) {
        Value item = column.list->item[row];
        return item.kind == VALUE_TEXT ? cell_kind(cell_of_text(item.text)) <= CELL_MISSING
                                       : item.kind == VALUE_NUMBER && isnan(item.number);
    }
    bool missing = false;
    if (column.kind == VALUE_ARRAY) {
        int64_t width = column.array->size / column.array->shape.dim[0];
        for (int64_t i = row * width; i < (row + 1) * width; i++) {
            missing |= isnan(column.array->data[i]);
        }
    }
    for (int k = 0; column.kind == VALUE_RECORD && k < column.record->count; k++) {
        missing |= column_misses_row(column.record->field[k].value, row);
    }
    return missing;
}

int64_t column_first_word(const List *column) {
    unsigned kinds = 0;
    int64_t other_mark = -1;
    for (int64_t row = 0; row < column->count; row++) {
        Value item = column->item[row];
        kinds |= item.kind == VALUE_TEXT ? cell_kind(cell_of_text(item.text)) : CELL_EMPTY;
        if (kinds & CELL_WORD) {
            return row;
        }
        if (other_mark < 0 && (kinds & CELL_POINT) && (kinds & CELL_COMMA)) {
            other_mark = row;
        }
    }
    return other_mark;
}
