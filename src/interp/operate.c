#include "interp/operate.h"

#include "interp/data_builtins.h"
#include "interp/setting.h"

#include <math.h>
#include <string.h>

// Up to this many numbers, an array in a trace is a JOIN of literals, which `check` reads as decimals.
constexpr int64_t FEW_LITERALS = 16;

Shape shape_of(const Interp *in, Value value) {
    if (value.kind == VALUE_FORMULA) {
        return *graph_shape(value.formula->graph, value.formula->root);
    }
    return value.kind == VALUE_NODE ? *graph_shape(in->graph, value.node) : value_shape(value);
}

ShapeText describe(const Interp *in, Value value) {
    return value.kind == VALUE_NODE ? shape_describe(graph_shape(in->graph, value.node)) : value_describe(value);
}

int64_t rows_of(const Interp *in, Value value) {
    if (is_numeric(value)) {
        Shape shape = shape_of(in, value);
        return shape.rank > 0 ? shape.dim[0] : -1;
    }
    if (value.kind != VALUE_RECORD || value.record->count == 0) {
        return value_rows(value);
    }
    int64_t rows = rows_of(in, value.record->field[0].value);
    for (int i = 1; i < value.record->count && rows >= 0; i++) {
        rows = rows_of(in, value.record->field[i].value) == rows ? rows : -1;
    }
    return rows;
}

bool check_rank(Interp *in, int rank) {
    return rank <= MAX_RANK || REFUSE(in, "this array would have %d axes, and the limit is rank 8", rank) ||
           MEND(in->diag, "merge some axes with `reshape`");
}

bool node_result(Interp *in, NodeId node, Value *out) {
    const Shape *shape = graph_shape(in->graph, node);
    if (shape->rank > 1 && !shape_check_size(in->diag, shape)) {
        return false;
    }
    *out = value_node(node);
    return true;
}

static bool check_broadcast(Interp *in, const char *what, const Shape *a, const Shape *b, Shape *both) {
    if (!shape_broadcast(a, b, both)) {
        return REFUSE(in, "`%s` works per element, and %s does not fit %s", what, shape_describe(a).text,
                      shape_describe(b).text) ||
               MEND(in->diag, "%s",
                    a->rank == b->rank && a->rank == 1 ? "give them the same length"
                                                       : "shapes line up from their last axes; use `col(v)` for one "
                                                         "number a row, or `@` for the matrix "
                                                         "product");
    }
    if (a->rank != b->rank && shape_size(a) < shape_size(both) && shape_size(b) < shape_size(both)) {
        return REFUSE(in, "%s and %s would both be stretched, to the shape %s", shape_describe(a).text,
                      shape_describe(b).text, shape_extents(both).text) ||
               MEND(in->diag, "to pair their elements, make the column a vector with `A[:, 1]`; for all pairs, write "
                              "`row(v)` for the vector");
    }
    return true;
}

static bool is_tree(Value value) {
    bool is_column = value.kind == VALUE_LIST && value.list->count > 0 && value.list->item[0].kind == VALUE_TEXT;
    return value.kind == VALUE_RECORD || (value.kind == VALUE_LIST && !is_column);
}

// What is done to a pair of leaves: an operation, or with OP_IF a choice.
typedef struct {
    Op op;
    NodeId condition;
} Pairing;

static bool pair_leaves(Interp *in, Pairing pairing, Value a, Value b, Value *out) {
    return pairing.op == OP_IF ? choose(in, pairing.condition, a, b, out) : operate(in, pairing.op, a, b, out);
}

// The part of `value` that goes with part i of `tree`. A single value goes with every part.
static Value partner(Value value, Value tree, int64_t i) {
    if (value.kind == VALUE_RECORD) {
        const Field *field = record_find(value.record, tree.record->field[i].name);
        return field ? field->value : NO_VALUE;
    }
    return value.kind == VALUE_LIST ? value.list->item[i] : value;
}

static bool same_form(Value a, Value b) {
    if (a.kind != b.kind || a.kind == VALUE_LIST) {
        return a.kind == b.kind && a.list->count == b.list->count;
    }
    for (int i = 0; i < a.record->count; i++) {
        if (!record_find(b.record, a.record->field[i].name)) {
            return false;
        }
    }
    return a.record->count == b.record->count;
}

static bool pair_trees(Interp *in, Pairing pairing, Value a, Value b, Value *out) {
    Value tree = is_tree(a) ? a : b, other = is_tree(a) ? b : a;
    bool is_single = other.kind == VALUE_NONE || (is_numeric(other) && shape_of(in, other).rank == 0);
    if (!is_single && !same_form(a, b)) {
        return REFUSE(in, "`%s` cannot pair %s with %s of another form", op_info[pairing.op].name, describe(in, a).text,
                      describe(in, b).text) ||
               MEND(in->diag,
                    "records need the same fields, and lists the same length; or pick a field, as in `d.name`");
    }
    bool is_list = tree.kind == VALUE_LIST;
    g_auto(Value) result = is_list ? value_list() : value_record();
    for (int64_t i = 0; i < (is_list ? tree.list->count : tree.record->count); i++) {
        Value part;
        if (!pair_leaves(in, pairing, partner(a, tree, i), partner(b, tree, i), &part)) {
            return false;
        }
        if (is_list) {
            list_add(result.list, part);
        } else {
            record_add(result.record, tree.record->field[i].name, part);
        }
    }
    *out = value_take(&result);
    return true;
}

static bool same_text(Value a, Value b) {
    return a.kind == VALUE_TEXT && b.kind == VALUE_TEXT && a.text->length == b.text->length &&
           memcmp(a.text->chars, b.text->chars, a.text->length) == 0;
}

static bool compare_text(Interp *in, bool equal, Value a, Value b, Value *out) {
    if (a.kind == VALUE_TEXT && b.kind == VALUE_TEXT) {
        *out = value_truth(same_text(a, b) == equal);
        return true;
    }
    Value list = a.kind == VALUE_LIST ? a : b;
    if (a.kind == b.kind && !same_form(a, b)) {
        return REFUSE(in, "these columns have %" G_GINT64_FORMAT " and %" G_GINT64_FORMAT " rows", a.list->count,
                      b.list->count) ||
               MEND(in->diag, "compare columns of one length, or a column with one text");
    }
    Array *same = array_new(in->diag, VECTOR(list.list->count));
    if (!same) {
        return false;
    }
    for (int64_t i = 0; i < same->size; i++) {
        same->data[i] = same_text(partner(a, list, i), partner(b, list, i)) == equal;
    }
    same->truth = true;
    *out = value_array(same);
    return true;
}

static bool is_wordy(Value value) {
    return value.kind == VALUE_TEXT || (value.kind == VALUE_LIST && !is_tree(value));
}

static bool has_no_rows(const Interp *in, Value value) {
    return value.kind != VALUE_RECORD && rows_of(in, value) == 0;
}

bool operate(Interp *in, Op op, Value a, Value b, Value *out) {
    bool unary = op_info[op].arity == 1;
    if ((!in->tracing || op == OP_NEG) && a.kind == VALUE_NUMBER && (unary || b.kind == VALUE_NUMBER)) {
        double result = op_apply(op, a.number, b.number, 0);
        if (!needs_stable_form(op, a.number, result)) {
            *out = (Value){VALUE_NUMBER, op_info[op].truth, {result}};
            return true;
        }
        if (op == OP_POW) {
            return node_result(in, graph_unary(in->graph, OP_EXP, graph_number(in->graph, b.number * log(a.number))),
                               out);
        }
    }
    if ((op == OP_EQ || op == OP_NE) && (is_wordy(a) || is_wordy(b))) {
        if (has_no_rows(in, a) || has_no_rows(in, b)) {
            g_auto(Value) none = value_list(), text = value_text("");
            return compare_text(in, true, none, text, out);
        }
        if (is_wordy(a) && is_wordy(b)) {
            return compare_text(in, op == OP_EQ, a, b, out);
        }
    }
    if (is_tree(a) || is_tree(b)) {
        return pair_trees(in, (Pairing){.op = op}, a, b, out);
    }
    NodeId left, right = NO_NODE;
    Shape shape;
    if (!as_node(in, a, &left) ||
        (!unary && !(as_node(in, b, &right) && check_broadcast(in, op_info[op].name, graph_shape(in->graph, left),
                                                               graph_shape(in->graph, right), &shape)))) {
        return false;
    }
    const Node *base = graph_node(in->graph, left);
    if (op == OP_POW && base->op == OP_CONSTANT && base->name == NAME("e")) {
        return node_result(in, graph_unary(in->graph, OP_EXP, right), out);
    }
    return node_result(in, graph_binary(in->graph, op, left, right), out);
}

bool operate_matmul(Interp *in, Value a, Value b, Value *out) {
    NodeId left, right;
    if (!as_node(in, a, &left) || !as_node(in, b, &right)) {
        return false;
    }
    const Shape *first = graph_shape(in->graph, left), *second = graph_shape(in->graph, right);
    Shape shape;
    if (shape_matmul(first, second, &shape)) {
        return node_result(in, graph_matmul(in->graph, left, right), out);
    }
    diag_set(in->diag, in->span, "`@` cannot multiply %s by %s", shape_describe(first).text,
             shape_describe(second).text);
    if (first->rank > 0 && second->rank > 0) {
        return MEND(in->diag, "the columns of the first must match the rows of the second; transpose one with `'`, or "
                              "use `*` for the product per element");
    }
    if (first->rank > 0) {
        setting_suggest_shape(in, right, VECTOR(first->dim[first->rank - 1]));
    } else if (second->rank > 0) {
        setting_suggest_shape(in, left, VECTOR(second->dim[MAX(second->rank - 2, 0)]));
    }
    return in->setting ? MEND(in->diag, "use `*` for a number; an unknown gets its shape from a point, as in `from w = "
                                        "zeros(3)` or `at x = [1, 2]`")
                       : MEND(in->diag, "use `*` for a number");
}

bool choose(Interp *in, NodeId condition, Value then, Value otherwise, Value *out) {
    if (is_tree(then) && is_tree(otherwise)) {
        return pair_trees(in, (Pairing){OP_IF, condition}, then, otherwise, out);
    }
    if (!is_numeric(then) || !is_numeric(otherwise)) {
        bool same = then.kind == otherwise.kind &&
                    (then.kind == VALUE_NONE || then.refs == otherwise.refs || same_text(then, otherwise));
        if (same) {
            *out = value_copy(then);
            return true;
        }
        in->needs_values = true;
        return REFUSE(in, "this `if` chooses per element, so both sides must be numbers, not %s and %s",
                      describe(in, then).text, describe(in, otherwise).text) ||
               MEND(in->diag,
                    "a condition is a real branch only where it is one truth value that depends on no unknown");
    }
    NodeId a, b;
    Shape shape;
    if (!as_node(in, then, &a) || !as_node(in, otherwise, &b) ||
        !check_broadcast(in, "if", graph_shape(in->graph, a), graph_shape(in->graph, b), &shape) ||
        !check_broadcast(in, "if", graph_shape(in->graph, condition), &shape, &shape)) {
        return false;
    }
    return node_result(in, a == b ? a : graph_if(in->graph, condition, a, b), out);
}

static bool pack_known(Interp *in, const List *list, Shape item, Value *out) {
    Array *array = array_new(in->diag, shape_insert(&item, 0, list->count));
    if (!array) {
        return false;
    }
    array->truth = list->count > 0;
    double *next = array->data;
    for (int64_t i = 0; i < list->count; i++) {
        Value part = list->item[i];
        array->truth &= part.kind == VALUE_ARRAY ? part.array->truth : part.truth;
        next = value_flatten(part, next);
    }
    *out = value_array(array);
    return true;
}

bool pack_list(Interp *in, Value list, Value *out) {
    g_auto(Value) items = list;
    int64_t count = list.list->count;
    Shape shape = count > 0 && is_numeric(list.list->item[0]) ? shape_of(in, list.list->item[0]) : SCALAR;
    bool known = !in->tracing || count == 0 || count > FEW_LITERALS;
    for (int64_t i = 0; i < count; i++) {
        Value item = list.list->item[i];
        Shape own = is_numeric(item) ? shape_of(in, item) : SCALAR;
        if (!is_numeric(item) || !shape_equal(&shape, &own)) {
            *out = value_take(&items);
            return true;
        }
        known &= value_is_numbers(item);
    }
    if (!check_rank(in, shape.rank + 1)) {
        return false;
    }
    if (known) {
        return pack_known(in, list.list, shape, out);
    }
    g_autofree NodeId *parts = g_new(NodeId, count);
    for (int64_t i = 0; i < count; i++) {
        if (!as_node(in, list.list->item[i], &parts[i])) {
            return false;
        }
    }
    return node_result(in, graph_join(in->graph, 0, shape.rank + 1, (int)count, parts), out);
}
