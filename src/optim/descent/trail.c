#include "optim/descent/trail.h"

// Doublings are counted up to this many unknowns. With more, they would cost more than they could show.
constexpr int64_t MOST_WATCHED = 100'000;

// The vectors lie one after another.
static int64_t numbers_for(int64_t n) {
    return n * (n <= MOST_WATCHED ? 5 : 2);
}

Trail trail_take(Diag *diag, Pool *pool, int64_t n) {
    double *all = pool_take(diag, pool, numbers_for(n));
    if (all && n <= MOST_WATCHED) {
        return (Trail){n, NAN, all, all + n, all + 2 * n, all + 3 * n, all + 4 * n};
    }
    return all ? (Trail){n, NAN, all, .reach = all + n} : (Trail){};
}

void trail_begin(Trail *trail, const double *x, double value) {
    vector_zero(numbers_for(trail->n), trail->start);
    vector_copy(trail->n, x, trail->start);
    vector_reach(trail->n, x, trail->reach);
    trail->first_value = value;
}

void trail_copy(const Trail *from, Trail *to) {
    vector_copy(numbers_for(from->n), from->start, to->start);
    to->first_value = from->first_value;
}

void trail_note(Trail *trail, const double *x, double value) {
    if (!trail->doublings) {
        vector_reach(trail->n, x, trail->reach);
        return;
    }
    for (int64_t i = 0; i < trail->n; i++) {
        if (fabs(x[i]) > trail->reach[i]) {
            // The exponent of the reach counts its doublings.
            if (logb(x[i]) > logb(trail->reach[i])) {
                trail->doublings[i]++;
                trail->doubling_fall[i] = trail->doubled_at[i] - value;
                trail->doubled_at[i] = value;
            }
            trail->reach[i] = fabs(x[i]);
        }
    }
}

int64_t trail_runaway(const Trail *trail, const double *x, double value, bool is_spent) {
    double largest_start = vector_largest(trail->n, trail->start, nullptr);
    double fall = trail->first_value - value;
    double little = 1e-4 * fmin(fall, fmax(fabs(value), 1e-8 * fall));
    for (int64_t i = 0; trail->doublings && i < trail->n; i++) {
        double from = trail->start[i] != 0 ? fmin(100 * fabs(trail->start[i]), largest_start) : largest_start;
        bool has_grown = from > 0 ? trail->doublings[i] >= 4 && fabs(x[i]) > 100 * from : trail->doublings[i] >= 12;
        if (has_grown && fabs(x[i]) > trail->reach[i] / 2 && (!is_spent || trail->doubling_fall[i] <= little)) {
            return i;
        }
    }
    return -1;
}
