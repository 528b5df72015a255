#include "base/memory.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

// Less than this is not worth a look, and so much is kept free for it.
constexpr double SMALL = 32e6;
constexpr unsigned PASSES_PER_LOOK = 1 << 15;

static double free_bytes(void) {
    double page = (double)sysconf(_SC_PAGESIZE), mapped = 0, resident = 0;
    g_autofree char *pages = nullptr;
    if (g_file_get_contents("/proc/self/statm", &pages, nullptr, nullptr)) {
        char *rest;
        mapped = g_ascii_strtod(pages, &rest) * page;
        resident = g_ascii_strtod(rest, nullptr) * page;
    }
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &limit);
    return fmin((double)sysconf(_SC_PHYS_PAGES) * page - resident, (double)limit.rlim_cur - mapped);
}

bool memory_check(Diag *diag, double bytes) {
    return bytes < SMALL || bytes + SMALL < free_bytes() ||
           FAIL(diag, NO_SPAN, "not enough memory: this needs %.3g GB more", bytes / 1e9) ||
           MEND(diag, "use smaller sizes, or `clear` names that are no longer needed");
}

bool memory_watch(Diag *diag, double bytes) {
    static thread_local unsigned passes;
    return ++passes % PASSES_PER_LOOK != 0 || memory_check(diag, bytes + SMALL);
}
