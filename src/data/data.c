#include "data/data.h"

#include "data/formats.h"

static bool has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && g_ascii_strcasecmp(dot, extension) == 0;
}

bool data_load(Diag *diag, const char *path, const LoadOptions *options, Value *out) {
    bool is_npy = has_extension(path, ".npy");
    g_autoptr(GBytes) bytes = is_npy ? file_read(diag, path) : file_read_text(diag, path, options->encoding);
    if (!bytes) {
        return false;
    }
    Slice content = slice_of_bytes(bytes);
    if (is_npy) {
        return npy_read(diag, path, content, out);
    }
    return (has_extension(path, ".json") ? json_file_read : table_read)(diag, path, content, options, out);
}

static bool encode(Diag *diag, const char *path, Value value, GString *out) {
    if (has_extension(path, ".csv") || has_extension(path, ".tsv")) {
        return table_write(diag, value, has_extension(path, ".csv") ? ',' : '\t', out);
    }
    if (has_extension(path, ".json")) {
        return json_file_write(diag, value, out);
    }
    if (has_extension(path, ".npy")) {
        return npy_write(diag, value, out);
    }
    return FAIL(diag, NO_SPAN, "the name %s does not say which format to write", path) ||
           MEND(diag, "end it with .csv, .tsv, .json or .npy");
}

bool data_save(Diag *diag, const char *path, Value value) {
    g_autoptr(GString) content = g_string_new(nullptr);
    return encode(diag, path, value, content) && file_write(diag, path, content->str, content->len);
}
