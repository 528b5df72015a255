// What is to be minimised: an objective over one flat vector of unknowns. A Problem borrows all that it points to, so a
// sub-problem is a copy with some fields changed.
#pragma once

#include "exec/oracle.h"

// One comparison as the user wrote it; a chain such as 0 <= x <= 1 is two. The sides broadcast together.
typedef struct {
    Op relation; // OP_LE, OP_GE or OP_EQ
    NodeId left, right;
    Span span;
} Constraint;

// One array or number among the user's unknowns.
typedef struct {
    Name name;      // its path, such as `p[2].W`
    int64_t offset; // where its elements start in x
    NodeId node;    // a VARIABLE around a view of x, with the part's own shape
} Part;

// A part that the optimizer does not move: after each step it becomes `value`, a node over the x before that step.
typedef struct {
    int64_t offset;
    NodeId value;
} Carry;

typedef struct Batches Batches;

typedef struct {
    Graph *graph; // anyone may add nodes
    NodeId x;     // an UNKNOWN vector of `size`
    int64_t size;
    int part_count; // 0 where the unknowns have no names
    const Part *parts;
    // The INPUT nodes that the other nodes depend on, such as a batch, the outer unknowns of a minimax, or an outer
    // loop's multipliers. Their numbers stay at the same addresses, and may change between solves and between steps.
    Bindings inputs;

    NodeId objective; // a number, as written, over all the data; `maximize E` has -E here
    bool maximize;    // only for what is said to the user
    NodeId residuals; // of a least-squares fit: a vector whose sum of squares is the objective; else NO_NODE
    int constraint_count;
    const Constraint *constraints;
    // The nearest point to x that meets the constraints. Where it is set, the loop applies it to the start and after
    // each step, and does not otherwise look at the constraints.
    NodeId projection;

    const double *start; // null where there is none, until `optimize` has picked one
    // Where steps see something else than `objective` (a batch, dropout, `carry`); else null. The loop steps on the
    // batch's objective plus `added`, so a sub-problem that adds a term to `objective` adds it there too.
    const Batches *batches;
    NodeId added; // or NO_NODE
    int carry_count;
    const Carry *carries; // in the order of their offsets; only a step's problem has them
} Problem;

// A new UNKNOWN vector, for the x of a sub-problem.
NodeId problem_new_unknowns(Graph *graph, int64_t size);
// The elements of a vector from `offset` on, in this shape.
NodeId problem_part_of(Graph *graph, NodeId vector, int64_t offset, Shape shape);
// The gradient of a number with respect to x, not yet lowered. With many parts it is cheaper than graph_derivative.
NodeId problem_gradient(const Problem *problem, NodeId y);
// A node over x, at another vector.
NodeId problem_at(const Problem *problem, NodeId node, NodeId x);

// Where a step from x that aims at `next` ends: projected, and with the carried parts set.
NodeId problem_landing(const Problem *problem, NodeId next);

// The shape of the comparison, and so of its multiplier.
Shape constraint_shape(const Graph *graph, const Constraint *constraint);
// The elements of all comparisons.
int64_t problem_constraint_size(const Problem *problem);

typedef struct {
    char text[120];
} UnknownName;

// Element `index` of x as the user would write it: `b`, `w[3]`, `p.W[2, 1]`.
UnknownName problem_name(const Problem *problem, int64_t index);

// Some nodes over x and the problem's inputs, compiled.
typedef struct Evaluator Evaluator;

[[nodiscard]] Evaluator *evaluator_new(Diag *diag, const Problem *problem, int count, const NodeId *nodes);
// One node, which also depends on one more INPUT.
[[nodiscard]] Evaluator *evaluator_with_input(Diag *diag, const Problem *problem, NodeId node, NodeId input,
                                              const double *numbers);
void evaluator_run(Evaluator *evaluator, const double *x, double *const *results);
double evaluator_work(const Evaluator *evaluator);
void evaluator_free(Evaluator *evaluator);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Evaluator, evaluator_free)

// Where `node` is not finite at x, finds the operation that is to blame, as oracle_blame does.
bool problem_blame(Diag *blame, const Problem *problem, NodeId node, const double *x);
