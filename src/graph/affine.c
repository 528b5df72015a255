#include "graph/affine.h"

#include <math.h>

constexpr int MOST_NODES = 64;

typedef struct {
    const Graph *graph;
    int budget;
} Search;

static bool find(Search *search, NodeId id, const Shape *shape, Affine *out);

static Affine combine(double p, const Affine *a, double q, const Affine *b) {
    Affine sum = {.start = p * a->start + q * b->start};
    for (int d = 0; d < MAX_RANK; d++) {
        sum.step[d] = p * a->step[d] + q * b->step[d];
    }
    return sum;
}

static bool is_constant(const Affine *affine) {
    for (int d = 0; d < MAX_RANK; d++) {
        if (affine->step[d] != 0) {
            return false;
        }
    }
    return true;
}

static bool find_view(Search *search, const Node *node, Affine *out) {
    const Shape *wide = graph_shape(search->graph, node->operand[0]);
    Affine source;
    if (!find(search, node->operand[0], wide, &source)) {
        return false;
    }
    ViewMap map = node_map(search->graph, node);
    *out = (Affine){.start = source.start};
    for (int k = 0; k < wide->rank; k++) {
        out->start += source.step[k] * map.start[k];
        for (int d = 0; d < node->shape->rank; d++) {
            out->step[d] += source.step[k] * map.step[k][d];
        }
    }
    return true;
}

static bool find_own(Search *search, const Node *node, Affine *out) {
    if (node->has_value || node->op == OP_RANGE) {
        *out = (Affine){.start = node->value, .step = {node->op == OP_RANGE}};
        return isfinite(node->value);
    }
    if (node->op == OP_VIEW) {
        return find_view(search, node, out);
    }
    Affine a = {}, b = {};
    bool linear = node->op == OP_ADD || node->op == OP_SUB || node->op == OP_MUL || node->op == OP_NEG;
    if (!linear || !find(search, node->operand[0], node->shape, &a) ||
        (node->arity == 2 && !find(search, node->operand[1], node->shape, &b))) {
        return false;
    }
    switch (node->op) {
    case OP_ADD: *out = combine(1, &a, 1, &b); return true;
    case OP_SUB: *out = combine(1, &a, -1, &b); return true;
    case OP_NEG: *out = combine(-1, &a, 0, &b); return true;
    default:
        *out = is_constant(&a) ? combine(0, &a, a.start, &b) : combine(b.start, &a, 0, &b);
        return is_constant(&a) || is_constant(&b);
    }
}

static bool find(Search *search, NodeId id, const Shape *shape, Affine *out) {
    const Node *node = graph_node(search->graph, id);
    Affine own;
    if (node->open || search->budget-- <= 0 || !find_own(search, node, &own)) {
        return false;
    }
    *out = (Affine){.start = own.start};
    for (int d = 0; d < node->shape->rank; d++) {
        out->step[shape->rank - node->shape->rank + d] = node->shape->dim[d] == 1 ? 0 : own.step[d];
    }
    return true;
}

bool graph_affine(const Graph *graph, NodeId id, const Shape *shape, Affine *out) {
    return find(&(Search){graph, MOST_NODES}, id, shape, out);
}

Extremes affine_extremes(const Affine *affine, const Shape *shape) {
    Extremes extremes = {affine->start, affine->start, affine->start == floor(affine->start)};
    for (int d = 0; d < shape->rank; d++) {
        double reach = affine->step[d] * (shape->dim[d] - 1);
        extremes.low += fmin(reach, 0);
        extremes.high += fmax(reach, 0);
        extremes.whole &= affine->step[d] == floor(affine->step[d]);
    }
    return extremes;
}
