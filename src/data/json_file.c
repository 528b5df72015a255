// A saved value is ordinary JSON with a version: a record's fields, or `nabla_value`, beside `nabla_format`.
//
// JSON alone cannot tell the text "inf" from the number, a list of vectors from a matrix, or a result from a record.
// Where it matters, `nabla_types` says so, under keys such as "text /names/2".
#include "data/formats.h"
#include "value/json_write.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>

constexpr int FORMAT_VERSION = 1;
constexpr int DEEPEST = 1000;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

static bool is_own_key(const char *key) {
    return g_strv_contains((const char *[]){"nabla_format", "nabla_types", "nabla_value", nullptr}, key);
}

static bool names_a_number(const char *text) {
    return g_strv_contains((const char *[]){"inf", "-inf", "nan", nullptr}, text);
}

// As in a JSON pointer, so that a name with a slash is not two steps.
static void path_add_name(GString *path, const char *name) {
    g_string_append_c(path, '/');
    for (; *name; name++) {
        if (*name == '/' || *name == '~') {
            g_string_append(path, *name == '/' ? "~1" : "~0");
        } else {
            g_string_append_c(path, *name);
        }
    }
}

static void note_type(Record *types, const char *type, const GString *path, Value detail) {
    g_autofree char *key = g_strdup_printf("%s %s", type, path->str);
    record_add(types, name_of(key), detail);
}

static bool note_types(Diag *diag, Record *types, Value value, GString *path, int depth) {
    if (depth > DEEPEST) {
        return FAIL(diag, NO_SPAN, "this value is nested more than %d deep, which is the limit", DEEPEST);
    }
    size_t length = path->len;
    bool fine = true;
    if (value.kind == VALUE_TEXT && names_a_number(value.text->chars)) {
        note_type(types, "text", path, value_truth(true));
    } else if (value.kind == VALUE_ARRAY && value.array->size == 0) {
        Value extents = value_list();
        for (int k = 0; k < value.array->shape.rank; k++) {
            list_add(extents.list, value_number(value.array->shape.dim[k]));
        }
        note_type(types, "empty", path, extents);
    } else if (value.kind == VALUE_LIST) {
        if (value.list->count == 0 || value_is_numbers(value.list->item[0])) {
            note_type(types, "list", path, value_truth(true));
        }
        for (int64_t i = 0; fine && i < value.list->count; i++) {
            g_string_append_printf(path, "/%" PRId64, i);
            fine = note_types(diag, types, value.list->item[i], path, depth + 1);
            g_string_truncate(path, length);
        }
    } else if (value.kind == VALUE_RECORD) {
        const Record *record = value.record;
        if (record->kind && record->kind->short_for) {
            note_type(types, "result", path, value_truth(true));
        }
        for (const Field *field = record->field; fine && field < record->field + record->count; field++) {
            path_add_name(path, field->name);
            if (field->visibility == FIELD_SAVED) {
                note_type(types, "hidden", path, value_truth(true));
            }
            fine = field->visibility == FIELD_PRIVATE || note_types(diag, types, field->value, path, depth + 1);
            g_string_truncate(path, length);
        }
    }
    return fine;
}

bool json_file_write(Diag *diag, Value value, GString *out) {
    g_auto(Value) types = value_record(), file = value_record();
    g_autoptr(GString) path = g_string_new(nullptr);
    if (!note_types(diag, types.record, value, path, 0)) {
        return false;
    }
    record_set(file.record, "nabla_format", value_number(FORMAT_VERSION));
    if (types.record->count) {
        record_set(file.record, "nabla_types", value_copy(types));
    }
    bool flat = value.kind == VALUE_RECORD;
    for (int k = 0; flat && k < value.record->count; k++) {
        flat = !is_own_key(value.record->field[k].name);
    }
    for (int k = 0; flat && k < value.record->count; k++) {
        const Field *field = &value.record->field[k];
        record_add(file.record, field->name, value_copy(field->value))->visibility = field->visibility;
    }
    if (!flat) {
        record_set(file.record, "nabla_value", value_copy(value));
    }
    json_write(out, file, FIELD_SAVED);
    g_string_append_c(out, '\n');
    return true;
}

typedef struct {
    Diag *diag;
    const json_t *types;
    bool is_foreign; // another program wrote it
    const RecordKind *result_kind;
    GString *path;
} Reader;

static const json_t *noted(const Reader *reader, const char *type) {
    g_autofree char *key = reader->types ? g_strdup_printf("%s %s", type, reader->path->str) : nullptr;
    return key ? json_object_get(reader->types, key) : nullptr;
}

// Numbers or arrays of one shape become one array. Any other list stays as it is.
static bool pack_numbers(Diag *diag, Value *list) {
    const Value *item = list->list->item;
    int64_t count = list->list->count;
    Shape each = count ? value_shape(item[0]) : SCALAR;
    bool truth = count > 0;
    for (int64_t i = 0; i < count; i++) {
        Shape shape = value_shape(item[i]);
        if (!value_is_numbers(item[i]) || !shape_equal(&shape, &each) || each.rank == MAX_RANK) {
            return true;
        }
        truth &= item[i].kind == VALUE_ARRAY ? item[i].array->truth : item[i].truth;
    }
    Array *array = array_new(diag, shape_insert(&each, 0, count));
    if (!array) {
        return false;
    }
    array->truth = truth;
    value_flatten(*list, array->data);
    value_clear(list);
    *list = value_array(array);
    return true;
}

// pandas writes a table as a list of rows, or each column as an object with the keys "0", "1", ...
static bool pack_rows(Diag *diag, Value *list) {
    const List *rows = list->list;
    for (int64_t i = 0; i < rows->count; i++) {
        const Record *row = rows->item[i].record, *first = rows->item[0].record;
        bool alike = rows->item[i].kind == VALUE_RECORD && row->count == first->count;
        for (int k = 0; alike && k < row->count; k++) {
            ValueKind kind = row->field[k].value.kind;
            alike = (kind == VALUE_NUMBER || kind == VALUE_TEXT) && record_find(first, row->field[k].name);
        }
        if (!alike) {
            return true;
        }
    }
    g_auto(Value) table = value_record();
    for (int k = 0; k < rows->item[0].record->count; k++) {
        Name name = rows->item[0].record->field[k].name;
        Value *column = &record_add(table.record, name, value_list())->value;
        for (int64_t i = 0; i < rows->count; i++) {
            list_add(column->list, value_copy(record_find(rows->item[i].record, name)->value));
        }
        if (!pack_numbers(diag, column)) {
            return false;
        }
    }
    value_clear(list);
    *list = value_take(&table);
    return true;
}

static bool is_numbered(json_t *object) {
    const char *key = nullptr;
    json_t *item = nullptr;
    uint64_t expected = 0;
    json_object_foreach(object, key, item) {
        if (!g_ascii_string_to_unsigned(key, 10, expected, expected, nullptr, nullptr) || json_is_object(item)) {
            return false;
        }
        expected++;
    }
    return expected > 0;
}

static bool convert(Reader *reader, json_t *json, Value *out);

static bool convert_empty(Reader *reader, const json_t *extents, Value *out) {
    Shape shape = {.rank = (int)MIN(json_array_size(extents), (size_t)MAX_RANK)};
    bool has_zero = false;
    for (int k = 0; k < shape.rank; k++) {
        shape.dim[k] = (int64_t)CLAMP(json_number_value(json_array_get(extents, k)), 0, 1e15);
        has_zero |= shape.dim[k] == 0;
    }
    Array *array = array_new(reader->diag, has_zero ? shape : VECTOR(0));
    *out = array ? value_array(array) : NO_VALUE;
    return array;
}

static bool convert_array(Reader *reader, json_t *json, Value *out) {
    const json_t *extents = noted(reader, "empty");
    if (extents) {
        return convert_empty(reader, extents, out);
    }
    *out = value_list();
    size_t length = reader->path->len;
    for (size_t i = 0; i < json_array_size(json); i++) {
        json_t *item = json_array_get(json, i);
        if (reader->types && !json_is_number(item)) {
            g_string_append_printf(reader->path, "/%zu", i);
        }
        list_add(out->list, NO_VALUE);
        if (!convert(reader, item, &out->list->item[i])) {
            return false;
        }
        g_string_truncate(reader->path, length);
    }
    if (reader->is_foreign && out->list->count && out->list->item[0].kind == VALUE_RECORD) {
        return pack_rows(reader->diag, out);
    }
    return noted(reader, "list") || pack_numbers(reader->diag, out);
}

static bool convert_object(Reader *reader, json_t *json, Value *out) {
    const char *key = nullptr;
    json_t *item = nullptr;
    if (reader->is_foreign && is_numbered(json)) {
        g_autoptr(json_t) items = json_array();
        json_object_foreach(json, key, item) {
            json_array_append(items, item);
        }
        return convert_array(reader, items, out);
    }
    *out = value_record();
    out->record->kind = noted(reader, "result") ? reader->result_kind : nullptr;
    size_t length = reader->path->len;
    json_object_foreach(json, key, item) {
        path_add_name(reader->path, key);
        Field *field = record_add(out->record, name_of(key), NO_VALUE);
        field->visibility = noted(reader, "hidden") ? FIELD_SAVED : FIELD_SHOWN;
        if (!convert(reader, item, &field->value)) {
            return false;
        }
        g_string_truncate(reader->path, length);
    }
    return true;
}

// On failure, `out` holds what was made so far.
static bool convert(Reader *reader, json_t *json, Value *out) {
    if (json_is_array(json) || json_is_object(json)) {
        return (json_is_array(json) ? convert_array : convert_object)(reader, json, out);
    }
    const char *text = json_string_value(json);
    if (text) {
        *out = names_a_number(text) && !noted(reader, "text") ? value_number(g_ascii_strtod(text, nullptr))
                                                              : value_text(text);
    } else if (json_is_boolean(json)) {
        *out = value_truth(json_is_true(json));
    } else {
        *out = value_number(json_is_null(json) ? NAN : json_number_value(json));
    }
    return true;
}

bool json_file_read(Diag *diag, const char *path, Slice text, const LoadOptions *options, Value *out) {
    if (!file_check_text(diag, path, text, text)) {
        return false;
    }
    json_error_t error;
    g_autoptr(json_t) root = json_loadb(text.start, slice_length(text),
                                        JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES, &error);
    if (!root) {
        bool cut_short = json_error_code(&error) == json_error_premature_end_of_input;
        return FAIL(diag, NO_SPAN, "%s %s: at line %d, column %d, %s", path,
                    cut_short ? "was cut short" : "is not valid JSON", error.line, error.column, error.text) ||
               MEND(diag, cut_short ? "copy or save it again" : "mend that place; a missing number is null or \"nan\"");
    }
    const json_t *version = json_object_get(root, "nabla_format");
    if (version && json_number_value(version) != FORMAT_VERSION) {
        return FAIL(diag, NO_SPAN, "%s has format version %g, and this nabla reads version %d", path,
                    json_number_value(version), FORMAT_VERSION) ||
               MEND(diag, "load it with a newer nabla");
    }
    g_autoptr(json_t) types = version ? json_incref(json_object_get(root, "nabla_types")) : nullptr;
    json_t *inner = version ? json_object_get(root, "nabla_value") : nullptr;
    g_autoptr(GString) place = g_string_new(nullptr);
    Reader reader = {diag, types, !version, options->result_kind, place};
    if (version) {
        json_object_del(root, "nabla_format");
        json_object_del(root, "nabla_types");
    }
    g_auto(Value) value = NO_VALUE;
    if (!convert(&reader, inner ? inner : root, &value)) {
        return false;
    }
    *out = value_take(&value);
    return true;
}
