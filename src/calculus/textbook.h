// Formulas and their derivatives, seen as a calculus course sees them.
#pragma once

#include "graph/template.h"

// The slope of an operation on elements in its operand k, as a textbook writes it; NO_NODE where it has none.
NodeId textbook_partial(Graph *graph, NodeId id, int k);

// Whether the node is the constant e.
bool is_e(const Graph *graph, NodeId id);

// The formula with each call such as f'(x) turned into a derivative by the unknown itself.
NodeId without_copies(Graph *graph, NodeId root);

// One element of an array, as a formula in numbers as far as that can be had.
NodeId element_of(Graph *graph, NodeId id, int64_t element);

// The derivative of the number `function` by one element of `variable`.
typedef struct {
    NodeId function, variable;
    int64_t element;
} Partial;

// Whether a node that element_of gave is such a derivative.
bool as_partial(const Graph *graph, NodeId id, Partial *out);
// The derivative of any node, in that node's shape, by the same element.
NodeId partial_of(Graph *graph, Partial by, NodeId id);

// The values that a formula computes from its unknowns: the unknowns first and the whole last. A library call is one.
typedef struct {
    GArray *written; // NodeId
    GArray *copies;  // for each, a node that the last one can be differentiated by
} Stages;

Stages stages_of(Graph *graph, NodeId root, int leaf_count, const NodeId *leaves);
void stages_clear(Stages *stages);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Stages, stages_clear)

// The derivative of the whole by stage k.
NodeId stage_adjoint(Graph *graph, const Stages *stages, guint k);
// A node that holds no DERIVATIVE, with the stages' copies taken out again.
NodeId without_stages(Graph *graph, NodeId id);
// The first operand that a stage is computed from, as it is written; its arity where it shows none.
int first_written_operand(const Node *node);

// What `root` is the first derivative or the gradient of; else `root` itself.
NodeId function_under(Graph *graph, NodeId root);
