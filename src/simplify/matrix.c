#include "simplify/matrix.h"

#include "graph/walk.h"
#include "simplify/views.h"

// How far a rule looks into its operands, which keeps the pass linear.
constexpr int REACH = 6;

static const ViewMap DIAGONAL = {.step = {{1}, {1}}};

static int rank_of(const Graph *graph, NodeId id) {
    return graph_shape(graph, id)->rank;
}

// NO_NODE stands for 1.
static NodeId times(Graph *graph, NodeId a, NodeId b) {
    return a && b ? graph_binary(graph, OP_MUL, a, b) : a + b;
}

static NodeId or_one(Graph *graph, NodeId id) {
    return id ? id : graph_number(graph, 1);
}

// A product of elements, with its factors sorted by shape. Any part may be NO_NODE.
typedef struct {
    NodeId number;
    NodeId row, column; // both as vectors; a vector's own factors are its row
    NodeId full;
} Product;

static void take_factors(Graph *graph, NodeId id, bool below, int reach, Product *p) {
    id = graph_unbroadcast(graph, id);
    const Node *node = graph_node(graph, id);
    const Shape *shape = node->shape;
    if (shape->rank && reach && (node->op == OP_MUL || node->op == OP_DIV || node->op == OP_NEG)) {
        take_factors(graph, node->operand[0], below, reach - 1, p);
        NodeId second = node->op == OP_NEG ? graph_number(graph, -1) : node->operand[1];
        take_factors(graph, second, below != (node->op == OP_DIV), reach - 1, p);
        return;
    }
    NodeId *part = shape->rank ? &p->full : &p->number;
    if (shape->rank == 1) {
        part = &p->row;
    } else if (shape->rank == 2 && shape->dim[1] == 1 && node->op == OP_VIEW) {
        part = &p->column;
        id = graph_reshape(graph, id, VECTOR(shape->dim[0]));
    }
    if (!graph_is_literal(graph, id, 1)) {
        *part = below ? graph_binary(graph, OP_DIV, or_one(graph, *part), id) : times(graph, *part, id);
    }
}

static Product product_of(Graph *graph, NodeId id) {
    Product p = {};
    take_factors(graph, id, false, REACH, &p);
    return p;
}

static NodeId as_column(Graph *graph, NodeId vector) {
    return vector ? graph_insert_axis(graph, vector, 1) : NO_NODE;
}

// Takes the plain numbers out of `*id`, and multiplies `*scale` by them.
static void take_scale(Graph *graph, NodeId *id, NodeId *scale) {
    Product p = product_of(graph, *id);
    if (p.number && rank_of(graph, *id)) {
        NodeId rest = times(graph, times(graph, p.full, as_column(graph, p.column)), p.row);
        *id = graph_broadcast(graph, or_one(graph, rest), *graph_shape(graph, *id));
        *scale = times(graph, *scale, p.number);
    }
}

static bool is_ones(Graph *graph, NodeId id) {
    return graph_is_literal(graph, graph_unbroadcast(graph, id), 1);
}

// The vector on the diagonal, where the node is such a matrix.
static NodeId diagonal_of(const Graph *graph, NodeId id) {
    const Node *node = graph_node(graph, id);
    if (node->op != OP_UNVIEW) {
        return NO_NODE;
    }
    ViewMap map = node_map(graph, node);
    return view_is_diagonal(node->shape, graph_shape(graph, node->operand[0]), &map) ? node->operand[0] : NO_NODE;
}

static NodeId diagonal(Graph *graph, NodeId vector) {
    int64_t n = graph_size(graph, vector);
    return graph_unview(graph, vector, MATRIX(n, n), &DIAGONAL);
}

static NodeId outer(Graph *graph, NodeId u, NodeId v) {
    NodeId scale = NO_NODE;
    take_scale(graph, &u, &scale);
    take_scale(graph, &v, &scale);
    NodeId result = graph_binary(graph, OP_MUL, as_column(graph, u), v);
    return times(graph, scale, graph_call(graph, NAME("outer"), result, 2, (NodeId[]){u, v}));
}

// The two vectors, where the node is their outer product; else null.
static const NodeId *outer_of(const Graph *graph, NodeId id) {
    const Node *node = graph_node(graph, id);
    bool is_outer = node->op == OP_CALL && node->name == NAME("outer") && node->arity == 3 && node->shape->rank == 2;
    return is_outer ? node->operand + 1 : nullptr;
}

static bool is_matrix_product(const Graph *graph, NodeId id) {
    const Node *node = graph_node(graph, id);
    return node->op == OP_MATMUL && rank_of(graph, node->operand[0]) == 2 && rank_of(graph, node->operand[1]) <= 2;
}

static NodeId multiply(Graph *graph, NodeId a, NodeId b, int reach);

static NodeId transpose(Graph *graph, NodeId id, int reach) {
    if (rank_of(graph, id) != 2 || reach == 0) {
        return graph_transpose(graph, id);
    }
    const Node *node = graph_node(graph, id);
    const NodeId *vectors = outer_of(graph, id);
    if (vectors || diagonal_of(graph, id)) {
        return vectors ? outer(graph, vectors[1], vectors[0]) : id;
    }
    if (is_matrix_product(graph, id)) {
        return multiply(graph, transpose(graph, node->operand[1], reach - 1),
                        transpose(graph, node->operand[0], reach - 1), reach - 1);
    }
    NodeId scale = NO_NODE;
    take_scale(graph, &id, &scale);
    if (scale) {
        return times(graph, scale, transpose(graph, id, reach - 1));
    }
    // It goes into a sum or product of elements only where it then vanishes from one side.
    bool goes_in = false;
    NodeId side[2] = {};
    for (int k = 0; node->op <= OP_DIV && k < 2; k++) {
        NodeId operand = node->operand[k];
        side[k] = rank_of(graph, operand) == 1 ? as_column(graph, operand) : transpose(graph, operand, reach - 1);
        goes_in |= rank_of(graph, operand) == 2 && !graph_is_transpose(graph, side[k]);
    }
    return goes_in ? graph_binary(graph, node->op, side[0], side[1]) : graph_transpose(graph, id);
}

static bool is_inverse(const Graph *graph, NodeId inverse, NodeId of) {
    const Node *node = graph_node(graph, inverse);
    const Node *inside = graph_node(graph, graph_unmarked(graph, inverse));
    return node->shape->rank == 2 && inside->op == OP_INV && inside->operand[0] == of;
}

// u' @ M @ v reads from left to right.
static NodeId multiply_vectors(Graph *graph, NodeId u, NodeId v) {
    const Node *left = graph_node(graph, u), *right = graph_node(graph, v);
    if (is_ones(graph, u) || is_ones(graph, v)) {
        return graph_reduce_all(graph, OP_SUM, is_ones(graph, u) ? v : u);
    }
    if (is_matrix_product(graph, u)) {
        return graph_matmul(graph, graph_matmul(graph, left->operand[1], transpose(graph, left->operand[0], REACH)), v);
    }
    if (is_matrix_product(graph, v)) {
        return graph_matmul(graph, graph_matmul(graph, u, right->operand[0]), right->operand[1]);
    }
    return graph_matmul(graph, u, v);
}

// `a` is a matrix, `b` a matrix or a vector, and neither has a scale.
static NodeId multiply_matrix(Graph *graph, NodeId a, NodeId b, int reach) {
    const Node *left = graph_node(graph, a), *right = graph_node(graph, b);
    const NodeId *first = outer_of(graph, a), *second = outer_of(graph, b);
    bool by_vector = right->shape->rank == 1;
    if (graph_is_eye(graph, a) || graph_is_eye(graph, b)) {
        return graph_is_eye(graph, a) ? b : a;
    }
    if (is_inverse(graph, a, b) || is_inverse(graph, b, a)) {
        return graph_eye(graph, left->shape->dim[0]);
    }
    if (first) {
        NodeId rest = multiply(graph, first[1], b, reach);
        return by_vector ? times(graph, rest, first[0]) : outer(graph, first[0], rest);
    }
    if (second) {
        return outer(graph, multiply(graph, a, second[0], reach), second[1]);
    }
    if (diagonal_of(graph, a) && (by_vector || diagonal_of(graph, b))) {
        return by_vector ? times(graph, left->operand[0], b)
                         : diagonal(graph, times(graph, left->operand[0], right->operand[0]));
    }
    if (by_vector && is_ones(graph, b)) {
        return graph_is_transpose(graph, a) ? graph_reduce(graph, OP_SUM, left->operand[0], 1)
                                            : graph_reduce(graph, OP_SUM, a, 2);
    }
    if (!by_vector && left->shape->dim[1] == 1) {
        return outer(graph, graph_reshape(graph, a, VECTOR(left->shape->dim[0])),
                     graph_reshape(graph, b, VECTOR(right->shape->dim[1])));
    }
    if (is_matrix_product(graph, b)) {
        return multiply(graph, multiply(graph, a, right->operand[0], reach), right->operand[1], reach);
    }
    Product p = product_of(graph, a);
    if (!by_vector && p.full && p.row && !p.column && shape_equal(graph_shape(graph, p.full), left->shape) &&
        graph_size(graph, p.row) == left->shape->dim[1]) {
        return graph_matmul(graph, graph_matmul(graph, p.full, diagonal(graph, p.row)), b);
    }
    return graph_matmul(graph, a, b);
}

static NodeId multiply(Graph *graph, NodeId a, NodeId b, int reach) {
    NodeId scale = NO_NODE, result;
    take_scale(graph, &a, &scale);
    take_scale(graph, &b, &scale);
    if (reach == 0 || rank_of(graph, a) > 2 || rank_of(graph, b) > 2) {
        result = graph_matmul(graph, a, b);
    } else if (rank_of(graph, a) == 2) {
        result = multiply_matrix(graph, a, b, reach - 1);
    } else if (rank_of(graph, b) == 2) {
        result = multiply(graph, transpose(graph, b, reach - 1), a, reach - 1);
    } else {
        result = multiply_vectors(graph, a, b);
    }
    return times(graph, scale, result);
}

// A @ x + B @ x is (A + B) @ x.
static NodeId merge_products(Graph *graph, Op op, NodeId a, NodeId b) {
    NodeId scale[2] = {};
    take_scale(graph, &a, &scale[0]);
    take_scale(graph, &b, &scale[1]);
    if (!is_matrix_product(graph, a) || !is_matrix_product(graph, b) ||
        !shape_equal(graph_shape(graph, a), graph_shape(graph, b))) {
        return NO_NODE;
    }
    const NodeId *p = graph_node(graph, a)->operand, *q = graph_node(graph, b)->operand;
    for (int k = 0; k < 2; k++) {
        if (p[!k] == q[!k]) {
            NodeId sum = graph_binary(graph, op, times(graph, scale[0], p[k]), times(graph, scale[1], q[k]));
            return k ? graph_matmul(graph, p[0], sum) : graph_matmul(graph, sum, p[1]);
        }
    }
    return NO_NODE;
}

static NodeId add(Graph *graph, Op op, NodeId a, NodeId b) {
    NodeId merged = merge_products(graph, op, a, b);
    const Node *left = graph_node(graph, a);
    if (!merged && (left->op == OP_ADD || left->op == OP_SUB)) {
        merged = merge_products(graph, left->op == op ? OP_ADD : OP_SUB, left->operand[1], b);
        return merged ? graph_binary(graph, left->op, left->operand[0], merged) : NO_NODE;
    }
    return merged;
}

static bool is_sum_with_diagonal(Graph *graph, NodeId id) {
    const Node *node = graph_node(graph, id);
    bool has_diagonal = false;
    for (int k = 0; (node->op == OP_ADD || node->op == OP_SUB) && k < 2; k++) {
        NodeId full = product_of(graph, node->operand[k]).full;
        has_diagonal |= full && diagonal_of(graph, full);
    }
    return has_diagonal;
}

// A product of elements whose result is a matrix.
static NodeId scale_matrix(Graph *graph, NodeId id) {
    Product p = product_of(graph, id);
    NodeId result = NO_NODE;
    NodeId own = p.full ? diagonal_of(graph, p.full) : NO_NODE;
    const NodeId *vectors = p.full ? outer_of(graph, p.full) : nullptr;
    if (own && shape_equal(graph_shape(graph, p.full), graph_shape(graph, id)) && (p.row || p.column)) {
        result = diagonal(graph, times(graph, times(graph, own, p.column), p.row));
    } else if (vectors && (p.row || p.column)) {
        result = outer(graph, times(graph, vectors[0], p.column), times(graph, vectors[1], p.row));
    } else if (!p.full && p.row && p.column) {
        result = outer(graph, p.column, p.row);
    } else if (p.full && (p.row || p.column) && is_sum_with_diagonal(graph, p.full)) {
        const Node *sum = graph_node(graph, p.full);
        NodeId factor = times(graph, as_column(graph, p.column), p.row), side[2];
        for (int k = 0; k < 2; k++) {
            NodeId product = times(graph, sum->operand[k], factor);
            side[k] = rank_of(graph, product) == 2 ? scale_matrix(graph, product) : NO_NODE;
            side[k] = side[k] ? side[k] : product;
        }
        result = graph_binary(graph, sum->op, side[0], side[1]);
    }
    return result ? times(graph, p.number, result) : NO_NODE;
}

static NodeId add_up(Graph *graph, const Node *node, NodeId a) {
    const Shape *shape = graph_shape(graph, a);
    if (is_ones(graph, a) && shape_size(node->shape)) {
        int64_t count = shape_size(shape) / shape_size(node->shape);
        return graph_number(graph, (double)count);
    }
    const Node *inner = graph_node(graph, a);
    if ((inner->op == OP_ADD || inner->op == OP_SUB) && node->shape->rank == 0 &&
        rank_of(graph, inner->operand[1]) == 0) {
        NodeId repeated = times(graph, graph_number(graph, (double)shape_size(shape)), inner->operand[1]);
        return graph_binary(graph, inner->op, graph_reduce_all(graph, OP_SUM, inner->operand[0]), repeated);
    }
    if (shape->rank != 2 || node->shape->rank != 1) {
        return NO_NODE;
    }
    bool along_rows = node->axes == 2;
    const NodeId *vectors = outer_of(graph, a);
    if (vectors) {
        return times(graph, graph_reduce_all(graph, OP_SUM, vectors[along_rows]), vectors[!along_rows]);
    }
    Product p = product_of(graph, a);
    NodeId summed = along_rows ? p.row : p.column, kept = along_rows ? p.column : p.row;
    if (p.full && summed && shape_equal(graph_shape(graph, p.full), shape) && graph_size(graph, summed) > 1) {
        return times(graph, kept,
                     multiply(graph, along_rows ? p.full : transpose(graph, p.full, REACH), summed, REACH));
    }
    return diagonal_of(graph, a);
}

// A linear operation on its first operand.
static NodeId apply_linear(Graph *graph, NodeId id, const NodeId *operands) {
    const Node *node = graph_node(graph, id);
    NodeId own[MAX_RANK + 1] = {}, scale = NO_NODE, result = NO_NODE;
    for (int k = 0; k < node->arity; k++) {
        own[k] = operands[k];
    }
    // A slice or a diagonal reads better with its numbers inside.
    bool is_placed = node->op == OP_UNVIEW || node->op == OP_SCATTER;
    if (!is_placed || rank_of(graph, graph_unbroadcast(graph, own[0])) == 0) {
        take_scale(graph, &own[0], &scale);
    }
    if (graph_is_transpose(graph, id)) {
        result = transpose(graph, own[0], REACH);
    } else if (node->op == OP_SUM) {
        result = add_up(graph, node, own[0]);
    }
    return times(graph, scale, result ? result : graph_rebuild(graph, node, own));
}

// The library's `solve` takes a vector as it is.
static NodeId solve(Graph *graph, NodeId id) {
    const Node *node = graph_node(graph, id);
    if (node->shape->rank != 2 || node->shape->dim[1] != 1) {
        return NO_NODE;
    }
    NodeId b = node->operand[1],
           arguments[] = {node->operand[0], graph_reshape(graph, b, VECTOR(graph_size(graph, b)))};
    NodeId result = graph_reshape(graph, id, VECTOR(node->shape->dim[0]));
    return as_column(graph, graph_call(graph, name_of(op_info[node->op].name), result, 2, arguments));
}

static NodeId rewrite(Graph *graph, NodeId id, const NodeId *operands, void *) {
    const Node *node = graph_node(graph, id);
    NodeId kept = graph_keep(graph, id, operands, nullptr), result = NO_NODE;
    switch (node->op) {
    case OP_ADD:
    case OP_SUB: result = node->shape->rank ? add(graph, node->op, operands[0], operands[1]) : NO_NODE; break;
    case OP_MUL:
    case OP_DIV: result = node->shape->rank == 2 ? scale_matrix(graph, kept) : NO_NODE; break;
    case OP_MATMUL: result = multiply(graph, operands[0], operands[1], REACH); break;
    case OP_SOLVE:
    case OP_LSTSQ: result = solve(graph, kept); break;
    case OP_SUM:
    case OP_VIEW:
    case OP_UNVIEW:
    case OP_SCATTER:
    case OP_RESHAPE:
    case OP_CUMSUM: result = apply_linear(graph, id, operands); break;
    case OP_CALL:
        // A call that only names one operation is that operation, so that the two are one kernel.
        if (outer_of(graph, kept)) {
            result = outer(graph, operands[1], operands[2]);
        } else if (node->arity == 2 && graph_node(graph, operands[0])->arity == 1 &&
                   graph_node(graph, operands[0])->operand[0] == operands[1] &&
                   node->name == name_of(op_info[graph_node(graph, operands[0])->op].name)) {
            result = operands[0];
        }
        break;
    default: break;
    }
    return result ? graph_broadcast(graph, result, *node->shape) : kept;
}

NodeId matrix_form(Graph *graph, NodeId root) {
    graph_rewrite(graph, 1, &root, rewrite, nullptr);
    return root;
}
