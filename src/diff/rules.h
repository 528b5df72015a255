// The rules of reverse mode: what a node's adjoint gives its operand k.
#pragma once

#include "diff/adjoint.h"

typedef enum : uint8_t {
    RULES_TEXTBOOK, // for reading
    RULES_GUARDED,  // for numbers: stable partials, and masks at every edge
} Rules;

// Whether a change in operand k changes the node smoothly.
bool rule_exists(const Node *node, int k);

// For operations on elements, and reductions.
Adjoint rule_partial(Graph *graph, Rules rules, NodeId id, int k, Adjoint adjoint);
// For operations that move or add up elements, which are their operand's transposes. A JOIN's part k starts at
// `offset`.
Adjoint rule_linear(Graph *graph, NodeId id, int k, int64_t offset, Adjoint adjoint);
Adjoint rule_matmul(Graph *graph, Rules rules, NodeId id, int k, Adjoint adjoint);
Adjoint rule_matrix(Graph *graph, Rules rules, NodeId id, int k, Adjoint adjoint);

// A VIEW of a node, with its adjoint.
typedef struct {
    NodeId view;
    Adjoint adjoint;
} Read;

// The adjoint that many views give one node. One pass over the node for each of them would be quadratic.
[[nodiscard]] bool rule_reads(Diag *diag, Graph *graph, NodeId id, int count, const Read *reads, Adjoint *out);
