// The shortest way to write one product: each move trades some factors for equal ones, and the best is kept.
#include "simplify/algebra.h"

#include <stdlib.h>

constexpr int MAX_ROUNDS = 8;
constexpr int MAX_SIDE_TERMS = 9;
constexpr int MAX_POLISHED_FACTORS = 12;

typedef struct {
    Algebra *al;
    Term term;
    Sum *best;
} Polish;

static void offer(Polish *p, Term term) {
    p->best = sum_shorter(p->al, p->best, sum_of_term(p->al, term));
}

static void offer_times(Polish *p, Term rest, Sum *factor) {
    offer(p, term_mul(p->al, rest, sum_as_term(p->al, factor)));
}

static bool is_function(const Kernel *kernel, Op op) {
    return kernel->kind == KERNEL_FUNCTION && kernel->op == op;
}

// Whether trading between the kernel and `equal`, the factors of its power, has put a new zero in the denominator.
static bool adds_pole(Term before, Term after, const Kernel *kernel, Term equal) {
    if (term_power(before, kernel).top < 0) {
        return false;
    }
    bool all_below = true, adds = false;
    for (int i = 0; i < equal.count; i++) {
        const Kernel *part = equal.factor[i].kernel;
        if (equal.factor[i].power.top > 0 && part->sign != SIGN_POSITIVE && term_power(before, part).top >= 0) {
            all_below = false;
            adds |= term_power(after, part).top < 0 || (part->opposite && term_power(after, part->opposite).top < 0);
        }
    }
    return adds || (term_power(after, kernel).top < 0 && !all_below);
}

// sqrt(1 - x^2)/((1 - x)*(1 + x)) is 1/sqrt(1 - x^2), and likewise for abs, cbrt and the squares of sin and cos.
static void use_relation(Polish *p, Factor f) {
    Algebra *al = p->al;
    if (f.kernel->kind == KERNEL_GROUP && ratio_is_whole(f.power)) {
        return;
    }
    int degree;
    Mode mode = is_function(f.kernel, OP_COS) || is_function(f.kernel, OP_COSH) ? MODE_SINES : MODE_COSINES;
    Sum *relation = kernel_relation(al, f.kernel, mode, &degree);
    Sum *normal = sum_normal(al, relation, f.kernel->kind == KERNEL_GROUP ? MODE_PLAIN : mode);
    if (!normal || normal->count != 1) {
        return;
    }
    Term unit = term_div(al, term_of(al, f.kernel, WHOLE(degree)), normal->term[0]);
    bool is_related = f.kernel->kind == KERNEL_FUNCTION && (f.kernel->op == OP_ABS || f.kernel->op == OP_CBRT);
    for (int i = 0; i < normal->term[0].count; i++) {
        const Kernel *part = normal->term[0].factor[i].kernel;
        is_related |= part != f.kernel && term_power(p->term, part).top != 0;
    }
    for (int times = -2; is_related && times <= 2; times++) {
        Term traded = term_mul(al, p->term, term_raise(al, unit, times));
        if (times && !adds_pole(p->term, traded, f.kernel, normal->term[0])) {
            offer(p, traded);
        }
    }
}

// sign(u)*u is abs(u), and sign(u)*abs(u) is u.
static void use_sign(Polish *p, Factor f) {
    Algebra *al = p->al;
    Term rest = term_without(al, p->term, f.kernel), u = sum_as_term(al, f.kernel->inner);
    Term size = sum_as_term(al, sum_function(al, OP_ABS, f.kernel->inner));
    Ratio sized = size.count == 1 ? term_power(rest, size.factor[0].kernel) : WHOLE(0);
    Ratio plain = u.count == 1 ? ratio_div(term_power(rest, u.factor[0].kernel), u.factor[0].power) : WHOLE(0);
    bool has_size = sized.top && ratio_is_whole(sized), has_plain = plain.top && ratio_is_whole(plain);
    if (!ratio_is_whole(f.power) || (!has_size && !has_plain)) {
        return;
    }
    if (!ratio_is_odd(f.power)) {
        offer(p, rest);
    } else if (has_size ? sized.top > 0 : plain.top < 0) {
        offer(p, term_mul(al, rest, term_div(al, u, size)));
    } else {
        offer(p, term_mul(al, rest, term_div(al, size, u)));
    }
}

// x*x^(n - 1) is x^n.
static void merge_powers(Polish *p, Factor f, Factor other) {
    Algebra *al = p->al;
    Sum *more = nullptr;
    if (other.kernel->kind == KERNEL_POWER && other.kernel->base == f.kernel->base && ratio_is_whole(other.power)) {
        more = sum_scale(al, other.kernel->inner, other.power);
    } else if (sum_of_kernel(al, other.kernel, WHOLE(1)) == f.kernel->base) {
        more = sum_of_ratio(al, other.power);
    }
    if (more && ratio_is_whole(f.power)) {
        Sum *exponent = sum_add(al, sum_scale(al, f.kernel->inner, f.power), more);
        offer_times(p, term_without(al, term_without(al, p->term, f.kernel), other.kernel),
                    sum_power(al, f.kernel->base, exponent));
    }
}

// (x - 1)*(x + 1) is x^2 - 1, and sqrt(a)*sqrt(b) is sqrt(a*b).
static void merge_brackets(Polish *p, Factor a, Factor b) {
    Algebra *al = p->al;
    bool are_roots = !ratio_is_whole(a.power) && !ratio_is_whole(b.power) && !a.kernel->base && !b.kernel->base;
    bool are_groups = a.kernel->kind == KERNEL_GROUP && b.kernel->kind == KERNEL_GROUP && ratio_is_whole(a.power) &&
                      ratio_is_whole(b.power);
    if (a.kernel->kind == KERNEL_ROOTED || b.kernel->kind == KERNEL_ROOTED) {
        // A whole power of the number goes into the coefficient.
        a.power = b.power = a.kernel->kind == KERNEL_ROOTED ? b.power : a.power;
    }
    if ((!are_roots && !are_groups) || (a.power.top < 0) != (b.power.top < 0)) {
        return;
    }
    Ratio power = ratio_compare(ratio_abs(a.power), ratio_abs(b.power)) < 0 ? a.power : b.power;
    Sum *first = sum_of_kernel(al, a.kernel, WHOLE(1)), *second = sum_of_kernel(al, b.kernel, WHOLE(1));
    Sum *product = sum_expand_product(al, first, second, MODE_PLAIN);
    if (!product || !product->count || product->count >= first->count + second->count + are_roots) {
        return;
    }
    Term rest = term_div(al, p->term, term_mul(al, term_of(al, a.kernel, power), term_of(al, b.kernel, power)));
    if (are_roots) {
        offer(p, term_mul(al, rest, term_of(al, sum_group(al, product), power)));
    } else {
        offer_times(p, rest, sum_raise(al, product, power));
    }
}

// (sin(x) + cos(x))/(1 + 2*sin(x)*cos(x)) is 1/(sin(x) + cos(x)).
static void divide_into(Polish *p, Factor above, Factor below) {
    Algebra *al = p->al;
    if (above.kernel->kind != KERNEL_GROUP || below.kernel->kind != KERNEL_GROUP || above.power.top < 0 ||
        below.power.top > 0 || !ratio_is_whole(above.power) || !ratio_is_whole(below.power) ||
        above.kernel->inner->count > MAX_SIDE_TERMS / 2) {
        return;
    }
    Sum *quotient = sum_divide_with_relations(al, below.kernel->inner, above.kernel->inner, MODE_COSINES);
    Term ratio = term_mul(al, term_of(al, above.kernel, WHOLE(-1)), term_of(al, below.kernel, WHOLE(1)));
    offer_times(p, term_mul(al, p->term, ratio), sum_raise(al, quotient, WHOLE(-1)));
}

// Multiplies out the numerator (`sign` 1) or the denominator (-1), under the power that its factors share.
static void open_side(Polish *p, int sign) {
    Algebra *al = p->al;
    Term side = CONSTANT_TERM(WHOLE(1));
    Ratio shared = WHOLE(0);
    int64_t terms = 1;
    for (int i = 0; i < p->term.count; i++) {
        Factor f = p->term.factor[i];
        if (f.power.top * sign > 0 && f.kernel->kind != KERNEL_ROOTED) {
            side = term_mul(al, side, term_of(al, f.kernel, f.power));
            shared = ratio_gcd(shared, f.power);
        }
    }
    int64_t power = ratio_is_whole(shared) && shared.top ? sign * shared.top : sign;
    Term root = CONSTANT_TERM(WHOLE(1));
    for (int i = 0; i < side.count; i++) {
        Factor f = {side.factor[i].kernel, ratio_div(side.factor[i].power, WHOLE(power))};
        root = term_mul(al, root, term_of(al, f.kernel, f.power));
        if (f.kernel->kind == KERNEL_GROUP) {
            terms =
                MIN(terms * (1 + MIN(ratio_floor(f.power), MAX_SIDE_TERMS) * (f.kernel->inner->count - 1)), INT32_MAX);
        }
    }
    if (terms > 1 && terms <= MAX_SIDE_TERMS) {
        Sum *opened = sum_expand(al, sum_of_term(al, root), MODE_PLAIN);
        Term rest = term_div(al, p->term, side);
        Sum *form = sum_shorter(al, opened, sum_as_waves(al, opened));
        form = sum_mul(al, sum_of_term(al, rest), sum_raise(al, form, WHOLE(power)));
        // Factors say more than their product, so they stay unless it is clearly shorter.
        if (form && sum_write(al, form).cost < sum_write(al, p->best).cost - 3 * ATOM_COST / 2) {
            p->best = form;
        }
    }
}

static Term function_raised(Algebra *al, Op op, Sum *u, int64_t n) {
    return n ? term_raise(al, sum_as_term(al, sum_function(al, op, u)), n) : CONSTANT_TERM(WHOLE(1));
}

// The powers of sin and cos, or of sinh and cosh, that a function is.
static const struct {
    int sine, cosine;
    bool hyperbolic;
} RATIOS[OP_COUNT] = {
    [OP_SIN] = {1, 0, false},  [OP_COS] = {0, 1, false},  [OP_TAN] = {1, -1, false},
    [OP_SEC] = {0, -1, false}, [OP_CSC] = {-1, 0, false}, [OP_COT] = {-1, 1, false},
    [OP_SINH] = {1, 0, true},  [OP_COSH] = {0, 1, true},  [OP_TANH] = {1, -1, true},
};

static bool is_ratio_of_sides(Factor f) {
    return f.kernel->kind == KERNEL_FUNCTION && (RATIOS[f.kernel->op].sine || RATIOS[f.kernel->op].cosine) &&
           ratio_is_whole(f.power);
}

// Offers sin(u)^s*cos(u)^c in its other spellings.
static void respell_angle(Polish *p, const Kernel *kernel) {
    Algebra *al = p->al;
    Sum *u = kernel->inner;
    bool hyperbolic = RATIOS[kernel->op].hyperbolic;
    Term rest = p->term;
    int64_t s = 0, c = 0, count = 0;
    for (int i = 0; i < p->term.count; i++) {
        Factor f = p->term.factor[i];
        if (is_ratio_of_sides(f) && f.kernel->inner == u && RATIOS[f.kernel->op].hyperbolic == hyperbolic) {
            s += RATIOS[f.kernel->op].sine * f.power.top;
            c += RATIOS[f.kernel->op].cosine * f.power.top;
            rest = term_without(al, rest, f.kernel);
            count += 1 + (f.power.top < 0);
        }
    }
    if (count < 2) {
        return;
    }
    Op sine = hyperbolic ? OP_SINH : OP_SIN, cosine = hyperbolic ? OP_COSH : OP_COS;
    // A tangent needs a cosine below it already, and a cotangent a sine.
    int64_t tangents[] = {0, s, -c};
    for (int k = 0; k < (s && c && (s < 0) != (c < 0) ? 3 : 1); k++) {
        int64_t t = tangents[k];
        Term start = term_mul(al, rest,
                              t < 0 && !hyperbolic ? function_raised(al, OP_COT, u, -t)
                                                   : function_raised(al, hyperbolic ? OP_TANH : OP_TAN, u, t));
        bool keeps_poles = (s < 0 || s - t >= 0) && (c < 0 || c + t >= 0);
        for (int inverts = !hyperbolic; keeps_poles && inverts >= 0; inverts--) {
            Term a = inverts && s < t ? function_raised(al, OP_CSC, u, t - s) : function_raised(al, sine, u, s - t);
            Term b = inverts && c < -t ? function_raised(al, OP_SEC, u, -c - t) : function_raised(al, cosine, u, c + t);
            offer(p, term_mul(al, start, term_mul(al, a, b)));
        }
    }
    // Only where it uses up a 2: sin(x)*cos(x) reads better than sin(2*x)/2.
    if (s == c && s && (s < 0 || rest.coefficient.top % 2 == 0)) {
        Term doubled = function_raised(al, sine, sum_scale(al, u, WHOLE(2)), s);
        offer(p, term_mul(al, term_mul(al, rest, doubled), CONSTANT_TERM(ratio_pow(HALF, s))));
    }
}

static void trade_factors(Polish *p) {
    Term term = p->term;
    for (int i = 0; i < term.count; i++) {
        Factor f = term.factor[i];
        use_relation(p, f);
        if (is_function(f.kernel, OP_SIGN)) {
            use_sign(p, f);
        }
        if (is_ratio_of_sides(f)) {
            respell_angle(p, f.kernel);
        }
        for (int k = 0; k < term.count; k++) {
            if (k != i && f.kernel->kind == KERNEL_POWER) {
                merge_powers(p, f, term.factor[k]);
            }
            divide_into(p, f, term.factor[k]);
            if (k > i) {
                merge_brackets(p, f, term.factor[k]);
            }
        }
    }
}

static void shorten_groups(Polish *p) {
    Algebra *al = p->al;
    for (int i = 0; i < p->term.count; i++) {
        Factor f = p->term.factor[i];
        Sum *inner = f.kernel->kind == KERNEL_GROUP ? sum_shortest(al, f.kernel->inner) : nullptr;
        if (inner && inner != f.kernel->inner) {
            Term rest = term_without(al, p->term, f.kernel);
            offer_times(p, rest, sum_raise(al, inner, f.power));
            if (inner->count) {
                offer(p, term_mul(al, rest, term_of(al, sum_group(al, inner), f.power)));
            }
        }
    }
}

Sum *term_polish(Algebra *al, Term term) {
    Sum *start = sum_of_term(al, term);
    if (!start || start->polished || start->count > 1) {
        return start && start->polished ? start->polished : start;
    }
    Polish p = {.al = al, .best = start};
    for (int round = 0; round < MAX_ROUNDS && p.best->count == 1 && !algebra_is_spent(al); round++) {
        Sum *before = p.best;
        p.term = before->term[0];
        if (p.term.count <= MAX_POLISHED_FACTORS) {
            trade_factors(&p);
        }
        if (p.best == before || round == 0) {
            open_side(&p, 1);
            open_side(&p, -1);
        }
        if (p.best == before) {
            shorten_groups(&p);
        }
        if (p.best == before) {
            break;
        }
    }
    return start->polished = p.best;
}
