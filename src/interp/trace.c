#include "interp/trace.h"

#include "interp/function.h"
#include "interp/names.h"
#include "interp/operate.h"
#include "interp/setting.h"

// The names that a record gives to a point. A result stands for its `at`.
static Value names_of(Value record) {
    const RecordKind *kind = record.record->kind;
    Value at = kind && kind->short_for ? record_get(record.record, kind->short_for) : NO_VALUE;
    return at.kind == VALUE_RECORD ? at : record;
}

bool point_eval_items(Interp *in, int count, const Ast *const *items, Point *out, Value *earlier) {
    g_auto(Value) named = value_record(), bare = value_list(), result = NO_VALUE;
    Span span = span_join(items[0]->span, items[count - 1]->span);
    for (int k = 0; k < count; k++) {
        const Ast *item = items[k];
        g_auto(Value) value = NO_VALUE;
        if (!eval(in, item->kind == AST_NAMED ? item->child[0] : item, &value)) {
            return false;
        }
        if (item->kind == AST_NAMED) {
            record_set(named.record, item->name, value_take(&value));
        } else if (value.kind != VALUE_RECORD) {
            list_add(bare.list, value_take(&value));
        } else {
            const Record *names = names_of(value).record;
            for (int i = 0; i < names->count; i++) {
                record_set(named.record, names->field[i].name, value_copy(names->field[i].value));
            }
            if (names != value.record) {
                value_clear(&result);
                result = value_take(&value);
            }
        }
    }
    if (bare.list->count > 0 && bare.list->count < count) {
        return FAIL(in->diag, span, "this point names some of its values and not others") ||
               MEND(in->diag, "name them all, as in `x = 1, y = 2`");
    }
    *out = (Point){.bare = bare.list->count > 0, .span = span};
    out->whole = !out->bare && count == 1 && items[0]->kind != AST_NAMED && result.kind == VALUE_NONE;
    Value values = out->bare && count == 1 ? bare.list->item[0] : bare;
    out->value = value_copy(out->bare ? values : named);
    if (earlier) {
        *earlier = value_take(&result);
    }
    return true;
}

bool point_eval(Interp *in, const Clause *clause, Point *out, Value *earlier) {
    if (clause) {
        return point_eval_items(in, clause->count, clause->item, out, earlier);
    }
    *out = (Point){};
    if (earlier) {
        *earlier = NO_VALUE;
    }
    return true;
}

static bool node_leaf(void *context, Value leaf, const char *, Value *out) {
    if (!is_numeric(leaf)) {
        *out = value_copy(leaf);
        return true;
    }
    *out = value_node(NO_NODE);
    return as_node(context, leaf, &out->node);
}

typedef struct {
    const TraceRequest *request;
    Value values;
} Tracing;

static bool trace_expressions(Interp *in, void *context) {
    Tracing *tracing = context;
    value_clear(&tracing->values);
    tracing->values = value_list();
    for (int k = 0; k < tracing->request->count; k++) {
        const Ast *ast = tracing->request->expressions[k];
        g_auto(Value) value = NO_VALUE;
        if (!eval(in, ast, &value)) {
            return false;
        }
        g_auto(Value) function = value.kind == VALUE_FUNCTION ? value_take(&value) : NO_VALUE;
        Value nodes;
        if ((function.kind && !setting_apply(in, function, ast->span, nullptr, &value)) ||
            !value_map_leaves(value, nullptr, node_leaf, in, &nodes)) {
            return place_error(in, ast);
        }
        list_add(tracing->values.list, nodes);
    }
    return true;
}

static bool check_start_leaf(void *context, Value leaf, const char *path, Value *) {
    Interp *in = context;
    return is_numeric(leaf) ||
           REFUSE(in, "in this point, `%s` is %s", *path ? path : "the value", describe(in, leaf).text) ||
           MEND(in->diag, "an unknown holds numbers: a number, an array, or a record or list of them");
}

static bool collect_leaf(void *leaves, Value leaf, const char *, Value *) {
    g_array_append_val(leaves, leaf.node);
    return true;
}

static bool check_covered(Interp *in, const TraceRequest *request, const Setting *setting) {
    for (int k = 0; k < request->variable_count; k++) {
        if (!record_find(setting->start.record, request->variables[k])) {
            return FAIL(in->diag, request->point.span, "the point gives no value for `%s`", request->variables[k]) ||
                   MEND(in->diag, "add `%s = ...` to it", request->variables[k]);
        }
    }
    return !request->needs_unknown || setting->start.record->count > 0 || refuse_no_unknown(in, setting);
}

// `minimize f`, where f is not defined, is no problem in an unknown called f.
static bool is_lone_name(const TraceRequest *request, const Setting *setting) {
    const Ast *ast = request->count == 1 ? request->expressions[0] : nullptr;
    return ast && ast->kind == AST_NAME && request->needs_unknown && !request->point.value.kind &&
           request->variable_count == 0 && record_find(setting->start.record, ast->name) &&
           !record_find(setting->parameters.record, ast->name);
}

bool trace_command(Interp *in, const TraceRequest *request, Trace *out) {
    g_auto(Point) point = request->point;
    point.value = value_copy(point.value);
    Span span = in->span;
    if (point.value.kind != VALUE_NONE) {
        interp_at(in, point.span);
        if (!value_map_leaves(point.value, "", check_start_leaf, in, nullptr) ||
            (!is_open(in, point.value) && !settle(in, &point.value))) {
            return false;
        }
    }
    g_auto(Setting) setting = {.partial = request->partial_point,
                               .columns = value_copy(request->columns),
                               .columns_named = request->columns_named};
    Tracing tracing = {.request = request};
    interp_at(in, span);
    bool ok =
        setting_run(in, &setting, point, request->variable_count, request->variables, trace_expressions, &tracing);
    g_auto(Value) values = tracing.values, first = value_record();
    interp_at(in, span);
    if (ok && is_lone_name(request, &setting)) {
        return refuse_name(in, request->expressions[0]);
    }
    if (!ok || !check_covered(in, request, &setting) || !settle_known(in, &setting.start, "the point")) {
        return false;
    }
    for (int k = 0; k < request->variable_count; k++) {
        record_set(first.record, request->variables[k], NO_VALUE);
    }
    for (int i = 0; i < setting.parameters.record->count; i++) {
        record_set(first.record, setting.parameters.record->field[i].name, NO_VALUE);
    }
    record_order(setting.start.record, first.record);
    record_order(setting.bound.record, first.record);
    GArray *leaves = g_array_new(false, false, sizeof(NodeId));
    ok = value_map_leaves(setting.bound, nullptr, collect_leaf, leaves, nullptr);
    *out = (Trace){
        .values = value_take(&values),
        .unknowns = value_take(&setting.bound),
        .start = value_take(&setting.start),
        .has_start = point.value.kind != VALUE_NONE,
        .leaf_count = (int)leaves->len,
        .fixed = value_take(&setting.fixed),
        .used = value_take(&setting.used),
    };
    out->leaves = (NodeId *)g_array_free(leaves, false);
    return ok;
}

void trace_clear(Trace *trace) {
    value_clear(&trace->values);
    value_clear(&trace->unknowns);
    value_clear(&trace->start);
    value_clear(&trace->fixed);
    value_clear(&trace->used);
    g_free(trace->leaves);
    *trace = (Trace){};
}

bool trace_node(Interp *in, const TraceRequest *request, const Trace *trace, int k, NodeId *out) {
    interp_at(in, request->expressions[k]->span);
    return as_node(in, trace->values.list->item[k], out);
}

typedef struct {
    Value function, body;
} Application;

static bool apply_to_unknowns(Interp *in, void *context) {
    Application *application = context;
    value_clear(&application->body);
    return setting_apply(in, application->function, in->span, nullptr, &application->body);
}

bool function_formula(Interp *in, Value function, Value *out) {
    g_auto(Setting) setting = {};
    Application application = {.function = function};
    bool ok = setting_run(in, &setting, (Point){}, 0, nullptr, apply_to_unknowns, &application);
    g_auto(Value) body = application.body;
    NodeId node;
    if (!ok || !as_node(in, body, &node)) {
        return false;
    }
    *out = value_formula(in->graph, node);
    return true;
}
