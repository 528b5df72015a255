// The interpreter's state, for its own files.
#pragma once

#include "interp/interp.h"

typedef struct Setting Setting;

typedef struct {
    Name name;
    Value value;
    struct Patch *patch; // traced writes to its elements that are not joined yet
    NodeId guard;        // under a per-element choice, where writes to its elements count
    bool defers;         // holds nothing, and hides earlier locals from a command that gives this name a meaning
    bool is_variable;    // a parameter that its function differentiates with respect to
    bool unsettled;      // assigned since the last pass of a loop, perhaps with nodes
} Local;

// The call that is running.
typedef struct {
    int base;        // its first local
    int block;       // the first local of its innermost block; -1 at the top level, where assignments are global
    bool in_library; // library code does not see the user's names
    int64_t end;     // what `end` means in the index at hand, or -1
} Frame;

// What a run's steps are traced under.
typedef struct {
    bool training;
    bool consulted;  // the trace read `training` or drew random numbers, so steps need a trace of their own
    NodeId step;     // makes each step's draws differ; NO_NODE outside steps
    GArray *carried; // NodeId pairs from carry(u, E); null where carrying is ignored
} Steps;

struct Interp {
    Graph *graph; // holds every VALUE_NODE; emptied after each top-level statement
    Diag *diag;
    Output *output;
    Settings settings;
    bool had_failure;     // a check failed or a run ended badly: exit code 3
    Span span;            // the user's expression at hand
    const Ast *statement; // the top-level statement at hand

    GArray *globals; // Value, by name number
    GArray *library; // likewise
    Local *locals;
    int local_count, local_capacity;
    Frame frame;
    int call_depth;
    uintptr_t stack_floor;

    Setting *setting;     // the innermost command or point, which gives names to unknowns
    int tracing;          // above 0, arithmetic is kept as written and nothing is evaluated unasked
    int differentiating;  // above 0, a derivative at a point is being traced
    int batching;         // above 0, a comprehension's body is being traced once for all its indices
    bool needs_values;    // the last failure was that a loop, a size or an index depended on an open node
    NodeId guard;         // the condition under which the code at hand counts, or NO_NODE
    GArray *range_checks; // NodeId: true where an index of the comprehension at hand is out of range

    Steps steps;
    uint64_t seed, draws;
    NodeId draw_position; // tells apart the draws of a comprehension's terms, or NO_NODE

    GPtrArray *scripts;   // kept while a function or an error points into them
    GPtrArray *importing; // paths, to refuse a cycle
    GArray *help;         // HelpEntry
    Arena arena;          // their texts
};

// Fails at the user's expression at hand, as `return REFUSE(in, "cause") || MEND(in->diag, "mend");`.
#define REFUSE(in, ...) FAIL((in)->diag, (in)->span, __VA_ARGS__)
