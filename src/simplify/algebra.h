// Formulas as sums of terms, each a fraction times rational powers of kernels such as x, sin(x), exp(x) and (1 + x).
//
// Sums are interned, so they compare with ==. Where a number overflows or the budget is spent, a function gives null,
// and so does any function that is given null. A fractional power of a kernel implies that the kernel is not negative.
#pragma once

#include "graph/graph.h"
#include "simplify/ratio.h"

typedef struct Sum Sum;
typedef struct Kernel Kernel;

typedef enum : uint8_t {
    KERNEL_ROOTED,      // a whole number under a root; its powers lie between 0 and 1
    KERNEL_LEAF,        // a node that the algebra does not look into
    KERNEL_POWER,       // base^inner, where the base may be negative
    KERNEL_EXPONENTIAL, // base^inner, where the base is a positive constant and `inner` one term without a coefficient
    KERNEL_FUNCTION,    // op(inner)
    KERNEL_GROUP,       // inner, in brackets or under a root
} KernelKind;

typedef enum : uint8_t { SIGN_UNKNOWN, SIGN_NOT_NEGATIVE, SIGN_POSITIVE } Sign;

// A node, and what it costs to read.
typedef struct {
    NodeId node;
    int cost;
} Written;

constexpr int ATOM_COST = 10; // of a name or a number; brackets and signs cost a little

struct Kernel {
    int id; // orders the factors of a term
    KernelKind kind;
    Op op; // of a function
    Sign sign;
    bool is_radicand;
    Sum *inner, *base;
    Kernel *opposite; // of a group: the group of its negation
    Written written;  // not set for a group
};

typedef struct {
    Kernel *kernel;
    Ratio power;
} Factor;

typedef struct {
    Ratio coefficient;
    int count;
    const Factor *factor;
} Term;

// The identities by which a normal form is reached.
typedef enum : uint8_t {
    MODE_PLAIN,
    MODE_COSINES, // squares of sin, tan, cot and sinh give way to those of cos, sec, csc and cosh
    MODE_SINES,   // the reverse
    // From here on, tan, sec, csc, cot, tanh, and logarithms are spelled out as well.
    MODE_ONLY_COSINES,
    MODE_ONLY_SINES,
    MODE_SMALL_COSINES, // multiple angles are expanded
    MODE_SMALL_SINES,

    MODE_EXPONENTIALS, // hyperbolic functions and the sigmoid become exponentials
    MODE_COUNT,
} Mode;

struct Sum {
    int count;
    const Term *term; // in descending lexical order
    uint32_t hash;
    int weight, depth; // factors and nesting, counted through groups
    bool is_angle;     // a trigonometric function has been applied to it
    // What has been worked out.
    Kernel *group;
    Sum *normal[MODE_COUNT], *shortest, *polished;
    Written written;
};

typedef struct {
    Graph *graph;
    Arena arena;
    GHashTable *sums;
    GHashTable *kernels; // by node
    GPtrArray *groups;
    int kernel_count;
    bool has_e;     // the formula holds the constant, so `e` is not a name of the user's
    int64_t work;   // terms made so far
    int64_t limit;  // on `work`, for the search at hand
    int64_t budget; // on `work`, for all searches
    int depth;      // of the search
} Algebra;

void algebra_init(Algebra *al, Graph *graph, int64_t budget);
void algebra_clear(Algebra *al);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Algebra, algebra_clear)

static inline bool algebra_is_spent(const Algebra *al) {
    return al->work > al->limit;
}

// Terms and sums: algebra.c.

Term term_mul(Algebra *al, Term a, Term b);
// Raises each factor; the caller knows that it may.
Term term_raise(Algebra *al, Term a, int64_t n);
Term term_div(Algebra *al, Term a, Term b);
Term term_of(Algebra *al, Kernel *kernel, Ratio power);
Ratio term_power(Term term, const Kernel *kernel);
Term term_without(Algebra *al, Term term, const Kernel *kernel);
int term_compare(const Term *a, const Term *b);

#define CONSTANT_TERM(ratio) ((Term){.coefficient = (ratio)})

// Collects like terms, and reorders `terms`.
Sum *sum_of_terms(Algebra *al, int count, Term *terms);
// As sum_of_terms, but a multiple of a group is multiplied out first.
Sum *sum_flattened(Algebra *al, int count, const Term *terms);
Sum *sum_of_term(Algebra *al, Term term);
Sum *sum_of_ratio(Algebra *al, Ratio ratio);
Sum *sum_of_kernel(Algebra *al, Kernel *kernel, Ratio power);
// Whether the sum is a plain number, and which.
bool sum_is_ratio(const Sum *sum, Ratio *out);
// The kernel that the sum is, or null.
Kernel *sum_kernel(const Sum *sum);
Sign sum_sign(const Sum *sum);
bool sum_looks_negative(const Sum *sum);
// What divides all coefficients; 1 where they are decimals, which are left as they are.
Ratio sum_content(const Sum *sum);
// One term: a sum of several becomes its content times a group.
Term sum_as_term(Algebra *al, Sum *sum);
// The group of exactly this sum.
Kernel *sum_group(Algebra *al, Sum *sum);

Sum *sum_add(Algebra *al, Sum *a, Sum *b);
Sum *sum_sub(Algebra *al, Sum *a, Sum *b);
// Multiplies each term.
Sum *sum_times(Algebra *al, Sum *a, Term term);
Sum *sum_scale(Algebra *al, Sum *a, Ratio ratio);
// These keep brackets as they are.
Sum *sum_mul(Algebra *al, Sum *a, Sum *b);
Sum *sum_div(Algebra *al, Sum *a, Sum *b);
Sum *sum_raise(Algebra *al, Sum *a, Ratio power);

// The kernel of this node: `draft`, unless there is one already.
Kernel *kernel_intern(Algebra *al, Kernel draft);

// Functions and their identities: functions.c.

Sum *sum_of_leaf(Algebra *al, Written written);
Sum *sum_function(Algebra *al, Op op, Sum *argument);
Sum *sum_power(Algebra *al, Sum *base, Sum *exponent);
// What kernel^*degree equals in this mode, or null.
Sum *kernel_relation(Algebra *al, const Kernel *kernel, Mode mode, int *degree);
// What the kernel is spelled out as in this mode, or null.
Sum *kernel_spelled_out(Algebra *al, const Kernel *kernel, Mode mode);

// Normal forms: normal.c, factor.c, roots.c and waves.c.

// Multiplies out, and applies the mode's relations. Denominators stay as they are.
Sum *sum_expand(Algebra *al, Sum *sum, Mode mode);
Sum *sum_expand_product(Algebra *al, Sum *a, Sum *b, Mode mode);
// What all terms have in common, with the lowest power of each kernel.
Term sum_common(Algebra *al, const Sum *sum);
// Writes b^(n + 2) as b^n*b^2 where the sum also holds b^n.
Sum *sum_on_lowest_powers(Algebra *al, Sum *sum);
// Whether a term is divided by a group.
bool sum_has_denominator(const Sum *sum);
// Zero or one term: over a common denominator, cancelled and factored.
Sum *sum_normal(Algebra *al, Sum *sum, Mode mode);
// Of expanded sums; null where there is a remainder.
Sum *sum_divide(Algebra *al, Sum *a, Sum *b);
// As sum_divide, but knows the mode's relations and those of square roots.
Sum *sum_divide_with_relations(Algebra *al, Sum *a, Sum *b, Mode mode);
// Null where no root of a product can be split.
Sum *sum_split_roots(Algebra *al, Sum *sum);
// An expanded sum with its products of sines and cosines turned into sums.
Sum *sum_as_waves(Algebra *al, Sum *sum);
// An expanded sum as one term, in as many factors as can be found.
Term sum_factor(Algebra *al, Sum *sum);

// The search: search.c and polish.c.

Sum *sum_shortest(Algebra *al, Sum *sum);
// The shortest way to write one term.
Sum *term_polish(Algebra *al, Term term);

// Back to the graph: write.c.

Written sum_write(Algebra *al, Sum *sum);
// The shorter of the two; `best` where they are level or `other` is null.
Sum *sum_shorter(Algebra *al, Sum *best, Sum *other);
