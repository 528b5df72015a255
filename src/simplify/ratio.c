#include "simplify/ratio.h"

#include <math.h>
#include <stdlib.h>

typedef __int128 Wide;

constexpr int64_t LARGEST_PART = (int64_t)1 << 53;
constexpr int64_t FIFTEEN_DIGITS = 1'000'000'000'000'000;

static Wide gcd(Wide a, Wide b) {
    a = a < 0 ? -a : a;
    while (b != 0) {
        Wide rest = (a | b) >> 63 ? a % b : (int64_t)a % (int64_t)b;
        a = b;
        b = rest;
    }
    return a;
}

static Ratio reduced(Wide top, Wide bottom, bool is_decimal) {
    if (bottom == 0) {
        return (Ratio){};
    }
    if (bottom != 1) {
        Wide common = bottom < 0 ? -gcd(top, -bottom) : gcd(top, bottom);
        top /= common;
        bottom /= common;
    }
    if (top > LARGEST_PART || top < -LARGEST_PART || bottom > LARGEST_PART) {
        return (Ratio){};
    }
    return (Ratio){(int64_t)top, (int64_t)bottom, is_decimal && bottom != 1};
}

Ratio ratio_of(int64_t top, int64_t bottom) {
    return reduced(top, bottom, false);
}

Ratio ratio_of_double(double value) {
    for (int64_t scale = 1; scale <= FIFTEEN_DIGITS && fabs(value) * scale < FIFTEEN_DIGITS; scale *= 10) {
        double digits = round(value * scale);
        if (digits / scale == value) {
            return reduced((int64_t)digits, scale, true);
        }
    }
    return (Ratio){};
}

Ratio ratio_add(Ratio a, Ratio b) {
    return reduced((Wide)a.top * b.bottom + (Wide)b.top * a.bottom, (Wide)a.bottom * b.bottom,
                   a.is_decimal || b.is_decimal);
}

Ratio ratio_mul(Ratio a, Ratio b) {
    return reduced((Wide)a.top * b.top, (Wide)a.bottom * b.bottom, a.is_decimal || b.is_decimal);
}

Ratio ratio_div(Ratio a, Ratio b) {
    return b.bottom ? ratio_mul(a, (Ratio){b.bottom, b.top, b.is_decimal}) : b;
}

Ratio ratio_pow(Ratio a, int64_t n) {
    Ratio result = WHOLE(1);
    for (int64_t rest = llabs(n); rest > 0; rest /= 2) {
        result = rest % 2 ? ratio_mul(result, a) : result;
        a = ratio_mul(a, a);
    }
    return n < 0 ? ratio_div(WHOLE(1), result) : result;
}

Ratio ratio_gcd(Ratio a, Ratio b) {
    return reduced(gcd((Wide)a.top * b.bottom, (Wide)llabs(b.top) * a.bottom), (Wide)a.bottom * b.bottom, false);
}

int ratio_compare(Ratio a, Ratio b) {
    Wide left = (Wide)a.top * b.bottom, right = (Wide)b.top * a.bottom;
    return (left > right) - (left < right);
}

int64_t ratio_floor(Ratio a) {
    return a.bottom ? a.top / a.bottom - (a.top % a.bottom < 0) : 0;
}

bool ratio_terminates(Ratio a) {
    return a.bottom && ratio_equal(ratio_of_double(ratio_value(a)), a);
}
