// Buffers share the pool: one that is no longer read gives its room to the next of about its size.
#include "exec/planner/planner.h"

constexpr int SIZE_CLASSES = 4 * 64;
constexpr int64_t LINE = 8;

typedef void Touch(void *context, int buffer, int step);

static void each_buffer(const Plan *plan, int at, Touch *touch, void *context) {
    const Step *step = &plan->step[at];
    if (step->kind == STEP_FILL) {
        touch(context, step->fill->place.buffer, at);
    } else if (step->kind == STEP_CALL) {
        touch(context, step->call->result.buffer, at);
        touch(context, step->call->workspace, at);
        for (int k = 0; k < step->call->count; k++) {
            touch(context, step->call->operand[k].buffer, at);
        }
    } else {
        for (const Instruction *code = step->loop->code; code < step->loop->code + step->loop->count; code++) {
            for (int k = 0; k < instruction_accesses(code); k++) {
                touch(context, code->access[k].buffer, at);
            }
        }
    }
}

typedef struct {
    int last_step;
    int next_spare; // of the same size class; 0 ends the list
    bool placed;
} Life;

typedef struct {
    Plan *plan;
    Life *life;
    int spare[SIZE_CLASSES];
} Pool;

static Life *life_of(const Pool *pool, int buffer) {
    return buffer < pool->plan->input_count + pool->plan->output_count ? nullptr : &pool->life[buffer];
}

// Sizes are rounded up to three binary digits.
static int size_class(int64_t size, int64_t *room) {
    int shift = MAX((int)g_bit_storage(size) - 3, 0);
    int64_t leading = (size + (1LL << shift) - 1) >> shift;
    *room = leading << shift;
    return 4 * shift + (int)leading;
}

static void note_use(void *context, int buffer, int step) {
    Life *life = life_of(context, buffer);
    if (life) {
        life->last_step = step;
    }
}

static void place(void *context, int buffer, [[maybe_unused]] int step) {
    Pool *pool = context;
    Plan *plan = pool->plan;
    Life *life = life_of(pool, buffer);
    if (!life || life->placed) {
        return;
    }
    life->placed = true;
    int64_t room = 0;
    int *spare = &pool->spare[size_class(plan->buffer[buffer].size, &room)];
    if (*spare) {
        plan->buffer[buffer].start = plan->buffer[*spare].start;
        *spare = pool->life[*spare].next_spare;
        return;
    }
    // The gap keeps arrays whose size is a power of two out of each other's cache sets.
    int64_t start =
        room < LINE ? plan->pool_size : (plan->pool_size + LINE - 1) / LINE * LINE + (room >= 512) * 9 * LINE;
    plan->buffer[buffer].start = start;
    plan->pool_size = MIN(start + room, INT64_MAX / 4);
}

static void release(void *context, int buffer, int step) {
    Pool *pool = context;
    Life *life = life_of(pool, buffer);
    if (life && life->last_step == step) {
        int64_t room = 0;
        int *spare = &pool->spare[size_class(pool->plan->buffer[buffer].size, &room)];
        *life = (Life){.last_step = -1, .next_spare = *spare, .placed = true};
        *spare = buffer;
    }
}

void memory_assign(Plan *plan) {
    g_autofree Life *life = g_new0(Life, plan->buffer_count);
    Pool pool = {plan, life, {}};
    for (int at = 0; at < plan->step_count; at++) {
        each_buffer(plan, at, note_use, &pool);
    }
    for (int at = 0; at < plan->step_count; at++) {
        each_buffer(plan, at, place, &pool);
        each_buffer(plan, at, release, &pool);
    }
    plan->pool_size = (plan->pool_size + LINE - 1) / LINE * LINE;
}
