// Whether two nodes have the same value at a point, so that rounding neither raises an alarm nor hides one.
#pragma once

#include "calculus/subject.h"

enum : uint8_t { LEFT, RIGHT, DIFFERENCE, DOMAIN, COMPARED_COUNT };

typedef struct {
    const Subject *subject;
    NodeId node[COMPARED_COUNT]; // lowered; DOMAIN holds the functions under the left side's derivatives
    bool one_point;              // the right side is a number for that point, and may be as rough as float64
    bool rough;                  // some number that the sides are made of has been rounded to float64
    bool cancelled;              // DIFFERENCE is simplified, because some terms are too small for any precision
    bool too_fine;               // and even so, it holds such terms beside larger ones
    Oracle *nearest, *inward, *outward;
} Comparer;

// The sides have one shape. The precision follows from the sizes of what they compute at `typical`.
[[nodiscard]] bool comparer_start(Comparer *comparer, const Subject *subject, NodeId left, NodeId right,
                                  const double *typical, bool one_point);
void comparer_clear(Comparer *comparer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Comparer, comparer_clear)

typedef enum : uint8_t {
    SIDES_UNTRIED, // the left side has no value, or no precision at hand can tell
    SIDES_AGREE,
    SIDES_DIFFER,
    SIDES_NOT_REAL, // the left side has a value and the right has none
} Agreement;

typedef struct {
    Agreement agreement;
    int64_t element;      // the first that is wrong
    const Oracle *oracle; // holds the best values, until the next comparison
} Finding;

// A difference at a lone kink or hole, as between abs'(x) and x/abs(x) at 0, is SIDES_UNTRIED.
[[nodiscard]] bool compare_at(Comparer *comparer, const double *point, Finding *out);
