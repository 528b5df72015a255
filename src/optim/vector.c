#include "optim/vector.h"

#include "base/array.h"
#include "ops/scalar.h"

// ThreadSanitizer cannot start a program that has clones.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define FOR_EACH_CPU [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define FOR_EACH_CPU
#endif

// Separate sums keep the vector units busy, and fix the order of addition.
constexpr int SUMS = 32;

double *pool_take(Diag *diag, Pool *pool, int64_t count) {
    double *block = pool->failed ? nullptr : doubles_new(diag, MAX(count, 1));
    if (!block) {
        pool->failed = true;
        return nullptr;
    }
    if (!pool->blocks) {
        pool->blocks = g_ptr_array_new_with_free_func(free);
    }
    g_ptr_array_add(pool->blocks, block);
    vector_zero(count, block);
    return block;
}

void pool_take_each(Diag *diag, Pool *pool, int64_t count, size_t buffers, double **const *places) {
    for (size_t k = 0; k < buffers; k++) {
        *places[k] = pool_take(diag, pool, count);
    }
}

void pool_clear(Pool *pool) {
    g_clear_pointer(&pool->blocks, g_ptr_array_unref);
    pool->failed = false;
}

FOR_EACH_CPU static void along(int64_t n, const double *x, double t, const double *v, double *out) {
#pragma omp simd
    for (int64_t i = 0; i < n; i++) {
        out[i] = x[i] + t * v[i];
    }
}

void vector_along(int64_t n, const double *x, double t, const double *v, double *out) {
    along(n, x, t, v, out);
}

FOR_EACH_CPU static double add_dot(int64_t n, double *restrict x, double t, const double *restrict v,
                                   const double *restrict w) {
    double total = 0;
    int64_t i = 0;
    if (n >= SUMS) {
        double sums[SUMS] = {};
        for (; i + SUMS <= n; i += SUMS) {
#pragma GCC unroll 32
            for (int k = 0; k < SUMS; k++) {
                x[i + k] += t * v[i + k];
                sums[k] += x[i + k] * w[i + k];
            }
        }
#pragma omp simd reduction(+ : total)
        for (int k = 0; k < SUMS / 4; k++) {
            total += (sums[k] + sums[k + SUMS / 4]) + (sums[k + SUMS / 2] + sums[k + 3 * SUMS / 4]);
        }
    }
#pragma omp simd reduction(+ : total)
    for (int64_t j = i; j < n; j++) {
        x[j] += t * v[j];
        total += x[j] * w[j];
    }
    return total;
}

double vector_add_dot(int64_t n, double *x, double t, const double *v, const double *w) {
    return add_dot(n, x, t, v, w);
}

FOR_EACH_CPU static void scale(int64_t n, double t, const double *v, double *out) {
#pragma omp simd
    for (int64_t i = 0; i < n; i++) {
        out[i] = t * v[i];
    }
}

void vector_scale(int64_t n, double t, const double *v, double *out) {
    scale(n, t, v, out);
}

static bool keeps_its_digits(double sum_of_squares) {
    return sum_of_squares > 1e-280 && sum_of_squares < INFINITY;
}

// `b` may be null for zeros.
static double careful_distance(int64_t size, const double *a, const double *b) {
    double length = 0;
    for (int64_t i = 0; i < size; i++) {
        double difference = b ? a[i] - b[i] : a[i];
        length = difference == 0 ? length : hypot(length, difference);
    }
    return length;
}

double vector_norm(int64_t size, const double *a) {
    double sum = dense_dot(size, a, a);
    return keeps_its_digits(sum) || isnan(sum) ? sqrt(sum) : careful_distance(size, a, nullptr);
}

FOR_EACH_CPU static double squared_distance(int64_t size, const double *a, const double *b) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < size; i++) {
        sum += (a[i] - b[i]) * (a[i] - b[i]);
    }
    return sum;
}

double vector_distance(int64_t size, const double *a, const double *b) {
    double sum = squared_distance(size, a, b);
    return keeps_its_digits(sum) || isnan(sum) ? sqrt(sum) : careful_distance(size, a, b);
}

double vector_weighted_norm(int64_t n, const double *v, const double *weights) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < n; i++) {
        sum += (v[i] * weights[i]) * (v[i] * weights[i]);
    }
    if (keeps_its_digits(sum) || isnan(sum)) {
        return sqrt(sum);
    }
    double length = 0;
    for (int64_t i = 0; i < n; i++) {
        length = v[i] == 0 ? length : hypot(length, v[i] * weights[i]);
    }
    return length;
}

bool vector_is_finite(int64_t n, const double *v) {
    return isfinite(dense_dot(n, v, v)) || isfinite(vector_largest(n, v, nullptr));
}

double vector_largest(int64_t n, const double *v, const double *sizes) {
    double largest = 0;
    for (int64_t i = 0; i < n; i++) {
        double part = fabs(sizes && v[i] != 0 ? v[i] / sizes[i] : v[i]);
        largest = part > largest || isnan(part) ? part : largest;
    }
    return largest;
}

void vector_reach(int64_t n, const double *x, double *reach) {
#pragma omp simd
    for (int64_t i = 0; i < n; i++) {
        reach[i] = fabs(x[i]) > reach[i] ? fabs(x[i]) : reach[i];
    }
}

void vector_random(int64_t n, uint64_t draw, double *v) {
    // One strong draw seeds a linear congruence (Knuth's), which is cheap enough for millions of elements.
    auto state = (uint64_t)(op_uniform(0, (double)(draw >> 32), (double)(draw & UINT32_MAX)) * 0x1p63);
    for (int64_t i = 0; i < n; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        v[i] = ((double)(state >> 12) + 0.5) * 0x1p-51 - 1;
    }
}
