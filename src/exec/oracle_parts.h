// What the files of the plain evaluator share.
#pragma once

#include "exec/oracle.h"

constexpr int SCRATCH_COUNT = 6;

// Element `from` of an operand goes into element `to` of the result.
typedef void Flow(void *context, int operand, int64_t from, int64_t to);

// Calls `flow` for every element that a view, a join, an index, a marker or a reduction takes. False, with no call, for
// a node of any other kind.
bool oracle_each_flow(const Oracle *oracle, const Node *node, Flow *flow, void *context);

// MATMUL, and the operations of graph_matrix_op and graph_solve.
[[nodiscard]] bool oracle_linear_algebra(Diag *diag, Oracle *oracle, const Node *node, Reals out);
