// Products of sines and cosines as sums: 2*sin(a)*cos(b) is sin(a + b) + sin(a - b).
#include "simplify/algebra.h"

constexpr int MAX_WAVE_POWER = 8;

typedef struct {
    Op sine, cosine;
} Family;

static bool is_wave(Factor f, Family family) {
    return f.kernel->kind == KERNEL_FUNCTION && (f.kernel->op == family.sine || f.kernel->op == family.cosine) &&
           ratio_is_whole(f.power) && f.power.top > 0 && f.power.top <= MAX_WAVE_POWER;
}

// Gives an angle and its negation the same kernel.
static Sum *wave(Algebra *al, Op op, Sum *angle, bool is_odd) {
    bool turns = angle && angle->count && angle->term[0].coefficient.top < 0;
    Sum *value = sum_function(al, op, turns ? sum_scale(al, angle, WHOLE(-1)) : angle);
    return sum_scale(al, value, WHOLE(turns && is_odd ? -1 : 1));
}

// `b` may be null, for 1.
static Sum *product_of_waves(Algebra *al, const Kernel *a, const Kernel *b, Family family) {
    bool a_is_sine = a->op == family.sine;
    if (!b) {
        return wave(al, a->op, a->inner, a_is_sine);
    }
    bool b_is_sine = b->op == family.sine, is_odd = a_is_sine != b_is_sine;
    Op op = is_odd ? family.sine : family.cosine;
    Sum *first = wave(al, op, sum_add(al, a->inner, b->inner), is_odd);
    Sum *second = wave(al, op, sum_sub(al, a->inner, b->inner), is_odd);
    bool is_negated = a_is_sine && b_is_sine && family.sine == OP_SIN;
    return sum_scale(al, (b_is_sine ? sum_sub : sum_add)(al, first, second), is_negated ? ratio_neg(HALF) : HALF);
}

// Each term of `sum` has at most one wave, to the first power.
static Sum *times_wave(Algebra *al, const Sum *sum, const Kernel *kernel, Family family) {
    Sum *result = sum && !algebra_is_spent(al) ? sum_of_ratio(al, WHOLE(0)) : nullptr;
    for (int i = 0; result && i < sum->count; i++) {
        Term term = sum->term[i];
        const Kernel *other = nullptr;
        for (int k = 0; k < term.count; k++) {
            other =
                is_wave(term.factor[k], family) && ratio_is(term.factor[k].power, 1) ? term.factor[k].kernel : other;
        }
        Sum *product = product_of_waves(al, kernel, other, family);
        result = sum_add(al, result, sum_times(al, product, term_without(al, term, other)));
    }
    return result;
}

static Sum *family_as_waves(Algebra *al, Sum *sum, Family family) {
    Sum *result = sum ? sum_of_ratio(al, WHOLE(0)) : nullptr;
    for (int i = 0; result && i < sum->count; i++) {
        Term rest = sum->term[i];
        Sum *waves = sum_of_ratio(al, WHOLE(1));
        for (int k = 0; k < sum->term[i].count; k++) {
            Factor f = sum->term[i].factor[k];
            if (is_wave(f, family)) {
                rest = term_without(al, rest, f.kernel);
                for (int n = 0; n < f.power.top; n++) {
                    waves = times_wave(al, waves, f.kernel, family);
                }
            }
        }
        result = sum_add(al, result, sum_times(al, waves, rest));
    }
    return result;
}

Sum *sum_as_waves(Algebra *al, Sum *sum) {
    static const Family families[] = {{OP_SIN, OP_COS}, {OP_SINH, OP_COSH}};
    for (size_t n = 0; n < G_N_ELEMENTS(families); n++) {
        int64_t most = 0;
        for (int i = 0; sum && i < sum->count; i++) {
            int64_t degree = 0;
            for (int k = 0; k < sum->term[i].count; k++) {
                degree += is_wave(sum->term[i].factor[k], families[n]) ? sum->term[i].factor[k].power.top : 0;
            }
            most = MAX(most, degree);
        }
        sum = most > 1 ? family_as_waves(al, sum, families[n]) : sum;
    }
    return sum;
}
