// Records and tables.
#include "value/value.h"

#include <string.h>

Value value_record(void) {
    Record *record = g_new(Record, 1);
    *record = (Record){.refs = 1};
    return (Value){.kind = VALUE_RECORD, .record = record};
}

Field *record_find(const Record *record, Name name) {
    for (int i = 0; i < record->count; i++) {
        if (record->field[i].name == name) {
            return &record->field[i];
        }
    }
    return nullptr;
}

Field *record_add(Record *record, Name name, Value value) {
    if (record->count == record->capacity) {
        record->capacity = 2 * record->capacity + 4;
        record->field = g_renew(Field, record->field, record->capacity);
    }
    record->field[record->count] = (Field){.name = name, .value = value};
    return &record->field[record->count++];
}

Field *record_set(Record *record, const char *name, Value value) {
    Name interned = name_of(name);
    Field *field = record_find(record, interned);
    if (!field) {
        return record_add(record, interned, value);
    }
    value_clear(&field->value);
    field->value = value;
    return field;
}

Name field_plain_name(const char *header) {
    g_autoptr(GString) name = g_string_new(nullptr);
    bool gap = false;
    for (const char *at = header; *at; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);
        bool digit = letter < 0x80 && g_ascii_isdigit((char)letter);
        if (!digit && letter != '_' && !g_unichar_isalpha(letter)) {
            gap = name->len > 0;
            continue;
        }
        if (gap || (digit && name->len == 0)) {
            g_string_append_c(name, gap ? '_' : 'c');
        }
        g_string_append_unichar(name, letter);
        gap = false;
    }
    return name_of(name->str);
}

Field *record_lookup(const Record *record, Name name) {
    Field *field = record_find(record, name);
    if (!field && record->kind && record->kind->short_for) {
        const Field *inner = record_find(record, name_of(record->kind->short_for));
        field = inner && inner->value.kind == VALUE_RECORD ? record_find(inner->value.record, name) : nullptr;
    }
    for (int i = 0; !field && i < record->count; i++) {
        field = field_plain_name(record->field[i].name) == name ? &record->field[i] : nullptr;
    }
    return field;
}

Value record_get(const Record *record, const char *name) {
    const Field *field = record_lookup(record, name_of(name));
    return field ? field->value : NO_VALUE;
}

int64_t value_rows(Value value) {
    switch (value.kind) {
    case VALUE_ARRAY: return value.array->shape.dim[0];
    case VALUE_LIST: return value.list->count;
    case VALUE_RECORD: break;
    default: return -1;
    }
    int64_t rows = -1;
    for (int i = 0; i < value.record->count; i++) {
        int64_t own = value_rows(value.record->field[i].value);
        if (own < 0 || (i > 0 && own != rows)) {
            return -1;
        }
        rows = own;
    }
    return rows;
}

static bool pick_array_rows(Diag *diag, const Array *array, int64_t count, const int64_t *rows, Value *out) {
    Shape shape = array->shape, row = shape_part(&shape, 1, shape.rank);
    shape.dim[0] = count;
    Array *picked = array_new(diag, shape);
    if (!picked) {
        return false;
    }
    int64_t width = shape_size(&row);
    for (int64_t i = 0; i < count; i++) {
        for (int64_t j = 0; j < width; j++) {
            picked->data[i * width + j] = array->data[rows[i] * width + j];
        }
    }
    picked->truth = array->truth;
    *out = value_array(picked);
    return true;
}

bool value_pick_rows(Diag *diag, Value value, int64_t count, const int64_t *rows, Value *out) {
    if (value.kind == VALUE_ARRAY) {
        return pick_array_rows(diag, value.array, count, rows, out);
    }
    g_auto(Value) picked = value.kind == VALUE_LIST ? value_list() : value_record();
    for (int64_t i = 0; value.kind == VALUE_LIST && i < count; i++) {
        list_add(picked.list, value_copy(value.list->item[rows[i]]));
    }
    for (int i = 0; value.kind == VALUE_RECORD && i < value.record->count; i++) {
        const Field *field = &value.record->field[i];
        Value column;
        if (!value_pick_rows(diag, field->value, count, rows, &column)) {
            return false;
        }
        record_add(picked.record, field->name, column);
    }
    *out = value_take(&picked);
    return true;
}
