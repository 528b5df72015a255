// The callback behind a shared column.
#pragma once

#include "exec/shares/shares.h"

typedef struct {
    Callback callback;
    Share share;
    int64_t width; // of a row
    Array *own;    // null where the node's operand is the whole
} Column;
