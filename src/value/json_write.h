// Values as JSON, for --json and for `save`.
#pragma once

#include "value/value.h"

// Appends one line, without its end. Numbers read back exactly; inf, -inf and nan are strings. Fields that are more
// hidden than `most` are left out. The caller turns formulas and functions into text first; any that remain are null.
void json_write(GString *out, Value value, Visibility most);
void json_write_text(GString *out, const char *text);
