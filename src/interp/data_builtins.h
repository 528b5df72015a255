// What commands need of the data builtins.
#pragma once

#include "data/data.h"
#include "interp/state.h"

// Loads the file that the expression at hand names, as `load` does, with its warnings and placed errors.
[[nodiscard]] bool load_path(Interp *in, const char *path, LoadOptions options, Value *out);
// Saves a value that holds no nodes, as `save` does. `path` is already resolved.
[[nodiscard]] bool save_value(Interp *in, const char *path, Value value);
// Fails, naming the first cell that is a word, because this list of text is used as numbers. `name` may be null.
[[nodiscard]] bool refuse_text_column(Interp *in, const char *name, const List *column);
