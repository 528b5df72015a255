// Exact fractions whose parts a float64 holds. One that does not fit is invalid, and so is all that is made from it.
#pragma once

#include <stdint.h>

typedef struct {
    int64_t top, bottom; // in lowest terms; `bottom` is positive, or 0 where the ratio is invalid
    bool is_decimal;     // comes from a number written with a point, and reads best with one
} Ratio;

#define WHOLE(n) ((Ratio){n, 1, false})
#define HALF ((Ratio){1, 2, false})

Ratio ratio_of(int64_t top, int64_t bottom);
// The shortest decimal that rounds to `value`.
Ratio ratio_of_double(double value);
Ratio ratio_add(Ratio a, Ratio b);
Ratio ratio_mul(Ratio a, Ratio b);
Ratio ratio_div(Ratio a, Ratio b);
Ratio ratio_pow(Ratio a, int64_t n);
// The largest ratio of which both are whole multiples.
Ratio ratio_gcd(Ratio a, Ratio b);
int ratio_compare(Ratio a, Ratio b);
int64_t ratio_floor(Ratio a);
// Whether a decimal of at most 15 digits is exactly this ratio.
bool ratio_terminates(Ratio a);

static inline Ratio ratio_neg(Ratio a) {
    return (Ratio){-a.top, a.bottom, a.is_decimal};
}

static inline Ratio ratio_abs(Ratio a) {
    return a.top < 0 ? ratio_neg(a) : a;
}

static inline Ratio ratio_sub(Ratio a, Ratio b) {
    return ratio_add(a, ratio_neg(b));
}

static inline bool ratio_equal(Ratio a, Ratio b) {
    return a.top == b.top && a.bottom == b.bottom;
}

static inline bool ratio_is(Ratio a, int64_t n) {
    return a.top == n && a.bottom == 1;
}

static inline bool ratio_is_whole(Ratio a) {
    return a.bottom == 1;
}

static inline bool ratio_is_odd(Ratio a) {
    return a.bottom == 1 && a.top % 2 != 0;
}

static inline double ratio_value(Ratio a) {
    return (double)a.top / (double)a.bottom;
}
