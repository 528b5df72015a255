// Why two sides differ, in a student's words.
#pragma once

#include "calculus/subject.h"

constexpr int WRONG_POINTS = 4;
constexpr int RIGHT_POINTS = 3;

typedef struct {
    const Subject *subject;
    NodeId left, right; // as written, of one shape
    int64_t element;    // a wrong one
    int bits;
    int wrong_count, right_count;
    // Where the sides differ, then where they agree. A guess must hold at all of them.
    const double *points[WRONG_POINTS + RIGHT_POINTS];
} Mismatch;

// Appends one cause, or that it cannot tell. `component` names the wrong element of an array, and may be null.
[[nodiscard]] bool hint_append(GString *out, const Mismatch *mismatch, const char *component);

// `changes` is a vector of `count` guesses, each as long as a side. For each, the number that it must be multiplied by
// to give right - left at all the points; nan where there is none. The caller frees the result.
[[nodiscard]] double *mismatch_multiples(const Mismatch *mismatch, int count, NodeId changes);
bool is_about(double number, double wanted);

// Looks for one rule broken at one place that turns the left side, a derivative of a number, into the right side.
// `exact` gets the words for such a slip, and `scaled` for a part that is off by a constant factor.
[[nodiscard]] bool slip_find(const Mismatch *mismatch, GString *exact, GString *scaled);

// For a right side that is the transpose of `left`.
const char *transposed_words(const Graph *graph, NodeId left);
