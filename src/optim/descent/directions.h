// The methods that choose a direction and search along it. They differ only in how they aim.
#pragma once

#include "optim/descent/probe.h"

typedef enum : uint8_t { AIM_STEEPEST, AIM_CONJUGATE, AIM_BFGS, AIM_LIMITED_BFGS } Aim;

constexpr int64_t USUAL_MEMORY = 10;

typedef struct Searcher Searcher;

// `depth` is how many steps limited BFGS remembers.
[[nodiscard]] Searcher *searcher_new(Diag *diag, Objective *objective, Aim aim, int64_t depth);
void searcher_free(Searcher *searcher);

// Forgets all earlier steps.
void searcher_begin(Searcher *searcher);
Move searcher_step(Searcher *searcher, Point *at);
// After MOVE_ENDLESS, what has no end.
Finding searcher_finding(Searcher *searcher, const Point *at);
// All that it remembers, to be saved or replaced. Any numbers are harmless there.
double *searcher_memory(Searcher *searcher, int64_t *count);
