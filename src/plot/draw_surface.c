// A grid in three dimensions, seen from above the corner where x is high and y low.
#include "plot/contour.h"
#include "plot/draw.h"

constexpr double TURN = 0.56;
constexpr double TILT = 0.52;     // radians
constexpr double TALLNESS = 0.68; // of the box, beside its sides

// From fractions of the three axes.
static Xy place(Box box, double x, double y, double z) {
    double reach = cos(TURN) + sin(TURN);
    double across = x * cos(TURN) + y * sin(TURN), away = (1 - x) * sin(TURN) + y * cos(TURN);
    double up = away * sin(TILT) + z * TALLNESS * cos(TILT);
    return box_spot(box, across / reach, up / (reach * sin(TILT) + TALLNESS * cos(TILT)));
}

static Xy project(const View *view, Datum datum) {
    double x = axis_fraction(&view->panel->x, datum.x), y = axis_fraction(&view->panel->y, datum.y);
    double z = axis_fraction(&view->z, datum.z);
    return fabs(x - 0.5) < 0.501 && fabs(y - 0.5) < 0.501 ? place(view->box, x, y, z) : PEN_UP;
}

static Xy shifted(Xy spot, double x, double y) {
    return (Xy){spot.x + x, spot.y + y};
}

static void draw_walls(const View *view) {
    Canvas *canvas = view->canvas;
    const Panel *panel = view->panel;
    Box box = view->box;
    double line = canvas->line;
    const Axis *axes[] = {&panel->x, &panel->y, &view->z};
    for (int axis = 0; axis < 3; axis++) {
        Ticks ticks = axis_ticks(axes[axis], canvas->is_coarse ? 3 : 5);
        for (int k = 0; k < ticks.count; k++) {
            double at = axis_fraction(axes[axis], ticks.value[k]);
            const Xy rules[3][3] = {{place(box, at, 0, 0), place(box, at, 1, 0), place(box, at, 1, 1)},
                                    {place(box, 1, at, 0), place(box, 0, at, 0), place(box, 0, at, 1)},
                                    {place(box, 0, 0, at), place(box, 0, 1, at), place(box, 1, 1, at)}};
            const Xy offset[] = {{-0.5, 0.8}, {0.7, 0.6}, {-0.6, 0}};
            if (!canvas->is_coarse) {
                canvas->stroke(canvas, rules[axis], 3, (Pen){.colour = RULED, .width = 1});
            }
            draw_tick(canvas, shifted(rules[axis][0], offset[axis].x * line, offset[axis].y * line),
                      ticks.label[k].text, axis == 1 ? FLUSH_LEFT : FLUSH_RIGHT);
        }
    }
    canvas->stroke(canvas, (Xy[]){place(box, 0, 0, 1), place(box, 0, 0, 0), place(box, 1, 0, 0), place(box, 1, 1, 0)},
                   4, (Pen){.colour = MUTED, .width = 1});
    double room = (box.right - box.left) / 4;
    draw_text(canvas, shifted(place(box, 0.5, 0, 0), -2 * line, 2 * line), panel->x.label, FONT_LABEL, FLUSH_RIGHT,
              room);
    draw_text(canvas, shifted(place(box, 1, 0.5, 0), 3 * line, 1.6 * line), panel->y.label, FONT_LABEL, FLUSH_LEFT,
              room);
    draw_text(canvas, (Xy){box.left - 2 * line, box.top + line / 2}, panel->grid_label, FONT_LABEL, FLUSH_LEFT,
              1.5 * room);
}

// Moves a corner that has no height to the nearest place within reach that has one, so that a surface runs up to the
// edge of its domain.
static double nearest_height(const Grid *grid, int reach, int *x, int *y) {
    int from_x = *x, from_y = *y, best = INT_MAX;
    for (int row = MAX(0, from_y - reach); row <= MIN(grid->side - 1, from_y + reach); row++) {
        for (int column = MAX(0, from_x - reach); column <= MIN(grid->side - 1, from_x + reach); column++) {
            int distance = (row - from_y) * (row - from_y) + (column - from_x) * (column - from_x);
            if (distance < best && isfinite(grid->height[row * grid->side + column])) {
                best = distance;
                *x = column;
                *y = row;
            }
        }
    }
    return grid->height[*y * grid->side + *x];
}

static void draw_facet(const View *view, int facets, int column, int row) {
    const Grid *grid = &view->panel->grid;
    Canvas *canvas = view->canvas;
    Xy corners[5];
    double z[5];
    for (int k = 0; k < 5; k++) {
        int x = (column + (k == 1 || k == 2)) * (grid->side - 1) / facets;
        int y = (row + (k == 2 || k == 3)) * (grid->side - 1) / facets;
        double height = nearest_height(grid, grid->side / facets, &x, &y);
        if (!isfinite(height)) {
            return;
        }
        z[k] = axis_fraction(&view->z, height);
        corners[k] = place(view->box, x / (grid->side - 1.0), y / (grid->side - 1.0), CLAMP(z[k], 0, 1));
    }
    double low = fmin(fmin(z[0], z[1]), fmin(z[2], z[3])), high = fmax(fmax(z[0], z[1]), fmax(z[2], z[3]));
    if (low > 1 + 1e-9 || high < -1e-9 || (low < 0 && high > 1)) {
        return;
    }
    Colour colour = colour_ramp((low + high) / 2);
    bool is_backdrop = view->panel->marks->len > 0;
    if (canvas->is_coarse) {
        canvas->fill(canvas, corners, 4, PAPER);
        canvas->stroke(canvas, corners, 5, (Pen){.colour = is_backdrop ? MUTED : colour});
        return;
    }
    // Light falls from above the viewer's left shoulder.
    double slope_x = (z[1] + z[2] - z[0] - z[3]) * facets / 2, slope_y = (z[2] + z[3] - z[0] - z[1]) * facets / 2;
    double light = fabs(0.2 * slope_x + 0.5 * slope_y + 0.84) / sqrt(1 + slope_x * slope_x + slope_y * slope_y);
    colour = colour_blend(colour_blend(colour, INK, 0.3 * (1 - fmin(light, 1))), PAPER, is_backdrop ? 0.55 : 0.05);
    canvas->fill(canvas, corners, 4, colour);
    canvas->stroke(canvas, corners, 5, (Pen){.colour = colour_blend(colour, INK, 0.14), .width = 0.6});
}

void draw_surface(Canvas *canvas, const Panel *panel, Box box) {
    double line = canvas->line;
    box = (Box){box.left + 4 * line, box.top + line / 2, box.right - 3 * line, box.bottom - 1.6 * line};
    double spare = fmax(0, box.right - box.left - 1.6 * (box.bottom - box.top));
    box.right -= spare;
    View view = {canvas, panel, box, grid_range(&panel->grid), project};
    draw_walls(&view);
    int facets = MIN(canvas->is_coarse ? 10 : 40, panel->grid.side - 1);
    for (int row = facets - 1; row >= 0; row--) {
        for (int column = 0; column < facets; column++) {
            draw_facet(&view, facets, column, row);
        }
    }
    draw_marks(&view);
}
