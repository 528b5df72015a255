// Which loops are compiled, and when.
#include "exec/native/cc.h"
#include "exec/native/writer.h"

#include <dlfcn.h>

// The compiler's time grows faster than the length of a function.
constexpr int MAX_INSTRUCTIONS = 1500;
constexpr int MAX_TOTAL_INSTRUCTIONS = 20'000;

// In nanoseconds.
constexpr double COMPILER_START = 35e6;
constexpr double NEGLIGIBLE_WORK = 2000;
constexpr double COMPILE_LOOP = 4e6;
constexpr double COMPILE_INSTRUCTION = 3e5;
// A run of known length with this much work compiles even where that takes a little longer than it saves.
constexpr double NOTICEABLE_WORK = 25e6;
constexpr double ALLOWANCE = 150e6;

static const unsigned char prelude[] = {
#embed "ops/scalar.h"
    ,
#embed "ops/lanes.h"
    ,
#embed "exec/native/prelude.inc"
    , 0};

static double compile_cost(const Loop *loop) {
    return COMPILE_LOOP + COMPILE_INSTRUCTION * loop->count * (loop->domain.rank ? 2 : 1);
}

static bool can_compile(const Step *step) {
    return step->kind == STEP_LOOP && step->loop->count <= MAX_INSTRUCTIONS;
}

// The least work of a loop that is compiled: trifles are left out, and in a long plan all but the busiest loops.
static double least_work(const Plan *plan) {
    for (double least = MIN(plan->work / 200, NEGLIGIBLE_WORK);; least = 2 * least + 1) {
        int64_t total = 0;
        for (const Step *step = plan->step; step < plan->step + plan->step_count; step++) {
            total += can_compile(step) && step->loop->work >= least ? step->loop->count + 10 : 0;
        }
        if (total <= MAX_TOTAL_INSTRUCTIONS) {
            return least;
        }
    }
}

static bool is_chosen(const Step *step, double least) {
    return can_compile(step) && step->loop->work >= least;
}

typedef struct {
    double cost, work;
} Bargain;

static Bargain bargain_of(const Plan *plan, double least) {
    Bargain bargain = {COMPILER_START, 0};
    for (const Step *step = plan->step; step < plan->step + plan->step_count; step++) {
        if (is_chosen(step, least)) {
            bargain.cost += compile_cost(step->loop);
            bargain.work += step->loop->work;
        }
    }
    return bargain;
}

int64_t native_runs_until_hot(const Plan *plan, int64_t expected_runs) {
    Bargain bargain = bargain_of(plan, least_work(plan));
    if ((double)expected_runs * bargain.work >= MAX(bargain.cost - ALLOWANCE, NOTICEABLE_WORK)) {
        return 0;
    }
    return bargain.work > 0 ? (int64_t)(bargain.cost / bargain.work) + 1 : INT64_MAX;
}

static bool iterates_natively(const Plan *plan, Iteration iteration) {
    int instructions = 0;
    for (const Step *step = plan->step; step < plan->step + plan->step_count; step++) {
        if (step->kind != STEP_LOOP || step->loop->domain.rank > 0) {
            return false;
        }
        instructions += step->loop->count;
    }
    for (int k = 0; k < iteration.carried; k++) {
        if (plan->buffer[k].size > MAX_LOCAL_BUFFER) {
            return false;
        }
    }
    return iteration.carried > 0 && instructions <= MAX_INSTRUCTIONS;
}

static void write_function(Writer *writer, const Loop *loop, int number) {
    write_line(writer, "void loop%d(double *const *buffers, long chunk) {", number);
    g_autoptr(GHashTable) declared = g_hash_table_new(nullptr, nullptr);
    for (const Instruction *code = loop->code; code < loop->code + loop->count; code++) {
        for (int k = 0; code->code != CODE_COUNT && k < instruction_accesses(code); k++) {
            int buffer = code->access[k].buffer;
            if (g_hash_table_add(declared, GINT_TO_POINTER(buffer))) {
                write_line(writer, "double *const b%d = buffers[%d];", buffer, buffer);
            }
        }
    }
    (loop->domain.rank ? write_lanes_loop : write_plain_loop)(writer, loop);
    write_line(writer, "}");
}

static void write_plan(GString *text, const Plan *plan, Iteration iteration, double least) {
    Writer writer = {.out = text};
    write_line(&writer, "enum { OP_LGAMMA = %d, OP_POLYGAMMA = %d, OP_UNIFORM = %d };", OP_LGAMMA, OP_POLYGAMMA,
               OP_UNIFORM);
    for (int at = 0; at < plan->step_count; at++) {
        if (is_chosen(&plan->step[at], least)) {
            write_function(&writer, plan->step[at].loop, at);
        }
    }
    if (iterates_natively(plan, iteration)) {
        write_line(&writer, "long iterate(double *const *buffers, long count) {");
        write_iteration(&writer, plan, iteration);
        write_line(&writer, "}");
    }
    arena_clear(&writer.arena);
}

static double apply(int op, double a, double b, double c) {
    return op_apply(op, a, b, c);
}

void native_compile(Native *native, Plan *plan, Iteration iteration) {
    double least = least_work(plan);
    g_autoptr(GString) text = g_string_new((const char *)prelude);
    write_plan(text, plan, iteration, least);
    double patience = 5 + 50 * bargain_of(plan, least).cost / 1e9;
    native->library = cc_load(text->str, !plan->exact, !iterates_natively(plan, iteration), patience);
    typeof(&apply) *host = native->library ? dlsym(native->library, "nabla_apply") : nullptr;
    if (!host) {
        return;
    }
    *host = apply;
    native->iterate = (NativeIteration *)dlsym(native->library, "iterate");
    for (int at = 0; at < plan->step_count; at++) {
        if (is_chosen(&plan->step[at], least)) {
            g_autofree char *name = g_strdup_printf("loop%d", at);
            plan->step[at].loop->native = (NativeLoop *)dlsym(native->library, name);
        }
    }
}

void native_clear(Native *native) {
    g_clear_pointer(&native->library, dlclose);
}
