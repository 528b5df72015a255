#include "exec/shares/flow.h"

static const Flow mixed = {FLOW_MIXED, NO_AXIS, 0};
static const Flow summed = {FLOW_SUMMED, NO_AXIS, 0};

static Flow kept(int axis) {
    return axis == NO_AXIS ? mixed : (Flow){FLOW_KEPT, axis, 0};
}

int flow_aligned(const Shape *operand, int axis, int rank) {
    int own = axis - (rank - operand->rank);
    return own >= 0 && operand->dim[own] != 1 ? own : NO_AXIS;
}

// The wide axis that is the narrow one's `axis` one for one.
static int wide_axis(const ViewMap *map, const Shape *wide, const Shape *narrow, int axis) {
    int found = NO_AXIS;
    for (int k = 0; k < wide->rank; k++) {
        if (map->step[k][axis] == 0) {
            continue;
        }
        bool is_same =
            found == NO_AXIS && map->step[k][axis] == 1 && map->start[k] == 0 && wide->dim[k] == narrow->dim[axis];
        for (int d = 0; d < narrow->rank; d++) {
            is_same &= d == axis || map->step[k][d] == 0 || narrow->dim[d] == 1;
        }
        if (!is_same) {
            return NO_AXIS;
        }
        found = k;
    }
    return found;
}

int flow_behind_view(const Graph *graph, const Node *view, int axis) {
    ViewMap map = node_map(graph, view);
    return wide_axis(&map, graph_shape(graph, view->operand[0]), view->shape, axis);
}

static int64_t size_before(const Shape *shape, int axis) {
    Shape before = shape_part(shape, 0, axis);
    return shape_size(&before);
}

int flow_after_reshape(const Shape *from, int axis, const Shape *to, int64_t rows) {
    for (int k = 0; k < to->rank; k++) {
        if (size_before(to, k) == size_before(from, axis) && to->dim[k] % rows == 0) {
            return k;
        }
    }
    return NO_AXIS;
}

static Flow through_view(const Graph *graph, const Node *node, int axis) {
    for (int d = 0; d < node->shape->rank; d++) {
        if (flow_behind_view(graph, node, d) == axis) {
            return kept(d);
        }
    }
    return mixed;
}

static Flow through_unview(const Graph *graph, const Node *node, int axis) {
    ViewMap map = node_map(graph, node);
    bool is_summed = true;
    for (int k = 0; k < node->shape->rank; k++) {
        is_summed &= map.step[k][axis] == 0;
    }
    return is_summed ? summed : kept(wide_axis(&map, node->shape, graph_shape(graph, node->operand[0]), axis));
}

static Flow through_reduction(const Node *node, int axis) {
    if (!(node->axes >> axis & 1)) {
        return kept(axis - __builtin_popcount(node->axes & ((1U << axis) - 1)));
    }
    if (node->op == OP_LARGEST || node->op == OP_SMALLEST) {
        return (Flow){FLOW_EXTREME, NO_AXIS, 0};
    }
    return node->op == OP_SUM ? summed : mixed;
}

static Flow through_join(const Graph *graph, const Node *node, int leader, int axis, int *axes) {
    int rank = node->shape->rank;
    int result = axis + (graph_shape(graph, node->operand[leader])->rank < rank && axis >= node->axis);
    for (int k = 0; k < node->arity; k++) {
        axes[k] = result - (graph_shape(graph, node->operand[k])->rank < rank && result > node->axis);
    }
    return result == node->axis ? mixed : kept(result);
}

static Flow through_product(const Graph *graph, const Node *node, int leader, int axis, int *axes) {
    const Shape *shapes[] = {graph_shape(graph, node->operand[0]), graph_shape(graph, node->operand[1])};
    int inner[] = {shapes[0]->rank - 1, MAX(shapes[1]->rank - 2, 0)};
    if (axis == inner[leader]) {
        axes[!leader] = inner[!leader];
        return summed;
    }
    int batch_rank = node->shape->rank - (shapes[0]->rank > 1) - (shapes[1]->rank > 1);
    if (axis >= shapes[leader]->rank - 2) {
        return kept(leader == 0 ? batch_rank : node->shape->rank - 1);
    }
    int result = axis + batch_rank - (shapes[leader]->rank - 2);
    Shape other = shape_part(shapes[!leader], 0, MAX(shapes[!leader]->rank - 2, 0));
    axes[!leader] = flow_aligned(&other, result, batch_rank);
    return kept(result);
}

// Of indices that broadcast to `rank` axes: the one along which this index counts 1..extent, or NO_AXIS.
static int counting_axis(const Graph *graph, NodeId index, int rank, int64_t extent) {
    const Node *node = graph_node(graph, index);
    const Node *range = node->op == OP_VIEW ? graph_node(graph, node->operand[0]) : node;
    if (range->op != OP_RANGE || range->value != 1 || range->shape->dim[0] != extent) {
        return NO_AXIS;
    }
    for (int d = 0; d < node->shape->rank; d++) {
        if (node == range || flow_behind_view(graph, node, d) == 0) {
            return d + rank - node->shape->rank;
        }
    }
    return NO_AXIS;
}

static void align_indices(const Graph *graph, const Node *node, int axis, int rank, int *axes) {
    for (int k = 1; k < node->arity; k++) {
        axes[k] = flow_aligned(graph_shape(graph, node->operand[k]), axis, rank);
    }
}

static Flow through_gather(const Graph *graph, const Node *node, int leader, int axis, int *axes) {
    const Shape *source = graph_shape(graph, node->operand[0]);
    int indices = node->arity - 1;
    int index_rank = node->shape->rank - (source->rank - indices);
    if (leader == 0 && axis >= indices) {
        return kept(index_rank + axis - indices);
    }
    int result = leader == 0 ? counting_axis(graph, node->operand[axis + 1], index_rank, source->dim[axis])
                             : axis + index_rank - graph_shape(graph, node->operand[leader])->rank;
    if (result == NO_AXIS) {
        return (Flow){FLOW_PICKED, NO_AXIS, axis + 1};
    }
    align_indices(graph, node, result, index_rank, axes);
    return (Flow){FLOW_KEPT, result, leader == 0 ? axis + 1 : 0};
}

static Flow through_scatter(const Graph *graph, const Node *node, int leader, int axis, int *axes) {
    int indices = node->arity - 1;
    int index_rank = graph_shape(graph, node->operand[0])->rank - (node->shape->rank - indices);
    axes[0] = leader == 0 ? axis : axis + index_rank - graph_shape(graph, node->operand[leader])->rank;
    if (axes[0] >= index_rank) {
        return kept(indices + axes[0] - index_rank);
    }
    align_indices(graph, node, axes[0], index_rank, axes);
    for (int k = 1; k <= indices; k++) {
        if (counting_axis(graph, node->operand[k], index_rank, node->shape->dim[k - 1]) == axes[0]) {
            return (Flow){FLOW_KEPT, k - 1, k};
        }
    }
    return summed;
}

Flow flow_through(const Graph *graph, const Node *node, int leader, int axis, int64_t rows, int *axes) {
    const Shape *shape = graph_shape(graph, node->operand[leader]);
    for (int k = 0; k < node->arity; k++) {
        axes[k] = k == leader ? axis : NO_AXIS;
    }
    if (op_is_elementwise(node->op)) {
        int result = axis + node->shape->rank - shape->rank;
        for (int k = 0; k < node->arity; k++) {
            axes[k] = flow_aligned(graph_shape(graph, node->operand[k]), result, node->shape->rank);
        }
        return kept(result);
    }
    if (op_is_reduction(node->op)) {
        return through_reduction(node, axis);
    }
    switch (node->op) {
    case OP_CUMSUM: return node->axis == axis ? mixed : kept(axis);
    case OP_ARGSORT: return axis == shape->rank - 1 ? mixed : kept(axis);
    case OP_RESHAPE: return kept(flow_after_reshape(shape, axis, node->shape, rows));
    case OP_VIEW: return through_view(graph, node, axis);
    case OP_UNVIEW: return through_unview(graph, node, axis);
    case OP_JOIN: return through_join(graph, node, leader, axis, axes);
    case OP_MATMUL: return through_product(graph, node, leader, axis, axes);
    case OP_GATHER: return through_gather(graph, node, leader, axis, axes);
    case OP_SCATTER: return through_scatter(graph, node, leader, axis, axes);
    case OP_CALLBACK: return mixed;
    default: // on each matrix of a stack
        axes[node->arity - 1 - leader] = axis;
        return axis < shape->rank - 2 ? kept(axis) : mixed;
    }
}
