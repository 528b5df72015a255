#include "interp/setting.h"

#include "graph/walk.h"
#include "interp/derivative.h"
#include "interp/function.h"
#include "interp/index.h"
#include "interp/names.h"
#include "interp/operate.h"

void setting_clear(Setting *setting) {
    Value *records[] = {&setting->columns, &setting->start, &setting->variables, &setting->parameters,
                        &setting->bound,   &setting->seen,  &setting->fixed,     &setting->used};
    for (size_t k = 0; k < G_N_ELEMENTS(records); k++) {
        value_clear(records[k]);
    }
}

static void renew(Value *record) {
    value_clear(record);
    *record = value_record();
}

// Adds a name to a record that serves as a set.
static void note(Value record, Name name, Value value) {
    if (!record_find(record.record, name)) {
        record_add(record.record, name, value_copy(value));
    }
}

typedef struct {
    Interp *in;
    int64_t serial;
} Binding;

static bool unknown_leaf(void *context, Value leaf, const char *path, Value *out) {
    const Binding *binding = context;
    *out =
        is_numeric(leaf)
            ? value_node(graph_unknown(binding->in->graph, name_of(path), binding->serial, shape_of(binding->in, leaf)))
            : value_copy(leaf);
    return true;
}

static bool is_variable(const Setting *setting, Name name) {
    return !setting->at_values || setting->discovering || setting->all_variables ||
           record_find(setting->variables.record, name);
}

// What a name of the setting's `start` stands for.
static Value bind(Interp *in, Setting *setting, const Field *start) {
    const Field *bound = record_find(setting->bound.record, start->name);
    Value value = NO_VALUE;
    if (bound) {
        return value_copy(bound->value);
    }
    bool made = true;
    if (!setting->at_values || setting->discovering) {
        made = value_map_leaves(start->value, start->name, unknown_leaf, &(Binding){in, setting->serial}, &value);
    } else if (is_variable(setting, start->name)) {
        made = make_variable(in, start->name, start->value, &value);
    }
    value = made && value.kind ? value : value_copy(start->value);
    record_add(setting->bound.record, start->name, value_copy(value));
    return value;
}

bool setting_find(Interp *in, Name name, Value *out) {
    for (Setting *setting = in->setting; setting; setting = setting->outer) {
        note(setting->seen, name, NO_VALUE);
        const Field *field = record_find(setting->start.record, name);
        if (field) {
            *out = bind(in, setting, field);
            return true;
        }
        field = setting->columns.kind ? record_lookup(setting->columns.record, name) : nullptr;
        if (field) {
            note(setting->used, field->name, field->value);
            *out = field->value.kind == VALUE_ARRAY ? value_node(graph_data(in->graph, name, field->value.array))
                                                    : value_copy(field->value);
            return true;
        }
    }
    return false;
}

static Setting *innermost_open(const Interp *in) {
    Setting *setting = in->setting;
    while (setting && setting->closed) {
        setting = setting->outer;
    }
    return setting;
}

static bool is_named(const Interp *in, Name name) {
    const Setting *setting = in->setting;
    while (setting && !record_find(setting->start.record, name)) {
        setting = setting->outer;
    }
    return setting != nullptr;
}

static bool ask_retry(Interp *in, Setting *setting) {
    setting->retry = true;
    return REFUSE(in, "the unknowns have changed");
}

bool setting_must_retry(const Interp *in) {
    for (const Setting *setting = in->setting; setting; setting = setting->outer) {
        if (setting->retry) {
            return true;
        }
    }
    return false;
}

bool setting_add_unknown(Interp *in, Name name, Span span, Value *out) {
    Setting *owner = innermost_open(in);
    if (!owner) {
        in->setting->missed = true;
        return refuse_uncovered(in, name, span);
    }
    // Its place is kept for the errors that a slip in its name gets.
    owner->new_span = span;
    *out = bind(in, owner, record_add(owner->start.record, name, value_number(0)));
    return true;
}

static bool claim_in(Interp *in, Setting *setting, const Field *start, Value *out) {
    bool was_plain = !is_variable(setting, start->name) && record_find(setting->bound.record, start->name);
    if (!is_variable(setting, start->name)) {
        note(setting->variables, start->name, NO_VALUE);
    }
    if (was_plain) {
        return ask_retry(in, setting);
    }
    in->differentiating += setting->at_values;
    *out = bind(in, setting, start);
    return true;
}

static bool claim_new(Interp *in, Name name, Span span, Value *out) {
    Setting *owner = innermost_open(in);
    if (!owner) {
        return setting_add_unknown(in, name, span, out);
    }
    bool had_meaning = record_find(owner->seen.record, name);
    if (!setting_add_unknown(in, name, span, out)) {
        return false;
    }
    note(owner->variables, name, NO_VALUE);
    if (had_meaning) {
        value_clear(out);
    }
    return !had_meaning || ask_retry(in, owner);
}

bool setting_claim(Interp *in, Name name, Span span, Value *out) {
    for (Setting *setting = in->setting; setting; setting = setting->outer) {
        const Field *start = record_find(setting->start.record, name);
        if (start) {
            return claim_in(in, setting, start, out);
        }
        if (setting->columns.kind && record_lookup(setting->columns.record, name)) {
            return setting_find(in, name, out);
        }
    }
    return claim_new(in, name, span, out);
}

bool setting_claim_shaped(Interp *in, Name name, Span span, Value *out) {
    Value global = table_get(in->globals, name);
    Setting *owner = innermost_open(in);
    if (owner && global.kind == VALUE_ARRAY && !is_named(in, name)) {
        note(owner->start, name, global);
        note(owner->variables, name, NO_VALUE);
        if (record_find(owner->seen.record, name)) {
            return ask_retry(in, owner);
        }
    }
    return setting_claim(in, name, span, out);
}

bool setting_apply(Interp *in, Value function, Span span, Value *parameters, Value *out) {
    const Callable *callable = callable_of(function);
    Setting *setting = in->setting;
    g_auto(Value) arguments = value_list(), named = value_record();
    for (int k = 0; k < callable->parameter_count; k++) {
        const struct Parameter *parameter = &callable->parameter[k];
        Name name = parameter->gathers ? NAME("x") : parameter->name;
        bool given = record_find(setting->start.record, name);
        bool is_column = setting->columns.kind && record_lookup(setting->columns.record, name);
        Value argument = NO_VALUE;
        if (given || is_column || !parameter->optional || parameter->gathers) {
            note(setting->parameters, name, NO_VALUE);
            if (!(given || is_column || setting->closed ? setting_claim : claim_new)(in, name, span, &argument)) {
                return false;
            }
            record_add(named.record, name, value_copy(argument));
        }
        list_add(arguments.list, argument);
        if (parameter->gathers) {
            break;
        }
    }
    interp_at(in, span);
    if (!function_call(in, function, (int)arguments.list->count, arguments.list->item, out)) {
        return false;
    }
    if (parameters) {
        *parameters = value_take(&named);
    }
    return true;
}

// A formula's unknown stays one where it can. Where a point leaves it out, a global may give it a value.
static bool import_unknown(Interp *in, const Node *unknown, NodeId *out) {
    g_auto(Value) value = NO_VALUE;

    Value global = table_get(in->globals, unknown->name);
    if (!is_named(in, unknown->name) && !innermost_open(in) && value_is_numbers(global)) {
        value = value_copy(global);
    } else if (!setting_claim(in, unknown->name, in->span, &value)) {
        return false;
    }
    if (!as_node(in, value, out)) {
        return false;
    }
    if (shape_equal(graph_shape(in->graph, *out), unknown->shape)) {
        return true;
    }
    setting_suggest_shape(in, *out, *unknown->shape);
    return REFUSE(in, "in this formula `%s` is %s, and here it is %s", unknown->name,
                  shape_describe(unknown->shape).text, describe(in, value).text) ||
           MEND(in->diag, "define a function instead, as in `g(%s) = ...`, which takes any shape", unknown->name);
}

bool setting_import(Interp *in, const Formula *formula, NodeId *out) {
    *out = graph_import(in->graph, formula->graph, formula->root);
    if (!in->setting) {
        return true;
    }
    g_auto(Walk) walk = graph_walk(in->graph, 1, out);
    g_autofree NodeId *old = g_new(NodeId, 2 * (size_t)walk.count);
    NodeId *replacement = old + walk.count;
    int pairs = 0;
    for (int i = 0; i < walk.count; i++) {
        const Node *node = graph_node(in->graph, walk.id[i]);
        if (node->op == OP_UNKNOWN) {
            if (!import_unknown(in, node, &replacement[pairs])) {
                return false;
            }
            old[pairs] = walk.id[i];
            pairs += replacement[pairs] != old[pairs];
        }
    }
    graph_substitute(in->graph, 1, out, pairs, old, replacement);
    return true;
}

void setting_suggest_shape(Interp *in, NodeId node, Shape shape) {
    g_auto(Walk) walk = graph_walk(in->graph, 1, &node);
    Setting *owner = nullptr;
    Field *guessed = nullptr;
    int count = 0;
    for (Setting *setting = in->setting; setting; setting = setting->outer) {
        for (int i = setting->given; i < setting->start.record->count; i++) {
            Field *field = &setting->start.record->field[i];
            if (field->value.kind == VALUE_NUMBER &&
                walk_position(&walk, graph_unknown(in->graph, field->name, setting->serial, SCALAR)) >= 0) {
                owner = setting;
                guessed = field;
                count++;
            }
        }
    }
    Value zeros = value_node(graph_fill(in->graph, 0, shape));
    Diag unchanged = *in->diag;
    if (count == 1 && shape.rank > 0 && settle(in, &zeros)) {
        guessed->value = zeros;
        owner->retry = true;
    }
    *in->diag = unchanged;
}

void setting_note_fixed(Interp *in, Name name, Value value) {
    for (const Setting *setting = in->setting; setting; setting = setting->outer) {
        note(setting->fixed, name, value);
    }
}

static int rank_in(const Record *first, Name name) {
    const Field *field = first ? record_find(first, name) : nullptr;
    return field ? (int)(field - first->field) : INT_MAX;
}

static int compare_fields(const void *left, const void *right, void *first) {
    Name a = ((const Field *)left)->name, b = ((const Field *)right)->name;
    int i = rank_in(first, a), j = rank_in(first, b);
    return i == j ? name_compare(a, b) : (i > j) - (i < j);
}

void record_order(Record *record, const Record *first) {
    if (record->count > 1) {
        qsort_r(record->field, record->count, sizeof *record->field, compare_fields, (void *)first);
    }
}

static void hide_locals(Interp *in, Value names) {
    for (int i = 0; names.kind && i < names.record->count; i++) {
        local_add(in, names.record->field[i].name, NO_VALUE);
        in->locals[in->local_count - 1].defers = true;
    }
}

static bool attempt(Interp *in, Setting *setting, SettingBody *body, void *context) {
    uint64_t draws = in->draws;
    int differentiating = in->differentiating;
    guint carried = in->steps.carried ? in->steps.carried->len : 0;
    bool ok;
    do {
        setting->retry = false;
        in->draws = draws;
        if (in->steps.carried) {
            g_array_set_size(in->steps.carried, carried);
        }
        renew(&setting->bound);
        renew(&setting->seen);
        renew(&setting->fixed);
        renew(&setting->used);
        Scope outer = scope_enter(in);
        hide_locals(in, setting->start);
        hide_locals(in, setting->columns_named ? setting->columns : NO_VALUE);
        in->frame.block = in->local_count;
        in->setting = setting;
        in->tracing++;
        in->differentiating += setting->at_values && (setting->all_variables || setting->variables.record->count > 0);
        ok = body(in, context);
        for (int i = 0; ok && i < setting->start.record->count; i++) {
            g_auto(Value) ignored = bind(in, setting, &setting->start.record->field[i]);
        }
        in->differentiating = differentiating;
        in->tracing--;
        in->setting = setting->outer;
        scope_leave(in, outer);
    } while (setting->retry);
    return ok;
}

static void take_point(Setting *setting, Value named, int count, const Name *variables) {
    renew(&setting->start);
    for (int i = 0; named.kind && i < named.record->count; i++) {
        note(setting->start, named.record->field[i].name, named.record->field[i].value);
    }
    setting->given = setting->start.record->count;
    setting->closed = named.kind && !setting->partial;
    setting->missed = false;
    for (int k = 0; k < count; k++) {
        note(setting->variables, variables[k], NO_VALUE);
        if (!setting->closed) {
            note(setting->start, variables[k], value_number(0));
        }
    }
}

// Gives each of the unknowns that were found its part of a bare point.
static bool spread(Interp *in, Setting *setting, Value point, Value *named) {
    Record *unknowns = setting->start.record;
    record_order(unknowns, setting->parameters.record);
    int64_t rows = point.kind == VALUE_RECORD ? -1 : rows_of(in, point);
    if (unknowns->count > 1 && rows != unknowns->count) {
        g_autoptr(GString) names = g_string_new(nullptr), example = g_string_new(nullptr);
        for (int i = 0; i < unknowns->count; i++) {
            g_string_append_printf(names, "%s`%s`", i ? ", " : "", unknowns->field[i].name);
            g_string_append_printf(example, "%s%s = ...", i ? ", " : "", unknowns->field[i].name);
        }
        return FAIL(in->diag, setting->point_span, "this point is %s, and there are %d unknowns: %s",
                    describe(in, point).text, unknowns->count, names->str) ||
               MEND(in->diag, "give each a value: `%s`", example->str);
    }
    *named = value_record();
    for (int i = 0; i < unknowns->count; i++) {
        Value position = value_number(i + 1), part = unknowns->count == 1 ? value_copy(point) : NO_VALUE;
        if (unknowns->count > 1 && !index_value(in, point, 1, &position, &part)) {
            return false;
        }
        record_add(named->record, unknowns->field[i].name, part);
    }
    return true;
}

// A bare point needs the unknowns' names, so the body is first run to find them. That may fail, for it takes them all
// for numbers.
static bool name_bare_point(Interp *in, Setting *setting, Value point, SettingBody *body, void *context, Value *named) {
    uint64_t draws = in->draws;
    bool needs_values = in->needs_values;
    setting->discovering = true;
    bool ok = attempt(in, setting, body, context);
    setting->discovering = false;
    int found = setting->start.record->count;
    if (found == 0 || setting_must_retry(in)) {
        return ok && refuse_no_unknown(in, setting);
    }
    Diag failure = *in->diag;
    if (!check_unknowns(in, setting)) {
        return false;
    }
    if (!ok && found > 1 && found < rows_of(in, point)) {
        *in->diag = failure;
        return false;
    }
    in->draws = draws;
    in->needs_values = needs_values;
    return spread(in, setting, point, named);
}

static bool uses_point(const Setting *setting) {
    for (int i = 0; i < setting->given; i++) {
        if (record_find(setting->bound.record, setting->start.record->field[i].name)) {
            return true;
        }
    }
    return false;
}

bool setting_run(Interp *in, Setting *setting, Point point, int count, const Name *variables, SettingBody *body,
                 void *context) {
    setting->outer = in->setting;
    setting->serial = in->setting ? in->setting->serial + 1 : 0;
    setting->point_span = point.span;
    setting->variables = value_record();
    setting->parameters = value_record();
    if (!point.bare) {
        take_point(setting, point.value, count, variables);
        if (attempt(in, setting, body, context)) {
            return check_unknowns(in, setting);
        }
        if (!point.whole || !setting->missed || uses_point(setting)) {
            return false;
        }
    }
    g_auto(Value) named = NO_VALUE;
    take_point(setting, NO_VALUE, count, variables);
    if (!name_bare_point(in, setting, point.value, body, context, &named)) {
        return false;
    }
    take_point(setting, named, count, variables);
    return attempt(in, setting, body, context);
}

bool setting_ensure(Interp *in, SettingBody *body, void *context) {
    if (!in->setting) {
        g_auto(Setting) setting = {};
        return setting_run(in, &setting, (Point){}, 0, nullptr, body, context);
    }
    return body(in, context);
}
