// What check, explain and analyze share: their expressions, traced, with the unknowns in them.
#pragma once

#include "calculus/calculus.h"
#include "interp/trace.h"

typedef struct {
    TraceRequest request;
    Trace trace;
    Subject subject;
    double *point;
} Study;

// Reads the command's `at` into a request that has its expressions, and traces them. Without `at`, each of the first
// `shaped` variables takes the shape of the global of its name.
[[nodiscard]] bool study_start(Interp *in, const Ast *command, TraceRequest request, int shaped, Study *out);
void study_clear(Study *study);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Study, study_clear)

typedef bool Inquiry(const Subject *subject, NodeId function, Value *out);

// Runs a command of one expression: `at_point` where it has a point, and otherwise `overall`.
[[nodiscard]] bool study_function(Interp *in, const Ast *command, Inquiry *overall, Inquiry *at_point, Value *out);
