// Built-in functions that tell and change shapes.
#include "interp/function.h"

#include "interp/axes.h"
#include "interp/operate.h"
#include "interp/ranges.h"

static bool builtin_len(Interp *in, Arguments arguments, Value *out) {
    Value value = arguments.value[0];
    int64_t rows =
        value.kind == VALUE_TEXT ? g_utf8_strlen(value.text->chars, (gssize)value.text->length) : rows_of(in, value);
    if (rows < 0) {
        return REFUSE(in, "%s has no length", describe(in, value).text) ||
               MEND(in->diag, "%s",
                    value.kind == VALUE_RECORD ? "its fields differ in their number of rows; take the `len` of one"
                                               : "`len` counts the rows of an array, a list or a table");
    }
    *out = value_number((double)rows);
    return true;
}

static bool builtin_shape(Interp *in, Arguments arguments, Value *out) {
    Value value = arguments.value[0];
    int64_t rows = rows_of(in, value);
    NodeId node;
    if (!is_numeric(value) && rows < 0) {
        return as_node(in, value, &node);
    }
    Shape shape = value.kind == VALUE_RECORD ? MATRIX(rows, value.record->count) : VECTOR(rows);
    shape = is_numeric(value) ? shape_of(in, value) : shape;
    double sizes[MAX_RANK] = {};
    for (int k = 0; k < shape.rank; k++) {
        sizes[k] = (double)shape.dim[k];
    }
    return value_of_numbers(in->diag, VECTOR(shape.rank), sizes, out);
}

static bool builtin_reshape(Interp *in, Arguments arguments, Value *out) {
    NodeId node;
    Shape shape;
    if (!as_node(in, arguments.value[0], &node) || !as_shape(in, arguments.value[1], &shape)) {
        return false;
    }
    if (shape_size(&shape) != graph_size(in->graph, node)) {
        return REFUSE(in, "%s cannot be made into %s", describe(in, value_node(node)).text,
                      shape_describe(&shape).text) ||
               MEND(in->diag, "the sizes must multiply to its %" G_GINT64_FORMAT " elements",
                    graph_size(in->graph, node));
    }
    return node_result(in, graph_reshape(in->graph, node, shape), out);
}

static bool builtin_permute(Interp *in, Arguments arguments, Value *out) {
    NodeId node;
    double numbers[MAX_RANK];
    int count, order[MAX_RANK] = {};
    if (!as_node(in, arguments.value[0], &node) || !as_numbers(in, arguments.value[1], "an axis", &count, numbers)) {
        return false;
    }
    const Shape *shape = graph_shape(in->graph, node);
    Axes named = 0;
    for (int k = 0; k < count; k++) {
        if (!as_axis(in, value_number(numbers[k]), shape, &order[k])) {
            return false;
        }
        named |= 1U << order[k];
    }
    if (count != shape->rank || named != shape_all_axes(shape)) {
        return REFUSE(in, "`permute` needs each of the %d axes of %s once", shape->rank, shape_describe(shape).text) ||
               MEND(in->diag, "list the old axes in their new order, as in `permute(x, 2, 1, 3)`");
    }
    return node_result(in, graph_permute(in->graph, node, order), out);
}

static bool builtin_diag(Interp *in, Arguments arguments, Value *out) {
    static const ViewMap diagonal = {.step = {{1}, {1}}};
    NodeId node;
    if (!as_node(in, arguments.value[0], &node)) {
        return false;
    }
    const Shape *shape = graph_shape(in->graph, node);
    if (shape->rank != 1 && shape->rank != 2) {
        return REFUSE(in, "`diag` needs a vector or a matrix, not %s", shape_describe(shape).text);
    }
    int64_t n = MIN(shape->dim[0], shape->dim[shape->rank - 1]);
    return node_result(in,
                       shape->rank == 1 ? graph_unview(in->graph, node, MATRIX(n, n), &diagonal)
                                        : graph_view(in->graph, node, VECTOR(n), &diagonal),
                       out);
}

// A part with one axis fewer than the others counts as one row or column.
static bool join_arrays(Interp *in, const char *what, const List *parts, Value axis_given, int least_rank, Value *out) {
    g_autofree NodeId *nodes = g_new(NodeId, parts->count);
    Shape widest = {};
    int count = 0, axis = 0;
    for (int64_t k = 0; k < parts->count; k++) {
        if (!as_node(in, parts->item[k], &nodes[count])) {
            return false;
        }
        const Shape *shape = graph_shape(in->graph, nodes[count]);
        // `[]` starts an array of any shape.
        if (shape_equal(shape, &VECTOR(0)) && (count > 0 || k + 1 < parts->count)) {
            continue;
        }
        widest = shape->rank > widest.rank ? *shape : widest;
        count++;
    }
    while (widest.rank < least_rank) {
        widest = shape_insert(&widest, widest.rank, 1);
    }
    if (axis_given.kind != VALUE_NONE && !as_axis(in, axis_given, &widest, &axis)) {
        return false;
    }
    Shape across = shape_reduce(&widest, 1U << axis, false);
    for (int k = 0; k < count; k++) {
        const Shape *shape = graph_shape(in->graph, nodes[k]);
        Shape own = shape->rank == widest.rank ? shape_reduce(shape, 1U << axis, false) : *shape;
        if (shape->rank > 0 && !shape_equal(&own, &across)) {
            return REFUSE(in, "`%s` cannot put %s beside %s", what, shape_describe(shape).text,
                          shape_describe(&widest).text) ||
                   MEND(in->diag, "the parts must agree in every size but that along axis %d", axis + 1);
        }
        nodes[k] = shape->rank == 0 ? graph_broadcast(in->graph, nodes[k], across) : nodes[k];
    }
    return node_result(in, graph_join(in->graph, axis, widest.rank, count, nodes), out);
}

static bool concat(Interp *in, const List *parts, Value axis, Value *out);

static bool concat_tables(Interp *in, const List *parts, Value axis, Value *out) {
    double along = 1;
    if (axis.kind != VALUE_NONE && !as_number(in, axis, "the axis", &along)) {
        return false;
    }
    g_auto(Value) table = value_record();
    const Record *first = parts->item[0].record;
    for (int64_t k = 0; k < parts->count; k++) {
        Value part = parts->item[k];
        bool fits =
            part.kind == VALUE_RECORD && (along == 1 ? part.record->count == first->count
                                                     : along == 2 && rows_of(in, part) == rows_of(in, parts->item[0]));
        for (int i = 0; fits && i < part.record->count; i++) {
            const Field *field = &part.record->field[i];
            fits = along == 1 ? record_find(first, field->name) != nullptr : !record_find(table.record, field->name);
            if (fits && !record_find(table.record, field->name)) {
                record_add(table.record, field->name, along == 1 ? value_list() : value_copy(field->value));
            }
            if (fits && along == 1) {
                list_add(record_find(table.record, field->name)->value.list, value_copy(field->value));
            }
        }
        if (!fits) {
            return REFUSE(in, "these tables do not fit together") ||
                   MEND(in->diag, "to add rows, they need the same columns; to add columns (`axis = 2`), the same rows "
                                  "and other names");
        }
    }
    for (int i = 0; along == 1 && i < table.record->count; i++) {
        g_auto(Value) columns = value_take(&table.record->field[i].value);
        if (!concat(in, columns.list, NO_VALUE, &table.record->field[i].value)) {
            return false;
        }
    }
    *out = value_take(&table);
    return true;
}

static bool concat_lists(Interp *in, const List *parts, Value *out) {
    g_auto(Value) list = value_list();
    for (int64_t k = 0; k < parts->count; k++) {
        Sequence rows = {.count = parts->item[k].kind == VALUE_RECORD ? -1 : rows_of(in, parts->item[k]),
                         .rows = parts->item[k]};
        if (!list_make_room(in->diag, list.list, rows.count)) {
            return false;
        }
        if (rows.count < 0) {
            list_add(list.list, value_copy(rows.rows));
        }
        for (int64_t i = 0; i < rows.count; i++) {
            Value item;
            if (!sequence_item(in, &rows, i, &item)) {
                return false;
            }
            list_add(list.list, item);
        }
    }
    *out = value_take(&list);
    return true;
}

static bool concat(Interp *in, const List *parts, Value axis, Value *out) {
    if (parts->item[0].kind == VALUE_RECORD) {
        return concat_tables(in, parts, axis, out);
    }
    for (int64_t k = 0; k < parts->count; k++) {
        if (!is_numeric(parts->item[k])) {
            return concat_lists(in, parts, out);
        }
    }
    return join_arrays(in, "concat", parts, axis, 1, out);
}

// The arguments, or the items of a single list.
static const List *parts_of(Interp *in, Arguments arguments) {
    const List *parts = arguments.value[0].list;
    if (parts->count == 1 && parts->item[0].kind == VALUE_LIST) {
        parts = parts->item[0].list;
    }
    return parts->count > 0 || REFUSE(in, "`%s` needs something to put together", arguments.callee->head.name)
               ? parts
               : nullptr;
}

static bool builtin_concat(Interp *in, Arguments arguments, Value *out) {
    const List *parts = parts_of(in, arguments);
    return parts && concat(in, parts, arguments.value[1], out);
}

static bool builtin_stack(Interp *in, Arguments arguments, Value *out) {
    const List *parts = parts_of(in, arguments);
    return parts && join_arrays(in, "stack", parts, value_number(2), 2, out);
}

static bool builtin_rank(Interp *in, Arguments arguments, Value *out) {
    NodeId node;
    if (!as_node(in, arguments.value[0], &node)) {
        return false;
    }
    *out = value_number(graph_shape(in->graph, node)->rank);
    return true;
}

// Records and lists are paired leaf by leaf where they are used, which has checks of its own.
static bool builtin_same_shape(Interp *in, Arguments arguments, Value *out) {
    Shape a = shape_of(in, arguments.value[0]), b = shape_of(in, arguments.value[1]);
    *out = value_truth(is_numeric(arguments.value[0]) == is_numeric(arguments.value[1]) && shape_equal(&a, &b));
    return true;
}

static bool builtin_is_class(Interp *in, Arguments arguments, Value *out) {
    NodeId classes;
    int64_t k;
    if (!as_node(in, arguments.value[0], &classes) || !as_count(in, arguments.value[1], "the number of classes", &k) ||
        !check_rank(in, graph_shape(in->graph, classes)->rank + 1)) {
        return false;
    }
    classes = graph_insert_axis(in->graph, classes, graph_shape(in->graph, classes)->rank);
    return node_result(in, graph_binary(in->graph, OP_EQ, classes, graph_range(in->graph, 1, k)), out);
}

const Builtin shape_builtins[] = {
    {"len", "x", builtin_len, .help = "The rows of an array, a list or a table, or the characters of a text.",
     .example = "len([[1, 2], [3, 4], [5, 6]])"},
    {"shape", "x", builtin_shape, .help = "The size along each axis, as a vector; for a table, its rows and columns.",
     .example = "shape(zeros(2, 3))"},
    {"reshape", "x, sizes...", builtin_reshape, .help = "The same elements, row by row, in another shape.",
     .example = "reshape(1..6, 2, 3)"},
    {"permute", "x, axes...", builtin_permute, .help = "Reorders the axes: list the old ones in their new order.",
     .example = "shape(permute(zeros(2, 3, 4), 2, 1, 3))"},
    {"diag", "x", builtin_diag, .help = "The diagonal of a matrix, or the diagonal matrix of a vector.",
     .example = "diag([1, 2])"},
    {"concat", "parts..., axis?", builtin_concat,
     .help = "Arrays, lists or tables one after another along an axis, the first unless another is given.",
     .example = "concat([1, 2], [3], 4)"},
    {"stack", "columns...", builtin_stack, .help = "Vectors side by side, as the columns of a matrix.",
     .example = "stack([1, 2, 3], ones(3))"},
    {"_rank", "x", .call = builtin_rank},
    {"_same_shape", "a, b", .call = builtin_same_shape},
    {"_is_class", "classes, k", .call = builtin_is_class},
    {},
};
