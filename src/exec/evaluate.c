// graph_evaluate. A loop in a user's program builds graphs of one form again and again, on other numbers, so plans are
// kept by form, with every known number and array as an input.
#include "exec/evaluate.h"

#include "base/interrupt.h"
#include "diff/lower.h"
#include "exec/program.h"
#include "graph/walk.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

constexpr int CACHE_SETS = 64;
constexpr int CACHE_WAYS = 4;
constexpr int MAX_CACHED_NODES = 4000;
constexpr int64_t MAX_KEPT_MEMORY = 1 << 20; // doubles

// All that a plan depends on, as numbers, and where its inputs are this time.
typedef struct {
    int64_t *word;
    size_t length;
    uint64_t hash;
    int input_count;
    NodeId *input;
    const double **numbers;
    bool has_callback;
} Form;

typedef struct {
    int64_t *word;
    size_t length;
    uint64_t hash, last_use;
    Machine machine;
} Cached;

static struct {
    Cached entry[CACHE_SETS][CACHE_WAYS];
    uint64_t uses;
    double *memory; // of the last run; null while one is under way
    int64_t memory_size;
} cache;

// Where the elements of a known node lie, if they have no gaps. So x[i] has the same form for every i.
static const double *known_numbers(const Graph *graph, const Node *node) {
    if (node->op == OP_NUMBER || node->op == OP_DATA) {
        return node->op == OP_DATA ? node->array->data : &node->value;
    }
    const Node *whole = node->op == OP_VIEW ? graph_node(graph, node->operand[0]) : nullptr;
    if (!whole || whole->op != OP_DATA || shape_size(node->shape) == 0) {
        return nullptr;
    }
    Access place = access_of_view(graph, node);
    return access_is_dense(&place, node->shape) ? whole->array->data + place.offset : nullptr;
}

static void add_word(Form *form, int64_t word) {
    form->word[form->length++] = word;
    form->hash = (form->hash ^ (uint64_t)word ^ (form->hash >> 31)) * 0x9E3779B97F4A7C15U;
}

static void add_details(Form *form, const Graph *graph, const Node *node) {
    if (node->op == OP_VIEW || node->op == OP_UNVIEW) {
        ViewMap map = node_map(graph, node);
        int own = node->shape->rank, other = graph_shape(graph, node->operand[0])->rank;
        for (int k = 0; k < (node->op == OP_VIEW ? other : own); k++) {
            add_word(form, map.start[k]);
            for (int d = 0; d < (node->op == OP_VIEW ? own : other); d++) {
                add_word(form, map.step[k][d]);
            }
        }
    } else if (node->op == OP_RANGE) {
        int64_t bits = 0;
        memcpy(&bits, &node->value, sizeof bits);
        add_word(form, bits);
    } else if (op_is_reduction(node->op)) {
        add_word(form, node->axes);
    } else if (node->op == OP_CUMSUM || node->op == OP_JOIN) {
        add_word(form, 2 * node->axis + node->reversed);
    }
    form->has_callback |= node->op == OP_CALLBACK;
}

static Form form_of(Arena *arena, const Graph *graph, const Walk *walk, int count, const NodeId *roots) {
    size_t room = count;
    for (int at = 0; at < walk->count; at++) {
        const Node *node = graph_node(graph, walk->id[at]);
        room += 2 + node->arity + node->shape->rank;
        if (node->op == OP_VIEW || node->op == OP_UNVIEW) {
            room += (node->shape->rank + 1) * (graph_shape(graph, node->operand[0])->rank + 1);
        }
    }
    Form form = {.word = ARENA_NEW(arena, int64_t, room),
                 .input = ARENA_NEW(arena, NodeId, walk->count),
                 .numbers = ARENA_NEW(arena, const double *, walk->count)};
    for (int at = 0; at < walk->count; at++) {
        const Node *node = graph_node(graph, walk->id[at]);
        const double *numbers = known_numbers(graph, node);
        int arity = numbers ? 0 : node->arity;
        add_word(&form, (numbers ? OP_INPUT : node->op) | node->shape->rank << 8 | (int64_t)arity << 16);
        for (int d = 0; d < node->shape->rank; d++) {
            add_word(&form, node->shape->dim[d]);
        }
        for (int k = 0; k < arity; k++) {
            add_word(&form, walk_position(walk, node->operand[k]));
        }
        if (numbers) {
            form.input[form.input_count] = walk->id[at];
            form.numbers[form.input_count++] = numbers;
        } else {
            add_details(&form, graph, node);
        }
    }
    for (int k = 0; k < count; k++) {
        add_word(&form, ~(int64_t)walk_position(walk, roots[k]));
    }
    return form;
}

static Plan *plan_form(Arena *arena, Graph *graph, const Walk *walk, const Form *form, int count, const NodeId *roots) {
    NodeId *inputs = ARENA_NEW(arena, NodeId, form->input_count);
    NodeId *images = ARENA_NEW(arena, NodeId, walk->count);
    for (int k = 0; k < form->input_count; k++) {
        inputs[k] = graph_input(graph, nullptr, *graph_shape(graph, form->input[k]));
        images[walk_position(walk, form->input[k])] = inputs[k];
    }
    NodeId *outputs = arena_copy(arena, roots, count, sizeof *roots);
    walk_rewrite(graph, graph, walk, images, graph_keep, nullptr);
    walk_replace(walk, images, count, outputs);
    return plan_new(graph, &(PlanRequest){form->input_count, inputs, count, outputs, .exact = true});
}

// The entry of this form, or else an emptied one that has taken its name.
static Cached *cache_entry(const Form *form) {
    Cached *set = cache.entry[(form->hash >> 32) % CACHE_SETS], *oldest = set;
    size_t bytes = form->length * sizeof *form->word;
    for (Cached *entry = set; entry < set + CACHE_WAYS; entry++) {
        if (entry->word && entry->hash == form->hash && entry->length == form->length &&
            memcmp(entry->word, form->word, bytes) == 0) {
            entry->last_use = ++cache.uses;
            return entry;
        }
        oldest = entry->last_use < oldest->last_use ? entry : oldest;
    }
    g_free(oldest->word);
    machine_clear(&oldest->machine);
    *oldest = (Cached){g_memdup2(form->word, bytes), form->length, form->hash, .last_use = ++cache.uses};
    return oldest;
}

static bool run_machine(Diag *diag, Machine *machine) {
    int64_t size = machine_memory(machine);
    double *memory = nullptr;
    if (cache.memory && cache.memory_size >= size) {
        memory = g_steal_pointer(&cache.memory);
        size = cache.memory_size;
    } else {
        memory = doubles_new(diag, size);
    }
    if (!memory) {
        return false;
    }
    machine_attach(machine, memory);
    machine->interruptible = true;
    machine->fault = (Fault){};
    machine_run(machine);
    if (size <= MAX_KEPT_MEMORY) {
        free(cache.memory);
        cache.memory = memory;
        cache.memory_size = size;
    } else {
        free(memory);
    }
    return interrupt_check(diag);
}

static void drop_results(int count, Array **results) {
    for (int k = 0; k < count; k++) {
        g_clear_pointer(&results[k], array_unref);
    }
}

bool evaluate_lowered(Diag *diag, Graph *graph, int count, const NodeId *roots, Array **results, Fault *fault) {
    for (int k = 0; k < count; k++) {
        results[k] = array_new(diag, *graph_shape(graph, roots[k]));
        if (!results[k]) {
            drop_results(k, results);
            return false;
        }
    }
    g_auto(Arena) arena = {};
    g_auto(Walk) walk = graph_walk(graph, count, roots);
    Form form = form_of(&arena, graph, &walk, count, roots);
    Machine once = {};
    Machine *machine = form.has_callback || walk.count > MAX_CACHED_NODES ? &once : &cache_entry(&form)->machine;
    if (!machine->plan) {
        machine_init(machine, plan_form(&arena, graph, &walk, &form, count, roots), (Iteration){}, 0);
    }
    memcpy((void *)machine->buffers, (const void *)form.numbers, form.input_count * sizeof *form.numbers);
    for (int k = 0; k < count; k++) {
        machine->buffers[form.input_count + k] = results[k]->data;
    }
    bool done = run_machine(diag, machine);
    *fault = machine->fault;
    machine_clear(&once);
    if (!done) {
        drop_results(count, results);
    }
    return done;
}

static bool holds_nan(int count, Array *const *results) {
    for (int k = 0; k < count; k++) {
        for (int64_t i = 0; i < results[k]->size; i++) {
            if (isnan(results[k]->data[i])) {
                return true;
            }
        }
    }
    return false;
}

// A plan may be older than the text at hand, so the place comes from the graph, where only one node can be meant.
static bool report_fault(Diag *diag, const Graph *graph, int count, const NodeId *roots, Fault fault) {
    g_auto(Walk) walk = graph_walk(graph, count, roots);
    const Node *culprit = nullptr;
    int suspects = 0;
    bool one_index = true;
    for (int at = 0; at < walk.count; at++) {
        const Node *node = graph_node(graph, walk.id[at]);
        if (node->op == fault.op) {
            culprit = node;
            suspects++;
            one_index &= node->arity == 2;
        }
    }
    Span span = suspects == 1 ? culprit->span : NO_SPAN;
    if (fault.op != OP_GATHER) {
        return matrix_fault_check(diag, span, fault.op, fault.matrix);
    }
    if (!one_index) {
        return FAIL(diag, span, "an index is out of range") ||
               MEND(diag, "each index must be a whole number from 1 to the size of its axis");
    }
    return FAIL(diag, span, "index %.15g is out of range", fault.index) ||
           MEND(diag, "it must be a whole number from 1 to %" G_GINT64_FORMAT, fault.extent);
}

bool graph_evaluate(Diag *diag, Graph *graph, int count, const NodeId *roots, Array **results) {
    GraphMark mark = graph_mark(graph);
    g_autofree NodeId *lowered = g_memdup2(roots, count * sizeof *roots);
    Fault fault = {};
    bool done = lower_for_running(diag, graph, count, lowered) &&
                evaluate_lowered(diag, graph, count, lowered, results, &fault);
    if (done && fault.op != OP_ADD && holds_nan(count, results)) {
        drop_results(count, results);
        done = report_fault(diag, graph, count, lowered, fault);
    }
    for (int k = 0; done && k < count; k++) {
        results[k]->truth = graph_node(graph, roots[k])->truth;
    }
    graph_release(graph, mark);
    return done;
}
