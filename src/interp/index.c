// Reading the parts of a value.
#include "interp/index.h"

#include "base/number.h"
#include "graph/affine.h"
#include "graph/template.h"
#include "interp/names.h"
#include "interp/operate.h"
#include "interp/patch.h"
#include "interp/ranges.h"
#include "interp/setting.h"

#include <inttypes.h>
#include <math.h>

constexpr size_t LONGEST_FIELD_LIST = 200;

static bool check_position(Interp *in, double index, int64_t extent) {
    if (index >= 1 && index <= (double)extent && index == floor(index)) {
        return true;
    }
    NumberText text = number_exact(index);
    if (index != floor(index)) {
        return REFUSE(in, "an index must be a whole number, and this is %s", text.text) ||
               MEND(in->diag, "round it with `round` or `floor`");
    }
    if (index < 1) {
        return REFUSE(in, "there is no index %s: indices start at 1", text.text) ||
               MEND(in->diag, "the first is `[1]`, and the last `[end]`");
    }
    return REFUSE(in, "index %s is past the end: the length is %" PRId64, text.text, extent) ||
           MEND(in->diag, "the last is `[end]`");
}

static bool is_truth(const Interp *in, Value value) {
    if (value.kind == VALUE_NODE) {
        return graph_node(in->graph, value.node)->truth;
    }
    return value.kind == VALUE_ARRAY ? value.array->truth : value.kind == VALUE_NUMBER && value.truth;
}

bool index_position(Interp *in, Value index, int64_t extent, int64_t *out) {
    g_auto(Value) known = value_copy(index);
    double number = index.number;
    if (index.kind != VALUE_NUMBER &&
        !(settle_steps(in, &known, "this index") && as_number(in, known, "this index", &number))) {
        return false;
    }
    if (known.truth) {
        return REFUSE(in, "one truth value is no index") || MEND(in->diag, "write `if ... then x[1] else x[2]`");
    }
    *out = (int64_t)fmin(fmax(number - 1, 0), (double)extent);
    return check_position(in, number, extent);
}

static bool is_known_number(const Interp *in, Value value) {
    const Node *node = value.kind == VALUE_NODE ? graph_node(in->graph, value.node) : nullptr;
    return value.kind == VALUE_NUMBER || (node && !node->open && node->shape->rank == 0);
}

bool index_block(Interp *in, const Shape *shape, int count, const Value *indices, int64_t *out) {
    int64_t block = count <= shape->rank ? 0 : -1;
    for (int k = 0; k < count && block >= 0; k++) {
        int64_t position = 0;
        if (!is_known_number(in, indices[k])) {
            block = -1;
        } else if (index_position(in, indices[k], shape->dim[k], &position)) {
            block = block * shape->dim[k] + position;
        } else {
            return false;
        }
    }
    *out = block;
    return true;
}

// The positions, from 1, where a known mask holds.
static bool positions_of_mask(Interp *in, Value index, int64_t extent, NodeId *out) {
    g_auto(Value) mask = value_copy(index);
    if (!settle_steps(in, &mask, "how many elements this mask picks")) {
        return MEND(in->diag, "keep every element, and choose its value: `if ... then x else 0`");
    }
    if (mask.array->size != extent) {
        return REFUSE(in, "this mask has %" PRId64 " truth values, for %" PRId64 " elements", mask.array->size,
                      extent) ||
               MEND(in->diag, "make the mask from the array that it picks from");
    }
    int64_t count = 0;
    for (int64_t i = 0; i < extent; i++) {
        count += mask.array->data[i] != 0;
    }
    g_autoptr(Array) positions = array_new(in->diag, VECTOR(count));
    if (!positions) {
        return false;
    }
    for (int64_t i = 0, next = 0; next < count; i++) {
        positions->data[next] = (double)i + 1;
        next += mask.array->data[i] != 0;
    }
    *out = graph_data(in->graph, nullptr, positions);
    return true;
}

// An index along one axis as a node of positions, checked as far as they are known.
static bool index_node(Interp *in, Value index, int64_t extent, NodeId *out) {
    Graph *graph = in->graph;
    if (is_known_number(in, index)) {
        int64_t position;
        bool ok = index_position(in, index, extent, &position);
        *out = ok ? graph_number(graph, (double)position + 1) : NO_NODE;
        return ok;
    }
    if (!as_node(in, index, out)) {
        return false;
    }
    const Node *node = graph_node(graph, *out);
    if (node->truth) {
        int64_t position;
        return node->shape->rank > 0 ? positions_of_mask(in, value_node(*out), extent, out)
                                     : index_position(in, index, extent, &position);
    }
    if (node->open) {
        Holes holes = {.HOLE('i') = *out, .HOLE('n') = graph_number(graph, (double)extent)};
        comprehension_forbid(in, template_build(graph, "i < 1 or i > n or i != floor(i)", &holes, graph_elementwise));
        return true;
    }
    Affine affine;
    if (shape_size(node->shape) > 0 && graph_affine(graph, *out, node->shape, &affine)) {
        Extremes reach = affine_extremes(&affine, node->shape);
        if (reach.whole) {
            return check_position(in, reach.low, extent) && check_position(in, reach.high, extent);
        }
    }
    g_auto(Value) known = value_node(*out);
    if (!settle(in, &known)) {
        return false;
    }
    for (int64_t i = 0; i < known.array->size; i++) {
        if (!check_position(in, known.array->data[i], extent)) {
            return false;
        }
    }
    return as_node(in, node->op == OP_DATA ? value_node(*out) : known, out);
}

// A mask with several axes picks elements from as many.
static bool index_by_grid(Interp *in, NodeId a, Value mask, Value *out) {
    const Shape *shape = graph_shape(in->graph, a);
    Shape grid = shape_of(in, mask), leading = shape_part(shape, 0, MIN(grid.rank, shape->rank));
    if (!shape_equal(&grid, &leading)) {
        return REFUSE(in, "this mask is %s, which does not fit %s", shape_describe(&grid).text,
                      shape_describe(shape).text) ||
               MEND(in->diag, "make the mask from the array that it picks from");
    }
    Shape rest = shape_part(shape, grid.rank, shape->rank);
    NodeId positions, flat = graph_reshape(in->graph, a, shape_insert(&rest, 0, shape_size(&grid)));
    return positions_of_mask(in, mask, shape_size(&grid), &positions) &&
           node_result(in, graph_gather(in->graph, flat, 1, &positions), out);
}

static bool gather_along(Interp *in, NodeId *a, int axis, NodeId index) {
    Graph *graph = in->graph;
    int added = graph_shape(graph, index)->rank;
    if (!check_rank(in, graph_shape(graph, *a)->rank - 1 + added)) {
        return false;
    }
    *a = graph_gather(graph, graph_move_axis(graph, *a, axis, 0), 1, &index);
    for (int k = 0; k < axis; k++) {
        *a = graph_move_axis(graph, *a, added + k, k);
    }
    return true;
}

static bool index_array(Interp *in, NodeId a, int count, const Value *indices, Value *out) {
    Graph *graph = in->graph;
    const Shape *shape = graph_shape(graph, a);
    if (count > shape->rank) {
        return REFUSE(in, "%s has no place for %d %s", shape_describe(shape).text, count,
                      count > 1 ? "indices" : "index") ||
               MEND(in->diag, "%s",
                    graph_node(graph, a)->op == OP_UNKNOWN
                        ? "an unknown gets its shape from a point, as in `from x = zeros(3)` or `at x = [1, 2]`"
                        : "give at most one index for each axis; to multiply, write `*`");
    }
    if (count == 1 && is_truth(in, indices[0]) && shape_of(in, indices[0]).rank > 1) {
        return index_by_grid(in, a, indices[0], out);
    }
    // Single positions go first and together, so that the rest is picked from as little as possible.
    NodeId single[MAX_RANK], others[MAX_RANK] = {};
    int singles = 0, rest = 0;
    for (int k = 0; k < count; k++) {
        NodeId index = NO_NODE;
        if (indices[k].kind != VALUE_NONE && !index_node(in, indices[k], shape->dim[k], &index)) {
            return false;
        }
        if (index && graph_shape(graph, index)->rank == 0) {
            a = k == singles ? a : graph_move_axis(graph, a, k, singles);
            single[singles++] = index;
        } else {
            others[rest++] = index;
        }
    }
    a = singles ? graph_gather(graph, a, singles, single) : a;
    while (rest-- > 0) {
        if (others[rest] && !gather_along(in, &a, rest, others[rest])) {
            return false;
        }
    }
    return node_result(in, a, out);
}

static bool index_list(Interp *in, Value list, int count, const Value *indices, Value *out) {
    if (count > 1) {
        return REFUSE(in, "a list takes one index") ||
               MEND(in->diag, "write `list[i][j]`; its items differ in kind or shape, so it is no matrix");
    }
    int64_t extent = list.list->count, position;
    if (indices[0].kind != VALUE_NONE && shape_of(in, indices[0]).rank == 0) {
        if (!index_position(in, indices[0], extent, &position)) {
            return false;
        }
        *out = value_copy(list.list->item[position]);
        return true;
    }
    g_auto(Value) picked = NO_VALUE;
    if (!index_array(in, graph_range(in->graph, 0, extent), 1, indices, &picked) ||
        !settle_steps(in, &picked, "this index into a list")) {
        return false;
    }
    g_autofree int64_t *rows = g_new(int64_t, picked.array->size + 1);
    for (int64_t i = 0; i < picked.array->size; i++) {
        rows[i] = (int64_t)picked.array->data[i];
    }
    return value_pick_rows(in->diag, list, picked.array->size, rows, out);
}

static bool index_record(Interp *in, Value record, int count, const Value *indices, Value *out) {
    if (count == 1 && indices[0].kind == VALUE_TEXT) {
        Field *field;
        if (!field_find(in, record, name_of(indices[0].text->chars), &field)) {
            return false;
        }
        *out = value_copy(field->value);
        return true;
    }
    int64_t rows = rows_of(in, record);
    if (rows < 0 || count > 1) {
        return REFUSE(in, "%s",
                      rows < 0 ? "this record is no table: its fields differ in their number of rows"
                               : "a table takes one index") ||
               MEND(in->diag, "pick a field with `.name`, and index that");
    }
    // Every column shares one evaluation of the index.
    Value index = indices[0];
    if (index.kind != VALUE_NONE && !is_known_number(in, index)) {
        index = value_node(NO_NODE);
        if (!index_node(in, indices[0], rows, &index.node)) {
            return false;
        }
    }
    g_auto(Value) picked = value_record();
    for (int i = 0; i < record.record->count; i++) {
        Value column;
        if (!index_value(in, record.record->field[i].value, 1, &index, &column)) {
            return false;
        }
        record_add(picked.record, record.record->field[i].name, column);
    }
    *out = value_take(&picked);
    return true;
}

static bool copy_block(Interp *in, const Array *array, int count, int64_t block, Value *out) {
    if (count == array->shape.rank) {
        *out = (Value){.kind = VALUE_NUMBER, .truth = array->truth, .number = array->data[block]};
        return true;
    }
    Shape rest = shape_part(&array->shape, count, array->shape.rank);
    Array *copy = array_of(in->diag, rest, array->data + block * shape_size(&rest));
    if (copy) {
        copy->truth = array->truth;
        *out = value_array(copy);
    }
    return copy != nullptr;
}

bool index_value(Interp *in, Value value, int count, const Value *indices, Value *out) {
    int64_t block = -1;
    NodeId a;
    switch (value.kind) {
    case VALUE_LIST: return index_list(in, value, count, indices, out);
    case VALUE_RECORD: return index_record(in, value, count, indices, out);
    case VALUE_TEXT: return REFUSE(in, "text has no indices") || MEND(in->diag, "split it first: `chars(text)[1]`");
    case VALUE_FUNCTION: return REFUSE(in, "a function has no indices") || MEND(in->diag, "call it with `( )`");
    case VALUE_ARRAY:
        if (!index_block(in, &value.array->shape, count, indices, &block)) {
            return false;
        }
        [[fallthrough]];
    default:
        return block >= 0 ? copy_block(in, value.array, count, block, out)
                          : as_node(in, value, &a) && index_array(in, a, count, indices, out);
    }
}

bool indices_eval(Interp *in, const Ast *ast, Value of, Indices *out) {
    out->count = 0;
    out->at[0] = NO_VALUE;
    if (ast->count < 2 || ast->count - 1 > MAX_RANK) {
        return FAIL(in->diag, ast->span, "there must be from 1 to 8 indices here, one for each axis");
    }
    int64_t outer = in->frame.end;
    bool ok = true;
    for (int k = 0; ok && k < ast->count - 1; k++) {
        const Ast *index = ast->child[k + 1];
        out->at[out->count++] = NO_VALUE;
        if (of.kind == VALUE_ARRAY) {
            in->frame.end = of.array->shape.dim[k];
        } else if (index->kind != AST_NUMBER) {
            in->frame.end = MAX(k == 0 ? rows_of(in, of) : shape_of(in, of).dim[k], 0);
        }
        ok = index->kind == AST_ALL || eval(in, index, &out->at[k]);
    }
    in->frame.end = outer;
    interp_at(in, ast->span);
    return ok;
}

bool eval_index(Interp *in, const Ast *ast, Value *out) {
    const Ast *target = ast->child[0];
    const Local *local = target->kind == AST_NAME ? local_find(in, target->name, in->frame.base) : nullptr;
    ptrdiff_t patched = local && local->patch ? local - in->locals : -1;
    g_auto(Value) value = patched >= 0 ? local->value : NO_VALUE;
    if (patched < 0 && !eval(in, target, &value)) {
        return false;
    }
    Indices indices;
    bool ok = indices_eval(in, ast, value, &indices) &&
              (patched >= 0 ? patch_read(in, &in->locals[patched], indices.count, indices.at, out)
                            : index_value(in, value, indices.count, indices.at, out));
    indices_clear(&indices);
    return ok;
}

bool field_find(Interp *in, Value record, Name name, Field **out) {
    if (record.kind != VALUE_RECORD) {
        return REFUSE(in, "%s has no field `%s`", describe(in, record).text, name) ||
               MEND(in->diag, "%s",
                    record.kind == VALUE_NODE && graph_node(in->graph, record.node)->op == OP_UNKNOWN
                        ? "an unknown gets its fields from a point, as in `from p = (w = 0, b = 0)`"
                        : "only a record has fields");
    }
    *out = record_lookup(record.record, name);
    if (*out) {
        return true;
    }
    Suggestion suggestion = {.typed = name};
    g_autoptr(GString) names = g_string_new(nullptr);
    const RecordKind *kind = record.record->kind;
    Value inner = kind && kind->short_for ? record_get(record.record, kind->short_for) : NO_VALUE;
    const Record *places[] = {inner.kind == VALUE_RECORD ? inner.record : nullptr, record.record};
    for (size_t k = 0; k < G_N_ELEMENTS(places); k++) {
        for (int i = 0; places[k] && i < places[k]->count; i++) {
            const Field *field = &places[k]->field[i];
            suggestion_offer(&suggestion, field_plain_name(field->name));
            if (field->visibility != FIELD_PRIVATE && names->len < LONGEST_FIELD_LIST) {
                g_string_append_printf(names, "%s%s", names->len ? ", " : "", field->name);
            }
        }
    }
    return REFUSE(in, "there is no field `%s` here", name) ||
           (suggestion.best ? MEND(in->diag, "did you mean `%s`?", suggestion.best)
                            : MEND(in->diag, "the fields are: %s%s", names->len ? names->str : "none",
                                   names->len < LONGEST_FIELD_LIST ? "" : ", ..."));
}

bool eval_field(Interp *in, const Ast *ast, Value *out) {
    g_auto(Value) record = NO_VALUE;
    Field *field;
    if (!eval(in, ast->child[0], &record)) {
        return false;
    }
    interp_at(in, ast->mark);
    if (!field_find(in, record, ast->name, &field)) {
        return false;
    }
    *out = value_copy(field->value);
    return true;
}
