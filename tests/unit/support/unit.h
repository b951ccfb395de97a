/* Each unit test file is a program of its own, and defines its suite. */
#ifndef TESTS_UNIT_SUPPORT_UNIT_H
#define TESTS_UNIT_SUPPORT_UNIT_H

#include <check.h>
#include <nnservd.h>

#include <string.h>

Suite *test_suite(void);

/* A suite of the tests in a list that ends with NULL. */
Suite *suite_of(const char *name, const TTest *const *tests);

/* Both expect an `nns_error err` in scope. */
#define ASSERT_OK(call) ck_assert_msg((call) == NNS_OK, "%s: %s", #call, err.message)

#define ASSERT_FAILS(call, status, words)                                                          \
    do {                                                                                           \
        ck_assert_int_eq(call, status);                                                            \
        ck_assert_msg(strstr(err.message, words), "\"%s\" lacks \"%s\"", err.message, words);      \
    } while (0)

#endif
