// Makes a program of a file's Check tests: end the file with TEST_MAIN(first_test, second_test).
#pragma once

#include <check.h>

int suite_run(const char *name, const TTest *const *tests);

#define TEST_MAIN(...)                                                            \
    int main(void) {                                                              \
        return suite_run(__FILE__, (const TTest *const[]){__VA_ARGS__, nullptr}); \
    }
