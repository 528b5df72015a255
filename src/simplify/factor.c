// Factoring by trial: the candidates are rational roots, the factors of a coefficient, and groups met elsewhere.
#include "simplify/algebra.h"

#include <math.h>
#include <stdlib.h>

constexpr int MAX_DEGREE = 48;
constexpr int MAX_QUOTIENT_TERMS = 100;
constexpr int MAX_FACTORED_TERMS = 60;
constexpr int64_t MAX_ROOT_PART = 60; // of a rational root's numerator and denominator
constexpr guint MAX_GROUPS_TRIED = 24;

// Whether `a` is a multiple of `b` with no negative power.
static bool is_multiple(Term a, Term b) {
    for (int i = 0; i < b.count; i++) {
        if (ratio_compare(term_power(a, b.factor[i].kernel), b.factor[i].power) < 0) {
            return false;
        }
    }
    return true;
}

Sum *sum_divide(Algebra *al, Sum *a, Sum *b) {
    if (!a || !b || !a->count || !b->count) {
        return nullptr;
    }
    Term quotient[MAX_QUOTIENT_TERMS];
    int count = 0;
    while (a->count) {
        if (count == MAX_QUOTIENT_TERMS || algebra_is_spent(al) || !is_multiple(a->term[0], b->term[0]) ||
            !is_multiple(a->term[a->count - 1], b->term[b->count - 1])) {
            return nullptr;
        }
        Term part = quotient[count++] = term_div(al, a->term[0], b->term[0]);
        part.coefficient = ratio_neg(part.coefficient);
        g_autofree Term *rest = g_new(Term, a->count + b->count);
        for (int i = 0; i < a->count + b->count; i++) {
            rest[i] = i < a->count ? a->term[i] : term_mul(al, b->term[i - a->count], part);
        }
        a = sum_of_terms(al, a->count + b->count, rest);
        if (!a) {
            return nullptr;
        }
    }
    return sum_of_terms(al, count, quotient);
}

// A sum as a polynomial in one product of kernels, `step`, such as x or x/y.
typedef struct {
    Term step;
    int degree;
    double coefficient[MAX_DEGREE + 1];
} Polynomial;

static Term step_raised(Algebra *al, Term step, Ratio power) {
    Term result = CONSTANT_TERM(WHOLE(1));
    for (int i = 0; i < step.count; i++) {
        result = term_mul(al, result, term_of(al, step.factor[i].kernel, ratio_mul(step.factor[i].power, power)));
    }
    return result;
}

static bool as_polynomial(Algebra *al, const Sum *sum, Polynomial *out) {
    Term last = sum->term[sum->count - 1], span = term_div(al, sum->term[0], last);
    Ratio share[MAX_FACTORED_TERMS], unit = WHOLE(0), finest = WHOLE(0);
    for (int k = 0; k < span.count; k++) {
        if (span.factor[k].kernel->kind == KERNEL_ROOTED) {
            return false;
        }
        finest = ratio_gcd(finest, span.factor[k].power);
    }
    for (int i = 0; span.count && i < sum->count; i++) {
        Term offset = term_div(al, sum->term[i], last);
        share[i] = ratio_div(term_power(offset, span.factor[0].kernel), span.factor[0].power);
        Term expected = step_raised(al, span, share[i]);
        if (term_compare(&offset, &expected) != 0 || share[i].top < 0 || share[i].top > share[i].bottom) {
            return false;
        }
        unit = ratio_gcd(unit, share[i]);
    }
    // x^2 - 1 is a polynomial in x as well as in x^2.
    unit = ratio_is_whole(finest) && finest.top > 0 ? ratio_gcd(unit, ratio_div(WHOLE(1), finest)) : unit;
    if (unit.top != 1 || unit.bottom < 2 || unit.bottom > MAX_DEGREE) {
        return false;
    }
    *out = (Polynomial){.step = step_raised(al, span, unit), .degree = (int)unit.bottom};
    for (int i = 0; i < sum->count; i++) {
        out->coefficient[ratio_div(share[i], unit).top] = ratio_value(sum->term[i].coefficient);
    }
    return true;
}

// Whether step^stride - root seems to divide the polynomial.
static bool seems_root(const Polynomial *p, int stride, double root) {
    for (int residue = 0; residue < stride; residue++) {
        double value = 0, size = 0;
        for (int k = p->degree - (p->degree - residue) % stride; k >= 0; k -= stride) {
            value = value * root + p->coefficient[k];
            size = size * fabs(root) + fabs(p->coefficient[k]);
        }
        if (fabs(value) > 1e-12 * size) {
            return false;
        }
    }
    return true;
}

static Sum *binomial(Algebra *al, Term step, int stride, int64_t top, int64_t bottom) {
    Term terms[] = {term_raise(al, step, stride), CONSTANT_TERM(WHOLE(-top))};
    terms[0].coefficient = WHOLE(bottom);
    Sum *sum = sum_of_terms(al, 2, terms);
    return sum ? sum_times(al, sum, term_raise(al, sum_common(al, sum), -1)) : nullptr;
}

static Sum *binomial_factor(Algebra *al, Sum *sum) {
    Polynomial p;
    if (!as_polynomial(al, sum, &p)) {
        return nullptr;
    }
    int64_t first = llabs((int64_t)p.coefficient[0]), last = llabs((int64_t)p.coefficient[p.degree]);
    for (int stride = 1; stride <= 4 && stride < p.degree; stride++) {
        for (int64_t bottom = 1; bottom <= MIN(last, MAX_ROOT_PART); bottom++) {
            int64_t most = last % bottom ? 0 : MIN(first, MAX_ROOT_PART);
            for (int64_t top = -most; top <= most; top++) {
                bool seems = top && first % top == 0 && seems_root(&p, stride, (double)top / (double)bottom);
                Sum *factor = seems ? binomial(al, p.step, stride, top, bottom) : nullptr;
                if (sum_divide(al, sum, factor)) {
                    return factor;
                }
            }
        }
    }
    return nullptr;
}

// A factor without the kernel divides the coefficient of each of its powers, so it is among those of the shortest.
static Sum *factor_without(Algebra *al, Sum *sum, const Kernel *kernel) {
    Term shortest[MAX_FACTORED_TERMS];
    int fewest = sum->count;
    Ratio power[MAX_FACTORED_TERMS], chosen = {};
    for (int i = 0; i < sum->count; i++) {
        power[i] = term_power(sum->term[i], kernel);
    }
    for (int i = 0; i < sum->count; i++) {
        int count = 0;
        for (int k = 0; k < sum->count; k++) {
            count += ratio_equal(power[i], power[k]);
        }
        chosen = count < fewest ? power[i] : chosen;
        fewest = MIN(fewest, count);
    }
    if (fewest < 2 || fewest == sum->count) {
        return nullptr;
    }
    for (int i = 0, count = 0; i < sum->count; i++) {
        if (ratio_equal(power[i], chosen)) {
            shortest[count++] = term_without(al, sum->term[i], kernel);
        }
    }
    Term factored = sum_factor(al, sum_of_terms(al, fewest, shortest));
    for (int i = 0; i < factored.count; i++) {
        const Kernel *part = factored.factor[i].kernel;
        if (part->kind == KERNEL_GROUP && ratio_is_whole(factored.factor[i].power) &&
            sum_divide(al, sum, part->inner)) {
            return part->inner;
        }
    }
    return nullptr;
}

// A group from elsewhere may lie in a branch, so it must not bring a root's condition with it.
static bool is_plain_divisor(const Sum *sum) {
    bool plain = sum->count > 1;
    for (int i = 0; plain && i < sum->count; i++) {
        for (int k = 0; k < sum->term[i].count; k++) {
            plain &= ratio_is_whole(sum->term[i].factor[k].power) && sum->term[i].factor[k].power.top > 0;
        }
    }
    return plain;
}

// The sum whose square this is, found term by term from the highest; else null.
static Sum *square_root(Algebra *al, Sum *sum) {
    Term lead = step_raised(al, sum->term[0], HALF);
    lead.coefficient = WHOLE(llround(sqrt(fabs(ratio_value(sum->term[0].coefficient)))));
    for (int i = 0; i < lead.count; i++) {
        if (!ratio_is_whole(lead.factor[i].power) && lead.factor[i].kernel->sign == SIGN_UNKNOWN) {
            return nullptr;
        }
    }
    Sum *root = sum_of_term(al, lead);
    for (int round = 0; root && root->count && round < sum->count; round++) {
        Sum *rest = sum_sub(al, sum, sum_expand_product(al, root, root, MODE_PLAIN));
        if (!rest || !rest->count) {
            return rest ? root : nullptr;
        }
        if (!is_multiple(rest->term[0], lead) || term_compare(&rest->term[0], &sum->term[0]) <= 0) {
            return nullptr;
        }
        Term next = term_mul(al, term_div(al, rest->term[0], lead), CONSTANT_TERM(HALF));
        root = ratio_is_whole(next.coefficient) ? sum_add(al, root, sum_of_term(al, next)) : nullptr;
    }
    return nullptr;
}

static Sum *proper_factor(Algebra *al, Sum *sum) {
    Sum *factor = binomial_factor(al, sum);
    factor = factor || sum->count < 3 ? factor : square_root(al, sum);
    for (int i = 0; i < MIN(sum->count, 3); i++) {
        for (int k = 0; !factor && k < sum->term[i].count; k++) {
            factor = factor_without(al, sum, sum->term[i].factor[k].kernel);
        }
    }
    for (guint k = 0; !factor && sum->count > 2 && k < MIN(al->groups->len, MAX_GROUPS_TRIED); k++) {
        Sum *inner = ((Kernel *)al->groups->pdata[k])->inner;
        Sum *quotient = inner != sum && is_plain_divisor(inner) ? sum_divide(al, sum, inner) : nullptr;
        factor = quotient && quotient->count > 1 ? inner : nullptr;
    }
    return factor;
}

Term sum_factor(Algebra *al, Sum *sum) {
    if (!sum || sum->count <= 1) {
        return sum_as_term(al, sum);
    }
    Term common = sum_common(al, sum);
    common.coefficient = sum_content(sum);
    common.coefficient.top *= sum->term[0].coefficient.top < 0 ? -1 : 1;
    sum = sum_times(al, sum, term_raise(al, common, -1));
    Sum *factor = sum && sum->count <= MAX_FACTORED_TERMS && !algebra_is_spent(al) ? proper_factor(al, sum) : nullptr;
    Sum *quotient = sum_divide(al, sum, factor);
    if (!quotient || quotient->count < 2) {
        return term_mul(al, common, sum_as_term(al, sum));
    }
    return term_mul(al, common, term_mul(al, sum_factor(al, factor), sum_factor(al, quotient)));
}
