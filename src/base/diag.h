// Places in a program's text, and the one way to fail: fill a Diag and return false or nullptr.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *name;   // as errors show it: a path, "-e", "input"
    const char *folder; // what relative paths in this text start from; null for the working directory
    const char *text;
    size_t length;
    int first_line;  // the number of the text's first line
    bool is_library; // errors inside the library are shown at the user's call
} Source;

// Byte offsets, end excluded. A span with no source has no place yet: the interpreter gives it the expression at hand.
typedef struct {
    const Source *source;
    uint32_t start, end;
} Span;

#define NO_SPAN ((Span){})

typedef struct {
    Span span;
    char cause[480];
    char mend[480];
} Diag;

[[gnu::format(printf, 3, 4), gnu::cold]] void diag_set(Diag *diag, Span span, const char *format, ...);
[[gnu::format(printf, 2, 3), gnu::cold]] void diag_mend(Diag *diag, const char *format, ...);

// Both are false, so that a function ends with `return FAIL(diag, span, "cause") || MEND(diag, "what to write");`.
#define FAIL(diag, span, ...) (diag_set(diag, span, __VA_ARGS__), false)
#define MEND(diag, ...) (diag_mend(diag, __VA_ARGS__), false)

// The arguments of a "%.*s" that quotes the text of a span.
#define SPAN_TEXT(span) (int)((span).end - (span).start), (span).source->text + (span).start

static inline Span span_join(Span first, Span last) {
    return (Span){first.source, first.start, last.end};
}

// Line and column, from 1. Columns count characters.
typedef struct {
    int line, column;
    const char *line_start;
} Place;

Place span_place(Span span);
