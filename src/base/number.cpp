#include "base/number.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <fast_float/fast_float.h>

namespace {

// 1e+05 becomes 1e5, and 1e-07 becomes 1e-7.
void tidy_exponent(char *text) {
    char *kept = std::strchr(text, 'e');
    if (kept) {
        kept += kept[1] == '-' ? 2 : 1;
        const char *digits = kept + std::strspn(kept, "+0");
        std::memmove(kept, digits, std::strlen(digits) + 1);
    }
}

template <typename... Format> NumberText written(double number, Format... format) {
    NumberText out{};
    std::to_chars(out.text, out.text + sizeof out.text - 1, std::isnan(number) ? NAN : number, format...);
    tidy_exponent(out.text);
    return out;
}

} // namespace

NumberText number_exact(double number) {
    double size = std::fabs(number);
    bool plain = size == 0 || (size >= 1e-4 && size < 1e16);
    return written(number, plain ? std::chars_format::fixed : std::chars_format::scientific);
}

NumberText number_rounded(double number, int digits) {
    if (std::fabs(number) < 1e15 && number == std::trunc(number)) {
        return number_exact(number);
    }
    return written(number, std::chars_format::general, std::clamp(digits, 1, 17));
}

namespace {

struct Digits {
    int count;
    uint64_t value;
};

// The digits at `at`, of which it looks at eight, with no branch on how many there are.
Digits read_digits(const char *at) {
    constexpr uint64_t EACH_BYTE = 0x0101010101010101, ZEROS = '0' * EACH_BYTE;
    uint64_t bytes = fast_float::read_u64(at);
    uint64_t others = ((bytes + 0x46 * EACH_BYTE) | (bytes - ZEROS)) & 0x80 * EACH_BYTE;
    int count = std::countr_zero(others) / 8, kept = 8 * (count & 7);
    return {count, fast_float::parse_eight_digits_unrolled(bytes << (63 - kept) << 1 | ZEROS >> kept)};
}

// Most cells have a few digits on each side of the mark. They make a whole number below 2^53, so one division rounds
// them correctly. Null for any other spelling.
const char *read_short(const char *first, char decimal, double *number) {
    static constexpr double TENS[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7};
    bool negative = *first == '-';
    Digits whole = read_digits(first + negative), fraction = {0, 0};
    const char *stop = first + negative + whole.count;
    if (*stop == decimal) {
        fraction = read_digits(stop + 1);
        stop += 1 + fraction.count;
    }
    if (whole.count == 0 || whole.count == 8 || fraction.count == 8 || (*stop | ' ') == 'e') {
        return nullptr;
    }
    double scale = TENS[fraction.count];
    double size = ((double)(int64_t)whole.value * scale + (double)(int64_t)fraction.value) / scale;
    *number = std::bit_cast<double>(std::bit_cast<uint64_t>(size) | (uint64_t)negative << 63);
    return stop;
}

[[gnu::flatten, gnu::noinline]] const char *read_any(const char *first, const char *end, char decimal, double *number) {
    fast_float::parse_options options(fast_float::chars_format::general, decimal);
    auto [stop, error] = fast_float::from_chars_advanced(first, end, *number, options);
    return error == std::errc::invalid_argument ? nullptr : stop;
}

} // namespace

[[gnu::flatten]] const char *number_read(const char *first, const char *end, char decimal, double *number) {
    constexpr ptrdiff_t LOOK_AHEAD = 20;
    const char *stop = end - first >= LOOK_AHEAD ? read_short(first, decimal, number) : nullptr;
    return stop ? stop : read_any(first, end, decimal, number);
}
