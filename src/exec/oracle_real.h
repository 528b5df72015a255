// The numbers that the plain evaluator computes with: float64, or MPFR's at any precision.
#pragma once

#include "base/array.h"
#include "ops/ops.h"

constexpr int FLOAT64_BITS = 53;

typedef struct Real Real;

// Inward and outward also scramble the last digits of each inexact result, so what comes out the same under both owes
// nothing to rounding. float64 always rounds to nearest.
typedef enum : uint8_t { ROUND_NEAREST, ROUND_INWARD, ROUND_OUTWARD } Rounding;

typedef struct Arithmetic Arithmetic;
struct Arithmetic {
    int bits;
    size_t size;    // of one Real, in bytes
    bool fell_back; // some result has had only float64's digits: polygamma past digamma, or a command
    void (*prepare)(const Arithmetic *self, Real *number);
    void (*set)(Real *out, double value);
    void (*set_decimal)(Real *out, double value); // the shortest decimal that rounds to `value`
    void (*set_pi)(Real *out);
    double (*get)(const Real *number);
    double (*log2_size)(const Real *number); // log2(|number|), which is in range where the number itself is not
    bool (*holds)(Op comparison, const Real *a, const Real *b);
    // An operation on elements. `out` may be an operand; those past the arity may be null.
    void (*apply)(Arithmetic *self, Op op, Real *out, const Real *a, const Real *b, const Real *c);
    Rounding rounding;
    uint64_t draws; // of the scrambling
};

// FLOAT64_BITS gives float64; more bits load MPFR. Give it back with g_free.
[[nodiscard]] Arithmetic *arithmetic_new(Diag *diag, int bits);

// Stands in for rounding where a value has only float64's digits: unless to nearest, moves it by up to `amount` of
// itself, in a way that looks random.
double arithmetic_blur(Arithmetic *arithmetic, double value, double amount);

typedef struct {
    char *bytes;
    size_t size; // of each
} Reals;

// All zero.
[[nodiscard]] bool reals_new(Diag *diag, const Arithmetic *arithmetic, int64_t count, Reals *out);
void reals_clear(Reals *reals);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reals, reals_clear)
void reals_fill(const Arithmetic *arithmetic, Reals reals, int64_t count, double value);

static inline Real *real_at(Reals reals, int64_t k) {
    return (Real *)(reals.bytes + k * reals.size);
}

static inline Reals reals_from(Reals reals, int64_t first) {
    return (Reals){reals.bytes + first * reals.size, reals.size};
}

static inline void real_unary(Arithmetic *arithmetic, Op op, Real *out, const Real *a) {
    arithmetic->apply(arithmetic, op, out, a, a, a);
}

static inline void real_binary(Arithmetic *arithmetic, Op op, Real *out, const Real *a, const Real *b) {
    arithmetic->apply(arithmetic, op, out, a, b, b);
}

static inline void real_copy(Arithmetic *arithmetic, Real *out, const Real *a) {
    real_unary(arithmetic, OP_STOP, out, a);
}
