#include "calculus/compare.h"

#include "diff/lower.h"
#include "simplify/simplify.h"

#include <math.h>

constexpr int MOST_BITS = 4400;
// How many of the last bits rounding may spoil before a closer look is taken.
constexpr int SPOILT_BITS = 48;
// A difference is real if it keeps this many bits under another precision and rounding.
constexpr int STEADY_BITS = 8;
// How far off a number is that was computed in float64.
constexpr double COMPUTED_DOUBT = 0x1p-48;
constexpr double NUDGE = 1e-13;

// The functions under derivatives that no `if` guards, as one vector.
static NodeId functions_under(Graph *graph, NodeId root) {
    g_auto(Walk) walk = graph_walk(graph, 1, &root);
    g_autofree bool *needed = g_new0(bool, walk.count);
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(NodeId));
    needed[walk_position(&walk, root)] = true;
    for (int at = walk.count - 1; at >= 0; at--) {
        const Node *node = graph_node(graph, walk.id[at]);
        for (int k = 0; needed[at] && node->op != OP_IF && k < node->arity; k++) {
            needed[walk_position(&walk, node->operand[k])] = true;
        }
        if (needed[at] && node->op == OP_DERIVATIVE) {
            g_array_append_val(found, node->operand[0]);
        }
    }
    return found->len ? joined_flat(graph, (int)found->len, &g_array_index(found, NodeId, 0)) : graph_number(graph, 0);
}

// The bits between the largest and the smallest number that the last run met, the difference aside.
static double spread_of(const Comparer *comparer, const Oracle *oracle) {
    double smallest = 0, largest = 0;
    for (int at = 0; at < oracle->walk.count; at++) {
        NodeId id = oracle->walk.id[at];
        for (int64_t i = 0, count = graph_size(oracle->graph, id); id != comparer->node[DIFFERENCE] && i < count; i++) {
            double size = oracle->arithmetic->log2_size(real_at(oracle->values[at], i));
            smallest = isfinite(size) ? fmin(smallest, size) : smallest;
            largest = isfinite(size) ? fmax(largest, size) : largest;
        }
    }
    return largest - smallest;
}

static Oracle *new_oracle(const Comparer *comparer, int bits, Rounding rounding) {
    Oracle *oracle =
        oracle_new(comparer->subject->diag, comparer->subject->graph, bits, COMPARED_COUNT, comparer->node);
    if (oracle) {
        oracle->arithmetic->rounding = rounding;
    }
    return oracle;
}

// A term such as exp(-1e6) vanishes beside 1 in any precision, so what the sides share is cancelled by algebra.
static bool cancel_sides(Comparer *comparer, NodeId left, NodeId right, const double *typical) {
    const Subject *subject = comparer->subject;
    NodeId difference = graph_binary(subject->graph, OP_SUB, left, right);
    if (!lower_for_reading(subject->diag, subject->graph, 1, &difference)) {
        return false;
    }
    difference = simplify(subject->graph, difference);
    g_autoptr(Oracle) oracle = subject_oracle(subject, PRECISE_BITS, 1, &difference);
    if (!oracle || !subject_run(subject, oracle, typical)) {
        return false;
    }
    comparer->node[DIFFERENCE] = difference;
    comparer->cancelled = true;
    comparer->too_fine = spread_of(comparer, oracle) > MOST_BITS;
    return true;
}

bool comparer_start(Comparer *comparer, const Subject *subject, NodeId left, NodeId right, const double *typical,
                    bool one_point) {
    Graph *graph = subject->graph;
    *comparer = (Comparer){subject, {left, right, right, functions_under(graph, left)}, .one_point = one_point};
    if (!lower_derivatives(subject->diag, graph, COMPARED_COUNT, comparer->node)) {
        return false;
    }
    comparer->node[DIFFERENCE] = graph_binary(graph, OP_SUB, comparer->node[LEFT], comparer->node[RIGHT]);
    g_autoptr(Oracle) first = new_oracle(comparer, PRECISE_BITS, ROUND_NEAREST);
    if (!first || !subject_run(subject, first, typical)) {
        return false;
    }
    // Twice the spread, as a small number often enters squared: cos(1e-50*x).
    double bits = PRECISE_BITS + 64 * floor(spread_of(comparer, first) / 32);
    if (bits == PRECISE_BITS) {
        comparer->nearest = g_steal_pointer(&first);
        return true;
    }
    if (bits > MOST_BITS && !cancel_sides(comparer, left, right, typical)) {
        return false;
    }
    comparer->nearest = new_oracle(comparer, (int)fmin(bits, MOST_BITS), ROUND_NEAREST);
    return comparer->nearest;
}

void comparer_clear(Comparer *comparer) {
    g_clear_pointer(&comparer->nearest, oracle_free);
    g_clear_pointer(&comparer->inward, oracle_free);
    g_clear_pointer(&comparer->outward, oracle_free);
}

// A copy in which each number that float64 has rounded is moved by about that rounding. The caller frees it.
static double *blurred(Comparer *comparer, const double *numbers, int64_t count, Arithmetic *arithmetic) {
    double *copy = g_memdup2(numbers, count * sizeof *copy), largest = 0;
    for (int64_t i = 0; i < count; i++) {
        largest = isfinite(numbers[i]) ? fmax(largest, fabs(numbers[i])) : largest;
    }
    for (int64_t i = 0; i < count; i++) {
        if (digits_of(numbers[i]) >= COMPUTED_DIGITS) {
            // What is this small beside its neighbours may be nothing but rounding, like a zero of inv(A).
            bool noise = fabs(numbers[i]) < 16 * COMPUTED_DOUBT * largest;
            copy[i] = arithmetic_blur(arithmetic, numbers[i], noise ? 0.5 : COMPUTED_DOUBT);
            comparer->rough = true;
        }
    }
    return copy;
}

// After `k = sqrt(2)`, k stands for the root, though it holds only 16 of its digits. A literal is meant exactly.
static bool blur_globals(Comparer *comparer, Oracle *oracle) {
    for (int at = 0; at < oracle->walk.count; at++) {
        const Node *node = graph_node(oracle->graph, oracle->walk.id[at]);
        if (node->op == OP_DATA || (node->op == OP_NUMBER && (node->name || comparer->one_point))) {
            g_autofree const double *numbers = blurred(comparer, node->op == OP_DATA ? node->array->data : &node->value,
                                                       shape_size(node->shape), oracle->arithmetic);
            if (!oracle_bind(comparer->subject->diag, oracle, (Bindings){1, &oracle->walk.id[at], &numbers})) {
                return false;
            }
        }
    }
    return true;
}

static bool run_blurred(Comparer *comparer, Oracle *oracle, const double *point) {
    const Subject *subject = comparer->subject;
    g_autofree double *moved =
        comparer->one_point ? blurred(comparer, point, subject->size, oracle->arithmetic) : nullptr;
    return subject_run(subject, oracle, moved ? moved : point);
}

static bool run_again(Comparer *comparer, const double *point) {
    if (!comparer->inward) {
        int bits = 2 * comparer->nearest->arithmetic->bits;
        comparer->inward = new_oracle(comparer, bits, ROUND_INWARD);
        comparer->outward = comparer->inward ? new_oracle(comparer, bits + 64, ROUND_OUTWARD) : nullptr;
        if (!comparer->outward || !blur_globals(comparer, comparer->inward) ||
            !blur_globals(comparer, comparer->outward)) {
            return false;
        }
    }
    return run_blurred(comparer, comparer->inward, point) && run_blurred(comparer, comparer->outward, point);
}

static bool has_left(const Comparer *comparer, const Oracle *oracle) {
    return oracle_is_finite(oracle, comparer->node[LEFT]) && oracle_is_finite(oracle, comparer->node[DOMAIN]);
}

static bool plainly_equal(const Comparer *comparer) {
    const Oracle *oracle = comparer->nearest;
    bool equal = oracle_is_finite(oracle, comparer->node[RIGHT]);
    for (int64_t i = 0, count = graph_size(oracle->graph, comparer->node[LEFT]); equal && i < count; i++) {
        double size = comparer->cancelled ? -INFINITY : oracle_size(oracle, comparer->node[LEFT], i);
        equal = oracle_size(oracle, comparer->node[DIFFERENCE], i) <= size - oracle->arithmetic->bits + SPOILT_BITS;
    }
    return equal;
}

// Whether an element of the difference is not 0, and much the same in `other` as when it is rounded inward.
static bool is_steady(const Comparer *comparer, const Oracle *other, int64_t element) {
    Oracle *inward = comparer->inward;
    NodeId id = comparer->node[DIFFERENCE];
    Real *change = real_at(inward->scratch, 0);
    real_binary(inward->arithmetic, OP_SUB, change, real_at(oracle_values(inward, id), element),
                real_at(oracle_values(other, id), element));
    return inward->arithmetic->log2_size(change) < oracle_size(inward, id, element) - STEADY_BITS;
}

static Finding look_closer(const Comparer *comparer) {
    const Oracle *inward = comparer->inward, *outward = comparer->outward;
    Finding finding = {SIDES_UNTRIED, 0, comparer->nearest};
    if (!has_left(comparer, inward) || !has_left(comparer, outward)) {
        return finding;
    }
    NodeId right = comparer->node[RIGHT];
    // Two blurs can cancel by chance, so a third look is taken where there are any.
    bool all_real = true, rough = comparer->rough || inward->arithmetic->fell_back;
    for (int64_t i = 0, count = graph_size(inward->graph, right); i < count; i++) {
        int real = (oracle_size(inward, right, i) < INFINITY) + (oracle_size(outward, right, i) < INFINITY);
        if (real == 0 && !(oracle_size(comparer->nearest, right, i) < INFINITY) &&
            spread_of(comparer, inward) < inward->arithmetic->bits) {
            return (Finding){SIDES_NOT_REAL, i, inward};
        }
        if (real == 2 && is_steady(comparer, outward, i) && (!rough || is_steady(comparer, comparer->nearest, i))) {
            return (Finding){SIDES_DIFFER, i, rough ? comparer->nearest : inward};
        }
        all_real = all_real && real == 2;
    }
    finding.agreement = all_real ? SIDES_AGREE : SIDES_UNTRIED;
    return finding;
}

static bool compare_exactly_at(Comparer *comparer, const double *point, Finding *out) {
    if (!subject_run(comparer->subject, comparer->nearest, point)) {
        return false;
    }
    bool defined = has_left(comparer, comparer->nearest);
    if (!defined || plainly_equal(comparer)) {
        *out = (Finding){defined ? SIDES_AGREE : SIDES_UNTRIED, 0, comparer->nearest};
        return true;
    }
    if (!run_again(comparer, point)) {
        return false;
    }
    *out = look_closer(comparer);
    return true;
}

bool compare_at(Comparer *comparer, const double *point, Finding *out) {
    const Subject *subject = comparer->subject;
    if (!compare_exactly_at(comparer, point, out)) {
        return false;
    }
    if (out->agreement < SIDES_DIFFER || comparer->one_point) {
        return true;
    }
    // It counts if it lasts on moving a little, or if the left side is continuous here.
    int64_t element = out->element;
    double left = oracle_number(out->oracle, comparer->node[LEFT], element);
    double gap = fabs(oracle_number(out->oracle, comparer->node[DIFFERENCE], element));
    bool lasts = false, continuous = out->agreement == SIDES_DIFFER;
    g_autofree double *near = g_new0(double, subject->size);
    for (int side = -1; side <= 1 && !lasts; side += 2) {
        for (int64_t j = 0; j < subject->size; j++) {
            near[j] = point[j] + side * NUDGE * (point[j] == 0 ? 1e-30 : point[j]) * (2 + scattered(0, j));
        }
        Finding there;
        if (!compare_exactly_at(comparer, near, &there)) {
            return false;
        }
        lasts = there.agreement >= SIDES_DIFFER;
        continuous = continuous && there.agreement == SIDES_AGREE &&
                     fabs(oracle_number(there.oracle, comparer->node[LEFT], element) - left) < 1e-3 * gap;
    }
    if (!lasts && !continuous) {
        out->agreement = SIDES_UNTRIED;
        return true;
    }
    return compare_exactly_at(comparer, point, out);
}
