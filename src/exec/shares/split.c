#include "exec/shares/split.h"

#include "base/cluster.h"
#include "exec/shares/column.h"
#include "exec/shares/flow.h"

// How far a slice of rows is pushed into what every process could compute, such as the positions of random draws.
constexpr int SLICE_DEPTH = 8;

static Image *image_of(const Split *split, NodeId id) {
    return &split->images[walk_position(&split->walk, id)];
}

static NodeId add_sum(Split *split, NodeId id, NodeId part, int round) {
    Sum sum = {part, graph_input(split->graph, nullptr, *graph_shape(split->graph, part)), round + 1,
               graph_node(split->graph, id)->open};
    g_array_append_val(split->sums, sum);
    image_of(split, id)->whole_round = sum.round;
    return sum.total;
}

// An axis may have several elements for each row, as after a reshape.
static int64_t first_along(const Shape *shape, int axis, const Share *share) {
    return shape->dim[axis] / share->rows * share->first;
}

static Shape own_shape(const Shape *shape, int axis, const Share *share) {
    Shape own = *shape;
    own.dim[axis] = shape->dim[axis] / share->rows * share->count;
    return own;
}

// Zeros of this shape, with `part` in them from `first` on along an axis.
static NodeId place_among_zeros(Graph *graph, NodeId part, const Shape *shape, int axis, int64_t first) {
    ViewMap map = {};
    map.start[axis] = first;
    for (int k = 0; k < shape->rank; k++) {
        map.step[k][k] = 1;
    }
    return graph_unview(graph, part, *shape, &map);
}

static NodeId whole_of(Split *split, NodeId id, int *round) {
    Image *image = image_of(split, id);
    if (!image->whole) {
        const Shape *shape = graph_shape(split->graph, id);
        NodeId padded = place_among_zeros(split->graph, image->own, shape, image->axis,
                                          first_along(shape, image->axis, image->share));
        image->whole = add_sum(split, id, padded, image->own_round);
        split->needs_place = true;
    }
    *round = MAX(*round, image->whole_round);
    return image->whole;
}

// The whole node, for use among the own nodes.
static NodeId import(Split *split, NodeId id, int *round) {
    Image *image = image_of(split, id);
    NodeId whole = whole_of(split, id, round);
    if (!image->input) {
        bool is_data = image->whole_round == 0 && !graph_node(split->graph, whole)->open;
        image->input = is_data ? whole : graph_input(split->graph, nullptr, *graph_shape(split->graph, whole));
    }
    return image->input;
}

static NodeId rebuild(Graph *graph, const Node *node, const Shape *shape, const NodeId *operands) {
    Node draft = *node;
    draft.shape = shape;
    return graph_rebuild(graph, &draft, operands);
}

typedef struct {
    const Share *share;
    int *round;
    int depth;
    bool counts_rows; // it is an index into the rows themselves, which starts from 1 in each share
} Slicing;

static NodeId own_of(Split *split, NodeId id, int axis, Slicing how);

// This process's rows of a node that depends on no shared rows, or NO_NODE where it must be computed whole.
static NodeId push_slice(Split *split, const Node *node, int axis, Slicing how) {
    Graph *graph = split->graph;
    Shape shape = own_shape(node->shape, axis, how.share);
    int64_t first = first_along(node->shape, axis, how.share);
    NodeId operands[MAX_ELEMENT_ARITY] = {};
    how.depth++;
    if (op_is_elementwise(node->op)) {
        for (int k = 0; k < node->arity; k++) {
            operands[k] = own_of(split, node->operand[k],
                                 flow_aligned(graph_shape(graph, node->operand[k]), axis, shape.rank), how);
        }
        return rebuild(graph, node, &shape, operands);
    }
    if (op_is_reduction(node->op)) {
        int behind = axis;
        for (int k = 0; k <= behind; k++) {
            behind += (int)(node->axes >> k & 1);
        }
        operands[0] = own_of(split, node->operand[0], behind, how);
        return rebuild(graph, node, &shape, operands);
    }
    if (node->op == OP_RANGE) {
        split->needs_place |= !how.counts_rows;
        return graph_range(graph, node->value + (how.counts_rows ? 0 : (double)first), shape.dim[0]);
    }
    if (node->op == OP_RESHAPE) {
        int behind = flow_after_reshape(node->shape, axis, graph_shape(graph, node->operand[0]), how.share->rows);
        return behind == NO_AXIS ? NO_NODE : graph_reshape(graph, own_of(split, node->operand[0], behind, how), shape);
    }
    if (node->op != OP_VIEW) {
        return NO_NODE;
    }
    int behind = flow_behind_view(graph, node, axis);
    ViewMap map = node_map(graph, node);
    for (int k = 0; behind == NO_AXIS && k < MAX_RANK; k++) {
        map.start[k] += map.step[k][axis] * first;
        split->needs_place |= map.step[k][axis] != 0;
    }
    return graph_view(graph, own_of(split, node->operand[0], behind, how), shape, &map);
}

static bool is_same_share(const Share *a, const Share *b) {
    // Whether the numbers are equal in this process says nothing of the others.
    return a->origin == b->origin && a->rows == b->rows;
}

static NodeId own_of(Split *split, NodeId id, int axis, Slicing how) {
    const Image *image = image_of(split, id);
    const Node *node = graph_node(split->graph, id);
    if (axis == NO_AXIS) {
        return import(split, id, how.round);
    }
    if (image->share && image->axis == axis && is_same_share(image->share, how.share)) {
        *how.round = MAX(*how.round, image->own_round);
        return image->own;
    }
    NodeId own =
        image->is_exchanged || image->share || how.depth == SLICE_DEPTH ? NO_NODE : push_slice(split, node, axis, how);
    split->needs_place |= !own;
    return own ? own
               : graph_slice(split->graph, import(split, id, how.round), axis,
                             first_along(node->shape, axis, how.share),
                             own_shape(node->shape, axis, how.share).dim[axis]);
}

// The rows that this process has, and zeros for the others.
static NodeId keep_own_picks(Graph *graph, const Node *node, NodeId picks, NodeId index, int64_t extent) {
    NodeId is_own = graph_binary(graph, OP_AND, graph_binary(graph, OP_GE, index, graph_number(graph, 1)),
                                 graph_binary(graph, OP_LE, index, graph_number(graph, (double)extent)));
    for (int k = node->arity - 1; k < graph_shape(graph, node->operand[0])->rank; k++) {
        is_own = graph_insert_axis(graph, is_own, graph_shape(graph, is_own)->rank);
    }
    return graph_if(graph, is_own, picks, graph_number(graph, 0));
}

// Each process puts its own extreme in a place of its own, so that a sum brings them all together.
static NodeId extreme_across(Split *split, NodeId id, NodeId part, int round) {
    Graph *graph = split->graph;
    const Node *node = graph_node(graph, id);
    int64_t size = shape_size(node->shape);
    NodeId row = graph_reshape(graph, part, MATRIX(1, size));
    NodeId all =
        add_sum(split, id, place_among_zeros(graph, row, &MATRIX(cluster_size(), size), 0, cluster_rank()), round);
    return graph_reshape(graph, graph_reduce(graph, node->op, all, 1), *node->shape);
}

static void follow_rows(Split *split, NodeId id, const Share *share, Flow flow, const int *axes) {
    Graph *graph = split->graph;
    const Node *node = graph_node(graph, id);
    g_autofree NodeId *operands = g_new0(NodeId, node->arity);
    int round = 0;
    for (int k = 0; k < node->arity; k++) {
        bool counts_rows = flow.kind == FLOW_KEPT && k > 0 && k == flow.counter;
        operands[k] = own_of(split, node->operand[k], axes[k], (Slicing){share, &round, 0, counts_rows});
    }
    const Shape *counted = graph_shape(graph, node->operand[0]);
    if (flow.kind == FLOW_PICKED) {
        NodeId first = graph_number(graph, (double)first_along(counted, flow.counter - 1, share));
        operands[flow.counter] = graph_binary(graph, OP_SUB, operands[flow.counter], first);
    }
    split->needs_place |= flow.kind == FLOW_PICKED || flow.kind == FLOW_EXTREME;
    Shape shape = flow.kind == FLOW_KEPT ? own_shape(node->shape, flow.axis, share) : *node->shape;
    NodeId own = rebuild(graph, node, &shape, operands);
    Image *image = image_of(split, id);
    if (flow.kind == FLOW_KEPT) {
        *image = (Image){.share = share, .axis = flow.axis, .own = own, .own_round = round};
        return;
    }
    if (flow.kind == FLOW_PICKED) {
        int64_t extent = own_shape(counted, flow.counter - 1, share).dim[flow.counter - 1];
        own = keep_own_picks(graph, node, own, operands[flow.counter], extent);
    }
    image->is_exchanged = true;
    image->whole = flow.kind == FLOW_EXTREME ? extreme_across(split, id, own, round) : add_sum(split, id, own, round);
}

static void visit_column(Split *split, const Node *node, Image *image) {
    const Column *column = (const Column *)node->callback;
    image->share = &column->share;
    if (column->own) {
        image->own = graph_data(split->graph, nullptr, column->own);
    } else {
        image->own = own_of(split, node->operand[0], 0, (Slicing){image->share, &image->own_round, 0, false});
        image->whole = whole_of(split, node->operand[0], &image->whole_round);
    }
}

bool blocks_hold(const Blocks *blocks, const Node *node) {
    bool holds = false;
    for (int k = 0; node->op == OP_DATA && k < blocks->count; k++) {
        holds |= node->array == blocks->columns[k];
    }
    return holds;
}

static void visit(Split *split, NodeId id) {
    const Node *node = graph_node(split->graph, id);
    Image *image = image_of(split, id);
    if (split->blocks && blocks_hold(split->blocks, node)) {
        NodeId rows = graph_input(split->graph, nullptr, own_shape(node->shape, 0, &split->block));
        *image = (Image){.share = &split->block, .own = rows, .whole = id};
        return;
    }
    if (!split->blocks && shares_is_column(node)) {
        visit_column(split, node, image);
        return;
    }
    g_autofree int *axes = g_new(int, node->arity);
    for (int k = 0; k < node->arity; k++) {
        const Image *leader = image_of(split, node->operand[k]);
        Flow flow =
            leader->share ? flow_through(split->graph, node, k, leader->axis, leader->share->rows, axes) : (Flow){};
        if (flow.kind != FLOW_MIXED) {
            follow_rows(split, id, leader->share, flow, axes);
            return;
        }
    }
    g_autofree NodeId *operands = g_new(NodeId, node->arity);
    for (int k = 0; k < node->arity; k++) {
        operands[k] = whole_of(split, node->operand[k], &image->whole_round);
    }
    image->whole = node->arity > 0 ? graph_keep(split->graph, id, operands, nullptr) : id;
}

static int compare_sums(const void *first, const void *second) {
    return sum_group(first) - sum_group(second);
}

void split_roots(Split *split, int count, const NodeId *roots, NodeId *wholes) {
    split->walk = graph_walk(split->graph, count, roots);
    split->images = g_new0(Image, split->walk.count);
    split->sums = g_array_new(false, false, sizeof(Sum));
    for (int i = 0; i < split->walk.count; i++) {
        visit(split, split->walk.id[i]);
    }
    for (int k = 0; k < count; k++) {
        wholes[k] = whole_of(split, roots[k], &(int){0});
    }
    g_array_sort(split->sums, compare_sums);
}

void split_clear(Split *split) {
    walk_clear(&split->walk);
    g_free(split->images);
    g_clear_pointer(&split->sums, g_array_unref);
}
