// How rows pass through one operation.
#pragma once

#include "graph/graph.h"

constexpr int NO_AXIS = -1;

typedef struct {
    enum : uint8_t {
        FLOW_MIXED,   // the node needs all the rows at once
        FLOW_KEPT,    // its rows lie along `axis`, and each comes from the same row of the operands
        FLOW_SUMMED,  // it is the sum of what each share of the rows gives
        FLOW_EXTREME, // it is the largest or the smallest of those
        FLOW_PICKED,  // it gathers rows by indices that may point into any share
    } kind;
    int axis;
    int counter; // the operand that is an index into the rows themselves, or 0
} Flow;

// Of a node whose operand `leader` has `rows` rows along `axis`, each of one or more elements. `axes` gets the axis
// along which each operand has the same rows, or NO_AXIS.
Flow flow_through(const Graph *graph, const Node *node, int leader, int axis, int64_t rows, int *axes);

// The axis of a view's operand that runs along the view's `axis` and nothing else; NO_AXIS where there is none.
int flow_behind_view(const Graph *graph, const Node *view, int axis);
// The axis of `to` that has the rows which lie along `axis` of `from`, after a reshape; NO_AXIS where they are torn.
int flow_after_reshape(const Shape *from, int axis, const Shape *to, int64_t rows);
// The axis of an operand that broadcasts to `axis` of an array of `rank`; NO_AXIS where it is stretched there.
int flow_aligned(const Shape *operand, int axis, int rank);
