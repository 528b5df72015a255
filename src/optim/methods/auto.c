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
// L-BFGS first looks at the unknowns' scales after this many steps, and then at four times as many.
constexpr int64_t FIRST_SCALING = 50;
constexpr int64_t FIRST_RAY = 256;

typedef enum : uint8_t { PHASE_MARQUARDT, PHASE_LBFGS, PHASE_NEWTON } Phase;

typedef struct {
    Objective *objective;
    int64_t n;
    Phase first_phase, phase;
    Marquardt *marquardt;
    Searcher *searcher;
    Newton *newton; // made when its phase begins
    int64_t steps, steps_before_newton;

    int slow_steps;
    Trail trail;
    double *scale, *anchor, *scratch;
    Finding finding;
    Pace pace;
    Pool pool;
} Pilot;

static void release(void *pilot) {
    Pilot *self = pilot;
    marquardt_free(self->marquardt);
    searcher_free(self->searcher);
    newton_free(self->newton);
    pool_clear(&self->pool);
    g_free(self);
}

static Pilot *pilot_new(Run *run, Phase first_phase, NodeId residuals) {
    int64_t n = run->problem->size;
    Pilot *self = g_new(Pilot, 1);
    *self = (Pilot){.objective = run_objective(run), .n = n, .first_phase = first_phase};
    pool_take_each(run->diag, &self->pool, n, 2, (double **[]){&self->scale, &self->anchor});
    self->trail = trail_take(run->diag, &self->pool, n);
    self->scratch = pool_take(run->diag, &self->pool, 3 * n);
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
    return pilot_new(run, PHASE_NEWTON, NO_NODE);
}

static void *create_auto(Run *run) {
    int64_t n = run->problem->size;
    const Traits *traits = objective_traits(run_objective(run));
    NodeId residuals = n <= MARQUARDT_UNKNOWNS && !traits->has_command ? squares_find(run->problem) : NO_NODE;
    if (residuals) {
        return pilot_new(run, PHASE_MARQUARDT, residuals);
    }
    bool is_small = n <= 5 || (n <= NEWTON_UNKNOWNS && (double)n * traits->work <= NEWTON_WORK);
    return pilot_new(run, is_small ? PHASE_NEWTON : PHASE_LBFGS, NO_NODE);
}

static bool begin_newton(Pilot *self, Run *run) {
    self->phase = PHASE_NEWTON;
    self->steps_before_newton = self->steps;
    if (!self->newton && !(self->newton = newton_new(run->diag, self->objective))) {
        return false;
    }
    newton_begin(self->newton, &self->trail);
    return true;
}

static bool begin(void *pilot, Run *run) {
    Pilot *self = pilot;
    self->phase = self->first_phase;
    self->steps = self->steps_before_newton = self->pace.count = self->slow_steps = 0;
    self->finding = (Finding){};
    trail_begin(&self->trail, run->x, run->value);
    vector_copy(self->n, run->x, self->anchor);
    if (self->phase == PHASE_MARQUARDT) {
        marquardt_begin(self->marquardt);
    } else if (self->phase == PHASE_LBFGS) {
        searcher_begin(self->searcher, nullptr);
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
static Move step_lbfgs(Pilot *self, Point *at) {
    // Newton's method with a matrix does not mind conditioning, so it need not wait for a slow search.
    bool is_overdue = newton_is_dense(self->objective) && self->steps >= 100 + 5 * self->n;
    if (self->slow_steps >= 5 || is_overdue) {
        return MOVE_NONE;
    }
    if (is_due(self->steps, FIRST_SCALING, 4) &&
        krylov_find_scales(self->objective, at, self->trail.reach, self->scale, self->scratch)) {
        searcher_begin(self->searcher, self->scale);
    }
    double before = at->value;
    Move move = searcher_step(self->searcher, at);
    bool is_slow = before - at->value <= 1e-14 * (self->trail.first_value - at->value);
    self->slow_steps = is_slow ? self->slow_steps + 1 : 0;
    if (move == MOVE_ENDLESS) {
        self->finding = searcher_finding(self->searcher, at);
    }
    return move;
}

static Move step_on_the_way(Pilot *self, Run *run, Point *at) {
    if (self->phase == PHASE_LBFGS) {
        return step_lbfgs(self, at);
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
    if (is_due(self->steps, FIRST_RAY, 2) && is_running_away(self, at)) {
        return MOVE_ENDLESS;
    }
    if (self->phase != PHASE_NEWTON) {
        Move move = step_on_the_way(self, run, at);
        if (move != MOVE_NONE) {
            return move;
        }
        // Levenberg-Marquardt's gradient has more rounding in it than the objective's own.
        if (self->phase == PHASE_MARQUARDT && self->steps > 0) {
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

static StepResult step(void *pilot, Run *run) {
    Pilot *self = pilot;
    Point at = run_point(run);
    if (self->steps > 0) {
        pace_note(&self->pace, self->steps, run->move, vector_norm(self->n, run->x));
    }
    trail_note(&self->trail, run->x, run->value);
    Move move = pilot_move(self, run, &at);
    self->steps += move == MOVE_MADE;
    return stepping_result(run, &at, move);
}

static bool judge(void *pilot, Run *run, bool last, Status *status) {
    Pilot *self = pilot;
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
    const Pilot *self = pilot;
    static const char *const names[] = {"lm", "lbfgs", "trust"};
    // A step or two of polish is not worth naming.
    bool is_relay = self->phase != self->first_phase && self->steps > self->steps_before_newton + 2;
    Phase first = is_relay && self->steps_before_newton == 0 ? PHASE_NEWTON : self->first_phase;
    g_snprintf(run->outcome->optimizer, sizeof run->outcome->optimizer, "auto (%s%s)", names[first],
               is_relay && first != PHASE_NEWTON ? ", then trust" : "");
    return true;
}

const Method trust_method = {"trust",      .create = create_trust, .begin = begin,
                             .step = step, .free = release,        .judge = judge};
const Method auto_method = {"auto",         .create = create_auto,      .begin = begin, .step = step, .free = release,
                            .judge = judge, .finish = say_what_was_used};
