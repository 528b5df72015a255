// What programs promise besides right numbers: iteration, one pass over the data, long graphs and empty arrays.
#include "exec/evaluate.h"
#include "exec/oracle.h"
#include "exec/program.h"
#include "support/suite.h"

#include <math.h>

static NodeId unknown(Graph *graph, Shape shape) {
    return graph_unknown(graph, name_of("x"), graph_new_serial(), shape);
}

static NodeId plus(Graph *graph, NodeId a, double number) {
    return graph_binary(graph, OP_ADD, a, graph_number(graph, number));
}

static NodeId total(Graph *graph, NodeId a) {
    return graph_reduce_all(graph, OP_SUM, a);
}

// (x, y) becomes (y, x + 1), until the sum of x reaches 5 for each element.
static void expect_iteration(int64_t size, bool compiled) {
    g_autoptr(Graph) graph = graph_new();
    NodeId x = unknown(graph, VECTOR(size)), y = unknown(graph, VECTOR(size)), sum = total(graph, x);
    NodeId outputs[] = {y, plus(graph, x, 1), sum, graph_binary(graph, OP_GE, sum, graph_number(graph, 5.0 * size))};
    Diag diag;
    ProgramSpec spec = {2, (NodeId[]){x, y}, 4, outputs, 2, true, compiled ? INT64_MAX : 0};
    g_autoptr(Program) program = program_new(&diag, graph, &spec);
    g_autofree double *xs = g_new0(double, size), *ys = g_new0(double, size);
    double seen = NAN, stop = NAN, *inputs[] = {xs, ys}, *results[] = {nullptr, nullptr, &seen, &stop};

    ck_assert_int_eq(program_iterate(program, inputs, results, 0), 0);
    ck_assert_int_eq(program_iterate(program, inputs, results, 3), 3);
    ck_assert(xs[size - 1] == 1 && ys[size - 1] == 2 && seen == size && stop == 0);
    ck_assert_int_eq(program_iterate(program, inputs, results, 100), 7);
    ck_assert(xs[size - 1] == 5 && ys[0] == 5 && seen == 5 * size && stop == 1);
    ck_assert(program_is_compiled(program) == compiled);
}

START_TEST(iteration_carries_and_stops) {
    for (int compiled = 0; compiled < 2; compiled++) {
        expect_iteration(2, compiled);
        expect_iteration(1001, compiled);
    }
}

START_TEST(a_program_gets_hot_after_counted_work) {
    int64_t first_compiled[2] = {};
    for (int k = 0; k < 2; k++) {
        g_autoptr(Graph) graph = graph_new();
        NodeId x = unknown(graph, SCALAR), next = plus(graph, x, 1);
        Diag diag;
        g_autoptr(Program) program = program_new(&diag, graph, &(ProgramSpec){1, &x, 1, &next, .carried = 1});
        double count = 0, *inputs[] = {&count};
        while (!program_is_compiled(program) && count < 1e9) {
            first_compiled[k] += program_iterate(program, inputs, inputs, 1000);
        }
        ck_assert(count == first_compiled[k] && count > 1e5 && count < 1e9);
    }
    ck_assert_int_eq(first_compiled[0], first_compiled[1]);
}

START_TEST(a_loss_and_its_gradients_take_one_pass) {
    constexpr int64_t ROWS = 1'000'000;
    g_autoptr(Graph) graph = graph_new();
    NodeId w = unknown(graph, VECTOR(30)), b = unknown(graph, SCALAR),
           x = graph_input(graph, nullptr, MATRIX(ROWS, 30));
    NodeId score = graph_binary(graph, OP_ADD, graph_matmul(graph, x, w), graph_unary(graph, OP_EXP, b));
    NodeId loss = total(graph, graph_unary(graph, OP_SOFTPLUS, score));
    NodeId outputs[] = {loss, graph_derivative(graph, loss, w), graph_derivative(graph, loss, b)};
    Diag diag;
    g_autoptr(GPtrArray) data = g_ptr_array_new_with_free_func((GDestroyNotify)array_unref);
    g_autoptr(Plan) plan =
        plan_with_data(&diag, graph, (PlanRequest){3, (NodeId[]){w, b, x}, 3, outputs, .exact = false}, data);
    int passes = 0;
    for (const Step *step = plan->step; step < plan->step + plan->step_count; step++) {
        passes += step->kind == STEP_CALL || (step->kind == STEP_LOOP && shape_size(&step->loop->domain) >= ROWS);
    }
    ck_assert_int_eq(passes, 1);
    ck_assert_int_lt(plan->pool_size, ROWS / 100);
}

START_TEST(long_graphs_are_no_trouble) {
    constexpr int LENGTH = 50'000;
    for (int64_t size = 1; size < 100; size += 20) {
        g_autoptr(Graph) graph = graph_new();
        NodeId x = unknown(graph, VECTOR(size)), y = x;
        int length = size == 1 ? LENGTH : LENGTH / 50;
        for (int k = 0; k < length; k++) {
            y = plus(graph, graph_unary(graph, OP_ABS, y), 1);
            y = k % 10 || size < 50 ? y : graph_binary(graph, OP_MIN, y, graph_reduce_all(graph, OP_LARGEST, y));
        }
        NodeId sum = total(graph, y), outputs[] = {sum, total(graph, graph_derivative(graph, sum, x))};
        Diag diag;
        g_autoptr(Program) program = program_new(&diag, graph, &(ProgramSpec){1, &x, 2, outputs, .carried = 0});
        double xs[100], value = 0, slope = 0;
        for (int i = 0; i < size; i++) {
            xs[i] = -1;
        }
        program_run(program, (const double *[]){xs}, (double *[]){&value, &slope});
        ck_assert(value == (double)size * (length + 1));
        ck_assert_double_eq_tol(slope, -size, 1e-9);
    }
}

START_TEST(sorts_agree_with_the_oracle) {
    static const double edges[] = {0.0, -0.0, NAN, -NAN, INFINITY, -INFINITY, 5e-324, -1e300, 1, 1};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int64_t n = 1; n < 50'000; n = 3 * n + 1) {
        g_autoptr(Graph) graph = graph_new();
        Diag diag;
        g_autoptr(Array) rows = array_new(&diag, MATRIX(2, n)), found = nullptr, wanted = nullptr;
        for (int64_t i = 0; i < rows->size; i++) {
            double number = g_rand_double_range(random, -50, 50);
            rows->data[i] = i % 5 ? number : edges[g_rand_int(random) % G_N_ELEMENTS(edges)];
            rows->data[i] = i < n ? rows->data[i] : round(number);
        }
        NodeId order = graph_argsort(graph, graph_data(graph, nullptr, rows));
        ck_assert(graph_evaluate(&diag, graph, 1, &order, &found));
        ck_assert(oracle_evaluate(&diag, graph, (Bindings){}, 1, &order, &wanted));
        ck_assert_mem_eq(found->data, wanted->data, rows->size * sizeof(double));
    }
}

START_TEST(empty_arrays) {
    g_autoptr(Graph) graph = graph_new();
    NodeId none = graph_unary(graph, OP_SIN, graph_insert_axis(graph, graph_range(graph, 1, 0), 1));
    NodeId wide = graph_binary(graph, OP_MUL, none, graph_range(graph, 1, 30));
    NodeId roots[] = {graph_reduce(graph, OP_SUM, wide, 1), graph_matmul(graph, graph_transpose(graph, wide), wide),
                      total(graph, wide), graph_cumsum(graph, wide, 0, false), graph_argsort(graph, wide)};
    Array *results[G_N_ELEMENTS(roots)];
    Diag diag;
    ck_assert(graph_evaluate(&diag, graph, G_N_ELEMENTS(roots), roots, results));
    for (size_t k = 0; k < G_N_ELEMENTS(roots); k++) {
        ck_assert_int_eq(results[k]->size, ((int[]){30, 900, 1, 0, 0})[k]);
        for (int64_t i = 0; i < results[k]->size; i++) {
            ck_assert(results[k]->data[i] == 0);
        }
        array_unref(results[k]);
    }
}

TEST_MAIN(iteration_carries_and_stops, a_program_gets_hot_after_counted_work, a_loss_and_its_gradients_take_one_pass,
          long_graphs_are_no_trouble, sorts_agree_with_the_oracle, empty_arrays)
