// The parts that the results of check, explain and analyze are put together and described with.
#pragma once

#include "calculus/calculus.h"
#include "graph/template.h"

// Past this many names and numbers, a part of a formula is not written out in a sentence.
constexpr int LONGEST_QUOTED = 60;

// An empty result, which remembers the names that were held fixed.
Value report_new(const RecordKind *kind, const Subject *subject);
// A new field, to be filled before the next is added. One whose name starts with _ is for `describe` alone.
Value *report_field(Record *record, const char *name);
// Takes the value.
void report_set(Record *record, const char *name, Value value);
// The text of a field; "" where there is none.
const char *report_text(const Record *record, const char *name);

// Appends `text`, with {a} replaced by hole a as it is written and {A} by its simplified form.
void say(GString *out, Graph *graph, const char *text, const Holes *holes);
Value text_as_written(Graph *graph, NodeId id);
// The text of a span on one line, cut where it is long.
Value text_of_span(Span span);

void describe_verdict(GString *out, bool ok, const Style *style);
void describe_field(GString *out, const Record *record, const char *name, const Style *style);
// "x = 1, y = 2".
void describe_point(GString *out, Value point, const Style *style);
// With all the digits that it takes to type the point again.
void describe_exact_point(GString *out, Value point, const Style *style);
// A last line on the names that were held fixed, where there are any.
void describe_fixed(GString *out, const Record *record, const Style *style);

// Text in aligned columns, filled row by row.
typedef struct {
    const char *alignment; // 'l' or 'r' for each column
    GPtrArray *cells;
} Columns;

Columns columns_new(const char *alignment);
// Starts the next cell, for the caller to append to.
GString *columns_cell(Columns *columns, const char *text);
// Appends each row on a new line, indented, and frees the cells.
void columns_finish(Columns *columns, GString *out);
