// How a loop runs: the order of its axes, its chunks, its tiles and the interpreter's registers. All of it follows from
// shapes alone, so that sums are added in the same order on any number of threads.
#include "exec/planner/planner.h"
#include "ops/kernels.h"

#include <math.h>
#include <string.h>

constexpr int64_t TILE = 256;
constexpr int64_t LARGEST_TILE = 1024;
constexpr int64_t CACHED_ROOM = 1 << 11; // the registers of a tile larger than usual stay in the nearest cache
constexpr int64_t LINE = 8;              // doubles in a cache line, and in the widest register
constexpr int64_t REGISTER_ROOM = 1 << 15;
constexpr int64_t MATRIX_ROOM = 1 << 12; // the rows of a tile stay in the nearest cache between a DOT and a SPREAD

// In nanoseconds.
constexpr double LIGHT_ELEMENT = 0.06;
constexpr double DISPATCH = 3;
constexpr double TAPE_INSTRUCTION = 1.2;
constexpr double LEAST_CHUNK = 5e3;
constexpr double LONGEST_CHUNK = 1e7;
constexpr int64_t USUAL_CHUNKS = 64;
constexpr int64_t LONG_ROW = 1 << 12;
constexpr int MAX_PARTIALS = 256;

// The cost of an element, in additions.
static double weight_of(const Instruction *instruction) {
    uint8_t code = instruction->code;
    if (instruction->plain) {
        return 200;
    }
    if (code == CODE_DOT || code == CODE_SPREAD) {
        return 2 * (double)instruction->access->length;
    }
    if (code == OP_DIV || code == OP_SQRT) {
        return 4;
    }
    return code == OP_POW || (code > OP_SQRT && code < OP_STOP) ? 14 : 1;
}

static bool is_plain(uint8_t code, bool exact) {
    if (code >= CODE_NUMBER) {
        return false;
    }
    // libmvec can be one digit off where the result is a whole number.
    bool inexact = code == OP_POW || code == OP_CBRT || code == OP_LOG2 || code == OP_LOG10 || code == OP_HYPOT;
    return (exact && inexact) || !kernels_baseline.apply[code];
}

// About the cycles for each element, with `axis` along the lanes.
static double cost_along(const Loop *loop, int axis) {
    int64_t extent = loop->domain.dim[axis];
    double vectors = ceil((double)extent / LINE), each_vector = 0, each_row = 4;
    for (int at = 0; at < loop->count; at++) {
        const Instruction *instruction = &loop->code[at];
        each_vector += weight_of(instruction) / 2;
        if (instruction->code == CODE_LOAD || instruction->code == CODE_STORE) {
            const int64_t *stride = instruction->access->stride;
            int moving = 0;
            for (int d = 0; d < loop->domain.rank; d++) {
                moving += stride[d] != 0;
            }
            // What moves along this axis alone is packed once.
            each_vector += moving > 1 && stride[axis] != 0 && stride[axis] != 1 ? LINE : 0;
            each_row += instruction->code == CODE_STORE && moving > 0 && stride[axis] == 0 ? 6 : 0;
        }
    }
    return (vectors * each_vector + each_row) / (double)extent;
}

static void move_up(int64_t *values, int from, int to) {
    int64_t moved = values[from];
    for (int d = from; d < to; d++) {
        values[d] = values[d + 1];
    }
    values[to] = moved;
}

static void move_axis(Loop *loop, const GPtrArray *accesses, int from, int to) {
    move_up(loop->domain.dim, from, to);
    for (guint k = 0; k < accesses->len; k++) {
        move_up(((Access *)accesses->pdata[k])->stride, from, to);
    }
}

static void order_axes(Loop *loop) {
    g_autoptr(GPtrArray) accesses = g_ptr_array_new();
    for (int at = 0; at < loop->count; at++) {
        if (instruction_accesses(&loop->code[at])) {
            g_ptr_array_add(accesses, loop->code[at].access);
        }
    }
    access_merge_axes(&loop->domain, (int)accesses->len, (Access **)accesses->pdata);
    int last = loop->domain.rank - 1, best = last;
    for (int axis = last - 1; axis >= 0; axis--) {
        best = cost_along(loop, axis) < 0.9 * cost_along(loop, best) ? axis : best;
    }
    move_axis(loop, accesses, best, last);
    // Tiles lie in the last two axes, which should have enough elements to fill one.
    const int64_t *dim = loop->domain.dim;
    for (int axis = last - 2; axis >= 0 && dim[last - 1] * dim[last] < TILE; axis--) {
        if (dim[axis] > dim[last - 1]) {
            move_axis(loop, accesses, axis, last - 1);
        }
    }
}

static void find_variation(Loop *loop) {
    for (int at = 0; at < loop->count; at++) {
        Instruction *instruction = &loop->code[at];
        for (int k = 0; k < instruction_arity(instruction); k++) {
            instruction->varies |= loop->code[instruction->operand[k]].varies;
        }
        for (int d = 0; instruction_accesses(instruction) && d < loop->domain.rank; d++) {
            instruction->varies |= (instruction->access->stride[d] != 0) << d;
        }
    }
}

static void estimate_work(Loop *loop) {
    double size = (double)shape_size(&loop->domain);
    for (int at = 0; at < loop->count; at++) {
        double weight = weight_of(&loop->code[at]);
        loop->work += loop->domain.rank ? weight * size * LIGHT_ELEMENT + DISPATCH * ceil(size / TILE)
                                        : TAPE_INSTRUCTION * MIN(weight, 12);
    }
}

static int64_t round_up(int64_t count, int64_t unit) {
    return (count + unit - 1) / unit * unit;
}

static Access *target_of(const Loop *loop, const Region *region) {
    const Instruction *store = &loop->code[region->instruction];
    return &store->access[store->code == CODE_SPREAD];
}

static bool needs_partials(const Loop *loop, const Region *region) {
    return !region->exclusive || target_of(loop, region)->stride[loop->split] == 0;
}

static void choose_chunks(Loop *loop, int region_count, const Region *regions) {
    // A few long rows are cut across, which also keeps a chunk's part of them in the cache.
    int last = loop->domain.rank - 1;
    loop->split = loop->domain.dim[0] < USUAL_CHUNKS && loop->domain.dim[last] >= LONG_ROW ? last : 0;
    double wanted = MIN(loop->work / LEAST_CHUNK, MAX(USUAL_CHUNKS, loop->work / LONGEST_CHUNK)), partials = 0;
    for (int k = 0; k < region_count; k++) {
        partials += needs_partials(loop, &regions[k]) ? (double)round_up(regions[k].size, LINE) : 0;
    }
    // Clearing and adding up the partial results must stay a small part of the work.
    wanted = region_count > MAX_PARTIALS ? 1 : MIN(wanted, loop->work / (4 * partials + 1));
    int64_t extent = loop->domain.dim[loop->split], chunks = wanted < 2 ? 1 : (int64_t)MIN(wanted, 1e6) / 2 * 2;
    loop->chunk_extent = round_up((extent + chunks - 1) / chunks, loop->split == last ? LINE : 1);
    loop->chunks = (extent + loop->chunk_extent - 1) / loop->chunk_extent;
}

static void choose_tile(Loop *loop, int64_t size) {
    for (int at = 0; at < loop->count; at++) {
        while (size > 4 * LINE && instruction_accesses(&loop->code[at]) == 2 &&
               size * loop->code[at].access->length > MATRIX_ROOM) {
            size /= 2;
        }
    }
    int rank = loop->domain.rank;
    int64_t columns = loop->domain.dim[rank - 1];
    loop->tile_columns = MIN(columns, size);
    // A single row is read where it lies; several may have to be copied together.
    loop->tile_rows = rank > 1 && 2 * columns <= TILE ? MIN(size / loop->tile_columns, loop->domain.dim[rank - 2]) : 1;
    unsigned fixed_axes = rank > 1 && loop->tile_columns == columns ? 1U << (rank - 1) : 0;
    for (int at = 0; at < loop->count; at++) {
        Instruction *instruction = &loop->code[at];
        instruction->same_tile = instruction->code < CODE_STORE && (instruction->varies & ~fixed_axes) == 0;
    }
}

// A sum, difference or product that feeds only another runs in that one's pass over the tile.
static void pair_instructions(Loop *loop) {
    g_autofree int *uses = g_new0(int, loop->count);
    for (int at = 0; at < loop->count; at++) {
        for (int k = 0; k < instruction_arity(&loop->code[at]); k++) {
            uses[loop->code[at].operand[k]]++;
        }
    }
    for (Instruction *second = loop->code; second < loop->code + loop->count; second++) {
        second->deferred = false;
        second->takes_over = 0;
        for (int k = 0; k < 2 && second->code <= OP_MUL && !second->takes_over; k++) {
            Instruction *first = &loop->code[second->operand[k]];
            if (first->code <= OP_MUL && uses[second->operand[k]] == 1 && !first->takes_over && !first->same_tile) {
                first->deferred = true;
                second->takes_over = k + 1;
            }
        }
    }
}

// The values that the interpreter reads for an instruction. Returns how many.
static int values_read(const Loop *loop, const Instruction *instruction, int values[MAX_ELEMENT_ARITY]) {
    if (!instruction->takes_over) {
        memcpy(values, instruction->operand, sizeof instruction->operand);
        return instruction->deferred ? 0 : instruction_arity(instruction);
    }
    const Instruction *first = &loop->code[instruction->operand[instruction->takes_over - 1]];
    values[0] = first->operand[0];
    values[1] = first->operand[1];
    values[2] = instruction->operand[2 - instruction->takes_over];
    return 3;
}

static void assign_slots(Loop *loop) {
    g_autofree int *last_use = g_new0(int, 2 * loop->count);
    int *spare = last_use + loop->count, spare_count = 0, values[MAX_ELEMENT_ARITY];
    for (int at = 0; at < loop->count; at++) {
        for (int k = values_read(loop, &loop->code[at], values) - 1; k >= 0; k--) {
            last_use[values[k]] = at;
        }
    }
    loop->slots = 0;
    for (int at = 0; at < loop->count; at++) {
        Instruction *instruction = &loop->code[at];
        memset(instruction->operand_slot, 0, sizeof instruction->operand_slot);
        for (int k = values_read(loop, instruction, values) - 1; k >= 0; k--) {
            const Instruction *value = &loop->code[values[k]];
            instruction->operand_slot[k] = value->slot;
            if (last_use[values[k]] == at && !value->same_tile) {
                spare[spare_count++] = value->slot;
                last_use[values[k]] = -1;
            }
        }
        if (instruction->code < CODE_STORE && !instruction->deferred) {
            instruction->slot = spare_count > 0 && !instruction->same_tile ? spare[--spare_count] : loop->slots++;
        }
    }
}

static void choose_registers(Plan *plan, Loop *loop) {
    for (int64_t size = LARGEST_TILE;; size /= 2) {
        if (loop->domain.rank > 0) {
            choose_tile(loop, size);
            pair_instructions(loop);
        }
        assign_slots(loop);
        int64_t room = size > TILE ? CACHED_ROOM : REGISTER_ROOM;
        if (size == 2 * LINE || loop->slots * loop->tile_rows * loop->tile_columns <= room) {
            break;
        }
    }
    // Each register has a pointer too.
    int64_t each = round_up(loop->tile_rows * loop->tile_columns, LINE) + 1;
    plan->scratch_size = MAX(plan->scratch_size, round_up(loop->slots * each, LINE));
}

// A region of which each chunk fills a copy of its own.
typedef struct {
    Access whole;
    int64_t size;
    Op combine;
    int buffer;
} Partials;

static int add_partials(Planner *planner, const Loop *loop, int region_count, const Region *regions, Partials *all) {
    int count = 0;
    for (int k = 0; k < region_count; k++) {
        const Region *region = &regions[k];
        Access *target = target_of(loop, region);
        if (!needs_partials(loop, region)) {
            continue;
        }
        Partials *partials = all;
        while (partials < all + count &&
               (partials->whole.buffer != target->buffer || partials->whole.offset != region->first)) {
            partials++;
        }
        int64_t room = round_up(region->size, LINE);
        if (partials == all + count) {
            Op combine = loop->code[region->instruction].combine;
            all[count++] = (Partials){{target->buffer, region->first, .stride = {0, 1}},
                                      region->size,
                                      combine,
                                      planner_buffer(planner, loop->chunks * room)};
            planner_fill(planner, (Access){.buffer = partials->buffer}, loop->chunks * room, combine_neutral(combine));
        }
        target->buffer = partials->buffer;
        target->offset -= region->first;
        target->chunk_stride = room;
    }
    return count;
}

static void add_up_partials(Planner *planner, const Partials *partials, int64_t chunks) {
    Arena *arena = &planner->plan->arena;
    Access accesses[] = {{partials->buffer, .stride = {round_up(partials->size, LINE), 1}}, partials->whole};
    Access *access = arena_copy(arena, accesses, 2, sizeof *access);
    Instruction code[] = {{CODE_LOAD, .access = access}, {CODE_STORE, partials->combine, .access = access + 1}};
    Loop loop = {MATRIX(chunks, partials->size), 2, arena_copy(arena, code, 2, sizeof *code), .chunks = 1};
    arrange_loop(planner, loop, 0, nullptr);
}

void arrange_loop(Planner *planner, Loop loop, int region_count, const Region *regions) {
    bool may_split = loop.chunks == 0 && loop.domain.rank > 0 && !planner->request->portable;
    for (int at = 0; at < loop.count; at++) {
        loop.code[at].plain = is_plain(loop.code[at].code, planner->request->exact);
    }
    if (loop.domain.rank > 0) {
        order_axes(&loop);
        find_variation(&loop);
    }
    estimate_work(&loop);
    loop.chunks = 1;
    loop.chunk_extent = loop.domain.dim[0];
    if (may_split) {
        choose_chunks(&loop, region_count, regions);
    }
    choose_registers(planner->plan, &loop);
    planner->plan->work += loop.work;

    g_autofree Partials *partials = loop.chunks > 1 ? g_new(Partials, region_count) : nullptr;
    int partial_count = partials ? add_partials(planner, &loop, region_count, regions, partials) : 0;
    Step step = {STEP_LOOP, .loop = arena_copy(&planner->plan->arena, &loop, 1, sizeof loop)};
    g_array_append_val(planner->steps, step);
    for (int k = 0; k < partial_count; k++) {
        add_up_partials(planner, &partials[k], loop.chunks);
    }
}
