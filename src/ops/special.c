// Special functions and random numbers.
#include "ops/special.h"

#include "base/library.h"
#include "ops/scalar.h"

#include <Random123/philox.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>

static struct {
    double (*psi_n)(int order, double x);
    double (*tdist_pinv)(double probability, double freedom);
    bool loaded;
    Diag failure;
} gsl;

static void load_gsl_once(void) {
    static Library library = {.file = "libgsl.so.27", .package = "libgsl27"};
    // Its own handler aborts the process on overflow.
    void *(*turn_handler_off)(void) = library_symbol(&gsl.failure, &library, "gsl_set_error_handler_off");
    if (turn_handler_off) {
        turn_handler_off();
        gsl.psi_n = library_symbol(&gsl.failure, &library, "gsl_sf_psi_n");
        gsl.tdist_pinv = library_symbol(&gsl.failure, &library, "gsl_cdf_tdist_Pinv");
        gsl.loaded = gsl.psi_n && gsl.tdist_pinv;
    }
}

static bool load_gsl(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_gsl_once);
    return gsl.loaded;
}

double op_lgamma(double a) {
    int sign; // plain lgamma writes it to a global, which threads would race for
    return lgamma_r(a, &sign);
}

// For x > 0. GSL forms order! and the sum of (x + k)^-(order + 1) apart, and either can leave the range of doubles
// when their product does not; there the terms are summed with the first factored out.
static double polygamma_of_positive(int order, double x) {
    if (isinf(x)) {
        return order ? 0 : x;
    }
    double power = order + 1.0;
    if (order < 2 || (power * fabs(log(x)) < 600 && order < 150)) {
        return gsl.psi_n(order, x);
    }
    double sum = 0, term = 1, k = 0;
    while (term > 0x1p-60 && x + k < 1000 * power) {
        sum += term;
        k++;
        term = exp(-power * log1p(k / x));
    }
    // The rest, by Euler and Maclaurin's formula.
    double z = x + k;
    sum += term * (z / order + 0.5 + power / (12 * z));
    return (order % 2 ? 1 : -1) * exp(op_lgamma(power) - power * log(x) + log(sum));
}

double op_polygamma(double order, double a) {
    if (!(order >= 0 && order < INT_MAX && order == floor(order)) || isnan(a) || a == -INFINITY || !load_gsl()) {
        return NAN;
    }
    int n = (int)order;
    if (a > 0) {
        return polygamma_of_positive(n, a);
    }
    // At a pole, the two sides agree only for odd orders.
    if (a == floor(a)) {
        return n % 2 ? INFINITY : NAN;
    }
    // The terms (a + k)^-(n + 1) of the series are those right of zero, and a finite run left of it.
    double right = a - floor(a), left = ceil(a) - a, sign = n % 2 ? 1 : -1;
    return polygamma_of_positive(n, right) + sign * polygamma_of_positive(n, left) -
           sign * polygamma_of_positive(n, 1 - a);
}

// Distinct numbers have distinct bits, however large; adding 0 turns -0 into 0.
static uint64_t bits_of(double number) {
    uint64_t bits;
    number += 0.0;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

double op_uniform(double stream, double draw, double position) {
    philox2x64_ctr_t counter = {{bits_of(position), bits_of(draw)}};
    philox2x64_key_t key = {{bits_of(stream)}};
    return ((double)(philox2x64(counter, key).v[0] >> 12) + 0.5) * 0x1p-52;
}

bool special_student_quantile(Diag *diag, double probability, double freedom, double *quantile) {
    if (!load_gsl()) {
        *diag = gsl.failure;
        return false;
    }
    *quantile = probability >= 0 && probability <= 1 && freedom > 0 ? gsl.tdist_pinv(probability, freedom) : NAN;
    return true;
}
