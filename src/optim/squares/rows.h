// A block of an array's rows, computed without the others.
#pragma once

#include "optim/problem.h"

// The rows of `node` (its first axis) at `indices`, a vector counted from 1. The picking is moved as near to the data
// as it will go. NO_NODE where a block would still need something as long as the whole that depends on x.
NodeId rows_pick(const Problem *problem, NodeId node, NodeId indices);
