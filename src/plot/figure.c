#include "plot/figure.h"

#include "print/show.h"

static void mark_free(void *mark) {
    g_array_unref(((Mark *)mark)->data);
    g_free(mark);
}

Panel *figure_add_panel(Figure *figure) {
    g_assert(figure->panel_count < MOST_PANELS);
    Panel *panel = &figure->panel[figure->panel_count++];
    *panel = (Panel){.x = EMPTY_AXIS, .y = EMPTY_AXIS, .marks = g_ptr_array_new_with_free_func(mark_free)};
    return panel;
}

void figure_clear(Figure *figure) {
    for (int k = 0; k < figure->panel_count; k++) {
        g_ptr_array_unref(figure->panel[k].marks);
    }
    arena_clear(&figure->arena);
}

const char *figure_text(Figure *figure, const char *format, ...) {
    constexpr int MOST_CHARACTERS = 200;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(GString) safe = g_string_new(nullptr);
    show_text(safe, g_strdelimit(text, "\t\r\n", ' '));
    g_autofree char *cut = g_utf8_substring(safe->str, 0, MIN(g_utf8_strlen(safe->str, -1), MOST_CHARACTERS));
    return arena_printf(&figure->arena, "%s", cut);
}

Mark figure_next_series(Figure *figure, MarkKind kind, const char *label) {
    // Okabe and Ito's colours, which readers with any common colour blindness tell apart; grey replaces their yellow.
    static const Colour colours[] = {0x0072B2, 0xD55E00, 0x009E73, 0xCC79A7, 0xE69F00, 0x56B4E9, 0x777777};
    constexpr int COUNT = G_N_ELEMENTS(colours);
    int series = figure->series_count++, round = series / COUNT;
    return (Mark){.kind = kind,
                  .pen = {.colour = colours[series % COUNT], .width = 2.4, .dash = round % 3},
                  .symbol = (series + round) % SYMBOL_RING,
                  .label = label};
}

Mark *panel_add(Panel *panel, Mark like) {
    like.data = g_array_new(false, false, sizeof(Datum));
    Mark *mark = g_memdup2(&like, sizeof like);
    g_ptr_array_add(panel->marks, mark);
    return mark;
}

Colour colour_blend(Colour from, Colour to, double part) {
    Colour blend = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        blend |= (Colour)lround((1 - part) * (from >> shift & 0xFF) + part * (to >> shift & 0xFF)) << shift;
    }
    return blend;
}

Colour colour_ramp(double part) {
    // Stops along viridis, by van der Walt and Smith.
    static const Colour stops[] = {0x46327E, 0x365C8D, 0x277F8E, 0x1FA187, 0x4AC16D, 0xA0DA39, 0xFDE725};
    constexpr int LAST = G_N_ELEMENTS(stops) - 1;
    double position = CLAMP(part, 0, 1) * LAST;
    int stop = MIN((int)position, LAST - 1);
    return colour_blend(stops[stop], stops[stop + 1], position - stop);
}
