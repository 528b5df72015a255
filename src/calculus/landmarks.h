// The places where a formula may change its behaviour: its kinks and poles, and the edges of its domain.
#pragma once

#include "calculus/subject.h"

// A GArray of nodes, inner ones first, that are 0 at such places. Kinks are those of abs, max, if, floor and the like.
GArray *landmark_nodes(Graph *graph, int count, const NodeId *roots, bool kinks_only);

// The line through `base` along one coordinate.
typedef struct {
    const Subject *subject;
    const double *base;
    int64_t coordinate;
    GArray *grid;  // doubles, ascending, with 0 among them; it is refined around each zero that is found
    GArray *zeros; // doubles, ascending
} Line;

// The grid has `per_decade` points for each power of ten, and more among everyday numbers.
Line line_new(const Subject *subject, const double *base, int64_t coordinate, int per_decade);
void line_clear(Line *line);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Line, line_clear)

void line_add_zero(Line *line, double place);
// Adds the places where `mark` changes sign or comes close to 0: for each element, the `most` nearest to the origin.
[[nodiscard]] bool line_find_zeros(Line *line, NodeId mark, int most);
