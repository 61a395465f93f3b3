/* Says what an address belongs to. It stops no thread and allocates nothing, for the sake of debuggers and crashes. */
#pragma once

#include "runtime/engine/public_types.h"

/* Returns whether it is in a known block or object. */
bool describe_print(const void *address);
struct leaktrace_place describe_find(const void *address);
