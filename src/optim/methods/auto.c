// `trust`, and `auto` for smooth problems: a cheaper method for the way there, then `trust` to the limit of rounding.
#include "optim/descent/directions.h"
#include "optim/descent/marquardt.h"
#include "optim/methods/methods.h"
#include "optim/methods/stepping.h"
#include "optim/squares.h"
#include "optim/verdict/words.h"

// Up to here Newton's method is worth its cost from the first step: unknowns, and arithmetic for a Hessian.
constexpr int64_t NEWTON_UNKNOWNS = 50;
constexpr double NEWTON_WORK = 3e7;
// The same for Levenberg-Marquardt.
constexpr int64_t MARQUARDT_UNKNOWNS = 150;
constexpr int64_t MARQUARDT_STEPS = 2000;
// With more unknowns than this, steps are too dear to follow a creep for long.
constexpr int64_t CREEPING_UNKNOWNS = 10;
constexpr int64_t CREEPING_STEPS = 500;
// L-BFGS gives way where the unknowns' scales differ widely, which is looked at after this many steps, and four times
// as many.
constexpr int64_t FIRST_SCALING = 200;
constexpr int64_t FIRST_RAY = 256;
// The second attempt keeps a matrix, and is also made where an unknown is still running away after this many steps.
constexpr int64_t BFGS_UNKNOWNS = 500;
constexpr int64_t RUNAWAY_STEPS = 3000;

typedef enum : uint8_t { PHASE_MARQUARDT, PHASE_LBFGS, PHASE_BFGS, PHASE_NEWTON } Phase;

typedef struct {
    Objective *objective;
    int64_t n;
    Phase first_phase, phase;
    Marquardt *marquardt;
    Searcher *searcher, *bfgs;
    Newton *newton; // made when its phase begins
    int64_t steps, phase_began;

    int slow_steps;
    Trail trail;
    double *anchor;
    double *scratch; // four vectors, taken only by a long run
    Finding finding;
    // Where the first attempt ends badly, `auto` makes a second by BFGS.
    bool may_retry;
    enum : uint8_t { ATTEMPT_FIRST, ATTEMPT_SECOND, ATTEMPT_LAST } attempt;
    Point first_end;
    Finding first_finding;
    bool has_returned; // to the first attempt's end, which was the better
    GString *used;     // the methods so far
    Pace pace;
    Pool pool;
} Pilot;

static void release(void *pilot) {
    Pilot *self = pilot;
    marquardt_free(self->marquardt);
    searcher_free(self->searcher);
    searcher_free(self->bfgs);
    g_string_free(self->used, true);
    newton_free(self->newton);
    pool_clear(&self->pool);
    g_free(self);
}

static Pilot *pilot_new(Run *run, Phase first_phase, NodeId residuals, bool may_retry) {
    int64_t n = run->problem->size;
    Pilot *self = g_new(Pilot, 1);
    *self = (Pilot){.objective = run_objective(run),
                    .n = n,
                    .first_phase = first_phase,
                    .may_retry = may_retry && n <= BFGS_UNKNOWNS,
                    .used = g_string_new(nullptr)};
    self->anchor = pool_take(run->diag, &self->pool, n);
    self->trail = trail_take(run->diag, &self->pool, n);

    bool ok = !self->pool.failed;
    if (ok && first_phase == PHASE_MARQUARDT) {
        ok = (self->marquardt = marquardt_new(run->diag, self->objective, residuals)) != nullptr;
    } else if (ok && first_phase == PHASE_LBFGS) {
        ok = (self->searcher = searcher_new(run->diag, self->objective, AIM_LIMITED_BFGS, USUAL_MEMORY)) != nullptr;
    }
    if (!ok) {
        g_clear_pointer(&self, release);
    }
    return self;
}

static void *create_trust(Run *run) {
    return pilot_new(run, PHASE_NEWTON, NO_NODE, false);
}

static void *create_auto(Run *run) {
    int64_t n = run->problem->size;
    const Traits *traits = objective_traits(run_objective(run));
    NodeId residuals = n <= MARQUARDT_UNKNOWNS && !traits->has_command ? squares_find(run->problem) : NO_NODE;
    if (residuals) {
        return pilot_new(run, PHASE_MARQUARDT, residuals, true);
    }
    bool is_small = n <= 5 || (n <= NEWTON_UNKNOWNS && (double)n * traits->work <= NEWTON_WORK);
    return pilot_new(run, is_small ? PHASE_NEWTON : PHASE_LBFGS, NO_NODE, true);
}

// Names the phase that is ending, unless it was only a step or two of polish, and begins the next.
static void change_phase(Pilot *self, Phase next) {
    static const char *const names[] = {"lm", "lbfgs", "bfgs", "trust"};
    int64_t steps = self->steps - self->phase_began;
    if (steps > (self->used->len > 0 ? 2 : 0) && !strstr(self->used->str, names[self->phase])) {
        g_string_append_printf(self->used, "%s%s", self->used->len > 0 ? ", then " : "", names[self->phase]);
    }
    self->phase = next;
    self->phase_began = self->steps;
    self->slow_steps = 0;
}

static bool begin_newton(Pilot *self, Run *run) {
    change_phase(self, PHASE_NEWTON);
    self->newton = self->newton ? self->newton : newton_new(run->diag, self->objective);
    if (self->newton) {
        newton_begin(self->newton, &self->trail);
    }
    return self->newton;
}

static bool begin(void *pilot, Run *run) {
    Pilot *self = pilot;
    self->phase = self->first_phase;
    self->attempt = ATTEMPT_FIRST;
    self->has_returned = false;
    g_string_truncate(self->used, 0);
    self->steps = self->phase_began = self->pace.count = self->slow_steps = 0;
    self->finding = (Finding){};
    trail_begin(&self->trail, run->x, run->value);
    vector_copy(self->n, run->x, self->anchor);
    if (self->phase == PHASE_MARQUARDT) {
        marquardt_begin(self->marquardt);
    } else if (self->phase == PHASE_LBFGS) {
        searcher_begin(self->searcher);
    }
    return self->phase != PHASE_NEWTON || begin_newton(self, run);
}

static bool is_due(int64_t steps, int64_t first, int64_t factor) {
    while (first < steps) {
        first *= factor;
    }
    return first == steps;
}

// Gives MOVE_NONE once Newton's method should take over.
static Move step_searcher(Pilot *self, Point *at) {
    bool is_limited = self->phase == PHASE_LBFGS, is_rough = objective_traits(self->objective)->is_piecewise;
    Searcher *searcher = is_limited ? self->searcher : self->bfgs;
    // Newton's method with a matrix does not mind conditioning, so it need not wait for a slow search.
    int64_t patience = is_limited ? 100 + 5 * self->n : 500 + 100 * self->n;
    bool is_overdue = (!is_limited || newton_is_dense(self->objective)) && self->steps - self->phase_began >= patience;
    if (self->slow_steps >= (is_rough ? 50 : 5) || is_overdue) {
        return MOVE_NONE;
    }
    if (is_limited && !is_rough && is_due(self->steps, FIRST_SCALING, 4) &&
        krylov_find_scales(self->objective, at, self->trail.reach, self->scratch + 3 * self->n, self->scratch)) {
        return MOVE_NONE;
    }
    double before = at->value;
    Move move = searcher_step(searcher, at);
    bool is_slow =
        before - at->value <= (is_rough && is_limited ? 1e-10 : 1e-14) * (self->trail.first_value - at->value);
    self->slow_steps = is_slow ? self->slow_steps + 1 : 0;
    if (move == MOVE_ENDLESS) {
        self->finding = searcher_finding(searcher, at);
    }
    return move;
}

static Move step_on_the_way(Pilot *self, Run *run, Point *at) {
    if (self->phase != PHASE_MARQUARDT) {
        return step_searcher(self, at);
    }
    if (run->disturbed) {
        marquardt_disturb(self->marquardt);
    }
    if (marquardt_is_spent(self->marquardt) || self->steps >= MARQUARDT_STEPS) {
        return MOVE_NONE;
    }
    return marquardt_step(run->diag, self->marquardt, at, &run->evaluations);
}

// A value that ripples on its way down for ever stops every step short, so the whole way is followed now and then.
static bool is_running_away(Pilot *self, const Point *at) {
    int64_t n = self->n;
    double *way = self->scratch + n;
    Prober prober = {self->objective, n, self->trail.reach, .trial = {.x = self->scratch}};
    vector_along(n, at->x, -1, self->anchor, way);
    vector_copy(n, at->x, self->anchor);
    Ground ground = vector_largest(n, way, at->x) > 1e-6 ? probe_ray(&prober, at, way) : GROUND_UNKNOWN;
    self->finding = probe_blame(&prober, ground, at->x, way);
    return ground != GROUND_UNKNOWN;
}

static Move pilot_move(Pilot *self, Run *run, Point *at) {
    if (self->steps == MIN(FIRST_SCALING, FIRST_RAY) && !self->scratch) {
        self->scratch = pool_take(run->diag, &self->pool, 4 * self->n);
    }
    if (self->pool.failed) {
        return MOVE_FAILED;
    }
    if (is_due(self->steps, FIRST_RAY, 2) && is_running_away(self, at)) {
        return MOVE_ENDLESS;
    }
    if (self->phase != PHASE_NEWTON) {
        Move move = step_on_the_way(self, run, at);
        if (move != MOVE_NONE) {
            return move;
        }
        // Levenberg-Marquardt's gradient has more rounding in it than the objective's own.
        if (self->phase == PHASE_MARQUARDT && self->steps > 0 && least_step(self->objective) == 0) {
            point_evaluate(self->objective, at);
        }
        if (!begin_newton(self, run)) {
            return MOVE_FAILED;
        }
    } else if (run->disturbed) {
        newton_disturb(self->newton);
    }
    Move move = newton_step(run->diag, self->newton, at);
    self->finding = newton_finding(self->newton);
    return move;
}

// BFGS gets along kinks, where Newton's method is caught, and from the start it often misses the plateau or the endless
// valley that a bolder step has led into.
static Move try_again(Pilot *self, Run *run, Point *at) {
    if (!self->bfgs) {
        self->first_end = point_take(run->diag, &self->pool, self->n);
        self->bfgs = self->pool.failed ? nullptr : searcher_new(run->diag, self->objective, AIM_BFGS, 0);
    }
    if (!self->bfgs) {
        return MOVE_FAILED;
    }
    self->attempt = ATTEMPT_SECOND;
    point_copy(self->n, at, &self->first_end);
    self->first_finding = self->finding;
    // It must begin off the kink.
    vector_random(self->n, 0, at->x);
    for (int64_t i = 0; i < self->n; i++) {
        at->x[i] = self->first_end.x[i] + 0.01 * at->x[i] * self->trail.reach[i];
    }
    if (self->finding.ground != GROUND_ROUGH || !point_evaluate(self->objective, at)) {
        vector_copy(self->n, run->start, at->x);
        point_evaluate(self->objective, at);
        trail_begin(&self->trail, at->x, at->value);
    }
    self->finding = (Finding){};
    change_phase(self, PHASE_BFGS);
    searcher_begin(self->bfgs);
    return MOVE_MADE;
}

static Move review_attempt(Pilot *self, Run *run, Point *at, Move move) {
    Ground ground = self->finding.ground;
    bool has_ended = move == MOVE_NONE || move == MOVE_ENDLESS;
    bool is_astray = move == MOVE_MADE && self->steps > 0 && self->steps % RUNAWAY_STEPS == 0 &&
                     trail_runaway(&self->trail, at->x, at->value, false) >= 0;
    if (self->attempt == ATTEMPT_FIRST && self->may_retry && run->options->budget.unit == BUDGET_NONE) {
        bool is_lost = (ground == GROUND_FADES || ground == GROUND_PLATEAU) && self->first_phase == PHASE_MARQUARDT;
        bool retries = is_astray || (has_ended && (is_lost || ground == GROUND_ROUGH));
        return retries ? try_again(self, run, at) : move;
    }
    if (self->attempt != ATTEMPT_SECOND || !(has_ended || is_astray)) {
        return move;
    }
    self->attempt = ATTEMPT_LAST;
    double slack = ground == GROUND_MINIMUM ? 1e-12 * (self->trail.first_value - at->value) : 0;
    if (at->value <= self->first_end.value + slack) {
        return move;
    }
    point_copy(self->n, &self->first_end, at);
    self->finding = self->first_finding;
    self->has_returned = self->finding.ground != GROUND_UNKNOWN;
    return begin_newton(self, run) ? MOVE_MADE : MOVE_FAILED;
}

// A model with more unknowns than its data settles fits it ever better and ever more slowly, with no end in sight.
static bool is_creeping(const Pilot *self, const Run *run) {
    return self->first_phase == PHASE_MARQUARDT && self->n > CREEPING_UNKNOWNS &&
           run->options->budget.unit == BUDGET_NONE && self->steps >= MARQUARDT_STEPS + CREEPING_STEPS &&
           run->value >= 0 && run->value < 1e-8 * self->trail.first_value;
}

static StepResult step(void *pilot, Run *run) {
    Pilot *self = pilot;
    Point at = run_point(run);
    if (self->steps > 0) {
        pace_note(&self->pace, self->steps, run->move, vector_norm(self->n, run->x));
    }
    trail_note(&self->trail, run->x, run->value);
    Move move = self->has_returned || is_creeping(self, run)
                    ? MOVE_NONE
                    : review_attempt(self, run, &at, pilot_move(self, run, &at));
    self->steps += move == MOVE_MADE;
    return stepping_result(run, &at, move);
}

static bool judge(void *pilot, Run *run, bool last, Status *status) {
    Pilot *self = pilot;
    if (last && is_creeping(self, run)) {
        *status = STATUS_STALLED;
        run_say(run, "the value is all but 0 and still creeps down, as where the data does not settle the unknowns; "
                     "say what is enough with `until value < ...`, or add a penalty");
        return true;
    }
    *status = last ? words_for_finding(run, self->finding, self->newton, &self->pace) : STATUS_RUNNING;
    int64_t runaway =
        !last && self->steps >= run->most_steps ? trail_runaway(&self->trail, run->x, run->value, false) : -1;
    if (runaway >= 0) {
        *status = STATUS_LIMIT;
        run_say(run, "%s keeps growing, so there may be no %s; add a penalty or a bound, or try another start",
                problem_name(run->problem, runaway).text, words_optimum(run));
    }
    return true;
}

static bool say_what_was_used(void *pilot, Run *run) {
    Pilot *self = pilot;
    change_phase(self, self->phase);
    g_snprintf(run->outcome->optimizer, sizeof run->outcome->optimizer, "auto (%s)",
               self->used->len > 0 ? self->used->str : "trust");
    return true;
}

const Method trust_method = {"trust",      .create = create_trust, .begin = begin,
                             .step = step, .free = release,        .judge = judge};
const Method auto_method = {"auto",         .create = create_auto,      .begin = begin, .step = step, .free = release,
                            .judge = judge, .finish = say_what_was_used};
