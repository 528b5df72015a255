// Operations on one SIMD register of doubles, as wide as the compiler's target allows. The tile kernels include this
// file and compiled plans quote it, so it stands alone and keeps to what GCC and Clang have long understood.
//
// `n` is how many lanes count, from 1 to LANES. Memory past them is never touched.
#pragma once

#ifdef __AVX512DQ__
#define LANES 8
#define EACH_LANE(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7)
#define LIBMVEC(signature) _ZGVeN8##signature
#elif defined(__AVX2__)
#define LANES 4
#define EACH_LANE(f) f(0), f(1), f(2), f(3)
#define LIBMVEC(signature) _ZGVdN4##signature
#else
#define LANES 2
#define EACH_LANE(f) f(0), f(1)
#define LIBMVEC(signature) _ZGVbN2##signature
#endif

#define LANE_FUNCTION static inline __attribute__((always_inline, unused))

typedef double Lanes __attribute__((vector_size(8 * LANES)));
typedef double LooseLanes __attribute__((vector_size(8 * LANES), aligned(8)));
typedef long long Mask __attribute__((vector_size(8 * LANES)));
typedef unsigned long long Bits __attribute__((vector_size(8 * LANES)));

#define LANE_NUMBER(l) (l)
#define LANE_NUMBERS ((Lanes){EACH_LANE(LANE_NUMBER)})

LANE_FUNCTION Lanes lanes_of(double x) {
#define SAME(l) x
    return (Lanes){EACH_LANE(SAME)};
}

LANE_FUNCTION Lanes lanes_choose(Mask mask, Lanes yes, Lanes no) {
    return (Lanes)((mask & (Mask)yes) | (~mask & (Mask)no));
}

LANE_FUNCTION Lanes lanes_truth(Mask mask) {
    return lanes_choose(mask, lanes_of(1), lanes_of(0));
}

LANE_FUNCTION int mask_any(Mask mask) {
#if LANES == 8
    return __builtin_ia32_cvtq2mask512(mask) != 0;
#elif LANES == 4
    return __builtin_ia32_movmskpd256((Lanes)mask) != 0;
#else
    return (mask[0] | mask[1]) != 0;
#endif
}

LANE_FUNCTION Lanes lanes_abs(Lanes a) {
    return (Lanes)((Bits)a & 0x7fffffffffffffffU);
}

// The first n lanes, and `rest` in the others.
LANE_FUNCTION Lanes lanes_first(Lanes v, long n, double rest) {
    if (__builtin_constant_p(n) && n == LANES) {
        return v;
    }
    return lanes_choose((Mask)(LANE_NUMBERS < (double)n), v, lanes_of(rest));
}

// Memory.

LANE_FUNCTION Lanes lanes_gather(const double *from, long stride, long n) {
#define PICK(l) from[((l) < n ? (l) : 0) * stride]
    return (Lanes){EACH_LANE(PICK)};
}

// Spare lanes hold something harmless, which keeps library functions off their slow paths.
LANE_FUNCTION Lanes lanes_load(const double *from, long stride, long n) {
    if (stride == 0) {
        return lanes_of(*from);
    }
    if (stride == 1 && n == LANES) {
        return *(const LooseLanes *)from;
    }
#if LANES == 8
    if (stride == 1) {
        return __builtin_ia32_loadupd512_mask(from, lanes_of(1), (1U << n) - 1);
    }
#endif
    return lanes_gather(from, stride, n);
}

LANE_FUNCTION void lanes_store(double *to, long stride, long n, Lanes v) {
    if (stride == 1 && n == LANES) {
        *(LooseLanes *)to = v;
        return;
    }
#if LANES == 8
    if (stride == 1) {
        __builtin_ia32_storeupd512_mask(to, v, (1U << n) - 1);
        return;
    }
#endif
#define PUT(l) ((l) < n ? to[(l) * stride] = v[l] : 0)
    (void)(EACH_LANE(PUT));
}

// The rows of ops/table.h that have a form on lanes: X(id, arity, value). The others go lane by lane.

#ifdef __x86_64__
#define LIBRARY_1(name)                                    \
    __attribute__((const)) Lanes LIBMVEC(v_##name)(Lanes); \
    LANE_FUNCTION Lanes vector_##name(Lanes a) {           \
        return LIBMVEC(v_##name)(a);                       \
    }
#define LIBRARY_2(name)                                            \
    __attribute__((const)) Lanes LIBMVEC(vv_##name)(Lanes, Lanes); \
    LANE_FUNCTION Lanes vector_##name(Lanes a, Lanes b) {          \
        return LIBMVEC(vv_##name)(a, b);                           \
    }
#else
#define LIBRARY_1(name)                                                 \
    LANE_FUNCTION Lanes vector_##name(Lanes a) {                        \
        return (Lanes){__builtin_##name(a[0]), __builtin_##name(a[1])}; \
    }
#define LIBRARY_2(name)                                                             \
    LANE_FUNCTION Lanes vector_##name(Lanes a, Lanes b) {                           \
        return (Lanes){__builtin_##name(a[0], b[0]), __builtin_##name(a[1], b[1])}; \
    }
#endif

// clang-format off
// NOLINTBEGIN(bugprone-reserved-identifier): these are libmvec's names
LIBRARY_1(exp) LIBRARY_1(expm1) LIBRARY_1(log) LIBRARY_1(log2) LIBRARY_1(log10) LIBRARY_1(log1p) LIBRARY_1(cbrt)
LIBRARY_1(sin) LIBRARY_1(cos) LIBRARY_1(tan) LIBRARY_1(asin) LIBRARY_1(acos) LIBRARY_1(atan) LIBRARY_1(erf)
LIBRARY_1(sinh) LIBRARY_1(cosh) LIBRARY_1(tanh) LIBRARY_1(asinh) LIBRARY_1(acosh) LIBRARY_1(atanh) LIBRARY_1(erfc)
LIBRARY_2(pow) LIBRARY_2(hypot) LIBRARY_2(atan2)
// NOLINTEND(bugprone-reserved-identifier)

#define LANE_SQRT(l) __builtin_sqrt(a[l])
#define LANE_FLOOR(l) __builtin_floor(a[l])
#define LANE_CEIL(l) __builtin_ceil(a[l])

#define MASK_OPS(X) \
    X(LT, 2, a < b) X(LE, 2, a <= b) X(GT, 2, a > b) X(GE, 2, a >= b) X(EQ, 2, a == b) X(NE, 2, a != b) \
    X(AND, 2, (a != 0) & (b != 0)) X(OR, 2, (a != 0) | (b != 0)) X(NOT, 1, a == 0) X(ISNAN, 1, a != a)

#define LANE_OPS(X) \
    X(ADD, 2, a + b) X(SUB, 2, a - b) X(MUL, 2, a * b) X(DIV, 2, a / b) X(NEG, 1, -a) X(STOP, 1, a) \
    X(IF, 3, lanes_choose((Mask)(a != 0), b, c)) \
    X(MAX, 2, lanes_choose((Mask)((a > b) | (a != a)), a, b)) \
    X(MIN, 2, lanes_choose((Mask)((a < b) | (a != a)), a, b)) \
    X(ABS, 1, lanes_abs(a)) \
    X(SIGN, 1, lanes_choose((Mask)(a > 0), lanes_of(1), lanes_choose((Mask)(a < 0), lanes_of(-1), a * 0.0 + 0.0))) \
    X(SQRT, 1, ((Lanes){EACH_LANE(LANE_SQRT)})) \
    X(FLOOR, 1, ((Lanes){EACH_LANE(LANE_FLOOR)})) \
    X(CEIL, 1, ((Lanes){EACH_LANE(LANE_CEIL)})) \
    X(EXP, 1, lanes_exp(a)) X(EXPM1, 1, vector_expm1(a)) X(POW, 2, vector_pow(a, b)) X(CBRT, 1, vector_cbrt(a)) \
    X(LOG, 1, vector_log(a)) X(LOG2, 1, vector_log2(a)) X(LOG10, 1, vector_log10(a)) X(LOG1P, 1, vector_log1p(a)) \
    X(SIN, 1, lanes_sine(a, 0)) X(COS, 1, lanes_sine(a, 1)) X(TAN, 1, vector_tan(a)) \
    X(CSC, 1, 1 / lanes_sine(a, 0)) X(SEC, 1, 1 / lanes_sine(a, 1)) X(COT, 1, 1 / vector_tan(a)) \
    X(ASIN, 1, vector_asin(a)) X(ACOS, 1, vector_acos(a)) X(ATAN, 1, vector_atan(a)) X(ATAN2, 2, vector_atan2(a, b)) \
    X(SINH, 1, vector_sinh(a)) X(COSH, 1, vector_cosh(a)) X(TANH, 1, vector_tanh(a)) X(HYPOT, 2, vector_hypot(a, b)) \
    X(ASINH, 1, vector_asinh(a)) X(ACOSH, 1, vector_acosh(a)) X(ATANH, 1, vector_atanh(a)) \
    X(ERF, 1, vector_erf(a)) X(ERFC, 1, vector_erfc(a)) \
    X(TANH_SLOPE, 1, lanes_tanh_slope(lanes_exp(-2 * lanes_abs(a)))) \
    X(SIGMOID, 1, lanes_sigmoid(a, lanes_exp(-lanes_abs(a)))) \
    X(SOFTPLUS, 1, lanes_choose((Mask)(a > 0), a, lanes_of(0)) + vector_log1p(lanes_exp(-lanes_abs(a))))
// clang-format on

// exp, sin and cos are inline: a call to libmvec spills every register, and sin and cos share most of their work.
// Each is a Taylor series on a reduced argument. Rare arguments go to libmvec.

// Adding this rounds to a whole number, which is then in the low bits.
#define ROUNDER 0x1.8p52

                LANE_FUNCTION Lanes lanes_exp(Lanes a) {
    Lanes shifted = a * 0x1.71547652b82fep0 + ROUNDER, n = shifted - ROUNDER;
    Lanes r = (a - n * 0x1.62e42fefa4p-1) + n * 0x1.8432a1b0e2634p-43, r2 = r * r; // a - n log 2
    Lanes even = 1.0 / 2 + r2 * (1.0 / 24 +
                                 r2 * (1.0 / 720 + r2 * (1.0 / 40320 + r2 * (1.0 / 3628800 + r2 * (1.0 / 479001600)))));
    Lanes odd =
        1.0 / 6 +
        r2 * (1.0 / 120 + r2 * (1.0 / 5040 + r2 * (1.0 / 362880 + r2 * (1.0 / 39916800 + r2 * (1.0 / 6227020800)))));
    Lanes y = (Lanes)((Bits)(1 + (r + r2 * (even + r * odd))) + ((Bits)shifted << 52));
    Mask usual = (Mask)(lanes_abs(a) < 700);
    if (__builtin_expect(mask_any(~usual), 0)) {
        // libmvec is slow where the result is 0, which is every masked entry of a softmax.
        Mask rare = ~usual & ~(Mask)(a < -746);
        y = lanes_choose(usual, y, lanes_of(0));
        y = mask_any(rare) ? lanes_choose(rare, vector_exp(a), y) : y;
    }
    return y;
}

// sin(a + turns*pi/2).
LANE_FUNCTION Lanes lanes_sine(Lanes a, int turns) {
    Lanes shifted = a * 0x1.45f306dc9c883p-1 + ROUNDER, n = shifted - ROUNDER;
    // The first two parts of pi/2 have 33 bits, so their products with n are exact.
    Lanes r = ((a - n * 0x1.921fb544p0) - n * 0x1.0b4611a6p-34) - n * 0x1.3198a2e037073p-69, z = r * r;
    Lanes s = 1.0 / 39916800 - z * (1.0 / 6227020800 - z * (1.0 / 1307674368000 - z * (1.0 / 355687428096000)));
    Lanes c = 1.0 / 3628800 - z * (1.0 / 479001600 - z * (1.0 / 87178291200 - z * (1.0 / 20922789888000)));
    s = r - r * z * (1.0 / 6 - z * (1.0 / 120 - z * (1.0 / 5040 - z * (1.0 / 362880 - z * s))));
    c = 1 - z * (1.0 / 2 - z * (1.0 / 24 - z * (1.0 / 720 - z * (1.0 / 40320 - z * c))));
    Bits quarter = (Bits)shifted + turns;
    Lanes y = (Lanes)((Bits)lanes_choose((Mask)((quarter & 1) != 0), c, s) ^ (quarter >> 1 << 63));
    y = turns ? y : lanes_choose((Mask)(a == 0), a, y);
    Mask rare = (Mask)(lanes_abs(a) > 1e6);
    if (__builtin_expect(mask_any(rare), 0)) {
        y = lanes_choose(rare, turns ? vector_cos(a) : vector_sin(a), y);
    }
    return y;
}

LANE_FUNCTION Lanes lanes_sigmoid(Lanes a, Lanes small) {
    return lanes_choose((Mask)(a >= 0), lanes_of(1), small) / (1 + small);
}

LANE_FUNCTION Lanes lanes_tanh_slope(Lanes small) {
    return 4 * small / ((1 + small) * (1 + small));
}

#define LANE_OPERANDS Lanes a, __attribute__((unused)) Lanes b, __attribute__((unused)) Lanes c
#define DEFINE_MASK_OP(id, arity, value)            \
    LANE_FUNCTION Mask mask_##id(LANE_OPERANDS) {   \
        return (Mask)(value);                       \
    }                                               \
    LANE_FUNCTION Lanes lanes_##id(LANE_OPERANDS) { \
        return lanes_truth(mask_##id(a, b, c));     \
    }
#define DEFINE_LANE_OP(id, arity, value)            \
    LANE_FUNCTION Lanes lanes_##id(LANE_OPERANDS) { \
        return value;                               \
    }

// NOLINTBEGIN(misc-redundant-expression): nan alone differs from itself
MASK_OPS(DEFINE_MASK_OP)
LANE_OPS(DEFINE_LANE_OP)
// NOLINTEND(misc-redundant-expression)

// Across lanes.

#define EVEN(l) (2 * (l))
#define ODD(l) (2 * (l) + 1)
#define FLIP_1(l) ((l) ^ 1)
#define FLIP_2(l) (((l) ^ 2) % LANES)
#define FLIP_4(l) (((l) ^ 4) % LANES)
#define DEFINE_FOLD(id)                                                                         \
    LANE_FUNCTION double fold_##id(Lanes v) {                                                   \
        v = LANES > 4 ? lanes_##id(v, __builtin_shufflevector(v, v, EACH_LANE(FLIP_4)), v) : v; \
        v = LANES > 2 ? lanes_##id(v, __builtin_shufflevector(v, v, EACH_LANE(FLIP_2)), v) : v; \
        return lanes_##id(v, __builtin_shufflevector(v, v, EACH_LANE(FLIP_1)), v)[0];           \
    }                                                                                           \
    /* Lane l of the result is the fold of v[l]. The array is used up. */                       \
    LANE_FUNCTION Lanes fold_each_##id(Lanes *v) {                                              \
        _Pragma("GCC unroll 7") for (int k = 0; k < LANES - 1; k++) {                           \
            Lanes a = v[2 * k % LANES], b = v[(2 * k + 1) % LANES];                             \
            v[k] = lanes_##id(__builtin_shufflevector(a, b, EACH_LANE(EVEN)),                   \
                              __builtin_shufflevector(a, b, EACH_LANE(ODD)), a);                \
        }                                                                                       \
        return v[LANES - 2];                                                                    \
    }                                                                                           \
    LANE_FUNCTION void fold_into_##id(double *to, Lanes v) {                                    \
        *to = lanes_##id(lanes_of(*to), lanes_of(fold_##id(v)), v)[0];                          \
    }                                                                                           \
    LANE_FUNCTION void lanes_into_##id(double *to, long stride, long n, Lanes v) {              \
        lanes_store(to, stride, n, lanes_##id(lanes_load(to, stride, n), v, v));                \
    }

DEFINE_FOLD(ADD)
DEFINE_FOLD(MAX)
DEFINE_FOLD(MIN)

// Rows of a matrix, one for each lane.

#define ROW(l) (rows + ((l) < n ? (l) : 0) * stride)

// Later rows are fetched in advance, half by each function below, which keeps memory busy all through a loop with both.
#define FETCH_AHEAD(l, half) ((l) % 2 == (half) ? __builtin_prefetch(ROW(l) + k + 32 * stride) : (void)0)

// The product of each row with a vector.
LANE_FUNCTION Lanes lanes_dot(const double *rows, long stride, long n, const double *vector, long length) {
    Lanes sum[LANES] = {};
    long k = 0;
    for (; k + LANES <= length; k += LANES) {
        Lanes factor = lanes_load(vector + k, 1, LANES);
#define DOT_WHOLE(l) sum[l] += factor * lanes_load(ROW(l) + k, 1, LANES), FETCH_AHEAD(l, 0)
        EACH_LANE(DOT_WHOLE);
    }
    if (k < length) {
        Lanes factor = lanes_load(vector + k, 1, length - k);
#define DOT_REST(l) sum[l] += lanes_first(factor * lanes_load(ROW(l) + k, 1, length - k), length - k, 0)
        EACH_LANE(DOT_REST);
    }
    return fold_each_ADD(sum);
}

// Adds each row, times its lane of `weights`, to a vector.
LANE_FUNCTION void lanes_spread(const double *rows, long stride, long n, double *vector, long length, Lanes weights) {
#define SPREAD(l) FETCH_AHEAD(l, 1), sum = (l) < n ? sum + weights[l] * lanes_load(ROW(l) + k, 1, width) : sum
#define SPREAD_ROWS(count)   \
    long width = count;      \
    Lanes sum = lanes_of(0); \
    EACH_LANE(SPREAD);       \
    lanes_into_ADD(vector + k, 1, width, sum)
    long k = 0;
    for (; k + LANES <= length; k += LANES) {
        SPREAD_ROWS(LANES);
    }
    if (k < length) {
        SPREAD_ROWS(length - k);
    }
}
