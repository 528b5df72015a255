#include "interp/study.h"

#include "interp/names.h"

#include <stdlib.h>

static void take_shapes_from_globals(Interp *in, TraceRequest *request, int shaped) {
    g_auto(Value) shapes = value_record();
    for (int k = 0; k < shaped; k++) {
        Value global = table_get(in->globals, request->variables[k]);
        if (global.kind == VALUE_ARRAY || (global.kind == VALUE_RECORD && !global.record->kind)) {
            record_set(shapes.record, request->variables[k], value_copy(global));
        }
    }
    if (shapes.record->count) {
        request->point = (Point){.value = value_take(&shapes), .span = in->span};
        request->partial_point = true;
    }
}

bool study_start(Interp *in, const Ast *command, TraceRequest request, int shaped, Study *out) {
    *out = (Study){.request = request};
    g_auto(Value) earlier = NO_VALUE;
    const Clause *at = command->clauses[CLAUSE_AT];
    if (!point_eval(in, at, &out->request.point, &earlier)) {
        return false;
    }
    if (!at) {
        take_shapes_from_globals(in, &out->request, shaped);
    }
    if (!trace_command(in, &out->request, &out->trace)) {
        return false;
    }
    const Trace *trace = &out->trace;
    int64_t size = value_count_numbers(trace->start);
    out->point = doubles_new(in->diag, size);
    if (!out->point) {
        return false;
    }
    value_flatten(trace->start, out->point);
    out->subject = (Subject){.diag = in->diag,
                             .graph = in->graph,
                             .span = command->child[0]->span,
                             .start = trace->start,
                             .has_start = at,
                             .start_is_result = earlier.kind != VALUE_NONE,
                             .leaf_count = trace->leaf_count,
                             .leaves = trace->leaves,
                             .size = size,
                             .point = out->point,
                             .fixed = trace->fixed};
    return size || !request.needs_unknown || REFUSE(in, "the unknowns hold no numbers");
}

void study_clear(Study *study) {
    point_clear(&study->request.point);
    trace_clear(&study->trace);
    free(study->point);
}

bool study_function(Interp *in, const Ast *command, Inquiry *overall, Inquiry *at_point, Value *out) {
    const Clause *wrt = command->clauses[CLAUSE_WRT];
    int count = wrt ? wrt->count : 0;
    g_autofree Name *variables = g_new(Name, count + 1);
    for (int k = 0; k < count; k++) {
        variables[k] = wrt->item[k]->name;
    }
    TraceRequest request = {1, command->child, .variable_count = count, .variables = variables, .needs_unknown = true};
    g_auto(Study) study = {};
    NodeId function;
    if (!study_start(in, command, request, count, &study) ||
        !trace_node(in, &study.request, &study.trace, 0, &function)) {
        return false;
    }
    study.subject.chosen = count;
    return (command->clauses[CLAUSE_AT] ? at_point : overall)(&study.subject, function, out);
}
