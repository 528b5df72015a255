#include "ops/dense/lapack.h"

#include "base/library.h"
#include "ops/dense/internal.h"

#include <glib.h>

// OpenBLAS reads these as it loads. Its own threads would make results depend on their number, and it picks kernels by
// the CPU's model, falling back to slower ones on any that is newer than itself.
static void configure_openblas(void) {
    g_setenv("OPENBLAS_NUM_THREADS", "1", true);
    VectorSet set = dense_best_vectors();
    if (set != VECTORS_BASELINE) {
        g_setenv("OPENBLAS_CORETYPE", set == VECTORS_AVX512 ? "SkylakeX" : "Haswell", false);
    }
}

const Lapack *lapack_load(Diag *diag) {
    static Library library = {.file = "libopenblas.so.0", .package = "libopenblas0"};
    static Lapack lapack;
    static bool loaded;
    static GMutex lock;
    g_mutex_lock(&lock);
    if (!loaded) {
        configure_openblas();
#define FIND(name) (lapack.name = library_symbol(diag, &library, #name "_"))
        loaded = FIND(dsytrf) && FIND(dsytrs) && FIND(dsyevd) && FIND(dgeqp3) && FIND(dgeqrf) && FIND(dorgqr) &&
                 FIND(dgesdd);
    }
    const Lapack *found = loaded ? &lapack : nullptr;
    g_mutex_unlock(&lock);
    return found;
}
