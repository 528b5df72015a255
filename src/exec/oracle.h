// The plain evaluator: node by node, with no fusion. The fast paths are tested against it.
#pragma once

#include "graph/graph.h"

// The numbers of the UNKNOWN and INPUT nodes that the roots depend on.
typedef struct {
    int count;
    const NodeId *nodes;
    const double *const *numbers;
} Bindings;

// Evaluates roots as written into new arrays, in float64.
[[nodiscard]] bool oracle_evaluate(Diag *diag, Graph *graph, Bindings bindings, int count, const NodeId *roots,
                                   Array **results);

// Looks for the operation where a nan or an infinity in `root` arose. Where there is one, fills `blame` with its span,
// name and operands ("`log` of -1 is not a real number") and returns true.
bool oracle_blame(Diag *blame, Graph *graph, Bindings bindings, NodeId root);
