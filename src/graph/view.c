// Builders of the nodes that move elements.
#include "graph/affine.h"
#include "graph/store.h"

#include <assert.h>
#include <string.h>

constexpr int MOST_PARTS_SEARCHED = 16;

// A map as nodes hold it. A step along an extent of 1 is never taken, so it is dropped, and equal maps are equal.
typedef struct {
    int64_t number[MAX_RANK * (MAX_RANK + 1)];
    size_t count;
} PackedMap;

static PackedMap pack(const ViewMap *map, const Shape *wide, const Shape *narrow) {
    PackedMap packed;
    packed.count = 0;
    for (int k = 0; k < wide->rank; k++) {
        packed.number[packed.count++] = map->start[k];
        for (int d = 0; d < narrow->rank; d++) {
            packed.number[packed.count++] = narrow->dim[d] == 1 ? 0 : map->step[k][d];
        }
    }
    return packed;
}

ViewMap node_map(const Graph *graph, const Node *node) {
    int own = node->shape->rank, other = graph_shape(graph, node->operand[0])->rank;
    int wide = node->op == OP_VIEW ? other : own, narrow = own + other - wide;
    ViewMap map = {};
    const int64_t *number = node->map;
    for (int k = 0; k < wide; k++) {
        map.start[k] = *number++;
        for (int d = 0; d < narrow; d++) {
            map.step[k][d] = *number++;
        }
    }
    return map;
}

static ViewMap identity_map(int rank) {
    ViewMap map = {};
    for (int k = 0; k < rank; k++) {
        map.step[k][k] = 1;
    }
    return map;
}

static bool same_map(const ViewMap *a, const ViewMap *b, const Shape *wide, const Shape *narrow) {
    PackedMap first = pack(a, wide, narrow), second = pack(b, wide, narrow);
    return memcmp(first.number, second.number, first.count * sizeof *first.number) == 0;
}

static NodeId intern_mapped(Graph *graph, Op op, NodeId a, const Shape *shape, const ViewMap *map) {
    const Shape *source = graph_shape(graph, a);
    if (shape_equal(source, shape)) {
        ViewMap identity = identity_map(shape->rank);
        if (same_map(map, &identity, shape, shape)) {
            return a;
        }
    }
    PackedMap packed = op == OP_VIEW ? pack(map, source, shape) : pack(map, shape, source);
    return graph_intern(graph, (Node){.op = op, .arity = 1, .operand = &a, .map = packed.number, .shape = shape});
}

static NodeId view_of_view(Graph *graph, const Node *inner, Shape shape, const ViewMap *map) {
    ViewMap first = node_map(graph, inner), both = {};
    for (int k = 0; k < graph_shape(graph, inner->operand[0])->rank; k++) {
        both.start[k] = first.start[k];
        for (int m = 0; m < inner->shape->rank; m++) {
            both.start[k] += first.step[k][m] * map->start[m];
            for (int d = 0; d < shape.rank; d++) {
                both.step[k][d] += first.step[k][m] * map->step[m][d];
            }
        }
    }
    return graph_view(graph, inner->operand[0], shape, &both);
}

static int64_t part_extent(const Graph *graph, NodeId part, int axis, int rank) {
    const Shape *shape = graph_shape(graph, part);
    return shape->rank == rank ? shape->dim[axis] : 1;
}

// A view that stays within one part of a JOIN is a view of that part, which keeps scalar code scalar.
static NodeId view_of_join(Graph *graph, const Node *join, Shape shape, const ViewMap *map) {
    int axis = join->axis, rank = join->shape->rank;
    Affine along = {.start = map->start[axis]};
    for (int d = 0; d < shape.rank; d++) {
        along.step[d] = map->step[axis][d];
    }
    Extremes reach = affine_extremes(&along, &shape);
    bool one_each = join->arity == join->shape->dim[axis];
    if (shape_size(&shape) == 0 || (!one_each && join->arity > MOST_PARTS_SEARCHED)) {
        return NO_NODE;
    }
    int part = one_each ? (int)reach.low : 0;
    int64_t offset = part;
    while (offset + part_extent(graph, join->operand[part], axis, rank) <= reach.low) {
        offset += part_extent(graph, join->operand[part++], axis, rank);
    }
    NodeId source = join->operand[part];
    if (reach.high >= offset + part_extent(graph, source, axis, rank) ||
        graph_node(graph, source)->truth != join->truth) {
        return NO_NODE;
    }
    ViewMap within = *map;
    within.start[axis] -= offset;
    for (int k = axis; graph_shape(graph, source)->rank < rank && k < rank - 1; k++) {
        within.start[k] = map->start[k + 1];
        memcpy(within.step[k], map->step[k + 1], sizeof within.step[k]);
    }
    return graph_view(graph, source, shape, &within);
}

// One element of a RANGE or DATA node. That of a global keeps the global's name.
static NodeId known_element(Graph *graph, NodeId a, const ViewMap *map) {
    const Node *node = graph_node(graph, a);
    int64_t stride[MAX_RANK], at = 0;
    shape_strides(node->shape, stride);
    for (int k = 0; k < node->shape->rank; k++) {
        at += stride[k] * map->start[k];
    }
    double value = node->op == OP_RANGE ? node->value + at : node->array->data[at];
    if (!node->name) {
        return graph_named_number(graph, nullptr, value, node->truth);
    }
    NodeId element = intern_mapped(graph, OP_VIEW, a, &SCALAR, map);
    graph_remember(graph, element, value);
    return element;
}

NodeId graph_view(Graph *graph, NodeId a, Shape shape, const ViewMap *map) {
    const Node *node = graph_node(graph, a);
    if (node->op == OP_VIEW) {
        return view_of_view(graph, node, shape, map);
    }
    if (shape.rank == 0 && (node->op == OP_RANGE || node->op == OP_DATA)) {
        return known_element(graph, a, map);
    }
    NodeId part = node->op == OP_JOIN ? view_of_join(graph, node, shape, map) : NO_NODE;
    return part ? part : intern_mapped(graph, OP_VIEW, a, &shape, map);
}

NodeId graph_unview(Graph *graph, NodeId a, Shape shape, const ViewMap *map) {
    return intern_mapped(graph, OP_UNVIEW, a, &shape, map);
}

NodeId graph_reshape(Graph *graph, NodeId a, Shape shape) {
    const Node *node = graph_node(graph, a);
    assert(shape_size(node->shape) == shape_size(&shape));
    if (node->op == OP_RESHAPE) {
        return graph_reshape(graph, node->operand[0], shape);
    }
    ViewMap map = {};
    int d = 0;
    for (int k = 0; k < node->shape->rank; k++) {
        if (node->shape->dim[k] == 1) {
            continue;
        }
        while (d < shape.rank && shape.dim[d] == 1) {
            d++;
        }
        if (d == shape.rank || shape.dim[d] != node->shape->dim[k]) {
            return graph_intern(graph, (Node){.op = OP_RESHAPE, .arity = 1, .operand = &a, .shape = &shape});
        }
        map.step[k][d++] = 1;
    }
    return graph_view(graph, a, shape, &map);
}

static NodeId intern_indexed(Graph *graph, Op op, NodeId a, const Shape *shape, int count, const NodeId *indices) {
    NodeId operands[MAX_RANK + 1] = {a};
    memcpy(operands + 1, indices, count * sizeof *indices);
    return graph_intern(graph, (Node){.op = op, .arity = count + 1, .operand = operands, .shape = shape});
}

NodeId graph_gather(Graph *graph, NodeId a, int count, const NodeId *indices) {
    const Shape *source = graph_shape(graph, a);
    Shape picked = {}, rest = shape_part(source, count, source->rank);
    for (int k = 0; k < count; k++) {
        [[maybe_unused]] bool fits = shape_broadcast(&picked, graph_shape(graph, indices[k]), &picked);
        assert(fits);
    }
    Shape shape = shape_concat(&picked, &rest);
    ViewMap map = {};
    for (int k = 0; k < count; k++) {
        Affine index = {.start = 1};
        bool is_affine = shape_size(&picked) == 0 || graph_affine(graph, indices[k], &picked, &index);
        Extremes reach = affine_extremes(&index, &picked);
        if (!is_affine || !reach.whole || reach.low < 1 || reach.high > source->dim[k]) {
            return intern_indexed(graph, OP_GATHER, a, &shape, count, indices);
        }
        map.start[k] = (int64_t)index.start - 1;
        for (int d = 0; d < picked.rank; d++) {
            map.step[k][d] = (int64_t)index.step[d];
        }
    }
    for (int k = 0; k < rest.rank; k++) {
        map.step[count + k][picked.rank + k] = 1;
    }
    return graph_view(graph, a, shape, &map);
}

NodeId graph_scatter(Graph *graph, NodeId a, Shape shape, int count, const NodeId *indices) {
    return intern_indexed(graph, OP_SCATTER, a, &shape, count, indices);
}

NodeId graph_join(Graph *graph, int axis, int rank, int count, const NodeId *parts) {
    Shape shape = *graph_shape(graph, parts[0]);
    if (shape.rank < rank) {
        shape = shape_insert(&shape, axis, 1);
    }
    shape.dim[axis] = 0;
    g_autofree NodeId *filled = g_new(NodeId, count);
    int arity = 0;
    for (int k = 0; k < count; k++) {
        int64_t extent = part_extent(graph, parts[k], axis, rank);
        shape.dim[axis] += extent;
        if (extent > 0) {
            filled[arity++] = parts[k];
        }
    }
    if (arity == 0 || (arity == 1 && graph_shape(graph, filled[0])->rank == rank)) {
        return arity ? filled[0] : parts[0];
    }
    return graph_intern(graph,
                        (Node){.op = OP_JOIN, .arity = arity, .operand = filled, .detail = axis, .shape = &shape});
}

NodeId graph_broadcast(Graph *graph, NodeId a, Shape shape) {
    const Shape *source = graph_shape(graph, a);
    if (shape_equal(source, &shape)) {
        return a;
    }
    ViewMap map = {};
    for (int k = 0; k < source->rank; k++) {
        map.step[k][shape.rank - source->rank + k] = source->dim[k] != 1;
    }
    return graph_view(graph, a, shape, &map);
}

NodeId graph_unbroadcast(Graph *graph, NodeId id) {
    const Node *node = graph_node(graph, id);
    if (node->op != OP_VIEW || shape_size(node->shape) == 0) {
        return id;
    }
    ViewMap map = node_map(graph, node), kept = {};
    Shape shape = {};
    for (int d = 0; d < node->shape->rank; d++) {
        bool moves = false;
        for (int k = 0; k < MAX_RANK; k++) {
            moves |= map.step[k][d] != 0;
        }
        if (moves || shape.rank > 0) {
            kept.step[d][shape.rank] = 1;
            shape.dim[shape.rank++] = moves ? node->shape->dim[d] : 1;
        }
    }
    return graph_view(graph, id, shape, &kept);
}

NodeId graph_fill(Graph *graph, double value, Shape shape) {
    return graph_broadcast(graph, graph_number(graph, value), shape);
}

NodeId graph_permute(Graph *graph, NodeId a, const int *order) {
    const Shape *source = graph_shape(graph, a);
    Shape shape = {.rank = source->rank};
    ViewMap map = {};
    for (int d = 0; d < shape.rank; d++) {
        shape.dim[d] = source->dim[order[d]];
        map.step[order[d]][d] = 1;
    }
    return graph_view(graph, a, shape, &map);
}

NodeId graph_move_axis(Graph *graph, NodeId a, int from, int to) {
    int order[MAX_RANK] = {}, next = 0;
    for (int d = 0; d < graph_shape(graph, a)->rank; d++) {
        next += next == from;
        order[d] = d == to ? from : next++;
    }
    return graph_permute(graph, a, order);
}

NodeId graph_transpose(Graph *graph, NodeId a) {
    int rank = graph_shape(graph, a)->rank;
    return rank < 2 ? a : graph_move_axis(graph, a, rank - 1, rank - 2);
}

bool graph_is_transpose(const Graph *graph, NodeId id) {
    const Node *node = graph_node(graph, id);
    int last = node->shape->rank - 1;
    if (node->op != OP_VIEW || last < 1) {
        return false;
    }
    Shape wide = *node->shape;
    wide.dim[last] = node->shape->dim[last - 1];
    wide.dim[last - 1] = node->shape->dim[last];
    ViewMap map = node_map(graph, node), swap = identity_map(last - 1);
    swap.step[last][last - 1] = swap.step[last - 1][last] = 1;
    return shape_equal(&wide, graph_shape(graph, node->operand[0])) && same_map(&map, &swap, &wide, node->shape);
}

NodeId graph_slice(Graph *graph, NodeId a, int axis, int64_t first, int64_t count) {
    Shape shape = *graph_shape(graph, a);
    ViewMap map = identity_map(shape.rank);
    map.start[axis] = first;
    shape.dim[axis] = count;
    return graph_view(graph, a, shape, &map);
}

NodeId graph_pick(Graph *graph, NodeId a, int axis, int64_t position) {
    Shape shape = shape_reduce(graph_shape(graph, a), 1U << axis, false);
    ViewMap map = {};
    map.start[axis] = position;
    for (int d = 0; d < shape.rank; d++) {
        map.step[d + (d >= axis)][d] = 1;
    }
    return graph_view(graph, a, shape, &map);
}

NodeId graph_insert_axis(Graph *graph, NodeId a, int axis) {
    return graph_reshape(graph, a, shape_insert(graph_shape(graph, a), axis, 1));
}

static const ViewMap diagonal = {.step = {{1}, {1}}};

NodeId graph_eye(Graph *graph, int64_t n) {
    return graph_unview(graph, graph_fill(graph, 1, VECTOR(n)), MATRIX(n, n), &diagonal);
}

bool graph_is_eye(const Graph *graph, NodeId id) {
    const Node *node = graph_node(graph, id);
    if (node->op != OP_UNVIEW || !shape_is_square(node->shape)) {
        return false;
    }
    const Node *ones = graph_node(graph, node->operand[0]);
    ViewMap map = node_map(graph, node);
    return ones->op == OP_VIEW && graph_is_literal(graph, ones->operand[0], 1) &&
           shape_equal(ones->shape, &VECTOR(node->shape->dim[0])) &&
           same_map(&map, &diagonal, node->shape, ones->shape);
}

NodeId graph_sum_to(Graph *graph, NodeId a, Shape shape) {
    const Shape *source = graph_shape(graph, a);
    if (shape_equal(source, &shape)) {
        return a;
    }
    Axes stretched = 0;
    for (int k = 0, d = shape.rank - source->rank; k < source->rank; k++, d++) {
        stretched |= (Axes)(source->dim[k] != (d < 0 ? 1 : shape.dim[d])) << k;
    }
    return graph_reshape(graph, graph_reduce(graph, OP_SUM, a, stretched), shape);
}

NodeId graph_rebuild(Graph *graph, const Node *node, const NodeId *operands) {
    if (node->op == OP_GATHER) {
        return graph_gather(graph, operands[0], node->arity - 1, operands + 1);
    }
    Node draft = *node;
    draft.operand = operands;
    if (node->op == OP_VIEW) {
        ViewMap map = node_map(graph, &draft);
        return graph_view(graph, operands[0], *node->shape, &map);
    }
    return graph_intern(graph, draft);
}
