// Matrix products: which kernel runs, and how the work is shared among threads.
#include "base/interrupt.h"
#include "base/threads.h"
#include "ops/dense/internal.h"

#include <glib.h>
#include <string.h>

constexpr int TILE_ROWS = 6;
constexpr int64_t BLOCK_ROWS = 384;
constexpr int64_t PANEL_DOUBLES = 4096;
constexpr int64_t LONG_ROW = 24;

// Counted in multiplications. Below THREAD_WORK, waking a thread costs more than it saves.
constexpr double THREAD_WORK = 2e6;
constexpr double CHUNK_WORK = 1e6;
// Reading an element from memory takes about as long as this many multiplications in a tile.
constexpr double READ_WORK = 6;
// A small result with a long sum is shared by splitting the sum.
constexpr int64_t SMALL_RESULT = 1024;
constexpr int64_t SUM_PARTS = 8;

typedef struct {
    void (*blocked)(const Product *product);
    void (*by_rows)(const Product *product);
    void (*by_columns)(const Product *product);
    double (*dot)(int64_t n, const double *x, const double *y);
} Kernels;

static inline int64_t parts_of(int64_t extent, int64_t part) {
    return (extent + part - 1) / part;
}

// The size of the fewest near-equal parts that are at most `most`, which like the result is a multiple of `unit`.
static inline int64_t even_part(int64_t extent, int64_t most, int64_t unit) {
    return extent <= most ? most : parts_of(parts_of(extent, parts_of(extent, most)), unit) * unit;
}

// Up to m rows from i, n columns from j, and k terms from p.
[[gnu::always_inline]] static inline Product product_part(const Product *whole, int64_t i, int64_t m, int64_t j,
                                                          int64_t n, int64_t p, int64_t k) {
    Product part = *whole;
    part.m = MIN(m, whole->m - i);
    part.n = MIN(n, whole->n - j);
    part.k = MIN(k, whole->k - p);
    part.a = strided_at(whole->a, i, p);
    part.b = strided_at(whole->b, p, j);
    part.c += i * whole->c_stride + j;
    part.accumulate |= p > 0;
    return part;
}

#define UNROLLED _Pragma("GCC unroll 8")

#define KERNEL(name) name##_baseline
#define TARGET
#define LANES 2
#define VECTORS 2
#define ZIP_LOW 0, 2
#define ZIP_HIGH 1, 3
#define LOAD_FIRST(from, count) ((Vector){*(from)})
#define STORE_FIRST(to, count, vector) (*(to) = (vector)[0])
#include "ops/dense/product_kernel.h"

#ifdef __x86_64__
#include <immintrin.h>

#define FIRST_OF_4(count) _mm256_cmpgt_epi64(_mm256_set1_epi64x(count), _mm256_setr_epi64x(0, 1, 2, 3))
#define KERNEL(name) name##_avx2
#define TARGET [[gnu::target("avx2,fma")]]
#define LANES 4
#define VECTORS 2
#define ZIP_LOW 0, 4, 1, 5
#define ZIP_HIGH 2, 6, 3, 7
#define LOAD_FIRST(from, count) _mm256_maskload_pd(from, FIRST_OF_4(count))
#define STORE_FIRST(to, count, vector) _mm256_maskstore_pd(to, FIRST_OF_4(count), vector)
#include "ops/dense/product_kernel.h"

#define KERNEL(name) name##_avx512
#define TARGET [[gnu::target("avx512f,avx512vl,avx512dq,avx512bw,fma")]]
#define LANES 8
#define VECTORS 4
#define ZIP_LOW 0, 8, 1, 9, 2, 10, 3, 11
#define ZIP_HIGH 4, 12, 5, 13, 6, 14, 7, 15
#define LOAD_FIRST(from, count) _mm512_maskz_loadu_pd((1U << (count)) - 1, from)
#define STORE_FIRST(to, count, vector) _mm512_mask_storeu_pd(to, (1U << (count)) - 1, vector)
#include "ops/dense/product_kernel.h"
#endif

static const Kernels *kernels = &kernels_baseline;

VectorSet dense_best_vectors(void) {
#ifdef __x86_64__
    __builtin_cpu_init();
    if (__builtin_cpu_supports("x86-64-v4")) {
        return VECTORS_AVX512;
    }
    if (__builtin_cpu_supports("x86-64-v3")) {
        return VECTORS_AVX2;
    }
#endif
    return VECTORS_BASELINE;
}

void dense_use_vectors([[maybe_unused]] VectorSet set) {
#ifdef __x86_64__
    static const Kernels *const sets[] = {&kernels_baseline, &kernels_avx2, &kernels_avx512};
    kernels = sets[set];
#endif
}

[[gnu::constructor]] static void choose_kernels(void) {
    dense_use_vectors(dense_best_vectors());
}

double dense_dot(int64_t n, const double *x, const double *y) {
    return kernels->dot(n, x, y);
}

// The same contiguous vector, as the product of the transposes.
static void transpose_vector_product(Product *product) {
    Strided a = product->a;
    int64_t m = product->m;
    product->a = strided_transposed(product->b);
    product->b = strided_transposed(a);
    product->m = product->n;
    product->n = m;
    product->c_stride = m;
}

static void run_one(Product *product) {
    if (product->k == 0) {
        for (int64_t i = 0; i < product->m && !product->accumulate; i++) {
            memset(product->c + i * product->c_stride, 0, product->n * sizeof *product->c);
        }
        return;
    }
    bool can_dot = product->a.column_stride == 1 && product->b.row_stride == 1 && product->k > 1;
    if (can_dot ? product->m == 1 : product->n == 1 && product->c_stride == 1) {
        transpose_vector_product(product);
    }
    if (can_dot && product->n == 1) {
        kernels->by_rows(product);
    } else if (product->m == 1 && product->b.column_stride == 1 && product->n >= LONG_ROW) {
        kernels->by_columns(product);
    } else {
        kernels->blocked(product);
    }
}

static Product batch_member(const Product *product, int64_t index) {
    Product member = *product;
    member.a.data += index * product->a_step;
    member.b.data += index * product->b_step;
    member.c += index * product->c_step;
    member.c_stride = product->c_stride ? product->c_stride : product->n;
    member.batch = 1;
    return member;
}

void dense_product(const Product *product) {
    for (int64_t index = 0; product->m && product->n && index < MAX(product->batch, 1); index++) {
        Product member = batch_member(product, index);
        run_one(&member);
    }
}

// A chunk is `members` whole products of the batch, or one block of one product.
typedef struct {
    const Product *product;
    int64_t members, rows, columns;
} Split;

static void run_block(void *context, int64_t chunk, int) {
    const Split *split = context;
    const Product *product = split->product;
    if (interrupt_pending()) {
        return;
    }
    int64_t across = parts_of(product->n, split->columns), down = parts_of(product->m, split->rows);
    int64_t first = chunk / across / down * split->members;
    Product member = batch_member(product, first);
    Product block = product_part(&member, chunk / across % down * split->rows, split->rows,
                                 chunk % across * split->columns, split->columns, 0, product->k);
    block.batch = MIN(split->members, MAX(product->batch, 1) - first);
    dense_product(&block);
}

typedef struct {
    Product product;
    alignas(64) double parts[SUM_PARTS][SMALL_RESULT];
} LongSum;

static void run_sum_part(void *context, int64_t chunk, int) {
    LongSum *sum = context;
    const Product *whole = &sum->product;
    int64_t first = whole->k * chunk / SUM_PARTS, end = whole->k * (chunk + 1) / SUM_PARTS;
    Product part = product_part(whole, 0, whole->m, 0, whole->n, first, end - first);
    part.c = sum->parts[chunk];
    part.c_stride = part.n;
    part.accumulate = false;
    run_one(&part);
}

static void share_long_sum(const Product *product) {
    LongSum sum;
    sum.product = batch_member(product, 0);
    threads_run(SUM_PARTS, run_sum_part, &sum);
    for (int64_t i = 0; i < product->m; i++) {
        double *c = product->c + i * sum.product.c_stride;
        for (int64_t j = 0; j < product->n; j++) {
            double total = product->accumulate ? c[j] : 0;
            for (int64_t part = 0; part < SUM_PARTS; part++) {
                total += sum.parts[part][i * product->n + j];
            }
            c[j] = total;
        }
    }
}

static double product_work(double m, double n, double k) {
    return m * n * k + READ_WORK * (m * k + k * n + m * n);
}

void dense_product_threaded(const Product *product) {
    int64_t m = product->m, n = product->n, k = product->k, batch = MAX(product->batch, 1);
    double work = product_work(m, n, k);
    if (work * batch < THREAD_WORK || m == 0 || n == 0) {
        dense_product(product);
        return;
    }
    if (batch == 1 && m * n <= SMALL_RESULT) {
        share_long_sum(product);
        return;
    }
    // Columns first: a block of fewer rows packs the same panels again.
    Split split = {product, MAX(1, (int64_t)(CHUNK_WORK / work)), m, n};
    if (work > CHUNK_WORK) {
        int64_t columns = MAX(CHUNK_WORK / product_work(m, 1, k), m == 1 ? 512 : 32);
        split.columns = even_part(n, parts_of(columns, 32) * 32, 32);
        int64_t rows = MAX(CHUNK_WORK * m / product_work(m, MIN(n, split.columns), k), n > 64 ? BLOCK_ROWS : 48);
        split.rows = even_part(m, parts_of(rows, 24) * 24, 24);
    }
    threads_run(parts_of(batch, split.members) * parts_of(m, split.rows) * parts_of(n, split.columns), run_block,
                &split);
}
