// Functions of two numbers.
#include "plot/contour.h"
#include "plot/functions.h"

constexpr int SIDE = 161;

// Returns whether there is such a curve.
static bool add_contour(const Panel *panel, Mark *mark, const Grid *grid, double level) {
    g_autoptr(GArray) spots = g_array_new(false, false, sizeof(Xy));
    contour_trace(grid, level, false, spots);
    bool is_seen = false;
    for (guint k = 0; k < spots->len; k++) {
        Xy spot = g_array_index(spots, Xy, k);
        is_seen |= !isnan(spot.x);
        mark_add(mark, axis_value(&panel->x, spot.x), axis_value(&panel->y, spot.y), level);
    }
    return is_seen;
}

// The panel's height under each datum.
static void lay_on_surface(const Panel *panel, Mark *mark) {
    const Grid *grid = &panel->grid;
    for (guint k = 0; panel->is_surface && grid->side && k < mark->data->len; k++) {
        Datum *datum = &g_array_index(mark->data, Datum, k);
        if (!isnan(datum->x)) {
            datum->z = grid->height[lround(axis_fraction(&panel->y, datum->y) * (grid->side - 1)) * grid->side +
                                    lround(axis_fraction(&panel->x, datum->x) * (grid->side - 1))];
        }
    }
}

bool landscape_add(Figure *figure, Panel *panel, const Plotted *f) {
    Grid grid;
    if (!plotted_grid(f, &panel->x, &panel->y, SIDE, &figure->arena, &grid)) {
        return false;
    }
    int first = 0;
    while (first < grid.side * grid.side && !isfinite(grid.height[first])) {
        first++;
    }
    if (first == grid.side * grid.side) {
        return FAIL(f->diag, NO_SPAN, "`%s` has no finite value in these ranges", f->label) ||
               MEND(f->diag, "give ranges where it has one, as in `for x in 1..2, y in 1..2`");
    }
    if (!panel->grid.side) {
        panel->grid = grid;
        panel->grid_label = f->label;
        return true;
    }
    Mark *mark = panel_add(panel, figure_next_series(figure, MARK_LINE, f->label));
    mark->pen.width = 1.3;
    Ticks levels = contour_levels(&grid, 8);
    for (int k = 0; k < levels.count; k++) {
        add_contour(panel, mark, &grid, levels.value[k]);
    }
    return true;
}

bool level_add(Figure *figure, Panel *panel, const Plotted *f) {
    Grid grid;
    if (!plotted_grid(f, &panel->x, &panel->y, 2 * SIDE - 1, &figure->arena, &grid)) {
        return false;
    }
    Mark *mark = panel_add(panel, (Mark){MARK_LINE, {.colour = INK, .width = 2.2}, .label = f->label});
    if (panel->marks->len == 1 || figure->series_count == 0 ||
        ((Mark *)panel->marks->pdata[panel->marks->len - 2])->kind == MARK_LINE) {
        Mark series = figure_next_series(figure, MARK_LINE, nullptr);
        mark->pen = series.pen;
        mark->symbol = series.symbol;
    }
    // Where the sides are classes, their difference is 0 on a whole region, which may have only higher ground beside
    // it.
    if (!add_contour(panel, mark, &grid, 0) && !add_contour(panel, mark, &grid, 0x1p-1000)) {
        mark->label = figure_text(figure, "%s (the sides do not cross here)", f->label);
    }
    lay_on_surface(panel, mark);
    return true;
}

bool boundary_add(Figure *figure, Panel *panel, const Plotted *f) {
    Grid grid;
    if (!plotted_grid(f, &panel->x, &panel->y, SIDE, &figure->arena, &grid)) {
        return false;
    }
    Mark *mark = panel_add(panel, (Mark){MARK_LINE, {INK, 1.6, 0, DASH_LONG}, .label = f->label});
    mark->label = add_contour(panel, mark, &grid, 0) ? mark->label : nullptr;
    lay_on_surface(panel, mark);
    return true;
}

bool level_find_range(const Plotted *f, Axis *x, Axis *y) {
    static const double reaches[] = {2, 3, 5, 10, 20, 50, 100, 300, 1000};
    constexpr double USUAL = 5;
    double chosen = NAN;
    for (size_t k = 0; k < G_N_ELEMENTS(reaches); k++) {
        g_auto(Arena) arena = {};
        g_autoptr(GArray) spots = g_array_new(false, false, sizeof(Xy));
        Axis square = {.low = -reaches[k], .high = reaches[k]};
        Grid grid;
        if (!plotted_grid(f, &square, &square, 41, &arena, &grid)) {
            return false;
        }
        contour_trace(&grid, 0, false, spots);
        double farthest = NAN;
        for (guint i = 0; i < spots->len; i++) {
            Xy spot = g_array_index(spots, Xy, i);
            farthest = fmax(farthest, 2 * fmax(fabs(spot.x - 0.5), fabs(spot.y - 0.5)));
        }
        if (farthest < 0.95) {
            chosen = reaches[k];
            break;
        }
        chosen = isnan(chosen) && !isnan(farthest) ? fmax(USUAL, 2 * reaches[k] * (reaches[k] > USUAL)) : chosen;
    }
    for (int sign = -1; sign <= 1; sign += 2) {
        axis_include(x, sign * (isnan(chosen) ? USUAL : chosen));
        axis_include(y, sign * (isnan(chosen) ? USUAL : chosen));
    }
    return true;
}

// The function along one axis through the point, with its tangent there.
static bool add_slice(Figure *figure, Panel *panel, const Plotted *f, Xy at, int axis, const double touch[3]) {
    const Axis *along = axis == 0 ? &panel->x : &panel->y;
    double xs[SIDE], ys[SIDE], zs[SIDE], slope = touch[1 + axis];
    for (int k = 0; k < SIDE; k++) {
        double position = axis_value(along, k / (SIDE - 1.0));
        xs[k] = axis == 0 ? position : at.x;
        ys[k] = axis == 1 ? position : at.y;
    }
    if (!plotted_sample(f, SIDE, xs, ys, zs)) {
        return false;
    }
    Mark like = figure_next_series(
        figure, MARK_LINE, figure_text(figure, "along %s, slope %s", along->label, number_rounded(slope, 4).text));
    Mark *slice = panel_add(panel, like);
    Mark *tangent = panel_add(panel, (Mark){MARK_LINE, .pen = {like.pen.colour, 1.4, 0, DASH_LONG}});
    for (int k = 0; k < SIDE; k++) {
        double away = xs[k] - at.x + ys[k] - at.y;
        mark_add(slice, xs[k], ys[k], isfinite(zs[k]) ? zs[k] : NAN);
        if (fabs(away) < (along->high - along->low) / 4) {
            mark_add(tangent, xs[k], ys[k], touch[0] + slope * away);
        }
    }
    return true;
}

bool gradient_add(Figure *figure, Panel *panel, const Plotted *f, Xy at) {
    double touch[3];
    if (!plotted_touch(f, at, 2, touch)) {
        return false;
    }
    const char *gradient =
        figure_text(figure, "gradient (%s, %s)", number_rounded(touch[1], 4).text, number_rounded(touch[2], 4).text);
    if (!isfinite(touch[0]) || !isfinite(touch[1]) || !isfinite(touch[2])) {
        return FAIL(f->diag, NO_SPAN, "there is no arrow to draw at this point: `%s` has the value %s and the %s",
                    f->label, number_rounded(touch[0], 6).text, gradient);
    }
    if (panel->is_surface &&
        (!add_slice(figure, panel, f, at, 0, touch) || !add_slice(figure, panel, f, at, 1, touch))) {
        return false;
    }
    // The arrows show the direction, and the legend the size.
    double width = panel->x.high - panel->x.low, height = panel->y.high - panel->y.low;
    double size = hypot(touch[1] / width, touch[2] / height), floor = grid_range(&panel->grid).low;
    for (int sign = 1; size > 0 && sign >= -1; sign -= 2) {
        Mark *arrow = panel_add(panel, figure_next_series(figure, MARK_ARROW, sign > 0 ? gradient : "downhill"));
        arrow->pen.width = 3;
        arrow->pen.dash = DASH_NONE;
        // It stops at the rim.
        double length = 0.2 / size;
        Xy tip = {};
        for (int tries = 0; tries < 8; tries++) {
            tip = (Xy){at.x + sign * length * touch[1], at.y + sign * length * touch[2]};
            bool fits = fabs(axis_fraction(&panel->x, tip.x) - 0.5) <= 0.5 &&
                        fabs(axis_fraction(&panel->y, tip.y) - 0.5) <= 0.5;
            length *= fits ? 1 : 0.8;
        }
        mark_add(arrow, at.x, at.y, floor);
        mark_add(arrow, tip.x, tip.y, floor);
    }
    if (panel->is_surface) {
        Mark *plumb = panel_add(panel, (Mark){MARK_LINE, .pen = {INK, 1.3, 0, DASH_DOTS}});
        mark_add(plumb, at.x, at.y, floor);
        mark_add(plumb, at.x, at.y, touch[0]);
    }
    Mark *dot = panel_add(panel, (Mark){MARK_POINTS, {.colour = INK}, .label = size > 0 ? nullptr : gradient});
    mark_add(dot, at.x, at.y, panel->is_surface ? touch[0] : 0);
    return true;
}
