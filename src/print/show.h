// Values as a person reads them.
#pragma once

#include "value/value.h"

// Appends a value that holds no nodes, without a last newline: matrices and tables aligned, long ones cut.
void show_value(GString *out, Value value, const Style *style);
// The same on one line, with a large array summed up by its shape.
void show_value_inline(GString *out, Value value, const Style *style);
// Appends users' text with its control codes made harmless.
void show_text(GString *out, const char *text);
