// Calling functions.
#include "interp/function.h"

#include "base/interrupt.h"
#include "interp/derivative.h"
#include "interp/names.h"
#include "interp/operate.h"
#include "interp/ranges.h"
#include "interp/setting.h"

// Past this depth a call is taken for a recursion, whose values are evaluated as it goes, as a loop's are.
constexpr int DEEP_CALL = 24;
constexpr int FEW_PARAMETERS = 6;

// A call's arguments, by parameter.
typedef struct {
    const Callable *callee;
    int given; // by position
    Value *value;
    Value few[FEW_PARAMETERS];
} Call;

static void call_init(Call *call, const Callable *callee) {
    *call = (Call){.callee = callee};
    call->value = callee->parameter_count > FEW_PARAMETERS ? g_new(Value, callee->parameter_count) : call->few;
    for (int k = 0; k < callee->parameter_count; k++) {
        call->value[k] = callee->parameter[k].gathers ? value_list() : NO_VALUE;
    }
}

static void call_clear(Call *call) {
    for (int k = 0; k < call->callee->parameter_count; k++) {
        value_clear(&call->value[k]);
    }
    if (call->value != call->few) {
        g_free(call->value);
    }
}

static const char *name_of_callee(const Callable *callee) {
    return callee->head.name ? callee->head.name : "this function";
}

static bool mend_with_signature(Interp *in, const Callable *callee) {
    g_autoptr(GString) signature = g_string_new(nullptr);
    function_append_signature(signature, callee);
    return MEND(in->diag, "it takes `%s`", signature->str);
}

// Takes the value.
static bool give(Interp *in, Call *call, Value value) {
    const Callable *callee = call->callee;
    if (call->given == callee->parameter_count) {
        value_clear(&value);
        return REFUSE(in, "too many arguments: `%s` takes %d", name_of_callee(callee), callee->parameter_count) ||
               mend_with_signature(in, callee);
    }
    if (callee->parameter[call->given].gathers) {
        list_add(call->value[call->given].list, value);
    } else {
        call->value[call->given++] = value;
    }
    return true;
}

static bool give_by_name(Interp *in, Call *call, const Ast *argument) {
    const Callable *callee = call->callee;
    Suggestion suggestion = {.typed = argument->name};
    for (int k = 0; k < callee->parameter_count; k++) {
        if (callee->parameter[k].name == argument->name && !callee->parameter[k].gathers) {
            return call->value[k].kind == VALUE_NONE
                       ? eval(in, argument->child[0], &call->value[k])
                       : FAIL(in->diag, argument->span, "`%s` is given twice", argument->name) ||
                             mend_with_signature(in, callee);
        }
        suggestion_offer(&suggestion, callee->parameter[k].name);
    }
    return FAIL(in->diag, argument->span, "`%s` has no parameter `%s`", name_of_callee(callee), argument->name) ||
           (suggestion.best ? MEND(in->diag, "did you mean `%s`?", suggestion.best) : mend_with_signature(in, callee));
}

static bool eval_arguments(Interp *in, Call *call, const Ast *ast) {
    bool named = false;
    for (int k = 1; ast->kind == AST_CALL && k < ast->count; k++) {
        const Ast *argument = ast->child[k];
        if (argument->kind == AST_NAMED) {
            named = true;
            if (!give_by_name(in, call, argument)) {
                return false;
            }
            continue;
        }
        if (named) {
            return FAIL(in->diag, argument->span, "an argument without a name cannot follow one with a name") ||
                   MEND(in->diag, "name it too, or move it forward");
        }
        bool summed = argument->kind == AST_COMPREHENSION && ast->count == 2 && call->callee->builtin &&
                      call->callee->head.name == NAME("sum");
        Value value;
        if (!(summed ? eval_comprehension(in, argument, true, &value) : eval(in, argument, &value))) {
            return false;
        }
        in->span = in->frame.in_library ? in->span : argument->span;
        if (!give(in, call, value)) {
            return false;
        }
    }
    interp_at(in, ast->span);
    return true;
}

static bool check_given(Interp *in, const Call *call) {
    const Callable *callee = call->callee;
    for (int k = 0; k < callee->parameter_count; k++) {
        if (call->value[k].kind == VALUE_NONE && !callee->parameter[k].optional) {
            return REFUSE(in, "`%s` needs an argument for `%s`", name_of_callee(callee), callee->parameter[k].name) ||
                   mend_with_signature(in, callee);
        }
    }
    return true;
}

// Makes the captured names and the parameters locals of the new frame. A default may use earlier parameters.
static bool bind_locals(Interp *in, const Call *call) {
    const Callable *callee = call->callee;
    for (int i = 0; callee->captured.kind == VALUE_RECORD && i < callee->captured.record->count; i++) {
        const Field *field = &callee->captured.record->field[i];
        local_add(in, field->name, value_copy(field->value));
    }
    if (callee->is_local) {
        local_add(in, callee->head.name, value_copy((Value){.kind = VALUE_FUNCTION, .function = (Function *)callee}));
    }
    for (int k = 0; k < callee->parameter_count; k++) {
        Value value = value_copy(call->value[k]);
        if (value.kind == VALUE_NONE && !eval(in, callee->definition->child[k]->child[0], &value)) {
            return false;
        }
        local_add(in, callee->parameter[k].name, value);
    }
    return true;
}

static bool run_body(Interp *in, const Callable *callee, Value *out) {
    const Ast *body = ast_last(callee->definition);
    // The function's own block holds its parameters, so that it can assign to them.
    return body->kind == AST_BLOCK ? execute_all(in, body, out) : eval(in, body, out);
}

// Parameters that the body differentiates with respect to are marked at once, so that all that follows from them
// counts.
static bool run_with_variables(Interp *in, const Callable *callee, Value *out) {
    int first = in->local_count - callee->parameter_count;
    for (int k = 0; k < callee->parameter_count; k++) {
        Local *local = &in->locals[first + k];
        g_auto(Value) plain = callee->parameter[k].is_variable ? value_take(&local->value) : NO_VALUE;
        if (plain.kind != VALUE_NONE && !make_variable(in, local->name, plain, &local->value)) {
            return false;
        }
        local->is_variable = plain.kind != VALUE_NONE;
    }
    in->tracing++;
    in->differentiating++;
    bool ok = run_body(in, callee, out);
    in->differentiating--;
    in->tracing--;
    return ok;
}

// Leaves a marker, so that the call can be printed and recognised as it was written.
static void mark_call(Interp *in, const Call *call, Value *result) {
    NodeId arguments[FEW_PARAMETERS] = {};
    if (result->kind != VALUE_NODE || call->given == 0 || call->given > FEW_PARAMETERS) {
        return;
    }
    for (int k = 0; k < call->callee->parameter_count; k++) {
        Value value = call->value[k];
        bool fits = k < call->given ? is_numeric(value) && as_node(in, value, &arguments[k]) : value.kind == VALUE_NONE;
        if (!fits) {
            return;
        }
    }
    result->node = graph_call(in->graph, call->callee->head.name, result->node, call->given, arguments);
}

static bool call_definition(Interp *in, Call *call, Value *out) {
    const Callable *callee = call->callee;
    if (in->call_depth == MAX_CALL_DEPTH) {
        in->needs_values |= in->guard != NO_NODE;
        return REFUSE(in, "calls are nested deeper than the limit of 10,000: `%s` calls itself without end",
                      name_of_callee(callee)) ||
               MEND(in->diag, "%s",
                    in->guard
                        ? "an `if` on an unknown or an array takes both sides, so it cannot end a recursion; count "
                          "the calls with a known number"
                        : "give the recursion a case that ends it, or write a loop");
    }
    // A recursion that a comprehension's index should end cannot end for all the terms at once.
    if (in->guard && in->call_depth > DEEP_CALL && !check_one_at_a_time(in)) {
        return false;
    }
    bool recursing = !in->tracing && in->call_depth > DEEP_CALL, has_variables = false;
    for (int k = 0; k < callee->parameter_count; k++) {
        has_variables |= callee->parameter[k].is_variable;
        if (recursing && call->value[k].kind == VALUE_NODE && !settle(in, &call->value[k])) {
            return false;
        }
    }
    GraphMark mark = graph_mark(in->graph);
    Span span = in->span;
    Frame outer = frame_enter(in, callee->definition);
    bool enters_library = in->frame.in_library && !outer.in_library;
    in->call_depth++;
    g_auto(Value) result = NO_VALUE;
    bool ok = (in->graph->count > MAX_NODES ? graph_check_limit(in->diag, in->graph) : interrupt_check(in->diag)) &&
              bind_locals(in, call) && (has_variables ? run_with_variables : run_body)(in, callee, &result);
    in->call_depth--;
    frame_leave(in, outer);
    in->span = in->graph->span = span;
    if (!ok || (!in->tracing && result.kind == VALUE_NODE && in->call_depth > DEEP_CALL && !settle(in, &result))) {
        return false;
    }
    if (in->tracing && enters_library && callee->head.name) {
        mark_call(in, call, &result);
    } else if (!in->tracing && in->graph->count > mark.count && value_is_numbers(result)) {
        graph_release(in->graph, mark);
    }
    *out = value_take(&result);
    return true;
}

static bool invoke(Interp *in, Call *call, Value *out) {
    const Callable *callee = call->callee;
    if (callable_is_optimizer(callee)) {
        return REFUSE(in, "`%s` is an optimizer, not a function", callee->head.name) ||
               MEND(in->diag, "use it after `with`: `minimize ... with %s(...)`", callee->head.name);
    }
    if (!check_given(in, call)) {
        return false;
    }
    return !callee->builtin ? call_definition(in, call, out)
                            : callee->builtin->call(in, (Arguments){callee, callee->parameter_count, call->value}, out);
}

static bool check_function(Interp *in, Value function) {
    return function.kind == VALUE_FUNCTION ||
           REFUSE(in, "a function is needed here, not %s", describe(in, function).text) ||
           MEND(in->diag, "give its name alone, or write one in place: `x -> x^2`");
}

bool function_call(Interp *in, Value function, int count, const Value *arguments, Value *out) {
    if (!check_function(in, function)) {
        return false;
    }
    Call call;
    call_init(&call, callable_of(function));
    bool ok = true;
    for (int k = 0; ok && k < count; k++) {
        ok = (arguments[k].kind == VALUE_NONE && call.given == call.callee->parameter_count) ||
             give(in, &call, value_copy(arguments[k]));
    }
    ok = ok && invoke(in, &call, out);
    call_clear(&call);
    return ok;
}

static bool bind_record(Interp *in, const Call *call, Value *out) {
    const Callable *callee = call->callee;
    Frame outer = callee->definition ? frame_enter(in, callee->definition) : in->frame;
    bool ok = !callee->definition || bind_locals(in, call);
    g_auto(Value) bound = value_record();
    for (int k = 0; ok && k < callee->parameter_count; k++) {
        Name name = callee->parameter[k].name;
        Value value = callee->definition ? local_get(in, name) : call->value[k];
        if (value.kind != VALUE_NONE) {
            record_add(bound.record, name, value_copy(value));
        }
    }
    if (callee->definition) {
        frame_leave(in, outer);
    }
    if (ok) {
        *out = value_take(&bound);
    }
    return ok;
}

bool function_bind(Interp *in, Value function, const Ast *ast, Value *out) {
    if (!check_function(in, function)) {
        return false;
    }
    Call call;
    call_init(&call, callable_of(function));
    bool ok = eval_arguments(in, &call, ast) && check_given(in, &call) && bind_record(in, &call, out);
    call_clear(&call);
    return ok;
}

// Something that is no function stands before a bracket.
static bool call_of_numbers(Interp *in, const Ast *ast, Value value, Value *out) {
    const Ast *head = ast->child[0];
    bool one_plain = ast->count == 2 && ast->child[1]->kind != AST_NAMED;
    if (one_plain && ast->oper == OPER_SIDE_BY_SIDE && is_numeric(value)) {
        g_auto(Value) factor = NO_VALUE;
        return eval(in, ast->child[1], &factor) && operate_side_by_side(in, ast, value, factor, out);
    }
    if (value.kind == VALUE_NONE) {
        bool suggests = !refuse_name(in, head) && g_str_has_prefix(in->diag->mend, "did");
        Diag plain = *in->diag;
        diag_set(in->diag, head->span, "there is no function `%s`", head->name);
        if (suggests) {
            return MEND(in->diag, "%s", plain.mend);
        }
    } else {
        diag_set(in->diag, head->span, "`%.*s` is %s, not a function", SPAN_TEXT(head->span), describe(in, value).text);
    }
    if (one_plain && is_numeric(value) && is_open(in, value) && head->kind == AST_NAME && !in->setting) {
        return MEND(in->diag, "for its value at a point, write `%s at %.*s`", head->name,
                    SPAN_TEXT(ast->child[1]->span));
    }
    if (one_plain && rows_of(in, value) >= 0) {
        return MEND(in->diag, "to index it, write `%.*s[%.*s]`; to multiply, `%.*s*(...)`", SPAN_TEXT(head->span),
                    SPAN_TEXT(ast->child[1]->span), SPAN_TEXT(head->span));
    }
    bool may_be_factor = value.kind != VALUE_NONE || in->setting;
    return one_plain && may_be_factor
               ? MEND(in->diag, "to multiply, write `%.*s*(%.*s)`; or define it: `f(x) = ...`", SPAN_TEXT(head->span),
                      SPAN_TEXT(ast->child[1]->span))
               : MEND(in->diag, "define it first, as in `f(x, y) = ...`; `help` lists the library");
}

bool eval_call(Interp *in, const Ast *ast, Value *out) {
    const Ast *head = ast->child[0];
    g_auto(Value) function = NO_VALUE;
    if (!(head->kind == AST_NAME ? name_find(in, head->name, &function) : eval(in, head, &function))) {
        return false;
    }
    if (function.kind != VALUE_FUNCTION) {
        return call_of_numbers(in, ast, function, out);
    }
    const Callable *callee = callable_of(function);
    if (callee->builtin && is_derivation(function)) {
        return eval_derivative_call(in, ast, (Derivation)callee->builtin->variant, out);
    }
    Call call;
    call_init(&call, callee);
    bool ok = eval_arguments(in, &call, ast) && invoke(in, &call, out);
    call_clear(&call);
    return ok;
}
