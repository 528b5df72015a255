#include "plot/axis.h"

#include <glib.h>

// Beyond this, a range's length or its margin would overflow.
constexpr double FARTHEST = 1e300;

void axis_include(Axis *axis, double value) {
    if (!axis->is_fixed && axis_can_show(axis, value)) {
        axis->low = MIN(axis->low, value);
        axis->high = MAX(axis->high, value);
    }
}

void axis_fix(Axis *axis, double low, double high) {
    axis->low = low;
    axis->high = high;
    axis->is_fixed = true;
}

static double scaled(const Axis *axis, double value) {
    return axis->is_log ? log10(value) : value;
}

static double unscaled(const Axis *axis, double position) {
    return axis->is_log ? pow(10, CLAMP(position, -305, 305)) : position;
}

void axis_settle(Axis *axis, double margin) {
    if (axis->is_fixed) {
        return;
    }
    double low = 0, high = 1;
    if (!axis_is_empty(axis)) {
        double least = axis->is_log ? 1 / FARTHEST : -FARTHEST;
        low = scaled(axis, CLAMP(axis->low, least, FARTHEST));
        high = scaled(axis, CLAMP(axis->high, least, FARTHEST));
    }
    double spare = margin * (high - low);
    // Rounding errors around a constant are not worth a close look.
    if (high - low <= 1e-13 * fmax(fabs(high), axis->is_log) + 1 / FARTHEST) {
        spare = axis->is_log || axis->is_whole || fabs(high) < 1e-290 ? 1 : fabs(high) / 2;
    }
    axis_fix(axis, unscaled(axis, low - spare), unscaled(axis, high + spare));
}

double axis_fraction(const Axis *axis, double value) {
    constexpr double FAR_OUTSIDE = 1e9;
    double low = scaled(axis, axis->low);
    double fraction = (scaled(axis, value) - low) / (scaled(axis, axis->high) - low);
    return CLAMP(fraction, -FAR_OUTSIDE, FAR_OUTSIDE);
}

double axis_value(const Axis *axis, double fraction) {
    return unscaled(axis, (1 - fraction) * scaled(axis, axis->low) + fraction * scaled(axis, axis->high));
}

double round_step(double least) {
    double power = pow(10, floor(log10(least)));
    static const double factors[] = {1, 2, 5};
    for (size_t k = 0; k < G_N_ELEMENTS(factors); k++) {
        if (factors[k] * power >= least * (1 - 1e-9)) {
            return factors[k] * power;
        }
    }
    return 10 * power;
}

NumberText tick_label(double value, double step) {
    if (value == 0) {
        return (NumberText){"0"};
    }
    int digits = (int)CLAMP(floor(log10(fabs(value))) - floor(log10(step)) + 2, 1, 15);
    NumberText label = {};
    // g_ascii_formatd writes 1e+06, and turns to an exponent as soon as the digits run out.
    char format[8], text[sizeof label.text];
    g_snprintf(format, sizeof format, "%%.%dg", step >= 1e6 ? digits : MAX(digits, 8));
    g_ascii_formatd(text, sizeof text, format, value);
    char *exponent = strchr(text, 'e');
    if (exponent) {
        *exponent = '\0';
        g_snprintf(label.text, sizeof label.text, "%se%d", text, (int)g_ascii_strtoll(exponent + 1, nullptr, 10));
    } else {
        g_strlcpy(label.text, text, sizeof label.text);
    }
    return label;
}

static NumberText power_label(int exponent) {
    static const char *const raised[] = {"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
    if (exponent == 0) {
        return (NumberText){"1"};
    }
    NumberText label = {"10"}, digits = number_exact(exponent);
    for (const char *digit = digits.text; *digit; digit++) {
        g_strlcat(label.text, *digit == '-' ? "⁻" : raised[*digit - '0'], sizeof label.text);
    }
    return label;
}

static void add_tick(Ticks *ticks, const Axis *axis, double value, NumberText label) {
    double fraction = axis_fraction(axis, value);
    if (ticks->count < MOST_TICKS && fraction > -1e-9 && fraction < 1 + 1e-9) {
        ticks->value[ticks->count] = value;
        ticks->label[ticks->count++] = label;
    }
}

static Ticks log_ticks(const Axis *axis, int most) {
    Ticks ticks = {};
    double low = log10(axis->low), high = log10(axis->high);
    double least = fmax(1, (high - low) / most);
    int stride = (int)(least < 5 ? ceil(least) : round_step(least));
    bool is_fine = 3 * (high - low) <= most + 1, is_plain = is_fine || (low > -4 && high < 5);
    for (int exponent = stride * (int)floor(low / stride); exponent <= high + 1e-9; exponent += stride) {
        double power = pow(10, exponent);
        add_tick(&ticks, axis, power, is_plain ? tick_label(power, power) : power_label(exponent));
        for (int factor = 2; is_fine && factor <= 5; factor += 3) {
            add_tick(&ticks, axis, factor * power, tick_label(factor * power, power));
        }
    }
    return ticks;
}

Ticks axis_ticks(const Axis *axis, int most) {
    Ticks ticks = axis->is_log ? log_ticks(axis, most) : (Ticks){};
    for (; ticks.count < 2 && most < MOST_TICKS; most++) {
        double step = round_step(fmax((axis->high - axis->low) / most, axis->is_whole));
        ticks.count = 0;
        for (int k = 0; k <= most + 1; k++) {
            double value = (floor(axis->low / step) + k) * step;
            add_tick(&ticks, axis, value, tick_label(value, step));
        }
    }
    return ticks;
}

static int compare_numbers(const void *a, const void *b) {
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

int64_t sort_finite(int64_t count, double *numbers) {
    int64_t kept = 0;
    for (int64_t k = 0; k < count; k++) {
        numbers[kept] = numbers[k];
        kept += isfinite(numbers[k]) != 0;
    }
    qsort(numbers, kept, sizeof *numbers, compare_numbers);
    return kept;
}
