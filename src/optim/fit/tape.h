// A model's residual at one row at a time, on a sample of the rows, and with some parameters still unknown.
#pragma once

#include "optim/fit/structure.h"

typedef enum : uint8_t {
    ENTRY_DATA,      // free of the parameters
    ENTRY_PARAMETER, // a leaf
    ENTRY_COPY,      // has its operand's value
    ENTRY_ELEMENT,   // an operation on elements
    ENTRY_OPAQUE,    // mixes rows, or lies outside them: its value is nan
} EntryKind;

typedef struct {
    EntryKind kind;
    Op op;
    bool by_row; // differs from row to row
    int arity;
    int *operand;
    const double *data; // by sampled row, or one number
    int leaf;

    // As of the last tape_evaluate.
    double value;
    bool pending; // depends on a parameter that is not set
} Entry;

static inline bool entry_is_wave(const Entry *entry) {
    return entry->kind == ENTRY_ELEMENT && entry->op >= OP_SIN && entry->op <= OP_COT;
}

typedef struct {
    Arena arena;
    int count; // the last entry is the residual
    Entry *entry;
    int64_t rows, all_rows; // sampled, and in the model
    int leaf_count;
    int64_t *offset;  // where each leaf starts in x, and after the last, x's size
    NodeId residuals; // on the sampled rows where the model allows it, and otherwise on all
} Tape;

// The residuals must hold no derivative nodes. Clear the tape even after a failure.
[[nodiscard]] bool tape_init(Diag *diag, const Model *model, Tape *tape);
void tape_clear(Tape *tape);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tape, tape_clear)

// Computes the entries up to `last` at a sampled row. A parameter that is nan in x is not set.
void tape_evaluate(Tape *tape, const double *x, int64_t row, int last);
