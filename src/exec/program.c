#include "exec/program.h"

#include "exec/evaluate.h"

#include <stdlib.h>
#include <string.h>

struct Program {
    Machine machine;
    int input_count;
    GPtrArray *data; // the arrays that it reads
    double *memory;
    double **spare; // for each carried input, room for its next value
};

static int64_t input_size(const Program *program, int k) {
    return program->machine.plan->buffer[k].size;
}

static bool take_memory(Diag *diag, Program *program) {
    Machine *machine = &program->machine;
    program->memory = doubles_new(diag, machine_memory(machine));
    if (!program->memory) {
        return false;
    }
    machine_attach(machine, program->memory);
    program->spare = g_new0(double *, machine->iteration.carried);
    for (int k = 0; k < machine->iteration.carried; k++) {
        program->spare[k] = doubles_new(diag, input_size(program, k));
        if (!program->spare[k]) {
            return false;
        }
    }
    return true;
}

Program *program_new(Diag *diag, Graph *graph, const ProgramSpec *spec) {
    g_autoptr(Program) program = g_new0(Program, 1);
    program->input_count = spec->input_count;
    program->data = g_ptr_array_new_with_free_func((GDestroyNotify)array_unref);
    PlanRequest request = {spec->input_count, spec->inputs, spec->output_count, spec->outputs,
                           .is_step = spec->carried > 0};
    Plan *plan = plan_with_data(diag, graph, request, program->data);
    if (!plan) {
        return nullptr;
    }
    machine_init(&program->machine, plan, (Iteration){spec->carried, spec->has_stop}, spec->expected_runs);
    machine_set_data(&program->machine, program->data);
    return take_memory(diag, program) ? g_steal_pointer(&program) : nullptr;
}

void program_free(Program *program) {
    if (!program) {
        return;
    }
    for (int k = 0; program->spare && k < program->machine.iteration.carried; k++) {
        free(program->spare[k]);
    }
    machine_clear(&program->machine);
    g_ptr_array_unref(program->data);
    g_free((void *)program->spare);
    free(program->memory);
    g_free(program);
}

// Returns where the outputs' addresses are.
static double **set_addresses(Program *program, const double *const *inputs, double *const *outputs, int first_output) {
    const Plan *plan = program->machine.plan;
    double **buffers = program->machine.buffers;
    for (int k = 0; k < program->input_count; k++) {
        buffers[k] = (double *)inputs[k];
    }
    for (int k = 0; k < plan->output_count; k++) {
        buffers[plan->input_count + k] = k < first_output ? program->spare[k] : outputs[k];
    }
    return buffers + plan->input_count;
}

void program_run(Program *program, const double *const *inputs, double *const *outputs) {
    set_addresses(program, inputs, outputs, 0);
    machine_run(&program->machine);
}

int64_t program_iterate(Program *program, double *const *inputs, double *const *outputs, int64_t count) {
    Machine *machine = &program->machine;
    Iteration iteration = machine->iteration;
    double **current = machine->buffers;
    double **next = set_addresses(program, (const double *const *)inputs, outputs, iteration.carried);
    int64_t done = 0;
    for (; done < count; done++) {
        machine_warm(machine);
        if (machine->native.iterate) {
            done += machine->native.iterate(machine->buffers, count - done);
            break;
        }
        machine_run(machine);
        if (iteration.has_stop && *next[machine->plan->output_count - 1] != 0) {
            break;
        }
        for (int k = 0; k < iteration.carried; k++) {
            double *old = current[k];
            current[k] = next[k];
            next[k] = old;
        }
    }
    for (int k = 0; k < iteration.carried; k++) {
        if (current[k] != inputs[k] && input_size(program, k) > 0) {
            memcpy(inputs[k], current[k], input_size(program, k) * sizeof **inputs);
        }
    }
    return done;
}

double program_work(const Program *program) {
    return MAX(program->machine.plan->work, 1);
}

bool program_is_compiled(const Program *program) {
    return program->machine.native.library;
}
