// The processes of an `mpiexec` job. All run the same script and make the same decisions; they differ only in the rows
// that they hold. Without `mpiexec` there is one, and MPI is never loaded.
#pragma once

#include "base/diag.h"

// Joins the job where there is one, and silences every process but the first.
[[nodiscard]] bool cluster_start(Diag *diag);
// Leaves it. A process that has failed alone shows its messages and ends the whole job, so that none waits for it.
void cluster_finish(int exit_code, bool has_failed);

int cluster_size(void);
// From 0.
int cluster_rank(void);
// This process's share of the machine's cores; 0 for all.
int cluster_threads(void);

// Every process must make the same calls of these, in the same order.

// Adds up the processes' numbers in place, to the same bits in all.
void cluster_sum(int64_t count, double *numbers);
// The first process's number.
double cluster_first(double number);
bool cluster_any(bool truth);
