// Values as a person reads them.
#pragma once

#include "value/value.h"

// Appends a value that holds no nodes, without a last newline: matrices and tables aligned, long ones cut.
void show_value(GString *out, Value value, const Style *style);
// The same on one line, with a large array summed up by its shape.
void show_value_inline(GString *out, Value value, const Style *style);
// Appends users' text with its control codes made harmless.
void show_text(GString *out, const char *text);
// Appends a formula in its short form, or as written where that cannot be found.
void show_formula(GString *out, const Formula *formula);

// The columns that a text takes on a terminal; colour codes take none.
int show_width(const char *text);

// Colours, as the terminal's own codes.
#define COLOUR_BOLD "1"
#define COLOUR_FAINT "2"
#define COLOUR_RED "1;31"
#define COLOUR_GREEN "1;32"
#define COLOUR_YELLOW "1;33"
#define COLOUR_MAGENTA "35"
#define COLOUR_CYAN "36"

// As show_text, in a colour where the style has colour.
void show_coloured(GString *out, const Style *style, const char *colour, const char *text);
