/*
 * The test case that the process is running, whichever framework it belongs to. There is one for all threads, so a
 * worker's blocks belong to the test that gave it the work. Every change passes through test_case_set().
 */
#pragma once

#include "runtime/os/compiler.h"

enum { TEST_NAME_SIZE = 1024 };

/* Equal names are the same record, which is never freed. */
struct test_case {
	uint32_t id; /* not 0 */
	char name[];
};

/* NULL between tests, and where the name is not certain. It is up to date once the thread has taken its stack. */
const struct test_case *test_case_current(void);

/* Ends the current test, and begins the one named, unless `name` is NULL or empty. Call inside a section. */
void test_case_set(const char *name);
