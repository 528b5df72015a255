#include "base/number.h"

#include <glib.h>
#include <math.h>

NumberText number_rounded(double number, int digits) {
    NumberText out;
    char format[8];
    g_snprintf(format, sizeof format, "%%.%dg", digits);
    g_ascii_formatd(out.text, sizeof out.text, format, isnan(number) ? NAN : number);
    return out;
}

NumberText number_exact(double number) {
    for (int digits = 15;; digits++) {
        NumberText out = number_rounded(number, digits);
        if (digits == 17 || g_ascii_strtod(out.text, nullptr) == number) {
            return out;
        }
    }
}
