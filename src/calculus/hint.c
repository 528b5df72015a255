#include "calculus/hint.h"

#include "base/number.h"
#include "calculus/report.h"
#include "calculus/textbook.h"
#include "diff/lower.h"
#include "simplify/simplify.h"

#include <math.h>
#include <string.h>

constexpr double CLOSE = 1e-9;
constexpr int MOST_MATRIX_GUESSES = 40;
// A missing factor or term longer than this says no more than the right formula does.
constexpr int LONGEST_PART = 5;

bool is_about(double number, double wanted) {
    return fabs(number - wanted) <= CLOSE * fabs(wanted);
}

double *mismatch_multiples(const Mismatch *mismatch, int count, NodeId changes) {
    const Subject *subject = mismatch->subject;
    NodeId roots[] = {graph_binary(subject->graph, OP_SUB, mismatch->right, mismatch->left), changes};
    g_autoptr(Oracle) oracle = subject_oracle(subject, mismatch->bits, 2, roots);
    g_autofree double *multiples = g_new0(double, count);
    int64_t size = graph_size(subject->graph, roots[0]), largest = 0;
    double noise = 0;
    for (int k = 0; k < mismatch->wrong_count + mismatch->right_count; k++) {
        if (!oracle || !subject_run(subject, oracle, mismatch->points[k])) {
            return nullptr;
        }
        for (int64_t i = 0; i < size; i++) {
            largest = oracle_size(oracle, roots[0], i) > oracle_size(oracle, roots[0], largest) ? i : largest;
        }
        double gap = oracle_number(oracle, roots[0], largest);
        noise = k ? noise : 1e-25 * fabs(gap);
        for (int guess = 0; guess < count; guess++) {
            double *multiple = &multiples[guess];
            *multiple = k ? *multiple : gap / oracle_number(oracle, roots[1], guess * size + largest);
            for (int64_t i = 0; i < size && !isnan(*multiple); i++) {
                double miss =
                    *multiple * oracle_number(oracle, roots[1], guess * size + i) - oracle_number(oracle, roots[0], i);
                *multiple = *multiple != 0 && fabs(miss) <= CLOSE * fabs(gap) + noise ? *multiple : NAN;
            }
        }
    }
    return g_steal_pointer(&multiples);
}

static bool multiple_of(const Mismatch *mismatch, NodeId change, double *out) {
    g_autofree double *multiples = mismatch_multiples(mismatch, 1, joined_flat(mismatch->subject->graph, 1, &change));
    *out = multiples ? *multiples : NAN;
    return multiples;
}

// Guesses at what went wrong with a whole vector or matrix.
typedef struct {
    const Mismatch *mismatch;
    int count;
    NodeId changes[MOST_MATRIX_GUESSES];
    NodeId places[MOST_MATRIX_GUESSES], matrices[MOST_MATRIX_GUESSES];
    const char *words[MOST_MATRIX_GUESSES];
} Guesses;

// The guess that `mended` equals `target`, where the right side does not.
static void guess(Guesses *guesses, NodeId mended, NodeId target, const char *words, NodeId place, NodeId matrix) {
    const Mismatch *mismatch = guesses->mismatch;
    Graph *graph = mismatch->subject->graph;
    if (guesses->count < MOST_MATRIX_GUESSES &&
        shape_equal(graph_shape(graph, mended), graph_shape(graph, mismatch->left))) {
        Holes holes = {
            .HOLE('l') = mismatch->left, .HOLE('r') = mismatch->right, .HOLE('m') = mended, .HOLE('t') = target};
        int k = guesses->count++;
        guesses->changes[k] = template_build(graph, "(r - l) - (m - t)", &holes, graph_elementwise);
        guesses->words[k] = words;
        guesses->places[k] = place;
        guesses->matrices[k] = matrix;
    }
}

static void guess_layouts(Guesses *guesses) {
    const Mismatch *mismatch = guesses->mismatch;
    Graph *graph = mismatch->subject->graph;
    const Shape *shape = graph_shape(graph, mismatch->left);
    if (shape_is_square(shape)) {
        guess(guesses, graph_transpose(graph, mismatch->right), mismatch->left, transposed_words(graph, mismatch->left),
              NO_NODE, NO_NODE);
    } else if (shape->rank == 1 && shape->dim[0] > 1) {
        NodeId backwards = graph_view(graph, mismatch->right, *shape, &(ViewMap){{shape->dim[0] - 1}, {{-1}}});
        guess(guesses, backwards, mismatch->left, "yours has the right components in the opposite order", NO_NODE,
              NO_NODE);
    }
}

static void guess_product(Guesses *guesses, NodeId written, NodeId a, NodeId b, const char *words, NodeId matrix) {
    const Mismatch *mismatch = guesses->mismatch;
    Graph *graph = mismatch->subject->graph;
    NodeId product = graph_matmul(graph, a, b), mended = mismatch->right;
    graph_substitute(graph, 1, &mended, 1, &written, &product);
    guess(guesses, mended, mismatch->left, words, written, matrix);
}

static void guess_products(Guesses *guesses) {
    static const char turn[] = "in {y}, the matrix {m} must be transposed";
    Graph *graph = guesses->mismatch->subject->graph;
    g_auto(Walk) walk = graph_walk(graph, 1, &guesses->mismatch->right);
    for (int at = 0; at < walk.count && guesses->count < MOST_MATRIX_GUESSES / 2; at++) {
        const Node *node = graph_node(graph, walk.id[at]);
        if (node->op != OP_MATMUL) {
            continue;
        }
        NodeId a = node->operand[0], b = node->operand[1];
        bool square_a = shape_is_square(graph_shape(graph, a)), square_b = shape_is_square(graph_shape(graph, b));
        if (square_a) {
            guess_product(guesses, walk.id[at], graph_transpose(graph, a), b, turn, a);
        }
        if (square_b) {
            guess_product(guesses, walk.id[at], a, graph_transpose(graph, b), turn, b);
        }
        if (square_a && square_b) {
            guess_product(guesses, walk.id[at], b, a, "the factors of {y} are in the wrong order", NO_NODE);
        }
    }
}

static void guess_matrices(Guesses *guesses) {
    const Mismatch *mismatch = guesses->mismatch;
    Graph *graph = mismatch->subject->graph;
    g_auto(Walk) walk = graph_walk(graph, 1, &mismatch->left);
    for (int at = 0; at < walk.count && guesses->count < MOST_MATRIX_GUESSES; at++) {
        NodeId matrix = walk.id[at];
        const Node *node = graph_node(graph, matrix);
        if (node->arity || !node->name || !shape_is_square(node->shape)) {
            continue;
        }
        NodeId turned = graph_transpose(graph, matrix), sides[] = {mismatch->right, mismatch->left};
        Shape fits;
        if (graph_shape(graph, sides[0])->rank && shape_matmul(node->shape, graph_shape(graph, sides[0]), &fits)) {
            guess(guesses, graph_matmul(graph, turned, sides[0]), sides[1],
                  "yours is missing the factor {m}' in front, which comes from the product with {m} (chain rule)",
                  NO_NODE, matrix);
        }
        NodeId symmetric = template_build(graph, "symmetric(a)", &(Holes){.HOLE('a') = matrix}, graph_elementwise);
        graph_substitute(graph, 2, sides, 1, &matrix, &symmetric);
        guess(guesses, sides[0], sides[1], "yours holds only where {m} is symmetric: it takes {m} transposed for {m}",
              NO_NODE, matrix);
    }
}

static bool hint_from_matrices(GString *out, const Mismatch *mismatch) {
    Graph *graph = mismatch->subject->graph;
    Guesses guesses = {.mismatch = mismatch};
    guess_layouts(&guesses);
    guess_products(&guesses);
    guess_matrices(&guesses);
    if (!guesses.count) {
        return true;
    }
    g_autofree double *multiples =
        mismatch_multiples(mismatch, guesses.count, joined_flat(graph, guesses.count, guesses.changes));
    for (int k = 0; multiples && !out->len && k < guesses.count; k++) {
        if (is_about(multiples[k], 1)) {
            say(out, graph, guesses.words[k],
                &(Holes){.HOLE('y') = guesses.places[k], .HOLE('m') = guesses.matrices[k]});
        }
    }
    return multiples;
}

const char *transposed_words(const Graph *graph, NodeId left) {
    const Node *node = graph_node(graph, left);
    if (node->op == OP_DERIVATIVE && graph_shape(graph, node->operand[0])->rank == 0) {
        return "yours is transposed: that is the other layout convention, which some courses teach; here a gradient "
               "has the shape of its variable";
    }
    return node->has_derivative ? "yours is transposed: that is the other layout convention, which some courses teach; "
                                  "here a Jacobian has a row for each output"
                                : "yours is transposed";
}

static bool hint_from_ratio(GString *out, const Mismatch *mismatch) {
    double excess;
    if (!multiple_of(mismatch, mismatch->left, &excess)) {
        return false;
    }
    double ratio = 1 + excess, missing = rounded_to(1 / ratio, 9);
    bool several = mismatch->wrong_count > 1 || graph_size(mismatch->subject->graph, mismatch->left) > 1;
    if (is_about(ratio, -1)) {
        g_string_append(out, "yours has the wrong sign");
    } else if (fabs(excess) < 5e-3) {
        g_string_append_printf(
            out, "yours is off by %s of its size, as if a number were rounded; write that number as an exact formula",
            number_rounded(fabs(excess), 2).text);
    } else if (several && fabs(ratio) > 1 && is_about(ratio, round(ratio))) {
        g_string_append_printf(out, "yours is missing the constant factor %s1/%.10g", ratio < 0 ? "-" : "",
                               fabs(round(ratio)));
    } else if (several && isfinite(missing) && digits_of(missing) <= MIN(4, digits_of(rounded_to(ratio, 9)))) {
        g_string_append_printf(out, "yours is missing the constant factor %s", number_rounded(missing, 9).text);
    } else if (several && isfinite(missing)) {
        g_string_append_printf(out, "yours has an extra constant factor %s", number_rounded(ratio, 7).text);
    }
    return true;
}

static bool hint_from_other_variable(GString *out, const Mismatch *mismatch) {
    const Subject *subject = mismatch->subject;
    Partial by;
    if (mismatch->wrong_count < 2 || !as_partial(subject->graph, without_copies(subject->graph, mismatch->left), &by)) {
        return true;
    }
    for (int k = 0; subject_is_scalars(subject) && !out->len && k < MIN(subject->leaf_count, LONGEST_PART); k++) {
        NodeId other = partial_of(subject->graph, (Partial){.variable = subject->leaves[k]}, by.function);
        double multiple;
        if (!multiple_of(mismatch, graph_binary(subject->graph, OP_SUB, other, mismatch->left), &multiple)) {
            return false;
        }
        if (is_about(multiple, 1)) {
            say(out, subject->graph, "yours is the derivative with respect to {v}",
                &(Holes){.HOLE('v') = subject->leaves[k]});
        }
    }
    return true;
}

static bool hint_from_order(GString *out, const Mismatch *mismatch) {
    Graph *graph = mismatch->subject->graph;
    Partial last, earlier;
    if (mismatch->wrong_count < 2 || !as_partial(graph, mismatch->left, &last) ||
        !as_partial(graph, last.function, &earlier)) {
        return true;
    }
    double multiple;
    if (!multiple_of(mismatch, graph_binary(graph, OP_SUB, last.function, mismatch->left), &multiple)) {
        return false;
    }
    g_string_append(out, is_about(multiple, 1) ? "yours stops one derivative short: differentiate it once more" : "");
    return true;
}

static void hint_from_names(GString *out, const Mismatch *mismatch) {
    const Subject *subject = mismatch->subject;
    for (int k = 0; !out->len && k < subject->leaf_count; k++) {
        NodeId leaf = subject->leaves[k];
        if (graph_depends_on(subject->graph, mismatch->right, leaf) &&
            !graph_depends_on(subject->graph, mismatch->left, leaf)) {
            say(out, subject->graph, "yours has the unknown {v}, which the other side does not have",
                &(Holes){.HOLE('v') = leaf});
        }
    }
}

static bool hint_from_region(GString *out, const Mismatch *mismatch) {
    if (mismatch->right_count < 2) {
        return true;
    }
    Mismatch here = *mismatch;
    here.right_count = 0;
    double excess;
    g_auto(Value) point = NO_VALUE;
    if (!multiple_of(&here, here.left, &excess) ||
        !subject_point_value(here.subject, here.points[here.wrong_count], &point)) {
        return false;
    }
    g_string_append(out, "yours is right at ");
    describe_point(out, point, &(Style){.digits = 7});
    g_string_append(out, is_about(excess, -2)
                             ? ", but has the wrong sign here, as happens where an absolute value is dropped"
                             : ", but not everywhere");
    return true;
}

// The sides' quotient or difference, where algebra makes that short.
static bool hint_from_algebra(GString *out, const Mismatch *mismatch) {
    static const struct {
        const char *formula, *words;
    } parts[] = {{"l - r", "yours is missing the term {p}"},
                 {"r - l", "yours has an extra term {p}"},
                 {"l/r", "yours is missing the factor {p}"},
                 {"r/l", "yours has an extra factor {p}"}};
    Graph *graph = mismatch->subject->graph;
    NodeId sides[] = {mismatch->left, mismatch->right};
    if (!lower_for_reading(mismatch->subject->diag, graph, 2, sides)) {
        return false;
    }
    Holes holes = {.HOLE('l') = simplify(graph, sides[0]), .HOLE('r') = simplify(graph, sides[1])};
    int64_t left = formula_size(graph, holes.HOLE('l')), right = formula_size(graph, holes.HOLE('r'));
    // The shorter side is the one that lacks something, and what it lacks is shorter than the other.
    int64_t limit = MIN(LONGEST_PART + 1, MAX(left, right));
    for (size_t k = left < right; mismatch->wrong_count > 1 && k < G_N_ELEMENTS(parts); k += 2) {
        holes.HOLE('p') = simplify(graph, template_build(graph, parts[k].formula, &holes, graph_elementwise));
        if (formula_size(graph, holes.HOLE('p')) < limit) {
            limit = formula_size(graph, holes.HOLE('p'));
            say(g_string_truncate(out, 0), graph, parts[k].words, &holes);
            // An extra negative term is a missing positive one.
            if (k == 1 && out->str[strlen("yours has an extra term ")] == '-') {
                holes.HOLE('p') = graph_unary(graph, OP_NEG, holes.HOLE('p'));
                say(g_string_truncate(out, 0), graph, "yours is missing the term {P}", &holes);
            }
        }
    }
    return true;
}

typedef bool Hinter(GString *out, const Mismatch *mismatch);

bool hint_append(GString *out, const Mismatch *mismatch, const char *component) {
    Graph *graph = mismatch->subject->graph;
    Mismatch one = *mismatch;
    one.left = element_of(graph, mismatch->left, mismatch->element);
    one.right = element_of(graph, mismatch->right, mismatch->element);
    g_autoptr(GString) whole = g_string_new(""), part = g_string_new(""), scaled = g_string_new("");
    // With array unknowns, a wrong factor says more of the whole than of one element.
    bool ok = hint_from_matrices(whole, mismatch) &&
              (whole->len || subject_is_scalars(mismatch->subject) || hint_from_ratio(whole, mismatch)) &&
              (whole->len || hint_from_order(part, &one)) &&
              (whole->len || part->len || slip_find(&one, part, scaled)) &&
              (whole->len || part->len || hint_from_ratio(whole, mismatch));
    static Hinter *const fallbacks[] = {hint_from_other_variable, hint_from_ratio, hint_from_region};
    for (size_t k = 0; ok && !whole->len && !part->len && k < G_N_ELEMENTS(fallbacks); k++) {
        ok = fallbacks[k](part, &one);
    }
    if (ok && !whole->len && !part->len) {
        ok = g_string_append(part, scaled->str)->len || hint_from_algebra(part, &one);
        hint_from_names(part, mismatch);
    }
    if (whole->len) {
        g_string_append(out, whole->str);
    } else {
        g_string_append_printf(out, "%s%s%s", component ? component : "", component ? ": " : "",
                               part->len ? part->str : "no single slip explains the difference");
    }
    return ok;
}
