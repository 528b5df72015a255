// Whatever the composition rules claim of a seeded random formula holds at random points and along random chords.
#include "exec/oracle.h"
#include "graph/curvature.h"
#include "support/suite.h"

#include <math.h>

static NodeId random_formula(Graph *graph, GRand *random, const NodeId *unknowns, int depth) {
    static const Op ops[] = {OP_ADD,  OP_ADD,   OP_SUB,   OP_MUL,     OP_MUL,      OP_DIV,  OP_NEG,   OP_POW,
                             OP_POW,  OP_MAX,   OP_MIN,   OP_ABS,     OP_SQRT,     OP_EXP,  OP_EXP,   OP_LOG,
                             OP_LOG,  OP_LOG1P, OP_HYPOT, OP_COSH,    OP_SIN,      OP_ATAN, OP_ACOSH, OP_EXPM1,
                             OP_ASIN, OP_CBRT,  OP_SIGN,  OP_SIGMOID, OP_SOFTPLUS, OP_TANH};
    static const double numbers[] = {1, 1, 2, 2, 3, 4, 0.5, 1.5, -1, -2, -3, -0.5, 0};
    if (depth == 0 || g_rand_int_range(random, 0, 6) == 0) {
        return g_rand_int_range(random, 0, 3)
                   ? unknowns[g_rand_boolean(random)]
                   : graph_number(graph, numbers[g_rand_int_range(random, 0, G_N_ELEMENTS(numbers))]);
    }
    Op op = ops[g_rand_int_range(random, 0, G_N_ELEMENTS(ops))];
    NodeId a = random_formula(graph, random, unknowns, depth - 1);
    if (op == OP_POW && g_rand_int_range(random, 0, 4)) {
        return graph_binary(graph, op, a,
                            graph_number(graph, numbers[g_rand_int_range(random, 0, G_N_ELEMENTS(numbers))]));
    }
    return graph_binary(graph, op, a,
                        op_info[op].arity > 1 ? random_formula(graph, random, unknowns, depth - 1) : NO_NODE);
}

// nan where some part has no finite value, as that is outside the domain.
static double value_at(Oracle *oracle, const NodeId *unknowns, NodeId root, double x, double y) {
    Diag diag;
    ck_assert(oracle_bind(&diag, oracle, (Bindings){2, unknowns, (const double *[]){&x, &y}}) &&
              oracle_run(&diag, oracle));
    for (int at = 0; at < oracle->walk.count; at++) {
        if (!isfinite(oracle_number(oracle, oracle->walk.id[at], 0))) {
            return NAN;
        }
    }
    return oracle_number(oracle, root, 0);
}

START_TEST(claims_hold) {
    int proofs = 0;
    for (uint32_t seed = 0; seed < 6000; seed++) {
        g_autoptr(Graph) graph = graph_new();
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        NodeId unknowns[] = {graph_unknown(graph, name_of("x"), 0, SCALAR),
                             graph_unknown(graph, name_of("y"), 0, SCALAR)};
        NodeId root = random_formula(graph, random, unknowns, 2 + (int)(seed % 3));
        Bend bend = graph_bend(graph, root);
        proofs += bend.curvature == CONVEX || bend.curvature == CONCAVE;
        Diag diag;
        g_autoptr(Oracle) oracle = oracle_new(&diag, graph, FLOAT64_BITS, 1, &root);
        for (int trial = 0; trial < (bend.curvature == CURVED ? 2 : 12); trial++) {
            double p[4];
            for (int k = 0; k < 4; k++) {
                p[k] = g_rand_double_range(random, -3, 3);
            }
            double a = value_at(oracle, unknowns, root, p[0], p[1]), b = value_at(oracle, unknowns, root, p[2], p[3]);
            double middle = value_at(oracle, unknowns, root, (p[0] + p[2]) / 2, (p[1] + p[3]) / 2);
            double excess = middle - (a + b) / 2, slack = 1e-7 * (1 + fabs(a) + fabs(b));
            ck_assert_msg(!(a < bend.low - slack || a > bend.high + slack), "seed %u: out of bounds", seed);
            ck_assert_msg(!(excess > slack) || bend.curvature == CURVED || bend.curvature == CONCAVE,
                          "seed %u: not convex", seed);
            ck_assert_msg(!(excess < -slack) || bend.curvature == CURVED || bend.curvature == CONVEX,
                          "seed %u: not concave", seed);
        }
    }
    ck_assert_int_gt(proofs, 500);
}

TEST_MAIN(claims_hold)
