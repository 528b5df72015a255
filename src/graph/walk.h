// Passes over the part of a graph that some roots depend on. All are loops, so depth is harmless.
#pragma once

#include "graph/graph.h"

// The nodes that the roots depend on, operands first. The order follows from the structure alone, not from node ids.
// A pass keeps what it learns in arrays of `count` entries, by position.
typedef struct {
    int count;
    NodeId *id;
    int *slots; // an open hash table of positions
    uint32_t slot_mask;
} Walk;

Walk graph_walk(const Graph *graph, int count, const NodeId *roots);
// As graph_walk, but does not look at nodes before `floor`: they cannot depend on any node from there on.
Walk graph_walk_from(const Graph *graph, NodeId floor, int count, const NodeId *roots);
// The floor for a walk that looks for these nodes.
NodeId graph_lowest(int count, const NodeId *ids);
// -1 for a node that is not in the walk.
int walk_position(const Walk *walk, NodeId id);
void walk_clear(Walk *walk);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Walk, walk_clear)

// Marks, by position, the nodes that are or depend on any of `sources`. The caller frees the result.
bool *walk_mark_dependent(const Graph *graph, const Walk *walk, int count, const NodeId *sources);
bool graph_depends_on(const Graph *graph, NodeId root, NodeId source);

// Gives the node that stands for `id`, whose operands have become `operands`. It must keep the shape.
typedef NodeId Rewrite(Graph *graph, NodeId id, const NodeId *operands, void *context);

// Replaces each root by its image under `rewrite`, applied from the leaves up. New nodes get their originals' spans.
void graph_rewrite(Graph *graph, int count, NodeId *roots, Rewrite *rewrite, void *context);

// The Rewrite that changes nothing but the operands.
Rewrite graph_keep;

// The parts of graph_rewrite, for a pass that knows some images in advance or reads them afterwards. `images` has an
// entry for each position in a walk of `from`; those that are NO_NODE are filled. A node outside the walk is its own
// image.
void walk_rewrite(Graph *graph, const Graph *from, const Walk *walk, NodeId *images, Rewrite *rewrite, void *context);
NodeId walk_image(const Walk *walk, const NodeId *images, NodeId id);
void walk_replace(const Walk *walk, const NodeId *images, int count, NodeId *roots);

// Replaces the nodes `old` by `replacement`, of the same shapes, in each root. A derivative with respect to a replaced
// node is then taken at its replacement.
void graph_substitute(Graph *graph, int count, NodeId *roots, int pairs, const NodeId *old, const NodeId *replacement);

// Copies a node of another graph, without its spans.
NodeId graph_import(Graph *graph, const Graph *from, NodeId root);

// The node under any CALL and VARIABLE markers.
NodeId graph_unmarked(const Graph *graph, NodeId id);
