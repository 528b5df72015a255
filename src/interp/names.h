// Where names live: locals, then what commands give, then globals, then the library.
#pragma once

#include "interp/eval.h"

static inline Value *table_slot(const GArray *table, Name name) {
    return name_number(name) < table->len ? &g_array_index(table, Value, name_number(name)) : nullptr;
}

// Borrowed; NO_VALUE where the table has none.
static inline Value table_get(const GArray *table, Name name) {
    const Value *slot = table_slot(table, name);
    return slot ? *slot : NO_VALUE;
}

GArray *table_new(void);
// Takes the value.
void table_set(GArray *table, Name name, Value value);

// The innermost local from position `first` on that has a value or defers; null where there is none.
// The pointer is good until the next local is added.
static inline Local *local_find(const Interp *in, Name name, int first) {
    for (int i = in->local_count - 1; i >= first; i--) {
        Local *local = &in->locals[i];
        if (local->name == name && (local->value.kind != VALUE_NONE || local->defers)) {
            return local;
        }
    }
    return nullptr;
}

// Where the value that an assignment would replace is held, if it is there to be changed in place; or null.
static inline Value *assigned_slot(const Interp *in, Name name) {
    if (in->frame.block < 0) {
        return table_slot(in->globals, name);
    }
    Local *local = local_find(in, name, in->frame.block);
    return local && !local->patch && !local->guard && !local->is_variable ? &local->value : nullptr;
}

void locals_drop(Interp *in, int count);

// Starts a block with names of its own; scope_leave ends it.
typedef struct {
    int block, count;
} Scope;

Scope scope_enter(Interp *in);
void scope_leave(Interp *in, Scope outer);

// Gives NO_VALUE where the name means nothing.
[[nodiscard]] bool name_find(Interp *in, Name name, Value *out);
// An AST_NAME. Inside a command or a derivative, one that means nothing is an unknown.
[[nodiscard]] bool eval_name(Interp *in, const Ast *ast, Value *out);
#define NO_VALUE_MEND "give it one first"
// Fails because the name has no value, with a did-you-mean.
[[nodiscard]] bool refuse_name(Interp *in, const Ast *ast);

// The local that an assignment changes, added where it is new; null at the top level, where assignments are global.
Local *assigned_local(Interp *in, Name name);
// Takes the value.
[[nodiscard]] bool name_assign(Interp *in, Name name, Value value);
// What an assignment would replace, or NO_VALUE; name_restore takes it and puts it back.
[[nodiscard]] bool name_save(Interp *in, Name name, Value *out);
void name_restore(Interp *in, Name name, Value saved);

// Evaluates the nodes in the frame's locals, so that the graph can be released.
[[nodiscard]] bool settle_locals(Interp *in);

// Makes `span` the place of errors and new nodes, unless it is the library's.
static inline void interp_at(Interp *in, Span span) {
    if (!in->frame.in_library) {
        in->span = in->graph->span = span;
    }
}
