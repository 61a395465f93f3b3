/* Follows a CPython interpreter as it reads its environment and imports extensions. docs/python.md has the rules. */
#pragma once

#include <stdint.h>

/* For the wrapper of getenv, outside a section: what the code at `caller` is to get for a name that starts with P. */
char *python_read_variable(const char *name, char *value, uintptr_t caller);
