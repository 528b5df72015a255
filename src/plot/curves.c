// Functions of one number.
#include "plot/functions.h"

constexpr int SAMPLES = 1201;
constexpr int FEWEST_SAMPLES = 61;

// Two neighbouring samples that may have a pole, a jump or the end of the domain between them.
typedef struct {
    int after; // the left one's index
    Xy left, right;
    double first_rise;
    bool is_hole; // a place between two finite ends has no value
} Suspect;

static double rise_after(const double *ys, int count, int k) {
    return k >= 0 && k + 1 < count ? fabs(ys[k + 1] - ys[k]) : NAN;
}

static GArray *find_suspects(int count, const double *xs, const double *ys, double spread) {
    GArray *suspects = g_array_new(false, false, sizeof(Suspect));
    for (int k = 0; k + 1 < count; k++) {
        double rise = rise_after(ys, count, k);
        double calmest = fmin(rise_after(ys, count, k - 1), rise_after(ys, count, k + 1));
        if (isfinite(ys[k]) != isfinite(ys[k + 1]) || (isfinite(rise) && rise > spread / 200 && rise > 1.5 * calmest)) {
            Suspect suspect = {k, {xs[k], ys[k]}, {xs[k + 1], ys[k + 1]}, rise, false};
            g_array_append_val(suspects, suspect);
        }
    }
    return suspects;
}

// Halves each interval again and again, keeping the trouble inside. A steep slope flattens out; a jump does not.
static bool narrow(const Plotted *f, GArray *suspects) {
    constexpr int HALVINGS = 30;
    int count = (int)suspects->len;
    Suspect *suspect = (Suspect *)suspects->data;
    g_autofree double *xs = g_new(double, 2 * count + 1);
    double *ys = xs + count;
    for (int round = 0; count > 0 && round < HALVINGS; round++) {
        for (int k = 0; k < count; k++) {
            xs[k] = suspect[k].left.x / 2 + suspect[k].right.x / 2;
        }
        if (!plotted_sample(f, count, xs, nullptr, ys)) {
            return false;
        }
        for (int k = 0; k < count; k++) {
            Xy *left = &suspect[k].left, *right = &suspect[k].right, middle = {xs[k], ys[k]};
            if (!isfinite(left->y) || !isfinite(right->y)) {
                *(isfinite(middle.y) == isfinite(left->y) ? left : right) = middle;
            } else if (isfinite(middle.y)) {
                *(fabs(middle.y - left->y) < fabs(middle.y - right->y) ? left : right) = middle;
            } else {
                suspect[k].is_hole = true;
            }
        }
    }
    return true;
}

// Whether some sample towers over those a little way off on both sides, as next to a pole.
static bool has_spike(int count, const double *ys, double median, double spread) {
    constexpr int AWAY = 4;
    for (int k = 0; k < count; k++) {
        double before = k >= AWAY ? fabs(ys[k - AWAY] - median) : NAN;
        double after = k + AWAY < count ? fabs(ys[k + AWAY] - median) : NAN;
        double height = fabs(ys[k] - median), beside = fmax(isinf(before) ? NAN : before, isinf(after) ? NAN : after);
        if (isfinite(height) && height > 3 * spread && height > 2 * beside) {
            return true;
        }
    }
    return false;
}

// Widens the axis to the samples, less those near a pole. Returns the spread of most of them.
static double include_samples(Axis *axis, int count, const double *ys) {
    g_autofree double *sorted = g_memdup2(ys, count * sizeof *ys);
    int64_t finite = sort_finite(count, sorted);
    if (finite == 0) {
        return 0;
    }
    double low = quantile(finite, sorted, 0.1), high = quantile(finite, sorted, 0.9), spread = high - low;
    bool is_cut = !axis->is_log && spread > 0 && has_spike(count, ys, quantile(finite, sorted, 0.5), spread);
    for (int64_t k = 0; k < finite; k++) {
        axis_include(axis, is_cut ? CLAMP(sorted[k], low - spread / 2, high + spread / 2) : sorted[k]);
    }
    return spread;
}

static void add_sample(Mark *mark, Xy spot) {
    mark_add(mark, spot.x, isfinite(spot.y) ? spot.y : NAN, 0);
}

bool curve_add(Panel *panel, const Plotted *f, Mark like) {
    int count = MAX(FEWEST_SAMPLES, plotted_afford(f, 4 * SAMPLES) / 4);
    double xs[SAMPLES], ys[SAMPLES];
    for (int k = 0; k < count; k++) {
        xs[k] = axis_value(&panel->x, k / (count - 1.0));
    }
    if (!plotted_sample(f, count, xs, nullptr, ys)) {
        return false;
    }
    Axis shown = EMPTY_AXIS;
    shown.is_log = panel->y.is_log;
    g_autoptr(GArray) suspects = find_suspects(count, xs, ys, include_samples(&shown, count, ys));
    if (axis_is_empty(&shown)) {
        return FAIL(f->diag, NO_SPAN, "`%s` has no %s value between %s and %s", f->label,
                    shown.is_log ? "positive" : "finite", number_rounded(xs[0], 6).text,
                    number_rounded(xs[count - 1], 6).text) ||
               MEND(f->diag, "give a range where it has one, as in `for x in 1..2`");
    }
    axis_include(&panel->y, shown.low);
    axis_include(&panel->y, shown.high);
    if (!narrow(f, suspects)) {
        return false;
    }
    Mark *mark = panel_add(panel, like);
    for (guint k = 0, next = 0; k < (guint)count; k++) {
        add_sample(mark, (Xy){xs[k], ys[k]});
        const Suspect *suspect = next < suspects->len ? &g_array_index(suspects, Suspect, next) : nullptr;
        if (!suspect || suspect->after != (int)k) {
            continue;
        }
        next++;
        if (suspect->is_hole || !(fabs(suspect->right.y - suspect->left.y) < suspect->first_rise / 8)) {
            add_sample(mark, suspect->left);
            add_sample(mark, PEN_UP);
            add_sample(mark, suspect->right);
        }
    }
    return true;
}

// A straight line across the panel, which a log axis bends.
static void add_straight(Panel *panel, Mark like, Xy through, double slope) {
    constexpr int PIECES = 200;
    Mark *mark = panel_add(panel, like);
    for (int k = 0; k <= PIECES; k++) {
        double x = axis_value(&panel->x, (double)k / PIECES);
        mark_add(mark, x, through.y + slope * (x - through.x), 0);
    }
}

static bool add_secants(Figure *figure, Panel *panel, const Plotted *f, Xy at) {
    constexpr int SECANTS = 3;
    double fraction = axis_fraction(&panel->x, at.x), xs[SECANTS], ys[SECANTS];
    double reach = fraction <= 0.7 ? fmin(0.32, 0.9 * (1 - fraction)) : -0.32;
    for (int k = 0; k < SECANTS; k++) {
        xs[k] = axis_value(&panel->x, fraction + reach / (1 << k));
    }
    if (!plotted_sample(f, SECANTS, xs, nullptr, ys)) {
        return false;
    }
    Mark like = figure_next_series(figure, MARK_LINE, nullptr);
    Mark *first = nullptr;
    g_autoptr(GString) label = g_string_new("secants, slopes");
    for (int k = 0; k < SECANTS; k++) {
        double slope = (ys[k] - at.y) / (xs[k] - at.x);
        if (isfinite(slope)) {
            g_string_append_printf(label, "%s %s", first ? "," : "", number_rounded(slope, 3).text);
            like.pen = (Pen){like.pen.colour, 1.4, 0.4 - 0.2 * k, DASH_LONG};
            add_straight(panel, like, at, slope);
            first = first ? first : panel->marks->pdata[panel->marks->len - 1];
            mark_add(panel_add(panel, (Mark){.kind = MARK_POINTS, .pen = like.pen}), xs[k], ys[k], 0);
        }
    }
    if (first) {
        first->label = figure_text(figure, "%s", label->str);
    }
    return true;
}

bool tangent_add(Figure *figure, Panel *panel, const Plotted *f, double at, bool is_alone) {
    double touch[2];
    if (!plotted_touch(f, (Xy){at, 0}, 1, touch)) {
        return false;
    }
    NumberText where = number_rounded(at, 6);
    if (!isfinite(touch[0]) || isnan(touch[1])) {
        return FAIL(f->diag, NO_SPAN, "`%s` has no tangent at %s: its value is %s and its slope %s", f->label,
                    where.text, number_rounded(touch[0], 6).text, number_rounded(touch[1], 6).text);
    }
    // At a corner or a jump, the slope that the rules give is one side's at best.
    double step = 1e-7 * (panel->x.high - panel->x.low), sides[2][2];
    if (!plotted_touch(f, (Xy){at - step, 0}, 1, sides[0]) || !plotted_touch(f, (Xy){at + step, 0}, 1, sides[1])) {
        return false;
    }
    double height = fmax(panel->y.high - panel->y.low, 1e-9 * fabs(touch[0]));
    double typical = fabs(touch[1]) + height / (panel->x.high - panel->x.low);
    bool is_broken = !panel->x.is_log && (fabs(sides[1][1] - sides[0][1]) > typical / 100 ||
                                          fabs(sides[1][0] - sides[0][0]) > 1000 * step * typical);
    Xy spot = {at, touch[0]};
    Mark like = *(Mark *)panel->marks->pdata[panel->marks->len - 1];
    like.pen = (Pen){like.pen.colour, 1.6, 0, DASH_LONG};
    like = is_alone ? figure_next_series(figure, MARK_LINE, nullptr) : like;
    if (is_alone && !add_secants(figure, panel, f, spot)) {
        return false;
    }
    like.label = figure_text(figure, "tangent at %s, slope %s", where.text, number_rounded(touch[1], 4).text);
    if (isinf(touch[1]) && !is_broken) {
        Mark *upright = panel_add(panel, like);
        mark_add(upright, at, spot.y - 10 * height, 0);
        mark_add(upright, at, spot.y + 10 * height, 0);
    } else if (!is_broken) {
        add_straight(panel, like, spot, touch[1]);
    }
    const char *label = is_broken ? figure_text(figure, "no tangent at %s: the sides differ", where.text) : nullptr;
    mark_add(panel_add(panel, (Mark){.kind = MARK_POINTS, .pen = {.colour = INK}, .label = label}), at, spot.y, 0);
    // Room for the lines to be seen on both sides of the point.
    axis_include(&panel->y, spot.y - height / 6);
    axis_include(&panel->y, spot.y + height / 6);
    axis_include(&panel->y, spot.y);
    return true;
}

// The sign of a difference that stands clear of rounding errors in numbers of this size; else 0.
static int clear_sign(double difference, double size) {
    return (difference > 1e-10 * size + 1e-200) - (difference < -1e-10 * size - 1e-200);
}

static int compare_sizes(const void *a, const void *b) {
    double first = fabs(*(const double *)a), second = fabs(*(const double *)b);
    return (first > second) - (first < second);
}

// The places where the value, the slope or the bend changes sign, or the domain ends; the nearest to 0 first.
static int find_features(int count, const double *xs, const double *ys, double *features) {
    int found = 0, last_sign[3] = {};
    double last_place[3] = {};
    for (int k = 1; k + 1 < count; k++) {
        double size = fabs(ys[k]), part = (xs[k] - xs[k - 1]) / (xs[k + 1] - xs[k - 1]);
        const int sign[] = {clear_sign(ys[k], 0), clear_sign(ys[k + 1] - ys[k - 1], size),
                            clear_sign((1 - part) * ys[k - 1] + part * ys[k + 1] - ys[k], size)};
        double place = isnan(ys[k]) != isnan(ys[k - 1]) ? xs[k] : NAN;
        for (int order = 0; order < 3; order++) {
            if (sign[order] != 0) {
                place = sign[order] == -last_sign[order] ? (xs[k] + last_place[order]) / 2 : place;
                last_sign[order] = sign[order];
                last_place[order] = xs[k];
            }
        }
        if (!isnan(place) && (found == 0 || place - features[found - 1] > 4 * (xs[k] - xs[k - 1]))) {
            features[found++] = place;
        }
    }
    qsort(features, found, sizeof *features, compare_sizes);
    return found;
}

bool curve_find_range(const Plotted *f, Axis *x) {
    constexpr int COUNT = 3001;
    constexpr int MOST_FEATURES = 9;
    constexpr double USUAL = 5;
    constexpr double STRETCH = 10.5; // the search reaches about 1800
    if (x->is_log || plotted_afford(f, COUNT) < COUNT) {
        axis_include(x, x->is_log ? 0.01 : -USUAL);
        axis_include(x, x->is_log ? 100 : USUAL);
        return true;
    }
    double xs[COUNT], ys[COUNT], features[COUNT];
    for (int k = 0; k < COUNT; k++) {
        xs[k] = sinh(STRETCH * (2 * k / (COUNT - 1.0) - 1)) / 10;
    }
    if (!plotted_sample(f, COUNT, xs, nullptr, ys)) {
        return false;
    }
    int found = find_features(COUNT, xs, ys, features);
    Axis busy = EMPTY_AXIS, domain = EMPTY_AXIS;
    for (int k = 0; k < MIN(found, MOST_FEATURES); k++) {
        axis_include(&busy, features[k]);
    }
    axis_include(&busy, found == 0 ? 0 : NAN);
    for (int k = 0; k < COUNT; k++) {
        axis_include(&domain, isnan(ys[k]) ? NAN : xs[k]);
    }
    double spare = (busy.high - busy.low) * (found >= MOST_FEATURES ? 0.05 : 0.6);
    spare = found < 2 ? fmax(USUAL, fabs(busy.high) / 10) : spare;
    // Where the domain ends on one side, the other gets its room.
    double low = busy.low - spare * (domain.high < busy.high + spare ? 5 : 1);
    double high = busy.high + spare * (domain.low > busy.low - spare ? 5 : 1);
    if (found < 2) {
        low = busy.low - spare;
        high = busy.high + spare;
    }
    if (!axis_is_empty(&domain) && domain.high > domain.low) {
        low = fmax(low, domain.low);
        high = fmin(high, domain.high);
    }
    double step = round_step(fmax(high - low, 1e-3) / 12);
    axis_include(x, floor(low / step + 0.05) * step);
    axis_include(x, ceil(high / step - 0.05) * step);
    return true;
}
