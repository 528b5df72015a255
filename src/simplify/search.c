// Tries a few forms of a sum, and keeps the shortest.
#include "simplify/algebra.h"

#include <string.h>

// In terms made.
constexpr int64_t WORK_PER_SEARCH = 60'000;
constexpr int MAX_SEARCH_DEPTH = 12;
constexpr int MAX_GROUPED_TERMS = 40;
constexpr int MAX_PAIRED_TERMS = 5;
constexpr int MAX_WAVE_TERMS = 8;

// Which identities could apply.
typedef struct {
    int sides;        // trigonometric and hyperbolic factors
    bool has_derived; // a function that a mode spells out

    bool has_hyperbola;
    bool has_exp;
    bool has_angles; // more than one
    const Sum *angle, *logged;
    int degree; // the most sides that multiplying out could bring into one term
} Survey;

static void survey(const Sum *sum, Survey *s) {
    int most = 0;
    for (int i = 0; i < sum->count; i++) {
        int degree = 0;
        for (int k = 0; k < sum->term[i].count; k++) {
            Factor f = sum->term[i].factor[k];
            Op op = f.kernel->kind == KERNEL_FUNCTION ? f.kernel->op : OP_ADD;
            bool is_side = (op >= OP_SIN && op <= OP_COT) || (op >= OP_SINH && op <= OP_TANH);
            s->degree = is_side;
            if (f.kernel->kind == KERNEL_GROUP) {
                survey(f.kernel->inner, s);
            }
            // A denominator multiplies the other terms too.
            degree += s->degree * (ratio_is(f.power, 1) ? 1 : 2);
            if (op == OP_LOG) {
                s->has_derived |= s->logged && s->logged != f.kernel->inner;
                s->logged = f.kernel->inner;
            }
            if (op >= OP_SIN && op <= OP_COT) {
                s->has_angles |= s->angle && s->angle != f.kernel->inner;
                s->angle = f.kernel->inner;
            }
            s->sides += is_side;
            s->has_derived |= (op >= OP_TAN && op <= OP_COT) || op == OP_TANH || op == OP_LOG2 || op == OP_LOG10;

            s->has_hyperbola |= op >= OP_SINH && op <= OP_TANH;
            s->has_exp |= f.kernel->kind == KERNEL_EXPONENTIAL;
        }
        most = MIN(MAX(most, degree), 2);
    }
    s->degree = most;
}

static bool mode_applies(Mode mode, const Survey *s) {
    switch (mode) {
    case MODE_COSINES:
    case MODE_SINES: return s->degree > 1;
    case MODE_ONLY_COSINES:
    case MODE_ONLY_SINES: return s->has_derived;
    case MODE_SMALL_COSINES:
    case MODE_SMALL_SINES: return s->has_angles;

    case MODE_EXPONENTIALS: return s->has_hyperbola && (s->has_exp || s->sides > 1);
    default: return true;
    }
}

// How many names a polynomial in plain names has: 1, or 2 for more; 0 for any other sum.
static int polynomial_names(const Sum *sum) {
    const Kernel *name = nullptr;
    int names = 1;
    for (int i = 0; i < sum->count; i++) {
        for (int k = 0; k < sum->term[i].count; k++) {
            Factor f = sum->term[i].factor[k];
            if (f.kernel->kind != KERNEL_LEAF || f.kernel->written.cost > ATOM_COST || !ratio_is_whole(f.power) ||
                f.power.top < 0) {
                return 0;
            }
            names = name && name != f.kernel ? 2 : names;
            name = f.kernel;
        }
    }
    return names;
}

// Adds two forms without multiplying anything out.
static Sum *beside(Algebra *al, Sum *a, Sum *b) {
    if (!a || !b || !a->count || !b->count) {
        return sum_add(al, a, b);
    }
    g_autofree Term *terms = g_new(Term, a->count + b->count);
    memcpy(terms, a->term, a->count * sizeof *terms);
    memcpy(terms + a->count, b->term, b->count * sizeof *terms);
    return sum_of_terms(al, a->count + b->count, terms);
}

static Sum *each_polished(Algebra *al, Sum *sum) {
    if (!sum) {
        return nullptr;
    }
    g_autoptr(GArray) terms = g_array_new(false, false, sizeof(Term));
    for (int i = 0; i < sum->count; i++) {
        Sum *polished = term_polish(al, sum->term[i]);
        if (!polished) {
            return sum;
        }
        g_array_append_vals(terms, polished->term, polished->count);
    }
    Sum *result = terms->len == 1 ? sum_of_term(al, g_array_index(terms, Term, 0))
                                  : sum_of_terms(al, terms->len, (Term *)terms->data);
    return result ? result : sum;
}

// Shortens the terms in `chosen`, a bit for each, apart from the others.
static Sum *split(Algebra *al, const Sum *sum, uint64_t chosen) {
    Term part[2][MAX_GROUPED_TERMS];
    int count[2] = {};
    for (int i = 0; i < sum->count; i++) {
        int side = chosen >> i & 1;
        part[side][count[side]++] = sum->term[i];
    }
    return beside(al, sum_shortest(al, sum_of_terms(al, count[1], part[1])),
                  sum_shortest(al, sum_of_terms(al, count[0], part[0])));
}

// The terms that share the kernel which would save most if it were written once.
static uint64_t best_sharing(Algebra *al, const Sum *sum) {
    uint64_t best = 0;
    int most = 0;
    for (int i = 0; i < sum->count; i++) {
        for (int k = 0; k < sum->term[i].count; k++) {
            Factor f = sum->term[i].factor[k];
            uint64_t sharing = 0;
            int count = 0;
            for (int j = 0; j < sum->count; j++) {
                Ratio power = term_power(sum->term[j], f.kernel);
                bool shares = power.top && (power.top < 0) == (f.power.top < 0);
                sharing |= (uint64_t)shares << j;
                count += shares;
            }
            if (count > 1 && count < sum->count) {
                int saved = (count - 1) * sum_write(al, sum_of_kernel(al, f.kernel, WHOLE(1))).cost;
                best = saved > most ? sharing : best;
                most = MAX(most, saved);
            }
        }
    }
    return best;
}

// Nobody writes a polynomial in one name in Horner's form, so those are left whole.
static Sum *regrouped(Algebra *al, Sum *sum, bool tries_pairs) {
    Sum *best = each_polished(al, sum);
    if (!sum || sum->count < 3 || sum->count > MAX_GROUPED_TERMS || polynomial_names(sum) == 1) {
        return best;
    }
    uint64_t sharing = best_sharing(al, sum);
    best = sharing ? sum_shorter(al, best, split(al, sum, sharing)) : best;
    for (int i = 0; tries_pairs && sum->count <= MAX_PAIRED_TERMS && i < sum->count; i++) {
        for (int k = 0; k < i && !algebra_is_spent(al); k++) {
            Sum *pair = sum_of_terms(al, 2, (Term[]){sum->term[i], sum->term[k]});
            if (sum_write(al, sum_shortest(al, pair)).cost < sum_write(al, each_polished(al, pair)).cost - ATOM_COST) {
                best = sum_shorter(al, best, split(al, sum, (uint64_t)1 << i | (uint64_t)1 << k));
            }
        }
    }
    return best;
}

// Multiplies out the brackets that have no power.
static Sum *distributed(Algebra *al, Sum *sum) {
    Sum *result = sum_of_ratio(al, WHOLE(0));
    for (int i = 0; result && i < sum->count && !algebra_is_spent(al); i++) {
        Term term = sum->term[i];
        const Kernel *longest = nullptr;
        for (int k = 0; k < term.count; k++) {
            const Kernel *kernel = term.factor[k].kernel;
            if (kernel->kind == KERNEL_GROUP && ratio_is(term.factor[k].power, 1) &&
                (!longest || kernel->inner->weight > longest->inner->weight)) {
                longest = kernel;
            }
        }
        Sum *part = longest ? sum_times(al, longest->inner, term_without(al, term, longest)) : sum_of_term(al, term);
        result = sum_add(al, result, part);
    }
    return algebra_is_spent(al) ? nullptr : result;
}

static Sum *common_factor_out(Algebra *al, Sum *sum) {
    if (sum->count < 2) {
        return nullptr;
    }
    Term common = sum_common(al, sum), shared = CONSTANT_TERM(sum_content(sum));
    for (int i = 0; i < common.count; i++) {
        bool is_everywhere = true;
        for (int k = 0; k < sum->count; k++) {
            is_everywhere &= term_power(sum->term[k], common.factor[i].kernel).top != 0;
        }
        if (is_everywhere) {
            shared = term_mul(al, shared, term_of(al, common.factor[i].kernel, common.factor[i].power));
        }
    }
    return term_polish(al, term_mul(al, shared, sum_as_term(al, sum_times(al, sum, term_raise(al, shared, -1)))));
}

static Sum *search(Algebra *al, Sum *sum) {
    Survey found = {};
    survey(sum, &found);
    // Normal forms come first, since they find the large cancellations, and the rest may spend the budget.
    Sum *normal[MODE_COUNT] = {}, *best = sum;
    for (Mode mode = 0; mode < MODE_COUNT; mode++) {
        normal[mode] = mode_applies(mode, &found) ? sum_normal(al, sum, mode) : nullptr;
        if (normal[mode] && !normal[mode]->count) {
            return normal[mode];
        }
        if (normal[mode] && sum_write(al, normal[mode]).cost * 2 < sum_write(al, best).cost) {
            best = each_polished(al, normal[mode]);
        }
    }
    Sum *apart = sum->count > 1 || sum->depth > 1 ? sum_split_roots(al, sum) : nullptr;
    bool has_collapsed = best != sum;
    Sum *own = has_collapsed ? sum : each_polished(al, sum);
    best = sum_shorter(al, own, best);
    best = has_collapsed ? best : sum_shorter(al, best, common_factor_out(al, sum_on_lowest_powers(al, sum)));
    for (Mode mode = 0; mode < MODE_COUNT; mode++) {
        best = sum_shorter(al, best, each_polished(al, normal[mode]));
    }
    for (Mode mode = 0; mode < MODE_COUNT; mode++) {
        Sum *expanded = sum_expand(al, normal[mode], MODE_PLAIN);
        if (expanded && expanded->count * ATOM_COST < sum_write(al, best).cost) {
            bool regroups = al->depth == 1 && mode == MODE_PLAIN && !polynomial_names(expanded);
            best = sum_shorter(al, best, regroups ? regrouped(al, expanded, false) : each_polished(al, expanded));
        }
        if (mode == MODE_COSINES && expanded && expanded->count <= MAX_WAVE_TERMS) {
            best = sum_shorter(al, best, sum_as_waves(al, expanded));
        }
    }
    best = sum_shorter(al, best,
                       each_polished(al, sum_normal(al, apart, found.degree > 1 ? MODE_ONLY_COSINES : MODE_PLAIN)));
    if (!has_collapsed) {

        best = sum_shorter(al, best, regrouped(al, sum, true));
        Sum *opened = distributed(al, sum);
        if (opened && opened != sum && opened->count <= 2 * MAX_PAIRED_TERMS) {
            best = sum_shorter(al, best, al->depth <= 2 ? sum_shortest(al, opened) : regrouped(al, opened, false));
        }
    }
    // The form at hand is kept unless another is clearly shorter: 3*x^2 + 2*x is as good as x*(3*x + 2).
    int allowance = sum->count > 1 && polynomial_names(sum) ? ATOM_COST - 1 : 3;
    return sum_write(al, own).cost <= sum_write(al, best).cost + allowance ? own : best;
}

Sum *sum_shortest(Algebra *al, Sum *sum) {
    if (!sum || sum->shortest) {
        return sum ? sum->shortest : nullptr;
    }
    if (al->depth == 0) {
        al->limit = MIN(al->work + WORK_PER_SEARCH, al->budget);
    }
    if (sum->weight <= 2 || algebra_is_spent(al) || al->depth >= MAX_SEARCH_DEPTH) {
        return sum->weight == 2 && !algebra_is_spent(al) && sum->count == 1 ? each_polished(al, sum) : sum;
    }
    // A search that comes back to this sum takes it as it is.
    sum->shortest = sum;
    al->depth++;
    sum->shortest = search(al, sum);
    al->depth--;
    return sum->shortest;
}
