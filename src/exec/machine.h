// Runs a plan: in the tile interpreter at first, and through the C compiler once it has done enough work.
#pragma once

#include "exec/native/native.h"
#include "ops/kernels.h"

// The first operation of a run that gave nan for a reason that users should hear of.
typedef struct {
    Op op; // OP_ADD where there was none
    MatrixFault matrix;
    double index; // of a GATHER
    int64_t extent;
} Fault;

typedef struct {
    Plan *plan;
    double **buffers; // the caller sets the inputs and outputs
    double *scratch;
    int threads; // how many have scratch
    const Kernels *kernels;
    bool interruptible; // after Ctrl-C, a run may end with its outputs unfinished
    bool backwards;     // in every other run
    Fault fault;
    Iteration iteration;
    int64_t runs_until_hot; // below 0 once the compiler has had its turn
    Native native;
} Machine;

// Takes the plan. A program that will run `expected_runs` times, and get hot on the way, compiles before its first.
void machine_init(Machine *machine, Plan *plan, Iteration iteration, int64_t expected_runs);
void machine_clear(Machine *machine);

// Its last inputs are these arrays, as plan_with_data gave them.
void machine_set_data(Machine *machine, const GPtrArray *data);

// How many doubles machine_attach needs. They may be given anew before any run.
int64_t machine_memory(const Machine *machine);
void machine_attach(Machine *machine, double *memory);

// Compiles the plan if this is the run where it gets hot.
void machine_warm(Machine *machine);
void machine_run(Machine *machine);

// tiles.c
void tiles_run(const Machine *machine, const Loop *loop, int64_t chunk, double *scratch);
void tape_run(const Machine *machine, const Loop *loop);

// calls.c
void call_run(Machine *machine, const Call *call);
