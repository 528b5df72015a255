// The items of `plot`: what each is, and which of its unknowns go along which axis.
#include "base/interrupt.h"
#include "graph/walk.h"
#include "interp/data_builtins.h"
#include "interp/eval.h"
#include "interp/names.h"
#include "interp/operate.h"
#include "interp/plot.h"
#include "plot/fits.h"

#include <inttypes.h>

constexpr int MOST_CURVES = 64;

const char *plot_quote(Plot *plot, const Ast *ast) {
    return figure_text(&plot->figure, "%.*s", SPAN_TEXT(ast->span));
}

bool ast_mentions(const Ast *ast, Name name) {
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    g_ptr_array_add(waiting, (void *)ast);
    while (waiting->len) {
        const Ast *next = g_ptr_array_steal_index_fast(waiting, waiting->len - 1);
        if (next->kind == AST_NAME && next->name == name) {
            return true;
        }
        for (int k = 0; k < next->count; k++) {
            g_ptr_array_add(waiting, (void *)next->child[k]);
        }
    }
    return false;
}

// Results.

static bool holds_results(Value value) {
    Value runs = value.kind == VALUE_LIST ? value : field_in(value, "runs");
    if (runs.kind == VALUE_LIST) {
        return runs.list->count > 0 && holds_results(runs.list->item[0]);
    }
    return field_in(value, "status").kind == VALUE_TEXT && field_in(value, "at").kind != VALUE_NONE;
}

// A race of fits is about the optimizers, so it is drawn as runs.
static bool gather(Plot *plot, const Ast *item, Value value, bool is_racing) {
    Value runs = value.kind == VALUE_LIST ? value : field_in(value, "runs");
    Trail trail;
    if (runs.kind == VALUE_LIST) {
        for (int64_t k = 0; k < runs.list->count; k++) {
            if (!gather(plot, item, runs.list->item[k], value.kind == VALUE_RECORD)) {
                return false;
            }
        }
    } else if (!is_racing && fit_has_data(value)) {
        list_add(plot->fits.list, value_copy(value));
    } else if (trail_read(&plot->figure, value, &trail)) {
        if (item->kind == AST_NAME && plot->ast->count > 1) {
            trail.label = figure_text(&plot->figure, "%s: %s", item->name, trail.label);
        }
        g_array_append_val(plot->trails, trail);
    } else {
        return FAIL(plot->in->diag, item->span, "this holds %s without a history of steps to draw",
                    value_describe(value).text) ||
               MEND(plot->in->diag, "`plot` takes results of `minimize`, `maximize` and `fit`");
    }
    return true;
}

static bool is_run(const Ast *ast) {
    return ast->kind == AST_COMMAND &&
           (ast->command == COMMAND_MINIMIZE || ast->command == COMMAND_MAXIMIZE || ast->command == COMMAND_FIT);
}

bool plot_take_results(Plot *plot, const Ast *item, bool *is_taken) {
    Interp *in = plot->in;
    *is_taken = false;
    bool may_be = item->kind == AST_NAME || item->kind == AST_FIELD || item->kind == AST_INDEX ||
                  item->kind == AST_CALL || item->kind == AST_LIST || item->kind == AST_COMPREHENSION;
    for (int k = 0; k < plot->range_count; k++) {
        may_be = may_be && !ast_mentions(item, plot->name[k]);
    }
    if (!may_be && !is_run(item)) {
        return true;
    }
    // Whatever else fails here is traced next, with the plot's own names, and fails there if it must.
    g_auto(Value) value = NO_VALUE;
    uint64_t draws = in->draws;
    if (!eval(in, item, &value)) {
        in->draws = draws;
        return !is_run(item) && !interrupt_pending();
    }
    if (!holds_results(value)) {
        in->draws = draws;
        return true;
    }
    *is_taken = true;
    if (!settle(in, &value)) {
        return false;
    }
    list_add(plot->results.list, value_copy(value));
    return gather(plot, item, value, false);
}

// Points.

static bool eval_column(Plot *plot, const Ast *ast, Value *out) {
    Interp *in = plot->in;
    TraceRequest request = {1, &ast, .columns = plot->table};
    g_auto(Trace) trace = {};
    if (!trace_command(in, &request, &trace)) {
        return false;
    }
    if (trace.leaf_count > 0) {
        const Record *table = plot->table.kind == VALUE_RECORD ? plot->table.record : &(Record){};
        Suggestion suggestion = {.typed = trace.unknowns.record->field->name};
        g_autoptr(GString) columns = g_string_new(nullptr);
        for (int k = 0; k < table->count; k++) {
            suggestion_offer(&suggestion, field_plain_name(table->field[k].name));
            g_string_append_printf(columns, "%s%s", k ? ", " : "the columns are ",
                                   field_plain_name(table->field[k].name));
        }
        diag_set(in->diag, ast->span, "`%s` is not a column and has no value", suggestion.typed);
        return suggestion.best && strlen(suggestion.typed) > 1
                   ? MEND(in->diag, "did you mean `%s`?", suggestion.best)
                   : MEND(in->diag, "%s",
                          table->count ? figure_text(&plot->figure, "%s", columns->str)
                                       : "name the data, as in `plot y ~ x over d`");
    }
    *out = value_copy(trace.values.list->item[0]);
    in->span = ast->span;
    return settle_known(in, out, "a column");
}

// `rows` is -1 until a column sets it.
static bool check_column(Plot *plot, const Ast *ast, Value column, bool takes_text, int64_t *rows) {
    Interp *in = plot->in;
    in->span = ast->span;
    if (column.kind == VALUE_LIST && !takes_text && column.list->count > 0 && column.list->item->kind == VALUE_TEXT) {
        return refuse_text_column(in, ast->kind == AST_NAME ? ast->name : nullptr, column.list);
    }
    if (takes_text && column.kind != VALUE_LIST && column.kind != VALUE_ARRAY) {
        return REFUSE(in, "`color` takes a column that sorts the points into classes, but this is %s",
                      value_describe(column).text) ||
               MEND(in->diag, "write the column's name without quotes, as in `color = species`");
    }
    if (!column_of(&column).first && !(takes_text && column.kind == VALUE_LIST)) {
        return REFUSE(in, "points need one number in each row, but this is %s", value_describe(column).text) ||
               MEND(in->diag, "name a column without quotes, or pick one of a matrix, as in `X[:, 1]`");
    }
    if (column.kind != VALUE_NUMBER && *rows >= 0 && value_rows(column) != *rows) {
        return REFUSE(in, "this has %" PRId64 " rows, and the column before it has %" PRId64, value_rows(column),
                      *rows) ||
               MEND(in->diag, "each point takes one row of every column");
    }
    *rows = column.kind == VALUE_NUMBER ? *rows : value_rows(column);
    return true;
}

static bool report_shown(Plot *plot, const Ast *item, int64_t shown, int64_t rows) {
    Interp *in = plot->in;
    const char *lack = plot->panel->x.is_log || plot->panel->y.is_log
                           ? "missing, infinite or, on a log axis, not positive"
                           : "missing or infinite";
    if (shown == 0) {
        return rows ? FAIL(in->diag, item->span, "there is nothing to draw: every row is %s", lack)
                    : FAIL(in->diag, item->span, "there is nothing to draw: this has no rows");
    }
    if (shown < rows) {
        in->output->note(in->output,
                         figure_text(&plot->figure, "left out %" PRId64 " of %" PRId64 " rows, where a number is %s",
                                     rows - shown, rows, lack));
    }
    return true;
}

bool plot_take_points(Plot *plot, const Ast *item) {
    enum { Y, X, ERROR, COLOUR, COLUMNS };
    const Ast *source[COLUMNS] = {item->child[0], item->child[1], plot->option[OPTION_ERROR],
                                  plot->option[OPTION_COLOR]};
    g_auto(Value) columns = value_list();
    int64_t rows = -1;
    for (int k = 0; k < COLUMNS; k++) {
        list_add(columns.list, NO_VALUE);
        Value *column = &columns.list->item[k];
        if (source[k] &&
            (!eval_column(plot, source[k], column) || !check_column(plot, source[k], *column, k == COLOUR, &rows))) {
            return false;
        }
    }
    const Value *column = columns.list->item;
    Figure *figure = &plot->figure;
    Cloud cloud = {rows < 0 ? 1 : rows, column_of(&column[X]), column_of(&column[Y]), column_of(&column[ERROR])};
    Axis *axes[] = {&plot->panel->x, &plot->panel->y};
    for (int k = 0; k < 2; k++) {
        const Ast *side = source[k == 0 ? X : Y];
        const char *label = plot_quote(plot, side);
        bool is_first = plot->cloud_count == 0 && k >= plot->range_count;
        if (is_first && !plot->name[k] && side->kind == AST_NAME) {
            plot->name[k] = side->name;
            plot->named_count = k + 1;
        }
        if (plot->cloud_count == 0 && !axes[k]->label) {
            axes[k]->label = label;
        } else if (k == 1 && plot->range_count < 2 && g_strcmp0(axes[k]->label, label) != 0) {
            axes[k]->label = nullptr;
        }
    }
    plot->cloud_count++;
    int64_t shown =
        source[COLOUR]
            ? points_add_coloured(figure, plot->panel, &cloud, column[COLOUR], plot_quote(plot, source[COLOUR]))
            : points_add(
                  plot->panel, &cloud,
                  figure_next_series(figure, MARK_POINTS, plot->ast->count > 1 ? plot_quote(plot, item) : nullptr));
    return report_shown(plot, item, shown, cloud.rows);
}

// Functions.

typedef struct {
    Plot *plot;
    const Ast *item;
    const char *label;
    const Trace *trace;
    const double *start; // the numbers of trace->start
    bool is_equation;
    GArray *old, *replacement; // NodeId
} Item;

static int axis_named(const Plot *plot, Name name) {
    int axis = 1;
    while (axis >= 0 && plot->name[axis] != name) {
        axis--;
    }
    return axis;
}

// Whether `at` gives the unknown that this leaf belongs to.
static bool is_pointed(const Item *item, NodeId leaf) {
    const Point *point = &item->plot->point;
    Name path = graph_node(item->plot->in->graph, leaf)->name;
    if (point->value.kind == VALUE_NONE || (point->bare && item->plot->named_count > 0)) {
        return false;
    }
    return point->bare || point->whole || record_find(point->value.record, name_of_length(path, strcspn(path, ".[")));
}

static void replace(Item *item, NodeId leaf, NodeId replacement) {
    g_array_append_val(item->old, leaf);
    g_array_append_val(item->replacement, replacement);
}

static void put_on_axis(Item *item, NodeId leaf, int axis, const double *start) {
    Plot *plot = item->plot;
    const Node *node = graph_node(plot->in->graph, leaf);
    int size = (int)shape_size(node->shape);
    for (int k = 0; k < size; k++) {
        if (!plot->name[axis + k]) {
            plot->name[axis + k] =
                size == 1 ? node->name : name_of(figure_text(&plot->figure, "%s[%d]", node->name, k + 1));
        }
        plot->at[axis + k] = is_pointed(item, leaf) ? start[k] : plot->at[axis + k];
    }
    replace(item, leaf, plotted_coordinates(&plot->plane, axis, *node->shape));
}

// A function's parameter takes any free axis. A name that the user wrote takes only one that nothing has claimed.
static bool may_take(const Item *item, int axis, const Node *unknown) {
    const Plot *plot = item->plot;
    if (!plot->name[axis] || axis >= plot->named_count) {
        return plot->range_count == 0 || item->is_equation;
    }
    return !ast_mentions(item->item, unknown->name) || shape_size(unknown->shape) == 2;
}

static bool refuse_unknown(const Item *item, const Node *unknown) {
    Diag *diag = item->plot->in->diag;
    if (item->plot->named_count == 0 || shape_size(unknown->shape) > 1) {
        return FAIL(diag, item->item->span, "a picture has room for two numbers, and `%s` makes more", unknown->name) ||
               MEND(diag, "choose with `for x in A..B, y in C..D`, and give the others values with `at`");
    }
    return FAIL(diag, item->item->span, "`%s` has no value and no range", unknown->name) ||
           (item->plot->named_count == 2
                ? MEND(diag, "give it a value, as in `at %s = 1`", unknown->name)
                : MEND(diag, "give it a value, as in `at %s = 1`, or a range, as in `for %s in 0..1`", unknown->name,
                       unknown->name));
}

static bool collect_node(void *nodes, Value leaf, const char *, Value *) {
    if (leaf.kind == VALUE_NODE) {
        g_array_append_val(nodes, leaf.node);
    }
    return true;
}

// Decides what stands for each unknown that the item uses: an axis, or its value from `at`.
static bool bind_unknowns(Item *item) {
    Plot *plot = item->plot;
    Graph *graph = plot->in->graph;
    const Trace *trace = item->trace;
    g_autoptr(GArray) roots = g_array_new(false, false, sizeof(NodeId));
    if (!value_map_leaves(trace->values, nullptr, collect_node, roots, nullptr)) {
        return false;
    }
    g_auto(Walk) walk = graph_walk(graph, (int)roots->len, (NodeId *)roots->data);
    bool is_taken[2] = {}, point_fixes = plot->named_count > 0;
    for (int k = 0; k < trace->leaf_count; k++) {
        NodeId leaf = trace->leaves[k];
        int axis = axis_named(plot, graph_node(graph, leaf)->name);
        if (walk_position(&walk, leaf) >= 0) {
            point_fixes |= !is_pointed(item, leaf);
            is_taken[MAX(axis, 0)] |= axis >= 0;
        }
    }
    const double *start = item->start;
    for (int k = 0; k < trace->leaf_count; start += graph_size(graph, trace->leaves[k++])) {
        NodeId leaf = trace->leaves[k];
        const Node *node = graph_node(graph, leaf);
        int64_t size = shape_size(node->shape);
        int axis = axis_named(plot, node->name), free = is_taken[0] + (is_taken[0] && is_taken[1]);
        // With no unknown in use, a point that names its coordinate still says where to look.
        bool is_used =
            walk_position(&walk, leaf) >= 0 || (trace->leaf_count == 1 && is_pointed(item, leaf) && !point_fixes);
        if (axis >= 0 && size == 1) {
            put_on_axis(item, leaf, axis, start);
        } else if (is_used && point_fixes && is_pointed(item, leaf) &&
                   !(size == 2 && free == 0 && plot->named_count == 2)) {
            g_autoptr(Array) array = array_of(plot->in->diag, *node->shape, start);
            if (!array) {
                return false;
            }
            replace(item, leaf, node->shape->rank ? graph_data(graph, nullptr, array) : graph_number(graph, *start));
        } else if (is_used) {
            if (size < 1 || free + size > 2 || is_taken[free + size - 1] ||
                !may_take(item, free + (int)size - 1, node)) {
                return refuse_unknown(item, node);
            }
            put_on_axis(item, leaf, free, start);
            is_taken[free] = is_taken[free + size - 1] = true;
        }
    }
    return true;
}

// Each column of a vector or a matrix is a line against the row.
static bool add_sequences(Item *item, NodeId node, const char *label) {
    Plot *plot = item->plot;
    g_auto(Value) value = value_node(node);
    if (!settle_known(plot->in, &value, "what is drawn")) {
        return false;
    }
    int64_t rows = value_rows(value), columns = rows ? value.array->size / rows : 1;
    if (columns == 0) {
        return report_shown(plot, item->item, 0, rows);
    }
    if (columns > MOST_CURVES) {
        return REFUSE(plot->in, "this would be %" PRId64 " lines, and a picture holds at most %d", columns,
                      MOST_CURVES) ||
               MEND(plot->in->diag, "pick some columns, as in `X[:, 1..5]`");
    }
    for (int k = 0; k < columns; k++) {
        Mark like = figure_next_series(&plot->figure, MARK_LINE,
                                       columns == 1 ? label : figure_text(&plot->figure, "%s[:, %d]", label, k + 1));
        if (!report_shown(plot, item->item,
                          sequence_add(plot->panel, rows, (Column){value.array->data + k, columns}, like), rows)) {
            return false;
        }
    }
    return true;
}

static bool add_leaf(void *context, Value leaf, const char *path, Value *) {
    Item *item = context;
    Plot *plot = item->plot;
    Interp *in = plot->in;
    if (leaf.kind != VALUE_NODE) {
        return *path ||
               REFUSE(in, "`plot` draws functions, numbers, points and results, but this is %s",
                      describe(in, leaf).text) ||
               MEND(in->diag, "for a file's columns, write `plot y ~ x over \"data.csv\"`");
    }
    NodeId root = leaf.node;
    graph_substitute(in->graph, 1, &root, (int)item->old->len, (NodeId *)item->old->data,
                     (NodeId *)item->replacement->data);
    const char *label =
        figure_text(&plot->figure, "%s%s%s", item->label, *path && !strchr(".[", *path) ? "." : "", path);
    int64_t size = graph_size(in->graph, root);
    bool is_data = !graph_node(in->graph, root)->open && graph_shape(in->graph, root)->rank > 0;
    if (is_data && !item->is_equation && (plot->range_count == 0 || size > MOST_CURVES)) {
        return add_sequences(item, root, label);
    }
    if (size + plot->drawn->len > MOST_CURVES) {
        return REFUSE(in, "this would make %" PRId64 " curves, and a picture holds at most %d", size + plot->drawn->len,
                      MOST_CURVES) ||
               MEND(in->diag, "draw one element, or their `sum` or `mean`");
    }
    NodeId flat = graph_reshape(in->graph, root, VECTOR(size));
    bool is_listed = item->item->kind == AST_LIST && item->item->count == size && !*path;
    for (int k = 0; k < size; k++) {
        Drawn drawn = {plot->plane, item->item, item->is_equation};
        drawn.f.root = graph_pick(in->graph, flat, 0, k);
        drawn.f.label = size == 1 ? label : figure_text(&plot->figure, "%s[%d]", label, k + 1);
        drawn.f.label = is_listed ? plot_quote(plot, item->item->child[k]) : drawn.f.label;
        g_array_append_val(plot->drawn, drawn);
    }
    return true;
}

// Between functions of x alone, an equation asks where they meet, so both are drawn.
static bool add_equation(Item *item) {
    Plot *plot = item->plot;
    const Value *sides = item->trace->values.list->item;
    g_auto(Value) gap = NO_VALUE;
    if (plot->name[1] || plot->cloud_count > 0) {
        return operate(plot->in, OP_SUB, sides[0], sides[1], &gap) &&
               value_map_leaves(gap, "", add_leaf, item, nullptr);
    }
    item->is_equation = false;
    for (int k = 0; k < 2; k++) {
        item->label = plot_quote(plot, item->item->child[k]);
        if (!value_map_leaves(sides[k], "", add_leaf, item, nullptr)) {
            return false;
        }
    }
    return true;
}

// `y = x^2` is the curve of its right side, whatever y may hold.
static bool names_its_curve(const Plot *plot, const Ast *equation) {
    const Ast *left = equation->child[0];
    return left->kind == AST_NAME && left->name != plot->name[0] && plot->range_count < 2 &&
           (plot->name[0] || left->name == NAME("y")) && !ast_mentions(equation->child[1], left->name) &&
           (left->name == NAME("y") || left->name == plot->name[1]);
}

// Traces a named function of one vector, such as f(w) = w[1]^2 + w[2]^2, with two numbers in it.
static bool trace_on_pair(Plot *plot, const Ast *ast, Trace *out) {
    Interp *in = plot->in;
    Diag before = *in->diag;
    g_auto(Value) pair = NO_VALUE;
    bool fits = ast->kind == AST_NAME && (plot->point.bare || !plot->point.value.kind) &&
                value_of_numbers(in->diag, VECTOR(2), (double[2]){}, &pair) &&
                trace_command(
                    in, &(TraceRequest){1, &ast, {pair, .bare = true, .span = ast->span}, .columns = plot->table}, out);
    Value value = fits ? out->values.list->item[0] : NO_VALUE;
    fits = value.kind == VALUE_NODE && out->leaf_count == 1 && graph_size(in->graph, value.node) == 1;
    if (!fits) {
        trace_clear(out);
        *in->diag = before;
    }
    return fits;
}

static bool trace_item(Plot *plot, const Ast *ast, const TraceRequest *request, Trace *out) {
    Interp *in = plot->in;
    if (plot->range_count == 2 && trace_on_pair(plot, ast, out)) {
        return true;
    }
    in->span = ast->span;
    if (!trace_command(in, request, out)) {
        trace_clear(out);
        return plot->range_count == 0 && !plot->point.value.kind && trace_on_pair(plot, ast, out);
    }
    // `plot r`, where r is not defined, is no line in an unknown called r.
    bool is_lone_name = ast->kind == AST_NAME && ast->name != NAME("x") && axis_named(plot, ast->name) < 0 &&
                        !request->point.value.kind && record_find(out->unknowns.record, ast->name);
    return !is_lone_name || refuse_name(in, ast);
}

bool plot_take_function(Plot *plot, const Ast *ast) {
    Interp *in = plot->in;
    Item item = {plot, ast, plot_quote(plot, ast), .is_equation = ast->kind == AST_EQUATION};
    if (item.is_equation && names_its_curve(plot, ast)) {
        item.is_equation = false;
        plot->panel->y.label = plot->panel->y.label ? plot->panel->y.label : ast->child[0]->name;
        ast = ast->child[1];
    }
    Name variables[2];
    TraceRequest request = {item.is_equation ? 2 : 1,
                            item.is_equation ? ast->child : &ast,
                            plot->point,
                            .variables = variables,
                            .columns = plot->table,
                            .partial_point = true};
    // The points' y stays a column, but in an equation.
    for (int k = 0; k < plot->named_count && (k < MAX(plot->range_count, 1) || item.is_equation); k++) {
        variables[request.variable_count] = plot->name[k];
        request.variable_count += plot->name[k] && !strpbrk(plot->name[k], ".[");
    }
    if (plot->point.bare && plot->named_count > 0) {
        request.point = (Point){};
    }
    if (!request.point.value.kind && plot->trails->len > 0 && plot->range_count == 0) {
        request.point =
            (Point){.value = field_in(g_array_index(plot->trails, Trail, 0).result, "at"), .span = ast->span};
    }
    g_auto(Trace) trace = {};
    if (!trace_item(plot, ast, &request, &trace)) {
        return false;
    }
    double *start = doubles_new(in->diag, value_count_numbers(trace.start) + 1);
    if (!start) {
        return false;
    }
    value_flatten(trace.start, start);
    g_autoptr(GArray) old = g_array_new(false, false, sizeof(NodeId)),
                      replacement = g_array_new(false, false, sizeof(NodeId));
    item.trace = &trace;
    item.start = start;
    item.old = old;
    item.replacement = replacement;
    in->span = ast->span;
    bool fine = bind_unknowns(&item) &&
                (item.is_equation ? add_equation(&item)
                                  : value_map_leaves(trace.values.list->item[0], "", add_leaf, &item, nullptr));
    free(start);
    return fine;
}
