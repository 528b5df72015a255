// What a name can hold.
//
// A Value is passed by copy. Arguments are borrowed unless a function says that it takes them; results are owned, and
// given back by value_clear or g_auto(Value). What has more than one owner never changes.
#pragma once

#include "graph/graph.h"

typedef enum : uint8_t {
    VALUE_NONE,     // what a statement gives, and an optional argument that was left out
    VALUE_NUMBER,   // also a truth value
    VALUE_NODE,     // numbers that are not evaluated yet, or depend on unknowns: a node of the interpreter's graph
    VALUE_ARRAY,    // of rank 1 or more
    VALUE_TEXT,     // UTF-8
    VALUE_LIST,     // also a column of text
    VALUE_RECORD,   // also a table
    VALUE_FUNCTION, // also an optimizer
    VALUE_FORMULA,  // an expression in unknowns, with a graph of its own
} ValueKind;

typedef struct Text Text;
typedef struct List List;
typedef struct Record Record;
typedef struct Function Function;
typedef struct Formula Formula;

typedef struct {
    ValueKind kind;
    bool truth; // of a number
    union {
        double number;
        NodeId node;
        Array *array;
        Text *text;
        List *list;
        Record *record;
        Function *function;
        Formula *formula;
        int *refs; // each of the above starts with its count of owners
    };
} Value;

struct Text {
    int refs;
    size_t length;
    char chars[]; // ends with a NUL
};

struct List {
    int refs;
    int64_t count, capacity;
    Value *item;
};

// How values look to a person.
typedef struct {
    int digits;
    int width; // of the terminal, or 0 when the output is not one
    bool colour;
} Style;

// What makes a record a command's result.
typedef struct {
    const char *name;
    // Appends the form that a person reads, without a last newline.
    void (*describe)(GString *out, const Record *record, const Style *style);
    const char *short_for; // a field whose own fields can be named directly, as r.x for r.at.x; may be null
} RecordKind;

typedef enum : uint8_t {
    FIELD_SHOWN,
    FIELD_SAVED,   // left out of what is shown, but kept by `save`
    FIELD_PRIVATE, // neither shown nor saved
} Visibility;

typedef struct {
    Name name;
    Visibility visibility;
    Value value;
} Field;

struct Record {
    int refs;
    int count, capacity;
    Field *field;
    const RecordKind *kind; // null for a plain record
};

// The start of every function; interp/function.h has the rest.
struct Function {
    int refs;
    Name name; // null where it has none
    void (*free)(Function *self);
};

struct Formula {
    int refs;
    Graph *graph;
    NodeId root; // as written: derivatives are not expanded
};

#define NO_VALUE ((Value){})

static inline Value value_number(double number) {
    return (Value){.kind = VALUE_NUMBER, .number = number};
}

static inline Value value_truth(bool truth) {
    return (Value){.kind = VALUE_NUMBER, .truth = true, .number = truth};
}

static inline Value value_node(NodeId node) {
    return (Value){.kind = VALUE_NODE, .node = node};
}

// Takes the array. One of rank 0 becomes a number.
Value value_array(Array *array);
// A copy of the numbers.
[[nodiscard]] bool value_of_numbers(Diag *diag, Shape shape, const double *numbers, Value *out);
Value value_text(const char *text);
Value value_text_of_length(const char *text, size_t length);
// Copies the node out of `graph`.
Value value_formula(const Graph *graph, NodeId root);

void value_free(Value value);

static inline Value value_copy(Value value) {
    if (value.kind >= VALUE_ARRAY) {
        ++*value.refs;
    }
    return value;
}

static inline void value_clear(Value *value) {
    if (value->kind >= VALUE_ARRAY) {
        value_free(*value);
    }
    *value = NO_VALUE;
}

// Moves the value out of a variable.
static inline Value value_take(Value *value) {
    Value taken = *value;
    *value = NO_VALUE;
    return taken;
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Value, value_clear)

// A number or an array, at hand.
static inline bool value_is_numbers(Value value) {
    return value.kind == VALUE_NUMBER || value.kind == VALUE_ARRAY;
}

// Of a number or an array.
Shape value_shape(Value value);
const double *value_data(const Value *value);

// For messages: "a number", "a 2×3 matrix", "text", "a table".
ShapeText value_describe(Value value);

// Lists.

Value value_list(void);
// Fails where the list could not grow by so many items.
[[nodiscard]] bool list_make_room(Diag *diag, const List *list, int64_t more);
// Takes the item.
void list_add(List *list, Value item);

// Records.

Value value_record(void);
// Takes the value; replaces a field of that name, or adds one at the end.
Field *record_set(Record *record, const char *name, Value value);
// Borrowed; NO_VALUE where there is none. Also finds `Mass (kg)` as `Mass_kg`, and the fields of a kind's `short_for`.
Value record_get(const Record *record, const char *name);
// The field that record_get finds, or null.
Field *record_lookup(const Record *record, Name name);
// Takes the value, and adds a field that the record does not have yet.
Field *record_add(Record *record, Name name, Value value);
// The field that has exactly this name, or null.
Field *record_find(const Record *record, Name name);
// A header as a name that can be typed: `Mass (kg)` gives `Mass_kg`.
Name field_plain_name(const char *header);

// Makes a list, record or array that others share the caller's own, so that it can be changed.
[[nodiscard]] bool value_unshare(Diag *diag, Value *value);

// Tables.

// The rows of an array, list or table; -1 for anything else, such as a record whose fields differ in length.
int64_t value_rows(Value value);
// Picks rows, from 0, of an array, list or table.
[[nodiscard]] bool value_pick_rows(Diag *diag, Value value, int64_t count, const int64_t *rows, Value *out);

// Trees: records and lists, nested in any way, around leaves.

// `path` names the leaf, as in `p[2].W`.
typedef bool LeafMap(void *context, Value leaf, const char *path, Value *out);
// A tree of the same form with each leaf mapped; with `out` null, only visits the leaves. `path` may be null.
[[nodiscard]] bool value_map_leaves(Value tree, const char *path, LeafMap *map, void *context, Value *out);
// How many numbers a tree of numbers and arrays holds.
int64_t value_count_numbers(Value tree);
// Writes them one after another, and returns the end.
double *value_flatten(Value tree, double *numbers);
// The reverse: a tree of the form of `like` that holds these numbers.
[[nodiscard]] bool value_unflatten(Diag *diag, Value like, const double *numbers, Value *out);
