#include "optim/verdict/pace.h"

#include "base/number.h"

#include <math.h>

void pace_note(Pace *pace, int64_t step, double move, double size) {
    if (move > 1e-14 * size && isfinite(move)) {
        pace->sample[pace->count++ % PACE_SAMPLES] = (struct PaceSample){step, log10(move)};
    }
}

static struct PaceSample sample_at(const Pace *pace, int64_t k) {
    return pace->sample[k % PACE_SAMPLES];
}

// Goes back from sample `*k` until the steps were `digits` longer, and gives the digits gained in a step; else nan.
static double gain_before(const Pace *pace, int64_t *k, double digits) {
    struct PaceSample late = sample_at(pace, *k);
    for (int64_t j = *k - 1; j >= MAX(pace->count - PACE_SAMPLES, 0); j--) {
        struct PaceSample early = sample_at(pace, j);
        if (early.log_move - late.log_move >= digits) {
            *k = j;
            return (early.log_move - late.log_move) / (double)(late.step - early.step);
        }
    }
    return NAN;
}

// Whether each of the last two steps gained nearly twice the digits of the one before.
static bool doubles_its_digits(const Pace *pace) {
    int64_t k = pace->count - 1;
    if (k < 3 || sample_at(pace, k).step - sample_at(pace, k - 3).step != 3) {
        return false;
    }
    double gains[3];
    for (int j = 0; j < 3; j++) {
        gains[j] = sample_at(pace, k - j - 1).log_move - sample_at(pace, k - j).log_move;
    }
    return gains[2] > 0 && gains[1] > 1.6 * gains[2] && gains[0] > 1.6 * gains[1] && gains[0] < 2.4 * gains[1];
}

void pace_describe(const Pace *pace, GString *out) {
    if (pace->count < 4) {
        return;
    }
    int64_t k = pace->count - 1;
    double late = gain_before(pace, &k, 3);
    double early = gain_before(pace, &k, 1);
    if (doubles_its_digits(pace)) {
        g_string_append(out, ", reached quadratically");
    } else if (late > 0.7 && late > 1.5 * early) {
        g_string_append(out, ", reached faster than linearly");
    } else if (late < early / 5 && late < 1e-2) {
        g_string_append(out, ", reached more slowly than linearly");
    } else if (late > 0 && pace->count - k > 4) {
        double ratio = pow(10, -late);
        int digits = 2 + (int)fmax(0, floor(-log10(1 - ratio)));
        g_string_append_printf(out, ", reached linearly (ratio %s)", number_rounded(ratio, MIN(digits, 12)).text);
    }
}
