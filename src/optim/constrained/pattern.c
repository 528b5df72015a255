// Carries a set of unknowns through the graph for each element, and notes which sets meet in an operation that bends.
#include "optim/constrained/pattern.h"

#include "diff/lower.h"
#include "exec/program.h"
#include "graph/walk.h"
#include "optim/constrained/sets.h"

// Past this many steps, working out a Hessian's pattern costs more than it could save.
constexpr double MOST_PAIRING_WORK = 3e8;

typedef struct {
    Graph *graph;
    NodeId x;
    Walk walk;
    Sets *sets;
    Set **elements;    // by position in the walk; null where there is no slope
    GHashTable *pairs; // of sets with second derivatives between them; null where those are not wanted
    gsize last_pair;
} Flow;

static void flow_clear(Flow *flow) {
    for (int i = 0; i < flow->walk.count; i++) {
        g_free(flow->elements[i]);
    }
    g_free((void *)flow->elements);
    walk_clear(&flow->walk);
    g_clear_pointer(&flow->sets, sets_free);
    g_clear_pointer(&flow->pairs, g_hash_table_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Flow, flow_clear)

static const Set *elements_of(const Flow *flow, NodeId id) {
    return flow->elements[walk_position(&flow->walk, id)];
}

static void note_pair(Flow *flow, Set a, Set b) {
    // The low half is scrambled, as the table hashes nothing else.
    gsize pair = (gsize)MAX(a, b) << 32 | ((guint32)MIN(a, b) + (guint32)MAX(a, b) * 0x9e3779b1U);
    if (flow->pairs && a && b && pair != flow->last_pair) {
        g_hash_table_add(flow->pairs, GSIZE_TO_POINTER(pair));
        flow->last_pair = pair;
    }
}

static void read_pair(gpointer key, Set *a, Set *b) {
    *a = (Set)(GPOINTER_TO_SIZE(key) >> 32);
    *b = (Set)((guint32)GPOINTER_TO_SIZE(key) - (guint32)*a * 0x9e3779b1U);
}

// For each element of `shape`, `first` plus its index times the strides.
static int *places_by_strides(const Shape *shape, int64_t first, const int64_t *strides) {
    int *places = g_new0(int, shape_size(shape) + 1);
    places[0] = (int)first;
    int64_t filled = shape_size(shape) > 0;
    for (int d = shape->rank - 1; d >= 0; d--) {
        for (int64_t k = filled; k < filled * shape->dim[d]; k++) {
            places[k] = places[k - filled] + (int)strides[d];
        }
        filled *= shape->dim[d];
    }
    return places;
}

static int *places_by_broadcast(const Shape *from, const Shape *to) {
    int64_t own[MAX_RANK], strides[MAX_RANK] = {};
    shape_strides(from, own);
    for (int d = 0; d < from->rank; d++) {
        strides[d + to->rank - from->rank] = from->dim[d] == 1 ? 0 : own[d];
    }
    return places_by_strides(to, 0, strides);
}

static int *places_by_map(const Graph *graph, const Node *node, const Shape *narrow, const Shape *wide) {
    ViewMap map = node_map(graph, node);
    int64_t own[MAX_RANK], strides[MAX_RANK] = {}, first = 0;
    shape_strides(wide, own);
    for (int k = 0; k < wide->rank; k++) {
        first += map.start[k] * own[k];
        for (int d = 0; d < narrow->rank; d++) {
            strides[d] += map.step[k][d] * own[k];
        }
    }
    return places_by_strides(narrow, first, strides);
}

// Null where the node is not known yet.
static Array *known_numbers(Graph *graph, NodeId id) {
    Array *array = nullptr;
    return !graph_node(graph, id)->open && graph_evaluate(&(Diag){}, graph, 1, &id, &array) ? array : nullptr;
}

// Where a GATHER reads or a SCATTER writes. Null where that is not known yet.
static int *places_by_indices(Graph *graph, const Node *node, const Shape *wide) {
    NodeId numbered = graph_reshape(graph, graph_range(graph, 0, shape_size(wide)), *wide);
    g_autoptr(Array) picked = known_numbers(graph, graph_gather(graph, numbered, node->arity - 1, node->operand + 1));
    int *places = picked ? g_new0(int, picked->size + 1) : nullptr;
    for (int64_t k = 0; picked && k < picked->size; k++) {
        places[k] = isnan(picked->data[k]) ? -1 : (int)picked->data[k];
    }
    return places;
}

static bool has_no_slope(Op op) {
    return op_info[op].truth || op == OP_SIGN || op == OP_FLOOR || op == OP_CEIL || op == OP_ROUND || op == OP_ARGSORT;
}

static bool is_straight(Op op) {
    return op_info[op].curvature == AFFINE || op == OP_IF || op == OP_ABS || op == OP_MAX || op == OP_MIN ||
           op == OP_LARGEST || op == OP_SMALLEST || op == OP_VARIABLE;
}

static void flow_elementwise(Flow *flow, const Node *node, Set *result) {
    int64_t size = shape_size(node->shape);
    bool is_product = node->op == OP_MUL || node->op == OP_DIV;
    for (int k = 0; k < node->arity; k++) {
        const Set *operand = elements_of(flow, node->operand[k]);
        if (!operand) {
            continue;
        }
        g_autofree int *places = places_by_broadcast(graph_shape(flow->graph, node->operand[k]), node->shape);
        for (int64_t e = 0; e < size; e++) {
            Set set = operand[places[e]];
            if (is_product && k == 1) {
                note_pair(flow, node->op == OP_DIV ? sets_either(flow->sets, result[e], set) : result[e], set);
            }
            result[e] = sets_either(flow->sets, result[e], set);
        }
    }
}

static void flow_join(const Flow *flow, const Node *node, Set *result) {
    Shape outer = shape_part(node->shape, 0, node->axis);
    int64_t blocks = MAX(shape_size(&outer), 1), stride = shape_size(node->shape) / blocks, offset = 0;
    for (int k = 0; k < node->arity; k++) {
        const Set *part = elements_of(flow, node->operand[k]);
        int64_t length = graph_size(flow->graph, node->operand[k]) / blocks;
        for (int64_t block = 0; part && block < blocks; block++) {
            memcpy(result + block * stride + offset, part + block * length, length * sizeof(Set));
        }
        offset += length;
    }
}

// One side of a product, as lines of `depth` elements.
typedef struct {
    const Set *sets;
    Array *numbers; // where it is data that holds zeros
    int64_t lines, line_step, depth_step;
    Set *whole; // the union of each line
} Factor;

static Set line_union(Flow *flow, const Factor *factor, int64_t line, const Factor *other, int64_t other_line,
                      int64_t depth, Set *scratch) {
    int64_t count = 0;
    for (int64_t k = 0; factor->sets && k < depth; k++) {
        scratch[count] = factor->sets[line * factor->line_step + k * factor->depth_step];
        count += !other || other->numbers->data[other_line * other->line_step + k * other->depth_step] != 0;
    }
    return other && count == depth ? factor->whole[line] : sets_union(flow->sets, count, scratch);
}

// Zeros in data count only where they are most of it: a few would just multiply the sets.
static Array *sparse_numbers(Graph *graph, NodeId id) {
    g_autoptr(Array) array = known_numbers(graph, id);
    int64_t zeros = 0;
    for (int64_t k = 0; array && k < array->size; k++) {
        zeros += array->data[k] == 0;
    }
    return array && 2 * zeros >= array->size ? g_steal_pointer(&array) : nullptr;
}

static bool flow_product(Flow *flow, const Node *node, Set *result) {
    const Shape *a = graph_shape(flow->graph, node->operand[0]), *b = graph_shape(flow->graph, node->operand[1]);
    if (b->rank > 2) {
        return false;
    }
    int64_t depth = b->dim[0], columns = b->rank == 2 ? b->dim[1] : 1;
    Factor sides[] = {{.lines = shape_size(a) / MAX(depth, 1), .line_step = depth, .depth_step = 1},
                      {.lines = columns, .line_step = 1, .depth_step = columns}};
    g_autofree Set *scratch = g_new0(Set, depth + 1);
    for (int k = 0; k < 2; k++) {
        sides[k].sets = elements_of(flow, node->operand[k]);
        sides[k].numbers = sides[k].sets ? nullptr : sparse_numbers(flow->graph, node->operand[k]);
        sides[k].whole = g_new0(Set, sides[k].lines + 1);
        for (int64_t line = 0; line < sides[k].lines; line++) {
            sides[k].whole[line] = line_union(flow, &sides[k], line, nullptr, 0, depth, scratch);
        }
    }
    const Factor *left = &sides[0], *right = &sides[1];
    bool is_inner = left->lines * columns == 1 && left->sets && right->sets;
    for (int64_t k = 0; is_inner && k < depth; k++) {
        note_pair(flow, left->sets[k], right->sets[k]);
    }
    for (int64_t i = 0; i < left->lines; i++) {
        for (int64_t j = 0; j < columns; j++) {
            note_pair(flow, is_inner ? 0 : left->whole[i], right->whole[j]);
            Set *element = &result[i * columns + j];
            if (left->numbers) {
                *element = line_union(flow, right, j, left, i, depth, scratch);
            } else if (right->numbers) {
                *element = line_union(flow, left, i, right, j, depth, scratch);
            } else {
                *element = sets_either(flow->sets, left->whole[i], right->whole[j]);
            }
        }
    }
    for (int k = 0; k < 2; k++) {
        g_clear_pointer(&sides[k].numbers, array_unref);
        g_free(sides[k].whole);
    }
    return true;
}

static bool flow_move(Flow *flow, const Node *node, Set *result) {
    Graph *graph = flow->graph;
    const Shape *from = graph_shape(graph, node->operand[0]);
    const Set *operand = elements_of(flow, node->operand[0]);
    Shape kept = op_is_reduction(node->op) ? shape_reduce(from, node->axes, true) : SCALAR;
    g_autofree int *places = nullptr;
    switch (node->op) {
    case OP_VARIABLE:
    case OP_RESHAPE: places = places_by_broadcast(from, from); break;
    case OP_VIEW: places = places_by_map(graph, node, node->shape, from); break;
    case OP_UNVIEW: places = places_by_map(graph, node, from, node->shape); break;
    case OP_GATHER: places = places_by_indices(graph, node, from); break;
    case OP_SCATTER: places = places_by_indices(graph, node, node->shape); break;
    default: places = op_is_reduction(node->op) ? places_by_broadcast(&kept, from) : nullptr;
    }
    if (!places || !operand) {
        return false;
    }
    if (node->op == OP_UNVIEW || node->op == OP_SCATTER || op_is_reduction(node->op)) {
        sets_collect(flow->sets, shape_size(from), operand, places, shape_size(node->shape), result);
        return true;
    }
    for (int64_t e = 0; e < shape_size(node->shape); e++) {
        result[e] = places[e] < 0 ? 0 : operand[places[e]];
    }
    return true;
}

// Every element may depend on everything.
static void flow_blindly(Flow *flow, const Node *node, Set *result) {
    Set all = 0;
    for (int k = 0; k < node->arity; k++) {
        const Set *operand = elements_of(flow, node->operand[k]);
        int64_t size = operand ? graph_size(flow->graph, node->operand[k]) : 0;
        all = sets_either(flow->sets, all, sets_union(flow->sets, size, operand));
    }
    note_pair(flow, is_straight(node->op) ? 0 : all, all);
    for (int64_t e = 0; e < shape_size(node->shape); e++) {
        result[e] = all;
    }
}

static Set *flow_node(Flow *flow, NodeId id) {
    const Node *node = graph_node(flow->graph, id);
    bool has_slope = false;
    for (int k = 0; k < node->arity && !has_no_slope(node->op); k++) {
        has_slope |= elements_of(flow, node->operand[k]) != nullptr;
    }
    if (!has_slope && id != flow->x) {
        return nullptr;
    }
    int64_t size = shape_size(node->shape);
    Set *result = g_new0(Set, size + 1);
    if (id == flow->x) {
        for (int j = 0; j < size; j++) {
            result[j] = j + 1;
        }
    } else if (op_is_elementwise(node->op)) {
        flow_elementwise(flow, node, result);
    } else if (node->op == OP_JOIN) {
        flow_join(flow, node, result);
    } else if (!(node->op == OP_MATMUL ? flow_product : flow_move)(flow, node, result)) {
        flow_blindly(flow, node, result);
    }
    bool is_product = node->op == OP_MUL || node->op == OP_DIV || node->op == OP_MATMUL;
    for (int64_t e = 0; e < size && id != flow->x && !is_product && !is_straight(node->op); e++) {
        note_pair(flow, result[e], result[e]);
    }
    return result;
}

static bool flow_run(Diag *diag, Flow *flow, NodeId *root) {
    if (!lower_derivatives(diag, flow->graph, 1, root)) {
        return false;
    }
    flow->walk = graph_walk(flow->graph, 1, root);
    flow->sets = sets_new((int)graph_size(flow->graph, flow->x));
    flow->elements = g_new0(Set *, flow->walk.count);
    for (int i = 0; i < flow->walk.count; i++) {
        flow->elements[i] = flow_node(flow, flow->walk.id[i]);
    }
    return graph_check_limit(diag, flow->graph);
}

bool pattern_of_jacobian(Diag *diag, Graph *graph, NodeId x, NodeId node, Sparse *out) {
    g_auto(Flow) flow = {.graph = graph, .x = x};
    if (!flow_run(diag, &flow, &node)) {
        return false;
    }
    int rows = (int)graph_size(graph, node);
    const Set *columns = elements_of(&flow, node);
    return columns ? sets_to_matrix(diag, flow.sets, rows, columns, out) : sparse_init(diag, out, rows, 0);
}

bool pattern_of_hessian(Diag *diag, Graph *graph, NodeId x, NodeId node, int64_t most, Sparse *out) {
    g_auto(Flow) flow = {.graph = graph, .x = x, .pairs = g_hash_table_new(nullptr, nullptr)};
    if (!flow_run(diag, &flow, &node)) {
        return false;
    }
    int n = (int)graph_size(graph, x);
    g_autoptr(GArray) parts = g_array_new(false, false, sizeof(Set));
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(int));
    GHashTableIter pairs;
    g_hash_table_iter_init(&pairs, flow.pairs);
    double work = 0;
    for (gpointer key = nullptr; g_hash_table_iter_next(&pairs, &key, nullptr);) {
        Set pair[2];
        read_pair(key, &pair[0], &pair[1]);
        double entries = (double)sets_size(flow.sets, pair[0]) * sets_size(flow.sets, pair[1]);
        work += entries;
        if (entries > (double)most || work > MOST_PAIRING_WORK) {
            return (int64_t)n * n > most || sparse_init_square(diag, out, n, true);
        }
        for (int side = 0; side < (pair[0] == pair[1] ? 1 : 2); side++) {
            g_array_append_vals(rows, sets_members(flow.sets, pair[side]), sets_size(flow.sets, pair[side]));
            while (parts->len < rows->len) {
                g_array_append_val(parts, pair[1 - side]);
            }
        }
    }
    g_autofree Set *columns = g_new0(Set, n + 1);
    sets_collect(flow.sets, rows->len, (Set *)parts->data, (int *)rows->data, n, columns);
    for (int j = 0; j < n; j++) {
        most -= sets_size(flow.sets, columns[j]);
    }
    return most < 0 || sets_to_matrix(diag, flow.sets, n, columns, out);
}
