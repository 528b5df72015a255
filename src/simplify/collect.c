#include "simplify/collect.h"

#include "graph/walk.h"
#include "simplify/algebra.h"

#include <math.h>

// A sum past these is written out and goes on as one kernel, which bounds the work for each node.
constexpr int MAX_DEPTH = 14;
constexpr int MAX_WEIGHT = 600;
constexpr int MAX_WEIGHT_IN_LARGE_GRAPH = 24;
constexpr int LARGE_GRAPH = 2000;

typedef struct {
    Sum *sum;       // its shape may be one that only broadcasts to the node's
    int uses;       // by nodes, or as the root
    int added_uses; // by sums and differences
} Entry;

typedef struct {
    Algebra *al;
    Graph *graph;
    const Walk *walk;
    Entry *entry;
    Form form;
} Collector;

static Entry *entry_of(const Collector *c, NodeId id) {
    return &c->entry[walk_position(c->walk, id)];
}

static Written written(const Collector *c, Sum *sum) {
    c->al->limit = c->al->budget;
    Sum *expanded = c->form == FORM_EXPANDED ? sum_expand(c->al, sum, MODE_PLAIN) : nullptr;
    return sum_write(c->al, expanded ? expanded : sum_shortest(c->al, sum));
}

static Written written_in_shape(const Collector *c, NodeId id) {
    const Node *node = graph_node(c->graph, id);
    Written result = written(c, entry_of(c, id)->sum);
    const Node *image = graph_node(c->graph, result.node);
    if (node->truth && image->op == OP_NUMBER && !image->name) {
        result.node = graph_truth(c->graph, image->value != 0);
    }
    result.node = graph_broadcast(c->graph, result.node, *node->shape);
    return result;
}

static Sum *as_leaf(const Collector *c, NodeId id) {
    const Node *node = graph_node(c->graph, id);
    g_autofree NodeId *operands = g_new0(NodeId, node->arity + MAX_ELEMENT_ARITY);
    bool is_elementwise = op_is_elementwise(node->op) && node->op != OP_UNIFORM;
    int64_t cost = node->op == OP_MATMUL || graph_is_transpose(c->graph, id) ? 1 : ATOM_COST;
    for (int k = 0; k < node->arity; k++) {
        NodeId operand = node->operand[k];
        Written part = is_elementwise ? written(c, entry_of(c, operand)->sum) : written_in_shape(c, operand);
        operands[k] = node->op == OP_DERIVATIVE && k == 1 ? operand : part.node;
        cost += node->op == OP_CALL && k == 0 ? 0 : part.cost;
    }
    NodeId image = is_elementwise ? graph_elementwise(c->graph, node->op, operands[0], operands[1], operands[2])
                                  : graph_rebuild(c->graph, node, operands);
    return sum_of_leaf(c->al, (Written){image, (int)MIN(cost, INT32_MAX)});
}

static bool is_addition(Op op) {
    return op == OP_ADD || op == OP_SUB;
}

// Adds up a whole chain at once; link by link, a long one would take quadratic time.
static Sum *added_up(const Collector *c, NodeId id) {
    typedef struct {
        NodeId id;
        int sign;
    } Pending;

    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(Pending));
    g_autoptr(GArray) terms = g_array_new(false, false, sizeof(Term));
    g_array_append_val(pending, ((Pending){id, 1}));
    for (guint i = 0; i < pending->len; i++) {
        Pending next = g_array_index(pending, Pending, i);
        const Sum *sum = entry_of(c, next.id)->sum;
        const Node *node = graph_node(c->graph, next.id);
        for (int k = 0; !sum && k < 2; k++) {
            g_array_append_val(pending,
                               ((Pending){node->operand[k], k && node->op == OP_SUB ? -next.sign : next.sign}));
        }
        for (int k = 0; sum && k < sum->count; k++) {
            Term term = sum->term[k];
            term.coefficient.top *= next.sign;
            g_array_append_val(terms, term);
        }
    }
    Sum *total = terms->len == 1 ? sum_of_term(c->al, g_array_index(terms, Term, 0))
                                 : sum_flattened(c->al, terms->len, (Term *)terms->data);
    // The numbers overflowed, so the links are kept as they are.
    for (guint i = pending->len; !total && i-- > 1;) {
        NodeId link = g_array_index(pending, Pending, i).id;
        Entry *entry = entry_of(c, link);
        entry->sum = entry->sum ? entry->sum : as_leaf(c, link);
    }
    return total;
}

// Comparisons, logic and the like, on plain numbers.
static Sum *folded(const Collector *c, const Node *node, Sum *const *operand) {
    Ratio value[MAX_ELEMENT_ARITY] = {WHOLE(0), WHOLE(0), WHOLE(0)};
    for (int k = 0; k < node->arity; k++) {
        if (!sum_is_ratio(operand[k], &value[k])) {
            return nullptr;
        }
    }
    if (node->op == OP_MAX || node->op == OP_MIN) {
        return operand[(ratio_compare(value[0], value[1]) < 0) == (node->op == OP_MAX)];
    }
    double result = op_apply(node->op, ratio_value(value[0]), ratio_value(value[1]), 0);
    return op_info[node->op].truth ? sum_of_ratio(c->al, WHOLE((int64_t)result)) : nullptr;
}

// The library's losses guard against `log(p) == -inf`, which is false wherever the logarithm is defined.
static bool asks_for_log_of_zero(const Graph *graph, const Node *comparison) {
    const Node *bound = graph_node(graph, comparison->operand[1]);
    bound = bound->op == OP_NEG ? graph_node(graph, bound->operand[0]) : bound;
    return graph_node(graph, graph_unmarked(graph, comparison->operand[0]))->op == OP_LOG && bound->op == OP_NUMBER &&
           isinf(bound->value);
}

static Sum *of_element_op(const Collector *c, NodeId id) {
    Algebra *al = c->al;
    const Node *node = graph_node(c->graph, id);
    Sum *operand[MAX_ELEMENT_ARITY] = {};
    for (int k = 0; k < MIN(node->arity, MAX_ELEMENT_ARITY); k++) {
        operand[k] = entry_of(c, node->operand[k])->sum;
    }
    Sum *a = operand[0], *b = operand[1];
    Ratio number;
    switch (node->op) {
    case OP_ADD:
    case OP_SUB: return added_up(c, id);
    case OP_MUL: return sum_mul(al, a, b);
    case OP_DIV: return sum_div(al, a, b);
    case OP_NEG: return sum_scale(al, a, WHOLE(-1));
    case OP_POW: return sum_power(al, a, b);
    case OP_IF:
        if (sum_is_ratio(a, &number)) {
            return number.top ? b : operand[2];
        }
        return b == operand[2] ? b : nullptr;
    case OP_AND:
    case OP_OR:
        // One operand that settles it is enough.
        for (int k = 0; k < 2; k++) {
            if (sum_is_ratio(operand[k], &number) && (number.top != 0) == (node->op == OP_OR)) {
                return sum_of_ratio(al, WHOLE(node->op == OP_OR));
            }
        }
        return folded(c, node, operand);
    case OP_EQ: return asks_for_log_of_zero(c->graph, node) ? sum_of_ratio(al, WHOLE(0)) : folded(c, node, operand);
    case OP_STOP: return nullptr;
    default: return node->arity == 1 && !node->truth ? sum_function(al, node->op, a) : folded(c, node, operand);
    }
}

static Sum *of_node(const Collector *c, NodeId id) {
    const Node *node = graph_node(c->graph, id);
    if (op_is_elementwise(node->op)) {
        return of_element_op(c, id);
    }
    if (node->op == OP_NUMBER && !node->name) {
        return sum_of_ratio(c->al, ratio_of_double(node->value));
    }
    c->al->has_e |= node->op == OP_CONSTANT && node->name == NAME("e");
    if (node->op == OP_VARIABLE && !graph_node(c->graph, c->walk->id[c->walk->count - 1])->has_derivative) {
        return entry_of(c, node->operand[0])->sum;
    }
    if (node->op == OP_VARIABLE) {
        return sum_of_leaf(c->al, (Written){id, ATOM_COST});
    }
    if (node->op != OP_VIEW) {
        return nullptr;
    }
    // Operations on elements broadcast by themselves.
    Sum *source = entry_of(c, node->operand[0])->sum;
    Written operand = written_in_shape(c, node->operand[0]);
    NodeId view = graph_unbroadcast(c->graph, graph_rebuild(c->graph, node, &operand.node));
    if (view == written(c, source).node) {
        return source;
    }
    return sum_of_leaf(c->al, (Written){view, operand.cost + 1});
}

NodeId collect_terms(Graph *graph, NodeId root, Form form, int64_t budget) {
    g_auto(Walk) walk = graph_walk(graph, 1, &root);
    g_autofree Entry *entries = g_new0(Entry, walk.count);
    g_auto(Algebra) al;
    algebra_init(&al, graph, budget);
    Collector c = {&al, graph, &walk, entries, form};
    for (int i = 0; i < walk.count; i++) {
        const Node *node = graph_node(graph, walk.id[i]);
        for (int k = 0; k < node->arity; k++) {
            entry_of(&c, node->operand[k])->uses++;
            entry_of(&c, node->operand[k])->added_uses += is_addition(node->op);
        }
    }
    int max_weight = walk.count > LARGE_GRAPH ? MAX_WEIGHT_IN_LARGE_GRAPH : MAX_WEIGHT;
    for (int i = 0; i < walk.count; i++) {
        NodeId id = walk.id[i];
        if (is_addition(graph_node(graph, id)->op) && entries[i].uses == 1 && entries[i].added_uses == 1) {
            continue;
        }
        Sum *sum = of_node(&c, id);
        sum = sum ? sum : as_leaf(&c, id);
        if (sum->weight > max_weight || sum->depth > MAX_DEPTH) {
            Written sealed = written(&c, sum);
            sum = sum_of_leaf(&al, sealed);
            // The node may be a kernel already, with all that lies under it.
            if (sum->depth > MAX_DEPTH) {
                g_hash_table_remove(al.kernels, GUINT_TO_POINTER(sealed.node));
                sum = sum_of_leaf(&al, sealed);
            }
        }
        entries[i].sum = sum;
    }
    return written_in_shape(&c, root).node;
}
