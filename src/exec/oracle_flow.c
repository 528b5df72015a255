// Where the elements of an operation's result come from: evaluation reads this forwards, and blame backwards.
#include "exec/oracle_parts.h"

#include <math.h>

int64_t broadcast_source(const Shape *narrow, const Shape *wide, int64_t element) {
    int64_t source = 0, stride = 1;
    for (int k = narrow->rank - 1, w = wide->rank - 1; k >= 0; k--, w--) {
        source += narrow->dim[k] == 1 ? 0 : element % wide->dim[w] * stride;
        element /= wide->dim[w];
        stride *= narrow->dim[k];
    }
    return source;
}

static void view_flows(const Graph *graph, const Node *node, Flow *flow, void *context) {
    bool forward = node->op == OP_VIEW;
    const Shape *operand = graph_shape(graph, node->operand[0]);
    const Shape *narrow = forward ? node->shape : operand, *wide = forward ? operand : node->shape;
    ViewMap map = node_map(graph, node);
    int64_t stride[MAX_RANK], index[MAX_RANK] = {};
    shape_strides(wide, stride);
    for (int64_t j = 0, size = shape_size(narrow); j < size; j++, shape_next_index(narrow, index)) {
        int64_t i = 0;
        for (int k = 0; k < wide->rank; k++) {
            int64_t along = map.start[k];
            for (int d = 0; d < narrow->rank; d++) {
                along += map.step[k][d] * index[d];
            }
            i += along * stride[k];
        }
        flow(context, 0, forward ? i : j, forward ? j : i);
    }
}

static void index_flows(const Oracle *oracle, const Node *node, Flow *flow, void *context) {
    bool forward = node->op == OP_GATHER;
    const Shape *operand = graph_shape(oracle->graph, node->operand[0]);
    const Shape *picked = forward ? node->shape : operand, *whole = forward ? operand : node->shape;
    int count = node->arity - 1;
    Shape rest = shape_part(whole, count, whole->rank), lead = shape_part(picked, 0, picked->rank - rest.rank);
    int64_t width = shape_size(&rest);
    for (int64_t j = 0, size = shape_size(&lead); j < size; j++) {
        int64_t i = 0;
        bool inside = true;
        for (int k = 0; inside && k < count; k++) {
            NodeId indices = node->operand[k + 1];
            double index =
                oracle_number(oracle, indices, broadcast_source(graph_shape(oracle->graph, indices), &lead, j));
            inside = index >= 1 && index <= (double)whole->dim[k] && index == floor(index);
            i = inside ? i * whole->dim[k] + (int64_t)index - 1 : 0;
        }
        for (int64_t r = 0; inside && r < width; r++) {
            flow(context, 0, (forward ? i : j) * width + r, (forward ? j : i) * width + r);
        }
    }
}

static void join_flows(const Graph *graph, const Node *node, Flow *flow, void *context) {
    Shape before = shape_part(node->shape, 0, node->axis);
    int64_t rows = shape_size(&before), to = 0;
    for (int64_t row = 0; row < rows; row++) {
        for (int k = 0; k < node->arity; k++) {
            int64_t width = graph_size(graph, node->operand[k]) / rows;
            for (int64_t i = 0; i < width; i++) {
                flow(context, k, row * width + i, to++);
            }
        }
    }
}

static void reduction_flows(const Graph *graph, const Node *node, Flow *flow, void *context) {
    const Shape *whole = graph_shape(graph, node->operand[0]);
    Shape kept = shape_reduce(whole, node->axes, true);
    for (int64_t i = 0, size = shape_size(whole); i < size; i++) {
        flow(context, 0, i, node->shape->rank ? broadcast_source(&kept, whole, i) : 0);
    }
}

// For the operations whose flows follow from shapes alone.
static bool fixed_flows(const Graph *graph, const Node *node, Flow *flow, void *context) {
    switch (node->op) {
    case OP_VARIABLE:
    case OP_CALL:
    case OP_RESHAPE:
        for (int64_t i = 0, size = shape_size(node->shape); i < size; i++) {
            flow(context, 0, i, i);
        }
        return true;
    case OP_VIEW:
    case OP_UNVIEW: view_flows(graph, node, flow, context); return true;
    case OP_JOIN: join_flows(graph, node, flow, context); return true;
    default:
        if (op_is_reduction(node->op)) {
            reduction_flows(graph, node, flow, context);
        }
        return op_is_reduction(node->op);
    }
}

bool oracle_each_flow(const Oracle *oracle, const Node *node, Flow *flow, void *context) {
    if (node->op == OP_GATHER || node->op == OP_SCATTER) {
        index_flows(oracle, node, flow, context);
        return true;
    }
    return fixed_flows(oracle->graph, node, flow, context);
}

typedef struct {
    const Node *node;
    int64_t wanted;
    Spot source;
} Move;

static void note_source(void *context, int operand, int64_t from, int64_t to) {
    Move *move = context;
    if (to == move->wanted) {
        move->source = (Spot){move->node->operand[operand], from};
    }
}

Spot spot_before_move(const Graph *graph, Spot spot) {
    Move move = {graph_node(graph, spot.id), .wanted = spot.element};
    fixed_flows(graph, move.node, note_source, &move);
    return move.source;
}
