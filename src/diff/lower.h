// From the graph as written to a graph without derivative nodes. Each function replaces the roots.
#pragma once

#include "graph/graph.h"

// For formulas: the textbook's rules, with the user's names, CALL markers and constants such as log(2) kept.
[[nodiscard]] bool lower_for_reading(Diag *diag, Graph *graph, int count, NodeId *roots);

// Stable forms, then derivatives that are right at every edge. No number is rounded, so it suits any precision, and the
// result can be batched and differentiated again. No CALL, PRODUCT or LOGSUMEXP is left.
[[nodiscard]] bool lower_derivatives(Diag *diag, Graph *graph, int count, NodeId *roots);

// The same, then tuned for float64: numbers are folded, and whole powers are products.
// No CONSTANT, VARIABLE, STOP or NORM is left either. The result must not be differentiated again.
[[nodiscard]] bool lower_for_running(Diag *diag, Graph *graph, int count, NodeId *roots);
