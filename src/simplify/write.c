// Sums as nodes, in the order that people write them.
#include "simplify/algebra.h"

#include <stdlib.h>

constexpr int BRACKET_COST = 2;
constexpr int SIGN_COST = 1;
constexpr int NESTED_FRACTION_COST = 9;
constexpr int MAX_COST = 1 << 28;

static Written combine(Algebra *al, Op op, Written a, Written b) {
    if (!a.node || !b.node) {
        return a.node ? a : b;
    }
    return (Written){graph_binary(al->graph, op, a.node, b.node), MIN(a.cost + b.cost, MAX_COST)};
}

static Written apply(Algebra *al, Op op, Written a) {
    return (Written){graph_unary(al->graph, op, a.node), a.cost + (op == OP_NEG ? SIGN_COST : ATOM_COST)};
}

// Long numbers cost a little more.
static Written number(Algebra *al, double value) {
    return (Written){graph_number(al->graph, value), ATOM_COST + (value >= 1e4) + 3 * (value >= 1e7)};
}

static Written raised(Algebra *al, Written base, Ratio power) {
    if (ratio_is(power, 1)) {
        return base;
    }
    if (ratio_equal(power, HALF)) {
        return apply(al, OP_SQRT, base);
    }
    return combine(al, OP_POW, base, sum_write(al, sum_of_ratio(al, power)));
}

static Written write_kernel(Algebra *al, Kernel *kernel) {
    return kernel->written.node ? kernel->written : sum_write(al, kernel->inner);
}

// Numbers before arrays; then constants, names, powers, polynomials, exponentials, functions and other brackets.
static int factor_class(Algebra *al, Kernel *kernel) {
    const Node *node = graph_node(al->graph, write_kernel(al, kernel).node);
    int place = 4 * kernel->kind;
    if (kernel->kind == KERNEL_GROUP && kernel->inner->depth == 0 && !kernel->is_radicand) {
        place = 4 * KERNEL_POWER + 1;
    } else if (kernel->kind == KERNEL_LEAF && node->arity && node->op != OP_VIEW) {
        place = 4 * KERNEL_FUNCTION + 1;
    } else if (kernel->kind == KERNEL_LEAF && node->name) {
        place += node->op == OP_CONSTANT ? 1 : 2 + node->varies;
    } else if (kernel->kind == KERNEL_LEAF && node->op != OP_NUMBER) {
        place += 3;
    }
    return (node->shape->rank > 0) * 100 + place;
}

static int compare_kernels(Algebra *al, Kernel *a, Kernel *b) {
    int order = factor_class(al, a) - factor_class(al, b);
    if (order || a == b) {
        return order;
    }
    if (a->kind == KERNEL_LEAF) {
        const Node *p = graph_node(al->graph, a->written.node), *q = graph_node(al->graph, b->written.node);
        if (p->op == OP_VIEW && q->op == OP_VIEW && p->operand[0] == q->operand[0]) {
            ViewMap first = node_map(al->graph, p), second = node_map(al->graph, q);
            for (int k = 0; k < MAX_RANK && !order; k++) {
                order = (first.start[k] > second.start[k]) - (first.start[k] < second.start[k]);
            }
            return order ? order : a->id - b->id;
        }
        order = p->name && q->name ? name_compare(p->name, q->name) : !p->name - !q->name;
        order = order ? order : a->written.cost - b->written.cost;
    } else if (a->kind == KERNEL_FUNCTION) {
        // Logarithms go last, where it is plain what they apply to.
        order = (a->op == OP_LOG ? OP_COUNT : a->op) - (b->op == OP_LOG ? OP_COUNT : b->op);
        order = a->op == OP_TAN && b->op == OP_SEC ? 1 : order;
        order = a->op == OP_SEC && b->op == OP_TAN ? -1 : order;
    } else if (a->kind == KERNEL_GROUP) {
        order = a->inner->weight - b->inner->weight;
        order = order ? order
                      : ratio_compare(a->inner->term[a->inner->count - 1].coefficient,
                                      b->inner->term[b->inner->count - 1].coefficient);
    }
    return order ? order : a->id - b->id;
}

static int compare_factors(const void *a, const void *b, void *al) {
    return compare_kernels(al, ((const Factor *)a)->kernel, ((const Factor *)b)->kernel);
}

static Term in_reading_order(Algebra *al, Term term) {
    if (term.count > 1) {
        Factor *factor = arena_copy(&al->arena, term.factor, term.count, sizeof *factor);
        qsort_r(factor, term.count, sizeof *factor, compare_factors, al);
        term.factor = factor;
    }
    return term;
}

// A product above the line and one below it, each built from the left.
typedef struct {
    Algebra *al;
    Written side[2];
    bool needs_sign; // the first factor above takes it
} Fraction;

static void put(Fraction *f, bool below, Written factor) {
    if (!below && f->needs_sign) {
        factor = apply(f->al, OP_NEG, factor);
        f->needs_sign = false;
    }
    f->side[below] = combine(f->al, OP_MUL, f->side[below], factor);
}

static void put_coefficient(Fraction *f, Ratio size) {
    Ratio inverse = ratio_div(WHOLE(1), size);
    if (size.is_decimal && ratio_terminates(size)) {
        put(f, false, number(f->al, ratio_value(size)));
    } else if (size.is_decimal && ratio_terminates(inverse)) {
        put(f, true, number(f->al, ratio_value(inverse)));
    } else {
        if (size.top != 1) {
            put(f, false, number(f->al, (double)size.top));
        }
        if (size.bottom != 1) {
            put(f, true, number(f->al, (double)size.bottom));
        }
    }
}

// Square roots of numbers are written as one, and go below where that shortens the coefficient: 1/sqrt(3).
static void put_numbers(Fraction *f, Term term) {
    Ratio size = ratio_abs(term.coefficient);
    double radicand[2] = {1, 1};
    for (int i = 0; i < term.count; i++) {
        if (term.factor[i].kernel->kind == KERNEL_ROOTED && ratio_equal(term.factor[i].power, HALF)) {
            Ratio n = term.factor[i].kernel->inner->term[0].coefficient;
            bool below = !size.is_decimal && size.bottom % n.top == 0;
            size = below ? ratio_mul(size, n) : size;
            radicand[below] *= (double)n.top;
        }
    }
    put_coefficient(f, size);
    for (int below = 0; below < 2; below++) {
        if (radicand[below] != 1) {
            put(f, below, apply(f->al, OP_SQRT, number(f->al, radicand[below])));
        }
    }
}

// All the exponentials of one base, as one. They are written where the first of them stands.
static void put_exponential(Fraction *f, Term term, int first) {
    Algebra *al = f->al;
    Sum *base = term.factor[first].kernel->base, *exponent = sum_of_ratio(al, WHOLE(0));
    for (int i = 0; i < term.count; i++) {
        const Kernel *kernel = term.factor[i].kernel;
        if (kernel->kind == KERNEL_EXPONENTIAL && kernel->base == base) {
            if (i < first) {
                return;
            }
            Sum *part = sum_scale(al, kernel->inner, term.factor[i].power), *total = sum_add(al, exponent, part);
            if (!total) {
                put(f, term.factor[i].power.top < 0, raised(al, kernel->written, ratio_abs(term.factor[i].power)));
            }
            exponent = total ? total : exponent;
        }
    }
    Written b = sum_write(al, base), power = sum_write(al, sum_shortest(al, exponent));
    bool is_e = graph_node(al->graph, b.node)->name == NAME("e");
    if (is_e && graph_is_literal(al->graph, power.node, 1) && al->has_e) {
        put(f, false, b);
    } else if (exponent->count) {
        put(f, false, is_e ? apply(al, OP_EXP, power) : combine(al, OP_POW, b, power));
    }
}

// The bracket that can take the term's minus sign, as in x*(1 - y); else null.
static const Kernel *sign_taker(Term term) {
    const Kernel *taker = nullptr;
    for (int i = 0; i < term.count; i++) {
        const Kernel *kernel = term.factor[i].kernel;
        Ratio power = term.factor[i].power;
        int negatives = 0;
        for (int k = 0; kernel->kind == KERNEL_GROUP && ratio_is(ratio_abs(power), 1) && k < kernel->inner->count;
             k++) {
            negatives += kernel->inner->term[k].coefficient.top < 0;
        }
        if (negatives && 2 * negatives >= kernel->inner->count && (!taker || power.top > 0)) {
            taker = kernel;
        }
    }
    return taker;
}

// `term` is in reading order. Its sign is written only if `is_signed`.
static Written write_term(Algebra *al, Term term, bool is_signed) {
    is_signed &= term.coefficient.top < 0;
    const Kernel *taker = is_signed ? sign_taker(term) : nullptr;
    Fraction f = {.al = al, .needs_sign = is_signed && !taker};
    put_numbers(&f, term);
    for (int i = 0; i < term.count; i++) {
        Kernel *kernel = term.factor[i].kernel;
        Ratio power = term.factor[i].power;
        if (kernel->kind == KERNEL_EXPONENTIAL) {
            put_exponential(&f, term, i);
        } else if (kernel->kind != KERNEL_ROOTED || !ratio_equal(power, HALF)) {
            Written base =
                kernel == taker ? sum_write(al, sum_scale(al, kernel->inner, WHOLE(-1))) : write_kernel(al, kernel);
            if (kernel->kind == KERNEL_GROUP) {
                base.cost +=
                    BRACKET_COST +
                    (kernel->inner->count > 1 && sum_has_denominator(kernel->inner) ? NESTED_FRACTION_COST : 0);
            }
            put(&f, power.top < 0, raised(al, base, ratio_abs(power)));
        }
    }
    if (!f.side[0].node) {
        put(&f, false, number(al, 1));
    }
    return combine(al, OP_DIV, f.side[0], f.side[1]);
}

static double degree(const Algebra *al, const Term *term) {
    double total = 0;
    for (int i = 0; i < term->count; i++) {
        const Kernel *kernel = term->factor[i].kernel;
        if (kernel->kind == KERNEL_LEAF && graph_node(al->graph, kernel->written.node)->varies) {
            total += ratio_value(term->factor[i].power);
        }
    }
    return total;
}

// Falling degree, then as in a dictionary, with numbers last.
static int compare_terms(const void *first, const void *second, void *al) {
    const Term *a = first, *b = second;
    double gap = degree(al, b) - degree(al, a);
    if (gap != 0) {
        return gap < 0 ? -1 : 1;
    }
    for (int i = 0; i < a->count && i < b->count; i++) {
        int order = compare_kernels(al, a->factor[i].kernel, b->factor[i].kernel);
        order = order ? order : ratio_compare(b->factor[i].power, a->factor[i].power);
        if (order) {
            return order;
        }
    }
    return b->count - a->count;
}

static Written write_terms(Algebra *al, const Sum *sum) {
    g_autofree Term *terms = g_new(Term, sum->count);
    for (int i = 0; i < sum->count; i++) {
        terms[i] = in_reading_order(al, sum->term[i]);
    }
    qsort_r(terms, sum->count, sizeof *terms, compare_terms, al);
    // A sum starts with a plus where it can: 1 - x^2 rises in degree. Failing that, its first positive term leads.
    int last = sum->count - 1, lead = 0;
    bool is_reversed = terms[0].coefficient.top < 0 && terms[last].coefficient.top > 0;
    for (int i = last; i >= 0 && !is_reversed && !(sum->count > 2 && degree(al, &terms[0]) > 1); i--) {
        lead = terms[i].coefficient.top > 0 ? i : lead;
    }
    lead = is_reversed ? last : lead;
    Written total = write_term(al, terms[lead], true);
    for (int k = 0; k <= last; k++) {
        int i = is_reversed ? last - k : k;
        if (i != lead) {
            total = combine(al, terms[i].coefficient.top < 0 ? OP_SUB : OP_ADD, total, write_term(al, terms[i], false));
        }
    }
    return total;
}

Written sum_write(Algebra *al, Sum *sum) {
    if (!sum->written.node) {
        al->work += sum->count;
        sum->written = sum->count ? write_terms(al, sum) : number(al, 0);
    }
    return sum->written;
}

Sum *sum_shorter(Algebra *al, Sum *best, Sum *other) {
    return other && (!best || sum_write(al, other).cost < sum_write(al, best).cost) ? other : best;
}
