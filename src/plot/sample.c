#include "plot/sample.h"

#include "base/interrupt.h"
#include "diff/lower.h"
#include "exec/program.h"
#include "graph/batch.h"
#include "graph/walk.h"

// About the operations of one sample. A command inside the function cannot be batched.
static double work_of(const Plotted *f, bool *has_callback) {
    const double CALLBACK_WORK = 5e4;
    g_auto(Walk) walk = graph_walk(f->graph, 1, &f->root);
    double work = 1;
    *has_callback = false;
    for (int k = 0; k < walk.count; k++) {
        const Node *node = graph_node(f->graph, walk.id[k]);
        *has_callback |= node->op == OP_CALLBACK;
        work += node->op == OP_CALLBACK ? CALLBACK_WORK : (double)(node->open * shape_size(node->shape));
    }
    return work;
}

int plotted_afford(const Plotted *f, int wanted) {
    constexpr double MOST_WORK = 1e9;
    bool has_callback = false;
    return (int)fmin(wanted, MOST_WORK / work_of(f, &has_callback));
}

bool plotted_sample(const Plotted *f, int64_t count, const double *xs, const double *ys, double *out) {
    constexpr double WORK_AT_ONCE = 1 << 21;
    bool has_callback = false;
    double work = work_of(f, &has_callback);
    int64_t chunk = has_callback ? 1 : (int64_t)fmax(1, fmin((double)count, WORK_AT_ONCE / work));
    NodeId root = f->root, inputs[] = {f->across[0], f->across[1]};
    if (chunk > 1) {
        inputs[0] = graph_input(f->graph, nullptr, VECTOR(chunk));
        inputs[1] = graph_input(f->graph, nullptr, VECTOR(chunk));
        if (!lower_derivatives(f->diag, f->graph, 1, &root) ||
            !graph_batch(f->diag, f->graph, (Batch){chunk, 2, f->across, inputs, true}, 1, &root)) {
            return false;
        }
    }
    g_autoptr(Program) program = program_new(
        f->diag, f->graph, &(ProgramSpec){.input_count = 2, .inputs = inputs, .output_count = 1, .outputs = &root});
    for (int64_t done = 0; program && done < count; done += chunk) {
        // The last chunk overlaps the one before, so that it is full.
        int64_t first = MIN(done, count - chunk);
        if (!interrupt_check(f->diag)) {
            return false;
        }
        program_run(program, (const double *[]){xs + first, (ys ? ys : xs) + first}, (double *[]){out + first});
    }
    return program != nullptr;
}

bool plotted_touch(const Plotted *f, Xy at, int count, double *out) {
    for (int k = 0; k <= count; k++) {
        Plotted part = *f;
        part.root = k == 0 ? f->root : graph_derivative(f->graph, f->root, f->across[k - 1]);
        if (!plotted_sample(&part, 1, &at.x, &at.y, &out[k])) {
            return false;
        }
    }
    return true;
}

bool plotted_grid(const Plotted *f, const Axis *x, const Axis *y, int side, Arena *arena, Grid *out) {
    constexpr int FEWEST = 21;
    side = MAX(FEWEST, (int)sqrt(plotted_afford(f, side * side)));
    int size = side * side;
    g_autofree double *xs = g_new(double, 2 * size);
    double *ys = xs + size;
    for (int k = 0; k < size; k++) {
        int row = k / side;
        xs[k] = row == 0 ? axis_value(x, k / (side - 1.0)) : xs[k - side];
        ys[k] = k % side == 0 ? axis_value(y, row / (side - 1.0)) : ys[k - 1];
    }
    *out = (Grid){.side = side, .height = ARENA_NEW(arena, double, size)};
    return plotted_sample(f, size, xs, ys, out->height);
}

bool plotted_uses(const Plotted *f, int axis) {
    return graph_depends_on(f->graph, f->root, f->across[axis]);
}

NodeId plotted_coordinates(const Plotted *f, int first, Shape shape) {
    NodeId numbers = shape_size(&shape) == 1 ? f->across[first] : graph_join(f->graph, 0, 1, 2, f->across);
    return graph_reshape(f->graph, numbers, shape);
}
