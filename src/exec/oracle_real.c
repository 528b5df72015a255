#include "exec/oracle_real.h"

#include "base/library.h"
#include "base/number.h"
#include "ops/scalar.h"

#include <mpfr.h>
#include <stdlib.h>

// In (0, 1), and the same on every run.
static double draw(Arithmetic *self) {
    return op_uniform(self->rounding, 0, (double)self->draws++);
}

double arithmetic_blur(Arithmetic *arithmetic, double value, double amount) {
    if (arithmetic->rounding == ROUND_NEAREST) {
        return value;
    }
    double share = draw(arithmetic) - 0.5;
    return value * (1 + amount * (share + copysign(0.5, share)));
}

// float64.

static double plain_get(const Real *number) {
    return *(const double *)number;
}

static void plain_set(Real *out, double value) {
    *(double *)out = value;
}

static void plain_prepare(const Arithmetic *, Real *number) {
    plain_set(number, 0);
}

static void plain_set_pi(Real *out) {
    plain_set(out, M_PI);
}

static double plain_log2_size(const Real *number) {
    return log2(fabs(plain_get(number)));
}

static bool plain_holds(Op comparison, const Real *a, const Real *b) {
    return op_apply(comparison, plain_get(a), plain_get(b), 0) != 0;
}

static void plain_apply(Arithmetic *, Op op, Real *out, const Real *a, const Real *b, const Real *c) {
    plain_set(out, op_apply(op, plain_get(a), b ? plain_get(b) : 0, c ? plain_get(c) : 0));
}

// MPFR. Each number's digits lie right after it, so that an array is one block.

#define MPFR_FUNCTIONS(X) X(set_d) X(set_str) X(const_pi) X(get_d) X(get_d_2exp) X(cmp3) X(fmod) X(lgamma) X(digamma)
#define MPFR_FIELD(name) typeof(mpfr_##name) *(name);

typedef int PreciseUnary(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
typedef int PreciseBinary(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);

static struct {
    bool loaded;
    MPFR_FUNCTIONS(MPFR_FIELD)
    void *of_op[OP_COUNT];
} mpfr;

// Reducing an angle takes as many digits of pi as the angle has before its point.
constexpr double LARGEST_ANGLE_BITS = 4096;

// How far off a result in float64 may be.
constexpr double FALLBACK_DOUBT = 0x1p-42;

enum : uint8_t { FIRST, SECOND, ONE, SPARE_COUNT };

static bool load_mpfr(Diag *diag) {
    static Library library = {.file = "libmpfr.so.6", .package = "libmpfr6"};
    if (mpfr.loaded) {
        return true;
    }
    bool found = true;
#define MPFR_LOAD(name)                                                          \
    mpfr.name = found ? library_symbol(diag, &library, "mpfr_" #name) : nullptr; \
    found = mpfr.name;
    MPFR_FUNCTIONS(MPFR_LOAD)
    for (int op = 0; found && op < OP_COUNT; op++) {
        if (op_info[op].precise) {
            mpfr.of_op[op] = library_symbol(diag, &library, op_info[op].precise);
            found = mpfr.of_op[op];
        }
    }
    mpfr.loaded = found;
    return found;
}

static void precise_prepare(const Arithmetic *self, Real *number) {
    mpfr_ptr head = (mpfr_ptr)number;
    mpfr_custom_init_set(head, MPFR_ZERO_KIND, 0, self->bits, head + 1);
}

static void precise_set(Real *out, double value) {
    mpfr.set_d((mpfr_ptr)out, value, MPFR_RNDN);
}

static void precise_set_decimal(Real *out, double value) {
    if (!isfinite(value) || (value == trunc(value) && fabs(value) < 0x1p53)) {
        precise_set(out, value);
    } else {
        mpfr.set_str((mpfr_ptr)out, number_exact(value).text, 10, MPFR_RNDN);
    }
}

static void precise_set_pi(Real *out) {
    mpfr.const_pi((mpfr_ptr)out, MPFR_RNDN);
}

static double precise_get(const Real *number) {
    return mpfr.get_d((mpfr_srcptr)number, MPFR_RNDN);
}

// A float64 with the number's sign, which is 0, infinite or nan only where the number is.
static double precise_fraction(const Real *number, long *exponent) {
    *exponent = 0;
    return mpfr.get_d_2exp(exponent, (mpfr_srcptr)number, MPFR_RNDN);
}

static double likeness(const Real *number) {
    long exponent;
    return number ? precise_fraction(number, &exponent) : 0;
}

static double precise_log2_size(const Real *number) {
    long exponent;
    double size = log2(fabs(precise_fraction(number, &exponent)));
    return isfinite(size) ? size + (double)exponent : size;
}

static bool precise_holds(Op comparison, const Real *a, const Real *b) {
    mpfr_srcptr x = (mpfr_srcptr)a, y = (mpfr_srcptr)b;
    double order = mpfr_nan_p(x) || mpfr_nan_p(y) ? NAN : (double)mpfr.cmp3(x, y, 1);
    return op_apply(comparison, order, 0, 0) != 0;
}

static mpfr_rnd_t direction(const Arithmetic *self) {
    static const mpfr_rnd_t directions[] = {MPFR_RNDN, MPFR_RNDZ, MPFR_RNDA};
    return directions[self->rounding];
}

static Real *spare(Arithmetic *self, int k) {
    return real_at((Reals){(char *)(self + 1), self->size}, k);
}

// `inexact` is what the MPFR function that made the number returned.
static void scramble(Arithmetic *self, Real *number, int inexact) {
    mpfr_ptr head = (mpfr_ptr)number;
    if (inexact && self->rounding != ROUND_NEAREST && mpfr_regular_p(head)) {
        mp_limb_t noise = 1 + (mp_limb_t)(draw(self) * 0x1p24), unused = -(mp_limb_t)self->bits % GMP_NUMB_BITS;
        *(mp_limb_t *)mpfr_custom_get_significand(head) ^= noise << unused;
    }
}

// exp(-|a|), which cannot overflow.
static Real *decay(Arithmetic *self, const Real *a) {
    Real *small = spare(self, FIRST);
    real_unary(self, OP_ABS, small, a);
    real_unary(self, OP_NEG, small, small);
    real_unary(self, OP_EXP, small, small);
    return small;
}

// The operations that MPFR has no function for.
static void precise_compose(Arithmetic *self, Op op, Real *out, const Real *a, const Real *b, const Real *c) {
    Real *first = spare(self, FIRST), *second = spare(self, SECOND), *one = spare(self, ONE);
    switch (op) {
    case OP_AND:
    case OP_OR:
    case OP_NOT:
    case OP_SIGN:
    case OP_ISNAN: precise_set(out, op_apply(op, likeness(a), likeness(b), 0)); return;
    case OP_IF: real_copy(self, out, likeness(a) != 0 ? b : c); return;
    case OP_MAX:
    case OP_MIN:
        real_copy(self, out, precise_holds(op == OP_MAX ? OP_GT : OP_LT, a, b) || isnan(likeness(a)) ? a : b);
        return;
    case OP_MOD:
        mpfr.fmod((mpfr_ptr)first, (mpfr_srcptr)a, (mpfr_srcptr)b, direction(self));
        precise_set(second, 0);
        real_binary(self, OP_ADD, out, first, likeness(first) * likeness(b) < 0 ? b : second);
        return;
    case OP_TANH_SLOPE:
        real_unary(self, OP_COSH, first, a);
        real_binary(self, OP_MUL, first, first, first);
        real_binary(self, OP_DIV, out, one, first);
        return;
    case OP_SIGMOID:
        real_binary(self, OP_ADD, second, one, decay(self, a));
        real_binary(self, OP_DIV, out, likeness(a) >= 0 ? one : first, second);
        return;
    case OP_SOFTPLUS:
        real_unary(self, OP_LOG1P, first, decay(self, a));
        precise_set(second, 0);
        real_binary(self, OP_ADD, out, first, likeness(a) > 0 ? a : second);
        return;
    case OP_LGAMMA: {
        int sign;
        scramble(self, out, mpfr.lgamma((mpfr_ptr)out, &sign, (mpfr_srcptr)a, direction(self)));
        return;
    }
    default: break;
    }
    if (op_is_comparison(op)) {
        precise_set(out, precise_holds(op, a, b));
    } else if (op == OP_POLYGAMMA && likeness(a) == 0) {
        scramble(self, out, mpfr.digamma((mpfr_ptr)out, (mpfr_srcptr)b, direction(self)));
    } else if (op == OP_POLYGAMMA) {
        self->fell_back = true;
        double value = op_polygamma(precise_get(a), arithmetic_blur(self, precise_get(b), FALLBACK_DOUBT / 64));
        precise_set(out, arithmetic_blur(self, value, FALLBACK_DOUBT));
    } else {
        precise_set(out, op_apply(op, precise_get(a), b ? precise_get(b) : 0, c ? precise_get(c) : 0));
    }
}

static void precise_apply(Arithmetic *self, Op op, Real *out, const Real *a, const Real *b, const Real *c) {
    if (op >= OP_SIN && op <= OP_COT && precise_log2_size(a) > LARGEST_ANGLE_BITS) {
        precise_set(out, NAN);
    } else if (!mpfr.of_op[op]) {
        precise_compose(self, op, out, a, b, c);
    } else if (op_info[op].arity == 1) {
        scramble(self, out, ((PreciseUnary *)mpfr.of_op[op])((mpfr_ptr)out, (mpfr_srcptr)a, direction(self)));
    } else {
        scramble(self, out,
                 ((PreciseBinary *)mpfr.of_op[op])((mpfr_ptr)out, (mpfr_srcptr)a, (mpfr_srcptr)b, direction(self)));
    }
}

Arithmetic *arithmetic_new(Diag *diag, int bits) {
    if (bits == FLOAT64_BITS) {
        Arithmetic plain = {.bits = bits,
                            .size = sizeof(double),
                            .prepare = plain_prepare,
                            .set = plain_set,
                            .set_decimal = plain_set,
                            .set_pi = plain_set_pi,
                            .get = plain_get,
                            .log2_size = plain_log2_size,
                            .holds = plain_holds,
                            .apply = plain_apply};
        return g_memdup2(&plain, sizeof plain);
    }
    if (!load_mpfr(diag)) {
        return nullptr;
    }
    size_t size = sizeof(mpfr_t) + mpfr_custom_get_size(bits);
    Arithmetic *self = g_malloc(sizeof *self + SPARE_COUNT * size);
    *self = (Arithmetic){.bits = bits,
                         .size = size,
                         .prepare = precise_prepare,
                         .set = precise_set,
                         .set_decimal = precise_set_decimal,
                         .set_pi = precise_set_pi,
                         .get = precise_get,
                         .log2_size = precise_log2_size,
                         .holds = precise_holds,
                         .apply = precise_apply};
    for (int k = 0; k < SPARE_COUNT; k++) {
        precise_prepare(self, spare(self, k));
    }
    precise_set(spare(self, ONE), 1);
    return self;
}

bool reals_new(Diag *diag, const Arithmetic *arithmetic, int64_t count, Reals *out) {
    double words = (double)count * (double)arithmetic->size / sizeof(double);
    *out = (Reals){(char *)doubles_new(diag, (int64_t)fmin(words, 0x1p60)), arithmetic->size};
    for (int64_t k = 0; out->bytes && k < count; k++) {
        arithmetic->prepare(arithmetic, real_at(*out, k));
    }
    return out->bytes;
}

void reals_clear(Reals *reals) {
    g_clear_pointer(&reals->bytes, free);
}

void reals_fill(const Arithmetic *arithmetic, Reals reals, int64_t count, double value) {
    for (int64_t k = 0; k < count; k++) {
        arithmetic->set(real_at(reals, k), value);
    }
}
