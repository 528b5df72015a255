// Functions as kernels, and the identities between them.
#include "simplify/algebra.h"

#include <string.h>

constexpr int MAX_KERNEL_COST = 100 * ATOM_COST;
constexpr int MAX_MULTIPLE_ANGLE = 6;
constexpr int MAX_LOGGED_PRIME = 7;

static Sum *whole(Algebra *al, int64_t n) {
    return sum_of_ratio(al, WHOLE(n));
}

static Sum *square(Algebra *al, Sum *a) {
    return sum_raise(al, a, WHOLE(2));
}

// offset + scale*a^2
static Sum *quadratic(Algebra *al, int offset, int scale, Sum *a) {
    return sum_add(al, whole(al, offset), sum_scale(al, square(al, a), WHOLE(scale)));
}

static Sum *constant(Algebra *al, const char *name) {
    return sum_of_leaf(al, (Written){graph_constant(al->graph, name_of(name)), ATOM_COST});
}

static bool is_constant(const Algebra *al, const Kernel *kernel, const char *name) {
    const Node *node = kernel && kernel->kind == KERNEL_LEAF ? graph_node(al->graph, kernel->written.node) : nullptr;
    return node && node->op == OP_CONSTANT && strcmp(node->name, name) == 0;
}

Sum *sum_of_leaf(Algebra *al, Written written) {
    const Node *node = graph_node(al->graph, written.node);
    Kernel leaf = {.kind = KERNEL_LEAF, .written = {written.node, MIN(written.cost, MAX_KERNEL_COST)}};
    if (node->op == OP_CONSTANT || (node->op == OP_NUMBER && !node->name && node->value > 0)) {
        leaf.sign = SIGN_POSITIVE;
    } else if (node->truth || node->op == OP_NORM || node->op == OP_HYPOT) {
        leaf.sign = SIGN_NOT_NEGATIVE;
    }
    return sum_of_kernel(al, kernel_intern(al, leaf), WHOLE(1));
}

static Kernel *power_kernel(Algebra *al, KernelKind kind, Sum *base, Sum *exponent) {
    if (!base || !exponent) {
        return nullptr;
    }
    Written a = sum_write(al, sum_shortest(al, base)), b = sum_write(al, sum_shortest(al, exponent));
    Written both = {graph_binary(al->graph, OP_POW, a.node, b.node), MIN(a.cost + b.cost + 1, MAX_KERNEL_COST)};
    return kernel_intern(
        al, (Kernel){.kind = kind, .sign = sum_sign(base), .inner = exponent, .base = base, .written = both});
}

static Sum *function_argument(const Sum *sum, Op op) {
    const Kernel *kernel = sum_kernel(sum);
    return kernel && kernel->kind == KERNEL_FUNCTION && kernel->op == op ? kernel->inner : nullptr;
}

// One kernel for each term of the exponent, so that exp(2*x) is the square of exp(x).
static Sum *exponential(Algebra *al, Sum *base, Sum *exponent) {
    exponent = exponent ? sum_flattened(al, exponent->count, exponent->term) : nullptr;
    Sum *result = exponent ? whole(al, 1) : nullptr;
    bool is_natural = is_constant(al, sum_kernel(base), "e");
    for (int i = 0; result && i < exponent->count; i++) {
        Term term = exponent->term[i];
        Sum *unit = sum_of_term(al, (Term){WHOLE(1), term.count, term.factor});
        Sum *logged = is_natural ? function_argument(unit, OP_LOG) : nullptr;
        Kernel *kernel = logged ? nullptr : power_kernel(al, KERNEL_EXPONENTIAL, base, unit);
        result = sum_mul(
            al, result, logged ? sum_raise(al, logged, term.coefficient) : sum_of_kernel(al, kernel, term.coefficient));
    }
    return result;
}

Sum *sum_power(Algebra *al, Sum *base, Sum *exponent) {
    Ratio number;
    if (!base || !exponent) {
        return nullptr;
    }
    const Kernel *kernel = sum_kernel(base);
    bool is_e = is_constant(al, kernel, "e");
    if (!is_e && sum_is_ratio(exponent, &number)) {
        return sum_raise(al, base, number);
    }
    if (sum_is_ratio(base, &number) && number.top > 0) {
        return ratio_is(number, 1) ? base : exponential(al, base, exponent);
    }
    if (is_e || is_constant(al, kernel, "pi")) {
        return exponential(al, base, exponent);
    }
    Factor only = base->count == 1 && base->term[0].count == 1 ? base->term[0].factor[0] : (Factor){};
    // A root shows that its operand is not negative, so the exponents multiply.
    if (only.kernel && ratio_is(base->term[0].coefficient, 1) && !ratio_is_whole(only.power)) {
        return sum_power(al, sum_of_kernel(al, only.kernel, WHOLE(1)), sum_scale(al, exponent, only.power));
    }
    if (kernel && kernel->kind == KERNEL_EXPONENTIAL) {
        return exponential(al, kernel->base, sum_mul(al, kernel->inner, exponent));
    }
    return sum_of_kernel(al, power_kernel(al, KERNEL_POWER, base, exponent), WHOLE(1));
}

static bool is_trigonometric(Op op) {
    return op >= OP_SIN && op <= OP_COT;
}

static bool is_odd(Op op) {
    static const bool odd[OP_COUNT] = {
        [OP_SIN] = true,  [OP_TAN] = true,   [OP_CSC] = true,   [OP_COT] = true, [OP_ASIN] = true,
        [OP_ATAN] = true, [OP_SINH] = true,  [OP_TANH] = true,  [OP_ERF] = true, [OP_SIGN] = true,
        [OP_CBRT] = true, [OP_ASINH] = true, [OP_ATANH] = true,
    };
    return odd[op];
}

static bool is_even(Op op) {
    return op == OP_COS || op == OP_SEC || op == OP_COSH || op == OP_ABS;
}

static Sum *from_sine_and_cosine(Algebra *al, Op op, Sum *sine, Sum *cosine) {
    switch (op) {
    case OP_SIN:
    case OP_SINH: return sine;
    case OP_COS:
    case OP_COSH: return cosine;
    case OP_SEC: return sum_raise(al, cosine, WHOLE(-1));
    case OP_CSC: return sum_raise(al, sine, WHOLE(-1));
    case OP_COT: return sum_div(al, cosine, sine);
    default: return sum_div(al, sine, cosine);
    }
}

// sin(n*pi/12), where a student knows it by heart.
static Sum *known_sine(Algebra *al, int64_t n) {
    static const int four_squares[] = {0, -1, 1, 2, 3, -1, 4};
    n = (n % 24 + 24) % 24;
    int four_square = four_squares[n % 12 > 6 ? 12 - n % 12 : n % 12];
    return four_square < 0 ? nullptr
                           : sum_scale(al, sum_raise(al, whole(al, four_square), HALF), ratio_of(n > 12 ? -1 : 1, 2));
}

static Sum *known_trigonometric(Algebra *al, Op op, Sum *u) {
    Ratio twelfths;
    if (u->count == 1 && u->term[0].count == 1 && is_constant(al, u->term[0].factor[0].kernel, "pi") &&
        sum_is_ratio(sum_div(al, sum_scale(al, u, WHOLE(12)), constant(al, "pi")), &twelfths) &&
        ratio_is_whole(twelfths)) {
        return from_sine_and_cosine(al, op, known_sine(al, twelfths.top), known_sine(al, twelfths.top + 6));
    }
    Sum *v = function_argument(u, OP_ASIN);
    if (v) {
        return from_sine_and_cosine(al, op, v, sum_raise(al, quadratic(al, 1, -1, v), HALF));
    }
    v = function_argument(u, OP_ACOS);
    if (v) {
        return from_sine_and_cosine(al, op, sum_raise(al, quadratic(al, 1, -1, v), HALF), v);
    }
    v = function_argument(u, OP_ATAN);
    if (v) {
        Sum *cosine = sum_raise(al, quadratic(al, 1, 1, v), ratio_neg(HALF));
        return from_sine_and_cosine(al, op, sum_mul(al, v, cosine), cosine);
    }
    return nullptr;
}

static Sum *known_hyperbolic(Algebra *al, Op op, Sum *u) {
    Sum *v = function_argument(u, OP_ASINH);
    if (v) {
        return from_sine_and_cosine(al, op, v, sum_raise(al, quadratic(al, 1, 1, v), HALF));
    }
    v = function_argument(u, OP_ACOSH);
    if (v) {
        return from_sine_and_cosine(al, op, sum_raise(al, quadratic(al, -1, 1, v), HALF), v);
    }
    return op == OP_TANH ? function_argument(u, OP_ATANH) : nullptr;
}

// The logarithm of a product of exponentials is a sum.
static Sum *known_logarithm(Algebra *al, Sum *u) {
    if (is_constant(al, sum_kernel(u), "e")) {
        return whole(al, 1);
    }
    Sum *result = u->count == 1 && ratio_is(u->term[0].coefficient, 1) ? whole(al, 0) : nullptr;
    for (int i = 0; result && i < u->term[0].count; i++) {
        Factor f = u->term[0].factor[i];
        if (f.kernel->kind != KERNEL_EXPONENTIAL) {
            return nullptr;
        }
        Sum *exponent = sum_scale(al, f.kernel->inner, f.power);
        result = sum_add(al, result, sum_mul(al, exponent, sum_function(al, OP_LOG, f.kernel->base)));
    }
    return result;
}

// The value at a number, where it is exactly a simple one.
static Sum *known_value(Algebra *al, Op op, Ratio x) {
    double value = op_apply(op, ratio_value(x), 0, 0);
    Ratio result = ratio_of_double(value);
    bool is_exact = x.top == 0 && op != OP_SOFTPLUS && op != OP_ACOS;
    switch (op) {
    case OP_ABS: return sum_of_ratio(al, ratio_abs(x));
    case OP_SIGN:
    case OP_FLOOR:
    case OP_CEIL:
    case OP_ROUND: is_exact = true; break;
    case OP_LOG:
    case OP_ACOS:
    case OP_ACOSH: is_exact = ratio_is(x, 1); break;
    case OP_LOG2:
    case OP_LOG10: is_exact = ratio_equal(ratio_pow(WHOLE(op == OP_LOG2 ? 2 : 10), result.top), x); break;
    case OP_CBRT: is_exact = ratio_equal(ratio_pow(result, 3), x); break;
    case OP_GAMMA: is_exact = ratio_is_whole(x); break;
    default: break;
    }
    return is_exact ? sum_of_ratio(al, ratio_of(result.top, result.bottom)) : nullptr;
}

static Sum *known_function(Algebra *al, Op op, Sum *u) {
    Ratio number;
    Sum *value = sum_is_ratio(u, &number) ? known_value(al, op, number) : nullptr;
    if (value) {
        return value;
    }
    if (sum_looks_negative(u) && (is_odd(op) || is_even(op))) {
        return sum_scale(al, sum_function(al, op, sum_scale(al, u, WHOLE(-1))), WHOLE(is_odd(op) ? -1 : 1));
    }
    switch (op) {
    case OP_SINH:
    case OP_COSH:
    case OP_TANH: return known_hyperbolic(al, op, u);
    case OP_LOG: return known_logarithm(al, u);
    case OP_ABS: return sum_sign(u) != SIGN_UNKNOWN ? u : nullptr;
    case OP_SIGN: return sum_sign(u) == SIGN_POSITIVE ? whole(al, 1) : nullptr;
    case OP_ASINH: return function_argument(u, OP_SINH);
    case OP_ATANH: return function_argument(u, OP_TANH);
    default: return is_trigonometric(op) ? known_trigonometric(al, op, u) : nullptr;
    }
}

Sum *sum_function(Algebra *al, Op op, Sum *argument) {
    if (!argument) {
        return nullptr;
    }
    switch (op) {
    case OP_SQRT: return sum_raise(al, argument, HALF);
    case OP_EXP: return exponential(al, constant(al, "e"), sum_shortest(al, argument));
    case OP_TANH_SLOPE: return sum_raise(al, sum_function(al, OP_COSH, argument), WHOLE(-2));
    default: break;
    }
    argument = sum_shortest(al, argument);
    Sum *known = known_function(al, op, argument);
    if (known) {
        return known;
    }
    Written inside = sum_write(al, argument);
    Kernel kernel = {.kind = KERNEL_FUNCTION, .op = op, .inner = argument};
    kernel.written = (Written){graph_unary(al->graph, op, inside.node), MIN(inside.cost + ATOM_COST, MAX_KERNEL_COST)};
    if (op == OP_COSH || op == OP_SIGMOID || op == OP_SOFTPLUS) {
        kernel.sign = SIGN_POSITIVE;
    } else if (op == OP_ABS || op == OP_ACOS || op == OP_ACOSH) {
        kernel.sign = SIGN_NOT_NEGATIVE;
    }
    argument->is_angle |= is_trigonometric(op);
    return sum_of_kernel(al, kernel_intern(al, kernel), WHOLE(1));
}

Sum *kernel_relation(Algebra *al, const Kernel *kernel, Mode mode, int *degree) {
    // op(u)^2 = offset + scale*other(u)^2
    static const struct {
        Op op, other;
        int offset, scale;
        bool to_cosines;
    } squares[] = {
        {OP_SIN, OP_COS, 1, -1, true},   {OP_COS, OP_SIN, 1, -1, false},  {OP_TAN, OP_SEC, -1, 1, true},
        {OP_SEC, OP_TAN, 1, 1, false},   {OP_COT, OP_CSC, -1, 1, true},   {OP_CSC, OP_COT, 1, 1, false},
        {OP_SINH, OP_COSH, -1, 1, true}, {OP_COSH, OP_SINH, 1, 1, false},
    };
    Sum *u = kernel->inner;
    *degree = kernel->kind == KERNEL_GROUP ? 1 : 2 + (kernel->op == OP_CBRT);
    if (kernel->kind != KERNEL_FUNCTION || kernel->op == OP_CBRT) {
        return *degree == 2 ? nullptr : u;
    }
    if (kernel->op == OP_ABS) {
        return square(al, u);
    }

    bool to_cosines = mode == MODE_COSINES || mode == MODE_ONLY_COSINES || mode == MODE_SMALL_COSINES;
    for (size_t k = 0; mode != MODE_PLAIN && k < G_N_ELEMENTS(squares); k++) {
        if (squares[k].op == kernel->op && squares[k].to_cosines == to_cosines) {
            return quadratic(al, squares[k].offset, squares[k].scale, sum_function(al, squares[k].other, u));
        }
    }
    return nullptr;
}

// In terms of the smallest angle in use of which u is a multiple.
static Sum *in_small_angles(Algebra *al, Op op, Sum *u) {
    for (int n = MAX_MULTIPLE_ANGLE; n >= 2; n--) {
        Sum *part = sum_scale(al, u, ratio_of(1, n));
        if (!part || !part->is_angle) {
            continue;
        }
        Sum *s = sum_function(al, OP_SIN, part), *c = sum_function(al, OP_COS, part), *sine = s, *cosine = c;
        for (int k = 1; k < n; k++) {
            Sum *next = sum_add(al, sum_mul(al, sine, c), sum_mul(al, cosine, s));
            cosine = sum_sub(al, sum_mul(al, cosine, c), sum_mul(al, sine, s));
            sine = next;
        }
        return from_sine_and_cosine(al, op, sine, cosine);
    }
    return nullptr;
}

static Sum *in_exponentials(Algebra *al, Op op, Sum *u) {
    Sum *rising = sum_function(al, OP_EXP, u), *falling = sum_raise(al, rising, WHOLE(-1));
    if (op == OP_SIGMOID) {
        return sum_raise(al, sum_add(al, whole(al, 1), falling), WHOLE(-1));
    }
    return from_sine_and_cosine(al, op, sum_scale(al, sum_sub(al, rising, falling), HALF),
                                sum_scale(al, sum_add(al, rising, falling), HALF));
}

// Takes apart a positive coefficient into primes, and the power of one factor that keeps its sign.
static Sum *split_logarithm(Algebra *al, Sum *u) {
    if (u->count != 1 || u->term[0].count > 1 || u->term[0].coefficient.top < 0 || u->term[0].coefficient.is_decimal) {
        return nullptr;
    }
    Term term = u->term[0];
    if (term.count && ratio_is_whole(term.factor[0].power) && !ratio_is_odd(term.factor[0].power)) {
        return nullptr;
    }
    Sum *result = whole(al, 0);
    if (term.count) {
        Sum *base = sum_of_kernel(al, term.factor[0].kernel, WHOLE(1));
        result = sum_scale(al, sum_function(al, OP_LOG, base), term.factor[0].power);
    }
    for (int prime = 2; prime <= MAX_LOGGED_PRIME; prime++) {
        for (int sign = -1; sign <= 1; sign += 2) {
            for (int64_t *part = sign < 0 ? &term.coefficient.bottom : &term.coefficient.top; *part % prime == 0;
                 *part /= prime) {
                result = sum_add(al, result, sum_scale(al, sum_function(al, OP_LOG, whole(al, prime)), WHOLE(sign)));
            }
        }
    }
    result = sum_add(al, result, sum_function(al, OP_LOG, sum_of_ratio(al, term.coefficient)));
    return function_argument(result, OP_LOG) == u ? nullptr : result;
}

Sum *kernel_spelled_out(Algebra *al, const Kernel *kernel, Mode mode) {
    if (kernel->kind != KERNEL_FUNCTION || mode < MODE_ONLY_COSINES) {
        return nullptr;
    }
    Op op = kernel->op;
    Sum *u = kernel->inner;
    if (mode == MODE_EXPONENTIALS && ((op >= OP_SINH && op <= OP_TANH) || op == OP_SIGMOID)) {
        return in_exponentials(al, op, u);
    }
    bool splits_angles = is_trigonometric(op) && (mode == MODE_SMALL_COSINES || mode == MODE_SMALL_SINES);
    Sum *small = splits_angles ? in_small_angles(al, op, u) : nullptr;
    if (small) {
        return small;
    }
    switch (op) {
    case OP_TAN:
    case OP_SEC:
    case OP_CSC:
    case OP_COT: return from_sine_and_cosine(al, op, sum_function(al, OP_SIN, u), sum_function(al, OP_COS, u));
    case OP_TANH: return sum_div(al, sum_function(al, OP_SINH, u), sum_function(al, OP_COSH, u));
    case OP_LOG: return split_logarithm(al, u);
    case OP_LOG2:
    case OP_LOG10:
        return sum_div(al, sum_function(al, OP_LOG, u), sum_function(al, OP_LOG, whole(al, op == OP_LOG2 ? 2 : 10)));
    default: return nullptr;
    }
}
