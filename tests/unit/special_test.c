#include "ops/scalar.h"
#include "ops/special.h"
#include "support/suite.h"

#define ASSERT_DIGITS(found, expected) ck_assert_double_eq_tol((found) / (expected), 1, 1e-11)

START_TEST(polygamma_has_its_known_values) {
    ASSERT_DIGITS(op_polygamma(0, 1), -0.5772156649015329);
    ASSERT_DIGITS(op_polygamma(1, 1), M_PI * M_PI / 6);
    ASSERT_DIGITS(op_polygamma(3, 0.5), pow(M_PI, 4));
    ASSERT_DIGITS(op_polygamma(1, -0.5), M_PI * M_PI / 2 + 4);
    ASSERT_DIGITS(op_polygamma(2, 1e100), -1e-200);
    ASSERT_DIGITS(op_polygamma(0, -1e-20), 1e20);
    ASSERT_DIGITS(op_lgamma(-0.5), log(2 * sqrt(M_PI)));
    ck_assert(isnan(op_polygamma(0, -3)) && isnan(op_polygamma(2, 0)) && op_polygamma(1, -3) == INFINITY);
    ck_assert(isnan(op_polygamma(1.5, 1)) && isnan(op_polygamma(-1, 1)) && isnan(op_polygamma(1, NAN)));
    ck_assert(op_polygamma(1, INFINITY) == 0 && op_polygamma(500, 1) == -INFINITY &&
              op_polygamma(3, 1e-200) == INFINITY);
}
END_TEST

START_TEST(polygamma_keeps_its_recurrence) {
    static const double cases[][2] = {{0, -7.3}, {1, -0.2}, {2, -0.7},   {3, -20.5},  {4, -1.25},
                                      {9, 3.5},  {60, 0.9}, {200, 80.0}, {400, 150.0}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        double n = cases[i][0], x = cases[i][1];
        double step = pow(-1, n) * pow(x < 0 ? -1 : 1, n + 1) * exp(op_lgamma(n + 1) - (n + 1) * log(fabs(x)));
        ASSERT_DIGITS(op_polygamma(n, x), op_polygamma(n, x + 1) - step);
    }
}
END_TEST

START_TEST(draws_are_uniform_and_independent) {
    constexpr int count = 100000;
    constexpr int cells = 10;
    for (int axis = 0; axis < 3; axis++) {
        int pairs[cells * cells] = {};
        for (int i = 0; i < count; i++) {
            double first = op_uniform(0, 0, 2 * i), second = op_uniform(axis == 0, axis == 1, 2 * i + (axis == 2));
            pairs[(int)(first * cells) * cells + (int)(second * cells)]++;
        }
        double expected = (double)count / (cells * cells), chi_squared = 0;
        for (int cell = 0; cell < cells * cells; cell++) {
            chi_squared += pow(pairs[cell] - expected, 2) / expected;
        }
        // 99 degrees of freedom, give or take four standard deviations.
        ck_assert_double_eq_tol(chi_squared, 99, 56);
    }
    ck_assert_double_eq(op_uniform(-0.0, 1, 2), op_uniform(0, 1, 2));
}
END_TEST

START_TEST(student_quantiles_match_closed_forms) {
    Diag diag;
    double t;
    ck_assert(special_student_quantile(&diag, 0.975, 1, &t));
    ASSERT_DIGITS(t, tan(0.475 * M_PI));
    ck_assert(special_student_quantile(&diag, 0.975, 10, &t));
    ASSERT_DIGITS(t, 2.228138851986274);
    ck_assert(special_student_quantile(&diag, 0.025, 1e9, &t));
    ck_assert_double_eq_tol(t, -1.959963984540054, 1e-8);
    ck_assert(special_student_quantile(&diag, 0.975, 0, &t) && isnan(t));
}
END_TEST

TEST_MAIN(polygamma_has_its_known_values, polygamma_keeps_its_recurrence, draws_are_uniform_and_independent,
          student_quantiles_match_closed_forms)
