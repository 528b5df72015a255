// A plan: the steps that compute some nodes of a graph, and the buffers between them. docs/executor.md tells how it is
// made and run.
#pragma once

#include "graph/graph.h"
#include "ops/dense.h"

// An affine place in a buffer, for each point of a loop.
typedef struct {
    int buffer;
    int64_t offset;
    int64_t stride[MAX_RANK];
    int64_t chunk_stride; // where each chunk has a partial result of its own
    int64_t length;       // of the rows of a DOT or a SPREAD
} Access;

// The place of a VIEW's elements in its operand, by their own axes.
Access access_of_view(const Graph *graph, const Node *view);
bool access_is_dense(const Access *place, const Shape *shape);

// Whether an operation takes a cycle or so.
static inline bool op_is_light(Op op) {
    return op <= OP_SIGN ? op != OP_DIV && op != OP_POW : op == OP_STOP;
}

// An instruction's code is one of these, or an operation on elements.
enum : uint8_t {
    CODE_NUMBER = OP_NUMBER, // `number`
    CODE_COUNT,              // the access's place itself, as a number
    CODE_LOAD,               // the element at the access
    CODE_DOT,                // the row at access[0], times the vector at access[1]
    CODE_STORE,              // combines operand 0 with the element at the access
    CODE_SPREAD,             // adds operand 0 times the row at access[0] to the vector at access[1]
};

typedef struct {
    uint8_t code;
    Op combine;         // of a STORE: OP_ADD, OP_MAX, OP_MIN, or OP_STOP to replace
    uint8_t varies;     // the loop's axes that the value depends on, a bit for each
    bool same_tile : 1; // every tile has the same values
    bool plain : 1;     // goes through C's own function, element by element
    bool deferred : 1;  // the tile interpreter leaves it to its one user
    uint8_t takes_over
        : 2; // which operand is deferred, from 1; the slots are then that one's two, and the other operand
    int operand[MAX_ELEMENT_ARITY];            // earlier instructions
    int slot, operand_slot[MAX_ELEMENT_ARITY]; // the interpreter's registers
    union {
        double number;
        Access *access;
    };
} Instruction;

static inline int instruction_arity(const Instruction *instruction) {
    return instruction->code < CODE_NUMBER ? op_info[instruction->code].arity : instruction->code >= CODE_STORE;
}

static inline int instruction_accesses(const Instruction *instruction) {
    return (instruction->code > CODE_NUMBER) + (instruction->code == CODE_DOT || instruction->code == CODE_SPREAD);
}

// What a combining store starts from.
static inline double combine_neutral(Op combine) {
    if (combine == OP_ADD) {
        return 0;
    }
    return combine == OP_MAX ? -__builtin_inf() : __builtin_inf();
}

typedef void NativeLoop(double *const *buffers, int64_t chunk);
typedef int64_t NativeIteration(double *const *buffers, int64_t count);

// Straight-line code for each point of a domain, whose last axis runs along the SIMD lanes. With no axes, it is a tape.
typedef struct {
    Shape domain;
    int count;
    Instruction *code;
    int split; // the axis that is cut into chunks for threads: the first or the last
    int64_t chunks, chunk_extent;
    int64_t tile_rows, tile_columns;
    int slots;
    double work;        // about the nanoseconds that the interpreter takes
    NativeLoop *native; // once it is compiled
} Loop;

typedef struct {
    Access place;
    int64_t count;
    double value;
} Fill;

// An operation on whole arrays. Operands have no gaps, except those of a MATMUL, whose strides are over `batches`.
typedef struct {
    Op op;
    int count;
    Access *operand, result;
    int workspace; // a buffer, or -1
    double work;
    union {
        struct {
            Product product; // with no addresses yet
            Shape batches;
        };
        MatrixOp matrix;
        // GATHER and SCATTER move `outer` rows of `inner` numbers from or to `extent` rows. CUMSUM and ARGSORT run
        // along the middle axis of these three.
        struct {
            int64_t outer, extent, inner;
            bool reversed;
        };
        struct {
            Callback *callback;
            const double **arguments;
        };
    };
} Call;

typedef enum : uint8_t { STEP_LOOP, STEP_FILL, STEP_CALL } StepKind;

typedef struct {
    StepKind kind;
    union {
        Loop *loop;
        Fill *fill;
        Call *call;
    };
} Step;

typedef struct {
    int64_t size;
    int64_t start; // in the pool, for a buffer that is neither an input nor an output
} Buffer;

typedef struct {
    int input_count, output_count; // the first buffers, in this order
    int buffer_count;
    Buffer *buffer;
    int step_count;
    Step *step;
    int64_t pool_size;    // of all other buffers, which share room where their lives do not overlap
    int64_t scratch_size; // of each thread's registers
    double work;
    bool exact;
    Arena arena;
} Plan;

typedef struct {
    int input_count;
    const NodeId *inputs; // every UNKNOWN, INPUT and DATA that the outputs depend on
    int output_count;
    const NodeId *outputs; // already lowered for running
    bool exact;            // users see the elements themselves, so 10^[1, 2, ...] must be whole numbers
    bool is_step;          // of an optimizer, which may multiply by a schedule's reciprocal instead of dividing
    bool portable;         // for export: no threads, and products are loops
} PlanRequest;

// Adds nodes to the graph.
Plan *plan_new(Graph *graph, const PlanRequest *request);
void plan_free(Plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)
