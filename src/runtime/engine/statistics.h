/* The heap's figures on request. No thread is stopped: events that still wait in a ring are read there. */
#pragma once

#include "runtime/engine/public_types.h"

struct leaktrace_statistics statistics_read(void);
void statistics_print(void);
