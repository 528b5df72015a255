// Multiplying out, and putting a sum over its common denominator.
#include "simplify/algebra.h"

constexpr int MAX_EXPANDED_POWER = 16;
constexpr int MAX_PRODUCT_TERMS = 2000;
constexpr int MAX_NORMAL_DEPTH = 60;
constexpr int MAX_CONJUGATES = 2;

static Sum *multiplied_out(Algebra *al, Sum *a, Sum *b) {
    if (!a || !b || algebra_is_spent(al) || (int64_t)a->count * b->count > MAX_PRODUCT_TERMS) {
        return nullptr;
    }
    g_autofree Term *terms = g_new(Term, a->count * b->count + 1);
    for (int i = 0; i < a->count; i++) {
        for (int k = 0; k < b->count; k++) {
            terms[i * b->count + k] = term_mul(al, a->term[i], b->term[k]);
        }
    }
    return sum_of_terms(al, a->count * b->count, terms);
}

Sum *sum_expand_product(Algebra *al, Sum *a, Sum *b, Mode mode) {
    return sum_expand(al, multiplied_out(al, a, b), mode);
}

// Appends the terms of the expansion.
static bool expand_term(Algebra *al, Term term, Mode mode, GArray *out) {
    for (int i = 0; i < term.count; i++) {
        Factor f = term.factor[i];
        int degree = 1;
        bool is_high = ratio_floor(f.power) >= (f.kernel->kind == KERNEL_GROUP ? 1 : 2);
        Sum *equal = is_high ? kernel_relation(al, f.kernel, mode, &degree) : nullptr;
        int64_t times = ratio_floor(f.power) / degree;
        if (!equal || times == 0) {
            continue;
        }
        equal = times <= MAX_EXPANDED_POWER ? sum_expand(al, equal, mode) : nullptr;
        Sum *product = equal;
        for (int64_t k = 1; product && k < times; k++) {
            product = multiplied_out(al, product, equal);
        }
        Term rest = term_mul(al, term_without(al, term, f.kernel),
                             term_of(al, f.kernel, ratio_sub(f.power, WHOLE(times * degree))));
        bool fine = product && !algebra_is_spent(al);
        for (int k = 0; fine && k < product->count; k++) {
            fine = expand_term(al, term_mul(al, rest, product->term[k]), mode, out);
        }
        return fine;
    }
    g_array_append_val(out, term);
    return true;
}

Sum *sum_expand(Algebra *al, Sum *sum, Mode mode) {
    if (!sum) {
        return nullptr;
    }
    g_autoptr(GArray) terms = g_array_sized_new(false, false, sizeof(Term), sum->count + 8);
    for (int i = 0; i < sum->count; i++) {
        if (!expand_term(al, sum->term[i], mode, terms)) {
            return nullptr;
        }
    }
    return sum_of_terms(al, terms->len, (Term *)terms->data);
}

Term sum_common(Algebra *al, const Sum *sum) {
    Term common = {WHOLE(1), sum->term[0].count, sum->term[0].factor};
    for (int i = 1; i < sum->count; i++) {
        Term term = sum->term[i];
        Factor *lowest = ARENA_NEW(&al->arena, Factor, common.count + term.count);
        int count = 0;
        for (int j = 0, k = 0; j < common.count || k < term.count;) {
            bool from_common =
                k == term.count || (j < common.count && common.factor[j].kernel->id <= term.factor[k].kernel->id);
            Kernel *kernel = from_common ? common.factor[j].kernel : term.factor[k].kernel;
            Ratio a = from_common ? common.factor[j++].power : WHOLE(0);
            Ratio b = k < term.count && term.factor[k].kernel == kernel ? term.factor[k++].power : WHOLE(0);
            lowest[count] = (Factor){kernel, ratio_compare(a, b) < 0 ? a : b};
            count += lowest[count].power.top != 0;
        }
        al->work++;
        common = (Term){WHOLE(1), count, lowest};
    }
    return common;
}

// A radicand keeps its numerator multiplied out, unless a root of part of it can be taken.
static Sum *normal_radicand(Algebra *al, Sum *inner, Mode mode) {
    Sum *normal = sum_normal(al, inner, mode);
    if (!normal || normal->count != 1) {
        return normal;
    }
    Term term = normal->term[0], above = CONSTANT_TERM(WHOLE(1));
    for (int i = 0; i < term.count; i++) {
        Factor f = term.factor[i];
        if (f.power.top > 0 && f.kernel->kind != KERNEL_ROOTED) {
            above = term_mul(al, above, term_of(al, f.kernel, f.power));
        }
    }
    bool has_root = above.count <= 1;
    for (int i = 0; i < above.count; i++) {
        has_root |= above.factor[i].kernel->kind == KERNEL_GROUP && !ratio_is(above.factor[i].power, 1);
    }
    Sum *expanded = has_root ? nullptr : sum_expand(al, sum_of_term(al, above), mode);
    return expanded ? sum_mul(al, expanded, sum_of_term(al, term_div(al, term, above))) : normal;
}

static Sum *on_lowest_power(Algebra *al, const Sum *sum, Kernel *kernel) {
    Kernel *lowest = kernel;
    Ratio gap = WHOLE(0), other_gap;
    for (int i = 0; i < sum->count; i++) {
        for (int k = 0; k < sum->term[i].count; k++) {
            Kernel *other = sum->term[i].factor[k].kernel;
            if (other->kind == KERNEL_POWER && other->base == kernel->base &&
                sum_is_ratio(sum_sub(al, kernel->inner, other->inner), &other_gap) && ratio_is_whole(other_gap) &&
                other_gap.top > gap.top) {
                lowest = other;
                gap = other_gap;
            }
        }
    }
    return gap.top ? sum_mul(al, sum_of_kernel(al, lowest, WHOLE(1)), sum_raise(al, kernel->base, gap)) : nullptr;
}

Sum *sum_on_lowest_powers(Algebra *al, Sum *sum) {
    g_autofree Term *terms = g_new(Term, sum->count + 1);
    for (int i = 0; i < sum->count; i++) {
        terms[i] = sum->term[i];
        for (int k = 0; k < sum->term[i].count && !algebra_is_spent(al); k++) {
            Factor f = sum->term[i].factor[k];
            Sum *equal = f.kernel->kind == KERNEL_POWER && ratio_is_whole(f.power) ? on_lowest_power(al, sum, f.kernel)
                                                                                   : nullptr;
            if (equal) {
                terms[i] = term_mul(al, term_without(al, terms[i], f.kernel),
                                    term_raise(al, sum_as_term(al, equal), f.power.top));
            }
        }
    }
    Sum *result = sum_of_terms(al, sum->count, terms);
    return result ? result : sum;
}

static Term normal_factor(Algebra *al, Factor f, Mode mode) {
    Sum *equal = f.kernel->kind == KERNEL_GROUP ? f.kernel->inner : kernel_spelled_out(al, f.kernel, mode);

    if (!equal) {
        return term_of(al, f.kernel, f.power);
    }
    equal = ratio_is_whole(f.power) ? sum_normal(al, equal, mode) : normal_radicand(al, equal, mode);
    return sum_as_term(al, sum_raise(al, equal, f.power));
}

// The sum with the sign of one square root, or of one function that the mode treats as one, turned; else null.
static Sum *conjugate(Algebra *al, Sum *sum, Mode mode) {
    const Kernel *root = nullptr;
    for (int i = 0; i < sum->count; i++) {
        for (int k = 0; k < sum->term[i].count; k++) {
            Factor f = sum->term[i].factor[k];
            int degree = 0;
            bool is_root =
                f.kernel->kind == KERNEL_FUNCTION
                    ? f.kernel->op != OP_ABS && kernel_relation(al, f.kernel, mode, &degree) && degree == 2
                    : f.kernel->kind != KERNEL_LEAF && f.kernel->inner && !f.kernel->base && f.power.bottom == 2;
            root = is_root && (!root || f.kernel->id > root->id) ? f.kernel : root;
        }
    }
    if (!root) {
        return nullptr;
    }
    g_autofree Term *terms = g_new(Term, sum->count);
    for (int i = 0; i < sum->count; i++) {
        terms[i] = sum->term[i];
        terms[i].coefficient.top *= term_power(terms[i], root).top ? -1 : 1;
    }
    return sum_of_terms(al, sum->count, terms);
}

// Division that knows the relations: (1 - x) is a multiple of sqrt(2 - x) - 1.
static Sum *divide_with_relations(Algebra *al, Sum *a, Sum *b, Mode mode, int roots) {
    Sum *quotient = sum_divide(al, a, b), *other = quotient || !a || !b || !roots ? nullptr : conjugate(al, b, mode);
    return other ? divide_with_relations(al, sum_expand_product(al, a, other, mode),
                                         sum_expand_product(al, b, other, mode), mode, roots - 1)
                 : quotient;
}

Sum *sum_divide_with_relations(Algebra *al, Sum *a, Sum *b, Mode mode) {
    return divide_with_relations(al, a, b, mode, MAX_CONJUGATES);
}

bool sum_has_denominator(const Sum *sum) {
    for (int i = 0; i < sum->count; i++) {
        for (int k = 0; k < sum->term[i].count; k++) {
            if (sum->term[i].factor[k].power.top < 0 && sum->term[i].factor[k].kernel->kind == KERNEL_GROUP) {
                return true;
            }
        }
    }
    return false;
}

// Divides `*numerator` by the groups of `outside`, whose powers rise to match: denominators first.
static Term cancel(Algebra *al, Term outside, Sum **numerator, Mode mode) {
    Term result = outside;
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; i < outside.count; i++) {
            Factor f = outside.factor[i];
            int64_t below = ratio_is_whole(f.power) ? -f.power.top : 0;
            if (f.kernel->kind != KERNEL_GROUP || f.kernel->inner->count < 2 || (below > 0) == pass) {
                continue;
            }
            for (int times = 0; times < (pass ? MAX_EXPANDED_POWER : below) && (*numerator)->count > 1; times++) {
                Sum *quotient = divide_with_relations(al, *numerator, f.kernel->inner, mode, pass ? 0 : MAX_CONJUGATES);
                if (!quotient) {
                    break;
                }
                *numerator = quotient;
                result = term_mul(al, result, term_of(al, f.kernel, WHOLE(1)));
            }
        }
    }
    return result;
}

static Sum *find_normal(Algebra *al, Sum *sum, Mode mode) {
    sum = sum->depth ? sum_on_lowest_powers(al, sum) : sum;
    Term *terms = ARENA_NEW(&al->arena, Term, sum->count);
    for (int i = 0; i < sum->count; i++) {
        terms[i] = CONSTANT_TERM(sum->term[i].coefficient);
        for (int k = 0; k < sum->term[i].count && terms[i].coefficient.bottom; k++) {
            terms[i] = term_mul(al, terms[i], normal_factor(al, sum->term[i].factor[k], mode));
        }
    }
    Sum *parts = sum_of_terms(al, sum->count, terms);
    if (!parts || parts->count <= 1) {
        return parts;
    }
    Term common = sum_common(al, parts);
    Sum *numerator = sum_expand(al, sum_times(al, parts, term_raise(al, common, -1)), mode);
    if (!numerator || !numerator->count) {
        return numerator;
    }
    Term rest;
    if (sum_has_denominator(numerator)) {
        rest = sum_as_term(al, sum_normal(al, numerator, mode));
    } else {
        Term shared = sum_common(al, numerator);
        numerator = sum_times(al, numerator, term_raise(al, shared, -1));
        common = numerator ? cancel(al, term_mul(al, common, shared), &numerator, mode) : common;
        rest = sum_factor(al, numerator);
    }
    Term result = term_mul(al, common, rest);
    return sum_of_terms(al, 1, &result);
}

Sum *sum_normal(Algebra *al, Sum *sum, Mode mode) {
    if (sum && !sum->normal[mode] && !algebra_is_spent(al) && al->depth < MAX_NORMAL_DEPTH) {
        al->depth++;
        sum->normal[mode] = find_normal(al, sum, mode);
        al->depth--;
    }
    return sum ? sum->normal[mode] : nullptr;
}
