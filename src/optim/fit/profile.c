#include "optim/fit/profile.h"

#include "base/interrupt.h"
#include "graph/walk.h"
#include "optim/squares.h"
#include "optim/traits.h"
#include "optim/vector.h"

#include <math.h>

// Of a column's length. It keeps nearly equal columns from giving huge amplitudes that cancel.
constexpr double RIDGE = 1e-12;

struct Profile {
    Arena arena;
    int64_t size;
    bool *linear;         // by element of x
    double *held;         // the x whose nonlinear elements `inner` reads
    Problem whole, inner; // over all the parameters, and over the linear ones
    Squares *whole_squares, *inner_squares;
    Evaluator *sum; // where nothing is linear
    int64_t evaluations;
    double work_each;
    double *triangle, *row, *damping, *step, *trial, *scale, *zeros;
};

// A problem over the leaves that `wanted` marks, or all. The others are read from the INPUT `held`, at their places.
static Problem problem_over(Arena *arena, const Model *model, const bool *wanted, NodeId held) {
    Graph *graph = model->problem->graph;
    Problem problem = {.graph = graph, .inputs = model->problem->inputs, .residuals = model->residuals};
    for (int leaf = 0; leaf < model->leaf_count; leaf++) {
        problem.size += !wanted || wanted[leaf] ? graph_size(graph, model->leaves[leaf]) : 0;
    }
    problem.x = problem_new_unknowns(graph, problem.size);
    Part *parts = ARENA_NEW(arena, Part, model->leaf_count);
    NodeId *images = ARENA_NEW(arena, NodeId, model->leaf_count);
    int64_t place = 0, offset = 0;
    for (int leaf = 0; leaf < model->leaf_count; leaf++) {
        const Node *node = graph_node(graph, model->leaves[leaf]);
        int64_t size = shape_size(node->shape);
        bool is_unknown = !wanted || wanted[leaf];
        NodeId slice = graph_slice(graph, is_unknown ? problem.x : held, 0, is_unknown ? offset : place, size);
        images[leaf] = graph_reshape(graph, slice, *node->shape);
        if (is_unknown) {
            images[leaf] = graph_variable(graph, node->name, images[leaf]);
            parts[problem.part_count++] = (Part){node->name, offset, images[leaf]};
            offset += size;
        }
        place += size;
    }
    problem.parts = parts;
    graph_substitute(graph, 1, &problem.residuals, model->leaf_count, model->leaves, images);
    problem.residuals = graph_reshape(graph, problem.residuals, VECTOR(graph_size(graph, problem.residuals)));
    problem.objective = graph_sum_of_squares(graph, problem.residuals);
    return problem;
}

static Bindings with_input(Arena *arena, Bindings inputs, NodeId node, const double *numbers) {
    NodeId *all_nodes = ARENA_NEW(arena, NodeId, inputs.count + 1);
    const double **all_numbers = ARENA_NEW(arena, const double *, inputs.count + 1);
    for (int k = 0; k <= inputs.count; k++) {
        all_nodes[k] = k < inputs.count ? inputs.nodes[k] : node;
        all_numbers[k] = k < inputs.count ? inputs.numbers[k] : numbers;
    }
    return (Bindings){inputs.count + 1, all_nodes, all_numbers};
}

Profile *profile_new(Diag *diag, const Model *model, const bool *linear) {
    g_autoptr(Profile) profile = g_new0(Profile, 1);
    Arena *arena = &profile->arena;
    Graph *graph = model->problem->graph;
    int64_t size = profile->size = model->problem->size;
    double **vectors[] = {&profile->held,  &profile->row,   &profile->damping, &profile->step,
                          &profile->trial, &profile->scale, &profile->zeros};
    for (size_t k = 0; k < G_N_ELEMENTS(vectors); k++) {
        *vectors[k] = ARENA_NEW(arena, double, size + 1);
    }
    profile->triangle = ARENA_NEW(arena, double, size *(size + 1));
    profile->linear = ARENA_NEW(arena, bool, size);
    for (int64_t leaf = 0, i = 0; leaf < model->leaf_count; leaf++) {
        for (int64_t end = i + graph_size(graph, model->leaves[leaf]); i < end; i++) {
            profile->linear[i] = linear[leaf];
        }
    }
    NodeId held = graph_input(graph, nullptr, VECTOR(size));
    profile->whole = problem_over(arena, model, nullptr, NO_NODE);
    profile->inner = problem_over(arena, model, linear, held);
    profile->inner.inputs = with_input(arena, profile->inner.inputs, held, profile->held);
    double rows = (double)graph_size(graph, model->residuals);
    profile->work_each = (traits_of(&profile->whole).work + (rows + size) * size) * (size + 1);
    profile->whole_squares = squares_new(diag, &profile->whole, profile->whole.residuals);
    if (profile->whole_squares && profile->inner.size) {
        profile->inner_squares = squares_new(diag, &profile->inner, profile->inner.residuals);
    } else if (profile->whole_squares) {
        profile->sum = evaluator_new(diag, &profile->whole, 1, &profile->whole.objective);
    }
    return profile->inner_squares || profile->sum ? g_steal_pointer(&profile) : nullptr;
}

void profile_free(Profile *profile) {
    if (profile) {
        g_clear_pointer(&profile->whole_squares, squares_free);
        g_clear_pointer(&profile->inner_squares, squares_free);
        evaluator_free(profile->sum);
        arena_clear(&profile->arena);
        g_free(profile);
    }
}

int64_t profile_evaluations(const Profile *profile) {
    return profile->evaluations;
}

double profile_work(const Profile *profile) {
    return profile->work_each * (double)profile->evaluations;
}

// Null outside the domain. A point that cannot be factored is as useless to a search, so the error is not kept.
static const Triangular *factor(Profile *profile, Squares *squares, const double *x) {
    Diag unused;
    profile->evaluations++;
    const Triangular *factored = squares_factor(&unused, squares, x);
    return factored && factored->finite ? factored : nullptr;
}

static double column_length(Profile *profile, const Triangular *at, int64_t size, int64_t column) {
    for (int64_t i = 0; i <= column; i++) {
        profile->row[i] = at->r[i * size + column];
    }
    return vector_norm(column + 1, profile->row);
}

// The step that minimises |R step + qtr|² + |damping*step|², by Givens rotations. Gives the sum of squares after it.
static double damped_step(Profile *profile, const Triangular *at, int64_t size) {
    double *triangle = profile->triangle, *row = profile->row, *step = profile->step;
    int64_t width = size + 1;
    for (int64_t i = 0; i < size; i++) {
        memcpy(&triangle[i * width], &at->r[i * size], size * sizeof *triangle);
        triangle[i * width + size] = -at->qtr[i];
    }
    for (int64_t j = 0; j < size; j++) {
        memset(row, 0, width * sizeof *row);
        row[j] = profile->damping[j] > 0 ? profile->damping[j] : 1;
        for (int64_t i = j; i < size; i++) {
            double *upper = &triangle[i * width], length = hypot(upper[i], row[i]);
            double cosine = row[i] == 0 ? 1 : upper[i] / length, sine = row[i] == 0 ? 0 : row[i] / length;
            for (int64_t k = i; k < width; k++) {
                double turned = cosine * upper[k] + sine * row[k];
                row[k] = cosine * row[k] - sine * upper[k];
                upper[k] = turned;
            }
        }
    }
    double sum = at->leftover;
    for (int64_t i = size - 1; i >= 0; i--) {
        step[i] = triangle[i * width + size];
        double left = at->qtr[i];
        for (int64_t k = i + 1; k < size; k++) {
            step[i] -= triangle[i * width + k] * step[k];
            left += at->r[i * size + k] * step[k];
        }
        step[i] /= triangle[i * width + i];
        left += at->r[i * size + i] * step[i];
        sum += left * left;
    }
    return isnan(sum) ? INFINITY : sum;
}

double profile_solve(Profile *profile, double *x) {
    double sum = INFINITY;
    if (profile->sum) {
        profile->evaluations++;
        evaluator_run(profile->sum, x, (double *[]){&sum});
        return isnan(sum) ? INFINITY : sum;
    }
    memcpy(profile->held, x, profile->size * sizeof *x);
    const Triangular *at = factor(profile, profile->inner_squares, profile->zeros);
    if (!at) {
        return INFINITY;
    }
    for (int64_t j = 0; j < profile->inner.size; j++) {
        profile->damping[j] = RIDGE * column_length(profile, at, profile->inner.size, j);
    }
    sum = damped_step(profile, at, profile->inner.size);
    for (int64_t i = 0, j = 0; i < profile->size; i++) {
        x[i] = profile->linear[i] ? profile->step[j++] : x[i];
    }
    return sum;
}

double profile_descend(Profile *profile, double *x, int most_steps, double tolerance) {
    int64_t size = profile->size;
    double sum = profile_solve(profile, x), caution = 0.03;
    const Triangular *at = isfinite(sum) ? factor(profile, profile->whole_squares, x) : nullptr;
    if (!at) {
        return INFINITY;
    }
    sum = at->sum;
    memset(profile->scale, 0, size * sizeof *profile->scale);
    for (int steps = 0; steps < most_steps && caution < 1e20 && !interrupt_pending(); steps++) {
        for (int64_t j = 0; j < size; j++) {
            double length = column_length(profile, at, size, j);
            profile->scale[j] = fmax(length, profile->scale[j] / 2);
            profile->damping[j] = profile->linear[j] ? RIDGE * length : caution * profile->scale[j];
        }
        double promised = sum - damped_step(profile, at, size);
        if (sum - at->leftover <= tolerance * sum || (caution > 1 && promised <= tolerance * sum)) {
            break;
        }
        for (int64_t j = 0; j < size; j++) {
            profile->trial[j] = x[j] + profile->step[j];
        }
        double gained = sum - profile_solve(profile, profile->trial);
        if (!(gained > 0)) {
            caution *= caution < 1 ? 4 : 4 * caution;
            continue;
        }
        at = factor(profile, profile->whole_squares, profile->trial);
        if (!at || at->sum >= sum) {
            break;
        }
        memcpy(x, profile->trial, size * sizeof *x);
        sum = at->sum;
        caution *= gained > 0.6 * promised ? 0.3 : 1;
        caution = fmax(caution * (gained < 0.2 * promised ? 2 : 1), RIDGE);
    }
    return sum;
}
