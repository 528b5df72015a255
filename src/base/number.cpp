#include "base/number.h"

#include <algorithm>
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

[[gnu::flatten]] const char *number_read(const char *first, const char *end, char decimal, double *number) {
    fast_float::parse_options options(fast_float::chars_format::general, decimal);
    auto [stop, error] = fast_float::from_chars_advanced(first, end, *number, options);
    return error == std::errc::invalid_argument ? nullptr : stop;
}
