// What exported C has in place of nabla's libraries. It quotes the functions that it needs, so each stands alone in a
// paragraph and uses nothing but C99.
#pragma once

#include <math.h>

static inline double op_lgamma(double a) {
    return lgamma(a);
}

// Derivative number n + 1 of lgamma: the recurrence moves x up to where the asymptotic series holds.
static inline double op_polygamma(double n, double x) {
    static const double bernoulli[] = {1.0 / 6, -1.0 / 30, 1.0 / 42, -1.0 / 30, 5.0 / 66, -691.0 / 2730, 7.0 / 6};
    if (!(n >= 0 && n == floor(n) && x > -1e6) || (x <= 0 && x == floor(x))) {
        return NAN;
    }
    double factorial = tgamma(n + 1), sum = 0;
    while (x < 20 + 2 * n) {
        sum += factorial * pow(x, -n - 1);
        x += 1;
    }
    double term = factorial * pow(x, -n);
    sum += (n == 0 ? -log(x) : term / n) + term / (2 * x);
    for (int k = 2; k <= 14; k += 2) {
        term *= (k == 2 ? 1 : n + k - 2) * (n + k - 1) / (k * (k - 1) * x * x);
        sum += bernoulli[k / 2 - 1] * term;
    }
    return fmod(n, 2) == 0 ? -sum : sum;
}

static inline void swap_rows(long width, double *matrix, long i, long j) {
    for (long k = 0; k < width; k++) {
        double kept = matrix[i * width + k];
        matrix[i * width + k] = matrix[j * width + k];
        matrix[j * width + k] = kept;
    }
}

// Gauss-Jordan elimination with partial pivoting: a (n by n) becomes diagonal, and b (n by k) the solution of a x = b,
// or nan where there is none. Returns the sign of the determinant over that of the diagonal's product; 0 if singular.
static inline int eliminate(long n, double *a, long k, double *b) {
    int sign = 1;
    for (long j = 0; j < n && sign != 0; j++) {
        long pivot = j;
        for (long i = j + 1; i < n; i++) {
            pivot = fabs(a[i * n + j]) > fabs(a[pivot * n + j]) ? i : pivot;
        }
        swap_rows(n, a, j, pivot);
        swap_rows(k, b, j, pivot);
        sign *= (a[j * n + j] != 0) * (pivot == j ? 1 : -1);
        for (long i = 0; i < n && sign != 0; i++) {
            double factor = i == j ? 0 : a[i * n + j] / a[j * n + j];
            for (long m = j; m < n; m++) {
                a[i * n + m] -= factor * a[j * n + m];
            }
            for (long m = 0; m < k; m++) {
                b[i * k + m] -= factor * b[j * k + m];
            }
        }
    }
    for (long i = 0; i < n * k; i++) {
        b[i] = sign != 0 ? b[i] / a[i / k * (n + 1)] : NAN;
    }
    return sign;
}

// `work` has room for n by n numbers, here and below.
static inline int matrix_solve(long n, long k, const double *a, const double *b, double *x, double *work) {
    for (long i = 0; i < n * n; i++) {
        work[i] = a[i];
    }
    for (long i = 0; i < n * k; i++) {
        x[i] = b[i];
    }
    return eliminate(n, work, k, x);
}

static inline void matrix_inv(long n, const double *a, double *result, double *work) {
    for (long i = 0; i < n * n; i++) {
        result[i] = i % (n + 1) == 0;
    }
    matrix_solve(n, n, a, result, result, work);
}

static inline void matrix_det(long n, const double *a, double *result, double *work) {
    *result = matrix_solve(n, 0, a, a, result, work);
    for (long i = 0; i < n; i++) {
        *result *= work[i * (n + 1)];
    }
}

static inline void matrix_logdet(long n, const double *a, double *result, double *work) {
    int sign = matrix_solve(n, 0, a, a, result, work);
    double sum = 0;
    for (long i = 0; i < n; i++) {
        sign *= work[i * (n + 1)] < 0 ? -1 : 1;
        sum += log(fabs(work[i * (n + 1)]));
    }
    *result = sum + log(sign);
}

// The determinant times the transposed inverse; for a singular matrix, one determinant for each element.
static inline void matrix_cofactors(long n, const double *a, double *result, double *work) {
    double determinant = 0;
    matrix_det(n, a, &determinant, work);
    for (long at = 0; at < n * n; at++) {
        work[at] = a[at % n * n + at / n];
    }
    matrix_inv(n, work, result, work);
    for (long at = 0; at < n * n; at++) {
        result[at] *= determinant;
        if (!isfinite(result[at])) {
            for (long i = 0; i < n * n; i++) {
                work[i] = i / n == at / n ? (double)(i == at) : a[i];
            }
            matrix_det(n, work, &result[at], work);
        }
    }
}

// The lower factor, from the lower triangle.
static inline void matrix_cholesky(long n, const double *a, double *result, double *work) {
    for (long i = 0; i < n; i++) {
        for (long j = 0; j <= i; j++) {
            double rest = a[i * n + j];
            for (long k = 0; k < j; k++) {
                rest -= work[k] * result[j * n + k];
            }
            result[j * n + i] = 0;
            result[i * n + j] = work[j] = i == j ? sqrt(rest) : rest / result[j * n + j];
        }
    }
}
