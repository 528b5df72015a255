// What to say where a name is an unknown by mistake, or should be one and is not.
#include "interp/setting.h"

#include "graph/walk.h"
#include "interp/function.h"
#include "interp/names.h"

#include <string.h>

constexpr int SHORTEST_MISSPELT = 3;

bool refuse_open(Interp *in, const char *what, NodeId node) {
    g_auto(Walk) walk = graph_walk(in->graph, node != NO_NODE, &node);
    const Node *leaf = nullptr;
    for (int i = 0; i < walk.count; i++) {
        const Node *candidate = graph_node(in->graph, walk.id[i]);
        if (candidate->open && candidate->arity == 0 && candidate->name && (!leaf || leaf->op != OP_UNKNOWN)) {
            leaf = candidate;
        }
    }
    in->needs_values = true;
    if (!leaf) {
        return REFUSE(in, "%s must be known here, and it depends on an unknown", what) ||
               MEND(in->diag, "give the unknown a value with `at`");
    }
    return REFUSE(in, "%s must be known here, and it depends on %s`%s`", what,
                  leaf->op == OP_UNKNOWN ? "the unknown " : "", leaf->name) ||
           MEND(in->diag, "use a known value for it; if `%s` should have one, assign it first", leaf->name);
}

static bool is_factor(Interp *in, const Setting *setting, Name name) {
    if (record_find(setting->start.record, name)) {
        return true;
    }
    Value global = table_get(in->globals, name);
    bool is_numbers =
        value_is_numbers(global) || (setting->columns.kind && record_lookup(setting->columns.record, name));
    return is_numbers && record_find(setting->seen.record, name);
}

// The variable of a derivative that its formula does not hold.
static bool is_unused_variable(const Setting *setting, Name name) {
    return record_find(setting->variables.record, name) && !record_find(setting->seen.record, name) &&
           !record_find(setting->parameters.record, name);
}

static bool check_run_together(Interp *in, const Setting *setting, Name name, Span span) {
    for (const char *rest = g_utf8_next_char(name); *rest; rest = g_utf8_next_char(rest)) {
        Name first = name_of_length(name, rest - name);
        Name second = name_of(rest);
        Value function = library_get(in, first);
        bool is_scalar_function = function.kind == VALUE_FUNCTION && callable_of(function)->builtin &&
                                  callable_of(function)->builtin->is_op && first != NAME("min") && first != NAME("max");
        if (is_scalar_function && record_find(setting->variables.record, second)) {
            return FAIL(in->diag, span, "`%s` is a new unknown, beside the function `%s` and `%s`", name, first,
                        rest) ||
                   MEND(in->diag, "for the call, write `%s(%s)`; for an unknown of its own, name it in the point",
                        first, rest);
        }
        bool hides_variable = (is_unused_variable(setting, first) && g_unichar_isalpha(g_utf8_get_char(rest))) ||
                              is_unused_variable(setting, second);
        hides_variable |=
            (record_find(setting->variables.record, first) && (second == NAME("e") || second == NAME("pi"))) ||
            (first == NAME("pi") && record_find(setting->variables.record, second));
        if (hides_variable || (is_factor(in, setting, first) && is_factor(in, setting, second))) {
            return FAIL(in->diag, span, "`%s` is a new unknown, beside `%s` and `%s`", name, first, rest) ||
                   MEND(in->diag, "for their product, write `%s*%s`; for an unknown of its own, name it in the point",
                        first, rest);
        }
    }
    return true;
}

static bool check_misspelt_column(Interp *in, const Setting *setting, Name name, Span span) {
    for (int i = 0; setting->columns.kind && i < setting->columns.record->count; i++) {
        Name column = setting->columns.record->field[i].name, plain = field_plain_name(column);
        bool close = name_distance(name, plain) == 1 || g_ascii_strcasecmp(name, plain) == 0;
        if (close && g_utf8_strlen(name, -1) >= SHORTEST_MISSPELT && !record_find(setting->used.record, column)) {
            return FAIL(in->diag, span, "`%s` would be an unknown, and the column `%s` is not used", name, plain) ||
                   MEND(in->diag, "did you mean `%s`? If `%s` is an unknown, name it in `from`", plain, name);
        }
    }
    return true;
}

// Where the name is written in the statement at hand, as far as that can be told.
static Span place_of(const Interp *in, const Setting *setting, Name name) {
    Span span = setting->new_span;
    const Source *source = span.source;
    size_t length = strlen(name);
    for (uint32_t at = span.start; source && source->text[at] != '\n'; at--) {
        if (at + length <= source->length && memcmp(source->text + at, name, length) == 0) {
            return (Span){source, at, at + (uint32_t)length};
        }
        if (at == 0) {
            break;
        }
    }
    return in->span;
}

bool check_unknowns(Interp *in, const Setting *setting) {
    for (int i = setting->given; i < setting->start.record->count; i++) {
        Name name = setting->start.record->field[i].name;
        if (!record_find(setting->variables.record, name) &&
            !(check_run_together(in, setting, name, NO_SPAN) && check_misspelt_column(in, setting, name, NO_SPAN))) {
            in->diag->span = place_of(in, setting, name);
            return false;
        }
    }
    return true;
}

bool refuse_uncovered(Interp *in, Name name, Span span) {
    const Setting *setting = in->setting;
    if (!check_run_together(in, setting, name, span)) {
        return false;
    }
    Suggestion suggestion = {.typed = name};
    g_auto(Value) globals = interp_globals(in);
    const Value places[] = {setting->start, setting->columns, globals};
    for (size_t k = 0; k < G_N_ELEMENTS(places); k++) {
        for (int i = 0; places[k].kind && i < places[k].record->count; i++) {
            suggestion_offer(&suggestion, field_plain_name(places[k].record->field[i].name));
        }
    }
    return FAIL(in->diag, span, "the point gives no value for the unknown `%s`", name) ||
           (suggestion.best
                ? MEND(in->diag, "did you mean `%s`? If not, add `%s = ...` to the point", suggestion.best, name)
                : MEND(in->diag, "add `%s = ...` to the point, or check its spelling", name));
}

bool refuse_no_unknown(Interp *in, const Setting *setting) {
    g_autoptr(GString) names = g_string_new(nullptr);
    Name last = nullptr;
    int count = 0;
    for (int i = 0; i < setting->seen.record->count; i++) {
        Name name = setting->seen.record->field[i].name;
        if (value_is_numbers(table_get(in->globals, name)) || name == NAME("e")) {
            g_string_append_printf(names, "%s`%s`", count++ ? ", " : "", name);
            last = name;
        }
    }
    if (count == 0) {
        return REFUSE(in, "there is no unknown here: every name has a value") ||
               MEND(in->diag, "use a name that has none, or name one in the point, as in `from x = 0`");
    }
    return REFUSE(in, "there is no unknown here: %s %s", names->str, count > 1 ? "have values" : "has a value") ||
           MEND(in->diag, "a name in the point is an unknown even so: write `%s %s = ...`",
                setting->at_values ? "at" : "from", count > 1 ? "NAME" : last);
}
