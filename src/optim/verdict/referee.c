// The verdict goes on from the run's point by Newton's method, and compares the point with where that ends.
#include "optim/verdict/referee.h"

#include "base/interrupt.h"

// A run goes on until its error is below the first. One that can go no further passes with the second.
constexpr double GOAL = 1e-8;
constexpr double ENOUGH = 3e-7;
// Newton's step must be below these parts of the unknowns for a look ahead, and for a stationary point.
constexpr double PROMISING = 1e-4;
constexpr double STATIONARY = 1e-7;
// After this many steps, a flat minimum is judged by its value.
constexpr int64_t PATIENCE = 10'000;
constexpr int64_t FIRST_RAY = 1024;
constexpr int64_t MOST_STEPS_AHEAD = 1000;
constexpr double LEAST_WORK_AHEAD = 5e9;

Referee *referee_new(void) {
    return g_new0(Referee, 1);
}

void referee_free(Referee *referee) {
    if (referee) {
        newton_free(referee->newton);
        pool_clear(&referee->pool);
        g_free(referee);
    }
}

bool referee_begin(Referee *referee, Run *run) {
    int64_t n = run->problem->size;
    if (!referee->anchor) {
        referee->trail = trail_take(run->diag, &referee->pool, n);
        referee->anchor = pool_take(run->diag, &referee->pool, n);
    }
    if (referee->pool.failed) {
        return false;
    }
    trail_begin(&referee->trail, run->x, run->value);
    vector_copy(n, run->x, referee->anchor);
    referee->first_step = referee->retry_step = run->steps;
    referee->next_look = run->steps + 1;
    referee->next_ray = run->steps + FIRST_RAY;
    referee->last_value = run->value;
    referee->pace.count = 0;
    referee->is_ray_due = false;
    referee->outlook = (Outlook){};
    return true;
}

int64_t referee_next_look(const Referee *referee) {
    return referee->next_look;
}

double referee_error(const Referee *referee, const Run *run) {
    if (referee->outlook.finding.ground != GROUND_MINIMUM) {
        return INFINITY;
    }
    double *error = referee->prober.trial.x;
    vector_along(run->problem->size, run->x, -1, referee->ahead.x, error);
    return vector_largest(run->problem->size, error, referee->yardstick);
}

// Digits of an unknown that is far from 0 may be too few to settle the value, so a run that can goes on for those too.
static bool has_arrived(const Referee *referee, const Run *run) {
    double best = referee->ahead.value;
    return referee_error(referee, run) <= GOAL &&
           run->value - best <= fmax(1e-10 * fabs(best), 1e-14 * (referee->trail.first_value - best));
}

bool referee_look(Referee *referee, const Run *run) {
    int64_t n = run->problem->size;
    referee->next_look = run->steps + 1 + (run->steps - referee->first_step) / 32;
    trail_note(&referee->trail, run->x, run->value);
    pace_note(&referee->pace, run->steps, run->move, vector_norm(n, run->x));
    bool is_slowing = fabs(run->value - referee->last_value) <= 1e-10 * fabs(referee->trail.first_value - run->value);
    referee->last_value = run->value;
    referee->is_ray_due = run->steps >= referee->next_ray;
    bool is_heading_there = referee_error(referee, run) < PROMISING;
    bool may_retry =
        run->steps >= referee->retry_step || (run->gradient_norm < referee->retry_gradient && !is_heading_there);
    return referee->is_ray_due || (is_slowing && may_retry) || has_arrived(referee, run);
}

static bool equip(Referee *referee, Run *run) {
    int64_t n = run->problem->size;
    Objective *objective = run_objective(run);
    if (!referee->yardstick) {
        referee->prober =
            (Prober){objective, n, referee->trail.reach, .trial = point_take(run->diag, &referee->pool, n)};
        referee->ahead = point_take(run->diag, &referee->pool, n);
        referee->yardstick = pool_take(run->diag, &referee->pool, n);
    }
    return !referee->pool.failed;
}

static bool look_ahead(Referee *referee, Run *run, bool insist) {
    Objective *objective = run_objective(run);
    Outlook *outlook = &referee->outlook;
    Point *ahead = &referee->ahead;
    *outlook = (Outlook){.remainder.distance = INFINITY, .least_curvature = NAN, .greatest_curvature = NAN};
    if (!referee->newton && equip(referee, run)) {
        referee->newton = newton_new(run->diag, objective);
    }
    if (!referee->newton) {
        return false;
    }
    // It may cost a few times what the run has.
    double work = objective_traits(objective)->work;
    double spent = (double)objective_evaluations(objective);
    double allowed = spent + fmax(LEAST_WORK_AHEAD / work, 500 + 3 * (double)(run->steps - referee->first_step));
    vector_copy(run->problem->size, run->x, ahead->x);
    if (!point_evaluate(objective, ahead)) {
        return objective_check(run->diag, objective);
    }
    newton_begin(referee->newton, &referee->trail);
    if (!newton_remainder(run->diag, referee->newton, ahead, &outlook->remainder)) {
        return false;
    }
    newton_curvatures(referee->newton, &outlook->least_curvature, &outlook->greatest_curvature);
    Move move = insist || outlook->remainder.distance <= PROMISING ? MOVE_MADE : MOVE_NONE;
    for (int64_t k = 0; move == MOVE_MADE && k < MOST_STEPS_AHEAD && (double)objective_evaluations(objective) < allowed;
         k++) {
        move = newton_step(run->diag, referee->newton, ahead);
    }
    outlook->finding = newton_finding(referee->newton);
    outlook->fall = newton_fall(referee->newton);
    if (outlook->finding.ground == GROUND_MINIMUM) {
        newton_yardstick(referee->newton, referee->yardstick);
    }
    return move != MOVE_FAILED;
}

bool referee_follow_ray(Referee *referee, Run *run, const double *from, Status *status) {
    int64_t n = run->problem->size;
    if (!equip(referee, run)) {
        return false;
    }
    double *way = referee->prober.trial.gradient;
    vector_along(n, run->x, -1, from, way);
    bool has_moved = vector_largest(n, way, run->x) > 1e-6;
    Ground ground =
        has_moved ? probe_ray(&referee->prober, &(Point){run->x, nullptr, run->value}, way) : GROUND_UNKNOWN;
    Finding finding = probe_blame(&referee->prober, ground, run->x, way);
    // The run's own path may still curve into a minimum that the ray passes by.
    if (ground != GROUND_UNKNOWN && newton_is_dense(run_objective(run)) && !look_ahead(referee, run, true)) {
        return false;
    }
    if (ground != GROUND_UNKNOWN && referee->outlook.finding.ground != GROUND_MINIMUM) {
        *status = words_for_finding(run, finding, nullptr, nullptr);
    }
    return objective_check(run->diag, run_objective(run));
}

// At a flat minimum the value counts: against its own size unless that is 0, and against all that the run has gained.
static bool has_its_value(const Referee *referee, const Run *run, bool last) {
    const Outlook *outlook = &referee->outlook;
    double best = referee->ahead.value;
    // A value of 0 has no digits, and a far start makes any gain look large, so then the point must be near too.
    bool is_zero = last && fabs(best) <= 1e-6 * outlook->fall && referee_error(referee, run) <= 5e-3;
    return outlook->finding.ground == GROUND_MINIMUM && outlook->finding.is_soft &&
           outlook->fall <= GOAL / 10 * (referee->trail.first_value - run->value) &&
           (is_zero || outlook->fall <= GOAL * fabs(best));
}

// The point is stationary, and yet the way on gained far more than its slope promised.
static bool is_saddle(const Referee *referee, const Run *run) {
    const Outlook *outlook = &referee->outlook;
    bool only_fades =
        outlook->finding.ground == GROUND_FADES && outlook->fall <= 1e-6 * (referee->trail.first_value - run->value);
    bool is_endless = outlook->finding.ground == GROUND_FALLS;
    return outlook->remainder.distance <= STATIONARY && !only_fades &&
           (is_endless || outlook->fall > 1e10 * outlook->remainder.drop);
}

static Status say_saddle(const Referee *referee, Run *run) {
    const char *kind = "a saddle";
    double least = referee->outlook.least_curvature, greatest = referee->outlook.greatest_curvature;
    if (greatest < 0) {
        kind = run->problem->maximize ? "a minimum" : "a maximum";
    } else if (run->problem->size == 1 && least >= 0) {
        kind = "a flat spot";
    }
    run_say(run, "the slope is 0 at %s, and the value improves nearby; move the start a little, or use `auto`", kind);
    return STATUS_SADDLE;
}

static Status say_stuck(const Referee *referee, Run *run) {
    double error = referee_error(referee, run);
    if (error < 1e-2) {
        run_say(run, "it stopped with only about %d digits of a %s; `auto` can finish `from` this result",
                (int)-log10(error), words_optimum(run));
        return STATUS_STALLED;
    }
    Finding finding = isinf(error) ? referee->outlook.finding : (Finding){};
    return words_for_finding(run, finding, nullptr, nullptr);
}

bool verdict_judge(void *referee, Run *run, bool last, Status *status) {
    Referee *self = referee;
    int64_t steps = run->steps - self->first_step;
    *status = STATUS_RUNNING;
    if (self->is_ray_due) {
        self->is_ray_due = false;
        self->next_ray = run->steps + steps;
        bool ok = referee_follow_ray(self, run, self->anchor, status);
        vector_copy(run->problem->size, run->x, self->anchor);
        if (!ok || *status != STATUS_RUNNING || !last) {
            return ok;
        }
    }
    bool is_impatient = last || steps >= PATIENCE;
    if (referee_error(self, run) > GOAL &&
        !look_ahead(self, run, last || (is_impatient && newton_is_dense(run_objective(run))))) {
        return false;
    }
    self->retry_step = run->steps + steps + 1;
    self->retry_gradient = run->gradient_norm / 100;
    if (interrupt_pending()) {
        self->outlook = (Outlook){};
    } else if (last ? referee_error(self, run) <= ENOUGH : has_arrived(self, run)) {
        *status = words_for_finding(run, self->outlook.finding, self->newton, &self->pace);
    } else if (is_impatient && has_its_value(self, run, last)) {
        *status = words_for_finding(run, (Finding){GROUND_MINIMUM, .is_flat = true}, self->newton, &self->pace);
    } else if (is_saddle(self, run)) {
        *status = say_saddle(self, run);
    } else if (last) {
        *status = say_stuck(self, run);
    }
    return true;
}
