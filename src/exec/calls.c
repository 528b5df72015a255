// Runs the steps that work on whole arrays.
#include "base/threads.h"
#include "exec/machine.h"
#include "exec/moves.h"
#include "exec/radix.h"

constexpr double THREADED_WORK = 3e4; // nanoseconds
constexpr int GATHER_CHUNKS = 16;

static double *address_of(const Machine *machine, const Access *access) {
    return machine->buffers[access->buffer] + access->offset;
}

typedef struct {
    const Machine *machine;
    const Call *call;
} Batches;

static Product product_at(const Batches *batches, int64_t batch) {
    const Call *call = batches->call;
    Product product = call->product;
    product.a.data = address_of(batches->machine, &call->operand[0]);
    product.b.data = address_of(batches->machine, &call->operand[1]);
    product.c = address_of(batches->machine, &call->result) + batch * MAX(product.batch, 1) * product.m * product.n;
    for (int d = call->batches.rank - 1; d >= 0; batch /= call->batches.dim[d--]) {
        product.a.data += batch % call->batches.dim[d] * call->operand[0].stride[d];
        product.b.data += batch % call->batches.dim[d] * call->operand[1].stride[d];
    }
    return product;
}

static void run_batch(void *context, int64_t batch, [[maybe_unused]] int thread) {
    Product product = product_at(context, batch);
    dense_product(&product);
}

static void run_product(const Machine *machine, const Call *call) {
    Batches batches = {machine, call};
    int64_t count = shape_size(&call->batches);
    if (call->work < THREADED_WORK) {
        for (int64_t batch = 0; batch < count; batch++) {
            run_batch(&batches, batch, 0);
        }
    } else if (count > 1) {
        threads_run(count, run_batch, &batches);
    } else {
        Product product = product_at(&batches, 0);
        dense_product_threaded(&product);
    }
}

static void note_fault(Machine *machine, Fault fault) {
    if (machine->fault.op == OP_ADD) {
        machine->fault = fault;
    }
}

static void run_callback(const Machine *machine, const Call *call) {
    for (int k = 0; k < call->count; k++) {
        call->arguments[k] = address_of(machine, &call->operand[k]);
    }
    call->callback->run(call->callback, call->arguments, address_of(machine, &call->result));
}

typedef struct {
    const Call *call;
    const double *rows, *indices;
    double *result;
    int64_t each; // indices in a chunk
    int64_t bad[GATHER_CHUNKS];
} Gather;

static void gather_chunk(void *context, int64_t chunk, [[maybe_unused]] int thread) {
    Gather *gather = context;
    const Call *call = gather->call;
    int64_t first = MIN(chunk * gather->each, call->outer);
    int64_t bad = gather_rows(MIN(gather->each, call->outer - first), call->extent, call->inner, gather->rows,
                              gather->indices + first, gather->result + first * call->inner);
    gather->bad[chunk] = bad < 0 ? -1 : first + bad;
}

static void run_gather(Machine *machine, const Call *call) {
    int64_t chunks = call->work < THREADED_WORK ? 1 : GATHER_CHUNKS;
    Gather gather = {call, address_of(machine, &call->operand[0]), address_of(machine, &call->operand[1]),
                     address_of(machine, &call->result), .each = (call->outer + chunks - 1) / chunks};
    threads_run(chunks, gather_chunk, &gather);
    for (int64_t chunk = 0; chunk < chunks; chunk++) {
        if (gather.bad[chunk] >= 0) {
            note_fault(machine, (Fault){OP_GATHER, .index = gather.indices[gather.bad[chunk]], .extent = call->extent});
        }
    }
}

static void run_sort(const Machine *machine, const Call *call, const double *a, double *result) {
    double *work = machine->buffers[call->workspace];
    if (call->extent < RADIX_FROM) {
        sort_rows(call->outer, call->extent, a, result, work);
        return;
    }
    for (int64_t row = 0; row < call->outer; row++) {
        radix_argsort(call->extent, a + row * call->extent, result + row * call->extent, work);
    }
}

void call_run(Machine *machine, const Call *call) {
    if (call->op == OP_CALLBACK) {
        run_callback(machine, call);
        return;
    }
    const double *a = address_of(machine, &call->operand[0]), *b = address_of(machine, &call->operand[call->count - 1]);
    double *result = address_of(machine, &call->result);
    switch (call->op) {
    case OP_MATMUL: run_product(machine, call); break;
    case OP_GATHER: run_gather(machine, call); break;
    case OP_SCATTER: scatter_rows(call->outer, call->extent, call->inner, a, b, result); break;
    case OP_CUMSUM: running_sums(call->outer, call->extent, call->inner, call->reversed, a, result); break;
    case OP_ARGSORT: run_sort(machine, call, a, result); break;
    default:
        MatrixFault fault =
            matrix_op_run(&call->matrix, a, call->count > 1 ? b : nullptr, result, machine->buffers[call->workspace]);
        if (fault != MATRIX_FINE) {
            note_fault(machine, (Fault){call->op, .matrix = fault});
        }
    }
}
