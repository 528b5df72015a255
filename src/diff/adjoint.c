#include "diff/adjoint.h"

#include "diff/tidy.h"
#include "graph/tame.h"

NodeId adjoint_applied(Graph *graph, Adjoint adjoint) {
    return adjoint.loose ? tidy(graph, OP_IF, adjoint.mask, adjoint.value, graph_number(graph, 0)) : adjoint.value;
}

Adjoint adjoint_where(Graph *graph, Adjoint adjoint, NodeId condition) {
    adjoint.mask = mask_both(graph, adjoint.mask, condition);
    adjoint.loose = true;
    return adjoint;
}

// Where `then` and `otherwise` are the two sides of one branch, the adjoint that they make together.
static Adjoint join_sides(Graph *graph, Adjoint then, Adjoint otherwise) {
    NodeId condition = then.mask, opposite = otherwise.mask, outer = NO_NODE;
    const Node *a = graph_node(graph, condition), *b = graph_node(graph, opposite);
    if (a->op == OP_AND && b->op == OP_AND && a->operand[0] == b->operand[0]) {
        outer = a->operand[0];
        condition = a->operand[1];
        b = graph_node(graph, b->operand[1]);
    }
    if (b->op != OP_NOT || b->operand[0] != condition) {
        return (Adjoint){};
    }
    return (Adjoint){tidy(graph, OP_IF, condition, then.value, otherwise.value), outer, outer != NO_NODE, true};
}

Adjoint adjoint_add(Graph *graph, Adjoint a, Adjoint b) {
    if (!a.value || !b.value) {
        return a.value ? a : b;
    }
    if (a.mask == b.mask) {
        return (Adjoint){tidy_binary(graph, OP_ADD, a.value, b.value), a.mask, a.loose || b.loose, a.firm || b.firm};
    }
    Adjoint sum = {};
    if (a.mask && b.mask) {
        sum = join_sides(graph, a, b);
        sum = sum.value ? sum : join_sides(graph, b, a);
    }
    if (!sum.value) {
        sum.value = tidy_binary(graph, OP_ADD, adjoint_applied(graph, a), adjoint_applied(graph, b));
        sum.mask = a.mask && b.mask ? mask_either(graph, a.mask, b.mask) : NO_NODE;
        sum.firm = a.firm && b.firm;
    }
    return sum;
}

NodeId adjoint_mask_numbers(Graph *graph, Adjoint adjoint) {
    return graph_broadcast(graph, adjoint.mask ? adjoint.mask : graph_number(graph, 1),
                           *graph_shape(graph, adjoint.value));
}

NodeId adjoint_mask_any(Graph *graph, Adjoint adjoint, Axes axes) {
    Shape shape = *graph_shape(graph, adjoint.mask);
    while (shape.rank < graph_shape(graph, adjoint.value)->rank) {
        shape = shape_insert(&shape, 0, 1);
    }
    NodeId mask = graph_reshape(graph, adjoint.mask, shape);
    return mask_of(graph, graph_sum_to(graph, mask, shape_reduce(&shape, axes, true)));
}

Adjoint adjoint_unbroadcast(Graph *graph, Adjoint adjoint, NodeId operand) {
    const Shape *shape = graph_shape(graph, operand);
    if (shape_equal(shape, graph_shape(graph, adjoint.value))) {
        return adjoint;
    }
    Adjoint summed = {.value = graph_sum_to(graph, adjoint_applied(graph, adjoint), *shape), .firm = adjoint.firm};
    if (adjoint.mask && !graph_is_tame(graph, operand)) {
        summed.mask = mask_of(graph, graph_sum_to(graph, adjoint_mask_numbers(graph, adjoint), *shape));
    }
    return summed;
}
