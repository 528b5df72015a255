// Numbers as text, the same in every locale.
#pragma once

typedef struct {
    char text[32];
} NumberText;

// The shortest text that reads back as the same double; "inf", "-inf" and "nan" for those.
NumberText number_exact(double number);
// Rounded to `digits` significant digits, without trailing zeros.
NumberText number_rounded(double number, int digits);
