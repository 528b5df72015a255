#include "base/threads.h"
#include "optim/descent/region.h"
#include "optim/objective.h"
#include "optim/squares.h"
#include "optim/vector.h"
#include "support/suite.h"

static double quadratic(int n, const double *curvature, const double *slope, const double *z) {
    double value = 0;
    for (int k = 0; k < n; k++) {
        value += slope[k] * z[k] + curvature[k] * z[k] * z[k] / 2;
    }
    return value;
}

START_TEST(no_point_of_the_ball_beats_the_region_step) {
    constexpr int N = 3;
    for (int round = 0; round < 200; round++) {
        double curvature[N], slope[N], z[N], other[N];
        vector_random(N, 2 * round, curvature);
        vector_random(N, 2 * round + 1, slope);
        slope[round % N] *= round % 2; // the hard case, where that is the lowest curvature
        double radius = pow(10, round % 5 - 2);
        Stride stride = region_step(N, curvature, slope, radius, z);
        ck_assert_double_le(vector_norm(N, z), 1.002 * radius);
        ck_assert_double_eq_tol(stride.drop, -quadratic(N, curvature, slope, z), 1e-12 * stride.drop);
        for (int draw = 0; draw < 200; draw++) {
            vector_random(N, 1000 + draw, other);
            vector_scale(N, radius / fmax(1, vector_norm(N, other)), other, other);
            ck_assert_double_le(-quadratic(N, curvature, slope, other), 1.005 * stride.drop);
        }
    }
}
END_TEST

static NodeId random_data(Graph *graph, Shape shape, uint64_t draw) {
    g_autoptr(Array) array = array_new(&(Diag){}, shape);
    vector_random(array->size, draw, array->data);
    return graph_data(graph, nullptr, array);
}

// The residuals are tanh(A @ x) - b.
static void check_triangle(int64_t rows, int64_t n) {
    g_autoptr(Graph) graph = graph_new();
    NodeId a = random_data(graph, MATRIX(rows, n), 1), b = random_data(graph, VECTOR(rows), 2);
    Problem problem = {.graph = graph, .x = problem_new_unknowns(graph, n), .size = n};
    NodeId residuals = graph_binary(graph, OP_SUB, graph_unary(graph, OP_TANH, graph_matmul(graph, a, problem.x)), b);
    Diag diag = {};
    g_auto(Pool) pool = {};
    double *x = pool_take(&diag, &pool, n), *row = pool_take(&diag, &pool, n + 1);
    double *gram = pool_take(&diag, &pool, (n + 1) * (n + 1)), *first = pool_take(&diag, &pool, n * n);
    vector_random(n, 3, x);
    for (int64_t i = 0; i < rows; i++) {
        const double *data = graph_node(graph, a)->array->data + i * n;
        double value = tanh(dense_dot(n, data, x));
        vector_scale(n, 1 - value * value, data, row);
        row[n] = value - graph_node(graph, b)->array->data[i];
        for (int64_t j = 0; j <= n; j++) {
            vector_along(n + 1, gram + j * (n + 1), row[j], row, gram + j * (n + 1));
        }
    }
    g_autoptr(Squares) squares = squares_new(&diag, &problem, residuals);
    threads_set_count(1);
    vector_copy(n * n, squares_factor(&diag, squares, x)->r, first);
    threads_set_count(3);
    const Triangular *factor = squares_factor(&diag, squares, x);
    ck_assert(factor->finite);
    ck_assert_mem_eq(first, factor->r, n * n * sizeof *first);
    double tolerance = 1e-12 * (double)rows;
    ck_assert_double_eq_tol(factor->sum, gram[n * (n + 1) + n], tolerance);
    for (int64_t j = 0; j < n; j++) {
        for (int64_t k = 0; k <= n; k++) {
            double sum = 0;
            for (int64_t i = 0; i < n; i++) {
                sum += factor->r[i * n + j] * (k < n ? factor->r[i * n + k] : factor->qtr[i]);
            }
            ck_assert_double_eq_tol(sum, gram[j * (n + 1) + k], tolerance);
        }
    }
}

START_TEST(every_way_to_the_triangle_gives_the_normal_equations) {
    check_triangle(2, 5);      // fewer rows than unknowns
    check_triangle(700, 5);    // several tiles
    check_triangle(30000, 4);  // the fused pass
    check_triangle(20011, 20); // blocks, of which the last overlaps
}
END_TEST

START_TEST(the_noise_bound_sees_cancellation) {
    g_autoptr(Graph) graph = graph_new();
    Problem problem = {.graph = graph, .x = problem_new_unknowns(graph, 1), .size = 1};
    NodeId offset = graph_number(graph, 1e9);
    NodeId blurred = graph_binary(graph, OP_SUB, graph_binary(graph, OP_ADD, problem.x, offset), offset);
    problem.objective = graph_reduce_all(graph, OP_SUM, graph_binary(graph, OP_MUL, blurred, blurred));
    g_autoptr(Objective) objective = objective_new(&problem);
    double worst = 0, worst_slope = 0;
    for (int k = 0; k < 100; k++) {
        double x = 1 + k / 997.0, slope = 0;
        double error = fabs(objective_gradient(objective, &x, &slope) - x * x);
        worst = fmax(worst, error / objective_noise(objective, &x));
        worst_slope = fmax(worst_slope, fabs(slope - 2 * x) / objective_slope_noise(objective, &x, &(double){1}));
    }
    ck_assert(worst > 0.1 && worst <= 1);
    ck_assert(worst_slope > 0.1 && worst_slope <= 1);
}
END_TEST

TEST_MAIN(no_point_of_the_ball_beats_the_region_step, every_way_to_the_triangle_gives_the_normal_equations,
          the_noise_bound_sees_cancellation)
