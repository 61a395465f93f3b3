/*
 * Tells leaked Python objects from garbage that the cycle collector has yet to free. As in the collector, an object has
 * leaked if its reference count is more than the pointers to it explain.
 */
#pragma once

#include "runtime/scan/marker.h"

/*
 * After all roots: counts that garbage as reachable, and immortal objects too. Once the interpreter has shut down, that
 * also goes for what it has left behind, unless it had leaked before, the user's native code created it, or it has
 * several references too many.
 */
void python_garbage_keep(struct marker *marker);
