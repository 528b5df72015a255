// Products of every layout, on each instruction set that this CPU has, against the definition.
#include "base/threads.h"
#include "ops/dense/internal.h"
#include "support/suite.h"

#include <glib.h>
#include <math.h>
#include <string.h>

// Small whole numbers, whose sums are exact in any order. Exactly sized, so that a sanitizer sees any stray read.
static double *whole_numbers(GRand *random, int64_t count) {
    double *numbers = g_new(double, MAX(count, 1));
    for (int64_t i = 0; i < MAX(count, 1); i++) {
        numbers[i] = g_rand_int_range(random, -9, 10);
    }
    return numbers;
}

// By rows, by columns, with gaps both ways, or with one row for all.
static Strided random_layout(GRand *random, int64_t rows, int64_t columns, int64_t *size) {
    const Strided layouts[] = {{nullptr, columns, 1},  {nullptr, 1, rows},        {nullptr, columns + 3, 1},
                               {nullptr, 1, rows + 1}, {nullptr, 2 * columns, 2}, {nullptr, 0, 1}};
    Strided layout = layouts[g_rand_int_range(random, 0, G_N_ELEMENTS(layouts))];
    *size = (MAX(rows, 1) - 1) * layout.row_stride + (MAX(columns, 1) - 1) * layout.column_stride + 1;
    return layout;
}

static void check_product(GRand *random, int64_t batch, int64_t m, int64_t n, int64_t k) {
    Product p = {m, n, k, .batch = batch, .accumulate = g_rand_boolean(random), .negate = g_rand_boolean(random)};
    p.a = random_layout(random, m, k, &p.a_step);
    p.b = random_layout(random, k, n, &p.b_step);
    p.c_stride = n + g_rand_int_range(random, 0, 2);
    p.c_step = m * p.c_stride;
    g_autofree double *a = whole_numbers(random, batch * p.a_step), *b = whole_numbers(random, batch * p.b_step);
    g_autofree double *c = whole_numbers(random, batch * p.c_step);
    g_autofree double *expected = g_memdup2(c, MAX(batch * p.c_step, 1) * sizeof *c);
    p.a.data = a;
    p.b.data = b;
    p.c = c;
    p.b_step *= g_rand_boolean(random);
    for (int64_t row = 0; row < batch * m; row++) {
        for (int64_t j = 0; j < n; j++) {
            double sum = 0, *element = expected + row * p.c_stride + j;
            for (int64_t q = 0; q < k; q++) {
                sum += strided_at(p.a, row % m, q).data[row / m * p.a_step] *
                       strided_at(p.b, q, j).data[row / m * p.b_step];
            }
            *element = (p.accumulate ? *element : 0) + (p.negate ? -sum : sum);
        }
    }
    dense_product_threaded(&p);
    int64_t wrong = 0;
    for (int64_t i = 0; i < batch * p.c_step; i++) {
        wrong += c[i] != expected[i];
    }
    ck_assert_msg(wrong == 0, "%ld wrong in %ld of %ld×%ld×%ld", wrong, batch, m, k, n);
}

static int64_t random_extent(GRand *random) {
    return g_rand_int_range(random, 0, 5) ? g_rand_int_range(random, 0, 70) : 1;
}

START_TEST(products_follow_the_definition) {
    static const int64_t large[][4] = {{1, 401, 70, 150}, {1, 9, 130, 1100}, {1, 5, 7, 30001}, {1, 3001, 1, 130},
                                       {1, 1, 3001, 130}, {1, 1, 1, 200003}, {301, 9, 17, 16}, {3, 100, 101, 120}};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (VectorSet set = VECTORS_BASELINE; set <= dense_best_vectors(); set++) {
        dense_use_vectors(set);
        for (int trial = 0; trial < 1000; trial++) {
            int64_t m = random_extent(random), n = random_extent(random), k = random_extent(random);
            check_product(random, 1 + trial % 2, m, n, k);
        }
        for (size_t trial = 0; trial < 3 * G_N_ELEMENTS(large); trial++) {
            const int64_t *size = large[trial / 3];
            check_product(random, size[0], size[1], size[2], size[3]);
        }
    }
}
END_TEST

START_TEST(bits_do_not_depend_on_threads) {
    constexpr int size = 400000;
    static const int64_t shapes[][3] = {{200, 200, 200}, {8, 8, 50000}, {1, 1000, 400}};
    g_autofree double *a = g_new(double, size), *one = g_new0(double, size), *three = g_new0(double, size);
    for (int i = 0; i < size; i++) {
        a[i] = sin(i);
    }
    for (size_t s = 0; s < G_N_ELEMENTS(shapes); s++) {
        int64_t m = shapes[s][0], n = shapes[s][1], k = shapes[s][2];
        Product product = {m, n, k, DENSE_TRANSPOSED(a, m), DENSE_ROWS(a, n), .c = one};
        threads_set_count(1);
        dense_product_threaded(&product);
        threads_set_count(3);
        product.c = three;
        dense_product_threaded(&product);
        ck_assert_mem_eq(one, three, m * n * sizeof *one);
    }
}
END_TEST

START_TEST(infinities_stay_in_their_row) {
    double c[4] = {NAN, NAN, NAN, NAN};
    const double a[] = {INFINITY, 1, 2, 3}, b[] = {1, 0, 1, 1};
    dense_product(&(Product){2, 2, 2, DENSE_ROWS(a, 2), DENSE_ROWS(b, 2), .c = c});
    ck_assert(c[0] == INFINITY && isnan(c[1]) && c[2] == 5 && c[3] == 3);
    ck_assert_double_eq(dense_dot(2, a + 2, a + 2), 13);
}
END_TEST

TEST_MAIN(products_follow_the_definition, bits_do_not_depend_on_threads, infinities_stay_in_their_row)
