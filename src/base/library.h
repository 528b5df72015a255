// Shared libraries that are loaded on first use, to keep start-up short.
#pragma once

#include "base/diag.h"

typedef struct {
    const char *file;    // "libmpfr.so.6"
    const char *package; // the Debian package that the error names
    void *handle;
} Library;

// Null, with an error that says what to install, where the library or the symbol is missing.
[[nodiscard]] void *library_symbol(Diag *diag, Library *library, const char *symbol);
