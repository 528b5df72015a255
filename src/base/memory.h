// Running out of memory as an error. Linux grants more than it has and kills the process later, and GLib aborts where
// it is refused, so whatever can grow without bound asks first.
#pragma once

#include "base/diag.h"

// Fails unless this many more bytes would fit, in the machine and under `ulimit -v`.
[[nodiscard]] bool memory_check(Diag *diag, double bytes);
// The same for each pass of a loop that takes a little at a time: it only looks now and then.
[[nodiscard]] bool memory_watch(Diag *diag, double bytes);
