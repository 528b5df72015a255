// Builders of the nodes that compute; view.c has those that move elements.
#include "graph/store.h"

#include <assert.h>
#include <math.h>
#include <string.h>

NodeId graph_named_number(Graph *graph, Name name, double value, bool truth) {
    return graph_intern(graph, (Node){.op = OP_NUMBER, .name = name, .value = value, .truth = truth, .shape = &SCALAR});
}

NodeId graph_number(Graph *graph, double value) {
    return graph_named_number(graph, nullptr, value, false);
}

NodeId graph_truth(Graph *graph, bool value) {
    return graph_named_number(graph, nullptr, value, true);
}

NodeId graph_constant(Graph *graph, Name name) {
    double value = name == NAME("pi") ? M_PI : M_E;
    return graph_intern(graph, (Node){.op = OP_CONSTANT, .name = name, .value = value, .shape = &SCALAR});
}

NodeId graph_data(Graph *graph, Name name, Array *array) {
    return graph_intern(
        graph, (Node){.op = OP_DATA, .name = name, .array = array, .truth = array->truth, .shape = &array->shape});
}

NodeId graph_range(Graph *graph, double first, int64_t count) {
    return graph_intern(graph, (Node){.op = OP_RANGE, .value = first, .shape = &VECTOR(count)});
}

NodeId graph_unknown(Graph *graph, Name name, int64_t serial, Shape shape) {
    return graph_intern(graph, (Node){.op = OP_UNKNOWN, .name = name, .serial = serial, .shape = &shape});
}

NodeId graph_input(Graph *graph, Name name, Shape shape) {
    return graph_intern(graph, (Node){.op = OP_INPUT, .name = name, .serial = graph_new_serial(), .shape = &shape});
}

NodeId graph_variable(Graph *graph, Name name, NodeId a) {
    return graph_intern(graph, (Node){.op = OP_VARIABLE,
                                      .name = name,
                                      .serial = graph_new_serial(),
                                      .arity = 1,
                                      .operand = &a,
                                      .shape = graph_shape(graph, a)});
}

// Interns a draft whose operands are `first`, then `rest`.
static NodeId intern_with(Graph *graph, Node draft, NodeId first, int count, const NodeId *rest) {
    g_autofree NodeId *operands = g_new(NodeId, count + 1);
    operands[0] = first;
    for (int k = 0; k < count; k++) {
        operands[k + 1] = rest[k];
    }
    draft.arity = count + 1;
    draft.operand = operands;
    return graph_intern(graph, draft);
}

NodeId graph_call(Graph *graph, Name name, NodeId result, int count, const NodeId *arguments) {
    return intern_with(graph, (Node){.op = OP_CALL, .name = name, .shape = graph_shape(graph, result)}, result, count,
                       arguments);
}

static NodeId intern_pair(Graph *graph, Op op, NodeId a, NodeId b, Shape shape) {
    return graph_intern(graph, (Node){.op = op, .arity = b ? 2 : 1, .operand = (NodeId[]){a, b}, .shape = &shape});
}

NodeId graph_derivative(Graph *graph, NodeId y, NodeId variable) {
    return intern_pair(graph, OP_DERIVATIVE, y, variable,
                       shape_concat(graph_shape(graph, y), graph_shape(graph, variable)));
}

NodeId graph_elementwise(Graph *graph, Op op, NodeId a, NodeId b, NodeId c) {
    NodeId operands[] = {a, b, c};
    int arity = MIN(op_info[op].arity, MAX_ELEMENT_ARITY);
    Shape shape = {};
    for (int k = 0; k < arity; k++) {
        const Shape *own = graph_shape(graph, operands[k]);
        [[maybe_unused]] bool fits = own->rank == 0 || shape_broadcast(&shape, own, &shape);
        assert(fits && operands[k] != NO_NODE);
    }
    return graph_intern(graph, (Node){.op = op, .arity = arity, .operand = operands, .shape = &shape});
}

NodeId graph_reduce(Graph *graph, Op op, NodeId a, Axes axes) {
    if (axes == 0) {
        return op == OP_NORM ? graph_unary(graph, OP_ABS, a) : a;
    }
    Shape shape = shape_reduce(graph_shape(graph, a), axes, false);
    // Through `detail`, so that the bits past a narrower member are zero.
    return graph_intern(graph, (Node){.op = op, .arity = 1, .operand = &a, .detail = axes, .shape = &shape});
}

NodeId graph_reduce_all(Graph *graph, Op op, NodeId a) {
    return graph_reduce(graph, op, a, shape_all_axes(graph_shape(graph, a)));
}

NodeId graph_cumsum(Graph *graph, NodeId a, int axis, bool reversed) {
    return graph_intern(graph, (Node){.op = OP_CUMSUM,
                                      .arity = 1,
                                      .operand = &a,
                                      .detail = axis,
                                      .reversed = reversed,
                                      .shape = graph_shape(graph, a)});
}

NodeId graph_argsort(Graph *graph, NodeId a) {
    return intern_pair(graph, OP_ARGSORT, a, NO_NODE, *graph_shape(graph, a));
}

bool shape_matmul(const Shape *a, const Shape *b, Shape *out) {
    if (a->rank == 0 || b->rank == 0 || a->dim[a->rank - 1] != b->dim[MAX(b->rank - 2, 0)]) {
        return false;
    }
    Shape a_batch = shape_part(a, 0, a->rank - 2), b_batch = shape_part(b, 0, b->rank - 2), shape;
    if (!shape_broadcast(&a_batch, &b_batch, &shape)) {
        return false;
    }
    if (a->rank > 1) {
        shape.dim[shape.rank++] = a->dim[a->rank - 2];
    }
    if (b->rank > 1) {
        shape.dim[shape.rank++] = b->dim[b->rank - 1];
    }
    *out = shape;
    return true;
}

NodeId graph_matmul(Graph *graph, NodeId a, NodeId b) {
    Shape shape = {};
    [[maybe_unused]] bool fits = shape_matmul(graph_shape(graph, a), graph_shape(graph, b), &shape);
    assert(fits);
    return intern_pair(graph, OP_MATMUL, a, b, shape);
}

NodeId graph_matrix_op(Graph *graph, Op op, NodeId a) {
    Shape shape = *graph_shape(graph, a);
    assert(shape.rank >= 2 && shape.dim[shape.rank - 1] == shape.dim[shape.rank - 2]);
    int dropped = 2 * (op == OP_DET || op == OP_LOGDET) + (op == OP_EIGVALS);
    return intern_pair(graph, op, a, NO_NODE, shape_part(&shape, 0, shape.rank - dropped));
}

NodeId graph_solve(Graph *graph, Op op, NodeId a, NodeId b) {
    const Shape *matrix = graph_shape(graph, a);
    Shape shape = *graph_shape(graph, b);
    assert(shape.rank >= 2 && shape.rank == matrix->rank);
    shape.dim[shape.rank - 2] = matrix->dim[matrix->rank - 1];
    return intern_pair(graph, op, a, b, shape);
}

NodeId graph_callback(Graph *graph, Callback *callback, Shape shape, int count, const NodeId *operands) {
    return graph_intern(
        graph, (Node){.op = OP_CALLBACK, .arity = count, .operand = operands, .callback = callback, .shape = &shape});
}
