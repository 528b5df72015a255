#include "optim/methods/stepping.h"

constexpr int64_t MOST_SAVED = 1'000'000;

StepResult stepping_result(Run *run, const Point *at, Move move) {
    run->value = at->value;
    if (move == MOVE_FAILED || !objective_check(run->diag, run_objective(run))) {
        return STEP_FAILED;
    }
    return move == MOVE_MADE ? STEP_MOVED : STEP_STUCK;
}

bool stepping_save(Run *run, const double *memory, int64_t count, Value *state) {
    Value numbers = NO_VALUE;
    if (count > MOST_SAVED) {
        return true;
    }
    if (!value_of_numbers(run->diag, VECTOR(count), memory, &numbers)) {
        return false;
    }
    *state = value_record();
    record_set(state->record, "memory", numbers);
    return true;
}

void stepping_resume(Value state, double *memory, int64_t count) {
    Value numbers = state.kind == VALUE_RECORD ? record_get(state.record, "memory") : NO_VALUE;
    if (numbers.kind == VALUE_ARRAY && numbers.array->size == count) {
        vector_copy(count, numbers.array->data, memory);
    }
}
