// The plain evaluator: node by node, with no fusion. The fast paths are tested against it.
#pragma once

#include "exec/oracle_real.h"
#include "graph/walk.h"

// The numbers of the UNKNOWN and INPUT nodes that the roots depend on.
typedef struct {
    int count;
    const NodeId *nodes;
    const double *const *numbers;
} Bindings;

// Evaluates roots as written into new arrays, in float64.
[[nodiscard]] bool oracle_evaluate(Diag *diag, Graph *graph, Bindings bindings, int count, const NodeId *roots,
                                   Array **results);
// The same with `bits` of precision, rounded to float64 at the end.
[[nodiscard]] bool oracle_evaluate_in(Diag *diag, Graph *graph, int bits, Bindings bindings, int count,
                                      const NodeId *roots, Array **results);

// Looks for the operation where a nan or an infinity in `root` arose. Where there is one, fills `blame` with its span,
// name and operands ("`log` of -1 is not a real number") and returns true.
bool oracle_blame(Diag *blame, Graph *graph, Bindings bindings, NodeId root);

// For evaluating the same nodes at many points, and for looking at every node's value.
typedef struct {
    const Graph *graph;
    Arithmetic *arithmetic;
    Walk walk;
    int *operands; // the positions of each node's operands, one node after another
    Reals *values; // by position in the walk
    bool *changed; // since the last run
    bool *bound;
    Reals scratch;  // for the operation at hand
    int *last_user; // where it is set, values are dropped once they have been used
} Oracle;

// The roots hold no DERIVATIVE; they are evaluated just as they stand.
[[nodiscard]] Oracle *oracle_new(Diag *diag, const Graph *graph, int bits, int count, const NodeId *roots);
void oracle_free(Oracle *oracle);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Oracle, oracle_free)

// Gives leaves their numbers, each as its shortest decimal. Known leaves can be overridden; unused ones do no harm.
[[nodiscard]] bool oracle_bind(Diag *diag, Oracle *oracle, Bindings bindings);
// Computes what depends on the leaves that were bound since the last run.
[[nodiscard]] bool oracle_run(Diag *diag, Oracle *oracle);

// Of any node that the roots depend on, after a run.
static inline Reals oracle_values(const Oracle *oracle, NodeId id) {
    return oracle->values[walk_position(&oracle->walk, id)];
}

static inline double oracle_number(const Oracle *oracle, NodeId id, int64_t element) {
    return oracle->arithmetic->get(real_at(oracle_values(oracle, id), element));
}

// Rounds all of a node's elements into `numbers`.
void oracle_read(const Oracle *oracle, NodeId id, double *numbers);

typedef struct {
    NodeId id;
    int64_t element;
} Spot;

// Where an element of a VIEW, a RESHAPE or a JOIN comes from.
Spot spot_before_move(const Graph *graph, Spot spot);
// The element of an array of shape `narrow` that broadcasting stretches to `element` of `wide`.
int64_t broadcast_source(const Shape *narrow, const Shape *wide, int64_t element);
