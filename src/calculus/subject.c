#include "calculus/subject.h"

#include "base/number.h"
#include "diff/lower.h"
#include "ops/scalar.h"
#include "optim/problem.h"

Oracle *subject_oracle(const Subject *subject, int bits, int count, NodeId *roots) {
    if (!lower_derivatives(subject->diag, subject->graph, count, roots)) {
        return nullptr;
    }
    return oracle_new(subject->diag, subject->graph, bits, count, roots);
}

bool subject_bind(const Subject *subject, Oracle *oracle, const double *point) {
    for (int k = 0; k < subject->leaf_count; k++) {
        if (!oracle_bind(subject->diag, oracle, (Bindings){1, &subject->leaves[k], &point})) {
            return false;
        }
        point += graph_size(subject->graph, subject->leaves[k]);
    }
    return true;
}

bool subject_run(const Subject *subject, Oracle *oracle, const double *point) {
    return subject_bind(subject, oracle, point) && oracle_run(subject->diag, oracle);
}

bool subject_blame(const Subject *subject, const double *point, NodeId root, Diag *blame) {
    g_autofree const double **numbers = g_new(const double *, subject->leaf_count + 1);
    for (int k = 0; k < subject->leaf_count; k++) {
        numbers[k] = point;
        point += graph_size(subject->graph, subject->leaves[k]);
    }
    return oracle_blame(blame, subject->graph, (Bindings){subject->leaf_count, subject->leaves, numbers}, root);
}

bool subject_refuse_undefined(const Subject *subject, const double *point, NodeId root) {
    Diag blame = {};
    bool known = subject_blame(subject, point, root, &blame);
    return FAIL(subject->diag, subject->span, "this has no finite value at that point%s%s", known ? ": " : "",
                blame.cause) ||
           MEND(subject->diag, "after `at`, give a point where it has one");
}

bool subject_needs_number(const Subject *subject, NodeId function, const char *user) {
    const Shape *shape = graph_shape(subject->graph, function);
    if (graph_node(subject->graph, function)->truth) {
        return FAIL(subject->diag, subject->span, "%s needs a number, but this is a comparison", user) ||
               MEND(subject->diag, "write one side alone, or compare two with `check A = B`");
    }
    return shape->rank == 0 ||
           FAIL(subject->diag, subject->span, "%s needs a single number, but this is %s", user,
                shape_describe(shape).text) ||
           MEND(subject->diag, "pick one element, or add them up with `sum`");
}

bool subject_has_name(const Subject *subject, const char *name) {
    return record_find(subject->start.record, name_of(name)) ||
           (subject->fixed.kind == VALUE_RECORD && record_find(subject->fixed.record, name_of(name)));
}

NodeId subject_slopes(const Subject *subject, NodeId y) {
    Graph *graph = subject->graph;
    const Shape *shape = graph_shape(graph, y);
    g_autofree NodeId *parts = g_new(NodeId, subject->leaf_count);
    for (int k = 0; k < subject->leaf_count; k++) {
        Shape flat = shape_insert(shape, shape->rank, graph_size(graph, subject->leaves[k]));
        parts[k] = graph_reshape(graph, graph_derivative(graph, y, subject->leaves[k]), flat);
    }
    return graph_join(graph, shape->rank, shape->rank + 1, subject->leaf_count, parts);
}

static NodeId with_parts(const Subject *subject, NodeId y, NodeId vector, bool added) {
    Graph *graph = subject->graph;
    g_autofree NodeId *parts = g_new(NodeId, subject->leaf_count);
    int64_t first = 0;
    for (int k = 0; k < subject->leaf_count; k++) {
        NodeId leaf = subject->leaves[k], part = problem_part_of(graph, vector, first, *graph_shape(graph, leaf));
        parts[k] = added ? graph_binary(graph, OP_ADD, leaf, part) : part;
        first += graph_size(graph, leaf);
    }
    graph_substitute(graph, 1, &y, subject->leaf_count, subject->leaves, parts);
    return y;
}

NodeId subject_at(const Subject *subject, NodeId y, NodeId point) {
    return with_parts(subject, y, point, false);
}

NodeId subject_shifted(const Subject *subject, NodeId y, NodeId offset) {
    return with_parts(subject, y, offset, true);
}

bool subject_point_value(const Subject *subject, const double *point, Value *out) {
    return value_unflatten(subject->diag, subject->start, point, out);
}

static Value chosen_start(const Subject *subject) {
    const Record *all = subject->start.record;
    Value chosen = value_record();
    for (int k = 0; k < (subject->chosen ? subject->chosen : all->count); k++) {
        record_set(chosen.record, all->field[k].name, value_copy(all->field[k].value));
    }
    return chosen;
}

Value subject_gradient_form(const Subject *subject) {
    g_auto(Value) chosen = chosen_start(subject);
    const Record *record = chosen.record;
    bool scalars = record->count > 1;
    for (int k = 0; k < record->count; k++) {
        scalars = scalars && record->field[k].value.kind == VALUE_NUMBER;
    }
    Value vector;
    if (scalars && value_of_numbers(subject->diag, VECTOR(record->count), subject->point, &vector)) {
        return vector;
    }
    return value_copy(record->count == 1 ? record->field[0].value : chosen);
}

bool subject_gradient_value(const Subject *subject, const double *slopes, Value *out) {
    g_auto(Value) form = subject_gradient_form(subject);
    return value_unflatten(subject->diag, form, slopes, out);
}

int subject_chosen_leaves(const Subject *subject) {
    g_auto(Value) chosen = chosen_start(subject);
    int count = 0;
    for (int64_t left = value_count_numbers(chosen); left > 0; count++) {
        left -= graph_size(subject->graph, subject->leaves[count]);
    }
    return count;
}

bool subject_is_scalars(const Subject *subject) {
    return subject->size == subject->leaf_count;
}

void append_index(GString *out, const Shape *shape, int64_t element) {
    int64_t stride[MAX_RANK];
    shape_strides(shape, stride);
    for (int k = 0; k < shape->rank; k++) {
        g_string_append_printf(out, "%s%" G_GINT64_FORMAT "%s", k ? ", " : "[", element / stride[k] % shape->dim[k] + 1,
                               k == shape->rank - 1 ? "]" : "");
    }
}

char *subject_coordinate_name(const Subject *subject, int64_t coordinate) {
    const NodeId *leaf = subject->leaves;
    for (; coordinate >= graph_size(subject->graph, *leaf); leaf++) {
        coordinate -= graph_size(subject->graph, *leaf);
    }
    GString *name = g_string_new(graph_node(subject->graph, *leaf)->name);
    append_index(name, graph_shape(subject->graph, *leaf), coordinate);
    return g_string_free(name, false);
}

NodeId joined_flat(Graph *graph, int count, const NodeId *nodes) {
    g_autofree NodeId *parts = g_new(NodeId, count);
    for (int k = 0; k < count; k++) {
        bool flat = graph_shape(graph, nodes[k])->rank <= 1;
        parts[k] = flat ? nodes[k] : graph_reshape(graph, nodes[k], VECTOR(graph_size(graph, nodes[k])));
    }
    return graph_join(graph, 0, 1, count, parts);
}

double oracle_work(const Oracle *oracle) {
    double work = 0;
    for (int at = 0; at < oracle->walk.count; at++) {
        const Node *node = graph_node(oracle->graph, oracle->walk.id[at]);
        double size = (double)shape_size(node->shape);
        if (node->op >= OP_MATMUL && node->op < OP_CALLBACK) {
            const Shape *matrix = graph_shape(oracle->graph, node->operand[0]);
            size =
                2 * (node->op == OP_MATMUL ? size : (double)shape_size(matrix)) * (double)matrix->dim[matrix->rank - 1];
        }
        work += node->open ? size : 0;
    }
    return work + 1;
}

double oracle_size(const Oracle *oracle, NodeId id, int64_t element) {
    return oracle->arithmetic->log2_size(real_at(oracle_values(oracle, id), element));
}

bool oracle_is_finite(const Oracle *oracle, NodeId id) {
    bool finite = true;
    for (int64_t i = 0, size = graph_size(oracle->graph, id); finite && i < size; i++) {
        finite = oracle_size(oracle, id, i) < INFINITY;
    }
    return finite;
}

int digits_of(double number) {
    NumberText text = number_exact(number);
    int digits = 0, seen = 0;
    for (const char *c = text.text; *c && *c != 'e'; c++) {
        seen += g_ascii_isdigit(*c) && (seen || *c != '0');
        digits = *c >= '1' && *c <= '9' ? seen : digits;
    }
    return digits;
}

double rounded_to(double number, int digits) {
    return g_ascii_strtod(number_rounded(number, digits).text, nullptr);
}

double scattered(int64_t draw, int64_t position) {
    return 2 * op_uniform(0, (double)draw, (double)position) - 1;
}

bool has_rounded_numbers(const Graph *graph, NodeId root) {
    g_auto(Walk) walk = graph_walk(graph, 1, &root);
    bool rounded = false;
    for (int at = 0; at < walk.count; at++) {
        const Node *node = graph_node(graph, walk.id[at]);
        for (int64_t i = 0; !rounded && (node->op == OP_DATA || node->op == OP_NUMBER) && i < shape_size(node->shape);
             i++) {
            rounded = digits_of(node->op == OP_DATA ? node->array->data[i] : node->value) >= COMPUTED_DIGITS;
        }
    }
    return rounded;
}
