// Splits a graph into what every process computes alike, and the sums over its own rows that it adds to the others'.
#include "base/cluster.h"
#include "exec/program.h"
#include "exec/shares/column.h"
#include "exec/shares/flow.h"
#include "graph/walk.h"

// How far a slice of rows is pushed into what every process could compute, such as the positions of random draws.
constexpr int SLICE_DEPTH = 8;

typedef struct {
    const Share *share; // null where the node has no shared rows
    int axis;
    bool is_exchanged;          // it is a sum across the job
    NodeId own;                 // on this process's rows
    NodeId whole;               // as every process has it; made on demand where the rows are shared
    NodeId input;               // stands for `whole` among the own nodes
    int own_round, whole_round; // how many exchanges come before them
} Image;

// A sum across the job. Those of one round do not depend on one another, and go in one message.
typedef struct {
    NodeId part;
    NodeId total; // an INPUT, until the exchange is built
    int round;
    bool is_open;
} Sum;

typedef struct {
    Graph *graph;
    Walk walk;
    Image *images;
    GArray *sums;
} Split;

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
    if (node->op == OP_RANGE) {
        return graph_range(graph, node->value + (double)first, shape.dim[0]);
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
        operands[k] = own_of(split, node->operand[k], axes[k], (Slicing){share, &round, 0});
    }
    const Shape *counted = node->op == OP_GATHER ? graph_shape(graph, node->operand[0]) : node->shape;
    if (flow.counter) {
        NodeId first = graph_number(graph, (double)first_along(counted, flow.counter - 1, share));
        operands[flow.counter] = graph_binary(graph, OP_SUB, operands[flow.counter], first);
    }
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
        image->own = own_of(split, node->operand[0], 0, (Slicing){image->share, &image->own_round, 0});
        image->whole = whole_of(split, node->operand[0], &image->whole_round);
    }
}

static void visit(Split *split, NodeId id) {
    const Node *node = graph_node(split->graph, id);
    Image *image = image_of(split, id);
    if (shares_is_column(node)) {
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
    image->whole = graph_keep(split->graph, id, operands, nullptr);
}

typedef struct {
    Callback callback;
    Program *program;
    int64_t size;
} Exchange;

static void exchange_run(Callback *callback, const double *const *operands, double *result) {
    const Exchange *exchange = (const Exchange *)callback;
    program_run(exchange->program, operands, &result);
    cluster_sum(exchange->size, result);
}

static void exchange_free(Callback *callback) {
    program_free(((Exchange *)callback)->program);
    g_free(callback);
}

// Pairs of a sum's INPUT and the node that it has become.
typedef struct {
    GArray *inputs, *totals;
} Done;

static void put_in_totals(Graph *graph, const Done *done, int count, NodeId *nodes) {
    if (count > 0 && done->inputs->len > 0) {
        graph_substitute(graph, count, nodes, (int)done->inputs->len, (NodeId *)done->inputs->data,
                         (NodeId *)done->totals->data);
    }
}

static NodeId exchange_new(Diag *diag, const Split *split, const Done *done, NodeId parts) {
    Graph *graph = split->graph;
    g_auto(Walk) own = graph_walk(graph, 1, &parts);
    g_autofree NodeId *inputs = g_new(NodeId, split->walk.count);
    g_autofree NodeId *operands = g_new(NodeId, split->walk.count);
    int count = 0;
    for (const Image *image = split->images; image < split->images + split->walk.count; image++) {
        if (image->input && image->input != image->whole && walk_position(&own, image->input) >= 0) {
            inputs[count] = image->input;
            operands[count++] = image->whole;
        }
    }
    put_in_totals(graph, done, count, operands);
    Program *program = program_new(
        diag, graph, &(ProgramSpec){.input_count = count, .inputs = inputs, .output_count = 1, .outputs = &parts});
    if (!program) {
        return NO_NODE;
    }
    Exchange *exchange = g_new(Exchange, 1);
    *exchange = (Exchange){{.run = exchange_run, .free = exchange_free}, program, graph_size(graph, parts)};
    return graph_callback(graph, &exchange->callback, VECTOR(exchange->size), count, operands);
}

static int compare_sums(const void *first, const void *second) {
    const Sum *a = first;
    const Sum *b = second;
    return (2 * a->round + a->is_open) - (2 * b->round + b->is_open);
}

// One exchange for each round; but those of data alone are apart, so that they are made only once.
static bool build_exchanges(Diag *diag, const Split *split, Done *done) {
    Graph *graph = split->graph;
    g_array_sort(split->sums, compare_sums);
    const Sum *sums = (const Sum *)split->sums->data;
    g_autofree NodeId *parts = g_new(NodeId, split->sums->len);
    for (guint first = 0, end = 0; first < split->sums->len; first = end) {
        for (; end < split->sums->len && compare_sums(&sums[first], &sums[end]) == 0; end++) {
            parts[end] = graph_reshape(graph, sums[end].part, VECTOR(graph_size(graph, sums[end].part)));
        }
        NodeId all = exchange_new(diag, split, done, graph_join(graph, 0, 1, (int)(end - first), parts + first));
        if (!all) {
            return false;
        }
        int64_t offset = 0;
        for (guint k = first; k < end; k++) {
            const Shape *shape = graph_shape(graph, sums[k].total);
            NodeId total = graph_reshape(graph, graph_slice(graph, all, 0, offset, shape_size(shape)), *shape);
            g_array_append_vals(done->inputs, &sums[k].total, 1);
            g_array_append_val(done->totals, total);
            offset += shape_size(shape);
        }
    }
    return true;
}

bool shares_distribute(Diag *diag, Graph *graph, int count, NodeId *roots) {
    if (cluster_size() == 1) {
        return true;
    }
    g_auto(Walk) walk = graph_walk(graph, count, roots);
    g_autofree Image *images = g_new0(Image, walk.count);
    g_autoptr(GArray) sums = g_array_new(false, false, sizeof(Sum));
    Split split = {graph, walk, images, sums};
    for (int i = 0; i < walk.count; i++) {
        visit(&split, walk.id[i]);
    }
    for (int k = 0; k < count; k++) {
        roots[k] = whole_of(&split, roots[k], &(int){0});
    }
    g_autoptr(GArray) inputs = g_array_new(false, false, sizeof(NodeId));
    g_autoptr(GArray) totals = g_array_new(false, false, sizeof(NodeId));
    Done done = {inputs, totals};
    if (!build_exchanges(diag, &split, &done)) {
        return false;
    }
    put_in_totals(graph, &done, count, roots);
    return true;
}
