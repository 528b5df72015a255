#include "optim/constrained/examiner.h"

#include "base/array.h"
#include "base/number.h"
#include "optim/constrained/restore.h"
#include "optim/constrained/units.h"

#include <inttypes.h>
#include <stdlib.h>

// A point has converged when the optimum is this near, relative to its size.
constexpr double NEAR = 5e-8;
// A row this many units from its limit is taken to be active.
constexpr double TOUCHING = 1e-6;

void examiner_clear(Examiner *examiner) {
    g_clear_pointer(&examiner->polish, polish_free);
    g_clear_pointer(&examiner->kkt, kkt_free);
    g_clear_pointer(&examiner->nlp, nlp_free);
    g_clear_pointer(&examiner->objective, objective_free);
}

bool examiner_prepare(Diag *diag, Examiner *examiner) {
    if (examiner->polish) {
        return true;
    }
    examiner_clear(examiner);
    examiner->objective = objective_new(examiner->problem);
    return (examiner->nlp = nlp_new(diag, examiner->problem, examiner->wants_products)) &&
           (examiner->kkt = kkt_new(diag, examiner->nlp)) && (examiner->polish = polish_new(diag, examiner->kkt));
}

static void place(Examiner *self, const double *x, Iterate *at) {
    vector_copy(self->problem->size, x, at->x);
    nlp_set_kinks(self->nlp, at->x);
}

void examiner_place(Examiner *examiner, const double *x, Iterate *at) {
    vector_copy(examiner->problem->size, x, at->x);
    nlp_clip(examiner->nlp, 0, at->x);
    nlp_set_kinks(examiner->nlp, at->x);
    nlp_evaluate(examiner->nlp, at);
}

bool examiner_begin(Diag *diag, Examiner *examiner, const double *start) {
    if (!examiner_prepare(diag, examiner)) {
        return false;
    }
    Nlp *nlp = examiner->nlp;
    Iterate *at = &examiner->polish->at;
    place(examiner, start, at);
    examiner->crossed = nlp_begin(nlp, at);
    examiner_place(examiner, start, at);
    units_guess(nlp, at);
    units_update(nlp, at, 0);
    nlp->first_row_unit = vector_largest(nlp->m, nlp->row_unit, nullptr);
    examiner->first_value = at->f;
    examiner->has_begun = true;
    examiner->has_verdict = false;
    return nlp_check(diag, nlp);
}

// Sets the polish up at the user's x.
static bool approach(Diag *diag, Examiner *self, const double *start, const double *x) {
    if (!self->has_begun && !examiner_begin(diag, self, start)) {
        return false;
    }
    Nlp *nlp = self->nlp;
    Polish *polish = self->polish;
    int64_t own_rows = problem_constraint_size(self->problem);
    place(self, x, &polish->at);
    nlp_evaluate(nlp, &polish->at);
    if (nlp_differentiate(nlp, polish->at.x)) {
        units_update(nlp, &polish->at, 1);
    }
    for (int i = 0; i < nlp->m; i++) {
        polish->at.y[i] = self->hints && i < own_rows ? self->hints[i] : 0;
        polish->is_active[i] = polish->at.c[i] >= -TOUCHING * nlp->row_unit[i] || polish->at.y[i] > 0;
    }
    return true;
}

// Whether x has the polished point's digits; or its value's, where the optimum is degenerate.
static bool is_near(Examiner *self, const double *x) {
    Nlp *nlp = self->nlp;
    Polish *polish = self->polish;
    double gap = 0;
    for (int j = 0; j < self->problem->size; j++) {
        gap = fmax(gap, fabs(x[j] - polish->at.x[j]) / fmax(fabs(polish->at.x[j]), 0.01 * nlp->unit[j]));
    }
    if (gap > NEAR && !polish->is_soft) {
        return false;
    }
    place(self, x, &polish->trial);
    nlp_evaluate(nlp, &polish->trial);
    double fall = fabs(self->first_value - polish->at.f);
    return restore_worst(nlp, &polish->trial, nullptr) <= 5e-9 &&
           (gap <= NEAR ||
            fabs(polish->trial.f - polish->at.f) <= 1e-9 * fmin(fall, fmax(fabs(polish->at.f), 1e-3 * fall)));
}

bool examiner_judge(Diag *diag, Examiner *examiner, const double *start, const double *x, Status *status,
                    GString *words) {
    *status = STATUS_RUNNING;
    if (!approach(diag, examiner, start, x)) {
        return false;
    }
    Polish *polish = examiner->polish;
    examiner->has_verdict = false;
    if (examiner->crossed >= 0) {
        examiner_say_infeasible(examiner, &polish->at, words);
        *status = STATUS_INFEASIBLE;
        return true;
    }
    if ((!examiner->hints && !polish_estimate(diag, polish)) || !polish_run(diag, polish, 4)) {
        return false;
    }
    if (polish->spot == SPOT_ENDLESS) {
        examiner_say_endless(examiner, x, polish->at.x, words);
        *status = STATUS_UNBOUNDED;
    } else if (polish->spot != SPOT_UNSETTLED && is_near(examiner, x)) {
        *status = examiner_say_spot(examiner, words);
        examiner->has_verdict = true;
    }
    return nlp_check(diag, examiner->nlp);
}

bool examiner_judge_run(void *examiner, Run *run, bool, Status *status) {
    g_autoptr(GString) words = g_string_new(nullptr);
    bool ok = examiner_judge(run->diag, examiner, run->start, run->x, status, words);
    run_say(run, "%s", words->str);
    return ok;
}

void examiner_tidy(Examiner *examiner, double *x) {
    Nlp *nlp = examiner->nlp;
    double *tidy = examiner->polish->trial.x;
    int64_t size = examiner->problem->size;
    // A larger change has to pay for itself; one at the level of rounding need only do no harm.
    for (int is_rounding = 0; is_rounding < 2; is_rounding++) {
        bool has_changed = false;
        for (int j = 0; j < size; j++) {
            double crumb = (is_rounding ? 1e-14 : 1e-10) * nlp->unit[j];
            tidy[j] = nlp_snap(nlp, j, fabs(x[j]) < crumb ? 0 : x[j], crumb);
            has_changed |= tidy[j] != x[j];
        }
        if (!has_changed) {
            return;
        }
        double value = objective_value(examiner->objective, x), tidy_value = objective_value(examiner->objective, tidy);
        double room = is_rounding ? 1e-14 * vector_largest(size, x, nullptr) : 0;
        bool is_better = is_rounding ? tidy_value <= value + 4 * DBL_EPSILON * fabs(value)
                                     : tidy_value < value + (examiner->polish->is_inset ? 1e-11 * nlp->value_unit : 0);
        if (is_better && isfinite(tidy_value) && nlp_violation(nlp, tidy) <= nlp_violation(nlp, x) + room) {
            vector_copy(size, tidy, x);
            return;
        }
    }
}

bool examiner_settle(Diag *diag, Examiner *examiner, const double *start, double *x, bool *is_found) {
    if (!approach(diag, examiner, start, x) || !polish_run(diag, examiner->polish, 3)) {
        return false;
    }
    *is_found = examiner->has_verdict = examiner->crossed < 0 && examiner->polish->spot == SPOT_MINIMUM;
    if (*is_found) {
        vector_copy(examiner->problem->size, examiner->polish->at.x, x);
        examiner_tidy(examiner, x);
    }
    return nlp_check(diag, examiner->nlp);
}

bool examiner_report(Diag *diag, Examiner *examiner, const double *x, const double *y, Outcome *outcome) {
    int64_t rows = problem_constraint_size(examiner->problem);
    if (examiner->problem->constraint_count == 0) {
        return true;
    }
    free(outcome->multipliers);
    outcome->multipliers = doubles_new(diag, rows + 1);
    if (!outcome->multipliers) {
        return false;
    }
    for (int64_t i = 0; i < rows; i++) {
        outcome->multipliers[i] = y[i] + 0.0;
    }
    outcome->violation = nlp_violation(examiner->nlp, x);
    return true;
}

bool examiner_finish(Diag *diag, Examiner *examiner, const double *start, Outcome *outcome) {
    bool is_judged = examiner->has_verdict && (outcome->status == STATUS_CONVERGED || outcome->status == STATUS_SADDLE);
    if (!is_judged && !(approach(diag, examiner, start, outcome->x) && polish_estimate(diag, examiner->polish))) {
        return false;
    }
    Polish *polish = examiner->polish;
    Nlp *nlp = examiner->nlp;
    outcome->gradient = polish->imbalance;
    place(examiner, outcome->x, &polish->trial);
    if (is_judged && nlp_differentiate(nlp, polish->trial.x)) {
        nlp_imbalance(nlp, polish->at.y, polish->rx);
        outcome->gradient = vector_norm(nlp->n, polish->rx);
    }
    return examiner_report(diag, examiner, outcome->x, polish->at.y, outcome);
}

// An element of an abs or a max is on its kink where two rows hold its unknown, and a norm where its one row does.
static void say_kinks(const Examiner *self, GString *words) {
    const Nlp *nlp = self->nlp;
    const Sparse *columns = &nlp->jacobian_colours.transpose;
    int count = 0;
    for (int64_t j = self->problem->size; j < nlp->n; j++) {
        int holding = 0;
        FOR_ENTRIES(e, columns, j) {
            holding += self->polish->at.y[columns->column[e]] > 0;
        }
        count += holding >= MIN(sparse_length(columns, (int)j), 2);
    }
    if (count > 0) {
        g_string_append_printf(words, count == 1 ? " on a kink" : " on %d kinks", count);
    }
}

static void say_what_holds(const Examiner *self, GString *words) {
    const Nlp *nlp = self->nlp;
    int64_t own_rows = problem_constraint_size(self->problem), inequalities = 0, active = 0;
    for (int i = 0; i < own_rows; i++) {
        inequalities += nlp->form[i] != ROW_EQUAL;
        active += nlp->form[i] != ROW_EQUAL && self->polish->at.y[i] > 0;
    }
    if (inequalities == 1) {
        g_string_append_printf(words, ", where the inequality is %s", active ? "active" : "not active");
    } else if (inequalities > 1) {
        g_string_append_printf(words, ", where %" PRId64 " of %" PRId64 " inequalities %s active", active, inequalities,
                               active == 1 ? "is" : "are");
    } else if (own_rows == 0 && self->nlp->m > 0) {
        say_kinks(self, words);
    } else if (own_rows > 0) {
        g_string_append_printf(words, " on the constraint%s", own_rows > 1 ? "s" : "");
    }
}

// A free unknown that has lost its effect to underflow, or -1.
static int find_saturated(const Examiner *self) {
    const Polish *polish = self->polish;
    for (int j = 0; j < self->problem->size; j++) {
        double x = polish->at.x[j];
        if (polish->terms[j] == 0 && x > self->nlp->lower[j].at && x < self->nlp->upper[j].at) {
            return objective_is_saturated(self->objective, polish->at.x) ? j : -1;
        }
    }
    return -1;
}

Status examiner_say_spot(const Examiner *examiner, GString *words) {
    const Polish *polish = examiner->polish;
    const char *optimum = examiner->problem->maximize ? "maximum" : "minimum";
    int idle = polish->spot == SPOT_MINIMUM && polish->is_flat ? find_saturated(examiner) : -1;
    if (idle >= 0) {
        g_string_printf(
            words, "%s has no effect here, as an exponential has underflowed; start nearer to the answer, or bound it",
            problem_name(examiner->problem, idle).text);
        return STATUS_STALLED;
    }
    if (polish->spot == SPOT_MINIMUM) {
        g_string_printf(words, "a %s%s", polish->is_flat ? "flat " : "", optimum);
        say_what_holds(examiner, words);
        g_string_append(words, polish->is_flat ? "; points nearby are about as good" : "");
        return STATUS_CONVERGED;
    }
    g_string_printf(words,
                    "the gradient is balanced, but this is no %s: a point nearby that meets the constraints is better "
                    "by %s; try `auto`, or another start",
                    optimum, number_rounded(polish->at.f - polish->lower.f, 3).text);
    return STATUS_SADDLE;
}

void examiner_say_endless(const Examiner *examiner, const double *from, const double *to, GString *words) {
    const Problem *problem = examiner->problem;
    int64_t fastest = 0;
    for (int64_t j = 1; j < problem->size; j++) {
        fastest = fabs(to[j] - from[j]) > fabs(to[fastest] - from[fastest]) ? j : fastest;
    }
    g_string_printf(words, "the value %s for ever as %s %s; check the signs, or add a bound with `subject to`",
                    problem->maximize ? "rises" : "falls", problem_name(problem, fastest).text,
                    to[fastest] > from[fastest] ? "grows" : "falls");
}

// The comparison that a row belongs to, as the user wrote it.
static void quote_row(const Problem *problem, int row, GString *words) {
    for (int k = 0; k < problem->constraint_count; k++) {
        const Constraint *constraint = &problem->constraints[k];
        Shape shape = constraint_shape(problem->graph, constraint);
        if (row < shape_size(&shape)) {
            if (shape_size(&shape) > 1) {
                g_string_append_printf(words, "element %d of ", row + 1);
            }
            Span span = constraint->span;
            if (span.source && span.end - span.start <= 60 &&
                !memchr(span.source->text + span.start, '\n', span.end - span.start)) {
                g_string_append_printf(words, "`%.*s`", SPAN_TEXT(span));
            } else {
                g_string_append_printf(words, "comparison %d", k + 1);
            }
            return;
        }
        row -= (int)shape_size(&shape);
    }
    g_string_append(words, "the limit on an `abs`, `max` or `norm`");
}

void examiner_say_infeasible(const Examiner *examiner, const Iterate *nearest, GString *words) {
    const Nlp *nlp = examiner->nlp;
    const Problem *problem = examiner->problem;
    int crossed = examiner->crossed, row = 0;
    if (crossed >= 0 && crossed < problem->size) {
        g_string_printf(words, "%s cannot be both at least %s and at most %s", problem_name(problem, crossed).text,
                        number_rounded(nlp->lower[crossed].at, 7).text, number_rounded(nlp->upper[crossed].at, 7).text);
        return;
    }
    g_string_assign(words, nlp->is_linear ? "the constraints contradict each other"
                                          : "no point was found that meets the constraints, from this start or others");
    if (crossed < 0) {
        restore_worst(nlp, nearest, &row);
        g_string_append(words, "; at the nearest, ");
        quote_row(problem, row, words);
        g_string_append(words, " is broken the most");
    }
}
