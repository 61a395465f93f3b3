/* What several formats say about the tests of a finding. The caller frees every `char *`. */
#pragma once

#include "tool/gate/report.h"
#include "tool/model/tests.h"

/* "in test A", "in tests A, B, C and 4 more"; NULL if `tests` is. */
char *describe_tests(const GArray *tests);

/* " (16 bytes in 1 block)", " (2 of them)" where `whole` has no bytes, or "" if the test has all of it. */
char *describe_test_share(const struct test_share *test, struct trace_amount whole);
