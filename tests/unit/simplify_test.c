// Seeded random formulas and their derivatives: the short form has the same value, and its text reads back.
#include "diff/lower.h"
#include "exec/oracle.h"
#include "graph/template.h"
#include "print/formula.h"
#include "simplify/simplify.h"
#include "support/suite.h"

#include <math.h>

constexpr int FORMULAS = 500;
constexpr int POOL = 32;
constexpr int DEEP = 100'000;

typedef struct {
    Graph *graph;
    GRand *random;
    Holes holes;
    NodeId pool[POOL]; // earlier parts, which are used again so that there is something to cancel
    int pooled;
} Maker;

static Maker maker_new(guint32 seed) {
    Maker m = {.graph = graph_new(), .random = g_rand_new_with_seed(seed)};
    m.holes.HOLE('x') = graph_unknown(m.graph, NAME("x"), 0, SCALAR);
    m.holes.HOLE('y') = graph_unknown(m.graph, NAME("y"), 0, SCALAR);
    return m;
}

static void maker_clear(Maker *m) {
    graph_free(m->graph);
    g_rand_free(m->random);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Maker, maker_clear)

#define PICK(m, items) ((items)[g_rand_int_range((m)->random, 0, G_N_ELEMENTS(items))])

static NodeId random_formula(Maker *m, int depth) {
    static const char *const leaves[] = {"x",   "x",   "x",     "x",     "y",     "1",       "2",       "3",    "0.5",
                                         "1/3", "2*x", "x + 1", "1 - x", "x - 1", "x^2 - 1", "x^2 + 1", "pi/2", "-x"};
    static const char *const forms[] = {
        "a + b",
        "a + b",
        "a - b",
        "a - b",
        "a*b",
        "a*b",
        "a*b",
        "a/b",
        "a/b",
        "-a",
        "a^2",
        "a^2",
        "a^3",
        "a^(-2)",
        "a^(1/3)",
        "a^(3/2)",
        "a^b",
        "a^(y - 1)",
        "2^a",
        "e^a",
        "sqrt(a)",
        "sqrt(a)",
        "sqrt(a*b)",
        "sqrt(a/b)",
        "cbrt(a)",
        "abs(a)",
        "sign(a)",
        "exp(a)",
        "log(a)",
        "log2(a)",
        "sin(a)",
        "cos(a)",
        "sin(a)^2",
        "cos(2*a)",
        "tan(a)",
        "sec(a)",
        "csc(a)",
        "cot(a)",
        "asin(a)",
        "acos(a)",
        "atan(a)",
        "sinh(a)",
        "cosh(a)",
        "tanh(a)",
        "asinh(a)",
        "acosh(a)",
        "atanh(a)",
        "sigmoid(a)",
        "max(a, b)",
        "if x > 0 then a else b",
        "if a < 1 then b else 2",
    };
    if (depth == 0 || g_rand_int_range(m->random, 0, 8) == 0) {
        return m->pooled && g_rand_boolean(m->random)
                   ? m->pool[g_rand_int_range(m->random, 0, m->pooled)]
                   : template_build(m->graph, PICK(m, leaves), &m->holes, graph_elementwise);
    }
    Holes holes = m->holes;
    holes.HOLE('a') = random_formula(m, depth - 1);
    holes.HOLE('b') = random_formula(m, depth - 1);
    NodeId id = template_build(m->graph, PICK(m, forms), &holes, graph_elementwise);
    if (depth == 1 && m->pooled < POOL) {
        m->pool[m->pooled++] = id;
    }
    return id;
}

// Whether the node has a value that rounding has not made up, with `fine` at twice the precision of `coarse`.
static bool is_defined(const Oracle *coarse, const Oracle *fine, NodeId id) {
    const Node *node = graph_node(fine->graph, id);
    double value = oracle_number(fine, id, 0), rough = oracle_number(coarse, id, 0);
    bool defined = fabs(value) < 1e30 && (value == rough || fabs(value - rough) < 1e-12 * fabs(value));
    if (node->op == OP_IF) {
        NodeId taken = node->operand[oracle_number(fine, node->operand[0], 0) != 0 ? 1 : 2];
        return is_defined(coarse, fine, node->operand[0]) && is_defined(coarse, fine, taken);
    }
    for (int k = 0; defined && k < node->arity; k++) {
        defined = is_defined(coarse, fine, node->operand[k]);
    }
    return defined;
}

// Whether the node is made with a number that was rounded, so that at the edge of its domain it may fall outside.
static bool is_rounded(const Oracle *coarse, const Oracle *fine) {
    for (int i = 0; i < fine->walk.count; i++) {
        double value = oracle_number(fine, fine->walk.id[i], 0), rough = oracle_number(coarse, fine->walk.id[i], 0);
        if ((value != 0 && fabs(value) < 1e-30) || (rough != 0 && fabs(rough) < 1e-30)) {
            return true;
        }
    }
    return false;
}

static char *text_of(Graph *graph, NodeId id) {
    GString *text = g_string_new(nullptr);
    formula_print_as_written(text, graph, id, NOTATION_PLAIN);
    return g_string_free(text, false);
}

// Returns at how many points the two were compared.
static int assert_same_values(const Maker *m, NodeId original, NodeId rewritten) {
    static const double points[][2] = {{0, 2}, {1, 1},     {-1, 3},     {2, 0},      {-2, -1},
                                       {0, 1}, {0.3, 0.7}, {-0.6, 1.4}, {1.7, -0.4}, {-2.3, 0.5}};
    Diag diag;
    NodeId roots[] = {original, rewritten}, unknowns[] = {m->holes.HOLE('x'), m->holes.HOLE('y')};
    g_autoptr(Oracle) coarse = oracle_new(&diag, m->graph, 160, 2, roots);
    g_autoptr(Oracle) fine = oracle_new(&diag, m->graph, 320, 2, roots);
    ck_assert(coarse && fine);
    int compared = 0;
    for (size_t k = 0; k < G_N_ELEMENTS(points); k++) {
        Bindings point = {2, unknowns, (const double *[]){&points[k][0], &points[k][1]}};
        ck_assert(oracle_bind(&diag, coarse, point) && oracle_run(&diag, coarse));
        ck_assert(oracle_bind(&diag, fine, point) && oracle_run(&diag, fine));
        if (!is_defined(coarse, fine, original) || is_rounded(coarse, fine)) {
            continue;
        }
        double want = oracle_number(fine, original, 0), got = oracle_number(fine, rewritten, 0);
        if (!(fabs(want - got) <= 1e-12 * fabs(want) + 1e-25)) {
            ck_abort_msg("at (%g, %g)\n%s = %.15g\n%s = %.15g", points[k][0], points[k][1], text_of(m->graph, original),
                         want, text_of(m->graph, rewritten), got);
        }
        compared++;
    }
    return compared;
}

static void assert_reads_back(const Maker *m, NodeId id) {
    g_autofree char *text = text_of(m->graph, id);
    // A template holds no block, no truth value and no chain of comparisons, and its text must last.
    if (text[0] != '{' && !strstr(text, "true") && !strstr(text, "false")) {
        NodeId read = template_build(m->graph, name_of(text), &m->holes, graph_elementwise);
        ck_assert_msg(read == id, "%s reads back as another graph", text);
    }
}

START_TEST(rewrites_keep_values_and_read_back) {
    int compared = 0;
    int64_t before = 0, after = 0;
    for (int seed = 0; seed < FORMULAS; seed++) {
        g_auto(Maker) m = maker_new(seed);
        NodeId root = random_formula(&m, 2 + seed % 3);
        Diag diag;
        root = seed % 2 ? graph_derivative(m.graph, root, m.holes.HOLE('x')) : root;
        ck_assert(lower_for_reading(&diag, m.graph, 1, &root));
        NodeId forms[] = {simplify(m.graph, root), simplify_lightly(m.graph, root), simplify_expanded(m.graph, root)};
        for (size_t k = 0; k < G_N_ELEMENTS(forms); k++) {
            compared += assert_same_values(&m, root, forms[k]);
            assert_reads_back(&m, forms[k]);
        }
        before += formula_size(m.graph, root);
        after += formula_size(m.graph, forms[0]);
    }
    ck_assert_int_gt(compared, 10 * FORMULAS);
    ck_assert_int_lt(after, before * 0.9);
}
END_TEST

// Each step of the last two uses its operand twice, so written out in full they would never end.
static const char *const steps[] = {"a + sin(b*x)", "x*a + b", "sin(a) + x", "y*a*(1 - a)", "a/(1 + a^2) + x"};

static void assert_prints_in_linear_space(const char *step) {
    g_auto(Maker) m = maker_new(0);
    NodeId root = m.holes.HOLE('x');
    int count = 0;
    for (; m.graph->count < DEEP; count++) {
        m.holes.HOLE('a') = root;
        m.holes.HOLE('b') = graph_number(m.graph, count);
        root = template_build(m.graph, step, &m.holes, graph_elementwise);
    }
    g_autoptr(GString) text = g_string_new(nullptr);
    Diag diag;
    root = graph_derivative(m.graph, root, m.holes.HOLE('x'));
    ck_assert(formula_print(&diag, text, m.graph, root, NOTATION_PLAIN));
    ck_assert_int_gt(text->len, count);
    ck_assert_int_lt(text->len, 150 * count);
}

START_TEST(deep_graphs_print_in_linear_space) {
    for (size_t k = 0; k < G_N_ELEMENTS(steps); k++) {
        assert_prints_in_linear_space(steps[k]);
    }
}
END_TEST

START_TEST(names_stay_text_in_latex) {
    g_autoptr(Graph) graph = graph_new();
    g_autoptr(GString) text = g_string_new(nullptr);
    formula_print_as_written(text, graph, graph_unknown(graph, NAME("\\input{a} 5% $0"), 0, SCALAR), NOTATION_LATEX);
    ck_assert_str_eq(text->str, "\\mathrm{\\backslash{}input\\{a\\}\\ 5\\%\\ \\$0}");
}
END_TEST

TEST_MAIN(rewrites_keep_values_and_read_back, deep_graphs_print_in_linear_space, names_stay_text_in_latex)
