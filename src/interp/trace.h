// Tracing a command's expressions into the graph, with names that have no value as unknowns.
#pragma once

#include "interp/state.h"

// Evaluates the items after `from` or `at` (`clause` may be null) into a point: a record by name, or a bare value that
// is not yet spread over the unknowns; NO_VALUE for no clause. A result stands for its `at`; `earlier`, unless null,
// gets the result itself, or NO_VALUE.
typedef struct {
    Value value;
    bool bare;
    bool whole; // one record, which may also be the value of a single unknown
    Span span;
} Point;

[[nodiscard]] bool point_eval(Interp *in, const Clause *clause, Point *out, Value *earlier);

[[nodiscard]] bool point_eval_items(Interp *in, int count, const Ast *const *items, Point *out, Value *earlier);

static inline void point_clear(Point *point) {
    value_clear(&point->value);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Point, point_clear)

typedef struct {
    int count;
    const Ast *const *expressions; // one that gives a function is applied to its parameters, as unknowns
    Point point;                   // where it is given, it must cover the unknowns, and fixes their shapes
    int variable_count;
    const Name *variables; // unknowns even where they have values, as after `wrt`; they come first, in this order
    Value columns;         // a record whose fields are names here, as after `over`; its leaves may be nodes
    bool columns_named;    // the columns were named one by one (`over X, y`), so they hide locals of those names
    bool needs_unknown;    // having none is an error, which says which names have values
    bool partial_point;    // the point need not cover the unknowns
} TraceRequest;

typedef struct {
    Value values; // a list: what each expression gave, with every number and array in it as a node
    // Records by name, in the order that a gradient has. An unknown is a tree whose leaves are UNKNOWN nodes; tracing
    // the same command again gives the same nodes.
    Value unknowns;
    Value start; // each unknown's value in the point, or zeros of its shape
    bool has_start;
    int leaf_count;
    NodeId *leaves; // the leaves of all unknowns, in the order of value_flatten(start)
    Value fixed;    // a record of the global numbers that were held fixed
    Value used;     // a record of the columns that were used
} Trace;

// The expressions may be evaluated more than once, until the unknowns and their shapes are settled.
[[nodiscard]] bool trace_command(Interp *in, const TraceRequest *request, Trace *out);
void trace_clear(Trace *trace);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Trace, trace_clear)

// The node that expression k gave, or an error where it gave something else.
[[nodiscard]] bool trace_node(Interp *in, const TraceRequest *request, const Trace *trace, int k, NodeId *out);
