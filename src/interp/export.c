// `export f to "f.c"` and `export f to "f.dot"`.
#include "data/file.h"
#include "diff/lower.h"
#include "exec/native/standalone.h"
#include "interp/commands.h"
#include "interp/eval.h"
#include "interp/trace.h"
#include "print/dot.h"

#include <string.h>

static bool has_ending(const char *path, const char *ending) {
    const char *dot = strrchr(path, '.');
    return dot && g_ascii_strcasecmp(dot, ending) == 0;
}

static bool write_c(Interp *in, const Ast *subject, const char *path, Standalone *request, GString *text) {
    const Shape *shape = graph_shape(in->graph, request->value);
    if (shape->rank > 0) {
        return FAIL(in->diag, subject->span, "exported C gives one number and its gradient, but this is %s",
                    shape_describe(shape).text) ||
               MEND(in->diag, "export one element of it, or its `sum`");
    }
    g_autofree char *stem = g_path_get_basename(path);
    *strrchr(stem, '.') = 0;
    request->name = stem;
    return standalone_write(in->diag, in->graph, request, text);
}

bool command_export(Interp *in, const Ast *ast, Value *out) {
    const Ast *subject = ast->child[0], *target = ast->clauses[CLAUSE_TO]->item[0];
    g_auto(Value) file = NO_VALUE;
    const char *name = nullptr;
    if (!eval_known(in, target, "the file's name", &file) || !as_text(in, file, "the file's name", &name)) {
        return false;
    }
    bool as_c = has_ending(name, ".c") || has_ending(name, ".h");
    if (!as_c && !has_ending(name, ".dot") && !has_ending(name, ".gv")) {
        return FAIL(in->diag, target->span, "`export` does not know this kind of file") ||
               MEND(in->diag, "end the name with .c for code or .dot for the graph; `save` writes data");
    }
    g_auto(Point) point = {};
    if (!point_eval(in, ast->clauses[CLAUSE_AT], &point, nullptr)) {
        return false;
    }
    TraceRequest request = {1, &subject, point, .needs_unknown = true};
    g_auto(Trace) trace = {};
    NodeId value = NO_NODE;
    if (!trace_command(in, &request, &trace) || !trace_node(in, &request, &trace, 0, &value)) {
        return false;
    }
    g_autofree char *origin = g_strdup_printf("%.*s", SPAN_TEXT(subject->span));
    g_autoptr(GString) text = g_string_new(nullptr);
    Standalone code = {.origin = origin, .value = value, .count = trace.leaf_count, .unknowns = trace.leaves};
    if (as_c ? !write_c(in, subject, name, &code, text) : !lower_for_reading(in->diag, in->graph, 1, &value)) {
        return false;
    }
    if (!as_c) {
        dot_print(text, in->graph, 1, &value, (const char *[]){origin});
    }
    in->span = target->span;
    g_autofree char *path = resolve_path(in, name);
    if (!file_write(in->diag, path, text->str, text->len)) {
        in->diag->span = target->span;
        return false;
    }
    *out = NO_VALUE;
    return true;
}
