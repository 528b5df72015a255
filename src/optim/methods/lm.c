// `lm`.
#include "optim/descent/marquardt.h"
#include "optim/methods/methods.h"
#include "optim/methods/stepping.h"
#include "optim/squares.h"

#include <inttypes.h>

static void *create(Run *run) {
    const Problem *problem = run->problem;
    NodeId residuals = squares_find(problem);
    if (!residuals) {
        diag_set(run->diag, NO_SPAN, "`lm` needs a sum of squares to minimize, and this objective is not one");
        diag_mend(run->diag, "write it as sum(r^2) with positive weights, or use `trust` or `auto`");
        return nullptr;
    }
    if (problem->size > MARQUARDT_MOST_UNKNOWNS) {
        diag_set(run->diag, NO_SPAN, "`lm` takes at most %" PRId64 " unknowns, and here there are %" PRId64,
                 MARQUARDT_MOST_UNKNOWNS, problem->size);
        diag_mend(run->diag, "use `auto`, `trust` or `lbfgs`, which keep no matrix");
        return nullptr;
    }
    return marquardt_new(run->diag, run_objective(run), residuals);
}

static bool begin(void *self, Run *) {
    marquardt_begin(self);
    return true;
}

static StepResult step(void *self, Run *run) {
    Point at = run_point(run);
    if (run->disturbed) {
        marquardt_disturb(self);
    }
    return stepping_result(run, &at, marquardt_step(run->diag, self, &at, &run->evaluations));
}

static void release(void *self) {
    marquardt_free(self);
}

static bool save(void *self, Run *run, Value *state) {
    int64_t count = 0;
    const double *memory = marquardt_memory(self, &count);
    return stepping_save(run, memory, count, state);
}

static void resume(void *self, Run *, Value state) {
    int64_t count = 0;
    double *memory = marquardt_memory(self, &count);
    stepping_resume(state, memory, count);
}

const Method lm_method = {"lm",         .create = create, .begin = begin, .step = step, .free = release,
                          .save = save, .resume = resume};
