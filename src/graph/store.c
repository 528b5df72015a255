// The table of nodes: hash-consing, what a node inherits from its operands, and release.
#include "graph/store.h"

#include "base/interrupt.h"
#include "base/memory.h"

#include <math.h>
#include <string.h>

constexpr uint32_t FIRST_BUCKETS = 64;
// About what a pass over the graph takes for each node.
constexpr double BYTES_PER_PASS_NODE = 160;

static Node *node_at(const Graph *graph, NodeId id) {
    return (Node *)graph_node(graph, id);
}

static Node *append(Graph *graph) {
    if (graph->count >> PAGE_BITS == graph->page_count) {
        if (graph->page_count == graph->page_capacity) {
            graph->page_capacity = 2 * graph->page_capacity + 4;
            graph->pages = g_renew(Node *, graph->pages, graph->page_capacity);
        }
        graph->pages[graph->page_count++] = g_new(Node, 1U << PAGE_BITS);
    }
    return node_at(graph, graph->count++);
}

Graph *graph_new(void) {
    static const Shape scalar = {};
    Graph *graph = g_new0(Graph, 1);
    graph->buckets = g_new0(NodeId, FIRST_BUCKETS);
    graph->bucket_mask = FIRST_BUCKETS - 1;
    *append(graph) = (Node){.op = OP_NUMBER, .value = NAN, .shape = &scalar};
    return graph;
}

void graph_free(Graph *graph) {
    if (!graph) {
        return;
    }
    graph_release(graph, (GraphMark){.count = 1});
    for (size_t page = 0; page < graph->page_count; page++) {
        g_free(graph->pages[page]);
    }
    g_free(graph->pages);
    g_free(graph->buckets);
    g_free(graph);
}

bool graph_check_limit(Diag *diag, const Graph *graph) {
    if (graph->count > MAX_NODES) {
        return FAIL(diag, NO_SPAN, "this needs more than the limit of 10 million graph nodes") ||
               MEND(diag, "write the loop as a comprehension or on whole arrays, which take a few nodes each");
    }
    return interrupt_check(diag) && memory_watch(diag, BYTES_PER_PASS_NODE * graph->count);
}

GraphMark graph_mark(const Graph *graph) {
    return (GraphMark){graph->count, graph->arena};
}

void graph_release(Graph *graph, GraphMark mark) {
    while (graph->count > mark.count) {
        // The newest node heads its bucket.
        const Node *node = graph_node(graph, --graph->count);
        graph->buckets[node->hash & graph->bucket_mask] = node->next_in_bucket;
        if (node->op == OP_DATA) {
            array_unref(node->array);
        } else if (node->op == OP_CALLBACK && --node->callback->refs == 0) {
            node->callback->free(node->callback);
        }
    }
    while (graph->page_count > (graph->count >> PAGE_BITS) + 2) {
        g_free(graph->pages[--graph->page_count]);
    }
    arena_release(&graph->arena, mark.arena);
}

int64_t graph_new_serial(void) {
    static int64_t serials;
    return ++serials;
}

void graph_remember(Graph *graph, NodeId id, double value) {
    Node *node = node_at(graph, id);
    node->has_value = true;
    node->value = value;
}

static bool has_map(const Node *node) {
    return node->op == OP_VIEW || node->op == OP_UNVIEW;
}

int node_map_length(const Graph *graph, const Node *node) {
    int own = node->shape->rank, other = graph_shape(graph, node->operand[0])->rank;
    return node->op == OP_VIEW ? other * (own + 1) : own * (other + 1);
}

// Only a leaf's value is part of what it is; another node's is a note.
static uint64_t value_bits(const Node *node) {
    uint64_t bits = 0;
    if (node->arity == 0) {
        memcpy(&bits, &node->value, sizeof bits);
    }
    return bits;
}

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
    return hash ^ hash >> 32;
}

static uint32_t hash_of(const Graph *graph, const Node *node) {
    uint64_t hash = mix(mix(node->op, (uintptr_t)node->name), value_bits(node));
    for (int k = 0; k < node->arity; k++) {
        hash = mix(hash, node->operand[k]);
    }
    for (int k = 0; k < node->shape->rank; k++) {
        hash = mix(hash, node->shape->dim[k]);
    }
    for (int k = has_map(node) ? node_map_length(graph, node) : 0; k-- > 0;) {
        hash = mix(hash, node->map[k]);
    }
    return (uint32_t)mix(hash, has_map(node) ? 0 : node->detail);
}

static bool same(const Graph *graph, const Node *a, const Node *b) {
    if (a->hash != b->hash || a->op != b->op || a->arity != b->arity || a->name != b->name ||
        a->reversed != b->reversed || value_bits(a) != value_bits(b) || !shape_equal(a->shape, b->shape)) {
        return false;
    }
    if (a->arity ? memcmp(a->operand, b->operand, a->arity * sizeof *a->operand) != 0 : a->truth != b->truth) {
        return false;
    }
    return has_map(a) ? memcmp(a->map, b->map, node_map_length(graph, a) * sizeof *a->map) == 0
                      : a->detail == b->detail;
}

static bool gives_truth(const Graph *graph, const Node *node) {
    int first = 0, end = 1;
    switch (node->op) {
    case OP_IF: first = 1; [[fallthrough]];
    case OP_JOIN: end = node->arity; break;
    case OP_VIEW:
    case OP_RESHAPE:
    case OP_GATHER:
    case OP_CALL: break;
    default: return op_info[node->op].truth;
    }
    for (int k = first; k < end; k++) {
        if (!graph_node(graph, node->operand[k])->truth) {
            return false;
        }
    }
    return true;
}

// A number whose operands' values are at hand gets its own at once, unless a stable form might give a better one.
static void note_value(const Graph *graph, Node *node) {
    bool is_marker = node->op == OP_VARIABLE || node->op == OP_CALL;
    if (node->shape->rank > 0 || !(is_marker || op_is_elementwise(node->op))) {
        return;
    }
    double values[MAX_ELEMENT_ARITY] = {};
    for (int k = 0; k < (is_marker ? 1 : node->arity); k++) {
        const Node *operand = graph_node(graph, node->operand[k]);
        bool may_change = (node->op >= OP_LOG && node->op <= OP_LOG1P) || node->op == OP_POW || node->op == OP_SQRT ||
                          (node->op == OP_DIV && k == 1) || operand->op == OP_SIGMOID;
        if (!operand->has_value || (operand->has_exp && may_change)) {
            return;
        }
        values[k] = operand->value;
    }
    node->value = is_marker ? values[0] : op_apply(node->op, values[0], values[1], values[2]);
    node->has_value = true;
}

static void inherit(const Graph *graph, Node *node) {
    Op op = node->op;
    node->open = op == OP_UNKNOWN || op == OP_INPUT;
    node->varies = op == OP_UNKNOWN || op == OP_VARIABLE;
    node->has_derivative = op == OP_DERIVATIVE;
    node->has_exp = op == OP_EXP || op == OP_SIGMOID || op == OP_COSH ||
                    (op == OP_POW && graph_node(graph, node->operand[0])->op == OP_CONSTANT);
    node->has_value = op == OP_NUMBER || op == OP_CONSTANT;
    node->tame = node->wild = false;
    for (int k = 0; k < node->arity; k++) {
        const Node *operand = graph_node(graph, node->operand[k]);
        node->open |= operand->open;
        node->varies |= operand->varies;
        node->has_derivative |= operand->has_derivative;
        node->has_exp |= operand->has_exp;
    }
    if (node->arity > 0) {
        node->truth = gives_truth(graph, node);
        note_value(graph, node);
    }
}

static const Shape *keep_shape(Graph *graph, const Node *node) {
    if (node->shape->rank == 0) {
        return graph_shape(graph, NO_NODE);
    }
    for (int k = 0; k < MIN(node->arity, MAX_ELEMENT_ARITY); k++) {
        if (shape_equal(node->shape, graph_shape(graph, node->operand[k]))) {
            return graph_shape(graph, node->operand[k]);
        }
    }
    return arena_copy(&graph->arena, node->shape, 1, sizeof(Shape));
}

static void link_node(Graph *graph, NodeId id) {
    Node *node = node_at(graph, id);
    NodeId *bucket = &graph->buckets[node->hash & graph->bucket_mask];
    node->next_in_bucket = *bucket;
    *bucket = id;
}

static void grow_buckets(Graph *graph) {
    g_free(graph->buckets);
    graph->bucket_mask = 4 * graph->bucket_mask + 3;
    graph->buckets = g_new0(NodeId, (size_t)graph->bucket_mask + 1);
    for (NodeId id = 1; id < graph->count; id++) {
        link_node(graph, id);
    }
}

NodeId graph_intern(Graph *graph, Node draft) {
    draft.hash = hash_of(graph, &draft);
    NodeId id = graph->buckets[draft.hash & graph->bucket_mask];
    for (; id != NO_NODE; id = graph_node(graph, id)->next_in_bucket) {
        if (same(graph, graph_node(graph, id), &draft)) {
            return id;
        }
    }
    if (graph->count > graph->bucket_mask) {
        grow_buckets(graph);
    }
    if (has_map(&draft)) {
        draft.map = arena_copy(&graph->arena, draft.map, node_map_length(graph, &draft), sizeof *draft.map);
    } else if (draft.op == OP_DATA) {
        array_ref(draft.array);
    } else if (draft.op == OP_CALLBACK) {
        draft.callback->refs++;
    }
    draft.shape = keep_shape(graph, &draft);
    draft.operand = arena_copy(&graph->arena, draft.operand, draft.arity, sizeof *draft.operand);
    draft.span = graph->span;
    inherit(graph, &draft);
    *append(graph) = draft;
    link_node(graph, graph->count - 1);
    return graph->count - 1;
}
