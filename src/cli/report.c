#include "cli/report.h"

#include "print/show.h"

// A longer line is cut to this many bytes on both sides of the place.
constexpr int CONTEXT_BEFORE = 100;
constexpr int CONTEXT_AFTER = 100;

static const char *character_start(const char *at, const char *first) {
    while (at > first && (*at & 0xC0) == 0x80) {
        at--;
    }
    return at;
}

// Appends a part of a line, and returns its width.
static int append_part(GString *out, const char *start, const char *end) {
    size_t length = out->len;
    g_autofree char *part = g_utf8_make_valid(start, end - start);
    show_text(out, g_strdelimit(part, "\t", ' '));
    return show_width(out->str + length);
}

static void append_quotation(GString *out, Span span, Place place, const char *colour, const Style *style) {
    const char *text_end = span.source->text + span.source->length;
    const char *start = span.source->text + span.start;
    const char *line_end = memchr(start, '\n', text_end - start);
    line_end = line_end ? line_end : text_end;

    bool cuts_start = start - place.line_start > CONTEXT_BEFORE;
    bool cuts_end = line_end - start > CONTEXT_AFTER;
    const char *first = cuts_start ? character_start(start - CONTEXT_BEFORE / 3, place.line_start) : place.line_start;
    const char *last = cuts_end ? character_start(start + CONTEXT_AFTER / 2, start) : line_end;
    const char *end = CLAMP(span.source->text + span.end, start, last);

    g_string_append(out, cuts_start ? "\n    …" : "\n    ");
    int indent = cuts_start + append_part(out, first, start);
    int width = append_part(out, start, end);
    append_part(out, end, last);
    g_string_append_printf(out, "%s\n    %*s", cuts_end ? "…" : "", indent, "");
    g_autofree char *carets = g_strnfill(MAX(width, 1), '^');
    show_coloured(out, style, colour, carets);
}

void report_write(GString *out, Severity severity, const Diag *diag, const Style *style) {
    const char *colour = severity == SEVERITY_ERROR ? COLOUR_RED : COLOUR_YELLOW;
    Span span = diag->span;
    Place place = span.source ? span_place(span) : (Place){};
    g_autofree char *where =
        span.source ? g_strdup_printf("%s:%d:%d: ", span.source->name, place.line, place.column) : g_strdup("");
    show_coloured(out, style, COLOUR_FAINT, where);
    show_coloured(out, style, colour, severity == SEVERITY_ERROR ? "error: " : "warning: ");
    show_coloured(out, style, COLOUR_BOLD, diag->cause);
    if (span.source) {
        append_quotation(out, span, place, colour, style);
    }
    if (*diag->mend) {
        g_string_append(out, "\n  ");
        show_coloured(out, style, COLOUR_CYAN, diag->mend);
    }
}
