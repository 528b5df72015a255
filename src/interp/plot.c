// `plot`: its clauses, the order in which things are drawn, and where the picture goes.
#include "interp/plot.h"

#include "base/cluster.h"
#include "base/interrupt.h"
#include "data/file.h"
#include "interp/commands.h"
#include "interp/eval.h"
#include "interp/function.h"
#include "interp/job.h"
#include "plot/fits.h"
#include "plot/functions.h"

static const char *const option_names[OPTION_COUNT] = {"title", "xlabel", "ylabel", "log", "surface", "error", "color"};

static void plot_clear(Plot *plot) {
    figure_clear(&plot->figure);
    value_clear(&plot->table);
    point_clear(&plot->point);
    value_clear(&plot->results);
    value_clear(&plot->fits);
    g_array_unref(plot->trails);
    g_array_unref(plot->drawn);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Plot, plot_clear)

// The figure owns the text. Without `ast`, leaves `out` alone.
static bool eval_text(Plot *plot, const Ast *ast, const char *what, const char **out) {
    g_auto(Value) value = NO_VALUE;
    const char *text = nullptr;
    if (!ast) {
        return true;
    }
    if (!eval_known(plot->in, ast, what, &value) || !as_text(plot->in, value, what, &text)) {
        plot->in->diag->span = ast->span;
        return MEND(plot->in->diag, "write it in quotes");
    }
    *out = arena_printf(&plot->figure.arena, "%s", text);
    return true;
}

static bool read_options(Plot *plot) {
    Diag *diag = plot->in->diag;
    const Clause *using = plot->ast->clauses[CLAUSE_USING];
    for (int i = 0; using && i < using->count; i++) {
        Suggestion suggestion = {.typed = using->item[i]->name};
        int k = 0;
        for (; k < OPTION_COUNT && strcmp(option_names[k], suggestion.typed) != 0; k++) {
            suggestion_offer(&suggestion, option_names[k]);
        }
        if (k == OPTION_COUNT) {
            return FAIL(diag, using->item[i]->span, "`plot` has no setting `%s`", suggestion.typed) ||
                   (suggestion.best ? MEND(diag, "did you mean `%s`?", suggestion.best)
                                    : MEND(diag, "it has title, xlabel, ylabel, log, surface, error and color"));
        }
        plot->option[k] = using->item[i]->child[0];
    }
    const char *log = "";
    double surface = 0;
    if (!eval_text(plot, plot->option[OPTION_LOG], "`log`", &log) || log[strspn(log, "xy, ")]) {
        return FAIL(diag, plot->option[OPTION_LOG]->span, "`log` names the axes that are logarithmic") ||
               MEND(diag, "write log = \"x\", log = \"y\" or log = \"xy\"");
    }
    if (plot->option[OPTION_SURFACE] && !eval_number(plot->in, plot->option[OPTION_SURFACE], "`surface`", &surface)) {
        return false;
    }
    plot->panel->x.is_log = strchr(log, 'x');
    plot->panel->y.is_log = strchr(log, 'y');
    plot->panel->is_surface = surface != 0;
    return true;
}

static bool read_range(Plot *plot, const Ast *item, Axis *axis) {
    Interp *in = plot->in;
    const Ast *range = item->child[0];
    double ends[2];
    if (range->kind != AST_RANGE) {
        return FAIL(in->diag, range->span, "a plot's range is its two ends") ||
               MEND(in->diag, "write `for %s in A..B`; to draw given numbers, write `plot y ~ x`", item->name);
    }
    for (int k = 0; k < 2; k++) {
        if (!eval_number(in, range->child[k], "the end of a range", &ends[k])) {
            return false;
        }
    }
    if (!isfinite(ends[1] - ends[0]) || !(ends[1] - ends[0] > 1e-13 * fabs(ends[0]) + 1e-290)) {
        return FAIL(in->diag, range->span, "there is no room to draw between %s and %s", number_exact(ends[0]).text,
                    number_exact(ends[1]).text) ||
               MEND(in->diag, "give two finite numbers some way apart, the lower one first");
    }
    if (axis->is_log && ends[0] <= 0) {
        return FAIL(in->diag, range->span, "a log axis cannot reach %s", number_rounded(ends[0], 6).text) ||
               MEND(in->diag, "start the range above 0");
    }
    axis_fix(axis, ends[0], ends[1]);
    axis->label = figure_text(&plot->figure, "%s", item->name);
    return true;
}

static bool read_ranges(Plot *plot) {
    const Clause *ranges = plot->ast->clauses[CLAUSE_FOR];
    for (int k = 0; ranges && k < ranges->count; k++) {
        const Ast *item = ranges->item[k];
        if (k == 2 || item->name == plot->name[0]) {
            return FAIL(plot->in->diag, item->span,
                        k == 2 ? "a picture has room for two ranges" : "this name has a range already") ||
                   MEND(plot->in->diag, "write `for x in A..B, y in C..D`, and give other names values with `at`");
        }
        if (!read_range(plot, item, k == 0 ? &plot->panel->x : &plot->panel->y)) {
            return false;
        }
        plot->name[k] = item->name;
        plot->named_count = plot->range_count = k + 1;
    }
    return true;
}

static bool read_data_and_point(Plot *plot) {
    const Clause *over = plot->ast->clauses[CLAUSE_OVER];
    return (!over || over_eval(plot->in, over, &plot->table)) &&
           point_eval(plot->in, plot->ast->clauses[CLAUSE_AT], &plot->point, nullptr) &&
           (!plot->point.value.kind || settle_known(plot->in, &plot->point.value, "the point"));
}

static const Trail *trails_of(const Plot *plot) {
    return (const Trail *)plot->trails->data;
}

static int run_size(const Plot *plot) {
    return trails_size((int)plot->trails->len, trails_of(plot));
}

// The unknowns of runs and the column of a fit name the axes. Ranges may come in the other order.
static bool name_axes_after_results(Plot *plot) {
    if (plot->fits.list->count > 0 && plot->trails->len > 0) {
        return FAIL(plot->in->diag, plot->ast->mark,
                    "a fit is drawn over its data and a run over its unknowns, so they cannot share a picture") ||
               MEND(plot->in->diag, "plot each by itself");
    }
    if (plot->fits.list->count > 0 && !plot->name[0] && fit_input_name(plot->fits.list->item[0])) {
        plot->name[0] = name_of(fit_input_name(plot->fits.list->item[0]));
        plot->named_count = 1;
    }
    int size = run_size(plot);
    if (size == 2 &&
        (plot->name[0] == name_of(trails_of(plot)->name[1]) || plot->name[1] == name_of(trails_of(plot)->name[0]))) {
        Panel *panel = plot->panel;
        Axis x = panel->x;
        Name first = plot->name[0];
        panel->x = panel->y;
        panel->y = x;
        plot->name[0] = plot->name[1];
        plot->name[1] = first;
        panel->y.is_log = panel->x.is_log && panel->x.low > 0;
        panel->x.is_log = x.is_log && panel->x.low > 0;
    }
    for (int k = 0; k < size; k++) {
        plot->name[k] = plot->name[k] ? plot->name[k] : name_of(trails_of(plot)->name[k]);
        plot->named_count = MAX(plot->named_count, k + 1);
    }
    return true;
}

// Results come first and functions last, for the former name the axes of the latter.
static bool read_items(Plot *plot) {
    const Ast *ast = plot->ast;
    g_autofree bool *is_taken = g_new0(bool, ast->count);
    for (int k = 0; k < ast->count; k++) {
        if (!plot_take_results(plot, ast->child[k], &is_taken[k])) {
            return false;
        }
    }
    if (!name_axes_after_results(plot)) {
        return false;
    }
    for (int k = 0; k < ast->count; k++) {
        if (ast->child[k]->kind == AST_MODEL && !plot_take_points(plot, ast->child[k])) {
            return false;
        }
    }
    for (int k = 0; k < ast->count; k++) {
        if (!is_taken[k] && ast->child[k]->kind != AST_MODEL && !plot_take_function(plot, ast->child[k])) {
            return false;
        }
    }
    if (plot->drawn->len > 0 && !plot->name[0] &&
        plot->panel->marks->len + plot->trails->len + plot->fits.list->count == 0) {
        return FAIL(plot->in->diag, ast->child[0]->span, "nothing varies here: every name in this has a value") ||
               MEND(plot->in->diag, "say what goes along the axis, as in `for x in -3..3`");
    }
    for (int k = OPTION_ERROR; k <= OPTION_COLOR; k++) {
        if (plot->option[k] && plot->cloud_count == 0) {
            return FAIL(plot->in->diag, plot->option[k]->span, "`%s` is for points, and this plot has none",
                        option_names[k]) ||
                   MEND(plot->in->diag, "write `plot y ~ x over d using %s = COLUMN`", option_names[k]);
        }
    }
    return true;
}

static Drawn *drawn_at(const Plot *plot, guint k) {
    return &g_array_index(plot->drawn, Drawn, k);
}

static bool is_landscape(const Plot *plot, const Drawn *drawn) {
    return !drawn->is_level && (plotted_uses(&drawn->f, 1) || (plot->panel->is_surface && plot->name[1]));
}

// How many coordinates the functions have.
static int count_coordinates(const Plot *plot) {
    for (guint k = 0; k < plot->drawn->len; k++) {
        if (drawn_at(plot, k)->is_level || is_landscape(plot, drawn_at(plot, k))) {
            return 2;
        }
    }
    return run_size(plot) == 2 ? 2 : 1;
}

// Settles the coordinates of `at`, where it gives any.
static bool place_point(Plot *plot, int count) {
    const Point *point = &plot->point;
    Diag *diag = plot->in->diag;
    const Axis *axes[] = {&plot->panel->x, &plot->panel->y};
    if (point->bare && plot->named_count > 0) {
        if (!value_is_numbers(point->value) && point->value.kind != VALUE_LIST) {
            return FAIL(diag, point->span, "a point holds numbers, but this is %s", value_describe(point->value).text);
        }
        bool is_numbers = true;
        for (int k = 0; point->value.kind == VALUE_LIST && k < point->value.list->count; k++) {
            is_numbers &= point->value.list->item[k].kind == VALUE_NUMBER;
        }
        if (!is_numbers || value_count_numbers(point->value) != count) {
            return FAIL(diag, point->span, "a point in this picture is %s",
                        count == 1 ? "one number" : "two numbers") ||
                   MEND(diag, "write `at %s`", count == 1 ? "2" : "(1, 2)");
        }
        value_flatten(point->value, plot->at);
    }
    for (int k = 0; k < count && !(isnan(plot->at[0]) && isnan(plot->at[count - 1]) && !point->bare); k++) {
        if (!axis_can_show(axes[k], plot->at[k])) {
            return FAIL(diag, point->span, "this point gives `%s` no value that the axis can show",
                        plot->name[k] ? plot->name[k] : "x");
        }
        if (axes[k]->is_fixed && (plot->at[k] < axes[k]->low || plot->at[k] > axes[k]->high)) {
            return FAIL(diag, point->span, "this point lies outside the range of `%s`", plot->name[k]) ||
                   MEND(diag, "widen the range, or leave it out");
        }
    }
    return true;
}

// Widens the open axes to the point, or else to where the functions do something, and fixes them.
static bool choose_ranges(Plot *plot, int count) {
    Panel *panel = plot->panel;
    Axis *axes[] = {&panel->x, &panel->y};
    bool has_data = !axis_is_empty(&panel->x) && !panel->x.is_fixed;
    double reach = fmax(2, 1.25 * fmax(fabs(plot->at[0]), fabs(plot->at[1])));
    for (int k = 0; k < count && !isnan(plot->at[0]); k++) {
        axis_include(axes[k], axes[k]->is_log ? plot->at[k] / 10 : plot->at[k] - reach);
        axis_include(axes[k], axes[k]->is_log ? plot->at[k] * 10 : plot->at[k] + reach);
    }
    bool is_open[] = {axis_is_empty(&panel->x), count == 2 && axis_is_empty(&panel->y)};
    for (guint k = 0; k < plot->drawn->len && (is_open[0] || is_open[1]); k++) {
        const Drawn *drawn = drawn_at(plot, k);
        Axis found[] = {panel->x, panel->y};
        if (drawn->is_level ? !level_find_range(&drawn->f, &found[0], &found[1])
                            : count == 1 && !curve_find_range(&drawn->f, &found[0])) {
            return false;
        }
        for (int axis = 0; axis < 2; axis++) {
            *axes[axis] = is_open[axis] ? found[axis] : *axes[axis];
        }
    }
    for (int k = 0; k < count; k++) {
        if (is_open[k] && count == 2 && axes[k]->low >= axes[k]->high) {
            axis_fix(axes[k], axes[k]->is_log ? 0.1 : -3, axes[k]->is_log ? 10 : 3);
        }
        axis_settle(axes[k], has_data || (k == 1 && plot->cloud_count > 0) ? 0.05 : 0);
        if (!axes[k]->label && plot->name[k] && plot->fits.list->count == 0) {
            axes[k]->label = figure_text(&plot->figure, "%s", plot->name[k]);
        }
    }
    return true;
}

static bool add_function(Plot *plot, const Drawn *drawn, int count) {
    Figure *figure = &plot->figure;
    Panel *panel = plot->panel;
    bool has_point = !isnan(plot->at[0]);
    if (drawn->is_level) {
        return level_add(figure, panel, &drawn->f);
    }
    if (is_landscape(plot, drawn)) {
        bool is_first = panel->grid.side == 0;
        return landscape_add(figure, panel, &drawn->f) &&
               (!has_point || !is_first || gradient_add(figure, panel, &drawn->f, (Xy){plot->at[0], plot->at[1]}));
    }
    return curve_add(panel, &drawn->f, figure_next_series(figure, MARK_LINE, drawn->f.label)) &&
           (!has_point || count == 2 || tangent_add(figure, panel, &drawn->f, plot->at[0], plot->drawn->len == 1));
}

static bool call_predict(void *in, Value predict, Value table, Value *out) {
    return function_call(in, predict, 1, &table, out) && settle_known(in, out, "the fitted model");
}

static bool compose(Plot *plot) {
    Interp *in = plot->in;
    Panel *panel = plot->panel;
    int count = count_coordinates(plot), run_count = (int)plot->trails->len;
    if (panel->is_surface && (count < 2 || plot->fits.list->count > 0)) {
        return FAIL(in->diag, plot->option[OPTION_SURFACE]->span, "a surface needs a function of two numbers") ||
               MEND(in->diag, "write `plot x^2 + y^2 for x in -1..1, y in -1..1 using surface = true`");
    }
    if (!place_point(plot, count) ||
        (plot->fits.list->count > 0 &&
         !fits_add(&plot->figure, &(Predictor){in->diag, in, call_predict}, plot->fits.list))) {
        return false;
    }
    // For runs, `log` is about the loss.
    LossScale scale = plot->option[OPTION_LOG] ? LOSS_LINEAR + panel->y.is_log : LOSS_AS_SUITS;
    panel->y.is_log &= run_size(plot) == 0;
    trails_reach(panel, run_count, trails_of(plot));
    bool is_loss_alone = run_count > 0 && run_size(plot) == 0;
    if (is_loss_alone && !trails_add(&plot->figure, &plot->plane, run_count, trails_of(plot), scale)) {
        return false;
    }
    if ((plot->drawn->len > 0 || run_size(plot) > 0) && !choose_ranges(plot, count)) {
        return false;
    }
    // Level curves lie on a surface, so they come after it.
    for (int pass = 0; pass < 2; pass++) {
        for (guint k = 0; k < plot->drawn->len; k++) {
            const Drawn *drawn = drawn_at(plot, k);
            if (drawn->is_level == pass && !add_function(plot, drawn, count)) {
                return place_error(in, drawn->ast);
            }
        }
        if (pass == 0 && run_size(plot) > 0 &&
            !trails_add(&plot->figure, &plot->plane, run_count, trails_of(plot), scale)) {
            return false;
        }
    }
    panel->is_surface &= panel->grid.side > 0;
    panel->keeps_angles = count == 2 && run_count == 0 && plot->cloud_count == 0 && plot->fits.list->count == 0;
    return interrupt_check(in->diag);
}

static bool add_labels(Plot *plot) {
    Figure *figure = &plot->figure;
    Panel *panel = plot->panel;
    // A lone curve is named on its axis, and a lone landscape in the title.
    Mark *only = panel->marks->len == 1 && figure->panel_count == 1 ? panel->marks->pdata[0] : nullptr;
    if (only && only->kind == MARK_LINE && !panel->y.label && !plot->option[OPTION_YLABEL]) {
        panel->y.label = g_steal_pointer(&only->label);
    }
    if (plot->trails->len == 0 && panel->grid_label && !plot->option[OPTION_TITLE]) {
        figure->title = g_steal_pointer(&panel->grid_label);
    }
    const char **labels[] = {&figure->title, &figure->panel[figure->is_stacked].x.label, &panel->y.label};
    for (int k = OPTION_TITLE; k <= OPTION_YLABEL; k++) {
        const char *text = nullptr;
        if (!eval_text(plot, plot->option[k], figure_text(figure, "`%s`", option_names[k]), &text)) {
            return false;
        }
        if (text) {
            *labels[k] = *text ? figure_text(figure, "%s", text) : nullptr;
        }
    }
    return true;
}

static bool read_target(Plot *plot, const char **name, Format *format) {
    static const char *const endings[FORMAT_COUNT] = {".svg", ".png", ".pdf"};
    const Clause *to = plot->ast->clauses[CLAUSE_TO];
    if (!to) {
        return true;
    }
    if (!eval_text(plot, to->item[0], "the file's name", name)) {
        return false;
    }
    const char *dot = strrchr(*name, '.');
    for (*format = 0; dot && *format < FORMAT_COUNT; ++*format) {
        if (g_ascii_strcasecmp(dot, endings[*format]) == 0) {
            return true;
        }
    }
    return FAIL(plot->in->diag, to->span, "`plot` does not know this kind of file") ||
           MEND(plot->in->diag, "end the name with .svg, .png or .pdf");
}

static bool write_picture(Plot *plot, const char *name, Format format) {
    Interp *in = plot->in;
    const Ast *target = plot->ast->clauses[CLAUSE_TO]->item[0];
    g_autoptr(GString) bytes = g_string_new(nullptr);
    in->span = target->span;
    g_autofree char *path = resolve_path(in, name);
    return cluster_rank() > 0 ||
           (figure_to_bytes(in->diag, &plot->figure, format, bytes) &&
            file_write(in->diag, path, bytes->str, bytes->len)) ||
           place_error(in, target);
}

bool command_plot(Interp *in, const Ast *ast, Value *out) {
    g_auto(Plot) plot = {
        .in = in,
        .ast = ast,
        .plane = {in->diag, in->graph,
                  .across = {graph_input(in->graph, nullptr, SCALAR), graph_input(in->graph, nullptr, SCALAR)}},
        .at = {NAN, NAN},
        .results = value_list(),
        .fits = value_list(),
        .trails = g_array_new(false, false, sizeof(Trail)),
        .drawn = g_array_new(false, false, sizeof(Drawn)),
    };
    plot.panel = figure_add_panel(&plot.figure);
    const char *file = nullptr;
    Format format = FORMAT_SVG;
    if (!check_one_at_a_time(in) || !read_target(&plot, &file, &format) || !read_options(&plot) ||
        !read_ranges(&plot) || !read_data_and_point(&plot) || !read_items(&plot) || !compose(&plot) ||
        !add_labels(&plot)) {
        return false;
    }
    if (file && !write_picture(&plot, file, format)) {
        return false;
    }
    if (!file) {
        g_autofree char *picture = figure_to_text(&plot.figure, &in->output->style);
        in->output->draw(in->output, picture);
    }
    *out = NO_VALUE;
    return true;
}
