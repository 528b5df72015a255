// What a run shows of its steps: the history, the trace and the progress line.
#include "optim/loop/loop.h"

#include "base/number.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

constexpr int64_t MOST_TRACED_UNKNOWNS = 4;
constexpr double QUIET_SECONDS = 0.5;
constexpr double REDRAW_SECONDS = 0.1;
constexpr int CURVE_WIDTH = 16;

static double shown_sign(const Loop *loop) {
    return loop->whole->maximize ? -1 : 1;
}

static void add_row(Loop *loop, bool last) {
    const Run *run = &loop->run;
    History *history = &run->outcome->history;
    bool is_first = history_rows(history) == 0;
    if (loop->tracked && (is_first || last || loop_ends_epoch(loop) || loop->tracks_each_step)) {
        evaluator_run(loop->tracked, run->x, loop->tracked_places);
    }
    double *row = history_add(history, run->steps);
    row[HISTORY_VALUE] = run->value;
    row[HISTORY_GRADIENT] = run->gradient_norm;
    row[HISTORY_MOVE] = is_first ? 0 : run->move;
    row[HISTORY_VALIDATION] = loop->course.validation;
    for (int k = 0; k < history->tracked; k++) {
        row[HISTORY_TRACKED + k] = loop->tracked_values[k];
    }
    memcpy(row + HISTORY_TRACKED + history->tracked, run->x, history->unknowns * sizeof *row);
}

static void add_cell(GString *line, const char *text, int width) {
    g_string_append_printf(line, "%*s%s", MAX(width - (int)g_utf8_strlen(text, -1), 1), "", text);
}

static void trace_step(Loop *loop) {
    const Run *run = &loop->run;
    Output *output = run->options->output;
    int digits = output->style.digits;
    int width = digits + 8;
    int64_t unknowns = MIN(loop->whole->size, MOST_TRACED_UNKNOWNS);
    g_autoptr(GString) line = g_string_new(nullptr);
    if (!loop->course.has_heading && run->options->steps_before == 0) {
        add_cell(line, "step", 7);
        for (int64_t i = 0; i < unknowns; i++) {
            add_cell(line, problem_name(loop->whole, i).text, width);
        }
        const char *names[] = {"value", "gradient", "move", "validation"};
        for (int k = 0; k < (loop->validation ? 4 : 3); k++) {
            add_cell(line, names[k], width);
        }
        output->note(output, line->str);
    }
    loop->course.has_heading = true;
    g_string_printf(line, "%7" PRId64, run->steps + run->options->steps_before);
    for (int64_t i = 0; i < unknowns; i++) {
        add_cell(line, number_rounded(run->x[i], digits).text, width);
    }
    add_cell(line, number_rounded(shown_sign(loop) * run->value + 0.0, digits).text, width);
    add_cell(line, number_rounded(run->gradient_norm, digits).text, width);
    add_cell(line, isnan(run->move) ? "-" : number_rounded(run->move, digits).text, width);
    if (loop->validation) {
        add_cell(line, number_rounded(shown_sign(loop) * loop->course.validation, digits).text, width);
    }
    output->note(output, line->str);
}

static bool traces(const RunOptions *options) {
    return options->trace_every > 0 && options->output;
}

int64_t report_next_step(const Loop *loop) {
    const RunOptions *options = loop->run.options;
    int64_t next = options->keeps_history ? loop->course.next_row : INT64_MAX;
    return traces(options) ? MIN(next, loop->course.next_trace) : next;
}

void report_step(Loop *loop, bool last) {
    const Run *run = &loop->run;
    const RunOptions *options = run->options;
    Course *course = &loop->course;
    if (options->keeps_history && (last || run->steps >= course->next_row)) {
        add_row(loop, last);
        course->next_row = history_next_step(run->steps);
    }
    if (traces(options) && run->steps >= course->traced && (last || run->steps >= course->next_trace)) {
        // An earlier stage has shown the step where this one begins.
        if (run->steps > 0 || options->steps_before == 0) {
            trace_step(loop);
        }
        int64_t shown = run->steps + options->steps_before;
        course->traced = run->steps + 1;
        course->next_trace = run->steps + options->trace_every - shown % options->trace_every;
    }
}

// The mean value over each stretch of the steps so far, on a log scale where it can be.
static void add_curve(GString *line, const Loop *loop) {
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const History *history = &loop->run.outcome->history;
    double sum[CURVE_WIDTH] = {};
    double count[CURVE_WIDTH] = {};
    double span = (double)(loop->run.steps - loop->course.first_step + 1);
    for (int64_t k = 0; k < history_rows(history); k++) {
        const double *row = history_row(history, k);
        int bin = (int)((row[HISTORY_STEP] - (double)loop->course.first_step) / span * CURVE_WIDTH);
        sum[bin] += shown_sign(loop) * row[HISTORY_VALUE];
        count[bin]++;
    }
    double height[CURVE_WIDTH];
    int bins = 0;
    double low = INFINITY;
    double high = -INFINITY;
    for (int k = 0; k < CURVE_WIDTH; k++) {
        if (count[k] > 0 && isfinite(sum[k])) {
            height[bins] = sum[k] / count[k];
            low = fmin(low, height[bins]);
            high = fmax(high, height[bins++]);
        }
    }
    g_string_append(line, bins > 0 ? "  " : "");
    for (int k = 0; k < bins; k++) {
        double share = low > 0 ? log(height[k] / low) / log(high / low) : (height[k] - low) / (high - low);
        g_string_append(line, bars[share > 0 && share <= 1 ? (int)lround(7 * share) : 0]);
    }
}

static void add_time_left(GString *line, const Loop *loop) {
    const Course *course = &loop->course;
    Budget budget = loop->run.options->budget;
    double done = (double)(loop->run.steps - course->first_step);
    if (budget.unit == BUDGET_NONE || done == 0) {
        return;
    }
    double left = budget.unit == BUDGET_SECONDS
                      ? budget.amount - course->seconds
                      : course->seconds / done * (double)(course->last_step - loop->run.steps);
    if (left < 100) {
        g_string_append_printf(line, "  %.0f s left", ceil(fmax(left, 0)));
    } else if (left < 6000) {
        g_string_append_printf(line, "  %.0f min left", left / 60);
    } else {
        g_string_append_printf(line, "  %.1f h left", left / 3600);
    }
}

void report_progress(Loop *loop) {
    const Run *run = &loop->run;
    Course *course = &loop->course;
    if (course->seconds < QUIET_SECONDS || course->seconds - course->shown_at < REDRAW_SECONDS) {
        return;
    }
    g_autoptr(GString) line = g_string_new(nullptr);
    g_string_printf(line, "step %" PRId64, run->steps + run->options->steps_before);
    if (batches_per_epoch(loop->whole->batches) > 1) {
        g_string_append_printf(line, "  epoch %" PRId64, run->epoch);
    }
    g_string_append_printf(line, "  %s %s", loop->whole->maximize ? "value" : "loss",
                           number_rounded(shown_sign(loop) * run->value, 4).text);
    if (!isnan(course->validation)) {
        g_string_append_printf(line, "  validation %s", number_rounded(shown_sign(loop) * course->validation, 4).text);
    }
    add_curve(line, loop);
    add_time_left(line, loop);
    run->options->output->progress(run->options->output, line->str);
    course->shown_at = course->seconds;
    course->is_showing = true;
}

void report_end(Loop *loop) {
    if (loop->course.is_showing) {
        loop->run.options->output->progress(loop->run.options->output, nullptr);
    }
}
