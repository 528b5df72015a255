// check A = B.
#include "calculus/compare.h"
#include "calculus/hint.h"
#include "calculus/report.h"
#include "calculus/sample.h"
#include "calculus/textbook.h"
#include "print/show.h"

#include <float.h>
#include <math.h>
#include <string.h>

static void describe_failure(GString *out, const Record *record, const Style *style) {
    Style precise = *style;
    precise.digits = MAX(style->digits, (int)record_get(record, "_digits").number);
    Value at = record_get(record, "at");
    if (at.kind == VALUE_RECORD && at.record->count) {
        g_string_append(out, "at ");
        describe_exact_point(out, at, style);
        g_string_append_c(out, ' ');
    }
    g_string_append_printf(out, "%s is ", report_text(record, "_left_is"));
    describe_field(out, record, "expected", &precise);
    g_string_append(out, ", yours is ");
    describe_field(out, record, "got", &precise);
    g_string_append_printf(out, "\n  %s", report_text(record, "hint"));
    if (*report_text(record, "_left")) {
        g_string_append_printf(out, "\n  %s = ", report_text(record, "_left"));
        show_value(out, record_get(record, "formula"), style);
    }
}

static void describe_check(GString *out, const Record *record, const Style *style) {
    bool ok = record_get(record, "ok").number != 0;
    double points = record_get(record, "_points").number;
    Value at = record_get(record, "at");
    describe_verdict(out, ok, style);
    if (!ok) {
        describe_failure(out, record, style);
    } else if (points > 1) {
        g_string_append_printf(out, "right: the two sides agree at all %.0f points tried", points);
        if (record_get(record, "_near").number != 0) {
            g_string_append(out, " around ");
            describe_point(out, at, style);
        }
    } else {
        g_string_append(out, "right: both sides are ");
        describe_field(out, record, "expected", style);
        g_string_append(out, at.kind == VALUE_RECORD && at.record->count ? " at " : "");
        describe_point(out, at, style);
    }
    g_string_append(out, report_text(record, "_notes"));
    describe_fixed(out, record, style);
}

static const RecordKind CHECK_KIND = {.name = "check", .describe = describe_check};

typedef struct {
    const Subject *subject;
    Side left, right;
    NodeId left_node, right_node; // a tree's leaves are joined
    bool one_point;
    GString *hint, *notes;
} Check;

// Trees of nodes.

typedef struct {
    Graph *graph;
    GArray *nodes;
    GPtrArray *paths;
    const double *numbers; // the next ones to use
    Diag *diag;
} Leaves;

static bool collect_leaf(void *context, Value leaf, const char *path, Value *) {
    Leaves *leaves = context;
    if (leaf.kind == VALUE_NODE) {
        g_array_append_val(leaves->nodes, leaf.node);
        g_ptr_array_add(leaves->paths, g_strdup(path + (*path == '.')));
    }
    return leaf.kind == VALUE_NODE;
}

static bool leaves_of(Leaves *leaves, const Subject *subject, Side side) {
    *leaves = (Leaves){subject->graph, g_array_new(false, false, sizeof(NodeId)),
                       .paths = g_ptr_array_new_with_free_func(g_free)};
    return (value_map_leaves(side.value, "", collect_leaf, leaves, nullptr) && leaves->nodes->len) ||
           FAIL(subject->diag, side.span, "`check` compares numbers, but this is %s", value_describe(side.value).text);
}

static void leaves_clear(Leaves *leaves) {
    g_clear_pointer(&leaves->nodes, g_array_unref);
    g_clear_pointer(&leaves->paths, g_ptr_array_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Leaves, leaves_clear)

static bool leaf_as_formula(void *context, Value leaf, const char *, Value *out) {
    *out = value_formula(context, leaf.node);
    return true;
}

static bool leaf_as_numbers(void *context, Value leaf, const char *, Value *out) {
    Leaves *leaves = context;
    const double *numbers = leaves->numbers;
    leaves->numbers += graph_size(leaves->graph, leaf.node);
    return value_of_numbers(leaves->diag, *graph_shape(leaves->graph, leaf.node), numbers, out);
}

// The numbers of `id` in the form of `like`.
static bool set_numbers(Record *record, const char *name, const Subject *subject, const Oracle *oracle, NodeId id,
                        Value like) {
    g_autoptr(Array) numbers = array_new(subject->diag, *graph_shape(subject->graph, id));
    if (!numbers) {
        return false;
    }
    oracle_read(oracle, id, numbers->data);
    Value value;
    Leaves source = {subject->graph, .numbers = numbers->data, .diag = subject->diag};
    if (!value_map_leaves(like, nullptr, leaf_as_numbers, &source, &value)) {
        return false;
    }
    record_set(record, name, value);
    return true;
}

static Shape without_ones(const Shape *shape) {
    Axes ones = 0;
    for (int k = 0; k < shape->rank; k++) {
        ones |= shape->dim[k] == 1 ? 1U << k : 0;
    }
    return shape_reduce(shape, ones, false);
}

// Brings `right` into the shape of `left`, where it differs only as a row from a vector, or 0 from a matrix of zeros.
static NodeId fitted(Graph *graph, NodeId left, NodeId right) {
    Shape wanted = without_ones(graph_shape(graph, left)), given = without_ones(graph_shape(graph, right));
    if (graph_is_literal(graph, right, 0)) {
        return graph_broadcast(graph, right, *graph_shape(graph, left));
    }
    return shape_equal(&wanted, &given) ? graph_reshape(graph, right, *graph_shape(graph, left)) : NO_NODE;
}

// Pairs the parts of the two sides, by name where both have names. Leaves right_node unset where their shapes differ.
static bool pair_sides(Check *check) {
    const Subject *subject = check->subject;
    Graph *graph = subject->graph;
    g_auto(Leaves) left = {}, right = {};
    if (!leaves_of(&left, subject, check->left) || !leaves_of(&right, subject, check->right)) {
        return false;
    }
    int count = (int)left.nodes->len;
    NodeId *lefts = (NodeId *)left.nodes->data;
    g_autofree NodeId *rights = g_new0(NodeId, count);
    bool single = check->left.value.kind == VALUE_NODE, fits = right.nodes->len == left.nodes->len;
    bool named = check->left.value.kind == VALUE_RECORD && check->right.value.kind == VALUE_RECORD;
    for (int k = 0; fits && k < count; k++) {
        guint partner = k;
        fits = !named || g_ptr_array_find_with_equal_func(right.paths, left.paths->pdata[k], g_str_equal, &partner);
        rights[k] = fits ? fitted(graph, lefts[k], g_array_index(right.nodes, NodeId, partner)) : NO_NODE;
        fits = rights[k];
    }
    check->left_node = single ? lefts[0] : joined_flat(graph, count, lefts);
    if (fits) {
        check->right_node = single ? rights[0] : joined_flat(graph, count, rights);
        return true;
    }
    if (single && check->right.value.kind == VALUE_NODE) {
        return true;
    }
    g_ptr_array_add(left.paths, nullptr);
    g_autofree char *parts = g_strjoinv(", ", (char **)left.paths->pdata);
    return FAIL(subject->diag, check->right.span, "this does not have the parts and shapes of the left side") ||
           MEND(subject->diag, single ? "write one number or array%s" : "write a record with the parts %s", parts);
}

// "in the derivative with respect to y", "in element [1, 2]"; null for a number.
static char *component_name(const Check *check, int64_t element) {
    Graph *graph = check->subject->graph;
    const Shape *shape = graph_shape(graph, check->left_node);
    if (shape_size(shape) == 1) {
        return nullptr;
    }
    GString *name = g_string_new("in ");
    Partial by;
    bool partial = as_partial(graph, element_of(graph, check->left_node, element), &by);
    // The elements of a vector's derivative share their variable, which so tells none of them apart.
    Partial next;
    if (partial && shape->rank == 1 &&
        as_partial(graph, element_of(graph, check->left_node, (element + 1) % shape->dim[0]), &next)) {
        partial = next.variable != by.variable || next.element != by.element;
    }
    if (shape->rank > 1 || !partial) {
        append_index(g_string_append(name, "element "), shape, element);
        g_string_append(name, partial ? ", " : "");
    }
    if (partial) {
        const Node *variable = graph_node(graph, by.variable);
        g_string_append_printf(name, "the derivative with respect to %s",
                               variable->name ? variable->name : "the variable");
        append_index(name, variable->shape, by.element);
    }
    return g_string_free(name, false);
}

// Trying the points.

typedef struct {
    const double *first; // where the left side has a value
    const double *witness;
    Finding finding; // at the witness
    int agreed;
    Mismatch mismatch;
} Outcome;

static bool try_points(const Check *check, Comparer *comparer, const Samples *samples, Outcome *out) {
    *out = (Outcome){
        .mismatch = {check->subject, check->left_node, check->right_node, .bits = comparer->nearest->arithmetic->bits}};
    Mismatch *mismatch = &out->mismatch;
    const double *agreeing[RIGHT_POINTS];
    for (guint k = 0; k < samples->points->len && mismatch->wrong_count < WRONG_POINTS; k++) {
        const double *point = samples->points->pdata[k];
        Finding finding;
        if (!compare_at(comparer, point, &finding)) {
            return false;
        }
        out->first = out->first || finding.agreement == SIDES_UNTRIED ? out->first : point;
        if (finding.agreement == SIDES_AGREE && out->agreed++ < RIGHT_POINTS) {
            agreeing[mismatch->right_count++] = point;
        }
        if (finding.agreement == SIDES_DIFFER) {
            mismatch->points[mismatch->wrong_count++] = point;
        }
        // Two numbers that differ show more than one that is missing.
        if (finding.agreement >= SIDES_DIFFER &&
            (!out->witness || (finding.agreement == SIDES_DIFFER && mismatch->wrong_count == 1))) {
            out->witness = point;
            out->finding = finding;
            mismatch->element = finding.element;
        }
    }
    memcpy((void *)(mismatch->points + mismatch->wrong_count), (const void *)agreeing,
           mismatch->right_count * sizeof *agreeing);
    return true;
}

static bool refuse_undefined(const Check *check, const Comparer *comparer, const double *point) {
    const Subject *subject = check->subject;
    Diag blame = {};
    bool known = subject_blame(subject, point, comparer->node[DOMAIN], &blame) ||
                 subject_blame(subject, point, check->left_node, &blame);
    diag_set(subject->diag, check->left.span, "this has no finite value %s%s%s",
             check->one_point ? "here" : "at any point that was tried", known ? ": " : "", blame.cause);
    return subject->size && MEND(subject->diag, "after `at`, give a point where it has one");
}

static bool add_hint(const Check *check, const Outcome *outcome) {
    g_autofree char *component = component_name(check, outcome->finding.element);
    if (outcome->finding.agreement == SIDES_DIFFER) {
        return hint_append(check->hint, &outcome->mismatch, component);
    }
    Diag blame = {};
    bool known = subject_blame(check->subject, outcome->witness, check->right_node, &blame);
    g_string_append_printf(check->hint, "%s%syours has no value here%s%s", component ? component : "",
                           component ? ": " : "", known ? ", since " : "", blame.cause);
    return true;
}

// A point after `at` asks only about its neighbourhood, but the sides may part further off.
static bool note_elsewhere(const Check *check, Comparer *comparer) {
    const Subject *subject = check->subject;
    g_auto(Samples) samples = samples_new(subject, oracle_work(comparer->nearest));
    Outcome outcome;
    if (!samples_add_everywhere(&samples, 2, (NodeId[]){check->left_node, check->right_node}) ||
        !try_points(check, comparer, &samples, &outcome)) {
        return false;
    }
    g_auto(Value) point = NO_VALUE;
    if (outcome.witness && subject_point_value(subject, outcome.witness, &point)) {
        describe_exact_point(g_string_append(check->notes, "\n  but not everywhere: they differ at "), point,
                             &(Style){.digits = 7});
    }
    return true;
}

// Enough digits to show where two numbers part.
static double digits_apart(const Comparer *comparer, Finding finding) {
    double bits = oracle_size(finding.oracle, comparer->node[LEFT], finding.element) -
                  oracle_size(finding.oracle, comparer->node[DIFFERENCE], finding.element);
    return isfinite(bits) ? ceil(bits * M_LN2 / M_LN10) + 2 : 0;
}

static bool add_fields(const Check *check, Record *record, const double *point, const Oracle *oracle,
                       const NodeId *sides, Value right_like) {
    const Subject *subject = check->subject;
    Value at, formula;
    record_set(record, "ok", value_truth(check->hint->len == 0));
    if (!subject_point_value(subject, point, &at)) {
        return false;
    }
    record_set(record, "at", at);
    if (!set_numbers(record, "expected", subject, oracle, sides[LEFT], check->left.value) ||
        !set_numbers(record, "got", subject, oracle, sides[RIGHT], right_like) ||
        !value_map_leaves(check->left.value, nullptr, leaf_as_formula, subject->graph, &formula)) {
        return false;
    }
    record_set(record, "hint", value_text(check->hint->str));
    record_set(record, "formula", formula);
    const Node *left = graph_node(subject->graph, check->left_node);
    report_set(record, "_notes", value_text(check->notes->str));
    report_set(record, "_left_is", value_text(left->has_derivative ? "the derivative" : "the left side"));
    if (left->has_derivative && left->open) {
        report_set(record, "_left", text_of_span(check->left.span));
    }
    return true;
}

static bool check_values(const Check *check, Record *record, const double *typical) {
    const Subject *subject = check->subject;
    g_auto(Comparer) comparer = {};
    if (!comparer_start(&comparer, subject, check->left_node, check->right_node, typical, check->one_point)) {
        return false;
    }
    g_auto(Samples) samples =
        samples_new(subject, oracle_work(comparer.nearest) * comparer.nearest->arithmetic->bits / PRECISE_BITS);
    // The only way to give an array's shape is a point, so there it does not confine the question.
    bool near = subject->has_start && subject_is_scalars(subject) && !check->one_point;
    if (subject->has_start || check->one_point) {
        samples_add_start(&samples, check->one_point);
    }
    Outcome outcome;
    if ((!near && !check->one_point &&
         !samples_add_everywhere(&samples, 2, (NodeId[]){check->left_node, check->right_node})) ||
        !try_points(check, &comparer, &samples, &outcome)) {
        return false;
    }
    if (!outcome.first) {
        return refuse_undefined(check, &comparer, typical);
    }
    const double *shown = outcome.witness ? outcome.witness : outcome.first;
    Finding finding;
    if (!(outcome.witness ? add_hint(check, &outcome) : !near || note_elsewhere(check, &comparer)) ||
        !compare_at(&comparer, shown, &finding)) {
        return false;
    }
    double digits = outcome.witness ? digits_apart(&comparer, finding) : 0;
    double gap = oracle_size(finding.oracle, comparer.node[DIFFERENCE], finding.element) * M_LN2 / M_LN10;
    if (finding.agreement == SIDES_DIFFER && (digits > 17 || gap < DBL_MIN_10_EXP)) {
        g_string_append_printf(check->notes, "\n  the sides differ by about 1e%.0f, too little to show in float64",
                               gap);
    }
    if (comparer.nearest->arithmetic->fell_back) {
        g_string_append(check->notes, "\n  part of this is computed only in float64, so about 10 digits were compared");
    }
    if (comparer.too_fine && !outcome.witness) {
        g_string_append(check->notes, "\n  it holds terms so small that only the first 1,000 digits were compared");
    }
    report_set(record, "_digits", value_number(digits > 17 ? 0 : digits));
    report_set(record, "_points", value_number(outcome.agreed));
    report_set(record, "_near", value_truth(near));
    return add_fields(check, record, shown, finding.oracle, comparer.node, check->left.value);
}

// Sides of different shapes are wrong at any point, but the right one may be just the other way round.
static bool check_shapes(Check *check, Record *record, const double *typical) {
    const Subject *subject = check->subject;
    Graph *graph = subject->graph;
    NodeId sides[] = {check->left_node, check->right.value.node}, turned = graph_transpose(graph, sides[RIGHT]);
    const Shape *wanted = graph_shape(graph, sides[LEFT]), *given = graph_shape(graph, sides[RIGHT]);
    Finding finding = {};
    g_auto(Comparer) comparer = {};
    if (shape_equal(wanted, graph_shape(graph, turned)) &&
        (!comparer_start(&comparer, subject, sides[LEFT], turned, typical, check->one_point) ||
         !compare_at(&comparer, typical, &finding))) {
        return false;
    }
    if (finding.agreement == SIDES_AGREE) {
        g_string_append(check->hint, transposed_words(graph, sides[LEFT]));
    } else {
        g_string_append_printf(check->hint, "yours has the wrong shape: it is %s, and should be %s",
                               shape_describe(given).text, shape_describe(wanted).text);
    }
    g_autoptr(Oracle) oracle = subject_oracle(subject, PRECISE_BITS, 2, sides);
    return oracle && subject_run(subject, oracle, typical) &&
           add_fields(check, record, typical, oracle, sides, check->right.value);
}

static bool lacks_derivative(void *context, Value leaf, const char *, Value *) {
    return leaf.kind != VALUE_NODE || !graph_node(context, leaf.node)->has_derivative;
}

static bool has_derivative(Graph *graph, Side side) {
    return !value_map_leaves(side.value, nullptr, lacks_derivative, graph, nullptr);
}

bool check_equation(const Subject *subject, Side left, Side right, Value *out) {
    Graph *graph = subject->graph;
    g_autoptr(GString) hint = g_string_new(""), notes = g_string_new("");
    bool backwards = has_derivative(graph, right) && !has_derivative(graph, left);
    Check check = {subject, backwards ? right : left, backwards ? left : right, .hint = hint, .notes = notes};
    if (!pair_sides(&check)) {
        return false;
    }
    NodeId answer = check.right_node ? check.right_node : check.right.value.node;
    check.one_point = subject->size == 0 || (subject->has_start && !graph_node(graph, answer)->open);
    g_autofree double *ordinary = g_new0(double, subject->size + 1);
    sample_ordinary(subject, 0, ordinary);
    const double *typical = subject->has_start ? subject->point : ordinary;
    g_auto(Value) report = report_new(&CHECK_KIND, subject);
    if (!(check.right_node ? check_values(&check, report.record, typical)
                           : check_shapes(&check, report.record, typical))) {
        return false;
    }
    *out = value_take(&report);
    return true;
}
