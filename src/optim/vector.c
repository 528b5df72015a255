#include "optim/vector.h"

#include "ops/dense.h"

#include <math.h>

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

double vector_distance(int64_t size, const double *a, const double *b) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < size; i++) {
        sum += (a[i] - b[i]) * (a[i] - b[i]);
    }
    return keeps_its_digits(sum) || isnan(sum) ? sqrt(sum) : careful_distance(size, a, b);
}
