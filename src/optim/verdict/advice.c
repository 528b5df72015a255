// What to tell a run that blew up or used up its steps.
#include "optim/verdict/referee.h"

#include "base/interrupt.h"
#include "base/number.h"

constexpr int POWER_ROUNDS = 30;

// The Hessian's eigenvalue of greatest size, by the power method.
static double greatest_curvature(Referee *referee, Objective *objective, const double *x) {
    int64_t n = referee->prober.n;
    double *v = referee->prober.trial.x, *image = referee->prober.trial.gradient;
    double size = 0, before = -1;
    vector_random(n, 0, image);
    for (int round = 0; round < POWER_ROUNDS && fabs(size - before) > 1e-4 * size && !interrupt_pending(); round++) {
        vector_scale(n, 1 / vector_norm(n, image), image, v);
        objective_hessian_product(objective, x, v, image);
        before = size;
        size = vector_norm(n, image);
    }
    return size;
}

// To one digit.
static double round_down(double rate) {
    double unit = pow(10, floor(log10(rate * 1.001)));
    return floor(rate * 1.001 / unit) * unit;
}

static NumberText round_rate(double rate) {
    return number_rounded(round_down(rate), 1);
}

// These scale the gradient by the rate and no more, so the curvature says which rates are stable.
static bool follows_gradient(const Run *run) {
    const char *name = run->options->optimizer.name;
    return name &&
           g_strv_contains((const char *[]){"gd", "sgd", "momentum", "nesterov", "ista", "fista", nullptr}, name);
}

// Whether plain gradient steps at this rate keep going down from the run's point, and suit the curvature where they
// end.
static bool descends(Referee *referee, const Run *run, double rate) {
    Objective *objective = referee->prober.objective;
    Point *at = &referee->ahead;
    vector_copy(referee->prober.n, run->x, at->x);
    bool is_falling = point_evaluate(objective, at);
    for (int k = 0; is_falling && k < fmin(3 + 1e7 / objective_traits(objective)->work, 200); k++) {
        double before = at->value;
        is_falling =
            point_along(objective, at->x, -rate, at->gradient, at) && at->value <= before + 1e-9 * fabs(before);
    }
    return is_falling && rate * greatest_curvature(referee, objective, at->x) < 1.9;
}

// The curvature may grow on the way, or the domain end, so the rate that suits it is tried out. nan where none works.
static double stable_rate(Referee *referee, const Run *run, double curvature) {
    double rate = fmin(1 / curvature, run_setting(run, "lr", INFINITY) / 2);
    for (int k = 0; k < 12 && rate > 0 && isfinite(rate) && !interrupt_pending(); k++) {
        if (descends(referee, run, round_down(rate))) {
            return round_down(rate);
        }
        rate /= 2;
    }
    return NAN;
}

static void advise_on_blow_up(Referee *referee, Run *run, double curvature) {
    double rate = run_setting(run, "lr", NAN);
    double stable = follows_gradient(run) ? stable_rate(referee, run, curvature) : NAN;
    if (stable * curvature > 0.49 && !(rate * curvature < 1)) {
        run_say(run, "the rate is too large for a curvature of %s; a rate of %s would be stable here",
                number_rounded(curvature, 3).text, round_rate(stable).text);
    } else if (stable > 0) {
        run_say(run, "the steps are too long; a rate of %s would be stable here", round_rate(stable).text);
    } else if (rate > 0 && g_strcmp0(run->options->optimizer.name, "newton") != 0) {
        run_say(run, "the steps are too long; try a rate of %s, or `auto`", round_rate(rate / 10).text);
    } else {
        run_say(run, "the steps are too long; try `trust` or `auto`, which shorten them");
    }
}

static void advise_on_limit(const Referee *referee, Run *run, double curvature) {
    double rate = run_setting(run, "lr", NAN), error = referee_error(referee, run);
    g_autoptr(GString) text = g_string_new("it had not settled");
    if (error < 0.1) {
        int digits = (int)-log10(error);
        g_string_printf(text, "it has only about %d digit%s of a %s", digits, digits == 1 ? "" : "s",
                        words_optimum(run));
    }
    bool knows_rates = follows_gradient(run) && rate > 0 && isfinite(1 / curvature);
    if (knows_rates && rate * curvature > 1.99) {
        run_say(run,
                "the steps bounce, as the rate is too large for a curvature of %s; a rate of %s would be stable here",
                number_rounded(curvature, 3).text, round_rate(1 / curvature).text);
    } else if (knows_rates && rate * curvature < 0.2) {
        run_say(run, "%s; the rate could be as large as %s here, or use `auto`", text->str,
                round_rate(1 / curvature).text);
    } else if (rate > 0 && !follows_gradient(run)) {
        run_say(run, "%s; let the rate decay, as in `cosine_decay`, or finish with `auto` `from` this result",
                text->str);
    } else {
        run_say(run, "%s; `auto` may need far fewer steps, or allow more with `for`", text->str);
    }
}

bool verdict_explain(Referee *referee, Run *run, Status *status) {
    Objective *objective = run_objective(run);
    Status verdict = STATUS_RUNNING;
    if (!referee_follow_ray(referee, run, run->start, &verdict) ||
        (verdict == STATUS_RUNNING && *status == STATUS_LIMIT && !verdict_judge(referee, run, true, &verdict))) {
        return false;
    }
    if (verdict == STATUS_RUNNING && run->value < -ENDLESS * fmax(fabs(referee->trail.first_value), 1e-50)) {
        double *way = referee->prober.trial.gradient;
        vector_along(run->problem->size, run->x, -1, run->start, way);
        verdict = words_for_finding(run, probe_blame(&referee->prober, GROUND_FALLS, run->x, way), nullptr, nullptr);
    }
    if (verdict != STATUS_RUNNING && verdict != STATUS_STALLED) {
        *status = verdict;
        return true;
    }
    double curvature = greatest_curvature(referee, objective, run->x);
    if (*status == STATUS_DIVERGED) {
        advise_on_blow_up(referee, run, fmax(curvature, greatest_curvature(referee, objective, run->start)));
    } else {
        advise_on_limit(referee, run, curvature);
    }
    return objective_check(run->diag, objective);
}
