// An optimizer that loops on the values of its run, such as a line search: the interpreter runs its body at each step,
// on the compiled objective.
#include "interp/job/body.h"

#include "base/interrupt.h"
#include "interp/eval.h"
#include "optim/objective.h"
#include "optim/vector.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Pass pass;
    Run *run;
    RuleView view;
    Value states, next_states; // records
    Value next;
    // For a body that calls `prox`.
    Evaluator *smooth_gradient, *prox;
    double *prox_step;
} Interpreted;

static bool read_state(Pass *pass, int, Name name, const Ast *first, Value *out) {
    Interpreted *self = (Interpreted *)pass;
    record_set(self->next_states.record, name, NO_VALUE);
    *out = value_copy(record_get(self->states.record, name));
    return out->kind != VALUE_NONE || eval(pass->entrant->in, first, out);
}

static bool keep_state(Pass *pass, int index, Value value) {
    Value *kept = &((Interpreted *)pass)->next_states.record->field[index].value;
    *kept = value_copy(value);
    return settle_known(pass->entrant->in, kept, "a state");
}

static bool keep_point(Pass *pass, NodeId x) {
    Interpreted *self = (Interpreted *)pass;
    self->next = value_node(x);
    return settle_known(pass->entrant->in, &self->next, "the new `x`");
}

static void compute(Pass *pass, const double *x, const double *step, double *result) {
    Interpreted *self = (Interpreted *)pass;
    if (step) {
        memcpy(self->prox_step, step, self->view.problem->size * sizeof *step);
        evaluator_run(self->prox, x, &result);
    } else {
        *result = objective_value(run_objective(self->run), x);
    }
}

static void interpreted_free(void *state) {
    Interpreted *self = state;
    value_clear(&self->states);
    evaluator_free(self->smooth_gradient);
    evaluator_free(self->prox);
    free(self->prox_step);
    g_free(self);
}

static bool compile_prox(Interpreted *self, Run *run) {
    const Problem *problem = run->problem;
    self->prox_step = doubles_new(run->diag, problem->size);
    self->smooth_gradient = self->prox_step ? evaluator_new(run->diag, problem, 1, &self->view.g) : nullptr;
    if (self->smooth_gradient) {
        self->prox = evaluator_with_input(run->diag, problem, self->view.proximal.map, self->view.proximal.step,
                                          self->prox_step);
    }
    return self->prox;
}

static void *create(Run *run) {
    const Entrant *entrant = run->options->optimizer.context;
    Interpreted *self = g_new0(Interpreted, 1);
    self->pass = (Pass){.entrant = entrant,
                        .view = &self->view,
                        .state = read_state,
                        .keep = keep_state,
                        .end = keep_point,
                        .compute = compute};
    self->run = run;
    if (!rule_view(run->diag, &entrant->rule, run->problem, 0, &self->view) ||
        (entrant->rule.uses_prox && !compile_prox(self, run))) {
        interpreted_free(self);
        return nullptr;
    }
    return self;
}

static bool begin(void *state, Run *run) {
    Interpreted *self = state;
    value_clear(&self->states);
    self->states = value_record();
    // Compiles `f` now, as the nodes that are built during a step are dropped after it.
    objective_value(run_objective(run), run->x);
    return objective_check(run->diag, run_objective(run));
}

static Array *seen_gradient(const Interpreted *self, Run *run) {
    int64_t size = run->problem->size;
    Array *gradient = array_of(run->diag, VECTOR(size), run->gradient);
    if (!gradient) {
        return nullptr;
    }
    if (self->smooth_gradient) {
        evaluator_run(self->smooth_gradient, run->x, &gradient->data);
    }
    double clip = run->options->clip;
    double length = clip > 0 ? vector_norm(size, gradient->data) : 0;
    for (int64_t i = 0; length > clip && i < size; i++) {
        gradient->data[i] *= clip / length;
    }
    return gradient;
}

static StepResult step(void *state, Run *run) {
    Interpreted *self = state;
    const Problem *problem = run->problem;
    g_autoptr(Array) x = array_of(run->diag, VECTOR(problem->size), run->x);
    g_autoptr(Array) gradient = x ? seen_gradient(self, run) : nullptr;
    if (!gradient) {
        return STEP_FAILED;
    }
    Pass *pass = &self->pass;
    pass->x = (Value){.kind = VALUE_ARRAY, .array = x};
    pass->g = (Value){.kind = VALUE_ARRAY, .array = gradient};
    pass->value = value_number(run->value);
    pass->t = value_number((double)(run->steps + 1));
    pass->epoch = value_number((double)run->epoch);
    self->next_states = value_record();
    GraphMark mark = graph_mark(problem->graph);
    bool ok = body_run(pass);
    graph_release(problem->graph, mark);
    g_auto(Value) next = value_take(&self->next);
    g_auto(Value) next_states = value_take(&self->next_states);
    if (!ok) {
        return interrupt_pending() ? STEP_STUCK : STEP_FAILED;
    }
    value_clear(&self->states);
    self->states = value_take(&next_states);
    value_flatten(next, run->x);
    run->value = objective_gradient(run_objective(run), run->x, run->gradient);
    return STEP_MOVED;
}

static bool save(void *state, Run *, Value *out) {
    *out = value_copy(((Interpreted *)state)->states);
    return true;
}

static void resume(void *state, Run *, Value saved) {
    Interpreted *self = state;
    value_clear(&self->states);
    self->states = value_copy(saved);
}

const Method interpreted_method = {
    .name = "interpreted",
    .create = create,
    .begin = begin,
    .step = step,
    .free = interpreted_free,
    .save = save,
    .resume = resume,
};
