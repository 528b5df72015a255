// An adjoint and its mask.
#pragma once

#include "graph/graph.h"

// Outside its mask an adjoint is zero by structure: a branch not taken, an element not read. Such a zero must not meet
// an infinity, so the mask travels with the value until the slopes are known to be finite.
typedef struct {
    NodeId value; // of the node's shape; NO_NODE for none at all
    NodeId mask;  // NO_NODE for all elements
    bool loose;   // outside the mask, the value is anything: the mask has yet to be applied
    bool firm;    // the mask is the user's own branch or index, worth carrying through matrix products
} Adjoint;

// The value, with zeros outside the mask.
NodeId adjoint_applied(Graph *graph, Adjoint adjoint);
// Keeps only the elements where `condition` holds.
Adjoint adjoint_where(Graph *graph, Adjoint adjoint, NodeId condition);
Adjoint adjoint_add(Graph *graph, Adjoint a, Adjoint b);
// The adjoint of `operand`, from one that has the shape it was broadcast to.
Adjoint adjoint_unbroadcast(Graph *graph, Adjoint adjoint, NodeId operand);
// The mask as numbers of the value's shape, for a linear operation to move.
NodeId adjoint_mask_numbers(Graph *graph, Adjoint adjoint);
// Where the mask holds anywhere along the axes, which keep extent 1.
NodeId adjoint_mask_any(Graph *graph, Adjoint adjoint, Axes axes);
