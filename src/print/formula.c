#include "print/formula.h"

#include "diff/lower.h"
#include "graph/walk.h"
#include "print/spell.h"
#include "simplify/elements.h"
#include "simplify/simplify.h"
#include "simplify/softmax.h"

// Whether every marker under the root stands on this unknown, so that no outer derivative needs it.
static bool is_only_variable(const Graph *graph, NodeId root, NodeId unknown) {
    g_auto(Walk) walk = graph_walk(graph, 1, &root);
    for (int i = 0; i < walk.count; i++) {
        if (graph_node(graph, walk.id[i])->op == OP_VARIABLE && graph_unmarked(graph, walk.id[i]) != unknown) {
            return false;
        }
    }
    return true;
}

// Tidies a derivative before it is differentiated again, as a person would; otherwise the orders' terms multiply.
static NodeId tidy_lower_order(Graph *graph, NodeId id, const NodeId *operands, void *diag) {
    const Node *node = graph_node(graph, id);
    if (node->op != OP_DERIVATIVE || node->shape->rank > 0 || graph_node(graph, operands[0])->op != OP_DERIVATIVE) {
        return graph_keep(graph, id, operands, nullptr);
    }
    // Simplifying drops markers, so the variable goes through it as an unknown.
    NodeId inner = operands[0], variable = operands[1];
    NodeId stand_in = graph_unknown(graph, graph_node(graph, variable)->name, graph_new_serial(), SCALAR);
    graph_substitute(graph, 1, &inner, 1, &variable, &stand_in);
    if (!is_only_variable(graph, inner, stand_in) || !lower_for_reading(diag, graph, 1, &inner)) {
        return graph_keep(graph, id, operands, nullptr);
    }
    inner = simplify(graph, inner);
    graph_substitute(graph, 1, &inner, 1, &stand_in, &variable);
    return graph_derivative(graph, inner, variable);
}

bool formula_simplified(Diag *diag, Graph *graph, NodeId *root) {
    if (graph_node(graph, *root)->has_derivative) {
        *root = lists_opened(graph, softmax_opened(graph, *root));
        graph_rewrite(graph, 1, root, tidy_lower_order, diag);
    }
    if (!lower_for_reading(diag, graph, 1, root)) {
        return false;
    }
    *root = simplify(graph, softmax_named(graph, *root));
    return graph_check_limit(diag, graph);
}

bool formula_print(Diag *diag, GString *out, Graph *graph, NodeId root, Notation notation) {
    if (!formula_simplified(diag, graph, &root)) {
        return false;
    }
    formula_print_as_written(out, graph, root, notation);
    return true;
}

void formula_print_as_written(GString *out, Graph *graph, NodeId root, Notation notation) {
    g_auto(Phrases) phrases;
    phrases_init(&phrases, notation);
    phrases_print(out, &phrases, spell_graph(&phrases, graph, root));
}
