// The plain evaluator against known digits and identities, in both arithmetics.
#include "exec/oracle.h"
#include "graph/template.h"
#include "support/random_graph.h"
#include "support/suite.h"

#include <math.h>
#include <string.h>

constexpr int BITS = 256;

static NodeId build(Graph *graph, const char *text, NodeId a, NodeId b) {
    return template_build(graph, text, &(Holes){.HOLE('a') = a, .HOLE('b') = b}, graph_elementwise);
}

static NodeId matrix(Graph *graph, int64_t rows, int64_t columns, const double *numbers) {
    Diag diag;
    g_autoptr(Array) array = array_of(&diag, MATRIX(rows, columns), numbers);
    return graph_data(graph, nullptr, array);
}

static Array *evaluate(Graph *graph, int bits, NodeId root) {
    Diag diag = {};
    Array *result;
    ck_assert_msg(oracle_evaluate_in(&diag, graph, bits, (Bindings){}, 1, &root, &result), "%s", diag.cause);
    return result;
}

static double largest(Graph *graph, int bits, NodeId root) {
    g_autoptr(Array) result =
        evaluate(graph, bits, graph_reduce_all(graph, OP_LARGEST, graph_unary(graph, OP_ABS, root)));
    return result->data[0];
}

START_TEST(every_operation_agrees_with_float64) {
    static const double places[] = {-2.5, -0.75, 0, 0.5, 1, 3, INFINITY, NAN};
    g_autoptr(Graph) graph = graph_new();
    NodeId a = matrix(graph, G_N_ELEMENTS(places), 1, places), b = graph_transpose(graph, a);
    for (Op op = 0; op < OP_UNIFORM; op++) {
        int arity = op_info[op].arity;
        NodeId root = graph_elementwise(graph, op, a, arity > 1 ? b : NO_NODE, arity > 2 ? a : NO_NODE);
        g_autoptr(Array) plain = evaluate(graph, FLOAT64_BITS, root), precise = evaluate(graph, BITS, root);
        for (int64_t i = 0; i < plain->size; i++) {
            double x = plain->data[i], y = precise->data[i];
            ck_assert_msg(x == y || (!isfinite(x) && !isfinite(y)) || fabs(x - y) <= 1e-14 * fabs(y),
                          "%s, element %d: %g and %g", op_info[op].name, (int)i, x, y);
        }
    }
}

START_TEST(random_programs_agree_with_float64) {
    static const int64_t extents[] = {1, 2, 3, 5, 0};
    for (uint32_t seed = 0; seed < 60; seed++) {
        g_auto(RandomGraph) made = random_graph_new(seed, extents, 100, 12);
        NodeId slope = graph_derivative(made.graph, made.loss, made.unknown[0]);
        Bindings bindings = {RANDOM_UNKNOWNS, made.unknown, (const double *const *)made.point};
        g_autoptr(Array) plain = nullptr, precise = nullptr;
        Diag diag = {};
        ck_assert(oracle_evaluate(&diag, made.graph, bindings, 1, &slope, &plain));
        ck_assert(oracle_evaluate_in(&diag, made.graph, BITS, bindings, 1, &slope, &precise));
        for (int64_t i = 0; i < plain->size; i++) {
            ck_assert_double_eq_tol(plain->data[i], precise->data[i], 1e-9 * (1 + fabs(precise->data[i])));
        }
    }
}

START_TEST(a_literal_is_its_decimal_and_a_constant_is_exact) {
    static const char *const zeros[] = {"0.1 + 0.2 - 0.3", "sin(pi)", "log(e) - 1", "gamma(0.5)^2 - pi",
                                        "polygamma(0, 2) - polygamma(0, 1) - 1"};
    g_autoptr(Graph) graph = graph_new();
    for (size_t k = 0; k < G_N_ELEMENTS(zeros); k++) {
        ck_assert_double_lt(largest(graph, BITS, build(graph, zeros[k], NO_NODE, NO_NODE)), 1e-70);
    }
}

START_TEST(linear_algebra_meets_its_identities) {
    static const char *const zeros[] = {
        "a @ solve(a, b) - b",
        "inv(a) @ a @ b - b",
        "cofactors(a) - det(a)*inv(a)'",
        "logdet(a) - log(det(a))",
        "cholesky(a) @ cholesky(a)' - a",
        "(eigvecs(a)*eigvals(a)) @ eigvecs(a)' - a",
        "det(a) - 53",
    };
    g_autoptr(Graph) graph = graph_new();
    NodeId a = matrix(graph, 3, 3, (double[]){2, 3, 0, 3, 10, -1, 0, -1, 5});
    NodeId b = matrix(graph, 3, 2, (double[]){1, 2, -3, 0.5, 4, 0});
    for (int bits = FLOAT64_BITS; bits <= BITS; bits += BITS - FLOAT64_BITS) {
        for (size_t k = 0; k < G_N_ELEMENTS(zeros); k++) {
            ck_assert_msg(largest(graph, bits, build(graph, zeros[k], a, b)) < ldexp(1, 12 - bits), "%s", zeros[k]);
        }
        NodeId residual = graph_binary(graph, OP_SUB, graph_matmul(graph, b, graph_solve(graph, OP_LSTSQ, b, a)), a);
        ck_assert_double_lt(largest(graph, bits, build(graph, "a' @ b", b, residual)), ldexp(1, 12 - bits));
    }
}

START_TEST(a_singular_matrix_has_cofactors_but_no_inverse) {
    g_autoptr(Graph) graph = graph_new();
    NodeId a = matrix(graph, 3, 3, (double[]){1, 2, 3, 4, 5, 6, 7, 8, 9});
    NodeId cofactors = matrix(graph, 3, 3, (double[]){-3, 6, -3, 6, -12, 6, -3, 6, -3});
    for (int bits = FLOAT64_BITS; bits <= BITS; bits += BITS - FLOAT64_BITS) {
        ck_assert_double_lt(largest(graph, bits, build(graph, "cofactors(a) - b", a, cofactors)), 1e-13);
        ck_assert(isnan(largest(graph, bits, graph_matrix_op(graph, OP_INV, a))));
        ck_assert(isnan(largest(graph, bits, graph_matrix_op(graph, OP_EIGVALS, a))));
    }
}

START_TEST(blame_names_where_the_trouble_starts) {
    static const char *const cases[][2] = {
        {"2 + sin(log(a - 3))", "`log` of -1 is not a real number"},
        {"if a > 0 then 1/(a - 2) else sqrt(-a)", "1/0 is infinite"},
        {"exp(1000*a)", "`exp` of 2000 is too large for float64"},
        {"(a - 2)*log(a - 2)", "0*(-inf) has no value, and the infinity arises where `log` of 0 is infinite"},
        {"(-a)^0.5", "(-2)^0.5 is not a real number"},
        {"if a > 0 then a else sqrt(-a)", nullptr},
    };
    g_autoptr(Graph) graph = graph_new();
    NodeId x = graph_unknown(graph, name_of("x"), 0, SCALAR);
    const double *two = &(double){2};
    for (size_t k = 0; k < G_N_ELEMENTS(cases); k++) {
        Diag blame = {};
        bool found = oracle_blame(&blame, graph, (Bindings){1, &x, &two}, build(graph, cases[k][0], x, NO_NODE));
        ck_assert_pstr_eq(found ? blame.cause : nullptr, cases[k][1]);
    }
}

TEST_MAIN(every_operation_agrees_with_float64, random_programs_agree_with_float64,
          a_literal_is_its_decimal_and_a_constant_is_exact, linear_algebra_meets_its_identities,
          a_singular_matrix_has_cofactors_but_no_inverse, blame_names_where_the_trouble_starts)
