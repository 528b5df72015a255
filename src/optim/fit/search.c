#include "optim/fit/search.h"

#include "base/interrupt.h"
#include "optim/fit/guess.h"
#include "optim/fit/profile.h"

#include <math.h>

// Of the arithmetic in a search, so that a costly model gets fewer rounds: a few seconds' worth.
constexpr double MOST_WORK = 8e9;
constexpr double SAME_SUM = 1e-6;

// Points in the order of their sums, no two of which are the same.
typedef struct {
    int count, capacity;
    double *sum, *x;
} Ranking;

typedef struct {
    const SearchOptions *options;
    Arena arena;
    Tape tape;
    Guesser guesser;
    Profile *profile;
    int64_t size;
    int *nonlinear, nonlinear_count; // leaves, in the order of the formula
    bool has_waves;
    Ranking optima;
    double *x;
} Search;

static Ranking ranking_new(Search *search, int capacity) {
    return (Ranking){.capacity = capacity,
                     .sum = ARENA_NEW(&search->arena, double, capacity + 1),
                     .x = ARENA_NEW(&search->arena, double, (capacity + 1) * search->size)};
}

static bool would_rank(const Ranking *ranking, double sum) {
    for (int k = 0; k < ranking->count; k++) {
        if (fabs(sum - ranking->sum[k]) <= SAME_SUM * sum) {
            return false;
        }
    }
    return isfinite(sum) && (ranking->count < ranking->capacity || sum < ranking->sum[ranking->count - 1]);
}

static void rank(const Search *search, Ranking *ranking, double sum, const double *x) {
    int place = ranking->count;
    for (; place > 0 && sum < ranking->sum[place - 1]; place--) {
        ranking->sum[place] = ranking->sum[place - 1];
    }
    double *slot = &ranking->x[place * search->size];
    memmove(slot + search->size, slot, (ranking->count - place) * search->size * sizeof *x);
    memcpy(slot, x, search->size * sizeof *x);
    ranking->sum[place] = sum;
    ranking->count = MIN(ranking->count + 1, ranking->capacity);
}

static bool is_allowed(const Search *search, const double *x) {
    return !search->options->allows || search->options->allows(search->options->context, x);
}

static void offer_optimum(Search *search, double sum, const double *x) {
    if (would_rank(&search->optima, sum) && is_allowed(search, x) && !guess_is_aliased(&search->tape, x)) {
        rank(search, &search->optima, sum, x);
    }
}

static int pick(Search *search, int count) {
    return MIN((int)(guess_uniform(&search->guesser) * count), count - 1);
}

// Keeps most of a good point, and guesses again a few parameters that stand together in the formula, as a peak's do.
static void breed(Search *search, const double *parent, double *x) {
    memcpy(x, parent, search->size * sizeof *x);
    int first = pick(search, search->nonlinear_count), count = 1 + pick(search, MIN(3, search->nonlinear_count));
    bool nudge = pick(search, 4) == 0;
    for (int k = first; k < first + count; k++) {
        int leaf = search->nonlinear[k % search->nonlinear_count];
        for (int64_t i = search->tape.offset[leaf]; i < search->tape.offset[leaf + 1]; i++) {
            x[i] *= nudge ? pow(10, 2 * guess_uniform(&search->guesser) - 1) : NAN;
        }
    }
}

// Screens many guesses, and descends from the best few and from one at random, which keeps the search broad.
static void run_round(Search *search, const double *parent, int guesses) {
    Arena mark = search->arena;
    Ranking promising = ranking_new(search, 2), wild = ranking_new(search, 1);
    double *x = search->x;
    for (int k = 0; k < guesses && !interrupt_pending(); k++) {
        for (int64_t i = 0; i < search->size; i++) {
            x[i] = NAN;
        }
        if (parent) {
            breed(search, parent, x);
        }
        guess_fill(&search->guesser, x);
        double sum = profile_solve(search->profile, x);
        Ranking *ranking = wild.count ? &promising : &wild;
        if (would_rank(ranking, sum)) {
            rank(search, ranking, sum, x);
        }
        // Under constraints, no descent may end inside them.
        if (search->options->allows) {
            offer_optimum(search, sum, x);
        }
    }
    for (int k = 0; k < promising.count + wild.count; k++) {
        double *start = k < promising.count ? &promising.x[k * search->size] : wild.x;
        double sum = profile_descend(search->profile, start, 25, 1e-8);
        if (!search->optima.count || sum < 1.5 * search->optima.sum[0]) {
            sum = profile_descend(search->profile, start, 150, 1e-9);
        }
        offer_optimum(search, sum, start);
    }
    arena_release(&search->arena, mark);
}

static void explore(Search *search) {
    int unknowns = search->nonlinear_count;
    int guesses = search->has_waves ? 150 : 12 + 6 * MIN(unknowns, 6);
    int patience = (search->has_waves ? 12 : 4) + 5 * MIN(unknowns * unknowns, 25);
    double record = INFINITY;
    g_autofree double *parent = g_new(double, search->size);
    for (int round = 0, idle = 0; idle < (isfinite(record) ? patience : 100) && !interrupt_pending(); round++, idle++) {
        if (round > 0 && profile_work(search->profile) > MOST_WORK) {
            break;
        }
        bool breeds = round % 2 && search->optima.count;
        if (breeds) {
            int chosen = pick(search, 1 + pick(search, search->optima.count));
            memcpy(parent, &search->optima.x[chosen * search->size], search->size * sizeof *parent);
        }
        run_round(search, breeds ? parent : nullptr, guesses);
        if (search->optima.count && search->optima.sum[0] < 0.999 * record) {
            record = search->optima.sum[0];
            idle = 0;
        }
    }
}

// A width or a frequency often fits as well with either sign, alone or together with a phase. People expect plus.
static void prefer_plus(Search *search, double *best) {
    double sum = profile_solve(search->profile, memcpy(search->x, best, search->size * sizeof *best));
    for (int k = 0; k < search->nonlinear_count; k++) {
        int64_t i = search->tape.offset[search->nonlinear[k]];
        for (int partner = k; best[i] < 0 && partner < MIN(k + 3, search->nonlinear_count); partner++) {
            int64_t j = search->tape.offset[search->nonlinear[partner]];
            memcpy(search->x, best, search->size * sizeof *best);
            search->x[i] = -best[i];
            search->x[j] = -best[j];
            if (profile_solve(search->profile, search->x) <= sum * (1 + 1e-12) && is_allowed(search, search->x)) {
                memcpy(best, search->x, search->size * sizeof *best);
            }
        }
    }
}

static void survey(Search *search, const bool *linear) {
    search->nonlinear = ARENA_NEW(&search->arena, int, search->tape.leaf_count);
    for (const Entry *entry = search->tape.entry; entry < search->tape.entry + search->tape.count; entry++) {
        if (entry->kind == ENTRY_PARAMETER && !linear[entry->leaf] &&
            search->tape.offset[entry->leaf] < search->tape.offset[entry->leaf + 1]) {
            search->nonlinear[search->nonlinear_count++] = entry->leaf;
        }
        search->has_waves |= entry_is_wave(entry);
    }
}

static void search_clear(Search *search) {
    profile_free(search->profile);
    tape_clear(&search->tape);
    arena_clear(&search->arena);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_clear)

bool search_starts(Diag *diag, const Model *model, const SearchOptions *options, Finds *out) {
    g_auto(Search) search = {.options = options, .size = model->problem->size};
    search.guesser = (Guesser){.tape = &search.tape, .seed = options->seed};
    if (!tape_init(diag, model, &search.tape)) {
        return false;
    }
    g_autofree bool *linear = model_find_linear(model);
    Model thinned = *model;
    thinned.residuals = search.tape.residuals;
    search.profile = profile_new(diag, &thinned, linear);
    if (!search.profile) {
        return false;
    }
    survey(&search, linear);
    search.optima = ranking_new(&search, MOST_FINDS);
    search.x = ARENA_NEW(&search.arena, double, search.size);
    if (options->only_from) {
        memcpy(search.x, options->only_from, search.size * sizeof *search.x);
        offer_optimum(&search, profile_descend(search.profile, search.x, 500, 1e-10), search.x);
    } else if (search.nonlinear_count == 0) {
        offer_optimum(&search, profile_solve(search.profile, search.x), search.x);
    } else {
        explore(&search);
        if (search.optima.count) {
            prefer_plus(&search, search.optima.x);
        }
    }
    *out = (Finds){.count = search.optima.count,
                   .x = g_memdup2(search.optima.x, search.optima.count * search.size * sizeof *out->x),
                   .evaluations = profile_evaluations(search.profile)};
    return true;
}
