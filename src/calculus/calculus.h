// check, explain and analyze. Each takes nodes as written, and gives a record that describes itself.
#pragma once

#include "value/value.h"

// The unknowns of the expression at hand. A point is all their numbers in one row, in the order of the leaves.
typedef struct {
    Diag *diag;
    Graph *graph;
    Span span;   // of the expression
    Value start; // a record by name: the point after `at`, or zeros of each unknown's shape
    bool has_start;
    bool start_is_result; // an optimizer found it, so its last digits mean nothing
    int chosen;           // how many of the first unknowns follow `wrt`; 0 means all
    int leaf_count;
    const NodeId *leaves;
    int64_t size;        // of a point
    const double *point; // `start` as one
    Value fixed;         // a record of the global numbers that were held fixed
} Subject;

// A side of an equation: a node, or a tree of them.
typedef struct {
    Value value;
    Span span;
} Side;

[[nodiscard]] bool check_equation(const Subject *subject, Side left, Side right, Value *out);
[[nodiscard]] bool check_secants(const Subject *subject, NodeId function, Value *out);
[[nodiscard]] bool explain_derivation(const Subject *subject, NodeId function, Value *out);
[[nodiscard]] bool explain_backpropagation(const Subject *subject, NodeId function, Value *out);
[[nodiscard]] bool analyze_point(const Subject *subject, NodeId function, Value *out);
[[nodiscard]] bool analyze_function(const Subject *subject, NodeId function, Value *out);
