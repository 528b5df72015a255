#include "base/cluster.h"
#include "base/interrupt.h"
#include "base/threads.h"
#include "cli/help.h"
#include "cli/options.h"
#include "cli/repl.h"
#include "cli/run.h"
#include "data/file.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

static void on_signal(int number) {
    if (number == SIGINT) {
        interrupt_raised = true;
    }
}

// A closed pipe or a limit on file size becomes a failed write, so that nabla can tidy up. Unlike SIG_IGN, a handler
// is not handed on to the C compiler.
static void catch_signals(void) {
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    // The processes of a job would each stop at another step, so there Ctrl-C simply ends them.
    if (cluster_size() == 1) {
        sigaction(SIGINT, &action, nullptr);
    }
    sigaction(SIGPIPE, &action, nullptr);
    sigaction(SIGXFSZ, &action, nullptr);
}

static ExitCode run_file(Interp *in, Console *console, const char *path) {
    bool is_stdin = g_str_equal(path, "-");
    Diag diag;
    g_autoptr(GBytes) bytes =
        is_stdin ? file_read_stream(&diag, "standard input", STDIN_FILENO) : file_read(&diag, path);
    if (!bytes) {
        if (interrupt_pending()) {
            return EXIT_INTERRUPTED;
        }
        diag_mend(&diag, "name a script, or run statements with `nabla -e 'TEXT'`");
        console_error(console, &diag);
        return EXIT_USAGE;
    }
    // A pipe, such as <(...), has no folder worth the name.
    g_autofree char *folder =
        !is_stdin && g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_path_get_dirname(path) : nullptr;
    Slice text = slice_of_bytes(bytes);
    return run_source(in, console,
                      (Source){.name = is_stdin ? "stdin" : path,
                               .folder = folder,
                               .text = text.start,
                               .length = slice_length(text),
                               .first_line = 1});
}

static ExitCode run(Interp *in, Console *console, const Options *options) {
    bool has_script = options->text || options->path;
    bool opens_repl = options->interactive || (!has_script && isatty(STDIN_FILENO));
    ExitCode code = EXIT_OK;
    if (cluster_size() > 1 && (!has_script || opens_repl || g_strcmp0(options->path, "-") == 0)) {
        Diag diag;
        diag_set(&diag, NO_SPAN, "under `mpiexec`, only one process could read standard input");
        diag_mend(&diag, "name a script file, or use -e");
        console_error(console, &diag);
        return EXIT_USAGE;
    }
    if (options->text) {
        code = run_source(
            in, console,
            (Source){.name = "-e", .text = options->text->str, .length = options->text->len, .first_line = 1});
    } else if (options->path || !opens_repl) {
        code = run_file(in, console, options->path ? options->path : "-");
    }
    return opens_repl && code != EXIT_USAGE ? repl_run(in, console, !has_script) : code;
}

static ExitCode write_help(Interp *in, Console *console, const Options *options) {
    g_autoptr(GString) text = g_string_new(nullptr);
    Diag diag;
    if (options->action == ACTION_REFERENCE) {
        help_reference(text, in);
    } else if (!help_on(&diag, text, in, options->topic, &console->output.style)) {
        console_error(console, &diag);
        return EXIT_USAGE;
    }
    console_write(console, text->str);
    return EXIT_OK;
}

static ExitCode act(Console *console, const Options *options) {
    if (options->action == ACTION_USAGE || options->action == ACTION_VERSION) {
        console_write(console, options->action == ACTION_USAGE ? options_usage : "nabla " NABLA_VERSION);
        return EXIT_OK;
    }
    threads_set_count(options->threads ? options->threads : cluster_threads());
    g_autoptr(Interp) in = interp_new(options->settings, &console->output);
    return (options->action == ACTION_RUN ? run : write_help)(in, console, options);
}

static ExitCode run_process(int argc, char **argv) {
    Diag diag;
    g_auto(Options) options = {};
    bool is_usable = options_read(&diag, argc, argv, &options);
    Console console;
    console_init(&console, options.digits, options.json);
    if (!cluster_start(&diag) || !is_usable) {
        console_error(&console, &diag);
        return EXIT_USAGE;
    }
    catch_signals();
    ExitCode code = act(&console, &options);
    if (console.write_error == EPIPE) {
        return EXIT_CLOSED_PIPE;
    }
    if (console.write_error) {
        diag_set(&diag, NO_SPAN, "cannot write the output: %s", g_strerror(console.write_error));
        console_error(&console, &diag);
        return EXIT_ERROR;
    }
    return code;
}

int main(int argc, char **argv) {
    ExitCode code = run_process(argc, argv);
    cluster_finish(code, code != EXIT_OK && code != EXIT_BAD_RESULT);
    return code;
}
