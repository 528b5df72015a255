// What the files of show share.
#pragma once

#include "print/show.h"

// The width to fill, also where the output is no terminal.
static inline int show_room(const Style *style) {
    return style->width > 0 ? style->width : 100;
}

// Which of `count` items are shown: the first `head` and the last `tail`, with a gap between unless that is all.
typedef struct {
    int64_t count, head, tail;
} Cut;

static inline Cut cut_to(int64_t count, int64_t most, int64_t head, int64_t tail) {
    return count <= most ? (Cut){count, count, 0} : (Cut){count, head, tail};
}

static inline bool cut_has_gap(Cut cut) {
    return cut.head + cut.tail < cut.count;
}

// The places that are shown, the gap among them.
static inline int64_t cut_places(Cut cut) {
    return cut.head + cut.tail + cut_has_gap(cut);
}

constexpr int64_t GAP = -1;

// The item that is shown in a place, or GAP.
static inline int64_t cut_item(Cut cut, int64_t place) {
    if (place == cut.head && cut_has_gap(cut)) {
        return GAP;
    }
    return place < cut.head ? place : cut.count - cut_places(cut) + place;
}

void show_number(GString *out, double number, bool truth, const Style *style);
// On one line, with line breaks and tabs as escapes; with `quoted`, as nabla reads it.
void show_text_inline(GString *out, const char *text, bool quoted);
void show_spaces(GString *out, int count);

// Of rank 2 or more.
void show_matrix(GString *out, const Array *array, const Style *style);
// False, with nothing appended, where the record does not read well as rows and columns.
bool show_table(GString *out, Value record, const Style *style);
