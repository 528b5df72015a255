// From values to nodes, and from nodes to numbers.
#include "interp/eval.h"

#include "base/interrupt.h"
#include "base/number.h"
#include "exec/program.h"
#include "interp/data_builtins.h"
#include "interp/function.h"
#include "interp/names.h"
#include "interp/operate.h"
#include "interp/setting.h"

#include <math.h>
#include <string.h>

constexpr int MAX_NESTING = 1000;
constexpr int SHALLOW = 12;
constexpr double LARGEST_COUNT = 0x1p53;

// Gathers the places that hold nodes.
static bool find_nodes(Interp *in, Value *value, int depth, GPtrArray *slots) {
    if (depth > MAX_NESTING) {
        return REFUSE(in, "this value is nested deeper than the limit of 1,000 lists, records and functions") ||
               MEND(in->diag, "to lengthen a list, write `concat(list, [item])`");
    }
    // Only deep sharing makes this slow. A result that Ctrl-C cut short is shallow, and must get through.
    bool ok = depth < SHALLOW || interrupt_check(in->diag);
    if (value->kind == VALUE_NODE) {
        g_ptr_array_add(slots, value);
    }
    for (int64_t i = 0; ok && value->kind == VALUE_LIST && i < value->list->count; i++) {
        Value *item = &value->list->item[i];
        ok = item->kind == VALUE_TEXT || find_nodes(in, item, depth + 1, slots);
    }
    for (int i = 0; ok && value->kind == VALUE_RECORD && i < value->record->count; i++) {
        ok = find_nodes(in, &value->record->field[i].value, depth + 1, slots);
    }
    if (value->kind == VALUE_FUNCTION && !callable_of(*value)->settled) {
        Callable *callable = (Callable *)value->function;
        guint before = slots->len;
        ok = find_nodes(in, &callable->captured, depth + 1, slots);
        callable->settled = ok && slots->len == before;
    }
    return ok;
}

static const Node *node_in(const Interp *in, const GPtrArray *slots, guint k) {
    return graph_node(in->graph, ((const Value *)slots->pdata[k])->node);
}

// Settles a node that needs no arithmetic.
static bool settle_at_once(const Interp *in, Value *slot) {
    const Node *node = graph_node(in->graph, slot->node);
    if (node->has_value) {
        *slot = (Value){.kind = VALUE_NUMBER, .truth = node->truth, .number = node->value};
    } else if (node->op == OP_DATA) {
        *slot = value_array(array_ref(node->array));
    }
    return slot->kind != VALUE_NODE;
}

static bool settle_slots(Interp *in, const GPtrArray *slots) {
    g_autofree NodeId *roots = g_new(NodeId, slots->len + 1);
    g_autofree Value **pending = g_new(Value *, slots->len + 1);
    int count = 0;
    for (guint k = 0; k < slots->len; k++) {
        Value *slot = slots->pdata[k];
        if (slot->kind != VALUE_NODE || settle_at_once(in, slot)) {
            continue;
        }
        if (node_in(in, slots, k)->open && in->batching) {
            return refuse_open(in, "this value", slot->node);
        }
        if (node_in(in, slots, k)->open) {
            *slot = value_formula(in->graph, slot->node);
        } else {
            pending[count] = slot;
            roots[count++] = slot->node;
        }
    }
    g_autofree Array **results = g_new(Array *, count + 1);
    if (count > 0 && !graph_evaluate(in->diag, in->graph, count, roots, results)) {
        return false;
    }
    for (int k = 0; k < count; k++) {
        Value value = value_array(results[k]);
        bool truth = graph_node(in->graph, roots[k])->truth;
        if (value.kind == VALUE_NUMBER) {
            graph_remember(in->graph, roots[k], value.number);
            value.truth = truth;
        } else if (value.array->truth != truth && value_unshare(in->diag, &value)) {
            value.array->truth = truth;
        }
        // A record that two names share is found twice.
        value_clear(pending[k]);
        *pending[k] = value;
    }
    return true;
}

static bool may_hold_nodes(const Interp *in, Value *value) {
    if (value->kind == VALUE_NODE) {
        return true;
    }
    return value->kind >= VALUE_LIST && value->kind != VALUE_FORMULA && in->graph->count > 1;
}

bool settle(Interp *in, Value *value) {
    if (!may_hold_nodes(in, value) || (value->kind == VALUE_NODE && settle_at_once(in, value))) {
        return true;
    }
    g_autoptr(GPtrArray) slots = g_ptr_array_new();
    return find_nodes(in, value, 0, slots) && settle_slots(in, slots);
}

static bool is_not_formula(void *, Value leaf, const char *, Value *) {
    return leaf.kind != VALUE_FORMULA;
}

bool settle_known(Interp *in, Value *value, const char *what) {
    if (value_is_numbers(*value) || value->kind == VALUE_TEXT) {
        return true;
    }
    if (!value_map_leaves(*value, nullptr, is_not_formula, nullptr, nullptr)) {
        return refuse_open(in, what, NO_NODE);
    }
    g_autoptr(GPtrArray) slots = g_ptr_array_new();
    if (!find_nodes(in, value, 0, slots)) {
        return false;
    }
    for (guint k = 0; k < slots->len; k++) {
        const Node *node = node_in(in, slots, k);
        if (node->open) {
            return refuse_open(in, what, ((Value *)slots->pdata[k])->node);
        }
        if (node->varies && !node->truth && in->differentiating) {
            return REFUSE(in, "%s depends on the variable of a derivative, which cannot be taken through it", what) ||
                   MEND(in->diag, "hold it fixed with `stop_gradient(...)`");
        }
    }
    return settle_slots(in, slots);
}

bool settle_steps(Interp *in, Value *value, const char *what) {
    if (value->kind == VALUE_FORMULA || (value->kind == VALUE_NODE && graph_node(in->graph, value->node)->open)) {
        return refuse_open(in, what, value->kind == VALUE_NODE ? value->node : NO_NODE);
    }
    return value->kind != VALUE_NODE || settle(in, value);
}

static bool is_closed(void *context, Value leaf, const char *, Value *) {
    const Interp *in = context;
    return leaf.kind != VALUE_FORMULA && (leaf.kind != VALUE_NODE || !graph_node(in->graph, leaf.node)->open);
}

bool is_open(const Interp *in, Value value) {
    return !value_map_leaves(value, nullptr, is_closed, (void *)in, nullptr);
}

static bool refuse_as_numbers(Interp *in, Value value) {
    if (value.kind == VALUE_LIST && value.list->count > 0 && value.list->item[0].kind == VALUE_TEXT) {
        return refuse_text_column(in, nullptr, value.list);
    }
    Name name = value.kind == VALUE_FUNCTION ? value.function->name : nullptr;
    if (name) {
        return REFUSE(in, "`%s` is a function, and numbers are needed here", name) ||
               (in->setting && library_get(in, name).function == value.function
                    ? MEND(in->diag,
                           "call it, as in `%s(x)`; to make it an unknown, name it in the point: `from %s = 1`", name,
                           name)
                    : MEND(in->diag, "call it, as in `%s(x)`", name));
    }
    static const char *const mends[] = {
        [VALUE_NONE] = "it comes from a statement, which gives no value; end the block with an expression",
        [VALUE_TEXT] = "read a number from text with `number(text)`, or put texts together with `join([a, b])`",
        [VALUE_LIST] = "pick one item, as in `list[1]`; the items of an array must all have one shape",
        [VALUE_RECORD] = "pick a field, as in `d.name`, or make a matrix of a table with `matrix(d)`",
        [VALUE_FUNCTION] = "call it, as in `f(x)`",
    };
    return REFUSE(in, "numbers are needed here, and this is %s", value_describe(value).text) ||
           MEND(in->diag, "%s", mends[value.kind]);
}

bool as_node(Interp *in, Value value, NodeId *out) {
    switch (value.kind) {
    case VALUE_NODE: *out = value.node; return true;
    case VALUE_NUMBER: *out = graph_named_number(in->graph, nullptr, value.number, value.truth); return true;
    case VALUE_ARRAY: *out = graph_data(in->graph, nullptr, value.array); return true;
    case VALUE_FORMULA: return setting_import(in, value.formula, out);
    default: return refuse_as_numbers(in, value);
    }
}

static bool take_number(Interp *in, Value value, const char *what, double *out) {
    if (value.kind != VALUE_NUMBER) {
        return REFUSE(in, "%s must be a number, not %s", what, describe(in, value).text) ||
               (value.kind == VALUE_TEXT && MEND(in->diag, "read a number from text with `number(text)`"));
    }
    *out = value.number;
    return true;
}

bool as_number(Interp *in, Value value, const char *what, double *out) {
    g_auto(Value) known = value_copy(value);
    return settle_known(in, &known, what) && take_number(in, known, what, out);
}

bool as_count(Interp *in, Value value, const char *what, int64_t *out) {
    g_auto(Value) known = value_copy(value);
    double number;
    if (!settle_steps(in, &known, what) || !take_number(in, known, what, &number)) {
        return false;
    }
    if (number < 0 || number != floor(number)) {
        return REFUSE(in, "%s must be a whole number that is not negative, and it is %s", what,
                      number_exact(number).text) ||
               (number > 0 && MEND(in->diag, "round it with `round` or `floor`"));
    }
    if (number > LARGEST_COUNT) {
        return REFUSE(in, "%s is too large: %s", what, number_exact(number).text) ||
               MEND(in->diag, "the limit is 2^53");
    }
    *out = (int64_t)number;
    return true;
}

bool as_text(Interp *in, Value value, const char *what, const char **out) {
    if (value.kind != VALUE_TEXT) {
        return REFUSE(in, "%s must be text, not %s", what, describe(in, value).text) ||
               MEND(in->diag, "write it in double quotes");
    }
    *out = value.text->chars;
    return true;
}

static bool eval_placed(Interp *in, const Ast *ast, Value *out) {
    bool ok = eval(in, ast, out);
    interp_at(in, ast->span);
    return ok;
}

bool eval_known(Interp *in, const Ast *ast, const char *what, Value *out) {
    g_auto(Value) value = NO_VALUE;
    if (!eval_placed(in, ast, &value) || !settle_known(in, &value, what)) {
        return false;
    }
    *out = value_take(&value);
    return true;
}

bool eval_number(Interp *in, const Ast *ast, const char *what, double *out) {
    g_auto(Value) value = NO_VALUE;
    return eval_placed(in, ast, &value) && as_number(in, value, what, out);
}

bool eval_count(Interp *in, const Ast *ast, const char *what, int64_t *out) {
    g_auto(Value) value = NO_VALUE;
    return eval_placed(in, ast, &value) && as_count(in, value, what, out);
}
