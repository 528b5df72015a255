// What a loss can ask of the run that it is in.
#include "graph/walk.h"
#include "interp/eval.h"
#include "interp/function.h"

static bool carry(Interp *in, Arguments arguments, Value *out) {
    NodeId pair[2];
    if (!as_node(in, arguments.value[0], &pair[0]) || !as_node(in, arguments.value[1], &pair[1])) {
        return false;
    }
    Graph *graph = in->graph;
    pair[0] = graph_unmarked(graph, pair[0]);
    const Node *unknown = graph_node(graph, pair[0]);
    const Shape *given = graph_shape(graph, pair[1]);
    if (unknown->op != OP_UNKNOWN && unknown->open) {
        return REFUSE(in, "`carry` sets a whole unknown, not a part of an array or a formula") ||
               MEND(in->diag, "give it a name of its own in `from`, or a field of a record");
    }
    if (given->rank > 0 && !shape_equal(given, unknown->shape)) {
        return REFUSE(in, "`carry` cannot set %s to %s", shape_describe(unknown->shape).text,
                      shape_describe(given).text);
    }
    if (in->batching > 0) {
        in->needs_values = true;
        return REFUSE(in, "`carry` cannot set an unknown for many indices at once");
    }
    in->steps.consulted = true;
    pair[1] = graph_broadcast(graph, pair[1], *unknown->shape);
    if (in->guard) {
        pair[1] = graph_if(graph, graph_reduce_all(graph, OP_SMALLEST, in->guard), pair[1], pair[0]);
    }
    if (in->steps.carried) {
        g_array_append_vals(in->steps.carried, pair, 2);
    }
    *out = value_copy(arguments.value[0]);
    return true;
}

static bool rate_at(Interp *in, Arguments arguments, Value *out) {
    if (arguments.value[0].kind == VALUE_FUNCTION) {
        return function_call(in, arguments.value[0], 1, &arguments.value[1], out);
    }
    *out = value_copy(arguments.value[0]);
    return true;
}

const Builtin training_builtins[] = {
    {.name = "carry",
     .parameters = "u, value",
     .call = carry,
     .help = "Inside a loss: takes the unknown u away from the optimizer, and sets it to `value` after each step. It "
             "gives u as it is.",
     .example = "minimize (w - 3)^2 + 0*carry(seen, seen + 1) with gd(0.1) from w = 0, seen = 0 for 5 steps"},
    {.name = "_rate_at", .parameters = "schedule, t", .call = rate_at},
    {},
};
