// Awkward formulas, in many spellings and to third order, in float64, in MPFR and on the fast path. The reference is
// finite differences of the formula as written, with thousands of bits, so it owes nothing to the rules or the
// rewrites.
#include "exec/oracle.h"
#include "exec/program.h"
#include "graph/template.h"
#include "interp/interp.h"
#include "support/suite.h"

#include <math.h>
#include <string.h>

constexpr int REFERENCE_BITS = 6000;
constexpr int ORDERS = 4;

// a to d are the values 2 and 1 steps before the point and 1 and 2 steps after it, and y is the value there.
static const char *const DIFFERENCES[ORDERS] = {"y", "(c - b)/(2*h)", "(c - 2*y + b)/h^2",
                                                "(d - 2*c + 2*b - a)/(2*h^3)"};

static void ignore_warning(Output *, const Diag *) {}

static Value derivative_of(const char *formula) {
    Output output = {.warn = ignore_warning};
    g_autoptr(Interp) in = interp_new((Settings){}, &output);
    g_autofree char *text = g_strdup_printf("F = d/dx (%s)", formula);
    g_autoptr(Script) script = script_new((Source){.name = "edge", .text = text, .length = strlen(text)});
    Diag diag = {};
    ck_assert_msg(script_parse(&diag, script) && interp_run(in, script), "%s does not run", formula);
    g_auto(Value) globals = interp_globals(in);
    return value_copy(record_get(globals.record, "F"));
}

static void take_differences(Graph *graph, NodeId y, Bindings at, double wanted[ORDERS]) {
    NodeId h = graph_number(graph, 1e-100), roots[ORDERS];
    Holes holes = {.HOLE('y') = y, .HOLE('h') = h};
    for (int k = 0; k < 4; k++) {
        NodeId steps = graph_binary(graph, OP_MUL, graph_number(graph, k < 2 ? k - 2 : k - 1), h);
        NodeId moved = graph_binary(graph, OP_ADD, at.nodes[0], steps);
        holes.hole[k] = y;
        graph_substitute(graph, 1, &holes.hole[k], 1, at.nodes, &moved);
    }
    for (int order = 0; order < ORDERS; order++) {
        roots[order] = template_build(graph, DIFFERENCES[order], &holes, graph_elementwise);
    }
    Diag diag;
    g_autoptr(Oracle) oracle = oracle_new(&diag, graph, REFERENCE_BITS, ORDERS, roots);
    ck_assert(oracle && oracle_bind(&diag, oracle, at) && oracle_run(&diag, oracle));
    for (int order = 0; order < ORDERS; order++) {
        wanted[order] = oracle_number(oracle, roots[order], 0);
    }
}

static void check_at(const char *formula, Graph *graph, NodeId y, NodeId x, double place) {
    const double *numbers = &place;
    Bindings at = {1, &x, &numbers};
    double wanted[ORDERS];
    take_differences(graph, y, at, wanted);
    for (int order = 0; order < ORDERS; order++, y = graph_derivative(graph, y, x)) {
        Diag diag;
        g_autoptr(Array) plain = nullptr, precise = nullptr;
        g_autoptr(Program) program = program_new(&diag, graph, &(ProgramSpec){1, &x, 1, .outputs = &y});
        ck_assert(program && oracle_evaluate(&diag, graph, at, 1, &y, &plain) &&
                  oracle_evaluate_in(&diag, graph, 256, at, 1, &y, &precise));
        double got[] = {plain->data[0], precise->data[0], 0};
        program_run(program, &numbers, (double *[]){&got[2]});
        // Among ordinary numbers, a 0 may come out as rounding; in a tail, every digit counts.
        double tolerance = 1e-9 * fabs(wanted[order]) + (fabs(place) < 5 ? 1e-13 : 1e-190);
        for (size_t k = 0; k < G_N_ELEMENTS(got); k++) {
            ck_assert_msg(fabs(got[k] - wanted[order]) <= tolerance, "%s at %g, order %d, evaluator %zu: %g, not %g",
                          formula, place, order, k, got[k], wanted[order]);
        }
    }
}

// The formulas are separated by semicolons, and the places end with nan.
static void check_all(const char *formulas, const double *places) {
    g_auto(GStrv) each = g_strsplit(formulas, ";", 0);
    for (char **formula = each; *formula; formula++) {
        g_auto(Value) derivative = derivative_of(*formula);
        Graph *graph = derivative.formula->graph;
        const Node *root = graph_node(graph, derivative.formula->root);
        for (const double *place = places; !isnan(*place); place++) {
            check_at(*formula, graph, root->operand[0], root->operand[1], *place);
        }
    }
}

static const double TAILS[] = {-800, -40, 0, 40, 800, NAN};

START_TEST(softplus) {
    check_all("log(1 + exp(x)); log(exp(x) + 1); log(1 + e^x); log1p(exp(x)); log(2 + exp(x)); log(1 + 3*exp(-x));"
              "log(1 + exp(2*x - 3))/2; log2(1 + exp(x)); log(1 + 10^x); log(1 + 1/exp(x)); log(cosh(x))",
              TAILS);
}

START_TEST(logistic) {
    check_all("1/(1 + exp(-x)); (1 + exp(-x))^-1; exp(x)/(exp(x) + 1); 1 - 1/(1 + exp(x)); 4/(1 + exp(3 - x));"
              "1/(1 + 5*exp(-x)); exp(-x)/(1 + exp(-x))^2; 2*exp(x)/(3 + exp(x)); 1/(1 + 10^(-x)); 1/cosh(x)^2;"
              "x*tanh(log(1 + exp(x))); tanh(x)",
              TAILS);
}

START_TEST(log_of_logistic) {
    check_all("log(sigmoid(x)); log(1/(1 + exp(-x))); log(1 - sigmoid(x)); log(-sigmoid(x) + 1); log(sigmoid(x)/2);"
              "log(sigmoid(x)^2); log(4/(1 + exp(3 - x))); log_loss(sigmoid([x]), [1])",
              TAILS);
}

START_TEST(log_sum_exp) {
    check_all(
        "log(sum(exp([x, 2*x, 1]))); logsumexp([x, 2*x, 1]); log(exp(x) + exp(2*x) + e); log(mean(e^[x, 2*x, 1]));"
        "log(dot([1, 2, 3], exp([x, 2*x, 1]))); cross_entropy([[x, 0]], [1]); log(softmax([x, 0])[1])",
        (double[]){-800, 0.5, 1, 800, NAN});
}

START_TEST(powers_squares_and_products_at_zero) {
    check_all("x^0; x^1; x^2*x; (x - 1)^-3; sum([5, 2, 1, 3]*x^[0, 1, 2, 3]); norm([x, 2*x])^2; (norm([x, 2*x])/2)^2;"
              "hypot(x, 2*x)^2; 5*abs(x)*abs(x); abs(x^2); std([0, x])^2; cos(abs(x)); exp(-norm([x, 1 - 1])^2/2);"
              "prod([x, x, x, 2]); det(diag([x, x, 2*x])); det([[x + 1, 2, 3], [4, 5, 6], [7, 8, x + 9]])",
              (double[]){0, -2, NAN});
}

START_TEST(zero_data_beats_an_infinity) {
    check_all(
        "0^x; sum(([0, 3]/x)^x); sum(sqrt([0, 4]*x)); sum(1/(1 + (x/[0, 3])^x)); sum(exp(-x/[0, 3]));"
        "sum(sqrt([[0, 0], [1, 1]] @ [x, x^2])); sum(sqrt([x, x^2] @ [[0], [0]])); sqrt((x > 5)*x); sqrt(relu(-x))",
        (double[]){0.5, 2, NAN});
}

START_TEST(what_is_not_used_adds_nothing) {
    check_all(
        "if x > 0 then sqrt(x) else x^3; sum(if [x] > 0 then log([x]) else [x]^3); [sqrt(x), x^3][2];"
        "tr([[x^3, sqrt(x)], [log(x), 0]]); ([[sqrt(x), 1], [x^3, 0]] @ [1, 1])[2]; cumsum([x^3, sqrt(x)])[1];"
        "if x < 0 then x^3 else inv([[x + 2]])[1, 1]; if x < 0 then x^3 else exp(-1000*x); max(x^3, -1/(x + 2)^2)",
        (double[]){-2, NAN});
}

TEST_MAIN(softplus, logistic, log_of_logistic, log_sum_exp, powers_squares_and_products_at_zero,
          zero_data_beats_an_infinity, what_is_not_used_adds_nothing)
