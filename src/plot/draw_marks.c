// Lines, paths, points and arrows, cut to their box and thinned to what the eye can see.
#include "plot/draw.h"

static bool box_holds(Box box, Xy spot) {
    constexpr double SLACK = 1e-6;
    return spot.x >= box.left - SLACK && spot.x <= box.right + SLACK && spot.y >= box.top - SLACK &&
           spot.y <= box.bottom + SLACK;
}

static Xy between(Xy from, Xy to, double part) {
    return (Xy){from.x + part * (to.x - from.x), from.y + part * (to.y - from.y)};
}

static double distance(Xy a, Xy b) {
    return hypot(a.x - b.x, a.y - b.y);
}

// Liang and Barsky's clipping. False where nothing is left.
static bool clip(Box box, Xy *from, Xy *to) {
    double dx = to->x - from->x, dy = to->y - from->y, enters = 0, leaves = 1;
    const double outwards[] = {-dx, dx, -dy, dy};
    const double room[] = {from->x - box.left, box.right - from->x, from->y - box.top, box.bottom - from->y};
    for (int k = 0; k < 4; k++) {
        if (isnan(outwards[k]) || (outwards[k] == 0 && room[k] < 0)) {
            return false;
        }
        enters = outwards[k] < 0 ? fmax(enters, room[k] / outwards[k]) : enters;
        leaves = outwards[k] > 0 ? fmin(leaves, room[k] / outwards[k]) : leaves;
    }
    Xy start = *from;
    *from = between(start, *to, enters);
    *to = between(start, *to, leaves);
    return enters <= leaves;
}

static bool is_beside(Xy spot, Xy from, Xy to) {
    constexpr double UNSEEN = 0.08;
    double dx = to.x - from.x, dy = to.y - from.y;
    double part = ((spot.x - from.x) * dx + (spot.y - from.y) * dy) / (dx * dx + dy * dy + 1e-30);
    Xy nearest = between(from, to, CLAMP(part, 0, 1));
    return fabs(spot.x - nearest.x) < UNSEEN && fabs(spot.y - nearest.y) < UNSEEN;
}

void spots_thin(GArray *spots) {
    constexpr guint LONGEST_RUN = 48;
    Xy *spot = (Xy *)spots->data;
    guint kept = 0, anchor = 0;
    for (guint k = 0; k < spots->len; k++) {
        bool is_needed = k == 0 || k + 1 == spots->len || k - anchor > LONGEST_RUN;
        for (guint skipped = anchor + 1; !is_needed && skipped <= k; skipped++) {
            is_needed = !is_beside(spot[skipped], spot[kept - 1], spot[k + 1]);
        }
        if (is_needed) {
            spot[kept++] = spot[k];
            anchor = k;
        }
    }
    g_array_set_size(spots, kept);
}

static Xy spot_of(const View *view, const Mark *mark, guint k) {
    return view->project(view, g_array_index(mark->data, Datum, k));
}

static void add_segment(GArray *spots, Box box, Xy from, Xy to) {
    if (!clip(box, &from, &to)) {
        return;
    }
    if (spots->len == 0 || distance(g_array_index(spots, Xy, spots->len - 1), from) > 1e-6) {
        g_array_append_vals(spots, (Xy[]){PEN_UP, from}, 2);
    }
    g_array_append_val(spots, to);
}

static void draw_symbol(const View *view, Xy spot, Symbol symbol, Colour colour, double size) {
    if (!box_holds(view->box, spot)) {
        return;
    }
    if (!view->canvas->is_coarse) {
        view->canvas->symbol(view->canvas, spot, symbol, (Pen){.colour = PAPER, .width = size + 2.5});
    }
    view->canvas->symbol(view->canvas, spot, symbol, (Pen){.colour = colour, .width = size});
}

static void draw_line(const View *view, const Mark *mark) {
    g_autoptr(GArray) spots = g_array_new(false, false, sizeof(Xy));
    for (guint k = 1; k < mark->data->len; k++) {
        add_segment(spots, view->box, spot_of(view, mark, k - 1), spot_of(view, mark, k));
    }
    spots_thin(spots);
    view->canvas->stroke(view->canvas, (Xy *)spots->data, spots->len, mark->pen);
}

// Without colour, curves are told apart by a few symbols along each.
static void tag_line(const View *view, const Mark *mark) {
    constexpr int TAGS = 3;
    for (int k = 0; k < TAGS && mark->data->len > 0; k++) {
        double part = (k + 0.2 + 0.11 * mark->symbol) / TAGS;
        draw_symbol(view, spot_of(view, mark, (guint)(part * mark->data->len)), mark->symbol, mark->pen.colour, 7);
    }
}

static void draw_path(const View *view, const Mark *mark) {
    Canvas *canvas = view->canvas;
    guint count = mark->data->len;
    draw_line(view, mark);
    // Steps get dots while they are long enough to tell apart.
    constexpr int MOST_DOTS = 150;
    for (guint k = 1, dots = 0; k < count && dots < MOST_DOTS; k++) {
        Xy spot = spot_of(view, mark, k);
        if (box_holds(view->box, spot) && distance(spot, spot_of(view, mark, k - 1)) > (canvas->is_coarse ? 8 : 6)) {
            canvas->symbol(canvas, spot, mark->symbol, (Pen){.colour = mark->pen.colour, .width = 6});
            dots++;
        }
    }
    if (count > 0) {
        draw_symbol(view, spot_of(view, mark, 0), SYMBOL_RING, INK, 11);
        draw_symbol(view, spot_of(view, mark, count - 1), mark->symbol, mark->pen.colour, 10);
    }
}

// Too many points for a symbol each: cells are shaded by how many fall in them.
static void draw_cloud(const View *view, const Mark *mark) {
    constexpr int SHADES = 5;
    Box box = view->box;
    double cell = view->canvas->is_coarse ? 1 : 3;
    int columns = (int)((box.right - box.left) / cell) + 3, rows = (int)((box.bottom - box.top) / cell) + 2;
    g_autofree guint *counts = g_new0(guint, columns * rows);
    guint most = 1;
    for (guint k = 0; k < mark->data->len; k++) {
        Xy spot = spot_of(view, mark, k);
        if (box_holds(box, spot)) {
            guint *count = &counts[lround((spot.y - box.top) / cell) * columns + lround((spot.x - box.left) / cell)];
            ++*count;
            most = MAX(most, *count);
        }
    }
    for (int shade = 0; shade < SHADES; shade++) {
        g_autoptr(GArray) runs = g_array_new(false, false, sizeof(Xy));
        double least = pow(most + 1, (double)shade / SHADES);
        for (int row = 0; row < rows; row++) {
            const guint *count = &counts[row * columns];
            // The last column is empty, so that every run ends.
            for (int column = 0, first = 0; column < columns; column++) {
                if (count[column] < least && column > first) {
                    double y = box.top + row * cell;
                    Xy run[] = {{box.left + first * cell, y}, {box.left + (column - 1) * cell, y}, PEN_UP};
                    g_array_append_vals(runs, run, 3);
                }
                first = count[column] < least ? column + 1 : first;
            }
        }
        view->canvas->stroke(view->canvas, (Xy *)runs->data, runs->len, (Pen){mark->pen.colour, cell, 0.6, DASH_NONE});
    }
}

static void draw_error_bar(const View *view, Datum datum, Pen pen) {
    const Axis *y = &view->panel->y;
    Xy low = view->project(view, (Datum){datum.x, fmax(datum.y - datum.z, y->is_log ? 0 : -INFINITY), 0});
    Xy high = view->project(view, (Datum){datum.x, datum.y + datum.z, 0});
    if (clip(view->box, &low, &high)) {
        draw_segment(view->canvas, low, high, (Pen){pen.colour, 1.3, 0.3, DASH_NONE});
    }
}

static void draw_points(const View *view, const Mark *mark, guint total) {
    constexpr guint MOST_SYMBOLS = 5000;
    constexpr guint MOST_CHARACTERS = 200;
    Canvas *canvas = view->canvas;
    if (total > MOST_SYMBOLS && mark->data->len > MOST_CHARACTERS) {
        draw_cloud(view, mark);
        return;
    }
    Pen pen = {mark->pen.colour, CLAMP(19 / pow(total, 0.2), 3.5, 9), total > MOST_CHARACTERS ? 0.35 : 0, DASH_NONE};
    if (canvas->is_coarse) {
        // Dots would not tell classes apart without colour.
        pen.width = total <= MOST_CHARACTERS / 2 || (!canvas->has_colour && mark->symbol != SYMBOL_CIRCLE) ? 9 : 1;
    }
    for (guint k = 0; k < mark->data->len; k++) {
        Datum datum = g_array_index(mark->data, Datum, k);
        Xy spot = view->project(view, datum);
        if (datum.z > 0 && !view->panel->is_surface) {
            draw_error_bar(view, datum, pen);
        }
        if (box_holds(view->box, spot)) {
            canvas->symbol(canvas, spot, mark->symbol, pen);
        }
    }
}

static void draw_arrow(Canvas *canvas, Xy from, Xy to, Pen pen) {
    double length = distance(from, to), head = fmin(canvas->is_coarse ? 4 : 13, 0.6 * length);
    if (!(length > 0)) {
        return;
    }
    Xy neck = between(to, from, head / length);
    double spread = canvas->is_coarse ? 0.7 : 0.42;
    Xy side = {spread * (to.y - neck.y), spread * (neck.x - to.x)};
    Xy corners[] = {{neck.x + side.x, neck.y + side.y}, to, {neck.x - side.x, neck.y - side.y}};
    if (canvas->is_coarse) {
        draw_segment(canvas, from, to, pen);
        canvas->stroke(canvas, corners, 3, pen);
    } else {
        draw_segment(canvas, from, neck, pen);
        canvas->fill(canvas, corners, 3, pen.colour);
    }
}

void draw_marks(const View *view) {
    const GPtrArray *marks = view->panel->marks;
    guint points = 0, solid_lines = 0;
    for (guint k = 0; k < marks->len; k++) {
        const Mark *mark = marks->pdata[k];
        points += mark->kind == MARK_POINTS ? mark->data->len : 0;
        solid_lines += mark->kind == MARK_LINE && mark->pen.dash == DASH_NONE && mark->pen.colour != MUTED;
    }
    for (guint k = 0; k < marks->len; k++) {
        const Mark *mark = marks->pdata[k];
        if (mark->kind == MARK_POINTS) {
            draw_points(view, mark, points);
        } else if (mark->kind == MARK_PATH) {
            draw_path(view, mark);
        } else if (mark->kind == MARK_LINE) {
            draw_line(view, mark);
            if (!view->canvas->has_colour && solid_lines > 1 && mark->pen.dash == DASH_NONE &&
                mark->pen.colour != MUTED) {
                tag_line(view, mark);
            }
        } else {
            Xy from = spot_of(view, mark, 0), to = spot_of(view, mark, 1);
            if (clip(view->box, &from, &to)) {
                draw_arrow(view->canvas, from, to, mark->pen);
                if (!view->canvas->has_colour) {
                    draw_symbol(view, to, mark->symbol, mark->pen.colour, 7);
                }
            }
        }
    }
}

void draw_key(Canvas *canvas, const Mark *mark, Xy left, double width) {
    Xy right = {left.x + width, left.y};
    if (mark->kind == MARK_ARROW && !canvas->is_coarse) {
        draw_arrow(canvas, left, right, mark->pen);
    } else if (mark->kind != MARK_POINTS) {
        draw_segment(canvas, left, right, mark->pen);
    }
    bool is_tagged = !canvas->has_colour && mark->pen.dash == DASH_NONE;
    if (mark->kind == MARK_POINTS || mark->kind == MARK_PATH || is_tagged) {
        canvas->symbol(canvas, between(left, right, 0.5), mark->symbol, (Pen){.colour = mark->pen.colour, .width = 9});
    }
}
