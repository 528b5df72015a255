// The readers and writers behind data.h.
#pragma once

#include "data/data.h"
#include "data/file.h"

[[nodiscard]] bool table_read(Diag *diag, const char *path, Slice text, const LoadOptions *options, Value *out);
[[nodiscard]] bool table_write(Diag *diag, Value value, char separator, GString *out);

[[nodiscard]] bool json_file_read(Diag *diag, const char *path, Slice text, const LoadOptions *options, Value *out);
[[nodiscard]] bool json_file_write(Diag *diag, Value value, GString *out);

[[nodiscard]] bool npy_read(Diag *diag, const char *path, Slice bytes, Value *out);
[[nodiscard]] bool npy_write(Diag *diag, Value value, GString *out);
