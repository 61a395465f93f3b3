/* Reads the lists of tests that CMake and Meson leave in a build directory. Files that make no sense add nothing. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct listed_test {
	char *name;
	char **command; /* never empty */
	char *directory;
};

void test_lists_free_test(void *test);

/* Whether a directory has such a list. */
bool test_lists_has_ctest(const char *directory);
bool test_lists_has_meson(const char *directory);

/* Each appends a struct listed_test for every test of the directory, and of those below it. */
void test_lists_read_ctest(const char *directory, GPtrArray *tests);
void test_lists_read_meson(const char *directory, GPtrArray *tests);

/* The same for one file's text. For each file that it refers to, appends its tests' directory and its path to `files`.
 */
void test_lists_parse_ctest(const char *text, const char *directory, GPtrArray *tests, GPtrArray *files);
