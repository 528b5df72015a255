// The library: the built-in functions, and those of stdlib/, each of which is parsed when it is first used.
#include "interp/function.h"

#include "data/file.h"
#include "interp/names.h"
#include "interp/operate.h"

#include <math.h>
#include <string.h>

static const unsigned char stdlib_text[] = {
#embed "stdlib.nabla"
};

static const struct {
    const char *topic;
    const Builtin *rows;
} tables[] = {
    {"scalar", scalar_builtins},       {"reduce", reduce_builtins},   {"make", make_builtins},
    {"shape", shape_builtins},         {"algebra", algebra_builtins}, {"derivatives", derivative_builtins},
    {"derivatives", formula_builtins}, {"data", data_builtins},       {"networks", training_builtins},
    {"optimizers", method_builtins},   {"other", core_builtins},
};

static const struct {
    const char *name;
    Value value;
    const char *help, *example;
} constants[] = {
    {"pi",
     {VALUE_NUMBER, .number = G_PI},
     "The ratio of a circle's circumference to its diameter; also π.",
     "sin(pi/2)"},
    {"e", {VALUE_NUMBER, .number = G_E}, "The base of the natural logarithm.", "log(e)"},
    {"inf", {VALUE_NUMBER, .number = INFINITY}, "Infinity.", "1/inf"},
    {"nan", {VALUE_NUMBER, .number = NAN}, "Not a number: what a missing cell holds.", "isnan([1, nan])"},
    {"true", {VALUE_NUMBER, true, .number = 1}, "A truth value, which counts as 1.", "true + true"},
    {"false", {VALUE_NUMBER, true, .number = 0}, "A truth value, which counts as 0.", "not false"},
    {"training",
     {VALUE_NUMBER, true, .number = 0},
     "True inside a run's steps, and false everywhere else.",
     "training"},
};

typedef struct {
    Name name, topic;
    const Builtin *builtin;
    Slice comment, definition; // in stdlib_text
    int constant;              // where it is neither
} Entry;

static GArray *entries;
static GHashTable *entry_numbers; // a name to its position, plus 1

static void add_entry(Entry entry) {
    g_array_append_val(entries, entry);
    g_hash_table_insert(entry_numbers, (void *)entry.name, GUINT_TO_POINTER(entries->len));
}

static bool apply_op(Interp *in, Arguments arguments, Value *out) {
    return operate(in, (Op)arguments.callee->builtin->variant, arguments.value[0],
                   arguments.count > 1 ? arguments.value[1] : NO_VALUE, out);
}

static void add_operations(void) {
    static Builtin rows[OP_COUNT];
    for (int op = 0; op < OP_COUNT; op++) {
        const OpInfo *info = &op_info[op];
        if (info->help) {
            const char *usual = info->arity > 1 ? "x, y" : "x";
            rows[op] = (Builtin){info->name,    info->parameters ? info->parameters : usual,
                                 apply_op,      info->help,
                                 .variant = op, .is_op = true};
            add_entry((Entry){name_of(info->name), NAME("scalar"), .builtin = &rows[op]});
        }
    }
}

// A definition starts in the first column, and goes on over lines that are indented or close a bracket.
static void add_definitions(void) {
    static const char file_mark[] = "#file stdlib/", optimizer_mark[] = "optimizer ";
    Slice rest = {(const char *)stdlib_text, (const char *)stdlib_text + sizeof stdlib_text}, comment = {};
    Name topic = nullptr;
    while (rest.start < rest.end) {
        Slice line = slice_take_line(&rest);
        char first = line.start < line.end ? *line.start : '\n';
        if (first == '#' && g_str_has_prefix(line.start, file_mark)) {
            line.start += strlen(file_mark);
            topic = name_of_length(line.start, strcspn(line.start, "."));
        } else if (first == '#') {
            comment = (Slice){comment.start ? comment.start : line.start, line.end};
            continue;
        } else if (g_ascii_isalpha(first) || first == '_') {
            const char *name = line.start + (g_str_has_prefix(line.start, optimizer_mark) ? strlen(optimizer_mark) : 0);
            add_entry(
                (Entry){name_of_length(name, strcspn(name, "( ")), topic, .comment = comment, .definition = line});
        } else if (first != '\n') {
            g_array_index(entries, Entry, entries->len - 1).definition.end = line.end;
        }
        comment = (Slice){};
    }
}

static void list_entries(void) {
    entries = g_array_new(false, false, sizeof(Entry));
    entry_numbers = g_hash_table_new(nullptr, nullptr);
    add_operations();
    for (size_t k = 0; k < G_N_ELEMENTS(tables); k++) {
        for (const Builtin *row = tables[k].rows; row->name; row++) {
            add_entry((Entry){name_of(row->name), name_of(tables[k].topic), .builtin = row});
        }
    }
    for (size_t k = 0; k < G_N_ELEMENTS(constants); k++) {
        add_entry((Entry){name_of(constants[k].name), NAME("constants"), .constant = (int)k});
    }
    add_definitions();
}

static Value load_entry(Interp *in, const Entry *entry) {
    if (!entry->definition.start) {
        return entry->builtin ? function_native(entry->builtin, NO_VALUE) : constants[entry->constant].value;
    }
    g_autoptr(Script) script = script_new((Source){.name = entry->name,
                                                   .text = entry->definition.start,
                                                   .length = slice_length(entry->definition),
                                                   .is_library = true});
    Diag diag;
    if (!script_parse(&diag, script)) {
        g_error("in the library's `%s`: %s", entry->name, diag.cause);
    }
    const Ast *ast = script->root->child[0];
    Frame frame = in->frame;
    in->frame = (Frame){.base = in->local_count, .block = -1, .end = -1};
    Value function = function_define(in, ast->kind == AST_DEFINE ? ast->child[0] : ast);
    in->frame = frame;
    return function;
}

Value library_get(Interp *in, Name name) {
    Value value = table_get(in->library, name);
    if (value.kind != VALUE_NONE) {
        return value;
    }
    if (!entries) {
        list_entries();
    }
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(entry_numbers, name));
    if (number > 0) {
        value = load_entry(in, &g_array_index(entries, Entry, number - 1));
        table_set(in->library, name, value);
    }
    return value;
}

// A comment's lines are its help, or after `>` its example.
static void read_comment(Arena *arena, Slice comment, HelpEntry *help) {
    g_autoptr(GString) text = g_string_new(nullptr), example = g_string_new(nullptr);
    while (comment.start < comment.end) {
        Slice line = slice_take_line(&comment);
        bool is_example = g_str_has_prefix(line.start, "# > ");
        GString *part = is_example ? example : text;
        const char *start = MIN(line.start + (is_example ? 4 : 2), line.end);
        if (part->len > 0) {
            g_string_append_c(part, is_example ? '\n' : ' ');
        }
        g_string_append_len(part, start, line.end - start);
    }
    help->help = arena_printf(arena, "%s", text->str);
    help->example = arena_printf(arena, "%s", example->str);
}

static HelpEntry describe_entry(Interp *in, const Entry *entry) {
    HelpEntry help = {entry->name, entry->topic, .signature = entry->name};
    Value value = library_get(in, entry->name);
    if (value.kind != VALUE_FUNCTION) {
        help.help = constants[entry->constant].help;
        help.example = constants[entry->constant].example;
        return help;
    }
    const Callable *callable = callable_of(value);
    g_autoptr(GString) signature = g_string_new(nullptr);
    function_append_signature(signature, callable);
    help.signature = arena_printf(&in->arena, "%s", signature->str);
    help.is_optimizer = callable_is_optimizer(callable);
    if (!entry->builtin) {
        read_comment(&in->arena, entry->comment, &help);
        help.source = arena_printf(&in->arena, "%.*s", (int)slice_length(entry->definition), entry->definition.start);
        return help;
    }
    help.help = entry->builtin->help;
    help.example = entry->builtin->example;
    if (!help.example) {
        const char *usual = entry->builtin->variant == OP_ACOSH ? "1.5" : "0.5";
        help.example = arena_printf(&in->arena, "%s(%s)", entry->name, callable->parameter_count > 1 ? "3, 2" : usual);
    }
    return help;
}

static bool is_first_of_topic(guint position) {
    for (guint i = 0; i < position; i++) {
        if (g_array_index(entries, Entry, i).topic == g_array_index(entries, Entry, position).topic) {
            return false;
        }
    }
    return true;
}

const GArray *interp_library_help(Interp *in) {
    if (in->help) {
        return in->help;
    }
    if (!entries) {
        list_entries();
    }
    in->help = g_array_new(false, false, sizeof(HelpEntry));
    for (guint first = 0; first < entries->len; first++) {
        for (guint i = is_first_of_topic(first) ? first : entries->len; i < entries->len; i++) {
            const Entry *entry = &g_array_index(entries, Entry, i);
            if (entry->topic == g_array_index(entries, Entry, first).topic && entry->name[0] != '_') {
                HelpEntry help = describe_entry(in, entry);
                g_array_append_val(in->help, help);
            }
        }
    }
    return in->help;
}
