// The names that a command, a point or a derivative gives to the expressions inside it.
#pragma once

#include "interp/trace.h"

struct Setting {
    bool at_values;     // the names stand for the point's values, as after `at`, and not for UNKNOWN nodes
    bool all_variables; // and derivatives are taken with respect to any of them
    bool partial;       // the point need not cover the unknowns
    Value columns;      // a record, or NO_VALUE
    bool columns_named;

    // Records by name.
    Value start;      // each unknown's value in the point, or zeros of its shape
    Value variables;  // names that are unknowns even where they have values
    Value parameters; // of a function that was given whole, in their order
    Value bound;      // what the names of `start` stand for in this attempt
    Value seen;       // names that were looked up
    Value fixed, used;

    Setting *outer;
    int64_t serial;
    int given; // how many names of `start` are the point's
    bool closed, discovering, missed, retry;
    Span point_span, new_span;
};

void setting_clear(Setting *setting);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Setting, setting_clear)

// Evaluates something. It is run again whenever more is learnt of the unknowns.
typedef bool SettingBody(Interp *in, void *context);

// Runs the body in this setting. `variables` are unknowns from the start.
[[nodiscard]] bool setting_run(Interp *in, Setting *setting, Point point, int count, const Name *variables,
                               SettingBody *body, void *context);
// Runs the body in the setting at hand, or in a new one where there is none.
[[nodiscard]] bool setting_ensure(Interp *in, SettingBody *body, void *context);
// Whether the failure at hand only asks a setting to run its body again.
bool setting_must_retry(const Interp *in);

bool setting_find(Interp *in, Name name, Value *out);
[[nodiscard]] bool setting_add_unknown(Interp *in, Name name, Span span, Value *out);
// The unknown or variable of this name, which is made one if it is not.
[[nodiscard]] bool setting_claim(Interp *in, Name name, Span span, Value *out);
// The same, but a new unknown takes its shape from a global array of its name.
[[nodiscard]] bool setting_claim_shaped(Interp *in, Name name, Span span, Value *out);
// Calls a function with its parameters as unknowns. `parameters`, unless null, gets them as a record.
[[nodiscard]] bool setting_apply(Interp *in, Value function, Span span, Value *parameters, Value *out);
// A formula's node, with its unknowns looked up by name.
[[nodiscard]] bool setting_import(Interp *in, const Formula *formula, NodeId *out);
// Where the node holds one unknown whose shape was only guessed, gives it this shape and asks for a new attempt.
void setting_suggest_shape(Interp *in, NodeId node, Shape shape);
void setting_note_fixed(Interp *in, Name name, Value value);

// Reorders a record: the fields that `first` names come in its order, and the others after them in natural order.
void record_order(Record *record, const Record *first);

// Fails because `what` must be known, and depends on the unknowns in `node` (which may be NO_NODE).
[[nodiscard]] bool refuse_open(Interp *in, const char *what, NodeId node);

// Fails where an unknown looks like a slip: two names run together, or a column misspelt.
[[nodiscard]] bool check_unknowns(Interp *in, const Setting *setting);
[[nodiscard]] bool refuse_uncovered(Interp *in, Name name, Span span);
[[nodiscard]] bool refuse_no_unknown(Interp *in, const Setting *setting);
