#include "optim/constrained/selection.h"

#include "diff/lower.h"
#include "exec/program.h"
#include "graph/curvature.h"
#include "optim/constrained/pattern.h"

static bool picks_each_once(const Sparse *pattern, int64_t unknowns) {
    g_autofree bool *taken = g_new0(bool, unknowns + 1);
    for (int i = 0; i < pattern->rows; i++) {
        if (sparse_length(pattern, i) != 1 || taken[pattern->column[i]]) {
            return false;
        }
        taken[pattern->column[i]] = true;
    }
    return pattern->rows > 0;
}

bool selection_find(Diag *diag, const Problem *problem, NodeId node, Selection *out) {
    Graph *graph = problem->graph;
    g_auto(Sparse) pattern = {};
    if (graph_size(graph, node) > problem->size || graph_bend(graph, node).degree != 1) {
        return true;
    }
    if (!pattern_of_jacobian(diag, graph, problem->x, node, &pattern)) {
        return false;
    }
    if (!picks_each_once(&pattern, problem->size)) {
        return true;
    }
    g_auto(Selection) found = {.index = array_new(diag, VECTOR(pattern.rows))};
    if (!found.index) {
        return false;
    }
    for (int i = 0; i < pattern.rows; i++) {
        found.index->data[i] = pattern.column[i] + 1;
    }
    NodeId slopes = selection_take(graph, &found, problem_gradient(problem, graph_reduce_all(graph, OP_SUM, node)));
    if (!lower_derivatives(diag, graph, 1, &slopes)) {
        return false;
    }
    NodeId origin = graph_fill(graph, 0, VECTOR(problem->size));
    slopes = problem_at(problem, slopes, origin);
    if (graph_node(graph, slopes)->open) {
        return true;
    }
    if (!graph_evaluate(diag, graph, 1, &slopes, &found.slope)) {
        return false;
    }
    for (int i = 0; i < pattern.rows; i++) {
        if (!isnormal(found.slope->data[i])) {
            return true;
        }
    }
    found.offset = problem_at(problem, flattened(graph, node), origin);
    *out = found;
    found = (Selection){};
    return true;
}

void selection_clear(Selection *selection) {
    g_clear_pointer(&selection->index, array_unref);
    g_clear_pointer(&selection->slope, array_unref);
}

static bool is_stretch(const Array *index) {
    for (int64_t k = 1; k < index->size; k++) {
        if (index->data[k] != index->data[0] + (double)k) {
            return false;
        }
    }
    return true;
}

NodeId selection_take(Graph *graph, const Selection *selection, NodeId vector) {
    Array *index = selection->index;
    return is_stretch(index) ? graph_slice(graph, vector, 0, (int64_t)index->data[0] - 1, index->size)
                             : graph_gather(graph, vector, 1, (NodeId[]){graph_data(graph, nullptr, index)});
}

NodeId selection_put(Graph *graph, const Selection *selection, NodeId vector, NodeId values) {
    Array *index = selection->index;
    Shape shape = *graph_shape(graph, vector);
    if (is_stretch(index)) {
        int64_t first = (int64_t)index->data[0] - 1, end = first + index->size;
        NodeId pieces[3];
        int count = 0;
        if (first > 0) {
            pieces[count++] = graph_slice(graph, vector, 0, 0, first);
        }
        pieces[count++] = values;
        if (end < shape.dim[0]) {
            pieces[count++] = graph_slice(graph, vector, 0, end, shape.dim[0] - end);
        }
        return count == 1 ? values : graph_join(graph, 0, 1, count, pieces);
    }
    NodeId places = graph_data(graph, nullptr, index);
    NodeId hits = graph_scatter(graph, graph_fill(graph, 1, index->shape), shape, 1, &places);
    return graph_if(graph, graph_binary(graph, OP_GT, hits, graph_number(graph, 0)),
                    graph_scatter(graph, values, shape, 1, &places), vector);
}

NodeId selection_invert(Graph *graph, const Selection *selection, NodeId values) {
    NodeId quotient = graph_binary(graph, OP_DIV, graph_binary(graph, OP_SUB, values, selection->offset),
                                   graph_data(graph, nullptr, selection->slope));
    // A negative slope would give -0.
    return graph_binary(graph, OP_ADD, quotient, graph_number(graph, 0));
}
