// Sets of unknowns. Each is stored once, so the million rows of `X @ w` share one.
#pragma once

#include "optim/constrained/sparse.h"

// 0 is the empty set, j + 1 holds unknown j alone, and the rest are numbered as they are made.
typedef int Set;

typedef struct Sets Sets;

[[gnu::returns_nonnull]] Sets *sets_new(int unknowns);
void sets_free(Sets *sets);

int sets_size(const Sets *sets, Set set);
// Ascending. Good until the next union.
const int *sets_members(const Sets *sets, Set set);

// Once the sets have taken too much memory, a new union is the set of all unknowns.
Set sets_union(Sets *sets, int64_t count, const Set *parts);
Set sets_either(Sets *sets, Set a, Set b);
// result[k] becomes the union of the parts whose target is k. Targets that are negative are left out.
void sets_collect(Sets *sets, int64_t count, const Set *parts, const int *targets, int64_t size, Set *result);

// A matrix whose rows have these columns.
[[nodiscard]] bool sets_to_matrix(Diag *diag, const Sets *sets, int rows, const Set *columns, Sparse *out);
