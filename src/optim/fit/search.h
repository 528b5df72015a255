// The search for a start: guesses on the data's scales, screened, descended and bred from the best.
#pragma once

#include "optim/fit/structure.h"

constexpr int MOST_FINDS = 8;

// The different optima of the sum of squares that were found, best first. The last may be a mere point.
typedef struct {
    int count;
    double *x; // one after another
    int64_t evaluations;
} Finds;

typedef struct {
    uint64_t seed;
    // Where it is set, this point's linear parameters are solved for and the others descend; nothing is guessed.
    const double *only_from;
    // Points that it turns down are not among the finds. May be null.
    bool (*allows)(void *context, const double *x);
    void *context;
} SearchOptions;

// The residuals must hold no derivative nodes. Finding nothing is no failure; nor is Ctrl-C.
[[nodiscard]] bool search_starts(Diag *diag, const Model *model, const SearchOptions *options, Finds *out);

static inline void finds_clear(Finds *finds) {
    g_clear_pointer(&finds->x, g_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Finds, finds_clear)
