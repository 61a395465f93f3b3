/* Decides whether a stopped thread could call dlopen and malloc where it is. */
#pragma once

#include "tool/attach/tracee.h"

/* NULL if it could. Otherwise where it is, such as "in the allocator". */
const char *safe_point_objection(const struct tracee *tracee);
