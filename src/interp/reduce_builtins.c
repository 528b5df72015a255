// Built-in functions along axes.
#include "interp/function.h"

#include "interp/axes.h"
#include "interp/operate.h"

#include <string.h>

typedef struct {
    Interp *in;
    Op op;
    GArray *parts;
} Gathering;

static bool check_not_empty(Interp *in, Op op, const Shape *shape, Axes axes) {
    Shape reduced = shape_reduce(shape, ~axes, false);
    return (op != OP_LARGEST && op != OP_SMALLEST) || shape_size(&reduced) > 0 ||
           REFUSE(in, "an empty array has no `%s`", op_info[op].name) || MEND(in->diag, "test its `len` first");
}

static bool reduce_leaf(void *context, Value leaf, const char *, Value *) {
    const Gathering *gathering = context;
    Graph *graph = gathering->in->graph;
    NodeId node;
    if (!as_node(gathering->in, leaf, &node) || !check_not_empty(gathering->in, gathering->op, graph_shape(graph, node),
                                                                 shape_all_axes(graph_shape(graph, node)))) {
        return false;
    }
    node = graph_reduce_all(graph, gathering->op, node);
    g_array_append_val(gathering->parts, node);
    return true;
}

// Each of these reductions, applied to its own results for the parts, gives its result for the whole.
static bool reduce_tree(Interp *in, Op op, Value tree, Value *out) {
    g_autoptr(GArray) parts = g_array_new(false, false, sizeof(NodeId));
    if (!value_map_leaves(tree, nullptr, reduce_leaf, &(Gathering){in, op, parts}, nullptr)) {
        return false;
    }
    const NodeId *part = (const NodeId *)parts->data;
    NodeId all = parts->len ? graph_join(in->graph, 0, 1, (int)parts->len, part) : graph_fill(in->graph, 0, VECTOR(0));
    return check_not_empty(in, op, graph_shape(in->graph, all), 1) &&
           node_result(in, graph_reduce_all(in->graph, op, all), out);
}

// A sum of a few formulas is written out, so that it reads and differentiates as one.
static NodeId sum_of_terms(Graph *graph, NodeId id) {
    constexpr int FEW_TERMS = 8;
    const Node *node = graph_node(graph, id);
    if (node->op != OP_JOIN || node->shape->rank != 1 || node->arity != node->shape->dim[0] ||
        node->arity > FEW_TERMS || node->arity < 2) {
        return NO_NODE;
    }
    NodeId sum = graph_pick(graph, id, 0, 0);
    for (int k = 1; k < node->arity; k++) {
        sum = graph_binary(graph, OP_ADD, sum, graph_pick(graph, id, 0, k));
    }
    return sum;
}

static bool reduce(Interp *in, Op op, Value x, Value axis, Value keep, Value *out) {
    bool is_column = x.kind == VALUE_LIST && x.list->count > 0 && x.list->item[0].kind == VALUE_TEXT;
    if ((x.kind == VALUE_RECORD || x.kind == VALUE_LIST) && !is_column &&
        (axis.kind == VALUE_NONE || rows_of(in, axis) == 0)) {
        g_auto(Value) whole = NO_VALUE;
        if (!reduce_tree(in, op, x, &whole)) {
            return false;
        }
        NodeId terms = op == OP_SUM ? sum_of_terms(in->graph, graph_node(in->graph, whole.node)->operand[0]) : NO_NODE;
        return node_result(in, terms ? terms : whole.node, out);
    }
    NodeId node;
    Axes axes;
    double keeps = 0;
    if (!as_node(in, x, &node) || !as_axes(in, axis, graph_shape(in->graph, node), &axes) ||
        (keep.kind != VALUE_NONE && !as_number(in, keep, "`keep`", &keeps)) ||
        !check_not_empty(in, op, graph_shape(in->graph, node), axes)) {
        return false;
    }
    Shape shape = shape_reduce(graph_shape(in->graph, node), axes, keeps != 0);
    NodeId result = op == OP_SUM ? sum_of_terms(in->graph, node) : NO_NODE;
    if (axes == 0 && graph_node(in->graph, node)->truth) {
        result = graph_binary(in->graph, OP_MUL, graph_number(in->graph, 1), node);
    }
    return node_result(in, graph_reshape(in->graph, result ? result : graph_reduce(in->graph, op, node, axes), shape),
                       out);
}

static bool builtin_reduce(Interp *in, Arguments arguments, Value *out) {
    return reduce(in, (Op)arguments.callee->builtin->variant, arguments.value[0], arguments.value[1],
                  arguments.value[2], out);
}

// Taken two at a time, three that tie would not share the slope equally.
static bool extreme_of_all(Interp *in, Op op, const List *values, Shape shape, Value *out) {
    g_autofree NodeId *parts = g_new(NodeId, values->count);
    for (int64_t k = 0; k < values->count; k++) {
        if (!as_node(in, values->item[k], &parts[k])) {
            return false;
        }
        parts[k] = graph_broadcast(in->graph, parts[k], shape);
    }
    if (!check_rank(in, shape.rank + 1)) {
        return false;
    }
    NodeId all = graph_join(in->graph, 0, shape.rank + 1, (int)values->count, parts);
    return node_result(in, graph_reduce(in->graph, op == OP_MAX ? OP_LARGEST : OP_SMALLEST, all, 1), out);
}

// Of one array, a reduction; of several, per element.
static bool builtin_extreme(Interp *in, Arguments arguments, Value *out) {
    const List *values = arguments.value[0].list;
    Op op = (Op)arguments.callee->builtin->variant;
    if (values->count == 1) {
        return reduce(in, op == OP_MAX ? OP_LARGEST : OP_SMALLEST, values->item[0], arguments.value[1],
                      arguments.value[2], out);
    }
    if (values->count == 0 || arguments.value[1].kind != VALUE_NONE || arguments.value[2].kind != VALUE_NONE) {
        return REFUSE(in, "`%s` takes one array, perhaps with an axis, or several to compare per element",
                      op_info[op].name) ||
               MEND(in->diag, "write `%s(A, axis = 1)` or `%s(a, b)`", op_info[op].name, op_info[op].name);
    }
    g_auto(Value) result = value_copy(values->item[0]);
    for (int64_t k = 1; k < values->count; k++) {
        g_auto(Value) so_far = value_take(&result);
        if (!operate(in, op, so_far, values->item[k], &result)) {
            return false;
        }
    }
    if (values->count > 2 && result.kind == VALUE_NODE) {
        return extreme_of_all(in, op, values, shape_of(in, result), out);
    }
    *out = value_take(&result);
    return true;
}

// The array and the one axis to work along: with none given, all the elements as a vector.
static bool along_one_axis(Interp *in, Arguments arguments, NodeId *node, int *axis) {
    if (!as_node(in, arguments.value[0], node)) {
        return false;
    }
    if (arguments.value[1].kind == VALUE_NONE || rows_of(in, arguments.value[1]) == 0) {
        *node = graph_reshape(in->graph, *node, VECTOR(graph_size(in->graph, *node)));
        *axis = 0;
        return true;
    }
    return as_axis(in, arguments.value[1], graph_shape(in->graph, *node), axis);
}

static bool builtin_cumsum(Interp *in, Arguments arguments, Value *out) {
    NodeId node;
    int axis;
    return along_one_axis(in, arguments, &node, &axis) &&
           node_result(in, graph_cumsum(in->graph, node, axis, false), out);
}

// The positions along an axis, shaped to broadcast against the array.
static NodeId positions_along(Graph *graph, const Shape *shape, int axis) {
    return graph_reshape(graph, graph_range(graph, 1, shape->dim[axis]), shape_reduce(shape, ~(1U << axis), true));
}

static int compare_text(const void *a, const void *b) {
    return strcmp(((const Value *)a)->text->chars, ((const Value *)b)->text->chars);
}

static bool sort_text(Interp *in, Value list, Value *out) {
    for (int64_t i = 0; i < list.list->count; i++) {
        if (list.list->item[i].kind != VALUE_TEXT) {
            return REFUSE(in, "only numbers and texts have an order, and this list holds %s",
                          describe(in, list.list->item[i]).text);
        }
    }
    *out = value_copy(list);
    if (!value_unshare(in->diag, out)) {
        value_clear(out);
        return false;
    }
    if (list.list->count > 1) {
        qsort(out->list->item, out->list->count, sizeof(Value), compare_text);
    }
    return true;
}

static bool builtin_sort(Interp *in, Arguments arguments, Value *out) {
    bool gives_order = arguments.callee->builtin->variant;
    if (arguments.value[0].kind == VALUE_LIST && !gives_order) {
        return sort_text(in, arguments.value[0], out);
    }
    Graph *graph = in->graph;
    NodeId node, indices[MAX_RANK];
    int axis;
    if (!along_one_axis(in, arguments, &node, &axis)) {
        return false;
    }
    int last = graph_shape(graph, node)->rank - 1;
    node = graph_move_axis(graph, node, axis, last);
    for (int k = 0; k <= last; k++) {
        indices[k] = k == last ? graph_argsort(graph, node) : positions_along(graph, graph_shape(graph, node), k);
    }
    node = gives_order ? graph_argsort(graph, node) : graph_gather(graph, node, last + 1, indices);
    return node_result(in, graph_move_axis(graph, node, last, axis), out);
}

static bool builtin_positions(Interp *in, Arguments arguments, Value *out) {
    NodeId node;
    int axis;
    if (!along_one_axis(in, arguments, &node, &axis)) {
        return false;
    }
    Shape shape = shape_of(in, arguments.value[0]);
    NodeId positions = positions_along(in->graph, graph_shape(in->graph, node), axis);
    return node_result(
        in, graph_shape(in->graph, node)->rank == shape.rank ? positions : graph_reshape(in->graph, positions, shape),
        out);
}

static bool builtin_count(Interp *in, Arguments arguments, Value *out) {
    NodeId node;
    Axes axes;
    if (!as_node(in, arguments.value[0], &node) ||
        !as_axes(in, arguments.value[1], graph_shape(in->graph, node), &axes)) {
        return false;
    }
    Shape reduced = shape_reduce(graph_shape(in->graph, node), ~axes, false);
    *out = value_number((double)shape_size(&reduced));
    return true;
}

const Builtin reduce_builtins[] = {
    {"sum", "x, axis?, keep?", builtin_reduce, .variant = OP_SUM,
     .help = "The sum of all elements, of a record's too, or along an axis, which `keep = true` keeps with length 1.",
     .example = "sum([[1, 2], [3, 4]], axis = 1)\nsum(i^2 for i in 1..10)"},
    {"prod", "x, axis?, keep?", builtin_reduce, .variant = OP_PRODUCT,
     .help = "The product of all elements, or along an axis.", .example = "prod(1..5)"},
    {"max", "x..., axis?, keep?", builtin_extreme, .variant = OP_MAX, .is_op = true,
     .help = "The largest element, or the largest along an axis; of several arguments, the largest per element. Ties "
             "share the slope equally.",
     .example = "max([3, 1, 4])\nmax([3, -1, 4], 0)"},
    {"min", "x..., axis?, keep?", builtin_extreme, .variant = OP_MIN, .is_op = true,
     .help = "The smallest element, or the smallest along an axis; of several arguments, the smallest per element.",
     .example = "min([[3, 1], [0, 4]], axis = 2)"},
    {"logsumexp", "x, axis?, keep?", builtin_reduce, .variant = OP_LOGSUMEXP,
     .help = "log(sum(exp(x))), a smooth maximum that does not overflow.", .example = "logsumexp([1000, 1000])"},
    {"cumsum", "x, axis?", builtin_cumsum, .help = "The running sums of all elements, or along an axis.",
     .example = "cumsum([1, 2, 3])"},
    {"sort", "x, axis?", builtin_sort,
     .help = "All elements, or those along an axis, in rising order with nan last; texts too.",
     .example = "sort([3, 1, 2])"},
    {"argsort", "x, axis?", builtin_sort, .variant = true,
     .help = "The positions that put the elements in rising order; `d[argsort(d.x)]` sorts a table.",
     .example = "argsort([3, 1, 2])"},
    {"_length", "x, axis, keep", builtin_reduce, .variant = OP_NORM},
    {"_positions", "x, axis", .call = builtin_positions},
    {"_count", "x, axis", .call = builtin_count},
    {},
};
