// Ctrl-C. The handler only raises a flag; whatever runs for long looks at it.
#pragma once

#include "base/diag.h"

#include <stdatomic.h>

// Raised by the signal handler, lowered by the top level before the next statement.
extern atomic_bool interrupt_raised;

static inline bool interrupt_pending(void) {
    return atomic_load_explicit(&interrupt_raised, memory_order_relaxed);
}

// Fails with "interrupted" after Ctrl-C.
[[nodiscard]] static inline bool interrupt_check(Diag *diag) {
    return !interrupt_pending() || FAIL(diag, NO_SPAN, "interrupted");
}
