#include "optim/verdict/words.h"

#include "base/number.h"

static void describe_curvature(const Run *run, Newton *newton, GString *out) {
    double least = 0, greatest = 0, sign = run->problem->maximize ? -1 : 1;
    if (!newton_curvatures(newton, &least, &greatest) || !(least > 1e-12 * greatest)) {
        return;
    }
    if (run->problem->size == 1) {
        g_string_append_printf(out, " (f'' = %s)", number_rounded(sign * least, 4).text);
    } else if (greatest < 1.001 * least) {
        g_string_append_printf(out, " (curvature %s)", number_rounded(sign * least, 3).text);
    } else {
        g_string_append_printf(out, " (curvature %s to %s)", number_rounded(sign * least, 3).text,
                               number_rounded(sign * greatest, 3).text);
    }
}

static void say_minimum(Run *run, Finding finding, Newton *newton, const Pace *pace) {
    g_autoptr(GString) text = g_string_new(nullptr);
    g_string_printf(text, "a %s%s", finding.is_flat ? "flat " : "", words_optimum(run));
    if (finding.is_corner) {
        g_string_append(text, finding.is_edge ? " on the edge of the domain" : " at a kink");
    } else if (!finding.is_flat) {
        describe_curvature(run, newton, text);
    }
    if (!finding.is_corner) {
        pace_describe(pace, text);
    }
    run_say(run, "%s%s", text->str, finding.is_flat ? "; points nearby are about as good" : "");
}

static void say_endless(Run *run, Finding finding, const char *name) {
    const char *falls = run->problem->maximize ? "rises" : "falls";
    const char *heading = finding.heading > 0 ? "grows" : "falls towards -inf";
    if (!isinf(finding.heading)) {
        heading = finding.heading == 0 ? "nears 0" : "nears a pole";
    }
    if (finding.ground == GROUND_FALLS) {
        run_say(run, "the value %s without limit as %s %s; check the signs, or add a bound with `subject to`", falls,
                name, heading);
    } else {
        run_say(run,
                "the value %s for ever as %s %s, towards a level that it never reaches; add a penalty or a bound, or "
                "try another start",
                falls, name, heading);
    }
}

Status words_for_finding(Run *run, Finding finding, Newton *newton, const Pace *pace) {
    UnknownName name = problem_name(run->problem, finding.unknown);
    switch (finding.ground) {
    case GROUND_MINIMUM: say_minimum(run, finding, newton, pace); return STATUS_CONVERGED;
    case GROUND_FALLS:
    case GROUND_FADES: say_endless(run, finding, name.text); return STATUS_UNBOUNDED;
    case GROUND_PLATEAU:
        run_say(run, "%s has no effect here, as an exponential has underflowed; start nearer to the answer", name.text);
        break;
    case GROUND_EDGE:
        run_say(run,
                "the value improves up to the edge of its domain; state the edge as a bound on %s with `subject to`",
                name.text);
        break;
    case GROUND_ROUGH:
        run_say(run,
                "the value does not follow its slope in %s, as at a kink or a jump; smooth the objective, or try "
                "`nelder_mead`",
                name.text);
        break;
    case GROUND_UNKNOWN: run_say(run, "it is not at a %s; try `auto`, or another start", words_optimum(run)); break;
    }
    return STATUS_STALLED;
}
