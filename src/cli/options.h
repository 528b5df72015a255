// The command line.
#pragma once

#include "interp/interp.h"

typedef enum : uint8_t { ACTION_RUN, ACTION_USAGE, ACTION_HELP, ACTION_VERSION, ACTION_REFERENCE } Action;

typedef struct {
    Action action;
    const char *path;  // the script, "-" for standard input, or null
    const char *topic; // of ACTION_HELP
    GString *text;     // from -e, or null
    bool interactive, json;
    int digits, threads;
    Settings settings;
} Options;

extern const char options_usage[];

[[nodiscard]] bool options_read(Diag *diag, int argc, char **argv, Options *options);
void options_clear(Options *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)
