#include "exec/machine.h"

#include "base/interrupt.h"
#include "base/threads.h"

#include <string.h>

constexpr double UNCACHED_WORK = 1e6; // nanoseconds

void machine_init(Machine *machine, Plan *plan, Iteration iteration, int64_t expected_runs) {
    *machine = (Machine){
        .plan = plan,
        .buffers = ARENA_NEW(&plan->arena, double *, plan->buffer_count),
        .threads = 1,
        .kernels = kernels_for_cpu(),
        .iteration = iteration,
        .runs_until_hot = native_runs_until_hot(plan, expected_runs),
    };
    for (int at = 0; at < plan->step_count; at++) {
        if (plan->step[at].kind == STEP_LOOP && plan->step[at].loop->chunks > 1) {
            machine->threads = threads_count();
        }
    }
}

void machine_clear(Machine *machine) {
    native_clear(&machine->native);
    g_clear_pointer(&machine->plan, plan_free);
}

void machine_set_data(Machine *machine, const GPtrArray *data) {
    for (guint k = 0; k < data->len; k++) {
        machine->buffers[machine->plan->input_count - data->len + k] = ((Array *)data->pdata[k])->data;
    }
}

int64_t machine_memory(const Machine *machine) {
    return machine->plan->pool_size + machine->threads * machine->plan->scratch_size;
}

void machine_attach(Machine *machine, double *memory) {
    const Plan *plan = machine->plan;
    for (int k = plan->input_count + plan->output_count; k < plan->buffer_count; k++) {
        machine->buffers[k] = memory + plan->buffer[k].start;
    }
    machine->scratch = memory + plan->pool_size;
}

void machine_warm(Machine *machine) {
    if (machine->runs_until_hot == 0) {
        native_compile(&machine->native, machine->plan, machine->iteration);
        machine->runs_until_hot = -1;
    }
}

typedef struct {
    const Machine *machine;
    const Loop *loop;
} Chunks;

static void run_chunk(void *context, int64_t chunk, int thread) {
    const Machine *machine = ((const Chunks *)context)->machine;
    const Loop *loop = ((const Chunks *)context)->loop;
    if (machine->interruptible && interrupt_pending()) {
        return;
    }
    // Data too large for the cache is read from the end where the last run stopped, which is still in it.
    chunk = machine->backwards && loop->work >= UNCACHED_WORK ? loop->chunks - 1 - chunk : chunk;
    if (loop->native) {
        loop->native(machine->buffers, chunk);
    } else {
        tiles_run(machine, loop, chunk, machine->scratch + thread * machine->plan->scratch_size);
    }
}

static void run_loop(const Machine *machine, const Loop *loop) {
    Chunks chunks = {machine, loop};
    if (loop->chunks > 1 && threads_count() <= machine->threads) {
        threads_run(loop->chunks, run_chunk, &chunks);
    } else if (loop->domain.rank == 0 && !loop->native) {
        tape_run(machine, loop);
    } else {
        for (int64_t chunk = 0; chunk < loop->chunks; chunk++) {
            run_chunk(&chunks, chunk, 0);
        }
    }
}

static void run_fill(const Machine *machine, const Fill *fill) {
    double *to = machine->buffers[fill->place.buffer] + fill->place.offset;
    if (fill->count == 1) {
        *to = fill->value;
    } else {
        machine->kernels->load(&(Tile){.rows = 1, .columns = fill->count}, &fill->value, to);
    }
}

void machine_run(Machine *machine) {
    machine_warm(machine);
    machine->runs_until_hot -= machine->runs_until_hot > 0;
    machine->backwards = !machine->backwards;
    const Plan *plan = machine->plan;
    for (const Step *step = plan->step; step < plan->step + plan->step_count; step++) {
        switch (step->kind) {
        case STEP_LOOP: run_loop(machine, step->loop); break;
        case STEP_FILL: run_fill(machine, step->fill); break;
        case STEP_CALL:
            if (machine->interruptible && interrupt_pending()) {
                return;
            }
            call_run(machine, step->call);
        }
    }
}
