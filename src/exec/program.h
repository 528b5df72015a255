// Graph to numbers, the tuned way: a fused plan, run by the tile interpreter and compiled once it is hot.
#pragma once

#include "graph/graph.h"

typedef struct Program Program;

typedef struct {
    int input_count;
    const NodeId *inputs; // every UNKNOWN and INPUT that the outputs depend on; unused ones do no harm
    int output_count;
    const NodeId *outputs; // as written: the program lowers them
    // For program_iterate: each of the first `carried` outputs is the next value of the input in the same place, and
    // where `has_stop` is set, the last output is a truth value that ends the loop.
    int carried;
    bool has_stop;
    int64_t expected_runs; // where known in advance, so that a program that will be hot is compiled at once; else 0
} ProgramSpec;

// Adds nodes to the graph, but does not need it afterwards, except for CALLBACK nodes. Takes all the memory that runs
// will need.
[[nodiscard]] Program *program_new(Diag *diag, Graph *graph, const ProgramSpec *spec);
void program_free(Program *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Program, program_free)

// Inputs and outputs are row-major numbers in the caller's memory, and do not overlap. A run cannot fail: outside an
// operation's domain, the result is nan.
void program_run(Program *program, const double *const *inputs, double *const *outputs);

// Runs up to `count` times, updating the carried inputs in place after each run; outputs[k] is not used for those.
// A run whose stop output is true ends the loop and updates nothing. Returns how many updates were made. The other
// outputs are those of the last run.
int64_t program_iterate(Program *program, double *const *inputs, double *const *outputs, int64_t count);

// About the nanoseconds of one run on one thread, from shapes alone.
double program_work(const Program *program);

// Whether its loops are machine code by now.
bool program_is_compiled(const Program *program);

// The time that this process has spent waiting for the C compiler.
double program_compile_seconds(void);

// Evaluates nodes that are not open into new arrays, reusing the plan of an earlier graph of the same form. Fails where
// a result holds a nan that comes from a singular matrix, an index out of range or the like, and on Ctrl-C.
[[nodiscard]] bool graph_evaluate(Diag *diag, Graph *graph, int count, const NodeId *roots, Array **results);
