#include "optim/problem.h"

#include "exec/program.h"
#include "graph/walk.h"

#include <inttypes.h>
#include <stdio.h>

NodeId problem_new_unknowns(Graph *graph, int64_t size) {
    return graph_unknown(graph, NAME("x"), graph_new_serial(), VECTOR(size));
}

NodeId problem_part_of(Graph *graph, NodeId vector, int64_t offset, Shape shape) {
    return graph_reshape(graph, graph_slice(graph, vector, 0, offset, shape_size(&shape)), shape);
}

// Whether every path from x to y goes through a part.
static bool sees_only_parts(const Problem *problem, NodeId y) {
    g_auto(Walk) walk = graph_walk(problem->graph, 1, &y);
    g_autofree bool *is_part = g_new0(bool, walk.count);
    g_autofree bool *direct = g_new0(bool, walk.count);
    for (int k = 0; k < problem->part_count; k++) {
        int position = walk_position(&walk, problem->parts[k].node);
        if (position >= 0) {
            is_part[position] = true;
        }
    }
    for (int i = 0; i < walk.count; i++) {
        const Node *node = graph_node(problem->graph, walk.id[i]);
        direct[i] = walk.id[i] == problem->x;
        for (int k = 0; k < node->arity && !is_part[i]; k++) {
            direct[i] |= direct[walk_position(&walk, node->operand[k])];
        }
    }
    return !direct[walk_position(&walk, y)];
}

NodeId problem_gradient(const Problem *problem, NodeId y) {
    Graph *graph = problem->graph;
    int64_t covered = 0;
    for (int k = 0; k < problem->part_count; k++) {
        covered += graph_size(graph, problem->parts[k].node);
    }
    if (problem->part_count < 2 || covered != problem->size || !sees_only_parts(problem, y)) {
        return graph_derivative(graph, y, problem->x);
    }
    g_autofree NodeId *pieces = g_new(NodeId, problem->part_count);
    for (int k = 0; k < problem->part_count; k++) {
        NodeId piece = graph_derivative(graph, y, problem->parts[k].node);
        bool is_flat = graph_shape(graph, piece)->rank <= 1;
        pieces[k] = is_flat ? piece : graph_reshape(graph, piece, VECTOR(graph_size(graph, piece)));
    }
    return graph_join(graph, 0, 1, problem->part_count, pieces);
}

NodeId problem_at(const Problem *problem, NodeId node, NodeId x) {
    if (x != problem->x) {
        graph_substitute(problem->graph, 1, &node, 1, &problem->x, &x);
    }
    return node;
}

NodeId problem_landing(const Problem *problem, NodeId next) {
    Graph *graph = problem->graph;
    if (problem->projection) {
        next = problem_at(problem, problem->projection, next);
    }
    if (problem->carry_count == 0) {
        return next;
    }
    g_autofree NodeId *pieces = g_new(NodeId, 2 * problem->carry_count + 1);
    int count = 0;
    int64_t done = 0;
    for (int k = 0; k < problem->carry_count; k++) {
        const Carry *carry = &problem->carries[k];
        int64_t size = graph_size(graph, carry->value);
        if (carry->offset > done) {
            pieces[count++] = graph_slice(graph, next, 0, done, carry->offset - done);
        }
        pieces[count++] = graph_reshape(graph, carry->value, VECTOR(size));
        done = carry->offset + size;
    }
    if (done < problem->size) {
        pieces[count++] = graph_slice(graph, next, 0, done, problem->size - done);
    }
    return graph_join(graph, 0, 1, count, pieces);
}

Shape constraint_shape(const Graph *graph, const Constraint *constraint) {
    Shape shape = SCALAR;
    bool fits = shape_broadcast(graph_shape(graph, constraint->left), graph_shape(graph, constraint->right), &shape);
    g_assert(fits);
    return shape;
}

int64_t problem_constraint_size(const Problem *problem) {
    int64_t size = 0;
    for (int k = 0; k < problem->constraint_count; k++) {
        Shape shape = constraint_shape(problem->graph, &problem->constraints[k]);
        size += shape_size(&shape);
    }
    return size;
}

UnknownName problem_name(const Problem *problem, int64_t index) {
    const char *name = "x";
    Shape shape = VECTOR(problem->size);
    for (int k = 0; k < problem->part_count; k++) {
        const Part *part = &problem->parts[k];
        if (index >= part->offset && index < part->offset + graph_size(problem->graph, part->node)) {
            name = part->name;
            shape = *graph_shape(problem->graph, part->node);
            index -= part->offset;
            break;
        }
    }
    int64_t stride[MAX_RANK];
    shape_strides(&shape, stride);
    g_autoptr(GString) text = g_string_new(name);
    for (int k = 0; k < shape.rank; k++) {
        g_string_append_printf(text, "%s%" PRId64 "%s", k == 0 ? "[" : ", ", index / stride[k] % shape.dim[k] + 1,
                               k == shape.rank - 1 ? "]" : "");
    }
    UnknownName result;
    g_strlcpy(result.text, text->str, sizeof result.text);
    return result;
}

// The problem's inputs with x before them. The caller frees both arrays.
static Bindings bind_all(const Problem *problem, NodeId **nodes, const double ***numbers) {
    int count = problem->inputs.count + 1;
    *nodes = g_new(NodeId, count);
    *numbers = g_new0(const double *, count);
    (*nodes)[0] = problem->x;
    for (int k = 1; k < count; k++) {
        (*nodes)[k] = problem->inputs.nodes[k - 1];
        (*numbers)[k] = problem->inputs.numbers[k - 1];
    }
    return (Bindings){count, *nodes, *numbers};
}

struct Evaluator {
    Program *program;
    const double **inputs;
};

Evaluator *evaluator_new(Diag *diag, const Problem *problem, int count, const NodeId *nodes) {
    g_autoptr(Evaluator) evaluator = g_new0(Evaluator, 1);
    g_autofree NodeId *inputs = nullptr;
    Bindings all = bind_all(problem, &inputs, &evaluator->inputs);
    ProgramSpec spec = {.input_count = all.count, .inputs = inputs, .output_count = count, .outputs = nodes};
    evaluator->program = program_new(diag, problem->graph, &spec);
    return evaluator->program ? g_steal_pointer(&evaluator) : nullptr;
}

Evaluator *evaluator_with_input(Diag *diag, const Problem *problem, NodeId node, NodeId input, const double *numbers) {
    g_autofree NodeId *all_nodes = nullptr;
    g_autofree const double **all_numbers = nullptr;
    Problem wider = *problem;
    wider.inputs = bind_all(problem, &all_nodes, &all_numbers);
    all_nodes[0] = input;
    all_numbers[0] = numbers;
    return evaluator_new(diag, &wider, 1, &node);
}

void evaluator_run(Evaluator *evaluator, const double *x, double *const *results) {
    evaluator->inputs[0] = x;
    program_run(evaluator->program, evaluator->inputs, results);
}

double evaluator_work(const Evaluator *evaluator) {
    return program_work(evaluator->program);
}

void evaluator_free(Evaluator *evaluator) {
    if (evaluator) {
        g_clear_pointer(&evaluator->program, program_free);
        g_free((void *)evaluator->inputs);
        g_free(evaluator);
    }
}

bool problem_blame(Diag *blame, const Problem *problem, NodeId node, const double *x) {
    g_autofree NodeId *nodes = nullptr;
    g_autofree const double **numbers = nullptr;
    Bindings all = bind_all(problem, &nodes, &numbers);
    numbers[0] = x;
    return oracle_blame(blame, problem->graph, all, node);
}
