// Adjoints of the operations that move or add up elements.
#include "diff/rules.h"

#include "diff/tidy.h"
#include "graph/tame.h"

constexpr int FEW_READS = 4;
constexpr int64_t SHORT_AXIS = 16;

// Where the view is only a permutation of axes, the map that undoes it.
static bool invert(const ViewMap *map, const Shape *wide, const Shape *narrow, ViewMap *inverse) {
    *inverse = (ViewMap){};
    for (int k = 0; k < wide->rank; k++) {
        int64_t reach = 1;
        for (int d = 0; d < narrow->rank; d++) {
            if (map->step[k][d] != 0 && (map->step[k][d] != 1 || reach > 1)) {
                return false;
            }
            reach = map->step[k][d] ? narrow->dim[d] : reach;
            inverse->step[d][k] = map->step[k][d];
        }
        if (reach != wide->dim[k]) {
            return false;
        }
    }
    return shape_size(wide) == shape_size(narrow);
}

static NodeId transpose_view(Graph *graph, const Node *view, NodeId g) {
    const Shape *wide = graph_shape(graph, view->operand[0]);
    ViewMap map = node_map(graph, view), kept = {}, inverse;
    Axes repeated = 0;
    for (int d = 0, rank = 0; d < view->shape->rank; d++) {
        bool moves = view->shape->dim[d] == 1;
        for (int k = 0; k < wide->rank; k++) {
            kept.step[k][rank] = map.step[k][d];
            moves |= map.step[k][d] != 0;
        }
        repeated |= (Axes)!moves << d;
        rank += moves;
    }
    for (int k = 0; k < wide->rank; k++) {
        kept.start[k] = map.start[k];
    }
    g = graph_reduce(graph, OP_SUM, g, repeated);
    return invert(&kept, wide, graph_shape(graph, g), &inverse) ? graph_view(graph, g, *wide, &inverse)
                                                                : graph_unview(graph, g, *wide, &kept);
}

static NodeId transpose(Graph *graph, const Node *node, int k, int64_t offset, NodeId g) {
    const Shape *shape = graph_shape(graph, node->operand[k]);
    switch (node->op) {
    case OP_VIEW: return transpose_view(graph, node, g);
    case OP_UNVIEW: {
        ViewMap map = node_map(graph, node);
        return graph_view(graph, g, *shape, &map);
    }
    case OP_GATHER: return graph_scatter(graph, g, *shape, node->arity - 1, node->operand + 1);
    case OP_SCATTER: return graph_gather(graph, g, node->arity - 1, node->operand + 1);
    case OP_CUMSUM: return graph_cumsum(graph, g, node->axis, !node->reversed);
    case OP_JOIN:
        return shape->rank < node->shape->rank ? graph_pick(graph, g, node->axis, offset)
                                               : graph_slice(graph, g, node->axis, offset, shape->dim[node->axis]);
    default: return graph_reshape(graph, g, *shape);
    }
}

// Turns the counts that a transposed mask gives back into a mask. A gather past the end gives nan, which is no count.
static NodeId mask_of_counts(Graph *graph, NodeId counts) {
    NodeId mask = graph_unbroadcast(graph, tidy_binary(graph, OP_GT, counts, graph_number(graph, 0)));
    return graph_is_literal(graph, mask, 1) ? NO_NODE : mask;
}

Adjoint rule_linear(Graph *graph, NodeId id, int k, int64_t offset, Adjoint adjoint) {
    const Node *node = graph_node(graph, id);
    Adjoint moved = {.value = transpose(graph, node, k, offset, adjoint_applied(graph, adjoint)), .firm = adjoint.firm};
    Op op = graph_node(graph, moved.value)->op;
    bool leaves_gaps = (node->op == OP_VIEW && op == OP_UNVIEW) || node->op == OP_GATHER;
    if ((adjoint.mask || leaves_gaps) && !graph_is_tame(graph, node->operand[k])) {
        moved.mask = mask_of_counts(graph, transpose(graph, node, k, offset, adjoint_mask_numbers(graph, adjoint)));
        moved.firm |= leaves_gaps;
    }
    return moved;
}

// The row that the view is, or -1.
static int64_t row_read(Graph *graph, NodeId id, NodeId view) {
    const Shape *wide = graph_shape(graph, id);
    const Node *node = graph_node(graph, view);
    if (node->shape->rank != wide->rank - 1) {
        return -1;
    }
    int64_t row = node->map[0];
    return wide->rank == 1 || graph_pick(graph, id, 0, row) == view ? row : -1;
}

// Rows that are read one by one are joined, so that scalar code keeps scalar adjoints.
static Adjoint join_rows(Graph *graph, NodeId id, int count, const Read *reads) {
    const Shape *shape = graph_shape(graph, id);
    int rows = (int)shape->dim[0];
    g_autofree NodeId *values = g_new(NodeId, 2 * (size_t)rows);
    NodeId *masks = values + rows, zeros = graph_fill(graph, 0, shape_part(shape, 1, shape->rank));
    for (int i = 0; i < 2 * rows; i++) {
        values[i] = zeros;
    }
    bool masked = count < rows;
    for (int k = 0; k < count; k++) {
        int64_t row = graph_node(graph, reads[k].view)->map[0];
        values[row] = adjoint_applied(graph, reads[k].adjoint);
        masks[row] = adjoint_mask_numbers(graph, reads[k].adjoint);
        masked |= reads[k].adjoint.mask != NO_NODE;
    }
    Adjoint joined = {.value = graph_join(graph, 0, shape->rank, rows, values), .firm = true};
    if (masked && !graph_is_tame(graph, id)) {
        joined.mask = mask_of_counts(graph, graph_join(graph, 0, shape->rank, rows, masks));
    }
    return joined;
}

// Writes the flat positions, from 1, that a view reads.
static double *write_positions(const Graph *graph, const Node *view, double *positions) {
    const Shape *wide = graph_shape(graph, view->operand[0]);
    ViewMap map = node_map(graph, view);
    int64_t stride[MAX_RANK], index[MAX_RANK] = {};
    shape_strides(wide, stride);
    for (bool more = shape_size(view->shape) > 0; more; more = shape_next_index(view->shape, index)) {
        int64_t position = 1;
        for (int k = 0; k < wide->rank; k++) {
            position += stride[k] * map.start[k];
            for (int d = 0; d < view->shape->rank; d++) {
                position += stride[k] * map.step[k][d] * index[d];
            }
        }
        *positions++ = (double)position;
    }
    return positions;
}

static bool scatter_reads(Diag *diag, Graph *graph, NodeId id, int count, const Read *reads, int64_t total,
                          Adjoint *out) {
    g_autoptr(Array) positions = array_new(diag, VECTOR(total));
    if (!positions) {
        return false;
    }
    g_autofree NodeId *parts = g_new(NodeId, 2 * (size_t)count);
    double *next = positions->data;
    for (int k = 0; k < count; k++) {
        const Node *view = graph_node(graph, reads[k].view);
        Shape flat = view->shape->rank ? VECTOR(shape_size(view->shape)) : SCALAR;
        next = write_positions(graph, view, next);
        parts[k] = graph_reshape(graph, adjoint_applied(graph, reads[k].adjoint), flat);
        parts[count + k] = graph_reshape(graph, adjoint_mask_numbers(graph, reads[k].adjoint), flat);
    }
    NodeId index = graph_data(graph, nullptr, positions), scattered[2];
    for (int k = 0; k < 2; k++) {
        NodeId joined = graph_join(graph, 0, 1, count, parts + k * count);
        NodeId flat = graph_scatter(graph, joined, VECTOR(graph_size(graph, id)), 1, &index);
        scattered[k] = graph_reshape(graph, flat, *graph_shape(graph, id));
    }
    *out = (Adjoint){.value = scattered[0], .mask = mask_of_counts(graph, scattered[1]), .firm = true};
    return true;
}

bool rule_reads(Diag *diag, Graph *graph, NodeId id, int count, const Read *reads, Adjoint *out) {
    const Shape *shape = graph_shape(graph, id);
    g_autofree Read *small = g_new(Read, count);
    int small_count = 0, row_count = 0;
    int64_t total = 0;
    for (int k = 0; k < count; k++) {
        row_count += row_read(graph, id, reads[k].view) >= 0;
    }
    if (row_count == count && shape->dim[0] <= MAX(SHORT_AXIS, 4 * (int64_t)count)) {
        *out = join_rows(graph, id, count, reads);
        return true;
    }
    Adjoint sum = {};
    for (int k = 0; k < count; k++) {
        int64_t size = graph_size(graph, reads[k].view);
        if (count > FEW_READS && size > 0 && size < shape_size(shape) / SHORT_AXIS + 2) {
            small[small_count++] = reads[k];
            total += size;
        } else {
            sum = adjoint_add(graph, sum, rule_linear(graph, reads[k].view, 0, 0, reads[k].adjoint));
        }
    }
    Adjoint scattered = {};
    if (small_count > 0 && !scatter_reads(diag, graph, id, small_count, small, total, &scattered)) {
        return false;
    }
    *out = adjoint_add(graph, sum, scattered);
    return true;
}
