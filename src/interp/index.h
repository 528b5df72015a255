// Reading and writing the parts of a value. Indices count from 1; NO_VALUE stands for `:`.
#pragma once

#include "interp/eval.h"

typedef struct {
    int count;
    Value at[MAX_RANK];
} Indices;

static inline void indices_clear(Indices *indices) {
    for (int k = 0; k < indices->count; k++) {
        value_clear(&indices->at[k]);
    }
}

// Evaluates the indices of an AST_INDEX into `of`, which gives `end` its meaning. The caller clears them in any case.
[[nodiscard]] bool indices_eval(Interp *in, const Ast *ast, Value of, Indices *out);

[[nodiscard]] bool index_value(Interp *in, Value value, int count, const Value *indices, Value *out);
// The position, from 0, that a known number picks along an axis.
[[nodiscard]] bool index_position(Interp *in, Value index, int64_t extent, int64_t *out);
// Where all the indices are known numbers, which block of the array they pick, counting from 0; otherwise -1.
[[nodiscard]] bool index_block(Interp *in, const Shape *shape, int count, const Value *indices, int64_t *out);

[[nodiscard]] bool field_find(Interp *in, Value record, Name name, Field **out);

[[nodiscard]] bool eval_index(Interp *in, const Ast *ast, Value *out);
[[nodiscard]] bool eval_field(Interp *in, const Ast *ast, Value *out);
[[nodiscard]] bool execute_assign(Interp *in, const Ast *ast);
