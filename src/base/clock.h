// Seconds from some fixed moment; never goes back.
#pragma once

#include <glib.h>

static inline double clock_seconds(void) {
    return (double)g_get_monotonic_time() / G_USEC_PER_SEC;
}
