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

// Rounded down to one digit.
static NumberText round_rate(double rate) {
    double unit = pow(10, floor(log10(rate * 1.001)));
    return number_rounded(floor(rate * 1.001 / unit) * unit, 1);
}

// These scale the gradient by the rate and no more, so the curvature says which rates are stable.
static bool follows_gradient(const Run *run) {
    const char *name = run->options->optimizer.name;
    return name &&
           g_strv_contains((const char *[]){"gd", "sgd", "momentum", "nesterov", "ista", "fista", nullptr}, name);
}

static void advise_on_blow_up(Run *run, double curvature) {
    double rate = run_setting(run, "lr", NAN);
    if (follows_gradient(run) && isfinite(1 / curvature) && !(rate * curvature < 1)) {
        run_say(run, "the rate is too large for a curvature of %s; a rate of %s would be stable here",
                number_rounded(curvature, 3).text, round_rate(1 / curvature).text);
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
        advise_on_blow_up(run, fmax(curvature, greatest_curvature(referee, objective, run->start)));
    } else {
        advise_on_limit(referee, run, curvature);
    }
    return objective_check(run->diag, objective);
}
