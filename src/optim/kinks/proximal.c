// The proximal map of an objective's abs terms is soft thresholding, and that of a norm shrinks its whole group.
#include "diff/lower.h"
#include "exec/program.h"
#include "graph/walk.h"
#include "optim/constrained/selection.h"
#include "optim/kinks/kinks.h"
#include "optim/method.h"

typedef struct {
    const Problem *problem;
    Proximal *out;
    enum Penalty : uint8_t { PENALTY_NONE, PENALTY_AT_ZERO, PENALTY_OTHER } * penalties; // by unknown
} Splitter;

// What the objective gains for each unit of each element of the term, flat; NO_NODE where that is not fixed.
static bool find_weights(Diag *diag, const Problem *problem, NodeId term, NodeId *weights) {
    Graph *graph = problem->graph;
    NodeId stand_in = graph_input(graph, nullptr, *graph_shape(graph, term)), objective = problem->objective;
    graph_substitute(graph, 1, &objective, 1, &term, &stand_in);
    NodeId slope = flattened(graph, graph_derivative(graph, objective, stand_in));
    if (!lower_derivatives(diag, graph, 1, &slope)) {
        return false;
    }
    *weights = graph_depends_on(graph, slope, problem->x) || graph_depends_on(graph, slope, stand_in) ? NO_NODE : slope;
    return true;
}

static bool is_all_zero(Graph *graph, NodeId node) {
    g_autoptr(Array) numbers = nullptr;
    bool is_zero = !graph_node(graph, node)->open && graph_evaluate(&(Diag){}, graph, 1, &node, &numbers);
    for (int64_t k = 0; is_zero && k < numbers->size; k++) {
        is_zero = numbers->data[k] == 0;
    }
    return is_zero;
}

// One map after another is the map of the sum only where the later is an abs or a norm about 0, and so the earlier.
static bool claim(Splitter *self, const Selection *selection, bool is_group) {
    bool is_at_zero = is_all_zero(self->problem->graph, selection->offset);
    for (int64_t k = 0; k < selection->index->size; k++) {
        enum Penalty earlier = self->penalties[(int64_t)selection->index->data[k] - 1];
        if (earlier == PENALTY_OTHER || (earlier == PENALTY_AT_ZERO && !is_at_zero) ||
            (is_group && selection->slope->data[k] != selection->slope->data[0])) {
            return false;
        }
    }
    for (int64_t k = 0; k < selection->index->size; k++) {
        self->penalties[(int64_t)selection->index->data[k] - 1] =
            is_at_zero && !is_group ? PENALTY_AT_ZERO : PENALTY_OTHER;
    }
    return true;
}

static NodeId shrink_groups(Graph *graph, const Node *norm, NodeId v, NodeId weights, NodeId steps) {
    Shape shape = *graph_shape(graph, norm->operand[0]), kept = shape_reduce(&shape, norm->axes, true);
    v = graph_reshape(graph, v, shape);
    NodeId lengths = graph_reshape(graph, graph_reduce(graph, OP_NORM, v, norm->axes), kept);
    NodeId amounts =
        graph_binary(graph, OP_MUL, graph_reshape(graph, weights, kept), graph_reshape(graph, steps, shape));
    NodeId lost = graph_binary(graph, OP_MUL, v, graph_binary(graph, OP_DIV, amounts, lengths));
    return flattened(graph, graph_if(graph, graph_binary(graph, OP_GT, lengths, amounts),
                                     graph_binary(graph, OP_SUB, v, lost), graph_number(graph, 0)));
}

static void add_map(Splitter *self, const Node *term, const Selection *selection, NodeId weights) {
    Graph *graph = self->problem->graph;
    Proximal *out = self->out;
    NodeId centre = selection_invert(graph, selection, graph_number(graph, 0));
    NodeId v = graph_binary(graph, OP_SUB, selection_take(graph, selection, out->map), centre);
    NodeId steps = graph_binary(graph, OP_MUL, selection_take(graph, selection, out->step),
                                graph_unary(graph, OP_ABS, graph_data(graph, nullptr, selection->slope)));
    v = term->op == OP_ABS ? soft_threshold(graph, v, graph_binary(graph, OP_MUL, weights, steps))
                           : shrink_groups(graph, term, v, weights, steps);
    out->map = selection_put(graph, selection, out->map, graph_binary(graph, OP_ADD, v, centre));
}

static bool split_term(Diag *diag, Splitter *self, NodeId id) {
    const Problem *problem = self->problem;
    Graph *graph = problem->graph;
    const Node *term = graph_node(graph, id);
    g_auto(Selection) selection = {};
    NodeId weights = NO_NODE;
    if (!selection_find(diag, problem, term->operand[0], &selection) ||
        (selection.index && !find_weights(diag, problem, id, &weights))) {
        return false;
    }
    if (weights && claim(self, &selection, term->op == OP_NORM)) {
        add_map(self, term, &selection, weights);
        graph_substitute(graph, 1, &self->out->smooth, 1, &id, (NodeId[]){graph_fill(graph, 0, *term->shape)});
        return true;
    }
    // Any other norm is smooth nearly everywhere, so the gradient can keep it.
    return term->op == OP_NORM ||
           FAIL(diag, term->span,
                "this `abs` has no simple proximal map: that needs a fixed weight, and each unknown alone and once, as "
                "in `l1(w)` or `abs(w - c)`") ||
           MEND(diag, "leave out `with`: the default optimizer takes any such term");
}

bool proximal_split(Diag *diag, const Problem *problem, Proximal *out) {
    Graph *graph = problem->graph;
    *out = (Proximal){problem->objective, problem->x, graph_input(graph, NAME("step"), VECTOR(problem->size))};
    Problem alone = *problem;
    alone.constraint_count = 0;
    g_autoptr(GArray) kinks = kinks_find(&alone, nullptr);
    g_autofree enum Penalty *penalties = g_new0(enum Penalty, problem->size + 1);
    Splitter splitter = {problem, out, penalties};
    static const Op in_turn[] = {OP_ABS, OP_NORM};
    for (size_t turn = 0; turn < G_N_ELEMENTS(in_turn); turn++) {
        for (guint k = 0; k < kinks->len; k++) {
            NodeId term = g_array_index(kinks, Kink, k).node;
            if (graph_node(graph, term)->op == in_turn[turn] && !split_term(diag, &splitter, term)) {
                return false;
            }
        }
    }
    return true;
}
