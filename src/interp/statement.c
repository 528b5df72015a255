// Statements: assignments, definitions, loops and imports.
#include "interp/eval.h"

#include "base/interrupt.h"
#include "base/memory.h"
#include "data/file.h"
#include "interp/branch.h"
#include "interp/function.h"
#include "interp/index.h"
#include "interp/names.h"
#include "interp/operate.h"
#include "interp/ranges.h"
#include "interp/setting.h"

#include <stdlib.h>
#include <string.h>

bool execute_all(Interp *in, const Ast *ast, Value *out) {
    g_auto(Value) last = NO_VALUE;
    for (int k = 0; k < ast->count; k++) {
        value_clear(&last);
        if (!execute(in, ast->child[k], &last)) {
            return false;
        }
    }
    *out = value_take(&last);
    return true;
}

// Outside a trace, what a pass of a loop built is evaluated and dropped, so that memory stays flat.
static bool run_pass(Interp *in, const Ast *body, GraphMark mark) {
    g_auto(Value) ignored = NO_VALUE;
    if (!execute_all(in, body, &ignored)) {
        return false;
    }
    if (in->graph->count == mark.count) {
        return interrupt_check(in->diag) && memory_watch(in->diag, 0);
    }
    if (!in->tracing) {
        if (!settle_locals(in)) {
            return false;
        }
        graph_release(in->graph, mark);
    }
    return graph_check_limit(in->diag, in->graph);
}

static bool execute_for(Interp *in, const Ast *ast) {
    Name name = ast->child[0]->name;
    g_auto(Sequence) sequence = {};
    g_auto(Value) saved = NO_VALUE;
    if (!sequence_eval(in, ast->child[0]->child[0], &sequence) || (!in->tracing && !settle_locals(in)) ||
        !name_save(in, name, &saved)) {
        return false;
    }
    GraphMark mark = graph_mark(in->graph);
    bool ok = true;
    for (int64_t i = 0; ok && i < sequence.count; i++) {
        Value item;
        ok = sequence_item(in, &sequence, i, &item) && name_assign(in, name, item) && run_pass(in, ast->child[1], mark);
    }
    // The loop's name is its own, so that it can be an unknown again afterwards.
    name_restore(in, name, value_take(&saved));
    return ok;
}

static bool execute_while(Interp *in, const Ast *ast) {
    if (!in->tracing && !settle_locals(in)) {
        return false;
    }
    GraphMark mark = graph_mark(in->graph);
    while (true) {
        g_auto(Value) test = NO_VALUE;
        Condition condition;
        if (!eval_condition(in, ast->child[0], &test, &condition)) {
            return false;
        }
        if (condition.node && graph_shape(in->graph, condition.node)->rank > 0) {
            return REFUSE(in, "`while` needs one truth value, and this is %s", describe(in, test).text) ||
                   MEND(in->diag, "write `sum(...) > 0` to go on while any element holds");
        }
        if (condition.node) {
            return refuse_open(in, "how often this `while` loop runs", condition.node) ||
                   MEND(in->diag, "loop a fixed number of times, with an `if` inside: `for i in 1..50 { if ... { } }`");
        }
        if (!condition.holds) {
            return true;
        }
        if (!run_pass(in, ast->child[1], mark)) {
            return false;
        }
    }
}

static bool import_script(Interp *in, const char *path) {
    g_autoptr(GBytes) bytes = file_read(in->diag, path);
    if (!bytes) {
        return false;
    }
    g_autofree char *folder = g_path_get_dirname(path);
    Slice text = slice_of_bytes(bytes);
    Script *script =
        script_new((Source){.name = path, .folder = folder, .text = text.start, .length = slice_length(text)});
    g_ptr_array_add(in->scripts, script);
    if (!script_parse(in->diag, script)) {
        return false;
    }
    // An imported file gives names; it shows nothing.
    for (int k = 0; k < script->root->count; k++) {
        g_auto(Value) ignored = NO_VALUE;
        if (!execute(in, script->root->child[k], &ignored)) {
            return false;
        }
    }
    return true;
}

static bool execute_import(Interp *in, const Ast *ast) {
    g_auto(Value) name = NO_VALUE;
    const char *text;
    if (!eval_known(in, ast->child[0], "the file to import", &name) ||
        !as_text(in, name, "the file to import", &text)) {
        return false;
    }
    if (in->frame.block >= 0) {
        return REFUSE(in, "`import` gives global names, so it cannot stand inside a function or a block") ||
               MEND(in->diag, "move it to the top of the file");
    }
    g_autofree char *path = resolve_path(in, text);
    g_autofree char *real = realpath(path, nullptr);
    if (real && g_ptr_array_find_with_equal_func(in->importing, real, g_str_equal, nullptr)) {
        return REFUSE(in, "`%s` imports itself, directly or through other files", text) ||
               MEND(in->diag, "move what the files share into one that imports neither");
    }
    g_ptr_array_add(in->importing, real ? real : path);
    bool ok = import_script(in, path);
    g_ptr_array_set_size(in->importing, (int)in->importing->len - 1);
    return ok;
}

char *resolve_path(const Interp *in, const char *path) {
    const char *folder = in->span.source ? in->span.source->folder : nullptr;
    for (int k = 0; k < in->settings.argument_count; k++) {
        folder = strcmp(path, in->settings.arguments[k]) == 0 ? nullptr : folder;
    }
    bool as_it_is = !folder || strcmp(folder, ".") == 0 || g_path_is_absolute(path);
    return as_it_is ? g_strdup(path) : g_build_filename(folder, path, nullptr);
}

bool execute(Interp *in, const Ast *ast, Value *out) {
    bool ok;
    switch (ast->kind) {
    case AST_BODY: return execute_all(in, ast, out);
    case AST_ASSIGN: ok = execute_assign(in, ast); break;
    case AST_DEFINE: ok = name_assign(in, ast->name, function_define(in, ast->child[0])); break;
    case AST_OPTIMIZER: ok = name_assign(in, ast->name, function_define(in, ast)); break;
    case AST_FOR: ok = execute_for(in, ast); break;
    case AST_WHILE: ok = execute_while(in, ast); break;
    case AST_IMPORT: ok = execute_import(in, ast); break;
    case AST_STATE:
        ok = FAIL(in->diag, ast->span, "`state` belongs directly in an optimizer's body") ||
             MEND(in->diag, "move it out of the loop or branch");
        break;
    default: return eval(in, ast, out);
    }
    if (ok) {
        *out = NO_VALUE;
    }
    return ok || place_error(in, ast);
}
