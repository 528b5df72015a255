// Adjoints of products and factorisations.
#include "diff/rules.h"

#include "diff/tidy.h"
#include "graph/tame.h"

// Up to this size, cofactors are determinants of minors, so a singular matrix has derivatives of every order.
constexpr int64_t LARGEST_BY_MINORS = 5;

// The adjoint of a vector that meets only vectors: a product of elements.
static Adjoint times_vector(Graph *graph, Adjoint adjoint, NodeId other, int other_axis) {
    bool outer = graph_shape(graph, adjoint.value)->rank == 1;
    if (outer && other_axis == 1) {
        adjoint.mask = adjoint.mask ? graph_insert_axis(graph, adjoint_mask_numbers(graph, adjoint), 1) : NO_NODE;
        adjoint.value = tidy_binary(graph, OP_MUL, graph_insert_axis(graph, adjoint.value, 1), other);
    } else {
        adjoint.value = tidy_binary(graph, OP_MUL, outer ? graph_insert_axis(graph, other, 1) : other, adjoint.value);
    }
    adjoint.loose |= adjoint.mask && !graph_is_tame(graph, other);
    return adjoint;
}

static NodeId guard(Graph *graph, NodeId used, NodeId operand) {
    return used && !graph_is_tame(graph, operand) ? tidy(graph, OP_IF, used, operand, graph_number(graph, 0)) : operand;
}

// The adjoint of the vector in a product of a matrix and a vector.
static Adjoint times_matrix(Graph *graph, Adjoint adjoint, NodeId matrix, bool matrix_first) {
    NodeId g = adjoint_applied(graph, adjoint), used = NO_NODE;
    Adjoint result = {.firm = true};
    if (adjoint.mask) {
        used = adjoint_mask_numbers(graph, adjoint);
        used = matrix_first ? graph_insert_axis(graph, used, 1) : used;
        result.mask = adjoint_mask_any(graph, adjoint, 1);
    }
    matrix = guard(graph, used, matrix);
    result.value = graph_matmul(graph, matrix_first ? graph_transpose(graph, matrix) : matrix, g);
    return result;
}

static NodeId as_rows(Graph *graph, NodeId id) {
    const Shape *shape = graph_shape(graph, id);
    Shape rows = shape_part(shape, 0, shape->rank - 1);
    return graph_reshape(graph, id, MATRIX(shape_size(&rows), shape->dim[shape->rank - 1]));
}

static Adjoint times_matrices(Graph *graph, NodeId a, NodeId b, int k, Adjoint adjoint) {
    int rank = graph_shape(graph, adjoint.value)->rank;
    NodeId g = adjoint_applied(graph, adjoint), rows = NO_NODE, columns = NO_NODE;
    if (adjoint.mask) {
        rows = adjoint_mask_any(graph, adjoint, 1U << (rank - 1));
        columns = adjoint_mask_any(graph, adjoint, 1U << (rank - 2));
    }
    if (k == 0) {
        NodeId value = graph_matmul(graph, g, graph_transpose(graph, guard(graph, columns, b)));
        return adjoint_unbroadcast(graph, (Adjoint){.value = value, .mask = rows, .firm = true}, a);
    }
    a = guard(graph, rows, a);
    if (graph_shape(graph, b)->rank == 2 && rank > 2) {
        // One matrix serves the whole batch, so its adjoint is one product over all the rows.
        return (Adjoint){.value = graph_matmul(graph, graph_transpose(graph, as_rows(graph, a)), as_rows(graph, g))};
    }
    NodeId value = graph_matmul(graph, graph_transpose(graph, a), g);
    return adjoint_unbroadcast(graph, (Adjoint){.value = value, .mask = columns, .firm = true}, b);
}

static Adjoint reshaped(Graph *graph, Adjoint adjoint, Shape shape) {
    adjoint.mask = adjoint.mask ? graph_reshape(graph, adjoint_mask_numbers(graph, adjoint), shape) : NO_NODE;
    adjoint.value = graph_reshape(graph, adjoint.value, shape);
    return adjoint;
}

Adjoint rule_matmul(Graph *graph, Rules rules, NodeId id, int k, Adjoint adjoint) {
    const Node *node = graph_node(graph, id);
    NodeId a = node->operand[0], b = node->operand[1], other = node->operand[!k];
    int own_rank = graph_shape(graph, node->operand[k])->rank, other_rank = graph_shape(graph, other)->rank;
    if (other_rank == 1 && own_rank <= 2) {
        return times_vector(graph, adjoint, other, !k);
    }
    if (rules == RULES_TEXTBOOK || !adjoint.firm) {
        adjoint = (Adjoint){.value = adjoint_applied(graph, adjoint)};
    }
    if (own_rank == 1 && other_rank == 2) {
        return times_matrix(graph, adjoint, other, k == 1);
    }
    Shape shape = *node->shape;
    if (graph_shape(graph, b)->rank == 1) {
        b = graph_insert_axis(graph, b, 1);
        shape = shape_insert(&shape, shape.rank, 1);
    } else if (graph_shape(graph, a)->rank == 1) {
        a = graph_insert_axis(graph, a, 0);
        shape = shape_insert(&shape, shape.rank - 1, 1);
    }
    return reshaped(graph, times_matrices(graph, a, b, k, reshaped(graph, adjoint, shape)),
                    *graph_shape(graph, node->operand[k]));
}

static NodeId cofactors_by_minors(Graph *graph, NodeId a) {
    const Shape *shape = graph_shape(graph, a);
    int64_t n = shape->dim[shape->rank - 1], count = shape_size(shape) / (n * n);
    if (n == 1) {
        return graph_fill(graph, 1, *shape);
    }
    // Along axes (i, j, r, c): row r and column c of the minor without row i and column j.
    NodeId all = graph_range(graph, 1, n), rest = graph_range(graph, 1, n - 1);
    Holes holes = {
        .HOLE('i') = graph_reshape(graph, all, (Shape){4, {n, 1, 1, 1}}),
        .HOLE('j') = graph_reshape(graph, all, (Shape){3, {n, 1, 1}}),
        .HOLE('r') = graph_insert_axis(graph, rest, 1),
        .HOLE('c') = rest,
    };
    NodeId indices[] = {
        graph_reshape(graph, graph_range(graph, 1, count), (Shape){5, {count, 1, 1, 1, 1}}),
        template_build(graph, "r + (r >= i)", &holes, tidy),
        template_build(graph, "c + (c >= j)", &holes, tidy),
    };
    NodeId minors = graph_gather(graph, graph_reshape(graph, a, (Shape){3, {count, n, n}}), 3, indices);
    holes = (Holes){
        .HOLE('d') = graph_reshape(graph, graph_matrix_op(graph, OP_DET, minors), *shape),
        .HOLE('i') = graph_insert_axis(graph, all, 1),
        .HOLE('j') = all,
    };
    return template_build(graph, "d*(1 - 2*mod(i + j, 2))", &holes, tidy);
}

// A node of one number or one vector for each matrix, shaped to broadcast against the matrices.
static NodeId against_matrices(Graph *graph, NodeId id, int rank) {
    Shape shape = *graph_shape(graph, id);
    while (shape.rank < rank) {
        shape = shape_insert(&shape, rank - 2, 1);
    }
    return graph_unbroadcast(graph, graph_reshape(graph, id, shape));
}

Adjoint rule_matrix(Graph *graph, Rules rules, NodeId id, int k, Adjoint adjoint) {
    const Node *node = graph_node(graph, id);
    const OpInfo *info = &op_info[node->op];
    NodeId a = node->operand[0];
    const Shape *shape = graph_shape(graph, a);
    Holes holes = {.HOLE('a') = a,
                   .HOLE('b') = node->operand[node->arity - 1],
                   .HOLE('y') = id,
                   .HOLE('g') = adjoint_applied(graph, adjoint)};
    if (node->shape->rank < shape->rank) {
        holes.HOLE('y') = against_matrices(graph, id, shape->rank);
        holes.HOLE('g') = against_matrices(graph, holes.HOLE('g'), shape->rank);
    }
    bool guarded = rules == RULES_GUARDED;
    const char *text = guarded && info->stable[k] ? info->stable[k] : info->adjoint[k];
    int64_t n = shape->dim[shape->rank - 1];
    Adjoint result = {.firm = adjoint.firm};
    if (guarded && node->op == OP_DET && n > 0 && n <= LARGEST_BY_MINORS) {
        result.value = tidy_binary(graph, OP_MUL, holes.HOLE('g'), cofactors_by_minors(graph, a));
    } else {
        result.value = template_build(graph, text, &holes, tidy_slope);
    }
    if (guarded && adjoint.mask && adjoint.firm) {
        // A matrix whose result is not used at all may be singular.
        Axes within = shape_all_axes(node->shape) >> (shape->rank - 2) << (shape->rank - 2);
        NodeId used =
            graph_broadcast(graph, adjoint_mask_any(graph, adjoint, within), shape_reduce(node->shape, within, true));
        result = adjoint_where(graph, result, against_matrices(graph, used, shape->rank));
    }
    return result;
}
