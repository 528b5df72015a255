// Graph to text. The graph may be as written, derivative nodes included; these functions may add nodes to it.
#pragma once

#include "graph/graph.h"

typedef enum : uint8_t { NOTATION_PLAIN, NOTATION_LATEX } Notation;

// Appends the short form of a formula: derivatives expanded, then simplified. Plain notation is ASCII (users' names
// aside) with every * written, and reads back.
[[nodiscard]] bool formula_print(Diag *diag, GString *out, Graph *graph, NodeId root, Notation notation);

// Appends a node as it stands, without simplifying.
void formula_print_as_written(GString *out, Graph *graph, NodeId root, Notation notation);

// Replaces the root by the formula that formula_print would print.
[[nodiscard]] bool formula_simplified(Diag *diag, Graph *graph, NodeId *root);
