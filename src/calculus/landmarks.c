#include "calculus/landmarks.h"

#include "graph/template.h"

#include <math.h>
#include <string.h>

constexpr int MOST_ELEMENTS = 16;
constexpr int DECADES = 9;
constexpr int VALLEY_STEPS = 45;

static const struct {
    Op first, last;
    bool kink;
    const char *zero;
} LANDMARKS[] = {
    {OP_LT, OP_NE, true, "a - b"},
    {OP_MAX, OP_MIN, true, "a - b"},
    {OP_ABS, OP_SIGN, true, "a"},
    {OP_FLOOR, OP_CEIL, true, "sin(pi*a)"},
    {OP_ROUND, OP_ROUND, true, "cos(pi*a)"},
    {OP_MOD, OP_MOD, true, "sin(pi*a/b)"},
    {OP_HYPOT, OP_HYPOT, true, "y"},
    {OP_NORM, OP_NORM, true, "y"},
    // The centre of a narrow bump is where some sum is 0.
    {OP_ADD, OP_SUB, false, "y"},
    {OP_DIV, OP_DIV, false, "b"},
    {OP_POW, OP_POW, false, "a"},
    {OP_SQRT, OP_CBRT, false, "a"},
    {OP_LOG, OP_LOG10, false, "a"},
    {OP_LOG1P, OP_LOG1P, false, "1 + a"},
    {OP_TAN, OP_SEC, false, "cos(a)"},
    {OP_CSC, OP_COT, false, "sin(a)"},
    {OP_ASIN, OP_ACOS, false, "1 - a^2"},
    {OP_ACOSH, OP_ATANH, false, "1 - a^2"},
    {OP_ATAN2, OP_ATAN2, false, "a"},
    {OP_GAMMA, OP_LGAMMA, false, "a"},
};

// How far the largest or smallest element is from the next: 0 at a tie.
static NodeId lead_over_rest(Graph *graph, NodeId id) {
    const Node *node = graph_node(graph, id);
    NodeId a = node->operand[0];
    NodeId best = graph_reshape(graph, id, shape_reduce(graph_shape(graph, a), node->axes, true));
    NodeId gap = graph_unary(graph, OP_ABS, graph_binary(graph, OP_SUB, a, best));
    NodeId ties = graph_reduce(graph, OP_SUM, graph_binary(graph, OP_EQ, gap, graph_number(graph, 0)), node->axes);
    return graph_binary(graph, OP_EQ, ties, graph_number(graph, 1));
}

GArray *landmark_nodes(Graph *graph, int count, const NodeId *roots, bool kinks_only) {
    GArray *marks = g_array_new(false, false, sizeof(NodeId));
    g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);
    g_auto(Walk) walk = graph_walk(graph, count, roots);
    for (int at = 0; at < walk.count; at++) {
        const Node *node = graph_node(graph, walk.id[at]);
        NodeId mark = NO_NODE;
        if (node->open && kinks_only && (node->op == OP_LARGEST || node->op == OP_SMALLEST)) {
            mark = lead_over_rest(graph, walk.id[at]);
        }
        for (size_t k = 0; node->open && k < G_N_ELEMENTS(LANDMARKS); k++) {
            if (node->op >= LANDMARKS[k].first && node->op <= LANDMARKS[k].last && (LANDMARKS[k].kink || !kinks_only)) {
                Holes holes = {.HOLE('a') = node->operand[0],
                               .HOLE('b') = node->operand[node->arity - 1],
                               .HOLE('y') = walk.id[at]};
                mark = template_build(graph, LANDMARKS[k].zero, &holes, graph_elementwise);
            }
        }
        if (mark && graph_node(graph, mark)->open && g_hash_table_add(seen, GUINT_TO_POINTER(mark))) {
            g_array_append_val(marks, mark);
        }
    }
    return marks;
}

// Keeps the array ascending and free of repeats.
static void insert_place(GArray *places, double place) {
    guint low = 0, high = places->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (g_array_index(places, double, middle) < place) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    for (guint near = low ? low - 1 : 0; near <= low && near < places->len; near++) {
        if (fabs(g_array_index(places, double, near) - place) <= 1e-15 * fabs(place)) {
            return;
        }
    }
    g_array_insert_val(places, low, place);
}

Line line_new(const Subject *subject, const double *base, int64_t coordinate, int per_decade) {
    Line line = {subject, base, coordinate, g_array_new(false, false, sizeof(double)),
                 g_array_new(false, false, sizeof(double))};
    insert_place(line.grid, 0);
    for (int sign = -1; sign <= 1; sign += 2) {
        for (int k = -DECADES * per_decade; k <= DECADES * per_decade; k++) {
            insert_place(line.grid, sign * 1.0123 * pow(10, (double)k / per_decade));
        }
        for (int k = 1; k <= 16 * per_decade; k++) {
            insert_place(line.grid, sign * 0.4321 * k / per_decade);
            insert_place(line.grid, sign * 6.1234 * k / per_decade);
        }
    }
    return line;
}

void line_clear(Line *line) {
    g_clear_pointer(&line->grid, g_array_unref);
    g_clear_pointer(&line->zeros, g_array_unref);
}

void line_add_zero(Line *line, double place) {
    double tidy = rounded_to(place, 10);
    place = fabs(tidy - place) <= 1e-15 * fabs(place) ? tidy + 0.0 : place;
    insert_place(line->zeros, place);
    for (int side = -1; side <= 1; side++) {
        insert_place(line->grid, place * (1 + side * 1e-10));
    }
}

// One element of a mark, as a function of the place on a line.
typedef struct {
    const Line *line;
    Oracle *oracle;
    NodeId mark;
    int64_t element;
    double *point;
    bool failed;
    GArray *found;
} Curve;

static double height(Curve *curve, double place) {
    curve->point[curve->line->coordinate] = place;
    curve->failed = curve->failed || !subject_run(curve->line->subject, curve->oracle, curve->point);
    return curve->failed ? NAN : oracle_number(curve->oracle, curve->mark, curve->element);
}

// Halfway in the order of float64, so that bisection ends within 64 steps at any scale. a and b have no opposite signs.
static double halfway(double a, double b) {
    double sizes[2] = {fabs(a), fabs(b)}, middle;
    uint64_t bits[2];
    memcpy(bits, sizes, sizeof bits);
    bits[0] = (bits[0] + bits[1]) / 2;
    memcpy(&middle, bits, sizeof middle);
    return copysign(middle, a + b);
}

static void bisect(Curve *curve, double a, double b) {
    if (a * b < 0) {
        *(height(curve, 0) * height(curve, a) > 0 ? &a : &b) = 0;
    }
    double at_a = height(curve, a), middle = halfway(a, b);
    while (middle != a && middle != b) {
        double there = height(curve, middle);
        if (there == 0) {
            break;
        }
        *((there < 0) == (at_a < 0) ? &a : &b) = middle;
        middle = halfway(a, b);
    }
    middle = fabs(middle) < 1e-300 ? 0 : middle;
    g_array_append_val(curve->found, middle);
}

// Between a and b the curve comes towards 0 and turns back. It may touch 0, or cross it twice.
static void descend_valley(Curve *curve, double a, double b, double rim) {
    constexpr double GOLDEN = 0.381966011250105;
    double low = a, high = b, best = a + GOLDEN * (b - a), depth = height(curve, best) / rim;
    for (int step = 0; step < VALLEY_STEPS && depth > 0; step++) {
        bool rightwards = high - best > best - low;
        double tried = best + GOLDEN * ((rightwards ? high : low) - best), there = height(curve, tried) / rim;
        if (there < depth) {
            *(rightwards ? &low : &high) = best;
            best = tried;
            depth = there;
        } else {
            *(rightwards ? &high : &low) = tried;
        }
    }
    if (depth < 0) {
        bisect(curve, a, best);
        bisect(curve, best, b);
    } else if (depth < 0.1) {
        g_array_append_val(curve->found, best);
    }
}

static void scan(Curve *curve, const double *grid, const double *heights, int count, int most) {
    int origin = 0;
    while (grid[origin] < 0) {
        origin++;
    }
    guint enough = curve->found->len + most;
    for (int step = 0; step < 2 * count && curve->found->len < enough; step++) {
        int k = origin + (step % 2 ? -(step + 1) / 2 : step / 2);
        if (k < 1 || k + 1 >= count) {
            continue;
        }
        double before = heights[k - 1], here = heights[k], after = heights[k + 1];
        if (here == 0) {
            if (before != 0 || after != 0) {
                g_array_append_val(curve->found, grid[k]);
            }
        } else if (after / here < 0) {
            bisect(curve, grid[k], grid[k + 1]);
        } else if (before / here > 1 + 1e-9 && after / here > 1 + 1e-9) {
            descend_valley(curve, grid[k - 1], grid[k + 1], fabs(before) > fabs(after) ? before : after);
        }
    }
}

bool line_find_zeros(Line *line, NodeId mark, int most) {
    const Subject *subject = line->subject;
    g_autoptr(Oracle) oracle = subject_oracle(subject, FLOAT64_BITS, 1, &mark);
    g_autofree double *point = g_memdup2(line->base, subject->size * sizeof *point);
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(double));
    Curve curve = {line, oracle, mark, .point = point, .failed = !oracle, .found = found};
    int count = (int)line->grid->len, elements = (int)MIN(graph_size(subject->graph, mark), MOST_ELEMENTS);
    const double *grid = &g_array_index(line->grid, double, 0);
    g_autofree double *heights = g_new0(double, count *elements);
    for (int k = 0; elements && k < count; k++) {
        height(&curve, grid[k]);
        for (int element = 0; !curve.failed && element < elements; element++) {
            heights[element * count + k] = oracle_number(oracle, mark, element);
        }
    }
    for (; !curve.failed && curve.element < elements; curve.element++) {
        scan(&curve, grid, heights + curve.element * count, count, most);
    }
    for (guint k = 0; k < found->len; k++) {
        line_add_zero(line, g_array_index(found, double, k));
    }
    return !curve.failed;
}
