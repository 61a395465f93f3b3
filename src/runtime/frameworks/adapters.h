/* What frameworks.c calls for each framework, always inside a section. Each is described in its own file. */
#pragma once

#include "runtime/frameworks/peek.h"
#include "runtime/frameworks/test_case.h"
#include "runtime/unwind/walk.h"

/* These two return whether the framework was found. */
bool googletest_attach(struct caller caller);
bool unity_attach(void);

void googletest_poll(void);
void unity_poll(void);
void unity_see_stack(const struct walk *walk);

void libcheck_attach(struct caller caller);

/* These are given a call that may be the framework's, as it starts a test. They return whether it was. */
bool catch2_find_test(struct caller caller, struct text *name);
bool doctest_find_test(struct caller caller, struct text *name);
bool cmocka_find_test(struct caller caller, struct text *name);
