// The interpreters. A loop runs one instruction at a time over a tile of its last two axes; a tape, over one number.
#include "exec/machine.h"
#include "ops/scalar.h"

constexpr int64_t LINE = 8;
constexpr int64_t CACHED_SIZE = 1 << 18; // doubles that a core keeps near, roughly

typedef struct {
    const Machine *machine;
    const Loop *loop;
    int64_t chunk;
    int64_t position[MAX_RANK]; // of the tile's first element
    int64_t rows, columns;
    bool fetches_ahead;
    double *registers;
    int64_t register_size;
    const double **values; // of each register: its own memory, or the array that a load found without gaps
} Cursor;

static int64_t offset_at(const Cursor *cursor, const Access *access) {
    int64_t offset = access->offset + cursor->chunk * access->chunk_stride;
    for (int d = 0; d < cursor->loop->domain.rank; d++) {
        offset += cursor->position[d] * access->stride[d];
    }
    return offset;
}

static double *address_at(const Cursor *cursor, const Access *access) {
    return cursor->machine->buffers[access->buffer] + offset_at(cursor, access);
}

static Tile tile_of(const Cursor *cursor, const Access *access) {
    int last = cursor->loop->domain.rank - 1;
    return (Tile){cursor->rows, cursor->columns, last > 0 ? access->stride[last - 1] : 0, access->stride[last]};
}

static bool has_no_gaps(const Tile *tile) {
    return tile->column_stride == 1 && (tile->rows == 1 || tile->row_stride == tile->columns);
}

// A tile with no gaps. Where the arrays are large, the next one is fetched while the instructions work on this one.
static double *in_place(const Cursor *cursor, const Access *access) {
    double *tile = address_at(cursor, access);
    int64_t size = cursor->rows * cursor->columns;
    for (int64_t k = size; cursor->fetches_ahead && k < 2 * size; k += LINE) {
        __builtin_prefetch(tile + k, 0, 2);
    }
    return tile;
}

// Where the next instruction would only copy this one's result, or null.
static double *destination_of(const Cursor *cursor, const Instruction *instruction) {
    const Instruction *store = instruction + 1;
    if (store->code != CODE_STORE || store->combine != OP_STOP || store->operand_slot[0] != instruction->slot) {
        return nullptr;
    }
    Tile tile = tile_of(cursor, store->access);
    return has_no_gaps(&tile) && !instruction->same_tile ? in_place(cursor, store->access) : nullptr;
}

static void run_access(const Cursor *cursor, const Instruction *instruction, double *result) {
    const Kernels *kernels = cursor->machine->kernels;
    const Access *access = instruction->access;
    const double *operand = cursor->values[instruction->operand_slot[0]];
    Tile tile = tile_of(cursor, access), matrix = {cursor->columns, access->length, tile.column_stride, 1};
    switch (instruction->code) {
    case CODE_STORE: kernels->store(&tile, instruction->combine, operand, address_at(cursor, access)); return;
    case CODE_SPREAD:
        kernels->spread(&matrix, address_at(cursor, access), operand, address_at(cursor, access + 1));
        return;
    case CODE_COUNT: kernels->count(&tile, (double)offset_at(cursor, access), result); break;
    case CODE_DOT: kernels->dot(&matrix, address_at(cursor, access), address_at(cursor, access + 1), result); break;
    default:
        if (has_no_gaps(&tile)) {
            result = in_place(cursor, access);
        } else {
            kernels->load(&tile, address_at(cursor, access), result);
        }
    }
    cursor->values[instruction->slot] = result;
}

static ElementKernel *kernel_of(const Cursor *cursor, const Instruction *instruction) {
    const Kernels *kernels = cursor->machine->kernels;
    if (!instruction->takes_over) {
        return (instruction->plain ? plain_kernels : kernels->apply)[instruction->code];
    }
    const Instruction *first = &cursor->loop->code[instruction->operand[instruction->takes_over - 1]];
    bool reversed = instruction->code == OP_SUB && instruction->takes_over == 2;
    return kernels->apply_two[first->code][reversed ? SUB_FROM : instruction->code];
}

// A chunk's first tile is its largest, so what is the same in every tile is computed there alone.
static void run_tile(const Cursor *cursor, bool first) {
    const Kernels *kernels = cursor->machine->kernels;
    const double **values = cursor->values;
    int64_t size = cursor->rows * cursor->columns;
    const Instruction *end = cursor->loop->code + cursor->loop->count;
    for (const Instruction *instruction = cursor->loop->code; instruction < end; instruction++) {
        if (instruction->deferred || (instruction->same_tile && !first)) {
            continue;
        }
        double *result = cursor->registers + instruction->slot * cursor->register_size;
        if (instruction->code > CODE_NUMBER) {
            run_access(cursor, instruction, result);
            continue;
        }
        double *destination = destination_of(cursor, instruction);
        result = destination ? destination : result;
        if (instruction->code == CODE_NUMBER) {
            kernels->load(&(Tile){.rows = 1, .columns = size}, &instruction->number, result);
        } else {
            const int *from = instruction->operand_slot;
            ElementKernel *kernel = kernel_of(cursor, instruction);
            kernel(size, values[from[0]], values[from[1]], values[from[2]], result);
        }
        values[instruction->slot] = result;
        instruction += destination != nullptr;
    }
}

void tiles_run(const Machine *machine, const Loop *loop, int64_t chunk, double *scratch) {
    int last = loop->domain.rank - 1;
    int64_t size = (loop->tile_rows * loop->tile_columns + 7) / 8 * 8;
    Cursor cursor = {machine, loop, chunk, .rows = 1, .register_size = size};
    cursor.fetches_ahead = MAX(4 * shape_size(&loop->domain), machine->plan->pool_size) >= CACHED_SIZE;
    cursor.registers = scratch;
    cursor.values = (const double **)(scratch + loop->slots * size);
    Shape end = loop->domain;
    int64_t *position = cursor.position, start = chunk * loop->chunk_extent;
    position[loop->split] = start;
    end.dim[loop->split] = MIN(end.dim[loop->split], start + loop->chunk_extent);
    for (bool first = true; position[0] < end.dim[0]; first = false) {
        cursor.columns = MIN(loop->tile_columns, end.dim[last] - position[last]);
        if (last > 0) {
            cursor.rows = MIN(loop->tile_rows, end.dim[last - 1] - position[last - 1]);
        }
        run_tile(&cursor, first);
        position[last] += cursor.columns;
        for (int d = last; d > 0 && position[d] == end.dim[d]; d--) {
            position[d] = d == loop->split ? start : 0;
            position[d - 1] += d == last ? cursor.rows : 1;
        }
    }
}

#define TAPE_CASE(id, name, arity, value, ...)                                            \
    case OP_##id: {                                                                       \
        [[maybe_unused]] double a = slots[from[0]], b = (arity) > 1 ? slots[from[1]] : 0, \
                                c = (arity) > 2 ? slots[from[2]] : 0;                     \
        *result = (value);                                                                \
        break;                                                                            \
    }

void tape_run(const Machine *machine, const Loop *loop) {
    double *slots = machine->scratch, *const *buffers = machine->buffers;
    const Instruction *end = loop->code + loop->count;
    for (const Instruction *instruction = loop->code; instruction < end; instruction++) {
        const int *from = instruction->operand_slot;
        double *result = &slots[instruction->slot];
        switch (instruction->code) {
            ELEMENT_OPS(TAPE_CASE) // NOLINT(misc-redundant-expression): nan alone differs from itself
        case CODE_NUMBER: *result = instruction->number; break;
        case CODE_LOAD: *result = buffers[instruction->access->buffer][instruction->access->offset]; break;
        default:
            result = &buffers[instruction->access->buffer][instruction->access->offset];
            *result = instruction->combine == OP_STOP ? slots[from[0]]
                                                      : op_apply(instruction->combine, *result, slots[from[0]], 0);
        }
    }
}
