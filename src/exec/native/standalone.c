#include "exec/native/standalone.h"

#include "exec/evaluate.h"
#include "exec/native/writer.h"

#include <inttypes.h>
#include <string.h>

constexpr int64_t MAX_ON_STACK = 4096; // doubles
constexpr size_t MAX_NAME = 40;
constexpr size_t LINE_WIDTH = 100;

// Callers come after the functions that they call.
static const unsigned char helpers[] = {
#embed "ops/scalar.h"
    , '\n',
#embed "exec/moves.h"
    , '\n',
#embed "exec/native/portable.h"
    , 0};

// Users' text, cut down to letters, digits and single underscores.
static const char *identifier(Arena *arena, const char *prefix, const char *text) {
    g_autofree char *ascii = g_str_to_ascii(text, "C");
    g_autoptr(GString) name = g_string_new(prefix);
    bool parted = name->len > 0;
    for (const char *c = ascii; *c && name->len < MAX_NAME; c++) {
        if (!g_ascii_isalnum(*c)) {
            parted = name->len > 0;
            continue;
        }
        g_string_append(name, parted ? "_" : "");
        g_string_append(name, name->len == 0 && g_ascii_isdigit(*c) ? "f_" : "");
        g_string_append_c(name, *c);
        parted = false;
    }
    return arena_printf(arena, "%s", name->len > 0 ? name->str : "f");
}

// Users' text on one line, with nothing that could end a comment or carry it on to the next line.
static const char *comment(Arena *arena, const char *text) {
    g_autoptr(GString) line = g_string_new(nullptr);
    for (const char *c = text; *c && line->len < LINE_WIDTH; c = g_utf8_next_char(c)) {
        gunichar letter = g_utf8_get_char(c);
        bool plain = g_unichar_isgraph(letter) && letter != '\\' && letter != '?';
        if (plain || !g_str_has_suffix(line->str, " ")) {
            g_string_append_unichar(line, plain ? letter : ' ');
        }
    }
    return arena_printf(arena, "%s%s", g_strchomp(line->str), line->len >= LINE_WIDTH ? " ..." : "");
}

static bool check_portable(Diag *diag, const Plan *plan) {
    for (const Step *step = plan->step; step < plan->step + plan->step_count; step++) {
        for (int at = 0; step->kind == STEP_LOOP && at < step->loop->count; at++) {
            if (step->loop->code[at].code == OP_UNIFORM) {
                return FAIL(diag, NO_SPAN, "random draws cannot be exported as C") ||
                       MEND(diag, "draw the numbers first, and give them a name");
            }
        }
        Op op = step->kind == STEP_CALL ? step->call->op : OP_ADD;
        if (op == OP_CALLBACK) {
            return FAIL(diag, NO_SPAN, "a command inside the function cannot be exported as C") ||
                   MEND(diag, "export the inner objective, and solve it in your own program");
        }
        if (op == OP_LSTSQ || op == OP_EIGVALS || op == OP_EIGVECS || op == OP_MATMUL) {
            return FAIL(diag, NO_SPAN, "`%s` of something that varies cannot be exported as C", op_info[op].name) ||
                   MEND(diag, "exported C has `solve`, `inv`, `det`, `logdet` and `cholesky`; write it with those");
        }
    }
    return true;
}

// The steps.

static const char *text_of_address(Writer *writer, const Access *access, int64_t batch_step) {
    Access place = {.offset = access->offset, .stride = {batch_step}};
    const char *name = text_of_buffer(writer, access->buffer);
    return place.offset || batch_step ? arena_printf(&writer->arena, "%s + %s", name, text_of_offset(writer, &place, 1))
                                      : name;
}

static void write_matrix_call(Writer *writer, const Call *call) {
    const MatrixOp *op = &call->matrix;
    int64_t n = op->n, many = op->batch > 1, columns = op->op == OP_SOLVE ? op->k : n;
    int64_t result_size = op->op == OP_DET || op->op == OP_LOGDET ? 1 : n * columns;
    const char *a = text_of_address(writer, &call->operand[0], many * n * n);
    const char *result = text_of_address(writer, &call->result, many * result_size);
    const char *work = text_of_buffer(writer, call->workspace);
    if (many) {
        write_line(writer, "for (long i = 0; i < %" PRId64 "; i++) {", op->batch);
    }
    if (op->op == OP_SOLVE) {
        write_line(writer, "matrix_solve(%" PRId64 ", %" PRId64 ", %s, %s, %s, %s);", n, columns, a,
                   text_of_address(writer, &call->operand[1], many * result_size), result, work);
    } else {
        write_line(writer, "matrix_%s(%" PRId64 ", %s, %s, %s);", op_info[op->op].name, n, a, result, work);
    }
    if (many) {
        write_line(writer, "}");
    }
}

static void write_call(Writer *writer, const Call *call) {
    if (call->op >= OP_SOLVE) {
        write_matrix_call(writer, call);
        return;
    }
    const char *a = text_of_address(writer, &call->operand[0], 0), *result = text_of_address(writer, &call->result, 0);
    const char *sizes = arena_printf(&writer->arena, "%" PRId64 ", %" PRId64, call->outer, call->extent);
    if (call->op == OP_ARGSORT) {
        write_line(writer, "sort_rows(%s, %s, %s, %s);", sizes, a, result, text_of_buffer(writer, call->workspace));
    } else if (call->op == OP_CUMSUM) {
        write_line(writer, "running_sums(%s, %" PRId64 ", %d, %s, %s);", sizes, call->inner, call->reversed, a, result);
    } else {
        write_line(writer, "%s_rows(%s, %" PRId64 ", %s, %s, %s);", call->op == OP_GATHER ? "gather" : "scatter", sizes,
                   call->inner, a, text_of_address(writer, &call->operand[1], 0), result);
    }
}

static void write_fill(Writer *writer, const Fill *fill) {
    Access place = {.offset = fill->place.offset, .stride = {fill->count != 1}};
    if (fill->count != 1) {
        write_line(writer, "for (long i = 0; i < %" PRId64 "; i++) {", fill->count);
    }
    write_line(writer, "%s[%s] = %s;", text_of_buffer(writer, fill->place.buffer), text_of_offset(writer, &place, 1),
               text_of_number(writer, fill->value));
    if (fill->count != 1) {
        write_line(writer, "}");
    }
}

static void write_steps(Writer *writer, const Plan *plan) {
    for (const Step *step = plan->step; step < plan->step + plan->step_count; step++) {
        if (step == plan->step || step[-1].kind != STEP_FILL) {
            g_string_append_c(writer->out, '\n');
        }
        switch (step->kind) {
        case STEP_LOOP: write_plain_loop(writer, step->loop); break;
        case STEP_FILL: write_fill(writer, step->fill); break;
        case STEP_CALL: write_call(writer, step->call);
        }
    }
}

// The file around them.

typedef struct {
    Writer writer;
    const Graph *graph;
    const Standalone *request;
    const Plan *plan;
    const GPtrArray *data;
} File;

static const char *name_of_unknown(const File *file, int k) {
    Name name = graph_node(file->graph, file->request->unknowns[k])->name;
    return name ? name : "x";
}

static void name_buffers(File *file) {
    const Plan *plan = file->plan;
    Arena *arena = &file->writer.arena;
    const char **names = ARENA_NEW(arena, const char *, plan->buffer_count);
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    int unknowns = file->request->count, value = plan->input_count;
    for (int k = 0; k < plan->buffer_count; k++) {
        if (k < unknowns || (k > value && k <= value + unknowns)) {
            names[k] =
                identifier(arena, k < unknowns ? "at" : "d", name_of_unknown(file, k < unknowns ? k : k - value - 1));
        } else if (k == value) {
            names[k] = "value";
        } else {
            names[k] = k < value ? arena_printf(arena, "data%d", k - unknowns + 1)
                                 : arena_printf(arena, "t%d", k - value - unknowns);
        }
        if (!g_hash_table_add(taken, (void *)names[k])) {
            names[k] = arena_printf(arena, "%s__%d", names[k], k);
        }
    }
    file->writer.names = names;
    file->writer.used = ARENA_NEW(arena, bool, plan->buffer_count);
}

static int64_t point_size(const File *file) {
    int64_t size = 0;
    for (int k = 0; k < file->request->count; k++) {
        size += file->plan->buffer[k].size;
    }
    return size;
}

static void write_heading(File *file, const char *signature) {
    Writer *writer = &file->writer;
    write_line(writer, "// Exported by nabla from `%s`.", comment(&writer->arena, file->request->origin));
    write_line(writer, "//\n//     %s;\n//", signature);
    write_line(writer, "// returns the value at `point`, and writes each derivative to the same place in `gradient`.");
    write_line(writer, "// The two must not overlap. Matrices lie row by row. Link with -lm.\n//");
    int64_t first = 0;
    for (int k = 0; k < file->request->count; k++) {
        const Shape *shape = graph_shape(file->graph, file->request->unknowns[k]);
        int64_t size = shape_size(shape);
        const char *last = size > 1 ? arena_printf(&writer->arena, "..%" PRId64, first + size - 1) : "";
        write_line(writer, "//     point[%" PRId64 "%s] is %s, %s", first, last,
                   comment(&writer->arena, name_of_unknown(file, k)), shape_describe(shape).text);
        first += size;
    }
    write_line(writer, "\n#include <math.h>%s\n", file->plan->pool_size > MAX_ON_STACK ? "\n#include <stdlib.h>" : "");
}

// Quotes the helpers that `code` calls, and those that they call.
static void write_helpers(GString *out, const char *code) {
    g_auto(GStrv) paragraphs = g_strsplit((const char *)helpers, "\n\n", 0);
    g_autoptr(GString) quoted = g_string_new(nullptr);
    for (guint k = g_strv_length(paragraphs); k-- > 0;) {
        const char *definition = strstr(paragraphs[k], "static inline ");
        if (!definition) {
            continue;
        }
        const char *bracket = strchr(definition, '('), *name = memrchr(definition, ' ', bracket - definition) + 1;
        g_autofree char *call = g_strndup(name, bracket + 1 - name);
        if (strstr(code, call) || strstr(quoted->str, call)) {
            g_string_prepend(g_string_prepend(quoted, "\n\n"), g_strchomp(paragraphs[k]));
        }
    }
    g_string_append(out, quoted->str);
}

static void write_data(Writer *writer, const char *name, const Array *array) {
    write_line(writer, "// %s", shape_describe(&array->shape).text);
    write_line(writer, "static const double %s[] = {", name);
    g_autoptr(GString) line = g_string_new(array->size ? "" : " 0");
    for (int64_t i = 0; i < array->size; i++) {
        Arena mark = writer->arena;
        const char *number = text_of_number(writer, array->data[i]);
        if (line->len + strlen(number) > LINE_WIDTH) {
            write_line(writer, "%s", line->str + 1);
            g_string_truncate(line, 0);
        }
        g_string_append_printf(line, " %.*s,", (int)strcspn(number + (*number == '('), ")"), number + (*number == '('));
        arena_release(&writer->arena, mark);
    }
    write_line(writer, "%s", line->str + 1);
    write_line(writer, "};\n");
}

static void write_declarations(File *file) {
    Writer *writer = &file->writer;
    const Plan *plan = file->plan;
    int unknowns = file->request->count;
    int64_t first = 0;
    bool reads_point = false, writes_gradient = false;
    for (int k = 0; k < unknowns; first += plan->buffer[k++].size) {
        int derivative = plan->input_count + 1 + k;
        if (writer->used[k]) {
            write_line(writer, "const double *const %s = point + %" PRId64 ";", writer->names[k], first);
        }
        if (writer->used[derivative]) {
            write_line(writer, "double *const %s = gradient + %" PRId64 ";", writer->names[derivative], first);
        }
        reads_point |= writer->used[k];
        writes_gradient |= writer->used[derivative];
    }
    if (!reads_point || !writes_gradient) {
        write_line(writer, "(void)point, (void)gradient;");
    }
    write_line(writer, "double value[1];");
    if (plan->pool_size > MAX_ON_STACK) {
        write_line(writer, "double *const work = malloc(%" PRId64 " * sizeof *work);", plan->pool_size);
        write_line(writer, "if (!work) {");
        write_line(writer, "return NAN;");
        write_line(writer, "}");
    } else if (plan->buffer_count > plan->input_count + plan->output_count) {
        write_line(writer, "double work[%" PRId64 "];", MAX(plan->pool_size, 1));
    }
    for (int k = plan->input_count + plan->output_count; k < plan->buffer_count; k++) {
        if (writer->used[k]) {
            write_line(writer, "double *const %s = work + %" PRId64 ";", writer->names[k], plan->buffer[k].start);
        }
    }
}

static void write_file(File *file, GString *out) {
    Writer *writer = &file->writer;
    g_autoptr(GString) steps = g_string_new(nullptr);
    *writer = (Writer){steps, .depth = 1};
    name_buffers(file);
    write_steps(writer, file->plan);

    writer->out = out;
    writer->depth = 0;
    int64_t size = MAX(point_size(file), 1);
    const char *signature = arena_printf(
        &writer->arena, "double %s_and_gradient(const double point[%" PRId64 "], double gradient[%" PRId64 "])",
        identifier(&writer->arena, "", file->request->name), size, size);
    write_heading(file, signature);
    write_helpers(out, steps->str);
    for (guint k = 0; k < file->data->len; k++) {
        if (writer->used[file->request->count + k]) {
            write_data(writer, writer->names[file->request->count + k], file->data->pdata[k]);
        }
    }
    write_line(writer, "%s {", signature);
    write_declarations(file);
    g_string_append_printf(out, "%s\n", steps->str);
    if (file->plan->pool_size > MAX_ON_STACK) {
        write_line(writer, "free(work);");
    }
    write_line(writer, "return value[0];");
    write_line(writer, "}");
    arena_clear(&writer->arena);
}

bool standalone_write(Diag *diag, Graph *graph, const Standalone *request, GString *out) {
    g_autofree NodeId *outputs = g_new(NodeId, request->count + 1);
    outputs[0] = request->value;
    for (int k = 0; k < request->count; k++) {
        outputs[k + 1] = graph_derivative(graph, request->value, request->unknowns[k]);
    }
    g_autoptr(GPtrArray) data = g_ptr_array_new_with_free_func((GDestroyNotify)array_unref);
    PlanRequest wanted = {request->count, request->unknowns, request->count + 1, outputs, .portable = true};
    g_autoptr(Plan) plan = plan_with_data(diag, graph, wanted, data);
    if (!plan || !check_portable(diag, plan)) {
        return false;
    }
    write_file(&(File){.graph = graph, .request = request, .plan = plan, .data = data}, out);
    return true;
}
