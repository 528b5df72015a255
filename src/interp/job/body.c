#include "interp/job/body.h"

#include "graph/walk.h"
#include "interp/eval.h"

// Whether the tree calls a function of this name.
static bool calls(const Ast *ast, Name name) {
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    g_ptr_array_add(pending, (void *)ast);
    while (pending->len > 0) {
        ast = g_ptr_array_steal_index_fast(pending, pending->len - 1);
        if (ast->kind == AST_CALL && ast->child[0]->kind == AST_NAME && ast->child[0]->name == name) {
            return true;
        }
        for (int k = 0; k < ast->count; k++) {
            g_ptr_array_add(pending, (void *)ast->child[k]);
        }
    }
    return false;
}

// A function that the body sees, with what it needs to know.
typedef struct {
    Builtin builtin;
    Pass *pass;
} Helper;

enum { HELPER_OBJECTIVE, HELPER_SMOOTH, HELPER_PROX, HELPER_COUNT };

static bool as_vector(Interp *in, Value value, int64_t size, const char *what, NodeId *out) {
    if (!as_node(in, value, out)) {
        return false;
    }
    const Shape *shape = graph_shape(in->graph, *out);
    if (shape_size(shape) != size && shape->rank > 0) {
        return REFUSE(in, "%s must be %s, like `x`, but is %s", what, shape_describe(&VECTOR(size)).text,
                      shape_describe(shape).text);
    }
    *out = shape->rank == 0 ? graph_broadcast(in->graph, *out, VECTOR(size))
                            : graph_reshape(in->graph, *out, VECTOR(size));
    return true;
}

static bool compute_helper(Interp *in, Pass *pass, const NodeId *operands, Value *out) {
    g_auto(Value) x = value_node(operands[0]);
    g_auto(Value) step = operands[1] ? value_node(operands[1]) : NO_VALUE;
    if (!settle(in, &x) || !settle(in, &step)) {
        return false;
    }
    Array *result = array_new(in->diag, operands[1] ? value_shape(x) : SCALAR);
    if (result) {
        pass->compute(pass, value_data(&x), operands[1] ? value_data(&step) : nullptr, result->data);
        *out = value_array(result);
    }
    return result;
}

// Puts in the numbers that the problem's inputs have now.
static bool freeze_inputs(Interp *in, Bindings inputs, NodeId *node) {
    for (int k = 0; k < inputs.count; k++) {
        g_auto(Value) numbers = NO_VALUE;
        NodeId frozen = NO_NODE;
        if (!value_of_numbers(in->diag, *graph_shape(in->graph, inputs.nodes[k]), inputs.numbers[k], &numbers) ||
            !as_node(in, numbers, &frozen)) {
            return false;
        }
        graph_substitute(in->graph, 1, node, 1, &inputs.nodes[k], &frozen);
    }
    return true;
}

static bool call_helper(Interp *in, Arguments arguments, Value *out) {
    const Helper *helper = (const Helper *)arguments.callee->builtin;
    Pass *pass = helper->pass;
    const Problem *problem = pass->view->problem;
    const Proximal *proximal = &pass->view->proximal;
    int kind = helper->builtin.variant;
    int count = kind == HELPER_PROX ? 2 : 1;
    NodeId operands[2] = {};
    bool is_known = pass->compute && kind != HELPER_SMOOTH;
    for (int k = 0; k < count; k++) {
        if (!as_vector(in, arguments.value[k], problem->size, k == 0 ? "the point" : "the step", &operands[k])) {
            return false;
        }
        const Node *node = graph_node(in->graph, operands[k]);
        is_known &= !node->open && !node->varies;
    }
    if (is_known) {
        return compute_helper(in, pass, operands, out);
    }
    NodeId node = (NodeId[]){problem->objective, proximal->smooth, proximal->map}[kind];
    graph_substitute(in->graph, 1, &node, count, (NodeId[]){problem->x, proximal->step}, operands);
    if (!pass->is_traced && !freeze_inputs(in, problem->inputs, &node)) {
        return false;
    }
    *out = value_node(node);
    return true;
}

static bool add_hyperparameters(Interp *in, const Pass *pass) {
    const Callable *callable = callable_of(pass->entrant->function);
    const Record *settings = pass->entrant->settings.record;
    for (const Field *setting = settings->field; setting < settings->field + settings->count; setting++) {
        Value value = NO_VALUE;
        if (setting->value.kind != VALUE_FUNCTION || calls(callable->definition, setting->name)) {
            value = value_copy(setting->value);
        } else if (!function_call(in, setting->value, 1, &pass->t, &value)) {
            return false;
        }
        local_add(in, setting->name, value);
    }
    return true;
}

static void add_names(Interp *in, const Pass *pass, const Helper *helpers) {
    Value captured = callable_of(pass->entrant->function)->captured;
    for (int k = 0; captured.kind == VALUE_RECORD && k < captured.record->count; k++) {
        local_add(in, captured.record->field[k].name, value_copy(captured.record->field[k].value));
    }
    for (int k = 0; k < (pass->entrant->rule.uses_prox ? HELPER_COUNT : 1); k++) {
        local_add(in, name_of(helpers[k].builtin.name), function_native(&helpers[k].builtin, NO_VALUE));
    }
    local_add(in, NAME("x"), value_copy(pass->x));
    local_add(in, NAME("g"), value_copy(pass->g));
    local_add(in, NAME("value"), value_copy(pass->value));
    local_add(in, NAME("t"), value_copy(pass->t));
    local_add(in, NAME("epoch"), value_copy(pass->epoch));
}

// Adds the names of its states to `states`.
static bool run_statement(Interp *in, Pass *pass, const Ast *statement, GPtrArray *states) {
    g_auto(Value) value = NO_VALUE;
    if (statement->kind != AST_STATE) {
        return execute(in, statement, &value);
    }
    for (int k = 0; k < statement->count; k++) {
        const Ast *item = statement->child[k];
        if (item->name == NAME("x") || g_ptr_array_find(states, item->name, nullptr)) {
            return FAIL(in->diag, item->span, "`%s` is taken", item->name) ||
                   MEND(in->diag, "give this state another name");
        }
        if (!pass->state(pass, (int)states->len, item->name, item->child[0], &value)) {
            return false;
        }
        local_add(in, item->name, value_take(&value));
        g_ptr_array_add(states, (void *)item->name);
    }
    return true;
}

static bool run_statements(Interp *in, Pass *pass, const Ast *body) {
    g_autoptr(GPtrArray) states = g_ptr_array_new();
    for (int k = 0; k < body->count; k++) {
        if (!run_statement(in, pass, body->child[k], states)) {
            return false;
        }
    }
    in->span = pass->entrant->span;
    for (guint k = 0; k < states->len; k++) {
        if (!pass->keep(pass, (int)k, local_get(in, states->pdata[k]))) {
            return false;
        }
    }
    NodeId x = NO_NODE;
    return as_vector(in, local_get(in, NAME("x")), pass->view->problem->size, "the optimizer's new `x`", &x) &&
           pass->end(pass, x);
}

bool body_run(Pass *pass) {
    Interp *in = pass->entrant->in;
    const Ast *definition = callable_of(pass->entrant->function)->definition;
    const Helper helpers[HELPER_COUNT] = {
        {{.name = "f", .parameters = "x", .call = call_helper, .variant = HELPER_OBJECTIVE}, pass},
        {{.name = "_smooth", .parameters = "x", .call = call_helper, .variant = HELPER_SMOOTH}, pass},
        {{.name = "prox", .parameters = "v, step", .call = call_helper, .variant = HELPER_PROX}, pass},
    };
    // The run may be inside another command, none of whose circumstances apply.
    Interp outer = *in;
    in->graph = pass->view->problem->graph;
    in->span = pass->entrant->span;
    in->setting = nullptr;
    in->tracing = pass->is_traced;
    in->batching = in->differentiating = 0;
    in->guard = in->draw_position = NO_NODE;
    in->seed = pass->entrant->seed;
    in->draws = FIRST_OPTIMIZER_DRAW;
    in->steps = (Steps){};
    bool ok = as_node(in, pass->t, &in->steps.step);
    Frame frame = frame_enter(in, definition);
    add_names(in, pass, helpers);
    ok = ok && add_hyperparameters(in, pass) && run_statements(in, pass, ast_last(definition));
    frame_leave(in, frame);
    in->graph = outer.graph;
    in->span = outer.span;
    in->setting = outer.setting;
    in->tracing = outer.tracing;
    in->batching = outer.batching;
    in->differentiating = outer.differentiating;
    in->guard = outer.guard;
    in->draw_position = outer.draw_position;
    in->seed = outer.seed;
    in->draws = outer.draws;
    in->steps = outer.steps;
    return ok;
}

typedef struct {
    Pass pass;
    GArray *states;
    NodeId next;
    bool has_grown; // a state needs a larger shape than its input has
} Tracing;

static bool refuse_to_trace(Interp *in) {
    in->needs_values = true;
    return REFUSE(in, "the optimizer's state changes its form from step to step");
}

static bool state_node(Interp *in, Value value, NodeId *out) {
    return value.kind == VALUE_NODE || value_is_numbers(value) ? as_node(in, value, out) : refuse_to_trace(in);
}

static bool trace_state(Pass *pass, int index, Name name, const Ast *first, Value *out) {
    Tracing *tracing = (Tracing *)pass;
    Interp *in = pass->entrant->in;
    g_auto(Value) value = NO_VALUE;
    NodeId node = NO_NODE;
    if (!eval(in, first, &value) || !state_node(in, value, &node)) {
        return false;
    }
    for (int k = 0; k < index && graph_node(in->graph, node)->open; k++) {
        const RuleState *earlier = &g_array_index(tracing->states, RuleState, k);
        NodeId its_first = graph_broadcast(in->graph, earlier->first, *graph_shape(in->graph, earlier->input));
        graph_substitute(in->graph, 1, &node, 1, &earlier->input, &its_first);
    }
    if ((guint)index == tracing->states->len) {
        RuleState state = {.name = name, .input = graph_input(in->graph, name, *graph_shape(in->graph, node))};
        g_array_append_val(tracing->states, state);
    }
    RuleState *state = &g_array_index(tracing->states, RuleState, index);
    state->first = node;
    *out = value_node(state->input);
    return true;
}

// `state m = 0` becomes a vector once a vector is added to it, and the body is then traced again.
static bool trace_keep(Pass *pass, int index, Value value) {
    Tracing *tracing = (Tracing *)pass;
    Interp *in = pass->entrant->in;
    RuleState *state = &g_array_index(tracing->states, RuleState, index);
    if (!state_node(in, value, &state->next)) {
        return false;
    }
    const Shape *before = graph_shape(in->graph, state->input);
    const Shape *after = graph_shape(in->graph, state->next);
    if (before->rank == 0 && after->rank > 0) {
        state->input = graph_input(in->graph, state->name, *after);
        tracing->has_grown = true;
        return true;
    }
    return after->rank == 0 || shape_equal(before, after) || refuse_to_trace(in);
}

static bool trace_end(Pass *pass, NodeId x) {
    const Entrant *entrant = pass->entrant;
    ((Tracing *)pass)->next = x;
    return x != pass->view->problem->x || REFUSE(entrant->in, "`%s` never changes `x`", entrant->name) ||
           MEND(entrant->in->diag, "an optimizer steps by assigning it, as in `x = x - lr*g`");
}

static bool trace(Rule *rule, const RuleView *view, GArray *states, NodeId *next) {
    Tracing tracing = {
        .pass = {.entrant = (const Entrant *)rule,
                 .view = view,
                 .is_traced = true,
                 .x = value_node(view->problem->x),
                 .g = value_node(view->g),
                 .value = value_node(view->problem->objective),
                 .t = value_node(view->t),
                 .epoch = value_node(view->epoch),
                 .state = trace_state,
                 .keep = trace_keep,
                 .end = trace_end},
        .states = states,
    };
    do {
        tracing.has_grown = false;
        if (!body_run(&tracing.pass)) {
            return false;
        }
    } while (tracing.has_grown);
    *next = tracing.next;
    return true;
}

bool body_fit(Entrant *entrant, const Problem *problem, const RunOptions *options) {
    Interp *in = entrant->in;
    entrant->rule =
        (Rule){.uses_prox = calls(callable_of(entrant->function)->definition, NAME("prox")), .trace = trace};
    entrant->optimizer.context = entrant;
    g_autoptr(GArray) states = g_array_new(false, true, sizeof(RuleState));
    RuleView view = {};
    NodeId next = NO_NODE;
    // What a body prints, it prints at every step.
    in->needs_values = calls(callable_of(entrant->function)->definition, NAME("print"));
    bool is_traced = !in->needs_values && rule_view(in->diag, &entrant->rule, problem, options->clip, &view) &&
                     trace(&entrant->rule, &view, states, &next);
    if (!is_traced && !in->needs_values) {
        return false;
    }
    in->needs_values = false;
    *in->diag = (Diag){};
    entrant->optimizer.method = is_traced ? &rule_method : &interpreted_method;
    return true;
}
