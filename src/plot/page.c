// SVG, PNG and PDF as a canvas, by Cairo.
#include "base/library.h"
#include "plot/canvas.h"

#include <cairo-pdf.h>
#include <cairo-svg.h>
#include <math.h>
#include <png.h>

// clang-format off
#define CAIRO_FUNCTIONS(X)                                                                                           \
    X(svg_surface_create_for_stream) X(pdf_surface_create_for_stream) X(image_surface_create)                        \
    X(surface_flush) X(image_surface_get_data) X(surface_finish) X(surface_status) X(surface_destroy) X(status)                  \
    X(status_to_string) X(create) X(destroy) X(save) X(restore) X(scale) X(translate) X(rotate) X(paint)             \
    X(set_source_rgba) X(set_line_width) X(set_line_cap) X(set_line_join) X(set_dash) X(set_fill_rule) X(move_to)    \
    X(line_to) X(new_path) X(stroke) X(fill) X(select_font_face)               \
    X(set_font_size) X(text_extents) X(show_text) X(font_options_create) X(font_options_set_hint_metrics)            \
    X(font_options_set_hint_style) X(font_options_set_antialias) X(set_font_options) X(font_options_destroy)
// clang-format on

static const double PIXELS_PER_POINT = 1.5;

#define CAIRO_MEMBER(name) typeof(cairo_##name) *(name);
static struct {
    CAIRO_FUNCTIONS(CAIRO_MEMBER)
} cairo;

#ifdef __SANITIZE_ADDRESS__
// Fontconfig holds its settings by offsets, not pointers, so the leak checker takes them for lost.
const char *__lsan_default_suppressions(void) {
    return "leak:libfontconfig.so";
}

const char *__lsan_default_options(void) {
    return "print_suppressions=0";
}
#endif

static bool load_cairo(Diag *diag) {
    static Library library = {.file = "libcairo.so.2", .package = "libcairo2"};
    bool found = true;
#define CAIRO_LOAD(name)                                                           \
    cairo.name = found ? library_symbol(diag, &library, "cairo_" #name) : nullptr; \
    found = cairo.name;
    CAIRO_FUNCTIONS(CAIRO_LOAD)
    return found;
}

typedef struct {
    Canvas canvas;
    Format format;
    cairo_surface_t *surface;
    cairo_t *context;
    GString *bytes;
} Page;

static cairo_t *with_colour(Canvas *canvas, Colour colour, double fade) {
    cairo_t *context = ((Page *)canvas)->context;
    cairo.set_source_rgba(context, (colour >> 16) / 255.0, (colour >> 8 & 0xFF) / 255.0, (colour & 0xFF) / 255.0,
                          1 - fade);
    return context;
}

// Sixteenths of a point look the same, and make a file a fifth smaller.
static double snap(double coordinate) {
    return round(16 * coordinate) / 16;
}

static void trace(cairo_t *context, const Xy *spots, int64_t count) {
    for (int64_t k = 0; k < count; k++) {
        if (!isnan(spots[k].x)) {
            (k > 0 && !isnan(spots[k - 1].x) ? cairo.line_to : cairo.move_to)(context, snap(spots[k].x),
                                                                              snap(spots[k].y));
        }
    }
}

static void stroke(Canvas *canvas, const Xy *spots, int64_t count, Pen pen) {
    cairo_t *context = with_colour(canvas, pen.colour, pen.fade);
    const double dashes[] = {pen.dash == DASH_LONG ? 3 + 2 * pen.width : 0.1, 2 + 1.5 * pen.width};
    cairo.set_line_width(context, pen.width);
    cairo.set_dash(context, dashes, pen.dash == DASH_NONE ? 0 : 2, 0);
    trace(context, spots, count);
    cairo.stroke(context);
}

static void fill(Canvas *canvas, const Xy *spots, int64_t count, Colour colour) {
    cairo_t *context = with_colour(canvas, colour, 0);
    trace(context, spots, count);
    cairo.fill(context);
}

static void symbol(Canvas *canvas, Xy spot, Symbol symbol, Pen pen) {
    static const struct {
        int corners;
        double turn, size;
    } outlines[SYMBOL_RING + 1] = {
        [SYMBOL_SQUARE] = {4, 0.125, 1.25}, [SYMBOL_TRIANGLE] = {3, -0.25, 1.4}, [SYMBOL_DIAMOND] = {4, 0, 1.3},
        [SYMBOL_WEDGE] = {3, 0.25, 1.4},    [SYMBOL_CROSS] = {4, 0.125, 1.1},    [SYMBOL_PLUS] = {4, 0, 1.1},
    };
    int count = outlines[symbol].corners;
    Xy corner[4] = {};
    for (int k = 0; k < count; k++) {
        double angle = 2 * G_PI * (outlines[symbol].turn + (double)k / count);
        double radius = outlines[symbol].size * pen.width / 2;
        corner[k] = (Xy){spot.x + radius * cos(angle), spot.y + radius * sin(angle)};
    }
    if (symbol == SYMBOL_CROSS || symbol == SYMBOL_PLUS) {
        stroke(canvas, (Xy[]){corner[0], corner[2], PEN_UP, corner[1], corner[3]}, 5,
               (Pen){pen.colour, pen.width / 4, pen.fade, DASH_NONE});
    } else if (count > 0) {
        cairo_t *context = with_colour(canvas, pen.colour, pen.fade);
        trace(context, corner, count);
        cairo.fill(context);
    } else {
        // A line of no length with round ends is a disc, in a tenth of an arc's bytes.
        stroke(canvas, (Xy[]){spot, spot}, 2, (Pen){pen.colour, pen.width, pen.fade, DASH_NONE});
    }
    if (symbol == SYMBOL_RING) {
        stroke(canvas, (Xy[]){spot, spot}, 2, (Pen){.colour = PAPER, .width = 0.6 * pen.width});
    }
}

static double measure(Canvas *canvas, const char *text, Font font) {
    static const double sizes[] = {[FONT_TICK] = 13, [FONT_LABEL] = 15, [FONT_SIDEWAYS] = 15, [FONT_TITLE] = 20};
    cairo_t *context = ((Page *)canvas)->context;
    cairo_text_extents_t extents;
    cairo.set_font_size(context, sizes[font]);
    cairo.text_extents(context, text, &extents);
    return extents.x_advance;
}

static void text(Canvas *canvas, Xy spot, const char *text, Font font, double align, Colour colour) {
    double width = measure(canvas, text, font);
    cairo_t *context = with_colour(canvas, colour, 0);
    cairo_text_extents_t digit;
    cairo.text_extents(context, "0", &digit);
    cairo.save(context);
    cairo.translate(context, spot.x, spot.y);
    cairo.rotate(context, font == FONT_SIDEWAYS ? -G_PI / 2 : 0);
    cairo.move_to(context, -align * width, digit.height / 2);
    cairo.show_text(context, text);
    cairo.new_path(context);
    cairo.restore(context);
}

static void frame(Canvas *canvas, Box box, int x_count, const double *xs, int y_count, const double *ys) {
    constexpr double TICK = 5;
    Pen pen = {.colour = MUTED, .width = 1};
    stroke(canvas, (Xy[]){{box.left, box.top}, {box.left, box.bottom}, {box.right, box.bottom}}, 3, pen);
    for (int k = 0; k < x_count; k++) {
        stroke(canvas, (Xy[]){{xs[k], box.bottom}, {xs[k], box.bottom + TICK}}, 2, pen);
    }
    for (int k = 0; k < y_count; k++) {
        stroke(canvas, (Xy[]){{box.left - TICK, ys[k]}, {box.left, ys[k]}}, 2, pen);
    }
}

static cairo_status_t collect(void *bytes, const unsigned char *data, unsigned length) {
    g_string_append_len(bytes, (const char *)data, length);
    return CAIRO_STATUS_SUCCESS;
}

// Without hinting, text takes the same room in every format.
static void choose_font(cairo_t *context) {
    cairo_font_options_t *options = cairo.font_options_create();
    cairo.font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_OFF);
    cairo.font_options_set_hint_style(options, CAIRO_HINT_STYLE_NONE);
    cairo.font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    cairo.set_font_options(context, options);
    cairo.font_options_destroy(options);
    cairo.select_font_face(context, "DejaVu Sans", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
}

Canvas *page_new(Diag *diag, Format format, double width, double height) {
    if (!load_cairo(diag)) {
        return nullptr;
    }
    Page *page = g_new(Page, 1);
    *page = (Page){{width, height, 20, false, true, stroke, fill, symbol, text, measure, frame},
                   .format = format,
                   .bytes = g_string_new(nullptr)};
    double scale = format == FORMAT_PNG ? PIXELS_PER_POINT : 1;
    if (format == FORMAT_PNG) {
        page->surface = cairo.image_surface_create(CAIRO_FORMAT_RGB24, (int)(scale * width), (int)(scale * height));
    } else {
        page->surface =
            (format == FORMAT_SVG ? cairo.svg_surface_create_for_stream
                                  : cairo.pdf_surface_create_for_stream)(collect, page->bytes, width, height);
    }
    cairo_t *context = page->context = cairo.create(page->surface);
    cairo.scale(context, scale, scale);
    cairo.paint(with_colour(&page->canvas, PAPER, 0));
    cairo.set_line_cap(context, CAIRO_LINE_CAP_ROUND);
    cairo.set_line_join(context, CAIRO_LINE_JOIN_ROUND);
    cairo.set_fill_rule(context, CAIRO_FILL_RULE_EVEN_ODD);
    choose_font(context);
    return &page->canvas;
}

// Cairo's own writer tries every filter on every row, which takes longer than all the rest of a plot.
static bool append_png(Diag *diag, const Page *page, GString *bytes) {
    static Library library = {.file = "libpng16.so.16", .package = "libcairo2"};
    typeof(&png_image_write_to_memory) encode = library_symbol(diag, &library, "png_image_write_to_memory");
    if (!encode) {
        return false;
    }
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)(PIXELS_PER_POINT * page->canvas.width),
                       .height = (png_uint_32)(PIXELS_PER_POINT * page->canvas.height),
                       .format = PNG_FORMAT_RGB,
                       .flags = PNG_IMAGE_FLAG_FAST};
    cairo.surface_flush(page->surface);
    // From a word for each pixel to three bytes, in place.
    unsigned char *pixels = cairo.image_surface_get_data(page->surface);
    for (size_t k = 0; k < (size_t)image.width * image.height; k++) {
        Colour colour = ((const Colour *)pixels)[k];
        memcpy(pixels + 3 * k, (unsigned char[]){colour >> 16, colour >> 8, colour}, 3);
    }
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    g_autofree char *file = g_malloc(size);
    if (!encode(&image, file, &size, false, pixels, 0, nullptr)) {
        return FAIL(diag, NO_SPAN, "the picture could not be written: %s", image.message);
    }
    g_string_append_len(bytes, file, (gssize)size);
    return true;
}

bool page_finish(Diag *diag, Canvas *canvas, GString *bytes) {
    Page *page = (Page *)canvas;
    cairo_status_t status = cairo.status(page->context);
    cairo.destroy(page->context);
    bool fine = status || page->format != FORMAT_PNG || append_png(diag, page, bytes);
    cairo.surface_finish(page->surface);
    status = status ? status : cairo.surface_status(page->surface);
    cairo.surface_destroy(page->surface);
    g_string_append_len(bytes, page->bytes->str, (gssize)page->bytes->len);
    g_string_free(page->bytes, true);
    g_free(page);
    return fine &&
           (!status || FAIL(diag, NO_SPAN, "the picture could not be drawn: %s", cairo.status_to_string(status)));
}
