#include "exec/oracle_parts.h"

#include "base/interrupt.h"
#include "diff/lower.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void apply_to_elements(Oracle *oracle, const Node *node, const int *operands, Reals out) {
    Reals values[MAX_ELEMENT_ARITY] = {};
    const Shape *shapes[MAX_ELEMENT_ARITY] = {};
    int64_t sizes[MAX_ELEMENT_ARITY] = {}, size = shape_size(node->shape);
    for (int k = 0; k < node->arity; k++) {
        values[k] = oracle->values[operands[k]];
        shapes[k] = graph_shape(oracle->graph, node->operand[k]);
        sizes[k] = shape_size(shapes[k]);
    }
    for (int64_t i = 0; i < size; i++) {
        const Real *at[MAX_ELEMENT_ARITY] = {};
        for (int k = 0; k < node->arity; k++) {
            at[k] = real_at(values[k], sizes[k] == size ? i : broadcast_source(shapes[k], node->shape, i));
        }
        oracle->arithmetic->apply(oracle->arithmetic, node->op, real_at(out, i), at[0], at[1], at[2]);
    }
}

// Combines each element that flows into the result with what is there.
typedef struct {
    Oracle *oracle;
    const Node *node;
    Reals out;
    Op combine;  // STOP replaces it
    Reals shift; // where set, each element is taken as exp(element - shift)
    int operand; // whose `values` are at hand
    Reals values;
} Fold;

static void fold_element(void *context, int operand, int64_t from, int64_t to) {
    Fold *fold = context;
    Arithmetic *arithmetic = fold->oracle->arithmetic;
    if (!fold->values.bytes || operand != fold->operand) {
        fold->operand = operand;
        fold->values = oracle_values(fold->oracle, fold->node->operand[operand]);
    }
    const Real *element = real_at(fold->values, from);
    if (fold->shift.bytes) {
        Real *term = real_at(fold->oracle->scratch, 0);
        real_binary(arithmetic, OP_SUB, term, element, real_at(fold->shift, to));
        real_unary(arithmetic, OP_EXP, term, term);
        element = term;
    }
    real_binary(arithmetic, fold->combine, real_at(fold->out, to), element, real_at(fold->out, to));
}

static bool fold_flows(Fold fold, double start) {
    reals_fill(fold.oracle->arithmetic, fold.out, shape_size(fold.node->shape), start);
    return oracle_each_flow(fold.oracle, fold.node, fold_element, &fold);
}

static bool log_sum_exp(Diag *diag, Oracle *oracle, const Node *node, Reals out) {
    Arithmetic *arithmetic = oracle->arithmetic;
    int64_t size = shape_size(node->shape);
    g_auto(Reals) largest = {};
    if (!reals_new(diag, arithmetic, size, &largest)) {
        return false;
    }
    fold_flows((Fold){oracle, node, largest, .combine = OP_MAX}, -INFINITY);
    for (int64_t i = 0; i < size; i++) {
        if (isinf(arithmetic->log2_size(real_at(largest, i)))) {
            arithmetic->set(real_at(largest, i), 0);
        }
    }
    fold_flows((Fold){oracle, node, out, .combine = OP_ADD, .shift = largest}, 0);
    for (int64_t i = 0; i < size; i++) {
        real_unary(arithmetic, OP_LOG, real_at(out, i), real_at(out, i));
        real_binary(arithmetic, OP_ADD, real_at(out, i), real_at(out, i), real_at(largest, i));
    }
    return true;
}

static void running_sums(Oracle *oracle, const Node *node, Reals out) {
    Reals a = oracle_values(oracle, node->operand[0]);
    int64_t strides[MAX_RANK], size = shape_size(node->shape), extent = node->shape->dim[node->axis];
    shape_strides(node->shape, strides);
    int64_t stride = strides[node->axis];
    for (int64_t n = 0; n < size; n++) {
        int64_t i = node->reversed ? size - 1 - n : n;
        if (n / stride % extent == 0) {
            real_copy(oracle->arithmetic, real_at(out, i), real_at(a, i));
        } else {
            const Real *so_far = real_at(out, node->reversed ? i + stride : i - stride);
            real_binary(oracle->arithmetic, OP_ADD, real_at(out, i), so_far, real_at(a, i));
        }
    }
}

typedef struct {
    const Arithmetic *arithmetic;
    Reals row;
} Sorting;

static int compare_positions(const void *first, const void *second, void *context) {
    const Sorting *sorting = context;
    double i = *(const double *)first, j = *(const double *)second;
    const Real *a = real_at(sorting->row, (int64_t)i), *b = real_at(sorting->row, (int64_t)j);
    typeof(sorting->arithmetic->holds) holds = sorting->arithmetic->holds;
    int order = holds(OP_NE, a, a) - holds(OP_NE, b, b) + holds(OP_GT, a, b) - holds(OP_LT, a, b);
    return order ? order : (i > j) - (i < j);
}

static bool sort_rows(Diag *diag, Oracle *oracle, const Node *node, Reals out) {
    int64_t width = node->shape->rank ? node->shape->dim[node->shape->rank - 1] : 1;
    double *order = doubles_new(diag, width);
    if (!order) {
        return false;
    }
    for (int64_t first = 0; first < shape_size(node->shape); first += width) {
        Sorting sorting = {oracle->arithmetic, reals_from(oracle_values(oracle, node->operand[0]), first)};
        for (int64_t i = 0; i < width; i++) {
            order[i] = (double)i;
        }
        qsort_r(order, width, sizeof *order, compare_positions, &sorting);
        for (int64_t i = 0; i < width; i++) {
            oracle->arithmetic->set(real_at(out, first + i), order[i] + 1);
        }
    }
    free(order);
    return true;
}

static void load_decimals(const Oracle *oracle, Reals out, int64_t count, const double *numbers) {
    for (int64_t i = 0; i < count; i++) {
        oracle->arithmetic->set_decimal(real_at(out, i), numbers[i]);
    }
}

static bool call_back(Diag *diag, Oracle *oracle, const Node *node, Reals out) {
    int64_t size = shape_size(node->shape), used = size;
    for (int k = 0; k < node->arity; k++) {
        used += graph_size(oracle->graph, node->operand[k]);
    }
    double *numbers = doubles_new(diag, used);
    if (!numbers) {
        return false;
    }
    g_autofree const double **operands = g_new(const double *, node->arity + 1);
    used = size;
    for (int k = 0; k < node->arity; k++) {
        operands[k] = numbers + used;
        oracle_read(oracle, node->operand[k], numbers + used);
        used += graph_size(oracle->graph, node->operand[k]);
    }
    node->callback->run(node->callback, operands, numbers);
    load_decimals(oracle, out, size, numbers);
    oracle->arithmetic->fell_back = true;
    free(numbers);
    return true;
}

static void load_constant(Arithmetic *arithmetic, Name name, Real *out) {
    if (strcmp(name, "pi") == 0) {
        arithmetic->set_pi(out);
    } else {
        arithmetic->set(out, 1);
        real_unary(arithmetic, OP_EXP, out, out);
    }
}

static bool compute(Diag *diag, Oracle *oracle, const Node *node, const int *operands, Reals out) {
    if (op_is_elementwise(node->op)) {
        apply_to_elements(oracle, node, operands, out);
        return true;
    }
    Fold fold = {oracle, node, out, .combine = OP_STOP};
    double start = NAN;
    switch (node->op) {
    case OP_NUMBER: load_decimals(oracle, out, 1, &node->value); return true;
    case OP_DATA: load_decimals(oracle, out, node->array->size, node->array->data); return true;
    case OP_CONSTANT: load_constant(oracle->arithmetic, node->name, real_at(out, 0)); return true;
    case OP_RANGE:
        for (int64_t i = 0; i < node->shape->dim[0]; i++) {
            oracle->arithmetic->set_decimal(real_at(out, i), node->value + (double)i);
        }
        return true;
    case OP_UNKNOWN:
    case OP_INPUT:
    case OP_DERIVATIVE: return FAIL(diag, node->span, "`%s` has no value", node->name ? node->name : "this");
    case OP_LOGSUMEXP: return log_sum_exp(diag, oracle, node, out);
    case OP_CUMSUM: running_sums(oracle, node, out); return true;
    case OP_ARGSORT: return sort_rows(diag, oracle, node, out);
    case OP_CALLBACK: return call_back(diag, oracle, node, out);
    case OP_SUM:
    case OP_UNVIEW:
    case OP_SCATTER: fold.combine = OP_ADD, start = 0; break;
    case OP_PRODUCT: fold.combine = OP_MUL, start = 1; break;
    case OP_LARGEST: fold.combine = OP_MAX, start = -INFINITY; break;
    case OP_SMALLEST: fold.combine = OP_MIN, start = INFINITY; break;
    case OP_NORM: fold.combine = OP_HYPOT, start = 0; break;
    default: break;
    }
    return fold_flows(fold, start) || oracle_linear_algebra(diag, oracle, node, out);
}

Oracle *oracle_new(Diag *diag, const Graph *graph, int bits, int count, const NodeId *roots) {
    g_autoptr(Oracle) oracle = g_new0(Oracle, 1);
    oracle->graph = graph;
    oracle->walk = graph_walk(graph, count, roots);
    oracle->values = g_new0(Reals, oracle->walk.count);
    oracle->changed = g_new0(bool, oracle->walk.count);
    oracle->bound = g_new0(bool, oracle->walk.count);
    GArray *operands = g_array_sized_new(false, false, sizeof(int), 2 * oracle->walk.count + 1);
    for (int at = 0; at < oracle->walk.count; at++) {
        const Node *node = graph_node(graph, oracle->walk.id[at]);
        for (int k = 0; k < node->arity; k++) {
            g_array_append_vals(operands, &(int){walk_position(&oracle->walk, node->operand[k])}, 1);
        }
    }
    oracle->operands = (int *)g_array_free(operands, false);
    oracle->arithmetic = arithmetic_new(diag, bits);
    if (!oracle->arithmetic || !reals_new(diag, oracle->arithmetic, SCRATCH_COUNT, &oracle->scratch)) {
        return nullptr;
    }
    return g_steal_pointer(&oracle);
}

void oracle_free(Oracle *oracle) {
    if (!oracle) {
        return;
    }
    for (int at = 0; at < oracle->walk.count; at++) {
        reals_clear(&oracle->values[at]);
    }
    reals_clear(&oracle->scratch);
    walk_clear(&oracle->walk);
    g_free(oracle->operands);
    g_free(oracle->values);
    g_free(oracle->changed);
    g_free(oracle->bound);
    g_free(oracle->last_user);
    g_free(oracle->arithmetic);
    g_free(oracle);
}

static bool make_room(Diag *diag, Oracle *oracle, int at) {
    return oracle->values[at].bytes ||
           reals_new(diag, oracle->arithmetic, graph_size(oracle->graph, oracle->walk.id[at]), &oracle->values[at]);
}

bool oracle_bind(Diag *diag, Oracle *oracle, Bindings bindings) {
    for (int k = 0; k < bindings.count; k++) {
        int at = walk_position(&oracle->walk, bindings.nodes[k]);
        if (at < 0) {
            continue;
        }
        if (!make_room(diag, oracle, at)) {
            return false;
        }
        load_decimals(oracle, oracle->values[at], graph_size(oracle->graph, bindings.nodes[k]), bindings.numbers[k]);
        oracle->bound[at] = oracle->changed[at] = true;
    }
    return true;
}

bool oracle_run(Diag *diag, Oracle *oracle) {
    const int *next = oracle->operands;
    for (int at = 0; at < oracle->walk.count; at++) {
        const Node *node = graph_node(oracle->graph, oracle->walk.id[at]);
        const int *operands = next;
        next += node->arity;
        bool stale = !oracle->values[at].bytes;
        for (int k = 0; !stale && k < node->arity; k++) {
            stale = oracle->changed[operands[k]];
        }
        if (!stale || oracle->bound[at]) {
            continue;
        }
        if (!interrupt_check(diag) || !make_room(diag, oracle, at) ||
            !compute(diag, oracle, node, operands, oracle->values[at])) {
            return false;
        }
        oracle->changed[at] = true;
        for (int k = 0; oracle->last_user && k < node->arity; k++) {
            if (oracle->last_user[operands[k]] == at) {
                reals_clear(&oracle->values[operands[k]]);
            }
        }
    }
    for (int at = 0; at < oracle->walk.count; at++) {
        oracle->changed[at] = false;
    }
    return interrupt_check(diag);
}

void oracle_read(const Oracle *oracle, NodeId id, double *numbers) {
    Reals values = oracle_values(oracle, id);
    for (int64_t i = 0, size = graph_size(oracle->graph, id); i < size; i++) {
        numbers[i] = oracle->arithmetic->get(real_at(values, i));
    }
}

static void keep_only(Oracle *oracle, int count, const NodeId *roots) {
    oracle->last_user = g_new0(int, oracle->walk.count);
    for (int at = 0; at < oracle->walk.count; at++) {
        const Node *node = graph_node(oracle->graph, oracle->walk.id[at]);
        for (int k = 0; k < node->arity; k++) {
            oracle->last_user[walk_position(&oracle->walk, node->operand[k])] = at;
        }
    }
    for (int k = 0; k < count; k++) {
        oracle->last_user[walk_position(&oracle->walk, roots[k])] = INT_MAX;
    }
}

bool oracle_evaluate_in(Diag *diag, Graph *graph, int bits, Bindings bindings, int count, const NodeId *roots,
                        Array **results) {
    g_autofree NodeId *lowered = g_memdup2(roots, count * sizeof *roots);
    g_autoptr(Oracle) oracle =
        lower_derivatives(diag, graph, count, lowered) ? oracle_new(diag, graph, bits, count, lowered) : nullptr;
    if (!oracle) {
        return false;
    }
    keep_only(oracle, count, lowered);
    if (!oracle_bind(diag, oracle, bindings) || !oracle_run(diag, oracle)) {
        return false;
    }
    for (int k = 0; k < count; k++) {
        results[k] = array_new(diag, *graph_shape(graph, lowered[k]));
        if (!results[k]) {
            while (k--) {
                g_clear_pointer(&results[k], array_unref);
            }
            return false;
        }
        results[k]->truth = graph_node(graph, roots[k])->truth;
        oracle_read(oracle, lowered[k], results[k]->data);
    }
    return true;
}

bool oracle_evaluate(Diag *diag, Graph *graph, Bindings bindings, int count, const NodeId *roots, Array **results) {
    return oracle_evaluate_in(diag, graph, FLOAT64_BITS, bindings, count, roots, results);
}
