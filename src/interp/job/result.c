// The record that a run gives.
#include "interp/job/parts.h"

#include "base/cluster.h"
#include "exec/program.h"

#include <math.h>

// A plot draws the path over the objective, up to this many unknowns.
constexpr int64_t MOST_DRAWN_UNKNOWNS = 2;

// Moves the history's columns to arrays, or back.
typedef struct {
    Diag *diag;
    History *history;
    int column; // the next one
    double sign;
} Columns;

static bool export_leaf(void *context, Value leaf, const char *, Value *out) {
    Columns *columns = context;
    Shape each = value_shape(leaf);
    int64_t width = shape_size(&each);
    int64_t rows = history_rows(columns->history);
    Array *array = array_new(columns->diag, each.rank < MAX_RANK ? shape_insert(&each, 0, rows) : MATRIX(rows, width));
    if (!array) {
        return false;
    }
    for (int64_t row = 0; row < rows; row++) {
        const double *numbers = history_row(columns->history, row) + columns->column;
        for (int64_t i = 0; i < width; i++) {
            array->data[row * width + i] = columns->sign * numbers[i] + 0.0;
        }
    }
    columns->column += (int)width;
    *out = value_array(array);
    return true;
}

// A leaf of another size, or one too many, leaves its columns as nan.
static bool import_leaf(void *context, Value leaf, const char *, Value *) {
    Columns *columns = context;
    int64_t rows = history_rows(columns->history);
    int64_t width = leaf.kind == VALUE_ARRAY && leaf.array->shape.dim[0] == rows ? leaf.array->size / rows : 0;
    if (columns->column + width > history_width(columns->history)) {
        return false;
    }
    for (int64_t i = 0; i < rows * width; i++) {
        history_row(columns->history, i / width)[columns->column + i % width] = columns->sign * leaf.array->data[i];
    }
    columns->column += (int)width;
    return true;
}

// The name of a column before the point's, or null where the history does not have it.
static const char *column_name(const Task *task, const History *history, int column) {
    static const char *const names[] = {"step", "value", "gradient", "move", "validation"};
    if (column >= HISTORY_TRACKED) {
        return task->clauses.track->child[column - HISTORY_TRACKED]->name;
    }
    return column != HISTORY_VALIDATION || history->has_validation ? names[column] : nullptr;
}

static Columns columns_from(const Task *task, History *history, int column) {
    bool is_flipped = task->job.problem.maximize && (column == HISTORY_VALUE || column == HISTORY_VALIDATION);
    return (Columns){task->in->diag, history, column, is_flipped ? -1 : 1};
}

static bool history_table(const Task *task, History history, Value *out) {
    *out = value_record();
    int first_unknown = HISTORY_TRACKED + history.tracked;
    for (int k = 0; k < first_unknown; k++) {
        const char *name = column_name(task, &history, k);
        Columns columns = columns_from(task, &history, k);
        if (name && !export_leaf(&columns, value_number(0), nullptr, &record_set(out->record, name, NO_VALUE)->value)) {
            return false;
        }
    }
    Columns columns = columns_from(task, &history, first_unknown);
    return history.unknowns < task->job.problem.size ||
           value_map_leaves(task->job.trace.start, nullptr, export_leaf, &columns,
                            &record_set(out->record, "at", NO_VALUE)->value);
}

History result_read_history(const Task *task, Value result, const History *like) {
    History history = {.tracked = like->tracked, .unknowns = like->unknowns, .has_validation = like->has_validation};
    Value table = field_of(result, "history");
    Value steps = field_of(table, "step");
    int64_t rows = steps.kind == VALUE_ARRAY && steps.array->shape.rank == 1 ? steps.array->size : 0;
    for (int64_t row = 0; row < rows; row++) {
        double step = steps.array->data[row];
        if (!(step >= 0 && step <= 0x1p53 && (row == 0 || step >= steps.array->data[row - 1] + 1))) {
            history_clear(&history);
            return history;
        }
        history_add(&history, (int64_t)step);
    }
    int first_unknown = HISTORY_TRACKED + history.tracked;
    for (int k = HISTORY_VALUE; rows > 0 && k <= first_unknown; k++) {
        const char *name = k == first_unknown ? "at" : column_name(task, &history, k);
        Columns columns = columns_from(task, &history, k);
        if (name && !value_map_leaves(field_of(table, name), nullptr, import_leaf, &columns, nullptr)) {
            break;
        }
    }
    return history;
}

// A vector where each comparison is of single numbers, and else a list.
static bool multipliers_value(Diag *diag, const Problem *problem, const double *numbers, Value *out) {
    g_auto(Value) like = value_list();
    bool are_single = true;
    for (int k = 0; k < problem->constraint_count; k++) {
        Shape shape = constraint_shape(problem->graph, &problem->constraints[k]);
        Value entry = NO_VALUE;
        are_single &= shape.rank == 0;
        if (!value_of_numbers(diag, shape, numbers, &entry)) {
            return false;
        }
        list_add(like.list, entry);
        numbers += shape_size(&shape);
    }
    if (are_single) {
        return value_of_numbers(diag, VECTOR(problem->constraint_count), numbers - problem->constraint_count, out);
    }
    *out = value_take(&like);
    return true;
}

static Value *new_field(Record *result, const char *name, Visibility visibility) {
    Field *field = record_set(result, name, NO_VALUE);
    field->visibility = visibility;
    return &field->value;
}

static bool add_circumstances(const Task *task, const Outcome *outcome, Record *result) {
    const Job *job = &task->job;
    Diag *diag = task->in->diag;
    if (job->problem.constraint_count > 0) {
        record_set(result, "violation", value_number(outcome->violation));
    }
    if (job->problem.constraint_count > 0 && outcome->multipliers &&
        !multipliers_value(diag, &job->problem, outcome->multipliers, new_field(result, "multipliers", FIELD_SHOWN))) {
        return false;
    }
    if (job->trace.fixed.kind == VALUE_RECORD && job->trace.fixed.record->count > 0) {
        record_set(result, "held_fixed", value_copy(job->trace.fixed));
    }
    return !outcome->start ||
           value_unflatten(diag, job->trace.start, outcome->start, new_field(result, "picked_start", FIELD_SHOWN));
}

// For `plot`: each constraint's text, with the difference of its sides as a formula in the flat unknown.
static Value boundaries_of(const Problem *problem) {
    Value boundaries = value_record();
    for (int k = 0; k < problem->constraint_count; k++) {
        const Constraint *constraint = &problem->constraints[k];
        NodeId gap = graph_binary(problem->graph, OP_SUB, constraint->left, constraint->right);
        g_autofree char *text = g_strdup_printf("%.*s", SPAN_TEXT(constraint->span));
        record_set(boundaries.record, text, value_formula(problem->graph, gap));
    }
    return boundaries;
}

bool result_make(const Task *task, const Outcome *outcome, Value *out) {
    const Job *job = &task->job;
    g_auto(Value) value = value_record();
    Record *result = value.record;
    result->kind = task->goal->kind ? task->goal->kind : &result_kind;
    if (!value_unflatten(task->in->diag, job->trace.start, outcome->x, new_field(result, "at", FIELD_SHOWN))) {
        return false;
    }
    record_set(result, "value", value_number((job->problem.maximize ? -outcome->value : outcome->value) + 0.0));
    if (task->watch.validation) {
        record_set(result, "validation",
                   value_number((job->problem.maximize ? -outcome->validation : outcome->validation) + 0.0));
    }
    record_set(result, "gradient", value_number(outcome->gradient));
    record_set(result, "status", value_text(status_names[outcome->status]));
    record_set(result, "message", value_text(outcome->message));
    record_set(result, "steps", value_number((double)outcome->steps));
    record_set(result, "evaluations", value_number((double)outcome->evaluations));
    record_set(result, "optimizer", value_text(outcome->optimizer));
    record_set(result, "seconds", value_number(cluster_first(clock_seconds() - task->began)));
    record_set(result, "compile_seconds",
               value_number(cluster_first(program_compile_seconds() - task->compile_seconds_before)));
    *new_field(result, "state", FIELD_SAVED) =
        outcome->state.kind == VALUE_RECORD ? value_copy(outcome->state) : value_record();
    if (!add_circumstances(task, outcome, result) ||
        !history_table(task, outcome->history, new_field(result, "history", FIELD_SAVED))) {
        return false;
    }
    if (job->problem.size <= MOST_DRAWN_UNKNOWNS) {
        *new_field(result, "objective", FIELD_PRIVATE) = value_formula(job->problem.graph, task->written);
        *new_field(result, "boundaries", FIELD_PRIVATE) = boundaries_of(&job->problem);
    }
    *out = value_take(&value);
    return true;
}
