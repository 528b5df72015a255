// What depends on data alone is computed once, before a program's first run.
#include "diff/lower.h"
#include "exec/evaluate.h"
#include "exec/shares/shares.h"
#include "graph/walk.h"

constexpr int64_t ALWAYS_WORTH_KEEPING = 1 << 12; // elements
constexpr int64_t MOST_KEPT = 1 << 22;            // unless the data itself is larger

// Marks the nodes that take more to compute than to read back.
static bool *mark_costly(const Graph *graph, const Walk *walk, int64_t *largest_data) {
    bool *costly = g_new0(bool, walk->count);
    for (int at = 0; at < walk->count; at++) {
        const Node *node = graph_node(graph, walk->id[at]);
        bool light = node->op == OP_VIEW || node->op == OP_RESHAPE || op_is_light(node->op);
        costly[at] = node->arity > 0 && !light;
        for (int k = 0; k < node->arity; k++) {
            costly[at] |= costly[walk_position(walk, node->operand[k])];
        }
        if (node->op == OP_DATA) {
            *largest_data = MAX(*largest_data, node->array->size);
        }
    }
    return costly;
}

static GArray *find_constants(const Graph *graph, int count, const NodeId *roots) {
    g_auto(Walk) walk = graph_walk(graph, count, roots);
    int64_t most = MOST_KEPT;
    g_autofree bool *costly = mark_costly(graph, &walk, &most), *needed = g_new0(bool, walk.count);
    for (int k = 0; k < count; k++) {
        needed[walk_position(&walk, roots[k])] = true;
    }
    GArray *found = g_array_new(false, false, sizeof(NodeId));
    for (int at = walk.count - 1; at >= 0; at--) {
        const Node *node = graph_node(graph, walk.id[at]);
        int64_t size = shape_size(node->shape);
        bool worth = size <= ALWAYS_WORTH_KEEPING || (costly[at] && size <= most);
        if (needed[at] && !node->open && node->arity > 0 && node->op != OP_VIEW && worth) {
            g_array_append_val(found, walk.id[at]);
            continue;
        }
        for (int k = 0; needed[at] && k < node->arity; k++) {
            needed[walk_position(&walk, node->operand[k])] = true;
        }
    }
    return found;
}

static bool evaluate_constants(Diag *diag, Graph *graph, int count, NodeId *roots) {
    g_autoptr(GArray) found = find_constants(graph, count, roots);
    int constants = (int)found->len;
    if (constants == 0) {
        return true;
    }
    const NodeId *old = (const NodeId *)found->data;
    g_autofree Array **values = g_new0(Array *, constants);
    g_autofree NodeId *known = g_new(NodeId, constants);
    Fault fault;
    if (!evaluate_lowered(diag, graph, constants, old, values, &fault)) {
        return false;
    }
    for (int k = 0; k < constants; k++) {
        known[k] =
            values[k]->shape.rank ? graph_data(graph, nullptr, values[k]) : graph_number(graph, *values[k]->data);
        array_unref(values[k]);
    }
    graph_substitute(graph, count, roots, constants, old, known);
    return true;
}

Plan *plan_with_data(Diag *diag, Graph *graph, PlanRequest request, GPtrArray *data) {
    int count = request.output_count;
    g_autofree NodeId *outputs = g_memdup2(request.outputs, count * sizeof *outputs);
    if (!lower_for_running(diag, graph, count, outputs) || !shares_distribute(diag, graph, count, outputs) ||
        !evaluate_constants(diag, graph, count, outputs)) {
        return nullptr;
    }
    g_autoptr(GArray) inputs = g_array_new(false, false, sizeof(NodeId));
    g_array_append_vals(inputs, request.inputs, request.input_count);
    g_auto(Walk) walk = graph_walk(graph, count, outputs);
    for (int at = 0; at < walk.count; at++) {
        const Node *node = graph_node(graph, walk.id[at]);
        if (node->op == OP_DATA) {
            g_array_append_val(inputs, walk.id[at]);
            g_ptr_array_add(data, array_ref(node->array));
        }
    }
    request.outputs = outputs;
    request.inputs = (const NodeId *)inputs->data;
    request.input_count = (int)inputs->len;
    return plan_new(graph, &request);
}
