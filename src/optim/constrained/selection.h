// Nodes that pick unknowns, each perhaps scaled and shifted: `w`, `x[2..end]`, `[a, b]`, `2*(d - centre)`.
#pragma once

#include "optim/constrained/formulas.h"

// Start from {}. Element k of the node is slope[k]*x[index[k]] + offset[k], and no unknown comes twice.
typedef struct {
    Array *index;  // from 1, flat; null where the node is no such selection
    Array *slope;  // flat, and never 0
    NodeId offset; // flat; it may depend on the inputs
} Selection;

[[nodiscard]] bool selection_find(Diag *diag, const Problem *problem, NodeId node, Selection *out);
void selection_clear(Selection *selection);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Selection, selection_clear)

// The selected elements of a vector like x.
NodeId selection_take(Graph *graph, const Selection *selection, NodeId vector);
// That vector with them replaced.
NodeId selection_put(Graph *graph, const Selection *selection, NodeId vector, NodeId values);
// The values of the unknowns at which the node has these values.
NodeId selection_invert(Graph *graph, const Selection *selection, NodeId values);
