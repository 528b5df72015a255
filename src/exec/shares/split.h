// Splits a graph into what is computed on one share of the rows, and what needs only the sums over all shares.
#pragma once

#include "exec/shares/shares.h"
#include "graph/walk.h"

typedef struct {
    const Share *share; // null where the node has no shared rows
    int axis;
    bool is_exchanged;          // it is a sum over the shares
    NodeId own;                 // on this process's rows
    NodeId whole;               // as every process has it; made on demand where the rows are shared
    NodeId input;               // stands for `whole` among the own nodes
    int own_round, whole_round; // how many exchanges come before them
} Image;

// A sum over the shares. Those of one round do not depend on one another, and go in one message.
typedef struct {
    NodeId part;
    NodeId total; // an INPUT, until the exchange is built
    int round;
    bool is_open;
} Sum;

// The sums are sorted by this. Those of data alone are a group apart, so that they are made only once.
static inline int sum_group(const Sum *sum) {
    return 2 * sum->round + sum->is_open;
}

typedef struct {
    Graph *graph;
    Walk walk;
    Image *images;
    GArray *sums;
    // Where the shares are blocks that this process takes in turn. Each column's own rows are then an INPUT.
    const Blocks *blocks;
    Share block;
    bool needs_place; // an own node depends on where its share starts, so it cannot serve every block
} Split;

// Start from the graph, and for blocks `blocks` and `block`. `wholes` gets what stands for each root.
void split_roots(Split *split, int count, const NodeId *roots, NodeId *wholes);
void split_clear(Split *split);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Split, split_clear)

// Whether the node is the data of one of the columns.
bool blocks_hold(const Blocks *blocks, const Node *node);
