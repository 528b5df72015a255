#include "optim/fit/structure.h"

#include "graph/walk.h"
#include "ops/scalar.h"

typedef enum : uint8_t { FREE, LINEAR, NONLINEAR } Degree;

static Degree degree_of(const Node *node, const Walk *walk, const Degree *degrees) {
    Degree highest = FREE, rest = FREE, first = FREE;
    int total = 0;
    for (int k = 0; k < node->arity; k++) {
        Degree degree = degrees[walk_position(walk, node->operand[k])];
        first = k == 0 ? degree : first;
        rest = k == 0 ? FREE : MAX(rest, degree);
        highest = MAX(highest, degree);
        total += degree;
    }
    switch (node->op) {
    case OP_MUL:
    case OP_MATMUL: return MIN(total, NONLINEAR);
    case OP_DIV:
    case OP_GATHER:
    case OP_SCATTER: return rest ? NONLINEAR : first;
    case OP_IF: return first ? NONLINEAR : rest;
    case OP_VARIABLE: return first;
    default: return highest && op_info[node->op].curvature != AFFINE ? NONLINEAR : highest;
    }
}

bool *model_find_linear(const Model *model) {
    const Graph *graph = model->problem->graph;
    g_auto(Walk) walk = graph_walk(graph, 1, &model->residuals);
    g_autofree Degree *degrees = g_new0(Degree, walk.count);
    bool *linear = g_new0(bool, model->leaf_count);
    for (int leaf = 0; leaf < model->leaf_count; leaf++) {
        int position = walk_position(&walk, model->leaves[leaf]);
        if (position < 0) {
            linear[leaf] = true;
            continue;
        }
        degrees[position] = LINEAR;
        for (int i = 0; i < walk.count; i++) {
            const Node *node = graph_node(graph, walk.id[i]);
            degrees[i] = node->arity ? degree_of(node, &walk, degrees) : degrees[i];
        }
        linear[leaf] = degrees[walk.count - 1] != NONLINEAR;
        degrees[position] = linear[leaf] ? LINEAR : FREE;
    }
    return linear;
}

static int row_axis(const Shape *shape, int64_t rows) {
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dim[axis] == rows) {
            return axis;
        }
    }
    return -1;
}

// Of a node whose operand has its rows along `axis`.
static bool moves_rows(const Graph *graph, const Node *node, int operand, int axis, int64_t rows) {
    const Shape *shape = graph_shape(graph, node->operand[operand]);
    switch (node->op) {
    case OP_CUMSUM: return node->axis == axis;
    case OP_ARGSORT: return axis == shape->rank - 1;
    case OP_GATHER: return operand == 0 && axis < node->arity - 1;
    case OP_JOIN: return node->axis == axis && node->shape->rank == shape->rank;
    case OP_VIEW: {
        ViewMap map = node_map(graph, node);
        bool whole = false;
        for (int d = 0; d < node->shape->rank; d++) {
            whole |= node->shape->dim[d] == rows && map.step[axis][d] == 1;
        }
        return !whole;
    }
    default: return false;
    }
}

NodeId graph_couples_rows(const Graph *graph, int count, const NodeId *roots, int64_t rows) {
    g_auto(Walk) walk = graph_walk(graph, count, roots);
    g_autofree bool *from_column = g_new0(bool, walk.count);
    for (int i = 0; rows > 1 && i < walk.count; i++) {
        const Node *node = graph_node(graph, walk.id[i]);
        bool has_rows = row_axis(node->shape, rows) >= 0;
        from_column[i] = has_rows && node->arity == 0 && node->op != OP_RANGE && node->op != OP_UNKNOWN;
        for (int k = 0; k < node->arity; k++) {
            if (from_column[walk_position(&walk, node->operand[k])]) {
                if (moves_rows(graph, node, k, row_axis(graph_shape(graph, node->operand[k]), rows), rows)) {
                    return walk.id[i];
                }
                from_column[i] = has_rows;
            }
        }
    }
    return NO_NODE;
}

NodeId graph_some_rows(Diag *diag, Graph *graph, int64_t count, int64_t rows) {
    g_autoptr(Array) indices = array_new(diag, VECTOR(count));
    for (int64_t i = 0; indices && i < count; i++) {
        double within = count < rows ? op_uniform(0, 0, i) : 0;
        indices->data[i] = MIN(floor((i + within) * rows / count) + 1, rows);
    }
    return indices ? graph_data(graph, nullptr, indices) : NO_NODE;
}
