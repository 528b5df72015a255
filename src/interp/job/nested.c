// A command inside a loss: one CALLBACK node that solves it anew for each value of what it takes from outside.
#include "interp/job/parts.h"

#include "base/interrupt.h"
#include "graph/walk.h"
#include "interp/eval.h"
#include "optim/constrained/constrained.h"
#include "optim/kinks/kinks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// It has a graph of its own, as it may outlive the statement in a formula.
typedef struct {
    Callback callback;
    Arena arena;
    Problem problem;
    RunOptions options;
    Entrant entrant;
    Status expected;
    Run *run;       // where the loop alone solves it
    Keeper *keeper; // where it needs a projection or an outer loop
    double *start;
    double **inputs;
    Outcome outcome;
    Diag diag;
    bool has_run;
} Inner;

// The objective, then both sides of each constraint.
static GArray *roots_of(const Problem *problem) {
    GArray *roots = g_array_new(false, false, sizeof(NodeId));
    g_array_append_val(roots, problem->objective);
    for (int k = 0; k < problem->constraint_count; k++) {
        g_array_append_val(roots, problem->constraints[k].left);
        g_array_append_val(roots, problem->constraints[k].right);
    }
    return roots;
}

static bool zero_leaf(void *context, Value leaf, const char *, Value *out) {
    const Interp *in = context;
    bool is_node = leaf.kind == VALUE_NODE;
    *out = is_node ? value_node(graph_fill(in->graph, 0, *graph_shape(in->graph, leaf.node))) : value_copy(leaf);
    return true;
}

bool nested_take_point(Task *task) {
    if (!is_open(task->in, task->point.value)) {
        return true;
    }
    task->open_point = value_take(&task->point.value);
    return value_map_leaves(task->open_point, nullptr, zero_leaf, task->in, &task->point.value);
}

typedef struct {
    Interp *in;
    GArray *pieces;
} Joining;

static bool join_leaf(void *context, Value leaf, const char *, Value *) {
    const Joining *joining = context;
    NodeId node = NO_NODE;
    if (!as_node(joining->in, leaf, &node)) {
        return false;
    }
    node = graph_reshape(joining->in->graph, node, VECTOR(graph_size(joining->in->graph, node)));
    g_array_append_val(joining->pieces, node);
    return true;
}

// A bare point has its numbers in the order of the unknowns already; a named one is put in that order.
static NodeId open_start(const Task *task) {
    g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(NodeId));
    Joining joining = {task->in, pieces};
    const Record *unknowns = task->job.trace.start.record;
    bool is_named = field_of(task->open_point, unknowns->field->name).kind != VALUE_NONE;
    for (int k = 0; k < (is_named ? unknowns->count : 1); k++) {
        Value part = is_named ? field_of(task->open_point, unknowns->field[k].name) : task->open_point;
        if (!value_map_leaves(part, nullptr, join_leaf, &joining, nullptr)) {
            return NO_NODE;
        }
    }
    Graph *graph = task->in->graph;
    return graph_unary(graph, OP_STOP, graph_join(graph, 0, 1, (int)pieces->len, (const NodeId *)pieces->data));
}

GArray *nested_operands(const Task *task) {
    const Problem *problem = &task->job.problem;
    GArray *operands = g_array_new(false, false, sizeof(NodeId));
    g_autoptr(GArray) roots = roots_of(problem);
    g_auto(Walk) walk = graph_walk(problem->graph, (int)roots->len, (NodeId *)roots->data);
    for (int i = 0; i < walk.count; i++) {
        Op op = graph_node(problem->graph, walk.id[i])->op;
        if ((op == OP_UNKNOWN && walk.id[i] != problem->x) || op == OP_INPUT ||
            (op == OP_VARIABLE && walk.id[i] < task->floor)) {
            g_array_append_val(operands, walk.id[i]);
        }
    }
    if (task->open_point.kind != VALUE_NONE) {
        NodeId start = open_start(task);
        if (!start) {
            g_array_unref(operands);
            return nullptr;
        }
        g_array_append_val(operands, start);
    }
    return operands;
}

static bool solve_from(Inner *inner, const double *start, Outcome *outcome) {
    Diag *diag = &inner->diag;
    if (inner->run) {
        inner->run->diag = diag;
        return run_solve(inner->run, start, outcome);
    }
    if (inner->keeper) {
        return keeper_solve(diag, inner->keeper, start, outcome);
    }
    outcome_clear(outcome);
    Problem problem = inner->problem;
    problem.start = start;
    GraphMark mark = graph_mark(inner->problem.graph);
    bool ok = optimize(diag, &problem, &inner->options, outcome);
    graph_release(inner->problem.graph, mark);
    return ok;
}

// The worst case over a set is often at one of two opposite edges, and which of them a start leads to changes with the
// outer point. That would make the value jump, so `auto` also starts from across the start, and keeps the better.
static bool solve_inner(Inner *inner) {
    const Problem *problem = &inner->problem;
    Outcome *first = &inner->outcome;
    if (!solve_from(inner, problem->start, first)) {
        return false;
    }
    if (inner->entrant.name != NAME("auto") || problem->constraint_count == 0 || !problem->start ||
        inner->options.budget.unit != BUDGET_NONE || first->status != STATUS_CONVERGED) {
        return true;
    }
    g_autofree double *across = g_new(double, problem->size);
    for (int64_t i = 0; i < problem->size; i++) {
        across[i] = 2 * problem->start[i] - first->x[i];
    }
    g_auto(Outcome) second = {};
    if (solve_from(inner, across, &second) && second.status == STATUS_CONVERGED && second.value < first->value) {
        outcome_continue(first, &second);
    }
    return true;
}

// Later failures may be a line search's probes, but the first is the user's to hear of.
static void warn_of_failure(const Inner *inner) {
    Diag warning = inner->diag;
    if (!warning.cause[0]) {
        diag_set(&warning, NO_SPAN, "the inner command ended as `%s`: %s", status_names[inner->outcome.status],
                 inner->outcome.message);
    }
    warning.span = NO_SPAN; // a formula may outlive the text
    Output *output = inner->entrant.in->output;
    output->warn(output, &warning);
}

// The result is the solution, then the multipliers.
static void inner_run(Callback *callback, const double *const *operands, double *result) {
    Inner *inner = (Inner *)callback;
    const Problem *problem = &inner->problem;
    for (int k = 0; k < problem->inputs.count; k++) {
        memcpy(inner->inputs[k], operands[k], graph_size(problem->graph, problem->inputs.nodes[k]) * sizeof(double));
    }
    // An optimizer's body reports to the interpreter's Diag, which may be in use.
    Diag *outer = inner->entrant.in->diag;
    inner->diag.cause[0] = '\0';
    inner->entrant.in->diag = &inner->diag;
    const Outcome *outcome = &inner->outcome;
    bool is_solved = solve_inner(inner) && (status_is_success(outcome->status) || outcome->status == inner->expected);
    inner->entrant.in->diag = outer;
    if (!is_solved && !inner->has_run && !interrupt_pending()) {
        warn_of_failure(inner);
    }
    inner->has_run = true;
    int64_t size = problem->size;
    for (int64_t i = 0; i < size; i++) {
        result[i] = is_solved ? outcome->x[i] : NAN;
    }
    for (int64_t i = 0; i < problem_constraint_size(problem); i++) {
        result[size + i] = is_solved && outcome->multipliers ? outcome->multipliers[i] : NAN;
    }
}

static void inner_free(Callback *callback) {
    Inner *inner = (Inner *)callback;
    run_free(inner->run);
    keeper_free(inner->keeper);
    outcome_clear(&inner->outcome);
    entrant_clear(&inner->entrant);
    for (int k = 0; k < inner->problem.inputs.count; k++) {
        free(inner->inputs[k]);
    }
    free(inner->start);
    graph_free(inner->problem.graph);
    arena_clear(&inner->arena);
    g_free(inner);
}

typedef struct {
    Graph *from, *to;
    int count;
    const NodeId *operands, *inputs; // in `from`
} Move;

static NodeId move_node(const Move *move, NodeId node) {
    if (node) {
        graph_substitute(move->from, 1, &node, move->count, move->operands, move->inputs);
    }
    return node ? graph_import(move->to, move->from, node) : NO_NODE;
}

static bool copy_problem(Diag *diag, Inner *inner, const Problem *outer, const GArray *operands) {
    Arena *arena = &inner->arena;
    int count = (int)operands->len;
    NodeId *inputs = ARENA_NEW(arena, NodeId, count);
    NodeId *own_inputs = ARENA_NEW(arena, NodeId, count);
    inner->inputs = ARENA_NEW(arena, double *, count);
    Problem *problem = &inner->problem;
    *problem = *outer;
    problem->graph = graph_new();
    problem->inputs = (Bindings){count, own_inputs, (const double *const *)inner->inputs};
    Move move = {outer->graph, problem->graph, count, (const NodeId *)operands->data, inputs};
    for (int k = 0; k < count; k++) {
        const Node *operand = graph_node(outer->graph, move.operands[k]);
        inputs[k] = graph_input(outer->graph, operand->name, *operand->shape);
        own_inputs[k] = graph_import(problem->graph, outer->graph, inputs[k]);
        inner->inputs[k] = doubles_new(diag, shape_size(operand->shape));
        if (!inner->inputs[k]) {
            return false;
        }
    }
    problem->x = move_node(&move, outer->x);
    problem->objective = move_node(&move, outer->objective);
    problem->residuals = move_node(&move, outer->residuals);
    Part *parts = arena_copy(arena, outer->parts, outer->part_count, sizeof(Part));
    for (int k = 0; k < outer->part_count; k++) {
        parts[k].node = move_node(&move, parts[k].node);
    }
    Constraint *constraints = arena_copy(arena, outer->constraints, outer->constraint_count, sizeof(Constraint));
    for (int k = 0; k < outer->constraint_count; k++) {
        constraints[k].left = move_node(&move, constraints[k].left);
        constraints[k].right = move_node(&move, constraints[k].right);
    }
    problem->parts = parts;
    problem->constraints = constraints;
    return true;
}

static bool inner_prepare(Task *task, Inner *inner, const GArray *operands) {
    Diag *diag = task->in->diag;
    const Problem *problem = &inner->problem;
    inner->start = g_steal_pointer(&task->start);
    inner->expected = task->clauses.expected;
    inner->options = task->clauses.options;
    inner->options.output = nullptr;
    inner->options.keeps_history = false;
    if (!copy_problem(diag, inner, &task->job.problem, operands) ||
        !entrant_fit(&inner->entrant, problem, &inner->options)) {
        return false;
    }
    inner->options.optimizer = inner->entrant.optimizer;
    if (task->open_point.kind != VALUE_NONE) {
        inner->problem.start = inner->inputs[operands->len - 1];
    }
    if (!problem->start || inner->options.restarts > 0) {
        return true;
    }
    const Method *method = inner->options.optimizer.method =
        constrained_method(problem, inner->options.optimizer.method);
    if (problem->constraint_count > 0 && !method->takes_constraints) {
        inner->keeper = keeper_new(diag, problem, &inner->options);
        return inner->keeper;
    }
    inner->run = method->solve ? nullptr : run_new(diag, problem, &inner->options);
    return method->solve || inner->run;
}

// Where the optimum can rest on a kink that an outer unknown moves, the slope there is a multiplier's, not the kink's.
static bool has_moving_kink(const Problem *problem, const GArray *operands) {
    g_autoptr(GArray) kinks = kinks_find(problem, nullptr);
    bool moves = false;
    for (guint i = 0; i < kinks->len; i++) {
        for (guint k = 0; k < operands->len && !moves; k++) {
            NodeId operand = g_array_index(operands, NodeId, k);
            moves = graph_node(problem->graph, operand)->varies &&
                    graph_depends_on(problem->graph, g_array_index(kinks, Kink, i).node, operand);
        }
    }
    return moves;
}

// Makes the task's problem the smooth one, in which the kinks are constraints on further unknowns.
static bool lift_kinks(Task *task, Lifted *lifted) {
    int64_t size = task->job.problem.size;
    *lifted = kinks_lift(&task->job.problem);
    double *start = doubles_new(task->in->diag, lifted->problem.size);
    for (int64_t i = 0; start && i < lifted->problem.size; i++) {
        start[i] = i < size ? task->start[i] : 1;
    }
    free(task->start);
    task->job.problem = lifted->problem;
    task->job.problem.start = task->start = start;
    return start;
}

// The optimum as a node. By the envelope theorem, its first derivative is the Lagrangian's with the solution and the
// multipliers held fixed. Each constraint's term is zero, and is there for its slope alone.
static NodeId envelope(const Problem *problem, const GArray *operands, NodeId answer) {
    Graph *graph = problem->graph;
    // Without HELD, any derivative is refused.
    NodeId held = has_moving_kink(problem, operands) ? answer : graph_unary(graph, OP_HELD, answer);
    NodeId solution = graph_slice(graph, held, 0, 0, problem->size);
    NodeId value = problem_at(problem, problem->objective, solution);
    int64_t offset = problem->size;
    for (const Constraint *constraint = problem->constraints;
         constraint < problem->constraints + problem->constraint_count; constraint++) {
        bool is_floor = constraint->relation == OP_GE;
        NodeId excess = graph_binary(graph, OP_SUB, is_floor ? constraint->right : constraint->left,
                                     is_floor ? constraint->left : constraint->right);
        NodeId multiplier = problem_part_of(graph, held, offset, *graph_shape(graph, excess));
        offset += graph_size(graph, excess);
        bool moves = false;
        for (guint k = 0; k < operands->len && !moves; k++) {
            moves = graph_depends_on(graph, excess, g_array_index(operands, NodeId, k));
        }
        if (moves) {
            excess = problem_at(problem, excess, solution);
            NodeId change = graph_binary(graph, OP_SUB, excess, graph_unary(graph, OP_STOP, excess));
            value = graph_binary(graph, OP_ADD, value,
                                 graph_reduce_all(graph, OP_SUM, graph_binary(graph, OP_MUL, multiplier, change)));
        }
    }
    return problem->maximize ? graph_unary(graph, OP_NEG, value) : value;
}

typedef struct {
    Graph *graph;
    NodeId answer;
    int64_t offset;
} Unpacking;

static bool unpack_leaf(void *context, Value leaf, const char *, Value *out) {
    Unpacking *unpacking = context;
    Shape shape = value_shape(leaf);
    *out = value_node(problem_part_of(unpacking->graph, unpacking->answer, unpacking->offset, shape));
    unpacking->offset += shape_size(&shape);
    return true;
}

static bool check_nested(const Task *task, const GArray *entrants) {
    Interp *in = task->in;
    if (in->batching > 0) {
        in->needs_values = true; // so the comprehension runs it once for each index
        return REFUSE(in, "a command cannot be run for many indices at once");
    }
    const Watch *watch = &task->watch;
    if (entrants->len > 1 || task->job.problem.batches || watch->validation || watch->tracked_count > 0 ||
        task->clauses.checkpoint) {
        return REFUSE(
            in, "a command inside a loss takes one optimizer, and no `batch`, `validate`, `track` or `checkpoint`");
    }
    return true;
}

static bool build_result(Task *task, const GArray *operands, GArray *entrants, Value *out) {
    const Problem *problem = &task->job.problem;
    Graph *graph = problem->graph;
    Inner *inner = g_new0(Inner, 1);
    inner->callback = (Callback){.run = inner_run, .free = inner_free};
    inner->entrant = g_array_index(entrants, Entrant, 0);
    g_array_index(entrants, Entrant, 0) = (Entrant){};
    if (!inner_prepare(task, inner, operands)) {
        inner_free(&inner->callback);
        return false;
    }
    graph->span = task->job.ast->span;
    Shape shape = VECTOR(problem->size + problem_constraint_size(problem));
    NodeId answer = graph_callback(graph, &inner->callback, shape, (int)operands->len, (const NodeId *)operands->data);
    Value at = NO_VALUE;
    if (!value_map_leaves(task->job.trace.start, nullptr, unpack_leaf, &(Unpacking){graph, answer, 0}, &at)) {
        return false;
    }
    *out = value_record();
    out->record->kind = &result_kind;
    record_set(out->record, "at", at);
    record_set(out->record, "value", value_node(envelope(problem, operands, answer)));
    return true;
}

bool nested_result(Task *task, const GArray *operands, GArray *entrants, Value *out) {
    if (!check_nested(task, entrants)) {
        return false;
    }
    bool is_free =
        g_array_index(entrants, Entrant, 0).name == NAME("auto") && task->start && task->open_point.kind == VALUE_NONE;
    if (!is_free || !has_moving_kink(&task->job.problem, operands)) {
        return build_result(task, operands, entrants, out);
    }
    Lifted lifted = {};
    bool ok = lift_kinks(task, &lifted) && build_result(task, operands, entrants, out);
    lifted_clear(&lifted);
    return ok;
}
