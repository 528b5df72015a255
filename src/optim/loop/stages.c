// Sets up a run: all its memory and its programs.
#include "optim/loop/loop.h"

#include <stdlib.h>
#include <string.h>

// Tracked values that cost more than this are brought up to date only at the end of an epoch.
constexpr double CHEAP_WORK = 2e5;

// The problem's inputs, then the step's number, then the columns.
static void stage_bind_batch(Loop *loop, Stage *stage, const BatchForm *form) {
    const Problem *whole = loop->whole;
    const Batches *batches = whole->batches;
    int shared = whole->inputs.count;
    int count = shared + 1 + batches->column_count;
    stage->nodes = g_new(NodeId, count);
    stage->numbers = g_new(const double *, count);
    for (int k = 0; k < shared; k++) {
        stage->nodes[k] = whole->inputs.nodes[k];
        stage->numbers[k] = whole->inputs.numbers[k];
    }
    stage->nodes[shared] = batches->step;
    stage->numbers[shared] = &loop->step_number;
    for (int k = 0; k < batches->column_count; k++) {
        stage->nodes[shared + 1 + k] = form->columns[k];
        stage->numbers[shared + 1 + k] = loop->feed.buffers[k];
    }
    Problem *problem = &stage->of_batch;
    *problem = *whole;
    problem->inputs = (Bindings){count, stage->nodes, stage->numbers};
    problem->objective =
        whole->added ? graph_binary(whole->graph, OP_ADD, form->objective, whole->added) : form->objective;
    problem->residuals = whole->added ? NO_NODE : form->residuals;
    problem->batches = nullptr;
    problem->carry_count = form->carry_count;
    problem->carries = form->carries;
    stage->problem = problem;
    stage->objective = objective_new(problem);
}

// The evaluator runs on the point before the step, and reads where the step aims from loop->aim.
static bool stage_compile_landing(Loop *loop, Stage *stage) {
    const Problem *problem = stage->problem;
    NodeId aim = graph_input(problem->graph, NAME("x"), VECTOR(problem->size));
    stage->landing = evaluator_with_input(loop->run.diag, problem, problem_landing(problem, aim), aim, loop->aim);
    return stage->landing;
}

static bool stage_create(Loop *loop, int k) {
    Stage *stage = loop->stage = &loop->stages[k];
    if (loop_is_noisy(loop)) {
        stage_bind_batch(loop, stage, &loop->whole->batches->form[k]);
    } else {
        stage->problem = loop->whole;
    }
    loop->run.problem = stage->problem;
    if (k == 0 || !loop->method->look) {
        stage->self = loop->method->create(&loop->run);
        if (!stage->self) {
            return false;
        }
    }
    bool lands = stage->problem->projection || stage->problem->carry_count > 0;
    return loop->method->look || !lands || stage_compile_landing(loop, stage);
}

// All the data may be far more than a step's memory could hold.
static Evaluator *compile_in_blocks(const Loop *loop, const Blocks *data, int count, NodeId *roots) {
    Diag *diag = loop->run.diag;
    return shares_in_blocks(diag, loop->whole->graph, data, count, roots)
               ? evaluator_new(diag, loop->whole, count, roots)
               : nullptr;
}

static Blocks training_data(const Loop *loop) {
    const Batches *batches = loop->whole->batches;
    return batches ? (Blocks){batches->column_count, batches->columns} : (Blocks){};
}

bool loop_measure(Loop *loop, double *value, double *gradient) {
    const Problem *whole = loop->whole;
    Evaluator **evaluator = gradient ? &loop->whole_gradient : &loop->whole_value;
    if (!*evaluator) {
        Blocks data = training_data(loop);
        NodeId nodes[] = {whole->objective, gradient ? problem_gradient(whole, whole->objective) : NO_NODE};
        *evaluator = compile_in_blocks(loop, &data, gradient ? 2 : 1, nodes);
    }
    if (*evaluator) {
        evaluator_run(*evaluator, loop->run.x, (double *[]){value, gradient});
        loop->run.evaluations++;
    }
    return *evaluator;
}

static bool watch_compile(Loop *loop) {
    const Watch *watch = loop->watch;
    Diag *diag = loop->run.diag;
    if (watch->validation) {
        loop->validation = compile_in_blocks(loop, &watch->validation_data, 1, &(NodeId){watch->validation});
        loop->validated.x = loop->validation ? doubles_new(diag, loop->whole->size) : nullptr;
        if (!loop->validated.x) {
            return false;
        }
    }
    if (watch->tracked_count == 0) {
        return true;
    }
    loop->tracked_values = g_new0(double, watch->tracked_count);
    loop->tracked_places = g_new(double *, watch->tracked_count);
    for (int k = 0; k < watch->tracked_count; k++) {
        loop->tracked_places[k] = &loop->tracked_values[k];
    }
    Blocks data = training_data(loop);
    g_autofree NodeId *roots = g_memdup2(watch->tracked, watch->tracked_count * sizeof *roots);
    loop->tracked = compile_in_blocks(loop, &data, watch->tracked_count, roots);
    bool is_in_blocks = memcmp(roots, watch->tracked, watch->tracked_count * sizeof *roots) != 0;
    loop->tracks_each_step = loop->tracked && !is_in_blocks && evaluator_work(loop->tracked) < CHEAP_WORK;
    return loop->tracked;
}

static bool loop_allocate(Loop *loop) {
    // Pages that a run never touches cost nothing.
    double **vectors[] = {&loop->point, &loop->run.gradient, &loop->before, &loop->aim, &loop->start, &loop->best.x};
    for (size_t k = 0; k < G_N_ELEMENTS(vectors); k++) {
        *vectors[k] = doubles_new(loop->run.diag, loop->whole->size);
        if (!*vectors[k]) {
            return false;
        }
    }
    loop->run.x = loop->point;
    loop->run.start = loop->start;
    return true;
}

Run *run_new(Diag *diag, const Problem *problem, const RunOptions *options) {
    Loop *loop = g_new0(Loop, 1);
    g_autoptr(Run) run = &loop->run;
    *run = (Run){.diag = diag, .problem = problem, .options = options, .most_steps = steps_allowed(problem, options)};
    loop->whole = problem;
    loop->method = options->optimizer.method;
    loop->watch = options->watch && options->watch->x == problem->x ? options->watch : nullptr;
    loop->objective = objective_new(problem);
    loop->referee = referee_new();
    const Batches *batches = problem->batches;
    if (!loop_allocate(loop) || (batches && !feed_init(diag, &loop->feed, batches)) || !stage_create(loop, 0) ||
        (batches && batches->rows % batches->size != 0 && !stage_create(loop, 1)) ||
        (loop->watch && !watch_compile(loop))) {
        return nullptr;
    }
    if (problem->projection) {
        loop->projection = evaluator_new(diag, problem, 1, &problem->projection);
        if (!loop->projection) {
            return nullptr;
        }
    }
    return g_steal_pointer(&run);
}

void run_free(Run *run) {
    Loop *loop = (Loop *)run;
    if (!loop) {
        return;
    }
    for (Stage *stage = loop->stages; stage < loop->stages + 2; stage++) {
        if (stage->self) {
            loop->method->free(stage->self);
        }
        evaluator_free(stage->landing);
        g_clear_pointer(&stage->objective, objective_free);
        g_free(stage->nodes);
        g_free((void *)stage->numbers);
    }
    objective_free(loop->objective);
    referee_free(loop->referee);
    feed_clear(&loop->feed);
    evaluator_free(loop->projection);
    evaluator_free(loop->validation);
    evaluator_free(loop->tracked);
    evaluator_free(loop->whole_value);
    evaluator_free(loop->whole_gradient);
    g_free(loop->tracked_values);
    g_free((void *)loop->tracked_places);
    double *vectors[] = {loop->point, run->gradient, loop->before,     loop->aim,
                         loop->start, loop->best.x,  loop->validated.x};
    for (size_t k = 0; k < G_N_ELEMENTS(vectors); k++) {
        free(vectors[k]);
    }
    g_free(loop);
}

Objective *run_objective(Run *run) {
    Loop *loop = (Loop *)run;
    return run->problem == loop->whole ? loop->objective : loop->stage->objective;
}

int64_t loop_evaluations(const Loop *loop) {
    int64_t count = objective_evaluations(loop->objective);
    for (const Stage *stage = loop->stages; stage < loop->stages + 2; stage++) {
        count += stage->objective ? objective_evaluations(stage->objective) : 0;
    }
    return count;
}
