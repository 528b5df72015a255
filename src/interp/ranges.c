#include "interp/ranges.h"

#include "base/interrupt.h"
#include "base/number.h"
#include "interp/branch.h"
#include "interp/index.h"
#include "interp/names.h"
#include "interp/operate.h"
#include "interp/setting.h"

#include <math.h>

constexpr double LONGEST_RANGE = 0x1p53;

static bool range_end(Interp *in, Value end, double *out) {
    g_auto(Value) known = value_copy(end);
    return settle_steps(in, &known, "the length of this range or loop") &&
           as_number(in, known, "the end of a range", out);
}

bool sequence_between(Interp *in, Value first, Value last, Sequence *out) {
    double low, high;
    if (!range_end(in, first, &low) || !range_end(in, last, &high)) {
        return false;
    }
    if (!(high - low < LONGEST_RANGE) || !isfinite(low)) {
        return REFUSE(in, "the range %s..%s is too large, or has no end", number_exact(low).text,
                      number_exact(high).text) ||
               MEND(in->diag, "give it finite ends, less than 2^53 apart");
    }
    // In decimals, 0.1..4.1 has five elements, whichever way its ends were rounded.
    double slack = low == floor(low) ? 0 : 4 * DBL_EPSILON * fmax(fabs(low), fabs(high));
    *out = (Sequence){.count = (int64_t)fmax(floor(high - low + slack) + 1, 0), .first = low};
    return true;
}

bool sequence_eval(Interp *in, const Ast *ast, Sequence *out) {
    g_auto(Value) first = NO_VALUE, last = NO_VALUE;
    bool is_range = ast->kind == AST_RANGE;
    if (!eval(in, is_range ? ast->child[0] : ast, &first) || (is_range && !eval(in, ast->child[1], &last))) {
        return false;
    }
    interp_at(in, ast->span);
    if (is_range) {
        return sequence_between(in, first, last, out);
    }
    if (!in->tracing && !settle(in, &first)) {
        return false;
    }
    int64_t rows = rows_of(in, first);
    if (rows < 0) {
        return REFUSE(in, "`in` needs a range, an array, a list or a table, not %s", describe(in, first).text) ||
               MEND(in->diag, "%s", first.kind == VALUE_TEXT ? "split text with `chars(text)`" : "count with `1..n`");
    }
    *out = (Sequence){.count = rows, .rows = value_take(&first)};
    return true;
}

bool sequence_item(Interp *in, const Sequence *sequence, int64_t i, Value *out) {
    if (sequence->rows.kind == VALUE_NONE) {
        *out = value_number(sequence->first + (double)i);
        return true;
    }
    Value position = value_number((double)i + 1);
    return index_value(in, sequence->rows, 1, &position, out);
}

bool eval_range(Interp *in, const Ast *ast, Value *out) {
    g_auto(Sequence) sequence = {};
    return sequence_eval(in, ast, &sequence) &&
           node_result(in, graph_range(in->graph, sequence.first, sequence.count), out);
}

static bool add_term(Interp *in, const Ast *body, List *terms) {
    GraphMark mark = graph_mark(in->graph);
    g_auto(Value) term = NO_VALUE;
    if (!eval(in, body, &term) || (!in->tracing && !settle(in, &term))) {
        return false;
    }
    if (!in->tracing) {
        graph_release(in->graph, mark);
    }
    if (!list_make_room(in->diag, terms, 1)) {
        return false;
    }
    list_add(terms, value_take(&term));
    return graph_check_limit(in->diag, in->graph);
}

typedef struct {
    const Ast *ast;
    bool for_sum;
    List *terms;
} Unrolling;

static bool unroll(Interp *in, const Unrolling *unrolling, int part);

static bool unroll_filter(Interp *in, const Unrolling *unrolling, int part) {
    const Ast *filter = unrolling->ast->child[part];
    g_auto(Value) test = NO_VALUE;
    Condition condition;
    if (!eval_condition(in, filter, &test, &condition)) {
        return false;
    }
    if (!condition.node) {
        return !condition.holds || unroll(in, unrolling, part + 1);
    }
    if (graph_shape(in->graph, condition.node)->rank > 0) {
        return REFUSE(in, "a comprehension's `if` needs one truth value for each term, and this is %s",
                      describe(in, test).text) ||
               MEND(in->diag, "index the array, as in `x[i] > 0`");
    }
    if (!unrolling->for_sum) {
        return refuse_open(in, "the length of this comprehension", condition.node) ||
               MEND(in->diag, "keep every term, and choose its value: `if ... then ... else 0`");
    }
    List *terms = unrolling->terms;
    int64_t first = terms->count;
    NodeId outer = guard_enter(in, condition.node, true);
    bool ok = unroll(in, unrolling, part + 1);
    in->guard = outer;
    for (int64_t i = first; ok && i < terms->count; i++) {
        g_auto(Value) term = value_take(&terms->item[i]);
        ok = choose(in, condition.node, term, value_number(0), &terms->item[i]);
    }
    return ok;
}

static bool unroll(Interp *in, const Unrolling *unrolling, int part) {
    const Ast *ast = unrolling->ast;
    if (part == ast->count) {
        return add_term(in, ast->child[0], unrolling->terms);
    }
    if (ast->child[part]->kind != AST_IN) {
        return unroll_filter(in, unrolling, part);
    }
    g_auto(Sequence) sequence = {};
    bool ok = sequence_eval(in, ast->child[part]->child[0], &sequence);
    for (int64_t i = 0; ok && i < sequence.count; i++) {
        Scope outer = scope_enter(in);
        Value item;
        ok = interrupt_check(in->diag) && sequence_item(in, &sequence, i, &item);
        if (ok) {
            local_add(in, ast->child[part]->name, item);
            ok = unroll(in, unrolling, part + 1);
        }
        scope_leave(in, outer);
    }
    return ok;
}

bool eval_comprehension(Interp *in, const Ast *ast, bool for_sum, Value *out) {
    uint64_t draws = in->draws;
    bool needed_values = in->needs_values;
    bool is_hopeless = false;
    if (comprehend_at_once(in, ast, for_sum, &is_hopeless, out)) {
        return true;
    }
    if (setting_must_retry(in) || !interrupt_check(in->diag) || is_hopeless) {
        return false;
    }
    in->draws = draws;
    in->needs_values = needed_values;
    g_auto(Value) terms = value_list();
    if ((!in->tracing && !settle_locals(in)) || !unroll(in, &(Unrolling){ast, for_sum, terms.list}, 1)) {
        return false;
    }
    interp_at(in, ast->span);
    return pack_list(in, value_take(&terms), out);
}
