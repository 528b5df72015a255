#include "exec/form.h"

#include <string.h>

constexpr int MAX_KEPT_NODES = 20'000;

static Known known_of(const Graph *graph, NodeId id) {
    const Node *node = graph_node(graph, id);
    if (node->op == OP_NUMBER || node->op == OP_DATA) {
        return node->op == OP_DATA ? (Known){id, node->array->data, node->array} : (Known){id, &node->value, nullptr};
    }
    const Node *whole = node->op == OP_VIEW ? graph_node(graph, node->operand[0]) : nullptr;
    if (!whole || whole->op != OP_DATA || shape_size(node->shape) == 0) {
        return (Known){};
    }
    Access place = access_of_view(graph, node);
    return access_is_dense(&place, node->shape) ? (Known){id, whole->array->data + place.offset, whole->array}
                                                : (Known){};
}

static void add_word(Form *form, int64_t word) {
    form->word[form->length++] = word;
    form->hash = (form->hash ^ (uint64_t)word ^ (form->hash >> 31)) * 0x9E3779B97F4A7C15U;
}

static void add_details(Form *form, const Graph *graph, const Node *node) {
    if (node->op == OP_VIEW || node->op == OP_UNVIEW) {
        ViewMap map = node_map(graph, node);
        int own = node->shape->rank, other = graph_shape(graph, node->operand[0])->rank;
        for (int k = 0; k < (node->op == OP_VIEW ? other : own); k++) {
            add_word(form, map.start[k]);
            for (int d = 0; d < (node->op == OP_VIEW ? own : other); d++) {
                add_word(form, map.step[k][d]);
            }
        }
    } else if (node->op == OP_CALL) {
        add_word(form, name_number(node->name));
    } else if (node->op == OP_RANGE || node->op == OP_CONSTANT) {
        int64_t bits = 0;
        memcpy(&bits, &node->value, sizeof bits);
        add_word(form, bits);
    } else if (op_is_reduction(node->op)) {
        add_word(form, node->axes);
    } else if (node->op == OP_CUMSUM || node->op == OP_JOIN) {
        add_word(form, 2 * node->axis + node->reversed);
    }
    form->can_be_kept &= node->op != OP_CALLBACK;
}

static void add_node(Form *form, NodeId id) {
    const Node *node = graph_node(form->graph, id);
    Known known = known_of(form->graph, id);
    int arity = known.id ? 0 : node->arity;
    add_word(form, (known.id ? OP_INPUT : node->op) | node->shape->rank << 8 | (int64_t)arity << 16);
    for (int d = 0; d < node->shape->rank; d++) {
        add_word(form, node->shape->dim[d]);
    }
    for (int k = 0; k < arity; k++) {
        add_word(form, walk_position(&form->walk, node->operand[k]));
    }
    if (known.id) {
        form->known[form->known_count++] = known;
    } else {
        add_details(form, form->graph, node);
    }
}

Form form_of(Graph *graph, int count, const NodeId *roots) {
    Form form = {graph, count, roots, .walk = graph_walk(graph, count, roots)};
    size_t room = count;
    for (int at = 0; at < form.walk.count; at++) {
        const Node *node = graph_node(graph, form.walk.id[at]);
        room += 2 + node->arity + node->shape->rank;
        if (node->op == OP_VIEW || node->op == OP_UNVIEW) {
            room += (node->shape->rank + 1) * (graph_shape(graph, node->operand[0])->rank + 1);
        }
    }
    form.word = ARENA_NEW(&form.arena, int64_t, room);
    form.known = ARENA_NEW(&form.arena, Known, form.walk.count);
    form.can_be_kept = form.walk.count <= MAX_KEPT_NODES;
    for (int at = 0; at < form.walk.count; at++) {
        add_node(&form, form.walk.id[at]);
    }
    for (int k = 0; k < count; k++) {
        add_word(&form, ~(int64_t)walk_position(&form.walk, roots[k]));
    }
    return form;
}

void form_clear(Form *form) {
    walk_clear(&form->walk);
    arena_clear(&form->arena);
}

PlanRequest form_request(Form *form, const bool *marked) {
    Graph *graph = form->graph;
    NodeId *inputs = ARENA_NEW(&form->arena, NodeId, form->known_count);
    NodeId *images = ARENA_NEW(&form->arena, NodeId, form->walk.count);
    NodeId *outputs = arena_copy(&form->arena, form->roots, form->count, sizeof *outputs);
    int count = 0;
    for (int k = 0; k < form->known_count; k++) {
        NodeId id = form->known[k].id, *image = &images[walk_position(&form->walk, id)];
        *image = id;
        if (!marked || marked[k]) {
            *image = inputs[count++] = graph_input(graph, nullptr, *graph_shape(graph, id));
        }
    }
    walk_rewrite(graph, graph, &form->walk, images, graph_keep, nullptr);
    walk_replace(&form->walk, images, form->count, outputs);
    return (PlanRequest){count, inputs, form->count, outputs, .exact = true};
}

Kept *form_cache_find(FormCache *cache, const Form *form) {
    Kept *set = cache->kept[(form->hash >> 32) % cache->sets], *oldest = set;
    size_t bytes = form->length * sizeof *form->word;
    for (Kept *kept = set; kept < set + CACHE_WAYS; kept++) {
        if (kept->word && kept->hash == form->hash && kept->length == form->length &&
            memcmp(kept->word, form->word, bytes) == 0) {
            kept->last_use = ++cache->uses;
            return kept;
        }
        oldest = kept->last_use < oldest->last_use ? kept : oldest;
    }
    g_free(oldest->word);
    machine_clear(&oldest->machine);
    if (oldest->notes) {
        cache->free_notes(oldest->notes);
    }
    *oldest = (Kept){g_memdup2(form->word, bytes), form->length, form->hash, .last_use = ++cache->uses};
    return oldest;
}
