/* Connects explain/ with the program: its probes, its calls that unmap memory, and the check. */
#pragma once

#include "runtime/explain/explain.h"

/* Does nothing unless `leaktrace explain` started the process. */
void explaining_start(void);

/* Call inside the section of a wrapper that is about to unmap memory, if explain_is_on. */
void explaining_unmap(enum heap_function function, struct range range);
