#include "print/dot.h"

#include "base/number.h"
#include "graph/walk.h"

// Inside dot's quotes, a backslash starts an escape such as \N, and an ampersand an entity.
static void append_text(GString *out, const char *text) {
    for (; *text; text++) {
        if (*text == '"' || *text == '\\') {
            g_string_append_c(out, '\\');
        }
        g_string_append_c(out, g_ascii_iscntrl(*text) ? ' ' : *text);
        g_string_append(out, *text == '&' ? "amp;" : "");
    }
}

static void append_node(GString *out, const Graph *graph, NodeId id, int position) {
    const Node *node = graph_node(graph, id);
    g_string_append_printf(out, "    n%d [label=\"", position);
    if (node->name) {
        append_text(out, node->name);
    } else if (node->op == OP_NUMBER) {
        append_text(out, number_exact(node->value).text);
    } else {
        append_text(out, graph_is_transpose(graph, id) ? "transpose" : op_info[node->op].name);
    }
    if (node->shape->rank) {
        g_string_append_printf(out, "\\nshape %s", shape_extents(node->shape).text);
    }
    g_string_append(out, node->arity ? "\"" : "\", shape=box");
    g_string_append(out, node->op == OP_UNKNOWN ? ", style=filled, fillcolor=lightblue];\n" : "];\n");
}

static bool order_matters(const Node *node) {
    Op op = node->op;
    return node->arity > 1 && op != OP_ADD && op != OP_MUL && op != OP_MAX && op != OP_MIN;
}

void dot_print(GString *out, const Graph *graph, int count, const NodeId *roots, const char *const *labels) {
    g_auto(Walk) walk = graph_walk(graph, count, roots);
    // A call is drawn as one node on its arguments, so what it does inside is left out.
    g_autofree bool *is_drawn = g_new0(bool, walk.count + 1);
    for (int k = 0; k < count; k++) {
        is_drawn[walk_position(&walk, roots[k])] = true;
    }
    g_string_append(out, "digraph nabla {\n    rankdir=LR;\n    node [fontname=Helvetica];\n"
                         "    edge [fontname=Helvetica, fontsize=9];\n");
    for (int i = walk.count - 1; i >= 0; i--) {
        if (!is_drawn[i]) {
            continue;
        }
        const Node *node = graph_node(graph, walk.id[i]);
        int first = node->op == OP_CALL && node->arity > 1;
        append_node(out, graph, walk.id[i], i);
        for (int k = first; k < node->arity; k++) {
            int from = walk_position(&walk, node->operand[k]);
            is_drawn[from] = true;
            g_string_append_printf(out, "    n%d -> n%d", from, i);
            if (order_matters(node) && node->arity - first > 1) {
                g_string_append_printf(out, " [label=%d]", k - first + 1);
            }
            g_string_append(out, ";\n");
        }
    }
    for (int k = 0; k < count; k++) {
        g_string_append_printf(out, "    out%d [label=\"", k);
        append_text(out, labels[k]);
        g_string_append_printf(out, "\", shape=box, style=filled, fillcolor=lightyellow];\n    n%d -> out%d;\n",
                               walk_position(&walk, roots[k]), k);
    }
    g_string_append(out, "}\n");
}
