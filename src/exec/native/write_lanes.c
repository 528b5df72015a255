// A loop as C on whole SIMD registers. The compiler is left nothing to discover: what does not change along the lanes
// is lifted out, sums stay in registers, and a short strided vector that every row reads or adds to is packed.
#include "exec/native/writer.h"

#include <inttypes.h>

constexpr int64_t MAX_PACKED_EXTENT = 1024;
constexpr int64_t MAX_PACKED = 1 << 14; // doubles on the stack
constexpr int WIDEST_LANES = 8;

#define OP_NAME(id, ...) #id,
static const char *const op_ids[] = {ELEMENT_OPS(OP_NAME)};

// Where an instruction's value is computed, or where a store's running result lives.
typedef enum : uint8_t {
    HELD_OUTSIDE, // in a register, through the whole chunk
    HELD_BY_ROW,  // in a register, through one run of the last axis
    HELD_PACKED,  // in a local array along the last axis
    HELD_NOWHERE, // it goes to or comes from memory in the innermost loop
} Holding;

typedef struct {
    Writer *writer;
    const Loop *loop;
    int last;
    Holding *holding;
    int guard;       // a condition without which the loop adds only zeros, or -1
    bool *for_guard; // the instructions that it needs
} Lanes;

static Holding holding_of(const Lanes *lanes, const Instruction *instruction, int64_t *packed) {
    unsigned varies = instruction->varies, along = 1U << lanes->last;
    bool stores = instruction->code == CODE_STORE;
    if (instruction->code == CODE_SPREAD || (stores && instruction->combine == OP_STOP)) {
        return HELD_NOWHERE;
    }
    if (stores) {
        varies = 0;
        for (int d = 0; d <= lanes->last; d++) {
            varies |= (instruction->access->stride[d] != 0) << d;
        }
    }
    if ((varies & along) == 0) {
        return varies ? HELD_BY_ROW : HELD_OUTSIDE;
    }
    int64_t extent = lanes->loop->domain.dim[lanes->last];
    bool gains = stores || (instruction->code == CODE_LOAD && instruction->access->stride[lanes->last] != 1);
    if (gains && varies == along && lanes->loop->split < lanes->last && extent <= MAX_PACKED_EXTENT &&
        *packed + extent <= MAX_PACKED) {
        *packed += extent;
        return HELD_PACKED;
    }
    return HELD_NOWHERE;
}

// The guard.

constexpr int NEVER_ZERO = -1;
constexpr int ALWAYS_ZERO = -2;

static int common_guard(int a, int b) {
    if (a == ALWAYS_ZERO || b == ALWAYS_ZERO) {
        return a == ALWAYS_ZERO ? b : a;
    }
    return a == b ? a : NEVER_ZERO;
}

static bool is_finite_number(const Instruction *instruction) {
    return instruction->code == CODE_NUMBER && __builtin_isfinite(instruction->number);
}

// The condition without which an instruction's value is zero.
static int guard_of(const Loop *loop, const int *guards, const Instruction *instruction) {
    const int *operand = instruction->operand;
    switch (instruction->code) {
    case CODE_NUMBER: return instruction->number == 0 ? ALWAYS_ZERO : NEVER_ZERO;
    case OP_IF: return guards[operand[2]] == ALWAYS_ZERO ? operand[0] : NEVER_ZERO;
    case OP_NEG: return guards[operand[0]];
    case OP_ADD:
    case OP_SUB: return common_guard(guards[operand[0]], guards[operand[1]]);
    case OP_MUL:
        if (is_finite_number(&loop->code[operand[0]]) || is_finite_number(&loop->code[operand[1]])) {
            return guards[operand[is_finite_number(&loop->code[operand[0]])]];
        }
        return guards[operand[0]] == guards[operand[1]] ? guards[operand[0]] : NEVER_ZERO;
    case CODE_STORE: return instruction->combine == OP_ADD ? guards[operand[0]] : NEVER_ZERO;
    default: return NEVER_ZERO;
    }
}

// A sum over a triangle, or with a filter, comes as a masked sum over a rectangle.
static void find_guard(Lanes *lanes) {
    const Loop *loop = lanes->loop;
    int *guards = ARENA_NEW(&lanes->writer->arena, int, loop->count), guard = ALWAYS_ZERO;
    for (int at = 0; at < loop->count; at++) {
        guards[at] = guard_of(loop, guards, &loop->code[at]);
        guard = loop->code[at].code >= CODE_STORE ? common_guard(guard, guards[at]) : guard;
    }
    int skipped = loop->count;
    for (int at = guard; at >= 0; at--) {
        lanes->for_guard[at] |= at == guard;
        skipped -= lanes->for_guard[at];
        for (int k = 0; lanes->for_guard[at] && k < instruction_arity(&loop->code[at]); k++) {
            lanes->for_guard[loop->code[at].operand[k]] = true;
        }
    }
    // A branch that the processor fails to predict costs about this many instructions.
    lanes->guard = guard >= 0 && skipped >= 16 ? guard : -1;
}

// Instructions.

static const char *address_of(const Lanes *lanes, const Access *access, int rank) {
    Writer *writer = lanes->writer;
    return arena_printf(&writer->arena, "b%d + (%s)", access->buffer, text_of_offset(writer, access, rank));
}

// The arguments of lanes_load and its like.
static const char *place_of(const Lanes *lanes, const Access *access, const char *width) {
    return arena_printf(&lanes->writer->arena, "%s, %" PRId64 ", %s", address_of(lanes, access, lanes->last + 1),
                        access->stride[lanes->last], width);
}

static bool gives_mask(uint8_t code) {
    return code < CODE_NUMBER && op_info[code].truth;
}

static const char *mask_of(const Lanes *lanes, int at) {
    return arena_printf(&lanes->writer->arena, gives_mask(lanes->loop->code[at].code) ? "m%d" : "(Mask)(v%d != 0)", at);
}

static void write_operation(const Lanes *lanes, int at, const char *width) {
    Writer *writer = lanes->writer;
    const Instruction *instruction = &lanes->loop->code[at];
    uint8_t code = instruction->code;
    int arity = instruction_arity(instruction), a = instruction->operand[0];
    int b = arity > 1 ? instruction->operand[1] : a, c = arity > 2 ? instruction->operand[2] : a;
    if (code == OP_IF) {
        write_line(writer, "Lanes v%d = lanes_choose(%s, v%d, v%d);", at, mask_of(lanes, a), b, c);
    } else if (instruction->plain) {
        write_line(writer, "Lanes v%d = lanes_plain(%d, %s, v%d, v%d, v%d);", at, code, width, a, b, c);
    } else if (!gives_mask(code)) {
        write_line(writer, "Lanes v%d = lanes_%s(v%d, v%d, v%d);", at, op_ids[code], a, b, c);
    } else {
        if (code == OP_AND || code == OP_OR) {
            write_line(writer, "Mask m%d = %s %c %s;", at, mask_of(lanes, a), code == OP_AND ? '&' : '|',
                       mask_of(lanes, b));
        } else {
            write_line(writer, "Mask m%d = mask_%s(v%d, v%d, v%d);", at, op_ids[code], a, b, c);
        }
        write_line(writer, "Lanes v%d = lanes_truth(m%d);", at, at);
    }
}

static void write_store(const Lanes *lanes, int at, const char *width) {
    Writer *writer = lanes->writer;
    const Instruction *store = &lanes->loop->code[at];
    const char *combine = op_ids[store->combine];
    int value = store->operand[0];
    if (store->combine == OP_STOP) {
        write_line(writer, "lanes_store(%s, v%d);", place_of(lanes, store->access, width), value);
    } else if (lanes->holding[at] == HELD_NOWHERE) {
        write_line(writer, "lanes_into_%s(%s, v%d);", combine, place_of(lanes, store->access, width), value);
    } else if (lanes->holding[at] == HELD_PACKED) {
        write_line(writer, "p%d[at] = lanes_%s(p%d[at], v%d, v%d);", at, combine, at, value, value);
    } else {
        write_line(writer, "s%d = lanes_%s(s%d, lanes_first(v%d, %s, %s), s%d);", at, combine, at, value, width,
                   text_of_number(writer, combine_neutral(store->combine)), at);
    }
}

static void write_instruction(const Lanes *lanes, int at, const char *width) {
    Writer *writer = lanes->writer;
    const Instruction *instruction = &lanes->loop->code[at];
    const Access *access = instruction->access;
    switch (instruction->code) {
    case CODE_NUMBER:
        write_line(writer, "Lanes v%d = lanes_of(%s);", at, text_of_number(writer, instruction->number));
        break;
    case CODE_COUNT:
        write_line(writer, "Lanes v%d = (double)(%s) + LANE_NUMBERS * %" PRId64 ".0;", at,
                   text_of_offset(writer, access, lanes->last + 1), access->stride[lanes->last]);
        break;
    case CODE_LOAD:
        if (lanes->holding[at] == HELD_PACKED) {
            write_line(writer, "Lanes v%d = p%d[at];", at, at);
        } else {
            write_line(writer, "Lanes v%d = lanes_load(%s);", at, place_of(lanes, access, width));
        }
        break;
    case CODE_DOT:
        write_line(writer, "Lanes v%d = lanes_dot(%s, %s, %" PRId64 ");", at, place_of(lanes, access, width),
                   address_of(lanes, access + 1, 0), access->length);
        break;
    case CODE_SPREAD:
        write_line(writer, "lanes_spread(%s, %s, %" PRId64 ", v%d);", place_of(lanes, access, width),
                   address_of(lanes, access + 1, 0), access->length, instruction->operand[0]);
        break;
    case CODE_STORE: write_store(lanes, at, width); break;
    default: write_operation(lanes, at, width);
    }
}

// Loops.

static void open_held(const Lanes *lanes, Holding holding) {
    for (int at = 0; at < lanes->loop->count; at++) {
        const Instruction *instruction = &lanes->loop->code[at];
        if (lanes->holding[at] == holding && instruction->code == CODE_STORE) {
            write_line(lanes->writer, "Lanes s%d = lanes_of(%s);", at,
                       text_of_number(lanes->writer, combine_neutral(instruction->combine)));
        } else if (lanes->holding[at] == holding) {
            write_instruction(lanes, at, "LANES");
        }
    }
}

static void close_held(const Lanes *lanes, Holding holding) {
    for (int at = 0; at < lanes->loop->count; at++) {
        const Instruction *store = &lanes->loop->code[at];
        if (lanes->holding[at] == holding && store->code == CODE_STORE) {
            write_line(lanes->writer, "fold_into_%s(%s, s%d);", op_ids[store->combine],
                       address_of(lanes, store->access, lanes->last), at);
        }
    }
}

static const char *start_of(const Lanes *lanes, int axis) {
    return axis == lanes->loop->split ? "first" : "0";
}

static const char *end_of(const Lanes *lanes, int axis) {
    const Loop *loop = lanes->loop;
    return axis == loop->split ? "end" : arena_printf(&lanes->writer->arena, "%" PRId64, loop->domain.dim[axis]);
}

typedef void LanesBody(const Lanes *lanes, const char *width);

// Whole registers first, and then what is left.
static void write_last_axis(const Lanes *lanes, LanesBody *body) {
    Writer *writer = lanes->writer;
    int64_t extent = lanes->loop->domain.dim[lanes->last];
    const char *end = end_of(lanes, lanes->last);
    char i = text_of_axis(lanes->last);
    write_line(writer, "{");
    write_line(writer, "long %c = %s, at = 0;", i, start_of(lanes, lanes->last));
    write_line(writer, "for (; %c + LANES <= %s; %c += LANES, at++) {", i, end, i);
    body(lanes, "LANES");
    write_line(writer, "}");
    if (extent % WIDEST_LANES != 0) {
        write_line(writer, "if (%" PRId64 " %% LANES && %c < %s) {", extent, i, end);
        body(lanes, arena_printf(&writer->arena, "%" PRId64 " %% LANES", extent));
        write_line(writer, "}");
    }
    write_line(writer, "}");
}

static void write_packing(const Lanes *lanes, const char *width) {
    for (int at = 0; at < lanes->loop->count; at++) {
        const Instruction *instruction = &lanes->loop->code[at];
        if (lanes->holding[at] == HELD_PACKED && instruction->code == CODE_LOAD) {
            write_line(lanes->writer, "p%d[at] = lanes_load(%s);", at, place_of(lanes, instruction->access, width));
        } else if (lanes->holding[at] == HELD_PACKED) {
            write_line(lanes->writer, "p%d[at] = lanes_of(%s);", at,
                       text_of_number(lanes->writer, combine_neutral(instruction->combine)));
        }
    }
}

static void write_unpacking(const Lanes *lanes, const char *width) {
    for (int at = 0; at < lanes->loop->count; at++) {
        const Instruction *store = &lanes->loop->code[at];
        if (lanes->holding[at] == HELD_PACKED && store->code == CODE_STORE) {
            write_line(lanes->writer, "lanes_into_%s(%s, p%d[at]);", op_ids[store->combine],
                       place_of(lanes, store->access, width), at);
        }
    }
}

static void write_inner_part(const Lanes *lanes, bool for_guard, const char *width) {
    for (int at = 0; at < lanes->loop->count; at++) {
        bool inner = lanes->holding[at] >= HELD_PACKED || lanes->loop->code[at].code == CODE_STORE;
        if (inner && lanes->for_guard[at] == for_guard) {
            write_instruction(lanes, at, width);
        }
    }
}

static void write_innermost(const Lanes *lanes, const char *width) {
    write_inner_part(lanes, true, width);
    if (lanes->guard >= 0) {
        write_line(lanes->writer, "if (mask_any(%s)) {", mask_of(lanes, lanes->guard));
    }
    write_inner_part(lanes, false, width);
    if (lanes->guard >= 0) {
        write_line(lanes->writer, "}");
    }
}

void write_lanes_loop(Writer *writer, const Loop *loop) {
    Lanes lanes = {writer, loop, loop->domain.rank - 1, ARENA_NEW(&writer->arena, Holding, loop->count),
                   .for_guard = ARENA_NEW(&writer->arena, bool, loop->count)};
    const int64_t *dim = loop->domain.dim;
    int64_t packed = 0;
    for (int at = 0; at < loop->count; at++) {
        lanes.holding[at] = holding_of(&lanes, &loop->code[at], &packed);
        if (lanes.holding[at] == HELD_PACKED) {
            write_line(writer, "Lanes p%d[(%" PRId64 " + LANES - 1) / LANES];", at, dim[lanes.last]);
        }
    }
    find_guard(&lanes);
    write_line(writer, "const long first = %s * %" PRId64 ", next = first + %" PRId64 ";",
               loop->chunks > 1 ? "chunk" : "0", loop->chunk_extent, loop->chunk_extent);
    write_line(writer, "const long end = next < %" PRId64 " ? next : %" PRId64 ";", dim[loop->split], dim[loop->split]);
    open_held(&lanes, HELD_OUTSIDE);
    if (packed) {
        write_last_axis(&lanes, write_packing);
    }
    for (int d = 0; d < lanes.last; d++) {
        char i = text_of_axis(d);

        write_line(writer, "for (long %c = %s; %c < %s; %c++) {", i, start_of(&lanes, d), i, end_of(&lanes, d), i);
    }
    open_held(&lanes, HELD_BY_ROW);
    write_last_axis(&lanes, write_innermost);
    close_held(&lanes, HELD_BY_ROW);
    for (int d = 0; d < lanes.last; d++) {
        write_line(writer, "}");
    }
    if (packed) {
        write_last_axis(&lanes, write_unpacking);
    }
    close_held(&lanes, HELD_OUTSIDE);
}
