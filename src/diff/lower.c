#include "diff/lower.h"

#include "diff/forward.h"
#include "diff/jacobian.h"
#include "diff/stabilise.h"
#include "diff/tune.h"

constexpr int HIGH_ORDER = 5;

typedef struct {
    Diag *diag;
    Rules rules;
    const Walk *walk;
    NodeId *images;
    int *first_derivative; // by position: of a y, or 0
    int *sibling;          // the next derivative of the same y
    int *order;            // of a derivative: the length of the longest chain of derivatives that it is in
    bool any_held, failed;
} Lowering;

// What was held for one derivative is free in the next.
static NodeId release_held(Graph *graph, NodeId id, const NodeId *operands, void *) {
    return graph_node(graph, id)->op == OP_HELD ? operands[0] : graph_keep(graph, id, operands, nullptr);
}

// Expands all the derivatives of one y together, so that they share a sweep.
static NodeId expand(Lowering *lowering, Graph *graph, NodeId id, NodeId y) {
    const Walk *walk = lowering->walk;
    g_autoptr(GArray) variables = g_array_new(false, false, sizeof(NodeId));
    g_autoptr(GArray) positions = g_array_new(false, false, sizeof(int));
    int first = lowering->first_derivative[walk_position(walk, graph_node(graph, id)->operand[0])];
    for (int i = first; i > 0; i = lowering->sibling[i]) {
        // A variable with no image yet is not part of y. Its turn comes later.
        NodeId variable = walk_image(walk, lowering->images, graph_node(graph, walk->id[i])->operand[1]);
        if (variable && !lowering->images[i]) {
            g_array_append_val(variables, variable);
            g_array_append_val(positions, i);
        }
    }
    g_autofree NodeId *results = g_new(NodeId, variables->len);
    lowering->failed =
        !jacobians(lowering->diag, graph, lowering->rules, y, (int)variables->len, (NodeId *)variables->data, results);
    if (!lowering->failed && lowering->any_held) {
        graph_rewrite(graph, (int)variables->len, results, release_held, nullptr);
    }
    for (guint k = 0; !lowering->failed && k < positions->len; k++) {
        lowering->images[g_array_index(positions, int, k)] = results[k];
    }
    return lowering->failed ? id : lowering->images[walk_position(walk, id)];
}

static NodeId lower_node(Graph *graph, NodeId id, const NodeId *operands, void *context) {
    Lowering *lowering = context;
    if (lowering->failed) {
        return id;
    }
    if (graph_node(graph, id)->op == OP_DERIVATIVE) {
        bool goes_forward = lowering->order[walk_position(lowering->walk, id)] >= HIGH_ORDER && !lowering->any_held &&
                            graph_shape(graph, id)->rank == 0;
        NodeId slope = goes_forward ? forward_sweep(graph, lowering->rules, operands[0], operands[1]) : NO_NODE;
        lowering->failed = slope && !graph_check_limit(lowering->diag, graph);
        return slope ? slope : expand(lowering, graph, id, operands[0]);
    }
    lowering->any_held |= graph_node(graph, id)->op == OP_HELD;
    id = graph_keep(graph, id, operands, nullptr);
    return lowering->rules == RULES_GUARDED ? stabilise(graph, id) : id;
}

static bool lower(Diag *diag, Graph *graph, Rules rules, int count, NodeId *roots) {
    g_auto(Walk) walk = graph_walk(graph, count, roots);
    g_autofree NodeId *images = g_new0(NodeId, walk.count + 1);
    g_autofree int *links = g_new0(int, 3 * (size_t)walk.count + 1);
    Lowering lowering = {diag,
                         rules,
                         &walk,
                         images,
                         .first_derivative = links,
                         .sibling = links + walk.count,
                         .order = links + 2 * (size_t)walk.count};
    for (int i = 0; i < walk.count; i++) {
        const Node *node = graph_node(graph, walk.id[i]);

        if (node->op == OP_DERIVATIVE) {
            lowering.order[i] = lowering.order[walk_position(&walk, node->operand[0])] + 1;
        }
    }
    for (int i = walk.count - 1; i > 0; i--) {
        const Node *node = graph_node(graph, walk.id[i]);
        if (node->op == OP_DERIVATIVE) {
            int y = walk_position(&walk, node->operand[0]), *first = &lowering.first_derivative[y];
            lowering.order[y] = MAX(lowering.order[y], lowering.order[i]);
            lowering.sibling[i] = *first;
            *first = i;
        }
    }
    walk_rewrite(graph, graph, &walk, images, lower_node, &lowering);
    if (!lowering.failed) {
        walk_replace(&walk, images, count, roots);
    }
    return !lowering.failed;
}

bool lower_for_reading(Diag *diag, Graph *graph, int count, NodeId *roots) {
    return lower(diag, graph, RULES_TEXTBOOK, count, roots);
}

bool lower_derivatives(Diag *diag, Graph *graph, int count, NodeId *roots) {
    return lower(diag, graph, RULES_GUARDED, count, roots);
}

bool lower_for_running(Diag *diag, Graph *graph, int count, NodeId *roots) {
    if (!lower_derivatives(diag, graph, count, roots)) {
        return false;
    }
    graph_rewrite(graph, count, roots, tune, nullptr);
    return true;
}
