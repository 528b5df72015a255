#include "optim/rule.h"

#include "exec/program.h"
#include "graph/walk.h"
#include "optim/objective.h"
#include "optim/vector.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Subnormal numbers are slow, and a decaying average sticks at the smallest of them. So now and then, whatever could
// reach them before the next time is set to zero.
constexpr int64_t STEPS_BETWEEN_FLUSHES = 1024;
constexpr double NEGLIGIBLE = 1e-250;
// A length below this loses digits when it is squared.
constexpr double SHORTEST_SQUARED = 1e-150;

// The carried numbers, in this order, then the states, then the powers.
enum { SLOT_X, SLOT_T, SLOT_EPOCH, SLOT_STATES };
// The outputs that follow them.
enum { SEEN_VALUE, SEEN_GRADIENT_SQUARED, SEEN_MOVE_SQUARED, SEEN_STOP, SEEN_COUNT };

// base^(slope*t + offset), kept as a running product because `pow` would cost more than a small step.
typedef struct {
    NodeId node, input;
    double base, slope, offset;
} Power;

typedef struct {
    const Problem *problem;
    Program *program;
} Compiled;

typedef struct {
    RuleView view;
    GArray *states; // RuleState, as traced on the first problem
    GArray *powers;
    Compiled compiled[2];
    const Compiled *at_hand;
    int slots;
    int64_t *size;   // of each slot
    double **memory; // two buffers for each slot; one of x's is the run's own, and is left null
    double **now;    // the slots, then the problem's inputs
    double **next;   // the slots, then `seen`
    double seen[SEEN_COUNT];
    int64_t flushed_at;
} Stepper;

static NodeId sum_of_squares(Graph *graph, NodeId a) {
    return graph_reduce_all(graph, OP_SUM, graph_binary(graph, OP_MUL, a, a));
}

bool rule_view(Diag *diag, const Rule *rule, const Problem *problem, double clip, RuleView *view) {
    Graph *graph = problem->graph;
    view->problem = problem;
    view->proximal = (Proximal){.smooth = problem->objective};
    if (rule->uses_prox && !proximal_split(diag, problem, &view->proximal)) {
        return false;
    }
    view->t = view->t ? view->t : graph_input(graph, NAME("t"), SCALAR);
    view->epoch = view->epoch ? view->epoch : graph_input(graph, NAME("epoch"), SCALAR);
    view->g = problem_gradient(problem, view->proximal.smooth);
    if (clip > 0) {
        NodeId length = graph_unary(graph, OP_SQRT, sum_of_squares(graph, view->g));
        NodeId most = graph_number(graph, clip);
        NodeId factor = graph_binary(graph, OP_DIV, most, graph_binary(graph, OP_MAX, length, most));
        view->g = graph_binary(graph, OP_MUL, view->g, factor);
    }
    return true;
}

// The part of the gradient that a step could follow: all of it, but for the constraints and the kinks.
static NodeId unbalanced_gradient(const RuleView *view) {
    const Problem *problem = view->problem;
    Graph *graph = problem->graph;
    NodeId gradient = problem_gradient(problem, view->proximal.smooth);
    if (!view->proximal.map && !problem->projection) {
        return gradient;
    }
    NodeId end = graph_binary(graph, OP_SUB, problem->x, gradient);
    if (view->proximal.map) {
        NodeId map = view->proximal.map;
        graph_substitute(graph, 1, &map, 2, (NodeId[]){problem->x, view->proximal.step},
                         (NodeId[]){end, graph_fill(graph, 1, VECTOR(problem->size))});
        end = map;
    }
    return graph_binary(graph, OP_SUB, problem->x,
                        problem->projection ? problem_at(problem, problem->projection, end) : end);
}

// Reads a number as slope*t + offset.
static bool read_line(const Graph *graph, NodeId id, NodeId t, int depth, double *slope, double *offset) {
    id = graph_unmarked(graph, id);
    const Node *node = graph_node(graph, id);
    *slope = id == t;
    *offset = node->has_value ? node->value : 0;
    if (id == t || node->has_value) {
        return true;
    }
    double slopes[2];
    double offsets[2];
    if (depth == 0 || node->op > OP_DIV || !read_line(graph, node->operand[0], t, depth - 1, &slopes[0], &offsets[0]) ||
        !read_line(graph, node->operand[1], t, depth - 1, &slopes[1], &offsets[1])) {
        return false;
    }
    *offset = op_apply(node->op, offsets[0], offsets[1], 0);
    if (node->op == OP_MUL) {
        *slope = slopes[0] * offsets[1] + slopes[1] * offsets[0];
        return slopes[0] == 0 || slopes[1] == 0;
    }
    *slope = op_apply(node->op, slopes[0], node->op == OP_DIV ? offsets[1] : slopes[1], 0);
    return node->op != OP_DIV || slopes[1] == 0;
}

static void find_powers(Stepper *stepper, Graph *graph, int count, const NodeId *roots) {
    constexpr int DEPTH = 4;
    NodeId t = stepper->view.t;
    g_auto(Walk) walk = graph_walk_from(graph, t, count, roots);
    for (int i = 0; i < walk.count; i++) {
        const Node *node = graph_node(graph, walk.id[i]);
        Power power = {.node = walk.id[i]};
        double drift = 0;
        // Only one that falls from at most 1 can neither overflow nor come back from zero.
        if (node->op == OP_POW && node->shape->rank == 0 &&
            read_line(graph, node->operand[0], t, DEPTH, &drift, &power.base) && drift == 0 && power.base > 0 &&
            power.base < 1 && read_line(graph, node->operand[1], t, DEPTH, &power.slope, &power.offset) &&
            power.slope > 0 && power.slope + power.offset >= 0) {
            power.input = graph_input(graph, nullptr, SCALAR);
            g_array_append_val(stepper->powers, power);
        }
    }
}

static void carry_powers(const Stepper *stepper, Graph *graph, int first_slot, NodeId *inputs, NodeId *outputs) {
    int count = (int)stepper->powers->len;
    g_autofree NodeId *nodes = g_new(NodeId, count);
    for (int k = 0; k < count; k++) {
        const Power *power = &g_array_index(stepper->powers, Power, k);
        nodes[k] = power->node;
        inputs[first_slot + k] = power->input;
        NodeId next = graph_binary(graph, OP_MUL, power->input, graph_number(graph, pow(power->base, power->slope)));
        outputs[first_slot + k] = graph_if(graph, graph_binary(graph, OP_LT, next, graph_number(graph, NEGLIGIBLE)),
                                           graph_number(graph, 0), next);
    }
    if (count > 0) {
        graph_substitute(graph, first_slot, outputs, count, nodes, inputs + first_slot);
    }
}

static int64_t expected_runs(const Run *run) {
    constexpr double RUNS_A_SECOND = 1e7; // of the smallest step
    Budget budget = run->options->budget;
    if (budget.unit == BUDGET_NONE || run->options->until.given) {
        return 0;
    }
    return budget.unit == BUDGET_SECONDS ? (int64_t)fmin(budget.amount * RUNS_A_SECOND, 0x1p61) : run->most_steps;
}

static void add_seen(const RuleView *view, NodeId next, NodeId *seen) {
    const Problem *problem = view->problem;
    Graph *graph = problem->graph;
    seen[SEEN_VALUE] = problem->objective;
    seen[SEEN_GRADIENT_SQUARED] = sum_of_squares(graph, unbalanced_gradient(view));
    seen[SEEN_MOVE_SQUARED] = sum_of_squares(graph, graph_binary(graph, OP_SUB, next, problem->x));
    NodeId size =
        graph_binary(graph, OP_ADD, graph_unary(graph, OP_ABS, seen[SEEN_VALUE]), seen[SEEN_GRADIENT_SQUARED]);
    seen[SEEN_STOP] = graph_unary(graph, OP_NOT, graph_binary(graph, OP_LT, size, graph_number(graph, INFINITY)));
}

static bool compile(Stepper *stepper, Run *run, Compiled *compiled) {
    const Problem *problem = run->problem;
    Graph *graph = problem->graph;
    Rule *rule = run->options->optimizer.context;
    RuleView *view = &stepper->view;
    bool is_first = compiled == stepper->compiled;
    g_autoptr(GArray) states = is_first ? g_array_ref(stepper->states) : g_array_copy(stepper->states);
    NodeId next = NO_NODE;
    if (!rule_view(run->diag, rule, problem, run->options->clip, view) || !rule->trace(rule, view, states, &next)) {
        return false;
    }
    int powers_slot = SLOT_STATES + (int)states->len;
    g_autofree NodeId *roots = g_new(NodeId, powers_slot);
    roots[SLOT_X] = problem_landing(problem, next);
    roots[SLOT_T] = graph_binary(graph, OP_ADD, view->t, graph_number(graph, 1));
    roots[SLOT_EPOCH] = graph_binary(graph, OP_ADD, view->epoch, graph_number(graph, 1));
    for (guint k = 0; k < states->len; k++) {
        const RuleState *state = &g_array_index(states, RuleState, k);
        roots[SLOT_STATES + k] = graph_broadcast(graph, state->next, *graph_shape(graph, state->input));
    }
    if (is_first) {
        find_powers(stepper, graph, powers_slot, roots);
        stepper->slots = powers_slot + (int)stepper->powers->len;
    }
    int slots = stepper->slots;
    g_autofree NodeId *inputs = g_new(NodeId, slots + problem->inputs.count);
    g_autofree NodeId *outputs = g_new(NodeId, slots + SEEN_COUNT);
    memcpy(outputs, roots, powers_slot * sizeof *roots);
    inputs[SLOT_X] = problem->x;
    inputs[SLOT_T] = view->t;
    inputs[SLOT_EPOCH] = view->epoch;
    for (guint k = 0; k < states->len; k++) {
        inputs[SLOT_STATES + k] = g_array_index(states, RuleState, k).input;
    }
    for (int k = 0; k < problem->inputs.count; k++) {
        inputs[slots + k] = problem->inputs.nodes[k];
    }
    carry_powers(stepper, graph, powers_slot, inputs, outputs);
    add_seen(view, outputs[SLOT_X], outputs + slots);
    ProgramSpec spec = {.input_count = slots + problem->inputs.count,
                        .inputs = inputs,
                        .output_count = slots + SEEN_COUNT,
                        .outputs = outputs,
                        .carried = slots,
                        .has_stop = true,
                        .expected_runs = is_first ? expected_runs(run) : 0};
    *compiled = (Compiled){problem, program_new(run->diag, graph, &spec)};
    return compiled->program;
}

static void stepper_free(void *self) {
    Stepper *stepper = self;
    for (int k = 0; k < 2; k++) {
        g_clear_pointer(&stepper->compiled[k].program, program_free);
    }
    for (int k = 0; stepper->memory && k < 2 * stepper->slots; k++) {
        free(stepper->memory[k]);
    }
    g_array_unref(stepper->states);
    g_array_unref(stepper->powers);
    g_free(stepper->size);
    g_free((void *)stepper->memory);
    g_free((void *)stepper->now);
    g_free((void *)stepper->next);
    g_free(stepper);
}

static const RuleState *state_in(const Stepper *stepper, int slot) {
    bool is_state = slot >= SLOT_STATES && slot < SLOT_STATES + (int)stepper->states->len;
    return is_state ? &g_array_index(stepper->states, RuleState, slot - SLOT_STATES) : nullptr;
}

static bool allocate(Stepper *stepper, const Run *run) {
    const Problem *problem = run->problem;
    int slots = stepper->slots;
    stepper->size = g_new(int64_t, slots);
    stepper->memory = g_new0(double *, 2 * slots);
    stepper->now = g_new0(double *, slots + problem->inputs.count);
    stepper->next = g_new0(double *, slots + SEEN_COUNT);
    for (int k = 0; k < slots; k++) {
        const RuleState *state = state_in(stepper, k);
        stepper->size[k] = state ? graph_size(problem->graph, state->input) : 1;
    }
    stepper->size[SLOT_X] = problem->size;
    for (int k = 1; k < 2 * slots; k++) {
        stepper->memory[k] = doubles_new(run->diag, stepper->size[k / 2]);
        if (!stepper->memory[k]) {
            return false;
        }
    }
    for (int k = 0; k < SEEN_COUNT; k++) {
        stepper->next[slots + k] = &stepper->seen[k];
    }
    return true;
}

static void *create(Run *run) {
    Stepper *stepper = g_new0(Stepper, 1);
    stepper->states = g_array_new(false, true, sizeof(RuleState));
    stepper->powers = g_array_new(false, true, sizeof(Power));
    if (!compile(stepper, run, stepper->compiled) || !allocate(stepper, run)) {
        stepper_free(stepper);
        return nullptr;
    }
    return stepper;
}

// Compiles the step for the run's problem where that is new, and points it at the inputs as they are now.
static bool prepare(Stepper *stepper, Run *run) {
    Compiled *compiled = &stepper->compiled[stepper->compiled[0].problem != run->problem];
    if (!compiled->program && !compile(stepper, run, compiled)) {
        return false;
    }
    stepper->at_hand = compiled;
    Bindings inputs = run->problem->inputs;
    for (int k = 0; k < inputs.count; k++) {
        stepper->now[stepper->slots + k] = (double *)inputs.numbers[k];
    }
    *stepper->now[SLOT_T] = (double)(run->steps + 1);
    *stepper->now[SLOT_EPOCH] = (double)run->epoch;
    return true;
}

static bool begin_state(Stepper *stepper, Run *run, int slot) {
    const RuleState *state = state_in(stepper, slot);
    Problem problem = *stepper->compiled[0].problem;
    const Node *first = graph_node(problem.graph, state->first);
    double *numbers = stepper->now[slot];
    if (first->has_value || state->first == problem.x) {
        for (int64_t i = 0; i < stepper->size[slot]; i++) {
            numbers[i] = first->has_value ? first->value : run->x[i];
        }
        return true;
    }
    NodeId node = graph_broadcast(problem.graph, state->first, *graph_shape(problem.graph, state->input));
    graph_substitute(problem.graph, 1, &node, 2, (NodeId[]){stepper->view.t, stepper->view.epoch},
                     (NodeId[]){graph_number(problem.graph, (double)(run->steps + 1)),
                                graph_number(problem.graph, (double)run->epoch)});
    g_autoptr(Evaluator) evaluator = evaluator_new(run->diag, &problem, 1, &node);
    if (evaluator) {
        evaluator_run(evaluator, run->x, &numbers);
    }
    return evaluator;
}

static double *power_at_hand(const Stepper *stepper, guint k) {
    return stepper->now[SLOT_STATES + stepper->states->len + k];
}

static bool begin(void *self, Run *run) {
    Stepper *stepper = self;
    for (int k = 0; k < stepper->slots; k++) {
        stepper->now[k] = k == SLOT_X ? run->x : stepper->memory[(ptrdiff_t)2 * k];
        stepper->next[k] = stepper->memory[2 * k + 1];
        if (state_in(stepper, k) && !begin_state(stepper, run, k)) {
            return false;
        }
    }
    for (guint k = 0; k < stepper->powers->len; k++) {
        const Power *power = &g_array_index(stepper->powers, Power, k);
        double value = pow(power->base, power->slope * (double)(run->steps + 1) + power->offset);
        *power_at_hand(stepper, k) = value < NEGLIGIBLE ? 0 : value;
    }
    stepper->flushed_at = run->steps;
    return true;
}

static bool look(void *self, Run *run) {
    Stepper *stepper = self;
    if (!prepare(stepper, run)) {
        return false;
    }
    program_run(stepper->at_hand->program, (const double *const *)stepper->now, stepper->next);
    run->evaluations++;
    run->value = stepper->seen[SEEN_VALUE];
    run->gradient_norm = sqrt(stepper->seen[SEEN_GRADIENT_SQUARED]);
    // A sum of squares has half the range of its terms.
    bool is_tested = run->gradient_norm < run->options->until.gradient && run->gradient_norm < SHORTEST_SQUARED;
    bool is_plain = !stepper->view.proximal.map && !run->problem->projection;
    if (is_plain && isfinite(run->value) && (is_tested || isinf(run->gradient_norm))) {
        // It is not the run's own, as a batch's rows may have moved since that was compiled.
        g_autoptr(Objective) objective = objective_new(run->problem);
        objective_gradient(objective, run->x, run->gradient);
        run->gradient_norm = vector_norm(run->problem->size, run->gradient);
        return objective_check(run->diag, objective);
    }
    return true;
}

static void flush_states(Stepper *stepper) {
    for (int k = SLOT_STATES; state_in(stepper, k); k++) {
        double *numbers = stepper->now[k];
#pragma omp simd
        for (int64_t i = 0; i < stepper->size[k]; i++) {
            numbers[i] = fabs(numbers[i]) < NEGLIGIBLE ? 0 : numbers[i];
        }
    }
}

// `look` has computed the step already.
static StepResult step(void *self, Run *run) {
    Stepper *stepper = self;
    for (int k = 0; k < stepper->slots; k++) {
        double *old = stepper->now[k];
        stepper->now[k] = stepper->next[k];
        stepper->next[k] = old;
    }
    run->x = stepper->now[SLOT_X];
    run->move = sqrt(stepper->seen[SEEN_MOVE_SQUARED]);
    if (run->move < SHORTEST_SQUARED || isinf(run->move)) {
        run->move = vector_distance(stepper->size[SLOT_X], run->x, stepper->next[SLOT_X]);
    }
    if (run->steps - stepper->flushed_at >= STEPS_BETWEEN_FLUSHES) {
        flush_states(stepper);
        stepper->flushed_at = run->steps;
    }
    return STEP_MOVED;
}

static int64_t burst(void *self, Run *run, int64_t count) {
    Stepper *stepper = self;
    int64_t made = program_iterate(stepper->at_hand->program, stepper->now, stepper->next, count);
    run->evaluations += made;
    run->move = made == count ? sqrt(stepper->seen[SEEN_MOVE_SQUARED]) : NAN;
    return made;
}

static bool save(void *self, Run *run, Value *out) {
    const Stepper *stepper = self;
    g_auto(Value) saved = value_record();
    for (int k = SLOT_STATES; state_in(stepper, k); k++) {
        const RuleState *state = state_in(stepper, k);
        Value numbers;
        if (!value_of_numbers(run->diag, *graph_shape(run->problem->graph, state->input), stepper->now[k], &numbers)) {
            return false;
        }
        record_set(saved.record, state->name, numbers);
    }
    // A name that no state can have.
    for (guint k = 0; k < stepper->powers->len; k++) {
        g_autofree char *name = g_strdup_printf("power %u", k + 1);
        record_set(saved.record, name, value_number(*power_at_hand(stepper, k)));
    }
    *out = value_take(&saved);
    return true;
}

static void resume(void *self, Run *, Value saved) {
    Stepper *stepper = self;
    for (int k = SLOT_STATES; state_in(stepper, k); k++) {
        Value numbers = record_get(saved.record, state_in(stepper, k)->name);
        if (value_is_numbers(numbers) && value_count_numbers(numbers) == stepper->size[k]) {
            value_flatten(numbers, stepper->now[k]);
        }
    }
    for (guint k = 0; k < stepper->powers->len; k++) {
        g_autofree char *name = g_strdup_printf("power %u", k + 1);
        Value product = record_get(saved.record, name);
        double *power = power_at_hand(stepper, k);
        // It differs from `pow` by rounding alone, unless the hyperparameters have changed.
        if (product.kind == VALUE_NUMBER && fabs(product.number - *power) <= 1e-7 * *power) {
            *power = product.number;
        }
    }
}

const Method rule_method = {
    .name = "rule",
    .create = create,
    .begin = begin,
    .step = step,
    .free = stepper_free,
    .save = save,
    .resume = resume,
    .look = look,
    .burst = burst,
};
