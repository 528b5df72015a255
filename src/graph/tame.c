#include "graph/tame.h"

#include <math.h>

static bool all_finite(const Array *array) {
    double zero = 0;
#pragma omp simd reduction(+ : zero)
    for (int64_t i = 0; i < array->size; i++) {
        zero += array->data[i] * 0;
    }
    return zero == 0;
}

bool node_is_tame(const Graph *graph, const Node *node) {
    if (node_is_fixed(node)) {
        return isfinite(node->value);
    }
    if (node->op == OP_POW || node->op == OP_DIV) {
        const Node *b = graph_node(graph, node->operand[1]);
        return node_is_fixed(b) && (node->op == OP_DIV ? b->value != 0 : b->value >= 0 && b->value == floor(b->value));
    }
    const OpInfo *info = &op_info[node->op];
    return node->op == OP_DATA ? all_finite(node->array)
                               : node->arity == 0 || info->truth || (info->tame && !info->steep);
}

// The operands whose values reach the result.
static int first_reaching(const Node *node) {
    if (op_info[node->op].truth || node_is_fixed(node)) {
        return node->arity;
    }
    return node->op == OP_IF;
}

bool graph_is_tame(Graph *graph, NodeId id) {
    const Node *root = graph_node(graph, id);
    if (root->tame || root->wild) {
        return root->tame;
    }
    g_autoptr(GArray) stack = g_array_new(false, false, sizeof id);
    g_array_append_val(stack, id);
    while (stack->len > 0) {
        guint depth = stack->len;
        // The answer is noted in the node, which otherwise never changes.
        Node *node = (Node *)graph_node(graph, g_array_index(stack, NodeId, depth - 1));
        bool wild = node->wild || (!node->tame && !node_is_tame(graph, node));
        for (int k = first_reaching(node); !node->tame && !wild && k < node->arity; k++) {
            const Node *operand = graph_node(graph, node->operand[k]);
            wild = operand->wild;
            if (!wild && !operand->tame) {
                g_array_append_vals(stack, &node->operand[k], 1);
            }
        }
        if (wild || stack->len == depth) {
            node->wild = wild;
            node->tame = !wild;
            g_array_set_size(stack, depth - 1);
        }
    }
    return root->tame;
}
