// One row for each operation. Kernels, generated C, derivatives, `explain`, convexity and `help` all read it.
#pragma once

// clang-format off

// Operations on each element, whose operands broadcast as NumPy's do: X(id, name, arity, value, fields of OpInfo).
// The value is a C expression over operands a, b and c. Partials are nabla text over those and the result y; an
// adjoint is a partial times the result's adjoint g, where that is cheaper to compute in another order.
#define ELEMENT_OPS(X) \
    X(ADD, "+", 2, a + b, .partial = {"1", "1"}, .rule = "sum", .precise = "mpfr_add", .tame = true, \
      .curvature = AFFINE) \
    X(SUB, "-", 2, a - b, .partial = {"1", "-1"}, .rule = "difference", .precise = "mpfr_sub", .tame = true, \
      .curvature = AFFINE) \
    X(MUL, "*", 2, a * b, .partial = {"b", "a"}, .rule = "product", .precise = "mpfr_mul", .tame = true) \
    X(DIV, "/", 2, a / b, .partial = {"1/b", "-a/b^2"}, .adjoint = {nullptr, "-(g*(1/b))*y"}, \
      .rule = "quotient", .precise = "mpfr_div", .steep = true) \
    X(NEG, "-", 1, -a, .partial = {"-1"}, .rule = "constant multiple", .precise = "mpfr_neg", .tame = true, \
      .curvature = AFFINE, .trend = FALLING) \
    X(POW, "^", 2, pow(a, b), .partial = {"b*a^(b - 1)", "y*log(a)"}, \
      .stable = {"b*a^(if b == 0 and a == 0 then 1 else b - 1)", "y*log(if a == 0 and b > 0 then 1 else a)"}, \
      .rule = "power", .precise = "mpfr_pow", .steep = true) \
    X(LT, "<", 2, a < b ? 1.0 : 0.0, .truth = true) \
    X(LE, "<=", 2, a <= b ? 1.0 : 0.0, .truth = true) \
    X(GT, ">", 2, a > b ? 1.0 : 0.0, .truth = true) \
    X(GE, ">=", 2, a >= b ? 1.0 : 0.0, .truth = true) \
    X(EQ, "==", 2, a == b ? 1.0 : 0.0, .truth = true) \
    X(NE, "!=", 2, a != b ? 1.0 : 0.0, .truth = true) \
    X(AND, "and", 2, (a != 0) & (b != 0) ? 1.0 : 0.0, .truth = true) \
    X(OR, "or", 2, (a != 0) | (b != 0) ? 1.0 : 0.0, .truth = true) \
    X(NOT, "not", 1, a == 0 ? 1.0 : 0.0, .truth = true) \
    X(IF, "if", 3, a != 0 ? b : c, .rule = "branch", .tame = true) \
    X(MAX, "max", 2, (a > b) | (a != a) ? a : b, .partial = {"(a > b) + (a == b)/2", "(b > a) + (a == b)/2"}, \
      .adjoint = {"if a == b then g/2 else g", "if a == b then g/2 else g"}, /* where its side is chosen */ \
      .rule = "maximum", .tame = true, .curvature = CONVEX, .trend = RISING) \
    X(MIN, "min", 2, (a < b) | (a != a) ? a : b, .partial = {"(a < b) + (a == b)/2", "(b < a) + (a == b)/2"}, \
      .adjoint = {"if a == b then g/2 else g", "if a == b then g/2 else g"}, /* where its side is chosen */ \
      .rule = "minimum", .tame = true, .curvature = CONCAVE, .trend = RISING) \
    X(ABS, "abs", 1, fabs(a), .partial = {"sign(a)"}, .rule = "absolute value", .precise = "mpfr_abs", .tame = true, \
      .curvature = CONVEX, .help = "The absolute value. Its slope at 0 is 0.") \
    X(SIGN, "sign", 1, a > 0 ? 1.0 : (a < 0 ? -1.0 : a * 0.0 + 0.0), .tame = true, .trend = RISING, \
      .help = "1 for a positive number, -1 for a negative one, and 0 for 0.") \
    X(FLOOR, "floor", 1, floor(a), .precise = "mpfr_rint_floor", .tame = true, .trend = RISING, \
      .help = "The largest whole number that is not above x.") \
    X(CEIL, "ceil", 1, ceil(a), .precise = "mpfr_rint_ceil", .tame = true, .trend = RISING, \
      .help = "The smallest whole number that is not below x.") \
    X(ROUND, "round", 1, round(a), .precise = "mpfr_rint_round", .tame = true, .trend = RISING) \
    X(MOD, "mod", 2, op_mod(a, b), .partial = {"1", "-round((a - y)/b)"}, .rule = "remainder", \
      .help = "The remainder of x divided by y, with the sign of y.") \
    X(ISNAN, "isnan", 1, a != a ? 1.0 : 0.0, .truth = true, .help = "True where x is nan, as a missing cell is.") \
    X(SQRT, "sqrt", 1, sqrt(a), .partial = {"1/(2*y)"}, .stable = {"0.5/y"}, .rule = "square root", \
      .precise = "mpfr_sqrt", .steep = true, .curvature = CONCAVE, .trend = RISING, .help = "The square root.") \
    X(CBRT, "cbrt", 1, cbrt(a), .partial = {"1/(3*y^2)"}, .rule = "cube root", .precise = "mpfr_cbrt", .steep = true, \
      .tame = true, .trend = RISING, .help = "The cube root, of negative numbers too.") \
    X(HYPOT, "hypot", 2, hypot(a, b), .partial = {"a/y", "b/y"}, \
      .stable = {"if y == 0 then 0 else a/y", "if y == 0 then 0 else b/y"}, .rule = "square root", \
      .precise = "mpfr_hypot", .tame = true, .curvature = CONVEX, .help = "sqrt(x^2 + y^2), without overflow.") \
    X(EXP, "exp", 1, exp(a), .partial = {"y"}, .rule = "exponential", .precise = "mpfr_exp", .curvature = CONVEX, \
      .trend = RISING, .help = "e to the power x.") \
    X(EXPM1, "expm1", 1, expm1(a), .partial = {"exp(a)"}, .rule = "exponential", .precise = "mpfr_expm1", \
      .curvature = CONVEX, .trend = RISING, .help = "exp(x) - 1, with all its digits for small x.") \
    X(LOG, "log", 1, log(a), .partial = {"1/a"}, .rule = "logarithm", .precise = "mpfr_log", .steep = true, \
      .curvature = CONCAVE, .trend = RISING) \
    X(LOG2, "log2", 1, log2(a), .partial = {"1/(a*log(2))"}, .rule = "logarithm", .precise = "mpfr_log2", \
      .steep = true, .curvature = CONCAVE, .trend = RISING, .help = "The logarithm to base 2.") \
    X(LOG10, "log10", 1, log10(a), .partial = {"1/(a*log(10))"}, .rule = "logarithm", .precise = "mpfr_log10", \
      .steep = true, .curvature = CONCAVE, .trend = RISING, .help = "The logarithm to base 10.") \
    X(LOG1P, "log1p", 1, log1p(a), .partial = {"1/(1 + a)"}, .rule = "logarithm", .precise = "mpfr_log1p", \
      .steep = true, .curvature = CONCAVE, .trend = RISING, .help = "log(1 + x), with all its digits for small x.") \
    X(SIN, "sin", 1, sin(a), .partial = {"cos(a)"}, .rule = "sine", .precise = "mpfr_sin", .tame = true, \
      .help = "The sine of an angle in radians.") \
    X(COS, "cos", 1, cos(a), .partial = {"-sin(a)"}, .rule = "cosine", .precise = "mpfr_cos", .tame = true, \
      .help = "The cosine of an angle in radians.") \
    X(TAN, "tan", 1, tan(a), .partial = {"sec(a)^2"}, .stable = {"1 + y^2"}, .rule = "tangent", \
      .precise = "mpfr_tan", .tame = true, .help = "The tangent of an angle in radians.") \
    X(SEC, "sec", 1, 1 / cos(a), .partial = {"y*tan(a)"}, .rule = "secant", .precise = "mpfr_sec", .tame = true, \
      .help = "The secant, 1/cos(x).") \
    X(CSC, "csc", 1, 1 / sin(a), .partial = {"-y*cot(a)"}, .rule = "cosecant", .precise = "mpfr_csc", .steep = true, \
      .help = "The cosecant, 1/sin(x).") \
    X(COT, "cot", 1, 1 / tan(a), .partial = {"-csc(a)^2"}, .rule = "cotangent", .precise = "mpfr_cot", .steep = true, \
      .help = "The cotangent, 1/tan(x).") \
    X(ASIN, "asin", 1, asin(a), .partial = {"1/sqrt(1 - a^2)"}, .stable = {"1/sqrt((1 - a)*(1 + a))"}, \
      .rule = "inverse sine", .precise = "mpfr_asin", .steep = true, .trend = RISING, \
      .help = "The angle whose sine is x, in radians.") \
    X(ACOS, "acos", 1, acos(a), .partial = {"-1/sqrt(1 - a^2)"}, .stable = {"-1/sqrt((1 - a)*(1 + a))"}, \
      .rule = "inverse cosine", .precise = "mpfr_acos", .steep = true, .trend = FALLING, \
      .help = "The angle whose cosine is x, in radians.") \
    X(ATAN, "atan", 1, atan(a), .partial = {"1/(1 + a^2)"}, .rule = "inverse tangent", .precise = "mpfr_atan", \
      .tame = true, .trend = RISING, .help = "The angle whose tangent is x, in radians.") \
    X(ATAN2, "atan2", 2, atan2(a, b), .partial = {"b/(a^2 + b^2)", "-a/(a^2 + b^2)"}, \
      .stable = {"b/hypot(a, b)/hypot(a, b)", "-a/hypot(a, b)/hypot(a, b)"}, .rule = "inverse tangent", \
      .precise = "mpfr_atan2", .steep = true, .tame = true, .parameters = "y, x", \
      .help = "The angle of the point (x, y), between -pi and pi.") \
    X(SINH, "sinh", 1, sinh(a), .partial = {"cosh(a)"}, .rule = "hyperbolic sine", .precise = "mpfr_sinh", \
      .trend = RISING, .help = "The hyperbolic sine.") \
    X(COSH, "cosh", 1, cosh(a), .partial = {"sinh(a)"}, .rule = "hyperbolic cosine", .precise = "mpfr_cosh", \
      .curvature = CONVEX, .help = "The hyperbolic cosine.") \
    X(TANH, "tanh", 1, tanh(a), .partial = {"1 - y^2"}, .stable = {"tanh_slope(a)"}, .rule = "hyperbolic tangent", \
      .precise = "mpfr_tanh", .tame = true, .trend = RISING, .help = "The hyperbolic tangent.") \
    X(TANH_SLOPE, "tanh_slope", 1, op_tanh_slope(exp(-2 * fabs(a))), .partial = {"-2*y*tanh(a)"}, .tame = true) \
    X(ASINH, "asinh", 1, asinh(a), .partial = {"1/sqrt(a^2 + 1)"}, .stable = {"1/hypot(a, 1)"}, \
      .rule = "inverse hyperbolic sine", .precise = "mpfr_asinh", .tame = true, .trend = RISING, \
      .help = "The inverse of sinh.") \
    X(ACOSH, "acosh", 1, acosh(a), .partial = {"1/sqrt(a^2 - 1)"}, .stable = {"1/(sqrt(a - 1)*sqrt(a + 1))"}, \
      .rule = "inverse hyperbolic cosine", .precise = "mpfr_acosh", .steep = true, .curvature = CONCAVE, \
      .trend = RISING, .help = "The inverse of cosh, for x >= 1.") \
    X(ATANH, "atanh", 1, atanh(a), .partial = {"1/(1 - a^2)"}, .stable = {"1/((1 - a)*(1 + a))"}, \
      .rule = "inverse hyperbolic tangent", .precise = "mpfr_atanh", .steep = true, .trend = RISING, \
      .help = "The inverse of tanh, for -1 < x < 1.") \
    X(SIGMOID, "sigmoid", 1, op_sigmoid(a, exp(-fabs(a))), .partial = {"y*(1 - y)"}, .stable = {"tanh_slope(a/2)/4"}, \
      .rule = "sigmoid", .tame = true, .trend = RISING, .help = "The logistic function, 1/(1 + exp(-x)).") \
    X(SOFTPLUS, "softplus", 1, (a > 0 ? a : 0.0) + log1p(exp(-fabs(a))), .partial = {"sigmoid(a)"}, .rule = "softplus", \
      .tame = true, .curvature = CONVEX, .trend = RISING, .help = "log(1 + exp(x)), a smooth relu.") \
    X(ERF, "erf", 1, erf(a), .partial = {"2*exp(-a^2)/sqrt(pi)"}, .rule = "error function", .precise = "mpfr_erf", \
      .tame = true, .trend = RISING, .help = "The error function.") \
    X(ERFC, "erfc", 1, erfc(a), .partial = {"-2*exp(-a^2)/sqrt(pi)"}, .rule = "error function", \
      .precise = "mpfr_erfc", .tame = true, .trend = FALLING, .help = "1 - erf(x), with all its digits for large x.") \
    X(GAMMA, "gamma", 1, tgamma(a), .partial = {"y*polygamma(0, a)"}, .rule = "gamma function", \
      .precise = "mpfr_gamma", .steep = true, .help = "The gamma function; gamma(n + 1) is the factorial of n.") \
    X(LGAMMA, "lgamma", 1, op_lgamma(a), .partial = {"polygamma(0, a)"}, .rule = "gamma function", .steep = true, \
      .help = "log(abs(gamma(x))), without overflow.") \
    X(POLYGAMMA, "polygamma", 2, op_polygamma(a, b), .partial = {nullptr, "polygamma(a + 1, b)"}, \
      .rule = "gamma function", .steep = true, .parameters = "n, x", \
      .help = "Derivative number n + 1 of lgamma; polygamma(0, x) is the digamma function.") \
    X(STOP, "stop_gradient", 1, a, .precise = "mpfr_set", .tame = true) \
    X(HELD, "stop_gradient", 1, a, .precise = "mpfr_set", .tame = true) /* as STOP, but for one derivative only */ \
    X(UNIFORM, "uniform", 3, op_uniform(a, b, c), .tame = true) /* stream, draw, position: in (0, 1) */

// All other operations: X(id, name, fields of OpInfo). graph/graph.h says what each computes. An adjoint is nabla text
// over the operands a and b, the result y and its adjoint g, all with matrices in their last two axes.
#define ARRAY_OPS(X) \
    X(NUMBER, "number") \
    X(CONSTANT, "constant") \
    X(DATA, "data") \
    X(RANGE, "range") \
    X(UNKNOWN, "unknown") \
    X(INPUT, "input") \
    X(VARIABLE, "variable", .tame = true) \
    X(CALL, "call", .tame = true) \
    X(DERIVATIVE, "derivative") \
    X(SUM, "sum", .partial = {"1"}, .rule = "sum", .tame = true, .curvature = AFFINE, .trend = RISING) \
    X(PRODUCT, "prod", .partial = {"y/a"}, .rule = "product", .tame = true) \
    X(LARGEST, "max", .partial = {"a == y"}, .rule = "maximum", .tame = true, .curvature = CONVEX, .trend = RISING) \
    X(SMALLEST, "min", .partial = {"a == y"}, .rule = "minimum", .tame = true, .curvature = CONCAVE, .trend = RISING) \
    X(NORM, "norm", .partial = {"a/y"}, .stable = {"if y == 0 then 0 else a/y"}, .rule = "norm", .tame = true, \
      .curvature = CONVEX) \
    X(LOGSUMEXP, "logsumexp", .partial = {"exp(a - y)"}, .rule = "log-sum-exp", .tame = true, .curvature = CONVEX, \
      .trend = RISING) \
    X(CUMSUM, "cumsum", .rule = "sum", .tame = true, .curvature = AFFINE, .trend = RISING) \
    X(ARGSORT, "argsort", .tame = true) \
    X(RESHAPE, "reshape", .tame = true, .curvature = AFFINE, .trend = RISING) \
    X(VIEW, "view", .tame = true, .curvature = AFFINE, .trend = RISING) \
    X(UNVIEW, "unview", .tame = true, .curvature = AFFINE, .trend = RISING) \
    X(GATHER, "index", .curvature = AFFINE, .trend = RISING) \
    X(SCATTER, "scatter", .tame = true, .curvature = AFFINE, .trend = RISING) \
    X(JOIN, "concat", .tame = true, .curvature = AFFINE, .trend = RISING) \
    X(MATMUL, "@", .rule = "product", .tame = true) \
    X(SOLVE, "solve", .adjoint = {"-(solve(a', g) @ y')", "solve(a', g)"}, .rule = "inverse") \
    X(LSTSQ, "lstsq", .rule = "least squares", \
      .adjoint = {"(b - a @ y) @ solve(a' @ a, g)' - (a @ solve(a' @ a, g)) @ y'", "a @ solve(a' @ a, g)"}) \
    X(INV, "inv", .adjoint = {"-(y' @ g @ y')"}, .rule = "inverse") \
    X(DET, "det", .adjoint = {"g*y*inv(a)'"}, .stable = {"g*cofactors(a)"}, .rule = "determinant", .tame = true) \
    X(COFACTORS, "cofactors", .adjoint = {"total(g*y)*inv(a)' - y @ g' @ inv(a)'"}, .tame = true) \
    X(LOGDET, "logdet", .adjoint = {"g*inv(a)'"}, .rule = "determinant") \
    X(CHOLESKY, "cholesky", .rule = "Cholesky factor", \
      .adjoint = {"symmetric(solve(y', solve(y', lower_half(y' @ g)')'))"}) \
    X(EIGVALS, "eigvals", .adjoint = {"(eigvecs(a)*g) @ eigvecs(a)'"}, .rule = "eigenvalue") \
    X(EIGVECS, "eigvecs", .adjoint = {"symmetric(y @ (inverse_gaps(eigvals(a))*(y' @ g)) @ y')"}) \
    X(CALLBACK, "command")

// clang-format on
