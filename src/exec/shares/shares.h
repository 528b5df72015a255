// Rows that are shared out among the processes of a job.
//
// A shared column is a node with the shape of the whole, so that tracing, derivatives and solvers know nothing of it.
// Just before a graph is planned, all that is computed row by row moves into programs on each process's own rows, whose
// sums are added up across the job. What is left is the same graph in every process, so all take the same decisions.
#pragma once

#include "graph/graph.h"

// This process has `count` of the `rows`, from `first` on.
typedef struct {
    int64_t rows, first, count;
    int64_t origin; // shares of the same origin and rows are alike in every process
} Share;

// Where the rows of each process follow those of the one before. Every process must call it.
Share share_of_count(int64_t count);

// The whole column of which this process has `own`. Evaluated as it stands, it fetches the others' rows.
NodeId shares_column(Graph *graph, Array *own, Share share);
// The same numbers as `whole`, which every process has; but the work on its rows is shared out.
NodeId shares_spread(Graph *graph, NodeId whole);
bool shares_is_column(const Node *node);

// Replaces the roots, which are lowered for running. It does nothing outside a job.
[[nodiscard]] bool shares_distribute(Diag *diag, Graph *graph, int count, NodeId *roots);

// Arrays with the same number of rows, which this process holds whole.
typedef struct {
    int count;
    const Array *const *columns;
} Blocks;

// The same split serves to save memory: the roots are replaced by nodes that go through the columns' rows a block at a
// time, where those are many and the graph allows it. They must not be differentiated afterwards.
[[nodiscard]] bool shares_in_blocks(Diag *diag, Graph *graph, const Blocks *blocks, int count, NodeId *roots);
