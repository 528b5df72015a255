// The one drawing interface. Its units are points in a file and Braille dots in the terminal; y grows downwards.
#pragma once

#include "value/value.h"

// In a list of spots, one whose x is nan lifts the pen.
typedef struct {
    double x, y;
} Xy;

#define PEN_UP ((Xy){NAN, NAN})

typedef struct {
    double left, top, right, bottom;
} Box;

// 0xRRGGBB. A terminal shows INK in its own colour of text, and MUTED faintly.
typedef uint32_t Colour;
constexpr Colour INK = 0x1F2933;
constexpr Colour MUTED = 0x6B7785;
constexpr Colour RULED = 0xE3E7EC;
constexpr Colour PAPER = 0xFFFFFF;

typedef enum : uint8_t { DASH_NONE, DASH_LONG, DASH_DOTS } Dash;

typedef struct {
    Colour colour;
    double width; // in points, of a line or a symbol
    double fade;  // 0 is opaque
    Dash dash;
} Pen;

typedef enum : uint8_t {
    SYMBOL_CIRCLE,
    SYMBOL_SQUARE,
    SYMBOL_TRIANGLE,
    SYMBOL_DIAMOND,
    SYMBOL_WEDGE,
    SYMBOL_CROSS,
    SYMBOL_PLUS,
    SYMBOL_RING, // where a run starts; series take the symbols before it
} Symbol;

typedef enum : uint8_t { FONT_TICK, FONT_LABEL, FONT_SIDEWAYS, FONT_TITLE } Font;

// What part of a text's width lies left of its spot.
constexpr double FLUSH_LEFT = 0;
constexpr double CENTRED = 0.5;
constexpr double FLUSH_RIGHT = 1;

typedef struct Canvas Canvas;
struct Canvas {
    double width, height;
    double line;    // the height of a line of text
    bool is_coarse; // a terminal: no shading, no sideways text, no fine detail
    bool has_colour;
    void (*stroke)(Canvas *self, const Xy *spots, int64_t count, Pen pen);
    // By the even-odd rule. A terminal only rubs out what lies behind.
    void (*fill)(Canvas *self, const Xy *spots, int64_t count, Colour colour);
    void (*symbol)(Canvas *self, Xy spot, Symbol symbol, Pen pen);
    // The text is one line of valid UTF-8 without control codes. The spot is at half its height.
    void (*text)(Canvas *self, Xy spot, const char *text, Font font, double align, Colour colour);
    double (*measure)(Canvas *self, const char *text, Font font);
    // The left and bottom edges of a box, with ticks at these coordinates.
    void (*frame)(Canvas *self, Box box, int x_count, const double *xs, int y_count, const double *ys);
};

Canvas *braille_new(int columns, int rows, bool has_colour);
// Frees the canvas. The caller frees its text.
char *braille_finish(Canvas *canvas);

typedef enum : uint8_t { FORMAT_SVG, FORMAT_PNG, FORMAT_PDF, FORMAT_COUNT } Format;

[[nodiscard]] Canvas *page_new(Diag *diag, Format format, double width, double height);
// Frees the canvas, and appends the file's bytes.
[[nodiscard]] bool page_finish(Diag *diag, Canvas *canvas, GString *bytes);
