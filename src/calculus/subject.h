// Nodes and numbers over a subject's unknowns.
#pragma once

#include "calculus/calculus.h"
#include "exec/oracle.h"

// Enough that rounding is far below anything float64 could show.
constexpr int PRECISE_BITS = 192;

// Lowers the roots in place, and makes an evaluator for them.
[[nodiscard]] Oracle *subject_oracle(const Subject *subject, int bits, int count, NodeId *roots);
[[nodiscard]] bool subject_bind(const Subject *subject, Oracle *oracle, const double *point);
[[nodiscard]] bool subject_run(const Subject *subject, Oracle *oracle, const double *point);
// As oracle_blame.
bool subject_blame(const Subject *subject, const double *point, NodeId root, Diag *blame);
// Fails, with the reason that `root` is not finite at the point.
[[nodiscard]] bool subject_refuse_undefined(const Subject *subject, const double *point, NodeId root);
[[nodiscard]] bool subject_needs_number(const Subject *subject, NodeId function, const char *user);
// Whether the expression uses this name for an unknown or a fixed number.
bool subject_has_name(const Subject *subject, const char *name);

// y's derivatives by all the numbers of a point, along a new last axis.
NodeId subject_slopes(const Subject *subject, NodeId y);
// y with the parts of a vector in place of its unknowns.
NodeId subject_at(const Subject *subject, NodeId y, NodeId point);
// y with its unknowns moved by `offset`, a vector as long as a point. The sum is not rounded to float64.
NodeId subject_shifted(const Subject *subject, NodeId y, NodeId offset);

// A point as a record by name.
[[nodiscard]] bool subject_point_value(const Subject *subject, const double *point, Value *out);
// Numbers in the form that `grad` gives, over the chosen unknowns; then that form filled with slopes.
Value subject_gradient_form(const Subject *subject);
[[nodiscard]] bool subject_gradient_value(const Subject *subject, const double *slopes, Value *out);
// How many of the first leaves belong to the chosen unknowns.
int subject_chosen_leaves(const Subject *subject);
bool subject_is_scalars(const Subject *subject);
// "x", "w[2]", "W[1, 3]". The caller frees it.
char *subject_coordinate_name(const Subject *subject, int64_t coordinate);
// Appends "[1, 3]", or nothing for a number.
void append_index(GString *out, const Shape *shape, int64_t element);

// The nodes' elements, one after another, as one vector.
NodeId joined_flat(Graph *graph, int count, const NodeId *nodes);
// About how many operations on numbers one run takes.
double oracle_work(const Oracle *oracle);
// log2 of the size of an element: -inf for 0, and not below inf for what is not finite.
double oracle_size(const Oracle *oracle, NodeId id, int64_t element);
bool oracle_is_finite(const Oracle *oracle, NodeId id);

// A number with this many digits was computed in float64, and stands for one that is slightly different.
constexpr int COMPUTED_DIGITS = 15;
bool has_rounded_numbers(const Graph *graph, NodeId root);
// The significant digits of a number's shortest decimal.
int digits_of(double number);
double rounded_to(double number, int digits);
// In (-1, 1), and the same on every run.
double scattered(int64_t draw, int64_t position);
