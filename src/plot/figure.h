// What a picture holds, in the coordinates of the data, whatever it is drawn on.
#pragma once

#include "plot/axis.h"
#include "plot/canvas.h"

// z is the height on a surface, and the error of a measured point.
typedef struct {
    double x, y, z;
} Datum;

typedef enum : uint8_t {
    MARK_LINE,   // broken at nan
    MARK_PATH,   // a line with a dot at each step, and a symbol at each end
    MARK_POINTS, // with error bars
    MARK_ARROW,  // from the first datum to the second
} MarkKind;

typedef struct {
    MarkKind kind;
    Pen pen;
    Symbol symbol;
    const char *label; // for the legend; may be null
    GArray *data;      // Datum
} Mark;

// Heights over the whole of a panel, at even fractions of its axes, row after row from the low y.
typedef struct {
    int side;
    double *height;
    int focus; // -1 or 1 where contours should crowd around the lowest or the highest place
} Grid;

typedef struct {
    Axis x, y;
    GPtrArray *marks;
    Grid grid; // its side is 0 where there is none
    const char *grid_label;
    bool is_surface;
    bool keeps_angles; // a unit is as long on both axes, where that leaves a fair shape
} Panel;

constexpr int MOST_PANELS = 3;

typedef struct {
    const char *title;
    int panel_count;
    Panel panel[MOST_PANELS];
    bool is_stacked; // the second panel is a strip under the first, with the same x
    int series_count;
    Arena arena;
} Figure;

// Start from {}.
Panel *figure_add_panel(Figure *figure);
void figure_clear(Figure *figure);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Figure, figure_clear)

// One harmless line, which the figure owns.
[[gnu::format(printf, 2, 3)]] const char *figure_text(Figure *figure, const char *format, ...);

// A mark in the next colour and symbol, to be given to panel_add.
Mark figure_next_series(Figure *figure, MarkKind kind, const char *label);
// Adds a mark like this one, without data. It does not widen the axes.
Mark *panel_add(Panel *panel, Mark like);

static inline void mark_add(Mark *mark, double x, double y, double z) {
    g_array_append_vals(mark->data, &(Datum){x, y, z}, 1);
}

// From dark blue at 0 to yellow at 1, growing ever lighter.
Colour colour_ramp(double part);
Colour colour_blend(Colour from, Colour to, double part);

// These fix the ranges that are still open. The caller frees the text.
char *figure_to_text(Figure *figure, const Style *style);
[[nodiscard]] bool figure_to_bytes(Diag *diag, Figure *figure, Format format, GString *bytes);
