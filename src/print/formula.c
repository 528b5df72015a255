#include "print/formula.h"

#include "diff/lower.h"
#include "print/spell.h"
#include "simplify/simplify.h"

bool formula_print(Diag *diag, GString *out, Graph *graph, NodeId root, Notation notation) {
    if (!lower_for_reading(diag, graph, 1, &root)) {
        return false;
    }
    root = simplify(graph, root);
    if (!graph_check_limit(diag, graph)) {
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
