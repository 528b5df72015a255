// A problem's inputs, with more after them.
#pragma once

#include "optim/problem.h"

// Start from {}.
typedef struct {
    GArray *nodes, *places;
} Inputs;

// A new INPUT of the problem, whose numbers stay where they are. The problem borrows from `inputs` from now on.
static inline NodeId inputs_add(Inputs *inputs, Problem *problem, Shape shape, const double *numbers) {
    if (!inputs->nodes) {
        Bindings given = problem->inputs;
        inputs->nodes = g_array_append_vals(g_array_new(false, false, sizeof(NodeId)), given.nodes, given.count);
        inputs->places =
            g_array_append_vals(g_array_new(false, false, sizeof(double *)), (const void *)given.numbers, given.count);
    }
    NodeId node = graph_input(problem->graph, nullptr, shape);
    g_array_append_val(inputs->nodes, node);
    g_array_append_vals(inputs->places, (const void *)&numbers, 1);
    problem->inputs =
        (Bindings){(int)inputs->nodes->len, (NodeId *)inputs->nodes->data, (const double **)inputs->places->data};
    return node;
}

static inline void inputs_clear(Inputs *inputs) {
    g_clear_pointer(&inputs->nodes, g_array_unref);
    g_clear_pointer(&inputs->places, g_array_unref);
}
