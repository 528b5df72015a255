// From nodes to items: which axes are unrolled, which edges fuse, and what must be in memory.
//
// An edge fuses where user and operand walk the same long axes in the same way, or where the operand is cheap enough
// to compute again. Any other edge, and every sum along a long axis, ends a loop.
#include "exec/planner/planner.h"
#include "graph/walk.h"

#include <assert.h>

constexpr int COSTLY = MAX_CHEAP_COST + 1;
constexpr int LOAD_COST = 3;

typedef struct {
    Item *item; // for a VIEW, its copy with no gaps, once something needs one
    int uses;
    bool compared; // its largest or smallest element is sought
    bool is_pile;  // an UNVIEW of a small part, or a sum of piles: all of them add into one array
    bool absorbed; // by the pile that uses it
} NodeFacts;

typedef struct {
    Planner *planner;
    const Graph *graph;
    Walk walk;
    NodeFacts *facts;
    GHashTable *structured; // shapes whose short axes matter to some node, made on first use
} Builder;

static NodeFacts *facts_of(const Builder *builder, NodeId id) {
    return &builder->facts[walk_position(&builder->walk, id)];
}

// Unrolling.

static guint hash_shape(gconstpointer key) {
    const Shape *shape = key;
    guint hash = 0;
    for (int k = 0; k < shape->rank; k++) {
        hash = hash * 8191 + (guint)shape->dim[k];
    }
    return hash;
}

static gboolean same_shape(gconstpointer a, gconstpointer b) {
    return shape_equal(a, b);
}

static void mark_structured(Builder *builder, const Shape *shape) {
    if (shape->rank > 1 && shape_size(shape) > MAX_UNROLLED) {
        builder->structured = builder->structured ? builder->structured : g_hash_table_new(hash_shape, same_shape);
        g_hash_table_add(builder->structured, (void *)shape);
    }
}

// An array whose short axes matter to nobody is better walked as one long run.
static Axes unrolled_axes(const Builder *builder, const Shape *shape) {
    if (shape_size(shape) <= MAX_UNROLLED) {
        return shape_all_axes(shape);
    }
    bool structured = builder->structured && g_hash_table_contains(builder->structured, shape);
    int long_axes = 0;
    for (int k = 0; k < shape->rank; k++) {
        long_axes += shape->dim[k] > SHORT_AXIS;
    }
    Axes axes = 0;
    int64_t count = 1;
    for (int k = shape->rank - 1; k >= 0; k--) {
        int64_t extent = shape->dim[k];
        axes <<= 1;
        if (extent == 1 || (structured && extent <= SHORT_AXIS && count * extent <= MAX_UNROLLED)) {
            axes |= 1;
            count *= extent;
        } else if (long_axes > 1) {
            structured = false;
        }
    }
    return axes;
}

static void survey_node(Builder *builder, const Node *node, NodeFacts *facts) {
    const Graph *graph = builder->graph;
    for (int k = 0; k < node->arity; k++) {
        facts_of(builder, node->operand[k])->uses++;
        int64_t size = graph_size(graph, node->operand[k]);
        if (node->op == OP_JOIN || (op_is_elementwise(node->op) && size > 1 && size < shape_size(node->shape))) {
            mark_structured(builder, node->shape);
        }
    }
    if (op_is_reduction(node->op) && shape_size(node->shape) > 1) {
        mark_structured(builder, graph_shape(graph, node->operand[0]));
    }
    if (node->op == OP_LARGEST || node->op == OP_SMALLEST) {
        const Node *operand = graph_node(graph, node->operand[0]);
        facts_of(builder, operand->op == OP_VIEW ? operand->operand[0] : node->operand[0])->compared = true;
    }
    if (node->op == OP_UNVIEW) {
        int64_t size = shape_size(node->shape);
        facts->is_pile = size > MAX_UNROLLED && 4 * graph_size(graph, node->operand[0]) <= size;
    }
}

static void find_pile(Builder *builder, const Node *node, NodeFacts *facts) {
    for (int k = 0; k < 2; k++) {
        const NodeFacts *part = facts_of(builder, node->operand[k]);
        if (!part->is_pile || part->uses > 1 ||
            !shape_equal(graph_shape(builder->graph, node->operand[k]), node->shape)) {
            return;
        }
    }
    facts->is_pile = true;
    facts_of(builder, node->operand[0])->absorbed = facts_of(builder, node->operand[1])->absorbed = true;
}

// Items and edges.

static Item *item_new(Builder *builder, Role role, Op op, const Node *node, const Shape *shape, int edges) {
    Arena *arena = &builder->planner->arena;
    Item *item = ARENA_NEW(arena, Item, 1);
    *item = (Item){role, op, node, shape, unrolled_axes(builder, shape), .edge_count = edges, .buffer = -1};
    item->edge = ARENA_NEW(arena, Edge, edges);
    g_ptr_array_add(builder->planner->items, item);
    return item;
}

static Edge edge_to(const Builder *builder, NodeId id) {
    const Node *node = graph_node(builder->graph, id);
    if (node->op == OP_VIEW) {
        assert(graph_node(builder->graph, node->operand[0])->op != OP_VIEW);
        return (Edge){.item = facts_of(builder, node->operand[0])->item, .view = node};
    }
    return (Edge){.item = facts_of(builder, id)->item};
}

static void connect(Item *user, int k, Edge edge, bool fused) {
    Item *item = edge.item;
    user->edge[k] = (Edge){item, edge.view, fused, user, item->users};
    item->users = &user->edge[k];
    item->uses += fused;
    item->kept |= !fused;
}

// Connects an edge that is read inside the user's loop, and adds what it costs.
static void connect_in_loop(Builder *builder, Item *user, int k, Edge edge) {
    const Item *item = edge.item;
    bool stretched = 2 * MIN(shape_size(item->shape), shape_size(edge_shape(&edge))) <= shape_size(user->shape);
    bool fused = item_is_cheap(item) && !(stretched && item->computes);
    if (!fused && item->role == ROLE_LAZY) {
        Shape domain = index_domain(user->shape, user->unrolled);
        Index own, read;
        user->edge[k] = edge;
        index_of_element(user->shape, user->unrolled, 0, &own);
        index_operand(builder->graph, user, k, 0, &own, &read);
        fused = index_element(item, &domain, &read) >= 0;
    }
    connect(user, k, edge, fused);
    int load = stretched ? 0 : LOAD_COST;
    user->cost = MIN(user->cost + (fused ? item->cost : load), COSTLY);
}

static Item *lazy_item(Builder *builder, const Node *node) {
    Item *item = item_new(builder, ROLE_LAZY, node->op, node, node->shape, node->arity);
    item->computes = node->arity > 0;
    if (item->computes) {
        item->cost = op_is_light(node->op) && item->unrolled != shape_all_axes(node->shape) ? 1 : COSTLY;
    }
    if (node->op == OP_UNVIEW || node->op == OP_RESHAPE) {
        item->operand_unrolled = unrolled_axes(builder, graph_shape(builder->graph, node->operand[0]));
    }
    for (int k = 0; k < node->arity; k++) {
        connect_in_loop(builder, item, k, edge_to(builder, node->operand[k]));
    }
    return item;
}

static Item *copy_item(Builder *builder, Edge edge) {
    Item *item = item_new(builder, ROLE_LAZY, OP_STOP, nullptr, edge_shape(&edge), 1);
    item->cost = COSTLY;
    connect_in_loop(builder, item, 0, edge);
    return item;
}

static Edge dense_edge(Builder *builder, NodeId id) {
    Edge edge = edge_to(builder, id);
    Access place = access_of_edge(builder->graph, &edge);
    if (access_is_dense(&place, edge_shape(&edge))) {
        return edge;
    }
    NodeFacts *view = facts_of(builder, id);
    view->item = view->item ? view->item : copy_item(builder, edge);
    return (Edge){.item = view->item};
}

// The item whose memory is exactly the edge's elements, if it is still free to lie anywhere.
static Item *movable_item(const Builder *builder, Edge edge) {
    for (;; edge = edge.item->edge[0]) {
        Access place = access_of_edge(builder->graph, &edge);
        const Shape *shape = edge_shape(&edge);
        if (shape_size(shape) != shape_size(edge.item->shape) || !access_is_dense(&place, shape)) {
            return nullptr;
        }
        if (edge.item->role != ROLE_ALIAS) {
            return edge.item->home || edge.item->buffer >= 0 ? nullptr : edge.item;
        }
    }
}

// Writing into other items.

static Item *put_item(Builder *builder, Edge source, int edges, Put put) {
    Item *item = item_new(builder, ROLE_PUT, OP_STOP, nullptr, edge_shape(&source), edges);
    item->put = arena_copy(&builder->planner->arena, &put, 1, sizeof put);
    connect_in_loop(builder, item, 0, source);
    return item;
}

static Item *filled_item(Builder *builder, const Node *node, int parts) {
    return item_new(builder, ROLE_FILLED, node->op, node, node->shape, parts);
}

static Op combine_of(Op reduction) {
    if (reduction == OP_SUM) {
        return OP_ADD;
    }
    return reduction == OP_LARGEST ? OP_MAX : OP_MIN;
}

static Item *reduction_item(Builder *builder, const Node *node) {
    const Shape *operand = graph_shape(builder->graph, node->operand[0]);
    Item *item = nullptr;
    if ((node->axes & ~unrolled_axes(builder, operand)) == 0) {
        item = lazy_item(builder, node);
    } else {
        item = filled_item(builder, node, 1);
        Put put = {item, .combine = combine_of(node->op), .exclusive = true};
        Access dense = access_dense(node->shape);
        for (int k = 0, kept = 0; k < operand->rank; k++) {
            put.place.stride[k] = node->axes >> k & 1 ? 0 : dense.stride[kept++];
        }
        connect(item, 0, (Edge){.item = put_item(builder, edge_to(builder, node->operand[0]), 1, put)}, false);
    }
    item->combine = combine_of(node->op);
    return item;
}

// Whether no axis of the result moves with two axes of the operand.
static bool is_one_to_one(const Index *wide, int rank) {
    for (int k = 0; k < rank; k++) {
        int moves = 0;
        for (int d = 0; d < MAX_RANK; d++) {
            moves += wide->step[k][d] != 0;
        }
        if (moves > 1) {
            return false;
        }
    }
    return true;
}

static void add_unview(Builder *builder, Item *target, int k, const Node *node) {
    Index narrow, wide;
    index_of_element(graph_shape(builder->graph, node->operand[0]), 0, 0, &narrow);
    index_map(builder->graph, node, &narrow, &wide);
    Access dense = access_dense(node->shape);
    Put put = {target, access_at(&dense, node->shape->rank, &wide), OP_ADD,
               target->edge_count == 1 && is_one_to_one(&wide, node->shape->rank)};
    connect(target, k, (Edge){.item = put_item(builder, edge_to(builder, node->operand[0]), 1, put)}, false);
}

// Makes a part the k-th that fills `whole`. One whose place has no gaps is computed right there.
static void place_part(Builder *builder, Item *whole, int k, Edge part, Access place) {
    Item *moved = access_is_dense(&place, edge_shape(&part)) ? movable_item(builder, part) : nullptr;
    if (moved) {
        moved->home = whole;
        moved->offset = place.offset;
    }
    Edge writer = {.item = moved ? moved : put_item(builder, part, 1, (Put){whole, place, OP_STOP, true})};
    connect(whole, k, writer, false);
}

static bool is_slice(const ViewMap *map, int rank) {
    for (int k = 0; k < rank * rank; k++) {
        if (map->step[k / rank][k % rank] != (k / rank == k % rank)) {
            return false;
        }
    }
    return true;
}

// The adjoint of a slice is its operand, with zeros before and after it along each axis.
static Item *padded_item(Builder *builder, const Node *node, const ViewMap *map) {
    Graph *graph = builder->planner->graph;
    Edge inside = edge_to(builder, node->operand[0]);
    Item *zero = lazy_item(builder, graph_node(graph, graph_number(graph, 0)));
    Item *item = filled_item(builder, node, 2 * node->shape->rank + 1);
    Access place = access_dense(node->shape);
    Shape box = *node->shape;
    int parts = 0;
    for (int d = 0; d < box.rank; d++) {
        int64_t extent = edge_shape(&inside)->dim[d], end = map->start[d] + extent;
        for (int after = 0; after < 2; after++) {
            Access margin = place;
            margin.offset += after * end * place.stride[d];
            box.dim[d] = after ? node->shape->dim[d] - end : map->start[d];
            if (shape_size(&box) > 0) {
                Edge zeros = {zero, .view = graph_node(graph, graph_fill(graph, 0, box))};
                connect(item, parts++, (Edge){.item = put_item(builder, zeros, 1, (Put){item, margin, OP_STOP, true})},
                        false);
            }
        }
        box.dim[d] = extent;
        place.offset += map->start[d] * place.stride[d];
    }
    place_part(builder, item, parts++, inside, place);
    item->edge_count = parts;
    return item;
}

static Item *unview_item(Builder *builder, const Node *node) {
    const Shape *operand = graph_shape(builder->graph, node->operand[0]);
    Axes unrolled = unrolled_axes(builder, operand);
    Shape domain = index_domain(operand, unrolled);
    Item probe = {.shape = node->shape, .unrolled = unrolled_axes(builder, node->shape)};
    Index narrow, wide;
    index_of_element(operand, unrolled, 0, &narrow);
    index_map(builder->graph, node, &narrow, &wide);
    if (index_element(&probe, &domain, &wide) >= 0) {
        return lazy_item(builder, node);
    }
    ViewMap map = node_map(builder->graph, node);
    if (operand->rank == node->shape->rank && shape_size(operand) > 0 && is_slice(&map, operand->rank)) {
        return padded_item(builder, node, &map);
    }
    Item *item = filled_item(builder, node, 1);
    add_unview(builder, item, 0, node);
    return item;
}

static Item *pile_item(Builder *builder, const Node *top) {
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    g_ptr_array_add(parts, (void *)top);
    for (guint k = 0; k < parts->len;) {
        const Node *node = parts->pdata[k];
        if (node->op == OP_UNVIEW) {
            k++;
        } else {
            parts->pdata[k] = (void *)graph_node(builder->graph, node->operand[0]);
            g_ptr_array_add(parts, (void *)graph_node(builder->graph, node->operand[1]));
        }
    }
    Item *item = filled_item(builder, top, (int)parts->len);
    for (int k = 0; k < item->edge_count; k++) {
        add_unview(builder, item, k, parts->pdata[k]);
    }
    return item;
}

static Item *join_item(Builder *builder, const Node *node) {
    const Shape *shape = node->shape;
    if (unrolled_axes(builder, shape) >> node->axis & 1) {
        return lazy_item(builder, node);
    }
    Item *item = filled_item(builder, node, node->arity);
    Access dense = access_dense(shape);
    for (int k = 0; k < node->arity; k++) {
        Edge edge = edge_to(builder, node->operand[k]);
        const Shape *part = edge_shape(&edge);
        bool flat = part->rank < shape->rank;
        Access place = {.offset = dense.offset};
        for (int d = 0; d < part->rank; d++) {
            place.stride[d] = dense.stride[d + (flat && d >= node->axis)];
        }
        place_part(builder, item, k, edge, place);
        dense.offset += dense.stride[node->axis] * (flat ? 1 : part->dim[node->axis]);
    }
    return item;
}

static Item *call_item(Builder *builder, const Node *node) {
    Item *item = item_new(builder, ROLE_CALL, node->op, node, node->shape, node->arity);
    for (int k = 0; k < node->arity; k++) {
        NodeId operand = node->operand[k];
        connect(item, k, node->op == OP_MATMUL ? edge_to(builder, operand) : dense_edge(builder, operand), false);
    }
    return item;
}

// A matrix times a vector joins the loop over the matrix's rows as they lie in memory, so that X@w and r@X are one
// pass.
static Item *product_item(Builder *builder, const Node *node) {
    int ranks[] = {graph_shape(builder->graph, node->operand[0])->rank,
                   graph_shape(builder->graph, node->operand[1])->rank};
    if (ranks[0] + ranks[1] != 3) {
        return call_item(builder, node);
    }
    int side = ranks[1] == 2; // the matrix's place among the operands, and its axis that the result keeps
    Edge matrix = edge_to(builder, node->operand[side]);
    Access place = access_of_edge(builder->graph, &matrix);
    const int64_t *dim = edge_shape(&matrix)->dim;
    if (place.stride[!side] == 1 && dim[side] > MAX_UNROLLED) {
        Item *item = item_new(builder, ROLE_LAZY, OP_MATMUL, node, node->shape, 2);
        item->cost = COSTLY;
        item->row_axis = side;
        connect(item, 0, dense_edge(builder, node->operand[!side]), false);
        connect(item, 1, matrix, false);
        return item;
    }
    if (place.stride[side] == 1 && dim[!side] > MAX_UNROLLED) {
        Item *item = filled_item(builder, node, 1);
        Item *put = put_item(builder, edge_to(builder, node->operand[!side]), 2, (Put){item, .combine = OP_ADD});
        put->row_axis = !side;
        connect(put, 1, matrix, false);
        connect(item, 0, (Edge){.item = put}, false);
        return item;
    }
    return call_item(builder, node);
}

static Item *reshape_item(Builder *builder, const Node *node) {
    if (shape_size(node->shape) <= MAX_UNROLLED) {
        return lazy_item(builder, node);
    }
    Edge edge = dense_edge(builder, node->operand[0]);
    Item *item = item_new(builder, ROLE_ALIAS, node->op, node, node->shape, 1);
    connect(item, 0, edge, false);
    item->home = edge.item;
    item->offset = access_of_edge(builder->graph, &edge).offset;
    return item;
}

static Item *item_of_node(Builder *builder, const Node *node, const NodeFacts *facts) {
    switch (node->op) {
    case OP_VIEW: return nullptr;
    case OP_NUMBER:
    case OP_RANGE: return lazy_item(builder, node);
    case OP_SUM:
    case OP_LARGEST:
    case OP_SMALLEST: return reduction_item(builder, node);
    case OP_UNVIEW: return unview_item(builder, node);
    case OP_JOIN: return join_item(builder, node);
    case OP_RESHAPE: return reshape_item(builder, node);
    case OP_MATMUL: return product_item(builder, node);
    default: break;
    }
    if (!op_is_elementwise(node->op)) {
        assert(node->op >= OP_CUMSUM);
        return call_item(builder, node);
    }
    if (facts->is_pile) {
        return pile_item(builder, node);
    }
    Item *item = lazy_item(builder, node);
    // The adjoint of a maximum looks for the equal element, and computing it again might round differently.
    item->cost = facts->compared ? COSTLY : item->cost;
    return item;
}

static void survey(Builder *builder, const NodeId *roots) {
    for (int k = 0; k < builder->planner->request->output_count; k++) {
        facts_of(builder, roots[k])->uses++;
    }
    for (int at = 0; at < builder->walk.count; at++) {
        survey_node(builder, graph_node(builder->graph, builder->walk.id[at]), &builder->facts[at]);
    }
    for (int at = 0; at < builder->walk.count; at++) {
        const Node *node = graph_node(builder->graph, builder->walk.id[at]);
        if (node->op == OP_ADD) {
            find_pile(builder, node, &builder->facts[at]);
        }
    }
}

void items_build(Planner *planner, const NodeId *roots) {
    const PlanRequest *request = planner->request;
    Builder builder = {planner, planner->graph, .walk = graph_walk(planner->graph, request->output_count, roots)};
    builder.facts = ARENA_NEW(&planner->arena, NodeFacts, builder.walk.count);
    survey(&builder, roots);
    for (int k = 0; k < request->input_count; k++) {
        const Node *node = graph_node(planner->graph, request->inputs[k]);
        int buffer = planner_buffer(planner, shape_size(node->shape));
        int at = walk_position(&builder.walk, request->inputs[k]);
        if (at >= 0 && !builder.facts[at].item) {
            builder.facts[at].item = item_new(&builder, ROLE_INPUT, node->op, node, node->shape, 0);
            builder.facts[at].item->buffer = buffer;
        }
    }
    for (int at = 0; at < builder.walk.count; at++) {
        NodeFacts *facts = &builder.facts[at];
        if (!facts->item && !facts->absorbed) {
            facts->item = item_of_node(&builder, graph_node(planner->graph, builder.walk.id[at]), facts);
        }
    }
    for (int k = 0; k < request->output_count; k++) {
        Edge edge = edge_to(&builder, roots[k]);
        Item *item = movable_item(&builder, edge);
        item = item ? item : copy_item(&builder, edge);
        item->kept = true;
        item->buffer = planner_buffer(planner, shape_size(item->shape));
    }
    g_clear_pointer(&builder.structured, g_hash_table_unref);
    walk_clear(&builder.walk);
}
