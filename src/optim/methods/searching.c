// `steepest`, `cg`, `bfgs` and `lbfgs`.
#include "optim/descent/directions.h"
#include "optim/methods/methods.h"
#include "optim/methods/stepping.h"
#include "optim/verdict/words.h"

constexpr double MOST_MEMORY = 10'000;

static void *create_steepest(Run *run) {
    return searcher_new(run->diag, run_objective(run), AIM_STEEPEST, 0);
}

static void *create_cg(Run *run) {
    return searcher_new(run->diag, run_objective(run), AIM_CONJUGATE, 0);
}

static void *create_bfgs(Run *run) {
    return searcher_new(run->diag, run_objective(run), AIM_BFGS, 0);
}

static void *create_lbfgs(Run *run) {
    double memory = run_setting(run, "memory", (double)USUAL_MEMORY);
    if (!(memory >= 1 && memory <= MOST_MEMORY && memory == floor(memory))) {
        diag_set(run->diag, NO_SPAN, "the `memory` of `lbfgs` must be a whole number from 1 to %g", MOST_MEMORY);
        diag_mend(run->diag, "it counts the steps that are kept: lbfgs(memory = 20)");
        return nullptr;
    }
    return searcher_new(run->diag, run_objective(run), AIM_LIMITED_BFGS, (int64_t)memory);
}

static bool begin(void *self, Run *) {
    searcher_begin(self);
    return true;
}

static StepResult step(void *self, Run *run) {
    Point at = run_point(run);
    Move move = searcher_step(self, &at);
    if (move == MOVE_ENDLESS) {
        run->status = words_for_finding(run, searcher_finding(self, &at), nullptr, nullptr);
        return STEP_FINISHED;
    }
    return stepping_result(run, &at, move);
}

static void release(void *self) {
    searcher_free(self);
}

static bool save(void *self, Run *run, Value *state) {
    int64_t count = 0;
    const double *memory = searcher_memory(self, &count);
    return stepping_save(run, memory, count, state);
}

static void resume(void *self, Run *, Value state) {
    int64_t count = 0;
    double *memory = searcher_memory(self, &count);
    stepping_resume(state, memory, count);
}

#define SEARCHING_METHOD(id)                                                                                        \
    const Method id##_method = {#id,          .create = create_##id, .begin = begin, .step = step, .free = release, \
                                .save = save, .resume = resume}

SEARCHING_METHOD(steepest);
SEARCHING_METHOD(cg);
SEARCHING_METHOD(bfgs);
SEARCHING_METHOD(lbfgs);
