#include "simplify/elements.h"

#include "graph/walk.h"
#include "simplify/views.h"

constexpr int64_t MAX_ELEMENTS = 64;
constexpr int64_t MAX_LIST = 16;
constexpr int MAX_LIST_DEPTH = 5;
constexpr int MAX_DEPTH = 200;
constexpr int MAX_STEPS = 20'000;

typedef struct {
    int64_t at[MAX_RANK];
} Index;

typedef struct {
    Graph *graph;
    int depth, steps;
    bool opens_lists; // looks into one operation on lists, of any kind, and leaves the lists' items as they are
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

// NO_NODE stands for no terms yet.
static NodeId combined(Graph *graph, Op op, NodeId total, NodeId term) {
    return total ? graph_binary(graph, op, total, term) : term;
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

// Whether the element `from` of the operand of an UNVIEW, a CUMSUM or a reduction goes into the element `to`.
static bool goes_into(const Graph *graph, const Node *node, Index from, Index to) {
    if (node->op == OP_CUMSUM) {
        bool is_before =
            node->reversed ? from.at[node->axis] >= to.at[node->axis] : from.at[node->axis] <= to.at[node->axis];
        from.at[node->axis] = to.at[node->axis];
        return is_before && memcmp(from.at, to.at, node->shape->rank * sizeof *to.at) == 0;
    }
    Index target = {};
    if (node->op == OP_UNVIEW) {
        ViewMap map = node_map(graph, node);
        target = mapped(&map, from);
    }
    for (int k = 0, d = 0; node->op != OP_UNVIEW && k < MAX_RANK; k++) {
        target.at[d] = from.at[k];
        d += !(node->axes >> k & 1);
    }
    return memcmp(target.at, to.at, node->shape->rank * sizeof *to.at) == 0;
}

static Op step_of(Op reduction) {
    switch (reduction) {
    case OP_PRODUCT: return OP_MUL;
    case OP_LARGEST: return OP_MAX;
    case OP_SMALLEST: return OP_MIN;
    default: return OP_ADD;
    }
}

static NodeId of_reduction(Picker *p, const Node *node, Index index) {
    Graph *graph = p->graph;
    const Shape *shape = graph_shape(graph, node->operand[0]);
    Op op = node->op;
    NodeId total = NO_NODE;
    Index from = {};
    for (bool more = shape_size(shape) > 0; more && p->steps++ < MAX_STEPS; more = shape_next_index(shape, from.at)) {
        if (goes_into(graph, node, from, index)) {
            NodeId term = element(p, node->operand[0], from);
            term = op == OP_NORM ? graph_binary(graph, OP_POW, term, graph_number(graph, 2)) : term;
            total = combined(graph, step_of(op), total, op == OP_LOGSUMEXP ? graph_unary(graph, OP_EXP, term) : term);
        }
    }
    total = total ? total : graph_number(graph, 0);
    return op == OP_NORM || op == OP_LOGSUMEXP ? graph_unary(graph, op == OP_NORM ? OP_SQRT : OP_LOG, total) : total;
}

// The determinant of the rows and columns whose bits are set, expanded along the first of those rows.
static NodeId determinant(Picker *p, NodeId matrix, unsigned rows, unsigned columns) {
    if (!rows) {
        return graph_number(p->graph, 1);
    }
    NodeId total = NO_NODE;
    bool is_added = true;
    for (unsigned left = columns; left; left &= left - 1, is_added = !is_added) {
        int column = __builtin_ctz(left);
        NodeId entry = element(p, matrix, (Index){{__builtin_ctz(rows), column}});
        NodeId minor = determinant(p, matrix, rows & (rows - 1), columns & ~(1U << column));
        total = combined(p->graph, is_added ? OP_ADD : OP_SUB, total, graph_binary(p->graph, OP_MUL, entry, minor));
    }
    return total;
}

// DET, LOGDET or INV of one matrix, the last by Cramer's rule.
static NodeId of_determinants(Picker *p, const Node *node, Index index) {
    NodeId matrix = node->operand[0];
    unsigned all = (1U << graph_shape(p->graph, matrix)->dim[0]) - 1;
    NodeId whole = determinant(p, matrix, all, all);
    if (node->op != OP_INV) {
        return node->op == OP_DET ? whole : graph_unary(p->graph, OP_LOG, whole);
    }
    NodeId minor = determinant(p, matrix, all & ~(1U << index.at[1]), all & ~(1U << index.at[0]));
    minor = (index.at[0] + index.at[1]) % 2 ? graph_unary(p->graph, OP_NEG, minor) : minor;
    return graph_binary(p->graph, OP_DIV, minor, whole);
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
        total = combined(p->graph, OP_ADD, total, graph_binary(p->graph, OP_MUL, first, second));
    }
    return total;
}

static bool is_made_of_determinants(Op op) {
    return op == OP_DET || op == OP_LOGDET || op == OP_INV;
}

static NodeId looked_into(Picker *p, const Node *node, Index index) {
    if (p->opens_lists && p->depth > 1 && node->shape->rank == 0) {
        return NO_NODE;
    }
    if (p->opens_lists && (op_is_reduction(node->op) || node->op == OP_CUMSUM)) {
        return of_reduction(p, node, index);
    }
    if (p->opens_lists && is_made_of_determinants(node->op)) {
        return of_determinants(p, node, index);
    }
    if (p->opens_lists && node->op == OP_RANGE) {
        return graph_number(p->graph, node->value + (double)index.at[0]);
    }
    if (p->opens_lists && node->op == OP_DATA) {
        int64_t place = 0;
        for (int d = 0; d < node->shape->rank; d++) {
            place = place * node->shape->dim[d] + index.at[d];
        }
        double value = node->array->data[place];
        return node->truth ? graph_truth(p->graph, value != 0) : graph_number(p->graph, value);
    }
    if (op_is_elementwise(node->op)) {
        return node->op == OP_UNIFORM ? NO_NODE : of_element_op(p, node, index);
    }
    if (node->op == OP_VIEW) {
        ViewMap map = node_map(p->graph, node);
        return element(p, node->operand[0], mapped(&map, index));
    }
    // A sum or a product that is one number reads best as it is.
    switch (node->shape->rank || p->opens_lists ? node->op : OP_NUMBER) {
    case OP_UNVIEW:
    case OP_SUM: return of_reduction(p, node, index);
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

// Whether the node is a number, or a short vector or matrix whose elements are all written out.
static bool is_written_out(const Graph *graph, NodeId id, int depth) {
    const Node *node = graph_node(graph, id);
    int64_t size = shape_size(node->shape);
    if (node->shape->rank == 0 || node->shape->rank > 2 || size == 0 || size > MAX_LIST) {
        return node->shape->rank == 0;
    }
    bool passes = node->op == OP_JOIN || node->op == OP_VIEW || node->op == OP_CALL || op_is_elementwise(node->op);
    bool is_list = passes && depth < MAX_LIST_DEPTH;
    for (int k = 0; is_list && k < node->arity; k++) {
        is_list = is_written_out(graph, node->operand[k], depth + 1);
    }
    return is_list || ((node->op == OP_DATA || node->op == OP_RANGE) && !node->name);
}

static bool works_on_lists(const Graph *graph, const Node *node) {
    bool has_list = false;
    for (int k = 0; k < node->arity; k++) {
        const Node *operand = graph_node(graph, node->operand[k]);
        if (!is_written_out(graph, node->operand[k], 0)) {
            return false;
        }
        has_list |= operand->op == OP_JOIN && operand->varies;
    }
    return has_list && shape_size(node->shape) > 0 && shape_size(node->shape) <= MAX_LIST;
}

static NodeId open_list(Graph *graph, NodeId id, const NodeId *operands, void *) {
    id = graph_keep(graph, id, operands, nullptr);
    const Node *node = graph_node(graph, id);
    Op op = node->op;
    bool can_open = (op_is_elementwise(op) && op != OP_UNIFORM) || op_is_reduction(op) || is_made_of_determinants(op) ||
                    op == OP_VIEW || op == OP_UNVIEW || op == OP_MATMUL || op == OP_CALL || op == OP_CUMSUM ||
                    op == OP_SOLVE;
    if (!can_open || !works_on_lists(graph, node)) {
        return id;
    }
    if (op == OP_SOLVE) {
        id = graph_matmul(graph, graph_matrix_op(graph, OP_INV, node->operand[0]), node->operand[1]);
    }
    Picker picker = {.graph = graph, .opens_lists = true};
    return listed(&picker, id, 0, (Index){});
}

NodeId lists_opened(Graph *graph, NodeId root) {
    graph_rewrite(graph, 1, &root, open_list, nullptr);
    return root;
}
