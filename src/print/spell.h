// Nodes as phrases.
#pragma once

#include "print/phrase.h"

Phrase *spell_graph(Phrases *phrases, Graph *graph, NodeId root);

// One node that is not an operation on elements or a leaf, given its operands' phrases.
Phrase *spell_array_op(Phrases *phrases, Graph *graph, NodeId id, Phrase **operand);

// Numbers in brackets, or as a matrix in LaTeX.
Phrase *spell_numbers(Phrases *phrases, const Shape *shape, const double *numbers, bool truth);
Phrase *spell_range(Phrases *phrases, double first, int64_t count);
