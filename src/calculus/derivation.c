// explain E: the derivation, rule by rule.
#include "calculus/report.h"
#include "calculus/subject.h"
#include "calculus/textbook.h"
#include "diff/lower.h"
#include "graph/curvature.h"
#include "print/formula.h"
#include "simplify/simplify.h"

#include <string.h>

constexpr int MOST_STEPS = 60;
constexpr int LONGEST_LINE = 250; // in names and numbers
constexpr int SHORT_POLYNOMIAL = 12;
constexpr int HIGHEST_DEGREE = 4;

static void describe_derivation(GString *out, const Record *record, const Style *style) {
    g_string_append(out, report_text(record, "_text"));
    describe_fixed(out, record, style);
}

static const RecordKind DERIVATION_KIND = {.name = "derivation", .describe = describe_derivation};

typedef struct {
    const Subject *subject;
    Graph *graph;
    List *rules, *formulas;
    GString *text;
    Columns lines;   // of the section at hand
    GPtrArray *laws; // the general forms of the rules that were used
    Arena arena;
} Derivation;

// One rule, applied to one derivative.
typedef struct {
    const char *name; // null for d/dx x and the derivative of a constant, which go without saying
    const char *law;
    NodeId result;
} Rule;

static NodeId slope_of_terms(Graph *graph, NodeId id, NodeId x) {
    const Node *node = graph_node(graph, id);
    if (node->op != OP_ADD && node->op != OP_SUB) {
        return graph_derivative(graph, id, x);
    }
    return graph_binary(graph, node->op, slope_of_terms(graph, node->operand[0], x),
                        graph_derivative(graph, node->operand[1], x));
}

static Rule outer_rule(Derivation *derivation, NodeId id, NodeId x) {
    Graph *graph = derivation->graph;
    const Node *node = graph_node(graph, id);
    NodeId result = NO_NODE;
    bool nested = false, in_exponent = false;
    for (int k = 0; k < node->arity; k++) {
        NodeId inner = node->operand[k],
               term = graph_depends_on(graph, inner, x) ? textbook_partial(graph, id, k) : NO_NODE;
        if (term) {
            nested = nested || inner != x;
            in_exponent = node->op == OP_POW && k == 1;
            term = inner == x ? term : graph_binary(graph, OP_MUL, term, graph_derivative(graph, inner, x));
            result = result ? graph_binary(graph, OP_ADD, result, term) : term;
        }
    }
    if (!result) {
        return (Rule){"flat between its steps", nullptr, graph_number(graph, 0)};
    }
    const char *name = in_exponent ? "exponential" : op_info[node->op].rule, *law = nullptr;
    name = name ? name : op_info[node->op].name;
    if (node->op == OP_POW) {
        law = in_exponent ? "(a^x)' = a^x*log(a)" : "(x^n)' = n*x^(n - 1)";
    }
    if (nested) {
        return (Rule){arena_printf(&derivation->arena, "chain rule (%s)", name), "f(u)' = f'(u)*u'", result};
    }
    return (Rule){arena_printf(&derivation->arena, "%s rule", name), law, result};
}

// By which of two operands vary.
enum : uint8_t { FIRST = 1, SECOND = 2, BOTH = 3 };

static const struct {
    Op op;
    int varying;
    const char *name, *law;
    const char *result; // over the operands a and b, their derivatives p and q, and the whole y
} RULES[] = {
    {OP_NEG, BOTH, "constant multiple rule", "(c*u)' = c*u'", "-p"},
    {OP_MUL, FIRST, "constant multiple rule", "(c*u)' = c*u'", "b*p"},
    {OP_MUL, SECOND, "constant multiple rule", "(c*u)' = c*u'", "a*q"},
    {OP_DIV, FIRST, "constant multiple rule", "(c*u)' = c*u'", "p/b"},
    {OP_MUL, BOTH, "product rule", "(u*v)' = u'*v + u*v'", "p*b + a*q"},
    {OP_DIV, BOTH, "quotient rule", "(u/v)' = (u'*v - u*v')/v^2", "(p*b - a*q)/b^2"},
    {OP_DIV, SECOND, "quotient rule", "(u/v)' = (u'*v - u*v')/v^2", "-a*q/b^2"},
    {OP_SUM, BOTH, "sum rule", "(u + v)' = u' + v'", nullptr},
};

static bool rule_for(Derivation *derivation, NodeId pending, Rule *out) {
    Graph *graph = derivation->graph;
    NodeId id = graph_node(graph, pending)->operand[0], x = graph_node(graph, pending)->operand[1];
    const Node *node = graph_node(graph, id);
    if (id == x || !graph_depends_on(graph, id, x)) {
        *out = (Rule){.result = graph_number(graph, id == x)};
        return true;
    }
    NodeId a = node->operand[0], b = node->operand[node->arity - 1];
    int varying = graph_depends_on(graph, a, x) * FIRST + graph_depends_on(graph, b, x) * SECOND;
    Holes holes = {.HOLE('a') = a,
                   .HOLE('b') = b,
                   .HOLE('p') = graph_derivative(graph, a, x),
                   .HOLE('q') = graph_derivative(graph, b, x)};
    if (node->op == OP_MUL && varying != BOTH && (a == x || b == x)) {
        holes.HOLE('p') = holes.HOLE('q') = graph_number(graph, 1);
    }
    for (size_t k = 0; k < G_N_ELEMENTS(RULES); k++) {
        if (RULES[k].op == node->op && RULES[k].varying == varying) {
            NodeId result = RULES[k].result ? template_build(graph, RULES[k].result, &holes, graph_elementwise)
                                            : graph_rebuild(graph, node, &holes.HOLE('p'));
            *out = (Rule){RULES[k].name, RULES[k].law, result};
            return true;
        }
    }
    if (node->op == OP_ADD || node->op == OP_SUB) {
        *out = (Rule){"sum rule", "(u + v)' = u' + v'", slope_of_terms(graph, id, x)};
    } else if (node->op == OP_POW && varying == BOTH) {
        NodeId logarithm = template_build(graph, "b*log(a)", &holes, graph_elementwise);
        *out = (Rule){"logarithmic differentiation", "(u^v)' = u^v*(v*log(u))'",
                      graph_binary(graph, OP_MUL, id, graph_derivative(graph, logarithm, x))};
    } else if (node->op == OP_IF) {
        *out = (Rule){"each branch", nullptr,
                      graph_if(graph, a, graph_derivative(graph, node->operand[1], x), holes.HOLE('q'))};
    } else if (node->op == OP_CALL) {
        *out = (Rule){arena_printf(&derivation->arena, "definition of %s", node->name), nullptr, holes.HOLE('p')};
    } else if (op_is_elementwise(node->op)) {
        *out = outer_rule(derivation, id, x);
    } else if (node->op == OP_JOIN) {
        NodeId *parts = ARENA_NEW(&derivation->arena, NodeId, node->arity);
        for (int k = 0; k < node->arity; k++) {
            parts[k] = graph_derivative(graph, node->operand[k], x);
        }
        *out = (Rule){"each element", nullptr, graph_rebuild(graph, node, parts)};
    } else {
        const char *rule = op_info[node->op].rule;
        *out = (Rule){arena_printf(&derivation->arena, "%s rule", rule ? rule : "chain"), nullptr, pending};
        return lower_for_reading(derivation->subject->diag, graph, 1, &out->result);
    }
    return true;
}

static void start_section(Derivation *derivation, const char *heading) {
    g_string_append_printf(derivation->text, "%s%s", derivation->text->len ? "\n\n" : "", heading);
    derivation->lines = columns_new("ll");
}

// `lead` stands between the rule and the formula. A step that changes nothing is left out.
static bool add_step(Derivation *derivation, const char *rule, const char *lead, NodeId formula, bool simplified) {
    g_autoptr(GString) text = g_string_new("");
    if (!simplified) {
        formula_print_as_written(text, derivation->graph, formula, NOTATION_PLAIN);
    } else if (!formula_print(derivation->subject->diag, text, derivation->graph, formula, NOTATION_PLAIN)) {
        return false;
    }
    const List *earlier = derivation->formulas;
    if (strcmp(rule, "simplify") != 0 || !earlier->count ||
        strcmp(earlier->item[earlier->count - 1].text->chars, text->str) != 0) {
        list_add(derivation->rules, value_text(rule));
        list_add(derivation->formulas, value_text(text->str));
        columns_cell(&derivation->lines, rule);
        g_string_append(columns_cell(&derivation->lines, lead), text->str);
    }
    return true;
}

static void note_law(Derivation *derivation, Rule rule) {
    const char *end = strchr(rule.name, '(');
    int length = end ? (int)(end - rule.name) - 1 : (int)strlen(rule.name);
    char *line = rule.law ? arena_printf(&derivation->arena, "%.*s: %s", length, rule.name, rule.law) : nullptr;
    if (line && !g_ptr_array_find_with_equal_func(derivation->laws, line, g_str_equal, nullptr)) {
        g_ptr_array_add(derivation->laws, line);
    }
}

// Applies the rule that the first innermost derivative needs, there and wherever else it is next.
static bool take_step(Derivation *derivation, NodeId *formula) {
    Graph *graph = derivation->graph;
    g_auto(Walk) walk = graph_walk(graph, 1, formula);
    g_autofree NodeId *old = g_new(NodeId, walk.count), *results = g_new(NodeId, walk.count);
    int count = 0;
    Rule first = {};
    for (int at = 0; at < walk.count; at++) {
        const Node *node = graph_node(graph, walk.id[at]);
        if (node->op != OP_DERIVATIVE || graph_node(graph, node->operand[0])->has_derivative) {
            continue;
        }
        Rule rule = {"the rules for arrays", nullptr, walk.id[at]};
        if (!(graph_shape(graph, node->operand[1])->rank
                  ? lower_for_reading(derivation->subject->diag, graph, 1, &rule.result)
                  : rule_for(derivation, walk.id[at], &rule))) {
            return false;
        }
        first = first.name ? first : rule;
        if (!rule.name || strcmp(rule.name, first.name) == 0) {
            old[count] = walk.id[at];
            results[count++] = graph_broadcast(graph, rule.result, *node->shape);
        }
    }
    if (first.name) {
        note_law(derivation, first);
    } else {
        const Node *node = graph_node(graph, old[0]);
        bool is_variable = node->operand[0] == node->operand[1];
        first.name = is_variable
                         ? arena_printf(&derivation->arena, "%s has slope 1", graph_node(graph, node->operand[1])->name)
                         : "constant rule";
    }
    graph_substitute(graph, 1, formula, count, old, results);
    *formula = simplify_lightly(graph, *formula);
    return formula_size(graph, *formula) > LONGEST_LINE || add_step(derivation, first.name, "= ", *formula, false);
}

// How many derivatives the formula is, one of the other.
static int order_of(const Graph *graph, NodeId id) {
    const Node *node = graph_node(graph, id);
    return node->op == OP_DERIVATIVE ? 1 + order_of(graph, node->operand[0]) : node->has_derivative;
}

static bool derive_by_rules(Derivation *derivation, NodeId derivative) {
    Graph *graph = derivation->graph;
    g_autoptr(GString) heading = g_string_new("");
    say(heading, graph, "{d}", &(Holes){.HOLE('d') = derivative});
    start_section(derivation, heading->str);
    NodeId formula = derivative;
    bool ok = true;
    for (int step = 0; ok && step < MOST_STEPS && graph_node(graph, formula)->has_derivative &&
                       formula_size(graph, formula) <= LONGEST_LINE;
         step++) {
        int order = order_of(graph, formula);
        ok = take_step(derivation, &formula);
        // A first derivative is tidied up before the second is taken.
        if (ok && order > 1 && order_of(graph, formula) < order) {
            formula = simplify(graph, formula);
            ok = formula_size(graph, formula) > LONGEST_LINE || add_step(derivation, "simplify", "= ", formula, false);
        }
    }
    bool finished = !graph_node(graph, formula)->has_derivative && formula_size(graph, formula) <= LONGEST_LINE;
    ok = ok && add_step(derivation, finished ? "simplify" : "and so on", "= ", derivative, true);
    columns_finish(&derivation->lines, derivation->text);
    return ok;
}

static bool is_short_polynomial(const Subject *subject, NodeId function) {
    g_auto(Walk) walk = graph_walk(subject->graph, 1, &function);
    bool numbers = true;
    for (int at = 0; at < walk.count; at++) {
        numbers = numbers && graph_shape(subject->graph, walk.id[at])->rank == 0;
    }
    int degree = graph_bend(subject->graph, function).degree;
    return subject->size == 1 && numbers && degree >= 1 && degree <= HIGHEST_DEGREE &&
           formula_size(subject->graph, function) <= SHORT_POLYNOMIAL;
}

static bool derive_from_first_principles(Derivation *derivation, NodeId function) {
    const Subject *subject = derivation->subject;
    Graph *graph = derivation->graph;
    Name step = subject_has_name(subject, "h") ? NAME("delta") : NAME("h");
    NodeId x = subject->leaves[0], h = graph_unknown(graph, step, graph_new_serial(), SCALAR);
    NodeId beside = graph_binary(graph, OP_ADD, x, h), moved = function;
    graph_substitute(graph, 1, &moved, 1, &x, &beside);
    NodeId rise = graph_binary(graph, OP_SUB, moved, function), expanded = simplify_expanded(graph, rise);
    // Taylor's formula is exact for a polynomial, and has h cancelled already.
    Holes holes = {.HOLE('d') = function, .HOLE('h') = h, .HOLE('s') = graph_number(graph, 0)};
    for (int k = 1, factorial = 1; k <= HIGHEST_DEGREE; factorial *= ++k) {
        holes.HOLE('d') = graph_derivative(graph, holes.HOLE('d'), x);
        holes.HOLE('k') = graph_number(graph, k - 1);
        holes.HOLE('n') = graph_number(graph, factorial);
        holes.HOLE('s') = template_build(graph, "s + d*h^k/n", &holes, graph_elementwise);
    }
    NodeId results[] = {holes.HOLE('s'), graph_derivative(graph, function, x)};
    if (!lower_for_reading(subject->diag, graph, 2, results)) {
        return false;
    }
    start_section(derivation, "from first principles");
    bool ok = add_step(derivation, "difference quotient", "  ", graph_binary(graph, OP_DIV, rise, h), false) &&
              add_step(derivation, "multiply out", "= ", graph_binary(graph, OP_DIV, expanded, h), false) &&
              add_step(derivation, arena_printf(&derivation->arena, "cancel %s", step), "= ",
                       simplify_expanded(graph, results[0]), false) &&
              add_step(derivation, arena_printf(&derivation->arena, "limit as %s -> 0", step), "→ ",
                       simplify_expanded(graph, results[1]), false);
    columns_finish(&derivation->lines, derivation->text);
    return ok;
}

// The rule that carries the slope from the last stage that uses stage k.
static const char *rule_into(Derivation *derivation, const Stages *stages, guint k) {
    const NodeId *written = (const NodeId *)stages->written->data;
    for (guint user = stages->written->len - 1; user > k; user--) {
        const Node *node = graph_node(derivation->graph, written[user]);
        for (int i = first_written_operand(node); i < node->arity; i++) {
            if (node->operand[i] != written[k]) {
                continue;
            }
            if (node->op == OP_CALL || !op_info[node->op].rule) {
                return node->op == OP_CALL ? arena_printf(&derivation->arena, "chain rule (%s)", node->name)
                                           : "move the elements back";
            }
            return arena_printf(&derivation->arena, "chain rule (%s)",
                                node->op == OP_MATMUL ? "matrix product" : op_info[node->op].rule);
        }
    }
    return "constant rule";
}

// Matrix calculus goes from the outside in: each line is the gradient by one part.
static bool derive_backwards(Derivation *derivation, NodeId function, int leaf_count) {
    const Subject *subject = derivation->subject;
    Graph *graph = derivation->graph;
    g_auto(Stages) stages = stages_of(graph, function, leaf_count, subject->leaves);
    const NodeId *written = (const NodeId *)stages.written->data;
    g_autoptr(GString) words = g_string_new("");
    say(words, graph, "the gradient of {f}, from the outside in", &(Holes){.HOLE('f') = function});
    start_section(derivation, words->str);
    bool ok = true;
    for (int k = (int)stages.written->len - 2; ok && k >= 0; k--) {
        bool wanted = k < leaf_count;
        for (int leaf = 0; stages.written->len <= MOST_STEPS && leaf < leaf_count; leaf++) {
            wanted = wanted || graph_depends_on(graph, written[k], subject->leaves[leaf]);
        }
        NodeId adjoint =
            k < leaf_count ? graph_derivative(graph, function, written[k]) : stage_adjoint(graph, &stages, k);
        say(g_string_truncate(words, 0), graph, "∂/∂({u}) = ", &(Holes){.HOLE('u') = written[k]});
        ok = !wanted || (lower_for_reading(subject->diag, graph, 1, &adjoint) &&
                         add_step(derivation, rule_into(derivation, &stages, k), words->str,
                                  without_stages(graph, adjoint), true));
    }
    columns_finish(&derivation->lines, derivation->text);
    return ok;
}

typedef struct {
    Graph *graph;
    const NodeId *next;
} Slopes;

static bool next_formula(void *context, Value, const char *, Value *out) {
    Slopes *slopes = context;
    *out = value_formula(slopes->graph, *slopes->next++);
    return true;
}

static bool derive(Derivation *derivation, NodeId written, Value *formula) {
    const Subject *subject = derivation->subject;
    Graph *graph = derivation->graph;
    NodeId root = without_copies(graph, written), function = function_under(graph, root);
    bool asked = graph_node(graph, root)->has_derivative && !subject->chosen, ok = true, scalars = true;
    function = asked ? function : root;
    int count = subject_chosen_leaves(subject);
    g_autofree NodeId *slopes = g_new(NodeId, count);
    for (int k = 0; k < count; k++) {
        slopes[k] = graph_derivative(graph, function, subject->leaves[k]);
        scalars = scalars && graph_shape(graph, subject->leaves[k])->rank == 0;
    }
    if (!scalars && graph_shape(graph, function)->rank == 0) {
        ok = derive_backwards(derivation, function, count);
    } else {
        for (int k = 0; ok && k < (asked ? 1 : count); k++) {
            ok = derive_by_rules(derivation, asked ? root : slopes[k]);
        }
    }
    for (guint k = 0; k < derivation->laws->len; k++) {
        g_string_append_printf(derivation->text, "%s\n  %s", k ? "" : "\n", (const char *)derivation->laws->pdata[k]);
    }
    ok = ok && (!is_short_polynomial(subject, function) || derive_from_first_principles(derivation, function));
    g_auto(Value) like = subject_gradient_form(subject);
    if (ok && (asked || (scalars && like.kind == VALUE_ARRAY))) {
        const Shape *shape = graph_shape(graph, function);
        *formula =
            value_formula(graph, asked ? written : graph_join(graph, shape->rank, shape->rank + 1, count, slopes));
        return true;
    }
    return ok && value_map_leaves(like, nullptr, next_formula, &(Slopes){graph, slopes}, formula);
}

bool explain_derivation(const Subject *subject, NodeId function, Value *out) {
    g_auto(Value) report = report_new(&DERIVATION_KIND, subject), rules = value_list(), formulas = value_list();
    g_autoptr(GString) text = g_string_new("");
    g_autoptr(GPtrArray) laws = g_ptr_array_new();
    Derivation derivation = {subject, subject->graph, rules.list, formulas.list, text, .laws = laws};
    bool ok = derive(&derivation, function, report_field(report.record, "formula"));
    arena_clear(&derivation.arena);
    if (ok) {
        Value steps = value_record();
        record_set(steps.record, "rule", value_take(&rules));
        record_set(steps.record, "formula", value_take(&formulas));
        report_set(report.record, "steps", steps);
        report_set(report.record, "_text", value_text(text->str));
        *out = value_take(&report);
    }
    return ok;
}
