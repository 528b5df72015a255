#define KERNELS kernels_baseline
#include "ops/kernels_template.h"

#include "ops/scalar.h"

const Kernels *kernels_for_cpu(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq")) {
        return &kernels_avx512;
    }
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        return &kernels_avx2;
    }
#endif
    return &kernels_baseline;
}

#define DEFINE_PLAIN(id, name, arity, value, ...)                                                        \
    static void plain_##id(int64_t n, const double *as, const double *bs, const double *cs, double *y) { \
        for (int64_t i = 0; i < n; i++) {                                                                \
            [[maybe_unused]] double a = as[i], b = (arity) > 1 ? bs[i] : 0, c = (arity) > 2 ? cs[i] : 0; \
            y[i] = (value);                                                                              \
        }                                                                                                \
    }
ELEMENT_OPS(DEFINE_PLAIN) // NOLINT(misc-redundant-expression): nan alone differs from itself

#define PLAIN_ROW(id, ...) plain_##id,
ElementKernel *const plain_kernels[OP_NUMBER] = {ELEMENT_OPS(PLAIN_ROW)};
