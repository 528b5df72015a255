#include "plot/runs.h"

#include "graph/walk.h"
#include "plot/functions.h"

static Column history_column(Value history, const char *name, int64_t rows) {
    Value column = field_in(history, name);
    return column.kind == VALUE_ARRAY && value_rows(column) == rows ? column_of(&column) : (Column){};
}

typedef struct {
    Figure *figure;
    Trail *trail;
} Reading;

static bool read_coordinates(void *context, Value leaf, const char *path, Value *) {
    const Reading *reading = context;
    Trail *trail = reading->trail;
    if (leaf.kind != VALUE_ARRAY || value_rows(leaf) != trail->rows) {
        return false;
    }
    int64_t width = leaf.array->size / trail->rows;
    for (int k = 0; k < width; k++) {
        if (trail->size == 2) {
            return false;
        }
        trail->at[trail->size] = (Column){leaf.array->data + k, width};
        trail->name[trail->size++] =
            width == 1 ? figure_text(reading->figure, "%s", path) : figure_text(reading->figure, "%s[%d]", path, k + 1);
    }
    return true;
}

static bool has_status(const Trail *trail, const char *status) {
    Value text = field_in(trail->result, "status");
    return text.kind == VALUE_TEXT && strcmp(text.text->chars, status) == 0;
}

// A run that blew up counts until its value has strayed from the first by a few times that one's size.
static int64_t count_tame_rows(const Trail *trail) {
    double first = column_at(trail->value, 0), last = column_at(trail->value, trail->rows - 1);
    bool is_wild = has_status(trail, "diverged") || has_status(trail, "unbounded") || !isfinite(last) ||
                   (!has_status(trail, "converged") && fabs(last) > 1e3 * (fabs(first) + 1));
    double reach = 4 * (first == 0 && trail->rows > 1 ? fabs(column_at(trail->value, 1)) : fabs(first));
    int64_t row = is_wild ? 1 : trail->rows;
    while (row < trail->rows && fabs(column_at(trail->value, row) - first) <= reach) {
        row++;
    }
    return row;
}

bool trail_read(Figure *figure, Value result, Trail *out) {
    Value history = field_in(result, "history"), optimizer = field_in(result, "optimizer");
    int64_t rows = value_rows(field_in(history, "step"));
    Trail trail = {.result = result,
                   .label = figure_text(figure, "%s", optimizer.kind == VALUE_TEXT ? optimizer.text->chars : "run"),
                   .rows = rows,
                   .step = history_column(history, "step", rows),
                   .value = history_column(history, "value", rows),
                   .validation = history_column(history, "validation", rows)};
    if (rows < 1 || !trail.step.first || !trail.value.first) {
        return false;
    }
    Value at = field_in(history, "at");
    for (int k = 0; at.kind == VALUE_RECORD && k < at.record->count; k++) {
        const Field *field = &at.record->field[k];
        if (!value_map_leaves(field->value, field->name, read_coordinates, &(Reading){figure, &trail}, nullptr)) {
            trail.size = 0;
            break;
        }
    }
    trail.tame_rows = count_tame_rows(&trail);
    if (has_status(&trail, "diverged") || has_status(&trail, "unbounded")) {
        trail.label = figure_text(figure, "%s, %s", trail.label, field_in(result, "status").text->chars);
    }
    *out = trail;
    return true;
}

int trails_size(int count, const Trail *trails) {
    for (int k = 1; k < count; k++) {
        for (int axis = 0; axis < 2; axis++) {
            if (trails[k].size != trails[0].size ||
                (axis < trails[0].size && strcmp(trails[k].name[axis], trails[0].name[axis]) != 0)) {
                return 0;
            }
        }
    }
    return count > 0 ? trails[0].size : 0;
}

static bool are_all_wild(int count, const Trail *trails) {
    for (int k = 0; k < count; k++) {
        if (trails[k].tame_rows == trails[k].rows) {
            return false;
        }
    }
    return true;
}

void trails_reach(Panel *panel, int count, const Trail *trails) {
    Axis *axes[] = {&panel->x, &panel->y};
    // With nothing else to show, the step that goes wrong is the story.
    int further = are_all_wild(count, trails);
    for (int axis = 0; axis < trails_size(count, trails); axis++) {
        for (int k = 0; k < count; k++) {
            for (int64_t row = 0; row < MIN(trails[k].tame_rows + further, trails[k].rows); row++) {
                axis_include(axes[axis], column_at(trails[k].at[axis], row));
            }
        }
    }
    if (trails_size(count, trails) == 1 && !panel->x.is_fixed && !panel->x.is_log) {
        // The far side of the valley shows why the run stopped.
        double end = column_at(trails[0].at[0], trails[0].tame_rows - 1), width = panel->x.high - panel->x.low;
        axis_include(&panel->x, end - 0.4 * width);
        axis_include(&panel->x, end + 0.4 * width);
    }
    double longest = fmax(panel->x.high - panel->x.low, panel->y.high - panel->y.low);
    for (int axis = 0; trails_size(count, trails) == 2 && axis < 2; axis++) {
        // Ranges of like size are made equal, so that shapes look right, and a straight path along one axis gets a
        // landscape on each side. Ranges far apart are likely in different units.
        Axis *own = axes[axis];
        double length = own->high - own->low, middle = own->low / 2 + own->high / 2;
        if (!own->is_log && (length < 1e-6 * longest || length > longest / 6)) {
            axis_include(own, middle - longest / 2);
            axis_include(own, middle + longest / 2);
        }
        axis_settle(own, 0.2);
    }
}

typedef struct {
    const Plotted *plane;
    const Walk *walk;
    NodeId root;
    int bound, coordinate;
} Binding;

static bool bind_unknown(void *context, Value leaf, const char *path, Value *) {
    Binding *binding = context;
    Graph *graph = binding->plane->graph;
    for (int k = 0; k < binding->walk->count; k++) {
        const Node *node = graph_node(graph, binding->walk->id[k]);
        if (node->op == OP_UNKNOWN && node->name == name_of(path)) {
            NodeId coordinates = plotted_coordinates(binding->plane, binding->coordinate, *node->shape);
            graph_substitute(graph, 1, &binding->root, 1, &binding->walk->id[k], &coordinates);
            binding->bound++;
        }
    }
    binding->coordinate += (int)value_count_numbers(leaf);
    return true;
}

// The run's objective over the plane; NO_NODE where the result does not have it.
static NodeId objective_of(const Plotted *plane, const Trail *trail) {
    Value formula = field_in(trail->result, "objective"), at = field_in(trail->result, "at");
    if (formula.kind != VALUE_FORMULA || at.kind != VALUE_RECORD || value_count_numbers(at) != trail->size) {
        return NO_NODE;
    }
    NodeId root = graph_import(plane->graph, formula.formula->graph, formula.formula->root);
    g_auto(Walk) walk = graph_walk(plane->graph, 1, &root);
    Binding binding = {.plane = plane, .walk = &walk, .root = root};
    for (int k = 0; k < at.record->count; k++) {
        if (!value_map_leaves(at.record->field[k].value, at.record->field[k].name, bind_unknown, &binding, nullptr)) {
            return NO_NODE;
        }
    }
    for (int k = 0; k < walk.count; k++) {
        Op op = graph_node(plane->graph, walk.id[k])->op;
        binding.bound -= op == OP_UNKNOWN || op == OP_INPUT;
    }
    return binding.bound == 0 ? binding.root : NO_NODE;
}

// Whether the runs are of `maximize`, which a result does not say.
static bool climbs(int count, const Trail *trails) {
    for (int k = 0; k < count; k++) {
        if (has_status(&trails[k], "converged") || trails[k].tame_rows == trails[k].rows) {
            return column_at(trails[k].value, trails[k].rows - 1) > column_at(trails[k].value, 0) &&
                   !field_in(trails[k].result, "violation").kind;
        }
    }
    return false;
}

// Whether the function has the values that the run saw, at its first and last tame steps.
static bool explains(const Plotted *f, const Trail *trail, bool *out) {
    const int64_t rows[] = {0, trail->tame_rows - 1};
    *out = true;
    for (int k = 0; k < 2; k++) {
        double value = NAN, seen = column_at(trail->value, rows[k]);
        if (!plotted_touch(f, (Xy){column_at(trail->at[0], rows[k]), column_at(trail->at[1], rows[k])}, 0, &value)) {
            return false;
        }
        *out = *out && fabs(value - seen) <= 1e-9 * (fabs(seen) + fabs(column_at(trail->value, 0)));
    }
    return true;
}

// Each objective's curve, or the contours of the one that all share.
static bool add_backdrop(Figure *figure, const Plotted *plane, int count, const Trail *trails) {
    Panel *panel = &figure->panel[0];
    Plotted shown = {};
    for (int k = 0; k < count; k++) {
        Plotted f = *plane;
        f.root = objective_of(plane, &trails[k]);
        f.label = "objective";
        bool is_shared = f.root == shown.root;
        if (shown.root && !is_shared && !explains(&shown, &trails[k], &is_shared)) {
            return false;
        }
        if (is_shared) {
            continue;
        }
        if (trails->size == 2 && shown.root) {
            return true;
        }
        shown = f.root ? f : shown;
        if (f.root && trails->size == 1 &&
            !curve_add(panel, &f, (Mark){MARK_LINE, .pen = {.colour = MUTED, .width = 2}})) {
            return false;
        }
    }
    if (trails->size == 1 || !shown.root || panel->grid.side) {
        return true;
    }
    bool fine = landscape_add(figure, panel, &shown);
    panel->grid.focus = climbs(count, trails) ? 1 : -1;
    return fine;
}

// Where each constraint holds with equality. A result has its two sides' difference, in one vector of all unknowns.
static bool add_boundaries(Figure *figure, const Plotted *plane, const Trail *trail) {
    constexpr int64_t MOST_ELEMENTS = 16;
    Graph *graph = plane->graph;
    Value boundaries = field_in(trail->result, "boundaries");
    for (int k = 0; boundaries.kind == VALUE_RECORD && k < boundaries.record->count; k++) {
        const Field *field = &boundaries.record->field[k];
        if (field->value.kind != VALUE_FORMULA) {
            continue;
        }
        NodeId root = graph_import(graph, field->value.formula->graph, field->value.formula->root);
        g_auto(Walk) walk = graph_walk(graph, 1, &root);
        int64_t size = graph_size(graph, root);
        for (int i = 0; i < walk.count; i++) {
            const Node *node = graph_node(graph, walk.id[i]);
            if (node->op == OP_UNKNOWN && shape_size(node->shape) == 2) {
                graph_substitute(graph, 1, &root, 1, &walk.id[i],
                                 (NodeId[]){plotted_coordinates(plane, 0, *node->shape)});
            } else if (node->op == OP_UNKNOWN || node->op == OP_INPUT) {
                size = 0;
            }
        }
        for (int i = 0; size <= MOST_ELEMENTS && i < size; i++) {
            Plotted f = *plane;
            f.root = graph_pick(graph, graph_reshape(graph, root, VECTOR(size)), 0, i);
            f.label = size == 1 ? figure_text(figure, "%s", field->name)
                                : figure_text(figure, "%s, element %d", field->name, i + 1);
            if (!boundary_add(figure, &figure->panel[0], &f)) {
                return false;
            }
        }
    }
    return true;
}

static void add_against_step(Panel *panel, const Trail *trail, Column column, Mark like) {
    Mark *mark = panel_add(panel, like);
    // A run that swings ever wider would hatch the whole panel, so it ends where it has left for good.
    int64_t end = trail->rows;
    while (panel->y.is_fixed && end > trail->tame_rows + 1 &&
           !(fabs(axis_fraction(&panel->y, column_at(column, end - 2)) - 0.5) <= 0.5)) {
        end--;
    }
    for (int64_t row = 0; row < end; row++) {
        // The validation loss is repeated in the rows between its measurements.
        bool is_repeat = column.first == trail->validation.first && row > 0 && row + 1 < end &&
                         column_at(column, row) == column_at(column, row - 1);
        if (!isnan(column_at(column, row)) && !is_repeat) {
            mark_add(mark, column_at(trail->step, row), column_at(column, row), 0);
        }
    }
    mark->kind = mark->data->len == 1 ? MARK_POINTS : MARK_LINE;
}

// A short run would vanish beside a far longer one, but for a log axis.
static void choose_steps(Axis *axis, int count, const Trail *trails) {
    double shortest = INFINITY, longest = 1;
    for (int k = 0; k < count; k++) {
        const Trail *trail = &trails[k];
        int64_t settled = trail->rows - 1;
        while (settled > 0 && column_at(trail->value, settled - 1) == column_at(trail->value, trail->rows - 1)) {
            settled--;
        }
        shortest =
            count > 1 && trail->tame_rows == trail->rows ? fmin(shortest, column_at(trail->step, settled)) : shortest;
        longest = fmax(longest, fmin(column_at(trail->step, trail->rows - 1), 0x1p53));
    }
    axis->is_log |= longest > 200 && longest > 20 * shortest;
    axis->is_whole = true;
    axis->label = "step";
    if (!axis->is_fixed) {
        axis_fix(axis, axis->is_log, axis->is_log ? fmax(longest, 10) : longest);
    }
}

static void choose_losses(Axis *axis, int count, const Trail *trails, LossScale scale) {
    constexpr double MOST_DECADES = 12;
    bool all_wild = are_all_wild(count, trails);
    Axis all = EMPTY_AXIS, positive = EMPTY_AXIS;
    positive.is_log = true;
    for (int k = 0; k < count; k++) {
        for (int64_t row = 0; row < (all_wild ? trails[k].rows : trails[k].tame_rows); row++) {
            const double losses[] = {column_at(trails[k].value, row),
                                     trails[k].validation.first ? column_at(trails[k].validation, row) : NAN};
            for (int i = 0; i < 2; i++) {
                axis_include(&all, losses[i]);
                axis_include(&positive, losses[i]);
            }
        }
    }
    axis->is_log = scale == LOSS_LOG || (scale == LOSS_AS_SUITS && all.low >= 0 && positive.high > 50 * positive.low);
    axis->label = climbs(count, trails) ? "objective" : "loss";
    // The last digits of one quick run would flatten all the others.
    double floor = count > 1 && !all_wild ? positive.high * pow(10, -MOST_DECADES) : 0;
    axis_include(axis, axis->is_log ? fmax(positive.low, floor) : all.low);
    axis_include(axis, all.high);
}

bool trails_add(Figure *figure, const Plotted *plane, int count, const Trail *trails, LossScale scale) {
    int size = trails_size(count, trails);
    Panel *main = &figure->panel[0];
    if ((size > 0 && !add_backdrop(figure, plane, count, trails)) ||
        (size == 2 && !add_boundaries(figure, plane, trails))) {
        return false;
    }
    Panel *losses = size > 0 ? figure_add_panel(figure) : main;
    Panel *positions = size == 1 ? figure_add_panel(figure) : nullptr;
    choose_losses(&losses->y, count, trails, scale);
    choose_steps(&losses->x, count, trails);
    if (positions) {
        positions->x = losses->x;
        positions->y = main->x;
        positions->y.label = trails->name[0];
        losses->x.label = nullptr;
        main->y.label = losses->y.label;
    }
    for (int k = 0; k < count; k++) {
        const Trail *trail = &trails[k];
        Mark like = figure_next_series(figure, MARK_PATH, trail->label);
        if (size > 0) {
            Mark *path = panel_add(main, like);
            path->pen.width = 1.8;
            for (int64_t row = 0; row < trail->rows; row++) {
                double value = column_at(trail->value, row);
                mark_add(path, column_at(trail->at[0], row), size == 2 ? column_at(trail->at[1], row) : value, value);
                axis_include(&main->y, size == 1 && row < trail->tame_rows ? value : NAN);
            }
            like.label = nullptr;
        }
        add_against_step(losses, trail, trail->value, like);
        if (positions) {
            add_against_step(positions, trail, trail->at[0], like);
        }
        if (trail->validation.first) {
            like.pen.dash = DASH_LONG;
            like.label = count == 1 ? "validation" : figure_text(figure, "%s, validation", trail->label);
            add_against_step(losses, trail, trail->validation, like);
        }
    }
    return true;
}
