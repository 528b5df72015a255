// A number and its gradient, as a C99 file that needs nothing but the standard library.
#pragma once

#include "graph/graph.h"

typedef struct {
    const char *name;   // the function is NAME_and_gradient; any text will do
    const char *origin; // what the user wrote, for the first comment
    NodeId value;
    int count;
    const NodeId *unknowns; // one after another in the function's argument
} Standalone;

// Fails where the graph has an operation that only nabla can do.
[[nodiscard]] bool standalone_write(Diag *diag, Graph *graph, const Standalone *request, GString *out);
