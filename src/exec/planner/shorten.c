// A step of a small problem takes as long as its longest chain of dependent operations. So factors that are ready early
// are multiplied together first, and the one that is ready last joins them in a single product.
#include "exec/planner/planner.h"
#include "graph/walk.h"

#include <math.h>

constexpr int MOST_NODES = 400;
constexpr int REACH = 3; // how many operations back a factor may move
constexpr int64_t MOST_ELEMENTS = 16;

// How many operations lie between the unknowns and the node.
static int lateness(const Graph *graph, GHashTable *known, NodeId id) {
    const Node *node = graph_node(graph, id);
    int late = GPOINTER_TO_INT(g_hash_table_lookup(known, GUINT_TO_POINTER(id)));
    if (late || !node->varies) {
        return late;
    }
    for (int k = 0; k < node->arity; k++) {
        int operand = lateness(graph, known, node->operand[k]);
        late = MAX(late, operand);
    }
    late = MAX(late + op_is_elementwise(node->op), 1);
    g_hash_table_insert(known, GUINT_TO_POINTER(id), GINT_TO_POINTER(late));
    return late;
}

typedef struct {
    NodeId early, late;
} Pair;

static Pair in_order(const Graph *graph, GHashTable *known, NodeId a, NodeId b) {
    return lateness(graph, known, a) <= lateness(graph, known, b) ? (Pair){a, b} : (Pair){b, a};
}

static NodeId times(Graph *graph, GHashTable *known, NodeId a, NodeId b, int reach) {
    NodeId plain = graph_binary(graph, OP_MUL, a, b), other = plain;
    if (graph_node(graph, plain)->has_value) {
        return graph_number(graph, graph_node(graph, plain)->value);
    }
    if (reach == 0) {
        return plain;
    }
    Pair factors = in_order(graph, known, a, b);
    const Node *last = graph_node(graph, factors.late);
    if (last->op == OP_NEG || last->op == OP_MUL) {
        Pair inner =
            in_order(graph, known, last->op == OP_NEG ? graph_number(graph, -1) : last->operand[1], last->operand[0]);
        NodeId first = graph_node(graph, inner.early)->varies
                           ? NO_NODE
                           : times(graph, known, inner.early, factors.early, reach - 1);
        const Node *scale = graph_node(graph, first);
        // Two constants may overflow together, though not one after the other.
        other = first && (!scale->has_value || isnormal(scale->value))
                    ? times(graph, known, first, inner.late, reach - 1)
                    : plain;
    } else if (last->op == OP_ADD && graph_node(graph, factors.early)->open &&
               !graph_node(graph, factors.early)->varies) {
        other = graph_binary(graph, OP_ADD, times(graph, known, last->operand[0], factors.early, reach - 1),
                             times(graph, known, last->operand[1], factors.early, reach - 1));
    }
    return lateness(graph, known, other) < lateness(graph, known, plain) ? other : plain;
}

static NodeId shorten_node(Graph *graph, NodeId id, const NodeId *operands, void *known) {
    const Node *node = graph_node(graph, id);
    return node->op == OP_MUL && node->varies && operands[0] != operands[1]
               ? times(graph, known, operands[0], operands[1], REACH)
               : graph_keep(graph, id, operands, nullptr);
}

void shorten_chains(Graph *graph, int count, NodeId *roots) {
    g_auto(Walk) walk = graph_walk(graph, count, roots);
    bool is_small = walk.count <= MOST_NODES;
    for (int i = 0; is_small && i < walk.count; i++) {
        is_small = graph_size(graph, walk.id[i]) <= MOST_ELEMENTS;
    }
    if (is_small) {
        g_autoptr(GHashTable) known = g_hash_table_new(nullptr, nullptr);
        graph_rewrite(graph, count, roots, shorten_node, known);
    }
}
