#include "base/threads.h"

#include <omp.h>

static int chosen_count;

void threads_set_count(int count) {
    chosen_count = count;
}

int threads_count(void) {
    return chosen_count ? chosen_count : omp_get_max_threads();
}

void threads_run(int64_t chunks, ChunkWork *work, void *context) {
#pragma omp parallel for schedule(dynamic) num_threads(threads_count()) if (chunks > 1)
    for (int64_t chunk = 0; chunk < chunks; chunk++) {
        work(context, chunk, omp_get_thread_num());
    }
}
