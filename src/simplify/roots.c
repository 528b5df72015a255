// sqrt(a*b) as sqrt(a)*sqrt(b), where the rest of the formula shows that neither is negative.
#include "simplify/algebra.h"

// Whether `part` is under a root anywhere in `whole`.
static bool is_rooted_in(Algebra *al, const Sum *whole, const Sum *part) {
    for (int i = 0; i < whole->count; i++) {
        for (int k = 0; k < whole->term[i].count; k++) {
            Factor f = whole->term[i].factor[k];
            if ((!ratio_is_whole(f.power) && sum_of_kernel(al, f.kernel, WHOLE(1)) == part) ||
                (f.kernel->kind == KERNEL_GROUP && is_rooted_in(al, f.kernel->inner, part))) {
                return true;
            }
        }
    }
    return false;
}

// Given that a*b is not negative, and that b is not 0 if `b_is_below`.
static bool neither_is_negative(Algebra *al, const Sum *whole, Sum *a, Sum *b, bool b_is_below) {
    if (is_rooted_in(al, whole, b) && (b_is_below || is_rooted_in(al, whole, a))) {
        return true;
    }
    // Where a = slope*b + gap with a positive gap, a falling slope keeps the two from being negative together.
    Ratio slope = ratio_div(a->term[0].coefficient, b->term[0].coefficient), gap;
    return sum_is_ratio(sum_sub(al, a, sum_scale(al, b, slope)), &gap) && gap.top > 0 &&
           (slope.top < 0 || is_rooted_in(al, whole, b));
}

static Sum *split_root(Algebra *al, const Sum *whole, Factor root) {
    Term term = sum_as_term(al, sum_normal(al, root.kernel->inner, MODE_PLAIN));
    if (term.count != 2 || !ratio_is_odd(term.factor[0].power) || !ratio_is_odd(term.factor[1].power)) {
        return nullptr;
    }
    for (int choice = 0; choice < 4; choice++) {
        Factor first = term.factor[choice % 2], second = term.factor[1 - choice % 2];
        int sign = choice < 2 ? 1 : -1, other_sign = term.coefficient.top < 0 ? -sign : sign;
        Sum *a = sum_scale(al, sum_of_kernel(al, first.kernel, WHOLE(1)), WHOLE(sign));
        Sum *b = sum_scale(al, sum_of_kernel(al, second.kernel, WHOLE(1)), WHOLE(other_sign));
        if (neither_is_negative(al, whole, a, b, second.power.top < 0)) {
            Sum *both = sum_mul(al, sum_raise(al, a, ratio_mul(first.power, root.power)),
                                sum_raise(al, b, ratio_mul(second.power, root.power)));
            return sum_mul(al, sum_raise(al, sum_of_ratio(al, ratio_abs(term.coefficient)), root.power), both);
        }
    }
    return nullptr;
}

static Sum *with_roots_split(Algebra *al, const Sum *whole, Sum *sum) {
    Term *terms = arena_copy(&al->arena, sum->term, sum->count, sizeof *terms);
    bool changed = false;
    for (int i = 0; i < sum->count; i++) {
        for (int k = 0; k < sum->term[i].count && !algebra_is_spent(al); k++) {
            Factor f = sum->term[i].factor[k];
            if (f.kernel->kind != KERNEL_GROUP) {
                continue;
            }
            Sum *equal = ratio_is_whole(f.power) ? nullptr : split_root(al, whole, f);
            equal = equal ? equal : sum_raise(al, with_roots_split(al, whole, f.kernel->inner), f.power);
            if (equal) {
                terms[i] = term_mul(al, term_div(al, terms[i], term_of(al, f.kernel, f.power)), sum_as_term(al, equal));
                changed = true;
            }
        }
    }
    return changed ? sum_of_terms(al, sum->count, terms) : nullptr;
}

Sum *sum_split_roots(Algebra *al, Sum *sum) {
    return with_roots_split(al, sum, sum);
}
