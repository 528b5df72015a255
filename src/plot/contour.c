#include "plot/contour.h"

typedef struct {
    int x, y;
} Step;

static Step moved(Step from, Step by, int times) {
    return (Step){from.x + times * by.x, from.y + times * by.y};
}

// The height above the level; nan off the grid and outside the domain.
static double excess(const Grid *grid, double level, Step at) {
    if (at.x < 0 || at.y < 0 || at.x >= grid->side || at.y >= grid->side) {
        return NAN;
    }
    double height = grid->height[at.y * grid->side + at.x];
    return isfinite(height) ? height - level : NAN;
}

// Where the outline passes between `inside` and its neighbour. Heights run away from a level on both sides of a real
// crossing, and towards it on both sides of a pole.
static Xy crossing(const Grid *grid, double level, Step inside, Step out, bool closed) {
    double below = excess(grid, level, inside), above = excess(grid, level, moved(inside, out, 1));
    double before = excess(grid, level, moved(inside, out, -1)), after = excess(grid, level, moved(inside, out, 2));
    if (!closed && (isnan(above) || (before > below && after < above))) {
        return PEN_UP;
    }
    double part = isnan(above) ? 0 : below / (below - above);
    return (Xy){(inside.x + part * out.x) / (grid->side - 1), (inside.y + part * out.y) / (grid->side - 1)};
}

// Marching squares: walks round one region with a hand on its wall, from a point whose right neighbour is outside.
static void follow(const Grid *grid, double level, bool closed, Step start, bool *visited, GArray *spots) {
    Step at = start, out = {1, 0};
    while (true) {
        Xy spot = crossing(grid, level, at, out, closed);
        g_array_append_val(spots, spot);
        if (out.x == 1) {
            bool *seen = &visited[at.y * grid->side + at.x];
            if (*seen) {
                break;
            }
            *seen = true;
        }
        Step ahead = {-out.y, out.x}, next = moved(at, ahead, 1), across = moved(next, out, 1);
        double at_next = excess(grid, level, next), at_across = excess(grid, level, across);
        double at_middle = excess(grid, level, at) + excess(grid, level, moved(at, out, 1)) + at_next + at_across;
        if (at_across < 0 && (at_next < 0 || at_middle < 0)) {
            at = across;
            out = (Step){-ahead.x, -ahead.y};
        } else if (at_next < 0) {
            at = next;
        } else {
            out = ahead;
        }
    }
    g_array_append_vals(spots, &PEN_UP, 1);
}

void contour_trace(const Grid *grid, double level, bool closed, GArray *spots) {
    g_autofree bool *visited = g_new0(bool, grid->side * grid->side);
    for (int y = 0; y < grid->side; y++) {
        for (int x = 0; x < grid->side; x++) {
            if (excess(grid, level, (Step){x, y}) < 0 && !(excess(grid, level, (Step){x + 1, y}) < 0) &&
                !visited[y * grid->side + x]) {
                follow(grid, level, closed, (Step){x, y}, visited, spots);
            }
        }
    }
}

// A sample of the finite heights in rising order, with the extremes of all at its ends. The caller frees it.
static double *sorted_heights(const Grid *grid, int64_t *count) {
    constexpr int STRIDE = 3;
    int size = grid->side * grid->side;
    double *sorted = g_new(double, size / STRIDE + 3);
    Axis range = EMPTY_AXIS;
    for (int k = 0; k < size; k++) {
        axis_include(&range, grid->height[k]);
        sorted[2 + k / STRIDE] = grid->height[k];
    }
    sorted[0] = range.low;
    sorted[1] = range.high;
    *count = sort_finite(3 + (size - 1) / STRIDE, sorted);
    return sorted;
}

// Whether this extreme is a rounded top within the grid, as a bell's is, and not a wall or a pole.
static bool is_smooth_summit(const Grid *grid, double extreme, double span) {
    int k = 0;
    while (grid->height[k] != extreme) {
        k++;
    }
    bool is_smooth = true;
    Step at = {k % grid->side, k / grid->side}, out = {1, 0};
    for (int turn = 0; turn < 4; turn++) {
        is_smooth &= fabs(excess(grid, extreme, moved(at, out, 1))) < span / 4;
        out = (Step){-out.y, out.x};
    }
    return is_smooth;
}

Axis grid_range(const Grid *grid) {
    int64_t count = 0;
    g_autofree double *sorted = sorted_heights(grid, &count);
    Axis range = EMPTY_AXIS;
    if (count > 0) {
        double low = quantile(count, sorted, 0.03), high = quantile(count, sorted, 0.97), spread = high - low;
        double least = sorted[0], most = sorted[count - 1], span = most - least;
        bool has_pit = spread > 1e-9 * span && least < low - 12 * spread && !is_smooth_summit(grid, least, span);
        bool has_pole = spread > 1e-9 * span && most > high + 12 * spread && !is_smooth_summit(grid, most, span);
        axis_include(&range, has_pit ? low - spread : least);
        axis_include(&range, has_pole ? high + spread : most);
    }
    axis_settle(&range, 0.01);
    return range;
}

static void add_level(Ticks *levels, double level, double step, double low, double high) {
    double floor = levels->count > 0 ? levels->value[levels->count - 1] + step / 2 : low;
    if (level > floor && level < high && levels->count < MOST_TICKS) {
        levels->value[levels->count] = level;
        levels->label[levels->count++] = tick_label(level, step);
    }
}

Ticks contour_levels(const Grid *grid, int most) {
    int64_t count = 0;
    g_autofree double *sorted = sorted_heights(grid, &count);
    Ticks levels = {};
    double low = count ? sorted[0] : 0, high = count ? sorted[count - 1] : 0;
    if (!(high - low > 1e-13 * fabs(high))) {
        return levels;
    }
    // Even steps show steepness as crowding, but leave a flat valley between high walls empty. There, and around a
    // pole, levels share out the area instead.
    double bottom = (quantile(count, sorted, 0.02) - low) / (high - low),
           top = (quantile(count, sorted, 0.98) - low) / (high - low);
    double median = (quantile(count, sorted, 0.5) - low) / (high - low), tails = top - bottom;
    int focus = grid->focus ? grid->focus : (median > 0.9) - (median < 0.1);
    bool is_summit = focus && is_smooth_summit(grid, focus < 0 ? high : low, high - low);
    if (!is_summit && (tails < 0.3 || grid->focus || (focus && tails < 0.9))) {
        double previous = low;
        for (int k = 1; k <= most; k++) {
            double part = k / (most + 0.5);
            part = focus > 0 ? 1 - pow(1 - (k - 0.5) / (most + 0.5), 2) : pow(part, 1 - focus);
            double height = quantile(count, sorted, part);
            double next = quantile(count, sorted, fmin(1, part + 0.5 / most));
            double gap = fmin(height - previous, 2 * (next - height));
            if (gap > 1e-9 * (high - low) * tails) {
                double step = round_step(gap / 4);
                add_level(&levels, round(height / step) * step, step, low, high);
            }
            previous = height;
        }
    }
    if (levels.count < most / 2) {
        double step = round_step((high / 2 - low / 2) / (0.7 * most));
        levels.count = 0;
        for (int k = 0; k < MOST_TICKS; k++) {
            add_level(&levels, (ceil(low / step) + k) * step, step, low + step / 100, high);
        }
    }
    return levels;
}
