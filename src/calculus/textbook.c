#include "calculus/textbook.h"

#include "exec/oracle.h"

// Deeper than this, a formula is nobody's hand calculation.
constexpr int DEEPEST = 12;

bool is_e(const Graph *graph, NodeId id) {
    const Node *node = graph_node(graph, id);
    return node->op == OP_CONSTANT && node->name == NAME("e");
}

NodeId textbook_partial(Graph *graph, NodeId id, int k) {
    const Node *node = graph_node(graph, id);
    if (node->op == OP_POW && k == 1 && is_e(graph, node->operand[0])) {
        return id;
    }
    const char *text = op_is_elementwise(node->op) && k < 2 ? op_info[node->op].partial[k] : nullptr;
    if (!text) {
        return NO_NODE;
    }
    Holes holes = {.HOLE('a') = node->operand[0], .HOLE('b') = node->operand[node->arity - 1], .HOLE('y') = id};
    return template_build(graph, text, &holes, graph_elementwise);
}

static NodeId drop_copy(Graph *graph, NodeId id, const NodeId *operands, void *) {
    const Node *node = graph_node(graph, id);
    const Node *copied = node->op == OP_VARIABLE ? graph_node(graph, operands[0]) : nullptr;
    return copied && copied->op == OP_UNKNOWN ? operands[0] : graph_keep(graph, id, operands, nullptr);
}

// Whether the unknown under each copy reaches the function through that copy alone: not so in g(x, x), where g(a, b) is
// diff(a*b, a).
static bool copies_stand_alone(Graph *graph, NodeId root) {
    g_auto(Walk) walk = graph_walk(graph, 1, &root);
    for (int at = 0; at < walk.count; at++) {
        const Node *node = graph_node(graph, walk.id[at]);
        const Node *copy = node->op == OP_DERIVATIVE ? graph_node(graph, node->operand[1]) : nullptr;
        if (copy && copy->op == OP_VARIABLE) {
            NodeId function = node->operand[0], other = graph_input(graph, nullptr, *copy->shape);
            NodeId original = graph_unmarked(graph, copy->operand[0]);
            graph_substitute(graph, 1, &function, 1, &node->operand[1], &other);
            if (graph_node(graph, original)->op == OP_UNKNOWN && graph_depends_on(graph, function, original)) {
                return false;
            }
        }
    }
    return true;
}

NodeId without_copies(Graph *graph, NodeId root) {
    if (copies_stand_alone(graph, root)) {
        graph_rewrite(graph, 1, &root, drop_copy, nullptr);
    }
    return root;
}

// Picks along the last axes, which have the shape `axes`.
static NodeId pick_last(Graph *graph, NodeId id, const Shape *axes, int64_t element) {
    for (int k = axes->rank - 1; k >= 0; k--) {
        id = graph_pick(graph, id, graph_shape(graph, id)->rank - 1, element % axes->dim[k]);
        element /= axes->dim[k];
    }
    return id;
}

NodeId partial_of(Graph *graph, Partial by, NodeId id) {
    return pick_last(graph, graph_derivative(graph, id, by.variable), graph_shape(graph, by.variable), by.element);
}

static NodeId element_within(Graph *graph, Spot spot, int depth) {
    const Node *node = graph_node(graph, spot.id);
    if (node->op == OP_VIEW || node->op == OP_RESHAPE || node->op == OP_JOIN) {
        return element_within(graph, spot_before_move(graph, spot), depth);
    }
    if (node->op == OP_DERIVATIVE) {
        int64_t size = graph_size(graph, node->operand[1]);
        NodeId function = element_within(graph, (Spot){node->operand[0], spot.element / size}, depth);
        return partial_of(graph, (Partial){function, node->operand[1], spot.element % size}, function);
    }
    if (!op_is_elementwise(node->op) || node->shape->rank == 0 || depth == DEEPEST) {
        return pick_last(graph, spot.id, node->shape, spot.element);
    }
    NodeId operands[MAX_ELEMENT_ARITY] = {};
    for (int k = 0; k < node->arity; k++) {
        int64_t element = broadcast_source(graph_shape(graph, node->operand[k]), node->shape, spot.element);
        operands[k] = element_within(graph, (Spot){node->operand[k], element}, depth + 1);
    }
    return graph_elementwise(graph, node->op, operands[0], operands[1], operands[2]);
}

NodeId element_of(Graph *graph, NodeId id, int64_t element) {
    return element_within(graph, (Spot){id, element}, 0);
}

bool as_partial(const Graph *graph, NodeId id, Partial *out) {
    Spot spot = {id, 0};
    if (graph_node(graph, id)->op == OP_VIEW) {
        spot = spot_before_move(graph, spot);
    }
    const Node *node = graph_node(graph, spot.id);
    if (node->op != OP_DERIVATIVE || graph_shape(graph, id)->rank || graph_shape(graph, node->operand[0])->rank) {
        return false;
    }
    *out = (Partial){node->operand[0], node->operand[1], spot.element};
    return true;
}

int first_written_operand(const Node *node) {
    return node->op == OP_DERIVATIVE ? node->arity : node->op == OP_CALL;
}

typedef struct {
    const Walk *walk;
    const bool *shown;
    Stages stages;
} Staging;

static NodeId copy_stage(Graph *graph, NodeId id, const NodeId *operands, void *context) {
    Staging *staging = context;
    const Node *node = graph_node(graph, id);
    NodeId copy = graph_keep(graph, id, operands, nullptr);
    if (staging->shown[walk_position(staging->walk, id)] && node->open && node->arity && !node->truth) {
        copy = graph_variable(graph, nullptr, copy);
        g_array_append_val(staging->stages.written, id);
        g_array_append_val(staging->stages.copies, copy);
    }
    return copy;
}

Stages stages_of(Graph *graph, NodeId root, int leaf_count, const NodeId *leaves) {
    g_auto(Walk) walk = graph_walk(graph, 1, &root);
    g_autofree bool *shown = g_new0(bool, walk.count);
    shown[walk_position(&walk, root)] = true;
    for (int at = walk.count - 1; at >= 0; at--) {
        const Node *node = graph_node(graph, walk.id[at]);
        for (int k = first_written_operand(node); shown[at] && k < node->arity; k++) {
            shown[walk_position(&walk, node->operand[k])] = true;
        }
    }
    Staging staging = {
        &walk, shown, {g_array_new(false, false, sizeof(NodeId)), g_array_new(false, false, sizeof(NodeId))}};
    Stages stages = staging.stages;
    g_array_append_vals(stages.written, leaves, leaf_count);
    g_array_append_vals(stages.copies, leaves, leaf_count);
    NodeId whole = root;
    graph_rewrite(graph, 1, &whole, copy_stage, &staging);
    if (g_array_index(stages.written, NodeId, stages.written->len - 1) != root) {
        whole = graph_variable(graph, nullptr, whole);
        g_array_append_val(stages.written, root);
        g_array_append_val(stages.copies, whole);
    }
    return stages;
}

void stages_clear(Stages *stages) {
    g_clear_pointer(&stages->written, g_array_unref);
    g_clear_pointer(&stages->copies, g_array_unref);
}

NodeId stage_adjoint(Graph *graph, const Stages *stages, guint k) {
    const NodeId *copies = (const NodeId *)stages->copies->data;
    return graph_derivative(graph, copies[stages->copies->len - 1], copies[k]);
}

static NodeId drop_stage(Graph *graph, NodeId id, const NodeId *operands, void *) {
    return graph_node(graph, id)->op == OP_VARIABLE ? operands[0] : graph_keep(graph, id, operands, nullptr);
}

NodeId without_stages(Graph *graph, NodeId id) {
    graph_rewrite(graph, 1, &id, drop_stage, nullptr);
    return id;
}

NodeId function_under(Graph *graph, NodeId root) {
    const Node *node = graph_node(graph, root);
    int count = node->op == OP_JOIN ? node->arity : 1;
    NodeId function = NO_NODE;
    for (int k = 0; k < count; k++) {
        const Node *part = node->op == OP_JOIN ? graph_node(graph, node->operand[k]) : node;
        if (part->op != OP_DERIVATIVE || graph_node(graph, part->operand[1])->op != OP_UNKNOWN ||
            (function && function != part->operand[0])) {
            return root;
        }
        function = part->operand[0];
    }
    return function ? function : root;
}
