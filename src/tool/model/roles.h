/*
 * Tells whose code a frame is. The answer depends only on the frame's own name, file and module, so the line that a
 * report marks is the same in every run.
 */
#pragma once

#include "tool/symbols/symbols.h"

enum role {
	ROLE_OWN,
	ROLE_LIBRARY,   /* the system's, a language's standard library, or a package that was downloaded */
	ROLE_FRAMEWORK, /* a test framework */
};

enum role roles_of(const struct frame *frame);

/* Whether it is the part of a framework that calls tests and fixtures, unlike a mock or a matcher. */
bool roles_runs_tests(const struct frame *frame);

/* Whether its name is that of the C library's function with little added, as in xfree or safe_fopen. */
bool roles_wraps(const struct frame *frame, const char *function);

/* Whether it is a general allocation wrapper, string function or container, which says nothing of a block's purpose. */
bool roles_is_helper(const struct frame *frame);

/* Whether it is libc, or one of the libraries that glibc 2.34 merged into it. Takes NULL. */
bool roles_is_c_library(const struct module *module);

/* Whether a module is the C or C++ library, or the loader. It may be NULL. */
bool roles_is_language_runtime(const struct module *module);

/* Whether it is a shared library of the system's. It may be NULL. */
bool roles_is_system_library(const struct module *module);
