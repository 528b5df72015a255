// `help`, and the library's reference, which is made of the same text.
#pragma once

#include "interp/interp.h"

// Each appends its text without a last newline.

void help_overview(GString *out, Interp *in, const Style *style);
// Fails where the word names nothing, and stands in no entry either.
[[nodiscard]] bool help_on(Diag *diag, GString *out, Interp *in, const char *word, const Style *style);
// Markdown.
void help_reference(GString *out, Interp *in);

// Every word that has help of its own, borrowed.
GPtrArray *help_words(Interp *in);
// The entries of the library, in `count`.
const HelpEntry *help_library(Interp *in, int *count);
