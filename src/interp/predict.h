// A fitted model as a function of a table.
#pragma once

#include "interp/job.h"

// The function keeps the parameters in `at`, and what every other name in the model means now. `inputs` gets the table
// of the columns that the model reads; with no `over`, those are the global arrays that have `rows` rows.
Value predictor_new(Interp *in, const Job *job, const Ast *model, Value at, int64_t rows, Value *inputs);
