#include "graph/walk.h"

#include <string.h>

constexpr uint32_t FIRST_SLOTS = 64;

// A slot holds a position plus 1, or 0 while it is free.
static int *slot_of(const Walk *walk, NodeId id) {
    // Neighbouring nodes start in neighbouring slots, which keeps a long graph's walk in the cache.
    uint32_t at = id, stride = (id * 0x9E3779B1U) >> 7 | 1;
    while (walk->slots[at & walk->slot_mask] && walk->id[walk->slots[at & walk->slot_mask] - 1] != id) {
        at += stride;
    }
    return &walk->slots[at & walk->slot_mask];
}

int walk_position(const Walk *walk, NodeId id) {
    return *slot_of(walk, id) - 1;
}

static void make_room(Walk *walk, uint32_t slots) {
    g_free(walk->slots);
    walk->slots = g_new0(int, slots);
    walk->slot_mask = slots - 1;
    walk->id = g_renew(NodeId, walk->id, slots / 2);
    for (int i = 0; i < walk->count; i++) {
        *slot_of(walk, walk->id[i]) = i + 1;
    }
}

static void visit(Walk *walk, NodeId id) {
    if ((uint32_t)walk->count > walk->slot_mask / 2) {
        make_room(walk, 4 * (walk->slot_mask + 1));
    }
    walk->id[walk->count] = id;
    int *slot = slot_of(walk, id);
    *slot = ++walk->count;
}

Walk graph_walk_from(const Graph *graph, NodeId floor, int count, const NodeId *roots) {
    typedef struct {
        NodeId id;
        const NodeId *next, *end;
    } Pending;

    Walk walk = {};
    make_room(&walk, FIRST_SLOTS);
    size_t depth = 1, capacity = FIRST_SLOTS;
    g_autofree Pending *stack = g_new(Pending, capacity);
    stack[0] = (Pending){NO_NODE, roots, roots + count};
    while (depth > 0) {
        Pending *top = &stack[depth - 1];
        if (top->next == top->end) {
            if (--depth > 0) {
                visit(&walk, top->id);
            }
            continue;
        }
        NodeId id = *top->next++;
        if (id < floor || walk_position(&walk, id) >= 0) {
            continue;
        }
        if (depth == capacity) {
            capacity *= 2;
            stack = g_renew(Pending, stack, capacity);
        }
        const Node *node = graph_node(graph, id);
        stack[depth++] = (Pending){id, node->operand, node->operand + node->arity};
    }
    return walk;
}

Walk graph_walk(const Graph *graph, int count, const NodeId *roots) {
    return graph_walk_from(graph, 1, count, roots);
}

void walk_clear(Walk *walk) {
    g_free(walk->id);
    g_free(walk->slots);
    *walk = (Walk){};
}

bool *walk_mark_dependent(const Graph *graph, const Walk *walk, int count, const NodeId *sources) {
    bool *marked = g_new0(bool, walk->count + 1);
    for (int k = 0; k < count; k++) {
        int position = walk_position(walk, sources[k]);
        if (position >= 0) {
            marked[position] = true;
        }
    }
    for (int i = 0; i < walk->count; i++) {
        const Node *node = graph_node(graph, walk->id[i]);
        for (int k = 0; k < node->arity && !marked[i]; k++) {
            int position = walk_position(walk, node->operand[k]);
            marked[i] = position >= 0 && marked[position];
        }
    }
    return marked;
}

bool graph_depends_on(const Graph *graph, NodeId root, NodeId source) {
    g_auto(Walk) walk = graph_walk_from(graph, source, 1, &root);
    return walk_position(&walk, source) >= 0;
}

NodeId graph_lowest(int count, const NodeId *ids) {
    NodeId lowest = UINT32_MAX;
    for (int k = 0; k < count; k++) {
        lowest = MIN(lowest, ids[k]);
    }
    return lowest;
}

NodeId walk_image(const Walk *walk, const NodeId *images, NodeId id) {
    int position = walk_position(walk, id);
    return position < 0 ? id : images[position];
}

void walk_rewrite(Graph *graph, const Graph *from, const Walk *walk, NodeId *images, Rewrite *rewrite, void *context) {
    Span span = graph->span;
    int capacity = MAX_RANK + 1;
    g_autofree NodeId *operands = g_new(NodeId, capacity);
    for (int i = 0; i < walk->count; i++) {
        const Node *node = graph_node(from, walk->id[i]);
        if (images[i]) {
            continue;
        }
        if (node->arity > capacity) {
            capacity = node->arity;
            operands = g_renew(NodeId, operands, capacity);
        }
        for (int k = 0; k < node->arity; k++) {
            operands[k] = walk_image(walk, images, node->operand[k]);
        }
        graph->span = graph == from ? node->span : span;
        images[i] = rewrite(graph, walk->id[i], operands, context);
    }
    graph->span = span;
}

NodeId graph_keep(Graph *graph, NodeId id, const NodeId *operands, void *) {
    const Node *node = graph_node(graph, id);
    bool same = memcmp(operands, node->operand, node->arity * sizeof *operands) == 0;
    return same ? id : graph_rebuild(graph, node, operands);
}

void walk_replace(const Walk *walk, const NodeId *images, int count, NodeId *roots) {
    for (int k = 0; k < count; k++) {
        roots[k] = walk_image(walk, images, roots[k]);
    }
}

void graph_rewrite(Graph *graph, int count, NodeId *roots, Rewrite *rewrite, void *context) {
    g_auto(Walk) walk = graph_walk(graph, count, roots);
    g_autofree NodeId *images = g_new0(NodeId, walk.count + 1);
    walk_rewrite(graph, graph, &walk, images, rewrite, context);
    walk_replace(&walk, images, count, roots);
}

void graph_substitute(Graph *graph, int count, NodeId *roots, int pairs, const NodeId *old, const NodeId *replacement) {
    g_auto(Walk) walk = graph_walk_from(graph, graph_lowest(pairs, old), count, roots);
    g_autofree NodeId *images = g_new0(NodeId, walk.count + 1);
    g_autofree bool *is_variable = g_new0(bool, walk.count + 1);
    for (int i = 0; i < walk.count; i++) {
        const Node *node = graph_node(graph, walk.id[i]);
        int position = node->op == OP_DERIVATIVE ? walk_position(&walk, node->operand[1]) : -1;
        if (position >= 0) {
            is_variable[position] = true;
        }
    }
    for (int k = 0; k < pairs; k++) {
        int position = walk_position(&walk, old[k]);
        if (position >= 0) {
            Name name = graph_node(graph, old[k])->name;
            images[position] = is_variable[position] ? graph_variable(graph, name, replacement[k]) : replacement[k];
        }
    }
    walk_rewrite(graph, graph, &walk, images, graph_keep, nullptr);
    walk_replace(&walk, images, count, roots);
}

static NodeId copy_node(Graph *graph, NodeId id, const NodeId *operands, void *from) {
    return graph_rebuild(graph, graph_node(from, id), operands);
}

NodeId graph_import(Graph *graph, const Graph *from, NodeId root) {
    g_auto(Walk) walk = graph_walk(from, 1, &root);
    g_autofree NodeId *images = g_new0(NodeId, walk.count + 1);
    walk_rewrite(graph, from, &walk, images, copy_node, (void *)from);
    return walk_image(&walk, images, root);
}

NodeId graph_unmarked(const Graph *graph, NodeId id) {
    while (graph_node(graph, id)->op == OP_CALL || graph_node(graph, id)->op == OP_VARIABLE) {
        id = graph_node(graph, id)->operand[0];
    }
    return id;
}
