// From a command to its Problem. The command is traced on all the data; then, where they differ, again for what a step
// sees of each size of batch, and again on the validation data.
#include "interp/job/parts.h"

#include "base/cluster.h"
#include "graph/walk.h"
#include "interp/eval.h"

static const Trace *whole_trace(const Task *task) {
    return &task->job.trace;
}

static void flatten(const Task *task, int count, NodeId *nodes) {
    const Trace *trace = whole_trace(task);
    for (; count > 0 && !nodes[count - 1]; count--) {
    }
    graph_substitute(task->in->graph, count, nodes, trace->leaf_count, trace->leaves, task->images);
}

NodeId job_flatten(const Job *job, NodeId node) {
    flatten((const Task *)job, 1, &node);
    return node;
}

// Whether `over` names its arrays one by one.
static bool names_columns(const Task *task) {
    const Clause *over = clause_of(task->job.ast, CLAUSE_OVER);
    bool names = false;
    for (int k = 0; over && k < over->count; k++) {
        const Ast *item = over->item[k];
        names |= item->kind == AST_RECORD || (item->kind == AST_NAME && record_find(task->job.data.record, item->name));
    }
    return names;
}

static void gather_expressions(Task *task) {
    const Clause *constraints = clause_of(task->job.ast, CLAUSE_SUBJECT_TO);
    const Ast *track = task->clauses.track;
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    for (int k = 0; k < task->goal->count; k++) {
        g_ptr_array_add(all, (void *)task->goal->expressions[k]);
    }
    for (int k = 0; constraints && k < constraints->count; k++) {
        for (int side = 0; side < constraints->item[k]->count; side++) {
            g_ptr_array_add(all, (void *)constraints->item[k]->child[side]);
        }
    }
    task->first_tracked = (int)all->len;
    for (int k = 0; track && k < track->count; k++) {
        g_ptr_array_add(all, (void *)track->child[k]->child[0]);
    }
    task->request = (TraceRequest){
        .count = (int)all->len,
        .expressions = (const Ast *const *)arena_copy(&task->arena, (const void *)all->pdata, all->len, sizeof(Ast *)),
        .point = task->point,
        .columns_named = names_columns(task),
        .needs_unknown = true,
    };
}

static bool trace_on_data(Task *task) {
    trace_clear(&task->job.trace);
    g_auto(Value) columns = shared_columns(task);
    TraceRequest request = task->request;
    request.columns = columns;
    return trace_command(task->in, &request, &task->job.trace);
}

// Text is not shared, and a share with no rows has no use.
static bool stop_sharing(Task *task, const Clause *over, const char *cause) {
    Interp *in = task->in;
    task->share = (Share){};
    task->job.left_out = 0;
    value_clear(&task->job.data);
    *in->diag = (Diag){};
    if (!over_eval(in, over, &task->job.data) || !trace_on_data(task) ||
        !data_drop_missing(task, over->span, &task->job.data, &task->share, &task->job.left_out)) {
        return false;
    }
    Diag warning = {};
    diag_set(&warning, over->span, "every process holds all the rows and does all the work, because %s", cause);
    in->output->warn(in->output, &warning);
    return task->job.left_out == 0 || trace_on_data(task);
}

static bool trace_whole(Task *task) {
    Job *job = &task->job;
    const Clause *over = clause_of(job->ast, CLAUSE_OVER);
    bool is_shared = task->share.rows > 0;
    bool is_traced = trace_on_data(task);
    if (is_shared && (!is_traced || shared_uses_text(task))) {
        return stop_sharing(task, over, "the command needs more than columns of numbers");
    }
    if (!is_traced || (over && !data_drop_missing(task, over->span, &job->data, &task->share, &job->left_out))) {
        return false;
    }
    if (is_shared && cluster_any(task->share.count == 0)) {
        return stop_sharing(task, over, "a whole share of them misses cells");
    }
    return (job->left_out == 0 || trace_on_data(task)) && (!is_shared || shared_check_rows(task));
}

// Traces the goal alone on other columns, and gives its objective and residuals over the trace's leaves.
static bool trace_goal(Task *task, Value columns, NodeId *objective, NodeId *residuals, bool *uses_columns) {
    TraceRequest request = {
        .count = task->goal->count,
        .expressions = task->goal->expressions,
        .point = {.value = whole_trace(task)->start, .span = task->point.span},
        .columns = columns,
        .columns_named = task->request.columns_named,
    };
    g_auto(Trace) trace = {};
    Problem problem = {.graph = task->in->graph};
    if (!trace_command(task->in, &request, &trace) ||
        !task->goal->build(task->in, task->goal->context, trace.values.list->item, &problem)) {
        return false;
    }
    *objective = problem.objective;
    *residuals = problem.residuals;
    *uses_columns = trace.used.record->count > 0;
    return true;
}

static bool lay_out_unknowns(Task *task) {
    const Trace *trace = whole_trace(task);
    Problem *problem = &task->job.problem;
    Graph *graph = task->in->graph;
    problem->size = value_count_numbers(trace->start);
    if (problem->size == 0) {
        return FAIL(task->in->diag, task->job.ast->span, "the unknowns hold no numbers");
    }
    problem->x = problem_new_unknowns(graph, problem->size);
    Part *parts = ARENA_NEW(&task->arena, Part, trace->leaf_count);
    task->images = ARENA_NEW(&task->arena, NodeId, trace->leaf_count);
    int64_t offset = 0;
    for (int k = 0; k < trace->leaf_count; k++) {
        const Node *leaf = graph_node(graph, trace->leaves[k]);
        NodeId view = problem_part_of(graph, problem->x, offset, *leaf->shape);
        parts[k] = (Part){leaf->name, offset, graph_variable(graph, leaf->name, view)};
        task->images[k] = parts[k].node;
        offset += shape_size(leaf->shape);
    }
    problem->parts = parts;
    problem->part_count = trace->leaf_count;
    if (trace->has_start) {
        task->start = doubles_new(task->in->diag, problem->size);
        if (!task->start) {
            return false;
        }
        value_flatten(trace->start, task->start);
        problem->start = task->start;
    }
    return true;
}

static Op relation_of(Operator relation) {
    if (relation == OPER_EQUAL) {
        return OP_EQ;
    }
    return relation <= OPER_AT_MOST ? OP_LE : OP_GE;
}

static bool build_constraint(Task *task, const Ast *comparison, int link, int position, Constraint *out) {
    Interp *in = task->in;
    NodeId sides[2];
    for (int k = 0; k < 2; k++) {
        if (!trace_node(in, &task->request, whole_trace(task), position + k, &sides[k])) {
            return false;
        }
    }
    Span span = span_join(comparison->child[link]->span, comparison->child[link + 1]->span);
    const Shape *left = graph_shape(in->graph, sides[0]);
    const Shape *right = graph_shape(in->graph, sides[1]);
    Shape both;
    bool stretches_both = shape_broadcast(left, right, &both) && left->rank != right->rank &&
                          shape_size(&both) > MAX(shape_size(left), shape_size(right));
    if (!shape_broadcast(left, right, &both) || stretches_both) {
        return FAIL(in->diag, span, "this compares %s with %s", shape_describe(left).text,
                    shape_describe(right).text) ||
               MEND(in->diag, "give both sides the same shape");
    }
    flatten(task, 2, sides);
    *out = (Constraint){relation_of(comparison->relations[link]), sides[0], sides[1], span};
    return true;
}

static bool build_constraints(Task *task) {
    const Clause *clause = clause_of(task->job.ast, CLAUSE_SUBJECT_TO);
    Problem *problem = &task->job.problem;
    Constraint *constraints = ARENA_NEW(&task->arena, Constraint, task->first_tracked);
    problem->constraints = constraints;
    int position = task->goal->count;
    for (int k = 0; clause && k < clause->count; k++, position++) {
        for (int link = 0; link + 1 < clause->item[k]->count; link++, position++) {
            if (!build_constraint(task, clause->item[k], link, position, &constraints[problem->constraint_count++])) {
                return false;
            }
        }
    }
    return true;
}

static bool build_tracked(Task *task) {
    Interp *in = task->in;
    int count = task->request.count - task->first_tracked;
    NodeId *tracked = ARENA_NEW(&task->arena, NodeId, count);
    for (int k = 0; k < count; k++) {
        if (!trace_node(in, &task->request, whole_trace(task), task->first_tracked + k, &tracked[k])) {
            return false;
        }
        if (graph_size(in->graph, tracked[k]) != 1) {
            return FAIL(in->diag, task->request.expressions[task->first_tracked + k]->span,
                        "a tracked value must be one number, but this is %s",
                        shape_describe(graph_shape(in->graph, tracked[k])).text) ||
                   MEND(in->diag, "track its `norm` or `mean`, or one element");
        }
    }
    flatten(task, count, tracked);
    task->watch.tracked_count = count;
    task->watch.tracked = tracked;
    return true;
}

static bool build_validation(Task *task) {
    const Ast *ast = job_option(task->job.ast, "validate");
    NodeId residuals = NO_NODE;
    bool uses_columns = false;
    if (!ast) {
        return true;
    }
    if (!data_validation(task, ast, &task->validation) ||
        !trace_goal(task, task->validation, &task->watch.validation, &residuals, &uses_columns)) {
        return false;
    }
    flatten(task, 1, &task->watch.validation);
    task->watch.patience = task->clauses.patience;
    const Array **columns = ARENA_NEW(&task->arena, const Array *, task->validation.record->count);
    task->watch.validation_data.columns = columns;
    for (int k = 0; task->job.problem.batches && k < task->validation.record->count; k++) {
        Value column = task->validation.record->field[k].value;
        if (column.kind == VALUE_ARRAY) {
            columns[task->watch.validation_data.count++] = column.array;
        }
    }
    return uses_columns || FAIL(task->in->diag, ast->span, "the objective uses no column of the validation data") ||
           MEND(task->in->diag, "give its columns the names that the objective uses");
}

static bool list_batch_columns(Task *task) {
    const Record *used = whole_trace(task)->used.record;
    const Array **columns = ARENA_NEW(&task->arena, const Array *, used->count);
    for (int k = 0; k < used->count; k++) {
        Value column = record_get(task->job.data.record, used->field[k].name);
        if (column.kind != VALUE_ARRAY) {
            return FAIL(task->in->diag, job_option(task->job.ast, "batch")->span,
                        "a batch holds numbers, but column `%s` is %s", used->field[k].name,
                        value_describe(column).text) ||
                   MEND(task->in->diag, "turn it into numbers first, as `classes` does for labels");
        }
        columns[k] = column.array;
    }
    task->batches.column_count = used->count;
    task->batches.columns = columns;
    return true;
}

// The data, with an INPUT of `rows` rows for each column that is batched.
static Value batch_columns(Task *task, int64_t rows, BatchForm *form) {
    if (task->batches.column_count == 0) {
        return shared_columns(task);
    }
    Value columns = value_record();
    NodeId *inputs = ARENA_NEW(&task->arena, NodeId, task->batches.column_count);
    for (int k = 0; k < task->batches.column_count; k++) {
        Name name = whole_trace(task)->used.record->field[k].name;
        Shape shape = task->batches.columns[k]->shape;
        shape.dim[0] = rows;
        inputs[k] = graph_input(task->in->graph, name, shape);
        record_set(columns.record, name,
                   value_node(task->share.rows > 0 ? shares_spread(task->in->graph, inputs[k]) : inputs[k]));
    }
    form->columns = inputs;
    return columns;
}

// Of the pairs from carry(u, E), the last for each u counts. A u that is no unknown belongs to a frozen layer.
static void take_carries(Task *task, const GArray *pairs, BatchForm *form) {
    const Trace *trace = whole_trace(task);
    Graph *graph = task->in->graph;
    Carry *carries = ARENA_NEW(&task->arena, Carry, pairs->len / 2);
    form->carries = carries;
    for (int k = 0; k < trace->leaf_count; k++) {
        NodeId value = NO_NODE;
        for (guint pair = 0; pair < pairs->len; pair += 2) {
            value =
                g_array_index(pairs, NodeId, pair) == trace->leaves[k] ? g_array_index(pairs, NodeId, pair + 1) : value;
        }
        if (value) {
            const Part *part = &task->job.problem.parts[k];
            carries[form->carry_count++] = (Carry){part->offset, value};
            task->images[k] = graph_unary(graph, OP_STOP, part->node);
        }
    }
    for (int k = 0; k < form->carry_count; k++) {
        flatten(task, 1, &carries[k].value);
    }
}

static bool build_form(Task *task, int64_t rows, BatchForm *form) {
    Interp *in = task->in;
    g_auto(Value) columns = batch_columns(task, rows, form);
    g_autoptr(GArray) carried = g_array_new(false, false, sizeof(NodeId));
    Steps steps = in->steps;
    uint64_t seed = in->seed;
    uint64_t draws = in->draws;
    in->steps = (Steps){.training = true, .step = task->batches.step, .carried = carried};
    // The draws follow from the run's seed alone, so that a resumed run repeats them.
    in->seed = task->clauses.options.seed;
    in->draws = FIRST_STEP_DRAW;
    NodeId nodes[2] = {};
    bool ok = trace_goal(task, columns, &nodes[0], &nodes[1], &(bool){false});
    in->steps = steps;
    in->seed = seed;
    in->draws = draws;
    if (ok) {
        take_carries(task, carried, form);
        flatten(task, 2, nodes);
        form->objective = nodes[0];
        form->residuals = nodes[1];
    } else if (task->batches.rows > 1 && !in->needs_values) {
        diag_mend(in->diag, "this works on all the data but not on a batch; name every array that has a row for each "
                            "example after `over`");
    }
    return ok;
}

static bool build_steps(Task *task, bool asks_about_steps) {
    Batches *batches = &task->batches;
    int64_t rows = task->share.rows > 0 ? task->share.rows : value_rows(task->job.data);
    bool is_batched = task->clauses.batch > 0 && task->clauses.batch < rows;
    if (!is_batched && !asks_about_steps) {
        return true;
    }
    *batches = (Batches){.rows = is_batched ? rows : 1,
                         .size = is_batched ? task->clauses.batch : 1,
                         .shuffle = is_batched && task->clauses.shuffle,
                         .step = graph_input(task->in->graph, NAME("step"), SCALAR)};
    batches->first_row = task->share.first;
    int64_t rest = batches->rows % batches->size;
    if ((is_batched && !list_batch_columns(task)) || !build_form(task, batches->size, &batches->form[0]) ||
        (rest > 0 && !build_form(task, rest, &batches->form[1]))) {
        return false;
    }
    batches->is_random = asks_about_steps;
    task->job.problem.batches = batches;
    return true;
}

bool task_build(Task *task) {
    Interp *in = task->in;
    Problem *problem = &task->job.problem;
    problem->graph = in->graph;
    task->floor = in->graph->count;
    gather_expressions(task);
    bool was_consulted = in->steps.consulted;
    in->steps.consulted = false;
    if (!trace_whole(task) ||
        !task->goal->build(in, task->goal->context, whole_trace(task)->values.list->item, problem)) {
        return false;
    }
    // Inside another command, `training` and the draws are that command's.
    bool is_inside = in->setting;
    bool asks_about_steps = in->steps.consulted && !is_inside;
    in->steps.consulted |= was_consulted;
    if (!lay_out_unknowns(task) || !build_steps(task, asks_about_steps)) {
        return false;
    }
    task->written = problem->maximize ? graph_node(in->graph, problem->objective)->operand[0] : problem->objective;
    NodeId nodes[] = {problem->objective, problem->residuals};
    flatten(task, 2, nodes);
    problem->objective = nodes[0];
    problem->residuals = nodes[1];
    const BatchForm *form = &task->batches.form[0];
    if (problem->batches && task->batches.rows == 1 && form->objective == problem->objective &&
        form->carry_count == 0) {
        problem->batches = nullptr;
    }
    task->watch.x = problem->x;
    return build_constraints(task) && build_tracked(task) && build_validation(task);
}
