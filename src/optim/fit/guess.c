#include "optim/fit/guess.h"

#include "ops/scalar.h"

#include <math.h>
#include <stdlib.h>

// Past this depth a value says little of the parameters under it.
constexpr int DEEPEST = 40;

typedef struct {
    Guesser *guesser;
    Entry *entry;
    double *x;
    int64_t row;
    int site;     // the entry whose operands are being settled
    bool is_wave; // the site is a sine or the like
} Guess;

double guess_uniform(Guesser *guesser) {
    return op_uniform(guesser->seed, guesser->draws++, 0);
}

static double between(Guess *guess, double low, double high) {
    return low + (high - low) * guess_uniform(guess->guesser);
}

static bool chance(Guess *guess, double probability) {
    return guess_uniform(guess->guesser) < probability;
}

static double decades(Guess *guess, double low, double high) {
    return pow(10, between(guess, low, high));
}

static double any_sign(Guess *guess, double size) {
    return chance(guess, 0.5) ? size : -size;
}

// Mostly within a decade of 1, and now and then far from it.
static double modest(Guess *guess) {
    return chance(guess, 0.7) ? decades(guess, -1, 1.2) : decades(guess, -3.5, 3.5);
}

static int64_t any_row(Guess *guess) {
    return (int64_t)between(guess, 0, (double)guess->guesser->tape->rows - 1e-9);
}

static void refresh(Guess *guess) {
    tape_evaluate(guess->guesser->tape, guess->x, guess->row, guess->site);
}

// Where the formula gives no hint: near 1, or near a number in the data or its reciprocal.
static double blind(Guess *guess) {
    const Tape *tape = guess->guesser->tape;
    double scale = 1;
    for (int i = 0, seen = 1; i < tape->count; i++) {
        if (tape->entry[i].data && tape->entry[i].by_row && chance(guess, 1.0 / ++seen)) {
            scale = fabs(tape->entry[i].data[any_row(guess)]);
        }
    }
    scale = isnormal(scale) ? pow(scale, any_sign(guess, 1)) : 1;
    return scale * modest(guess) * (chance(guess, 0.8) ? 1 : -1);
}

static void set_leaf(Guess *guess, int leaf, double target) {
    const int64_t *offset = guess->guesser->tape->offset;
    for (int64_t i = offset[leaf]; i < offset[leaf + 1]; i++) {
        guess->x[i] = isnormal(target) && i == offset[leaf] ? target : blind(guess);
    }
}

static void aim(Guess *guess, int position, double target, int depth);

// a + b or a - b, with both sides open.
static void aim_terms(Guess *guess, const Entry *sum, double target, int depth) {
    int first = sum->operand[!guess->entry[sum->operand[0]].by_row];
    int second = sum->operand[0] + sum->operand[1] - first;
    double sign = first == sum->operand[1] && sum->op == OP_SUB ? -1 : 1;
    aim(guess, first, sign * target * decades(guess, -1, 0.3) * (chance(guess, 0.75) ? 1 : -1), depth);
    double value = guess->entry[first].value, cancels = sum->op == OP_ADD ? -value : value;
    double reaches = cancels + (sum->op == OP_SUB && second == sum->operand[1] ? -target : target);
    if (guess->is_wave && !guess->entry[second].by_row) {
        aim(guess, second, between(guess, -M_PI, M_PI), depth);
    } else {
        aim(guess, second, chance(guess, 0.5) ? reaches : cancels * between(guess, 0.9, 1.1), depth);
    }
}

// What the open operand must be, where the other is `known`.
static double invert(const Entry *entry, int open, double known, double target) {
    switch (entry->op) {
    case OP_ADD: return target - known;
    case OP_SUB: return open == 0 ? target + known : known - target;
    case OP_MUL: return target / known;
    case OP_DIV: return open == 0 ? target * known : known / target;
    case OP_NEG: return -target;
    case OP_SQRT: return target * target;
    case OP_CBRT: return target * target * target;
    case OP_POW: return copysign(pow(fabs(target), 1 / known), fabs(fmod(known, 2)) == 1 ? target : 1);
    default: return target;
    }
}

// Sets the open parameters under an entry so that its value at the row is about `target`; blindly where that is nan.
static void aim(Guess *guess, int position, double target, int depth) {
    const Entry *entry = &guess->entry[position];
    if (!entry->pending || depth > DEEPEST) {
        return;
    }
    if (entry->kind == ENTRY_PARAMETER) {
        set_leaf(guess, entry->leaf, target);
        refresh(guess);
        return;
    }
    if (entry->kind != ENTRY_ELEMENT || entry->arity != 2) {
        for (int k = 0; k < entry->arity; k++) {
            aim(guess, entry->operand[k], entry->kind == ENTRY_OPAQUE ? NAN : invert(entry, 0, NAN, target), depth + 1);
        }
    } else {
        const Entry *side[2] = {&guess->entry[entry->operand[0]], &guess->entry[entry->operand[1]]};
        if (side[0]->pending && side[1]->pending && (entry->op == OP_ADD || entry->op == OP_SUB)) {
            aim_terms(guess, entry, target, depth + 1);
        } else {
            // Only a product of two open factors matters here, so one of them can be anything.
            aim(guess, entry->operand[0], side[1]->pending ? NAN : invert(entry, 0, side[1]->value, target), depth + 1);
            aim(guess, entry->operand[1], invert(entry, 1, side[0]->value, target), depth + 1);
        }
    }
    // Were it left open, every path to it would be tried again.
    guess->entry[position].pending = false;
}

static double value_at(Guess *guess, int position, int64_t row) {
    tape_evaluate(guess->guesser->tape, guess->x, row, position);
    return guess->entry[position].value;
}

// Aims so that the entry changes by `wanted` across the rows. Its size may be far more, as with years or clock times.
static void aim_spread(Guess *guess, int position, double wanted) {
    const Tape *tape = guess->guesser->tape;
    int64_t size = tape->offset[tape->leaf_count];
    g_autofree double *before = g_memdup2(guess->x, size * sizeof *before);
    uint64_t draws = guess->guesser->draws;
    aim(guess, position, 1, 0);
    double low = INFINITY, high = -INFINITY;
    for (int k = 0; k < 8; k++) {
        double value = value_at(guess, position, k < 2 ? k * (tape->rows - 1) : any_row(guess));
        low = fmin(low, value);
        high = fmax(high, value);
    }
    memcpy(guess->x, before, size * sizeof *before);
    guess->guesser->draws = draws;
    refresh(guess);
    aim(guess, position, high > low ? wanted / (high - low) : between(guess, -M_PI, M_PI), 0);
}

// One side of a sum or a comparison is known. The other is like it in size, or marks a place among its values.
static void settle_pair(Guess *guess, const Entry *entry) {
    int open = entry->operand[!guess->entry[entry->operand[0]].pending],
        known = entry->operand[0] + entry->operand[1] - open;
    double value = guess->entry[known].value, target = modest(guess) * value * (chance(guess, 0.6) ? 1 : -1);
    if (guess->entry[known].by_row && chance(guess, 0.6)) {
        double towards = value_at(guess, known, any_row(guess)) - value;
        target = value + towards * (chance(guess, 0.75) ? between(guess, -0.1, 0.1) : any_sign(guess, modest(guess)));
        target = entry->op == OP_ADD ? -target : target;
        refresh(guess);
    }
    if (isnormal(target)) {
        aim(guess, open, target, 0);
    }
}

static void settle_power(Guess *guess, const Entry *entry) {
    const Entry *base = &guess->entry[entry->operand[0]], *exponent = &guess->entry[entry->operand[1]];
    bool is_fixed = exponent->kind == ENTRY_DATA;
    aim(guess, entry->operand[1], decades(guess, -0.8, 0.8) * (chance(guess, 0.6) ? 1 : -1), 0);
    if (exponent->by_row) {
        aim(guess, entry->operand[0], exp(any_sign(guess, modest(guess)) / exponent->value), 0);
    } else if (base->by_row && !is_fixed) {
        aim(guess, entry->operand[0], decades(guess, -0.7, 0.7), 0);
    }
}

typedef enum : uint8_t { SITE_NONE, SITE_PAIR, SITE_POWER, SITE_POSITIVE, SITE_ARGUMENT } Site;

static Site site_of(const Guess *guess, const Entry *entry) {
    if (entry->kind != ENTRY_ELEMENT || !entry->pending) {
        return SITE_NONE;
    }
    switch (entry->op) {
    case OP_MUL:
    case OP_DIV:
    case OP_NEG:
    case OP_ABS:
    case OP_SQRT:
    case OP_CBRT:
    case OP_IF:
    case OP_STOP: return SITE_NONE;
    case OP_POW: return SITE_POWER;
    case OP_LOG:
    case OP_LOG2:
    case OP_LOG10: return SITE_POSITIVE;
    default: break;
    }
    if (entry->arity == 2) {
        return guess->entry[entry->operand[0]].pending != guess->entry[entry->operand[1]].pending ? SITE_PAIR
                                                                                                  : SITE_NONE;
    }
    return SITE_ARGUMENT;
}

static void settle_argument(Guess *guess, const Entry *entry) {
    int argument = entry->operand[0];
    if (entry_is_wave(entry)) {
        aim_spread(guess, argument, decades(guess, 0, log10(M_PI * MIN(guess->guesser->tape->all_rows, 3000))));
    } else if (guess->entry[argument].by_row && chance(guess, 0.3)) {
        aim_spread(guess, argument, any_sign(guess, decades(guess, -0.5, 1.5)));
    } else {
        aim(guess, argument, any_sign(guess, modest(guess)), 0);
    }
}

void guess_fill(Guesser *guesser, double *x) {
    Tape *tape = guesser->tape;
    Guess guess = {.guesser = guesser, .entry = tape->entry, .x = x};
    tape_evaluate(tape, x, 0, tape->count - 1);
    // A long formula has as many sites as steps, and they all say the same.
    for (int i = 0, budget = 8 * tape->leaf_count; i < tape->count && budget > 0; i++) {
        const Entry *entry = &tape->entry[i];
        Site site = site_of(&guess, entry);
        if (site == SITE_NONE) {
            continue;
        }
        budget--;
        guess.site = i;
        guess.row = any_row(&guess);
        guess.is_wave = entry_is_wave(entry);
        refresh(&guess);
        switch (site) {
        case SITE_PAIR: settle_pair(&guess, entry); break;
        case SITE_POWER: settle_power(&guess, entry); break;
        case SITE_POSITIVE: aim(&guess, entry->operand[0], modest(&guess), 0); break;
        default: settle_argument(&guess, entry); break;
        }
        tape_evaluate(tape, x, guess.row, tape->count - 1);
    }
    for (int leaf = 0; leaf < tape->leaf_count; leaf++) {
        if (tape->offset[leaf] < tape->offset[leaf + 1] && isnan(x[tape->offset[leaf]])) {
            set_leaf(&guess, leaf, NAN);
        }
    }
}

static int compare_numbers(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

bool guess_is_aliased(Tape *tape, const double *x) {
    g_autofree double *phases = g_new(double, tape->rows);
    for (int i = 0, budget = 2 * tape->leaf_count; i < tape->count && budget > 0; i++) {
        if (!entry_is_wave(&tape->entry[i]) || !tape->entry[i].by_row) {
            continue;
        }
        budget--;
        int argument = tape->entry[i].operand[0];
        for (int64_t row = 0; row < tape->rows; row++) {
            tape_evaluate(tape, x, row, argument);
            phases[row] = isnan(tape->entry[argument].value) ? 0 : tape->entry[argument].value;
        }
        qsort(phases, tape->rows, sizeof *phases, compare_numbers);
        int64_t distinct = 1;
        for (int64_t row = 1; row < tape->rows; row++) {
            distinct += phases[row] > phases[row - 1];
        }
        distinct = 2 * distinct > tape->rows ? distinct * tape->all_rows / tape->rows : distinct;
        if (phases[tape->rows - 1] - phases[0] > M_PI * (distinct - 1)) {
            return true;
        }
    }
    return false;
}
