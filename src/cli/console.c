#include "cli/console.h"

#include "base/interrupt.h"
#include "cli/report.h"
#include "interp/interp.h"
#include "print/show.h"
#include "value/json_write.h"

#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

static bool takes_codes(int descriptor) {
    return isatty(descriptor) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

static Style style_of(int descriptor, int digits) {
    Style style = {.digits = digits};
    struct winsize size;
    if (ioctl(descriptor, TIOCGWINSZ, &size) == 0) {
        const char *no_colour = g_getenv("NO_COLOR");
        style.width = size.ws_col ? size.ws_col : 80;
        style.colour = takes_codes(descriptor) && !(no_colour && *no_colour);
    }
    return style;
}

void console_measure(Console *console) {
    console->output.style = style_of(STDOUT_FILENO, console->output.style.digits);
    console->message_style = style_of(STDERR_FILENO, console->output.style.digits);
}

static void on_progress(Output *self, const char *text) {
    Console *console = (Console *)self;
    if (text) {
        // With wrapping off, a line that is too long is cut, and so can still be replaced.
        g_autoptr(GString) line = g_string_new("\r\033[?7l");
        show_coloured(line, &console->message_style, COLOUR_FAINT, text);
        (void)fputs(g_string_append(line, "\033[K\033[?7h")->str, stderr);
    } else if (console->shows_progress) {
        (void)fputs("\r\033[K", stderr);
    }
    console->shows_progress = text;
}

void console_write(Console *console, const char *text) {
    on_progress(&console->output, nullptr);
    // Flushed at once, so that it keeps its order with stderr and is not lost if the process is killed.
    if (!console->write_error && (puts(text) < 0 || fflush(stdout) != 0)) {
        console->write_error = errno;
    }
    if (console->write_error) {
        interrupt_raised = true;
    }
}

static void write_message(Console *console, const char *text) {
    on_progress(&console->output, nullptr);
    (void)fprintf(stderr, "%s\n", text);
}

static Value function_as_text(Value function) {
    g_autofree char *text = interp_function_text(function);
    return value_text(text);
}

// The shown part of a value, with text for its formulas and functions.
static Value with_texts(Value value) {
    switch (value.kind) {
    case VALUE_FUNCTION: return function_as_text(value);
    case VALUE_FORMULA: {
        g_autoptr(GString) text = g_string_new(nullptr);
        show_formula(text, value.formula);
        return value_text(text->str);
    }
    case VALUE_LIST: {
        Value list = value_list();
        for (int64_t i = 0; i < value.list->count; i++) {
            list_add(list.list, with_texts(value.list->item[i]));
        }
        return list;
    }
    case VALUE_RECORD: {
        Value record = value_record();
        for (int i = 0; i < value.record->count; i++) {
            const Field *field = &value.record->field[i];
            if (field->visibility == FIELD_SHOWN) {
                record_add(record.record, field->name, with_texts(field->value));
            }
        }
        return record;
    }
    default: return value_copy(value);
    }
}

static void on_show(Output *self, Value value) {
    g_autoptr(GString) text = g_string_new(nullptr);
    g_auto(Value) shown = self->json || value.kind == VALUE_FUNCTION ? with_texts(value) : value_copy(value);
    if (self->json) {
        json_write(text, shown, FIELD_SHOWN);
    } else {
        show_value(text, shown, &self->style);
    }
    console_write((Console *)self, text->str);
}

static void on_print(Output *self, const char *line) {
    g_autoptr(GString) text = g_string_new(nullptr);
    (self->json ? json_write_text : show_text)(text, line);
    console_write((Console *)self, text->str);
}

static void on_draw(Output *self, const char *picture) {
    g_autofree char *text = g_strndup(picture, strlen(picture) - g_str_has_suffix(picture, "\n"));
    (self->json ? write_message : console_write)((Console *)self, text);
}

static void write_report(Console *console, Severity severity, const Diag *diag) {
    g_autoptr(GString) text = g_string_new(nullptr);
    report_write(text, severity, diag, &console->message_style);
    write_message(console, text->str);
}

static void on_warn(Output *self, const Diag *warning) {
    write_report((Console *)self, SEVERITY_WARNING, warning);
}

void console_error(Console *console, const Diag *error) {
    write_report(console, SEVERITY_ERROR, error);
}

static void on_note(Output *self, const char *line) {
    g_autoptr(GString) text = g_string_new(nullptr);
    show_text(text, line);
    write_message((Console *)self, text->str);
}

void console_init(Console *console, int digits, bool json) {
    *console = (Console){.output = {
                             .style.digits = digits,
                             .json = json,
                             .show = on_show,
                             .print = on_print,
                             .draw = on_draw,
                             .warn = on_warn,
                             .note = on_note,
                             .progress = takes_codes(STDERR_FILENO) ? on_progress : nullptr,
                         }};
    console_measure(console);
}
