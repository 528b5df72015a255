// A finding as the status and the message of a run.
#pragma once

#include "optim/descent/newton.h"
#include "optim/verdict/pace.h"

// `newton` has ended at a minimum; it and `pace` are not used for other findings.
Status words_for_finding(Run *run, Finding finding, Newton *newton, const Pace *pace);

// "minimum" or "maximum", as the user asked.
static inline const char *words_optimum(const Run *run) {
    return run->problem->maximize ? "maximum" : "minimum";
}
