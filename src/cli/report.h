// An error or a warning as a person reads it: place, cause, the line with a caret, and the mend.
#pragma once

#include "value/value.h"

typedef enum : uint8_t { SEVERITY_ERROR, SEVERITY_WARNING } Severity;

// Without a last newline.
void report_write(GString *out, Severity severity, const Diag *diag, const Style *style);
