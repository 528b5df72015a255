#include "diff/forward.h"

#include "graph/walk.h"

NodeId forward_sweep(Graph *graph, Rules rules, NodeId y, NodeId variable) {
    g_auto(Walk) walk = graph_walk_from(graph, variable, 1, &y);
    g_autofree Adjoint *slopes = g_new0(Adjoint, walk.count + 1);
    Adjoint slope = {};
    for (int i = 0; i < walk.count; i++) {
        NodeId id = walk.id[i];
        const Node *node = graph_node(graph, id);
        bool is_marker = node->op == OP_VARIABLE || node->op == OP_CALL;
        slope = (Adjoint){.value = id == variable ? graph_number(graph, 1) : NO_NODE};
        for (int k = 0; k < node->arity; k++) {
            int position = rule_exists(node, k) ? walk_position(&walk, node->operand[k]) : -1;
            if (position < 0 || !slopes[position].value) {
                continue;
            }
            if (node->shape->rank > 0 || !(is_marker || op_is_elementwise(node->op))) {
                return NO_NODE;
            }
            // Between numbers, a rule reads the same in both directions: a partial times what it is given.
            slope = adjoint_add(graph, slope,
                                is_marker ? slopes[position] : rule_partial(graph, rules, id, k, slopes[position]));
        }
        if (slope.value && graph_is_literal(graph, slope.value, 0)) {
            slope = (Adjoint){};
        }
        slopes[i] = slope;
    }
    return slope.value ? adjoint_applied(graph, slope) : graph_fill(graph, 0, *graph_shape(graph, y));
}
