// What `minimize`, `maximize` and `fit` share: their clauses, tracing into a Problem, races, and the result.
#pragma once

#include "interp/trace.h"
#include "optim/run.h"

// A command once it is traced.
typedef struct {
    const Ast *ast;
    Value data;       // the table after `over`, less the rows that were left out; or NO_VALUE
    int64_t left_out; // how many rows missed a cell
    Trace trace;      // on all the data; the goal's expressions come first in its `values`
    Problem problem;  // its x holds the numbers of trace.start, in their order
} Job;

// What is particular to one command.
typedef struct {
    int count;
    const Ast *const *expressions; // traced together with the constraints
    const char *const *options;    // further names that `using` takes, ending with null; job_option finds them
    bool leaves_out_missing;       // rows that miss a cell in a column that is used; otherwise they are an error
    const RecordKind *kind;        // of the result; null for result_kind
    void *context;

    // Sets the problem's `objective`, and its `residuals` or `maximize`, from what the expressions gave (nodes over
    // trace.leaves). It is called for all the data, and again for each shape of batch and for the validation data.
    bool (*build)(Interp *in, void *context, const Value *values, Problem *problem);
    // In place of `optimize`, or null. The problem may have no start; options->optimizer may be `auto`. It is not used
    // for steps on batches, nor for a command inside a loss.
    bool (*solve)(Interp *in, void *context, const Job *job, const Problem *problem, const RunOptions *options,
                  Outcome *outcome);
    // Adds its own fields to the result of each run, or null.
    bool (*finish)(Interp *in, void *context, const Job *job, const Outcome *outcome, Record *result);
} Goal;

// Runs the command, warns where it ends badly, and gives its result or a race's record of `runs`.
[[nodiscard]] bool job_run(Interp *in, const Ast *ast, const Goal *goal, Value *out);

// The expression after `name =` in the command's `using`, or null.
const Ast *job_option(const Ast *ast, const char *name);
// A node over trace.leaves as one over problem.x.
NodeId job_flatten(const Job *job, NodeId node);

// The table that the items after `over` give: a table, a file's name, or arrays by name.
[[nodiscard]] bool over_eval(Interp *in, const Clause *clause, Value *out);

// Adds `stderr` to the result of minimising a negative log-likelihood.
[[nodiscard]] bool likelihood_finish(Interp *in, const Job *job, const Outcome *outcome, Record *result);

// A result as a person reads it is its point and value, then a newline, then its ending: the status, the message, the
// constraints, the start that was picked and the numbers that were held fixed.
extern const RecordKind result_kind;
void result_describe_ending(GString *out, const Record *result, const Style *style);
