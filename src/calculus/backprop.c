// explain E at POINT: the backpropagation table.
#include "calculus/report.h"
#include "calculus/subject.h"
#include "calculus/textbook.h"
#include "print/show.h"
#include "simplify/simplify.h"

#include <string.h>

constexpr guint MOST_STAGES = 500;
constexpr int LONGEST_FORMULA = 200; // in names and numbers
constexpr double MOST_PRECISE_WORK = 1e6;
constexpr int SMALL_JACOBIAN = 9;

static void describe_backpropagation(GString *out, const Record *record, const Style *style) {
    const Record *nodes = record_get(record, "nodes").record;
    const List *labels = record_get(record, "_labels").list, *locals = record_get(record, "_locals").list;
    describe_point(g_string_append(out, "at "), record_get(record, "at"), style);
    describe_field(g_string_append(out, " the value is "), record, "value", style);
    describe_field(g_string_append(out, " and the gradient is "), record, "gradient", style);
    Columns columns = columns_new("lrlr");
    static const char *const headings[] = {"node", "value ↓", "local derivatives", "adjoint ↑"};
    for (size_t k = 0; k < G_N_ELEMENTS(headings); k++) {
        columns_cell(&columns, headings[k]);
    }
    for (int64_t row = 0; row < labels->count; row++) {
        columns_cell(&columns, labels->item[row].text->chars);
        for (int column = 0; column < 2; column++) {
            Value cells = record_get(nodes, column ? "adjoint" : "value");
            show_value_inline(columns_cell(&columns, ""),
                              cells.kind == VALUE_LIST ? cells.list->item[row] : value_number(cells.array->data[row]),
                              style);
            if (column == 0) {
                describe_point(columns_cell(&columns, ""), locals->item[row], style);
            }
        }
    }
    columns_finish(&columns, out);
    g_string_append(
        out, "\n  a node's adjoint sums, over the nodes that use it, their adjoint times their local derivative");
    describe_fixed(out, record, style);
}

static const RecordKind BACKPROPAGATION_KIND = {.name = "backpropagation", .describe = describe_backpropagation};

// The slope of one stage in one of its operands.
typedef struct {
    guint stage, operand;
} Local;

typedef struct {
    const Subject *subject;
    Stages stages;
    guint count;
    NodeId *labels; // a named node for each stage
    GArray *roots;  // the stages' values, then their adjoints, then the local derivatives
    GArray *locals;
} Table;

static NodeId written_at(const Table *table, guint k) {
    return g_array_index(table->stages.written, NodeId, k);
}

// v1, v2, ..., unless the user has such names.
static void choose_labels(Table *table) {
    const Subject *subject = table->subject;
    g_autoptr(GString) prefix = g_string_new("v");
    for (guint k = 0; k < table->count; k++) {
        NodeId id = written_at(table, k);
        if ((int)k < subject->leaf_count) {
            table->labels[k] = id;
            continue;
        }
        g_autofree char *label = g_strdup_printf("%s%u", prefix->str, k - subject->leaf_count + 1);
        if (subject_has_name(subject, label)) {
            g_string_append_c(prefix, 'v');
            k = subject->leaf_count - 1;
            continue;
        }
        table->labels[k] =
            graph_unknown(subject->graph, name_of(label), graph_new_serial(), *graph_shape(subject->graph, id));
    }
}

// Where a stage works on each element, its slope in an operand is one number for each of them.
static void add_locals(Table *table, guint k) {
    Graph *graph = table->subject->graph;
    NodeId stage = written_at(table, k);
    const Node *node = graph_node(graph, stage);
    g_autofree NodeId *old = g_new(NodeId, k), *copies = g_new(NodeId, k);
    g_autofree guint *positions = g_new(guint, k);
    int count = 0;
    for (int i = first_written_operand(node); i < node->arity; i++) {
        guint earlier = 0;
        while (earlier < k && written_at(table, earlier) != node->operand[i]) {
            earlier++;
        }
        bool is_new = earlier < k;
        for (int j = 0; j < count; j++) {
            is_new = is_new && positions[j] != earlier;
        }
        if (is_new) {
            positions[count] = earlier;
            old[count] = written_at(table, earlier);
            NodeId each = op_is_elementwise(node->op) ? graph_broadcast(graph, old[count], *node->shape) : old[count];
            copies[count++] = graph_variable(graph, nullptr, each);
        }
    }
    if (op_is_elementwise(node->op)) {
        NodeId operands[MAX_ELEMENT_ARITY] = {};
        for (int i = 0; i < node->arity; i++) {
            operands[i] = node->operand[i];
            for (int j = 0; j < count; j++) {
                operands[i] = node->operand[i] == old[j] ? copies[j] : operands[i];
            }
        }
        stage =
            graph_reduce_all(graph, OP_SUM, graph_elementwise(graph, node->op, operands[0], operands[1], operands[2]));
    } else {
        graph_substitute(graph, 1, &stage, count, old, copies);
    }
    for (int j = 0; j < count; j++) {
        const Shape *outer = graph_shape(graph, stage), *inner = graph_shape(graph, copies[j]);
        if (outer->rank == 0 ||
            (outer->rank + inner->rank <= 2 && shape_size(outer) * shape_size(inner) <= SMALL_JACOBIAN)) {
            NodeId slope = graph_derivative(graph, stage, copies[j]);
            g_array_append_val(table->roots, slope);
            g_array_append_val(table->locals, ((Local){k, positions[j]}));
        }
    }
}

static bool read_root(const Table *table, const Oracle *oracle, guint k, Value *out) {
    NodeId id = g_array_index(table->roots, NodeId, k);
    Array *array = array_new(table->subject->diag, *graph_shape(oracle->graph, id));
    if (array) {
        oracle_read(oracle, id, array->data);
        *out = value_array(array);
    }
    return array;
}

// A vector where all the stages are numbers, and otherwise a list.
static bool read_column(const Table *table, const Oracle *oracle, guint first, Value *out) {
    g_auto(Value) cells = value_list();
    bool numbers = true;
    for (guint k = 0; k < table->count; k++) {
        Value cell;
        if (!read_root(table, oracle, first + k, &cell)) {
            return false;
        }
        numbers = numbers && cell.kind == VALUE_NUMBER;
        list_add(cells.list, cell);
    }
    if (!numbers) {
        *out = value_take(&cells);
        return true;
    }
    g_autofree double *flat = g_new(double, table->count);
    value_flatten(cells, flat);
    return value_of_numbers(table->subject->diag, VECTOR(table->count), flat, out);
}

static void add_formulas(const Table *table, Record *record, Record *nodes) {
    Graph *graph = table->subject->graph;
    Value formulas = value_list(), labels = value_list();
    for (guint k = 0; k < table->count; k++) {
        NodeId whole = written_at(table, k), last_step = whole;
        graph_substitute(graph, 1, &last_step, (int)k, (const NodeId *)table->stages.written->data, table->labels);
        g_autoptr(GString) label = g_string_new("");
        say(label, graph, (int)k < table->subject->leaf_count ? "{l}" : "{l} = {s}",
            &(Holes){.HOLE('l') = table->labels[k], .HOLE('s') = last_step});
        list_add(labels.list, value_text(label->str));
        list_add(formulas.list, formula_size(graph, whole) <= LONGEST_FORMULA ? text_as_written(graph, whole)
                                                                              : value_text(label->str));
    }
    record_set(nodes, "formula", formulas);
    report_set(record, "_labels", labels);
}

static bool add_local_values(const Table *table, const Oracle *oracle, Record *record) {
    Value rows = value_list();
    report_set(record, "_locals", rows);
    for (guint k = 0; k < table->count; k++) {
        list_add(rows.list, value_record());
    }
    for (guint k = 0; k < table->locals->len; k++) {
        Local local = g_array_index(table->locals, Local, k);
        g_autofree char *name = g_strdup_printf("∂%s/∂%s", graph_node(oracle->graph, table->labels[local.stage])->name,
                                                graph_node(oracle->graph, table->labels[local.operand])->name);
        if (!read_root(table, oracle, 2 * table->count + k, report_field(rows.list->item[local.stage].record, name))) {
            return false;
        }
    }
    return true;
}

static bool fill_report(Table *table, NodeId function, Record *record) {
    const Subject *subject = table->subject;
    Graph *graph = subject->graph;
    choose_labels(table);
    g_array_append_vals(table->roots, table->stages.written->data, table->count);
    for (guint k = 0; k < table->count; k++) {
        // The unknowns' adjoints come from the formula as it stands, whose stable forms the copies would hide.
        NodeId adjoint = (int)k < subject->leaf_count ? graph_derivative(graph, function, subject->leaves[k])
                                                      : stage_adjoint(graph, &table->stages, k);
        g_array_append_val(table->roots, adjoint);
    }
    for (guint k = subject->leaf_count; k < table->count; k++) {
        add_locals(table, k);
    }
    NodeId *roots = (NodeId *)table->roots->data;
    g_autoptr(Oracle) oracle = subject_oracle(subject, PRECISE_BITS, (int)table->roots->len, roots);
    if (oracle && oracle_work(oracle) > MOST_PRECISE_WORK) {
        oracle_free(oracle);
        oracle = oracle_new(subject->diag, graph, FLOAT64_BITS, (int)table->roots->len, roots);
    }
    if (!oracle || !subject_run(subject, oracle, subject->point)) {
        return false;
    }
    if (!oracle_is_finite(oracle, roots[table->count - 1])) {
        return subject_refuse_undefined(subject, subject->point, function);
    }
    g_autofree double *gradient = g_new0(double, subject->size);
    for (int64_t k = 0, first = 0; k < subject->leaf_count; first += graph_size(graph, subject->leaves[k++])) {
        oracle_read(oracle, roots[table->count + k], gradient + first);
    }
    report_set(record, "at", value_copy(subject->start));
    report_set(record, "value", value_number(oracle_number(oracle, roots[table->count - 1], 0)));
    if (!subject_gradient_value(subject, gradient, report_field(record, "gradient"))) {
        return false;
    }
    Value nodes = value_record();
    report_set(record, "nodes", nodes);
    add_formulas(table, record, nodes.record);
    return read_column(table, oracle, 0, report_field(nodes.record, "value")) &&
           read_column(table, oracle, table->count, report_field(nodes.record, "adjoint")) &&
           add_local_values(table, oracle, record);
}

bool explain_backpropagation(const Subject *subject, NodeId function, Value *out) {
    Graph *graph = subject->graph;
    function = function_under(graph, without_copies(graph, function));
    if (!subject_needs_number(subject, function, "the backpropagation table")) {
        return false;
    }
    g_auto(Stages) stages = stages_of(graph, function, subject->leaf_count, subject->leaves);
    if (stages.written->len > MOST_STAGES) {
        return FAIL(subject->diag, subject->span, "this has %u nodes, and the table takes at most %u",
                    stages.written->len, MOST_STAGES) ||
               MEND(subject->diag, "explain a smaller part, or write `grad` for the gradient alone");
    }
    g_autofree NodeId *labels = g_new0(NodeId, stages.written->len);
    g_autoptr(GArray) roots = g_array_new(false, false, sizeof(NodeId)),
                      locals = g_array_new(false, false, sizeof(Local));
    Table table = {subject, stages, stages.written->len, labels, roots, locals};
    g_auto(Value) report = report_new(&BACKPROPAGATION_KIND, subject);
    if (!fill_report(&table, function, report.record)) {
        return false;
    }
    *out = value_take(&report);
    return true;
}
