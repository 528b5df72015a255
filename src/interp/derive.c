// The forms that derivatives take, and the derivatives of functions.
#include "interp/derivative.h"

#include "graph/walk.h"
#include "interp/function.h"
#include "interp/operate.h"
#include "interp/setting.h"

#include <math.h>

// A vector of so few formulas is differentiated entry by entry, which prints as a matrix of formulas.
constexpr int FEW_ENTRIES = 8;

static bool variable_leaf(void *context, Value leaf, const char *path, Value *out) {
    Interp *in = context;
    NodeId node;
    if (!is_numeric(leaf)) {
        *out = value_copy(leaf);
        return true;
    }
    return as_node(in, leaf, &node) && node_result(in, graph_variable(in->graph, name_of(path), node), out);
}

bool make_variable(Interp *in, Name name, Value tree, Value *out) {
    return value_map_leaves(tree, name, variable_leaf, in, out);
}

typedef struct {
    Interp *in;
    NodeId y;
    const Record *variables;
} Deriving;

static bool derive_by_leaf(void *context, Value variable, const char *, Value *out) {
    const Deriving *deriving = context;
    Interp *in = deriving->in;
    if (variable.kind != VALUE_NODE) {
        return REFUSE(in, "there is no derivative with respect to %s", describe(in, variable).text) ||
               MEND(in->diag, "pass it some other way, as in `grad(x -> f(x, other))`");
    }
    return check_rank(in, graph_shape(in->graph, deriving->y)->rank + graph_shape(in->graph, variable.node)->rank) &&
           node_result(in, graph_derivative(in->graph, deriving->y, variable.node), out);
}

static bool all_scalars(const Interp *in, const Record *variables) {
    for (int i = 0; i < variables->count; i++) {
        Value variable = variables->field[i].value;
        if (variable.kind != VALUE_NODE || graph_shape(in->graph, variable.node)->rank > 0) {
            return false;
        }
    }
    return true;
}

static NodeId derive_by_scalars(Graph *graph, NodeId y, const Record *variables) {
    const Node *node = graph_node(graph, y);
    int rank = node->shape->rank;
    bool by_entry =
        node->op == OP_JOIN && node->axis == 0 && node->arity <= FEW_ENTRIES && node->arity == node->shape->dim[0];
    int count = by_entry ? node->arity : variables->count;
    g_autofree NodeId *parts = g_new(NodeId, count);
    for (int k = 0; k < count; k++) {
        parts[k] = by_entry ? derive_by_scalars(graph, graph_pick(graph, y, 0, k), variables)
                            : graph_derivative(graph, y, variables->field[k].value.node);
    }
    if (!by_entry && count == 1) {
        return parts[0];
    }
    return graph_join(graph, by_entry ? 0 : rank, rank + (variables->count > 1), count, parts);
}

static bool derive_leaf(void *context, Value y, const char *, Value *out) {
    Deriving deriving = *(const Deriving *)context;
    Interp *in = deriving.in;
    const Record *variables = deriving.variables;
    if (!as_node(in, y, &deriving.y)) {
        return false;
    }
    if (all_scalars(in, variables)) {
        return check_rank(in, graph_shape(in->graph, deriving.y)->rank + (variables->count > 1)) &&
               node_result(in, derive_by_scalars(in->graph, deriving.y, variables), out);
    }
    Value tree = variables->count == 1 ? variables->field[0].value
                                       : (Value){.kind = VALUE_RECORD, .record = (Record *)variables};
    return value_map_leaves(tree, nullptr, derive_by_leaf, &deriving, out);
}

// Whether each element of y depends on the same element of the variable alone.
static bool works_per_element(Graph *graph, NodeId y, NodeId variable) {
    g_auto(Walk) walk = graph_walk_from(graph, variable, 1, &y);
    g_autofree bool *depends = walk_mark_dependent(graph, &walk, 1, &variable);
    for (int i = 0; i < walk.count; i++) {
        const Node *node = graph_node(graph, walk.id[i]);
        bool keeps_places = op_is_elementwise(node->op) || node->op == OP_VARIABLE || node->op == OP_CALL ||
                            walk.id[i] == variable || node->op == OP_DERIVATIVE;
        // The sum inside an earlier derivative of this kind.
        bool is_summed =
            node->op == OP_SUM && i + 1 < walk.count && graph_node(graph, walk.id[i + 1])->op == OP_DERIVATIVE;
        if (depends[i] && !is_summed && !(keeps_places && shape_equal(node->shape, graph_shape(graph, variable)))) {
            return false;
        }
    }
    return true;
}

// With an array for the variable, f' is the slope at each element, or for a number f the gradient.
static bool sum_if_per_element(Interp *in, const Record *variables, Value *y) {
    Value variable = variables->field[0].value;
    if (variables->count > 1 || variable.kind != VALUE_NODE || !is_numeric(*y) || shape_of(in, *y).rank == 0 ||
        graph_shape(in->graph, variable.node)->rank == 0) {
        return true;
    }
    NodeId node;
    if (!as_node(in, *y, &node)) {
        return false;
    }
    if (!works_per_element(in->graph, node, variable.node)) {
        return REFUSE(in, "this is %s of %s, so it has no one slope", describe(in, *y).text,
                      describe(in, variable).text) ||
               MEND(in->diag, "use `jacobian` for all the partial derivatives, or `grad` of a sum");
    }
    value_clear(y);
    *y = value_node(graph_reduce_all(in->graph, OP_SUM, node));
    return true;
}

bool derive(Interp *in, Derivation derivation, Value y, const Record *variables, Value *out) {
    g_auto(Value) subject = value_copy(y), first = NO_VALUE;
    bool needs_number = derivation == DERIVE_GRADIENT || derivation == DERIVE_HESSIAN;
    if (needs_number && (!is_numeric(y) || shape_of(in, y).rank > 0)) {
        return REFUSE(in, "a %s needs one number, and this is %s",
                      derivation == DERIVE_GRADIENT ? "gradient" : "Hessian", describe(in, y).text) ||
               MEND(in->diag, "add it up with `sum` or `mean`, or use `jacobian`");
    }
    if (variables->count == 0) {
        return REFUSE(in, "there is nothing to differentiate with respect to") ||
               MEND(in->diag, "give the function a parameter");
    }
    Deriving deriving = {.in = in, .variables = variables};
    if ((derivation == DERIVE_PLAIN && !sum_if_per_element(in, variables, &subject)) ||
        !value_map_leaves(subject, nullptr, derive_leaf, &deriving, derivation == DERIVE_HESSIAN ? &first : out)) {
        return false;
    }
    return derivation != DERIVE_HESSIAN || value_map_leaves(first, nullptr, derive_leaf, &deriving, out);
}

static bool keep_leaf_domain(void *context, Value leaf, const char *, Value *out) {
    Graph *graph = context;
    *out = value_copy(leaf);
    if (leaf.kind != VALUE_NODE || graph_node(graph, leaf.node)->open) {
        return true;
    }
    NodeId function = leaf.node;
    bool derived = false, summed = false;
    for (const Node *node = graph_node(graph, function);
         node->op == OP_DERIVATIVE || (node->op == OP_JOIN && node->has_derivative) || (node->op == OP_SUM && derived);
         node = graph_node(graph, function)) {
        summed = node->op == OP_SUM;
        if (summed && !shape_equal(graph_shape(graph, node->operand[0]), graph_shape(graph, leaf.node))) {
            break;
        }
        if (node->op == OP_JOIN && !derived && node->arity > 1 &&
            graph_node(graph, node->operand[1])->op == OP_DERIVATIVE &&
            graph_node(graph, node->operand[1])->operand[0] != graph_node(graph, node->operand[0])->operand[0]) {
            return true;
        }
        derived |= node->op == OP_DERIVATIVE;
        function = node->operand[0];
    }
    if (derived && (summed || graph_shape(graph, function)->rank == 0)) {
        *out = value_node(graph_if(graph, graph_unary(graph, OP_ISNAN, function), graph_number(graph, NAN), leaf.node));
    }
    return true;
}

void derivative_keep_domain(Interp *in, Value *value) {
    Value kept;
    if (!in->tracing && value_map_leaves(*value, nullptr, keep_leaf_domain, in->graph, &kept)) {
        value_clear(value);
        *value = kept;
    }
}

typedef struct {
    Arguments arguments;
    Value result;
} Evaluation;

static bool evaluate_derivative(Interp *in, void *context) {
    Evaluation *evaluation = context;
    Arguments arguments = evaluation->arguments;
    const Callable *callee = arguments.callee;
    Derivation derivation = (Derivation)callee->builtin->variant;
    g_auto(Value) variables = value_record(), passed = value_list(), y = NO_VALUE;
    for (int k = 0; k < arguments.count; k++) {
        Value argument = arguments.value[k];
        bool varies = argument.kind != VALUE_NONE && (derivation != DERIVE_PLAIN || k == 0);
        if (varies && !make_variable(in, callee->parameter[k].name, argument, &argument)) {
            return false;
        }
        if (varies) {
            record_add(variables.record, callee->parameter[k].name, argument);
        }
        list_add(passed.list, value_copy(argument));
    }
    value_clear(&evaluation->result);
    in->differentiating++;
    bool ok = function_call(in, callee->captured, arguments.count, passed.list->item, &y);
    in->differentiating--;
    return ok && derive(in, derivation, y, variables.record, &evaluation->result);
}

static bool call_derivative(Interp *in, Arguments arguments, Value *out) {
    Evaluation evaluation = {.arguments = arguments};
    if (!setting_ensure(in, evaluate_derivative, &evaluation)) {
        value_clear(&evaluation.result);
        return false;
    }
    *out = evaluation.result;
    derivative_keep_domain(in, out);
    return true;
}

bool derive_function(Interp *in, Derivation derivation, Value function, Value *out) {
    static const Builtin derivatives[] = {
        {.name = "'", .call = call_derivative, .variant = DERIVE_PLAIN},
        {.name = "grad", .call = call_derivative, .variant = DERIVE_GRADIENT},
        {.name = "jacobian", .call = call_derivative, .variant = DERIVE_JACOBIAN},
        {.name = "hessian", .call = call_derivative, .variant = DERIVE_HESSIAN},
    };
    const Callable *callable = callable_of(function);
    if (derivation == DERIVE_PLAIN && callable->parameter_count > 1 && !callable->parameter[1].optional) {
        Name name = callable->head.name ? callable->head.name : "f";
        return REFUSE(in, "`'` needs a function of one argument, and this one has %d", callable->parameter_count) ||
               MEND(in->diag, "write `grad(%s)` for all the partial derivatives, or `d/d%s %s(...)` for one", name,
                    callable->parameter[0].name, name);
    }
    *out = function_native_like(&derivatives[derivation], value_copy(function), callable);
    return true;
}

static bool builtin_derive(Interp *in, Arguments arguments, Value *out) {
    if (arguments.value[0].kind != VALUE_FUNCTION) {
        return REFUSE(in, "`%s` needs a function here, not %s", arguments.callee->head.name,
                      describe(in, arguments.value[0]).text) ||
               MEND(in->diag, "write one in place: `x -> x^2`");
    }
    return derive_function(in, (Derivation)arguments.callee->builtin->variant, arguments.value[0], out);
}

const Builtin derivative_builtins[] = {
    {"diff", "E, x?, n?", builtin_derive, .variant = DERIVE_PLAIN,
     .help =
         "The nth derivative of a formula E with respect to x, an unknown or a parameter of the enclosing function.",
     .example = "diff(sin(x^2), x)\ndiff(x^4, x, 2)"},
    {"grad", "f", builtin_derive, .variant = DERIVE_GRADIENT,
     .help =
         "The gradient of f, as a function of all its arguments. It has the shape of a single argument, is a vector "
         "over several numbers, and is a record otherwise.",
     .example = "f(x, y) = x^2*y\ngrad(f)(3, 1)"},
    {"jacobian", "f", builtin_derive, .variant = DERIVE_JACOBIAN,
     .help = "The Jacobian of f, as a function of its arguments, with a row for each output.",
     .example = "jacobian(v -> [v[1]*v[2], v[1]^2])([3, 4])"},
    {"hessian", "f", builtin_derive, .variant = DERIVE_HESSIAN,
     .help = "The matrix of second derivatives of f, as a function of its arguments.",
     .example = "f(x, y) = x^2*y\nhessian(f)(3, 1)"},
    {},
};

bool is_derivation(Value function) {
    const Builtin *builtin = callable_of(function)->builtin;
    return builtin && builtin->call == builtin_derive;
}
