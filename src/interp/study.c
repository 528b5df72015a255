#include "interp/study.h"

#include <stdlib.h>

bool study_start(Interp *in, const Ast *command, TraceRequest request, Study *out) {
    *out = (Study){.request = request};
    g_auto(Value) earlier = NO_VALUE;
    if (!point_eval(in, command->clauses[CLAUSE_AT], &out->request.point, &earlier) ||
        !trace_command(in, &out->request, &out->trace)) {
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
                             .has_start = trace->has_start,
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
    if (!study_start(in, command, request, &study) || !trace_node(in, &study.request, &study.trace, 0, &function)) {
        return false;
    }
    study.subject.chosen = count;
    return (command->clauses[CLAUSE_AT] ? at_point : overall)(&study.subject, function, out);
}
