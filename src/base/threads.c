// A pool in which the caller works too, and waits only for chunks that others have begun. OpenMP's barrier waits for
// every thread to turn up, which on a busy machine makes two threads slower than one.
#include "base/threads.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

constexpr int MAX_THREADS = 256;
constexpr int SPINS_BEFORE_SLEEP = 4000; // some 100 µs: longer than the gaps inside one step of a run

// Each thread starts on the same share every time, so it finds its part of the data in its own cache.
typedef struct {
    alignas(64) _Atomic int64_t next;
    int64_t end;
} Share;

static struct {
    Share share[MAX_THREADS];
    ChunkWork *work;
    void *context;
    int threads;
    int workers; // how many were started
    atomic_bool taken, open;
    atomic_int inside, asleep, numbered;
    atomic_uint round;
    pthread_mutex_t lock;
    pthread_cond_t wake;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};

static atomic_int chosen_count;

void threads_set_count(int count) {
    chosen_count = count < MAX_THREADS ? count : MAX_THREADS;
}

int threads_count(void) {
    if (chosen_count <= 0) {
        cpu_set_t cores;
        threads_set_count(sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1);
    }
    return chosen_count;
}

static void relax(void) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
}

static void claim_chunks(int thread) {
    for (int k = 0; k < pool.threads; k++) {
        Share *share = &pool.share[(thread + k) % pool.threads];
        for (int64_t chunk = share->next++; chunk < share->end; chunk = share->next++) {
            pool.work(pool.context, chunk, thread);
        }
    }
}

static void await_round_after(unsigned seen) {
    for (int spin = 0; spin < SPINS_BEFORE_SLEEP; spin++) {
        if (pool.round != seen) {
            return;
        }
        relax();
    }
    pthread_mutex_lock(&pool.lock);
    pool.asleep++;
    while (pool.round == seen) {
        pthread_cond_wait(&pool.wake, &pool.lock);
    }
    pool.asleep--;
    pthread_mutex_unlock(&pool.lock);
}

static void *serve([[maybe_unused]] void *nothing) {
    int thread = ++pool.numbered;
    for (;;) {
        unsigned round = pool.round;
        pool.inside++;
        if (pool.open && thread < pool.threads) {
            claim_chunks(thread);
        }
        pool.inside--;
        await_round_after(round);
    }
    return nullptr;
}

// A worker that cannot start does no harm: the others claim its share.
static void start_workers(int count) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (; pool.workers < count; pool.workers++) {
        pthread_t worker;
        if (pthread_create(&worker, nullptr, serve, nullptr) == 0) {
            pthread_detach(worker);
        }
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void threads_run(int64_t chunks, ChunkWork *work, void *context) {
    int threads = chunks < threads_count() ? (int)chunks : threads_count();
    if (threads <= 1 || atomic_exchange(&pool.taken, true)) {
        for (int64_t chunk = 0; chunk < chunks; chunk++) {
            work(context, chunk, 0);
        }
        return;
    }
    if (pool.workers < threads - 1) {
        start_workers(threads - 1);
    }
    pool.work = work;
    pool.context = context;
    pool.threads = threads;
    for (int k = 0; k < threads; k++) {
        atomic_store_explicit(&pool.share[k].next, chunks * k / threads, memory_order_relaxed);
        pool.share[k].end = chunks * (k + 1) / threads;
    }
    pool.open = true;
    pool.round++;
    if (pool.asleep) {
        pthread_mutex_lock(&pool.lock);
        pthread_cond_broadcast(&pool.wake);
        pthread_mutex_unlock(&pool.lock);
    }
    claim_chunks(0);
    pool.open = false;
    for (int64_t spin = 0; pool.inside; spin++) {
        if (spin < SPINS_BEFORE_SLEEP) {
            relax();
        } else {
            sched_yield();
        }
    }
    pool.taken = false;
}
