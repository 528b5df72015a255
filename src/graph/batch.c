#include "graph/batch.h"

#include "graph/walk.h"

#include <assert.h>
#include <string.h>

// A node has been lifted where its image has one axis more.
typedef struct {
    Graph *graph;
    Diag *diag;
    int64_t extent;
    bool failed;
    const Node *node;       // the one being lifted
    const NodeId *operands; // its operands' images
} Lift;

static bool is_lifted(const Lift *lift, int k) {
    return graph_shape(lift->graph, lift->operands[k])->rank > graph_shape(lift->graph, lift->node->operand[k])->rank;
}

static Shape lifted_shape(const Lift *lift, const Shape *shape) {
    return shape_insert(shape, 0, lift->extent);
}

// Operand k with the new axis, whether or not it changes along it.
static NodeId stretched(const Lift *lift, int k) {
    const Shape *own = graph_shape(lift->graph, lift->node->operand[k]);
    return graph_broadcast(lift->graph, lift->operands[k], lifted_shape(lift, own));
}

// Pads a lifted node after its new axis, so that it broadcasts as one of `rank` axes did.
static NodeId pad(Graph *graph, NodeId lifted, int rank) {
    Shape shape = *graph_shape(graph, lifted);
    while (shape.rank <= rank) {
        shape = shape_insert(&shape, 1, 1);
    }
    return graph_reshape(graph, lifted, shape);
}

static NodeId aligned(const Lift *lift, int k, int rank) {
    return is_lifted(lift, k) ? pad(lift->graph, lift->operands[k], rank) : lift->operands[k];
}

static NodeId lift_mapped(const Lift *lift) {
    ViewMap map = node_map(lift->graph, lift->node), lifted = {.step = {{1}}};
    for (int k = 0; k + 1 < MAX_RANK; k++) {
        lifted.start[k + 1] = map.start[k];
        memcpy(&lifted.step[k + 1][1], map.step[k], (MAX_RANK - 1) * sizeof map.step[k][0]);
    }
    return (lift->node->op == OP_VIEW ? graph_view : graph_unview)(lift->graph, lift->operands[0],
                                                                   lifted_shape(lift, lift->node->shape), &lifted);
}

static NodeId lift_indexed(const Lift *lift) {
    Graph *graph = lift->graph;
    const Node *node = lift->node;
    int count = node->arity - 1, rank = 0;
    for (int k = 1; k <= count; k++) {
        rank = MAX(rank, graph_shape(graph, node->operand[k])->rank);
    }
    NodeId indices[MAX_RANK + 1] = {pad(graph, graph_range(graph, 1, lift->extent), rank)};
    for (int k = 1; k <= count; k++) {
        indices[k] = aligned(lift, k, rank);
    }
    if (node->op == OP_SCATTER) {
        return graph_scatter(graph, stretched(lift, 0), lifted_shape(lift, node->shape), count + 1, indices);
    }
    return is_lifted(lift, 0) ? graph_gather(graph, lift->operands[0], count + 1, indices)
                              : graph_gather(graph, lift->operands[0], count, indices + 1);
}

static NodeId lift_join(const Lift *lift) {
    const Node *node = lift->node;
    g_autofree NodeId *parts = g_new(NodeId, node->arity);
    for (int k = 0; k < node->arity; k++) {
        parts[k] = stretched(lift, k);
    }
    return graph_join(lift->graph, node->axis + 1, node->shape->rank + 1, node->arity, parts);
}

// Where it can, makes many small products one large one.
static NodeId lift_matmul(const Lift *lift) {
    Graph *graph = lift->graph;
    NodeId a = lift->operands[0], b = lift->operands[1];
    int a_rank = graph_shape(graph, lift->node->operand[0])->rank;
    int b_rank = graph_shape(graph, lift->node->operand[1])->rank;
    if (!is_lifted(lift, 1) && b_rank <= 2) {
        return graph_matmul(graph, a, b);
    }
    if (!is_lifted(lift, 0) && a_rank <= 2 && b_rank == 1) {
        return graph_matmul(graph, b, graph_transpose(graph, a));
    }
    if (a_rank == 1 && b_rank == 1) {
        return graph_reduce(graph, OP_SUM, graph_binary(graph, OP_MUL, a, b), 1U << 1);
    }
    int rank = MAX(MAX(a_rank, b_rank), 2);
    a = a_rank == 1 ? graph_insert_axis(graph, a, is_lifted(lift, 0)) : a;
    b = b_rank == 1 ? graph_insert_axis(graph, b, 1 + is_lifted(lift, 1)) : b;
    NodeId product =
        graph_matmul(graph, is_lifted(lift, 0) ? pad(graph, a, rank) : a, is_lifted(lift, 1) ? pad(graph, b, rank) : b);
    return graph_reshape(graph, product, lifted_shape(lift, lift->node->shape));
}

static NodeId lift_solve(const Lift *lift) {
    Graph *graph = lift->graph;
    const Shape *shape = lift->node->shape;
    if (is_lifted(lift, 0) || shape->rank > 2) {
        return graph_solve(graph, lift->node->op, stretched(lift, 0), stretched(lift, 1));
    }
    // One factorisation serves all the right-hand sides, as columns.
    NodeId sides = graph_move_axis(graph, lift->operands[1], 0, 1);
    sides = graph_reshape(graph, sides, MATRIX(graph_shape(graph, sides)->dim[0], lift->extent * shape->dim[1]));
    NodeId solved = graph_solve(graph, lift->node->op, lift->operands[0], sides);
    return graph_move_axis(graph, graph_reshape(graph, solved, shape_insert(shape, 1, lift->extent)), 1, 0);
}

static NodeId lift_node(const Lift *lift) {
    Graph *graph = lift->graph;
    const Node *node = lift->node;
    NodeId a = lift->operands[0];
    if (op_is_elementwise(node->op)) {
        NodeId operands[MAX_ELEMENT_ARITY] = {};
        for (int k = 0; k < MIN(node->arity, MAX_ELEMENT_ARITY); k++) {
            operands[k] = aligned(lift, k, node->shape->rank);
        }
        return graph_elementwise(graph, node->op, operands[0], operands[1], operands[2]);
    }
    if (op_is_reduction(node->op)) {
        return graph_reduce(graph, node->op, a, node->axes << 1);
    }
    switch (node->op) {
    case OP_CALL: return a;
    case OP_VARIABLE: return graph_variable(graph, node->name, a);
    case OP_CUMSUM: return graph_cumsum(graph, a, node->axis + 1, node->reversed);
    case OP_ARGSORT: return graph_argsort(graph, a);
    case OP_RESHAPE: return graph_reshape(graph, a, lifted_shape(lift, node->shape));
    case OP_VIEW:
    case OP_UNVIEW: return lift_mapped(lift);
    case OP_GATHER:
    case OP_SCATTER: return lift_indexed(lift);
    case OP_JOIN: return lift_join(lift);
    case OP_MATMUL: return lift_matmul(lift);
    case OP_SOLVE:
    case OP_LSTSQ: return lift_solve(lift);
    default: assert(node->op != OP_DERIVATIVE); return graph_matrix_op(graph, node->op, a);
    }
}

static bool refuse_rank(Diag *diag, Span span) {
    return FAIL(diag, span, "this needs an array with more than the limit of 8 axes") ||
           MEND(diag, "merge some axes with `reshape`");
}

static NodeId rewrite(Graph *graph, NodeId id, const NodeId *operands, void *context) {
    Lift *lift = context;
    const Node *node = lift->node = graph_node(graph, id);
    lift->operands = operands;
    bool any = false;
    int rank = node->shape->rank;
    for (int k = 0; k < node->arity; k++) {
        any |= is_lifted(lift, k);
        rank = MAX(rank, graph_shape(graph, node->operand[k])->rank);
    }
    if (!any || lift->failed) {
        return id;
    }
    if (node->op == OP_CALLBACK) {
        lift->failed = !FAIL(lift->diag, node->span, "a command inside a loss cannot be run at many points at once");
    } else if (rank == MAX_RANK) {
        lift->failed = !refuse_rank(lift->diag, node->span);
    }
    return lift->failed ? id : lift_node(lift);
}

bool graph_batch(Diag *diag, Graph *graph, Batch batch, int count, NodeId *roots) {
    g_auto(Walk) walk = graph_walk_from(graph, graph_lowest(batch.count, batch.one), count, roots);
    g_autofree NodeId *images = g_new0(NodeId, walk.count + 1);
    for (int k = 0; k < batch.count; k++) {
        int position = walk_position(&walk, batch.one[k]);
        if (position >= 0) {
            images[position] = batch.many[k];
        }
    }
    Lift lift = {.graph = graph, .diag = diag, .extent = batch.extent};
    walk_rewrite(graph, graph, &walk, images, rewrite, &lift);
    for (int k = 0; k < count && !lift.failed; k++) {
        const Node *root = graph_node(graph, roots[k]);
        if (root->shape->rank == MAX_RANK) {
            return refuse_rank(diag, root->span);
        }
        NodeId image = walk_image(&walk, images, roots[k]);
        roots[k] = batch.stretch ? graph_broadcast(graph, image, lifted_shape(&lift, root->shape)) : image;
    }
    return !lift.failed;
}
