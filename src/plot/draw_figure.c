// Lays a figure out: title, legend, panels, axes and contours.
#include "plot/contour.h"
#include "plot/draw.h"

void draw_text(Canvas *canvas, Xy spot, const char *text, Font font, double align, double room) {
    if (!text) {
        return;
    }
    g_autoptr(GString) cut = g_string_new(text);
    for (size_t end = cut->len; end > 0 && canvas->measure(canvas, cut->str, font) > room;) {
        end = g_utf8_prev_char(text + end) - text;
        g_string_append(g_string_truncate(cut, end), "…");
    }
    canvas->text(canvas, spot, cut->str, font, align, INK);
}

void draw_tick(Canvas *canvas, Xy spot, const char *label, double align) {
    g_autoptr(GString) text = g_string_new(label);
    g_string_replace(text, "-", canvas->is_coarse ? "-" : "−", 0);
    canvas->text(canvas, spot, text->str, FONT_TICK, align, canvas->is_coarse ? INK : colour_blend(MUTED, INK, 0.4));
}

static double widest(Canvas *canvas, const Ticks *ticks) {
    double width = 0;
    for (int k = 0; k < ticks->count; k++) {
        width = fmax(width, canvas->measure(canvas, ticks->label[k].text, FONT_TICK));
    }
    return width;
}

// The colour of the band above `band` of the levels: pale where something is drawn over it.
static Colour band_colour(const Panel *panel, const Ticks *levels, int band) {
    double part = levels->count ? (double)band / levels->count : 0.5;
    if (panel->marks->len == 0) {
        return colour_ramp(part);
    }
    part = panel->grid.focus > 0 ? 1 - part : part;
    return part < 0.5 ? colour_blend(0xFFFBEA, 0xDCE9E6, 2 * part) : colour_blend(0xDCE9E6, 0xA9BDD6, 2 * part - 1);
}

static GArray *outline(const View *view, double level, bool closed) {
    GArray *spots = g_array_new(false, false, sizeof(Xy));
    contour_trace(&view->panel->grid, level, closed, spots);
    for (guint k = 0; k < spots->len; k++) {
        Xy *spot = &g_array_index(spots, Xy, k);
        *spot = box_spot(view->box, spot->x, spot->y);
    }
    spots_thin(spots);
    return spots;
}

static void draw_contours(const View *view, const Ticks *levels) {
    Canvas *canvas = view->canvas;
    bool is_backdrop = view->panel->marks->len > 0;
    for (int band = levels->count; !canvas->is_coarse && band >= 0; band--) {
        g_autoptr(GArray) spots = outline(view, band < levels->count ? levels->value[band] : INFINITY, true);
        canvas->fill(canvas, (Xy *)spots->data, spots->len, band_colour(view->panel, levels, band));
    }
    for (int k = 0; k < levels->count; k++) {
        g_autoptr(GArray) spots = outline(view, levels->value[k], false);
        Pen pen = {is_backdrop ? MUTED : PAPER, 0.7, 0.55, DASH_NONE};
        if (canvas->is_coarse) {
            pen.colour = is_backdrop ? MUTED : band_colour(view->panel, levels, k + 1);
            pen.dash = is_backdrop && !canvas->has_colour ? DASH_DOTS : DASH_NONE;
        }
        canvas->stroke(canvas, (Xy *)spots->data, spots->len, pen);
    }
}

// What the contours stand for, to the right of their box: a bar of colours, or in the terminal a list.
static void draw_levels(const View *view, const Ticks *levels) {
    Canvas *canvas = view->canvas;
    Box box = view->box, bar = {box.right + 0.6 * canvas->line, box.top, box.right + 1.2 * canvas->line, box.bottom};
    int bands = levels->count + 1;
    if (canvas->is_coarse) {
        canvas->text(canvas, (Xy){box.right + 4, box.top - canvas->line}, "levels", FONT_TICK, FLUSH_LEFT, MUTED);
    }
    for (int k = 0; canvas->is_coarse && k < levels->count; k++) {
        canvas->text(canvas, (Xy){box.right + 4, box.top + (levels->count - k - 0.5) * canvas->line},
                     levels->label[k].text, FONT_TICK, FLUSH_LEFT,
                     view->panel->marks->len > 0 ? MUTED : band_colour(view->panel, levels, k + 1));
    }
    for (int band = 0; !canvas->is_coarse && band < bands; band++) {
        double part = (double)band / bands;
        canvas->fill(canvas,
                     (Xy[]){box_spot(bar, 0, part), box_spot(bar, 1, part), box_spot(bar, 1, 1), box_spot(bar, 0, 1)},
                     4, band_colour(view->panel, levels, band));
        if (band > 0) {
            draw_tick(canvas, box_spot(bar, 1.4, part), levels->label[band - 1].text, FLUSH_LEFT);
        }
    }
}

static Xy project_flat(const View *view, Datum datum) {
    double x = axis_fraction(&view->panel->x, datum.x), y = axis_fraction(&view->panel->y, datum.y);
    return isnan(x) || isnan(y) ? PEN_UP : box_spot(view->box, x, y);
}

static Ticks y_ticks(const Canvas *canvas, const Panel *panel, Box place) {
    double lines = (place.bottom - place.top) / canvas->line - 3;
    return axis_ticks(&panel->y, (int)CLAMP(lines / (canvas->is_coarse ? 1.8 : 2), 3, 10));
}

static Ticks x_ticks(Canvas *canvas, const Panel *panel, Box box) {
    double width = box.right - box.left;
    Ticks ticks = {};
    for (int most = (int)CLAMP(width / (3 * canvas->line), 2, 10); most >= 2; most--) {
        ticks = axis_ticks(&panel->x, most);
        if (ticks.count * (widest(canvas, &ticks) + canvas->line) <= width) {
            break;
        }
    }
    return ticks;
}

static void draw_rules(const View *view, int x_count, const double *xs, int y_count, const double *ys) {
    Box box = view->box;
    Pen pen = {.colour = RULED, .width = 1};
    for (int k = 0; k < x_count; k++) {
        draw_segment(view->canvas, (Xy){xs[k], box.top}, (Xy){xs[k], box.bottom}, pen);
    }
    for (int k = 0; k < y_count; k++) {
        draw_segment(view->canvas, (Xy){box.left, ys[k]}, (Xy){box.right, ys[k]}, pen);
    }
}

// The lines where x or y is 0.
static void draw_origin(const View *view) {
    Pen pen = {MUTED, 1, 0.55, view->canvas->is_coarse ? DASH_DOTS : DASH_NONE};
    double x = axis_fraction(&view->panel->x, 0), y = axis_fraction(&view->panel->y, 0);
    if (x > 0.06 && x < 0.94) {
        draw_segment(view->canvas, box_spot(view->box, x, 0), box_spot(view->box, x, 1), pen);
    }
    if (y > 0.06 && y < 0.94) {
        draw_segment(view->canvas, box_spot(view->box, 0, y), box_spot(view->box, 1, y), pen);
    }
}

// The room for the data: what the labels leave, in whole cells of a terminal.
static Box inner_box(const Canvas *canvas, const Panel *panel, Box place, double left_labels, double right_labels) {
    double line = canvas->line;
    Box box = {place.left + left_labels + 2.1 * line, place.top + 0.4 * line, place.right - right_labels - 0.7 * line,
               place.bottom - (panel->x.label ? 2.4 : 1.3) * line};
    if (canvas->is_coarse) {
        box = (Box){place.left + left_labels + 4, place.top + line, place.right - right_labels - 2,
                    place.bottom - (panel->x.label ? 3 : 2) * line};
    }
    double width = fmax(box.right - box.left, line), height = fmax(box.bottom - box.top, line);
    double shape = (panel->x.high - panel->x.low) / (panel->y.high - panel->y.low);
    if (panel->keeps_angles && !panel->x.is_log && !panel->y.is_log && shape > 0.45 && shape < 3.1) {
        width = fmin(width, shape * height);
        height = width / shape;
    }
    if (canvas->is_coarse) {
        return (Box){box.left + 0.5, box.top + 0.5, box.left + 2 * ceil(width / 2) - 0.5,
                     box.top + 4 * ceil(height / 4) - 0.5};
    }
    double left = (box.left + box.right - width) / 2, top = (box.top + box.bottom - height) / 2;
    return (Box){left, top, left + width, top + height};
}

static void draw_panel(Canvas *canvas, const Panel *panel, Box place, double left_labels) {
    double line = canvas->line;
    bool is_coarse = canvas->is_coarse;
    Ticks levels = panel->grid.side ? contour_levels(&panel->grid, is_coarse ? 6 : 13) : (Ticks){};
    double right_labels = levels.count ? fmax(widest(canvas, &levels), 3 * line * is_coarse) + line : 0;
    Box box = inner_box(canvas, panel, place, left_labels, right_labels);
    View view = {.canvas = canvas, .panel = panel, .box = box, .project = project_flat};
    Ticks across = x_ticks(canvas, panel, box), up = y_ticks(canvas, panel, place);
    double xs[MOST_TICKS] = {}, ys[MOST_TICKS] = {};
    for (int k = 0; k < across.count; k++) {
        xs[k] = box_spot(box, axis_fraction(&panel->x, across.value[k]), 0).x;
        draw_tick(canvas, (Xy){xs[k], box.bottom + (is_coarse ? 2 : 0.85) * line}, across.label[k].text, CENTRED);
    }
    for (int k = 0; k < up.count; k++) {
        ys[k] = box_spot(box, 0, axis_fraction(&panel->y, up.value[k])).y;
        draw_tick(canvas, (Xy){box.left - (is_coarse ? 1.5 : 0.5) * line, ys[k]}, up.label[k].text, FLUSH_RIGHT);
    }
    Xy middle = box_spot(box, 0.5, 0.5);
    draw_text(canvas, (Xy){middle.x, box.bottom + (is_coarse ? 3 : 1.95) * line}, panel->x.label, FONT_LABEL, CENTRED,
              box.right - box.left);
    if (is_coarse) {
        draw_text(canvas, (Xy){box.left - 2, box.top - line}, panel->y.label, FONT_LABEL, FLUSH_LEFT,
                  box.right - box.left);
    } else {
        draw_text(canvas, (Xy){box.left - left_labels - 1.4 * line, middle.y}, panel->y.label, FONT_SIDEWAYS, CENTRED,
                  box.bottom - box.top + line);
    }
    if (panel->grid.side) {
        draw_contours(&view, &levels);
    } else {
        draw_rules(&view, is_coarse ? 0 : across.count, xs, is_coarse ? 0 : up.count, ys);
        draw_origin(&view);
    }
    if (levels.count) {
        draw_levels(&view, &levels);
    }
    canvas->frame(canvas, box, across.count, xs, up.count, ys);
    draw_marks(&view);
}

// The legend stands above the panels, where it hides nothing. Returns its height; with `top` nan, only that.
static double draw_legend(Canvas *canvas, const Figure *figure, double margin, double top) {
    constexpr int MOST_LINES = 6;
    double line = canvas->line, key = 1.3 * line, indent = canvas->is_coarse ? 8 : key + 0.4 * line;
    double x = margin, room = canvas->width - 2 * margin - indent;
    int lines = 0;
    for (int p = 0; p < figure->panel_count; p++) {
        for (guint k = 0; k < figure->panel[p].marks->len; k++) {
            const Mark *mark = figure->panel[p].marks->pdata[k];
            if (!mark->label) {
                continue;
            }
            double width = indent + fmin(canvas->measure(canvas, mark->label, FONT_LABEL), room);
            if (lines == 0 || x + width > canvas->width - margin) {
                lines++;
                x = margin;
            }
            double y = top + (MIN(lines, MOST_LINES + 1) - 0.5) * line;
            if (!isnan(top) && lines <= MOST_LINES) {
                draw_key(canvas, mark, (Xy){x, y}, key);
                draw_text(canvas, (Xy){x + indent, y}, mark->label, FONT_LABEL, FLUSH_LEFT, room);
            } else if (!isnan(top) && lines == MOST_LINES + 1 && x == margin) {
                draw_text(canvas, (Xy){x, y}, "and more", FONT_LABEL, FLUSH_LEFT, room);
            }
            x += width + (canvas->is_coarse ? 6 : 1.1 * line);
        }
    }
    return MIN(lines, MOST_LINES + 1) * line;
}

// Splits a box at whole cells of a terminal.
static double split(const Canvas *canvas, double from, double to, double part) {
    return from + canvas->line * round(part * (to - from) / canvas->line);
}

static void place_panels(const Canvas *canvas, const Figure *figure, bool is_column, Box box, Box places[MOST_PANELS]) {
    places[0] = places[1] = places[2] = box;
    if (figure->panel_count > 1 && is_column) {
        places[0].bottom = places[1].top = split(canvas, box.top, box.bottom, figure->panel_count == 2 ? 0.64 : 0.46);
    } else if (figure->panel_count > 1) {
        places[0].right = split(canvas, box.left, box.right, 0.57);
        places[1].left = places[2].left = places[0].right + canvas->line / 2;
    }
    if (figure->panel_count > 2) {
        places[1].bottom = places[2].top = split(canvas, places[1].top, box.bottom, 0.47);
    }
}

static void draw_figure(Canvas *canvas, Figure *figure, bool is_column) {
    double line = canvas->line, margin = canvas->is_coarse ? 0 : 0.7 * line;
    Box box = {margin, margin, canvas->width - margin, canvas->height - margin};
    if (figure->title) {
        draw_text(canvas, (Xy){2 * margin, box.top + 0.6 * line}, figure->title, FONT_TITLE, FLUSH_LEFT,
                  canvas->width - 4 * margin);
        box.top += canvas->is_coarse ? line : 1.7 * line;
    }
    double legend = draw_legend(canvas, figure, 2 * margin, box.top);
    box.top += legend + (legend > 0 ? margin / 2 : 0);
    Box places[MOST_PANELS];
    place_panels(canvas, figure, is_column, box, places);
    // Panels above each other start their axes at the same place.
    double labels[2] = {};
    for (int k = 0; k < figure->panel_count; k++) {
        axis_settle(&figure->panel[k].x, 0.04);
        axis_settle(&figure->panel[k].y, 0.05);
        Ticks ticks = y_ticks(canvas, &figure->panel[k], places[k]);
        labels[k > 0 && !is_column] = fmax(labels[k > 0 && !is_column], widest(canvas, &ticks));
    }
    for (int k = 0; k < figure->panel_count; k++) {
        if (figure->panel[k].is_surface) {
            draw_surface(canvas, &figure->panel[k], places[k]);
        } else {
            draw_panel(canvas, &figure->panel[k], places[k], labels[k > 0 && !is_column]);
        }
    }
}

char *figure_to_text(Figure *figure, const Style *style) {
    constexpr int SIDE_BY_SIDE_FROM = 100;
    int columns = style->width ? CLAMP(style->width - 1, 24, figure->panel_count > 1 ? 160 : 120) : 79;
    bool is_column = figure->is_stacked || columns < SIDE_BY_SIDE_FROM - 1;
    int rows = CLAMP(columns / 4, 14, 24) + (figure->panel[0].grid.side ? 2 : 0);
    rows += is_column ? 8 * (figure->panel_count - 1) : 0;
    Canvas *ruler = braille_new(columns, 1, false);
    rows += (figure->title != nullptr) + (int)(draw_legend(ruler, figure, 0, NAN) / ruler->line);
    g_free(braille_finish(ruler));
    Canvas *canvas = braille_new(columns, rows, style->colour);
    draw_figure(canvas, figure, is_column);
    return braille_finish(canvas);
}

bool figure_to_bytes(Diag *diag, Figure *figure, Format format, GString *bytes) {
    const Panel *first = &figure->panel[0];
    Xy size = {800, 500};
    if (figure->panel_count > 1) {
        size = figure->is_stacked ? (Xy){800, 600} : (Xy){1040, 500};
    } else if (first->is_surface || first->keeps_angles) {
        size = (Xy){first->is_surface ? 800 : 700, 600};
    }
    Canvas *canvas = page_new(diag, format, size.x, size.y);
    if (!canvas) {
        return false;
    }
    draw_figure(canvas, figure, figure->is_stacked);
    return page_finish(diag, canvas, bytes);
}
