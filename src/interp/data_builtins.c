// The data row of the library: files, and the columns and rows of tables.
#include "interp/data_builtins.h"

#include "data/cell.h"
#include "interp/eval.h"
#include "interp/function.h"
#include "ops/scalar.h"
#include "print/formula.h"
#include "print/show.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static bool placed(Interp *in, bool fine) {
    if (!fine && !in->diag->span.source) {
        in->diag->span = in->span;
    }
    return fine;
}

// A result from a file may lack any field, so it is shown as a plain record.
static void describe_loaded(GString *out, const Record *record, const Style *style) {
    Record plain = *record;
    plain.kind = nullptr;
    show_value(out, (Value){.kind = VALUE_RECORD, .record = &plain}, style);
}

bool load_path(Interp *in, const char *path, LoadOptions options, Value *out) {
    static const RecordKind loaded_result = {.name = "result", .describe = describe_loaded, .short_for = "at"};
    Diag warning = {};
    options.warning = &warning;
    options.result_kind = &loaded_result;
    g_autofree char *resolved = resolve_path(in, path);
    if (!placed(in, data_load(in->diag, resolved, &options, out))) {
        return false;
    }
    if (warning.cause[0]) {
        warning.span = in->span;
        in->output->warn(in->output, &warning);
    }
    return true;
}

static bool optional_text(Interp *in, Value value, const char *what, const char **out) {
    return value.kind == VALUE_NONE || as_text(in, value, what, out);
}

static bool optional_mark(Interp *in, Value value, const char *what, const char *marks, const char *example,
                          char *out) {
    const char *text = nullptr;
    if (!optional_text(in, value, what, &text)) {
        return false;
    }
    if (text && (strlen(text) != 1 || !strchr(marks, *text))) {
        return REFUSE(in, "%s cannot be \"%s\"", what, text) || MEND(in->diag, "write %s", example);
    }
    *out = text ? *text : '\0';
    return true;
}

static bool call_load(Interp *in, Arguments arguments, Value *out) {
    const Value *given = arguments.value;
    LoadOptions options = {.has_skip = given[3].kind != VALUE_NONE, .has_header = given[4].kind != VALUE_NONE};
    const char *path = nullptr;
    return as_text(in, given[0], "the file's name", &path) &&
           optional_mark(in, given[1], "`sep`", ",;\t |:!$%&*/=@\\^_~", "one mark, such as \";\", \"\\t\" or \" \"",
                         &options.separator) &&
           optional_mark(in, given[2], "`decimal`", ".,", "\".\" or \",\"", &options.decimal) &&
           (!options.has_skip || as_count(in, given[3], "`skip`", &options.skip)) &&
           (!options.has_header || as_count(in, given[4], "`header`", &options.header)) &&
           optional_text(in, given[5], "`encoding`", &options.encoding) && load_path(in, path, options, out);
}

// Formulas become their text. A result's functions are left behind; any other is refused.
static bool make_savable(Interp *in, Value value, int depth, Value *out) {
    if (value.kind == VALUE_FUNCTION) {
        return REFUSE(in, "a function cannot be saved") ||
               MEND(in->diag, "keep its definition in a file, and `import` that");
    }
    if (value.kind == VALUE_FORMULA) {
        g_autoptr(GString) text = g_string_new(nullptr);
        bool fine = formula_print(in->diag, text, value.formula->graph, value.formula->root, NOTATION_PLAIN);
        *out = value_text(text->str);
        return fine;
    }
    bool fine = true;
    // What is nested deeper than this is refused by every format.
    constexpr int DEEPEST = 2000;
    if (value.kind == VALUE_LIST && depth < DEEPEST) {
        *out = value_list();
        for (int64_t i = 0; fine && i < value.list->count; i++) {
            list_add(out->list, NO_VALUE);
            fine = make_savable(in, value.list->item[i], depth + 1, &out->list->item[i]);
        }
    } else if (value.kind == VALUE_RECORD && depth < DEEPEST) {
        *out = value_record();
        out->record->kind = value.record->kind;
        for (int k = 0; fine && k < value.record->count; k++) {
            const Field *field = &value.record->field[k];
            if (field->visibility != FIELD_PRIVATE && !(value.record->kind && field->value.kind == VALUE_FUNCTION)) {
                Field *copy = record_add(out->record, field->name, NO_VALUE);
                copy->visibility = field->visibility;
                fine = make_savable(in, field->value, depth + 1, &copy->value);
            }
        }
    } else {
        *out = value_copy(value);
    }
    return fine;
}

bool save_value(Interp *in, const char *path, Value value) {
    g_auto(Value) savable = NO_VALUE;
    return placed(in, make_savable(in, value, 0, &savable) && data_save(in->diag, path, savable));
}

static bool call_save(Interp *in, Arguments arguments, Value *out) {
    if (arguments.value[0].kind == VALUE_TEXT && arguments.value[1].kind != VALUE_TEXT) {
        return REFUSE(in, "`save` takes the value first, then the file's name") ||
               MEND(in->diag, "write save(value, \"%s\")", arguments.value[0].text->chars);
    }
    const char *path = nullptr;
    g_auto(Value) value = value_copy(arguments.value[0]);
    if (!as_text(in, arguments.value[1], "the file's name", &path) || !settle(in, &value)) {
        return false;
    }
    g_autofree char *resolved = resolve_path(in, path);
    *out = NO_VALUE;
    return save_value(in, resolved, value);
}

static bool call_read_text(Interp *in, Arguments arguments, Value *out) {
    const char *path = nullptr, *encoding = nullptr;
    if (!as_text(in, arguments.value[0], "the file's name", &path) ||
        !optional_text(in, arguments.value[1], "`encoding`", &encoding)) {
        return false;
    }
    g_autofree char *resolved = resolve_path(in, path);
    g_autoptr(GBytes) bytes = file_read_text(in->diag, resolved, encoding);
    Slice text = bytes ? slice_of_bytes(bytes) : (Slice){};
    if (!placed(in, bytes && file_check_text(in->diag, resolved, text, text))) {
        return false;
    }
    g_autoptr(GString) lines = g_string_sized_new(slice_length(text));
    while (text.start < text.end) {
        Slice line = slice_take_line(&text);
        g_string_append_len(lines, line.start, slice_length(line));
        g_string_append_len(lines, "\n", line.end < text.start);
    }
    *out = value_text_of_length(lines->str, lines->len);
    return true;
}

static bool call_chars(Interp *in, Arguments arguments, Value *out) {
    const char *text = nullptr;
    if (!as_text(in, arguments.value[0], "what `chars` splits", &text)) {
        return false;
    }
    Value ascii[128] = {};
    *out = value_list();
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        Value *shared = (unsigned char)*at < G_N_ELEMENTS(ascii) ? &ascii[(unsigned char)*at] : &(Value){};
        *shared = shared->kind ? value_copy(*shared) : value_text_of_length(at, g_utf8_next_char(at) - at);
        list_add(out->list, *shared);
    }
    return true;
}

static bool need_record(Interp *in, Arguments arguments) {
    return arguments.value[0].kind == VALUE_RECORD ||
           REFUSE(in, "`%s` takes a table or a record, but this is %s", arguments.callee->head.name,
                  value_describe(arguments.value[0]).text);
}

static bool call_fields(Interp *in, Arguments arguments, Value *out) {
    if (!need_record(in, arguments)) {
        return false;
    }
    const Record *record = arguments.value[0].record;
    *out = value_list();
    for (int k = 0; k < record->count; k++) {
        if (record->field[k].visibility != FIELD_PRIVATE) {
            list_add(out->list, value_text(record->field[k].name));
        }
    }
    return true;
}

// Adds the fields that a name, or a list of names, picks out.
static bool pick_fields(Interp *in, const Record *table, Value names, GPtrArray *fields) {
    if (names.kind == VALUE_LIST) {
        for (int64_t i = 0; i < names.list->count; i++) {
            if (!pick_fields(in, table, names.list->item[i], fields)) {
                return false;
            }
        }
        return true;
    }
    const char *name = nullptr;
    if (!optional_text(in, names, "a column's name", &name)) {
        return false;
    }
    Field *field = name ? record_lookup(table, name_of(name)) : nullptr;
    if (field) {
        g_ptr_array_add(fields, field);
    }
    if (field || !name) {
        return true;
    }
    Suggestion suggestion = {.typed = name};
    for (int k = 0; k < table->count; k++) {
        suggestion_offer(&suggestion, table->field[k].name);
    }
    return REFUSE(in, "the table has no column \"%s\"", name) ||
           (suggestion.best ? MEND(in->diag, "did you mean \"%s\"?", suggestion.best)
                            : MEND(in->diag, "`fields` lists its columns"));
}

bool refuse_text_column(Interp *in, const char *name, const List *column) {
    g_autofree char *subject = name ? g_strdup_printf("the column `%s`", name) : g_strdup("this column");
    int64_t row = column_first_word(column);
    if (row < 0) {
        return REFUSE(in, "%s holds text, not numbers", subject) ||
               MEND(in->diag, "`number` reads numbers from text, and `classes` numbers labels");
    }
    return REFUSE(in, "%s holds text, not numbers: row %" PRId64 " is \"%.60s\"", subject, row + 1,
                  column->item[row].text->chars) ||
           MEND(in->diag,
                "a cell holds a number alone, with any unit in the header, or NA; `classes` turns labels into numbers");
}

static bool column_node(Interp *in, const Field *field, NodeId *out) {
    Value column = field->value;
    if (column.kind == VALUE_LIST && column.list->count && column.list->item[0].kind == VALUE_TEXT) {
        return refuse_text_column(in, field->name, column.list) ||
               MEND(in->diag, "correct that cell, or leave the column out with without = \"%s\"", field->name);
    }
    if (!as_node(in, column, out)) {
        return false;
    }
    const Shape *shape = graph_shape(in->graph, *out);
    return shape->rank == 1 || shape->rank == 2 ||
           REFUSE(in, "`%s` is %s, not a column", field->name, shape_describe(shape).text);
}

static bool call_matrix(Interp *in, Arguments arguments, Value *out) {
    g_autoptr(GPtrArray) wanted = g_ptr_array_new(), unwanted = g_ptr_array_new();
    const Record *table = arguments.value[0].record;
    if (!need_record(in, arguments) || !pick_fields(in, table, arguments.value[1], wanted) ||
        !pick_fields(in, table, arguments.value[2], unwanted)) {
        return false;
    }
    for (int k = 0, all = wanted->len ? 0 : table->count; k < all; k++) {
        g_ptr_array_add(wanted, &table->field[k]);
    }
    g_autofree NodeId *parts = g_new(NodeId, wanted->len + 1);
    int count = 0;
    for (guint k = 0; k < wanted->len; k++) {
        const Field *field = wanted->pdata[k];
        if (g_ptr_array_find(unwanted, field, nullptr)) {
            continue;
        }
        if (!column_node(in, field, &parts[count])) {
            return false;
        }
        int64_t rows = graph_shape(in->graph, parts[count++])->dim[0], first = graph_shape(in->graph, parts[0])->dim[0];
        if (rows != first) {
            return REFUSE(in, "`%s` has %" PRId64 " rows, but the columns before it have %" PRId64, field->name, rows,
                          first);
        }
    }
    if (count == 0) {
        return REFUSE(in, "no column is left for the matrix");
    }
    *out = value_node(graph_join(in->graph, 1, 2, count, parts));
    return true;
}

// The first argument, evaluated, where it has rows.
static bool rows_argument(Interp *in, Arguments arguments, Value *out, int64_t *rows) {
    g_autofree char *what = g_strdup_printf("what `%s` is given", arguments.callee->head.name);
    *out = value_copy(arguments.value[0]);
    if (!settle_known(in, out, what)) {
        return false;
    }
    *rows = value_rows(*out);
    return *rows >= 0 ||
           REFUSE(in, "`%s` takes a table, an array or a list, but this is %s%s", arguments.callee->head.name,
                  value_describe(*out).text, out->kind == VALUE_RECORD ? " whose fields differ in length" : "");
}

static bool call_dropna(Interp *in, Arguments arguments, Value *out) {
    g_auto(Value) data = NO_VALUE;
    g_autoptr(GPtrArray) fields = g_ptr_array_new();
    int64_t rows = 0, count = 0;
    Value names = arguments.value[1];
    if (!rows_argument(in, arguments, &data, &rows) ||
        (value_rows(names) > 0 && !(need_record(in, arguments) && pick_fields(in, data.record, names, fields)))) {
        return false;
    }
    g_autofree int64_t *kept = g_new(int64_t, rows);
    for (int64_t row = 0; row < rows; row++) {
        bool missing = fields->len == 0 && column_misses_row(data, row);
        for (guint k = 0; k < fields->len; k++) {
            missing |= column_misses_row(((const Field *)fields->pdata[k])->value, row);
        }
        kept[count] = row;
        count += !missing;
    }
    return value_pick_rows(in->diag, data, count, kept, out);
}

static int64_t *shuffled_rows(Interp *in, int64_t rows) {
    int64_t *order = g_new(int64_t, rows + 1);
    uint64_t draw = in->draws++;
    for (int64_t i = 0; i < rows; i++) {
        int64_t j = (int64_t)(op_uniform(in->seed, draw, i) * (i + 1));
        j = MIN(j, i);
        order[i] = j == i ? i : order[j];
        order[j] = i;
    }
    return order;
}

static bool call_shuffle(Interp *in, Arguments arguments, Value *out) {
    g_auto(Value) data = NO_VALUE;
    int64_t rows = 0;
    if (!rows_argument(in, arguments, &data, &rows)) {
        return false;
    }
    g_autofree int64_t *order = shuffled_rows(in, rows);
    return value_pick_rows(in->diag, data, rows, order, out);
}

static bool call_split(Interp *in, Arguments arguments, Value *out) {
    g_auto(Value) data = NO_VALUE, train = NO_VALUE, test = NO_VALUE;
    int64_t rows = 0;
    double share = 0.8;
    if (!rows_argument(in, arguments, &data, &rows) ||
        (arguments.value[1].kind != VALUE_NONE &&
         !as_number(in, arguments.value[1], "the share to train on", &share))) {
        return false;
    }
    if (!(share >= 0 && share <= 1)) {
        return REFUSE(in, "the share to train on must lie between 0 and 1, but it is %g", share) ||
               MEND(in->diag, "write 0.8 for 80%%");
    }
    g_autofree int64_t *order = shuffled_rows(in, rows);
    int64_t first = llround(share * rows);
    if (!value_pick_rows(in->diag, data, first, order, &train) ||
        !value_pick_rows(in->diag, data, rows - first, order + first, &test)) {
        return false;
    }
    *out = value_record();
    record_set(out->record, "train", value_take(&train));
    record_set(out->record, "test", value_take(&test));
    return true;
}

// Labels are the elements of an array, or the items of a list of text.
typedef struct {
    Value value; // borrowed
    int64_t position;
} Label;

static int compare_labels(const void *first, const void *second) {
    Value a = ((const Label *)first)->value, b = ((const Label *)second)->value;
    if (a.kind != b.kind) {
        return a.kind - b.kind;
    }
    return a.kind == VALUE_TEXT ? strcmp(a.text->chars, b.text->chars) : (a.number > b.number) - (a.number < b.number);
}

// Those that are not nan, in their order. `labels` is evaluated in place.
static GArray *labels_of(Interp *in, Value *labels) {
    if (!settle_known(in, labels, "the labels")) {
        return nullptr;
    }
    int64_t count = labels->kind == VALUE_ARRAY ? labels->array->size : 1;
    count = labels->kind == VALUE_LIST ? labels->list->count : count;
    g_autoptr(GArray) found = g_array_sized_new(false, false, sizeof(Label), count);
    for (int64_t i = 0; i < count; i++) {
        Label label = {labels->kind == VALUE_LIST ? labels->list->item[i] : *labels, i};
        label.value = labels->kind == VALUE_ARRAY ? value_number(labels->array->data[i]) : label.value;
        if (label.value.kind != VALUE_NUMBER && label.value.kind != VALUE_TEXT) {
            diag_set(in->diag, in->span, "labels are numbers or text, but this is %s",
                     value_describe(label.value).text);
            diag_mend(in->diag, "give one column, such as d.species");
            return nullptr;
        }
        if (label.value.kind == VALUE_TEXT || !isnan(label.value.number)) {
            g_array_append_val(found, label);
        }
    }
    return g_steal_pointer(&found);
}

static bool call_unique(Interp *in, Arguments arguments, Value *out) {
    g_auto(Value) given = value_copy(arguments.value[0]);
    g_autoptr(GArray) labels = labels_of(in, &given);
    if (!labels) {
        return false;
    }
    g_array_sort(labels, compare_labels);
    const Label *label = (const Label *)labels->data;
    g_auto(Value) levels = value_list();
    for (guint i = 0; i < labels->len; i++) {
        if (i == 0 || compare_labels(&label[i - 1], &label[i]) != 0) {
            list_add(levels.list, value_copy(label[i].value));
        }
    }
    if (!value_is_numbers(given)) {
        *out = value_take(&levels);
        return true;
    }
    Array *array = array_new(in->diag, VECTOR(levels.list->count));
    if (array) {
        value_flatten(levels, array->data);
        *out = value_array(array);
    }
    return array;
}

static bool call_classes(Interp *in, Arguments arguments, Value *out) {
    g_auto(Value) given = value_copy(arguments.value[0]), known = value_copy(arguments.value[1]);
    if (known.kind == VALUE_NONE && !call_unique(in, arguments, &known)) {
        return false;
    }
    g_autoptr(GArray) labels = labels_of(in, &given), levels = labels ? labels_of(in, &known) : nullptr;
    g_autoptr(Array) classes =
        levels ? array_new(in->diag, given.kind == VALUE_LIST ? VECTOR(given.list->count) : value_shape(given))
               : nullptr;
    if (!classes) {
        return false;
    }
    for (int64_t i = 0; i < classes->size; i++) {
        classes->data[i] = NAN;
    }
    g_array_sort(levels, compare_labels);
    for (guint i = 0; i < labels->len; i++) {
        const Label *label = &g_array_index(labels, Label, i);
        guint found = 0;
        if (!g_array_binary_search(levels, label, compare_labels, &found)) {
            g_autoptr(GString) text = g_string_new(nullptr);
            show_value_inline(text, label->value, &in->output->style);
            return REFUSE(in, "label %" PRId64 " is %s, which is not among the levels", label->position + 1,
                          text->str) ||
                   MEND(in->diag, "take the levels from all the data, with `unique`");
        }
        classes->data[label->position] = (double)g_array_index(levels, Label, found).position + 1;
    }
    *out = value_array(g_steal_pointer(&classes));
    return true;
}

#define SAMPLE_TABLE "d = (x = [1, 2, 3, 4], y = [2.5, 0/0, 4.5, 6])\n"

const Builtin data_builtins[] = {
    {.name = "load",
     .parameters = "path, sep?, decimal?, skip?, header?, encoding?",
     .call = call_load,
     .help =
         "Reads a table from a text file such as CSV, any data from .json, or an array from .npy. The separator, the "
         "decimal mark and the header are worked out; where a file could mean two things, the error names the option "
         "to give. `skip` counts the lines above the table, and `header` is true, false or its number of rows.",
     .example = "save((x = [1, 2], y = [3, 5]), \"points.csv\")\nload(\"points.csv\")"},
    {.name = "save",
     .parameters = "value, path",
     .call = call_save,
     .help =
         "Writes a table or a matrix as .csv or .tsv, an array as .npy, or any data or result as .json. Numbers keep "
         "every digit, and the file is replaced whole or not at all.",
     .example = "save((w = [1, 2], b = 0.5), \"weights.json\")\nload(\"weights.json\").w"},
    {.name = "read_text",
     .parameters = "path, encoding?",
     .call = call_read_text,
     .help = "A whole file as text, with each line end as \\n.",
     .example = "save([1, 2], \"two.csv\")\nread_text(\"two.csv\")"},
    {.name = "chars",
     .parameters = "text",
     .call = call_chars,
     .help = "The characters of a text, as a list.",
     .example = "chars(\"nabla\")"},
    {.name = "fields",
     .parameters = "d",
     .call = call_fields,
     .help = "The names of a table's columns or of a record's fields, as a list.",
     .example = SAMPLE_TABLE "fields(d)"},
    {.name = "matrix",
     .parameters = "d, columns..., without?",
     .call = call_matrix,
     .help = "Columns of a table side by side: those that are named, or all of them but those in `without`.",
     .example = SAMPLE_TABLE "matrix(d, \"y\", \"x\")\nmatrix(d, without = \"y\")"},
    {.name = "dropna",
     .parameters = "d, columns...",
     .call = call_dropna,
     .help = "The rows of a table, array or list that miss no cell; with names, no cell of those columns.",
     .example = SAMPLE_TABLE "dropna(d)"},
    {.name = "unique",
     .parameters = "labels",
     .call = call_unique,
     .help = "The different numbers or texts, sorted, without nan.",
     .example = "unique([3, 1, 3, 2])"},
    {.name = "shuffle",
     .parameters = "d",
     .call = call_shuffle,
     .help = "The rows of a table, array or list in a random order.",
     .example = "shuffle(1..5)"},
    {.name = "split",
     .parameters = "d, share?",
     .call = call_split,
     .help = "Deals the rows at random into a record of `train`, which gets this share of them (0.8), and `test`.",
     .example = SAMPLE_TABLE "split(d, 0.75).train"},
    {.name = "classes",
     .parameters = "labels, levels?",
     .call = call_classes,
     .help = "Each label's position, from 1, among the levels. These are unique(labels) unless they are given.",
     .example = "classes([\"dog\", \"cat\", \"dog\"])"},
    {},
};
