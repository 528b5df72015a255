// Follows a nan or an infinity back to the operation that made it.
#include "exec/oracle_parts.h"

#include "base/number.h"
#include "diff/lower.h"

#include <math.h>
#include <string.h>

constexpr uint32_t LONGEST_QUOTE = 60;

// Looks among a spot's operands for the worst number: a nan before an infinity.
typedef struct {
    const Oracle *oracle;
    const Node *node;
    int64_t element;
    Spot found;
    int badness;
} Search;

static void consider(Search *search, NodeId id, int64_t element) {
    double number = oracle_number(search->oracle, id, element);
    int badness = isnan(number) + !isfinite(number);
    if (badness > search->badness) {
        search->found = (Spot){id, element};
        search->badness = badness;
    }
}

static void consider_all(Search *search, NodeId id) {
    for (int64_t i = 0, size = graph_size(search->oracle->graph, id); i < size; i++) {
        consider(search, id, i);
    }
}

static void consider_flow(void *context, int operand, int64_t from, int64_t to) {
    Search *search = context;
    if (to == search->element) {
        consider(search, search->node->operand[operand], from);
    }
}

static int64_t operand_element(const Oracle *oracle, Spot spot, int k) {
    const Node *node = graph_node(oracle->graph, spot.id);
    return broadcast_source(graph_shape(oracle->graph, node->operand[k]), node->shape, spot.element);
}

static double operand_number(const Oracle *oracle, Spot spot, int k) {
    return oracle_number(oracle, graph_node(oracle->graph, spot.id)->operand[k], operand_element(oracle, spot, k));
}

// The spot that handed this one its trouble; its id is NO_NODE where the trouble starts here.
static Spot handed_by(const Oracle *oracle, Spot spot) {
    const Node *node = graph_node(oracle->graph, spot.id);
    Search search = {oracle, node, .element = spot.element};
    if (op_is_elementwise(node->op)) {
        for (int k = 0; k < node->arity; k++) {
            if (node->op != OP_IF || k == (operand_number(oracle, spot, 0) != 0 ? 1 : 2)) {
                consider(&search, node->operand[k], operand_element(oracle, spot, k));
            }
        }
    } else if (!oracle_each_flow(oracle, node, consider_flow, &search)) {
        for (int k = 0; k < node->arity; k++) {
            consider_all(&search, node->operand[k]);
        }
    }
    return search.found;
}

static void append_operand(GString *out, const Oracle *oracle, Spot spot, int k, bool bracket) {
    double number = operand_number(oracle, spot, k);
    g_string_append_printf(out, bracket && number < 0 ? "(%s)" : "%s", number_rounded(number + 0.0, 7).text);
}

// "`log` of -1", "0/0".
static void append_operation(GString *out, const Oracle *oracle, Spot spot) {
    const Node *node = graph_node(oracle->graph, spot.id);
    const char *name = op_info[node->op].name;
    if (!op_is_elementwise(node->op)) {
        g_string_append_printf(out, "this `%s`", name);
    } else if (node->arity == 2 && !g_ascii_isalpha(*name)) {
        append_operand(out, oracle, spot, 0, node->op == OP_POW);
        g_string_append_printf(out, node->op == OP_ADD || node->op == OP_SUB ? " %s " : "%s", name);
        append_operand(out, oracle, spot, 1, true);
    } else {
        g_string_append_printf(out, "`%s` of ", name);
        for (int k = 0; k < node->arity; k++) {
            g_string_append(out, k ? " and " : "");
            append_operand(out, oracle, spot, k, false);
        }
    }
}

static void append_bad_index(GString *out, const Oracle *oracle, const Node *node) {
    const Shape *whole = graph_shape(oracle->graph, node->operand[0]);
    for (int k = 1; k < node->arity; k++) {
        for (int64_t i = 0, size = graph_size(oracle->graph, node->operand[k]); i < size; i++) {
            double index = oracle_number(oracle, node->operand[k], i), extent = (double)whole->dim[k - 1];
            if (index != floor(index)) {
                g_string_append_printf(out, "index %s is not a whole number", number_exact(index).text);
                return;
            }
            if (index < 1 || index > extent) {
                g_string_append_printf(out, "index %s is out of range 1..%.0f", number_exact(index).text, extent);
                return;
            }
        }
    }
}

static const char *matrix_fault(Op op) {
    switch (op) {
    case OP_SOLVE:
    case OP_INV: return "is singular";
    case OP_LOGDET: return "has no positive determinant";
    case OP_CHOLESKY: return "is not symmetric and positive definite";
    case OP_EIGVALS:
    case OP_EIGVECS: return "is not symmetric";
    default: return nullptr;
    }
}

static bool overflowed(const Oracle *oracle, Spot spot) {
    const Node *node = graph_node(oracle->graph, spot.id);
    switch (node->op) {
    case OP_DIV: return operand_number(oracle, spot, 1) != 0;
    case OP_POW:
    case OP_GAMMA: return operand_number(oracle, spot, 0) != 0;
    default: return !op_info[node->op].steep;
    }
}

static void append_origin(GString *out, const Oracle *oracle, Spot spot) {
    const Node *node = graph_node(oracle->graph, spot.id);
    double number = oracle_number(oracle, spot.id, spot.element);
    if (node->op == OP_CALLBACK) {
        g_string_append(out, "the command inside has no answer here");
    } else if (!node->arity) {
        if (node->shape->rank) {
            g_string_append_printf(out, "element %" G_GINT64_FORMAT " of ", spot.element + 1);
        }
        g_string_append_printf(out, node->name ? "`%s`" : "%s", node->name ? node->name : "this");
        g_string_append_printf(out, " is %s", number_exact(number).text);
    } else if (node->op == OP_GATHER) {
        append_bad_index(out, oracle, node);
    } else if (isnan(number) && matrix_fault(node->op)) {
        g_string_append_printf(out, "the matrix given to `%s` %s", op_info[node->op].name, matrix_fault(node->op));
    } else {
        append_operation(out, oracle, spot);
        const char *infinite = overflowed(oracle, spot) ? " is too large for float64" : " is infinite";
        g_string_append(out, isnan(number) ? " is not a real number" : infinite);
    }
}

bool oracle_blame(Diag *blame, Graph *graph, Bindings bindings, NodeId root) {
    Diag ignored = {};
    g_autoptr(Oracle) oracle =
        lower_derivatives(&ignored, graph, 1, &root) ? oracle_new(&ignored, graph, FLOAT64_BITS, 1, &root) : nullptr;
    if (!oracle || !oracle_bind(&ignored, oracle, bindings) || !oracle_run(&ignored, oracle)) {
        return false;
    }
    Search search = {.oracle = oracle};
    consider_all(&search, root);
    Spot spot = search.found, last_nan = {};
    if (!spot.id) {
        return false;
    }
    Span span = NO_SPAN;
    for (Spot next = spot; next.id; next = handed_by(oracle, spot)) {
        spot = next;
        last_nan = isnan(oracle_number(oracle, spot.id, spot.element)) ? spot : last_nan;
        Span written = graph_node(graph, spot.id)->span;
        span =
            written.source && (!span.source || span.source->is_library || !written.source->is_library) ? written : span;
    }
    g_autoptr(GString) cause = g_string_new("");
    if (last_nan.id && last_nan.id != spot.id) {
        append_operation(cause, oracle, last_nan);
        g_string_append(cause, " has no value, and the infinity arises ");
        uint32_t length = span.end - span.start;
        if (span.source && length <= LONGEST_QUOTE && !memchr(span.source->text + span.start, '\n', length)) {
            g_string_append_printf(cause, "in `%.*s`, where ", SPAN_TEXT(span));
        } else {
            g_string_append(cause, "where ");
        }
    }
    append_origin(cause, oracle, spot);
    diag_set(blame, span, "%s", cause->str);
    return true;
}
