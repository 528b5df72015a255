// The terminal as a canvas: each cell is 2×4 Braille dots, or one character.
#include "plot/canvas.h"

#include <math.h>

typedef struct {
    char text[16];   // hides the dots
    bool is_covered; // by a wide character on its left
    uint8_t dots;
    Colour colour;
} Cell;

typedef struct {
    Canvas canvas;
    int columns, rows;
    Cell *cells, outside;
} Braille;

static Cell *cell_at(Braille *braille, double x, double y) {
    bool is_inside = x >= 0 && y >= 0 && x < braille->canvas.width && y < braille->canvas.height;
    return is_inside ? &braille->cells[(int)y / 4 * braille->columns + (int)x / 2] : &braille->outside;
}

static uint8_t dot_bit(double x, double y) {
    static const uint8_t bits[4][2] = {{0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}};
    return bits[(int)y & 3][(int)x & 1];
}

static void put_dot(Braille *braille, double x, double y, Colour colour) {
    Cell *cell = cell_at(braille, x, y);
    if (*cell->text) {
        return;
    }
    // A cell has one colour, so the background gives way rather than take a curve's.
    if (cell->colour == MUTED && colour != MUTED) {
        cell->dots = 0;
    }
    cell->dots |= dot_bit(x, y);
    cell->colour = colour;
}

static void stroke(Canvas *canvas, const Xy *spots, int64_t count, Pen pen) {
    double travelled = 0;
    for (int64_t k = 1; k < count; k++) {
        Xy from = spots[k - 1], to = spots[k];
        if (isnan(from.x) || isnan(to.x)) {
            continue;
        }
        double length = fmax(fabs(to.x - from.x), fabs(to.y - from.y));
        int steps = (int)length + 1;
        for (int step = 0; step <= steps; step++) {
            double part = (double)step / steps;
            int along = (int)(travelled + part * length);
            if (pen.dash == DASH_NONE || (pen.dash == DASH_LONG ? along % 5 < 3 : along % 3 == 0)) {
                put_dot((Braille *)canvas, from.x + part * (to.x - from.x), from.y + part * (to.y - from.y),
                        pen.colour);
            }
        }
        travelled += length;
    }
}

static bool encloses(const Xy *spots, int64_t count, double x, double y) {
    bool is_inside = false;
    for (int64_t k = 0; k < count; k++) {
        Xy a = spots[k], b = spots[(k + 1) % count];
        is_inside ^= (a.y > y) != (b.y > y) && x < a.x + (y - a.y) / (b.y - a.y) * (b.x - a.x);
    }
    return is_inside;
}

static void fill(Canvas *canvas, const Xy *spots, int64_t count, Colour) {
    Box box = {canvas->width, canvas->height, 0, 0};
    for (int64_t k = 0; k < count; k++) {
        box = (Box){fmin(box.left, spots[k].x), fmin(box.top, spots[k].y), fmax(box.right, spots[k].x),
                    fmax(box.bottom, spots[k].y)};
    }
    for (int y = (int)box.top; y <= box.bottom; y++) {
        for (int x = (int)box.left; x <= box.right; x++) {
            if (encloses(spots, count, x + 0.5, y + 0.5)) {
                cell_at((Braille *)canvas, x, y)->dots &= ~dot_bit(x, y);
            }
        }
    }
}

static void put_character(Canvas *canvas, double x, double y, const char *character, Colour colour) {
    Cell *cell = cell_at((Braille *)canvas, x, y);
    *cell = (Cell){.colour = colour};
    g_strlcpy(cell->text, character, sizeof cell->text);
}

static void symbol(Canvas *canvas, Xy spot, Symbol symbol, Pen pen) {
    static const char *const characters[] = {"●", "■", "▲", "◆", "▼", "×", "+", "○"};
    constexpr double SMALLEST_CHARACTER = 6;
    if (pen.width < SMALLEST_CHARACTER) {
        put_dot((Braille *)canvas, spot.x, spot.y, pen.colour);
    } else {
        put_character(canvas, spot.x, spot.y, characters[symbol], pen.colour);
    }
}

static int cells_of(gunichar character) {
    return g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
}

static double measure(Canvas *, const char *text, Font) {
    int cells = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        cells += cells_of(g_utf8_get_char(text));
    }
    return 2 * cells;
}

static void text(Canvas *canvas, Xy spot, const char *text, Font font, double align, Colour colour) {
    Braille *braille = (Braille *)canvas;
    double width = measure(canvas, text, font);
    double x = fmax(0, fmin(spot.x - align * (width - 2), canvas->width - width));
    Cell *last = &braille->outside;
    for (; *text; text = g_utf8_next_char(text)) {
        int cells = cells_of(g_utf8_get_char(text));
        char character[8] = {};
        g_utf8_strncpy(character, text, 1);
        if (cells > 0) {
            put_character(canvas, x, spot.y, character, colour);
            last = cell_at(braille, x, spot.y);
        } else if (strlen(last->text) + strlen(character) < sizeof last->text) {
            g_strlcat(last->text, character, sizeof last->text);
        }
        if (cells == 2) {
            cell_at(braille, x + 2, spot.y)->is_covered = true;
        }
        x += 2 * cells;
    }
}

static void frame(Canvas *canvas, Box box, int x_count, const double *xs, int y_count, const double *ys) {
    double left = box.left - 2, bottom = box.bottom + 4;
    for (int y = (int)box.top; y <= box.bottom; y += 4) {
        put_character(canvas, left, y, "│", MUTED);
    }
    for (int x = (int)box.left; x <= box.right; x += 2) {
        put_character(canvas, x, bottom, "─", MUTED);
    }
    put_character(canvas, left, bottom, "└", MUTED);
    for (int k = 0; k < x_count; k++) {
        put_character(canvas, xs[k], bottom, "┬", MUTED);
    }
    for (int k = 0; k < y_count; k++) {
        put_character(canvas, left, ys[k], "┤", MUTED);
    }
}

Canvas *braille_new(int columns, int rows, bool has_colour) {
    Braille *braille = g_new(Braille, 1);
    *braille = (Braille){{2 * columns, 4 * rows, 4, true, has_colour, stroke, fill, symbol, text, measure, frame},
                         .columns = columns,
                         .rows = rows,
                         .cells = g_new0(Cell, columns * rows)};
    return &braille->canvas;
}

// The nearest of the 6×6×6 colours that nearly every terminal has.
static int colour_code(Colour colour) {
    int code = 0;
    for (int shift = 16; shift >= 0; shift -= 8) {
        int level = (int)(colour >> shift & 0xFF);
        code = 6 * code + (level < 115 ? level >= 48 : (level - 35) / 40);
    }
    return 16 + code;
}

static void change_colour(GString *out, Colour *current, Colour colour) {
    if (colour == *current) {
        return;
    }
    *current = colour;
    if (colour == INK || colour == MUTED) {
        g_string_append(out, colour == INK ? "\033[0m" : "\033[0;2m");
    } else {
        g_string_append_printf(out, "\033[0;38;5;%dm", colour_code(colour));
    }
}

static bool is_blank(const Cell *cell) {
    return !*cell->text && !cell->dots;
}

char *braille_finish(Canvas *canvas) {
    Braille *braille = (Braille *)canvas;
    GString *out = g_string_new(nullptr);
    for (int row = 0; row < braille->rows; row++) {
        const Cell *cell = &braille->cells[row * braille->columns], *end = cell + braille->columns;
        while (end > cell && is_blank(end - 1)) {
            end--;
        }
        Colour current = INK;
        for (; cell < end; cell++) {
            if (cell->is_covered) {
                continue;
            }
            if (canvas->has_colour && !is_blank(cell)) {
                change_colour(out, &current, cell->colour);
            }
            if (*cell->text) {
                g_string_append(out, cell->text);
            } else {
                g_string_append_unichar(out, cell->dots ? 0x2800 + cell->dots : ' ');
            }
        }
        change_colour(out, &current, INK);
        g_string_append_c(out, '\n');
    }
    g_free(braille->cells);
    g_free(braille);
    return g_string_free(out, false);
}
