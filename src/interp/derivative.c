// The ways to write a derivative of a formula, and `at`.
#include "interp/derivative.h"

#include "graph/walk.h"
#include "interp/commands.h"
#include "interp/function.h"
#include "interp/names.h"
#include "interp/operate.h"
#include "interp/setting.h"

constexpr int64_t HIGHEST_ORDER = 1000;

typedef struct {
    const Ast *subject;
    Derivation derivation;
    int64_t order;
    int count; // of named variables; with none, the subject's unknowns are taken
    const Ast *const *names;
    bool has_point;      // of its own
    bool keeps_function; // a function for a subject gives a function
    bool is_prime;       // an array for a subject is transposed
    Span span;
    Value result;
} Request;

// The variable that a name stands for in a derivative. A local that is none is hidden by one for the time being.
static bool find_variable(Interp *in, const Ast *name, bool shaped, Value *out) {
    const Local *local = local_find(in, name->name, in->frame.base);
    g_auto(Value) value = NO_VALUE;
    if (local && !local->defers
            ? !name_find(in, name->name, &value)
            : !(shaped ? setting_claim_shaped : setting_claim)(in, name->name, name->mark, &value)) {
        return false;
    }
    bool is_column = value.kind == VALUE_NODE && !graph_node(in->graph, value.node)->varies;
    if (local && !local->defers ? local->is_variable : !is_column) {
        *out = value_take(&value);
        return true;
    }
    if (!make_variable(in, name->name, value, out)) {
        return false;
    }
    local_add(in, name->name, value_copy(*out));
    in->locals[in->local_count - 1].is_variable = true;
    return true;
}

static bool is_outside(void *walk, Value leaf, const char *, Value *) {
    return leaf.kind != VALUE_NODE || walk_position(walk, leaf.node) < 0;
}

static bool collect_node(void *nodes, Value leaf, const char *, Value *) {
    if (leaf.kind == VALUE_NODE) {
        g_array_append_val(nodes, leaf.node);
    }
    return true;
}

// With no variable named: all of the derivative's own point, or else the unknowns that y holds.
static bool find_unknowns(Interp *in, const Request *request, Value y, Record *variables) {
    g_autoptr(GArray) roots = g_array_new(false, false, sizeof(NodeId));
    bool ok = value_map_leaves(y, nullptr, collect_node, roots, nullptr);
    g_auto(Walk) walk = graph_walk(in->graph, (int)roots->len, (NodeId *)roots->data);
    Setting *innermost = in->setting, *end = request->has_point ? innermost->outer : nullptr;
    g_assert(innermost);
    for (Setting *setting = innermost; ok && setting && setting != end; setting = setting->outer) {
        if (setting->at_values && !setting->all_variables && !setting->discovering) {
            setting->all_variables = setting->retry = true;
            return REFUSE(in, "the unknowns have changed");
        }
        for (int i = 0; ok && i < setting->start.record->count; i++) {
            Name name = setting->start.record->field[i].name;
            const Field *bound = record_find(setting->bound.record, name);
            bool is_held = bound && !value_map_leaves(bound->value, nullptr, is_outside, &walk, nullptr);
            Value variable;
            if ((request->has_point || is_held) && !record_find(variables, name)) {
                ok = setting_claim(in, name, request->span, &variable) && record_add(variables, name, variable);
            }
        }
    }
    record_order(variables, innermost->parameters.record);
    if (ok && variables->count == 0) {
        return refuse_no_unknown(in, innermost) || MEND(in->diag, "name the variable, as in `d/dx ...` or `... wrt x`");
    }
    return ok;
}

static bool check_one_unknown(Interp *in, const Record *variables) {
    const Field *first = &variables->field[0];
    return (variables->count == 1 && is_numeric(first->value) && shape_of(in, first->value).rank == 0) ||
           REFUSE(in, "`'` needs a formula in one unknown number") ||
           MEND(in->diag, "write `d/d%s ...` for one partial derivative, or `grad ...` for all", first->name);
}

// `x'` transposes even where x is taken for a number, as it is until its shape is known.
static bool is_transposable(const Interp *in, const Ast *subject, Value y) {
    if (!is_numeric(y) || shape_of(in, y).rank > 0) {
        return true;
    }
    const Node *node = y.kind == VALUE_NODE ? graph_node(in->graph, y.node) : nullptr;
    bool is_plain = y.kind == VALUE_NUMBER || (node && (!node->varies || node->arity == 0 || node->op == OP_VARIABLE));
    return !subject->bracketed &&
           (subject->kind == AST_NAME || subject->kind == AST_PRIME ? is_plain : y.kind != VALUE_FORMULA);
}

static bool transposed(Interp *in, Value value, Value *out) {
    NodeId node;
    return as_node(in, value, &node) && node_result(in, graph_transpose(in->graph, node), out);
}

static bool derive_subject(Interp *in, Request *request, Value *variables) {
    g_auto(Value) y = NO_VALUE;
    if (!eval(in, request->subject, &y)) {
        return false;
    }
    interp_at(in, request->span);
    if (y.kind == VALUE_FUNCTION && request->keeps_function && request->count == 0) {
        return derive_function(in, request->derivation, y, &request->result);
    }
    if (request->is_prime && is_transposable(in, request->subject, y)) {
        return transposed(in, y, &request->result);
    }
    g_auto(Value) function = y.kind == VALUE_FUNCTION ? value_take(&y) : NO_VALUE;
    bool of_one_variable =
        function.kind && request->count == 1 && !request->has_point && callable_of(function)->parameter_count == 1;
    if (request->count == 0 && function.kind) {
        value_clear(variables);
    }
    if (of_one_variable
            ? !function_call(in, function, 1, &variables->record->field[0].value, &y)
            : function.kind && !setting_apply(in, function, request->span, request->count ? nullptr : variables, &y)) {
        return false;
    }
    if (request->count == 0 && !function.kind && !find_unknowns(in, request, y, variables->record)) {
        return false;
    }
    if (request->is_prime && !check_one_unknown(in, variables->record)) {
        return false;
    }
    for (int64_t k = 0; k < request->order; k++) {
        g_auto(Value) lower = value_take(&y);
        if (!derive(in, request->derivation, lower, variables->record, &y)) {
            return false;
        }
    }
    request->result = value_take(&y);
    return true;
}

static bool trace_derivative(Interp *in, void *context) {
    Request *request = context;
    value_clear(&request->result);
    g_auto(Value) variables = value_record();
    Scope outer = scope_enter(in);
    int differentiating = in->differentiating++;
    bool ok = true;
    for (int k = 0; ok && k < request->count; k++) {
        Value variable;
        ok = find_variable(in, request->names[k], request->derivation != DERIVE_PLAIN, &variable) &&
             record_set(variables.record, request->names[k]->name, variable);
    }
    ok = ok && derive_subject(in, request, &variables);
    in->differentiating = differentiating;
    scope_leave(in, outer);
    return ok;
}

static bool finish(Interp *in, bool ok, Value *result, Value *out) {
    if (!ok) {
        value_clear(result);
        return false;
    }
    derivative_keep_domain(in, result);
    *out = *result;
    return true;
}

static bool run_request(Interp *in, Request request, Value *out) {
    if (request.order > HIGHEST_ORDER) {
        return FAIL(in->diag, request.span, "the order of a derivative is at most 1,000");
    }
    return finish(in, setting_ensure(in, trace_derivative, &request), &request.result, out);
}

bool eval_prime(Interp *in, const Ast *ast, Value *out) {
    const Ast *subject = ast->child[0];
    Request request = {subject, .order = 1, .keeps_function = true, .is_prime = true, .span = ast->span};
    if (in->setting) {
        return run_request(in, request, out);
    }
    g_auto(Value) value = NO_VALUE;
    bool known = eval(in, subject, &value);
    interp_at(in, ast->span);
    if (known && value.kind == VALUE_FUNCTION) {
        return derive_function(in, DERIVE_PLAIN, value, out);
    }
    if (known && is_transposable(in, subject, value)) {
        return transposed(in, value, out);
    }
    // A name with no value is an unknown only where this turns out to be a derivative.
    Diag failure = *in->diag;
    bool may_be_formula = known || subject->bracketed || subject->kind == AST_PRIME;
    value_clear(&value);
    if (!may_be_formula || !run_request(in, request, &value)) {
        return false;
    }
    if (!known && shape_of(in, value).rank > 0) {
        *in->diag = failure;
        return false;
    }
    *out = value_take(&value);
    return true;
}

bool eval_derivative(Interp *in, const Ast *ast, Value *out) {
    g_autofree char *divisor = g_strconcat("d", ast->name, nullptr);
    Name function = name_of(divisor);
    bool has_d = local_find(in, NAME("d"), in->frame.base) || table_get(in->globals, NAME("d")).kind != VALUE_NONE;
    if (has_d &&
        (table_get(in->globals, function).kind == VALUE_FUNCTION || library_get(in, function).kind == VALUE_FUNCTION)) {
        return FAIL(in->diag, ast->mark, "this could be a derivative, or `d` divided by a call of `%s`", function) ||
               MEND(in->diag, "write `(d)/%s(...)` to divide, or `diff(..., %s)` for the derivative", function,
                    ast->name);
    }
    return run_request(in,
                       (Request){ast->child[0], .order = (int64_t)MIN(ast->number, HIGHEST_ORDER + 1), .count = 1,
                                 .names = &ast, .span = ast->span},
                       out);
}

bool eval_derivative_call(Interp *in, const Ast *ast, Derivation derivation, Value *out) {
    bool has_order = derivation == DERIVE_PLAIN && ast->count == 4;
    Request request = {.derivation = derivation,
                       .order = 1,
                       .count = ast->count - 2 - has_order,
                       .names = ast->child + 2,
                       .keeps_function = true,
                       .span = ast->span};
    bool well_formed =
        ast->count > 1 && ast->child[1]->kind != AST_NAMED && (derivation != DERIVE_PLAIN || ast->count <= 4);
    for (int k = 0; well_formed && k < request.count; k++) {
        well_formed = request.names[k]->kind == AST_NAME;
    }
    if (!well_formed) {
        return FAIL(in->diag, ast->span, "this takes a function, or a formula and the name of its variable") ||
               MEND(in->diag, "write `diff(x^2, x)`, `diff(x^4, x, 2)`, or `grad(f)(1, 2)` for a function at a point");
    }
    request.subject = ast->child[1];
    const Ast *order = has_order && ast_last(ast)->kind == AST_NAMED ? ast_last(ast)->child[0] : ast_last(ast);
    return (!has_order || eval_count(in, order, "the order of a derivative", &request.order)) &&
           run_request(in, request, out);
}

bool command_derivative(Interp *in, const Ast *ast, Value *out) {
    const Clause *wrt = ast->clauses[CLAUSE_WRT], *at = ast->clauses[CLAUSE_AT];
    Request request = {ast->child[0],
                       (Derivation)(ast->command - COMMAND_DIFF),
                       .order = 1,
                       .count = wrt ? wrt->count : 0,
                       .names = wrt ? wrt->item : nullptr,
                       .has_point = at,
                       .span = ast->span};
    if (!at) {
        return run_request(in, request, out);
    }
    g_auto(Point) point = {};
    g_auto(Setting) setting = {.at_values = true, .all_variables = !wrt};
    bool ok =
        point_eval(in, at, &point, nullptr) && setting_run(in, &setting, point, 0, nullptr, trace_derivative, &request);
    return finish(in, ok, &request.result, out);
}

static bool import_leaf(void *context, Value leaf, const char *, Value *out) {
    *out = leaf.kind == VALUE_FORMULA ? value_node(NO_NODE) : value_copy(leaf);
    return leaf.kind != VALUE_FORMULA || as_node(context, leaf, &out->node);
}

static bool evaluate_there(Interp *in, void *context) {
    Request *request = context;
    g_auto(Value) value = NO_VALUE;
    value_clear(&request->result);
    if (!eval(in, request->subject, &value)) {
        return false;
    }
    if (value.kind == VALUE_FUNCTION && request->subject->kind != AST_FUNCTION) {
        return setting_apply(in, value, request->span, nullptr, &request->result);
    }
    if (value.kind == VALUE_RECORD && value.record->kind) { // The formulas in a result are its own.
        request->result = value_take(&value);
        return true;
    }
    return value_map_leaves(value, nullptr, import_leaf, in, &request->result);
}

bool eval_at(Interp *in, const Ast *ast, Value *out) {
    g_auto(Point) point = {};
    g_auto(Setting) setting = {.at_values = true};
    Request request = {ast->child[0], .span = ast->span};
    bool ok = point_eval_items(in, ast->count - 1, ast->child + 1, &point, nullptr);
    interp_at(in, ast->span);
    ok = ok && setting_run(in, &setting, point, 0, nullptr, evaluate_there, &request);
    return finish(in, ok, &request.result, out);
}
