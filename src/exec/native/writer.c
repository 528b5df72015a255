// Lines of C, and loops over single numbers.
#include "exec/native/writer.h"

#include "base/number.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

void write_line(Writer *writer, const char *format, ...) {
    writer->depth -= format[0] == '}';
    g_string_append_printf(writer->out, "%*s", 4 * writer->depth, "");
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(writer->out, format, arguments);
    va_end(arguments);
    writer->depth += writer->out->str[writer->out->len - 1] == '{';
    g_string_append_c(writer->out, '\n');
}

const char *text_of_number(Writer *writer, double value) {
    if (isnan(value)) {
        return "NAN";
    }
    NumberText digits = number_exact(fabs(value));
    const char *size = isinf(value) ? "INFINITY" : digits.text, *point = strpbrk(size, ".eI") ? "" : ".0";
    return arena_printf(&writer->arena, signbit(value) ? "(-%s%s)" : "%s%s", size, point);
}

const char *text_of_buffer(Writer *writer, int buffer) {
    if (!writer->names) {
        return arena_printf(&writer->arena, "b%d", buffer);
    }
    writer->used[buffer] = true;
    return writer->names[buffer];
}

char text_of_axis(int axis) {
    return "ijklmpqr"[axis];
}

static void add_term(GString *sum, int64_t factor, const char *name) {
    if (factor == 0) {
        return;
    }
    if (sum->len > 0) {
        g_string_append(sum, factor < 0 ? " - " : " + ");
    } else if (factor < 0) {
        g_string_append_c(sum, '-');
    }
    if (imaxabs(factor) != 1 || !*name) {
        g_string_append_printf(sum, "%jd%s", imaxabs(factor), *name ? " * " : "");
    }
    g_string_append(sum, name);
}

const char *text_of_offset(Writer *writer, const Access *access, int rank) {
    g_autoptr(GString) sum = g_string_new(nullptr);
    add_term(sum, access->chunk_stride, "chunk");
    for (int d = 0; d < rank; d++) {
        add_term(sum, access->stride[d], (char[]){text_of_axis(d), 0});
    }
    add_term(sum, access->offset, "");
    return arena_printf(&writer->arena, "%s", sum->len > 0 ? sum->str : "0");
}

static const char *text_of_element(Writer *writer, const Access *access, int rank) {
    return arena_printf(&writer->arena, "%s[%s]", text_of_buffer(writer, access->buffer),
                        text_of_offset(writer, access, rank));
}

static const char *text_of_value(Writer *writer, const Loop *loop, int at) {
    const Instruction *instruction = &loop->code[at];
    return instruction->code == CODE_NUMBER ? text_of_number(writer, instruction->number)
                                            : arena_printf(&writer->arena, "v%d", at);
}

// The table's C expression, with the operands in place of a, b and c.
static const char *text_of_operation(Writer *writer, Op op, const char *const *operands) {
    g_autoptr(GString) text = g_string_new(nullptr);
    for (const char *next = op_info[op].c_text; *next;) {
        size_t word = strspn(next, "abcdefghijklmnopqrstuvwxyz0123456789_");
        if (word == 1 && *next >= 'a' && *next <= 'c') {
            g_string_append(text, operands[*next - 'a']);
        } else {
            g_string_append_len(text, next, (gssize)MAX(word, 1));
        }
        next += MAX(word, 1);
    }
    return arena_printf(&writer->arena, "%s", text->str);
}

static void write_store(Writer *writer, Op combine, const char *element, const char *value) {
    if (combine == OP_STOP || combine == OP_ADD) {
        write_line(writer, "%s %s %s;", element, combine == OP_ADD ? "+=" : "=", value);
    } else {
        write_line(writer, "%s = %s;", element,
                   text_of_operation(writer, combine, (const char *[]){element, value, ""}));
    }
}

static void write_instruction(Writer *writer, const Loop *loop, int at) {
    const Instruction *instruction = &loop->code[at];
    const char *operands[MAX_ELEMENT_ARITY] = {}, *value = nullptr;
    for (int k = 0; k < instruction_arity(instruction); k++) {
        operands[k] = text_of_value(writer, loop, instruction->operand[k]);
    }
    int rank = loop->domain.rank;
    switch (instruction->code) {
    case CODE_NUMBER: return;
    case CODE_STORE:
        write_store(writer, instruction->combine, text_of_element(writer, instruction->access, rank), operands[0]);
        return;
    case CODE_LOAD: value = text_of_element(writer, instruction->access, rank); break;
    case CODE_COUNT: value = text_of_offset(writer, instruction->access, rank); break;
    default: value = text_of_operation(writer, instruction->code, operands);
    }
    write_line(writer, "const double v%d = %s;", at, value);
}

void write_plain_loop(Writer *writer, const Loop *loop) {
    for (int d = 0; d < loop->domain.rank; d++) {
        char i = text_of_axis(d);
        write_line(writer, "for (long %c = 0; %c < %" PRId64 "; %c++) {", i, i, loop->domain.dim[d], i);
    }
    if (loop->domain.rank == 0) {
        write_line(writer, "{");
    }
    for (int at = 0; at < loop->count; at++) {
        write_instruction(writer, loop, at);
    }
    for (int d = 0; d < MAX(loop->domain.rank, 1); d++) {
        write_line(writer, "}");
    }
}

// Every buffer becomes a local array, which the compiler then keeps in registers. A large one that is only read stays.
static bool is_local(const Plan *plan, int buffer) {
    return plan->buffer[buffer].size > 0 && plan->buffer[buffer].size <= MAX_LOCAL_BUFFER;
}

static void write_copy(Writer *writer, const Plan *plan, int buffer, const char *to, const char *from) {
    for (int64_t k = 0; k < plan->buffer[buffer].size; k++) {
        write_line(writer, "%s[%" PRId64 "] = %s[%" PRId64 "];", to, k, from, k);
    }
}

void write_iteration(Writer *writer, const Plan *plan, Iteration iteration) {
    int inputs = plan->input_count, outputs_end = inputs + plan->output_count;
    for (int k = 0; k < plan->buffer_count; k++) {
        if (!is_local(plan, k)) {
            write_line(writer, "double *const b%d = buffers[%d];", k, k);
            continue;
        }
        write_line(writer, "double b%d[%" PRId64 "];", k, plan->buffer[k].size);
        if (k < inputs) {
            write_copy(writer, plan, k, text_of_buffer(writer, k), arena_printf(&writer->arena, "buffers[%d]", k));
        }
    }
    write_line(writer, "long done = 0;");
    write_line(writer, "do {");
    for (const Step *step = plan->step; step < plan->step + plan->step_count; step++) {
        write_plain_loop(writer, step->loop);
    }
    if (iteration.has_stop) {
        write_line(writer, "if (__builtin_expect(b%d[0] != 0, 0)) break;", outputs_end - 1);
    }
    for (int k = 0; k < iteration.carried; k++) {
        write_copy(writer, plan, k, text_of_buffer(writer, k), text_of_buffer(writer, inputs + k));
    }
    write_line(writer, "} while (++done < count);");
    for (int k = 0; k < outputs_end; k++) {
        if (is_local(plan, k) && (k < iteration.carried || k >= inputs + iteration.carried)) {
            write_copy(writer, plan, k, arena_printf(&writer->arena, "buffers[%d]", k), text_of_buffer(writer, k));
        }
    }
    write_line(writer, "return done;");
}
