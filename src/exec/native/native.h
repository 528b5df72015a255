// A hot plan's loops, written as C, compiled by the system's `cc` and loaded.
#pragma once

#include "exec/plan.h"

// How program_iterate repeats a plan; see ProgramSpec.
typedef struct {
    int carried;
    bool has_stop;
} Iteration;

typedef struct {
    void *library;
    NativeIteration *iterate; // all of program_iterate, where the plan is only tapes
} Native;

// After how many runs the interpreter has taken as long as compiling would; 0 where `expected_runs` are enough.
int64_t native_runs_until_hot(const Plan *plan, int64_t expected_runs);

// Sets `native` in the plan's loops. Where the compiler is missing, fails or hangs, or on Ctrl-C, nothing changes.
void native_compile(Native *native, Plan *plan, Iteration iteration);
void native_clear(Native *native);
