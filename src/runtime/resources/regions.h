/* The root regions that the program has registered. They are kept in the registry. Call inside a section. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A region that was added twice must be removed twice. A mistake becomes a notice. */
void regions_add(const void *start, size_t size);
/* Returns whether it had been added. */
bool regions_remove(const void *start, size_t size);
