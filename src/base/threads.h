// Work shared among threads. Callers split work by its shape alone, so results do not depend on the thread count.
#pragma once

#include <stdint.h>

// 0 means one for each core.
void threads_set_count(int count);
int threads_count(void);

// `thread` is below threads_count(), and no two calls with the same one overlap.
typedef void ChunkWork(void *context, int64_t chunk, int thread);

// Runs every chunk once, in any order. Threads claim chunks, so a busy core holds nobody up.
// Called from inside a chunk, it runs them all on that thread.
void threads_run(int64_t chunks, ChunkWork *work, void *context);
