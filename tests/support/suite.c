#include "support/suite.h"

// A guard against hangs, with room for sanitizers on a busy machine.
constexpr double TIMEOUT_SECONDS = 300;

int suite_run(const char *name, const TTest *const *tests) {
    Suite *suite = suite_create(name);
    TCase *all = tcase_create("all");
    tcase_set_timeout(all, TIMEOUT_SECONDS);
    for (; *tests; tests++) {
        tcase_add_test(all, *tests);
    }
    suite_add_tcase(suite, all);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_NORMAL);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed != 0;
}
