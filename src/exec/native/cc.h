// The system's C compiler.
#pragma once

// Compiles C text in a private folder, which is then removed, and loads it. Null where there is no `cc`, where it fails
// or takes more than `seconds`, and on Ctrl-C. With `contract`, a*b + c may round once.
void *cc_load(const char *text, bool contract, double seconds);
