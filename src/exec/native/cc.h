// The system's C compiler.
#pragma once

// Compiles C text in a private folder, which is then removed, and loads it. Null where there is no `cc`, where it fails
// or takes more than `seconds`, and on Ctrl-C. With `contract`, a*b + c may round once.
// Without `has_loops` it is straight-line code, which runs as fast with less of the compiler's time.
void *cc_load(const char *text, bool contract, bool has_loops, double seconds);
