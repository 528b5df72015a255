#include "optim/fit/covariance.h"

#include "ops/dense.h"
#include "optim/objective.h"
#include "optim/squares.h"
#include "optim/vector.h"

#include <math.h>

// With columns of length 1, a singular value below this is rounding.
constexpr double JACOBIAN_NOISE = 2e-13;
constexpr double HESSIAN_NOISE = 3e-7; // of its square root

// A matrix whose square, root' root, is to be inverted.
typedef struct {
    Arena arena;
    int64_t size;
    double *root;  // size×size, with columns of length 1 or 0
    double *scale; // their lengths before
    bool is_triangular;
    double noise;
    // The directions that the equality constraints leave free, as rows in the same scale; null where there are none.
    double *free;
    int64_t free_count;
} Information;

static void information_clear(Information *information) {
    arena_clear(&information->arena);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Information, information_clear)

static bool information_init(Diag *diag, int64_t size, double noise, Information *information, Covariance *out) {
    // This fails first where there are too many parameters for such matrices.
    out->matrix = array_new(diag, MATRIX(size, size));
    if (!out->matrix) {
        return false;
    }
    information->size = size;
    information->noise = noise;
    information->root = ARENA_NEW(&information->arena, double, size *size);
    information->scale = ARENA_NEW(&information->arena, double, size);
    return true;
}

static void normalise_columns(Information *information) {
    int64_t size = information->size;
    double *column = ARENA_NEW(&information->arena, double, size);
    for (int64_t j = 0; j < size; j++) {
        for (int64_t i = 0; i < size; i++) {
            column[i] = information->root[i * size + j];
        }
        double length = vector_norm(size, column);
        information->scale[j] = isnormal(length) ? length : 1;
        for (int64_t i = 0; i < size; i++) {
            information->root[i * size + j] = isnormal(length) ? column[i] / length : 0;
        }
    }
}

static bool find_free_directions(Diag *diag, const Problem *problem, const double *x, Information *information) {
    Graph *graph = problem->graph;
    int64_t size = information->size, rows = 0;
    NodeId *parts = ARENA_NEW(&information->arena, NodeId, problem->constraint_count);
    int count = 0;
    for (const Constraint *at = problem->constraints; at < problem->constraints + problem->constraint_count; at++) {
        if (at->relation == OP_EQ) {
            NodeId gap = graph_binary(graph, OP_SUB, at->left, at->right);
            parts[count++] =
                graph_reshape(graph, graph_derivative(graph, gap, problem->x), MATRIX(graph_size(graph, gap), size));
            rows += graph_size(graph, gap);
        }
    }
    if (rows == 0) {
        return true;
    }
    NodeId jacobian = graph_join(graph, 0, 2, count, parts);
    g_autoptr(Evaluator) evaluator = evaluator_new(diag, problem, 1, &jacobian);
    if (!evaluator) {
        return false;
    }
    // Rows of zeros make it tall, so that the SVD gives every direction.
    int64_t tall = MAX(rows, size);
    double *normals = ARENA_NEW(&information->arena, double, tall *size),
           *values = ARENA_NEW(&information->arena, double, size);
    double *directions = ARENA_NEW(&information->arena, double, size *size);
    evaluator_run(evaluator, x, &normals);
    for (double *row = normals; row < normals + rows * size; row += size) {
        for (int64_t j = 0; j < size; j++) {
            row[j] /= information->scale[j];
        }
        double length = vector_norm(size, row);
        for (int64_t j = 0; j < size; j++) {
            row[j] = isnormal(length) ? row[j] / length : 0;
        }
    }
    if (!dense_svd(diag, tall, size, normals, values, ARENA_NEW(&information->arena, double, tall *size), directions)) {
        return false;
    }
    int64_t held = 0;
    while (held < size && values[held] > 1e-10) {
        held++;
    }
    information->free = directions + held * size;
    information->free_count = size - held;
    return true;
}

// The usual case needs no more than the triangle's inverse. Its transpose goes into `factor`.
static bool invert_triangle(const Information *information, double *factor) {
    int64_t size = information->size;
    if (!information->is_triangular || information->free) {
        return false;
    }
    for (int64_t i = 0; i < size; i++) {
        factor[i * size + i] = 1;
    }
    dense_triangular_solve(size, DENSE_TRANSPOSED(information->root, size), TRIANGLE_LOWER, size, factor);
    return vector_norm(size * size, factor) < 1 / information->noise;
}

// The rows of `factor` become the settled directions over their singular values; those of the others mark `unsettled`.
static bool invert_by_directions(Diag *diag, Information *information, double *factor, bool *unsettled, int64_t *rank) {
    Arena *arena = &information->arena;
    int64_t size = information->size, count = information->free ? information->free_count : size;
    double *reduced = information->root, *values = ARENA_NEW(arena, double, size);
    double *directions = ARENA_NEW(arena, double, size *size);
    memset(factor, 0, size * size * sizeof *factor);
    *rank = 0;
    if (count == 0) {
        return true;
    }
    if (information->free) {
        reduced = ARENA_NEW(arena, double, size *count);
        dense_product(&(Product){.m = size,
                                 .n = count,
                                 .k = size,
                                 .a = DENSE_ROWS(information->root, size),
                                 .b = DENSE_TRANSPOSED(information->free, size),
                                 .c = reduced});
    }
    if (!dense_svd(diag, size, count, reduced, values, ARENA_NEW(arena, double, size *count),
                   information->free ? directions : factor)) {
        return false;
    }
    if (information->free) {
        dense_product(&(Product){.m = count,
                                 .n = size,
                                 .k = count,
                                 .a = DENSE_ROWS(directions, count),
                                 .b = DENSE_ROWS(information->free, size),
                                 .c = factor});
    }
    for (int64_t i = 0; i < count; i++) {
        bool settled = values[i] > information->noise;
        *rank += settled;
        for (int64_t j = 0; j < size; j++) {
            unsettled[j] |= !settled && fabs(factor[i * size + j]) > 1e-6;
            factor[i * size + j] = settled ? factor[i * size + j] / values[i] : 0;
        }
    }
    return true;
}

static bool invert(Diag *diag, const Problem *problem, const double *x, Information *information, Covariance *out) {
    int64_t size = information->size;
    double *factor = ARENA_NEW(&information->arena, double, size *size), *matrix = out->matrix->data;
    bool *unsettled = ARENA_NEW(&information->arena, bool, size);
    normalise_columns(information);
    out->rank = size;
    if (!find_free_directions(diag, problem, x, information) ||
        !(invert_triangle(information, factor) ||
          invert_by_directions(diag, information, factor, unsettled, &out->rank))) {
        return false;
    }
    dense_product_threaded(&(Product){.m = size,
                                      .n = size,
                                      .k = size,
                                      .a = DENSE_TRANSPOSED(factor, size),
                                      .b = DENSE_ROWS(factor, size),
                                      .c = matrix});
    for (int64_t i = 0; i < size; i++) {
        for (int64_t j = 0; j < size; j++) {
            double unknown = i == j ? INFINITY : NAN;
            double known = matrix[i * size + j] / information->scale[i] / information->scale[j];
            matrix[i * size + j] = unsettled[i] || unsettled[j] ? unknown : known;
        }
    }
    return true;
}

bool covariance_of_squares(Diag *diag, const Problem *problem, NodeId residuals, const double *x, Covariance *out,
                           double *sum) {
    g_auto(Information) information = {.is_triangular = true};
    if (!information_init(diag, problem->size, JACOBIAN_NOISE, &information, out)) {
        return false;
    }
    g_autoptr(Squares) squares = squares_new(diag, problem, residuals);
    const Triangular *at = squares ? squares_factor(diag, squares, x) : nullptr;
    if (!at) {
        return false;
    }
    *sum = at->finite ? at->sum : NAN;
    if (at->finite) {
        memcpy(information.root, at->r, problem->size * problem->size * sizeof *at->r);
    }
    return invert(diag, problem, x, &information, out);
}

bool covariance_of_likelihood(Diag *diag, const Problem *problem, const double *x, Covariance *out) {
    g_auto(Information) information = {};
    int64_t size = problem->size;
    if (!information_init(diag, size, HESSIAN_NOISE, &information, out)) {
        return false;
    }
    double *root = information.root, *values = ARENA_NEW(&information.arena, double, size);
    double *scale = ARENA_NEW(&information.arena, double, size);
    g_autoptr(Objective) objective = objective_new(problem);
    objective_hessian(objective, x, root);
    for (int64_t i = 0; i < size; i++) {
        scale[i] = sqrt(fabs(root[i * size + i]));
    }
    for (int64_t i = 0; i < size * size; i++) {
        double scaled = root[i] / scale[i / size] / scale[i % size];
        root[i] = isfinite(scaled) ? scaled : 0;
    }
    if (!objective_check(diag, objective) || !dense_eigen(diag, size, root, values, true)) {
        return false;
    }
    // A direction in which the objective does not curve upwards settles nothing.
    for (int64_t i = 0; i < size * size; i++) {
        root[i] *= sqrt(fmax(values[i / size], 0)) * scale[i % size];
    }
    return invert(diag, problem, x, &information, out);
}
