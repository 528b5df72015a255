#include "base/number.h"
#include "support/suite.h"

#include <glib.h>
#include <math.h>
#include <string.h>

// Short decimals with room after them take a path of their own.
START_TEST(reading_agrees_with_the_c_library) {
    static const char letters[] = "0123456789012345678901234567890123456789..--e,/: \xc3";
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int trial = 0; trial < 200'000; trial++) {
        char text[40] = {};
        for (size_t i = 0; i + 1 < sizeof text; i++) {
            text[i] = letters[g_rand_int_range(random, i == 0 ? 30 : 20, i == 0 ? 44 : sizeof letters - 1)];
        }
        char *wanted_end;
        double number = 0, wanted = g_ascii_strtod(text, &wanted_end);
        const char *end = number_read(text, text + strlen(text), '.', &number);
        bool agrees =
            end ? end == wanted_end && number == wanted && signbit(number) == signbit(wanted) : wanted_end == text;
        if (!agrees) {
            ck_abort_msg("%s", text);
        }
    }
}
END_TEST

TEST_MAIN(reading_agrees_with_the_c_library)
