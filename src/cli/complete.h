// What Tab offers. The parser says what sort of word could stand at the cursor.
#pragma once

#include "interp/interp.h"

typedef struct {
    GPtrArray *words; // each is a whole replacement for the word that was typed
    bool wants_path;  // the word is in quotes, and no field's name
} Completion;

// `before` is the entry up to the word, `word` what is typed of it, and `after` the rest of the line.
Completion complete(Interp *in, const char *before, const char *word, const char *after);
