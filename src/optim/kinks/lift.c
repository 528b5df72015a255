// Kinks as constraints. A max becomes an unknown t with t >= each of its pieces, and abs(a) is max(a, -a). A norm
// sqrt(q) becomes (q/t + t)/2 with t >= 0, which is lowest at t = sqrt(q).
#include "graph/curvature.h"
#include "graph/walk.h"
#include "optim/constrained/formulas.h"
#include "optim/kinks/kinks.h"

typedef struct {
    Graph *graph;
    Walk walk;
    NodeId *images;
    const Kink **kink_at; // by position
    NodeId x;
    int64_t used; // of the new x
    GArray *constraints;
} Lifter;

static NodeId square(Graph *graph, NodeId a) {
    return graph_binary(graph, OP_POW, a, graph_number(graph, 2));
}

static NodeId squared_norm(Graph *graph, const Node *node, const NodeId *operands) {
    switch (node->op) {
    case OP_NORM: return graph_reduce(graph, OP_SUM, square(graph, operands[0]), node->axes);
    case OP_HYPOT: return graph_binary(graph, OP_ADD, square(graph, operands[0]), square(graph, operands[1]));
    default: return operands[0];
    }
}

static NodeId root_from_above(Graph *graph, NodeId squared, NodeId guess) {
    NodeId twice = graph_binary(graph, OP_ADD, graph_binary(graph, OP_DIV, squared, guess), guess);
    return graph_binary(graph, OP_DIV, twice, graph_number(graph, 2));
}

// Against a fixed radius, a norm needs no unknown: the radius is the guess that is exact where it matters.
static void smooth_ball(const Problem *problem, Constraint *constraint) {
    Graph *graph = problem->graph;
    const Node *norm = graph_node(graph, graph_unmarked(graph, constraint_small(constraint)));
    NodeId radius = constraint_large(constraint);
    if (constraint->relation == OP_EQ || (norm->op != OP_NORM && norm->op != OP_HYPOT) ||
        graph_depends_on(graph, radius, problem->x)) {
        return;
    }
    Bend bend = graph_bend(graph, radius);
    if (bend.low > 0 && bend.high < 1e150) {
        *constraint = (Constraint){OP_LE, root_from_above(graph, squared_norm(graph, norm, norm->operand), radius),
                                   radius, constraint->span};
    }
}

static void require(Lifter *self, const Kink *kink, NodeId piece, NodeId t) {
    Constraint constraint = {kink->is_concave ? OP_GE : OP_LE, piece, t, graph_node(self->graph, kink->node)->span};
    g_array_append_val(self->constraints, constraint);
}

static void require_pieces(Lifter *self, const Kink *kink, NodeId t) {
    Graph *graph = self->graph;
    g_autoptr(GArray) open = g_array_new(false, false, sizeof(NodeId));
    g_array_append_val(open, kink->node);
    for (guint next = 0; next < open->len; next++) {
        const Node *node = graph_node(graph, g_array_index(open, NodeId, next));
        for (int k = 0; k < node->arity; k++) {
            NodeId operand = graph_unmarked(graph, node->operand[k]);
            const Kink *inner = self->kink_at[walk_position(&self->walk, operand)];
            NodeId piece = walk_image(&self->walk, self->images, node->operand[k]);
            if (inner && inner->is_nested) {
                g_array_append_val(open, operand);
                continue;
            }
            require(self, kink, piece, t);
            if (node->op == OP_ABS) {
                require(self, kink, graph_unary(graph, OP_NEG, piece), t);
            }
        }
    }
}

static NodeId lift_node(Graph *graph, NodeId id, const NodeId *operands, void *context) {
    Lifter *self = context;
    const Kink *kink = self->kink_at[walk_position(&self->walk, id)];
    if (!kink || kink->is_nested) {
        return graph_keep(graph, id, operands, nullptr);
    }
    const Node *node = graph_node(graph, id);
    int64_t size = shape_size(node->shape);
    NodeId t = graph_reshape(graph, graph_slice(graph, self->x, 0, self->used, size), *node->shape);
    self->used += size;
    if (kink->is_norm) {
        require(self, kink, graph_number(graph, 0), t);
        return root_from_above(graph, squared_norm(graph, node, operands), t);
    }
    Shape kept =
        op_is_reduction(node->op) ? shape_reduce(graph_shape(graph, operands[0]), node->axes, true) : *node->shape;
    require_pieces(self, kink, graph_reshape(graph, t, kept));
    return t;
}

static void lift_all(Lifted *lifted, const GArray *kinks, int64_t added) {
    Problem *problem = &lifted->problem;
    Graph *graph = problem->graph;
    g_autoptr(GArray) roots = g_array_new(false, false, sizeof(NodeId));
    g_array_append_vals(roots, (NodeId[]){problem->x, problem->objective}, 2);
    for (int k = 0; k < problem->constraint_count; k++) {
        g_array_append_vals(roots, (NodeId[]){problem->constraints[k].left, problem->constraints[k].right}, 2);
    }
    g_auto(Walk) walk = graph_walk(graph, (int)roots->len, (NodeId *)roots->data);
    g_autofree NodeId *images = g_new0(NodeId, walk.count + 1);
    g_autofree const Kink **kink_at = g_new0(const Kink *, walk.count);
    for (guint k = 0; k < kinks->len; k++) {
        const Kink *kink = &g_array_index(kinks, Kink, k);
        kink_at[walk_position(&walk, kink->node)] = kink;
    }
    // The new unknowns are handed out in the order of this walk.
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(NodeId));
    for (int i = 0; i < walk.count; i++) {
        if (kink_at[i] && !kink_at[i]->is_nested) {
            g_array_append_vals(values, (NodeId[]){flattened(graph, walk.id[i])}, 1);
            g_array_append_vals(lifted->kinks, kink_at[i], 1);
        }
    }
    lifted->start = graph_join(graph, 0, 1, (int)values->len, (NodeId *)values->data);
    NodeId x = problem_new_unknowns(graph, problem->size + added);
    Lifter lifter = {graph, walk, images, kink_at, x, problem->size, lifted->constraints};
    images[walk_position(&walk, problem->x)] = graph_slice(graph, x, 0, 0, problem->size);
    walk_rewrite(graph, graph, &walk, images, lift_node, &lifter);
    for (int k = 0; k < problem->constraint_count; k++) {
        Constraint *constraint = &g_array_index(lifted->constraints, Constraint, k);
        constraint->left = walk_image(&walk, images, constraint->left);
        constraint->right = walk_image(&walk, images, constraint->right);
    }
    problem->objective = walk_image(&walk, images, problem->objective);
    problem->x = x;
    problem->size += added;
    problem->part_count = 0;
    problem->constraint_count = (int)lifted->constraints->len;
    problem->constraints = (Constraint *)lifted->constraints->data;
}

Lifted kinks_lift(const Problem *problem) {
    Lifted lifted = {*problem, NO_NODE, g_array_new(false, false, sizeof(Constraint)),
                     g_array_new(false, false, sizeof(Kink))};
    g_array_append_vals(lifted.constraints, problem->constraints, problem->constraint_count);
    for (int k = 0; k < problem->constraint_count; k++) {
        smooth_ball(problem, &g_array_index(lifted.constraints, Constraint, k));
    }
    lifted.problem.constraints = (Constraint *)lifted.constraints->data;
    lifted.problem.residuals = lifted.problem.projection = NO_NODE;
    g_autoptr(GArray) kinks = kinks_find(&lifted.problem, nullptr);
    int64_t added = 0;
    for (guint k = 0; k < kinks->len; k++) {
        const Kink *kink = &g_array_index(kinks, Kink, k);
        added += kink->is_nested ? 0 : graph_size(problem->graph, kink->node);
    }
    if (added > 0) {
        lift_all(&lifted, kinks, added);
    }
    return lifted;
}

void lifted_clear(Lifted *lifted) {
    g_clear_pointer(&lifted->constraints, g_array_unref);
    g_clear_pointer(&lifted->kinks, g_array_unref);
}
