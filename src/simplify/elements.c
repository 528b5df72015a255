#include "simplify/elements.h"

#include "graph/walk.h"
#include "simplify/views.h"

constexpr int64_t MAX_ELEMENTS = 64;
constexpr int MAX_DEPTH = 200;
constexpr int MAX_STEPS = 20'000;

typedef struct {
    int64_t at[MAX_RANK];
} Index;

typedef struct {
    Graph *graph;
    int depth, steps;
} Picker;

static NodeId element(Picker *p, NodeId id, Index index);

static NodeId picked(Graph *graph, NodeId id, Index index) {
    ViewMap map = {};
    for (int k = 0; k < MAX_RANK; k++) {
        map.start[k] = index.at[k];
    }
    return graph_view(graph, id, SCALAR, &map);
}

static Index mapped(const ViewMap *map, Index narrow) {
    Index wide;
    for (int k = 0; k < MAX_RANK; k++) {
        wide.at[k] = map->start[k];
        for (int d = 0; d < MAX_RANK; d++) {
            wide.at[k] += map->step[k][d] * narrow.at[d];
        }
    }
    return wide;
}

// NO_NODE stands for 0.
static NodeId plus(Graph *graph, NodeId total, NodeId term) {
    return total ? graph_binary(graph, OP_ADD, total, term) : term;
}

static NodeId of_element_op(Picker *p, const Node *node, Index index) {
    NodeId operand[MAX_ELEMENT_ARITY] = {};
    for (int k = 0; k < MIN(node->arity, MAX_ELEMENT_ARITY); k++) {
        const Shape *shape = graph_shape(p->graph, node->operand[k]);
        Index own = {};
        for (int d = 0; d < shape->rank; d++) {
            own.at[d] = shape->dim[d] == 1 ? 0 : index.at[d + node->shape->rank - shape->rank];
        }
        operand[k] = element(p, node->operand[k], own);
    }
    return graph_elementwise(p->graph, node->op, operand[0], operand[1], operand[2]);
}

// Whether the element `from` of the operand of an UNVIEW or a SUM is added into the element `to`.
static bool is_added_into(const Graph *graph, const Node *node, Index from, Index to) {
    Index target = {};
    if (node->op == OP_UNVIEW) {
        ViewMap map = node_map(graph, node);
        target = mapped(&map, from);
    }
    for (int k = 0, d = 0; node->op == OP_SUM && k < MAX_RANK; k++) {
        target.at[d] = from.at[k];
        d += !(node->axes >> k & 1);
    }
    return memcmp(target.at, to.at, node->shape->rank * sizeof *to.at) == 0;
}

static NodeId of_addition(Picker *p, const Node *node, Index index) {
    const Shape *shape = graph_shape(p->graph, node->operand[0]);
    NodeId total = NO_NODE;
    Index from = {};
    for (bool more = shape_size(shape) > 0; more && p->steps++ < MAX_STEPS; more = shape_next_index(shape, from.at)) {
        if (is_added_into(p->graph, node, from, index)) {
            total = plus(p->graph, total, element(p, node->operand[0], from));
        }
    }
    return total ? total : graph_number(p->graph, 0);
}

static NodeId of_join(Picker *p, const Node *node, Index index) {
    for (int k = 0;; k++) {
        const Shape *shape = graph_shape(p->graph, node->operand[k]);
        bool is_item = shape->rank < node->shape->rank;
        int64_t extent = is_item ? 1 : shape->dim[node->axis];
        if (index.at[node->axis] < extent) {
            for (int d = node->axis; is_item && d + 1 < MAX_RANK; d++) {
                index.at[d] = index.at[d + 1];
            }
            return element(p, node->operand[k], index);
        }
        index.at[node->axis] -= extent;
    }
}

static NodeId of_matrix_product(Picker *p, const Node *node, Index index) {
    const Shape *a = graph_shape(p->graph, node->operand[0]), *b = graph_shape(p->graph, node->operand[1]);
    NodeId total = NO_NODE;
    for (int64_t k = 0; a->rank <= 2 && b->rank <= 2 && k < b->dim[0] && p->steps < MAX_STEPS; k++) {
        Index left = a->rank == 2 ? (Index){{index.at[0], k}} : (Index){{k}};
        Index right = {{k, b->rank == 2 ? index.at[a->rank - 1] : 0}};
        NodeId first = element(p, node->operand[0], left), second = element(p, node->operand[1], right);
        total = plus(p->graph, total, graph_binary(p->graph, OP_MUL, first, second));
    }
    return total;
}

static NodeId looked_into(Picker *p, const Node *node, Index index) {
    if (op_is_elementwise(node->op)) {
        return node->op == OP_UNIFORM ? NO_NODE : of_element_op(p, node, index);
    }
    if (node->op == OP_VIEW) {
        ViewMap map = node_map(p->graph, node);
        return element(p, node->operand[0], mapped(&map, index));
    }
    // A sum or a product that is one number reads best as it is.
    switch (node->shape->rank ? node->op : OP_NUMBER) {
    case OP_UNVIEW:
    case OP_SUM: return of_addition(p, node, index);
    case OP_JOIN: return of_join(p, node, index);
    case OP_MATMUL: return of_matrix_product(p, node, index);
    case OP_CALL: return element(p, node->operand[0], index);
    default: return NO_NODE;
    }
}

static NodeId element(Picker *p, NodeId id, Index index) {
    p->depth++;
    bool may_look = p->depth < MAX_DEPTH && p->steps++ < MAX_STEPS;
    NodeId result = may_look ? looked_into(p, graph_node(p->graph, id), index) : NO_NODE;
    p->depth--;
    return result ? result : picked(p->graph, id, index);
}

static NodeId listed(Picker *p, NodeId root, int axis, Index index) {
    const Shape *shape = graph_shape(p->graph, root);
    if (axis == shape->rank) {
        return element(p, root, index);
    }
    NodeId parts[MAX_ELEMENTS];
    for (int64_t i = 0; i < shape->dim[axis]; i++) {
        index.at[axis] = i;
        parts[i] = listed(p, root, axis + 1, index);
    }
    return graph_join(p->graph, 0, shape->rank - axis, (int)shape->dim[axis], parts);
}

// Whether the node has no good spelling in matrix form.
static bool is_piecemeal(const Graph *graph, NodeId id) {
    const Node *node = graph_node(graph, id);
    if (node->op == OP_UNVIEW) {
        ViewMap map = node_map(graph, node);
        return !view_is_diagonal(node->shape, graph_shape(graph, node->operand[0]), &map);
    }
    Op source = node->op == OP_VIEW ? graph_node(graph, node->operand[0])->op : OP_NUMBER;
    return source == OP_UNVIEW || source == OP_JOIN || (node->op == OP_JOIN && node->axis > 0);
}

NodeId written_by_elements(Graph *graph, NodeId root) {
    if (graph_size(graph, root) > MAX_ELEMENTS || graph_size(graph, root) == 0) {
        return NO_NODE;
    }
    g_auto(Walk) walk = graph_walk(graph, 1, &root);
    for (int i = 0; i < walk.count; i++) {
        if (is_piecemeal(graph, walk.id[i])) {
            Picker picker = {.graph = graph};
            NodeId list = listed(&picker, root, 0, (Index){});
            return picker.steps < MAX_STEPS ? list : NO_NODE;
        }
    }
    return NO_NODE;
}
