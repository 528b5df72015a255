#include "cli/options.h"

#include <getopt.h>
#include <inttypes.h>

const char options_usage[] = "Usage: nabla [OPTION...] [FILE [ARG...]]\n"
                             "Exact derivatives and optimisation, typed as on paper.\n"
                             "\n"
                             "With no FILE, opens the REPL on a terminal, and otherwise runs standard input.\n"
                             "In a script, arg(1) is the first ARG.\n"
                             "\n"
                             "  -e TEXT          run TEXT instead of a file\n"
                             "  -i               open the REPL after the script or TEXT\n"
                             "  --json           write each shown value as one line of JSON\n"
                             "  --digits N       show N significant digits (7)\n"
                             "  --seed N         seed the random numbers (0)\n"
                             "  --threads N      use N threads (one for each core)\n"
                             "  --help [NAME]    show this text, or the help on a function, command or topic\n"
                             "  --reference      write the library's reference, as Markdown\n"
                             "  --version        show the version\n"
                             "\n"
                             "Exit code: 0 success; 1 error; 2 bad usage; 3 a check failed or a run ended badly;\n"
                             "130 interrupted.\n"
                             "\n"
                             "Try: nabla -e 'minimize x^2 + 2x with gd(0.1) from 10'";

enum { OPTION_JSON = 256, OPTION_DIGITS, OPTION_SEED, OPTION_THREADS, OPTION_REFERENCE, OPTION_VERSION };

static const struct option long_options[] = {
    {"json", no_argument, nullptr, OPTION_JSON},
    {"digits", required_argument, nullptr, OPTION_DIGITS},
    {"seed", required_argument, nullptr, OPTION_SEED},
    {"threads", required_argument, nullptr, OPTION_THREADS},
    {"help", no_argument, nullptr, 'h'},
    {"reference", no_argument, nullptr, OPTION_REFERENCE},
    {"version", no_argument, nullptr, OPTION_VERSION},
    {},
};

constexpr int MAX_DIGITS = 17;
constexpr int MOST_THREADS = 1024;

static uint64_t read_whole(Diag *diag, const char *option, uint64_t least, uint64_t most, bool *ok) {
    guint64 number = least;
    if (!g_ascii_string_to_unsigned(optarg, 10, least, most, &number, nullptr)) {
        *ok = FAIL(diag, NO_SPAN, "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not `%s`", option, least,
                   most, optarg);
    }
    return number;
}

// `word` is the argument that holds the option.
static bool read_option(Diag *diag, int option, const char *word, Options *options) {
    bool ok = true;
    switch (option) {
    case 'e':
        options->text = options->text ? g_string_append_c(options->text, '\n') : g_string_new(nullptr);
        g_string_append(options->text, optarg);
        break;
    case 'i': options->interactive = true; break;
    case 'h': options->action = ACTION_USAGE; break;
    case OPTION_JSON: options->json = true; break;
    case OPTION_DIGITS: options->digits = (int)read_whole(diag, "--digits", 1, MAX_DIGITS, &ok); break;
    case OPTION_SEED: options->settings.seed = read_whole(diag, "--seed", 0, UINT64_MAX, &ok); break;
    case OPTION_THREADS: options->threads = (int)read_whole(diag, "--threads", 1, MOST_THREADS, &ok); break;
    case OPTION_REFERENCE: options->action = ACTION_REFERENCE; break;
    case OPTION_VERSION: options->action = ACTION_VERSION; break;
    case ':': return FAIL(diag, NO_SPAN, "%s needs a value", word);
    default: return FAIL(diag, NO_SPAN, "there is no option %s", word);
    }
    return ok;
}

bool options_read(Diag *diag, int argc, char **argv, Options *options) {
    *options = (Options){.digits = 7};
    while (optind < argc) {
        const char *word = argv[optind];
        // The + stops at the script's name, so that what follows it belongs to the script.
        int option = getopt_long(argc, argv, "+:e:ih", long_options, nullptr);
        if (option == -1) {
            break;
        }
        if (!read_option(diag, option, word, options)) {
            return MEND(diag, "`nabla --help` lists the options");
        }
    }
    if (options->action == ACTION_USAGE && optind < argc) {
        options->action = ACTION_HELP;
        options->topic = argv[optind];
    } else if (!options->text && optind < argc) {
        options->path = argv[optind++];
    }
    options->settings.argument_count = argc - optind;
    options->settings.arguments = (const char *const *)argv + optind;
    return true;
}

void options_clear(Options *options) {
    if (options->text) {
        g_string_free(options->text, true);
    }
}
