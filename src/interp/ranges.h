// Ranges, and what runs over them.
#pragma once

#include "interp/eval.h"

// What a loop or a comprehension runs over: a range that is not made into an array, or the rows of a value.
typedef struct {
    int64_t count;
    double first;
    Value rows;
} Sequence;

[[nodiscard]] bool sequence_between(Interp *in, Value first, Value last, Sequence *out);
[[nodiscard]] bool sequence_eval(Interp *in, const Ast *ast, Sequence *out);
[[nodiscard]] bool sequence_item(Interp *in, const Sequence *sequence, int64_t i, Value *out);

static inline void sequence_clear(Sequence *sequence) {
    value_clear(&sequence->rows);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sequence, sequence_clear)

[[nodiscard]] bool eval_range(Interp *in, const Ast *ast, Value *out);

// With `for_sum`, the result is only good for adding up: it may have more axes, and zeros for terms that are left out.
[[nodiscard]] bool eval_comprehension(Interp *in, const Ast *ast, bool for_sum, Value *out);
// The same with the body traced once and lifted over its indices. Where that fails, the terms are taken one by one,
// unless there are hopelessly many.
[[nodiscard]] bool comprehend_at_once(Interp *in, const Ast *ast, bool for_sum, bool *is_hopeless, Value *out);
// Notes a truth value that must be false for every term of the comprehension at hand.
void comprehension_forbid(Interp *in, NodeId wrong);
