// The computation graph: immutable, hash-consed and statically shaped. Operands precede their users.
//
// Builders write what they are told and never fold arithmetic, so the graph reads as the user wrote it. They assert
// that shapes fit: the interpreter checks users' shapes first.
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/name.h"
#include "ops/ops.h"

typedef uint32_t NodeId;
constexpr NodeId NO_NODE = 0;
constexpr NodeId MAX_NODES = 10'000'000;

// C code that computes a node, such as a command inside a loss. The graph owns it.
typedef struct Callback Callback;
struct Callback {
    // Where it has no answer, it writes nan.
    void (*run)(Callback *self, const double *const *operands, double *result);
    void (*free)(Callback *self);
    int refs; // the nodes that use it; start from 0
};

typedef struct {
    Op op;
    bool truth : 1;          // its elements are truth values
    bool open : 1;           // depends on an UNKNOWN or an INPUT, so it cannot be evaluated as it stands
    bool varies : 1;         // depends on an UNKNOWN or a VARIABLE, so it is not mere data
    bool has_derivative : 1; // is or depends on a DERIVATIVE
    bool has_exp : 1;        // depends on an exponential, so a stable form may change its value
    bool has_value : 1;      // a number whose `value` is at hand
    bool reversed : 1;       // CUMSUM
    bool tame : 1, wild : 1; // what graph_is_tame found; neither until it is asked
    int arity;
    const NodeId *operand;
    const Shape *shape;
    Name name;    // of a leaf, a VARIABLE or a CALL; may be null
    double value; // see has_value; for a RANGE, its first element
    union {
        uint64_t detail;    // any of the below, for comparing nodes
        Axes axes;          // reductions
        int axis;           // CUMSUM, JOIN
        int64_t serial;     // UNKNOWN, INPUT, VARIABLE: tells equal names apart
        Array *array;       // DATA
        const int64_t *map; // VIEW, UNVIEW: read it with node_map
        Callback *callback; // CALLBACK
    };
    Span span; // where it was first written
    uint32_t hash;
    NodeId next_in_bucket;
} Node;

constexpr int PAGE_BITS = 7;

typedef struct Graph {
    NodeId count; // node 0 is no node
    Span span;    // given to the nodes that are built next
    Node **pages; // nodes never move, so a `const Node *` stays good while others are added
    size_t page_count, page_capacity;
    NodeId *buckets;
    uint32_t bucket_mask;
    Arena arena;
} Graph;

Graph *graph_new(void);
void graph_free(Graph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Graph, graph_free)

static inline const Node *graph_node(const Graph *graph, NodeId id) {
    return &graph->pages[id >> PAGE_BITS][id & ((1U << PAGE_BITS) - 1)];
}

static inline const Shape *graph_shape(const Graph *graph, NodeId id) {
    return graph_node(graph, id)->shape;
}

static inline int64_t graph_size(const Graph *graph, NodeId id) {
    return shape_size(graph_shape(graph, id));
}

// Whether the node is the unnamed number `value`.
static inline bool graph_is_literal(const Graph *graph, NodeId id, double value) {
    const Node *node = graph_node(graph, id);
    return node->op == OP_NUMBER && !node->name && node->value == value;
}

// Builders cannot fail, so whatever builds in a loop asks this: it refuses a graph past MAX_NODES or the memory,
// and sees Ctrl-C.
[[nodiscard]] bool graph_check_limit(Diag *diag, const Graph *graph);

// Releasing a mark drops every node built since.
typedef struct {
    NodeId count;
    Arena arena;
} GraphMark;

GraphMark graph_mark(const Graph *graph);
void graph_release(Graph *graph, GraphMark mark);

// Leaves.

// A literal stands for the shortest decimal that rounds to it: 0.1 is one tenth to `check`.
NodeId graph_number(Graph *graph, double value);
NodeId graph_truth(Graph *graph, bool value);
// A NUMBER that is a global's value, and prints as its name.
NodeId graph_named_number(Graph *graph, Name name, double value, bool truth);
// CONSTANT: `pi` or `e`.
NodeId graph_constant(Graph *graph, Name name);
// DATA: a known array, which the graph keeps a reference to. `name` may be null.
NodeId graph_data(Graph *graph, Name name, Array *array);
// RANGE: the vector first, first + 1, ...
NodeId graph_range(Graph *graph, double first, int64_t count);
// The same name, serial and shape give the same node. A part of a record is named by its path, such as `p[2].W`.
NodeId graph_unknown(Graph *graph, Name name, int64_t serial, Shape shape);
// INPUT: a new place for numbers that arrive later and are not unknowns: a batch, a step count, an index.
NodeId graph_input(Graph *graph, Name name, Shape shape);

// Markers, each with the value of its first operand.

// VARIABLE: a new copy of `a` that a derivative can be taken with respect to.
NodeId graph_variable(Graph *graph, Name name, NodeId a);
// CALL: `result` is what the library function `name` gave for these arguments, which are operands 1 and up.
NodeId graph_call(Graph *graph, Name name, NodeId result, int count, const NodeId *arguments);

// DERIVATIVE: of every element of y with respect to every element of `variable` (an UNKNOWN, an INPUT or a VARIABLE).
// Its axes are y's, then the variable's. Derivatives of the same y share one reverse sweep when they are expanded.
NodeId graph_derivative(Graph *graph, NodeId y, NodeId variable);

// Operations on elements; pass NO_NODE past the arity.

NodeId graph_elementwise(Graph *graph, Op op, NodeId a, NodeId b, NodeId c);

static inline NodeId graph_unary(Graph *graph, Op op, NodeId a) {
    return graph_elementwise(graph, op, a, NO_NODE, NO_NODE);
}

static inline NodeId graph_binary(Graph *graph, Op op, NodeId a, NodeId b) {
    return graph_elementwise(graph, op, a, b, NO_NODE);
}

static inline NodeId graph_if(Graph *graph, NodeId condition, NodeId then, NodeId otherwise) {
    return graph_elementwise(graph, OP_IF, condition, then, otherwise);
}

// Along axes.

// SUM, PRODUCT, LARGEST, SMALLEST, NORM (Euclidean) or LOGSUMEXP over `axes`, which are dropped. nan spreads.
NodeId graph_reduce(Graph *graph, Op op, NodeId a, Axes axes);
NodeId graph_reduce_all(Graph *graph, Op op, NodeId a);
// CUMSUM: running sums along an axis, from its end if `reversed`.
NodeId graph_cumsum(Graph *graph, NodeId a, int axis, bool reversed);
// ARGSORT: the indices, from 1, that sort the last axis. The sort is stable, with nan last.
NodeId graph_argsort(Graph *graph, NodeId a);

// Moving elements. These alone tidy up: a view of a view is one view, and one that changes nothing is left out.

// An affine map from an index j of the narrow array to an index i of the wide one, both from 0:
// i[k] = start[k] + the sum over d of step[k][d]*j[d]. Slices, transposes, diagonals and broadcasts are all such maps.
typedef struct {
    int64_t start[MAX_RANK];
    int64_t step[MAX_RANK][MAX_RANK];
} ViewMap;

// VIEW: result[j] = a[map(j)], always within a's bounds.
NodeId graph_view(Graph *graph, NodeId a, Shape shape, const ViewMap *map);
// UNVIEW, its transpose: zeros, then result[map(j)] += a[j].
NodeId graph_unview(Graph *graph, NodeId a, Shape shape, const ViewMap *map);
ViewMap node_map(const Graph *graph, const Node *node);
// RESHAPE, in row-major order; a VIEW where it only adds or drops axes of extent 1.
NodeId graph_reshape(Graph *graph, NodeId a, Shape shape);
// GATHER: the indices, from 1, broadcast together and pick along a's first `count` axes; the result has their axes,
// then a's remaining ones. An index that is out of range gives nan. Operand 0 is a.
// Indices that are affine and in range give a VIEW instead.
NodeId graph_gather(Graph *graph, NodeId a, int count, const NodeId *indices);
// SCATTER, its transpose: zeros of `shape`, to which `a` is added at the indices. One out of range adds nothing.
NodeId graph_scatter(Graph *graph, NodeId a, Shape shape, int count, const NodeId *indices);
// JOIN: the parts one after another along `axis` of a result with `rank` axes. A part with one axis fewer has extent 1
// there, so [x, y] is a JOIN of two numbers along axis 0 with rank 1.
NodeId graph_join(Graph *graph, int axis, int rank, int count, const NodeId *parts);

// Common views.

NodeId graph_broadcast(Graph *graph, NodeId a, Shape shape);
NodeId graph_fill(Graph *graph, double value, Shape shape);
// order[d] is the axis of `a` that becomes axis d.
NodeId graph_permute(Graph *graph, NodeId a, const int *order);
NodeId graph_move_axis(Graph *graph, NodeId a, int from, int to);
// Swaps the last two axes; a vector or a number stays as it is.
NodeId graph_transpose(Graph *graph, NodeId a);
NodeId graph_slice(Graph *graph, NodeId a, int axis, int64_t first, int64_t count);
// One position along an axis, from 0, which is dropped.
NodeId graph_pick(Graph *graph, NodeId a, int axis, int64_t position);
NodeId graph_insert_axis(Graph *graph, NodeId a, int axis);
NodeId graph_eye(Graph *graph, int64_t n);
// Sums over the axes that broadcasting from `shape` would stretch.
NodeId graph_sum_to(Graph *graph, NodeId a, Shape shape);
// The smallest node that broadcasts to this one.
NodeId graph_unbroadcast(Graph *graph, NodeId id);
bool graph_is_eye(const Graph *graph, NodeId id);
// Whether the node is a VIEW that swaps the last two axes and does no more.
bool graph_is_transpose(const Graph *graph, NodeId id);

// Linear algebra, on the last two axes.

// MATMUL as NumPy's: either operand may be a vector, and leading axes broadcast.
NodeId graph_matmul(Graph *graph, NodeId a, NodeId b);
[[nodiscard]] bool shape_matmul(const Shape *a, const Shape *b, Shape *out);
// INV, DET, COFACTORS (the transposed adjugate; defined for singular matrices too), LOGDET (of a positive determinant),
// CHOLESKY (lower), EIGVALS (ascending) or EIGVECS (as columns, in that order), of each matrix.
// A matrix that is singular, not symmetric or not positive definite where it must be gives nan.
NodeId graph_matrix_op(Graph *graph, Op op, NodeId a);
// SOLVE or LSTSQ: a is (..., m, n) and b is (..., m, k), with the same leading axes; the result is (..., n, k).
NodeId graph_solve(Graph *graph, Op op, NodeId a, NodeId b);

// CALLBACK: has no derivative.
NodeId graph_callback(Graph *graph, Callback *callback, Shape shape, int count, const NodeId *operands);

// A node like `node`, which may be another graph's, on other operands of the same shapes.
NodeId graph_rebuild(Graph *graph, const Node *node, const NodeId *operands);

// Notes the value of a number that had to be evaluated, so that it is not evaluated again.
void graph_remember(Graph *graph, NodeId id, double value);

// A number that no other unknown, input or variable has.
int64_t graph_new_serial(void);
