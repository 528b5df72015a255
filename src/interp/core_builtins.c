// Built-in functions for scripts: text, arguments, assertions; and the scalar ones that are more than one operation.
#include "interp/function.h"

#include "base/memory.h"
#include "base/number.h"
#include "data/cell.h"
#include "interp/data_builtins.h"
#include "interp/operate.h"
#include "interp/ranges.h"
#include "print/show.h"

#include <math.h>

static bool append_shown(Interp *in, GString *out, Value value) {
    g_auto(Value) known = value_copy(value);
    if (!settle(in, &known)) {
        return false;
    }
    if (known.kind == VALUE_TEXT) {
        // The text's buffer doubles, and is then copied.
        size_t length = out->len + known.text->length;
        if (length >= out->allocated_len && !memory_check(in->diag, 4.0 * (double)length)) {
            return false;
        }
        g_string_append_len(out, known.text->chars, (gssize)known.text->length);
    } else {
        show_value(out, known, &(Style){.digits = in->output->style.digits, .width = in->output->style.width});
    }
    return true;
}

static bool append_all(Interp *in, GString *out, Value items, const char *between) {
    int64_t count = rows_of(in, items);
    for (int64_t i = 0; i < count; i++) {
        g_auto(Value) item = NO_VALUE;
        g_string_append(out, i ? between : "");
        if (!sequence_item(in, &(Sequence){.rows = items}, i, &item) || !append_shown(in, out, item)) {
            return false;
        }
    }
    return true;
}

static bool builtin_print(Interp *in, Arguments arguments, Value *out) {
    g_autoptr(GString) line = g_string_new(nullptr);
    if (!check_one_at_a_time(in) || !append_all(in, line, arguments.value[0], " ")) {
        return false;
    }
    in->output->print(in->output, line->str);
    *out = NO_VALUE;
    return true;
}

static bool builtin_join(Interp *in, Arguments arguments, Value *out) {
    const char *between = "";
    g_auto(Value) items = value_copy(arguments.value[0]);
    if (arguments.value[1].kind != VALUE_NONE && !as_text(in, arguments.value[1], "the separator", &between)) {
        return false;
    }
    if (!settle(in, &items)) {
        return false;
    }
    if (items.kind != VALUE_LIST && items.kind != VALUE_ARRAY) {
        return REFUSE(in, "`join` needs a list, not %s", describe(in, items).text) ||
               MEND(in->diag, "put the parts in brackets: `join([\"run\", 3, \".json\"])`");
    }
    g_autoptr(GString) text = g_string_new(nullptr);
    if (!append_all(in, text, items, between)) {
        return false;
    }
    *out = value_text_of_length(text->str, text->len);
    return true;
}

static bool builtin_assert(Interp *in, Arguments arguments, Value *out) {
    const char *message = nullptr;
    NodeId condition;
    if ((arguments.value[1].kind != VALUE_NONE && !as_text(in, arguments.value[1], "the message", &message)) ||
        !as_node(in, arguments.value[0], &condition)) {
        return false;
    }
    Graph *graph = in->graph;
    NodeId fails =
        graph_binary(graph, OP_OR, graph_unary(graph, OP_NOT, condition), graph_unary(graph, OP_ISNAN, condition));
    Value failures = value_node(graph_reduce_all(graph, OP_SUM, fails));
    *out = NO_VALUE;
    // What depends on unknowns, or lies under a choice that does, has no truth yet.
    if (graph_node(graph, condition)->open || (in->guard && graph_node(graph, in->guard)->open)) {
        comprehension_forbid(in, fails);
        return true;
    }
    failures.node = in->guard ? graph_if(graph, in->guard, failures.node, graph_number(graph, 0)) : failures.node;
    if (!settle(in, &failures)) {
        return false;
    }
    if (failures.number == 0) {
        return true;
    }
    if (message) {
        return REFUSE(in, "%s%s", in->frame.in_library ? "" : "assertion failed: ", message);
    }
    int64_t size = graph_size(graph, condition);
    return size == 1 ? REFUSE(in, "assertion failed")
                     : REFUSE(in, "assertion failed for %.0f of %" G_GINT64_FORMAT " elements", failures.number, size);
}

static bool number_leaf(Interp *in, Value text, bool may_be_missing, double *out) {
    CellKind kind = cell_read(cell_of_text(text.text), '.', out);
    bool missing = kind == CELL_EMPTY || kind == CELL_MISSING;
    return (missing ? may_be_missing : !isnan(*out)) ||
           REFUSE(in, "the text \"%s\" is not a number", text.text->chars) ||
           MEND(in->diag, "write it as 12, -0.5 or 1e-3");
}

static bool builtin_number(Interp *in, Arguments arguments, Value *out) {
    Value value = arguments.value[0];
    if (value.kind == VALUE_TEXT) {
        *out = value_number(0);
        return number_leaf(in, value, false, &out->number);
    }
    if (value.kind != VALUE_LIST) {
        return operate(in, OP_MUL, value_number(1), value, out);
    }
    g_auto(Value) numbers = value_list();
    for (int64_t i = 0; i < value.list->count; i++) {
        Value item = value.list->item[i], number = value_number(0);
        if (item.kind == VALUE_TEXT && !number_leaf(in, item, true, &number.number)) {
            return false;
        }
        list_add(numbers.list, item.kind == VALUE_TEXT ? number : value_copy(item));
    }
    return pack_list(in, value_take(&numbers), out);
}

static bool builtin_arg(Interp *in, Arguments arguments, Value *out) {
    int64_t k;
    if (!as_count(in, arguments.value[0], "the argument's number", &k)) {
        return false;
    }
    if (k >= 1 && k <= in->settings.argument_count) {
        g_autofree char *valid = g_utf8_make_valid(in->settings.arguments[k - 1], -1);
        *out = value_text(valid);
        return true;
    }
    if (k == 0 || arguments.value[1].kind == VALUE_NONE) {
        return REFUSE(in, "there is no argument %" G_GINT64_FORMAT ": the script was given %d", k,
                      in->settings.argument_count) ||
               MEND(in->diag, "give it after the script's name, or give a default: `arg(1, \"10\")`");
    }
    *out = value_copy(arguments.value[1]);
    return true;
}

static bool stop_leaf(void *context, Value leaf, const char *, Value *out) {
    Interp *in = context;
    const Node *node = leaf.kind == VALUE_NODE ? graph_node(in->graph, leaf.node) : nullptr;
    if (node && node->has_value) {
        *out = value_number(node->value);
        return true;
    }
    *out = node || leaf.kind == VALUE_FORMULA ? NO_VALUE : value_copy(leaf);
    return out->kind != VALUE_NONE || operate(in, OP_STOP, leaf, NO_VALUE, out);
}

static bool builtin_stop_gradient(Interp *in, Arguments arguments, Value *out) {
    return value_map_leaves(arguments.value[0], nullptr, stop_leaf, in, out);
}

const Builtin core_builtins[] = {
    {"print", "values...", builtin_print, .help = "Writes its arguments on one line, with a space between them.",
     .example = "print(\"the root is\", sqrt(2))"},
    {"assert", "condition, message?", builtin_assert,
     .help = "Stops with an error unless every element of the condition holds. One that depends on unknowns is passed "
             "over.",
     .example = "assert(abs(sqrt(2)^2 - 2) < 1e-15, \"too far off\")"},
    {"number", "text", builtin_number, .help = "Reads a number from text, or a vector from a list of texts.",
     .example = "number(\"1e-3\")*1000"},
    {"join", "items, separator?", builtin_join, .help = "Puts a list of texts and numbers together as one text.",
     .example = "join([\"run\", 3, \".json\"])\njoin([\"a\", \"b\"], \", \")"},
    {"arg", "n, default?", builtin_arg,
     .help = "The script's nth argument, as text; the default where it was not given.",
     .example = "number(arg(1, \"10\"))"},
    {"stop_gradient", "x", builtin_stop_gradient, .help = "x itself, but a constant to every derivative.",
     .example = "d/dx x*stop_gradient(x) at x = 3"},
    {},
};

static bool builtin_log(Interp *in, Arguments arguments, Value *out) {
    Value x = arguments.value[0], base = arguments.count > 1 ? arguments.value[1] : NO_VALUE;
    // With these bases, a whole logarithm comes out whole.
    if (base.kind == VALUE_NONE || (base.kind == VALUE_NUMBER && (base.number == 2 || base.number == 10))) {
        Op exact = base.number == 2 ? OP_LOG2 : OP_LOG10;
        return operate(in, base.kind == VALUE_NONE ? OP_LOG : exact, x, NO_VALUE, out);
    }
    g_auto(Value) above = NO_VALUE, below = NO_VALUE;
    return operate(in, OP_LOG, x, NO_VALUE, &above) && operate(in, OP_LOG, base, NO_VALUE, &below) &&
           operate(in, OP_DIV, above, below, out);
}

static bool builtin_round(Interp *in, Arguments arguments, Value *out) {
    if (arguments.value[1].kind == VALUE_NONE) {
        return operate(in, OP_ROUND, arguments.value[0], NO_VALUE, out);
    }
    return function_call(in, library_get(in, NAME("_round_to")), 2, arguments.value, out);
}

const Builtin scalar_builtins[] = {
    {"round", "x, digits?", builtin_round, .variant = OP_ROUND, .is_op = true,
     .help = "The nearest whole number, or the nearest with so many decimals; halves go away from zero.",
     .example = "round(2.5)\nround(pi, 2)"},
    {"log", "x, base?", builtin_log, .variant = OP_LOG, .is_op = true,
     .help = "The natural logarithm, or that to another base.", .example = "log(e^2)\nlog(8, 2)"},
    {"ln", "x", builtin_log, .help = "The natural logarithm, as `log`.", .example = "ln(e)"},
    {},
};
