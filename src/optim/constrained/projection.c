#include "optim/constrained/projection.h"

#include "graph/walk.h"
#include "optim/constrained/formulas.h"
#include "optim/constrained/selection.h"

#include <math.h>

typedef struct {
    const Problem *problem;
    Graph *graph;
    NodeId map;
    bool *is_held; // by unknown: some earlier constraint moves it
} Projector;

static void hold(Projector *self, const Selection *selection, NodeId values) {
    self->map = selection_put(self->graph, selection, self->map, values);
    for (int64_t k = 0; k < selection->index->size; k++) {
        self->is_held[(int64_t)selection->index->data[k] - 1] = true;
    }
}

// Keeps the selection at or below `limit` with a side of 1, and at or above it with -1.
static void clamp(Projector *self, const Selection *selection, NodeId limit, int side) {
    Graph *graph = self->graph;
    NodeId bound = selection_invert(graph, selection, limit), now = selection_take(graph, selection, self->map);
    NodeId is_upper = graph_binary(graph, side > 0 ? OP_GT : OP_LT, graph_data(graph, nullptr, selection->slope),
                                   graph_number(graph, 0));
    hold(self, selection,
         graph_if(graph, is_upper, graph_binary(graph, OP_MIN, now, bound), graph_binary(graph, OP_MAX, now, bound)));
}

// The operand, where the node is this operation; else NO_NODE. A reduction must leave one number.
static NodeId inside(const Graph *graph, NodeId id, Op op) {
    const Node *node = graph_node(graph, id ? graph_unmarked(graph, id) : NO_NODE);
    return id && node->op == op && (!op_is_reduction(op) || node->shape->rank == 0) ? node->operand[0] : NO_NODE;
}

static NodeId inside_square(const Graph *graph, NodeId id) {
    NodeId base = inside(graph, id, OP_POW);
    return base && graph_is_literal(graph, graph_node(graph, graph_unmarked(graph, id))->operand[1], 2) ? base
                                                                                                        : NO_NODE;
}

static bool project_box(Diag *diag, Projector *self, NodeId small, NodeId large, bool is_equal, bool *covered) {
    Graph *graph = self->graph;
    bool has_radius = !is_equal && !graph_depends_on(graph, large, self->problem->x);
    NodeId each = has_radius && graph_size(graph, large) == 1 ? inside(graph, small, OP_LARGEST) : NO_NODE;
    small = each ? each : small;
    NodeId centred = has_radius ? inside(graph, small, OP_ABS) : NO_NODE,
           excess = graph_binary(graph, OP_SUB, small, large);
    Shape shape = *graph_shape(graph, excess);
    g_auto(Selection) selection = {};
    if (!selection_find(diag, self->problem, centred ? graph_broadcast(graph, centred, shape) : excess, &selection)) {
        return false;
    }
    *covered = selection.index;
    if (*covered) {
        NodeId limit = flattened(graph, graph_broadcast(graph, centred ? large : graph_number(graph, 0), shape));
        clamp(self, &selection, limit, 1);
        if (centred || is_equal) {
            clamp(self, &selection, graph_unary(graph, OP_NEG, limit), -1);
        }
    }
    return true;
}

// Every size falls by one amount: the largest mean excess of the k largest (Held, Wolfe and Crowder, 1974).
static NodeId onto_diamond(Graph *graph, NodeId v, NodeId radius) {
    NodeId zero = graph_number(graph, 0), sizes = graph_unary(graph, OP_ABS, v);
    NodeId order = graph_argsort(graph, graph_unary(graph, OP_NEG, sizes));
    NodeId excess =
        graph_binary(graph, OP_SUB, graph_cumsum(graph, graph_gather(graph, sizes, 1, &order), 0, false), radius);
    NodeId means = graph_binary(graph, OP_DIV, excess, graph_range(graph, 1, graph_size(graph, v)));
    NodeId cut = graph_binary(graph, OP_MAX, graph_reduce_all(graph, OP_LARGEST, means), zero);
    return soft_threshold(graph, v, cut);
}

static NodeId onto_ball(Graph *graph, NodeId v, NodeId radius) {
    NodeId length = graph_reduce_all(graph, OP_NORM, v);
    return graph_if(graph, graph_binary(graph, OP_GT, length, radius),
                    graph_binary(graph, OP_MUL, v, graph_binary(graph, OP_DIV, radius, length)), v);
}

static bool is_round_and_free(const Projector *self, const Selection *selection) {
    for (int64_t k = 0; k < selection->index->size; k++) {
        if (self->is_held[(int64_t)selection->index->data[k] - 1] ||
            fabs(selection->slope->data[k]) != fabs(selection->slope->data[0])) {
            return false;
        }
    }
    return true;
}

static bool project_ball(Diag *diag, Projector *self, NodeId small, NodeId radius, bool *covered) {
    Graph *graph = self->graph;
    NodeId terms = inside(graph, small, OP_SUM);
    NodeId diamond = inside(graph, terms, OP_ABS), squared = inside_square(graph, terms);
    NodeId centred = terms ? MAX(diamond, squared) : inside(graph, small, OP_NORM);
    g_auto(Selection) selection = {};
    if (!centred || graph_shape(graph, radius)->rank > 0 || graph_depends_on(graph, radius, self->problem->x)) {
        return true;
    }
    if (!selection_find(diag, self->problem, centred, &selection)) {
        return false;
    }
    *covered = selection.index && is_round_and_free(self, &selection);
    if (*covered) {
        radius = graph_binary(graph, OP_MAX, radius, graph_number(graph, 0));
        radius = squared ? graph_unary(graph, OP_SQRT, radius) : radius;
        NodeId nearest = (diamond ? onto_diamond : onto_ball)(graph, flattened(graph, centred), radius);
        // A point inside keeps its every bit.
        hold(self, &selection,
             graph_if(graph, graph_binary(graph, OP_EQ, nearest, flattened(graph, centred)),
                      selection_take(graph, &selection, self->problem->x),
                      selection_invert(graph, &selection, nearest)));
    }
    return true;
}

bool projection_find(Diag *diag, const Problem *problem, bool *covered, Projection *out) {
    g_autofree bool *is_held = g_new0(bool, problem->size + 1);
    Projector self = {problem, problem->graph, problem->x, is_held};
    int count = 0;
    bool has_ball = false;
    for (int balls = 0; balls < 2; balls++) {
        for (int k = 0; k < problem->constraint_count; k++) {
            const Constraint *constraint = &problem->constraints[k];
            NodeId small = constraint_small(constraint), large = constraint_large(constraint);
            bool is_equal = constraint->relation == OP_EQ;
            if (balls && (covered[k] || is_equal)) {
                continue;
            }
            covered[k] = false;
            if (!(balls ? project_ball(diag, &self, small, large, &covered[k])
                        : project_box(diag, &self, small, large, is_equal, &covered[k]))) {
                return false;
            }
            count += covered[k];
            has_ball |= balls && covered[k];
        }
    }
    *out = (Projection){count > 0 ? self.map : NO_NODE, count == problem->constraint_count, has_ball};
    return true;
}
