// What the planner's passes share. In order: prepare, items, schedule (which calls body, arrange and calls), memory.
#pragma once

#include "exec/plan.h"

// Axes up to this long are unrolled into separate values, and so is the whole of an array up to MAX_UNROLLED.
constexpr int64_t SHORT_AXIS = 4;
constexpr int64_t MAX_UNROLLED = 16;

typedef enum : uint8_t {
    ROLE_INPUT,  // is in memory from the start
    ROLE_LAZY,   // is computed inside the loop that needs it, and stored only if another needs it too
    ROLE_ALIAS,  // is its operand's memory under another shape
    ROLE_FILLED, // is in memory once its operands, which write into it, are done
    ROLE_PUT,    // writes its operand into a FILLED item
    ROLE_CALL,   // is an operation on whole arrays
} Role;

typedef struct Item Item;

// Views are no items: an edge looks through them.
typedef struct Edge {
    Item *item;
    const Node *view; // or null
    bool fused;       // the user computes the item as it goes; otherwise it waits for it to be in memory
    Item *user;
    struct Edge *next; // of the same item
} Edge;

// Where a PUT writes.
typedef struct {
    Item *target;
    Access place; // by the PUT's own axes
    Op combine;
    bool exclusive; // points that differ along an axis with a stride never write the same element
} Put;

// A node, or a piece of work that a node needs.
struct Item {
    Role role;
    Op op; // OP_STOP for a copy
    const Node *node;
    const Shape *shape;
    Axes unrolled, operand_unrolled;
    int edge_count;
    Edge *edge, *users;
    Put *put;
    Op combine;    // of a reduction
    int row_axis;  // of a matrix times a vector: the axis of the matrix, edge 1, that the loop runs along
    int cost;      // of computing one element again
    bool computes; // does arithmetic, unlike a number or a range
    bool kept;     // a LAZY item that must be in memory
    Item *home;    // the item whose memory it is part of, from `offset` on
    int64_t offset;
    int buffer; // -1 until it has one

    int waiting;      // edges that are not ready
    int uses;         // fused edges to it whose users are not in a loop yet
    int edges_pulled; // edges whose items are in the loop at hand
    bool stored;      // by an earlier step
    bool transposed;  // its last two axes are swapped in memory
    bool cleared;     // a FILLED item holds its neutral element
    int *value;       // in the loop at hand, the instruction of each unrolled element
    Item *next;       // in a queue
};

constexpr int MAX_CHEAP_COST = 6;

// A cheap item is computed wherever it is used, at any index.
static inline bool item_is_cheap(const Item *item) {
    return item->role == ROLE_LAZY && item->cost <= MAX_CHEAP_COST;
}

static inline const Shape *edge_shape(const Edge *edge) {
    return edge->view ? edge->view->shape : edge->item->shape;
}

typedef struct {
    Graph *graph;
    const PlanRequest *request;
    Plan *plan;
    Arena arena;
    GPtrArray *items; // operands first
    GArray *steps, *buffers;
} Planner;

// prepare.c: rewrites the roots into the forms that the later passes know.
void prepare_roots(Graph *graph, const PlanRequest *request, NodeId *roots);
// Reorders the products of a small step, so that it waits less for its own results.
void shorten_chains(Graph *graph, int count, NodeId *roots);

// items.c: decides what is fused and what goes through memory.
void items_build(Planner *planner, const NodeId *roots);

// index.c: an index is an affine map from the axes of a loop to those of an array. Only rows up to the array's rank
// are set.
typedef ViewMap Index;

// The axes of a loop over `shape`.
Shape index_domain(const Shape *shape, Axes unrolled);
// The product of the extents of `axes`.
int64_t index_count(const Shape *shape, Axes axes);
// The loop runs along the other axes, and the unrolled ones are at their element number `element`.
void index_of_element(const Shape *shape, Axes unrolled, int64_t element, Index *index);
// The reverse; -1 where the index has another form.
int64_t index_element(const Item *item, const Shape *domain, const Index *index);
// Applies the map of a VIEW or an UNVIEW, from its narrow array to its wide one.
void index_map(const Graph *graph, const Node *node, const Index *narrow, Index *wide);
// Where a LAZY item or a PUT at `index` reads edge k's item. `term` counts the terms of a sum, or the places in a part.
void index_operand(const Graph *graph, const Item *item, int k, int64_t term, const Index *index, Index *out);
// Turns a place by an array's axes into one by the loop's.
Access access_at(const Access *place, int rank, const Index *index);
Access access_dense(const Shape *shape);
Access access_of_item(const Item *item);
// The place of an edge's elements in its item, by their own axes.
Access access_of_edge(const Graph *graph, const Edge *edge);
// Drops axes of extent 1, and merges neighbours that every access walks as one.
void access_merge_axes(Shape *domain, int count, Access *const *accesses);

// schedule.c
void schedule_items(Planner *planner);
int planner_buffer(Planner *planner, int64_t size);
// Moves a place in an item to the same place in its buffer.
Access planner_locate(Planner *planner, Item *item, Access place);
void planner_fill(Planner *planner, Access place, int64_t count, double value);

// body.c: adds a loop that does these tasks, which are linked by `next`, and marks what else it had to store.
void body_add_loop(Planner *planner, const Shape *domain, Item *tasks);

// arrange.c: adds a loop, after choosing the order of its axes, its chunks, tiles and registers.
// The memory that a combining store may touch.
typedef struct {
    int instruction;
    int64_t first, size;
    bool exclusive; // as a Put's
} Region;

void arrange_loop(Planner *planner, Loop loop, int region_count, const Region *regions);

// whole.c
void whole_add_call(Planner *planner, Item *item);

// memory.c: gives the buffers their places in the pool.
void memory_assign(Plan *plan);
