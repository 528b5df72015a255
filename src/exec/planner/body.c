// The instructions of one loop. Its tasks pull in every lazy item that they need; equal instructions are shared.
#include "exec/planner/planner.h"

#include <assert.h>
#include <math.h>
#include <string.h>

constexpr int MAX_VOTERS = 100;

typedef struct {
    Planner *planner;
    const Shape *domain;
    GArray *code, *regions;
    GPtrArray *pulled, *stack;
    int *table; // an open hash table of instructions, each plus 1
    uint32_t table_size;
} Body;

static Instruction *instruction_at(const Body *body, int at) {
    return &g_array_index(body->code, Instruction, at);
}

// What an instruction says beside its code and operands, as numbers.
typedef struct {
    int64_t word[MAX_RANK + 6];
} Signature;

static Signature signature_of(const Instruction *instruction) {
    Signature signature = {{instruction->code}};
    if (instruction->code == CODE_NUMBER) {
        memcpy(&signature.word[1], &instruction->number, sizeof instruction->number);
    } else if (instruction->code > CODE_NUMBER) {
        signature.word[1] = instruction->access->buffer;
        signature.word[2] = instruction->access->offset;
        memcpy(&signature.word[3], instruction->access->stride, sizeof instruction->access->stride);
    } else {
        for (int k = 0; k < instruction_arity(instruction); k++) {
            signature.word[k + 1] = instruction->operand[k];
        }
    }
    return signature;
}

static int *table_entry(const Body *body, const Instruction *instruction) {
    Signature signature = signature_of(instruction);
    uint64_t hash = 0;
    for (int k = 0; k < 4 + body->domain->rank; k++) {
        hash = (hash ^ (uint64_t)signature.word[k] ^ (hash >> 29)) * 0x9E3779B97F4A7C15U;
    }
    for (uint32_t at = hash >> 32;; at++) {
        int *entry = &body->table[at & (body->table_size - 1)];
        if (*entry == 0) {
            return entry;
        }
        Signature other = signature_of(instruction_at(body, *entry - 1));
        if (memcmp(&signature, &other, sizeof other) == 0) {
            return entry;
        }
    }
}

static void grow_table(Body *body) {
    g_autofree int *old = body->table;
    uint32_t old_size = body->table_size;
    body->table_size = MAX(4 * old_size, 64);
    body->table = g_new0(int, body->table_size);
    for (uint32_t k = 0; k < old_size; k++) {
        if (old[k]) {
            *table_entry(body, instruction_at(body, old[k] - 1)) = old[k];
        }
    }
}

static int append(Body *body, Instruction instruction) {
    int accesses = instruction_accesses(&instruction);
    if (accesses) {
        instruction.access = arena_copy(&body->planner->plan->arena, instruction.access, accesses, sizeof(Access));
    }
    g_array_append_val(body->code, instruction);
    return (int)body->code->len - 1;
}

static int shared(Body *body, Instruction instruction) {
    while (2 * body->code->len >= body->table_size) {
        grow_table(body);
    }
    int *entry = table_entry(body, &instruction);
    if (*entry == 0) {
        *entry = append(body, instruction) + 1;
    }
    return *entry - 1;
}

static int number(Body *body, double value) {
    return shared(body, (Instruction){CODE_NUMBER, .number = value});
}

static int binary(Body *body, Op op, int a, int b) {
    return shared(body, (Instruction){op, .operand = {a, b}});
}

static Access place_in(Body *body, Item *item, const Index *index) {
    Access place = access_of_item(item);
    return planner_locate(body->planner, item, access_at(&place, item->shape->rank, index));
}

static int compute(Body *body, const Item *item, const Index *index);

static int read_operand(Body *body, const Item *user, int k, int64_t term, const Index *index) {
    const Edge *edge = &user->edge[k];
    Item *item = edge->item;
    Index at;
    index_operand(body->planner->graph, user, k, term, index, &at);
    if (item->stored && item->op != OP_NUMBER) {
        Access place = place_in(body, item, &at);
        return shared(body, (Instruction){CODE_LOAD, .access = &place});
    }
    return item_is_cheap(item) ? compute(body, item, &at) : item->value[index_element(item, body->domain, &at)];
}

static int compute_range(Body *body, const Item *item, const Index *index) {
    Access place = access_at(&(Access){.buffer = -1, .stride = {1}}, 1, index);
    double first = item->node->value;
    if (memcmp(place.stride, (Access){}.stride, sizeof place.stride) == 0) {
        return number(body, first + (double)place.offset);
    }
    bool whole = first == floor(first) && fabs(first) < 0x1p52;
    place.offset += whole ? (int64_t)first : 0;
    int count = shared(body, (Instruction){CODE_COUNT, .access = &place});
    return whole ? count : binary(body, OP_ADD, count, number(body, first));
}

static int compute_reduction(Body *body, const Item *item, const Index *index) {
    int64_t terms = index_count(edge_shape(item->edge), item->node->axes);
    int result = terms ? read_operand(body, item, 0, 0, index) : number(body, combine_neutral(item->combine));
    for (int64_t term = 1; term < terms; term++) {
        result = binary(body, item->combine, result, read_operand(body, item, 0, term, index));
    }
    return result;
}

static int compute_unview(Body *body, const Item *item, const Index *index) {
    const Shape *operand = edge_shape(item->edge);
    int64_t element = index_element(item, body->domain, index);
    int sum = -1;
    for (int64_t term = 0; term < index_count(operand, item->operand_unrolled); term++) {
        Index narrow, wide;
        index_of_element(operand, item->operand_unrolled, term, &narrow);
        index_map(body->planner->graph, item->node, &narrow, &wide);
        if (index_element(item, body->domain, &wide) == element) {
            int value = read_operand(body, item, 0, term, index);
            sum = sum < 0 ? value : binary(body, OP_ADD, sum, value);
        }
    }
    return sum < 0 ? number(body, 0) : sum;
}

static int compute_join(Body *body, const Item *item, const Index *index) {
    int axis = item->node->axis;
    int64_t position = index->start[axis];
    for (int k = 0;; k++) {
        const Shape *part = edge_shape(&item->edge[k]);
        int64_t extent = part->rank < item->shape->rank ? 1 : part->dim[axis];
        if (position < extent) {
            return read_operand(body, item, k, position, index);
        }
        position -= extent;
    }
}

// The rows of the matrix in a product with a vector.
static Access rows_of(Body *body, const Item *item) {
    const Edge *matrix = &item->edge[1];
    Access place = planner_locate(body->planner, matrix->item, access_of_edge(body->planner->graph, matrix));
    return (Access){
        place.buffer, place.offset, {place.stride[item->row_axis]}, .length = edge_shape(matrix)->dim[!item->row_axis]};
}

static int compute_dot(Body *body, const Item *item) {
    Access vector = {.offset = access_of_edge(body->planner->graph, item->edge).offset};
    Access accesses[] = {rows_of(body, item), planner_locate(body->planner, item->edge->item, vector)};
    return append(body, (Instruction){CODE_DOT, .access = accesses});
}

static bool is_zero(const Body *body, int at) {
    return instruction_at(body, at)->code == CODE_NUMBER && instruction_at(body, at)->number == 0;
}

// c*(2*x), as the derivative of a square gives, is one step shorter as (2c)*x, and rounds the same.
static void merge_factors(Body *body, Instruction *product) {
    const Instruction *outer = instruction_at(body, product->operand[0]),
                      *inner = instruction_at(body, product->operand[1]);
    if (outer->code != CODE_NUMBER || inner->code != OP_MUL) {
        return;
    }
    const Instruction *factor = instruction_at(body, inner->operand[0]);
    if (factor->code == CODE_NUMBER && fabs(factor->number) == 2 && isnormal(2 * outer->number)) {
        product->operand[1] = inner->operand[1];
        product->operand[0] = number(body, factor->number * outer->number);
    }
}

static int compute_elements(Body *body, const Item *item, const Index *index) {
    Instruction instruction = {.code = item->op};
    for (int k = 0; k < op_info[item->op].arity; k++) {
        instruction.operand[k] = read_operand(body, item, k, 0, index);
    }
    if (item->op == OP_MUL && !body->planner->request->exact) {
        merge_factors(body, &instruction);
    }
    // Unrolled adjoints of single elements are mostly zeros.
    bool adds = item->op == OP_ADD && !body->planner->request->exact;
    if (item->op == OP_STOP || (adds && is_zero(body, instruction.operand[1]))) {
        return instruction.operand[0];
    }
    return adds && is_zero(body, instruction.operand[0]) ? instruction.operand[1] : shared(body, instruction);
}

static int compute(Body *body, const Item *item, const Index *index) {
    switch (item->op) {
    case OP_NUMBER: return number(body, item->node->value);
    case OP_RANGE: return compute_range(body, item, index);
    case OP_SUM:
    case OP_LARGEST:
    case OP_SMALLEST: return compute_reduction(body, item, index);
    case OP_UNVIEW: return compute_unview(body, item, index);
    case OP_JOIN: return compute_join(body, item, index);
    case OP_RESHAPE: return read_operand(body, item, 0, index_element(item, body->domain, index), index);
    case OP_MATMUL: return compute_dot(body, item);
    default: return compute_elements(body, item, index);
    }
}

static void compute_all_elements(Body *body, Item *item) {
    int64_t count = index_count(item->shape, item->unrolled);
    item->value = ARENA_NEW(&body->planner->arena, int, count + 1);
    for (int64_t element = 0; element < count; element++) {
        Index index;
        index_of_element(item->shape, item->unrolled, element, &index);
        item->value[element] = compute(body, item, &index);
    }
    g_ptr_array_add(body->pulled, item);
}

// Computes a task after the costly items under it, with no recursion.
static void pull(Body *body, Item *task) {
    GPtrArray *stack = body->stack;
    g_ptr_array_add(stack, task);
    while (stack->len > 0) {
        Item *item = stack->pdata[stack->len - 1];
        if (item->value || item->edges_pulled == item->edge_count) {
            g_ptr_array_set_size(stack, (int)stack->len - 1);
            if (!item->value) {
                compute_all_elements(body, item);
            }
            continue;
        }
        const Edge *edge = &item->edge[item->edges_pulled++];
        if (edge->fused && !item_is_cheap(edge->item)) {
            edge->item->uses--;
            g_ptr_array_add(stack, edge->item);
        }
    }
}

// Products take any strides, so a matrix that only they read may lie as most of what it is made from does.
static bool is_better_transposed(const Body *body, const Item *item) {
    int rank = item->shape->rank, last = body->domain->rank - 1, votes = 0;
    if (rank < 2 || item->unrolled >> (rank - 2) || item->home || item->buffer >= 0) {
        return false;
    }
    for (const Edge *edge = item->users; edge; edge = edge->next) {
        if (edge->user->role != ROLE_CALL || edge->user->op != OP_MATMUL) {
            return false;
        }
    }
    for (int at = MAX((int)body->code->len - MAX_VOTERS, 0); at < (int)body->code->len; at++) {
        if (instruction_at(body, at)->code == CODE_LOAD) {
            const int64_t *stride = instruction_at(body, at)->access->stride;
            votes += (stride[last - 1] == 1 && stride[last] > 1) - (stride[last] == 1 && stride[last - 1] > 1);
        }
    }
    return votes > 0;
}

static void store_item(Body *body, Item *item) {
    item->transposed = is_better_transposed(body, item);
    for (int64_t element = 0; element < index_count(item->shape, item->unrolled); element++) {
        Index index;
        index_of_element(item->shape, item->unrolled, element, &index);
        Access place = place_in(body, item, &index);
        append(body, (Instruction){CODE_STORE, OP_STOP, .operand = {item->value[element]}, .access = &place});
    }
}

// A masked difference adds a term to one adjoint and takes it from the other. Both can share the masked term.
static int share_negated_term(Body *body, int at) {
    Instruction masked = *instruction_at(body, at);
    if (masked.code != OP_IF || !is_zero(body, masked.operand[2]) ||
        instruction_at(body, masked.operand[1])->code != OP_NEG) {
        return at;
    }
    masked.operand[1] = instruction_at(body, masked.operand[1])->operand[0];
    return shared(body, (Instruction){OP_NEG, .operand = {shared(body, masked)}});
}

static void store_put(Body *body, const Item *item) {
    const Put *put = item->put;
    Access start = planner_locate(body->planner, put->target, (Access){});
    int64_t size = shape_size(put->target->shape);
    if (put->combine != OP_STOP && !put->target->cleared) {
        put->target->cleared = true;
        planner_fill(body->planner, start, size, combine_neutral(put->combine));
    }
    for (int64_t element = 0; element < index_count(item->shape, item->unrolled); element++) {
        Index index;
        index_of_element(item->shape, item->unrolled, element, &index);
        Access place = planner_locate(body->planner, put->target, access_at(&put->place, item->shape->rank, &index));
        bool spreads = item->edge_count == 2;
        Access accesses[] = {spreads ? rows_of(body, item) : place, place};
        int value = put->combine == OP_ADD ? share_negated_term(body, item->value[element]) : item->value[element];
        Instruction store = {spreads ? CODE_SPREAD : CODE_STORE, put->combine, .operand = {value}, .access = accesses};
        Region region = {append(body, store), start.offset, size, put->exclusive};
        if (put->combine != OP_STOP) {
            g_array_append_val(body->regions, region);
        }
    }
}

// Unrolling computes elements that nobody reads.
static Loop loop_without_waste(Body *body) {
    int count = (int)body->code->len;
    g_autofree int *moved = g_new0(int, count + 1);
    Loop loop = {.domain = *body->domain};
    for (int at = count - 1; at >= 0; at--) {
        const Instruction *instruction = instruction_at(body, at);
        moved[at] |= instruction->code >= CODE_STORE;
        loop.count += moved[at];
        for (int k = 0; moved[at] && k < instruction_arity(instruction); k++) {
            moved[instruction->operand[k]] = 1;
        }
    }
    loop.code = ARENA_NEW(&body->planner->plan->arena, Instruction, loop.count);
    for (int at = 0, next = 0; at < count; at++) {
        if (moved[at]) {
            Instruction *instruction = &loop.code[next];
            *instruction = *instruction_at(body, at);
            moved[at] = next++;
            for (int k = 0; k < instruction_arity(instruction); k++) {
                instruction->operand[k] = moved[instruction->operand[k]];
            }
        }
    }
    for (guint k = 0; k < body->regions->len; k++) {
        Region *region = &g_array_index(body->regions, Region, k);
        region->instruction = moved[region->instruction];
    }
    return loop;
}

void body_add_loop(Planner *planner, const Shape *domain, Item *tasks) {
    g_autoptr(GArray) code = g_array_new(false, false, sizeof(Instruction));
    g_autoptr(GArray) regions = g_array_new(false, false, sizeof(Region));
    g_autoptr(GPtrArray) pulled = g_ptr_array_new(), stack = g_ptr_array_new();
    Body body = {planner, domain, code, regions, pulled, stack, .table = nullptr};
    for (Item *task = tasks; task; task = task->next) {
        pull(&body, task);
        if (task->put) {
            store_put(&body, task);
        } else {
            store_item(&body, task);
        }
    }
    for (guint k = 0; k < pulled->len; k++) {
        Item *item = pulled->pdata[k];
        if (item->uses > 0 && !item->kept) {
            store_item(&body, item);
            item->stored = true;
        }
    }
    g_free(body.table);
    Loop loop = loop_without_waste(&body);
    if (loop.count > 0) {
        arrange_loop(planner, loop, (int)regions->len, (const Region *)regions->data);
    }
}
