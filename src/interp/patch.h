// Writes to the elements of a traced array. Single ones are kept as a list and joined once, when the whole array is
// read: a new array for each would make a loop over its elements quadratic.
#pragma once

#include "interp/state.h"

typedef struct Patch Patch;

void patch_free(Patch *patch);
// Brings the local's value up to date.
[[nodiscard]] bool patch_join(Interp *in, Local *local);
[[nodiscard]] bool patch_read(Interp *in, Local *local, int count, const Value *indices, Value *out);
// `block` is from index_block, and `part` has that block's shape.
[[nodiscard]] bool patch_write(Interp *in, Local *local, int count, int64_t block, NodeId part);

// `base` with the rows at `positions` (from 0) replaced by those of `rows`; the last of repeated positions counts.
[[nodiscard]] bool replace_rows(Interp *in, NodeId base, const Array *positions, NodeId rows, NodeId *out);
