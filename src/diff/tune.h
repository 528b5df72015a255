// The last rewrites before float64 arithmetic, once no derivative is left to take.
#pragma once

#include "graph/walk.h"

Rewrite tune;
