#include "exec/native/cc.h"

#include "base/interrupt.h"
#include "exec/program.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int64_t microseconds_spent;
static bool given_up; // a compiler that failed once is not waited for again

double program_compile_seconds(void) {
    return (double)microseconds_spent / G_USEC_PER_SEC;
}

// The compiler leads a process group, so that its own children can be ended with it. Returns 0 where it cannot start.
static pid_t spawn_quietly(char **arguments, const char *folder) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int stream = 0; stream < 3; stream++) {
        posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
    }
    posix_spawn_file_actions_addclosefrom_np(&actions, 3);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "TMPDIR", folder, true);
    pid_t child = 0;
    int error = posix_spawnp(&child, arguments[0], &actions, &attributes, arguments, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error ? 0 : child;
}

static bool succeeds_by(pid_t child, int64_t deadline) {
    int status = 0;
    pid_t ended = 0;
    while (ended = waitpid(child, &status, WNOHANG), ended == 0) {
        if (interrupt_pending() || g_get_monotonic_time() > deadline) {
            kill(-child, SIGKILL);
            TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
            return false;
        }
        g_usleep(500);
    }
    return ended == child && status == 0;
}

static void remove_folder(const char *folder) {
    g_autoptr(GDir) entries = g_dir_open(folder, 0, nullptr);
    for (const char *name = nullptr; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, nullptr);
        g_unlink(path);
    }
    g_rmdir(folder);
}

static void *compile_in(const char *folder, const char *text, bool contract, bool has_loops, int64_t deadline) {
    g_autofree char *source = g_build_filename(folder, "plan.c", nullptr);
    g_autofree char *library = g_build_filename(folder, "plan.so", nullptr);
    if (!g_file_set_contents_full(source, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, nullptr)) {
        return nullptr;
    }
    char *rounding = contract ? "-ffp-contract=fast" : "-ffp-contract=off";
    // clang-format off
    char *arguments[] = {
        "cc", has_loops ? "-O2" : "-O1", "-fexpensive-optimizations",
        "-march=native", "-fno-math-errno", "-fno-trapping-math", rounding,
#ifdef __x86_64__
        "-mprefer-vector-width=512", "--param=avoid-fma-max-bits=0",
#endif
        "-w", "-pipe", "-fPIC", "-shared", "-nostdlib", source, "-o", library, "-lm", nullptr,
    };
    // clang-format on
    pid_t child = spawn_quietly(arguments, folder);
    return child && succeeds_by(child, deadline) ? dlopen(library, RTLD_NOW | RTLD_LOCAL) : nullptr;
}

void *cc_load(const char *text, bool contract, bool has_loops, double seconds) {
    pthread_mutex_lock(&lock);
    int64_t start = g_get_monotonic_time();
    g_autofree char *folder = given_up ? nullptr : g_dir_make_tmp("nabla-XXXXXX", nullptr);
    void *library = nullptr;
    if (folder) {
        library = compile_in(folder, text, contract, has_loops, start + (int64_t)(seconds * G_USEC_PER_SEC));
        remove_folder(folder);
        given_up = !library && !interrupt_pending();
        microseconds_spent += g_get_monotonic_time() - start;
    }
    pthread_mutex_unlock(&lock);
    return library;
}
