// Values to and from files. The extension picks the format: .json, .npy, and for loading any other is a text table.
#pragma once

#include "value/value.h"

// Start from {}: what is left out is worked out from the file, or refused where the file could mean two things.
typedef struct {
    const char *encoding; // null for UTF-8
    char separator;       // ' ' stands for any run of spaces and tabs
    char decimal;
    bool has_skip, has_header;
    int64_t skip;   // lines above the table
    int64_t header; // rows of the header, of which the first has the names
    // With `parts` above 1, only the rows in share number `part` (from 0) of a text table are read. The shares follow
    // one another, and are about equal in bytes.
    int part, parts;
    const RecordKind *result_kind; // given to a saved result, so that r.x works again; may be null
    Diag *warning;                 // may be null; its cause stays as it was where there is nothing to say
} LoadOptions;

// Errors name the file and have no span.
[[nodiscard]] bool data_load(Diag *diag, const char *path, const LoadOptions *options, Value *out);
// The value holds no nodes. The file is replaced whole or not at all.
[[nodiscard]] bool data_save(Diag *diag, const char *path, Value value);
