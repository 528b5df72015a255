// Built-in functions of matrices.
#include "interp/function.h"

#include "interp/operate.h"
#include "interp/setting.h"

static bool check_square(Interp *in, Name name, const Shape *shape) {
    return (shape->rank >= 2 && shape->dim[shape->rank - 1] == shape->dim[shape->rank - 2]) ||
           REFUSE(in, "`%s` needs a square matrix, not %s", name, shape_describe(shape).text) ||
           (shape->rank == 0 ? MEND(in->diag, "an unknown matrix gets its shape from a point, as in `at X = eye(2)`")
                             : MEND(in->diag, "for more equations than unknowns, use `lstsq(A, b)`"));
}

static bool builtin_of_matrix(Interp *in, Arguments arguments, Value *out) {
    NodeId a;
    return as_node(in, arguments.value[0], &a) &&
           check_square(in, arguments.callee->head.name, graph_shape(in->graph, a)) &&
           node_result(in, graph_matrix_op(in->graph, (Op)arguments.callee->builtin->variant, a), out);
}

static NodeId with_batch(Graph *graph, NodeId id, const Shape *batch) {
    const Shape *shape = graph_shape(graph, id);
    Shape matrix = shape_part(shape, shape->rank - 2, shape->rank);
    return graph_broadcast(graph, id, shape_concat(batch, &matrix));
}

static bool builtin_solve(Interp *in, Arguments arguments, Value *out) {
    Graph *graph = in->graph;
    Name name = arguments.callee->head.name;
    Op op = (Op)arguments.callee->builtin->variant;
    NodeId given[2];
    if (!as_node(in, arguments.value[0], &given[0]) || !as_node(in, arguments.value[1], &given[1])) {
        return false;
    }
    const Shape *a = graph_shape(graph, given[0]), *b = graph_shape(graph, given[1]);
    if ((op == OP_SOLVE || a->rank < 2) && !check_square(in, name, a)) {
        return false;
    }
    int64_t rows = a->dim[a->rank - 2];
    Shape a_batch = shape_part(a, 0, a->rank - 2), b_batch = shape_part(b, 0, b->rank - 2), batch;
    if (b->rank == 0 || b->dim[MAX(b->rank - 2, 0)] != rows || !shape_broadcast(&a_batch, &b_batch, &batch)) {
        if (b->rank == 0) {
            setting_suggest_shape(in, given[1], VECTOR(rows));
        }
        return REFUSE(in, "`%s` cannot pair %s with %s", name, shape_describe(a).text, shape_describe(b).text) ||
               MEND(in->diag, "the right side needs one row for each row of the matrix");
    }
    NodeId sides = b->rank == 1 ? graph_insert_axis(graph, given[1], 1) : given[1];
    NodeId solution = graph_solve(graph, op, with_batch(graph, given[0], &batch), with_batch(graph, sides, &batch));
    if (b->rank == 1) {
        solution = graph_call(graph, name, graph_pick(graph, solution, batch.rank + 1, 0), 2, given);
    }
    return node_result(in, solution, out);
}

static bool builtin_dot(Interp *in, Arguments arguments, Value *out) {
    Value a = arguments.value[0], b = arguments.value[1];
    int first = shape_of(in, a).rank, second = shape_of(in, b).rank;
    if (first > 1 || second > 1) {
        return REFUSE(in, "`dot` is for two vectors, not %s and %s", describe(in, a).text, describe(in, b).text) ||
               MEND(in->diag, "write `A @ B` for the matrix product, or `sum(A*B)` over all elements");
    }
    if (first + second > 0) {
        return operate_matmul(in, a, b, out);
    }
    g_auto(Value) product = NO_VALUE;
    return operate(in, OP_MUL, a, b, &product) && function_call(in, library_get(in, NAME("sum")), 1, &product, out);
}

const Builtin algebra_builtins[] = {
    {"dot", "u, v", builtin_dot, .help = "The inner product of two vectors, or of two records of one form.",
     .example = "dot([1, 2], [3, 4])"},
    {"inv", "A", builtin_of_matrix, .variant = OP_INV,
     .help = "The inverse of a matrix. To solve equations, `solve` is better.", .example = "inv([[2, 0], [1, 4]])"},
    {"det", "A", builtin_of_matrix, .variant = OP_DET,
     .help = "The determinant; exactly 0 where the matrix is singular to rounding.",
     .example = "det([[1, 2], [3, 4]])"},
    {"logdet", "A", builtin_of_matrix, .variant = OP_LOGDET,
     .help = "The logarithm of a positive determinant, without overflow.", .example = "logdet(10*eye(400))"},
    {"solve", "A, b", builtin_solve, .variant = OP_SOLVE, .help = "The x for which A @ x is b, a vector or a matrix.",
     .example = "solve([[2, 1], [1, 3]], [3, 5])"},
    {"lstsq", "A, b", builtin_solve, .variant = OP_LSTSQ,
     .help = "The x for which A @ x is closest to b. The columns of A must be independent.",
     .example = "lstsq(stack([1, 2, 3], ones(3)), [3.1, 4.9, 7.2])"},
    {"cholesky", "A", builtin_of_matrix, .variant = OP_CHOLESKY,
     .help = "The lower triangular L for which L @ L' is the symmetric, positive definite A.",
     .example = "cholesky([[4, 2], [2, 10]])"},
    {"eigvals", "A", builtin_of_matrix, .variant = OP_EIGVALS,
     .help = "The eigenvalues of a symmetric matrix, in rising order.", .example = "eigvals([[2, 1], [1, 2]])"},
    {"eigvecs", "A", builtin_of_matrix, .variant = OP_EIGVECS,
     .help = "The eigenvectors of a symmetric matrix, as columns in the order of `eigvals`.",
     .example = "eigvecs([[2, 1], [1, 2]])"},
    {},
};
