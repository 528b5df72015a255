#include "support/random_graph.h"

#include <stdlib.h>

static int64_t below(RandomGraph *made, int64_t end) {
    return g_rand_int_range(made->random, 0, (int)end);
}

static NodeId data_between(RandomGraph *made, Shape shape, double low, double high, bool whole) {
    Diag diag;
    g_autoptr(Array) array = array_new(&diag, shape);
    for (int64_t i = 0; i < array->size; i++) {
        double value = g_rand_double_range(made->random, low, high);
        array->data[i] = whole ? (double)(int64_t)value : value;
    }
    return shape.rank ? graph_data(made->graph, nullptr, array) : graph_number(made->graph, array->data[0]);
}

NodeId random_graph_data(RandomGraph *made, Shape shape) {
    return data_between(made, shape, -1, 1, false);
}

NodeId random_graph_pick(RandomGraph *made) {
    int64_t count = made->nodes->len;
    return g_array_index(made->nodes, NodeId, count - 1 - below(made, below(made, 2) ? MIN(count, 3) : count));
}

// Keeps values near 1, so that one tolerance suits all graphs.
static NodeId scaled(RandomGraph *made, NodeId a, int64_t terms) {
    return graph_binary(made->graph, OP_DIV, a, graph_number(made->graph, (double)MAX(terms, 1)));
}

static NodeId unary(RandomGraph *made, NodeId a) {
    static const Op anywhere[] = {OP_SIN, OP_COS, OP_TANH, OP_ATAN, OP_NEG, OP_SIGMOID, OP_SOFTPLUS, OP_ERF, OP_ASINH};
    static const Op above_one[] = {OP_LOG, OP_SQRT, OP_CBRT, OP_LOG1P, OP_LGAMMA, OP_LOG2, OP_ACOSH, OP_EXP};
    Graph *graph = made->graph;
    if (below(made, 3)) {
        return graph_unary(graph, anywhere[below(made, G_N_ELEMENTS(anywhere))], a);
    }
    a = graph_binary(graph, OP_ADD, graph_unary(graph, OP_SIGMOID, a), graph_number(graph, 1.2));
    return graph_unary(graph, OP_SIN, graph_unary(graph, above_one[below(made, G_N_ELEMENTS(above_one))], a));
}

// An earlier node that broadcasts with `a`, or else new data.
static NodeId partner(RandomGraph *made, NodeId a) {
    Shape shape = *graph_shape(made->graph, a), both;
    for (int attempt = 0; attempt < 6; attempt++) {
        NodeId b = random_graph_pick(made);
        if (shape_broadcast(&shape, graph_shape(made->graph, b), &both) && shape_size(&both) <= made->most) {
            return b;
        }
    }
    return random_graph_data(made, shape_reduce(&shape, below(made, 1 << shape.rank), true));
}

static NodeId binary(RandomGraph *made, NodeId a) {
    static const Op ops[] = {OP_ADD, OP_SUB, OP_MUL, OP_MUL, OP_DIV};
    Op op = ops[below(made, G_N_ELEMENTS(ops))];
    NodeId b = partner(made, a);
    if (op == OP_DIV) {
        b = graph_binary(made->graph, OP_ADD, graph_binary(made->graph, OP_MUL, b, b), graph_number(made->graph, 1));
    }
    NodeId result = graph_binary(made->graph, op, a, b);
    return op == OP_MUL && below(made, 2) ? graph_unary(made->graph, OP_SIN, result) : result;
}

static NodeId positions(RandomGraph *made, const Shape *shape, int axis) {
    NodeId range = graph_range(made->graph, 1, shape->dim[axis]);
    return graph_reshape(made->graph, range, shape_reduce(shape, shape_all_axes(shape) & ~(1U << axis), true));
}

static NodeId masked(RandomGraph *made, NodeId a) {
    Graph *graph = made->graph;
    const Shape *shape = graph_shape(graph, a);
    NodeId mask = shape->rank > 1 && below(made, 2)
                      ? graph_binary(graph, OP_GT, positions(made, shape, 1), positions(made, shape, 0))
                      : graph_binary(graph, OP_LE, random_graph_data(made, *shape), graph_number(graph, 0.2));
    return graph_if(graph, mask, a, below(made, 2) ? graph_number(graph, 0) : partner(made, a));
}

static NodeId reduced(RandomGraph *made, NodeId a) {
    static const Op ops[] = {OP_SUM, OP_SUM, OP_SUM, OP_LARGEST, OP_SMALLEST, OP_LOGSUMEXP};
    Graph *graph = made->graph;
    Shape shape = *graph_shape(graph, a);
    Axes axes = 1 + below(made, shape_all_axes(&shape));
    Op op = ops[below(made, G_N_ELEMENTS(ops))];
    // Noise breaks ties, where a maximum has a kink.
    a = op == OP_SUM ? a : graph_binary(graph, OP_ADD, a, random_graph_data(made, shape));
    NodeId result = graph_reduce(graph, op, a, axes);
    result = scaled(made, result, op == OP_SUM ? shape_size(&shape) / graph_size(graph, result) : 2);
    return below(made, 2) ? result : graph_reshape(graph, result, shape_reduce(&shape, axes, true));
}

static NodeId viewed(RandomGraph *made, NodeId a) {
    Graph *graph = made->graph;
    Shape shape = *graph_shape(graph, a);
    int axis = (int)below(made, shape.rank);
    int64_t extent = shape.dim[axis], first = below(made, MIN(extent, 3));
    ViewMap map = {};
    for (int k = 0; k < shape.rank; k++) {
        map.step[k][k] = 1;
    }
    switch (below(made, 6)) {
    case 0: return graph_move_axis(graph, a, axis, (int)below(made, shape.rank));
    case 1: return graph_pick(graph, a, axis, below(made, extent));
    case 2: return graph_slice(graph, a, axis, first, extent - first);
    case 3: return shape.rank < 4 ? graph_insert_axis(graph, a, axis + 1) : a;
    case 4: // backwards
        map.start[axis] = extent - 1;
        map.step[axis][axis] = -1;
        return graph_view(graph, a, shape, &map);
    default: // overlapping windows
        map.step[axis][shape.rank] = 1;
        shape.dim[axis] -= first;
        return shape.rank < 4 ? graph_view(graph, a, shape_insert(&shape, shape.rank, first + 1), &map) : a;
    }
}

static NodeId reshaped(RandomGraph *made, NodeId a) {
    const Shape *shape = graph_shape(made->graph, a);
    int64_t size = shape_size(shape), columns = shape->dim[below(made, shape->rank)];
    return graph_reshape(made->graph, a, below(made, 2) ? VECTOR(size) : MATRIX(size / columns, columns));
}

static NodeId gathered(RandomGraph *made, NodeId a) {
    const Shape *shape = graph_shape(made->graph, a);
    int count = 1 + (int)below(made, MIN(shape->rank, 2));
    NodeId indices[2];
    for (int k = 0; k < count; k++) {
        indices[k] = data_between(made, VECTOR(shape->dim[0]), 1, (double)shape->dim[k] + 1, true);
    }
    return graph_gather(made->graph, a, count, indices);
}

static NodeId joined(RandomGraph *made, NodeId a) {
    int rank = graph_shape(made->graph, a)->rank;
    rank += rank == 0 || (rank < 4 && below(made, 2));
    NodeId parts[] = {a, unary(made, a), a};
    return graph_join(made->graph, (int)below(made, rank), rank, 2 + (int)below(made, 2), parts);
}

static NodeId multiplied(RandomGraph *made, NodeId a) {
    Graph *graph = made->graph;
    const Shape *shape = graph_shape(graph, a);
    int64_t inner = shape->dim[shape->rank - 1];
    Shape result;
    for (int attempt = 0; attempt < 8; attempt++) {
        NodeId b = random_graph_pick(made);
        b = below(made, 2) ? b : graph_transpose(graph, b);
        if (graph_shape(graph, b)->rank && shape_matmul(shape, graph_shape(graph, b), &result) &&
            shape_size(&result) * inner <= 20 * made->most) {
            return scaled(made, graph_matmul(graph, a, b), inner);
        }
    }
    return scaled(made, graph_matmul(graph, a, random_graph_data(made, MATRIX(inner, 1 + below(made, 20)))), inner);
}

static NodeId summed_up(RandomGraph *made, NodeId a) {
    const Shape *shape = graph_shape(made->graph, a);
    int axis = (int)below(made, shape->rank);
    return scaled(made, graph_cumsum(made->graph, a, axis, below(made, 2)), shape->dim[axis]);
}

static NodeId weighted_mean(RandomGraph *made, NodeId a) {
    Graph *graph = made->graph;
    NodeId terms = below(made, 2) ? a : random_graph_data(made, *graph_shape(graph, a));
    return scaled(made, graph_reduce_all(graph, OP_SUM, graph_binary(graph, OP_MUL, a, terms)), graph_size(graph, a));
}

static Shape random_shape(RandomGraph *made, const int64_t extents[3]) {
    for (;;) {
        Shape shape = {.rank = (int)below(made, 4)};
        for (int k = 0; k < shape.rank; k++) {
            shape.dim[k] = extents[below(made, 3)];
        }
        if (shape_size(&shape) <= made->most) {
            return shape;
        }
    }
}

RandomGraph random_graph_new(uint32_t seed, const int64_t *extents, int64_t most, int operations) {
    RandomGraph made = {graph_new(), g_rand_new_with_seed(seed), most,
                        .nodes = g_array_new(false, false, sizeof(NodeId))};
    int choices = 0;
    while (extents[choices]) {
        choices++;
    }
    int64_t own[] = {extents[below(&made, choices)], extents[below(&made, choices)], extents[below(&made, choices)]};
    for (int k = 0; k < RANDOM_UNKNOWNS; k++) {
        Shape shape = random_shape(&made, own);
        made.unknown[k] = graph_unknown(made.graph, name_of("x"), graph_new_serial(), shape);
        made.point[k] = g_new(double, shape_size(&shape));
        for (int64_t i = 0; i < shape_size(&shape); i++) {
            made.point[k][i] = g_rand_double_range(made.random, -1, 1);
        }
        g_array_append_val(made.nodes, made.unknown[k]);
    }
    // The first five suit numbers too.
    static NodeId (*const makers[])(RandomGraph *, NodeId) = {
        unary,  binary, binary, masked,   joined,   binary,     reduced,    reduced,
        viewed, viewed, viewed, reshaped, gathered, multiplied, multiplied, summed_up,
    };
    made.loss = graph_number(made.graph, 0);
    for (int k = 0; k < operations; k++) {
        NodeId a = random_graph_pick(&made);
        NodeId node = makers[below(&made, graph_shape(made.graph, a)->rank ? G_N_ELEMENTS(makers) : 5)](&made, a);
        if (graph_size(made.graph, node) <= most && graph_shape(made.graph, node)->rank <= 4) {
            g_array_append_val(made.nodes, node);
            if (below(&made, 4) == 0 || k == operations - 1) {
                made.loss = graph_binary(made.graph, OP_ADD, made.loss, weighted_mean(&made, node));
            }
        }
    }
    return made;
}

void random_graph_clear(RandomGraph *made) {
    for (int k = 0; k < RANDOM_UNKNOWNS; k++) {
        g_free(made->point[k]);
    }
    g_array_unref(made->nodes);
    g_rand_free(made->random);
    graph_free(made->graph);
}
