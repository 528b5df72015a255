#include "diff/jacobian.h"

#include "diff/reverse.h"
#include "diff/tidy.h"
#include "graph/batch.h"
#include "graph/walk.h"

static NodeId without_eye(Graph *graph, NodeId id, const NodeId *operands, void *) {
    if (graph_node(graph, id)->op == OP_MATMUL && graph_is_eye(graph, operands[0])) {
        return operands[1];
    }
    return graph_keep(graph, id, operands, nullptr);
}

// Sweeps back from each element of y at once. Each result has one axis for y's elements, then its variable's axes.
static bool sweep_each(Diag *diag, Graph *graph, Rules rules, NodeId y, int count, const NodeId *variables,
                       NodeId *results) {
    Shape shape = *graph_shape(graph, y);
    int64_t size = shape_size(&shape);
    if (shape.rank == MAX_RANK) {
        return FAIL(diag, graph->span, "this derivative needs more than the limit of 8 axes");
    }
    NodeId seed = graph_input(graph, nullptr, shape);
    NodeId seeds = graph_reshape(graph, graph_eye(graph, size), shape_insert(&shape, 0, size));
    Adjoint adjoint = {.value = seed, .mask = rules == RULES_GUARDED ? mask_of(graph, seed) : NO_NODE};
    if (!reverse_sweep(diag, graph, rules, y, adjoint, count, variables, results) ||
        !graph_batch(diag, graph, (Batch){size, 1, &seed, &seeds, .stretch = true}, count, results)) {
        return false;
    }
    g_auto(Walk) walk = graph_walk_from(graph, seed, count, results);
    g_autofree NodeId *images = g_new0(NodeId, walk.count + 1);
    walk_rewrite(graph, graph, &walk, images, without_eye, nullptr);
    walk_replace(&walk, images, count, results);
    return true;
}

static bool sweep_all(Diag *diag, Graph *graph, Rules rules, NodeId y, int count, const NodeId *variables,
                      NodeId *results) {
    if (graph_size(graph, y) != 1) {
        return sweep_each(diag, graph, rules, y, count, variables, results);
    }
    Adjoint one = {.value = graph_fill(graph, 1, *graph_shape(graph, y))};
    return reverse_sweep(diag, graph, rules, y, one, count, variables, results);
}

// Forward mode needs no rules of its own: a reverse sweep is linear in its seed, and sweeping back over it gives its
// transpose, in which the seed no longer appears.
static bool sweep_forward(Diag *diag, Graph *graph, Rules rules, NodeId y, int count, const NodeId *variables,
                          NodeId *results) {
    NodeId seed = graph_unknown(graph, NAME("seed"), graph_new_serial(), *graph_shape(graph, y));
    if (!reverse_sweep(diag, graph, rules, y, (Adjoint){.value = seed}, count, variables, results)) {
        return false;
    }
    for (int k = 0; k < count; k++) {
        if (!sweep_all(diag, graph, rules, results[k], 1, &seed, &results[k])) {
            return false;
        }
        if (graph_size(graph, variables[k]) != 1) {
            results[k] = graph_move_axis(graph, results[k], 0, graph_shape(graph, y)->rank);
        }
    }
    return true;
}

bool jacobians(Diag *diag, Graph *graph, Rules rules, NodeId y, int count, const NodeId *variables, NodeId *results) {
    int64_t inputs = 0;
    for (int k = 0; k < count; k++) {
        inputs += graph_size(graph, variables[k]);
    }
    bool forward = inputs < graph_size(graph, y);
    if (!(forward ? sweep_forward : sweep_all)(diag, graph, rules, y, count, variables, results)) {
        return false;
    }
    for (int k = 0; k < count; k++) {
        results[k] =
            graph_reshape(graph, results[k], shape_concat(graph_shape(graph, y), graph_shape(graph, variables[k])));
    }
    return true;
}
