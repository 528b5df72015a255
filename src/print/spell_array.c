// Operations on whole arrays, in terms of the library.
#include "print/spell.h"

#include "simplify/views.h"

#include <string.h>

// `function(first, extents...)`; `first` may be null.
static Phrase *call_with_shape(Phrases *p, const char *function, Phrase *first, const Shape *shape) {
    Phrase *arguments[MAX_RANK + 1] = {first};
    int count = first != nullptr;
    for (int d = 0; d < shape->rank; d++) {
        arguments[count++] = phrase_number(p, shape->dim[d]);
    }
    return phrase_call(p, function, count, arguments);
}

static Phrase *axis_argument(Phrases *p, int axis) {
    const char *pattern = p->notation == NOTATION_PLAIN ? "axis = $0" : "\\mathrm{axis} = $0";
    return phrase_fragment(p, pattern, PARTS(phrase_number(p, axis + 1)));
}

// LaTeX sets a vector as a column, and the vectors inside a matrix as its rows.
static Phrase *spell_list(Phrases *p, int count, Phrase *const *items, bool are_rows) {
    if (p->notation == NOTATION_PLAIN) {
        return SAY(p, LEVEL_ATOM, "[$0]", "", phrase_series(p, ", ", count, items));
    }
    Phrase **rows = ARENA_NEW(&p->arena, Phrase *, count + 1);
    for (int k = 0; k < count; k++) {
        rows[k] = items[k];
        if (are_rows && items[k]->count == 1 && g_str_has_prefix(items[k]->pattern, "\\begin{bmatrix}")) {
            rows[k] = phrase_series(p, " & ", items[k]->part[0]->count, items[k]->part[0]->part);
        } else if (are_rows) {
            rows[k] = SAY(p, LEVEL_POWER, "", "$9^{\\top}", items[k]);
        } else if (items[k]->first == '[') {
            rows[k] = SAY(p, LEVEL_ATOM, "", "{$0}", items[k]);
        }
    }
    return SAY(p, LEVEL_ATOM, "", "\\begin{bmatrix} $0 \\end{bmatrix}", phrase_series(p, " \\\\ ", count, rows));
}

Phrase *spell_numbers(Phrases *p, const Shape *shape, const double *numbers, bool truth) {
    if (shape->rank == 0) {
        return truth ? phrase_name(p, numbers[0] != 0 ? "true" : "false") : phrase_number(p, numbers[0]);
    }
    if (shape_size(shape) == 0) {
        return call_with_shape(p, "zeros", nullptr, shape);
    }
    Shape inner = shape_part(shape, 1, shape->rank);
    g_autofree Phrase **items = g_new(Phrase *, shape->dim[0]);
    for (int64_t i = 0; i < shape->dim[0]; i++) {
        items[i] = spell_numbers(p, &inner, numbers + i * shape_size(&inner), truth);
    }
    return spell_list(p, shape->dim[0], items, shape->rank == 2);
}

Phrase *spell_range(Phrases *p, double first, int64_t count) {
    return SAY(p, LEVEL_RANGE, "$6..$6", "$6, \\ldots, $6", phrase_number(p, first),
               phrase_number(p, first + count - 1));
}

static Phrase *spell_index(Phrases *p, Phrase *a, int count, Phrase *const *indices) {
    Phrase *list = phrase_series(p, ", ", count, indices);
    return SAY(p, LEVEL_ATOM, "$9[$0]", a->last == '}' || a->count ? "{$9}_{$0}" : "$9_{$0}", a, list);
}

static Phrase *spell_transpose(Phrases *p, Phrase *a) {
    return SAY(p, p->notation == NOTATION_PLAIN ? LEVEL_ATOM : LEVEL_POWER, "$9'", "$9^{\\top}", a);
}

static Phrase *bound_name(Phrases *p, const char *stem) {
    Phrase *name = phrase_name(p, phrases_free_name(p, stem));
    name->is_bound = true;
    return name;
}

static Phrase *plus_multiple(Phrases *p, Phrase *sum, int64_t step, Phrase *index) {
    Phrase *term = phrase_number(p, llabs(step));
    if (index) {
        term = llabs(step) == 1 ? index : SAY(p, LEVEL_PRODUCT, "$7*$8", "$7 $8", term, index);
    }
    if (!sum) {
        return step < 0 ? SAY(p, LEVEL_PRODUCT, "-$7", "-$7", term) : term;
    }
    return phrase_new(p, LEVEL_SUM, step < 0 ? "$6 - $7" : "$6 + $7", PARTS(sum, term));
}

// Any view, as nested comprehensions.
static Phrase *spell_comprehension(Phrases *p, Phrase *a, const Shape *wide, const Shape *narrow, const ViewMap *map) {
    static const char *const stems[MAX_RANK] = {"i", "j", "k", "l", "m", "n", "p", "q"};
    Phrase *counter[MAX_RANK], *index[MAX_RANK];
    for (int d = 0; d < narrow->rank; d++) {
        counter[d] = bound_name(p, stems[d]);
    }
    for (int k = 0; k < wide->rank; k++) {
        int64_t offset = map->start[k] + 1;
        index[k] = nullptr;
        for (int d = 0; d < narrow->rank; d++) {
            offset -= map->step[k][d];
            index[k] = map->step[k][d] ? plus_multiple(p, index[k], map->step[k][d], counter[d]) : index[k];
        }
        index[k] = offset || !index[k] ? plus_multiple(p, index[k], offset, nullptr) : index[k];
    }
    Phrase *body = spell_index(p, a, wide->rank, index);
    for (int d = narrow->rank - 1; d >= 0; d--) {
        body = SAY(p, LEVEL_ATOM, "[$0 for $0 in $0]", "\\left[$0\\right]_{$0 = $0}", body, counter[d],
                   spell_range(p, 1, narrow->dim[d]));
    }
    body->is_bound = a->is_bound;
    return body;
}

static Phrase *spell_reshape(Phrases *p, Phrase *a, int rank, const Shape *shape) {
    if (rank == 1 && shape->rank == 2 && (shape->dim[0] == 1 || shape->dim[1] == 1)) {
        return CALL(p, shape->dim[1] == 1 ? "col" : "row", a);
    }
    return call_with_shape(p, "reshape", a, shape);
}

static Phrase *spell_fill(Phrases *p, Phrase *a, const Shape *shape) {
    if (a->count == 0 && (strcmp(a->pattern, "0") == 0 || strcmp(a->pattern, "1") == 0)) {
        return call_with_shape(p, a->first == '0' ? "zeros" : "ones", nullptr, shape);
    }
    return SAY(p, LEVEL_PRODUCT, "$7*$8", "$7 \\cdot $8", a, call_with_shape(p, "ones", nullptr, shape));
}

static Phrase *spell_slices(Phrases *p, Phrase *a, const Shape *wide, const Shape *narrow, const Slicing *slicing) {
    Phrase *index[MAX_RANK];
    int count = 0;
    for (int k = 0; k < wide->rank; k++) {
        int d = slicing->axis[k];
        bool is_whole = d >= 0 && narrow->dim[d] == wide->dim[k];
        count = is_whole ? count : k + 1;
        if (d < 0) {
            index[k] = phrase_number(p, slicing->start[k] + 1);
        } else {
            index[k] = is_whole ? phrase_text(p, ":") : spell_range(p, slicing->start[k] + 1, narrow->dim[d]);
        }
    }
    return count ? spell_index(p, a, count, index) : a;
}

// Slices, then a permutation, then new axes, then a broadcast: whichever of them the view has.
static Phrase *spell_view(Phrases *p, Phrase *a, const Shape *wide, const Shape *narrow, const ViewMap *map) {
    Slicing slicing;
    if (view_is_diagonal(wide, narrow, map)) {
        return CALL(p, "diag", a);
    }
    if (!view_as_slicing(wide, narrow, map, &slicing)) {
        return spell_comprehension(p, a, wide, narrow, map);
    }
    a = spell_slices(p, a, wide, narrow, &slicing);
    Shape unstretched = *narrow;
    Phrase *order[MAX_RANK + 1] = {a};
    int rank = 0, moved = 0;
    for (int d = 0; d < narrow->rank; d++) {
        int place = 0, k = 0;
        for (; k < wide->rank && slicing.axis[k] != d; k++) {
            place += slicing.axis[k] >= 0;
        }
        if (k == wide->rank) {
            unstretched.dim[d] = 1;
        } else {
            moved += place != rank;
            order[++rank] = phrase_number(p, place + 1);
        }
    }
    if (moved) {
        a = rank == 2 ? spell_transpose(p, a) : phrase_call(p, "permute", rank + 1, order);
    }
    if (rank == 0) {
        return narrow->rank ? spell_fill(p, a, narrow) : a;
    }
    if (rank < narrow->rank) {
        a = spell_reshape(p, a, rank, &unstretched);
    }
    if (shape_equal(&unstretched, narrow)) {
        return a;
    }
    return SAY(p, LEVEL_PRODUCT, "$8*$+8", "$8 \\odot $+8", call_with_shape(p, "ones", nullptr, narrow), a);
}

// The transpose of `picked`, which picks elements of `z`, applied to `a`.
static Phrase *spell_placed(Phrases *p, Phrase *z, Phrase *picked, const Shape *shape, Phrase *a) {
    Phrase *function = SAY(p, LEVEL_ANY, "$0 -> $0", "$0 \\mapsto $0", z, picked);
    function->is_bound = false;
    return CALL(p, "vjp", function, call_with_shape(p, "zeros", nullptr, shape), a);
}

static Phrase *spell_unview(Phrases *p, Graph *graph, NodeId id, Phrase *a) {
    const Node *node = graph_node(graph, id);
    const Shape *wide = node->shape, *narrow = graph_shape(graph, node->operand[0]);
    ViewMap map = node_map(graph, node);
    Slicing slicing;
    if (view_is_diagonal(wide, narrow, &map)) {
        return CALL(p, "diag", a);
    }
    if (wide->rank == 1 && narrow->rank <= 1 && view_as_slicing(wide, narrow, &map, &slicing) &&
        (narrow->rank == 0 || slicing.axis[0] == 0)) {
        int64_t before = map.start[0], after = wide->dim[0] - before - shape_size(narrow);
        a = narrow->rank ? a : spell_list(p, 1, &a, false);
        a = before ? CALL(p, "concat", call_with_shape(p, "zeros", nullptr, &VECTOR(before)), a) : a;
        return after ? CALL(p, "concat", a, call_with_shape(p, "zeros", nullptr, &VECTOR(after))) : a;
    }
    Phrase *z = bound_name(p, "z");
    return spell_placed(p, z, spell_view(p, z, wide, narrow, &map), wide, a);
}

// Several arrays of indices pick a block, so indices that go together become one index into the flattened axes.
static Phrase *spell_gather(Phrases *p, const Graph *graph, const Node *node, const Shape *shape, Phrase *a,
                            Phrase **index) {
    int count = node->arity - 1, arrays = 0;
    for (int k = 0; k < count; k++) {
        arrays += graph_shape(graph, node->operand[k + 1])->rank > 0;
    }
    if (arrays <= 1) {
        return spell_index(p, a, count, index);
    }
    Shape flat = shape_part(shape, count - 1, shape->rank);
    Phrase *place = index[0];
    flat.dim[0] = shape->dim[0];
    for (int k = 1; k < count; k++) {
        flat.dim[0] *= shape->dim[k];
        place = SAY(p, LEVEL_SUM, "$9*($6 - 1) + $+7", "$9 \\left($6 - 1\\right) + $+7",
                    phrase_number(p, shape->dim[k]), place, index[k]);
    }
    return spell_index(p, call_with_shape(p, "reshape", a, &flat), 1, &place);
}

static Phrase *spell_join(Phrases *p, const Graph *graph, const Node *node, Phrase **operand) {
    int rank = node->shape->rank;
    bool are_items = true;
    for (int k = 0; k < node->arity; k++) {
        are_items &= graph_shape(graph, node->operand[k])->rank < rank;
    }
    if (are_items && node->axis == 0) {
        return spell_list(p, node->arity, operand, rank == 2);
    }
    if (are_items && rank == 2) {
        return spell_transpose(p, spell_list(p, node->arity, operand, true));
    }
    Phrase *joined = nullptr;
    for (int k = 0; k < node->arity; k++) {
        const Shape *shape = graph_shape(graph, node->operand[k]);
        Phrase *part = operand[k];
        if (shape->rank < rank) {
            Shape raised = shape_insert(shape, node->axis, 1);
            part = node->axis == 0 ? spell_list(p, 1, &part, rank == 2) : spell_reshape(p, part, shape->rank, &raised);
        }
        if (joined) {
            part = node->axis ? CALL(p, "concat", joined, part, axis_argument(p, node->axis))
                              : CALL(p, "concat", joined, part);
        }
        joined = part;
    }
    return joined;
}

static Phrase *spell_reduction(Phrases *p, const Node *node, const Shape *shape, Phrase *a) {
    const char *function = op_info[node->op].name;
    if (node->axes == shape_all_axes(shape)) {
        return node->op == OP_NORM ? SAY(p, LEVEL_ATOM, "norm($0)", "\\left\\|$0\\right\\|", a) : CALL(p, function, a);
    }
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        a = node->axes >> axis & 1 ? CALL(p, function, a, axis_argument(p, axis)) : a;
    }
    return a;
}

static Phrase *spell_cumsum(Phrases *p, const Node *node, Phrase *a) {
    bool is_vector = node->shape->rank == 1;
    Phrase *running = is_vector ? CALL(p, "cumsum", a) : CALL(p, "cumsum", a, axis_argument(p, node->axis));
    if (!node->reversed) {
        return running;
    }
    Phrase *keep = phrase_fragment(p, "$0 = $0", PARTS(phrase_name(p, "keep"), phrase_name(p, "true")));
    Phrase *total = is_vector ? CALL(p, "sum", a) : CALL(p, "sum", a, axis_argument(p, node->axis), keep);
    return phrase_new(p, LEVEL_SUM, "$6 - $7 + $+7", PARTS(total, running, a));
}

static Phrase *spell_matmul(Phrases *p, const Graph *graph, const Node *node, Phrase *a, Phrase *b) {
    // A vector on the left is a row, and people write it so.
    const Node *left = graph_node(graph, node->operand[0]);
    bool is_chain = left->op == OP_MATMUL && (left->shape->rank > 1 || graph_shape(graph, left->operand[0])->rank == 1);
    a = left->shape->rank == 1 && !is_chain ? spell_transpose(p, a) : a;
    return SAY(p, LEVEL_PRODUCT, is_chain ? "$7 @ $+8" : "$8 @ $+8", is_chain ? "$7 $+8" : "$8 $+8", a, b);
}

Phrase *spell_array_op(Phrases *p, Graph *graph, NodeId id, Phrase **operand) {
    const Node *node = graph_node(graph, id);
    const Shape *shape = node->arity ? graph_shape(graph, node->operand[0]) : node->shape;
    Phrase *a = operand[0];
    if (graph_is_eye(graph, id)) {
        return SAY(p, LEVEL_ATOM, "eye($0)", "I_{$0}", phrase_number(p, node->shape->dim[0]));
    }
    if (op_is_reduction(node->op)) {
        return spell_reduction(p, node, shape, a);
    }
    switch (node->op) {
    case OP_CUMSUM: return spell_cumsum(p, node, a);
    case OP_RESHAPE: return spell_reshape(p, a, shape->rank, node->shape);
    case OP_VIEW: {
        ViewMap map = node_map(graph, node);
        return graph_is_transpose(graph, id) ? spell_transpose(p, a) : spell_view(p, a, shape, node->shape, &map);
    }
    case OP_UNVIEW: return spell_unview(p, graph, id, a);
    case OP_GATHER: return spell_gather(p, graph, node, shape, a, operand + 1);
    case OP_SCATTER: {
        Phrase *z = bound_name(p, "z");
        return spell_placed(p, z, spell_gather(p, graph, node, node->shape, z, operand + 1), node->shape, a);
    }
    case OP_JOIN: return spell_join(p, graph, node, operand);
    case OP_MATMUL: return spell_matmul(p, graph, node, a, operand[1]);
    case OP_INV: return SAY(p, p->notation == NOTATION_PLAIN ? LEVEL_ATOM : LEVEL_POWER, "inv($0)", "$9^{-1}", a);
    case OP_COFACTORS:
        return SAY(p, LEVEL_PRODUCT, "$9*$9", "$9 $8", CALL(p, "det", a),
                   spell_transpose(p, SAY(p, LEVEL_ATOM, "inv($0)", "\\left($9^{-1}\\right)", a)));
    default: return phrase_call(p, op_info[node->op].name, node->arity, operand);
    }
}
