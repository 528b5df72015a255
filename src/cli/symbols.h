// What Tab makes of \theta and its kin.
#pragma once

typedef struct {
    const char *name, *symbol;
} Symbol;

// Ends with an empty row.
extern const Symbol symbols[];
