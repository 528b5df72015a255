#include "base/cluster.h"

#include "base/library.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

// From MPICH's binary interface, which its libraries of version 12 share. So building needs no MPI headers.
constexpr int COMM_WORLD = 0x44000000;
constexpr int TYPE_DOUBLE = 0x4c00080b;
constexpr int OPERATION_SUM = 0x58000003;
constexpr int THREAD_SERIALIZED = 2;
constexpr intptr_t IN_PLACE = -1;

// How long a process that has failed waits to see whether all the others have, too.
constexpr int64_t PATIENCE_MICROSECONDS = 5'000'000;
constexpr off_t LAST_WORDS_BYTES = 4096;

static struct {
    int (*init_thread)(int *, char ***, int, int *);
    int (*comm_rank)(int, int *);
    int (*comm_size)(int, int *);
    int (*comm_dup)(int, int *);
    int (*allreduce)(intptr_t, void *, int, int, int, int);
    int (*ibarrier)(int, int *);
    int (*test)(int *, int *, void *);
    int (*abort)(int, int);
    int (*finalize)(void);
} mpi;

static struct {
    int size, rank;
    int farewell;    // a communicator for the end alone, so that it is never taken for a sum
    int real_stderr; // of a silenced process
} job = {.size = 1};

static int count_in(const char *variable) {
    const char *text = getenv(variable);
    return text ? (int)g_ascii_strtoll(text, nullptr, 10) : 0;
}

static bool load_mpi(Diag *diag) {
    static Library library = {.file = "libmpich.so.12", .package = "mpich"};
    const struct {
        const char *name;
        void **place;
    } symbols[] = {
        {"MPI_Init_thread", (void **)&mpi.init_thread},
        {"MPI_Comm_rank", (void **)&mpi.comm_rank},
        {"MPI_Comm_size", (void **)&mpi.comm_size},
        {"MPI_Comm_dup", (void **)&mpi.comm_dup},
        {"MPI_Allreduce", (void **)&mpi.allreduce},
        {"MPI_Ibarrier", (void **)&mpi.ibarrier},
        {"MPI_Test", (void **)&mpi.test},
        {"MPI_Abort", (void **)&mpi.abort},
        {"MPI_Finalize", (void **)&mpi.finalize},
    };
    for (size_t k = 0; k < G_N_ELEMENTS(symbols); k++) {
        *symbols[k].place = library_symbol(diag, &library, symbols[k].name);
        if (!*symbols[k].place) {
            return false;
        }
    }
    return true;
}

// Messages are kept, in case this process is the only one that has them.
static bool silence(Diag *diag) {
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    int kept = memfd_create("stderr", MFD_CLOEXEC);
    job.real_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    bool ok = (nowhere >= 0 && kept >= 0 && dup2(nowhere, STDOUT_FILENO) >= 0 && dup2(kept, STDERR_FILENO) >= 0) ||
              FAIL(diag, NO_SPAN, "cannot silence a process of the job: %s", g_strerror(errno));
    if (nowhere >= 0) {
        close(nowhere);
    }
    if (kept >= 0) {
        close(kept);
    }
    return ok;
}

bool cluster_start(Diag *diag) {
    if (count_in("PMI_SIZE") <= 1) {
        return count_in("OMPI_COMM_WORLD_SIZE") <= 1 ||
               FAIL(diag, NO_SPAN, "this is Open MPI's `mpiexec`, and nabla runs on MPICH") ||
               MEND(diag, "start the job with `mpiexec.mpich`, from the package mpich");
    }
    if (!load_mpi(diag)) {
        return false;
    }
    // MPI's own error handler ends the job, so its calls need no checks.
    mpi.init_thread(nullptr, nullptr, THREAD_SERIALIZED, &(int){0});
    mpi.comm_rank(COMM_WORLD, &job.rank);
    mpi.comm_size(COMM_WORLD, &job.size);
    mpi.comm_dup(COMM_WORLD, &job.farewell);
    return job.rank == 0 || silence(diag);
}

static void show_last_words(void) {
    if (job.rank == 0) {
        return;
    }
    char words[LAST_WORDS_BYTES];
    off_t end = lseek(STDERR_FILENO, 0, SEEK_END);
    ssize_t length = pread(STDERR_FILENO, words, sizeof words, MAX(end - LAST_WORDS_BYTES, 0));
    dup2(job.real_stderr, STDERR_FILENO);
    (void)fprintf(stderr, "in process %d of %d:\n%.*s", job.rank + 1, job.size, (int)MAX(length, 0), words);
}

void cluster_finish(int exit_code, bool has_failed) {
    if (job.size == 1) {
        return;
    }
    (void)fflush(nullptr);
    int request = 0;
    int all_are_here = 0;
    int64_t deadline = g_get_monotonic_time() + PATIENCE_MICROSECONDS;
    mpi.ibarrier(job.farewell, &request);
    while (mpi.test(&request, &all_are_here, (int[8]){}) == 0 && !all_are_here) {
        if (has_failed && g_get_monotonic_time() > deadline) {
            show_last_words();
            mpi.abort(COMM_WORLD, exit_code);
        }
        g_usleep(200);
    }
    mpi.finalize();
}

int cluster_size(void) {
    return job.size;
}

int cluster_rank(void) {
    return job.rank;
}

int cluster_threads(void) {
    int neighbours = job.size > 1 ? count_in("MPI_LOCALNRANKS") : 0;
    return neighbours > 1 ? MAX((int)g_get_num_processors() / neighbours, 1) : 0;
}

void cluster_sum(int64_t count, double *numbers) {
    constexpr int64_t MOST_AT_ONCE = 1 << 27;
    for (int64_t done = 0; job.size > 1 && done < count; done += MOST_AT_ONCE) {
        mpi.allreduce(IN_PLACE, numbers + done, (int)MIN(count - done, MOST_AT_ONCE), TYPE_DOUBLE, OPERATION_SUM,
                      COMM_WORLD);
    }
}

double cluster_first(double number) {
    number = job.rank == 0 ? number : 0;
    cluster_sum(1, &number);
    return number;
}

bool cluster_any(bool truth) {
    double count = truth;
    cluster_sum(1, &count);
    return count > 0;
}
