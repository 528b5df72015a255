// The top level: one statement after another, each with an empty graph.
#include "interp/interp.h"

#include "base/interrupt.h"
#include "interp/derivative.h"
#include "interp/function.h"
#include "interp/names.h"

#include <sys/resource.h>

// Linux leaves 128 MB below the main thread's stack for it to grow into, whatever the limit was at start-up.
constexpr rlim_t STACK_WANTED = 120 << 20;
constexpr rlim_t STACK_RESERVE = 2 << 20;

static uintptr_t reserve_stack(void) {
    struct rlimit limit = {};
    getrlimit(RLIMIT_STACK, &limit);
    if (limit.rlim_cur < STACK_WANTED) {
        limit.rlim_cur = MIN(STACK_WANTED, limit.rlim_max);
        setrlimit(RLIMIT_STACK, &limit);
    }
    rlim_t size = MIN(limit.rlim_cur, STACK_WANTED);
    return (uintptr_t)__builtin_frame_address(0) - (size - MIN(STACK_RESERVE, size / 2));
}

static void drop_script(void *script) {
    script_unref(script);
}

Interp *interp_new(Settings settings, Output *output) {
    Interp *in = g_new(Interp, 1);
    *in = (Interp){
        .graph = graph_new(),
        .diag = g_new0(Diag, 1),
        .output = output,
        .settings = settings,
        .globals = table_new(),
        .library = table_new(),
        .frame = {.block = -1, .end = -1},
        .stack_floor = reserve_stack(),
        .range_checks = g_array_new(false, false, sizeof(NodeId)),
        .seed = settings.seed,
        .scripts = g_ptr_array_new_with_free_func(drop_script),
        .importing = g_ptr_array_new(),
    };
    return in;
}

void interp_free(Interp *in) {
    if (!in) {
        return;
    }
    graph_free(in->graph);
    g_array_unref(in->globals);
    g_array_unref(in->library);
    g_array_unref(in->range_checks);
    g_ptr_array_unref(in->scripts);
    g_ptr_array_unref(in->importing);
    g_clear_pointer(&in->help, g_array_unref);
    arena_clear(&in->arena);
    g_free(in->locals);
    g_free(in->diag);
    g_free(in);
}

// A person sees a function that they wrote as they wrote it, and one such as f' as its formula.
static void show(Interp *in, Value value) {
    g_auto(Value) formula = NO_VALUE;
    if (value.kind == VALUE_FUNCTION && !callable_is_optimizer(callable_of(value))) {
        const Callable *callable = callable_of(value);
        bool is_derived = callable->builtin && !callable->head.name;
        if ((is_derived || (in->output->json && callable->definition)) && function_formula(in, value, &formula)) {
            value = formula;
        }
    }
    in->output->show(in->output, value);
}

static bool run_statement(Interp *in, const Ast *ast) {
    g_auto(Value) value = NO_VALUE;
    interp_at(in, ast->span);
    if (!execute(in, ast, &value)) {
        return false;
    }
    interp_at(in, ast->span);
    if (!settle_shown(in, &value)) {
        return place_error(in, ast);
    }
    if (value.kind != VALUE_NONE) {
        show(in, value);
        table_set(in->globals, NAME("ans"), value_take(&value));
    }
    return true;
}

bool interp_run(Interp *in, Script *script) {
    // Earlier scripts stay for as long as a function points into them.
    for (guint k = in->scripts->len; k-- > 0;) {
        if (((Script *)in->scripts->pdata[k])->refs == 1) {
            g_ptr_array_remove_index_fast(in->scripts, k);
        }
    }
    g_ptr_array_add(in->scripts, script_ref(script));
    GraphMark empty = graph_mark(in->graph);
    bool ok = true;
    for (int k = 0; ok && k < script->root->count; k++) {
        const Ast *ast = script->root->child[k];
        in->needs_values = false;
        in->statement = ast;
        ok = (interrupt_check(in->diag) || place_error(in, ast)) && run_statement(in, ast);
        graph_release(in->graph, empty);
    }
    return ok;
}

const Diag *interp_error(const Interp *in) {
    return in->diag;
}

bool interp_had_failure(const Interp *in) {
    return in->had_failure;
}
