// Numbers as text, the same in every locale.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    char text[32];
} NumberText;

// The shortest text that reads back as the same double; "inf", "-inf" and "nan" for those.
NumberText number_exact(double number);
// Rounded to `digits` significant digits (1 to 17), without trailing zeros. A whole number below 1e15 is written out.
NumberText number_rounded(double number, int digits);

// Reads the number that starts at `first`, correctly rounded, and returns where it ends, or null where there is none.
// It may have a minus sign and an exponent, or be "inf" or "nan". `decimal` is its decimal mark.
const char *number_read(const char *first, const char *end, char decimal, double *number);

#ifdef __cplusplus
}
#endif
