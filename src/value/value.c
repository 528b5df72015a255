// Making, sharing and describing values.
#include "value/value.h"

#include "base/memory.h"
#include "graph/walk.h"

#include <string.h>

Value value_array(Array *array) {
    if (array->shape.rank > 0) {
        return (Value){.kind = VALUE_ARRAY, .array = array};
    }
    Value number = {.kind = VALUE_NUMBER, .truth = array->truth, .number = array->data[0]};
    array_unref(array);
    return number;
}

bool value_of_numbers(Diag *diag, Shape shape, const double *numbers, Value *out) {
    Array *array = shape.rank > 0 ? array_of(diag, shape, numbers) : nullptr;
    if (shape.rank > 0 && !array) {
        return false;
    }
    *out = array ? value_array(array) : value_number(*numbers);
    return true;
}

Value value_text_of_length(const char *text, size_t length) {
    Text *copy = g_malloc(sizeof *copy + length + 1);
    copy->refs = 1;
    copy->length = length;
    if (length > 0) {
        memcpy(copy->chars, text, length);
    }
    copy->chars[length] = '\0';
    return (Value){.kind = VALUE_TEXT, .text = copy};
}

Value value_text(const char *text) {
    return value_text_of_length(text, strlen(text));
}

Value value_formula(const Graph *graph, NodeId root) {
    Formula *formula = g_new(Formula, 1);
    *formula = (Formula){.refs = 1, .graph = graph_new()};
    formula->root = graph_import(formula->graph, graph, root);
    return (Value){.kind = VALUE_FORMULA, .formula = formula};
}

static void destroy(Value value) {
    switch (value.kind) {
    case VALUE_LIST:
        for (int64_t i = 0; i < value.list->count; i++) {
            value_clear(&value.list->item[i]);
        }
        g_free(value.list->item);
        break;
    case VALUE_RECORD:
        for (int i = 0; i < value.record->count; i++) {
            value_clear(&value.record->field[i].value);
        }
        g_free(value.record->field);
        break;
    case VALUE_FUNCTION: value.function->free(value.function); return;
    case VALUE_FORMULA: graph_free(value.formula->graph); break;
    default: break;
    }
    g_free(value.refs);
}

void value_free(Value value) {
    // A loop can nest lists or closures to any depth, so the deep ones wait their turn off the stack.
    constexpr int DEEPEST = 64;
    static thread_local int depth;
    static thread_local GArray *waiting;
    if (value.kind == VALUE_ARRAY) {
        array_unref(value.array);
    } else if (--*value.refs > 0) {
        return;
    } else if (depth == DEEPEST) {
        waiting = waiting ? waiting : g_array_new(false, false, sizeof(Value));
        g_array_append_val(waiting, value);
    } else {
        depth++;
        destroy(value);
        while (depth == 1 && waiting && waiting->len > 0) {
            Value next = g_array_index(waiting, Value, waiting->len - 1);
            g_array_set_size(waiting, waiting->len - 1);
            destroy(next);
        }
        depth--;
    }
}

Shape value_shape(Value value) {
    return value.kind == VALUE_ARRAY ? value.array->shape : SCALAR;
}

const double *value_data(const Value *value) {
    return value->kind == VALUE_ARRAY ? value->array->data : &value->number;
}

ShapeText value_describe(Value value) {
    static const char *const words[] = {
        [VALUE_NONE] = "nothing",        [VALUE_NUMBER] = "a number",   [VALUE_NODE] = "numbers",
        [VALUE_TEXT] = "text",           [VALUE_LIST] = "a list",       [VALUE_RECORD] = "a record",
        [VALUE_FUNCTION] = "a function", [VALUE_FORMULA] = "a formula",
    };
    if (value.kind == VALUE_ARRAY) {
        return shape_describe(&value.array->shape);
    }
    ShapeText description;
    bool is_table = value.kind == VALUE_RECORD && value_rows(value) >= 0;
    g_strlcpy(description.text, is_table ? "a table" : words[value.kind], sizeof description.text);
    return description;
}

Value value_list(void) {
    List *list = g_new(List, 1);
    *list = (List){.refs = 1};
    return (Value){.kind = VALUE_LIST, .list = list};
}

bool list_make_room(Diag *diag, const List *list, int64_t more) {
    return list->count + more <= list->capacity ||
           memory_check(diag, 2.0 * (double)(list->count + more) * sizeof(Value));
}

void list_add(List *list, Value item) {
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 4;
        list->item = g_renew(Value, list->item, list->capacity);
    }
    list->item[list->count++] = item;
}

bool value_unshare(Diag *diag, Value *value) {
    if (value->kind < VALUE_ARRAY || *value->refs == 1) {
        return true;
    }
    Value own;
    if (value->kind == VALUE_ARRAY) {
        if (!value_of_numbers(diag, value->array->shape, value->array->data, &own)) {
            return false;
        }
        own.array->truth = value->array->truth;
    } else if (value->kind == VALUE_LIST) {
        own = value_list();
        for (int64_t i = 0; i < value->list->count; i++) {
            list_add(own.list, value_copy(value->list->item[i]));
        }
    } else if (value->kind == VALUE_RECORD) {
        own = value_record();
        own.record->kind = value->record->kind;
        for (int i = 0; i < value->record->count; i++) {
            const Field *field = &value->record->field[i];
            record_add(own.record, field->name, value_copy(field->value))->visibility = field->visibility;
        }
    } else {
        return true;
    }
    value_clear(value);
    *value = own;
    return true;
}
