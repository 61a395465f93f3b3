/*
 * Names the CTest or Meson test that a process ran for. Neither tells a test its name, so the command line of the
 * process, or of one that started it, is looked up in the build directory's list of tests.
 */
#pragma once

#include "tool/model/model.h"

/* The model must have all its processes. */
struct runners *runners_new(const struct model *model);
void runners_free(struct runners *runners);

/* An interned name, or NULL if no test has such a command line, or several have. */
const char *runners_test_of(struct runners *runners, const struct process *process);
