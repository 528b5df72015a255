#include "graph/curvature.h"

#include "graph/template.h"
#include "graph/walk.h"

#include <math.h>
#include <string.h>

// What can be proved of a node. Each of them includes that the node's domain is convex.
enum : uint8_t {
    IS_CONVEX = 1,
    IS_CONCAVE = 2,
    IS_AFFINE = IS_CONVEX | IS_CONCAVE,
    LOG_CONVEX = 4,   // it is positive, and its logarithm is convex
    LOG_CONCAVE = 8,  // it is not negative, and its logarithm is concave
    ROOT_CONVEX = 16, // it is not negative, and its square root is convex
};

typedef struct {
    unsigned is;
    int degree;
    double low, high;
} Facts;

typedef struct {
    const Graph *graph;
    Walk walk;
    Facts *facts;
} Proof;

static const Facts NOTHING = {0, NOT_POLYNOMIAL, -INFINITY, INFINITY};

static Facts operand(const Proof *proof, const Node *node, int k) {
    return proof->facts[walk_position(&proof->walk, node->operand[k])];
}

static bool has(Facts a, unsigned wanted) {
    return (a.is & wanted) == wanted;
}

static unsigned when(bool holds, unsigned is) {
    return holds ? is : 0;
}

static Facts between(double a, double b) {
    return isnan(a) || isnan(b) ? NOTHING : (Facts){0, NOT_POLYNOMIAL, fmin(a, b), fmax(a, b)};
}

static Facts negated(Facts a) {
    return (Facts){when(has(a, IS_CONVEX), IS_CONCAVE) | when(has(a, IS_CONCAVE), IS_CONVEX), a.degree, -a.high,
                   -a.low};
}

// For a node whose elements are each one of a's or one of b's.
static Facts either(Facts a, Facts b) {
    return (Facts){a.is & b.is, MAX(a.degree, b.degree), fmin(a.low, b.low), fmax(a.high, b.high)};
}

static Facts sum(Facts a, Facts b) {
    return (Facts){a.is & b.is & ~(unsigned)LOG_CONCAVE, MAX(a.degree, b.degree), a.low + b.low, a.high + b.high};
}

// For sums of any number of a's elements, at most `most`.
static Facts sums_of(Facts a, double most) {
    return (Facts){a.is & ~(unsigned)LOG_CONCAVE, a.degree, fmin(0, a.low * most), fmax(0, a.high * most)};
}

static double bound_product(double a, double b) {
    return a == 0 || b == 0 ? 0 : a * b;
}

static Facts product(Facts a, Facts b) {
    Facts out = either(between(bound_product(a.low, b.low), bound_product(a.low, b.high)),
                       between(bound_product(a.high, b.low), bound_product(a.high, b.high)));
    out.degree = MIN(a.degree + b.degree, NOT_POLYNOMIAL);
    out.is = a.is & b.is & (LOG_CONVEX | LOG_CONCAVE);
    if (a.degree == 0 || b.degree == 0) {
        Facts factor = a.degree == 0 ? a : b, rest = a.degree == 0 ? b : a;
        out.is |= when(has(rest, IS_AFFINE), IS_AFFINE) | when(factor.high <= 0, negated(rest).is) |
                  when(factor.low >= 0, rest.is & (IS_AFFINE | ROOT_CONVEX));
    }
    return out;
}

// The composition rule, for an outer function with this curvature and trend over all of a's values.
static unsigned composed(Curvature outer, Trend trend, Facts a) {
    unsigned along = outer == CONVEX ? IS_CONVEX : IS_CONCAVE;
    bool holds =
        has(a, IS_AFFINE) || (trend == RISING && has(a, along)) || (trend == FALLING && has(negated(a), along));
    return when(holds && (outer == CONVEX || outer == CONCAVE), along);
}

// Of a convex function that is least at 0 and symmetric about it.
static Facts magnitude(Facts a) {
    Trend trend = a.high <= 0 ? FALLING : WAVERING;
    return (Facts){composed(CONVEX, a.low >= 0 ? RISING : trend, a), NOT_POLYNOMIAL, fmax(0, fmax(a.low, -a.high)),
                   fmax(a.high, -a.low)};
}

static Facts power(Facts a, double p) {
    bool whole = p == floor(p);
    if (p == 1) {
        return a;
    }
    Facts base = p > 0 && fmod(p, 2) == 0 ? magnitude(a) : a, out = NOTHING;
    if (base.low >= 0 || !whole) {
        out = between(pow(fmax(base.low, 0), p), pow(base.high, p));
        out.is = base.is & (LOG_CONVEX | LOG_CONCAVE);
        if (p < 0) {
            out.is = composed(CONVEX, FALLING, base) | when(has(base, LOG_CONCAVE), LOG_CONVEX) |
                     when(has(base, LOG_CONVEX), LOG_CONCAVE);
        } else if (p < 1) {
            out.is |= composed(CONCAVE, RISING, base) | when(p >= 0.5 && has(base, ROOT_CONVEX), IS_CONVEX);
        } else {
            unsigned convex = composed(CONVEX, base.low >= 0 ? RISING : WAVERING, base);
            out.is |= convex | when(convex && p >= 2, ROOT_CONVEX);
        }
    } else if (base.high <= 0) {
        out = fmod(p, 2) == 0 ? power(negated(a), p) : negated(power(negated(a), p));
    } else if (fmod(p, 2) == 0) {
        out.low = 0;
    }
    out.degree = whole && p >= 0 ? (int)fmin(a.degree * p, NOT_POLYNOMIAL) : NOT_POLYNOMIAL;
    return out;
}

// A function of one operand, from its row of the table.
static Facts applied(Op op, Facts a) {
    const OpInfo *info = &op_info[op];
    Facts out = NOTHING;
    if (info->trend != WAVERING) {
        double edge = op == OP_LOG || op == OP_LOG2 || op == OP_LOG10 ? fmax(a.low, 0) : a.low;
        out = between(op_apply(op, edge, 0, 0), op_apply(op, a.high, 0, 0));
    }
    out.is = composed(info->curvature, info->trend, a);
    switch (op) {
    case OP_EXP: out.is |= when(has(a, IS_CONVEX), LOG_CONVEX) | when(has(a, IS_CONCAVE), LOG_CONCAVE); break;
    case OP_SIGMOID: out.is |= when(has(a, IS_CONCAVE), LOG_CONCAVE); break;
    case OP_LOG:
    case OP_LOG2:
    case OP_LOG10: out.is |= when(has(a, LOG_CONVEX), IS_CONVEX) | when(has(a, LOG_CONCAVE), IS_CONCAVE); break;
    case OP_LOG1P: out.is |= when(has(a, LOG_CONVEX), IS_CONVEX); break;
    case OP_COSH: return (Facts){when(magnitude(a).is, LOG_CONVEX), NOT_POLYNOMIAL, 1, INFINITY};
    case OP_SIN:
    case OP_COS: return between(-1, 1);
    default: break;
    }
    return out;
}

// The operand of `id` if that is the operation `op`, looking through markers; else NO_NODE.
static NodeId inside(const Proof *proof, NodeId id, Op op) {
    const Node *node = graph_node(proof->graph, graph_unmarked(proof->graph, id));
    return node->op == op ? node->operand[0] : NO_NODE;
}

static Facts difference(const Proof *proof, const Node *node) {
    Facts out = sum(operand(proof, node, 0), negated(operand(proof, node, 1)));
    NodeId score = inside(proof, node->operand[1], OP_SIGMOID);
    if (score && graph_is_literal(proof->graph, node->operand[0], 1)) {
        out.is |= applied(OP_SIGMOID, negated(proof->facts[walk_position(&proof->walk, score)])).is;
    }
    return out;
}

static Facts times(const Proof *proof, const Node *node) {
    NodeId left = node->operand[0], right = node->operand[1];
    Facts a = operand(proof, node, 0), b = operand(proof, node, 1);
    // The square of a matrix is no sum of squares.
    if (left == right && (node->op == OP_MUL || graph_shape(proof->graph, left)->rank == 1)) {
        return power(a, 2);
    }
    Facts out = product(a, b);
    bool entropy = (has(a, IS_AFFINE) && inside(proof, right, OP_LOG) == left) ||
                   (has(b, IS_AFFINE) && inside(proof, left, OP_LOG) == right);
    out.is |= when(entropy && node->op == OP_MUL, IS_CONVEX);
    return out;
}

static Facts raised(Facts base, Facts exponent) {
    if (exponent.degree == 0 && exponent.low == exponent.high && isfinite(exponent.low)) {
        return power(base, exponent.low);
    }
    Facts rate = applied(OP_LOG, base);
    rate.degree = 0;
    return base.degree == 0 && base.low > 0 ? applied(OP_EXP, product(rate, exponent)) : NOTHING;
}

static Facts choice(const Proof *proof, const Node *node) {
    Facts otherwise = operand(proof, node, 2), out = either(operand(proof, node, 1), otherwise);
    // The library's way to write that 0*log(0) is 0: the branch has the product's value wherever that has one.
    Holes holes = {};
    if (graph_is_literal(proof->graph, node->operand[1], 0) &&
        template_match(proof->graph, "w == 0 and l == n", node->operand[0], &holes) &&
        template_match(proof->graph, "w*l", node->operand[2], &holes)) {
        return otherwise;
    }
    return operand(proof, node, 0).degree == 0 ? out : between(out.low, out.high);
}

// The library's `huber` and `cross_entropy` are convex, though the way that they are written does not show it.
static Facts called(const Proof *proof, const Node *node) {
    Facts out = operand(proof, node, 0);
    int sides = strcmp(node->name, "huber") == 0 ? 2 : strcmp(node->name, "cross_entropy") == 0;
    bool convex = sides > 0;
    for (int k = 1; convex && k < node->arity; k++) {
        Facts argument = operand(proof, node, k);
        convex = k <= sides ? has(argument, IS_AFFINE) : argument.degree == 0 && argument.low >= 0;
    }
    out.is |= when(convex, IS_CONVEX);
    return out;
}

static Facts of_data(const Array *array) {
    Facts out = {0, 0, INFINITY, -INFINITY};
    for (int64_t i = 0; i < array->size; i++) {
        out.low = fmin(out.low, array->data[i]);
        out.high = fmax(out.high, array->data[i]);
    }
    return out;
}

static Facts derive(const Proof *proof, const Node *node) {
    Facts a = node->arity > 0 ? operand(proof, node, 0) : NOTHING, b = node->arity > 1 ? operand(proof, node, 1) : a;
    double terms = node->arity ? (double)graph_size(proof->graph, node->operand[0]) : 0;
    switch (node->op) {
    case OP_NUMBER: return between(node->value, node->value);
    case OP_CONSTANT: return node->name == NAME("pi") ? between(M_PI, M_PI) : between(M_E, M_E);
    case OP_DATA: return of_data(node->array);
    case OP_RANGE: return between(node->value, node->value + (double)node->shape->dim[0] - 1);
    case OP_UNKNOWN: return (Facts){IS_AFFINE, 1, -INFINITY, INFINITY};
    case OP_CALL: return called(proof, node);
    case OP_VARIABLE:
    case OP_RESHAPE:
    case OP_VIEW:
    case OP_GATHER: return a;
    case OP_ADD: return sum(a, b);
    case OP_SUB: return difference(proof, node);
    case OP_NEG: return negated(a);
    case OP_MUL: return times(proof, node);
    case OP_MATMUL: return sums_of(times(proof, node), terms);
    case OP_DIV: {
        Facts reciprocal = power(b, -1);
        reciprocal.degree = b.degree == 0 ? 0 : NOT_POLYNOMIAL;
        return product(a, reciprocal);
    }
    case OP_POW: return raised(a, b);
    case OP_SQRT: return power(a, 0.5);
    case OP_ABS: return magnitude(a);
    case OP_NORM: return (Facts){magnitude(a).is, NOT_POLYNOMIAL, 0, INFINITY};
    case OP_HYPOT: return (Facts){magnitude(a).is & magnitude(b).is, NOT_POLYNOMIAL, 0, INFINITY};
    case OP_MAX: return (Facts){a.is & b.is & IS_CONVEX, NOT_POLYNOMIAL, fmax(a.low, b.low), fmax(a.high, b.high)};
    case OP_MIN: return (Facts){a.is & b.is & IS_CONCAVE, NOT_POLYNOMIAL, fmin(a.low, b.low), fmin(a.high, b.high)};
    case OP_LARGEST: return (Facts){a.is & IS_CONVEX, NOT_POLYNOMIAL, a.low, a.high};
    case OP_SMALLEST: return (Facts){a.is & IS_CONCAVE, NOT_POLYNOMIAL, a.low, a.high};
    case OP_LOGSUMEXP: return (Facts){a.is & IS_CONVEX, NOT_POLYNOMIAL, a.low, INFINITY};
    case OP_SUM:
    case OP_CUMSUM: return sums_of(a, terms);
    case OP_UNVIEW:
    case OP_SCATTER: {
        Facts out = sums_of(a, terms);
        out.is &= ~(unsigned)LOG_CONVEX;
        return out;
    }
    case OP_IF: return choice(proof, node);
    case OP_JOIN:
        for (int k = 1; k < node->arity; k++) {
            a = either(a, operand(proof, node, k));
        }
        return a;
    default:
        if (node->truth) {
            return between(0, 1);
        }
        return op_is_elementwise(node->op) && node->arity == 1 ? applied(node->op, a) : NOTHING;
    }
}

static Facts facts_of(const Proof *proof, const Node *node) {
    bool constant = node->op != OP_UNKNOWN, fixed_indices = true;
    for (int k = 0; k < node->arity; k++) {
        bool fixed = operand(proof, node, k).degree == 0;
        constant = constant && fixed;
        fixed_indices = fixed_indices && (fixed || k == 0 || (node->op != OP_GATHER && node->op != OP_SCATTER));
    }
    Facts out = fixed_indices ? derive(proof, node) : NOTHING;
    out.low = isnan(out.low) ? -INFINITY : out.low;
    out.high = isnan(out.high) ? INFINITY : out.high;
    if (constant) {
        out.degree = 0;
        out.is = IS_AFFINE | when(out.low > 0, LOG_CONVEX) | when(out.low >= 0, ROOT_CONVEX);
    }
    out.is |=
        when(has(out, LOG_CONVEX), IS_CONVEX | ROOT_CONVEX) | when(has(out, IS_CONCAVE) && out.low >= 0, LOG_CONCAVE);
    return out;
}

Bend graph_bend(const Graph *graph, NodeId root) {
    g_auto(Walk) walk = graph_walk(graph, 1, &root);
    g_autofree Facts *facts = g_new0(Facts, walk.count);
    Proof proof = {graph, walk, facts};
    for (int at = 0; at < walk.count; at++) {
        facts[at] = facts_of(&proof, graph_node(graph, walk.id[at]));
    }
    Facts found = facts[walk_position(&walk, root)];
    static const Curvature names[] = {[0] = CURVED, [IS_CONVEX] = CONVEX, [IS_CONCAVE] = CONCAVE, [IS_AFFINE] = AFFINE};
    return (Bend){names[found.is & IS_AFFINE], found.degree, found.low, found.high};
}
