#include "simplify/algebra.h"

#include <stdlib.h>
#include <string.h>

// Numbers under a root are split into primes up to this.
constexpr int64_t LARGEST_TRIAL_PRIME = 1000;

static guint hash_sum(const void *sum) {
    return ((const Sum *)sum)->hash;
}

static gboolean equal_sums(const void *first, const void *second) {
    const Sum *a = first, *b = second;
    bool equal = a->count == b->count;
    for (int i = 0; equal && i < a->count; i++) {
        Ratio p = a->term[i].coefficient, q = b->term[i].coefficient;
        equal = ratio_equal(p, q) && p.is_decimal == q.is_decimal && term_compare(&a->term[i], &b->term[i]) == 0;
    }
    return equal;
}

void algebra_init(Algebra *al, Graph *graph, int64_t budget) {
    *al = (Algebra){.graph = graph,
                    .sums = g_hash_table_new(hash_sum, equal_sums),
                    .kernels = g_hash_table_new(nullptr, nullptr),
                    .groups = g_ptr_array_new(),
                    .limit = budget,
                    .budget = budget};
}

void algebra_clear(Algebra *al) {
    g_hash_table_unref(al->sums);
    g_hash_table_unref(al->kernels);
    g_ptr_array_unref(al->groups);
    arena_clear(&al->arena);
}

static Kernel *kernel_new(Algebra *al, Kernel draft) {
    draft.id = al->kernel_count++;
    return arena_copy(&al->arena, &draft, 1, sizeof draft);
}

Kernel *kernel_intern(Algebra *al, Kernel draft) {
    void *key = GUINT_TO_POINTER(draft.written.node);
    Kernel *kernel = g_hash_table_lookup(al->kernels, key);
    if (!kernel) {
        kernel = kernel_new(al, draft);
        g_hash_table_insert(al->kernels, key, kernel);
    }
    return kernel;
}

// Moves a whole power of a group to its opposite, where the term has both.
static void merge_opposites(Term *term, Factor *factor) {
    for (int i = 0; i < term->count; i++) {
        for (int k = 0; factor[i].kernel->opposite && ratio_is_whole(factor[i].power) && k < term->count; k++) {
            if (factor[k].kernel == factor[i].kernel->opposite && factor[k].power.top != 0) {
                term->coefficient = ratio_is_odd(factor[i].power) ? ratio_neg(term->coefficient) : term->coefficient;
                factor[k].power = ratio_add(factor[k].power, factor[i].power);
                factor[i].power = WHOLE(0);
            }
        }
    }
}

// Restores a term's invariants. `factor` is the term's own, sorted, with no kernel twice.
static Term term_finish(Algebra *al, Ratio coefficient, int count, Factor *factor) {
    Term term = {coefficient, count, factor};
    merge_opposites(&term, factor);
    term.count = 0;
    Factor unwrapped = {};
    for (int i = 0; i < count; i++) {
        Factor f = factor[i];
        if (f.kernel->kind == KERNEL_ROOTED) {
            int64_t whole = ratio_floor(f.power);
            term.coefficient = ratio_mul(term.coefficient, ratio_pow(f.kernel->inner->term[0].coefficient, whole));
            f.power = ratio_sub(f.power, WHOLE(whole));
        }
        if (!f.power.bottom) {
            return (Term){};
        }
        bool is_needless = f.kernel->kind == KERNEL_GROUP && f.kernel->inner->count == 1 && ratio_is_whole(f.power);
        if (is_needless && !unwrapped.kernel) {
            unwrapped = f;
        } else if (f.power.top != 0) {
            factor[term.count++] = f;
        }
    }
    al->work++;
    return unwrapped.kernel ? term_mul(al, term, term_raise(al, unwrapped.kernel->inner->term[0], unwrapped.power.top))
                            : term;
}

Term term_mul(Algebra *al, Term a, Term b) {
    Ratio coefficient = ratio_mul(a.coefficient, b.coefficient);
    if (!a.count || !b.count) {
        return (Term){coefficient, a.count + b.count, a.count ? a.factor : b.factor};
    }
    Factor *factor = ARENA_NEW(&al->arena, Factor, a.count + b.count);
    int count = 0;
    for (int i = 0, k = 0; i < a.count || k < b.count;) {
        if (k == b.count || (i < a.count && a.factor[i].kernel->id < b.factor[k].kernel->id)) {
            factor[count++] = a.factor[i++];
        } else if (i == a.count || a.factor[i].kernel != b.factor[k].kernel) {
            factor[count++] = b.factor[k++];
        } else {
            factor[count] = a.factor[i++];
            factor[count].power = ratio_add(factor[count].power, b.factor[k++].power);
            count++;
        }
    }
    return term_finish(al, coefficient, count, factor);
}

Term term_raise(Algebra *al, Term a, int64_t n) {
    Factor *factor = ARENA_NEW(&al->arena, Factor, a.count);
    for (int i = 0; i < a.count; i++) {
        factor[i] = (Factor){a.factor[i].kernel, ratio_mul(a.factor[i].power, WHOLE(n))};
    }
    return term_finish(al, ratio_pow(a.coefficient, n), a.count, factor);
}

Term term_div(Algebra *al, Term a, Term b) {
    return term_mul(al, a, term_raise(al, b, -1));
}

Term term_of(Algebra *al, Kernel *kernel, Ratio power) {
    if (!kernel) {
        return (Term){};
    }
    kernel->is_radicand |= !ratio_is_whole(power);
    return term_finish(al, WHOLE(1), 1, arena_copy(&al->arena, &(Factor){kernel, power}, 1, sizeof(Factor)));
}

Ratio term_power(Term term, const Kernel *kernel) {
    for (int i = 0; i < term.count; i++) {
        if (term.factor[i].kernel == kernel) {
            return term.factor[i].power;
        }
    }
    return WHOLE(0);
}

Term term_without(Algebra *al, Term term, const Kernel *kernel) {
    Factor *factor = ARENA_NEW(&al->arena, Factor, term.count);
    int count = 0;
    for (int i = 0; i < term.count; i++) {
        if (term.factor[i].kernel != kernel) {
            factor[count++] = term.factor[i];
        }
    }
    return (Term){term.coefficient, count, factor};
}

int term_compare(const Term *a, const Term *b) {
    for (int i = 0; i < a->count || i < b->count; i++) {
        if (i == b->count || (i < a->count && a->factor[i].kernel->id < b->factor[i].kernel->id)) {
            return a->factor[i].power.top > 0 ? -1 : 1;
        }
        if (i == a->count || a->factor[i].kernel != b->factor[i].kernel) {
            return b->factor[i].power.top > 0 ? 1 : -1;
        }
        if (!ratio_equal(a->factor[i].power, b->factor[i].power)) {
            return ratio_compare(b->factor[i].power, a->factor[i].power);
        }
    }
    return 0;
}

static int compare_terms(const void *a, const void *b) {
    return term_compare(a, b);
}

static void measure(Sum *sum) {
    for (int i = 0; i < sum->count; i++) {
        const Term *term = &sum->term[i];
        sum->hash = sum->hash * 1000003 + term->coefficient.top * 31 + term->coefficient.bottom;
        sum->weight++;
        for (int k = 0; k < term->count; k++) {
            const Kernel *kernel = term->factor[k].kernel;
            sum->hash = (sum->hash * 8191 + kernel->id) * 127 + term->factor[k].power.top;
            sum->weight++;
            if (kernel->kind != KERNEL_LEAF && kernel->kind != KERNEL_ROOTED) {
                // A function's argument is written already, so only its depth bears on later work.
                sum->weight = MIN(sum->weight + (kernel->kind == KERNEL_FUNCTION ? 0 : kernel->inner->weight), 1 << 24);
                sum->depth = MAX(sum->depth, MAX(kernel->inner->depth, kernel->base ? kernel->base->depth : 0) + 1);
            }
        }
    }
}

Sum *sum_of_terms(Algebra *al, int count, Term *terms) {
    if (count > 1) {
        qsort(terms, count, sizeof *terms, compare_terms);
    }
    al->work += count;
    Sum draft = {.term = terms};
    for (int i = 0; i < count;) {
        Term term = terms[i++];
        while (i < count && term_compare(&term, &terms[i]) == 0) {
            term.coefficient = ratio_add(term.coefficient, terms[i++].coefficient);
        }
        if (!term.coefficient.bottom) {
            return nullptr;
        }
        if (term.coefficient.top != 0) {
            terms[draft.count++] = term;
        }
    }
    measure(&draft);
    Sum *sum = g_hash_table_lookup(al->sums, &draft);
    if (!sum) {
        draft.term = draft.count ? arena_copy(&al->arena, terms, draft.count, sizeof *terms) : nullptr;
        sum = arena_copy(&al->arena, &draft, 1, sizeof draft);
        g_hash_table_add(al->sums, sum);
    }
    return sum;
}

static void append_flattened(GArray *out, Term term) {
    if (term.count != 1 || term.factor[0].kernel->kind != KERNEL_GROUP || !ratio_is(term.factor[0].power, 1)) {
        g_array_append_val(out, term);
        return;
    }
    const Sum *inner = term.factor[0].kernel->inner;
    for (int i = 0; i < inner->count; i++) {
        Term part = inner->term[i];
        part.coefficient = ratio_mul(part.coefficient, term.coefficient);
        append_flattened(out, part);
    }
}

Sum *sum_flattened(Algebra *al, int count, const Term *terms) {
    g_autoptr(GArray) flat = g_array_sized_new(false, false, sizeof(Term), count + 4);
    for (int i = 0; i < count; i++) {
        append_flattened(flat, terms[i]);
    }
    return sum_of_terms(al, flat->len, (Term *)flat->data);
}

Sum *sum_of_term(Algebra *al, Term term) {
    bool is_bare_group = term.count == 1 && term.factor[0].kernel->kind == KERNEL_GROUP &&
                         ratio_is(term.factor[0].power, 1) && ratio_is(ratio_abs(term.coefficient), 1);
    return is_bare_group ? sum_scale(al, term.factor[0].kernel->inner, term.coefficient) : sum_of_terms(al, 1, &term);
}

Sum *sum_of_ratio(Algebra *al, Ratio ratio) {
    return sum_of_term(al, CONSTANT_TERM(ratio));
}

Sum *sum_of_kernel(Algebra *al, Kernel *kernel, Ratio power) {
    return sum_of_term(al, term_of(al, kernel, power));
}

bool sum_is_ratio(const Sum *sum, Ratio *out) {
    if (!sum || sum->count > 1 || (sum->count == 1 && sum->term[0].count > 0)) {
        return false;
    }
    *out = sum->count ? sum->term[0].coefficient : WHOLE(0);
    return true;
}

Kernel *sum_kernel(const Sum *sum) {
    bool is_one = sum && sum->count == 1 && sum->term[0].count == 1 && ratio_is(sum->term[0].coefficient, 1) &&
                  ratio_is(sum->term[0].factor[0].power, 1);
    return is_one ? sum->term[0].factor[0].kernel : nullptr;
}

static Sign factor_sign(Factor factor) {
    if (factor.kernel->sign == SIGN_UNKNOWN && ratio_is_odd(factor.power)) {
        return SIGN_UNKNOWN;
    }
    return factor.kernel->sign == SIGN_POSITIVE || factor.power.top < 0 ? SIGN_POSITIVE : SIGN_NOT_NEGATIVE;
}

Sign sum_sign(const Sum *sum) {
    Sign most = SIGN_NOT_NEGATIVE;
    for (int i = 0; i < sum->count; i++) {
        Sign sign = sum->term[i].coefficient.top > 0 ? SIGN_POSITIVE : SIGN_UNKNOWN;
        for (int k = 0; k < sum->term[i].count; k++) {
            sign = MIN(sign, factor_sign(sum->term[i].factor[k]));
        }
        if (sign == SIGN_UNKNOWN) {
            return sign;
        }
        most = MAX(most, sign);
    }
    return most;
}

bool sum_looks_negative(const Sum *sum) {
    bool negative = sum->count > 0;
    for (int i = 0; i < sum->count; i++) {
        negative &= sum->term[i].coefficient.top < 0;
    }
    return negative;
}

Ratio sum_content(const Sum *sum) {
    Ratio content = WHOLE(0);
    for (int i = 0; i < sum->count; i++) {
        if (sum->term[i].coefficient.is_decimal) {
            return WHOLE(1);
        }
        content = ratio_gcd(content, sum->term[i].coefficient);
    }
    return content;
}

Kernel *sum_group(Algebra *al, Sum *sum) {
    if (!sum || sum->group) {
        return sum ? sum->group : nullptr;
    }
    Ratio number;
    bool is_rooted = sum_is_ratio(sum, &number) && number.top > 0 && ratio_is_whole(number);
    Kernel *opposite = sum->count > 1 ? sum_scale(al, sum, WHOLE(-1))->group : nullptr;
    sum->group = kernel_new(al, (Kernel){.kind = is_rooted ? KERNEL_ROOTED : KERNEL_GROUP,
                                         .sign = sum_sign(sum),
                                         .inner = sum,
                                         .opposite = opposite});
    if (opposite) {
        opposite->opposite = sum->group;
    }
    g_ptr_array_add(al->groups, sum->group);
    return sum->group;
}

// Of a group and its opposite, one serves for all whole powers: the one under a root, else the first written.
static bool prefers(const Kernel *a, const Kernel *b) {
    return a && (!b || (a->is_radicand != b->is_radicand ? a->is_radicand : a->id < b->id));
}

Term sum_as_term(Algebra *al, Sum *sum) {
    if (!sum || sum->count <= 1) {
        return sum && sum->count ? sum->term[0] : (Term){.coefficient = {0, sum != nullptr, false}};
    }
    Ratio content = sum_content(sum);
    Sum *primitive = sum_scale(al, sum, ratio_div(WHOLE(1), content)), *negation = sum_scale(al, primitive, WHOLE(-1));
    if (!primitive) {
        return term_of(al, sum_group(al, sum), WHOLE(1));
    }
    bool flips = prefers(negation->group, primitive->group) || (!primitive->group && sum_looks_negative(primitive));
    Term term = term_of(al, sum_group(al, flips ? negation : primitive), WHOLE(1));
    term.coefficient = flips ? ratio_neg(content) : content;
    return term;
}

Sum *sum_add(Algebra *al, Sum *a, Sum *b) {
    if (!a || !b) {
        return nullptr;
    }
    if (!a->count || !b->count) {
        return a->count ? a : b;
    }
    g_autofree Term *terms = g_new(Term, a->count + b->count);
    memcpy(terms, a->term, a->count * sizeof *terms);
    memcpy(terms + a->count, b->term, b->count * sizeof *terms);
    return sum_flattened(al, a->count + b->count, terms);
}

Sum *sum_sub(Algebra *al, Sum *a, Sum *b) {
    return sum_add(al, a, sum_scale(al, b, WHOLE(-1)));
}

Sum *sum_times(Algebra *al, Sum *a, Term term) {
    if (!a || (!term.count && ratio_is(term.coefficient, 1))) {
        return a;
    }
    g_autofree Term *terms = g_new(Term, a->count + 1);
    for (int i = 0; i < a->count; i++) {
        terms[i] = term_mul(al, a->term[i], term);
    }
    return a->count == 1 ? sum_of_term(al, terms[0]) : sum_of_terms(al, a->count, terms);
}

Sum *sum_scale(Algebra *al, Sum *a, Ratio ratio) {
    return sum_times(al, a, CONSTANT_TERM(ratio));
}

Sum *sum_mul(Algebra *al, Sum *a, Sum *b) {
    return sum_of_term(al, term_mul(al, sum_as_term(al, a), sum_as_term(al, b)));
}

Sum *sum_div(Algebra *al, Sum *a, Sum *b) {
    return sum_of_term(al, term_div(al, sum_as_term(al, a), sum_as_term(al, b)));
}

static Term whole_number_raised(Algebra *al, int64_t n, Ratio power) {
    Term result = CONSTANT_TERM(WHOLE(1));
    for (int64_t prime = 2; n > 1; prime++) {
        prime = prime > LARGEST_TRIAL_PRIME || prime * prime > n ? n : prime;
        for (; n % prime == 0; n /= prime) {
            result = term_mul(al, result, term_of(al, sum_group(al, sum_of_ratio(al, WHOLE(prime))), power));
        }
    }
    return result;
}

// For a factor that is not negative.
static Term factor_raised(Algebra *al, Factor factor, Ratio power) {
    power = ratio_mul(factor.power, power);
    bool keeps_sign = factor.kernel->sign != SIGN_UNKNOWN || !ratio_is_whole(factor.power) ||
                      (ratio_is_whole(power) && !ratio_is_odd(power));
    if (keeps_sign) {
        return term_of(al, factor.kernel, power);
    }
    return sum_as_term(al, sum_raise(al, sum_function(al, OP_ABS, sum_of_kernel(al, factor.kernel, WHOLE(1))), power));
}

// A root takes positive factors out of a product. The others come out only if each is known not to be negative, or
// there is just one, which the root then shows not to be.
static Sum *root_of_term(Algebra *al, Term term, Ratio power) {
    Term outside = CONSTANT_TERM(WHOLE(1)), inside = CONSTANT_TERM(term.coefficient);
    if (!term.coefficient.is_decimal) {
        outside = term_div(al, whole_number_raised(al, llabs(term.coefficient.top), power),
                           whole_number_raised(al, term.coefficient.bottom, power));
        inside.coefficient = WHOLE(term.coefficient.top < 0 ? -1 : 1);
    }
    bool splits = term.coefficient.top > 0;
    for (int i = 0; i < term.count; i++) {
        splits &= factor_sign(term.factor[i]) != SIGN_UNKNOWN;
    }
    for (int i = 0; i < term.count; i++) {
        Factor f = term.factor[i];
        if (splits || factor_sign(f) == SIGN_POSITIVE) {
            outside = term_mul(al, outside, factor_raised(al, f, power));
        } else {
            inside = term_mul(al, inside, term_of(al, f.kernel, f.power));
        }
    }
    if (inside.count == 1 && ratio_is_odd(inside.factor[0].power) && !inside.coefficient.is_decimal) {
        power = ratio_mul(power, inside.factor[0].power);
        inside = term_mul(al, CONSTANT_TERM(inside.coefficient), term_of(al, inside.factor[0].kernel, WHOLE(1)));
    }
    if (inside.count || !ratio_is(inside.coefficient, 1)) {
        Sum *radicand = sum_of_term(al, inside);
        Kernel *kernel = sum_kernel(radicand);
        outside = term_mul(al, outside, term_of(al, kernel ? kernel : sum_group(al, radicand), power));
    }
    return sum_of_term(al, outside);
}

Sum *sum_raise(Algebra *al, Sum *a, Ratio power) {
    Term term = sum_as_term(al, a);
    if (!term.coefficient.bottom || !power.bottom) {
        return nullptr;
    }
    if (ratio_is_whole(power)) {
        return sum_of_term(al, term_raise(al, term, power.top));
    }
    if (a->count == 0) {
        return power.top > 0 ? a : nullptr;
    }
    return root_of_term(al, term, power);
}
