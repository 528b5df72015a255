// What the files of a job share: clauses.c reads the clauses, entrants.c the optimizers and data.c the data; build.c
// traces the problem, job.c runs it, and result.c makes the result. nested.c is for a command inside a loss.
#pragma once

#include "base/clock.h"
#include "exec/shares/shares.h"
#include "interp/function.h"
#include "interp/job.h"
#include "optim/rule.h"
#include "optim/training.h"

// Draws are numbered, and these keep those of a run's steps and of its optimizer apart from the script's own.
constexpr uint64_t FIRST_STEP_DRAW = 1ULL << 29;
constexpr uint64_t FIRST_OPTIMIZER_DRAW = 1ULL << 30;

// What `for`, `until`, `trace` and `using` ask for.
typedef struct {
    RunOptions options;
    bool has_seed;
    int64_t batch; // 0 for all the rows
    bool shuffle;
    int64_t patience;
    Status expected;
    bool likelihood;
    char *checkpoint; // a resolved path, or null
    double checkpoint_seconds;
    const Ast *track; // an AST_RECORD, or null
} Clauses;

[[nodiscard]] bool clauses_read(Interp *in, const Ast *ast, const Goal *goal, Clauses *out);

// One optimizer after `with`. It must not move once it is fitted.
typedef struct {
    Rule rule;
    Interp *in;
    Optimizer optimizer;
    Value function, settings;
    Name name;
    char label[80];
    uint64_t seed;
    Span span;
} Entrant;

// An array of Entrant, with `auto` alone where there is no clause.
[[nodiscard]] GArray *entrants_read(Interp *in, const Ast *ast);
// Makes `auto` the library's method for noisy steps. `last_step` is 0 where the run's length is not known.
void entrant_for_noise(Entrant *entrant, int64_t last_step);
// Fills `optimizer`. One that is written in nabla is tried on the problem, to see whether its step can be traced.
[[nodiscard]] bool entrant_fit(Entrant *entrant, const Problem *problem, const RunOptions *options);
void entrant_clear(Entrant *entrant);

// A job with all that it owns.
typedef struct {
    Job job;
    Interp *in;
    const Goal *goal;
    Clauses clauses;
    Share share; // of job.data, under `mpiexec`; with no rows where every process has them all
    Point point;
    Value open_point; // where the point depends on an outer command; `point` then has zeros of its shapes
    Value earlier;    // the result after `from`, or NO_VALUE
    Arena arena;
    TraceRequest request;
    int first_tracked; // among the request's expressions, which are the goal's, the constraints' sides, then these
    NodeId floor;      // the first node that the command built
    NodeId *images;    // what each of the trace's leaves stands for in the problem
    NodeId written;    // the objective over those leaves, with the user's sign
    double *start;
    Batches batches;
    Value validation;
    Watch watch;
    double began, compile_seconds_before;
} Task;

// Traces the command on all the data, for its steps and for validation.
[[nodiscard]] bool task_build(Task *task);

// The table that `using validate` names, which must have the columns that the objective uses.
[[nodiscard]] bool data_validation(Task *task, const Ast *ast, Value *out);
// Refuses a missing cell in a column that the objective uses, or where the goal says so leaves its row out.
[[nodiscard]] bool data_drop_missing(Task *task, Span span, Value *table, Share *share, int64_t *left_out);

// Reads this process's share of the file after `over`. False, in every process, where the data must be read whole.
bool shared_load(Task *task, const Clause *over);
// The data as a trace sees it: with shared rows, as nodes of the whole columns.
Value shared_columns(const Task *task);
bool shared_uses_text(const Task *task);
// Refuses an expression that couples shared rows.
[[nodiscard]] bool shared_check_rows(const Task *task);

// Sets aside a point that depends on an outer command.
[[nodiscard]] bool nested_take_point(Task *task);
// The nodes from outside that the problem depends on: the unknowns and batches of an outer command, or the variable of
// a derivative. An open point comes last, as one vector.
[[nodiscard]] GArray *nested_operands(const Task *task);
// A result whose numbers are nodes. It takes over the entrant.
[[nodiscard]] bool nested_result(Task *task, const GArray *operands, GArray *entrants, Value *out);

[[nodiscard]] bool result_make(const Task *task, const Outcome *outcome, Value *out);
// The history of an earlier result, with the columns of `like`.
History result_read_history(const Task *task, Value result, const History *like);
// "converged in 97 steps of gd(0.1)".
void result_describe_status(GString *out, const Record *result);
extern const RecordKind race_kind;

static inline const Clause *clause_of(const Ast *command, ClauseKind kind) {
    return command->clauses[kind];
}

// A field of what may be a record.
static inline Value field_of(Value value, const char *name) {
    return value.kind == VALUE_RECORD ? record_get(value.record, name) : NO_VALUE;
}
