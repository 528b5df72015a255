// On seeded random programs, the oracle, the tile interpreter, the compiled code and finite differences all agree.
// With NABLA_TEST_SCALE=20, twenty times as many are tried.
#include "base/threads.h"
#include "exec/oracle.h"
#include "exec/program.h"
#include "graph/walk.h"
#include "support/random_graph.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const int64_t small_extents[] = {1, 2, 3, 4, 5, 8, 9, 17, 21, 0};
static const int64_t large_extents[] = {3, 7, 20, 37, 130, 257, 1031, 4999, 0};

// The loss, two inner nodes, the gradient, and the gradient of the slope along a direction.
enum { LOSS = 0, GRADIENT = 3, CURVATURE = GRADIENT + RANDOM_UNKNOWNS, OUTPUTS = CURVATURE + RANDOM_UNKNOWNS };

typedef struct {
    uint32_t seed;
    RandomGraph made;
    NodeId output[OUTPUTS], direction[RANDOM_UNKNOWNS];
    int count;
} Case;

typedef struct {
    Array *array[OUTPUTS];
} Results;

static void results_clear(Results *results) {
    for (int k = 0; k < OUTPUTS; k++) {
        array_unref(results->array[k]);
    }
}

static void case_clear(Case *test) {
    random_graph_clear(&test->made);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Results, results_clear)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Case, case_clear)

static uint32_t seeds(uint32_t usual) {
    const char *scale = g_getenv("NABLA_TEST_SCALE");
    return usual * (scale ? g_ascii_strtoull(scale, nullptr, 10) : 1);
}

static Case case_new(uint32_t seed, bool large) {
    Case test = {seed,
                 large ? random_graph_new(seed, large_extents, 50'000, 8)
                       : random_graph_new(seed, small_extents, 1500, 14),
                 .count = large ? CURVATURE : OUTPUTS};
    RandomGraph *made = &test.made;
    Graph *graph = made->graph;
    test.output[LOSS] = made->loss;
    test.output[1] = random_graph_pick(made);
    test.output[2] = random_graph_pick(made);
    NodeId slope = graph_number(graph, 0);
    for (int k = 0; k < RANDOM_UNKNOWNS; k++) {
        test.output[GRADIENT + k] = graph_derivative(graph, made->loss, made->unknown[k]);
        test.direction[k] = random_graph_data(made, *graph_shape(graph, made->unknown[k]));
        NodeId terms = graph_binary(graph, OP_MUL, test.output[GRADIENT + k], test.direction[k]);
        slope = graph_binary(graph, OP_ADD, slope, graph_reduce_all(graph, OP_SUM, terms));
    }
    for (int k = 0; k < RANDOM_UNKNOWNS; k++) {
        test.output[CURVATURE + k] = graph_derivative(graph, slope, made->unknown[k]);
    }
    return test;
}

static Results by_oracle(const Case *test) {
    Diag diag;
    Results results = {};
    Bindings bindings = {RANDOM_UNKNOWNS, test->made.unknown, (const double *const *)test->made.point};
    ck_assert_msg(oracle_evaluate(&diag, test->made.graph, bindings, test->count, test->output, results.array), "%s",
                  diag.cause);
    return results;
}

static Program *program_of(const Case *test, bool compiled) {
    Diag diag;
    ProgramSpec spec = {RANDOM_UNKNOWNS, test->made.unknown, test->count, test->output,
                        .expected_runs = compiled ? INT64_MAX : 0};
    Program *program = program_new(&diag, test->made.graph, &spec);
    ck_assert_msg(program, "%s", diag.cause);
    return program;
}

static Results by_program(const Case *test, Program *program) {
    Diag diag;
    Results results = {};
    double *outputs[OUTPUTS];
    for (int k = 0; k < test->count; k++) {
        results.array[k] = array_new(&diag, *graph_shape(test->made.graph, test->output[k]));
        outputs[k] = memset(results.array[k]->data, 0xff, results.array[k]->size * sizeof(double));
    }
    program_run(program, (const double *const *)test->made.point, outputs);
    return results;
}

static void expect_close(const Case *test, const Results *found, const Results *wanted, double tolerance) {
    for (int k = 0; k < test->count; k++) {
        const Array *a = found->array[k], *b = wanted->array[k];
        g_assert(a && b);
        for (int64_t i = 0; i < b->size; i++) {
            if (!(fabs(a->data[i] - b->data[i]) <= tolerance * (1e-2 + fabs(b->data[i])))) {
                ck_abort_msg("seed %u, output %d, element %ld: %.17g, not %.17g", test->seed, k, i, a->data[i],
                             b->data[i]);
            }
        }
    }
}

// The second run finds the first one's numbers in its buffers.
static void expect_as_oracle(const Case *test, bool compiled) {
    g_autoptr(Program) program = program_of(test, compiled);
    g_auto(Results) wanted = by_oracle(test), first = by_program(test, program), second = by_program(test, program);
    ck_assert(!compiled || program_is_compiled(program));
    expect_close(test, &first, &wanted, 1e-10);
    expect_close(test, &second, &wanted, 1e-10);
}

START_TEST(tiles_agree_with_the_oracle) {
    for (uint32_t seed = 0; seed < seeds(400); seed++) {
        g_auto(Case) test = case_new(seed, seed % 10 == 0);
        expect_as_oracle(&test, false);
    }
}

START_TEST(compiled_code_agrees_with_the_oracle) {
    for (uint32_t seed = 0; seed < seeds(16); seed++) {
        g_auto(Case) test = case_new(1'000'000 + seed, seed % 2 == 0);
        expect_as_oracle(&test, true);
    }
}

// Later passes have other numbers in graphs of the same form.
START_TEST(known_graphs_agree_with_the_oracle) {
    for (uint32_t seed = 0; seed < seeds(100); seed++) {
        g_auto(Case) test = case_new(2'000'000 + seed, false);
        for (int pass = 0; pass < 3; pass++) {
            Case known = test;
            NodeId data[RANDOM_UNKNOWNS];
            Graph *graph = test.made.graph;
            for (int k = 0; k < RANDOM_UNKNOWNS; k++) {
                data[k] = graph_variable(graph, nullptr,
                                         random_graph_data(&test.made, *graph_shape(graph, test.made.unknown[k])));
            }
            graph_substitute(graph, known.count, known.output, RANDOM_UNKNOWNS, test.made.unknown, data);
            Diag diag;
            g_auto(Results) wanted = by_oracle(&known), found = {};
            ck_assert_msg(graph_evaluate(&diag, graph, known.count, known.output, found.array), "%s", diag.cause);
            expect_close(&known, &found, &wanted, 1e-10);
        }
    }
}

static const double *direction_of(const Case *test, int k) {
    const Node *node = graph_node(test->made.graph, test->direction[k]);
    return node->op == OP_DATA ? node->array->data : &node->value;
}

static Results moved_by(Case *test, Program *program, double distance) {
    for (int k = 0; k < RANDOM_UNKNOWNS; k++) {
        for (int64_t i = 0; i < graph_size(test->made.graph, test->direction[k]); i++) {
            test->made.point[k][i] += distance * direction_of(test, k)[i];
        }
    }
    return by_program(test, program);
}

static void expect_difference(const Case *test, double exact, double before, double after, double distance) {
    double estimate = (after - before) / distance;
    if (!(fabs(exact - estimate) <= 1e-6 * (1 + fabs(exact) + fabs(after)))) {
        ck_abort_msg("seed %u: the derivative is %.12g, the difference %.12g", test->seed, exact, estimate);
    }
}

START_TEST(derivatives_agree_with_finite_differences) {
    constexpr double H = 1e-7;
    for (uint32_t seed = 0; seed < seeds(200); seed++) {
        g_auto(Case) test = case_new(3'000'000 + seed, false);
        g_autoptr(Program) program = program_of(&test, false);
        g_auto(Results) before = moved_by(&test, program, -H), here = moved_by(&test, program, H),
                        after = moved_by(&test, program, H);
        double slope = 0;
        for (int k = 0; k < RANDOM_UNKNOWNS; k++) {
            for (int64_t i = 0; i < here.array[GRADIENT + k]->size; i++) {
                slope += here.array[GRADIENT + k]->data[i] * direction_of(&test, k)[i];
                expect_difference(&test, here.array[CURVATURE + k]->data[i], before.array[GRADIENT + k]->data[i],
                                  after.array[GRADIENT + k]->data[i], 2 * H);
            }
        }
        expect_difference(&test, slope, *before.array[LOSS]->data, *after.array[LOSS]->data, 2 * H);
    }
}

START_TEST(the_bits_do_not_depend_on_the_threads) {
    for (uint32_t seed = 0; seed < seeds(40); seed++) {
        g_auto(Case) test = case_new(4'000'000 + seed, true);
        bool compiled = seed % 10 == 0;
        threads_set_count(1);
        g_autoptr(Program) alone = program_of(&test, compiled);
        g_auto(Results) wanted = by_program(&test, alone);
        threads_set_count(2 + (int)seed % 3);
        g_autoptr(Program) shared = program_of(&test, compiled);
        g_auto(Results) found = by_program(&test, shared);
        expect_close(&test, &found, &wanted, 0);
    }
}

TEST_MAIN(tiles_agree_with_the_oracle, compiled_code_agrees_with_the_oracle, known_graphs_agree_with_the_oracle,
          derivatives_agree_with_finite_differences, the_bits_do_not_depend_on_the_threads)
