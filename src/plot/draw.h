// The parts of drawing a figure.
#pragma once

#include "plot/figure.h"

// Where a panel's data land on a canvas.
typedef struct View View;
struct View {
    Canvas *canvas;
    const Panel *panel;
    Box box;
    Axis z; // of a surface
    Xy (*project)(const View *self, Datum datum);
};

// From fractions of the box, upwards from its lower left corner.
static inline Xy box_spot(Box box, double x, double y) {
    return (Xy){box.left + x * (box.right - box.left), box.bottom - y * (box.bottom - box.top)};
}

static inline void draw_segment(Canvas *canvas, Xy from, Xy to, Pen pen) {
    canvas->stroke(canvas, (Xy[]){from, to}, 2, pen);
}

// Drops the spots that lie on the line between their neighbours, to the eye.
void spots_thin(GArray *spots);

void draw_marks(const View *view);
// A mark's sample in the legend.
void draw_key(Canvas *canvas, const Mark *mark, Xy left, double width);

// With its axes and marks.
void draw_surface(Canvas *canvas, const Panel *panel, Box box);

// Cut short with an ellipsis where it is wider than `room`.
void draw_text(Canvas *canvas, Xy spot, const char *text, Font font, double align, double room);
// A number, with a real minus sign in a file.
void draw_tick(Canvas *canvas, Xy spot, const char *label, double align);
