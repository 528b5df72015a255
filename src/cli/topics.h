// What `help` says of the language itself and of the REPL. Each table ends with an empty row.
#pragma once

#include "syntax/words.h"

extern const Word language_topics[];
extern const Word repl_commands[];
