// The SIMD kernels of every width that this CPU can run agree with the table of operations, also at its edges.
#include "ops/kernels.h"
#include "support/suite.h"

#include <glib.h>
#include <math.h>

static const double samples[] = {0,   -0.0, 1,    -1,    0.5,   -0.3,   2.5,    -2.5,     3,         7.25, 40,
                                 -40, 710,  -720, -1000, 1e300, -1e300, 1e-310, INFINITY, -INFINITY, NAN};
constexpr int SAMPLES = G_N_ELEMENTS(samples);
constexpr int PAIRS = SAMPLES * SAMPLES;

// From the narrowest to this CPU's own; null after that.
static const Kernels *usable(int k) {
    const Kernels *all[] = {&kernels_baseline, &kernels_avx2, &kernels_avx512};
    return k == 0 || all[k - 1] != kernels_for_cpu() ? all[k] : nullptr;
}

static bool is_close(double found, double wanted) {
    return isfinite(wanted) ? fabs(found - wanted) <= 2e-15 * fabs(wanted) + 1e-322
                            : found == wanted || (isnan(found) && isnan(wanted));
}

START_TEST(operations_agree_with_the_table) {
    double a[PAIRS], b[PAIRS], c[PAIRS], y[PAIRS + 1] = {[PAIRS] = 42};
    for (int i = 0; i < PAIRS; i++) {
        a[i] = samples[i % SAMPLES];
        b[i] = samples[i / SAMPLES];
        c[i] = i;
    }
    for (int k = 0; usable(k); k++) {
        for (Op op = 0; op < OP_NUMBER; op++) {
            if (!usable(k)->apply[op]) {
                continue;
            }
            usable(k)->apply[op](PAIRS, a, b, c, y);
            ck_assert(y[PAIRS] == 42);
            for (int i = 0; i < PAIRS; i++) {
                double wanted = op_apply(op, a[i], b[i], c[i]);
                if (!is_close(y[i], wanted)) {
                    ck_abort_msg("set %d: %s(%g, %g) is %.17g, not %.17g", k, op_info[op].name, a[i], b[i], y[i],
                                 wanted);
                }
            }
        }
    }
}

// nabla's own series, over their whole range and where the sine and cosine cross zero.
START_TEST(series_keep_their_digits) {
    constexpr int COUNT = 30'000;
    static double a[COUNT], y[COUNT];
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < COUNT; i++) {
        a[i] = g_rand_double_range(random, -1, 1) * pow(10, i % 10 - 2);
        a[i] = i % 7 ? a[i] : round(a[i]) * M_PI_2;
    }
    for (int k = 0; usable(k); k++) {
        for (const Op *op = (Op[]){OP_EXP, OP_SIN, OP_COS, OP_ADD}; *op != OP_ADD; op++) {
            usable(k)->apply[*op](COUNT, a, a, a, y);
            for (int i = 0; i < COUNT; i++) {
                double wanted = op_apply(*op, a[i], 0, 0);
                if (y[i] != wanted && !(fabs(y[i] - wanted) <= (fabs(a[i]) < 1e6 ? 4e-16 : 1e-15) * fabs(wanted))) {
                    ck_abort_msg("set %d: %s(%.17g) is %.17g, not %.17g", k, op_info[*op].name, a[i], y[i], wanted);
                }
            }
        }
    }
}

START_TEST(two_operations_round_twice) {
    double a[11], b[11], c[11], y[11];
    for (int i = 0; i < 11; i++) {
        a[i] = 0.1 * (i + 1);
        b[i] = 1 / a[i];
        c[i] = i % 2 ? 1 : -1;
    }
    for (int k = 0; usable(k); k++) {
        for (int pair = 0; pair < SUB_FROM * (SUB_FROM + 1); pair++) {
            Op first = pair % SUB_FROM, second = pair / SUB_FROM;
            usable(k)->apply_two[first][second](11, a, b, c, y);
            for (int i = 0; i < 11; i++) {
                double inner = op_apply(first, a[i], b[i], 0);
                ck_assert(y[i] == ((int)second == SUB_FROM ? c[i] - inner : op_apply(second, inner, c[i], 0)));
            }
        }
    }
}

static double reduced(const Kernels *kernels, Op combine, int n, const double *values, double start) {
    kernels->store(&(Tile){.rows = 1, .columns = n}, combine, values, &start);
    return start;
}

START_TEST(reductions_see_every_element_and_no_other) {
    for (int k = 0; usable(k); k++) {
        for (int n = 1; n < 20; n++) {
            double values[20];
            usable(k)->count(&(Tile){1, 20, 0, -1}, -1, values);
            ck_assert(reduced(usable(k), OP_ADD, n, values, 0) == -0.5 * n * (n + 1));
            ck_assert(reduced(usable(k), OP_MAX, n, values, -INFINITY) == -1);
            ck_assert(reduced(usable(k), OP_MIN, n, values, INFINITY) == -n);
            values[n / 2] = NAN;
            ck_assert(isnan(reduced(usable(k), OP_MAX, n, values, 0)) &&
                      isnan(reduced(usable(k), OP_MIN, n, values, 0)));
        }
    }
}

static void expect_products(const Kernels *kernels, int rows, int columns) {
    g_autofree double *matrix = g_new(double, rows *columns), *vector = g_new(double, columns),
                      *values = g_new(double, rows), *sums = g_new0(double, columns);
    kernels->count(&(Tile){rows, columns, 3, -2}, 1, matrix);
    kernels->count(&(Tile){1, columns, 0, 1}, 2, vector);
    Tile shape = {rows, columns, columns, 1};
    kernels->dot(&shape, matrix, vector, values);
    kernels->spread(&shape, matrix, values, sums);
    for (int i = 0; i < rows; i++) {
        double product = 0;
        for (int j = 0; j < columns; j++) {
            product += (1 + 3 * i - 2 * j) * (2 + j);
            sums[j] -= values[i] * (1 + 3 * i - 2 * j);
        }
        ck_assert(values[i] == product);
    }
    for (int j = 0; j < columns; j++) {
        ck_assert(sums[j] == 0);
    }
}

START_TEST(rows_times_vectors) {
    for (int k = 0; usable(k); k++) {
        for (int size = 0; size < 19 * 19; size++) {
            expect_products(usable(k), 1 + size / 19, 1 + size % 19);
        }
    }
}

TEST_MAIN(operations_agree_with_the_table, series_keep_their_digits, two_operations_round_twice,
          reductions_see_every_element_and_no_other, rows_times_vectors)
