#include "optim/descent/directions.h"

#include "optim/descent/line.h"

// The memory starts with these; the vectors follow, aligned.
enum { LEARNT, LAST_DROP, STRETCH };
constexpr int64_t HEADER = 8;

struct Searcher {
    Objective *objective;
    Aim aim;
    int64_t n, stride, depth;

    double *memory;
    int64_t memory_size;
    double *direction, *change, *weights;
    Point trial;
    Pool pool;
};

static int64_t aligned(int64_t count) {
    return (count + HEADER - 1) / HEADER * HEADER;
}

static double *remembered(const Searcher *searcher, int64_t k) {
    return searcher->memory + HEADER + k * searcher->stride;
}

Searcher *searcher_new(Diag *diag, Objective *objective, Aim aim, int64_t depth) {
    int64_t n = objective_problem(objective)->size;
    const int64_t vectors[] = {[AIM_CONJUGATE] = 2, [AIM_BFGS] = n, [AIM_LIMITED_BFGS] = 2 * depth};
    Searcher *searcher = g_new(Searcher, 1);
    *searcher = (Searcher){.objective = objective, .aim = aim, .n = n, .stride = aligned(n), .depth = depth};
    searcher->memory_size = HEADER + vectors[aim] * searcher->stride + depth;
    searcher->memory = pool_take(diag, &searcher->pool, searcher->memory_size);
    searcher->direction = pool_take(diag, &searcher->pool, n);
    searcher->change = pool_take(diag, &searcher->pool, n);
    searcher->weights = pool_take(diag, &searcher->pool, depth);
    searcher->trial = point_take(diag, &searcher->pool, n);
    if (searcher->pool.failed) {
        diag_mend(diag, aim == AIM_BFGS ? "`bfgs` keeps a whole matrix: use `lbfgs`" : "`cg` takes the least memory");
        g_clear_pointer(&searcher, searcher_free);
    }
    return searcher;
}

void searcher_free(Searcher *searcher) {
    if (searcher) {
        pool_clear(&searcher->pool);
        g_free(searcher);
    }
}

void searcher_begin(Searcher *searcher) {
    vector_zero(HEADER, searcher->memory);
}

Finding searcher_finding(Searcher *searcher, const Point *at) {
    int64_t n = searcher->n;
    double *way = searcher->direction, *reach = searcher->change;
    vector_along(n, searcher->trial.x, -1, at->x, way);
    vector_zero(n, reach);
    vector_reach(n, at->x, reach);
    return probe_blame(&(Prober){.n = n, .reach = reach}, GROUND_FALLS, at->x, way);
}

double *searcher_memory(Searcher *searcher, int64_t *count) {
    *count = searcher->memory_size;
    return searcher->memory;
}

static int64_t steps_learnt(const Searcher *searcher) {
    double learnt = searcher->memory[LEARNT];
    return learnt > 0 && learnt < 1e15 ? (int64_t)learnt : 0;
}

// Polak and Ribière's, never negative. It remembers the last direction and the gradient before it.
static void aim_conjugate(Searcher *searcher, const double *gradient) {
    int64_t n = searcher->n;
    const double *before = remembered(searcher, 1);
    vector_along(n, gradient, -1, before, searcher->change);
    double beta = dense_dot(n, gradient, searcher->change) / dense_dot(n, before, before);
    vector_along(n, searcher->direction, fmax(beta, 0), remembered(searcher, 0), searcher->direction);
}

static void multiply_inverse(const Searcher *searcher, const double *v, double *product) {
    for (int64_t i = 0; i < searcher->n; i++) {
        product[i] = dense_dot(searcher->n, remembered(searcher, i), v);
    }
}

static void learn_bfgs(Searcher *searcher, const double *s, const double *y, double sy) {
    int64_t n = searcher->n;
    for (int64_t i = 0; i < n && steps_learnt(searcher) == 0; i++) {
        vector_zero(n, remembered(searcher, i));
        remembered(searcher, i)[i] = searcher->memory[STRETCH];
    }
    double *image = searcher->trial.x;
    multiply_inverse(searcher, y, image);
    double excess = 1 + dense_dot(n, y, image) / sy;
    for (int64_t i = 0; i < n; i++) {
        double *row = remembered(searcher, i);
        vector_along(n, row, (excess * s[i] - image[i]) / sy, s, row);
        vector_along(n, row, -s[i] / sy, image, row);
    }
}

typedef struct {
    double *s, *y, *sy;
} Pair;

static Pair pair_of(const Searcher *searcher, int64_t step) {
    int64_t slot = step % searcher->depth;
    return (Pair){remembered(searcher, 2 * slot), remembered(searcher, 2 * slot + 1),
                  remembered(searcher, 2 * searcher->depth) + slot};
}

// Nocedal's two loops. Each update shares its pass with the next dot product.
static void aim_limited(Searcher *searcher) {
    int64_t n = searcher->n, end = steps_learnt(searcher), first = MAX(end - searcher->depth, 0);
    double *q = searcher->direction;
    double dot = dense_dot(n, q, pair_of(searcher, end - 1).s);
    for (int64_t k = end - 1; k >= first; k--) {
        Pair pair = pair_of(searcher, k);
        searcher->weights[k - first] = dot / *pair.sy;
        dot = vector_add_dot(n, q, -dot / *pair.sy, pair.y, pair_of(searcher, MAX(k - 1, first)).s);
    }
    vector_scale(n, searcher->memory[STRETCH], q, q);
    dot = dense_dot(n, q, pair_of(searcher, first).y);
    for (int64_t k = first; k < end; k++) {
        Pair pair = pair_of(searcher, k);
        double weight = searcher->weights[k - first] - dot / *pair.sy;
        dot = vector_add_dot(n, q, weight, pair.s, pair_of(searcher, MIN(k + 1, end - 1)).y);
    }
}

static Line take_aim(Searcher *searcher, const Point *at) {
    int64_t n = searcher->n;
    double *direction = searcher->direction;
    bool is_new = steps_learnt(searcher) == 0, is_newton = searcher->aim >= AIM_BFGS;
    // A first direction of length 1 keeps the slope of a huge or tiny objective in range.
    vector_scale(n, is_new && is_newton ? -1 / fmax(vector_norm(n, at->gradient), DBL_MIN) : -1, at->gradient,
                 direction);
    Aim aim = is_new ? AIM_STEEPEST : searcher->aim;
    if (aim == AIM_CONJUGATE) {
        aim_conjugate(searcher, at->gradient);
    } else if (aim == AIM_BFGS) {
        multiply_inverse(searcher, at->gradient, direction);
        vector_scale(n, -1, direction, direction);
    } else if (aim == AIM_LIMITED_BFGS) {
        aim_limited(searcher);
    }
    static const double flatness[] = {1e-10, 0.1, 0.9, 0.9};
    Line line = {at, direction, dense_dot(n, at->gradient, direction), 1, flatness[searcher->aim], !is_newton};
    if (is_new || !is_newton) {
        // Expect the last step's drop in value again; with none, move by a modest length.
        line.first = searcher->memory[LAST_DROP] / -line.slope;
        if (!(line.first > 0 && isfinite(line.first))) {
            double size = vector_norm(n, at->x);
            line.first = (size > 0 ? fmin(size, 1) : 1) / vector_norm(n, direction);
        }
    }
    return line;
}

// The step is in `direction`, and the change of gradient in `change`.
static void learn_curvature(Searcher *searcher, double sy) {
    int64_t n = searcher->n;
    const double *s = searcher->direction, *y = searcher->change;

    double change = vector_norm(n, y);
    searcher->memory[STRETCH] = sy / change / change;
    if (searcher->aim == AIM_BFGS) {
        learn_bfgs(searcher, s, y, sy);
    } else {
        Pair pair = pair_of(searcher, steps_learnt(searcher));
        vector_copy(n, s, pair.s);
        vector_copy(n, y, pair.y);
        *pair.sy = sy;
    }
}

static Move try_step(Searcher *searcher, Point *at) {
    int64_t n = searcher->n;
    Line line = take_aim(searcher, at);
    double length = 0;
    Move move = line.slope < 0 ? line_search(searcher->objective, &line, &searcher->trial, &length) : MOVE_NONE;
    if (move != MOVE_MADE) {
        return move;
    }
    if (searcher->aim == AIM_CONJUGATE) {
        vector_copy(n, searcher->direction, remembered(searcher, 0));
        vector_copy(n, at->gradient, remembered(searcher, 1));
    }
    vector_along(n, searcher->trial.x, -1, at->x, searcher->direction);
    vector_along(n, searcher->trial.gradient, -1, at->gradient, searcher->change);
    double sy = dense_dot(n, searcher->direction, searcher->change);
    if (sy == 0 && vector_largest(n, searcher->direction, nullptr) == 0) {
        return MOVE_NONE;
    }
    point_copy(n, &searcher->trial, at);
    searcher->memory[LAST_DROP] = -length * line.slope;
    if (searcher->aim >= AIM_BFGS && sy > 0) {
        learn_curvature(searcher, sy);
    }
    searcher->memory[LEARNT] = (double)(steps_learnt(searcher) + (searcher->aim < AIM_BFGS || sy > 0));
    return MOVE_MADE;
}

Move searcher_step(Searcher *searcher, Point *at) {
    Move move = try_step(searcher, at);
    if (move == MOVE_NONE && steps_learnt(searcher) > 0) {
        searcher_begin(searcher);
        move = try_step(searcher, at);
    }
    return move;
}
