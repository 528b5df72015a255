// Operations on one SIMD register of doubles, as wide as the compiler's target allows. The tile kernels include this
// file and compiled plans quote it, so it stands alone and keeps to what GCC and Clang have long understood.
//
// `n` is how many lanes count, from 1 to LANES. Memory past them is never touched.
#pragma once

#ifdef __AVX512F__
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
    X(ABS, 1, (Lanes)((Mask)a & 0x7fffffffffffffffLL)) \
    X(SIGN, 1, lanes_choose((Mask)(a > 0), lanes_of(1), lanes_choose((Mask)(a < 0), lanes_of(-1), a * 0.0 + 0.0))) \
    X(SQRT, 1, ((Lanes){EACH_LANE(LANE_SQRT)})) \
    X(FLOOR, 1, ((Lanes){EACH_LANE(LANE_FLOOR)})) \
    X(CEIL, 1, ((Lanes){EACH_LANE(LANE_CEIL)})) \
    X(EXP, 1, lanes_exp(a)) X(EXPM1, 1, vector_expm1(a)) X(POW, 2, vector_pow(a, b)) X(CBRT, 1, vector_cbrt(a)) \
    X(LOG, 1, vector_log(a)) X(LOG2, 1, vector_log2(a)) X(LOG10, 1, vector_log10(a)) X(LOG1P, 1, vector_log1p(a)) \
    X(SIN, 1, vector_sin(a)) X(COS, 1, vector_cos(a)) X(TAN, 1, vector_tan(a)) \
    X(CSC, 1, 1 / vector_sin(a)) X(SEC, 1, 1 / vector_cos(a)) X(COT, 1, 1 / vector_tan(a)) \
    X(ASIN, 1, vector_asin(a)) X(ACOS, 1, vector_acos(a)) X(ATAN, 1, vector_atan(a)) X(ATAN2, 2, vector_atan2(a, b)) \
    X(SINH, 1, vector_sinh(a)) X(COSH, 1, vector_cosh(a)) X(TANH, 1, vector_tanh(a)) X(HYPOT, 2, vector_hypot(a, b)) \
    X(ASINH, 1, vector_asinh(a)) X(ACOSH, 1, vector_acosh(a)) X(ATANH, 1, vector_atanh(a)) \
    X(ERF, 1, vector_erf(a)) X(ERFC, 1, vector_erfc(a)) \
    X(TANH_SLOPE, 1, lanes_tanh_slope(lanes_exp(-2 * lanes_ABS(a, a, a)))) \
    X(SIGMOID, 1, lanes_sigmoid(a, lanes_exp(-lanes_ABS(a, a, a)))) \
    X(SOFTPLUS, 1, lanes_choose((Mask)(a > 0), a, lanes_of(0)) + vector_log1p(lanes_exp(-lanes_ABS(a, a, a))))
    // clang-format on

    // libmvec is slow where the result is 0, which is every masked entry of a softmax.
    LANE_FUNCTION Lanes lanes_exp(Lanes a) {
    Mask vanishes = (Mask)(a < -746);
    return lanes_choose(vanishes, lanes_of(0), vector_exp(lanes_choose(vanishes, lanes_of(0), a)));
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

#define FLIP_1(l) ((l) ^ 1)
#define FLIP_2(l) (((l) ^ 2) % LANES)
#define FLIP_4(l) (((l) ^ 4) % LANES)
#define DEFINE_FOLD(id)                                                                         \
    LANE_FUNCTION double fold_##id(Lanes v) {                                                   \
        v = LANES > 4 ? lanes_##id(v, __builtin_shufflevector(v, v, EACH_LANE(FLIP_4)), v) : v; \
        v = LANES > 2 ? lanes_##id(v, __builtin_shufflevector(v, v, EACH_LANE(FLIP_2)), v) : v; \
        return lanes_##id(v, __builtin_shufflevector(v, v, EACH_LANE(FLIP_1)), v)[0];           \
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

LANE_FUNCTION int mask_any(Mask mask) {
#if LANES == 8 && defined(__AVX512DQ__)
    return __builtin_ia32_cvtq2mask512(mask) != 0;
#elif LANES == 4
    return __builtin_ia32_movmskpd256((Lanes)mask) != 0;
#else
    return fold_ADD(lanes_truth(mask)) != 0;
#endif
}

// Rows of a matrix, one for each lane.

#define EVEN(l) (2 * (l))
#define ODD(l) (2 * (l) + 1)
#define ROW(l) (rows + ((l) < n ? (l) : 0) * stride)

// The product of each row with a vector.
LANE_FUNCTION Lanes lanes_dot(const double *rows, long stride, long n, const double *vector, long length) {
    Lanes sum[LANES] = {};
    long k = 0;
    for (; k + LANES <= length; k += LANES) {
        Lanes factor = lanes_load(vector + k, 1, LANES);
#define DOT_WHOLE(l) sum[l] += factor * lanes_load(ROW(l) + k, 1, LANES)
        EACH_LANE(DOT_WHOLE);
    }
    if (k < length) {
        Lanes factor = lanes_load(vector + k, 1, length - k);
#define DOT_REST(l) sum[l] += lanes_first(factor * lanes_load(ROW(l) + k, 1, length - k), length - k, 0)
        EACH_LANE(DOT_REST);
    }
#pragma GCC unroll 3
    for (int count = LANES / 2; count > 0; count /= 2) {
#pragma GCC unroll 4
        for (int l = 0; l < count; l++) {
            sum[l] = __builtin_shufflevector(sum[2 * l], sum[2 * l + 1], EACH_LANE(EVEN)) +
                     __builtin_shufflevector(sum[2 * l], sum[2 * l + 1], EACH_LANE(ODD));
        }
    }
    return sum[0];
}

// Adds each row, times its lane of `weights`, to a vector.
LANE_FUNCTION void lanes_spread(const double *rows, long stride, long n, double *vector, long length, Lanes weights) {
#define SPREAD(l) sum = (l) < n ? sum + weights[l] * lanes_load(ROW(l) + k, 1, width) : sum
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
